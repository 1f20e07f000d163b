//! `Connector`: a subnet router, exit node or app connector.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tailspan_proto::Problem;

use super::ScaleStatus;
use crate::schema;

/// What the Connector's devices offer to the tailnet.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[kube(group = "tailscale.com", version = "v1alpha1", derive = "Default", derive = "PartialEq")]
#[kube(kind = "Connector", shortname = "cn", status = "ConnectorStatus")]
#[kube(doc = "Tailnet devices in the cluster that act as subnet router, exit node or app connector.")]
#[kube(printcolumn(name = "SubnetRoutes", type_ = "string", json_path = ".status.subnetRoutes"))]
#[kube(printcolumn(name = "IsExitNode", type_ = "string", json_path = ".status.isExitNode"))]
#[kube(printcolumn(name = "IsAppConnector", type_ = "string", json_path = ".status.isAppConnector"))]
#[kube(printcolumn(
    name = "Status",
    type_ = "string",
    json_path = r#".status.conditions[?(@.type == "ConnectorReady")].reason"#
))]
#[kube(scale(
    spec_replicas_path = ".spec.replicas",
    status_replicas_path = ".status.tailspan.replicas",
    label_selector_path = ".status.tailspan.selector"
))]
#[kube(printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"))]
#[schemars(transform = schema::rules(&RULES))]
pub struct ConnectorSpec {
    /// Tags for the devices, in place of the default tags. A device keeps the tags it joined with.
    #[schemars(inner(pattern(schema::TAG)))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// The hostname of a single device. For several, use hostnamePrefix.
    #[schemars(pattern(r"^[a-z0-9][a-z0-9-]{0,61}[a-z0-9]$"))]
    pub hostname: Option<String>,
    /// Start of each device's hostname; the replica's number follows it.
    #[schemars(pattern(schema::HOSTNAME_PREFIX))]
    pub hostname_prefix: Option<String>,
    /// The ProxyClass that shapes the proxies, in place of the default class.
    pub proxy_class: Option<String>,
    /// Routes tailnet traffic to address ranges that the cluster can reach.
    pub subnet_router: Option<SubnetRouter>,
    /// Routes tailnet traffic to the domains that the tailnet's policy gives to these devices' tags.
    pub app_connector: Option<AppConnector>,
    /// Offers the devices as exit nodes.
    pub exit_node: Option<bool>,
    /// How many devices to run. One if unset.
    // Without a default, the scale subresource of an object that sets none could not be read.
    #[schemars(range(min = 0), extend("default" = 1))]
    pub replicas: Option<i32>,
    /// The Tailnet resource to join, if not the default tailnet. Cannot be edited.
    #[schemars(transform = schema::immutable("tailnet"))]
    pub tailnet: Option<String>,
}

pub(super) fn broken_rules(spec: &serde_json::Value) -> Vec<Problem> {
    let Ok(spec) = ConnectorSpec::deserialize(spec) else { return Vec::new() };
    let routes = spec.subnet_router.is_some() || spec.exit_node == Some(true);
    let (is_app_connector, is_named) = (spec.app_connector.is_some(), spec.hostname.is_some());
    let broken = [
        !is_app_connector && !routes,
        is_app_connector && routes,
        is_named && spec.replicas > Some(1),
        is_named && spec.hostname_prefix.is_some(),
    ];
    let rules = RULES.iter().zip(broken).filter(|(_, is_broken)| *is_broken);
    rules.map(|((_, message), _)| Problem::new("spec", *message)).collect()
}

const RULES: [(&str, &str); 4] = [
    (
        "has(self.appConnector) || has(self.subnetRouter) || (has(self.exitNode) && self.exitNode)",
        "give the Connector a job: set subnetRouter, appConnector or exitNode: true",
    ),
    (
        "!has(self.appConnector) || !(has(self.subnetRouter) || (has(self.exitNode) && self.exitNode))",
        "appConnector does not combine with subnetRouter or exitNode: use a second Connector",
    ),
    (
        "!has(self.hostname) || !has(self.replicas) || self.replicas <= 1",
        "several replicas cannot share one hostname: use hostnamePrefix",
    ),
    ("!has(self.hostname) || !has(self.hostnamePrefix)", "set hostname or hostnamePrefix, not both"),
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SubnetRouter {
    /// The ranges to offer, such as 10.0.0.0/16.
    #[schemars(transform = schema::routes)]
    pub advertise_routes: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AppConnector {
    /// Ranges to offer from the start, besides those learnt from DNS.
    #[schemars(transform = schema::routes)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub routes: Vec<String>,
}

/// What the provisioner last saw of the Connector.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConnectorStatus {
    /// ConnectorReady is true once the devices are set up.
    #[schemars(transform = schema::conditions)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// The ranges on offer, separated by commas.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subnet_routes: Option<String>,
    /// Whether the devices are offered as exit nodes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub is_exit_node: Option<bool>,
    /// Whether the devices are app connectors.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub is_app_connector: Option<bool>,
    /// The first device's addresses on the tailnet.
    #[serde(rename = "tailnetIPs")]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tailnet_ips: Vec<String>,
    /// The first device's MagicDNS name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hostname: Option<String>,
    /// One entry for each replica that has joined the tailnet.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub devices: Vec<ConnectorDevice>,
    /// What `kubectl scale` reads.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tailspan: Option<ScaleStatus>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConnectorDevice {
    /// The device's MagicDNS name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hostname: Option<String>,
    /// The device's addresses on the tailnet.
    #[serde(rename = "tailnetIPs")]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tailnet_ips: Vec<String>,
}
