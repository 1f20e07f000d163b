//! What a recorder reads, and what the provisioner notes of its device.

use serde::{Deserialize, Serialize};

/// The key in a recorder's auth Secret. The file holds the auth key and nothing else.
pub const KEY_FILE: &str = "authkey";

/// A device as the tailnet describes it. It is stored in clusters.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Description {
    pub id: String,
    /// Its MagicDNS name, or on Headscale's `/api/v1` the first label of that.
    pub name: String,
    /// The name that it asked for.
    pub hostname: String,
    pub addresses: Vec<String>,
}
