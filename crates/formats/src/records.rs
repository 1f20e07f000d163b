//! `records.json`, which a nameserver reads.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::egress::null_as_empty;

/// The key in the ConfigMap (`data`).
pub const FILE: &str = "records.json";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Records {
    pub version: Version,
    #[serde(default, deserialize_with = "null_as_empty")]
    pub ip4: BTreeMap<String, Vec<String>>,
    #[serde(default, deserialize_with = "null_as_empty", skip_serializing_if = "BTreeMap::is_empty")]
    pub ip6: BTreeMap<String, Vec<String>>,
    /// Names that an object claims, and that have no address now. Tailscale's nameserver ignores this field.
    #[serde(default, deserialize_with = "null_as_empty", skip_serializing_if = "BTreeSet::is_empty")]
    pub pending: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Version {
    #[default]
    #[serde(rename = "v1alpha1")]
    V1Alpha1,
}

impl Records {
    /// An empty file holds no records.
    pub fn parse(text: &str) -> serde_json::Result<Self> {
        if text.trim().is_empty() { Ok(Self::default()) } else { serde_json::from_str(text) }
    }
}
