//! What the specs of custom resources share: decoding, and the checks of fields that several have.

use kube::core::DynamicObject;
use serde::de::DeserializeOwned;
use serde_ignored::Path;
use tailspan_proto::{Problem, ProxyOptions};
use tailspan_resources::{MAX_REPLICAS, Resource};

use crate::annotations::quoted;
use crate::common::{Error, Result, count, json_without};

const MAX_UNKNOWN_FIELDS: usize = 10;
const MAX_FIELD_CHARS: usize = 200;
/// Each Pod has a label that holds its StatefulSet's name and 11 more characters.
pub const MAX_SET_NAME: usize = 52;

/// The spec, and its fields that this release does not know. The CRDs keep those.
pub fn decode<T: DeserializeOwned + Default>(object: &DynamicObject) -> Result<(T, Vec<Problem>)> {
    let mut unknown = Vec::new();
    let note = |path: Path| {
        if unknown.len() < MAX_UNKNOWN_FIELDS {
            let field: String = field(&path).chars().take(MAX_FIELD_CHARS).collect();
            unknown.push(Problem::new(field, "Tailspan has no such field; check its spelling, or remove it"));
        }
    };
    let spec: Option<T> = serde_ignored::deserialize(&object.data["spec"], note)
        .map_err(|source| Error::new("spec", source))?;
    Ok((spec.unwrap_or_default(), unknown))
}

fn field(path: &Path) -> String {
    match path {
        Path::Root => "spec".to_owned(),
        Path::Seq { parent, index } => format!("{}[{index}]", field(parent)),
        Path::Map { parent, key } => format!("{}.{}", field(parent), key.escape_debug()),
        Path::Some { parent } | Path::NewtypeStruct { parent } | Path::NewtypeVariant { parent } => {
            field(parent)
        }
    }
}

pub fn json(object: &DynamicObject) -> String {
    json_without(&object.data["spec"], "")
}

pub fn status_json(object: &DynamicObject) -> String {
    json_without(&object.data["status"], "conditions")
}

/// An object may be older than a rule of its CRD.
pub fn broken_rules(resource: Resource, object: &DynamicObject) -> Vec<Problem> {
    resource.custom().map(|custom| (custom.broken_rules)(&object.data["spec"])).unwrap_or_default()
}

pub fn options(hostname: Option<String>, tags: Vec<String>, class: Option<String>) -> ProxyOptions {
    ProxyOptions {
        hostname: hostname.unwrap_or_default(),
        tags,
        proxy_class: class.filter(|name| !name.is_empty()),
        ..Default::default()
    }
}

pub fn too_many(replicas: Option<i32>) -> Option<Problem> {
    (replicas.map(count) > Some(MAX_REPLICAS))
        .then(|| Problem::new("spec.replicas", format!("must be at most {MAX_REPLICAS}")))
}

/// For a parent whose Pods are named after it.
pub fn unfit_name(name: &str, longest: usize) -> Option<Problem> {
    let message = format!("its Pods are named after it; use at most {longest} characters and no dot");
    (name.len() > longest || name.contains('.')).then(|| Problem::new("metadata.name", message))
}

/// For a field that names another object. The name goes into URLs and expressions.
pub fn no_object_name(field: &str, name: &str) -> Option<Problem> {
    let is_label = |label: &str| {
        let has_ends = !label.is_empty() && !label.starts_with('-') && !label.ends_with('-');
        has_ends && label.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
    };
    let message = || format!("{} is no object's name; use lower-case letters, digits, - and .", quoted(name));
    (name.len() > 253 || !name.split('.').all(is_label)).then(|| Problem::new(field, message()))
}

pub fn bad_tailnet(tailnet: &str) -> Option<Problem> {
    no_object_name("spec.tailnet", tailnet).filter(|_| !tailnet.is_empty())
}
