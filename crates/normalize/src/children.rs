//! EndpointSlices, and the children that travel as manifests.

use k8s_openapi::api::discovery::v1 as discovery;
use kube::ResourceExt;
use kube::core::DynamicObject;
use tailspan_proto::{
    Deployment, Endpoint, EndpointSlice, Family, Meta, Object, ServiceAccount, ServicePort, StatefulSet,
};
use tailspan_resources::names;

use crate::common::{Result, body_json, child_meta, conditions, count, is_child, label, part};

pub fn slices(object: &DynamicObject, own_namespace: &str) -> Result<Vec<Object>> {
    let slice = endpoint_slice(object)?;
    let backend = crate::served::backend_slice(object, &slice).map(Object::from);
    let is_near = object.metadata.namespace.as_deref() == Some(own_namespace);
    Ok(is_near.then(|| slice.into()).into_iter().chain(backend).collect())
}

fn endpoint_slice(object: &DynamicObject) -> Result<EndpointSlice> {
    let family = match object.data["addressType"].as_str() {
        Some("IPv4") => Family::Ipv4,
        Some("IPv6") => Family::Ipv6,
        _ => Family::Unspecified,
    };
    let ports: Vec<discovery::EndpointPort> = part(object, "ports")?;
    let endpoints: Vec<discovery::Endpoint> = part(object, "endpoints")?;
    Ok(EndpointSlice {
        meta: Some(child_meta(object)),
        service: label(object, names::SLICE_SERVICE).to_owned(),
        proxy_group: label(object, names::PROXY_GROUP).to_owned(),
        family: family.into(),
        ports: ports.into_iter().map(slice_port).collect(),
        endpoints: endpoints.into_iter().map(endpoint).collect(),
    })
}

fn slice_port(port: discovery::EndpointPort) -> ServicePort {
    ServicePort {
        name: port.name.unwrap_or_default(),
        protocol: port.protocol.unwrap_or_else(|| "TCP".to_owned()),
        port: port.port.map_or(0, count),
        ..ServicePort::default()
    }
}

fn endpoint(endpoint: discovery::Endpoint) -> Endpoint {
    let conditions = endpoint.conditions.unwrap_or_default();
    Endpoint {
        addresses: endpoint.addresses,
        hostname: endpoint.hostname.unwrap_or_default(),
        ready: conditions.ready != Some(false)
            && conditions.serving != Some(false)
            && conditions.terminating != Some(true),
    }
}

/// The message that `make` builds from a child's metadata and body. Nothing for an object that is not ours.
pub fn manifest<T: Into<Object>>(
    object: &DynamicObject,
    make: impl FnOnce(Option<Meta>, String) -> T,
) -> Vec<Object> {
    Vec::from_iter(is_child(object).then(|| make(Some(child_meta(object)), body_json(object)).into()))
}

/// The two accounts that the chart installs for proxies count as ours too.
pub fn service_account(object: &DynamicObject) -> Vec<Object> {
    let is_shared = [names::AUTH_PROXY_ACCOUNT, names::SHARED_PROXY_ACCOUNT].contains(&&*object.name_any());
    let account = || ServiceAccount { meta: Some(child_meta(object)), body_json: body_json(object) }.into();
    Vec::from_iter((is_shared || is_child(object)).then(account))
}

pub fn stateful_set(object: &DynamicObject) -> Vec<Object> {
    let status = &object.data["status"];
    let is_current = status["observedGeneration"].as_i64() == object.metadata.generation;
    manifest(object, |meta, body_json| StatefulSet {
        meta,
        body_json,
        replicas: status_count(object, "replicas"),
        ready_replicas: status_count(object, "readyReplicas"),
        revision: status["updateRevision"].as_str().filter(|_| is_current).unwrap_or_default().to_owned(),
    })
}

pub fn deployment(object: &DynamicObject) -> Vec<Object> {
    let failure = conditions(object).into_iter().find(|c| c.r#type == "ReplicaFailure" && c.status == "True");
    let replica_failure = failure.map(|condition| condition.message).unwrap_or_default();
    let ready_replicas = status_count(object, "readyReplicas");
    manifest(object, |meta, body_json| Deployment { meta, body_json, ready_replicas, replica_failure })
}

fn status_count(object: &DynamicObject, field: &str) -> u32 {
    object.data["status"][field].as_u64().and_then(|number| number.try_into().ok()).unwrap_or(0)
}
