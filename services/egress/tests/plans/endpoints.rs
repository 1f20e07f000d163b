use serde_json::json;
use tailspan_proto::{Family, Kind, Kinded, Pod};
use tailspan_reconcile::{Resource, Write};

use crate::world::{KNOWN_NAME, READY, World};

const ID: &str = "app/db";

fn routed() -> World {
    let mut world = World::new(false);
    world.service(ID, "out", "100.64.0.9", &[80]).run();
    assert_eq!(world.addresses(ID), ["10.1.0.1", "10.1.0.2"]);
    world
}

fn port_names(world: &World) -> Vec<&str> {
    world.slice(ID, Family::Ipv4).ports.iter().map(|port| port.name.as_str()).collect()
}

#[test]
fn a_pod_leaves_while_it_terminates_lacks_a_report_or_reports_an_earlier_address() {
    let terminating =
        json!({"metadata": {"namespace": "tailscale", "name": "out-0", "finalizers": ["hold"]}});
    assert_eq!(
        routed().apply(Resource::Pod, terminating).delete(Resource::Pod, "out-0").settle().addresses(ID),
        ["10.1.0.2"]
    );
    assert_eq!(routed().delete(Resource::Secret, "out-0").settle().addresses(ID), ["10.1.0.2"]);

    let mut world = routed();
    assert_eq!(world.pod("out-0", 7).settle().addresses(ID), ["10.1.0.2"]);
    assert_eq!(world.sync("out-0").settle().addresses(ID), ["10.1.0.7", "10.1.0.2"]);
}

#[test]
fn a_pod_that_reports_another_target_is_no_endpoint() {
    let mut world = routed();
    world.service(ID, "out", "100.64.0.10", &[80]).settle().sync("out-1").settle();
    assert_eq!(world.addresses(ID), ["10.1.0.2"]);
}

#[test]
fn a_new_port_waits_for_all_endpoints_and_then_for_no_laggard() {
    let mut world = routed();
    world.service(ID, "out", "100.64.0.9", &[80, 443]).settle().sync("out-1").wait(29);
    assert_eq!(port_names(&world), ["p80", "tailscale-health-check"]);
    assert_eq!(world.addresses(ID).len(), 2);
    assert_eq!(world.condition(ID, READY).reason, "PartiallyReadyToRouteTraffic");

    world.wait(1);
    assert_eq!(port_names(&world), ["p80", "p443", "tailscale-health-check"]);
    assert_eq!(world.addresses(ID), ["10.1.0.2"]);
}

#[test]
fn old_ports_keep_flowing_for_as_long_as_no_proxy_has_the_new_one() {
    let mut world = routed();
    world.service(ID, "out", "100.64.0.9", &[80, 443]).wait(600);
    assert_eq!(world.addresses(ID).len(), 2);
}

#[test]
fn a_renamed_port_has_both_names_in_the_slice_before_the_service_changes() {
    let mut world = routed();
    world.0.writes.clear();
    world.edit(ID, json!({"spec": {"ports": [{"name": "web", "port": 80}]}})).settle();

    let ports = |write: &Write| match write {
        Write::Patch { patch, target, .. } if target.key.kind == Kind::EndpointSlice => {
            patch["ports"].as_array().map(Vec::len)
        }
        Write::Patch { patch, .. } => patch["spec"]["ports"].as_array().map(|_| 0),
        _ => None,
    };
    assert_eq!(world.0.writes.iter().filter_map(ports).collect::<Vec<_>>(), [3, 0, 2]);
    assert_eq!(port_names(&world), ["web", "tailscale-health-check"]);
}

#[test]
fn a_pod_that_is_not_ready_or_has_lost_its_device_leaves() {
    let lost =
        json!([{"type": "Ready", "status": "True"}, {"type": "tailspan.io/DeviceLost", "status": "True"}]);
    for conditions in [json!([{"type": "Ready", "status": "False"}]), lost] {
        let mut world = routed();
        assert_eq!(
            world.pod_status("out-0", json!({"conditions": conditions})).settle().addresses(ID),
            ["10.1.0.2"]
        );
        assert_eq!(world.readiness(ID), ("True", "PartiallyReadyToRouteTraffic"));
        assert!(world.condition(ID, READY).message.contains("Pod out-0 is not ready"));
        assert_eq!(world.set_ready("out-0", "True").readiness(ID), ("True", "ReadyToRouteTraffic"));
    }
}

#[test]
fn the_last_endpoints_stay_though_they_are_not_ready_and_the_condition_says_so() {
    let mut world = routed();
    world.set_ready("out-0", "False").settle().set_ready("out-1", "False").wait(600);
    assert_eq!(world.addresses(ID), ["10.1.0.2"]);
    assert_eq!(world.readiness(ID), ("False", "NotReadyToRouteTraffic"));
    assert_eq!(world.set_ready("out-0", "True").settle().addresses(ID), ["10.1.0.1"]);
}

#[test]
fn the_former_target_serves_until_a_proxy_has_the_new_one_or_for_thirty_seconds() {
    let mut world = routed();
    world.service(ID, "out", "100.64.0.10", &[80]).wait(27);
    assert_eq!(world.readiness(ID), ("False", "NotReadyToRouteTraffic"));
    assert_eq!(world.addresses(ID).len(), 2);
    assert!(world.wait(1).addresses(ID).is_empty());
    assert!(world.restart().wait(1).addresses(ID).is_empty());
    assert_eq!(world.sync("out-1").settle().addresses(ID), ["10.1.0.2"]);
}

#[test]
fn an_edit_of_the_target_never_empties_the_slice() {
    for mode in ["nftables", "auto"] {
        let mut world = World::with_mode(false, mode);
        world.1.addresses = json!(["100.64.0.10"]);
        world.service(ID, "out", "100.64.0.9", &[80]).run().0.writes.clear();
        world.service(ID, "out", KNOWN_NAME, &[80, 443]).settle();
        for pod in ["out-0", "out-1", "out-0", "out-1"] {
            world.sync(pod).wait(1);
        }
        assert_eq!(world.readiness(ID), ("True", "ReadyToRouteTraffic"));
        let empties =
            |write: &Write| matches!(write, Write::Patch { patch, .. } if patch["endpoints"] == json!([]));
        assert!(!world.0.writes.iter().any(empties), "{mode}");
    }
}

#[test]
fn a_proxy_is_nudged_with_back_off_until_it_reports() {
    let mut world = World::new(false);
    world.service(ID, "out", "100.64.0.9", &[80]).settle().sync("out-0").wait(15).sync("out-1").wait(600);
    let nudges = |pod| world.0.writes.iter().filter(|write| write.target().key.name == pod).count();
    assert_eq!((nudges("out-0"), nudges("out-1")), (1, 4));
}

fn replace_with_gated_pod(world: &mut World) {
    let gates = json!({"readinessGates": [{"conditionType": "tailscale.com/egress-services"}]});
    world.delete(Resource::Pod, "out-0").pod("out-0", 7);
    world.apply(
        Resource::Pod,
        json!({"metadata": {"namespace": "tailscale", "name": "out-0"}, "spec": gates}),
    );
    let waiting = json!({"type": "Ready", "status": "False", "reason": "ReadinessGatesNotReady"});
    world.pod_status("out-0", json!({"conditions": [waiting]}));
}

fn gate_is_open(world: &World) -> bool {
    world.0.view().all::<Pod>().find(|pod| pod.meta().name == "out-0").unwrap().closed_gates.is_empty()
}

#[test]
fn the_gate_opens_when_the_pod_serves_what_its_sibling_does_or_after_two_minutes() {
    let mut idle = World::new(false);
    replace_with_gated_pod(&mut idle);
    assert!(gate_is_open(idle.settle()));

    let mut world = routed();
    replace_with_gated_pod(&mut world);
    assert!(!gate_is_open(world.wait(119)));
    assert!(gate_is_open(world.sync("out-0").settle()));

    let mut stuck = routed();
    replace_with_gated_pod(&mut stuck);
    assert!(gate_is_open(stuck.wait(120)));
}
