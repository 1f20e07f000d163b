use serde_json::{Value, json};
use tailspan_children::naming;
use tailspan_proto::Parent;
use tailspan_reconcile::Resource;
use tailspan_reconcile::simulation::NAMESPACE;
use tailspan_resources::names;

use crate::world::{DB, World};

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
    let plain =
        json!({"containers": containers, "imagePullSecrets": null, "topologySpreadConstraints": null});
    let spec = json!({"spec": {"template": {"spec": plain}}});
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

#[test]
fn by_default_the_nameserver_survives_a_node_and_runs_under_any_user() {
    let mut world = World::new();
    assert_eq!(world.child(Resource::Deployment, "nameserver")["spec"]["replicas"], 2);
    let budget = world.child(Resource::DisruptionBudget, "nameserver")["spec"].take();
    assert_eq!(
        (&budget["maxUnavailable"], &budget["selector"]["matchLabels"]["app"]),
        (&json!(1), &json!("nameserver"))
    );
    let ours = pod(&world);
    assert!(
        ours["securityContext"]["runAsNonRoot"] == true && ours["securityContext"]["runAsUser"].is_null()
    );
    assert_eq!(ours["dnsPolicy"], "Default");
    for pod in [ours, pod(world.config("main", json!({"image": {"tag": "v1"}})).settle())] {
        assert_eq!(pod["imagePullSecrets"], json!([{"name": "registry"}]));
        assert_eq!(pod["topologySpreadConstraints"][0]["topologyKey"], "kubernetes.io/hostname");
    }
}

#[test]
fn the_condition_is_false_with_the_cause_until_a_pod_is_ready_and_records_do_not_wait() {
    let cause = |world: &mut World| {
        let ready = world.settle().status("main")["conditions"][0].take();
        (ready["status"] == "False").then(|| ready["message"].as_str().unwrap().to_owned())
    };
    let mut world = World::empty();
    world.config("main", json!({})).egress("db", DB).group_proxy("ts-db", "db", &["10.96.0.9"]);
    assert!(cause(&mut world).unwrap().contains("is ready yet") && world.0.events.is_empty());
    assert_eq!(world.lookup(DB), ["10.96.0.9"]);

    let message = r#"pods "nameserver-1" is forbidden: exceeded quota"#;
    world.deployment_status(
        json!({"conditions": [{"type": "ReplicaFailure", "status": "True", "message": message}]}),
    );
    assert_eq!(cause(&mut world).unwrap(), "its Pods are refused: exceeded quota");

    let status = json!({"containerStatuses": [{"state": {"waiting": {"reason": "ImagePullBackOff"}}}]});
    world.deployment_status(json!({"conditions": null}));
    world.apply(
        Resource::Pod,
        NAMESPACE,
        "ns",
        json!({"metadata": {"labels": {"app": "nameserver"}}, "status": status}),
    );
    assert_eq!(cause(&mut world).unwrap(), "Pod ns does not run: ImagePullBackOff");
    assert_eq!(world.0.events.len(), 2);

    assert_eq!(cause(world.deployment_status(json!({"readyReplicas": 1}))), None);
    assert!(cause(world.config("main", json!({"replicas": 0}))).unwrap().contains("replicas is 0"));
}

#[test]
fn a_groups_child_of_the_same_name_is_left_alone_and_named_in_the_condition() {
    let mut world = World::empty();
    let metadata = json!(naming::child_metadata("nameserver", &Parent::group("nameserver")));
    world.apply(Resource::ServiceAccount, NAMESPACE, "nameserver", json!({"metadata": metadata}));
    let account = world.child(Resource::ServiceAccount, "nameserver");
    world.config("main", json!({})).settle();
    assert_eq!(world.reasons("main"), ["NameserverCreationFailed"]);
    assert!(world.0.events[0].message.contains("belongs to ProxyGroup nameserver"));

    world.config("second", json!({})).settle().delete(Resource::DnsConfig, "", "main").settle();
    assert_eq!(world.child(Resource::ServiceAccount, "nameserver"), account);
    world.delete(Resource::ServiceAccount, NAMESPACE, "nameserver").settle();
    assert_eq!(world.reasons("second"), ["NameserverUnavailable"]);
}
