//! The ConfigMap in which the provisioner keeps what its last check of a tailnet found.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// [`ACCEPTED`], or why the tailnet could not be read, such as `BadCredential`.
pub const REASON: &str = "reason";
pub const MESSAGE: &str = "message";
/// JSON of [`LostDevices`].
pub const LOST_DEVICES: &str = "lost-devices";
/// For a Tailnet: a digest of the spec that [`REASON`] is about.
pub const CHECKED: &str = "checked";
/// For a Tailnet: its control server, when its credentials last worked.
pub const LOGIN_SERVER: &str = "login-server";
/// Beside [`LOGIN_SERVER`]: a digest of that and the client's ID, by which another tailnet's credentials are noticed.
pub const FINGERPRINT: &str = "fingerprint";

pub const ACCEPTED: &str = "Accepted";

/// By the name of the proxy's Pod.
pub type LostDevices = BTreeMap<String, LostDevice>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LostDevice {
    pub id: String,
    pub machine_key: String,
    /// The Pod that ran as this device when it was found lost.
    pub pod_uid: String,
    pub state: Loss,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Loss {
    Deleted,
    Expired,
    /// Not listed, with signs that the credential is for another tailnet. Nothing is done about it.
    Missing,
}

/// What does not parse counts as nothing lost, until the next check writes it again.
pub fn lost_devices(data: &BTreeMap<String, String>) -> LostDevices {
    data.get(LOST_DEVICES).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}
