//! What the scale subresource of a Connector or a ProxyGroup reads.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The most replicas of one parent. Each Pod mounts every replica's Secret, and each replica is a device.
pub const MAX_REPLICAS: u32 = 256;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ScaleStatus {
    /// How many replicas have joined the tailnet.
    pub replicas: i32,
    /// The label selector of the Pods.
    pub selector: String,
}
