//! The two files of an ingress group, and what its proxies report. All are keyed by Tailscale Service.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, Ipv6Addr};

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Holds a [`ServeFile`].
pub const SERVE_FILE: &str = "serve-config.json";
/// Holds [`Mappings`] by Service. A proxy writes its [`Report`] under the same key of its state Secret.
pub const MAPPINGS_FILE: &str = "ingress-config.json";

/// Each entry is a [`crate::serve::Config`].
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ServeFile {
    #[serde(rename = "Services")]
    pub services: BTreeMap<String, Value>,
}

/// A proxy exits on a pair of addresses from two families, so the types rule that out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mappings {
    #[serde(rename = "IPv4Mapping", skip_serializing_if = "Option::is_none")]
    pub ipv4: Option<Mapping<Ipv4Addr>>,
    #[serde(rename = "IPv6Mapping", skip_serializing_if = "Option::is_none")]
    pub ipv6: Option<Mapping<Ipv6Addr>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mapping<Address> {
    #[serde(rename = "TailscaleServiceIP")]
    pub from: Address,
    #[serde(rename = "ClusterIP")]
    pub to: Address,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Report {
    pub configs: BTreeMap<String, Value>,
    #[serde(rename = "podIPv4")]
    pub pod_ipv4: String,
    #[serde(rename = "podIPv6")]
    pub pod_ipv6: String,
}

/// An entry as text that is equal whenever the entries are.
pub fn entry_text(mut entry: Value) -> String {
    entry.sort_all_objects();
    entry.to_string()
}

/// The keys of a claim's ConfigMap, and the values of its `phase` and `drift`. Lists are separated by commas.
pub mod claim {
    pub const SERVICE: &str = "service";
    pub const PHASE: &str = "phase";
    pub const GROUP: &str = "group";
    pub const FORMER_GROUP: &str = "former-group";
    pub const DOMAIN: &str = "domain";
    pub const OWNER: &str = "owner";
    pub const PORTS: &str = "ports";
    pub const TAGS: &str = "tags";
    pub const ADDRESSES: &str = "addresses";
    pub const SERVE: &str = "serve.json";
    pub const MAPPING: &str = "mapping.json";
    pub const CLUSTER: &str = "cluster";
    pub const TAILNET: &str = "tailnet";
    pub const APPROVED_GROUP: &str = "approved-group";
    pub const DRIFT: &str = "drift";
    pub const SHARED_SETTINGS: &str = "shared-settings";

    pub const VETTED: &str = "vetted";
    pub const REGISTERED: &str = "registered";
    pub const VERIFIED: &str = "verified";
    pub const LEAVING: &str = "leaving";

    pub const MISSING: &str = "missing";
    pub const CHANGED: &str = "changed";
}
