//! The Service and the ServiceMonitor through which Prometheus reaches a workload's metrics.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Service, ServiceSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use tailspan_children::naming::{label_value, matching};
use tailspan_children::parts;
use tailspan_formats::egress::HEALTH_PORT;
use tailspan_proto::{Kinded, ManagedService};
use tailspan_reconcile::Scope;
use tailspan_resources::service_monitor::{Endpoint, NamespaceSelector, ServiceMonitor, Spec};
use tailspan_resources::{ParentLabels, names};

use super::Workload;
use super::template::add_missing;

pub const PORT: i32 = HEALTH_PORT as i32;

fn name(workload: &Workload) -> String {
    format!("{}-metrics", workload.name)
}

fn is_wanted(workload: &Workload) -> bool {
    workload.class.metrics() && workload.program.can_serve_metrics()
}

pub fn service(workload: &Workload) -> Option<Service> {
    let ports = Some(vec![parts::service_port("metrics", "TCP", PORT, PORT)]);
    let spec = || ServiceSpec { selector: workload.metadata("").labels, ports, ..Default::default() };
    is_wanted(workload).then(|| parts::service(metadata(workload), spec()))
}

/// `None` unless the class asks for one, and until the Service that owns it exists.
pub fn monitor(workload: &Workload, scope: &Scope) -> Option<ServiceMonitor> {
    let service = scope.child::<ManagedService>(&name(workload))?.meta();
    let mut metadata = metadata(workload);
    add_missing(&mut metadata.labels, workload.class.monitor_labels().filter(|_| is_wanted(workload))?);
    metadata.owner_references = Some(vec![OwnerReference {
        api_version: "v1".into(),
        kind: "Service".into(),
        name: service.name.clone(),
        uid: service.uid.clone(),
        controller: Some(true),
        block_owner_deletion: None,
    }]);
    let spec = Spec {
        selector: matching(labels(workload)),
        namespace_selector: NamespaceSelector { match_names: vec![scope.namespace().to_owned()] },
        endpoints: vec![Endpoint { port: "metrics" }],
        job_label: "ts_prom_job",
        target_labels: vec!["ts_proxy_parent_name", "ts_proxy_parent_namespace", "ts_proxy_type"],
    };
    Some(ServiceMonitor { metadata, spec })
}

/// The parent labels stay off: the Tailscale operator would take a second Service with them for a second proxy.
fn metadata(workload: &Workload) -> ObjectMeta {
    ObjectMeta { labels: Some(labels(workload)), ..workload.metadata(&name(workload)) }
}

fn labels(workload: &Workload) -> BTreeMap<String, String> {
    let parent = workload.cx.parent;
    let proxy_type = ParentLabels::of(parent.kind()).proxy_type;
    let job = ["ts", proxy_type, &parent.namespace, &parent.name];
    let job = job.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("_");
    let labels = [
        (names::MANAGED, "true"),
        (names::METRICS_TARGET, &workload.name),
        ("ts_proxy_type", proxy_type),
        ("ts_proxy_parent_name", &parent.name),
        ("ts_proxy_parent_namespace", &parent.namespace),
        ("ts_prom_job", &job),
    ];
    let filled = labels.into_iter().filter(|(_, value)| !value.is_empty());
    filled.map(|(key, value)| (key.into(), label_value(value))).collect()
}
