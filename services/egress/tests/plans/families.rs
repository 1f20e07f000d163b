//! A ClusterIP Service has an address only in the families that can carry its traffic.

use serde_json::json;
use tailspan_proto::{EndpointSlice, Family, Kinded};
use tailspan_reconcile::Resource;
use tailspan_reconcile::manifest::Manifest;

use crate::world::{KNOWN_NAME, World};

const ID: &str = "app/db";

fn families(world: &World) -> Vec<Family> {
    world.in_use(ID).cluster_ips.iter().map(|ip| Family::of(ip)).collect()
}

#[test]
fn a_new_service_has_the_families_of_its_target() {
    for (mode, target, expected) in [
        ("nftables", "100.64.0.9", &[Family::Ipv4][..]),
        ("nftables", "fd7a::9", &[Family::Ipv6]),
        ("nftables", KNOWN_NAME, &[Family::Ipv4, Family::Ipv6]),
        ("iptables", KNOWN_NAME, &[Family::Ipv4]),
    ] {
        let mut world = World::with_mode(true, mode);
        assert_eq!(families(world.service(ID, "out", target, &[80]).run()), expected, "{mode} {target}");
        let slices = world.0.view().all::<EndpointSlice>();
        assert_eq!(slices.map(|slice| slice.endpoints.len()).collect::<Vec<_>>(), vec![2; expected.len()]);
        assert_eq!(world.readiness(ID), ("True", "ReadyToRouteTraffic"));
    }
}

#[test]
fn the_second_family_goes_and_comes_with_the_targets_address() {
    let mut world = World::new(true);
    let before = world.service(ID, "out", KNOWN_NAME, &[80]).run().in_use(ID).cluster_ips.clone();
    world.1.addresses = json!(["100.64.0.9"]);
    assert_eq!(world.run().in_use(ID).cluster_ips, before[..1]);
    assert_eq!(world.0.list(Resource::EndpointSlice).len(), 1);

    world.1.addresses = json!(["100.64.0.9", "fd7a::9"]);
    assert_eq!(world.run().in_use(ID).body()["spec"]["ipFamilyPolicy"], "PreferDualStack");
}

#[test]
fn a_service_whose_first_family_cannot_carry_traffic_is_replaced_without_a_gap() {
    let mut world = World::new(true);
    let first = world.service(ID, "out", KNOWN_NAME, &[80]).run().in_use(ID).meta().name.clone();
    world.1.addresses = json!(["fd7a::9"]);
    world.sync("out-0").sync("out-1");
    while world.0.step(0).unwrap() {
        assert_eq!(world.slice(ID, Family::Ipv6).endpoints.len(), 2);
    }
    assert_eq!((families(world.run()), world.children(ID).len()), (vec![Family::Ipv6], 1));
    let name = &world.in_use(ID).meta().name;
    assert!(*name != first && world.config("out").unwrap().entries["app-db"].health_url.contains(name));
}
