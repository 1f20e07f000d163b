//! Which device is a replica's own. A proxy can write its state, so the record is kept where it cannot.

use serde::{Deserialize, Serialize};
use tailspan_tailnet::Device;

use super::settings::Settings;

/// IDs can be forged and reused. A machine key can be stated only by whoever holds its private half.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Identity {
    pub id: String,
    pub machine_key: String,
}

impl Identity {
    pub fn is(&self, device: &Device) -> bool {
        !self.machine_key.is_empty() && self.machine_key == device.machine_key
    }
}

/// One entry of the ConfigMap `<proxy>-devices`, under the name of its Pod. It is stored in clusters.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    /// Empty if no device has been proven yet.
    #[serde(flatten)]
    pub device: Identity,
    pub login_server: String,
    /// The UID of kube-system in the cluster that has the parent.
    pub cluster: String,
    /// What the state Secret says, if the tailnet contradicted that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disputed: Option<Identity>,
    /// The state Secret was lost, and the user has accepted a new device.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub abandoned: bool,
}

impl Record {
    pub fn is_from_another_cluster(&self, settings: &Settings) -> bool {
        !self.cluster.is_empty() && !settings.cluster_id.is_empty() && self.cluster != settings.cluster_id
    }
}
