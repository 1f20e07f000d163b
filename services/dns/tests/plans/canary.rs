//! The canary nameserver.

use serde_json::{Value, json};
use tailspan_dns::Dns;
use tailspan_proto::{Kind, ObjectKey};
use tailspan_reconcile::simulation::NAMESPACE;
use tailspan_reconcile::{Controller, Resource, Scope};
use tailspan_resources::names::{NAMESERVER, NAMESERVER_CANARY, TRACK};

use crate::world::{World, controller};

/// Its other settings differ from stable's too.
fn canary() -> Dns {
    let mut dns = controller();
    (dns.settings.canary_image, dns.settings.watchers) = (Some("ours:2".into()), vec!["https://new".into()]);
    dns
}

fn under_canary() -> World {
    let mut world = World::new();
    world.0.restart(canary()).unwrap();
    world.settle();
    world
}

fn pod(world: &World, deployment: &str) -> Value {
    world.child(Resource::Deployment, deployment)["spec"]["template"]["spec"].take()
}

fn budget_selector(world: &World) -> Value {
    world.child(Resource::DisruptionBudget, NAMESERVER)["spec"]["selector"].take()
}

/// What stable would count as a difference.
fn stables_writes(world: &World) -> Vec<String> {
    let keys = [
        ObjectKey::new(Kind::DnsConfig, "", "main"),
        ObjectKey::new(Kind::Deployment, NAMESPACE, NAMESERVER_CANARY),
        ObjectKey::new(Kind::DisruptionBudget, NAMESPACE, NAMESERVER),
    ];
    let plans = keys.map(|key| controller().plan(&key, &Scope::new(world.0.view(), NAMESPACE)));
    plans.iter().flat_map(|plan| plan.writes()).map(ToString::to_string).collect()
}

#[test]
fn a_canary_adds_one_pod_and_stable_takes_it_away() {
    let mut world = World::new();
    let (nameserver, selector) = (world.child(Resource::Deployment, NAMESERVER), budget_selector(&world));
    world.0.restart(canary()).unwrap();
    let spec = world.settle().child(Resource::Deployment, NAMESERVER_CANARY)["spec"].take();
    let labels = json!({"app": "nameserver", TRACK: "canary"});
    assert_eq!([&spec["selector"]["matchLabels"], &spec["template"]["metadata"]["labels"]], [&labels; 2]);
    let container = &spec["template"]["spec"]["containers"][0];
    assert_eq!((&spec["replicas"], &container["image"]), (&json!(1), &json!("ours:2")));
    assert_eq!(container["readinessProbe"]["httpGet"]["path"], "/readyz");
    assert!(
        container["env"].as_array().unwrap().contains(&json!({"name": "TAILSPAN_TRACK", "value": "canary"}))
    );
    assert_eq!(world.child(Resource::Deployment, NAMESERVER), nameserver);
    assert_eq!(stables_writes(&world), [""; 0]);

    world.restart().settle();
    assert!(world.child(Resource::Deployment, NAMESERVER_CANARY).is_null());
    assert_eq!(
        (world.child(Resource::Deployment, NAMESERVER), budget_selector(&world)),
        (nameserver, selector)
    );
}

#[test]
fn a_canary_pod_that_cannot_start_is_reported_and_counts_for_nothing_else() {
    let mut world = under_canary();
    let status = json!({"containerStatuses": [{"state": {"waiting": {"reason": "ImagePullBackOff"}}}]});
    let broken = json!({"metadata": {"labels": {"app": "nameserver", TRACK: "canary"}}, "status": status});
    world.apply(Resource::Pod, NAMESPACE, "trial", broken).settle();
    assert_eq!(world.reasons("main"), ["NameserverCreated"]);
    let events = Vec::from_iter(world.0.events.iter().map(|it| (it.reason.as_str(), it.message.as_str())));
    assert_eq!(events, [("CanaryNameserverUnavailable", "Pod trial does not run: ImagePullBackOff")]);
    world.deployment_status(json!({"readyReplicas": 0}));
    assert!(!world.status("main").to_string().contains("trial"));

    let not_canary = json!([{"key": TRACK, "operator": "NotIn", "values": ["canary"]}]);
    assert_eq!(budget_selector(world.restart().settle())["matchExpressions"], not_canary);
    world.delete(Resource::Pod, NAMESPACE, "trial").settle();
    assert_eq!(budget_selector(&world), json!({"matchLabels": {"app": "nameserver"}}));
}

#[test]
fn both_deployments_follow_the_config() {
    let mut world = under_canary();
    world.config("main", json!({"replicas": 3})).settle();
    assert_eq!(stables_writes(&world), [""; 0]);
    world.config("main", json!({"pod": {"nodeSelector": {"a": "b"}}})).settle();
    for deployment in [NAMESERVER, NAMESERVER_CANARY] {
        assert_eq!(pod(&world, deployment)["nodeSelector"]["a"], "b");
    }
    for (without, with) in [
        (json!({"replicas": 0}), json!({"replicas": 2})),
        (json!({"image": {"tag": "v1"}}), json!({"image": null})),
    ] {
        assert!(pod(world.config("main", without).settle(), NAMESERVER_CANARY).is_null());
        assert!(pod(world.config("main", with).settle(), NAMESERVER_CANARY).is_object());
    }
    assert!(pod(world.delete(Resource::DnsConfig, "", "main").settle(), NAMESERVER_CANARY).is_null());
}
