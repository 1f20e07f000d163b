//! What is in a Pod template, and when it is replaced.

use serde_json::{Value, json};
use tailspan_provisioner::Args;
use tailspan_reconcile::{Resource, simulation::NAMESPACE};

use crate::world::*;

fn pod_spec(world: &World) -> Value {
    world.only(Resource::StatefulSet)["spec"]["template"]["spec"].clone()
}

fn group(replicas: u32) -> Value {
    custom("out", json!({"type": "egress", "replicas": replicas}))
}

#[test]
fn a_group_is_spread_gated_and_given_time_to_drain() {
    let mut world = World::with(&Args { proxy_priority_class_name: Some("high".into()), ..Args::default() });
    world.apply(Resource::ProxyGroup, group(2));
    let spec = pod_spec(&world);
    assert_eq!(spec["topologySpreadConstraints"][0]["topologyKey"], "kubernetes.io/hostname");
    assert_eq!(spec["readinessGates"][0]["conditionType"], "tailscale.com/egress-services");
    assert_eq!(
        (&spec["terminationGracePeriodSeconds"], &spec["priorityClassName"]),
        (&json!(90), &json!("high"))
    );
    assert_eq!(world.only(Resource::DisruptionBudget)["spec"]["maxUnavailable"], 1);

    world.apply(Resource::ProxyGroup, group(1));
    assert!(world.children(Resource::DisruptionBudget).is_empty(), "a single proxy never blocks a drain");
}

#[test]
fn a_group_without_replicas_may_read_no_secret() {
    let mut world = World::new();
    world.apply(Resource::ProxyGroup, group(2));
    world.apply(Resource::ProxyGroup, group(0));
    assert!(!world.only(Resource::Role).to_string().contains("secrets"));
}

#[test]
fn an_adopted_group_gets_our_additions_with_its_next_real_change() {
    let mut world = World::new();
    world.apply(Resource::ProxyGroup, group(2));
    let mut containers = pod_spec(&world)["containers"].clone();
    let env = containers[0]["env"].as_array_mut().unwrap();
    env.push(json!({"name": "TS_STATE", "value": "kube:$(POD_NAME)"}));
    env.push(json!({"name": "TS_EGRESS_SERVICES_CONFIG_PATH", "value": "/etc/proxies/egress-services"}));
    let template = json!({
        "metadata": {"name": "out", "namespace": NAMESPACE, "deletionGracePeriodSeconds": 360},
        "spec": {"containers": containers, "readinessGates": null, "topologySpreadConstraints": null, "terminationGracePeriodSeconds": 30},
    });
    let metadata = json!({"namespace": NAMESPACE, "name": "out"});
    world.apply(Resource::StatefulSet, json!({"metadata": metadata, "spec": {"template": template}}));
    assert!(pod_spec(&world)["readinessGates"].is_null());

    world.apply(Resource::ProxyGroup, group(3));
    assert!(pod_spec(&world)["readinessGates"].is_array());
}

#[test]
fn a_class_that_moves_the_local_listener_takes_the_pre_stop_hook_away() {
    let mut world = World::new();
    world.apply(Resource::ProxyGroup, group(2));
    assert!(pod_spec(&world)["containers"][0]["lifecycle"]["preStop"].is_object());
    let container = json!({"env": [{"name": "TS_LOCAL_ADDR_PORT", "value": "[::]:9100"}]});
    world.apply(
        Resource::ProxyClass,
        custom("moved", json!({"statefulSet": {"pod": {"tailscaleContainer": container}}})),
    );
    world.apply(Resource::ProxyGroup, custom("out", json!({"proxyClass": "moved"})));
    assert!(pod_spec(&world)["containers"][0]["lifecycle"].is_null());
}

#[test]
fn the_debug_address_has_brackets_where_pods_are_ipv6() {
    let mut world = World::with(&Args { api_server_address: Some("fd00::1".into()), ..Args::default() });
    world.apply(Resource::ProxyClass, custom("watched", json!({"metrics": {"enable": true}})));
    world.apply(Resource::Service, service("web", json!({"expose": "true", "proxy-class": "watched"})));
    assert!(pod_spec(&world).to_string().contains("[$(POD_IP)]:9001"));
}

#[test]
fn a_parent_that_turns_invalid_keeps_its_proxy() {
    let mut world = World::new();
    world.apply(Resource::Service, service("web", json!({"expose": "true"})));
    let before = (world.only(Resource::StatefulSet), world.only(Resource::Secret));
    world.apply(Resource::Service, service("web", json!({"hostname": "not a name"})));
    assert!(world.said("INVALIDSERVICE"));
    assert_eq!((world.only(Resource::StatefulSet), world.only(Resource::Secret)), before);
}

#[test]
fn an_absurd_number_of_replicas_is_refused_before_any_key() {
    let mut world = World::new();
    world.apply(Resource::ProxyGroup, group(2_000_000_000));
    world.apply(Resource::Connector, custom("exit", json!({"exitNode": true, "replicas": 257})));
    assert_eq!(world.cluster.events.iter().filter(|event| event.message.contains("at most 256")).count(), 2);
    assert_eq!(world.tailnet.borrow().minted, 0);
}
