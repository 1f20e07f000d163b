//! What Tailspan has stored that the Tailscale operator would neither keep up to date nor clean up.
//!
//! Left in place, it would also mislead Tailspan after a later migration, by when it may be untrue.

use serde_json::{Map, Value, json};
use tailspan_resources::names::{self, DEVICE_LOST, TAILNET_STATUS};

use super::procedure::{Change, Kind, Listing, Object, Query, workloads};

const KINDS: [Kind; 6] = [
    Kind::ConfigMap,
    Kind::PodDisruptionBudget,
    Kind::RoleBinding,
    Kind::Role,
    Kind::ServiceAccount,
    Kind::Secret,
];

pub fn queries(namespace: &str) -> Vec<Query> {
    let local = |kind| Query::all(kind).within(namespace);
    let children = KINDS.map(|kind| local(kind).labelled(names::MANAGED));
    children.into_iter().chain([local(Kind::ConfigMap).named(TAILNET_STATUS)]).collect()
}

pub fn changes(listing: &Listing) -> Vec<Change> {
    let children = KINDS.into_iter().flat_map(|kind| listing.children(kind));
    let unused = children.filter(|child| is_unused(listing, child));
    let deletions = unused.chain(listing.get(Kind::ConfigMap, TAILNET_STATUS)).filter_map(Change::delete);
    let pods = workloads::live_pods(listing).filter(|pod| pod.is_child()).filter_map(release_pod);
    let annotated = listing.children(Kind::StatefulSet).chain(listing.children(Kind::Secret));
    deletions.chain(pods).chain(annotated.filter_map(drop_notes)).collect()
}

/// Tailscale Services whose removal has begun. Nothing will finish it.
pub fn notes(listing: &Listing) -> impl Iterator<Item = String> {
    let claims = listing.children(Kind::ConfigMap).filter(|it| !it.label(names::CLAIM).is_empty());
    claims.filter(|claim| claim.text("/data/phase") == "leaving").map(|claim| {
        format!(
            "Tailspan has not finished giving up the Tailscale Service {}. Let it finish first, or remove this \
             cluster from the Service in the admin console.",
            claim.text("/data/service")
        )
    })
}

/// The name counts too: a user's own object may have copied a proxy's labels.
fn is_unused(listing: &Listing, child: &Object) -> bool {
    let name = child.name();
    if child.kind == Kind::PodDisruptionBudget {
        let set = name.strip_suffix("-proxies").and_then(|set| listing.get(Kind::StatefulSet, set));
        return set.is_some() || name == names::NAMESERVER;
    }
    if child.kind == Kind::ConfigMap {
        return !child.label(names::CLAIM).is_empty() || name.ends_with(&names::device_records_name(""));
    }
    let mut users = listing.children(Kind::StatefulSet).chain(workloads::live_pods(listing));
    [Kind::RoleBinding, Kind::Role, Kind::ServiceAccount].contains(&child.kind)
        && listing.get(Kind::StatefulSet, name).is_some_and(Object::is_standalone)
        && !users.any(|user| user.account() == name)
}

/// The operator does not know our gate, and a StatefulSet replaces no Pod while one is not ready.
fn release_pod(pod: &Object) -> Option<Change> {
    const GATE: &str = names::SERVICES_READINESS_GATE;
    let (mut conditions, mut summary) = (pod.items("/status/conditions").to_vec(), Vec::new());
    if conditions.iter().any(|it| it["type"] == DEVICE_LOST) {
        conditions.retain(|it| it["type"] != DEVICE_LOST);
        summary.push(format!("remove the condition {DEVICE_LOST}"));
    }
    let has_gate = pod.items("/spec/readinessGates").iter().any(|gate| gate["conditionType"] == GATE);
    if has_gate && !conditions.iter().any(|it| it["type"] == GATE && it["status"] == "True") {
        conditions.retain(|it| it["type"] != GATE);
        conditions.push(json!({"type": GATE, "status": "True"}));
        summary.push(format!("open the readiness gate {GATE}"));
    }
    (!summary.is_empty())
        .then(|| Change::patch_status(pod, summary.join(", "), json!({"conditions": conditions})))
}

/// The operator changes these objects and ignores our notes on them, such as that a device is to be deleted.
/// Without the notes, a later migration adopts the proxy afresh.
fn drop_notes(child: &Object) -> Option<Change> {
    let keys = child.json["metadata"]["annotations"].as_object()?.keys();
    let ours = keys.filter(|key| key.starts_with("tailspan.io/") && *key != names::FULL_PARENT_NAME);
    let annotations: Map<_, _> = ours.map(|key| (key.clone(), Value::Null)).collect();
    let patch = json!({"metadata": {"annotations": annotations}});
    (!annotations.is_empty()).then(|| Change::patch(child, "remove Tailspan's annotations", patch))
}
