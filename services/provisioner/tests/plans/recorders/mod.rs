//! Recorders. The golden case `recorder` pins what each field does.

mod takeover;

use std::time::Duration;

use serde_json::{Value, json};
use tailspan_provisioner::Args;
use tailspan_reconcile::Resource;
use tailspan_reconcile::simulation::NAMESPACE;

use crate::parents::{merged, own};
use crate::proxies::variable;
use crate::world::{World, custom, key_in};

fn local() -> Value {
    json!({"enableUI": true})
}

fn in_a_bucket(replicas: u32) -> Value {
    json!({"replicas": replicas, "storage": {"s3": {"endpoint": "s3.test", "bucket": "sessions"}}})
}

fn pod(fields: Value) -> Value {
    json!({"statefulSet": {"pod": fields}})
}

/// With the Recorder `rec`.
fn world(spec: Value) -> World {
    let mut world = World::new();
    world.apply(Resource::Recorder, custom("rec", spec));
    world.expect_ready(Resource::Recorder, "rec");
    world
}

impl World {
    fn edit_recorder(&mut self, spec: Value) {
        self.apply(Resource::Recorder, custom("rec", spec));
    }

    fn recorder_urls(&self) -> Vec<Value> {
        let devices = self.global(Resource::Recorder, "rec")["status"]["devices"].take();
        devices.as_array().into_iter().flatten().map(|device| device["url"].clone()).collect()
    }
}

#[test]
fn the_settings_for_proxies_do_not_apply_and_an_upgrade_restarts_nothing() {
    let mut world = world(local());
    let before = (world.pods(), world.template("rec"));
    let some = |text: &str| Some(text.to_owned());
    world.restart(&Args {
        proxy_tags: some("tag:proxy"),
        proxy_image: some("proxy:v2"),
        proxy_default_class: some("missing"),
        proxy_priority_class_name: some("high"),
        proxy_pull_secrets: vec!["registry".to_owned()],
        ..Args::default()
    });
    assert_eq!((world.pods(), world.template("rec")), before);
    world.apply(Resource::Recorder, custom("second", local()));
    assert_eq!(Vec::from_iter(world.tailnet.borrow().devices.values()), [&["tag:k8s"]; 2]);
}

#[test]
fn it_is_ready_and_has_a_url_only_once_it_has_logged_in_and_the_url_follows_a_rename() {
    let mut world = World::new();
    world.logins_blocked = true;
    world.edit_recorder(local());
    world.expect_unready(Resource::Recorder, "rec", "RecorderCreating", "Pod tailscale/rec-0 to log in");
    assert_eq!(world.recorder_urls(), [""; 0]);
    world.logins_blocked = false;
    world.settle();
    assert_eq!(world.recorder_urls(), ["https://rec-0.tail.ts.net"]);

    let id = world.tailnet.device_ids().remove(0);
    world.tailnet.borrow_mut().names.insert(id, "audit".to_owned());
    world.wait(310);
    assert_eq!(world.recorder_urls(), ["https://audit.tail.ts.net"]);
}

#[test]
fn scaling_down_deletes_the_surplus_devices_and_a_deletion_leaves_nothing() {
    let mut world = world(in_a_bucket(3));
    let first = world.tailnet.device_ids().remove(0);
    world.edit_recorder(json!({"replicas": 1}));
    assert_eq!((world.tailnet.device_ids(), world.recorder_urls().len()), (vec![first], 1));
    assert_eq!(world.names(Resource::Secret), ["rec-0", "rec-auth-0"]);
    assert_eq!(world.only(Resource::Role)["rules"][1]["resourceNames"], json!(["rec-0", "rec-auth-0"]));

    world.edit_recorder(json!({"replicas": 0}));
    assert!(
        world.tailnet.device_ids().is_empty() && !world.only(Resource::Role).to_string().contains("secrets")
    );
    world.edit_recorder(json!({"replicas": 2}));
    assert_eq!(world.recorder_urls().len(), 2);
    world.remove(Resource::Recorder, "rec");
    assert_eq!((world.tailnet.device_ids(), world.leftovers()), (vec![], vec![]));
}

#[test]
fn a_key_that_fails_is_replaced_in_its_file_with_no_restart() {
    let mut world = World::new();
    world.logins_blocked = true;
    world.edit_recorder(local());
    let pods = world.pods();
    world.tailnet.borrow_mut().keys.clear();
    world.logins_blocked = false;
    world.wait(60);
    world.expect_ready(Resource::Recorder, "rec");
    assert_eq!(key_in(&world.child(Resource::Secret, "rec-auth-0")).unwrap(), "key-2");
    assert_eq!((world.pods(), world.tailnet.borrow().minted), (pods, 2));
}

#[test]
fn a_lost_device_restarts_the_pod_only_if_the_recordings_are_elsewhere() {
    for (spec, is_restarted) in [(local(), false), (in_a_bucket(1), true)] {
        let mut world = world(spec);
        let pods = world.pods();
        world.tailnet.borrow_mut().devices.clear();
        world.wait(300);
        assert_eq!(world.pods() != pods, is_restarted);
        if !is_restarted {
            world.expect_unready(Resource::Recorder, "rec", "RecorderCreating", "save its recordings");
            world.remove_child(Resource::Pod, "rec-0");
            world.wait(120);
        }
        world.expect_ready(Resource::Recorder, "rec");
        assert_eq!(world.tailnet.device_ids(), ["device-of-key-2"]);
    }
}

#[test]
fn a_failed_login_of_a_sound_device_costs_neither_the_device_nor_the_recordings() {
    let mut world = world(local());
    world.tailnet.borrow_mut().control_is_down = true;
    world.cluster.delete(Resource::Pod, NAMESPACE, "rec-0").unwrap();
    world.run_pods();
    let pods = world.pods();
    world.wait(300);
    assert_eq!((world.pods(), world.tailnet.borrow().minted, world.tailnet.device_ids().len()), (pods, 1, 1));
}

#[test]
fn a_lost_state_secret_does_not_cost_the_recordings() {
    let mut world = world(local());
    let pods = world.pods();
    world.frozen = true;
    world.cluster.delete(Resource::Secret, NAMESPACE, "rec-0").unwrap();
    world.settle();
    world.expect_unready(Resource::Recorder, "rec", "RecorderCreationFailed", "Secret tailscale/rec-0");
    // As the condition advises. The simulated Pods would end with their StatefulSet, so they are not run.
    world.cluster.delete(Resource::StatefulSet, NAMESPACE, "rec").unwrap();
    world.cluster.advance(Duration::from_secs(200)).unwrap();
    assert_eq!(world.pods(), pods);
    world.expect_unready(Resource::Recorder, "rec", "RecorderCreationFailed", "save the recordings in Pod");

    world.frozen = false;
    world.remove_child(Resource::Pod, "rec-0");
    world.wait(60);
    world.expect_ready(Resource::Recorder, "rec");
}

#[test]
fn a_label_that_selects_the_pods_stays_and_that_is_said() {
    let mut world = world(merged(local(), pod(json!({"labels": {"team": "a"}}))));
    let pods = world.pods();
    world.edit_recorder(pod(json!({"labels": {"team": "b"}})));
    assert!(world.said("the Pods keep team=a") && world.pods() == pods);
    world.edit_recorder(pod(json!({"labels": {"later": "yes"}})));
    assert_eq!(world.template("rec")["metadata"]["labels"]["later"], "yes");
    assert!(world.only(Resource::StatefulSet)["spec"]["selector"]["matchLabels"]["later"].is_null());
}

#[test]
fn a_former_service_account_goes_once_no_pod_runs_as_it() {
    let mut world = world(in_a_bucket(1));
    world
        .cluster
        .apply(Resource::Recorder, custom("rec", pod(json!({"serviceAccount": {"name": "uploader"}}))))
        .unwrap();
    world.cluster.settle().unwrap();
    assert_eq!(world.names(Resource::ServiceAccount), ["rec", "uploader"]);
    world.settle();
    assert_eq!(world.names(Resource::ServiceAccount), ["uploader"]);
    assert_eq!(world.only(Resource::RoleBinding)["subjects"].as_array().unwrap().len(), 1);
}

#[test]
fn a_name_that_is_anothers_is_refused_with_its_holder_and_nothing_is_taken() {
    let mut world = world(local());
    world.apply(Resource::ServiceAccount, json!({"metadata": own("stranger")}));
    world.apply(Resource::ProxyGroup, custom("out", json!({"type": "egress", "replicas": 1})));
    world.apply(Resource::ProxyGroup, custom("a-auth", json!({"type": "egress", "replicas": 1})));
    let before =
        [Resource::ServiceAccount, Resource::Role, Resource::Secret].map(|kind| world.children(kind));
    let account = |name| merged(local(), pod(json!({"serviceAccount": {"name": name}})));
    let (failed, invalid) = ("RecorderCreationFailed", "RecorderInvalid");
    for (name, spec, reason, words) in [
        ("out", local(), failed, "belongs to ProxyGroup out"),
        ("out", account("own"), failed, "Role tailscale/out belongs to ProxyGroup out"),
        ("stranger", local(), failed, "ServiceAccount tailscale/stranger exists"),
        ("proxies", local(), invalid, "metadata.name"),
        ("new", account("stranger"), invalid, "spec.statefulSet.pod.serviceAccount.name"),
        ("new", account("rec"), invalid, "belongs to Recorder rec"),
        ("new", account("kube-apiserver-auth-proxy"), invalid, "spec.statefulSet.pod.serviceAccount.name"),
        ("rec-auth", local(), failed, "Secret tailscale/rec-auth-0 belongs to Recorder rec"),
        ("a", local(), failed, "Secret tailscale/a-auth-0 belongs to ProxyGroup a-auth"),
    ] {
        world.apply(Resource::Recorder, custom(name, spec));
        world.expect_unready(Resource::Recorder, name, reason, words);
        world.remove(Resource::Recorder, name);
        assert!(world.global(Resource::Recorder, name).is_null(), "{name}");
    }
    assert_eq!(
        [Resource::ServiceAccount, Resource::Role, Resource::Secret].map(|kind| world.children(kind)),
        before
    );
    assert_eq!(world.tailnet.borrow().minted, 3);
}

#[test]
fn an_invalid_edit_names_its_field_and_changes_nothing() {
    let mut world = world(local());
    let state = |world: &World| (world.pods(), world.children(Resource::StatefulSet), world.recorder_urls());
    let before = state(&world);
    for (edit, field) in [
        (json!({"enableUI": false}), "spec.enableUI"),
        (json!({"replicas": 2}), "spec.replicas"),
        (in_a_bucket(257), "spec.replicas"),
        (json!({"tailnet": "Not/One"}), "spec.tailnet"),
        (json!({"statefulSet": {"labels": {"a/b/c": "x"}}}), "spec.statefulSet.labels"),
        (pod(json!({"labels": {"team": "not valid"}})), "spec.statefulSet.pod.labels"),
        (pod(json!({"annotations": {"a b": "x"}})), "spec.statefulSet.pod.annotations"),
        (pod(json!({"container": {"image": "Not An Image"}})), "spec.statefulSet.pod.container.image"),
        (
            pod(json!({"serviceAccount": {"annotations": {"a b": "x"}}})),
            "spec.statefulSet.pod.serviceAccount.annotations",
        ),
    ] {
        let undone =
            json!({"replicas": 1, "tailnet": null, "storage": null, "statefulSet": null, "enableUI": true});
        world.edit_recorder(edit);
        world.expect_unready(Resource::Recorder, "rec", "RecorderInvalid", &format!("{field}: "));
        world.edit_recorder(undone);
        assert_eq!(state(&world), before, "{field}");
    }
    world.expect_ready(Resource::Recorder, "rec");
    assert_eq!(world.tailnet.borrow().minted, 1);
}
