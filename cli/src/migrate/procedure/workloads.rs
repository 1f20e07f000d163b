//! Finding, stopping and starting the two operators.

use k8s_openapi::api::coordination::v1::Lease;
use serde_json::json;
use tailspan_ownership::{Replica, SERVICE_LABEL, replicas};
use tailspan_resources::names;

use super::{Change, Kind, Listing, Object, Query, Stage};

const PART_OF: &str = "app.kubernetes.io/part-of";
/// On a Deployment of ours that we scaled to 0: how many replicas it had.
const STOPPED_REPLICAS: &str = "tailspan.io/stopped-replicas";

/// What shows where either operator is installed.
pub fn installation_queries() -> [Query; 2] {
    [Query::all(Kind::Deployment), Query::all(Kind::Lease).labelled(SERVICE_LABEL)]
}

/// What the functions below need.
pub fn queries(namespace: &str) -> Vec<Query> {
    installation_queries().into_iter().chain([Query::all(Kind::Pod).within(namespace)]).collect()
}

fn installations(listing: &Listing) -> impl Iterator<Item = &Object> {
    let deployments = listing.all(Kind::Deployment).filter(|it| is_upstream(it) || is_tailspan(it));
    deployments.chain(listing.all(Kind::Lease))
}

pub fn installed_namespace(listing: &Listing) -> &str {
    installations(listing).next().map_or("tailscale", Object::namespace)
}

/// Whether a Deployment or Pod is the Tailscale operator. Other products use the label, and a renamed release has
/// another. The provisioner has the variables, and a user may give it the label.
fn is_upstream(object: &Object) -> bool {
    let app = [object.label("app"), object.text("/spec/selector/matchLabels/app")];
    (app.contains(&"operator") || object.variable("OPERATOR_SECRET").is_some())
        && object.variable("PROXY_IMAGE").is_some()
        && !is_tailspan(object)
}

pub fn is_tailspan(object: &Object) -> bool {
    object.label(PART_OF) == "tailspan"
}

pub fn upstream(listing: &Listing) -> Option<&Object> {
    listing.local(Kind::Deployment).find(|deployment| is_upstream(deployment))
}

pub fn upstream_anywhere(listing: &Listing) -> impl Iterator<Item = &Object> {
    listing.all(Kind::Deployment).filter(|deployment| is_upstream(deployment))
}

pub fn running_upstream(listing: &Listing) -> Option<&Object> {
    upstream(listing).filter(|deployment| deployment.replicas() > 0)
}

pub fn tailspan(listing: &Listing) -> impl Iterator<Item = &Object> {
    listing.local(Kind::Deployment).filter(|deployment| is_tailspan(deployment))
}

/// What one of Tailspan's Deployments runs, such as `tailspan-egress` on the track `canary`.
pub fn service_and_track(deployment: &Object) -> (&str, &str) {
    let selector = |key| deployment.json["spec"]["selector"]["matchLabels"][key].as_str().unwrap_or_default();
    (selector("app.kubernetes.io/name"), selector(names::TRACK))
}

/// The tool that would undo a change to a Deployment.
pub fn syncing_tool(deployment: &Object) -> Option<&'static str> {
    let marks =
        ["labels", "annotations"].into_iter().filter_map(|it| deployment.json["metadata"][it].as_object());
    marks.flat_map(|map| map.keys()).find_map(|key| match key.split('/').next()? {
        "argocd.argoproj.io" => Some("Argo CD"),
        "helm.toolkit.fluxcd.io" | "kustomize.toolkit.fluxcd.io" => Some("Flux"),
        _ => None,
    })
}

pub fn live_pods(listing: &Listing) -> impl Iterator<Item = &Object> {
    listing.local(Kind::Pod).filter(|pod| !["Failed", "Succeeded"].contains(&pod.text("/status/phase")))
}

/// Replicas are found by their Leases, so those that run outside the cluster count too.
pub fn live_replicas(listing: &Listing) -> Vec<Replica> {
    let parsed = |lease: &Object| serde_json::from_value(lease.json.clone()).ok();
    let leases: Vec<Lease> = listing.local(Kind::Lease).filter_map(parsed).collect();
    replicas(&leases, listing.now).into_iter().filter(|replica| replica.alive).collect()
}

pub fn replicas_to_stop(listing: &Listing) -> Vec<String> {
    live_replicas(listing).iter().map(|it| format!("{} ({}) to stop", it.service, it.identity)).collect()
}

/// CRDs and finalizers are shared by the whole cluster, so an operator elsewhere would be hit too.
pub fn refuse_other_namespaces(listing: &Listing) -> Option<String> {
    let other = installations(listing).find(|it| it.namespace() != listing.namespace)?;
    Some(format!(
        "{other} belongs to an operator outside the namespace {}. Pass -n {}, or remove it if there are two.",
        listing.namespace,
        other.namespace(),
    ))
}

pub fn stop_upstream(listing: &Listing) -> Stage {
    let running = running_upstream(listing);
    let scale = running.map(|it| Change::patch(it, "scale to 0", json!({"spec": {"replicas": 0}})));
    let pods = live_pods(listing).filter(|pod| is_upstream(pod));
    Stage::new("Stop the Tailscale operator", scale).waiting(pods.map(|pod| format!("{pod} to end")))
}

pub fn start_upstream(operator: &Object) -> Stage {
    let is_stopped = operator.replicas() == 0;
    let scale = is_stopped.then(|| Change::patch(operator, "scale to 1", json!({"spec": {"replicas": 1}})));
    let is_up = !is_stopped && operator.json["status"]["availableReplicas"].as_u64() > Some(0);
    Stage::new("Start the Tailscale operator", scale).waiting((!is_up).then(|| format!("{operator} to run")))
}

pub fn stop_tailspan(listing: &Listing) -> Stage {
    let scales = tailspan(listing).filter(|deployment| deployment.replicas() > 0).map(|deployment| {
        let annotations = json!({STOPPED_REPLICAS: deployment.replicas().to_string()});
        let patch = json!({"metadata": {"annotations": annotations}, "spec": {"replicas": 0}});
        Change::patch(deployment, "scale to 0", patch)
    });
    let mut waits: Vec<_> =
        live_pods(listing).filter(|pod| is_tailspan(pod)).map(|pod| format!("{pod} to end")).collect();
    if waits.is_empty() {
        waits = replicas_to_stop(listing);
    }
    Stage::new("Stop Tailspan", scales).waiting(waits)
}

/// Undoes [`stop_tailspan`].
pub fn restart_tailspan(listing: &Listing) -> Stage {
    let scales = tailspan(listing).filter(|deployment| deployment.replicas() == 0).filter_map(|deployment| {
        let count: u32 = deployment.annotation(STOPPED_REPLICAS).parse().ok().filter(|count| *count > 0)?;
        let patch =
            json!({"metadata": {"annotations": {STOPPED_REPLICAS: null}}, "spec": {"replicas": count}});
        Some(Change::patch(deployment, format!("scale to {count}"), patch))
    });
    Stage::new("Start Tailspan again", scales)
}
