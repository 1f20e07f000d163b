//! What all normalizers share: metadata, conditions and access to an object's parts.

use std::{collections::BTreeMap, net::IpAddr};

use k8s_openapi::ByteString;
use kube::{ResourceExt, core::DynamicObject};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use sha2::{Digest, Sha256};
use tailspan_proto::{Condition, Meta, Parent, ParentKind};
use tailspan_resources::names;

use crate::{Error, Result};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Stands for an auth key wherever two must be compared. Empty for no key.
pub fn digest(key: &[u8]) -> String {
    if key.is_empty() { String::new() } else { hex::encode(&Sha256::digest(key)[..16]) }
}

/// Decodes a top-level field. An absent one is its type's default.
pub fn part<T: DeserializeOwned + Default>(object: &DynamicObject, part: &'static str) -> Result<T> {
    let value = Option::<T>::deserialize(&object.data[part]).map_err(|source| Error { part, source })?;
    Ok(value.unwrap_or_default())
}

/// A Secret's `data` or a ConfigMap's `binaryData`.
pub fn files(object: &DynamicObject, name: &'static str) -> Result<BTreeMap<String, Vec<u8>>> {
    let files: BTreeMap<String, Option<ByteString>> = part(object, name)?;
    Ok(files.into_iter().map(|(key, bytes)| (key, bytes.unwrap_or_default().0)).collect())
}

pub fn text(files: &BTreeMap<String, Vec<u8>>, key: &str) -> String {
    files.get(key).map(|bytes| String::from_utf8_lossy(bytes).into_owned()).unwrap_or_default()
}

pub fn label<'a>(object: &'a DynamicObject, key: &str) -> &'a str {
    object.labels().get(key).map_or("", String::as_str)
}

pub fn is_managed(object: &DynamicObject) -> bool {
    label(object, names::MANAGED) == "true"
}

pub fn canonical_ip(address: &str) -> Option<String> {
    address.parse::<IpAddr>().ok().map(|ip| ip.to_string())
}

pub fn count(number: i32) -> u32 {
    number.try_into().unwrap_or(0)
}

/// The metadata of something that a user wrote.
pub fn meta(object: &DynamicObject) -> Meta {
    let metadata = &object.metadata;
    Meta {
        namespace: metadata.namespace.clone().unwrap_or_default(),
        name: metadata.name.clone().unwrap_or_default(),
        uid: metadata.uid.clone().unwrap_or_default(),
        resource_version: metadata.resource_version.clone().unwrap_or_default(),
        generation: metadata.generation.unwrap_or_default(),
        created: metadata.creation_timestamp.as_ref().map_or(0, |time| time.0.as_second()),
        deleting: metadata.deletion_timestamp.is_some(),
        finalizers: object.finalizers().to_vec(),
        canary: label(object, names::TRACK) == "canary",
        ..Meta::default()
    }
}

/// The metadata of something that Tailspan may have made.
pub fn child_meta(object: &DynamicObject) -> Meta {
    let annotations = (object.annotations().iter())
        .filter(|(key, _)| *key != names::TRACEPARENT && *key != LAST_APPLIED)
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect();
    let controller = object.owner_references().iter().find(|owner| owner.controller == Some(true));
    Meta {
        labels: object.labels().clone(),
        annotations,
        parent: parent(object),
        owner_uid: controller.map(|owner| owner.uid.clone()).unwrap_or_default(),
        ..meta(object)
    }
}

fn parent(object: &DynamicObject) -> Option<Parent> {
    if !is_managed(object) {
        return None;
    }
    // Metrics objects name their parent in labels that Prometheus can copy.
    let keys = if object.labels().contains_key(names::METRICS_TARGET) {
        ["ts_proxy_type", "ts_proxy_parent_namespace", "ts_proxy_parent_name"]
    } else {
        [names::PARENT_TYPE, names::PARENT_NAMESPACE, names::PARENT_NAME]
    };
    let [kind, namespace, name] = keys.map(|key| label(object, key));
    let name = object.annotations().get(names::FULL_PARENT_NAME).map_or(name, String::as_str);
    let (kind, namespace) = match kind {
        "svc" | "ingress_service" => (ParentKind::Service, namespace),
        "ingress" | "ingress_resource" => (ParentKind::Ingress, namespace),
        "connector" => (ParentKind::Connector, ""),
        "proxygroup" => (ParentKind::ProxyGroup, ""),
        "nameserver" => (ParentKind::DnsConfig, ""),
        _ => return None,
    };
    (!name.is_empty()).then(|| Parent::new(kind, namespace, name))
}

pub fn conditions(object: &DynamicObject) -> Vec<Condition> {
    let listed = object.data["status"]["conditions"].as_array().into_iter().flatten();
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    listed
        .map(|condition| Condition {
            r#type: text(&condition["type"]),
            status: text(&condition["status"]),
            reason: text(&condition["reason"]),
            message: text(&condition["message"]),
            observed_generation: condition["observedGeneration"].as_i64().unwrap_or_default(),
            last_transition_time: text(&condition["lastTransitionTime"]),
        })
        .collect()
}

/// `value` as JSON text, without one of its fields.
pub fn json_without(value: &Value, field: &str) -> String {
    let fields = value.as_object().into_iter().flatten().filter(|(key, _)| *key != field);
    Value::Object(fields.map(|(key, value)| (key.clone(), value.clone())).collect()).to_string()
}

pub fn body_json(object: &DynamicObject) -> String {
    json_without(&object.data, "status")
}
