//! `ProxyGroupPolicy`: which ProxyGroups a namespace may use.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema;

/// The groups that this namespace may use. The lists of all policies in a namespace add up.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[kube(group = "tailscale.com", version = "v1alpha1", derive = "Default", derive = "PartialEq")]
#[kube(kind = "ProxyGroupPolicy", plural = "proxygrouppolicies", shortname = "pgp", namespaced)]
#[kube(status = "ProxyGroupPolicyStatus")]
#[kube(doc = "Limits the ProxyGroups that the Services and Ingresses of its namespace may name.")]
#[kube(printcolumn(
    name = "Status",
    type_ = "string",
    json_path = r#".status.conditions[?(@.type == "ProxyGroupPolicyReady")].reason"#
))]
#[kube(printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"))]
pub struct ProxyGroupPolicySpec {
    /// Groups that Ingresses and exposed Services may name. None if unset.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ingress: Vec<String>,
    /// Groups that Services with a tailnet target may name. None if unset.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub egress: Vec<String>,
}

/// Whether the policy is in force.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProxyGroupPolicyStatus {
    /// ProxyGroupPolicyReady is true once the API server has the admission policies that enforce it.
    #[schemars(transform = schema::conditions)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}
