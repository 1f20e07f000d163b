//! An object as the API server sends it, without `managedFields`, which are half of its bytes. A Service with
//! a tailnet target keeps them if Helm applies it, and whatever else is not ours keeps who wrote to it when.

use std::borrow::Cow;
use std::fmt;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ManagedFieldsEntry;
use kube::Resource;
use kube::core::{ApiResource, DynamicObject, DynamicResourceScope, ObjectMeta, TypeMeta};
use serde::de::{Error as _, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value, json};
use tailspan_resources::names;

use crate::managed_fields::is_applied_by_helm;

#[derive(Clone, Debug, Deserialize)]
pub struct WithoutManagedFields(#[serde(with = "Sent")] pub DynamicObject);

#[derive(Deserialize)]
#[serde(remote = "DynamicObject")]
struct Sent {
    #[serde(flatten)]
    types: Option<TypeMeta>,
    #[serde(default, deserialize_with = "read_metadata")]
    metadata: ObjectMeta,
    #[serde(flatten)]
    data: Value,
}

fn read_metadata<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ObjectMeta, D::Error> {
    deserializer.deserialize_map(MetadataVisitor)
}

#[derive(Deserialize, Serialize)]
struct EntryWithoutFields {
    manager: Option<String>,
    subresource: Option<String>,
    time: Option<String>,
}

struct MetadataVisitor;

impl<'de> Visitor<'de> for MetadataVisitor {
    type Value = ObjectMeta;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object's metadata")
    }

    /// The API server sends the labels and annotations before `managedFields`.
    fn visit_map<A: MapAccess<'de>>(self, mut sent: A) -> Result<ObjectMeta, A::Error> {
        let (mut kept, mut entries) = (Map::new(), None::<Vec<ManagedFieldsEntry>>);
        while let Some(key) = sent.next_key::<String>()? {
            if key != "managedFields" {
                kept.insert(key, sent.next_value()?);
            } else if kept.get("annotations").is_some_and(names_a_target) {
                entries = sent.next_value()?;
                // A page of a list is held whole, and these would be most of it.
                let unread = entries.iter_mut().filter(|entries| !is_applied_by_helm(entries));
                unread.flatten().for_each(|entry| entry.fields_v1 = None);
            } else if kept.get("labels").is_some_and(|labels| labels[names::MANAGED] == "true") {
                sent.next_value::<IgnoredAny>()?;
            } else {
                kept.insert(key, json!(sent.next_value::<Option<Vec<EntryWithoutFields>>>()?));
            }
        }
        let metadata: ObjectMeta = serde_json::from_value(Value::Object(kept)).map_err(A::Error::custom)?;
        Ok(ObjectMeta { managed_fields: entries.or(metadata.managed_fields), ..metadata })
    }
}

fn names_a_target(annotations: &Value) -> bool {
    [names::TAILNET_FQDN, names::TAILNET_IP, names::TAILNET_IP_OLD]
        .iter()
        .any(|key| annotations.get(key).is_some())
}

impl Resource for WithoutManagedFields {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::kind(resource)
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::group(resource)
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::version(resource)
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::plural(resource)
    }

    fn meta(&self) -> &ObjectMeta {
        &self.0.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.0.metadata
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_but_managed_fields_is_lost() {
        let text = r#"{"kind": "Service", "apiVersion": "v1", "spec": {"ports": [{"port": 80}]}, "metadata": {
            "name": "a", "generation": 3, "deletionTimestamp": "2026-01-01T00:00:00Z", "labels": {"a": "\"b"},
            "managedFields": [{"manager": "kubectl", "fieldsV1": {"f:spec": {}}}], "finalizers": ["x"]}}"#;
        let mut whole: DynamicObject = serde_json::from_str(text).unwrap();
        assert!(whole.metadata.managed_fields.as_mut().unwrap()[0].fields_v1.take().is_some());
        assert_eq!(serde_json::from_str::<WithoutManagedFields>(text).unwrap().0, whole);

        let child = text.replace(r#""labels": {"#, r#""labels": {"tailscale.com/managed": "true", "#);
        assert_eq!(
            serde_json::from_str::<WithoutManagedFields>(&child).unwrap().0.metadata.managed_fields,
            None
        );
    }

    #[test]
    fn a_service_with_a_tailnet_target_keeps_them_if_helm_applies_it() {
        let text = r#"{"metadata": {"annotations": {"tailscale.com/tailnet-ip": "100.64.0.9"},
            "managedFields": [{"manager": "tailspan-egress", "fieldsV1": {"f:spec": {}}},
                {"manager": "helm", "operation": "Apply", "fieldsV1": {"f:spec": {}}}]}}"#;
        let whole: DynamicObject = serde_json::from_str(text).unwrap();
        assert_eq!(serde_json::from_str::<WithoutManagedFields>(text).unwrap().0, whole);

        let other: WithoutManagedFields = serde_json::from_str(&text.replace("helm", "kubectl")).unwrap();
        let entries = other.0.metadata.managed_fields.unwrap();
        let kept = entries.iter().map(|entry| (entry.manager.as_deref().unwrap(), entry.fields_v1.is_some()));
        assert_eq!(Vec::from_iter(kept), [("tailspan-egress", false), ("kubectl", false)]);
    }
}
