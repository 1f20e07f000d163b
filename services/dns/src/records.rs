//! Keeps `dnsrecords` right, with one write for any number of changes.
//!
//! Proxies give their names up here too, after the write. Under a key of their own they could do so while a
//! write that adds the name is still on its way, and the record would then pass for one added by hand.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

use k8s_openapi::api::core::v1::ConfigMap;
use serde_json::json;
use tailspan_children::naming::{insert, map};
use tailspan_formats::records::{FILE, Records};
use tailspan_proto::{DnsConfig, DnsRecords, EndpointSlice, Family, Kinded, ObjectKey};
use tailspan_reconcile::{Event, IndexKey, NoEffect, NotReady, Plan, Scope, condition};
use tailspan_resources::names;

use crate::group_names::{self, GroupName, Owners};
use crate::proxy::{Proxy, Request, Requests};
use crate::stored::file;
use crate::zones::canonical;
use crate::{config, manifests, stored};

/// A DNSConfig has this condition only while it is false.
pub const RECORDS_PUBLISHED: &str = "RecordsPublished";
/// A ConfigMap holds 1,048,576 bytes.
const MAX_BYTES: usize = 1_000_000;
/// Each name that is given up is a write, for which the next change of address has to wait.
const RELEASES_PER_RUN: usize = 32;

/// The records that were added by hand. Nothing else in the cluster has them, so each replica remembers those
/// of the last `dnsrecords` that it could read.
#[derive(Default)]
pub struct LastGood {
    by_hand: Records,
    resource_version: String,
}

/// Who holds which name.
#[derive(Default)]
struct Holders<'a> {
    /// The proxy that each name should lead to, with its slices.
    winners: BTreeMap<String, (Proxy<'a>, Vec<&'a EndpointSlice>)>,
    /// Proxies that hold something they should not.
    leavers: Vec<(Proxy<'a>, Option<Request<'a>>)>,
    /// The names that the leavers hold.
    given_up: BTreeSet<String>,
    /// The names that Ingresses on groups have now.
    groups: BTreeMap<String, GroupName<'a>>,
    /// The names of Ingresses on groups for which the ConfigMap has a record.
    noted: Owners,
}

pub fn plan(scope: &Scope, last_good: &Mutex<LastGood>) -> Plan<NoEffect> {
    let mut plan = Plan::default();
    let live = scope.child::<DnsRecords>(names::DNS_RECORDS);
    let may_add = config::deployed(scope).is_some();
    let holders = Holders::of(scope, live);
    let before = live.map(stored::records).unwrap_or_default();
    let by_hand = remember(scope, last_good, true);
    // A corrupt file is left until it can be refilled: meanwhile the nameserver has its last good records.
    let is_refilled = live.is_none_or(|live| live.corrupt && may_add);
    let base = if is_refilled { &by_hand } else { &before };

    let mut owners = holders.owners(&by_hand);
    let wanted = if may_add { holders.apply_to(&by_hand, &owners) } else { holders.remove_from(base) };
    let is_too_large = wanted != before && file(&wanted).len() > MAX_BYTES;
    let after = if is_too_large { holders.without_growth(wanted, base) } else { wanted };
    owners.retain(|name, _| is_known(&after, name));

    holders.confirm_removals(&before, &after, scope, &mut plan);
    let added = holders.winners.iter().filter(|(name, _)| !has(&before, name) && has(&after, name));
    plan.serves = added.map(|(_, (proxy, _))| ObjectKey::of(proxy.service)).collect();
    let changes =
        is_refilled || before != after || (owners != holders.noted && live.is_some_and(|l| !l.corrupt));
    let is_written = changes && write(live, &after, &owners, scope, &mut plan);
    if !is_written && !holders.leavers.is_empty() {
        // Our view may lack a record that the ConfigMap has.
        plan.confirm(scope, &ObjectKey::new(DnsRecords::KIND, scope.namespace(), names::DNS_RECORDS));
    }
    for (proxy, request) in holders.leavers.iter().take(RELEASES_PER_RUN) {
        proxy.hold(proxy.wanted_name(*request).filter(|_| may_add).as_deref(), &mut plan);
    }
    if let Some(config) = config::sole(scope) {
        report_size(config, is_too_large, scope, &mut plan);
    }
    plan
}

/// Keeps `last_good` current without a plan.
pub fn observe(scope: &Scope, last_good: &Mutex<LastGood>) {
    remember(scope, last_good, false);
}

/// Updates `last_good`, and returns its records. A version that it has seen is read again only `afresh`.
fn remember(scope: &Scope, last_good: &Mutex<LastGood>, afresh: bool) -> Records {
    let mut held = last_good.lock().unwrap_or_else(PoisonError::into_inner);
    if scope.all::<DnsConfig>().is_empty() {
        *held = Default::default();
    } else if let Some(live) = scope.child::<DnsRecords>(names::DNS_RECORDS).filter(|live| !live.corrupt)
        && (afresh || held.resource_version != live.meta().resource_version)
    {
        *held = LastGood {
            by_hand: by_hand(scope, live),
            resource_version: live.meta().resource_version.clone(),
        };
    }
    held.by_hand.clone()
}

/// The records that no object holds or has held. It reads only what every replica has selected.
fn by_hand(scope: &Scope, live: &DnsRecords) -> Records {
    let proxies = scope.by(IndexKey::DnsRecord).into_iter().filter_map(Proxy::of);
    let (held, noted) =
        (BTreeSet::from_iter(proxies.filter_map(|it| it.held_name())), group_names::noted(live));
    retain(&stored::records(live), |name, _| !held.contains(name) && !noted.contains_key(name))
}

/// The slices of a group change far more often, and no record depends on them.
fn of_standalone_proxy(slice: &EndpointSlice) -> Option<&EndpointSlice> {
    slice.proxy_group.is_empty().then_some(slice)
}

impl<'a> Holders<'a> {
    fn of(scope: &Scope<'a>, live: Option<&DnsRecords>) -> Self {
        let (mut requests, mut slices) = (Requests::new(scope), scope.select(of_standalone_proxy));
        requests.services.follow_all();
        requests.ingresses.follow_all();
        slices.follow_all();
        let noted = live.map(group_names::noted).unwrap_or_default();
        let mut holders = Self { groups: group_names::wanted(scope), noted, ..Self::default() };
        for proxy in scope.by(IndexKey::DnsRecord).into_iter().filter_map(Proxy::of) {
            let request = requests.of(&proxy);
            match (proxy.held_name(), proxy.wanted_name(request)) {
                (Some(held), Some(wanted)) if held == wanted => {
                    if holders
                        .winners
                        .get(&held)
                        .is_none_or(|(rival, _)| proxy.rank(scope) < rival.rank(scope))
                    {
                        let own = proxy.slices().into_iter().flat_map(|index| slices.by(index));
                        holders.winners.insert(held, (proxy, own.flatten().collect()));
                    }
                }
                (None, Some(_)) => {}
                (held, _) => {
                    holders.given_up.extend(held);
                    holders.leavers.push((proxy, request));
                }
            }
        }
        holders
    }

    /// Whether a proxy holds `name`, rightly or not.
    fn is_held(&self, name: &str) -> bool {
        self.winners.contains_key(name) || self.given_up.contains(name)
    }

    /// The groups' names that should be published. A proxy's record wins over one, and so does one by hand.
    fn owners(&self, by_hand: &Records) -> Owners {
        let taken: BTreeSet<_> = listed(by_hand).map(|name| canonical(name)).collect();
        let is_free = |name: &String| !self.winners.contains_key(name) && !taken.contains(name);
        let free = self.groups.iter().filter(|(name, _)| is_free(name));
        free.map(|(name, group_name)| (name.clone(), group_name.ingress.key())).collect()
    }

    /// `by_hand` with every held name as it should be.
    fn apply_to(&self, by_hand: &Records, owners: &Owners) -> Records {
        let mut records = retain(by_hand, |name, _| !self.is_held(name));
        for (family, names) in [(Family::Ipv4, &mut records.ip4), (Family::Ipv6, &mut records.ip6)] {
            let of_proxies =
                self.winners.iter().map(|(name, (it, slices))| (name, it.addresses(slices, family)));
            let pick =
                |group_name: &GroupName| Vec::from_iter(family.pick(group_name.addresses).map(Into::into));
            let of_groups = owners.keys().filter_map(|name| Some((name, pick(self.groups.get(name)?))));
            let found = of_proxies.chain(of_groups).filter(|(_, addresses)| !addresses.is_empty());
            names.extend(found.map(|(name, addresses)| (name.clone(), addresses)));
        }
        let held = self.winners.keys().chain(owners.keys());
        records.pending = held.filter(|name| !has(&records, name)).cloned().collect();
        records
    }

    /// `records` without the names that were given up or have no address.
    fn remove_from(&self, records: &Records) -> Records {
        let has_left = |name: &str| self.noted.contains_key(name) && !self.groups.contains_key(name);
        let kept = retain(records, |name, family| match self.winners.get(name) {
            Some((proxy, slices)) if self.given_up.contains(name) => {
                let stored = if family == Family::Ipv4 { &records.ip4 } else { &records.ip6 };
                stored.get(name) == Some(&proxy.addresses(slices, family))
            }
            Some((proxy, slices)) => !proxy.addresses(slices, family).is_empty(),
            None => !self.given_up.contains(name) && !has_left(name),
        });
        self.with_pending(kept, records)
    }

    /// What can be done in a full file: known names follow their proxies, if even that fits.
    fn without_growth(&self, wanted: Records, before: &Records) -> Records {
        let known: BTreeSet<_> = listed(before).chain(&before.pending).map(|name| canonical(name)).collect();
        let updated = self.with_pending(retain(&wanted, |name, _| known.contains(name)), before);
        let fits = file(&updated).len() <= MAX_BYTES.max(file(before).len());
        if fits { updated } else { self.remove_from(before) }
    }

    /// Marks the held names that were known `before`, and have no address in `records`.
    fn with_pending(&self, mut records: Records, before: &Records) -> Records {
        let held = self.winners.keys().chain(self.groups.keys());
        records.pending =
            held.filter(|name| is_known(before, name) && !has(&records, name)).cloned().collect();
        records
    }

    /// No name is taken away on the word of the stream alone.
    fn confirm_removals(&self, before: &Records, after: &Records, scope: &Scope, plan: &mut Plan<NoEffect>) {
        let is_removed = |name: &str| has(before, name) && !has(after, name);
        for (index, (proxy, request)) in self.leavers.iter().enumerate() {
            let loses_its_record = proxy.held_name().is_some_and(|name| is_removed(&name));
            // Nothing can undo a deletion, so it needs no second look.
            if (loses_its_record || index < RELEASES_PER_RUN) && *request != Some(Request::Terminating) {
                plan.confirm(scope, &proxy.parent.key());
            }
        }
        for (_, (proxy, slices)) in self.winners.iter().filter(|(name, _)| is_removed(name)) {
            plan.confirm(scope, &proxy.parent.key());
            slices.iter().for_each(|slice| plan.confirm(scope, &ObjectKey::of(*slice)));
        }
        for (_, ingress) in self.noted.iter().filter(|(name, _)| is_removed(name)) {
            plan.confirm(scope, ingress);
        }
    }
}

/// Returns false if there is no ConfigMap, and none to make.
fn write(
    live: Option<&DnsRecords>,
    records: &Records,
    owners: &Owners,
    scope: &Scope,
    plan: &mut Plan<NoEffect>,
) -> bool {
    let (data, noted) = (map([(FILE, &file(records))]), group_names::annotation(owners));
    if let Some(live) = live {
        plan.patch(
            live,
            json!({ "metadata": { "annotations": { group_names::ANNOTATION: noted } }, "data": data }),
        );
        return true;
    }
    let Some(config) = config::sole(scope) else { return false };
    let mut metadata = manifests::metadata(names::DNS_RECORDS, config, scope.namespace());
    noted.iter().for_each(|noted| insert(&mut metadata.annotations, [(group_names::ANNOTATION, noted)]));
    plan.create::<DnsRecords>(scope, ConfigMap { metadata, data: Some(data), ..Default::default() });
    true
}

fn report_size(config: &DnsConfig, is_too_large: bool, scope: &Scope, plan: &mut Plan<NoEffect>) {
    let fix = format!("remove some from {}", names::DNS_RECORDS);
    let message = format!("{FILE} would pass {MAX_BYTES} bytes, so no name is added; {fix}");
    let cause = NotReady::failed("RecordsTooLarge", message);
    let wanted = is_too_large.then(|| condition(RECORDS_PUBLISHED, false, cause.reason, &cause.message));
    if !plan.set_conditions(scope, config, &[RECORDS_PUBLISHED], Vec::from_iter(wanted)).is_empty() {
        plan.event(Event::not_ready(config, &cause));
    }
}

/// `keep` sees each name in canonical form. No name is left pending.
fn retain(records: &Records, keep: impl Fn(&str, Family) -> bool) -> Records {
    let kept = |names: &BTreeMap<String, Vec<String>>, family| {
        let kept = names.iter().filter(|(name, _)| keep(&canonical(name), family));
        kept.map(|(name, addresses)| (name.clone(), addresses.clone())).collect()
    };
    Records {
        ip4: kept(&records.ip4, Family::Ipv4),
        ip6: kept(&records.ip6, Family::Ipv6),
        ..Records::default()
    }
}

fn listed(records: &Records) -> impl Iterator<Item = &String> {
    records.ip4.keys().chain(records.ip6.keys())
}

fn has(records: &Records, name: &str) -> bool {
    records.ip4.contains_key(name) || records.ip6.contains_key(name)
}

fn is_known(records: &Records, name: &str) -> bool {
    has(records, name) || records.pending.contains(name)
}
