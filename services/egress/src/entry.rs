//! A Service's entry in its group's ConfigMap: its key, whose it is, and whether there is room for it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tailspan_formats::egress::HEALTH_PORT;
use tailspan_normalize::{canonical_target, is_dns_label};
use tailspan_proto::{
    AllowedClients, EgressEntry, ForwardedEntry, Kinded, Parent, PortMapping, Service, ServicePort, Target,
};
use tailspan_resources::policy::target_name;

use crate::children::{ClusterIp, health_port};

/// A ConfigMap and a Secret hold 1 MiB each, and the Secret also has the proxy's identity.
pub const MAX_WEIGHT: u64 = 1_000_000;

/// Under nftables a key names a chain, beside this one of tailscaled's own.
const RESERVED_KEY: &str = "ts-postrouting";
const LOOKUP_SUFFIX: &str = ".lookup";

/// All of a user's Service on which its entry depends.
#[derive(Clone, Copy, PartialEq)]
pub struct Request<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
    pub group: &'a str,
    pub target: &'a Option<Target>,
    pub ports: &'a [ServicePort],
    pub clients: Option<&'a AllowedClients>,
    pub is_valid: bool,
    pub deleting: bool,
}

pub fn request(service: &Service) -> Request<'_> {
    let (meta, Service { proxy_group: group, target, ports, errors, .. }) = (service.meta(), service);
    let (namespace, name, deleting) = (&meta.namespace, &meta.name, meta.deleting);
    let (clients, is_valid) = (service.clients.as_ref(), errors.is_empty());
    Request { namespace, name, group, target, ports, clients, is_valid, deleting }
}

impl Request<'_> {
    /// The entry with `target`, and with match ports of 0. `host` is that of the ClusterIP Service.
    pub fn draft(&self, target: &Option<Target>, host: &str) -> EgressEntry {
        let mapping = |p: &ServicePort| PortMapping {
            protocol: p.protocol.clone(),
            match_port: 0,
            target_port: p.port,
        };
        let health_url = format!("http://{host}:{}/healthz", health_port(self.ports));
        EgressEntry { target: target.clone(), ports: self.ports.iter().map(mapping).collect(), health_url }
    }

    /// Whether `entry` has `target` and the Service's ports.
    pub fn is_met_by(&self, entry: &EgressEntry, target: &Option<Target>) -> bool {
        let held: BTreeSet<_> = entry.ports.iter().map(|port| (&port.protocol, port.target_port)).collect();
        let wanted: BTreeSet<_> = self.ports.iter().map(|port| (&port.protocol, port.port)).collect();
        same_target(&entry.target, target)
            && held == wanted
            && entry.ports.iter().all(|port| port.match_port != HEALTH_PORT)
    }
}

/// The keys that a Service's entry can have.
pub struct Keys {
    /// The one that Tailscale's operator uses. It is the same for `a-b/c` and `a/b-c`.
    pub usual: String,
    /// No name has an underscore, so this one is unique.
    pub spare: String,
    /// The key of the entry without ports through which the proxies resolve the Service's target.
    pub lookup: String,
}

impl Keys {
    pub fn of(service: &Parent) -> Arc<Self> {
        let Parent { namespace, name, .. } = service;
        let spare = format!("{namespace}_{name}");
        let (usual, lookup) = (format!("{namespace}-{name}"), format!("{spare}{LOOKUP_SUFFIX}"));
        Arc::new(Self { usual, spare, lookup })
    }

    pub fn for_new_entry(&self, is_taken: impl Fn(&str) -> bool) -> &str {
        if self.usual == RESERVED_KEY || is_taken(&self.usual) { &self.spare } else { &self.usual }
    }

    /// The namespaces and names of the Services that could have `key`.
    pub fn candidates(key: &str) -> impl Iterator<Item = (&str, &str)> {
        let key = key.strip_suffix(LOOKUP_SUFFIX).unwrap_or(key);
        let separator = if key.contains('_') { '_' } else { '-' };
        let splits = key.match_indices(separator).map(|(at, _)| (&key[..at], &key[at + 1..]));
        splits.filter(|(namespace, name)| is_dns_label(namespace) && is_dns_label(name))
    }

    pub fn pick<'a, T>(self: &Arc<Self>, all: &'a BTreeMap<String, T>) -> Entries<'a, T> {
        Entries { keys: self.clone(), all }
    }
}

/// An entry with its key.
pub type Keyed<'a, T = EgressEntry> = (&'a String, &'a T);

/// What a ConfigMap or a report has under one Service's [`Keys`]. Most plans need one, so none is found ahead.
pub struct Entries<'a, T> {
    keys: Arc<Keys>,
    all: &'a BTreeMap<String, T>,
}

impl<T: PartialEq> PartialEq for Entries<'_, T> {
    fn eq(&self, other: &Self) -> bool {
        let Keys { usual, spare, lookup } = &*self.keys;
        [usual, spare, lookup].into_iter().all(|key| self.all.get(key) == other.all.get(key))
    }
}

impl<'a, T> Entries<'a, T> {
    pub fn lookup(&self) -> Option<Keyed<'a, T>> {
        self.all.get_key_value(&self.keys.lookup)
    }

    /// The entry under `key` or, without one, under any key but the look-up's.
    pub fn matching(&self, key: Option<&str>) -> impl Iterator<Item = &'a T> {
        let own = [&self.keys.spare, &self.keys.usual].into_iter();
        own.filter(move |own| key.is_none_or(|key| key == *own)).filter_map(|own| self.all.get(own))
    }
}

impl<'a> Entries<'a, EgressEntry> {
    /// The Service's entry. One under the usual key may be another Service's: it is this one's if it names
    /// `child` in its health URL, or shares a match port with it.
    pub fn own(&self, child: &ClusterIp) -> Option<Keyed<'a>> {
        let leads_to_child = |(_, entry): &Keyed| {
            entry.health_url.trim_start_matches("http://").split('.').next() == Some(&child.name)
                || child
                    .ports()
                    .iter()
                    .any(|port| entry.ports.iter().any(|p| p.match_port == port.target_port))
        };
        let Keys { spare, usual, .. } = &*self.keys;
        self.all.get_key_value(spare).or_else(|| self.all.get_key_value(usual).filter(leads_to_child))
    }
}

pub fn same_target(a: &Option<Target>, b: &Option<Target>) -> bool {
    a == b || a.as_ref().map(canonical_target) == b.as_ref().map(canonical_target)
}

/// The target's name, if a proxy has found no address for it.
pub fn unresolved_name(forwarded: &ForwardedEntry) -> Option<&str> {
    target_name(&forwarded.target).filter(|_| forwarded.target_ips.is_empty())
}

/// Whether a ConfigMap of `weight` can take an entry of `new` bytes in place of one of `old`.
pub fn has_room(weight: u64, old: u64, new: u64) -> bool {
    new <= old || weight + new - old <= MAX_WEIGHT
}
