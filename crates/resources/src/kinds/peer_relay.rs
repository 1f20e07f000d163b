//! `PeerRelay`: devices that relay traffic between peers which cannot connect directly.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tailspan_proto::Problem;

use crate::schema;

/// How many relays to run, and how peers reach them.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[kube(group = "tailscale.com", version = "v1alpha1", derive = "Default", derive = "PartialEq")]
#[kube(kind = "PeerRelay", shortname = "pr", status = "PeerRelayStatus")]
#[kube(doc = "Tailnet devices that relay for peers with no direct path, each behind a UDP load balancer.")]
#[kube(printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"))]
#[kube(printcolumn(
    name = "Status",
    type_ = "string",
    json_path = r#".status.conditions[?(@.type == "PeerRelayReady")].reason"#
))]
#[kube(printcolumn(name = "Endpoints", type_ = "string", json_path = ".status.endpoints[*].address"))]
#[schemars(transform = schema::rules(&[ADDRESS_RULE]))]
pub struct PeerRelaySpec {
    /// Tags for the devices, in place of the default tags.
    #[schemars(inner(pattern(schema::TAG)))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// Start of each device's hostname; the replica's number follows it. The PeerRelay's name if unset.
    #[schemars(pattern(schema::HOSTNAME_PREFIX))]
    pub hostname_prefix: Option<String>,
    /// The ProxyClass that shapes the Pods. The default class does not apply.
    pub proxy_class: Option<String>,
    /// How many relays to run.
    #[schemars(range(min = 0), extend("default" = 1))]
    pub replicas: Option<i32>,
    /// The Tailnet resource to join, if not the default tailnet. Cannot be edited.
    #[schemars(transform = schema::immutable("tailnet"))]
    pub tailnet: Option<String>,
    /// Settings of each replica's Service.
    pub service: Option<PeerRelayService>,
    /// Settings for load balancers on AWS.
    pub aws: Option<PeerRelayAws>,
}

pub(super) fn broken_rules(spec: &serde_json::Value) -> Vec<Problem> {
    let spec = PeerRelaySpec::deserialize(spec).unwrap_or_default();
    let replicas = usize::try_from(spec.replicas.unwrap_or(1)).unwrap_or(0);
    let is_broken = spec.aws.is_some_and(|aws| aws.elastic_ips.len() < replicas);
    Vec::from_iter(is_broken.then(|| Problem::new("spec.aws.elasticIPs", ADDRESS_RULE.1)))
}

const ADDRESS_RULE: (&str, &str) = (
    "!has(self.aws) || size(self.aws.elasticIPs) >= self.replicas",
    "each replica needs an Elastic IP of its own: add entries to aws.elasticIPs, or lower replicas",
);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PeerRelayService {
    /// Extra annotations for the Services. Those that make a load balancer public cannot be replaced.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PeerRelayAws {
    /// A fixed address for each replica, in order.
    #[serde(rename = "elasticIPs")]
    #[schemars(length(min = 1), extend("x-kubernetes-list-type" = "atomic"))]
    pub elastic_ips: Vec<PeerRelayElasticIp>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PeerRelayElasticIp {
    /// The Elastic IP, such as eipalloc-0a1b2c3d.
    #[serde(rename = "allocationID")]
    #[schemars(pattern(r"^eipalloc-[0-9a-f]+$"))]
    pub allocation_id: String,
    /// The public subnet of its load balancer, such as subnet-0a1b2c3d.
    #[serde(rename = "subnetID")]
    #[schemars(pattern(r"^subnet-[0-9a-f]+$"))]
    pub subnet_id: String,
}

/// What the provisioner last saw of the relays.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PeerRelayStatus {
    /// PeerRelayReady is true while every replica runs and has a public address.
    #[schemars(transform = schema::conditions)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// Where peers reach the replicas.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["replica", "address"]))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub endpoints: Vec<PeerRelayEndpoint>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PeerRelayEndpoint {
    /// The replica's number.
    pub replica: i32,
    /// An IP address of its load balancer.
    pub address: String,
    /// The UDP port.
    pub port: i32,
}
