use serde_json::{Value, json};
use tailspan_reconcile::Resource;
use tailspan_reconcile::simulation::NAMESPACE;
use tailspan_resources::names;

use crate::world::World;

fn pod(world: &World) -> Value {
    world.child(Resource::Deployment, "nameserver")["spec"]["template"]["spec"].take()
}

fn address(world: &World) -> Value {
    world.child(Resource::Service, "nameserver")["spec"]["clusterIP"].take()
}

#[test]
fn the_image_is_ours_unless_a_part_of_another_is_named() {
    for (image, expected) in [
        (json!({"repo": "", "tag": ""}), "ours:1"),
        (json!({"repo": "mirror/ns"}), "mirror/ns:stable"),
        (json!({"tag": "v1.90.0"}), "tailscale/k8s-nameserver:v1.90.0"),
    ] {
        let mut world = World::new();
        let container = &pod(world.config("main", json!({"image": image})).settle())["containers"][0];
        assert_eq!(container["image"], expected);
        assert_eq!(container["args"] == json!(["serve"]), expected == "ours:1");
    }
}

#[test]
fn placement_follows_the_config_both_ways() {
    let mut world = World::new();
    let placement = json!({"nodeSelector": {"a": "b"}, "tolerations": [{"operator": "Exists"}]});
    world.config("main", json!({"replicas": 0, "pod": placement})).settle();
    assert_eq!(world.child(Resource::Deployment, "nameserver")["spec"]["replicas"], 0);
    assert_eq!(
        (&pod(&world)["nodeSelector"], &pod(&world)["tolerations"]),
        (&placement["nodeSelector"], &placement["tolerations"])
    );
    let pod = pod(world.config("main", json!({"pod": null})).settle());
    assert!(pod["nodeSelector"]["a"].is_null() && pod["tolerations"][0].is_null());
}

#[test]
fn the_address_outlives_its_service_and_a_late_pin() {
    let mut world = World::new();
    let first = address(&world);
    assert_eq!(address(world.delete(Resource::Service, NAMESPACE, "nameserver").settle()), first);
    assert_eq!(
        address(world.config("main", json!({"service": {"clusterIP": "10.96.0.53"}})).settle()),
        first
    );
    assert_eq!(world.0.events[0].reason, "ClusterIPUnchanged");
    world.delete(Resource::Service, NAMESPACE, "nameserver").settle();
    assert_eq!(world.status("main")["nameserver"]["ip"], "10.96.0.53");
}

#[test]
fn two_configs_are_both_unready_and_the_last_inherits_the_nameserver() {
    let mut world = World::new();
    world.config("second", json!({})).settle();
    assert_eq!([world.reasons("main"), world.reasons("second")], [["MultipleDNSConfigsPresent"]; 2]);
    world.delete(Resource::DnsConfig, "", "main");
    while world.0.get(Resource::DnsConfig, "", "main").is_some() {
        assert!(world.0.step(0).unwrap());
    }
    assert_eq!(
        world.child(Resource::Service, "nameserver")["metadata"]["ownerReferences"][0]["name"],
        "second"
    );
    assert_eq!(world.settle().reasons("second"), ["NameserverCreated"]);
}

#[test]
fn a_template_without_our_additions_is_kept_until_it_has_to_change() {
    let mut world = World::new();
    let mut containers =
        pod(world.config("main", json!({"image": {"tag": "v1"}})).settle())["containers"].take();
    containers[0].as_object_mut().unwrap().retain(|key, _| key != "readinessProbe" && key != "lifecycle");
    let spec = json!({"spec": {"template": {"spec": {"containers": containers}}}});
    assert_eq!(
        pod(world.apply(Resource::Deployment, NAMESPACE, "nameserver", spec).settle())["containers"],
        containers
    );
    assert!(pod(world.config("main", json!({"image": {"tag": "v2"}})).settle())["containers"][0]["readinessProbe"].is_object());
}

#[test]
fn only_a_nameserver_that_needs_the_file_is_nudged() {
    let mut world = World::with_db();
    let nudge = |world: &World| {
        world.child(Resource::Pod, "ns")["metadata"]["annotations"][names::RECORDS_REFRESH].clone()
    };
    world.apply(Resource::Pod, NAMESPACE, "ns", json!({"metadata": {"labels": {"app": "nameserver"}}}));
    assert!(nudge(world.settle()).is_null());
    let first = nudge(world.config("main", json!({"image": {"tag": "v1"}})).settle());
    assert!(first.is_string());
    assert_ne!(nudge(world.ready("ts-db", "10.0.0.2").settle()), first);
}
