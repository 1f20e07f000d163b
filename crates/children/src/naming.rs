//! The names and labels of children.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta, OwnerReference};
use sha2::{Digest, Sha256};
use tailspan_proto::{Meta, Parent};
use tailspan_resources::{ParentLabels, names};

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
pub fn child_metadata(name: &str, parent: &Parent) -> ObjectMeta {
    let ParentLabels { parent_type, has_namespace, .. } = ParentLabels::of(parent.kind());
    let label = label_value(&parent.name);
    let mut labels =
        map([(names::MANAGED, "true"), (names::PARENT_TYPE, parent_type), (names::PARENT_NAME, &label)]);
    labels.extend(has_namespace.then(|| (names::PARENT_NAMESPACE.to_owned(), parent.namespace.clone())));
    ObjectMeta {
        name: Some(name.to_owned()),
        labels: Some(labels),
        annotations: (parent.name.len() > MAX_LABEL).then(|| map([(names::FULL_PARENT_NAME, &parent.name)])),
        ..ObjectMeta::default()
    }
}

/// `ownerReferences` for the child of a custom resource, which garbage collection then follows.
pub fn owned_by(kind: &str, owner: &Meta) -> Option<Vec<OwnerReference>> {
    Some(vec![OwnerReference {
        api_version: "tailscale.com/v1alpha1".to_owned(),
        kind: kind.to_owned(),
        name: owner.name.clone(),
        uid: owner.uid.clone(),
        controller: Some(true),
        block_owner_deletion: None,
    }])
}

/// Labels, annotations or a ConfigMap's data.
pub fn map<const N: usize>(pairs: [(&str, &str); N]) -> BTreeMap<String, String> {
    pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).into()
}

/// Adds to a manifest's labels or annotations.
pub fn insert<const N: usize>(into: &mut Option<BTreeMap<String, String>>, pairs: [(&str, &str); N]) {
    into.get_or_insert_default().extend(map(pairs));
}

pub fn matching(labels: BTreeMap<String, String>) -> LabelSelector {
    LabelSelector { match_labels: Some(labels), match_expressions: None }
}
