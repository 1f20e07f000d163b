//! The names and labels of children.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tailspan_proto::{Meta, Parent, ParentKind};
use tailspan_resources::names;

const MAX_LABEL: usize = 63;

pub fn short_hash(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..4])
}

/// The same for every replica and every retry, so that a second create fails and makes no twin.
pub fn child_name(parent: &Meta, role: &str, group: &str) -> String {
    let stem: String = parent.name.replace('.', "-").chars().take(40).collect();
    format!("ts-{stem}-{}", short_hash(&format!("{}/{role}/{group}", parent.uid)))
}

/// `text` itself if a label can hold it, else its start and a hash.
pub fn label_value(text: &str) -> String {
    if text.len() <= MAX_LABEL {
        return text.to_owned();
    }
    format!("{}-{}", text.chars().take(MAX_LABEL - 9).collect::<String>(), short_hash(text))
}

/// A child's `metadata`: its name, and what ties it to its parent. A DNSConfig's children also carry
/// our namespace, which is the caller's to add.
pub fn child_metadata(name: &str, parent: &Parent) -> Value {
    let (kind, has_namespace) = match parent.kind() {
        ParentKind::Service => ("svc", true),
        ParentKind::Ingress => ("ingress", true),
        ParentKind::Connector => ("connector", true),
        ParentKind::ProxyGroup => ("proxygroup", false),
        ParentKind::DnsConfig | ParentKind::Unspecified => ("nameserver", false),
    };
    let labels = json!({ names::MANAGED: "true", names::PARENT_TYPE: kind, names::PARENT_NAME: label_value(&parent.name) });
    let mut metadata = json!({ "name": name, "labels": labels });
    if has_namespace {
        metadata["labels"][names::PARENT_NAMESPACE] = json!(parent.namespace);
    }
    if parent.name.len() > MAX_LABEL {
        metadata["annotations"] = json!({ names::FULL_PARENT_NAME: parent.name });
    }
    metadata
}

/// `ownerReferences` for the child of a custom resource, which garbage collection then follows.
pub fn owned_by(kind: &str, owner: &Meta) -> Value {
    json!([{
        "apiVersion": "tailscale.com/v1alpha1",
        "kind": kind,
        "name": owner.name,
        "uid": owner.uid,
        "controller": true,
    }])
}
