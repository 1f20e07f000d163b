//! `Recorder`: devices that store recordings of SSH and kubectl sessions.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{
    Affinity, LocalObjectReference, PodSecurityContext, ResourceRequirements, SecurityContext, Toleration,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tailspan_proto::Problem;

use super::proxy_class::ClassEnv;
use crate::schema;

/// Where recordings go, and how the recorder runs.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[kube(group = "tailscale.com", version = "v1alpha1", derive = "Default", derive = "PartialEq")]
#[kube(kind = "Recorder", shortname = "rec", status = "RecorderStatus")]
#[kube(doc = "Tailnet devices that receive recordings of SSH and kubectl sessions.")]
#[kube(printcolumn(
    name = "Status",
    type_ = "string",
    json_path = r#".status.conditions[?(@.type == "RecorderReady")].reason"#
))]
#[kube(printcolumn(name = "URL", type_ = "string", json_path = r#".status.devices[?(@.url != "")].url"#))]
#[kube(printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"))]
#[schemars(transform = schema::rules(&[STORAGE_RULE]))]
pub struct RecorderSpec {
    /// Changes to the recorder's StatefulSet.
    pub stateful_set: Option<RecorderStatefulSet>,
    /// Tags for the devices. tag:k8s if unset.
    #[schemars(inner(pattern(schema::TAG)))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// Serves a web page that lists and plays the recordings. Required without S3.
    #[serde(rename = "enableUI")]
    pub enable_ui: Option<bool>,
    /// Where recordings are kept. If unset, they are in the Pod and end with it.
    pub storage: Option<RecorderStorage>,
    /// How many recorders to run. More than one needs S3.
    #[schemars(range(min = 0), extend("default" = 1))]
    pub replicas: Option<i32>,
    /// The Tailnet resource to join, if not the default tailnet. Cannot be edited.
    #[schemars(transform = schema::immutable("tailnet"))]
    pub tailnet: Option<String>,
}

impl RecorderSpec {
    pub fn s3(&self) -> Option<&RecorderS3> {
        self.storage.as_ref()?.s3.as_ref()
    }

    pub fn pod(&self) -> RecorderPod {
        self.stateful_set.as_ref().and_then(|set| set.pod.clone()).unwrap_or_default()
    }
}

pub(super) fn broken_rules(spec: &serde_json::Value) -> Vec<Problem> {
    let spec = RecorderSpec::deserialize(spec).unwrap_or_default();
    let is_broken = spec.replicas > Some(1) && spec.s3().is_none();
    Vec::from_iter(is_broken.then(|| Problem::new("spec.replicas", STORAGE_RULE.1)))
}

const STORAGE_RULE: (&str, &str) = (
    "self.replicas <= 1 || (has(self.storage) && has(self.storage.s3))",
    "several recorders need storage that they share: set storage.s3, or replicas: 1",
);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RecorderStatefulSet {
    /// Extra labels for the StatefulSet.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// Extra annotations for the StatefulSet.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
    /// Changes to the Pod template. An edit replaces the Pods.
    pub pod: Option<RecorderPod>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RecorderPod {
    /// Extra labels for the Pods. Those that are set at creation select the Pods, and stay.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// Extra annotations for the Pods.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
    /// As in a Pod's spec.
    #[schemars(transform = schema::embedded)]
    pub affinity: Option<Affinity>,
    /// Changes to the container that runs the recorder.
    pub container: Option<RecorderContainer>,
    /// As in a Pod's spec.
    #[schemars(transform = schema::embedded)]
    pub security_context: Option<PodSecurityContext>,
    /// As in a Pod's spec.
    #[schemars(transform = schema::secret_references)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub image_pull_secrets: Vec<LocalObjectReference>,
    /// As in a Pod's spec.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub node_selector: BTreeMap<String, String>,
    /// As in a Pod's spec.
    #[schemars(transform = schema::embedded)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tolerations: Vec<Toleration>,
    /// The ServiceAccount that Tailspan creates for the Pods.
    pub service_account: Option<RecorderServiceAccount>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RecorderServiceAccount {
    /// Its name, which no other ServiceAccount may have. The Recorder's name if unset.
    #[schemars(pattern(r"^[a-z0-9]([a-z0-9-.]{0,61}[a-z0-9])?$"), length(max = 253))]
    pub name: Option<String>,
    /// Its annotations, such as a cloud role that opens the bucket.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RecorderContainer {
    /// Extra variables.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub env: Vec<ClassEnv>,
    /// The image to run, in place of tailscale/tsrecorder.
    pub image: Option<String>,
    /// As in a container's spec.
    #[schemars(extend("enum" = ["Always", "Never", "IfNotPresent"]))]
    pub image_pull_policy: Option<String>,
    /// As in a container's spec.
    #[schemars(transform = schema::embedded)]
    pub resources: Option<ResourceRequirements>,
    /// As in a container's spec.
    #[schemars(transform = schema::embedded)]
    pub security_context: Option<SecurityContext>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RecorderStorage {
    /// Keeps recordings in a bucket of S3, or of a service with the same API.
    pub s3: Option<RecorderS3>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RecorderS3 {
    /// The service's host, such as s3.us-east-1.amazonaws.com.
    pub endpoint: Option<String>,
    /// The name of a bucket that exists.
    pub bucket: Option<String>,
    /// What opens the bucket, unless the Pod's ServiceAccount does.
    pub credentials: Option<RecorderS3Credentials>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RecorderS3Credentials {
    /// A Secret whose keys become the recorder's variables, such as AWS_ACCESS_KEY_ID.
    pub secret: Option<RecorderS3Secret>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RecorderS3Secret {
    /// Its name, in Tailspan's namespace.
    pub name: Option<String>,
}

/// What the provisioner last saw of the Recorder.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RecorderStatus {
    /// RecorderReady is true while every replica runs and has joined the tailnet.
    #[schemars(transform = schema::conditions)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// One entry for each replica that has joined the tailnet.
    #[schemars(transform = schema::keyed_by("hostname"))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub devices: Vec<RecorderDevice>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RecorderDevice {
    /// The device's hostname.
    pub hostname: String,
    /// The device's addresses on the tailnet.
    #[serde(rename = "tailnetIPs")]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tailnet_ips: Vec<String>,
    /// Where its web page is, if that is turned on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}
