//! The plan for a group's ConfigMap: one write for all the Services that have changed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::ByteString;
use serde_json::json;
use tailspan_children::naming::short_hash;
use tailspan_formats::egress as file;
use tailspan_normalize::entry_weight;
use tailspan_proto::{
    EgressConfig, EgressEntry, EgressReport, Family, Kind, Kinded, ManagedService, ObjectKey, Parent,
    ParentKind,
};
use tailspan_reconcile::{IndexKey, NoEffect, Plan, Projection, Scope};

use crate::children::{ClusterIp, host};
use crate::entry::{self, Keyed, Keys, Request, has_room, same_target, unresolved_name};
use crate::firewall::{self, Forwarding};
use crate::group::{self, ForService, Proxies};
use crate::ports::{self, MatchPorts};

const FIRST_RESOLVE_RETRY: Duration = Duration::from_secs(2);
const LONGEST_RESOLVE_RETRY: Duration = Duration::from_secs(60);

/// A Service that names the group, or still has a ClusterIP Service on it.
struct Member<'a> {
    parent: Parent,
    keys: Arc<Keys>,
    /// Absent if the Service no longer names the group.
    request: Option<Request<'a>>,
    child: ClusterIp<'a>,
    /// The entry that the ConfigMap has now.
    old: Option<Keyed<'a>>,
}

/// The ConfigMap's next contents, as they are being worked out.
struct Rewrite<'a> {
    scope: &'a Scope<'a>,
    cluster_domain: &'a str,
    group: &'a str,
    config: &'a EgressConfig,
    reports: Vec<&'a EgressReport>,
    /// Has the reports on the member that is being updated.
    proxies: Proxies<'a>,
    /// Worked out only if some entry needs it.
    match_ports: Option<MatchPorts>,
    weight: u64,
    /// `None` removes an entry.
    changes: BTreeMap<String, Option<EgressEntry>>,
    plan: Plan<NoEffect>,
}

pub fn plan(name: &str, scope: &Scope, cluster_domain: &str) -> Plan<NoEffect> {
    let config = scope.child::<EgressConfig>(name).filter(|config| !config.meta().deleting);
    let Some((config, group)) = config.and_then(|it| Some((it, it.meta().parent.as_ref()?))) else {
        return Plan::default();
    };
    let mut rewrite = Rewrite {
        scope,
        cluster_domain,
        group: &group.name,
        config,
        reports: scope.children(group),
        proxies: Proxies { pods: group::pods(scope, &group.name), reports: Vec::new() },
        match_ports: None,
        weight: config.weight,
        changes: BTreeMap::new(),
        plan: Plan::default(),
    };
    let (members, owned_keys) = members(scope, &group.name, config);
    // Nothing leads to an entry without a member, and its health URL is dead. It goes first, so that a Service
    // that was deleted and made again gets its old key and not the spare one.
    for key in config.entries.keys().filter(|key| !owned_keys.contains(key)) {
        let service = |(namespace, name)| ObjectKey::new(Kind::Service, namespace, name);
        rewrite.change(key, None, &Vec::from_iter(Keys::candidates(key).map(service)));
    }
    if config.shared_ports.is_empty() {
        members.iter().for_each(|member| rewrite.update(member));
    } else {
        rewrite.reassign_shared_ports(&members);
    }
    rewrite.finish()
}

/// Also returns the keys of `config` that belong to the members. No entry belongs to two.
fn members<'a>(
    scope: &Scope<'a>,
    group: &str,
    config: &'a EgressConfig,
) -> (Vec<Member<'a>>, BTreeSet<&'a String>) {
    let index = IndexKey::EgressGroup(group.to_owned());
    let mut found = BTreeMap::<Parent, (Option<Request>, Vec<&ManagedService>)>::new();
    for request in scope.select(entry::request).by(index.clone()) {
        found.insert(
            Parent::new(ParentKind::Service, request.namespace, request.name),
            (Some(request), vec![]),
        );
    }
    for child in scope.by::<ManagedService>(index) {
        if let Some(parent) = &child.meta().parent {
            found.entry(parent.clone()).or_default().1.push(child);
        }
    }
    let mut owned_keys = BTreeSet::new();
    let members = found.into_iter().map(|(parent, (request, children))| {
        let (keys, child) = (Keys::of(&parent), ClusterIp::choose(scope, &parent, group, &children));
        let entries = keys.pick(&config.entries);
        let old = entries.own(&child).filter(|(key, _)| owned_keys.insert(*key));
        owned_keys.extend(request.and(entries.lookup()).map(|(key, _)| key));
        Member { parent, keys, request, child, old }
    });
    (members.collect(), owned_keys)
}

impl Rewrite<'_> {
    /// Leaves each match port to one mapping, and gives the others new ones.
    fn reassign_shared_ports(&mut self, members: &[Member]) {
        let members = Vec::from_iter(members.iter().filter_map(|member| Some((member, member.old?))));
        let held = Vec::from_iter(members.iter().map(|(member, (_, old))| (*old, member.child.live)));
        let mut match_ports = MatchPorts::of(self.scope, self.group, self.config);
        for ((member, (key, old)), kept) in members.into_iter().zip(ports::without_repeats(&held)) {
            if *old != kept {
                let new = match_ports.assign(key, old.clone(), Some(&kept), member.child.ports());
                self.change(key, Some(new.unwrap_or(kept)), &[member.parent.key()]);
            }
        }
    }

    fn set_lookup(&mut self, member: &Member, wanted: Option<EgressEntry>) {
        let key = &member.keys.lookup;
        let held = self.current(key);
        if held != wanted.as_ref() && has_room(self.weight, weight(key, held), weight(key, wanted.as_ref())) {
            self.change(key, wanted, &[member.parent.key()]);
        }
    }

    fn remove_entry(&mut self, member: &Member) {
        member.old.into_iter().for_each(|(key, _)| self.change(key, None, &[member.parent.key()]));
    }

    fn update(&mut self, member: &Member) {
        let service = ForService(member.keys.clone());
        self.proxies.reports = self.reports.iter().map(|report| service.project(*report)).collect();
        let goes = match member.request {
            Some(request) => request.deleting || self.proxies.lacked_family(request.target).is_some(),
            None => member.child.live.is_none_or(|child| child.meta().deleting),
        };
        if goes {
            self.remove_entry(member);
            return self.set_lookup(member, None);
        }
        // An invalid Service keeps its last good entry, and one that has moved keeps it until the switch.
        let Some(request) = member.request.filter(|request| request.is_valid) else { return };
        let forwarding = firewall::decide(&self.proxies, &request, member.old.map(|(_, entry)| entry));
        self.set_lookup(member, forwarding.lookup(&request));
        let target = match &forwarding {
            Forwarding::AsAsked => request.target,
            Forwarding::ByAddress(target) => target,
            Forwarding::Unchanged(_) => return,
            Forwarding::Unreachable(_) => return self.remove_entry(member),
        };
        let is_taken = |key: &str| self.current(key).is_some();
        let key = member.old.map_or_else(|| member.keys.for_new_entry(is_taken), |(key, _)| key);
        let draft = request.draft(target, &host(&member.child.name, self.scope, self.cluster_domain));
        if let Some(new) = self.revise(key, member, &request, draft) {
            self.change(key, Some(new), &[member.parent.key()]);
        }
    }

    /// `None` if the entry stays as it is, which may be for lack of room.
    fn revise(
        &mut self,
        key: &str,
        member: &Member,
        request: &Request,
        mut draft: EgressEntry,
    ) -> Option<EgressEntry> {
        let (old, child) = (member.old.map(|(_, entry)| entry), member.child.live);
        if !has_room(self.weight, weight(key, old), entry_weight(&draft, key)) {
            return None;
        }
        if let Some(old) = old.filter(|old| same_target(&old.target, &draft.target)) {
            draft.target.clone_from(&old.target);
            // A proxy that is stopping waits for every health URL to answer, which an unroutable one never would.
            if !self.is_routable(key, old, child).unwrap_or(!old.health_url.is_empty() || child.is_none()) {
                draft.health_url.clear();
            }
            if request.is_met_by(old, &draft.target) {
                return (draft.health_url != old.health_url)
                    .then(|| EgressEntry { ports: old.ports.clone(), ..draft });
            }
        }
        let match_ports = || MatchPorts::of(self.scope, self.group, self.config);
        self.match_ports.get_or_insert_with(match_ports).assign(key, draft, old, member.child.ports())
    }

    /// Whether some proxy has an address for the target that the cluster can route. `None` if none has said.
    fn is_routable(&self, key: &str, entry: &EgressEntry, child: Option<&ManagedService>) -> Option<bool> {
        let cluster_ips = &child?.cluster_ips;
        let reported = self.proxies.reports.iter().flat_map(|report| report.entries.matching(Some(key)));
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
        self.weight = self.weight + weight(key, new.as_ref()) - weight(key, old);
        if takes_away {
            services.iter().for_each(|service| self.plan.confirm(self.scope, service));
        }
        self.plan.serves.extend_from_slice(services);
        self.changes.insert(key.to_owned(), new);
    }

    /// A proxy tries a name again only when a file in its folder changes.
    fn next_retry(&self) -> Option<String> {
        let reported = self.reports.iter().flat_map(|report| &report.entries);
        let unresolved: BTreeSet<&str> = reported
            .filter(|(key, it)| unresolved_name(it).is_some() && self.config.entries.contains_key(*key))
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

    fn finish(mut self) -> Plan<NoEffect> {
        let retry = self.next_retry();
        if !self.changes.is_empty() || self.config.corrupt {
            let kept = self.config.entries.iter().filter(|(key, _)| !self.changes.contains_key(*key));
            let changed = self.changes.iter().filter_map(|(key, entry)| Some((key, entry.as_ref()?)));
            let entries: file::Config =
                kept.chain(changed).map(|(key, entry)| (key.clone(), to_file(entry))).collect();
            let contents = ByteString(serde_json::to_vec(&entries).unwrap_or_default());
            self.plan.patch(self.config, json!({ "binaryData": { file::FILE: contents } }));
        } else if let Some(retry) = retry {
            let contents = ByteString(retry.into_bytes());
            self.plan.trigger(self.config, json!({ "binaryData": { file::RETRY_FILE: contents } }));
        }
        self.plan
    }
}

fn weight(key: &str, entry: Option<&EgressEntry>) -> u64 {
    entry.map_or(0, |entry| entry_weight(entry, key))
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
