//! `ProxyGroup`: a set of proxies that many Services share.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ScaleStatus;
use crate::schema;

/// What the group is for, and how large it is.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[kube(group = "tailscale.com", version = "v1alpha1", derive = "Default", derive = "PartialEq")]
#[kube(kind = "ProxyGroup", shortname = "pg", status = "ProxyGroupStatus")]
#[kube(doc = "A set of interchangeable proxies that many Services or Ingresses share.")]
#[kube(printcolumn(
    name = "Status",
    type_ = "string",
    json_path = r#".status.conditions[?(@.type == "ProxyGroupReady")].reason"#
))]
#[kube(printcolumn(name = "URL", type_ = "string", json_path = ".status.url"))]
#[kube(printcolumn(name = "Type", type_ = "string", json_path = ".spec.type"))]
#[kube(scale(
    spec_replicas_path = ".spec.replicas",
    status_replicas_path = ".status.tailspan.replicas",
    label_selector_path = ".status.tailspan.selector"
))]
#[kube(printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"))]
pub struct ProxyGroupSpec {
    /// The traffic that the group carries. Fixed at creation.
    #[serde(rename = "type")]
    #[schemars(transform = schema::immutable("type"))]
    pub type_: ProxyGroupType,
    /// Tags for the group's devices, in place of the default tags. A device keeps the tags it joined with.
    #[schemars(inner(pattern(schema::TAG)))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// How many proxies to run. Two if unset.
    // Without a default, the scale subresource of an object that sets none could not be read.
    #[schemars(range(min = 0), extend("default" = 2))]
    pub replicas: Option<i32>,
    /// Start of each device's hostname; the replica's number follows it.
    #[schemars(pattern(schema::HOSTNAME_PREFIX))]
    pub hostname_prefix: Option<String>,
    /// The ProxyClass that shapes the proxies, in place of the default class.
    pub proxy_class: Option<String>,
    /// Settings that apply when the type is kube-apiserver.
    #[serde(rename = "kubeAPIServer")]
    pub kube_api_server: Option<KubeApiServer>,
    /// The Tailnet resource to join, if not the default tailnet. Cannot be edited.
    #[schemars(transform = schema::immutable("tailnet"))]
    pub tailnet: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum ProxyGroupType {
    #[default]
    #[serde(rename = "egress")]
    Egress,
    #[serde(rename = "ingress")]
    Ingress,
    #[serde(rename = "kube-apiserver")]
    KubeApiServer,
}

impl ProxyGroupType {
    /// The spelling in a manifest.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Egress => "egress",
            Self::Ingress => "ingress",
            Self::KubeApiServer => "kube-apiserver",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KubeApiServer {
    /// With auth, the default, requests act as the caller's tailnet identity. With noauth they pass unchanged.
    pub mode: Option<KubeApiServerMode>,
    /// The API server's name on the tailnet. The group's name if unset.
    #[schemars(pattern(r"^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$"))]
    pub hostname: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum KubeApiServerMode {
    #[default]
    Auth,
    NoAuth,
}

/// What the provisioner last saw of the group.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProxyGroupStatus {
    /// ProxyGroupAvailable is true while any proxy runs, ProxyGroupReady while all do.
    #[schemars(transform = schema::conditions)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// One entry for each proxy that has joined the tailnet.
    #[schemars(transform = schema::keyed_by("hostname"))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub devices: Vec<TailnetDevice>,
    /// Where tailnet clients reach the API server, for a group of type kube-apiserver.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// What `kubectl scale` reads.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tailspan: Option<ScaleStatus>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TailnetDevice {
    /// The device's MagicDNS name.
    pub hostname: String,
    /// The device's addresses on the tailnet.
    #[serde(rename = "tailnetIPs")]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tailnet_ips: Vec<String>,
    /// The fixed address and port pairs that the device offers to its peers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub static_endpoints: Vec<String>,
}
