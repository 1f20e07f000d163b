//! Decides what one EndpointSlice holds: only Pods that say they forward, and only ports that they all do.

use tailspan_proto::{Endpoint, Family, ForwardedEntry, Kinded, Pod, ServicePort};

use crate::children::is_health;

/// A Pod of the group, and what it says about one Service.
#[derive(Clone, Copy)]
pub struct Proxy<'a> {
    pub pod: &'a Pod,
    /// The addresses that the Pod had when it reported.
    pub reported_ips: &'a [String],
    /// Absent unless the report has the Service's target.
    pub forwarded: Option<&'a ForwardedEntry>,
    /// What the report has in its place, for another target.
    pub outdated: Option<&'a ForwardedEntry>,
    /// Match ports for which the proxy has several rules, so that they may lead to the wrong target.
    pub shared_ports: &'a [u32],
}

impl Proxy<'_> {
    /// The Pod's address in `family`, if traffic that is sent there can reach the target.
    fn address(&self, family: Family) -> Option<&str> {
        let address = family.pick(&self.pod.ips).filter(|_| !self.pod.meta().deleting)?;
        (self.reported_address(family) == Some(address)).then_some(address)
    }

    /// The address at which the proxy says that it forwards in `family`. Under iptables it says so of IPv6
    /// too, but its rules lead nowhere.
    pub fn reported_address(&self, family: Family) -> Option<&str> {
        family.pick(&self.forwarded?.target_ips)?;
        family.pick(self.reported_ips).filter(|_| !(self.pod.uses_iptables && family == Family::Ipv6))
    }

    fn forwards(&self, port: &ServicePort) -> bool {
        let mappings = self.forwarded.iter().flat_map(|forwarded| &forwarded.ports);
        let mut mappings = mappings.filter(|mapping| !self.shared_ports.contains(&mapping.match_port));
        is_health(port)
            || mappings.any(|m| {
                (&m.protocol, m.match_port, m.target_port) == (&port.protocol, port.target_port, port.port)
            })
    }
}

pub struct Contents {
    /// As a slice has them: `port` is the Service's target port.
    pub ports: Vec<ServicePort>,
    pub endpoints: Vec<Endpoint>,
    /// Some of the Service's ports are left out for now.
    pub holds_back_ports: bool,
}

/// The proxies from which a slice's endpoints are chosen: those that can serve and have the target. If there
/// is none, the `live` endpoints stay. While they have the former target, that lasts until `gives_up` says so.
/// While they only seem unable to serve, it has no end, as they may still forward and nothing else does.
pub fn candidates<'a>(
    family: Family,
    live: &[Endpoint],
    proxies: &[Proxy<'a>],
    gives_up: impl FnOnce() -> bool,
) -> Vec<Proxy<'a>> {
    let has_address = |proxy: &Proxy| proxy.address(family).is_some();
    let able: Vec<_> = proxies.iter().copied().filter(|p| p.pod.can_serve() && has_address(p)).collect();
    if !able.is_empty() {
        return able;
    }
    let listed = proxies.iter().copied().filter(|p| live.iter().any(|e| e.hostname == p.pod.meta().uid));
    let as_before =
        listed.clone().filter(|p| p.pod.can_serve()).map(|p| Proxy { forwarded: p.outdated, ..p });
    let as_before: Vec<_> = as_before.filter(|proxy| has_address(proxy)).collect();
    if as_before.is_empty() || gives_up() { listed.collect() } else { as_before }
}

/// `wanted` are the ClusterIP Service's ports, and `live` the slice's. A new port is held back until all
/// endpoints forward it, so that the old ports keep flowing, or until `gives_up_on_laggards` says so.
pub fn contents(
    family: Family,
    wanted: &[ServicePort],
    live: &[ServicePort],
    proxies: &[Proxy],
    gives_up_on_laggards: impl FnOnce() -> bool,
) -> Contents {
    let is_live =
        |port: &&ServicePort| live.iter().any(|l| l.protocol == port.protocol && l.port == port.target_port);
    let all: Vec<_> = wanted.iter().collect();
    let established: Vec<_> = wanted.iter().filter(|port| is_health(port) || is_live(port)).collect();
    let (for_all, for_established) = (serving(family, proxies, &all), serving(family, proxies, &established));

    let has_traffic_to_keep = established.iter().any(|port| !is_health(port)) && for_established != for_all;
    let holds_back_ports = has_traffic_to_keep && (for_all.is_empty() || !gives_up_on_laggards());
    let (ports, endpoints) = if holds_back_ports { (established, for_established) } else { (all, for_all) };
    Contents { ports: ports.into_iter().map(slice_port).collect(), endpoints, holds_back_ports }
}

pub fn slice_port(port: &ServicePort) -> ServicePort {
    ServicePort { port: port.target_port, target_port: 0, ..port.clone() }
}

fn serving(family: Family, proxies: &[Proxy], ports: &[&ServicePort]) -> Vec<Endpoint> {
    let endpoint = |proxy: &Proxy| {
        let address = proxy.address(family).filter(|_| ports.iter().all(|port| proxy.forwards(port)))?;
        Some(Endpoint {
            addresses: vec![address.to_owned()],
            hostname: proxy.pod.meta().uid.clone(),
            ready: true,
        })
    };
    proxies.iter().filter_map(endpoint).collect()
}
