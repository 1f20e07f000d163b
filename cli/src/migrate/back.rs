//! From Tailspan to the Tailscale operator.

use std::net::IpAddr;

use serde_json::{Value, json};
use tailspan_normalize::is_dns_label;
use tailspan_resources::names;

use super::handover::{AUTH_PROXY_ROLE, CREDENTIAL, Handover};
use super::helm::Release;
use super::procedure::{Change, Kind, Listing, Object, Plan, Stage, workloads};
use super::{access, api_proxy, leftovers};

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
    if listing.children(Kind::StatefulSet).any(has_its_own_account) {
        plan.next.push(
            "Once the proxies have restarted, run this command again to delete their own accounts.".into(),
        );
    }
    plan.notes.extend(refused_services(listing).chain(leftovers::notes(listing)));
    handover.plan(listing, &mut plan);
    plan.add(workloads::stop_tailspan(listing));
    // Before the proxies' own Roles go, so that none is ever without the right to its state.
    plan.add(access::restore(listing, operator.is_some()));
    plan.add(restore_nameserver(listing));
    let impersonation = operator.and_then(|operator| restore_impersonation(listing, operator));
    plan.add(Stage::new(
        "Undo Tailspan's additions",
        leftovers::changes(listing).into_iter().chain(impersonation),
    ));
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
    let volumes = operator.map_or(&[][..], |operator| operator.items("/spec/template/spec/volumes"));
    if !volumes.iter().any(|it| it["secret"]["secretName"] == CREDENTIAL) {
        return Vec::new();
    }
    let has_client =
        |secret: &Object| ["client_id", "client_secret"].iter().all(|key| secret.data(key).is_some());
    match listing.get(Kind::Secret, CREDENTIAL) {
        None => vec![format!(
            "The Tailscale operator cannot start without the Secret {CREDENTIAL}. Create it first."
        )],
        Some(secret) if !has_client(secret) => vec![format!(
            "The Tailscale operator cannot start without client_id and client_secret in {secret}. Add them first."
        )],
        Some(_) => Vec::new(),
    }
}

/// The operator is stricter about these annotations, and stops looking after a Service that it refuses.
fn refused_services(listing: &Listing) -> impl Iterator<Item = String> {
    let is_magic_dns_name = |name: &str| {
        let labels =
            name.strip_suffix('.').unwrap_or(name).strip_suffix(".ts.net").and_then(|it| it.split_once('.'));
        labels.is_some_and(|(host, tailnet)| is_dns_label(host) && is_dns_label(tailnet))
    };
    let is_accepted = move |key: &str, value: &str| match key {
        names::TAILNET_FQDN => is_magic_dns_name(value),
        names::TAILNET_IP => value.parse::<IpAddr>().is_ok(),
        names::HOSTNAME => is_dns_label(value),
        _ => value.split(',').all(|tag| !tag.trim().is_empty()),
    };
    let served = listing.all(Kind::Service).filter(|service| {
        let finalizers = service.items("/metadata/finalizers");
        !service.is_child()
            && finalizers.iter().any(|it| it == names::FINALIZER || it == names::GROUP_SERVICE_FINALIZER)
    });
    served.filter_map(move |service| {
        let keys = [names::TAILNET_FQDN, names::TAILNET_IP, names::HOSTNAME, names::TAGS];
        let key = keys
            .into_iter()
            .find(|key| !service.annotation(key).is_empty() && !is_accepted(key, service.annotation(key)))?;
        Some(format!(
            "The operator will refuse {service} as its {key} is written, and will not keep it up to date."
        ))
    })
}

fn has_its_own_account(set: &Object) -> bool {
    set.is_standalone() && set.account() == set.name()
}

/// The Tailscale operator writes its own Pod template over any that has our additions.
fn restarts(listing: &Listing) -> Vec<String> {
    let has_additions = |set: &&Object| match set.is_standalone() {
        true => has_its_own_account(set),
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
