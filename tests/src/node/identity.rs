//! The profile that tailscaled and tsnet keep in a state Secret after a login.

use serde_json::{Value, json};

use crate::tailnet::Device;
use crate::{Json, Tailnet};

pub(crate) const PROFILE: &str = "profile-a1b2";

/// Null before the first login.
pub(super) fn stored_profile(state: &Value) -> Value {
    state.json_data(&state.data("_current-profile").unwrap_or_default())
}

pub(super) fn has_node_key(profile: &Value) -> bool {
    profile["Config"]["PrivateNodeKey"].is_string()
}

pub(crate) fn new_profile(tailnet: &Tailnet, device: &Device) -> Value {
    let (user, node_key) = (json!({"LoginName": device.name}), tailnet.issue_private_key());
    json!({"Config": {"NodeID": device.id, "PrivateNodeKey": node_key, "UserProfile": user}})
}

/// The keys of the state Secret that hold a profile, with their values.
pub(crate) fn entries(profile: &Value) -> [(&'static str, String); 3] {
    let index = json!({"a1b2": {"Key": PROFILE, "NodeID": profile["Config"]["NodeID"]}});
    [
        ("_profiles", index.to_string()),
        ("_current-profile", PROFILE.to_owned()),
        (PROFILE, profile.to_string()),
    ]
}
