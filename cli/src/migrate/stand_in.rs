//! The way back for the group that stands in for the Tailscale operator's own device.
//!
//! Its Pod has the operator's identity, so it must end before the operator starts. The group goes with it, as the
//! operator would make a Tailscale Service of it, and it would stay one after the next migration.

use serde_json::{Map, json};
use tailspan_resources::{OwningController, names};

use super::procedure::{Change, Kind, Listing, Object, Plan, Stage, workloads};
use super::secrets;

/// Such a group stays on its Tailscale Service, whatever its annotations say.
pub fn has_served(listing: &Listing, group: &Object) -> bool {
    let is_replica = |secret: &Object| secret.name() == format!("{}-0", group.name());
    group.items("/metadata/finalizers").iter().any(|it| it == names::API_SERVER_FINALIZER)
        || listing.children(Kind::StatefulSet).any(|set| set.name() == group.name())
        || listing.children(Kind::Secret).any(is_replica)
}

fn groups(listing: &Listing) -> impl Iterator<Item = &Object> {
    listing.all(Kind::ProxyGroup).filter(|group| {
        group.text("/spec/type") == "kube-apiserver"
            && !group.annotation(names::OPERATOR_HOSTNAME).is_empty()
            && !has_served(listing, group)
    })
}

/// Whether a child belongs to that Pod. It does not go by the group, which may be gone.
pub fn is_part(child: &Object) -> bool {
    let rest = child.name().strip_prefix(&names::operator_device_name(child.label(names::PARENT_NAME)));
    child.label(names::PARENT_TYPE) == "proxygroup"
        && rest.is_some_and(|it| it.is_empty() || it.starts_with('-'))
}

fn parts(listing: &Listing, kind: Kind) -> impl Iterator<Item = &Object> {
    listing.children(kind).filter(|child| is_part(child))
}

/// Whether a state Secret still holds the device that it was given from the operator.
pub fn has_inherited_device(state: &Object) -> bool {
    let inherited = state.annotation(names::INHERITED_DEVICE);
    !inherited.is_empty() && state.data("device_id").is_none_or(|id| id == inherited)
}

/// Only the provisioner can delete a device.
fn has_provisioner(listing: &Listing) -> bool {
    let is_it = |service: &str| service == OwningController::Provisioner.name();
    let stopped =
        listing.get(Kind::Deployment, OwningController::Provisioner.name()).filter(|it| it.replicas() == 0);
    stopped.is_none() && workloads::live_replicas(listing).iter().any(|replica| is_it(&replica.service))
}

/// Adds the stages that come before Tailspan stops, and what the user must know. `resumes` is whether the
/// operator will serve the API.
pub fn while_tailspan_runs(listing: &Listing, resumes: bool, plan: &mut Plan) {
    let through =
        listing.group_in_the_path().filter(|it| groups(listing).any(|group| group.name() == it.name()));
    plan.refusals.extend(through.map(|group| {
        format!(
            "Your kubeconfig reaches the cluster through {group}, which stops before the operator starts. Use \
             --context to take another way in."
        )
    }));
    plan.notes.extend(groups(listing).map(|group| note(group, resumes)));
    plan.add(Stage::new("Give the operator its device's newest certificate", return_certificate(listing)));
    if !has_provisioner(listing) {
        let states = parts(listing, Kind::Secret).filter(|state| !has_inherited_device(state));
        return plan.notes.extend(states.filter_map(|state| state.data("device_fqdn")).map(|name| {
            let name = name.trim_end_matches('.');
            format!(
                "The provisioner is not running, so the device {name} stays. Delete it in the admin console."
            )
        }));
    }
    let waits = groups(listing).map(|group| {
        format!("tailspan-provisioner to remove {group} and its second device (scale it to 0 to go on without that)")
    });
    let deletions = groups(listing).filter_map(Change::delete);
    plan.add(Stage::new("Have Tailspan remove the API server proxy", deletions).waiting(waits));
}

/// Adds the stages that do what the provisioner has not done, but for deleting the second device.
pub fn once_tailspan_has_stopped(listing: &Listing, plan: &mut Plan) {
    if has_provisioner(listing) {
        return;
    }
    let pods = workloads::live_pods(listing).filter(|pod| pod.is_child() && is_part(pod));
    let sets = parts(listing, Kind::StatefulSet).filter_map(Change::delete);
    plan.add(Stage::new("Stop the API server proxy", sets).waiting(pods.map(|pod| format!("{pod} to end"))));

    let kinds = [Kind::Secret, Kind::ConfigMap, Kind::RoleBinding, Kind::Role, Kind::ServiceAccount];
    let children = kinds.into_iter().flat_map(|kind| parts(listing, kind)).filter_map(Change::delete);
    let groups = groups(listing).filter_map(|group| {
        let finalizers = group.items("/metadata/finalizers");
        let others: Vec<_> = finalizers.iter().filter(|it| *it != names::FINALIZER).collect();
        let release =
            || Change::patch(group, "remove the finalizer", json!({"metadata": {"finalizers": others}}));
        Change::delete(group).or_else(|| (others.len() < finalizers.len()).then(release))
    });
    plan.add(Stage::new("Delete the API server proxy's group", children.chain(groups)));
}

fn note(group: &Object, resumes: bool) -> String {
    match resumes {
        true => format!(
            "The API server proxy is down from when {group} is deleted until the operator runs. That includes the \
             wait for the tailnet to notice that the Pod has gone, which lasts at most three minutes."
        ),
        false => format!(
            "The API server proxy ends with {group}. To keep its URL, set apiServerProxyConfig.mode in the \
             Tailscale operator's values."
        ),
    }
}

/// The Pod renews the certificate in its own copy of the state. The rest of that copy would not suit the operator.
fn return_certificate(listing: &Listing) -> Option<Change> {
    let (original, copy) =
        (secrets::state(listing)?, parts(listing, Kind::Secret).find(|it| has_inherited_device(it))?);
    let is_newer = |(key, value): &(&String, &serde_json::Value)| {
        [".crt", ".key", ".key.pem"].iter().any(|end| key.ends_with(end))
            && original.json["data"][key] != **value
    };
    let newer = copy.json["data"].as_object()?.iter().filter(is_newer);
    let data: Map<_, _> = newer.map(|(key, value)| (key.clone(), value.clone())).collect();
    (!data.is_empty())
        .then(|| Change::patch(original, format!("copy the certificate from {copy}"), json!({"data": data})))
}
