//! Where a valid Service stands with its group's ConfigMap: it has its entry, or why not.

use tailspan_proto::{EgressConfig, EgressEntry, ManagedService, Parent, Service, Target};
use tailspan_reconcile::Scope;
use tailspan_resources::names;

use crate::{
    entry::{self, Keys},
    firewall::{Firewalls, Forwarding},
    path,
    status::Configured,
};

pub enum Standing<'a> {
    /// The key, and the entry.
    Current(&'a str, &'a EgressEntry),
    /// The entry is about to have this target, or to go.
    Changing(Configured, Option<Target>),
    /// The entry stays as it was, if there is one.
    Refused(&'static str, String),
    /// Another mapping has one of its match ports.
    SharesAPort(String),
}

/// The group's ConfigMap and the Service's entry in it. Only a change that concerns the entry wakes the key.
pub fn find<'a>(
    scope: &Scope<'a>,
    parent: &Parent,
    group: &str,
    (child_name, child): (&str, Option<&ManagedService>),
) -> Option<(&'a String, &'a EgressEntry)> {
    let keys = Keys::of(parent);
    let watched = keys.clone();
    let configs = scope.watching::<EgressConfig>(move |a, b| {
        a.shared_ports != b.shared_ports || watched.differ(&a.entries, &b.entries)
    });
    keys.find(configs.child(&names::egress_config_name(group))?, child_name, child)
}

/// `host` is that of the ClusterIP Service, whose name and live object are `child`.
pub fn of<'a>(
    scope: &Scope<'a>,
    parent: &Parent,
    service: &Service,
    child: (&str, Option<&ManagedService>),
    host: &str,
) -> Standing<'a> {
    let (group, keys) = (&service.proxy_group, Keys::of(parent));
    let name = names::egress_config_name(group);
    let found = find(scope, parent, group, child);
    let config = scope.untracked().get::<EgressConfig>(scope.namespace(), &name);
    let mut held = found.iter().flat_map(|(_, entry)| &entry.ports).map(|mapping| mapping.match_port);
    if let Some(port) = held.find(|port| config.is_some_and(|config| config.shared_ports.contains(port))) {
        return Standing::SharesAPort(format!("its match port {port} is in ConfigMap {name} more than once"));
    }

    let firewalls = Firewalls::of(scope, group, &path::reports(scope, keys.clone()));
    let (target, wait) = match firewalls.decide(service, &keys, found.map(|(_, entry)| entry)) {
        Forwarding::AsAsked => (service.target.clone(), None),
        Forwarding::ByAddress(target) => (target, None),
        Forwarding::Waiting(message) => (service.target.clone(), Some(message)),
        Forwarding::Refused(reason, message) => return Standing::Refused(reason, message),
        Forwarding::Unreachable(reason, message) => {
            return Standing::Changing(Configured::Refused(reason, message), service.target.clone());
        }
    };
    if let Some((key, entry)) =
        found.filter(|(_, e)| wait.is_none() && entry::is_current(e, service, &target))
    {
        return Standing::Current(key, entry);
    }

    let new = entry::draft(service, &target, host).weight(&keys.usual);
    let old = found.map_or(0, |(key, entry)| entry.weight(key));
    let has_room = move |config: &EgressConfig| entry::has_room(config.weight, old, new);
    let message = match scope.watching(move |a, b| has_room(a) != has_room(b)).child(&name) {
        None => format!("ConfigMap {name} does not exist yet; see ProxyGroup {group}"),
        Some(config) if has_room(config) => {
            wait.unwrap_or_else(|| format!("its entry in ConfigMap {name} is not written yet"))
        }
        Some(_) => {
            let message = format!(
                "ProxyGroup {group} is full: its ConfigMap has no room for these ports; use another group"
            );
            return Standing::Refused("ProxyGroupFull", message);
        }
    };
    Standing::Changing(Configured::Pending(message), target)
}
