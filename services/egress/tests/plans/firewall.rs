//! No Service can end the proxies of a group that may use iptables.

use serde_json::json;
use tailspan_proto::{EgressEntry, Family};
use tailspan_reconcile::Resource;

use crate::world::{KNOWN_NAME, READY, World};

const ID: &str = "app/db";
const CONFIGURED: &str = "TailscaleEgressSvcConfigured";

pub fn is_safe_under_iptables(entry: &EgressEntry) -> bool {
    entry.ports.is_empty() || Family::of(&entry.target.as_ref().unwrap().ip) == Family::Ipv4
}

fn target(world: &World) -> String {
    let target = world.config("out").unwrap().entries["app-db"].target.clone().unwrap();
    target.ip + &target.fqdn
}

fn switch_to(world: &mut World, mode: &'static str) {
    world.1.firewall_mode = mode;
    world.pod("out-0", 1).pod("out-1", 2).run();
}

#[test]
fn a_name_is_forwarded_by_its_ipv4_address_and_followed() {
    for mode in ["iptables", "auto", ""] {
        let mut world = World::with_mode(false, mode);
        world.service(ID, "out", KNOWN_NAME, &[27017]).settle();
        assert_eq!(world.keys("out"), ["app_db.lookup"]);
        assert_eq!(target(world.run()), "100.64.0.9");
        assert_eq!(world.readiness(ID), ("True", "ReadyToRouteTraffic"));
        assert!(world.config("out").unwrap().entries.values().all(is_safe_under_iptables));

        world.1.addresses = json!(["fd7a::a", "100.64.0.10"]);
        assert_eq!(target(world.run()), "100.64.0.10");
        assert!(world.delete(Resource::Service, ID).run().keys("out").is_empty());
        assert!(world.event_reasons().is_empty());
    }
}

#[test]
fn what_has_no_ipv4_address_is_refused_with_the_fix() {
    for target in ["fd7a::9", KNOWN_NAME] {
        let mut world = World::with_mode(true, "auto");
        world.1.addresses = json!(["fd7a::9"]);
        world.service(ID, "out", target, &[80]).run();
        assert!(world.config("out").unwrap().entries.values().all(is_safe_under_iptables));
        assert_eq!(world.event_reasons(), ["UnsafeWithIptables"]);
        assert!(world.condition(ID, CONFIGURED).message.contains("to nftables"));

        switch_to(&mut world, "nftables");
        assert_eq!(world.readiness(ID), ("True", "ReadyToRouteTraffic"));
        assert_eq!(world.keys("out"), ["app-db"]);
    }
}

#[test]
fn a_name_that_stops_resolving_loses_its_address_and_is_retried() {
    let mut world = World::with_mode(false, "auto");
    world.service(ID, "out", KNOWN_NAME, &[80]).run().1.addresses = json!(null);
    assert_eq!(world.run().keys("out"), ["app_db.lookup"]);
    assert_eq!((world.addresses(ID).len(), world.event_reasons()), (0, vec!["TargetUnresolved"]));
    assert_eq!(world.condition(ID, READY).status, "False");
    assert_ne!(world.config("out").unwrap().retry, "");

    world.1.addresses = json!(["100.64.0.9"]);
    assert_eq!(world.run().addresses(ID).len(), 2);
}

#[test]
fn a_name_that_the_proxies_forward_already_stays_until_it_gains_a_port_that_could_end_them() {
    let mut world = World::new(false);
    world.service(ID, "out", KNOWN_NAME, &[27017]).run().0.writes.clear();
    switch_to(&mut world, "auto");
    assert_eq!(world.0.writes, []);
    world.delete(Resource::ConfigMap, "out-egress-config").settle().empty_config("out").settle();
    assert_eq!(target(world.service(ID, "out", KNOWN_NAME, &[80, 27017]).run()), KNOWN_NAME);
    assert_eq!(target(world.service(ID, "out", KNOWN_NAME, &[27017, 27018]).run()), "100.64.0.9");
}

#[test]
fn proxies_that_such_a_name_ends_get_their_config_back_without_it() {
    let mut world = World::new(false);
    world.service(ID, "out", KNOWN_NAME, &[27017]).run();
    switch_to(&mut world, "iptables");
    let crashing = json!({"containerStatuses": [{"state": {"waiting": {"reason": "CrashLoopBackOff"}}}]});
    for pod in ["out-0", "out-1"] {
        world.delete(Resource::Secret, pod).pod_status(pod, crashing.clone());
    }
    assert_eq!(world.settle().keys("out"), ["app_db.lookup"]);
    assert_eq!(target(world.run()), "100.64.0.9");
}
