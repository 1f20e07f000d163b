//! The cluster-scoped resources: the custom ones and Nodes.

use k8s_openapi::api::core::v1::NodeStatus;
use kube::ResourceExt;
use kube::core::DynamicObject;
use tailspan_proto::{
    Connector, DnsConfig, GroupType, Meta, Node, Problem, ProxyClass, ProxyGroup, ProxyOptions,
};
use tailspan_resources::{
    ConnectorSpec, DNSConfigSpec, KubeApiServerMode, ProxyClassSpec, ProxyGroupSpec, ProxyGroupType, names,
};

use crate::common::{Result, canonical_ip, conditions, count, json_without, meta, part};
use crate::routes;

pub fn connector(object: &DynamicObject) -> Result<Connector> {
    let spec: ConnectorSpec = part(object, "spec")?;
    let mut connector = Connector {
        meta: Some(meta(object)),
        replicas: spec.replicas.map_or(1, count),
        options: Some(options(spec.hostname, spec.tags, spec.proxy_class)),
        hostname_prefix: spec.hostname_prefix.unwrap_or_default(),
        subnet_routes: spec.subnet_router.map(|router| router.advertise_routes).unwrap_or_default(),
        exit_node: spec.exit_node.unwrap_or_default(),
        app_connector: spec.app_connector.is_some(),
        app_routes: spec.app_connector.map(|connector| connector.routes).unwrap_or_default(),
        tailnet: spec.tailnet.unwrap_or_default(),
        conditions: conditions(object),
        status_json: status_json(object),
        ..Connector::default()
    };
    match routes::advertised(&connector) {
        Ok(routes) => connector.routes = routes,
        Err(problems) => connector.errors = problems,
    }
    connector.errors.extend(other_tailnet(&connector.tailnet));
    connector.errors.extend(too_many(spec.replicas));
    Ok(connector)
}

pub fn proxy_group(object: &DynamicObject) -> Result<ProxyGroup> {
    let spec: ProxyGroupSpec = part(object, "spec")?;
    let group_type = match spec.type_ {
        ProxyGroupType::Egress => GroupType::Egress,
        ProxyGroupType::Ingress => GroupType::Ingress,
        ProxyGroupType::KubeApiServer => GroupType::KubeApiserver,
    };
    let tailnet = spec.tailnet.unwrap_or_default();
    let errors = [group_name(&object.name_any()), other_tailnet(&tailnet), too_many(spec.replicas)];
    let api = spec.kube_api_server.unwrap_or_default();
    let serves_api = group_type == GroupType::KubeApiserver;
    Ok(ProxyGroup {
        impersonates: serves_api && api.mode.unwrap_or_default() == KubeApiServerMode::Auth,
        api_hostname: if serves_api {
            api.hostname.unwrap_or_else(|| object.name_any())
        } else {
            String::new()
        },
        meta: Some(meta(object)),
        r#type: group_type.into(),
        replicas: spec.replicas.map_or(2, count),
        options: Some(options(None, spec.tags, spec.proxy_class)),
        hostname_prefix: spec.hostname_prefix.unwrap_or_default(),
        tailnet,
        errors: errors.into_iter().flatten().collect(),
        conditions: conditions(object),
        status_json: status_json(object),
    })
}

fn group_name(name: &str) -> Option<Problem> {
    if name == names::AUTH_PROXY_ACCOUNT {
        let message = "its Pods would run as the ServiceAccount that may impersonate; choose another name";
        return Some(Problem::new("metadata.name", message));
    }
    // Each Pod has a label that holds its StatefulSet's name and 11 more characters.
    (name.len() > 52 || name.contains('.')).then(|| {
        Problem::new(
            "metadata.name",
            "the group's Pods are named after it; use at most 52 characters and no dot",
        )
    })
}

/// Each Pod mounts every replica's Secret, and each replica is a device.
fn too_many(replicas: Option<i32>) -> Option<Problem> {
    const MOST: i32 = 256;
    (replicas > Some(MOST)).then(|| Problem::new("spec.replicas", format!("must be at most {MOST}")))
}

fn other_tailnet(tailnet: &str) -> Option<Problem> {
    (!tailnet.is_empty()).then(|| {
        Problem::new(
            "spec.tailnet",
            "further tailnets are not supported; create the object again without this field",
        )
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
