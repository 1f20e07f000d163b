//! The Tailscale operator's recorders, whose children lack the labels by which the watcher finds Secrets.

use tailspan_provisioner::{Provisioner, Settings};

use super::*;
use crate::upstream::{RECORDER_IMAGE, TAILSCALE};
use crate::world::{provisioner, settings};

/// Each spec, and whether its children are from before v1.92.
fn shapes() -> [(Value, bool); 4] {
    let customised = pod(json!({"labels": {"team": "a"}, "serviceAccount": {"name": "uploader"}}));
    [(local(), false), (in_a_bucket(2), false), (merged(in_a_bucket(1), customised), false), (local(), true)]
}

fn inherited(spec: Value, is_before_1_92: bool) -> (World, Vec<String>) {
    let mut world = World::new();
    world.leave_recorder("rec", spec, is_before_1_92);
    let pods = world.hand_over(&Args::default());
    (world, pods)
}

#[test]
fn no_template_key_or_device_changes_and_ready_never_turns_false() {
    for (spec, is_before_1_92) in shapes() {
        let (mut world, pods) = inherited(spec, is_before_1_92);
        let state = |world: &World| {
            let key =
                key_in(&world.child(Resource::Secret, if is_before_1_92 { "rec" } else { "rec-auth-0" }));
            let set = world.only(Resource::StatefulSet)["spec"].take();
            (set, key, world.tailnet.device_ids(), world.names(Resource::ServiceAccount))
        };
        let before = state(&world);
        world.wait(130);
        assert_eq!((world.false_conditions(), world.recorder_urls().len()), (vec![], pods.len()));
        assert!(world.child(Resource::Secret, "rec-0")["metadata"]["ownerReferences"].is_null());

        world.cluster.writes.clear();
        world.restart(&Args::default());
        assert_eq!((&world.cluster.writes, &world.cluster.events), (&vec![], &vec![]));
        assert_eq!((state(&world), world.pods(), world.tailnet.borrow().minted), (before, pods, 0));
    }
}

#[test]
fn a_present_template_is_the_one_that_we_would_write_but_for_the_image() {
    for (spec, _) in &shapes()[..3] {
        let (mut world, _) = inherited(spec.clone(), false);
        world.settle();
        let note = world.only(Resource::StatefulSet)["metadata"]["annotations"]["tailspan.io/adopted"].take();
        assert!(note.as_str().unwrap().contains(r#""template":null"#), "{note}");
    }
}

#[test]
fn the_image_and_the_login_server_outlast_an_edit() {
    let mut world = World::new();
    world.leave_recorder("rec", in_a_bucket(1), false);
    let set = world.only(Resource::StatefulSet).to_string().replace(TAILSCALE, "https://headscale.test");
    world.cluster.apply(Resource::StatefulSet, serde_json::from_str(&set).unwrap()).unwrap();
    world.hand_over(&Args::default());
    world.settle();
    world.edit_recorder(json!({"enableUI": true}));
    let template = world.template("rec");
    assert_eq!(variable(&template, "TSRECORDER_UI").unwrap(), "true");
    assert_eq!(variable(&template, "TSRECORDER_LOGIN_SERVER").unwrap(), "https://headscale.test");
    assert_eq!(template["spec"]["containers"][0]["image"], RECORDER_IMAGE);

    let named = Settings {
        login_server: "https://next.test".into(),
        names_login_server: true,
        ..settings(&Args::default())
    };
    world.cluster.restart(Provisioner::offline(named)).unwrap();
    world.settle();
    assert_eq!(variable(&world.template("rec"), "TSRECORDER_LOGIN_SERVER").unwrap(), "https://next.test");
}

#[test]
fn an_outage_of_the_api_leaves_ready_and_the_published_devices() {
    let (mut world, pods) = inherited(local(), false);
    let status = json!({"devices": [{"hostname": "rec-0", "url": "https://earlier.tail.ts.net"}]});
    world.cluster.apply(Resource::Recorder, json!({"metadata": {"name": "rec"}, "status": status})).unwrap();
    let container = json!({"name": "recorder", "image": "", "imageID": "", "ready": true, "restartCount": 1});
    let restarted = json!({"metadata": own("rec-0"), "status": {"containerStatuses": [container]}});
    world.tailnet.borrow_mut().api_is_down = true;
    world.apply(Resource::Pod, restarted);
    world.wait(130);
    assert_eq!((world.false_conditions(), world.pods()), (vec![], pods));
    assert_eq!(world.recorder_urls(), ["https://earlier.tail.ts.net"]);
}

#[test]
fn one_that_is_deleted_before_it_is_adopted_loses_its_devices() {
    for (spec, is_before_1_92) in shapes() {
        let (mut world, _) = inherited(spec, is_before_1_92);
        world.remove(Resource::Recorder, "rec");
        assert!(world.global(Resource::Recorder, "rec").is_null() && world.tailnet.device_ids().is_empty());
        // Garbage collection takes that one, by its owner.
        assert_eq!(world.leftovers(), Vec::from_iter(is_before_1_92.then_some("Secret rec")));
    }
}

#[test]
fn one_that_was_scaled_down_while_no_operator_ran_loses_the_surplus_device() {
    let (mut world, _) = inherited(in_a_bucket(2), false);
    world.edit_recorder(json!({"replicas": 1}));
    assert_eq!(world.tailnet.device_ids(), ["device-of-earlier-rec-0"]);
    assert_eq!(world.names(Resource::Secret), ["rec-0", "rec-auth-0"]);
}

#[test]
fn a_device_is_kept_though_its_stateful_set_has_gone() {
    let (mut world, _) = inherited(in_a_bucket(1), false);
    world.remove_child(Resource::StatefulSet, "rec");
    world.expect_ready(Resource::Recorder, "rec");
    assert_eq!(world.tailnet.device_ids(), ["device-of-earlier-rec-0"]);
}

#[test]
fn one_from_before_v1_92_gets_a_new_device_once_it_names_a_newer_image() {
    let (mut world, _) = inherited(in_a_bucket(1), true);
    world.settle();
    world.tailnet.borrow_mut().devices.clear();
    world.wait(120);
    world.edit_recorder(pod(json!({"container": {"image": "tailscale/tsrecorder:v1.102.3"}})));
    world.wait(120);
    world.expect_ready(Resource::Recorder, "rec");
    assert_eq!(world.tailnet.device_ids().len(), 1);
}

#[test]
fn a_restart_on_a_lagging_stream_at_any_point_costs_no_pod_and_no_key() {
    for lagging in [Resource::Secret, Resource::StatefulSet] {
        for (spec, is_before_1_92) in [(in_a_bucket(2), false), (local(), true)] {
            let (mut world, pods) = inherited(spec, is_before_1_92);
            world.cluster.lag(lagging);
            for _ in 0..6 {
                (0..4).for_each(|_| _ = world.cluster.step(0).unwrap());
                world.cluster.restart(provisioner(&Args::default())).unwrap();
                world.run_pods();
            }
            world.cluster.catch_up().unwrap();
            world.wait(60);
            assert_eq!(
                (world.pods(), world.false_conditions(), world.tailnet.borrow().minted),
                (pods, vec![], 0)
            );
        }
    }
}
