//! Reading Kubernetes objects that are held as JSON.

use base64::prelude::*;
use serde_json::Value;

/// Accessors that give an empty value where something is missing, to keep assertions short.
pub trait Json {
    /// The string at a JSON pointer, or `""`.
    fn str_at(&self, pointer: &str) -> &str;
    /// The array at a JSON pointer, or an empty one.
    fn items_at(&self, pointer: &str) -> &[Value];
    fn name(&self) -> &str;
    fn uid(&self) -> &str;
    /// The `resourceVersion`. With the sandbox's single etcd it orders the changes of all kinds.
    fn version(&self) -> u64;
    /// `namespace/name`, or the name alone outside a namespace.
    fn id(&self) -> String;
    fn label(&self, key: &str) -> &str;
    fn annotation(&self, key: &str) -> &str;
    fn is_terminating(&self) -> bool;
    /// The status condition of this type, or null.
    fn condition(&self, kind: &str) -> &Value;
    /// The decoded value of a key of a Secret or ConfigMap.
    fn data(&self, key: &str) -> Option<String>;
    /// The same, parsed as JSON, or null.
    fn json_data(&self, key: &str) -> Value;
}

/// As [`Value::pointer`], without its two allocations for each step, which are slow in a debug build.
fn at<'a>(value: &'a Value, pointer: &str) -> Option<&'a Value> {
    if pointer.contains('~') || !pointer.starts_with('/') {
        return value.pointer(pointer);
    }
    pointer[1..].split('/').try_fold(value, |value, step| match value {
        Value::Array(items) => items.get(step.parse::<usize>().ok()?),
        _ => value.get(step),
    })
}

impl Json for Value {
    fn str_at(&self, pointer: &str) -> &str {
        at(self, pointer).and_then(Value::as_str).unwrap_or_default()
    }

    fn items_at(&self, pointer: &str) -> &[Value] {
        at(self, pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    fn name(&self) -> &str {
        self.str_at("/metadata/name")
    }

    fn uid(&self) -> &str {
        self.str_at("/metadata/uid")
    }

    fn version(&self) -> u64 {
        self.str_at("/metadata/resourceVersion").parse().unwrap_or_default()
    }

    fn id(&self) -> String {
        match self.str_at("/metadata/namespace") {
            "" => self.name().to_owned(),
            namespace => format!("{namespace}/{}", self.name()),
        }
    }

    fn label(&self, key: &str) -> &str {
        self["metadata"]["labels"][key].as_str().unwrap_or_default()
    }

    fn annotation(&self, key: &str) -> &str {
        self["metadata"]["annotations"][key].as_str().unwrap_or_default()
    }

    fn is_terminating(&self) -> bool {
        !self["metadata"]["deletionTimestamp"].is_null()
    }

    fn condition(&self, kind: &str) -> &Value {
        self.items_at("/status/conditions").iter().find(|c| c["type"] == kind).unwrap_or(&Value::Null)
    }

    fn data(&self, key: &str) -> Option<String> {
        let encoded = match self["data"][key].as_str() {
            Some(text) if self["kind"] == "ConfigMap" => return Some(text.to_owned()),
            Some(encoded) => encoded,
            None => self["binaryData"][key].as_str()?,
        };
        Some(String::from_utf8_lossy(&BASE64_STANDARD.decode(encoded).ok()?).into_owned())
    }

    fn json_data(&self, key: &str) -> Value {
        self.data(key).and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }
}
