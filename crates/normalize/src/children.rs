//! EndpointSlices, and the children that travel as manifests.

use k8s_openapi::api::discovery::v1 as discovery;
use kube::core::DynamicObject;
use tailspan_proto::{
    Deployment, DisruptionBudget, Endpoint, EndpointSlice, Family, Object, Role, RoleBinding, ServiceAccount,
    ServiceMonitor, ServicePort, StatefulSet,
};
use tailspan_resources::names;

use crate::{
    Resource, Result,
    common::{body_json, child_meta, conditions, count, is_managed, label, part},
};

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

pub fn manifest(resource: Resource, object: &DynamicObject) -> Option<Object> {
    let name = object.metadata.name.as_deref().unwrap_or_default();
    let is_shared_account = resource == Resource::ServiceAccount
        && [names::AUTH_PROXY_ACCOUNT, names::SHARED_PROXY_ACCOUNT].contains(&name);
    if !is_managed(object) && !is_shared_account {
        return None;
    }
    let (meta, body_json) = (Some(child_meta(object)), body_json(object));
    let status = |field| object.data["status"][field].as_u64().and_then(|n| n.try_into().ok()).unwrap_or(0);
    let ready_replicas = status("readyReplicas");
    Some(match resource {
        Resource::StatefulSet => StatefulSet {
            meta,
            body_json,
            replicas: status("replicas"),
            ready_replicas,
            revision: revision(object),
        }
        .into(),
        Resource::Deployment => {
            let failure =
                conditions(object).into_iter().find(|c| c.r#type == "ReplicaFailure" && c.status == "True");
            let replica_failure = failure.map(|condition| condition.message).unwrap_or_default();
            Deployment { meta, body_json, ready_replicas, replica_failure }.into()
        }
        Resource::ServiceAccount => ServiceAccount { meta, body_json }.into(),
        Resource::Role => Role { meta, body_json }.into(),
        Resource::RoleBinding => RoleBinding { meta, body_json }.into(),
        Resource::DisruptionBudget => DisruptionBudget { meta, body_json }.into(),
        Resource::ServiceMonitor => ServiceMonitor { meta, body_json }.into(),
        _ => return None,
    })
}

fn revision(stateful_set: &DynamicObject) -> String {
    let status = &stateful_set.data["status"];
    let is_current = status["observedGeneration"].as_i64() == stateful_set.metadata.generation;
    status["updateRevision"].as_str().filter(|_| is_current).unwrap_or_default().to_owned()
}
