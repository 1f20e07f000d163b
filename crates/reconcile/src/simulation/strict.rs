//! Refuses a field that Kubernetes does not know, as `fieldValidation=Strict` would.

use k8s_openapi::api::apps::v1 as apps;
use k8s_openapi::api::core::v1 as core;
use k8s_openapi::api::rbac::v1 as rbac;
use k8s_openapi::api::{discovery, networking, policy};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tailspan_normalize::Resource;

type RoundTrip = fn(&Value) -> serde_json::Result<Value>;

/// Custom resources have no entry, and pass unchecked.
const BUILT_IN: &[(Resource, RoundTrip)] = &[
    (Resource::ConfigMap, round_trip::<core::ConfigMap>),
    (Resource::Deployment, round_trip::<apps::Deployment>),
    (Resource::DisruptionBudget, round_trip::<policy::v1::PodDisruptionBudget>),
    (Resource::EndpointSlice, round_trip::<discovery::v1::EndpointSlice>),
    (Resource::Event, round_trip::<core::Event>),
    (Resource::Ingress, round_trip::<networking::v1::Ingress>),
    (Resource::NetworkPolicy, round_trip::<networking::v1::NetworkPolicy>),
    (Resource::Pod, round_trip::<core::Pod>),
    (Resource::Role, round_trip::<rbac::Role>),
    (Resource::RoleBinding, round_trip::<rbac::RoleBinding>),
    (Resource::Secret, round_trip::<core::Secret>),
    (Resource::Service, round_trip::<core::Service>),
    (Resource::ServiceAccount, round_trip::<core::ServiceAccount>),
    (Resource::StatefulSet, round_trip::<apps::StatefulSet>),
];

fn round_trip<T: DeserializeOwned + Serialize>(object: &Value) -> serde_json::Result<Value> {
    serde_json::to_value(T::deserialize(object)?)
}

/// `body` is a manifest or a merge patch.
pub fn check(resource: Resource, body: &Value) -> Result<(), String> {
    let Some((_, round_trip)) = BUILT_IN.iter().find(|(known, _)| *known == resource) else { return Ok(()) };
    let mut without_nulls = json!({});
    json_patch::merge(&mut without_nulls, body);
    let known = match round_trip(&without_nulls) {
        // Which fields are required is no matter of field validation.
        Err(error) if error.to_string().starts_with("missing field") => return Ok(()),
        known => known.map_err(|error| error.to_string())?,
    };
    lost_field(&without_nulls, &known).map_or(Ok(()), |path| Err(format!("unknown field {path}")))
}

/// The path of the first field of `sent` that `known` lacks.
fn lost_field(sent: &Value, known: &Value) -> Option<String> {
    match sent {
        Value::Null => None,
        _ if known.is_null() => Some(String::new()),
        Value::Object(fields) => {
            fields.iter().find_map(|(key, field)| Some(format!(".{key}{}", lost_field(field, &known[key])?)))
        }
        Value::Array(items) => (items.iter().enumerate())
            .find_map(|(index, item)| Some(format!("[{index}]{}", lost_field(item, &known[index])?))),
        _ => None,
    }
}
