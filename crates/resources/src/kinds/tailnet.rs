//! `Tailnet`: a further tailnet that devices can join.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema;

/// How to reach the tailnet's API.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[kube(group = "tailscale.com", version = "v1alpha1", derive = "Default", derive = "PartialEq")]
#[kube(kind = "Tailnet", shortname = "tn", status = "TailnetStatus")]
#[kube(
    doc = "A further tailnet, which Connectors, ProxyGroups, Recorders and PeerRelays name in spec.tailnet."
)]
#[kube(printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"))]
#[kube(printcolumn(
    name = "Status",
    type_ = "string",
    json_path = r#".status.conditions[?(@.type == "TailnetReady")].reason"#
))]
pub struct TailnetSpec {
    /// The tailnet's control server. Tailscale's own if unset, whatever the default tailnet uses.
    pub login_url: Option<String>,
    /// What opens the tailnet's API.
    pub credentials: TailnetCredentials,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TailnetCredentials {
    /// A Secret in Tailspan's namespace, with client_id and either client_secret or audience, or with api_key.
    pub secret_name: String,
}

/// What the last check of the tailnet found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TailnetStatus {
    /// TailnetReady is true while the tailnet accepts the credentials.
    #[schemars(transform = schema::conditions)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}
