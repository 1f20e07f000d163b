//! The nameserver's PodDisruptionBudget. It has a key of its own, so that a refusal holds up nothing else.

use serde_json::json;
use tailspan_proto::DisruptionBudget;
use tailspan_reconcile::Scope;
use tailspan_resources::names;

use crate::{Plan, config, manifests};

pub fn plan(scope: &Scope) -> Plan {
    let mut plan = Plan::default();
    if let Some(config) = config::deployed(scope) {
        let metadata = manifests::metadata(names::NAMESERVER, config, scope.namespace());
        // This lets a drain through with any number of replicas, and past a Pod that does not run.
        let spec = json!({
            "maxUnavailable": 1,
            "unhealthyPodEvictionPolicy": "AlwaysAllow",
            "selector": { "matchLabels": manifests::selector() },
        });
        plan.ensure_json::<DisruptionBudget>(scope, json!({ "metadata": metadata, "spec": spec }));
    }
    plan
}
