//! What an upgrade has changed in the cluster, and the few changes that it may make.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use tailspan_sandbox::{Json, Result, Sandbox};

use super::fixture;

/// Patterns for `<kind> <id> <field>`, with `*` for any text. A new or deleted object has the field `new`
/// or `deleted`. Nothing here may restart a proxy, or move or interrupt traffic.
const ALLOWED: &[&str] = &[
    // The nameserver is Tailspan's own program, and rolls with it.
    "Deployment tailscale/nameserver /*",
    "PodDisruptionBudget tailscale/nameserver new",
    // Records of what the installation owns, and of its last read of the tailnet.
    "ConfigMap tailscale/*-devices new",
    "ConfigMap tailscale/tailspan-tailnet new",
    "ConfigMap tailscale/ts-service-* /data/cluster",
    "ConfigMap tailscale/ts-service-* /data/approved-group",
    "ConfigMap tailscale/ts-service-* /metadata/annotations/tailspan.io/*",
    "Secret * /metadata/annotations/tailspan.io/exact-as-prefix",
    "StatefulSet * /metadata/annotations/reloader.stakater.com/auto",
    "StatefulSet * /metadata/annotations/tailspan.io/added-keys",
    // The Service of an IPv4 target loses the family that led nowhere.
    "Service tailscale/ts-*by-address-* /spec/ipFamil*",
    "Service tailscale/ts-out-by-address-* /spec/clusterIPs/1",
    "Service tailscale/ts-out-by-address-* /metadata/annotations/tailspan.io/single-stack",
    "EndpointSlice tailscale/ts-out-by-address-*-ipv6 deleted",
    // An Ingress on a group gains a record.
    "ConfigMap tailscale/dnsrecords /data/records.json/ip*/storefront.sandbox.ts.net",
    "ConfigMap tailscale/dnsrecords /metadata/annotations/tailspan.io/group-names",
    // A note of which certificates a replica holds. On any write to a Pod, the API server also adds the default
    // tolerations, which a fixture leaves out.
    "Pod * /metadata/annotations/tailspan.io/certificate-copies",
    "Pod * /spec/tolerations",
    // What the scale subresource reads.
    "Connector * /status/tailspan/*",
    "ProxyGroup * /status/tailspan/*",
    // Groups lose the right to list Secrets.
    "Role tailscale/in /rules",
    "Role tailscale/api /rules",
];

/// Every object, by kind and ID.
pub struct Snapshot(BTreeMap<String, Value>);

impl Snapshot {
    pub async fn take(sandbox: &Sandbox) -> Result<Self> {
        let named = |object: Value| (format!("{} {}", object.str_at("/kind"), object.id()), essence(object));
        Ok(Self(fixture::objects(sandbox).await?.into_iter().map(named).collect()))
    }

    /// One line for each difference that is not in [`ALLOWED`].
    pub fn unexpected_changes(&self, later: &Self) -> Vec<String> {
        let mut changes = Vec::new();
        for (name, before) in &self.0 {
            match later.0.get(name) {
                Some(after) => compare(&format!("{name} "), before, after, &mut changes),
                None => changes.push((format!("{name} deleted"), String::new())),
            }
        }
        let new = later.0.keys().filter(|name| !self.0.contains_key(*name));
        changes.extend(new.map(|name| (format!("{name} new"), String::new())));
        changes.retain(|(place, _)| !ALLOWED.iter().any(|pattern| matches(pattern, place)));
        changes.into_iter().map(|(place, detail)| place + &detail).collect()
    }
}

/// Leaves out bookkeeping, and the wording and times of conditions.
fn essence(mut object: Value) -> Value {
    for field in ["resourceVersion", "managedFields", "generation"] {
        object["metadata"][field].take();
    }
    if let Some(annotations) = object.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut) {
        annotations.remove("tracing.k8s.io/traceparent");
    }
    if let Some(conditions) = object.pointer_mut("/status/conditions") {
        let by_type = conditions.items_at("").iter().map(|it| (it.str_at("/type"), &it["status"]));
        *conditions = json!(BTreeMap::from_iter(by_type));
    }
    // These two are compared entry by entry.
    if let Some(records) = object.pointer_mut("/data/records.json") {
        *records = serde_json::from_str(records.str_at("")).unwrap_or_default();
    }
    if let Some(addresses) = object.pointer_mut("/spec/clusterIPs") {
        *addresses = json!(BTreeMap::from_iter(addresses.items_at("").iter().enumerate()));
    }
    object
}

fn compare(place: &str, before: &Value, after: &Value, changes: &mut Vec<(String, String)>) {
    if before.is_object() || after.is_object() {
        let fields = [before, after].into_iter().filter_map(Value::as_object).flat_map(|it| it.keys());
        for field in BTreeSet::from_iter(fields) {
            compare(&format!("{place}/{field}"), &before[field], &after[field], changes);
        }
    } else if before != after {
        changes.push((place.to_owned(), format!(": {before} became {after}")));
    }
}

fn matches(pattern: &str, text: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == text };
    text.strip_prefix(head)
        .is_some_and(|text| (0..=text.len()).filter_map(|at| text.get(at..)).any(|tail| matches(rest, tail)))
}
