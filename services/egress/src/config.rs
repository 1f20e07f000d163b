//! The plan for a group's ConfigMap: one write for all the Services that have changed.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use k8s_openapi::ByteString;
use serde_json::json;
use tailspan_children::naming::short_hash;
use tailspan_formats::egress as file;
use tailspan_proto::{
    EgressConfig, EgressEntry, EgressReport, Family, Kind, Kinded, ManagedService, ObjectKey, Parent,
    ParentKind, Service,
};
use tailspan_reconcile::{IndexKey, Scope};

use crate::{
    Plan,
    children::{self, choose_cluster_ip, host},
    entry::{self, Keys, has_room, same_target},
    firewall::{Firewalls, Forwarding},
    ports::{self, MatchPorts},
};

const FIRST_RESOLVE_RETRY: Duration = Duration::from_secs(2);
const LONGEST_RESOLVE_RETRY: Duration = Duration::from_secs(60);

/// A Service that names the group, or still has a ClusterIP Service on it.
#[derive(Default)]
struct Member<'a> {
    /// Absent if it no longer names the group.
    service: Option<&'a Service>,
    children: Vec<&'a ManagedService>,
}

/// What a member has in the group already.
struct Holding<'a> {
    child: Option<&'a ManagedService>,
    /// Of `child`, or of the one that it will get.
    child_name: String,
    old: Option<(&'a String, &'a EgressEntry)>,
}

/// The ConfigMap's next contents, as they are being worked out.
struct Rewrite<'a> {
    scope: &'a Scope<'a>,
    cluster_domain: &'a str,
    group: &'a str,
    config: &'a EgressConfig,
    reports: Vec<&'a EgressReport>,
    firewalls: Firewalls<'a>,
    /// Worked out only if some entry needs it.
    match_ports: Option<MatchPorts>,
    weight: u64,
    /// Old keys that are accounted for, whether they stay or go.
    claimed: BTreeSet<&'a str>,
    /// `None` removes an entry.
    changes: BTreeMap<String, Option<EgressEntry>>,
    plan: Plan,
}

pub fn plan(name: &str, scope: &Scope, cluster_domain: &str) -> Plan {
    let Some(config) = scope.child::<EgressConfig>(name).filter(|config| !config.meta().deleting) else {
        return Plan::default();
    };
    let Some(group) = &config.meta().parent else { return Plan::default() };
    let reports = scope.children::<EgressReport>(group);
    let mut rewrite = Rewrite {
        scope,
        cluster_domain,
        group: &group.name,
        config,
        reports,
        firewalls: Firewalls::of(scope, &group.name, &scope.reader()),
        match_ports: None,
        weight: config.weight,
        claimed: BTreeSet::new(),
        changes: BTreeMap::new(),
        plan: Plan::default(),
    };
    let members = members(scope, &group.name);
    let holdings: Vec<_> = members.iter().map(|(parent, member)| rewrite.claim(parent, member)).collect();
    // First, so that a Service that was deleted and made again gets its old key and not the spare one.
    rewrite.drop_unclaimed();
    if !config.shared_ports.is_empty() {
        rewrite.separate(members.keys().zip(&holdings).collect());
        return rewrite.finish();
    }
    for ((parent, member), holding) in members.iter().zip(holdings) {
        rewrite.update(parent, member, holding);
    }
    rewrite.finish()
}

fn members<'a>(scope: &Scope<'a>, group: &str) -> BTreeMap<Parent, Member<'a>> {
    let asks = |a: &Service, b: &Service| {
        let request = |s: &Service| (s.errors.is_empty(), s.meta().deleting);
        (&a.target, &a.ports, &a.external_name, request(a))
            != (&b.target, &b.ports, &b.external_name, request(b))
    };
    let mut members = BTreeMap::<Parent, Member>::new();
    for service in scope.watching(asks).by(IndexKey::EgressGroup(group.to_owned())) {
        let parent = Parent::new(ParentKind::Service, &service.meta().namespace, &service.meta().name);
        members.entry(parent).or_default().service = Some(service);
    }
    for child in scope.by::<ManagedService>(IndexKey::EgressGroup(group.to_owned())) {
        if let Some(parent) = &child.meta().parent {
            members.entry(parent.clone()).or_default().children.push(child);
        }
    }
    members
}

impl<'a> Rewrite<'a> {
    fn claim(&mut self, parent: &Parent, member: &Member<'a>) -> Holding<'a> {
        let child = choose_cluster_ip(member.service, &member.children);
        let child_name = match member.service {
            Some(service) => children::name(self.scope, parent, service, child),
            None => child.map(|child| child.meta().name.clone()).unwrap_or_default(),
        };
        let keys = Keys::of(parent);
        let old = keys.find(self.config, &child_name, child).filter(|(key, _)| self.claimed.insert(key));
        let lookup = member.service.and_then(|_| self.config.entries.get_key_value(&keys.lookup));
        self.claimed.extend(lookup.map(|(key, _)| key.as_str()));
        Holding { child, child_name, old }
    }

    /// Leaves each match port to one mapping, and gives the others new ones.
    fn separate(&mut self, mut holdings: Vec<(&Parent, &Holding<'a>)>) {
        holdings.retain(|(_, holding)| holding.old.is_some());
        let held: Vec<_> = holdings.iter().filter_map(|(_, h)| Some((h.old?.1, h.child))).collect();
        let mut match_ports = MatchPorts::of(self.scope.untracked(), self.group, self.config);
        for ((parent, holding), kept) in holdings.into_iter().zip(ports::without_repeats(&held)) {
            if let Some((key, old)) = holding.old.filter(|(_, old)| **old != kept) {
                let new = match_ports.assign(key, old.clone(), Some(&kept), holding.child);
                self.change(key, Some(new.unwrap_or(kept)), &[parent.key()]);
            }
        }
    }

    fn set_lookup(&mut self, parent: &Parent, key: &str, wanted: Option<EgressEntry>) {
        let weight = |entry: Option<&EgressEntry>| entry.map_or(0, |entry| entry.weight(key));
        let held = self.current(key);
        if held != wanted.as_ref() && has_room(self.weight, weight(held), weight(wanted.as_ref())) {
            self.change(key, wanted, &[parent.key()]);
        }
    }

    fn update(
        &mut self,
        parent: &Parent,
        member: &Member<'a>,
        Holding { child, child_name, old }: Holding<'a>,
    ) {
        let goes = match member.service {
            Some(service) => {
                service.meta().deleting || entry::lacked_family(service, &self.reports).is_some()
            }
            None => member.children.iter().all(|child| child.meta().deleting),
        };
        let keys = Keys::of(parent);
        if goes {
            old.into_iter().for_each(|(key, _)| self.change(key, None, &[parent.key()]));
            return self.set_lookup(parent, &keys.lookup, None);
        }
        // An invalid Service keeps its last good entry, and one that has moved keeps it until the switch.
        let Some(service) = member.service.filter(|service| service.errors.is_empty()) else { return };
        let forwarding = self.firewalls.decide(service, &keys, old.map(|(_, entry)| entry));
        self.set_lookup(parent, &keys.lookup, forwarding.lookup(service));
        let target = match &forwarding {
            Forwarding::AsAsked => &service.target,
            Forwarding::ByAddress(target) => target,
            Forwarding::Waiting(_) | Forwarding::Refused(..) => return,
            Forwarding::Unreachable(..) => {
                return old.into_iter().for_each(|(key, _)| self.change(key, None, &[parent.key()]));
            }
        };
        let is_taken = |key: &str| self.current(key).is_some();
        let key = old.map_or_else(|| keys.for_new_entry(is_taken), |(key, _)| key);
        let draft = entry::draft(service, target, &host(&child_name, self.scope, self.cluster_domain));
        if let Some(new) = self.revise(key, service, draft, old.map(|(_, entry)| entry), child) {
            self.change(key, Some(new), &[parent.key()]);
        }
    }

    /// `None` if the entry stays as it is, which may be for lack of room.
    fn revise(
        &mut self,
        key: &str,
        service: &Service,
        mut draft: EgressEntry,
        old: Option<&EgressEntry>,
        child: Option<&ManagedService>,
    ) -> Option<EgressEntry> {
        if !has_room(self.weight, old.map_or(0, |old| old.weight(key)), draft.weight(key)) {
            return None;
        }
        if let Some(old) = old.filter(|old| same_target(&old.target, &draft.target)) {
            draft.target.clone_from(&old.target);
            // A proxy that is stopping waits for every health URL to answer, which this one never would.
            if !self.is_routable(key, old, child).unwrap_or(!old.health_url.is_empty() || child.is_none()) {
                draft.health_url.clear();
            }
            if entry::is_current(old, service, &draft.target) {
                return (draft.health_url != old.health_url)
                    .then(|| EgressEntry { ports: old.ports.clone(), ..draft });
            }
        }
        let match_ports = || MatchPorts::of(self.scope.untracked(), self.group, self.config);
        self.match_ports.get_or_insert_with(match_ports).assign(key, draft, old, child)
    }

    /// Whether some proxy has an address for the target that the cluster can route. `None` if none has said.
    fn is_routable(&self, key: &str, entry: &EgressEntry, child: Option<&ManagedService>) -> Option<bool> {
        let cluster_ips = &child?.cluster_ips;
        let reported = self.reports.iter().filter_map(|report| report.entries.get(key));
        reported
            .filter(|forwarded| same_target(&forwarded.target, &entry.target))
            .map(|forwarded| forwarded.target_ips.iter().any(|ip| Family::of(ip).pick(cluster_ips).is_some()))
            .max()
    }

    /// The entry as the changes so far leave it.
    fn current(&self, key: &str) -> Option<&EgressEntry> {
        self.changes.get(key).map_or_else(|| self.config.entries.get(key), Option::as_ref)
    }

    /// Whatever takes something away from an entry is confirmed with the Services that it could be for.
    fn change(&mut self, key: &str, new: Option<EgressEntry>, services: &[ObjectKey]) {
        let old = self.current(key);
        let keeps_all = |old: &EgressEntry| {
            new.as_ref().is_some_and(|new| {
                new.target == old.target && old.ports.iter().all(|p| new.ports.contains(p))
            })
        };
        let takes_away = !old.is_none_or(keeps_all);
        self.weight =
            self.weight + new.as_ref().map_or(0, |e| e.weight(key)) - old.map_or(0, |e| e.weight(key));
        if takes_away {
            services.iter().for_each(|service| self.plan.confirm(self.scope, service));
        }
        self.plan.serves.extend_from_slice(services);
        self.changes.insert(key.to_owned(), new);
    }

    /// Nothing leads to an entry that has no ClusterIP Service, and its health URL is dead.
    fn drop_unclaimed(&mut self) {
        let unclaimed: Vec<_> =
            self.config.entries.keys().filter(|key| !self.claimed.contains(key.as_str())).collect();
        for key in unclaimed {
            let service = |(namespace, name)| ObjectKey::new(Kind::Service, namespace, name);
            self.change(key, None, &Keys::candidates(key).into_iter().map(service).collect::<Vec<_>>());
        }
    }

    /// A proxy tries a name again only when a file in its folder changes.
    fn next_retry(&self) -> Option<String> {
        let reported = self.reports.iter().flat_map(|report| &report.entries);
        let unresolved: BTreeSet<&str> = reported
            .filter(|(key, forwarded)| is_unresolved(forwarded) && self.config.entries.contains_key(*key))
            .map(|(key, _)| key.as_str())
            .collect();
        if unresolved.is_empty() {
            return None;
        }
        let names = short_hash(&Vec::from_iter(unresolved).join(","));
        let attempt =
            self.scope.attempt(&format!("resolve {names}"), FIRST_RESOLVE_RETRY, LONGEST_RESOLVE_RETRY);
        Some(format!("{names}-{attempt}")).filter(|retry| attempt > 0 && *retry != self.config.retry)
    }

    fn finish(mut self) -> Plan {
        let retry = self.next_retry();
        if !self.changes.is_empty() || self.config.corrupt {
            let kept = self.config.entries.iter().filter(|(key, _)| !self.changes.contains_key(*key));
            let changed = self.changes.iter().filter_map(|(key, entry)| Some((key, entry.as_ref()?)));
            let entries: file::Config =
                kept.chain(changed).map(|(key, entry)| (key.clone(), to_file(entry))).collect();
            let contents = ByteString(serde_json::to_vec(&entries).unwrap_or_default());
            self.plan.patch(self.config, json!({ "binaryData": { file::FILE: contents } }));
        } else if let Some(retry) = retry {
            self.plan.trigger(
                self.config,
                json!({ "binaryData": { file::RETRY_FILE: ByteString(retry.into_bytes()) } }),
            );
        }
        self.plan
    }
}

pub fn is_unresolved(forwarded: &tailspan_proto::ForwardedEntry) -> bool {
    forwarded.target_ips.is_empty() && forwarded.target.as_ref().is_some_and(|target| !target.fqdn.is_empty())
}

fn to_file(entry: &EgressEntry) -> file::Entry {
    let target = entry.target.clone().unwrap_or_default();
    let port = |port: &tailspan_proto::PortMapping| file::PortMapping {
        protocol: port.protocol.clone(),
        match_port: port.match_port,
        target_port: port.target_port,
    };
    file::Entry {
        health_check_endpoint: entry.health_url.clone(),
        tailnet_target: file::Target { ip: target.ip, fqdn: target.fqdn },
        ports: entry.ports.iter().map(port).collect(),
    }
}
