//! `ProxyClass`: settings that any number of proxies share.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{
    Affinity, LocalObjectReference, PodDNSConfig, PodSecurityContext, ResourceRequirements, SecurityContext,
    Toleration, TopologySpreadConstraint,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tailspan_proto::Problem;

use crate::schema;

/// What to change in the proxies of this class.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[kube(group = "tailscale.com", version = "v1alpha1", derive = "Default", derive = "PartialEq")]
#[kube(kind = "ProxyClass", plural = "proxyclasses", status = "ProxyClassStatus")]
#[kube(doc = "Settings for every proxy whose Service, Ingress, Connector or ProxyGroup names this class.")]
#[kube(printcolumn(
    name = "Status",
    type_ = "string",
    json_path = r#".status.conditions[?(@.type == "ProxyClassReady")].reason"#
))]
#[kube(printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"))]
pub struct ProxyClassSpec {
    /// Changes to each proxy's StatefulSet.
    pub stateful_set: Option<ClassStatefulSet>,
    /// Whether proxies serve Prometheus metrics.
    pub metrics: Option<ClassMetrics>,
    /// Settings of the Tailscale client in each proxy.
    pub tailscale: Option<ClassTailscale>,
    /// Takes certificates from Let's Encrypt's staging service: its limits are looser, and clients do not trust it.
    pub use_lets_encrypt_staging_environment: Option<bool>,
    /// Gives a ProxyGroup's proxies fixed endpoints at which peers reach them directly.
    pub static_endpoints: Option<StaticEndpoints>,
}

pub(super) fn broken_rules(spec: &serde_json::Value) -> Vec<Problem> {
    let metrics = ProxyClassSpec::deserialize(spec).ok().and_then(|spec| spec.metrics).unwrap_or_default();
    let is_broken = !metrics.enable && metrics.service_monitor.is_some_and(|monitor| monitor.enable);
    Vec::from_iter(is_broken.then(|| Problem::new("spec.metrics", MONITOR_RULE.1)))
}

const MONITOR_RULE: (&str, &str) = (
    "self.enable || !has(self.serviceMonitor) || !self.serviceMonitor.enable",
    "a ServiceMonitor would have nothing to scrape: set metrics.enable to true as well",
);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClassStatefulSet {
    /// Extra labels for the StatefulSet.
    #[schemars(transform = schema::label_values)]
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// Extra annotations for the StatefulSet.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
    /// Changes to the Pod template.
    pub pod: Option<ClassPod>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClassPod {
    /// Extra labels for the Pods.
    #[schemars(transform = schema::label_values)]
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// Extra annotations for the Pods.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
    /// As in a Pod's spec.
    #[schemars(transform = schema::embedded)]
    pub affinity: Option<Affinity>,
    /// Changes to the container that runs the proxy.
    pub tailscale_container: Option<ClassContainer>,
    /// Changes to the init container that turns on forwarding.
    pub tailscale_init_container: Option<ClassContainer>,
    /// As in a Pod's spec.
    #[schemars(transform = schema::embedded)]
    pub security_context: Option<PodSecurityContext>,
    /// As in a Pod's spec.
    #[schemars(transform = schema::secret_references)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub image_pull_secrets: Vec<LocalObjectReference>,
    /// As in a Pod's spec.
    pub node_name: Option<String>,
    /// As in a Pod's spec.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub node_selector: BTreeMap<String, String>,
    /// As in a Pod's spec.
    #[schemars(transform = schema::embedded)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tolerations: Vec<Toleration>,
    /// As in a Pod's spec.
    #[schemars(transform = schema::embedded)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub topology_spread_constraints: Vec<TopologySpreadConstraint>,
    /// As in a Pod's spec.
    pub priority_class_name: Option<String>,
    /// As in a Pod's spec.
    #[schemars(extend("enum" = ["ClusterFirstWithHostNet", "ClusterFirst", "Default", "None"]))]
    pub dns_policy: Option<String>,
    /// As in a Pod's spec.
    #[schemars(transform = schema::embedded)]
    pub dns_config: Option<PodDNSConfig>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClassContainer {
    /// Extra variables. They come last, so they win over those that Tailspan sets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub env: Vec<ClassEnv>,
    /// The image to run, in place of the default proxy image.
    pub image: Option<String>,
    /// As in a container's spec.
    #[schemars(extend("enum" = ["Always", "Never", "IfNotPresent"]))]
    pub image_pull_policy: Option<String>,
    /// As in a container's spec.
    #[schemars(transform = schema::embedded)]
    pub resources: Option<ResourceRequirements>,
    /// Replaces the container's whole security context.
    #[schemars(transform = schema::embedded)]
    pub security_context: Option<SecurityContext>,
    /// The proxy's debug endpoints.
    pub debug: Option<ClassDebug>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClassEnv {
    /// The variable's name.
    #[schemars(pattern(r"^[-._a-zA-Z][-._a-zA-Z0-9]*$"))]
    pub name: String,
    /// The variable's value, in which Kubernetes expands $(OTHER).
    pub value: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClassDebug {
    /// Serves profiles and internal metrics on port 9001 of the Pod.
    pub enable: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = schema::rules(&[MONITOR_RULE]))]
pub struct ClassMetrics {
    /// Serves metrics on port 9002 of the Pod, behind a Service.
    pub enable: bool,
    /// A ServiceMonitor for that Service, for the Prometheus operator.
    pub service_monitor: Option<ClassServiceMonitor>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClassServiceMonitor {
    /// Creates the ServiceMonitor.
    pub enable: bool,
    /// Extra labels for the ServiceMonitor.
    #[schemars(transform = schema::label_values)]
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClassTailscale {
    /// Uses the routes that the tailnet's subnet routers offer.
    pub accept_routes: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StaticEndpoints {
    /// Builds the endpoints from Nodes' external addresses and a NodePort for each proxy.
    pub node_port: NodePortEndpoints,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodePortEndpoints {
    /// The NodePorts to choose from. Each proxy needs one.
    #[schemars(length(min = 1))]
    pub ports: Vec<PortRange>,
    /// Labels of the Nodes whose addresses to use.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub selector: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PortRange {
    /// The only port, or the first of a range.
    pub port: i64,
    /// The last port of the range.
    pub end_port: Option<i64>,
}

/// Whether the class can be used.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProxyClassStatus {
    /// ProxyClassReady is true while the spec is valid.
    #[schemars(transform = schema::conditions)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}
