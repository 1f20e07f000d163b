//! A write to the Secret that holds a proxy's config files. A plan describes it, and never sees the auth key.

use std::collections::BTreeMap;

use k8s_openapi::ByteString;
use serde_json::{Value, json};
use tailspan_formats::recorder;
use tailspan_formats::tailscaled::AuthKey;
use tailspan_reconcile::Write;

#[derive(Clone, Debug, PartialEq)]
pub struct ConfigWrite {
    /// Creates or patches the Secret, its files aside.
    pub write: Write,
    pub files: BTreeMap<String, Value>,
}

/// A config that is written with a new auth key.
#[derive(Debug, PartialEq)]
pub struct Mint {
    pub config: ConfigWrite,
    pub tags: Vec<String>,
    pub is_ephemeral: bool,
    /// For the log.
    pub reason: &'static str,
}

impl ConfigWrite {
    /// Adds to the manifest or the patch.
    pub fn merge(&mut self, fields: &Value) {
        if let Write::Create { manifest: body, .. } | Write::Patch { patch: body, .. } = &mut self.write {
            json_patch::merge(body, fields);
        }
    }

    /// `None` removes it, which a merge into the patch could not say.
    pub fn annotate(&mut self, key: &str, value: Option<String>) {
        if let Write::Create { manifest: body, .. } | Write::Patch { patch: body, .. } = &mut self.write {
            body["metadata"]["annotations"][key] = json!(value);
        }
    }

    pub fn with_key(mut self, key: Option<&AuthKey>) -> Write {
        for (name, mut config) in std::mem::take(&mut self.files) {
            if let Some(key) = key {
                json_patch::merge(&mut config, &json!({"AuthKey": key}));
            }
            let file = match name == recorder::KEY_FILE {
                true => bytes(key.map_or("", |key| &key.0)),
                false => bytes(&config),
            };
            self.merge(&json!({"data": {name: file}}));
        }
        self.write
    }
}

/// A value of a Secret's `data` or a ConfigMap's `binaryData`.
pub fn bytes(text: &(impl ToString + ?Sized)) -> ByteString {
    ByteString(text.to_string().into_bytes())
}
