//! A Service's entry in its group's ConfigMap: its key, whose it is, and whether there is room for it.

use std::collections::{BTreeMap, BTreeSet};

use tailspan_formats::egress::HEALTH_PORT;
use tailspan_proto::{
    EgressConfig, EgressEntry, EgressReport, Family, ManagedService, Parent, Service, Target,
};

/// A ConfigMap and a Secret hold 1 MiB each, and the Secret also has the proxy's identity.
pub const MAX_WEIGHT: u64 = 1_000_000;

/// Under nftables a key names a chain, beside this one of tailscaled's own.
const RESERVED_KEY: &str = "ts-postrouting";
const LOOKUP_SUFFIX: &str = ".lookup";

/// The keys that a Service's entry can have.
#[derive(Clone)]
pub struct Keys {
    /// The one that Tailscale's operator uses. It is the same for `a-b/c` and `a/b-c`.
    pub usual: String,
    /// No name has an underscore, so this one is unique.
    pub spare: String,
    /// Of the entry without ports through which the proxies resolve its name.
    pub lookup: String,
}

impl Keys {
    pub fn of(service: &Parent) -> Self {
        let Parent { namespace, name, .. } = service;
        let spare = format!("{namespace}_{name}");
        Self { usual: format!("{namespace}-{name}"), lookup: format!("{spare}{LOOKUP_SUFFIX}"), spare }
    }

    pub fn all(&self) -> [&String; 3] {
        [&self.lookup, &self.spare, &self.usual]
    }

    pub fn for_new_entry(&self, is_taken: impl Fn(&str) -> bool) -> &str {
        if self.usual == RESERVED_KEY || is_taken(&self.usual) { &self.spare } else { &self.usual }
    }

    /// The namespaces and names of the Services that could have `key`.
    pub fn candidates(key: &str) -> Vec<(&str, &str)> {
        let key = key.strip_suffix(LOOKUP_SUFFIX).unwrap_or(key);
        let separator = if key.contains('_') { '_' } else { '-' };
        let splits = key.match_indices(separator).map(|(at, _)| (&key[..at], &key[at + 1..]));
        splits
            .filter(|(namespace, name)| {
                [namespace, name].iter().all(|part| tailspan_normalize::is_dns_label(part))
            })
            .collect()
    }

    pub fn differ<T: PartialEq>(&self, a: &BTreeMap<String, T>, b: &BTreeMap<String, T>) -> bool {
        self.all().into_iter().any(|key| a.get(key) != b.get(key))
    }

    /// The Service's entry. One under the usual key may be a namesake's: it is ours if it names our
    /// ClusterIP Service in its health URL, or shares a match port with it.
    pub fn find<'c>(
        &self,
        config: &'c EgressConfig,
        child_name: &str,
        child: Option<&ManagedService>,
    ) -> Option<(&'c String, &'c EgressEntry)> {
        let is_ours = |entry: &EgressEntry| {
            let host = entry.health_url.trim_start_matches("http://").split('.').next();
            let mut held = child.iter().flat_map(|child| &child.ports);
            host == Some(child_name)
                || held.any(|port| entry.ports.iter().any(|p| p.match_port == port.target_port))
        };
        let usual = || config.entries.get_key_value(&self.usual).filter(|(_, entry)| is_ours(entry));
        config.entries.get_key_value(&self.spare).or_else(usual)
    }
}

pub fn same_target(a: &Option<Target>, b: &Option<Target>) -> bool {
    a == b || a.as_ref().map(Target::canonical) == b.as_ref().map(Target::canonical)
}

/// Whether the entry has `target` and the Service's ports.
pub fn is_current(entry: &EgressEntry, service: &Service, target: &Option<Target>) -> bool {
    let held: BTreeSet<_> = entry.ports.iter().map(|port| (&port.protocol, port.target_port)).collect();
    let wanted: BTreeSet<_> = service.ports.iter().map(|port| (&port.protocol, port.port)).collect();
    same_target(&entry.target, target)
        && held == wanted
        && entry.ports.iter().all(|port| port.match_port != HEALTH_PORT)
}

/// Whether a ConfigMap of `weight` can take an entry of `new` bytes in place of one of `old`.
pub fn has_room(weight: u64, old: u64, new: u64) -> bool {
    new <= old || weight + new - old <= MAX_WEIGHT
}

/// A target of a family in which the proxies have no tailnet address would end them all.
pub fn lacked_family(service: &Service, reports: &[&EgressReport]) -> Option<Family> {
    let family = Family::of(&service.target.as_ref()?.ip);
    (family != Family::Unspecified && lacks_family(family, reports)).then_some(family)
}

pub fn lacks_family(family: Family, reports: &[&EgressReport]) -> bool {
    reports.iter().any(|report| !report.device_ips.is_empty() && family.pick(&report.device_ips).is_none())
}

/// The number of the ClusterIP Service's health port: the first from the usual one that the user leaves free.
pub fn health_port(user_ports: impl Iterator<Item = u32>) -> u32 {
    let taken: BTreeSet<u32> = user_ports.collect();
    (HEALTH_PORT..).find(|port| !taken.contains(port)).unwrap_or(HEALTH_PORT)
}

/// The entry for a Service, with match ports of 0.
pub fn draft(service: &Service, target: &Option<Target>, host: &str) -> EgressEntry {
    let mapping = |port: &tailspan_proto::ServicePort| tailspan_proto::PortMapping {
        protocol: port.protocol.clone(),
        match_port: 0,
        target_port: port.port,
    };
    EgressEntry {
        target: target.clone(),
        ports: service.ports.iter().map(mapping).collect(),
        health_url: format!(
            "http://{host}:{}/healthz",
            health_port(service.ports.iter().map(|port| port.port))
        ),
    }
}
