//! `DNSConfig`: the nameserver for tailnet names inside the cluster.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Affinity, LocalObjectReference, Toleration};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema;

/// How to run the nameserver.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[kube(group = "tailscale.com", version = "v1alpha1", derive = "Default", derive = "PartialEq")]
#[kube(kind = "DNSConfig", shortname = "dc", status = "DNSConfigStatus")]
#[kube(doc = "Runs a nameserver that resolves tailnet names to their proxies. A cluster has at most one.")]
#[kube(printcolumn(name = "NameserverIP", type_ = "string", json_path = ".status.nameserver.ip"))]
#[kube(printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"))]
pub struct DNSConfigSpec {
    /// The nameserver's settings. An empty object gives the defaults.
    pub nameserver: Nameserver,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Nameserver {
    /// Runs this image in place of Tailspan's own nameserver.
    pub image: Option<NameserverImage>,
    /// Settings of the nameserver's Service.
    pub service: Option<NameserverService>,
    /// Where the nameserver's Pods may run, and how they pull their image.
    pub pod: Option<NameserverPod>,
    /// How many Pods to run. Two if unset.
    #[schemars(range(min = 0))]
    pub replicas: Option<i32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NameserverImage {
    /// The image's repository. With only a tag given, tailscale/k8s-nameserver.
    pub repo: Option<String>,
    /// The image's tag. With only a repository given, stable.
    pub tag: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NameserverService {
    /// The address to ask for when the Service is created. An existing Service keeps its own.
    #[serde(rename = "clusterIP")]
    pub cluster_ip: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NameserverPod {
    /// As in a Pod's spec.
    #[schemars(transform = schema::embedded)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tolerations: Vec<Toleration>,
    /// As in a Pod's spec.
    #[schemars(transform = schema::embedded)]
    pub affinity: Option<Affinity>,
    /// As in a Pod's spec.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub node_selector: BTreeMap<String, String>,
    /// As in a Pod's spec.
    #[schemars(transform = schema::secret_references)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub image_pull_secrets: Vec<LocalObjectReference>,
}

/// What the dns service last saw of the nameserver.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DNSConfigStatus {
    /// NameserverReady is true while the nameserver has an address and a ready Pod.
    #[schemars(transform = schema::conditions)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// How to reach the nameserver.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nameserver: Option<NameserverStatus>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NameserverStatus {
    /// The address to which cluster DNS should forward tailnet names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ip: Option<String>,
}
