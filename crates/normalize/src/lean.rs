//! An object as the API server sends it, without `managedFields`: half of its bytes, which no normalizer reads.

use std::borrow::Cow;

use kube::{
    Resource,
    core::{ApiResource, DynamicObject, DynamicResourceScope, ObjectMeta, TypeMeta},
};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Sent")]
pub struct Lean(pub DynamicObject);

#[derive(Deserialize)]
struct Sent {
    #[serde(flatten)]
    types: Option<TypeMeta>,
    #[serde(default)]
    metadata: SentMeta,
    #[serde(flatten)]
    data: Value,
}

#[derive(Default, Deserialize)]
struct SentMeta {
    #[serde(default, rename = "managedFields")]
    _skipped: IgnoredAny,
    #[serde(flatten)]
    kept: ObjectMeta,
}

impl From<Sent> for Lean {
    fn from(Sent { types, metadata, data }: Sent) -> Self {
        Self(DynamicObject { types, metadata: metadata.kept, data })
    }
}

impl Resource for Lean {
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
        assert!(whole.metadata.managed_fields.take().is_some());
        assert_eq!(serde_json::from_str::<Lean>(text).unwrap().0, whole);
    }
}
