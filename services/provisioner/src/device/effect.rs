//! The steps that need an auth key or the tailnet. A plan names them, and never sees a key.

use std::{collections::BTreeMap, fmt};

use serde_json::{Value, json};
use tailspan_formats::tailscaled::AuthKey;
use tailspan_reconcile::{Part, Ref, Write};

use super::encoded;

#[derive(Debug, PartialEq)]
pub enum Effect {
    /// Writes a config with the key that is there now.
    KeepKey(ConfigWrite),
    /// Writes a config with a new key.
    MintKey {
        write: ConfigWrite,
        tags: Vec<String>,
    },
    /// Revokes the key in this Secret.
    RevokeKey(Ref),
    /// Gives this Secret the labels of `metadata`, if it exists and has only lost them.
    Relabel {
        secret: Ref,
        metadata: Value,
    },
    Device(super::Request),
    CheckTailnet(Box<crate::check::Check>),
    TailnetService(crate::ha::Request),
}

/// Names a span, so it names no object.
impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::KeepKey(_) => "rewrite a config, keeping its auth key",
            Self::MintKey { .. } => "mint an auth key",
            Self::RevokeKey(_) => "revoke an auth key",
            Self::Relabel { .. } => "look for a Secret without its labels",
            Self::Device(request) => return request.change.fmt(f),
            Self::CheckTailnet(_) => "check the tailnet",
            Self::TailnetService(request) => return request.action.fmt(f),
        })
    }
}

/// A write to the Secret that holds a proxy's config files.
#[derive(Debug, PartialEq)]
pub struct ConfigWrite {
    /// Without a version if the Secret is to be created.
    pub target: Ref,
    /// The manifest or patch, without the files.
    pub body: Value,
    pub files: BTreeMap<String, Value>,
}

impl ConfigWrite {
    pub fn with_key(self, key: Option<&AuthKey>) -> Write {
        let Self { target, mut body, files } = self;
        for (name, mut config) in files {
            if let Some(key) = key {
                config["AuthKey"] = json!(key);
            }
            body["data"][name] = json!(encoded(&config.to_string()));
        }
        match target.version.is_empty() {
            true => Write::Create { target, manifest: body },
            false => Write::Patch { target, part: Part::Main, patch: body },
        }
    }
}
