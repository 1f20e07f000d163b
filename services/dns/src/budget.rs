//! The nameserver's PodDisruptionBudget. It has a key of its own, so that its rejection holds up nothing else.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};
use serde_json::json;
use tailspan_children::naming::matching;
use tailspan_children::parts::disruption_budget;
use tailspan_proto::{Deployment, DisruptionBudget};
use tailspan_reconcile::manifest::Manifest;
use tailspan_reconcile::{NoEffect, Plan, Scope};
use tailspan_resources::names;

use crate::{config, manifests, pods};

/// While there is a canary nameserver, the budget leaves its Pod out. If that Pod could not start it would use the
/// budget up, and no drain could evict one of the others.
pub fn plan(scope: &Scope) -> Plan<NoEffect> {
    let mut plan = Plan::default();
    let Some(config) = config::deployed(scope) else { return plan };
    let has_canary = scope.select(|_: &Deployment| ()).child(names::NAMESERVER_CANARY).is_some()
        || pods::of_canary(scope).next().is_some();
    let wanted = selector(has_canary);
    let live = scope.child::<DisruptionBudget>(names::NAMESERVER);
    let held =
        live.and_then(|live| live.typed().spec?.selector).filter(|held| *held == selector(!has_canary));
    if let Some(live) = live.filter(|_| held.is_some()) {
        // A trigger, like the other writes that come and go with the canary nameserver.
        plan.trigger(live, json!({"spec": {"selector": {"matchExpressions": wanted.match_expressions}}}));
    }
    let metadata = manifests::metadata(names::NAMESERVER, config, scope.namespace());
    plan.ensure::<DisruptionBudget>(scope, disruption_budget(metadata, held.unwrap_or(wanted)));
    plan
}

fn selector(leaves_out_canary: bool) -> LabelSelector {
    let not_canary = LabelSelectorRequirement {
        key: names::TRACK.to_owned(),
        operator: "NotIn".to_owned(),
        values: Some(vec![manifests::CANARY.to_owned()]),
    };
    let match_expressions = leaves_out_canary.then(|| vec![not_canary]);
    LabelSelector { match_expressions, ..matching(manifests::selector()) }
}
