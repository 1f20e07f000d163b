//! Decides what one EndpointSlice holds: only Pods that say they forward, and only ports that they all do.

use tailspan_proto::{Endpoint, Family, ForwardedEntry, ServicePort, Target};

use crate::children::is_health;
use crate::entry::same_target;
use crate::group::{PodState, Proxies};

/// A Pod of the group, and what it says about one Service.
#[derive(Clone, Copy)]
pub struct Proxy<'a> {
    pub pod: PodState<'a>,
    reported_ips: &'a [String],
    /// Absent unless the report has the Service's target.
    pub forwarded: Option<&'a ForwardedEntry>,
    /// What the report has in its place, for another target.
    outdated: Option<&'a ForwardedEntry>,
    shared_ports: &'a [u32],
}

/// Pairs each Pod with its report on the entry under `key`. `targets` are those that count; with none, any does.
pub fn proxies<'a>(group: &Proxies<'a>, key: Option<&str>, targets: &[&Option<Target>]) -> Vec<Proxy<'a>> {
    let proxy = |pod: &PodState<'a>| {
        let report = group.report_of(pod);
        let entry = report.and_then(|report| report.entries.matching(key).next());
        let forwarded =
            entry.filter(|f| targets.is_empty() || targets.iter().any(|t| same_target(t, &f.target)));
        Proxy {
            pod: *pod,
            reported_ips: report.map_or(&[], |report| report.pod_ips),
            forwarded,
            outdated: entry.filter(|_| forwarded.is_none()),
            shared_ports: report.map_or(&[], |report| report.shared_ports),
        }
    };
    group.pods.iter().map(proxy).collect()
}

impl Proxy<'_> {
    /// The Pod's address in `family`, if traffic that is sent there can reach the target.
    fn address(&self, family: Family) -> Option<&str> {
        let address = family.pick(self.pod.ips).filter(|_| !self.pod.deleting)?;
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
    pub family: Family,
    /// In a slice, `port` is the Service's target port.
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
    let able: Vec<_> = proxies.iter().copied().filter(|p| p.pod.can_serve && has_address(p)).collect();
    if !able.is_empty() {
        return able;
    }
    let listed = proxies.iter().copied().filter(|p| live.iter().any(|e| e.hostname == p.pod.uid));
    let as_before = listed.clone().filter(|p| p.pod.can_serve).map(|p| Proxy { forwarded: p.outdated, ..p });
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
    Contents { family, ports: ports.into_iter().map(slice_port).collect(), endpoints, holds_back_ports }
}

pub fn slice_port(port: &ServicePort) -> ServicePort {
    ServicePort { port: port.target_port, target_port: 0, ..port.clone() }
}

fn serving(family: Family, proxies: &[Proxy], ports: &[&ServicePort]) -> Vec<Endpoint> {
    let endpoint = |proxy: &Proxy| {
        let address = proxy.address(family).filter(|_| ports.iter().all(|port| proxy.forwards(port)))?;
        Some(Endpoint {
            addresses: vec![address.to_owned()],
            hostname: proxy.pod.uid.to_owned(),
            ready: true,
        })
    };
    proxies.iter().filter_map(endpoint).collect()
}
