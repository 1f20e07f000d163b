//! ProxyGroupPolicies. Only a real API server can say what the expressions admit.

use std::time::Duration;

use serde_json::{Value, json};
use tailspan_proto::{AdmissionPolicy, Kind, ObjectKey};
use tailspan_provisioner::Args;
use tailspan_reconcile::simulation::NAMESPACE;
use tailspan_reconcile::{Controller, ORPHAN_GRACE, Resource, Scope};

use crate::world::{World, name, provisioner};

const BOTH: [Resource; 2] = [Resource::AdmissionPolicy, Resource::AdmissionBinding];

fn policy(namespace: &str, name: &str, spec: Value) -> Value {
    json!({"metadata": {"namespace": namespace, "name": name}, "spec": spec})
}

impl World {
    /// The groups that an admission policy lists.
    fn allowed(&self, policy: &str) -> Value {
        let validations = self.global(Resource::AdmissionPolicy, policy)["spec"]["validations"].take();
        assert_eq!(validations.as_array().unwrap().len(), 1);
        serde_json::from_str(validations[0]["expression"].as_str().unwrap().rsplit_once(" in ").unwrap().1)
            .unwrap()
    }

    fn admission_objects(&self) -> Vec<Value> {
        BOTH.into_iter().flat_map(|kind| self.cluster.list(kind)).cloned().collect()
    }

    fn policy_condition(&self, name: &str) -> Value {
        self.cluster.get(Resource::ProxyGroupPolicy, "shop", name).unwrap()["status"]["conditions"][0].clone()
    }

    fn remove_policy(&mut self, namespace: &str, name: &str) {
        self.cluster.delete(Resource::ProxyGroupPolicy, namespace, name).unwrap();
        self.settle();
    }

    /// A policy and its binding for namespace `shop`, with no label or annotation.
    fn leave_admission(&mut self, name: &str, expression: &str) {
        let selector = json!({"matchLabels": {"kubernetes.io/metadata.name": "shop"}});
        let specs = [
            json!({"failurePolicy": "Fail", "validations": [{"expression": expression}, {"expression": "true"}]}),
            json!({"policyName": name, "validationActions": ["Deny"], "matchResources": {"namespaceSelector": selector}}),
        ];
        for (kind, spec) in BOTH.into_iter().zip(specs) {
            self.cluster.apply(kind, json!({"metadata": {"name": name}, "spec": spec})).unwrap();
        }
    }

    fn leave_the_operators_admission(&mut self) {
        for name in ["ts-ingress-shop", "ts-egress-shop"] {
            self.leave_admission(
                name,
                r#"object.metadata.annotations["tailscale.com/proxy-group"] in ["old"]"#,
            );
        }
    }
}

#[test]
fn a_namespace_may_use_what_any_of_its_policies_lists_until_the_last_is_deleted() {
    let mut world = World::new();
    world.apply(Resource::ProxyGroupPolicy, policy("shop", "a", json!({"ingress": ["web", "both"]})));
    assert_eq!(
        (world.allowed("ts-ingress-shop"), world.allowed("ts-egress-shop")),
        (json!(["both", "web"]), json!([]))
    );
    world.apply(
        Resource::ProxyGroupPolicy,
        policy("shop", "b", json!({"ingress": ["both", "api"], "egress": ["out"]})),
    );
    world.apply(Resource::ProxyGroupPolicy, policy("blog", "a", json!({"ingress": ["blog"]})));
    assert_eq!(world.allowed("ts-ingress-shop"), json!(["api", "both", "web"]));
    assert_eq!(
        (world.allowed("ts-egress-shop"), world.allowed("ts-ingress-blog")),
        (json!(["out"]), json!(["blog"]))
    );
    assert_eq!(["a", "b"].map(|name| world.policy_condition(name)["status"].take()), ["True"; 2]);

    world.remove_policy("shop", "b");
    assert_eq!(
        (world.allowed("ts-ingress-shop"), world.allowed("ts-egress-shop")),
        (json!(["both", "web"]), json!([]))
    );
    world.remove_policy("shop", "a");
    assert_eq!(
        Vec::from_iter(world.admission_objects().iter().map(name)),
        ["ts-egress-blog", "ts-ingress-blog"].repeat(2)
    );
}

#[test]
fn an_edit_or_a_deletion_of_the_admission_objects_is_undone() {
    let mut world = World::new();
    world.apply(Resource::ProxyGroupPolicy, policy("shop", "a", json!({"ingress": ["web"]})));
    let specs = |world: &World| Vec::from_iter(world.admission_objects().iter().map(|it| it["spec"].clone()));
    let before = specs(&world);
    let named = |name: &str, spec| json!({"metadata": {"name": name, "annotations": null}, "spec": spec});
    world.apply(Resource::AdmissionPolicy, named("ts-ingress-shop", json!({"failurePolicy": "Ignore"})));
    world.apply(Resource::AdmissionBinding, named("ts-ingress-shop", json!({"validationActions": ["Warn"]})));
    BOTH.into_iter().for_each(|kind| world.remove(kind, "ts-egress-shop"));
    assert_eq!(specs(&world), before);
}

#[test]
fn the_tailscale_operators_objects_are_rewritten_in_place_so_that_nothing_slips_through() {
    let mut world = World::new();
    world.leave_the_operators_admission();
    let uids = |world: &World| {
        Vec::from_iter(world.admission_objects().iter().map(|it| it["metadata"]["uid"].clone()))
    };
    let before = uids(&world);
    world.apply(Resource::ProxyGroupPolicy, policy("shop", "a", json!({"ingress": ["web"]})));
    world.cluster.advance(2 * ORPHAN_GRACE).unwrap();
    assert_eq!((uids(&world), world.allowed("ts-ingress-shop")), (before, json!(["web"])));
    world.remove_policy("shop", "a");
    assert!(world.admission_objects().is_empty());
}

#[test]
fn objects_whose_policy_went_unseen_are_removed_after_a_while() {
    for is_ours in [false, true] {
        let mut world = World::new();
        world.leave_the_operators_admission();
        if is_ours {
            world.apply(Resource::ProxyGroupPolicy, policy("shop", "a", json!({})));
            world.cluster.delete(Resource::ProxyGroupPolicy, "shop", "a").unwrap();
        }
        world.restart(&Args::default());
        world.cluster.advance(ORPHAN_GRACE - Duration::from_secs(30)).unwrap();
        assert_eq!(world.admission_objects().len(), 4);
        world.wait(30);
        assert!(world.admission_objects().is_empty());
    }
}

#[test]
fn a_strangers_objects_of_the_same_name_are_left_alone() {
    let mut world = World::new();
    world.leave_admission("ts-ingress-shop", "object.metadata.name != 'admin'");
    let theirs = world.admission_objects();
    world.cluster.advance(2 * ORPHAN_GRACE).unwrap();
    assert_eq!(world.admission_objects(), theirs);

    world.apply(Resource::ProxyGroupPolicy, policy("shop", "a", json!({})));
    let condition = world.policy_condition("a");
    assert_eq!(condition["reason"], "ProxyGroupPolicyFailed");
    assert!(
        condition["message"].as_str().unwrap().contains("ts-ingress-shop exists and was not made for this")
    );
    world.remove_policy("shop", "a");
    assert_eq!(world.admission_objects(), theirs);
}

#[test]
fn a_name_that_no_group_can_have_is_reported_and_the_rest_is_enforced() {
    let mut world = World::new();
    world.apply(
        Resource::ProxyGroupPolicy,
        policy("shop", "a", json!({"ingress": ["web", "a\"b"], "egress": [""]})),
    );
    let condition = world.policy_condition("a");
    let message = condition["message"].as_str().unwrap();
    assert_eq!(condition["reason"], "ProxyGroupPolicyInvalid");
    assert!(message.contains("spec.ingress[1]: ") && message.contains("spec.egress[0]: "), "{message}");
    assert_eq!(
        (world.allowed("ts-ingress-shop"), world.allowed("ts-egress-shop")),
        (json!(["web"]), json!([]))
    );
}

#[test]
fn a_view_that_lags_does_not_open_a_group_again() {
    let mut world = World::new();
    world.apply(Resource::ProxyGroupPolicy, policy("shop", "a", json!({"ingress": ["web"]})));
    world.cluster.lag(Resource::ProxyGroupPolicy);
    world.cluster.apply(Resource::ProxyGroupPolicy, policy("shop", "a", json!({"ingress": []}))).unwrap();
    world.cluster.writes.clear();
    world.remove(Resource::AdmissionPolicy, "ts-ingress-shop");
    world.cluster.catch_up().unwrap();
    world.settle();
    assert!(
        world.allowed("ts-ingress-shop") == json!([])
            && !format!("{:?}", world.cluster.writes).contains("web")
    );
}

/// The loop plans no key of a namespace that it does not watch, so that namespace's objects stay as they are.
#[test]
fn an_admission_object_is_planned_under_the_namespace_that_it_is_for() {
    let mut world = World::new();
    world.leave_the_operators_admission();
    world.apply(Resource::ProxyGroupPolicy, policy("blog", "a", json!({})));
    let provisioner = provisioner(&Args::default());
    let objects = world.cluster.view().all::<AdmissionPolicy>();
    let keys = objects.flat_map(|object| provisioner.keys(&object.clone().into()));
    assert_eq!(Vec::from_iter(keys.map(|key| key.namespace)), ["blog", "shop", "blog", "shop"]);
}

#[test]
fn a_label_on_one_policy_pins_all_of_its_namespace_to_the_canary() {
    let mut world = World::new();
    let mut labelled = policy("shop", "a", json!({}));
    labelled["metadata"]["labels"] = json!({"tailspan.io/track": "canary"});
    for object in [labelled, policy("shop", "b", json!({})), policy("blog", "a", json!({}))] {
        world.apply(Resource::ProxyGroupPolicy, object);
    }
    let shards = [("shop", "a"), ("shop", "b"), ("blog", "a")].map(|(namespace, name)| {
        let key = ObjectKey::new(Kind::ProxyGroupPolicy, namespace, name);
        provisioner(&Args::default()).shard(&key, &Scope::new(world.cluster.view(), NAMESPACE))
    });
    assert_eq!(shards[0].name, shards[1].name);
    assert_eq!(shards.map(|shard| shard.pinned_to_canary), [true, true, false]);
}

#[test]
fn without_the_right_to_enforce_a_policy_says_so_and_nothing_is_written_or_removed() {
    let mut world = World::with(&Args { enforce_policies: Some("false".into()), ..Args::default() });
    world.leave_the_operators_admission();
    let theirs = world.admission_objects();
    world.apply(Resource::ProxyGroupPolicy, policy("shop", "a", json!({"ingress": ["web"]})));
    assert!(world.policy_condition("a")["status"] == "False" && world.said("proxyGroupPolicies.enabled"));
    world.remove_policy("shop", "a");
    assert_eq!(world.admission_objects(), theirs);
}
