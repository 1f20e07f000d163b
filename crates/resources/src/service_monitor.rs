//! The Prometheus operator's ServiceMonitor, as far as Tailspan writes one.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use serde::Serialize;

#[derive(Serialize)]
pub struct ServiceMonitor {
    pub metadata: ObjectMeta,
    pub spec: Spec,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    pub selector: LabelSelector,
    pub namespace_selector: NamespaceSelector,
    pub endpoints: Vec<Endpoint>,
    pub job_label: &'static str,
    pub target_labels: Vec<&'static str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NamespaceSelector {
    pub match_names: Vec<String>,
}

#[derive(Serialize)]
pub struct Endpoint {
    pub port: &'static str,
}
