use serde_json::json;
use tailspan_reconcile::Resource;
use tailspan_resources::names::OUTBOUND_PROXY;

use crate::world::{READY, World, bytes};

const ID: &str = "app/db";
const VALID: &str = "TailscaleEgressSvcValid";

fn ready(world: &mut World) -> (&str, &str) {
    world.readiness(ID)
}

#[test]
fn ready_follows_the_proxies() {
    let mut world = World::new(false);
    world.service(ID, "out", "100.64.0.9", &[80]);
    assert_eq!(ready(&mut world), ("False", "NotReadyToRouteTraffic"));
    assert_eq!(ready(world.sync("out-0")), ("True", "PartiallyReadyToRouteTraffic"));
    assert_eq!(world.condition(ID, READY).message, "1 of 2 replicas can route traffic");
    assert_eq!(ready(world.sync("out-1")), ("True", "ReadyToRouteTraffic"));
    world.delete(Resource::Pod, "out-0").delete(Resource::Pod, "out-1");
    assert_eq!(ready(&mut world), ("Unknown", "ClusterResourcesNotReady"));
    world.apply(Resource::ProxyGroup, json!({"metadata": {"name": "out"}, "status": null}));
    assert_eq!(ready(&mut world), ("False", "ClusterResourcesNotReady"));
    world.apply(Resource::ProxyGroup, json!({"metadata": {"name": "out"}, "spec": {"replicas": 0}}));
    assert_eq!(ready(&mut world), ("False", "NoProxiesConfigured"));
}

#[test]
fn a_service_that_turns_invalid_keeps_its_route_and_its_endpoints_stay_right() {
    let mut world = World::new(false);
    let entries = world.service(ID, "out", "100.64.0.9", &[80]).run().config("out").unwrap().entries.clone();
    world
        .edit(
            ID,
            json!({"spec": {"externalName": "placeholder", "ports": [{"port": 80, "protocol": "SCTP"}]}}),
        )
        .run();

    assert!(world.condition(ID, VALID).message.contains("SCTP"));
    assert_eq!(world.event_reasons(), ["INVALIDSERVICE"]);
    assert_eq!(world.config("out").unwrap().entries, entries);
    assert_eq!(world.delete(Resource::Pod, "out-0").settle().addresses(ID), ["10.1.0.2"]);
}

#[test]
fn a_missing_group_or_one_of_another_type_is_named_and_nothing_is_made() {
    let mut world = World::new(false);
    world.service(ID, "in", "100.64.0.9", &[80]).settle();
    assert_eq!(world.condition(ID, VALID).reason, "ProxyGroupNotReady");
    world
        .apply(Resource::ProxyGroup, json!({"metadata": {"name": "in"}, "spec": {"type": "ingress"}}))
        .settle();
    assert!(world.condition(ID, VALID).message.contains("not of type egress"));
    assert_eq!(world.event_reasons(), ["ProxyGroupNotReady", "INVALIDSERVICE"]);
    assert!(world.children(ID).is_empty());
    assert_eq!(world.get(ID).unwrap().external_name, "placeholder");
}

#[test]
fn a_target_of_a_family_that_the_proxies_lack_never_reaches_them() {
    let mut world = World::new(true);
    let metadata = json!({"namespace": "tailscale", "name": "out-0"});
    world.sync("out-0").apply(
        Resource::Secret,
        json!({"metadata": metadata, "data": {"device_ips": bytes(&json!(["100.64.0.1"]))}}),
    );
    world.service(ID, "out", "fd7a::9", &[80]).run();
    assert!(world.condition(ID, VALID).message.contains("no IPv6 tailnet address"));
    assert!(world.keys("out").is_empty());
}

#[test]
fn another_controllers_condition_survives() {
    let mut world = World::new(false);
    let conditions =
        json!([{"type": "Theirs", "status": "True"}, {"type": "TailscaleProxyReady", "status": "True"}]);
    world
        .service(ID, "out", "100.64.0.9", &[80])
        .edit(ID, json!({"status": {"conditions": conditions}}))
        .run();
    let types: Vec<_> =
        world.get(ID).unwrap().conditions.iter().map(|condition| condition.r#type.as_str()).collect();
    assert_eq!(types, ["Theirs", VALID, "TailscaleEgressSvcConfigured", READY]);
}

#[test]
fn members_are_told_when_their_group_is_scaled_to_zero_or_deleted() {
    let mut world = World::new(false);
    world.service(ID, "out", "100.64.0.9", &[80]).run();
    let group = json!({"metadata": {"name": "out", "finalizers": ["hold"]}, "spec": {"replicas": 0}});
    assert_eq!(world.apply(Resource::ProxyGroup, group).wait(2).event_reasons(), ["ProxyGroupScaledToZero"]);
    world.delete(Resource::ProxyGroup, "/out").settle();
    assert_eq!(world.event_reasons(), ["ProxyGroupScaledToZero", "ProxyGroupNotReady"]);
    assert!(world.0.events.iter().all(|event| event.about.key.name == "db" && event.warning));
}

#[test]
fn an_outbound_proxy_takes_no_service_but_a_group_that_refuses_to_be_one_goes_on_forwarding() {
    let outbound = |name: &str| json!({"metadata": {"name": name, "annotations": {OUTBOUND_PROXY: "true"}}, "spec": {"type": "egress"}});
    let mut world = World::new(false);
    world.service(ID, "out", "100.64.0.9", &[80]).run().apply(Resource::ProxyGroup, outbound("out")).run();
    assert_eq!(ready(&mut world), ("True", "ReadyToRouteTraffic"));
    world.delete(Resource::Pod, "out-0").delete(Resource::Pod, "out-1").run().pod("out-0", 3).run();
    assert_eq!(world.addresses(ID), ["10.1.0.3"]);

    world
        .apply(Resource::ProxyGroup, outbound("socks"))
        .service("app/new", "socks", "100.64.0.9", &[80])
        .run();
    assert!(world.condition("app/new", VALID).message.contains("is an outbound proxy"));
    assert!(world.children("app/new").is_empty());
}
