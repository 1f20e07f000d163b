//! The ClusterIP Service and the EndpointSlices that lead one Service into a group.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1 as core;
use k8s_openapi::api::discovery::v1 as discovery;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use tailspan_children::naming::{child_metadata, child_name, insert};
use tailspan_children::parts;
use tailspan_formats::egress::HEALTH_PORT;
use tailspan_proto::{
    EgressEntry, Endpoint, EndpointSlice, Family, Kinded, ManagedService, Parent, Service, ServicePort,
};
use tailspan_reconcile::{IndexKey, Scope};
use tailspan_resources::names;

const HEALTH_PORT_NAME: &str = "tailscale-health-check";
const UNNAMED_PORT_NAME: &str = "tailscale-unnamed";

/// A Service's ClusterIP Service in one group, which has a name before it exists.
pub struct ClusterIp<'a> {
    pub name: String,
    pub live: Option<&'a ManagedService>,
}

impl<'a> ClusterIp<'a> {
    pub fn of(live: &'a ManagedService) -> Self {
        Self { name: live.meta().name.clone(), live: Some(live) }
    }

    /// Chooses among the `children` that `parent` has in `group`: the one in use wins, then the oldest.
    pub fn choose(scope: &Scope, parent: &Parent, group: &str, children: &[&'a ManagedService]) -> Self {
        if let [only] = children {
            return Self::of(only);
        }
        let service = scope.get::<Service>(&parent.namespace, &parent.name);
        let service = service.filter(|service| service.target.is_some() && service.proxy_group == group);
        let best = children.iter().copied().min_by_key(|child| {
            let meta = child.meta();
            (meta.deleting, !service.is_some_and(|service| service.points_at(meta)), meta.created)
        });
        best.map(Self::of).unwrap_or_else(|| {
            // One that was deleted, or has lost its labels, may have had another name than a new one gets.
            let slices =
                scope.select(owner_of_slice).children_among(parent, &IndexKey::EgressGroup(group.to_owned()));
            let former = slices.into_iter().flatten().next();
            let fresh = || service.map(|service| child_name(service.meta(), "egress", group));
            let name = former.map(str::to_owned).or_else(fresh);
            Self { name: name.unwrap_or_default(), live: None }
        })
    }

    pub fn ports(&self) -> &'a [ServicePort] {
        self.live.map_or(&[], |live| &live.ports)
    }
}

/// The ClusterIP Service of a slice that is named as ours are.
fn owner_of_slice(slice: &EndpointSlice) -> Option<&str> {
    (slice.meta().name == slice_name(&slice.service, slice.family())).then_some(&slice.service)
}

/// The name of a ClusterIP Service that takes the place of one whose first family is another.
pub fn replacement_name(service: &Service, family: Family) -> String {
    child_name(service.meta(), &format!("egress-{}", family_name(family)), &service.proxy_group)
}

pub fn host(child_name: &str, scope: &Scope, cluster_domain: &str) -> String {
    format!("{child_name}.{}.svc.{cluster_domain}", scope.namespace())
}

pub fn is_health(port: &ServicePort) -> bool {
    port.target_port == HEALTH_PORT
}

/// The number of the ClusterIP Service's health port: the first from the usual one that the user leaves free.
pub fn health_port(user_ports: &[ServicePort]) -> u32 {
    let taken: BTreeSet<u32> = user_ports.iter().map(|port| port.port).collect();
    (HEALTH_PORT..).find(|port| !taken.contains(port)).unwrap_or(HEALTH_PORT)
}

/// The ClusterIP Service's ports, for an entry that is current. The `live` ones keep their places, and the
/// health port is last.
pub fn ports(service: &Service, entry: &EgressEntry, live: &[ServicePort]) -> Vec<ServicePort> {
    let mapped = |port: &ServicePort| {
        let mapping =
            entry.ports.iter().find(|m| m.protocol == port.protocol && m.target_port == port.port)?;
        let name = if port.name.is_empty() { UNNAMED_PORT_NAME } else { &port.name }.to_owned();
        Some(ServicePort { name, target_port: mapping.match_port, node_port: 0, ..port.clone() })
    };
    let mut ports: Vec<_> = service.ports.iter().filter_map(mapped).collect();
    ports.sort_by_key(|port| {
        live.iter().position(|l| l.target_port == port.target_port).unwrap_or(usize::MAX)
    });

    let mut names =
        (0..).map(|n| if n == 0 { HEALTH_PORT_NAME.to_owned() } else { format!("{HEALTH_PORT_NAME}-{n}") });
    let name = names.find(|name| ports.iter().all(|port| port.name != *name)).unwrap_or_default();
    let (port, protocol) = (health_port(&ports), "TCP".to_owned());
    ports.push(ServicePort { name, protocol, port, target_port: HEALTH_PORT, node_port: 0 });
    ports
}

fn metadata(name: &str, parent: &Parent, group: &str) -> ObjectMeta {
    let mut metadata = child_metadata(name, parent);
    insert(&mut metadata.labels, [(names::PROXY_GROUP, group), (names::SERVICE_TYPE, "egress")]);
    metadata
}

pub fn service_manifest(name: &str, parent: &Parent, group: &str, ports: &[ServicePort]) -> core::Service {
    let port = |it: &ServicePort| {
        parts::service_port(&it.name, &it.protocol, it.port.cast_signed(), it.target_port.cast_signed())
    };
    let (type_, ports) = (Some("ClusterIP".into()), Some(ports.iter().map(port).collect()));
    parts::service(metadata(name, parent, group), core::ServiceSpec { type_, ports, ..Default::default() })
}

pub fn family_name(family: Family) -> &'static str {
    if family == Family::Ipv6 { "IPv6" } else { "IPv4" }
}

pub fn slice_name(child_name: &str, family: Family) -> String {
    format!("{child_name}-{}", family_name(family).to_ascii_lowercase())
}

pub fn slice_manifest(
    (child, parent): (&ManagedService, &Parent),
    family: Family,
    ports: &[ServicePort],
    endpoints: &[Endpoint],
) -> discovery::EndpointSlice {
    let child_name = &child.meta().name;
    let mut metadata = metadata(&slice_name(child_name, family), parent, &child.proxy_group);
    let manager = ("endpointslice.kubernetes.io/managed-by", "tailscale.com");
    insert(&mut metadata.labels, [(names::SLICE_SERVICE, child_name), manager]);
    let port = |port: &ServicePort| discovery::EndpointPort {
        name: Some(port.name.clone()),
        protocol: Some(port.protocol.clone()),
        port: Some(port.port.cast_signed()),
        app_protocol: None,
    };
    let ready =
        discovery::EndpointConditions { ready: Some(true), serving: Some(true), terminating: Some(false) };
    let endpoint = |endpoint: &Endpoint| discovery::Endpoint {
        addresses: endpoint.addresses.clone(),
        hostname: Some(endpoint.hostname.clone()),
        conditions: Some(ready.clone()),
        ..Default::default()
    };
    let (ports, endpoints) =
        (Some(ports.iter().map(port).collect()), endpoints.iter().map(endpoint).collect());
    discovery::EndpointSlice { metadata, address_type: family_name(family).to_owned(), ports, endpoints }
}
