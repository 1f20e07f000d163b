//! What is in a Pod template, and when it is replaced.

use serde_json::{Value, json};
use tailspan_provisioner::Args;
use tailspan_reconcile::Resource;
use tailspan_reconcile::simulation::NAMESPACE;

use crate::upstream::config_volumes;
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
    containers[0]["imagePullPolicy"] = json!("Always");
    containers[0]["resources"] = json!({"requests": {"cpu": "1m", "memory": "1Mi"}});
    let env = containers[0]["env"].as_array_mut().unwrap();
    env.push(json!({"name": "TS_STATE", "value": "kube:$(POD_NAME)"}));
    env.push(json!({"name": "TS_EGRESS_SERVICES_CONFIG_PATH", "value": "/etc/proxies/egress-services"}));
    let (mut volumes, mut mounts) = config_volumes("out", 2);
    volumes.push(json!({"name": "out-egress-config", "configMap": {"name": "out-egress-config"}}));
    mounts.push(json!({"name": "out-egress-config", "readOnly": true, "mountPath": "/etc/proxies"}));
    containers[0]["volumeMounts"] = json!(mounts);
    let template = json!({
        "metadata": {"name": "out", "namespace": NAMESPACE, "deletionGracePeriodSeconds": 360},
        "spec": {"containers": containers, "volumes": volumes, "readinessGates": null, "topologySpreadConstraints": null, "terminationGracePeriodSeconds": 30},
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

/// An exposed Service whose StatefulSet a later Tailscale operator wrote, before any Tailspan has seen it.
fn migrated(args: &Args, destination: Option<&str>) -> (World, Value) {
    let mut world = World::new();
    world.apply(Resource::Service, service("web", json!({"expose": "true"})));
    let mut set = world.only(Resource::StatefulSet);
    let spec = &mut set["spec"]["template"]["spec"];
    spec["serviceAccountName"] = json!("proxies");
    spec["initContainers"][0]["image"] = json!("mirror/tailscale:v1.110.0");
    spec["containers"][0]["image"] = json!("mirror/tailscale:v1.110.0");
    let env = spec["containers"][0]["env"].as_array_mut().unwrap();
    env.push(json!({"name": "TS_NOT_YET_INVENTED", "value": "1"}));
    env.extend(destination.map(|address| json!({"name": "TS_DEST_IP", "value": address})));
    let theirs = spec.clone();
    world.cluster.apply(Resource::StatefulSet, set).unwrap();
    let secret = name(&world.only(Resource::Secret)).to_owned();
    let metadata = json!({"namespace": NAMESPACE, "name": secret, "annotations": null});
    world.cluster.apply(Resource::Secret, json!({"metadata": metadata})).unwrap();
    world.cluster.restart(provisioner(args)).unwrap();
    world.settle();
    (world, theirs)
}

#[test]
fn a_proxy_from_a_later_operator_keeps_its_template_and_then_its_image_until_the_user_changes_them() {
    let args = Args { proxy_firewall_mode: Some("nftables".into()), ..Args::default() };
    let (mut world, theirs) = migrated(&args, None);
    world.cluster.restart(provisioner(&args)).unwrap();
    world.wait(600);
    assert_eq!(pod_spec(&world), theirs);
    let accounts = |world: &World| world.only(Resource::RoleBinding)["subjects"].to_string();
    assert!(accounts(&world).contains(r#""proxies""#));

    let moved =
        json!({"metadata": {"namespace": "shop", "name": "web"}, "spec": {"clusterIPs": ["10.9.9.9"]}});
    world.apply(Resource::Service, moved);
    let spec = pod_spec(&world).to_string();
    assert!(spec.contains("10.9.9.9") && spec.contains("v1.110.0") && !spec.contains("TS_NOT_YET_INVENTED"));
    assert!(!accounts(&world).contains(r#""proxies""#));

    world.cluster.restart(provisioner(&Args { proxy_image: Some("proxy:v2".into()), ..args })).unwrap();
    world.wait(120);
    assert!(!world.only(Resource::StatefulSet).to_string().contains("v1.110.0"));
}

#[test]
fn a_target_that_changed_while_no_operator_ran_is_applied() {
    let (world, _) = migrated(&Args::default(), Some("10.1.1.1"));
    assert!(!pod_spec(&world).to_string().contains("10.1.1.1"));
}

#[test]
fn a_new_proxy_has_a_pinned_image_real_requests_and_no_reloader() {
    let mut world = World::new();
    world.apply(Resource::ProxyGroup, group(2));
    let container = &pod_spec(&world)["containers"][0];
    assert_eq!(
        [&container["image"], &container["imagePullPolicy"]],
        ["tailscale/tailscale:v1.102.3", "IfNotPresent"]
    );
    assert_eq!(container["resources"]["requests"]["memory"], "64Mi");
    assert_eq!(
        world.only(Resource::StatefulSet)["metadata"]["annotations"]["reloader.stakater.com/auto"],
        "false"
    );
}

#[test]
fn a_proxy_that_runs_latest_keeps_it_until_an_image_is_named() {
    let mut world =
        World::with(&Args { proxy_image: Some("tailscale/tailscale:latest".into()), ..Args::default() });
    world.apply(Resource::ProxyGroup, group(2));
    for (setting, expected) in [("", "tailscale/tailscale:latest"), ("proxy:v2", "proxy:v2")] {
        world
            .cluster
            .restart(provisioner(&Args { proxy_image: Some(setting.into()), ..Args::default() }))
            .unwrap();
        world.settle();
        assert_eq!(pod_spec(&world)["containers"][0]["image"], expected);
    }
}

#[test]
fn a_new_egress_group_uses_nftables_and_a_running_one_keeps_its_mode() {
    let mode = |world: &World| {
        let env = pod_spec(world)["containers"][0]["env"].as_array().cloned().unwrap();
        env.into_iter().find(|it| it["name"] == "TS_DEBUG_FIREWALL_MODE").unwrap()["value"].take()
    };
    let mut world = World::new();
    world.apply(Resource::ProxyGroup, group(2));
    assert_eq!(mode(&world), "nftables");

    let set = world.only(Resource::StatefulSet).to_string().replace("nftables", "auto");
    world.apply(Resource::StatefulSet, serde_json::from_str(&set).unwrap());
    world.apply(Resource::ProxyGroup, group(3));
    assert_eq!(mode(&world), "auto");
}
