//! Keys, devices and the order of removal.

use std::time::Duration;

use serde_json::json;
use tailspan_proto::{Kind, ObjectKey};
use tailspan_provisioner::Args;
use tailspan_reconcile::simulation::NAMESPACE;
use tailspan_reconcile::{Controller, Resource, Scope, Step};

use crate::world::*;

fn exposed() -> World {
    let mut world = World::new();
    world.apply(Resource::Service, service("web", json!({"expose": "true"})));
    world
}

/// The steps of the Service's next plan, which is then carried out.
fn next_steps(world: &mut World) -> Vec<String> {
    let key = ObjectKey::new(Kind::Service, "shop", "web");
    let plan = provisioner(&Args::default()).plan(&key, &Scope::new(world.cluster.view(), NAMESPACE));
    if let Some(turn) = world.cluster.due().iter().position(|due| *due == key) {
        world.cluster.step(turn).unwrap();
    }
    plan.steps.iter().map(Step::to_string).collect()
}

fn has(steps: &[String], start: &str) -> bool {
    steps.iter().any(|step| step.starts_with(start))
}

#[test]
fn a_key_is_minted_only_behind_the_finalizer_and_direct_reads() {
    let mut world = World::new();
    world.cluster.apply(Resource::Service, service("web", json!({"expose": "true"}))).unwrap();
    assert_eq!(next_steps(&mut world), ["patch Service shop/web"]);
    let steps = next_steps(&mut world);
    for step in ["confirm Service shop/web", "confirm Secret", "confirm StatefulSet", "mint"] {
        assert!(has(&steps, step), "{step} is not in {steps:?}");
    }
    assert!(!has(&steps, "create StatefulSet"), "its Secret comes first");
}

#[test]
fn removal_stops_the_pod_then_marks_the_secret_then_deletes_the_device() {
    let mut world = exposed();
    world.cluster.delete(Resource::Service, "shop", "web").unwrap();
    let mut all = Vec::new();
    while world.cluster.get(Resource::Service, "shop", "web").is_some() {
        let steps = next_steps(&mut world);
        assert!(!has(&steps, "delete") || has(&steps, "confirm Service shop/web"), "{steps:?}");
        all.extend(steps);
    }
    let order = [
        "delete StatefulSet",
        "delete Pod",
        "patch Secret",
        "delete a device",
        "delete Secret",
        "patch Service shop",
    ];
    let positions = order.map(|step| all.iter().position(|done| done.starts_with(step)).expect(step));
    assert!(positions.is_sorted(), "{all:?}");
}

#[test]
fn a_retired_secret_is_never_used_again() {
    let mut world = exposed();
    let secret = world.only(Resource::Secret);
    let metadata = json!({"namespace": NAMESPACE, "name": name(&secret), "annotations": {"tailspan.io/retired": "true"}});
    world.apply(Resource::Secret, json!({"metadata": metadata}));
    assert_eq!(world.tailnet.borrow().devices.keys().collect::<Vec<_>>(), ["device-of-key-2"]);
    assert_eq!(world.only(Resource::StatefulSet)["spec"]["replicas"], 1);
}

#[test]
fn a_key_on_its_way_is_not_replaced_and_a_failed_one_is_after_a_pause() {
    let mut world = exposed();
    let secret = name(&world.only(Resource::Secret)).to_owned();
    world.tailnet.borrow_mut().devices.clear();
    world.write_state(&secret, json!({"reissue_authkey": ""}));
    world.cluster.advance(Duration::from_secs(3600)).unwrap();
    assert_eq!(config(&world.only(Resource::Secret))["AuthKey"], "key-2");

    world.write_state(&secret, json!({"reissue_authkey": "key-2"}));
    world.cluster.settle().unwrap();
    assert_eq!(world.tailnet.borrow().minted, 2);
    world.cluster.advance(Duration::from_secs(10)).unwrap();
    assert_eq!(config(&world.only(Resource::Secret))["AuthKey"], "key-3");
}

#[test]
fn orphans_of_a_deletion_that_we_never_saw_wait_ten_minutes() {
    let mut world = exposed();
    let gone = json!({"namespace": "shop", "name": "web", "finalizers": null, "deletionTimestamp": "2020-01-01T00:00:00Z"});
    world.cluster.apply(Resource::Service, json!({"metadata": gone})).unwrap();
    world.cluster.restart(provisioner(&Args::default())).unwrap();
    world.cluster.advance(Duration::from_secs(599)).unwrap();
    assert_eq!(world.children(Resource::StatefulSet).len(), 1);
    world.settle();
    assert!(world.children(Resource::Secret).is_empty() && world.tailnet.borrow().devices.is_empty());
}

#[test]
fn of_two_proxies_the_one_with_a_device_stays() {
    let mut world = exposed();
    let kept = world.only(Resource::StatefulSet);
    let mut twin = kept.clone();
    twin["metadata"] = json!({
        "namespace": NAMESPACE,
        "name": "ts-web-older",
        "labels": kept["metadata"]["labels"],
        "creationTimestamp": "1970-01-01T00:00:00Z",
    });
    world.apply(Resource::StatefulSet, twin);
    assert_eq!(world.only(Resource::StatefulSet), kept);
    assert_eq!(world.tailnet.borrow().minted, 1);
}

#[test]
fn a_lost_config_secret_comes_back_without_a_key() {
    let mut world = World::new();
    world.apply(Resource::ProxyGroup, custom("out", json!({"type": "egress", "replicas": 1})));
    world.cluster.delete(Resource::Secret, NAMESPACE, "out-0-config").unwrap();
    world.settle();
    let restored = config(world.cluster.get(Resource::Secret, NAMESPACE, "out-0-config").unwrap());
    assert_eq!((&restored["Hostname"], world.tailnet.borrow().minted), (&json!("out-0"), 1));
}

#[test]
fn a_changed_config_is_nudged_three_times_and_a_dropped_key_not_at_all() {
    let mut world = exposed();
    let nudges = |world: &World| {
        world.cluster.writes.iter().filter(|write| write.target().key.kind == Kind::Pod).count()
    };
    assert_eq!((nudges(&world), config(&world.only(Resource::Secret)).get("AuthKey")), (0, None));
    world.apply(Resource::Service, service("web", json!({"hostname": "new"})));
    assert_eq!(nudges(&world), 3);
}

#[test]
fn a_wish_that_was_taken_back_while_the_stream_lagged_costs_no_proxy() {
    let mut world = exposed();
    let before = (world.only(Resource::StatefulSet), world.tailnet.borrow().devices.clone());
    world.cluster.apply(Resource::Service, service("web", json!({"expose": "false"}))).unwrap();
    world.cluster.lag(Resource::Service);
    world.apply(Resource::Service, service("web", json!({"expose": "true"})));
    assert_eq!((world.only(Resource::StatefulSet), world.tailnet.borrow().devices.clone()), before);
}

#[test]
fn a_proxy_that_breaks_while_a_retag_waits_for_the_tailnet_is_not_ready() {
    let mut world = exposed();
    world.tailnet.borrow_mut().api_is_down = true;
    world.apply(Resource::Service, service("web", json!({"tags": "tag:web"})));
    assert_eq!(ready(&world, "web")["status"], "True");

    let metadata = json!({"namespace": NAMESPACE, "name": name(&world.only(Resource::Pod))});
    let pod = |ready: &str, state| {
        let conditions = json!([{"type": "Ready", "status": ready}]);
        json!({"metadata": metadata, "status": {"conditions": conditions, "containerStatuses": [{"state": state}]}})
    };
    world.apply(Resource::Pod, pod("False", json!({"waiting": {"reason": "CrashLoopBackOff"}})));
    assert_eq!(ready(&world, "web")["status"], "False");
    let writes = world.cluster.writes.len();
    world.wait(120);
    assert_eq!(world.cluster.writes.len(), writes, "the retries rewrite nothing");

    world.apply(Resource::Pod, pod("True", json!({"running": {}})));
    world.tailnet.borrow_mut().api_is_down = false;
    world.wait(60);
    assert_eq!(ready(&world, "web")["status"], "True");
    assert_eq!(Vec::from_iter(world.tailnet.borrow().devices.values()), [&["tag:web"]]);
}
