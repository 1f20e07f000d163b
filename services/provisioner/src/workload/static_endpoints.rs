//! Static endpoints: a NodePort for each proxy, advertised at the external addresses of two Nodes.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::ops::RangeInclusive;

use k8s_openapi::api::core::v1 as core;
use tailspan_children::naming::map;
use tailspan_children::parts::{service, service_port};
use tailspan_proto::{Backend, ManagedService, Node};
use tailspan_reconcile::{IndexKey, Scope};
use tailspan_resources::NodePortEndpoints;

use super::Workload;
use super::spec::StaticEndpoint;

const ENDPOINTS_PER_PROXY: usize = 2;
/// tailscaled's usual port.
pub const LISTEN_PORT: u16 = 41641;

/// Gives the workload the endpoints that its class asks for. An error completes the sentence "The class ...".
pub fn allocate(scope: &Scope, workload: &mut Workload) -> Result<(), String> {
    let Some(class) = workload.class.static_endpoints() else { return Ok(()) };
    let addresses = node_addresses(&scope.all(), class)?;
    let live_port = |ordinal| scope.child::<ManagedService>(&service_name(workload, ordinal))?.ports.first();
    let live: Vec<_> = (0..workload.replicas).map(live_port).collect();
    let current: Vec<_> = live.iter().map(|port| u16::try_from((*port)?.node_port).ok()).collect();
    let ports = node_ports(&current, &workload.class.node_ports(), || taken_ports(scope))?;
    let endpoints = workload.replicas().zip(ports).map(|(replica, node_port)| StaticEndpoint {
        node_port,
        addresses: choose(&addresses, node_port, &replica.live_config().static_endpoints),
    });
    workload.static_endpoints = endpoints.collect();
    workload.listen_port =
        live.iter().flatten().find_map(|port| port.port.try_into().ok()).or(Some(LISTEN_PORT));
    Ok(())
}

pub fn services(workload: &Workload) -> Vec<core::Service> {
    let Some(listen_port) = workload.listen_port else { return Vec::new() };
    let for_replica = |(ordinal, endpoint): (u32, &StaticEndpoint)| {
        let port = service_port("static-endpoint-port", "UDP", listen_port.into(), listen_port.into());
        let spec = core::ServiceSpec {
            type_: Some("NodePort".to_owned()),
            selector: Some(map([("statefulset.kubernetes.io/pod-name", &workload.pod_name(ordinal))])),
            ports: Some(vec![core::ServicePort { node_port: Some(endpoint.node_port.into()), ..port }]),
            ..Default::default()
        };
        service(workload.metadata(&service_name(workload, ordinal)), spec)
    };
    (0..).zip(&workload.static_endpoints).map(for_replica).collect()
}

fn service_name(workload: &Workload, ordinal: u32) -> String {
    format!("{}-nodeport", workload.pod_name(ordinal))
}

fn taken_ports(scope: &Scope) -> BTreeSet<u32> {
    let ours = scope.by::<ManagedService>(IndexKey::NodePort).into_iter().flat_map(|service| &service.ports);
    let users = scope.by::<Backend>(IndexKey::NodePort).into_iter().flat_map(|service| &service.ports);
    ours.chain(users).map(|port| port.node_port).collect()
}

/// One port for each entry of `current`, which holds the port that each replica has now.
///
/// `taken` is asked only if a port must be chosen.
fn node_ports(
    current: &[Option<u16>],
    ranges: &[RangeInclusive<i64>],
    taken: impl FnOnce() -> BTreeSet<u32>,
) -> Result<Vec<u16>, String> {
    let allowed = |port: &u16| ranges.iter().any(|range| range.contains(&i64::from(*port)));
    let kept: Vec<_> = current.iter().map(|port| port.filter(allowed)).collect();
    let taken = if kept.contains(&None) { taken() } else { BTreeSet::new() };
    let candidates = ranges.iter().cloned().flatten().filter_map(|port| u16::try_from(port).ok());
    let mut free =
        candidates.filter(|port| !taken.contains(&u32::from(*port)) && !kept.contains(&Some(*port)));
    let ports: Option<Vec<_>> = kept.iter().map(|port| port.or_else(|| free.next())).collect();
    ports.ok_or_else(|| {
        format!(
            "has too few free ports for {} replicas; add to staticEndpoints.nodePort.ports",
            current.len()
        )
    })
}

/// The external addresses of the Nodes that the class selects.
fn node_addresses(nodes: &[&Node], class: &NodePortEndpoints) -> Result<Vec<String>, String> {
    let selected = |node: &&&Node| {
        class
            .selector
            .iter()
            .all(|(key, value)| node.meta.as_ref().and_then(|meta| meta.labels.get(key)) == Some(value))
    };
    let nodes: Vec<_> = nodes.iter().filter(selected).collect();
    let addresses: Vec<_> = nodes.iter().flat_map(|node| node.external_ips.iter().cloned()).collect();
    match (nodes.is_empty(), addresses.is_empty()) {
        (true, _) => {
            Err("selects no Node; change staticEndpoints.nodePort.selector, or label a Node".to_owned())
        }
        (_, true) => {
            Err("selects no Node with an ExternalIP address, which static endpoints need".to_owned())
        }
        _ => Ok(addresses),
    }
}

/// Endpoints that are still good stay as they are, so that a new Node changes nothing.
fn choose(addresses: &[String], port: u16, current: &[String]) -> Vec<String> {
    let possible =
        addresses.iter().filter_map(|ip| Some(SocketAddr::new(ip.parse().ok()?, port).to_string()));
    let possible: Vec<_> = possible.collect();
    let mut seen = BTreeSet::new();
    let preferred = current.iter().filter(|endpoint| possible.contains(endpoint)).chain(&possible);
    preferred.filter(|endpoint| seen.insert(*endpoint)).take(ENDPOINTS_PER_PROXY).cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn strings(items: &[&str]) -> Vec<String> {
        items.iter().map(ToString::to_string).collect()
    }

    #[test]
    fn a_port_is_kept_while_it_is_in_range() {
        let ports = node_ports(&[Some(31000), None, Some(30001)], &[30000..=30005], || [30000].into());
        assert_eq!(ports.unwrap(), [30002, 30003, 30001]);
    }

    #[test]
    fn too_few_ports_is_said() {
        assert!(node_ports(&[None, None], &[30000..=30000], BTreeSet::new).unwrap_err().contains("too few"));
    }

    #[test]
    fn endpoints_in_use_are_preferred() {
        let addresses = strings(&["192.0.2.1", "192.0.2.2", "2001:db8::3"]);
        let current = strings(&["[2001:db8::3]:30000", "192.0.2.9:30000"]);
        assert_eq!(choose(&addresses, 30000, &current), ["[2001:db8::3]:30000", "192.0.2.1:30000"]);
    }
}
