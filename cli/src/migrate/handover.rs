//! Moves the objects that both charts define from one installation to the other.

use serde_json::{Value, json};
use tailspan_resources::names::AUTH_PROXY_ACCOUNT;

use super::helm::{self, MANAGED_BY, POLICY, RELEASE_NAME, RELEASE_NAMESPACE, Release};
use super::procedure::{Change, Kind, Listing, Object, Plan, Query, Stage};
use super::secrets;
pub use super::secrets::CREDENTIAL;

pub const AUTH_PROXY_ROLE: &str = "tailscale-auth-proxy";
const INGRESS_CONTROLLER: &str = "tailscale.com/ts-ingress";
const NAMED: [(Kind, &str); 7] = [
    (Kind::ServiceAccount, "proxies"),
    (Kind::Role, "proxies"),
    (Kind::RoleBinding, "proxies"),
    (Kind::Secret, CREDENTIAL),
    (Kind::ServiceAccount, AUTH_PROXY_ACCOUNT),
    (Kind::ClusterRole, AUTH_PROXY_ROLE),
    (Kind::ClusterRoleBinding, AUTH_PROXY_ROLE),
];
/// Helm, Argo CD and Flux each leave an object with these alone when it drops out of what they install.
const KEEP: [(&str, &str); 3] = [
    (POLICY, "keep"),
    ("argocd.argoproj.io/sync-options", "Delete=false,Prune=false,ServerSideApply=true"),
    ("kustomize.toolkit.fluxcd.io/prune", "disabled"),
];

pub fn queries(namespace: &str) -> Vec<Query> {
    let named = NAMED.map(|(kind, name)| match kind.name.starts_with("Cluster") {
        true => Query::all(kind).named(name),
        false => Query::all(kind).within(namespace).named(name),
    });
    Query::definitions().chain(named).chain([Query::all(Kind::IngressClass)]).collect()
}

/// The shared objects that exist. One that a controller made, such as a Secret from a vault, stays that controller's.
pub fn shared_objects(listing: &Listing) -> Vec<&Object> {
    let classes =
        listing.all(Kind::IngressClass).filter(|it| it.text("/spec/controller") == INGRESS_CONTROLLER);
    let renamed =
        listing.get(Kind::Secret, &secrets::shared_credential(listing)).filter(|it| it.name() != CREDENTIAL);
    (listing.all(Kind::CustomResourceDefinition))
        .chain(classes)
        .chain(NAMED.iter().filter_map(|(kind, name)| listing.get(*kind, name)))
        .chain(renamed)
        .filter(|object| object.items("/metadata/ownerReferences").is_empty())
        .collect()
}

/// Each side is a Helm release, or none for plain manifests.
pub struct Handover {
    pub from: Option<Release>,
    pub to: Option<Release>,
}

impl Handover {
    /// Whether the object belongs to a third release, which keeps it.
    pub fn is_foreign(&self, object: &Object) -> bool {
        let owner = Release::of(object);
        owner.is_some() && owner != self.from && owner != self.to
    }

    pub fn plan(&self, listing: &Listing, plan: &mut Plan) {
        let mut objects = shared_objects(listing);
        objects.retain(|object| !self.is_foreign(object));
        if let Some(release) = &self.from {
            // A release may also hold a Tailnet with its Secret, or the group that is someone's way into the cluster.
            let resources = any_resource();
            let needed = objects.iter().copied().chain(secrets::in_use(listing)).chain(&resources);
            spare(release, listing, &needed.collect::<Vec<_>>(), plan);
        }
        let changes = objects.iter().filter_map(|object| self.transfer(object));
        plan.add(Stage::new("Hand over what both charts define", changes));
    }

    /// A Secret that [`keep_secrets`] has marked still names its release after that is uninstalled. Helm would refuse
    /// to install it under another.
    pub fn rehome_secrets(&self, listing: &Listing) -> Stage {
        let is_homeless = |release: Release| {
            ![&self.from, &self.to].contains(&&Some(release.clone()))
                && release.records(listing).next().is_none()
        };
        let secrets =
            secrets::in_use(listing).filter(|it| is_kept(it) && Release::of(it).is_some_and(is_homeless));
        Stage::new(
            "Hand over the Secrets of the uninstalled release",
            secrets.filter_map(|it| self.transfer(it)),
        )
    }

    fn transfer(&self, object: &Object) -> Option<Change> {
        let is_marked = self.to.is_none() || object.label(MANAGED_BY) == "Helm";
        if Release::of(object) == self.to && is_marked && is_kept(object) {
            return None;
        }
        let to = self.to.as_ref();
        let mut annotations: Value = KEEP.into_iter().collect();
        annotations[RELEASE_NAME] = json!(to.map(|release| &release.name));
        annotations[RELEASE_NAMESPACE] = json!(to.map(|release| &release.namespace));
        let labels = json!({MANAGED_BY: to.map(|_| "Helm")});
        let metadata =
            json!({"annotations": annotations, "labels": labels, "managedFields": disowned(object)});
        let summary =
            to.map_or("release from Helm".into(), |it| format!("give to the Helm release {}", it.name));
        Some(Change::patch(object, summary, json!({"metadata": metadata})))
    }
}

fn is_kept(object: &Object) -> bool {
    KEEP.iter().all(|(key, _)| !object.annotation(key).is_empty())
}

/// Secrets that were installed along with the operator, and that our chart does not define, stay where they are.
pub fn keep_secrets(listing: &Listing, operator: &Object) -> Stage {
    let shared = shared_objects(listing);
    let exposed = secrets::in_use(listing).filter(|secret| {
        installer(secret).is_some_and(|it| Some(it) == installer(operator))
            && secret.items("/metadata/ownerReferences").is_empty()
            && !shared.iter().any(|it| it.kind == secret.kind && it.name() == secret.name())
            && !is_kept(secret)
    });
    let patch = json!({"metadata": {"annotations": KEEP.into_iter().collect::<Value>()}});
    let changes = exposed.map(|secret| Change::patch(secret, "mark it to be kept", patch.clone()));
    Stage::new("Keep the Secrets that came with the operator", changes)
}

/// The Helm release, Argo CD application or Flux Kustomization that an object is from.
fn installer(object: &Object) -> Option<&str> {
    let application =
        object.annotation("argocd.argoproj.io/tracking-id").split(':').next().unwrap_or_default();
    let all =
        [object.annotation(RELEASE_NAME), application, object.label("kustomize.toolkit.fluxcd.io/name")];
    all.into_iter().find(|name| !name.is_empty())
}

/// For [`spare`]: every tailscale.com resource that a release lists, whether or not it still exists.
pub fn any_resource() -> Vec<Object> {
    Kind::custom().map(|kind| Object { kind, json: json!({}) }).collect()
}

/// Field ownership under which the next server-side apply meets no conflict. An empty list would not do: the
/// API server would then credit every field to a manager of its own.
pub fn disowned(object: &Object) -> Value {
    json!([{
        "manager": "tailspan",
        "operation": "Update",
        "apiVersion": object.kind.api_version,
        "fieldsType": "FieldsV1",
        "fieldsV1": {"f:metadata": {"f:annotations": {format!("f:{POLICY}"): {}}}},
    }])
}

/// Adds the stage after which uninstalling `release` leaves `objects` alone.
pub fn spare(release: &Release, listing: &Listing, objects: &[&Object], plan: &mut Plan) {
    let mut changes = Vec::new();
    for record in release.records(listing) {
        match helm::spare(record, objects) {
            Ok(change) => changes.extend(change),
            Err(error) => {
                plan.refusals.push(format!("{record} is not a Helm record that can be read: {error}."))
            }
        }
    }
    plan.add(Stage::new("Tell `helm uninstall` what to leave alone", changes));
}
