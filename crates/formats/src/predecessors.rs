//! What the check of a tailnet found of the devices that earlier installations left there.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The key in the tailnet's ConfigMap, with JSON of [`Predecessors`]. It is absent while no tag is named.
pub const KEY: &str = "predecessors";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Predecessors {
    /// Each tag that the user has named.
    pub tags: BTreeMap<String, Tag>,
    /// Those that have such a tag, are older than this installation, and are none of its proxies.
    pub devices: Vec<Device>,
}

/// What the devices with one tag do, those of this cluster aside.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tag {
    pub state: State,
    /// In seconds since the Unix epoch. `None` while one is connected, and after a check that failed.
    pub offline_since: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Device {
    pub id: String,
    pub machine_key: String,
    /// The first label of its MagicDNS name.
    pub name: String,
    /// The greatest among its named tags.
    pub state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    Dead,
    /// None has been seen connected, but they may be about to reconnect.
    Undecided,
    /// One is connected, or was not long ago.
    Living,
}

/// `None` before the first check.
pub fn predecessors(data: &BTreeMap<String, String>) -> Option<Predecessors> {
    serde_json::from_str(data.get(KEY)?).ok()
}
