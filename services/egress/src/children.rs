//! The ClusterIP Service and the EndpointSlices that lead one Service into a group.

use serde_json::{Value, json};
use tailspan_children::naming;
use tailspan_formats::egress::HEALTH_PORT;
use tailspan_proto::{
    EgressEntry, Endpoint, EndpointSlice, Family, Kinded, ManagedService, Parent, Service, ServicePort,
};
use tailspan_reconcile::{IndexKey, Scope};
use tailspan_resources::names;

use crate::{endpoints::Contents, entry::health_port};

const HEALTH_PORT_NAME: &str = "tailscale-health-check";
const UNNAMED_PORT_NAME: &str = "tailscale-unnamed";

/// The name of the ClusterIP Service in the group that `service` names. One that was deleted, or has lost its
/// labels, may have had another name than a new one gets. Its slices still tell.
pub fn name(scope: &Scope, parent: &Parent, service: &Service, live: Option<&ManagedService>) -> String {
    if let Some(live) = live {
        return live.meta().name.clone();
    }
    let slices =
        scope.watching::<EndpointSlice>(|a, b| a.service != b.service).by(IndexKey::Parent(parent.clone()));
    let is_its = |slice: &&EndpointSlice| {
        slice.proxy_group == service.proxy_group
            && slice.meta().name == slice_name(&slice.service, slice.family())
    };
    let former = slices.into_iter().find(is_its).map(|slice| slice.service.clone());
    former.unwrap_or_else(|| naming::child_name(service.meta(), "egress", &service.proxy_group))
}

/// The name of a ClusterIP Service that takes the place of one whose first family is another.
pub fn replacement_name(service: &Service, family: Family) -> String {
    naming::child_name(service.meta(), &format!("egress-{}", family_name(family)), &service.proxy_group)
}

pub fn host(child_name: &str, scope: &Scope, cluster_domain: &str) -> String {
    format!("{child_name}.{}.svc.{cluster_domain}", scope.namespace())
}

/// Of several on one group, the one in use wins, then the oldest.
pub fn choose_cluster_ip<'a>(
    service: Option<&Service>,
    children: &[&'a ManagedService],
) -> Option<&'a ManagedService> {
    children.iter().copied().min_by_key(|child| {
        let meta = child.meta();
        (meta.deleting, !service.is_some_and(|service| service.points_at(meta)), meta.created)
    })
}

pub fn is_health(port: &ServicePort) -> bool {
    port.target_port == HEALTH_PORT
}

/// The ClusterIP Service's ports, for an entry that is current. Those that it has already keep their
/// places, and the health port is last.
pub fn ports(service: &Service, entry: &EgressEntry, live: Option<&ManagedService>) -> Vec<ServicePort> {
    let mapped = |port: &ServicePort| {
        let mapping =
            entry.ports.iter().find(|m| m.protocol == port.protocol && m.target_port == port.port)?;
        let name = if port.name.is_empty() { UNNAMED_PORT_NAME } else { &port.name };
        Some(ServicePort {
            name: name.to_owned(),
            target_port: mapping.match_port,
            node_port: 0,
            ..port.clone()
        })
    };
    let mut ports: Vec<_> = service.ports.iter().filter_map(mapped).collect();
    let held = live.map_or(&[][..], |child| &child.ports);
    ports.sort_by_key(|port| {
        held.iter().position(|h| h.target_port == port.target_port).unwrap_or(usize::MAX)
    });

    let mut names =
        (0..).map(|n| if n == 0 { HEALTH_PORT_NAME.to_owned() } else { format!("{HEALTH_PORT_NAME}-{n}") });
    let name = names.find(|name| ports.iter().all(|port| port.name != *name)).unwrap_or_default();
    let port = health_port(ports.iter().map(|port| port.port));
    ports.push(ServicePort {
        name,
        protocol: "TCP".to_owned(),
        port,
        target_port: HEALTH_PORT,
        node_port: 0,
    });
    ports
}

fn metadata(name: &str, parent: &Parent, group: &str) -> Value {
    let mut metadata = naming::child_metadata_json(name, parent);
    metadata["labels"][names::PROXY_GROUP] = json!(group);
    metadata["labels"][names::SERVICE_TYPE] = json!("egress");
    metadata
}

pub fn cluster_ip(name: &str, parent: &Parent, group: &str, ports: &[ServicePort]) -> Value {
    let port = |p: &ServicePort| json!({ "name": p.name, "protocol": p.protocol, "port": p.port, "targetPort": p.target_port });
    let spec =
        json!({ "type": "ClusterIP", "selector": null, "ports": ports.iter().map(port).collect::<Value>() });
    json!({ "metadata": metadata(name, parent, group), "spec": spec })
}

pub fn family_name(family: Family) -> &'static str {
    if family == Family::Ipv6 { "IPv6" } else { "IPv4" }
}

pub fn slice_name(child_name: &str, family: Family) -> String {
    format!("{child_name}-{}", family_name(family).to_ascii_lowercase())
}

pub fn slice_metadata(child: &ManagedService, parent: &Parent, family: Family) -> Value {
    let child_name = &child.meta().name;
    let mut metadata = metadata(&slice_name(child_name, family), parent, &child.proxy_group);
    metadata["labels"][names::SLICE_SERVICE] = json!(child_name);
    metadata["labels"]["endpointslice.kubernetes.io/managed-by"] = json!("tailscale.com");
    metadata
}

/// A slice's `ports` and `endpoints`.
pub fn slice_body(Contents { ports, endpoints, .. }: &Contents) -> Value {
    let port =
        |port: &ServicePort| json!({ "name": port.name, "protocol": port.protocol, "port": port.port });
    let endpoint = |endpoint: &Endpoint| {
        let conditions = json!({ "ready": true, "serving": true, "terminating": false });
        json!({ "addresses": endpoint.addresses, "hostname": endpoint.hostname, "conditions": conditions })
    };
    json!({
        "ports": ports.iter().map(port).collect::<Value>(),
        "endpoints": endpoints.iter().map(endpoint).collect::<Value>(),
    })
}
