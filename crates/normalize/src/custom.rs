//! The cluster-scoped resources: the four custom ones, Nodes and definitions.

use k8s_openapi::api::core::v1::NodeStatus;
use kube::{ResourceExt, core::DynamicObject};
use tailspan_proto::{
    Connector, DnsConfig, GroupType, Meta, Node, ProxyClass, ProxyGroup, ProxyOptions, ResourceDefinition,
};
use tailspan_resources::{ConnectorSpec, DNSConfigSpec, ProxyClassSpec, ProxyGroupSpec, ProxyGroupType};

use crate::{
    Result,
    common::{canonical_ip, conditions, count, json_without, meta, part},
};

pub fn connector(object: &DynamicObject) -> Result<Connector> {
    let spec: ConnectorSpec = part(object, "spec")?;
    Ok(Connector {
        meta: Some(meta(object)),
        replicas: spec.replicas.map_or(1, count),
        options: Some(options(spec.hostname, spec.tags, spec.proxy_class)),
        hostname_prefix: spec.hostname_prefix.unwrap_or_default(),
        subnet_routes: spec.subnet_router.map(|router| router.advertise_routes).unwrap_or_default(),
        exit_node: spec.exit_node.unwrap_or_default(),
        app_connector: spec.app_connector.is_some(),
        app_routes: spec.app_connector.map(|connector| connector.routes).unwrap_or_default(),
        tailnet: spec.tailnet.unwrap_or_default(),
        errors: Vec::new(),
        conditions: conditions(object),
        status_json: status_json(object),
    })
}

pub fn proxy_group(object: &DynamicObject) -> Result<ProxyGroup> {
    let spec: ProxyGroupSpec = part(object, "spec")?;
    let group_type = match spec.type_ {
        ProxyGroupType::Egress => GroupType::Egress,
        ProxyGroupType::Ingress => GroupType::Ingress,
        ProxyGroupType::KubeApiServer => GroupType::KubeApiserver,
    };
    Ok(ProxyGroup {
        meta: Some(meta(object)),
        r#type: group_type.into(),
        replicas: spec.replicas.map_or(2, count),
        options: Some(options(None, spec.tags, spec.proxy_class)),
        hostname_prefix: spec.hostname_prefix.unwrap_or_default(),
        tailnet: spec.tailnet.unwrap_or_default(),
        errors: Vec::new(),
        conditions: conditions(object),
        status_json: status_json(object),
    })
}

pub fn proxy_class(object: &DynamicObject) -> Result<ProxyClass> {
    Ok(ProxyClass {
        meta: Some(meta(object)),
        spec_json: checked_spec::<ProxyClassSpec>(object)?,
        conditions: conditions(object),
    })
}

pub fn dns_config(object: &DynamicObject) -> Result<DnsConfig> {
    Ok(DnsConfig {
        meta: Some(meta(object)),
        spec_json: checked_spec::<DNSConfigSpec>(object)?,
        conditions: conditions(object),
        nameserver_ip: object.data["status"]["nameserver"]["ip"].as_str().unwrap_or_default().to_owned(),
    })
}

pub fn node(object: &DynamicObject) -> Result<Node> {
    let status: NodeStatus = part(object, "status")?;
    let external = status.addresses.into_iter().flatten().filter(|address| address.type_ == "ExternalIP");
    Ok(Node {
        meta: Some(Meta { labels: object.labels().clone(), ..meta(object) }),
        external_ips: external.filter_map(|address| canonical_ip(&address.address)).collect(),
    })
}

pub fn definition(object: &DynamicObject) -> ResourceDefinition {
    ResourceDefinition { meta: Some(meta(object)) }
}

fn options(hostname: Option<String>, tags: Vec<String>, class: Option<String>) -> ProxyOptions {
    ProxyOptions {
        hostname: hostname.unwrap_or_default(),
        tags,
        proxy_class: class.filter(|name| !name.is_empty()),
    }
}

/// The spec as JSON text that is known to decode as `T`.
fn checked_spec<T: serde::de::DeserializeOwned + Default>(object: &DynamicObject) -> Result<String> {
    part::<T>(object, "spec")?;
    Ok(json_without(&object.data["spec"], ""))
}

fn status_json(object: &DynamicObject) -> String {
    json_without(&object.data["status"], "conditions")
}
