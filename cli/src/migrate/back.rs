//! From Tailspan to the Tailscale operator.

use serde_json::{Value, json};
use tailspan_resources::names;

use super::api_proxy;
use super::handover::{AUTH_PROXY_ROLE, CREDENTIAL, Handover};
use super::helm::Release;
use super::procedure::{Change, Kind, Listing, Object, Plan, Stage, workloads};

/// Kinds of which we make children that the Tailscale operator would never clean up.
pub const EXTRAS: [Kind; 5] =
    [Kind::ConfigMap, Kind::PodDisruptionBudget, Kind::RoleBinding, Kind::Role, Kind::ServiceAccount];

/// `upstream_release` counts only when the operator is no longer installed.
pub fn plan(listing: &Listing, release: &str, upstream_release: &str) -> Plan {
    if let Some(reason) = workloads::refuse_other_namespaces(listing) {
        return Plan::refused(reason);
    }
    let (namespace, operator) = (&listing.namespace, workloads::upstream(listing));
    if operator.is_none() && listing.all(Kind::CustomResourceDefinition).next().is_none() {
        return Plan::refused("This cluster has neither Tailspan nor the Tailscale operator.".into());
    }
    let handover = Handover {
        from: Some(Release::new(namespace, release)),
        to: operator.map_or_else(|| Some(Release::new(namespace, upstream_release)), Release::of),
    };

    let mut plan =
        Plan { refusals: refusals(listing, operator), notes: restarts(listing), ..Plan::default() };
    handover.plan(listing, &mut plan);
    plan.add(workloads::stop_tailspan(listing));
    plan.add(restore_nameserver(listing));
    let impersonation = operator.and_then(|operator| restore_impersonation(listing, operator));
    plan.add(Stage::new("Undo Tailspan's additions", unused_extras(listing).chain(impersonation)));
    match operator {
        Some(operator) => plan.add(workloads::start_upstream(operator)),
        None => plan.next.push(format!(
            "Install the Tailscale operator's chart as the release {upstream_release} in the namespace {namespace}."
        )),
    }
    if workloads::tailspan(listing).next().is_some() {
        plan.next.push("Tailspan stays installed with no replicas. To remove it:".into());
        plan.next.push(format!("  helm uninstall {release} -n {namespace}"));
    }
    plan
}

fn refusals(listing: &Listing, operator: Option<&Object>) -> Vec<String> {
    let mounts_credential = |operator: &Object| {
        operator
            .items("/spec/template/spec/volumes")
            .iter()
            .any(|it| it["secret"]["secretName"] == CREDENTIAL)
    };
    let is_missing =
        operator.is_some_and(mounts_credential) && listing.get(Kind::Secret, CREDENTIAL).is_none();
    let reason =
        || format!("The Tailscale operator cannot start without the Secret {CREDENTIAL}. Create it first.");
    is_missing.then(reason).into_iter().collect()
}

/// The Tailscale operator writes its own Pod template over any that has our additions.
fn restarts(listing: &Listing) -> Vec<String> {
    let has_additions = |set: &&Object| match set.is_standalone() {
        true => set.account() == set.name(),
        false => !set.items("/spec/template/spec/readinessGates").is_empty(),
    };
    (listing.children(Kind::StatefulSet).filter(has_additions))
        .map(|set| {
            format!("{set} was made or last changed by Tailspan. It will restart once, as the same device.")
        })
        .collect()
}

/// The Tailscale operator would stop our nameserver before it starts its own. Rolling back first leaves no gap.
fn restore_nameserver(listing: &Listing) -> Stage {
    let title = "Roll the nameserver back";
    let Some(live) = listing.get(Kind::Deployment, names::NAMESERVER).filter(|it| it.is_child()) else {
        return Stage::new(title, None);
    };
    let is_ours = |workload: &Object| !workload.pod_spec()["containers"][0]["readinessProbe"].is_null();
    let earlier = (listing.local(Kind::ReplicaSet).filter(|set| !is_ours(set)))
        .max_by_key(|set| set.annotation("deployment.kubernetes.io/revision").parse::<u64>().ok());
    let Some(earlier) = earlier else { return Stage::new(title, None) };
    let change = is_ours(live).then(|| {
        let patch = json!({"spec": {"template": {"spec": replacement(live.pod_spec(), earlier.pod_spec())}}});
        Change::patch(live, format!("roll back to {}", earlier.image()), patch)
    });
    let status = &live.json["status"];
    let is_rolled = status["observedGeneration"] == live.json["metadata"]["generation"]
        && status["replicas"] == status["updatedReplicas"];
    Stage::new(title, change).waiting((is_ours(live) || !is_rolled).then(|| format!("{live} to roll")))
}

/// The merge patch that turns `old` into exactly `new`.
fn replacement(old: &Value, new: &Value) -> Value {
    let mut patch = new.clone();
    if let (Some(old), Some(patch)) = (old.as_object(), patch.as_object_mut()) {
        for (key, value) in old {
            patch.insert(key.clone(), replacement(value, &new[key]));
        }
    }
    patch
}

/// Budgets, claims, and the accounts of standalone proxies that still run under the shared one.
fn unused_extras(listing: &Listing) -> impl Iterator<Item = Change> {
    let is_unused = |extra: &&Object| match extra.kind {
        Kind::PodDisruptionBudget => true,
        Kind::ConfigMap => !extra.label(names::CLAIM).is_empty(),
        _ => {
            let mut users = listing.children(Kind::StatefulSet).chain(workloads::live_pods(listing));
            let set = listing.get(Kind::StatefulSet, extra.name());
            set.is_some_and(Object::is_standalone) && !users.any(|user| user.account() == extra.name())
        }
    };
    EXTRAS.into_iter().flat_map(|kind| listing.children(kind)).filter(is_unused).filter_map(Change::delete)
}

/// Our chart grants impersonation to the group's account alone, and the operator's own proxy needs it back.
fn restore_impersonation(listing: &Listing, operator: &Object) -> Option<Change> {
    api_proxy::mode(operator).filter(|mode| *mode == "auth")?;
    let binding = listing.get(Kind::ClusterRoleBinding, AUTH_PROXY_ROLE)?;
    let account =
        json!({"kind": "ServiceAccount", "name": operator.account(), "namespace": listing.namespace});
    let subjects = binding.items("/subjects");
    let all: Vec<_> = [&account].into_iter().chain(subjects).collect();
    let summary = format!("bind the account {} again", operator.account());
    (!subjects.contains(&account)).then(|| Change::patch(binding, summary, json!({"subjects": all})))
}
