//! The pieces of a manifest that proxies and the nameserver both have.

use k8s_openapi::api::core::v1::*;
use k8s_openapi::api::policy::v1::{PodDisruptionBudget, PodDisruptionBudgetSpec};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

pub fn variable(name: &str, value: &str) -> EnvVar {
    EnvVar { name: name.to_owned(), value: Some(value.to_owned()), value_from: None }
}

pub fn container_port(name: &str, protocol: Option<&str>, container_port: i32) -> ContainerPort {
    let (name, protocol) = (Some(name.into()), protocol.map(Into::into));
    ContainerPort { name, protocol, container_port, ..Default::default() }
}

pub fn service_port(name: &str, protocol: &str, port: i32, target: i32) -> ServicePort {
    let (name, protocol) = (Some(name.into()), Some(protocol.into()));
    ServicePort { name, protocol, port, target_port: Some(IntOrString::Int(target)), ..Default::default() }
}

pub fn service(metadata: ObjectMeta, spec: ServiceSpec) -> Service {
    Service { metadata, spec: Some(spec), status: None }
}

pub fn http_get(path: &str, port: IntOrString) -> Option<HTTPGetAction> {
    Some(HTTPGetAction { path: Some(path.into()), port, ..Default::default() })
}

pub fn http_probe(path: &str, port: IntOrString, seconds: i32) -> Option<Probe> {
    Some(Probe { http_get: http_get(path, port), period_seconds: Some(seconds), ..Default::default() })
}

pub fn config_map_volume(name: &str, config_map: &str) -> Volume {
    let config_map = Some(ConfigMapVolumeSource { name: config_map.into(), ..Default::default() });
    Volume { name: name.into(), config_map, ..Default::default() }
}

/// For a volume that has this one key of its source.
pub fn only_key(key: &str) -> Option<Vec<KeyToPath>> {
    Some(vec![KeyToPath { key: key.into(), path: key.into(), mode: None }])
}

pub fn mount(name: &str, path: &str, read_only: Option<bool>) -> VolumeMount {
    VolumeMount { name: name.into(), mount_path: path.into(), read_only, ..Default::default() }
}

pub fn requests(cpu: &str, memory: &str) -> Option<ResourceRequirements> {
    let amounts = [("cpu".into(), Quantity(cpu.into())), ("memory".into(), Quantity(memory.into()))];
    Some(ResourceRequirements { requests: Some(amounts.into()), ..Default::default() })
}

pub fn spread_over_nodes(selector: LabelSelector) -> TopologySpreadConstraint {
    TopologySpreadConstraint {
        max_skew: 1,
        topology_key: "kubernetes.io/hostname".into(),
        when_unsatisfiable: "ScheduleAnyway".into(),
        label_selector: Some(selector),
        ..Default::default()
    }
}

/// Lets a drain take one Pod at a time, and any that does not run.
pub fn disruption_budget(metadata: ObjectMeta, selector: LabelSelector) -> PodDisruptionBudget {
    let spec = PodDisruptionBudgetSpec {
        max_unavailable: Some(IntOrString::Int(1)),
        min_available: None,
        unhealthy_pod_eviction_policy: Some("AlwaysAllow".into()),
        selector: Some(selector),
    };
    PodDisruptionBudget { metadata, spec: Some(spec), status: None }
}
