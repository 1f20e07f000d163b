//! Makes a child match its manifest, whatever defaults the API server has filled in.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::{admissionregistration as admission, apps, core, discovery, policy, rbac};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use tailspan_proto::{self as proto, Kind, Kinded, Meta, ObjectKey, Parent};
use tailspan_resources::{Reach, Resource, service_monitor};

use super::conflict;
use super::intent::{Plan, combine};
use super::scope::Scope;
use super::step::{Ref, Write};

/// Lists the labels and annotations that we set outside our own prefixes, so that one can be taken away
/// again without touching those of other tools.
const ADDED_KEYS: &str = "tailspan.io/added-keys";

/// A kind of the stream that a plan may create, and the Kubernetes type from which it does.
pub trait Child: Kinded {
    type Manifest: Serialize;
}

/// A child whose whole body travels in the stream, so that [`Plan::ensure`] can compare it.
pub trait Manifest: Child {
    /// The object without `apiVersion`, `kind`, `metadata` and `status`. It may have fields that are newer
    /// than our types.
    fn body(&self) -> Value;

    /// The body without such fields, for reading.
    fn typed(&self) -> Self::Manifest
    where
        Self::Manifest: DeserializeOwned + Default,
    {
        let mut object = self.body();
        json_patch::merge(&mut object, &json!({"metadata": {}}));
        // The API server has validated what is in the stream.
        serde_json::from_value(object).unwrap_or_default()
    }
}

macro_rules! children {
    ($($kind:ident: $manifest:ty $(, with $body:ident)?;)*) => {$(
        impl Child for proto::$kind {
            type Manifest = $manifest;
        }
        $(impl Manifest for proto::$kind {
            fn body(&self) -> Value {
                serde_json::from_str(&self.$body).unwrap_or_default()
            }
        })?
    )*};
}

children! {
    ManagedService: core::v1::Service, with body_json;
    StatefulSet: apps::v1::StatefulSet, with body_json;
    Deployment: apps::v1::Deployment, with body_json;
    ServiceAccount: core::v1::ServiceAccount, with body_json;
    Role: rbac::v1::Role, with body_json;
    RoleBinding: rbac::v1::RoleBinding, with body_json;
    DisruptionBudget: policy::v1::PodDisruptionBudget, with body_json;
    NetworkPolicy: k8s_openapi::api::networking::v1::NetworkPolicy, with body_json;
    ServiceMonitor: service_monitor::ServiceMonitor, with body_json;
    AdmissionPolicy: admission::v1::ValidatingAdmissionPolicy, with body_json;
    AdmissionBinding: admission::v1::ValidatingAdmissionPolicyBinding, with body_json;
    EndpointSlice: discovery::v1::EndpointSlice;
    ProxySecret: core::v1::Secret;
    Certificate: core::v1::Secret;
    ConfigMap: core::v1::ConfigMap;
    Claim: core::v1::ConfigMap;
    DnsRecords: core::v1::ConfigMap;
    IngressConfig: core::v1::ConfigMap;
}

impl Write {
    /// Creates the child that `manifest` names in `namespace`.
    pub fn create<T: Child>(namespace: &str, manifest: &T::Manifest) -> Self {
        creation(T::KIND, namespace, json!(manifest))
    }
}

fn creation(kind: Kind, namespace: &str, manifest: Value) -> Write {
    let key = ObjectKey::new(kind, namespace, manifest["metadata"]["name"].as_str().unwrap_or_default());
    Write::Create { target: Ref { is_child: true, ..Ref::unseen(key) }, manifest }
}

impl<E> Plan<E> {
    /// Creates a child in our own namespace.
    pub fn create<T: Child>(&mut self, scope: &Scope, manifest: T::Manifest) {
        self.write(Write::create::<T>(scope.namespace(), &manifest));
    }

    /// Gives `live` the labels, annotations and owner of `wanted`, if it lacks any.
    pub fn ensure_metadata<T: Kinded>(&mut self, live: &T, wanted: &ObjectMeta) {
        if let Some(metadata) = metadata_patch(live.meta(), &json!(wanted)) {
            self.patch(live, json!({"metadata": metadata}));
        }
    }

    /// Creates or repairs the child that `wanted.metadata.name` names, and returns it if it exists.
    ///
    /// Each top-level field of `wanted`, and each field of its `spec`, is made equal as a whole. Those
    /// that are `None` are left alone, as is a terminating child. State `imagePullPolicy` in every container,
    /// as its default varies.
    ///
    /// If the name is held by something that is not this parent's, the plan fails there and says so.
    pub fn ensure<'a, T: Manifest>(&mut self, scope: &Scope<'a>, wanted: T::Manifest) -> Option<&'a T> {
        self.ensure_patched(scope, wanted, json!({}))
    }

    /// As [`Self::ensure`], with `patch` laid over `wanted` for what a typed manifest cannot say: a `null`
    /// that removes something, or a part of the live object that stays with fields newer than our types.
    pub fn ensure_patched<'a, T: Manifest>(
        &mut self,
        scope: &Scope<'a>,
        wanted: T::Manifest,
        patch: Value,
    ) -> Option<&'a T> {
        self.ensure_found(scope, wanted, patch, |namespace, name| scope.get(namespace, name))
    }

    /// As [`Self::ensure_patched`], with the read of [`Scope::child_of`].
    pub fn ensure_child_of<'a, T: Manifest>(
        &mut self,
        scope: &Scope<'a>,
        parent: &Parent,
        wanted: T::Manifest,
        patch: Value,
    ) -> Option<&'a T> {
        self.ensure_found(scope, wanted, patch, |_, name| scope.child_of(parent, name))
    }

    fn ensure_found<'a, T: Manifest>(
        &mut self,
        scope: &Scope,
        wanted: T::Manifest,
        patch: Value,
        find: impl FnOnce(&str, &str) -> Option<&'a T>,
    ) -> Option<&'a T> {
        let mut wanted = json!(wanted);
        combine(&mut wanted, patch);
        note_added_keys(&mut wanted["metadata"]);
        let is_global = Resource::of(T::KIND).is_some_and(|resource| resource.reach() == Reach::Cluster);
        let namespace = if is_global { "" } else { scope.namespace() };
        let Some(live) = find(namespace, wanted["metadata"]["name"].as_str().unwrap_or_default()) else {
            let mut manifest = json!({});
            json_patch::merge(&mut manifest, &wanted);
            self.write(creation(T::KIND, namespace, manifest));
            return None;
        };
        if conflict::belongs_elsewhere(live.meta(), &wanted["metadata"]) {
            self.write(Write::Create { target: Ref::to(live), manifest: wanted });
            return None;
        }
        let mut patch = body_patch(&live.body(), &wanted);
        let metadata = metadata_patch(live.meta(), &wanted["metadata"]);
        patch.extend(metadata.map(|patch| ("metadata".to_owned(), patch)));
        if !patch.is_empty() && !live.meta().deleting {
            self.patch(live, Value::Object(patch));
        }
        Some(live)
    }
}

fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn note_added_keys(metadata: &mut Value) {
    let keys = ["labels", "annotations"]
        .into_iter()
        .flat_map(|map| fields(&metadata[map]))
        .map(|(key, _)| key.as_str());
    let added: BTreeSet<_> =
        keys.filter(|key| !key.starts_with("tailscale.com/") && !key.starts_with("tailspan.io/")).collect();
    if !added.is_empty() {
        metadata["annotations"][ADDED_KEYS] = json!(Vec::from_iter(added).join(","));
    }
}

/// The merge patch that gives `live` the labels, annotations and owner of `wanted`, if it lacks any.
pub fn metadata_patch(live: &Meta, wanted: &Value) -> Option<Value> {
    let added_before = live.annotations.get(ADDED_KEYS).map_or("", String::as_str);
    let map_patch = |held: &BTreeMap<String, String>, wanted: &Value| -> Map<String, Value> {
        let changed =
            fields(wanted).filter(|(key, value)| held.get(*key).map(String::as_str) != value.as_str());
        let is_unwanted = |key: &&str| held.contains_key(*key) && wanted.get(key).is_none();
        let dropped = added_before.split(',').chain([ADDED_KEYS]).filter(is_unwanted);
        let nulls = dropped.map(|key| (key.to_owned(), Value::Null));
        changed.map(|(key, value)| (key.clone(), value.clone())).chain(nulls).collect()
    };
    let mut patch = Map::new();
    for (name, held) in [("labels", &live.labels), ("annotations", &live.annotations)] {
        let changes = map_patch(held, &wanted[name]);
        if !changes.is_empty() {
            patch.insert(name.to_owned(), Value::Object(changes));
        }
    }
    let owners = &wanted["ownerReferences"];
    if owners[0]["controller"] == true && owners[0]["uid"] != live.owner_uid.as_str() {
        patch.insert("ownerReferences".to_owned(), owners.clone());
    }
    (!patch.is_empty()).then_some(Value::Object(patch))
}

fn body_patch(live: &Value, wanted: &Value) -> Map<String, Value> {
    let differing = |live: &Value, wanted: &Value| -> Map<String, Value> {
        let named = fields(wanted)
            .filter(|(key, _)| !["apiVersion", "kind", "metadata", "spec"].contains(&key.as_str()));
        let changed = named.filter(|(key, value)| {
            live[*key] != **value && !same(&json!({ *key: live[*key] }), &json!({ *key: value }))
        });
        changed.map(|(key, value)| (key.clone(), difference(&live[key], value))).collect()
    };
    let (mut patch, spec) = (differing(live, wanted), differing(&live["spec"], &wanted["spec"]));
    if !spec.is_empty() {
        patch.insert("spec".to_owned(), Value::Object(spec));
    }
    patch
}

/// The merge patch that turns `live` into `wanted`.
pub fn difference(live: &Value, wanted: &Value) -> Value {
    let (Value::Object(held), Value::Object(named)) = (live, wanted) else {
        return wanted.clone();
    };
    let dropped = held.keys().filter(|key| !named.contains_key(*key)).map(|key| (key.clone(), Value::Null));
    let changed = named.iter().filter(|(key, value)| live[*key] != **value);
    dropped.chain(changed.map(|(key, value)| (key.clone(), difference(&live[key], value)))).collect()
}

/// Whether the API server would store both alike.
pub fn same(a: &Value, b: &Value) -> bool {
    canonical(a) == canonical(b)
}

/// `value` without empty and default fields, and with quantities as plain numbers.
pub fn canonical(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(canonical).collect(),
        Value::Object(all) => all
            .iter()
            .map(|(key, field)| (key.clone(), canonical_field(key, field)))
            .filter(|(key, field)| {
                is_selector(key, field) || !(is_empty(field) || is_default(key, field, value))
            })
            .collect(),
        other => other.clone(),
    }
}

fn canonical_field(key: &str, value: &Value) -> Value {
    match key {
        // Users choose the keys of these maps.
        "labels" | "annotations" | "matchLabels" | "nodeSelector" => value.clone(),
        "requests" | "limits" => fields(value)
            .map(|(name, amount)| {
                (name.clone(), thousandths(amount).map_or_else(|| amount.clone(), Value::from))
            })
            .collect(),
        _ => canonical(value),
    }
}

/// An empty one selects everything, and an absent one does not.
fn is_selector(key: &str, value: &Value) -> bool {
    matches!(key, "labelSelector" | "namespaceSelector") && value.is_object()
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

fn is_default(key: &str, value: &Value, parent: &Value) -> bool {
    match key {
        "apiVersion" => value == "v1",
        "defaultMode" => value == 0o644,
        "dnsPolicy" => value == "ClusterFirst",
        "failureThreshold" => value == 3,
        "hostNetwork" | "readOnly" => value == false,
        "initialDelaySeconds" | "minReadySeconds" => value == 0,
        "periodSeconds" => value == 10,
        "protocol" => value == "TCP",
        "restartPolicy" => value == "Always",
        "schedulerName" => value == "default-scheduler",
        "scheme" => value == "HTTP",
        "serviceAccount" => *value == parent["serviceAccountName"],
        "successThreshold" | "timeoutSeconds" => value == 1,
        "targetPort" => *value == parent["port"],
        "terminationGracePeriodSeconds" => value == 30,
        "terminationMessagePath" => value == "/dev/termination-log",
        "terminationMessagePolicy" => value == "File",
        _ => false,
    }
}

/// A quantity in thousandths, which is as fine as the API server keeps one. It respells `0.5` as `500m`.
fn thousandths(quantity: &Value) -> Option<f64> {
    const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
    const BINARY: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
    let text = quantity.as_str().map_or_else(|| quantity.to_string(), str::to_owned);
    let number = text.trim_end_matches(char::is_alphabetic);
    let power = |suffixes: &[&str]| {
        (0..).zip(suffixes).find(|(_, suffix)| **suffix == &text[number.len()..]).map(|(power, _)| power)
    };
    let scale = power(&DECIMAL).map(|n| 1000f64.powi(n - 3)).or(power(&BINARY).map(|n| 1024f64.powi(n)))?;
    Some((number.parse::<f64>().ok()? * scale * 1000.0).round())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn defaults_and_respelled_quantities_are_no_difference() {
        let wanted =
            json!({"ports": [{"port": 53}], "resources": {"limits": {"cpu": 0.5, "memory": "1024Mi"}}});
        let live = json!({
            "ports": [{"port": 53, "protocol": "TCP", "targetPort": 53}],
            "resources": {"limits": {"cpu": "500m", "memory": "1Gi"}},
            "securityContext": {},
        });
        assert!(same(&wanted, &live));
        assert!(!same(&json!({"limits": {"cpu": "501m"}}), &json!({"limits": {"cpu": "0.5"}})));
        assert!(!same(&json!({"labels": {"protocol": "TCP"}}), &json!({})));
    }

    #[test]
    fn an_empty_selector_is_not_an_absent_one() {
        for key in ["labelSelector", "namespaceSelector"] {
            assert!(!same(&json!({"topologyKey": "zone", key: {}}), &json!({"topologyKey": "zone"})));
            assert!(same(&json!({key: {}}), &json!({key: {"matchLabels": {}}})));
        }
    }

    #[test]
    fn a_patch_removes_what_is_no_longer_wanted_and_spares_what_was_never_named() {
        let mut live =
            json!({"spec": {"clusterIP": "10.0.0.1", "template": {"nodeSelector": {"a": "1", "b": "2"}}}});
        let wanted = json!({"spec": {"template": {"nodeSelector": {"b": "2"}}}});
        let patch = Value::Object(body_patch(&live, &wanted));
        json_patch::merge(&mut live, &patch);
        assert_eq!(
            live,
            json!({"spec": {"clusterIP": "10.0.0.1", "template": {"nodeSelector": {"b": "2"}}}})
        );
        assert!(body_patch(&live, &wanted).is_empty());
    }

    #[test]
    fn only_labels_that_we_added_are_taken_away() {
        let pairs =
            |pairs: &[(&str, &str)]| pairs.iter().map(|(k, v)| (k.to_string(), v.to_string())).collect();
        let live = Meta {
            labels: pairs(&[("ours", "1"), ("theirs", "1")]),
            annotations: pairs(&[(ADDED_KEYS, "ours")]),
            ..Meta::default()
        };
        let patch = metadata_patch(&live, &json!({}));
        assert_eq!(patch, Some(json!({"labels": {"ours": null}, "annotations": {ADDED_KEYS: null}})));
    }
}
