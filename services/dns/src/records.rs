//! Keeps `dnsrecords` right, with one write for any number of changes.
//!
//! Proxies give their names up here too, after the write. Under a key of their own they could do so while a
//! write that adds the name is still on its way, and the record would then pass for one added by hand.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;
use tailspan_formats::records::{FILE, Records};
use tailspan_proto::{
    DnsConfig, DnsRecords, EndpointSlice, Family, Kinded, ManagedService, ObjectKey, Service,
};
use tailspan_reconcile::{Event, Scope, View, condition};
use tailspan_resources::names;

use crate::group_names::{self, GroupName, Owners};
use crate::proxy::{Proxy, ingress_differs, service_differs};
use crate::stored::file;
use crate::zones::canonical;
use crate::{LastGood, Plan, config, manifests, stored};

/// A DNSConfig has this condition only while it is false.
pub const RECORDS_PUBLISHED: &str = "RecordsPublished";
/// A ConfigMap holds 1,048,576 bytes.
const MAX_BYTES: usize = 1_000_000;
/// Each is a write, for which the next change of address has to wait.
const RELEASES_PER_RUN: usize = 32;

/// Who holds which name.
#[derive(Default)]
struct Claims<'a> {
    /// The proxy that each name should lead to.
    winners: BTreeMap<String, Proxy<'a>>,
    /// Proxies that hold something they should not.
    leavers: Vec<Proxy<'a>>,
    /// The names that Ingresses on groups have now.
    groups: BTreeMap<String, GroupName<'a>>,
    /// Those that the ConfigMap has a record of.
    noted: Owners,
}

pub fn plan(scope: &Scope, last_good: &LastGood) -> Plan {
    let mut plan = Plan::default();
    let view = watch(scope);
    let live = scope.child::<DnsRecords>(names::DNS_RECORDS);
    let may_add = config::deployed(scope).is_some();
    let claims = Claims::of(view, live);
    let before = live.map(stored::records).unwrap_or_default();

    if config::all(scope).is_empty() {
        last_good.forget();
    } else if let Some(live) = live.filter(|live| !live.corrupt) {
        last_good.remember(live, claims.by_hand(&before));
    }
    let by_hand = last_good.by_hand();
    // A corrupt file is left until it can be refilled: meanwhile the nameserver has its last good records.
    let is_refilled = live.is_none_or(|live| live.corrupt && may_add);
    let base = if is_refilled { &by_hand } else { &before };

    let mut owners = claims.owners(&by_hand);
    let wanted =
        if may_add { claims.apply_to(&by_hand, &owners, view) } else { claims.remove_from(base, view) };
    let is_too_large = wanted != before && file(&wanted).len() > MAX_BYTES;
    let after = if is_too_large { claims.without_growth(wanted, base, view) } else { wanted };
    owners.retain(|name, _| is_known(&after, name));

    claims.confirm_removals(&before, &after, scope, &mut plan);
    plan.serves = claims.served(&before, &after);
    let changes =
        is_refilled || before != after || (owners != claims.noted && live.is_some_and(|l| !l.corrupt));
    let is_written = changes && write(live, &after, &owners, scope, &mut plan);
    if !is_written && !claims.leavers.is_empty() {
        // Our view may lack a record that the ConfigMap has.
        plan.confirm(scope, &ObjectKey::new(DnsRecords::KIND, scope.namespace(), names::DNS_RECORDS));
    }
    for proxy in claims.leavers.iter().take(RELEASES_PER_RUN) {
        proxy.hold(proxy.wanted_name(view).filter(|_| may_add).as_deref(), &mut plan);
    }
    if let Some(config) = config::sole(scope) {
        report_size(config, is_too_large, scope, &mut plan);
    }
    plan
}

/// Keeps `last_good` current without a plan.
pub fn remember(view: &View, namespace: &str, last_good: &LastGood) {
    let live = view.get::<DnsRecords>(namespace, names::DNS_RECORDS);
    if view.all::<DnsConfig>().next().is_none() {
        last_good.forget();
    } else if let Some(live) = live.filter(|live| !live.corrupt && !last_good.is_of(live)) {
        last_good.remember(live, Claims::of(view, Some(live)).by_hand(&stored::records(live)));
    }
}

/// Watching whole kinds costs far less than noting thousands of single reads.
fn watch<'a>(scope: &Scope<'a>) -> &'a View {
    scope
        .watching::<Service>(|old, new| service_differs(old, new) || old.external_name != new.external_name)
        .follow_all();
    scope.watching(ingress_differs).follow_all();
    scope.watching(group_names::differs).follow_all();
    scope
        .watching::<EndpointSlice>(|old, new| old.proxy_group.is_empty() || new.proxy_group.is_empty())
        .follow_all();
    scope.reader::<ManagedService>().follow_all();
    scope.untracked()
}

impl<'a> Claims<'a> {
    fn of(view: &'a View, live: Option<&DnsRecords>) -> Self {
        let noted = live.map(group_names::noted).unwrap_or_default();
        let mut claims = Self { groups: group_names::wanted(view), noted, ..Self::default() };
        for proxy in view.all().filter_map(Proxy::of).filter(Proxy::holds_anything) {
            match (proxy.held_name(), proxy.wanted_name(view)) {
                (Some(held), Some(wanted)) if held == wanted => {
                    let rival = claims.winners.get(&held);
                    if rival.is_none_or(|rival| proxy.rank(view) < rival.rank(view)) {
                        claims.winners.insert(held, proxy);
                    }
                }
                (None, Some(_)) => {}
                _ => claims.leavers.push(proxy),
            }
        }
        claims
    }

    fn given_up(&self) -> BTreeSet<String> {
        self.leavers.iter().filter_map(Proxy::held_name).collect()
    }

    /// What `records` has that no object holds or has held.
    fn by_hand(&self, records: &Records) -> Records {
        let given_up = self.given_up();
        let is_ours = |name: &str| {
            self.winners.contains_key(name) || given_up.contains(name) || self.noted.contains_key(name)
        };
        retain(records, |name, _| !is_ours(name))
    }

    /// The groups' names that should be published. A proxy's record wins over one, and so does one by hand.
    fn owners(&self, by_hand: &Records) -> Owners {
        let taken: BTreeSet<_> = listed(by_hand).map(|name| canonical(name)).collect();
        let free = self
            .groups
            .iter()
            .filter(|(name, _)| !self.winners.contains_key(*name) && !taken.contains(*name));
        free.map(|(name, group_name)| (name.clone(), group_name.ingress.clone())).collect()
    }

    /// `by_hand` with every held name as it should be.
    fn apply_to(&self, by_hand: &Records, owners: &Owners, view: &'a View) -> Records {
        let given_up = self.given_up();
        let mut records =
            retain(by_hand, |name, _| !self.winners.contains_key(name) && !given_up.contains(name));
        for (family, names) in [(Family::Ipv4, &mut records.ip4), (Family::Ipv6, &mut records.ip6)] {
            let of_proxies = self.winners.iter().map(|(name, proxy)| (name, proxy.addresses(view, family)));
            let of_groups =
                self.groups.iter().filter(|(name, _)| owners.contains_key(*name)).map(|(name, held)| {
                    (name, Vec::from_iter(family.pick(held.addresses).map(str::to_owned)))
                });
            let found = of_proxies.chain(of_groups).filter(|(_, addresses)| !addresses.is_empty());
            names.extend(found.map(|(name, addresses)| (name.clone(), addresses)));
        }
        let held = self.winners.keys().chain(owners.keys());
        records.pending = held.filter(|name| !has(&records, name)).cloned().collect();
        records
    }

    /// `records` without the names that were given up or have no address.
    fn remove_from(&self, records: &Records, view: &'a View) -> Records {
        let given_up = self.given_up();
        let has_left = |name: &str| self.noted.contains_key(name) && !self.groups.contains_key(name);
        let kept = retain(records, |name, family| match self.winners.get(name) {
            Some(proxy) if given_up.contains(name) => {
                let stored = if family == Family::Ipv4 { &records.ip4 } else { &records.ip6 };
                stored.get(name) == Some(&proxy.addresses(view, family))
            }
            Some(proxy) => !proxy.addresses(view, family).is_empty(),
            None => !given_up.contains(name) && !has_left(name),
        });
        self.with_pending(kept, records)
    }

    /// What can be done in a full file: known names follow their proxies, if even that fits.
    fn without_growth(&self, wanted: Records, before: &Records, view: &'a View) -> Records {
        let known: BTreeSet<_> = listed(before).chain(&before.pending).map(|name| canonical(name)).collect();
        let updated = self.with_pending(retain(&wanted, |name, _| known.contains(name)), before);
        let fits = file(&updated).len() <= MAX_BYTES.max(file(before).len());
        if fits { updated } else { self.remove_from(before, view) }
    }

    /// Marks the held names that were known `before`, and have no address in `records`.
    fn with_pending(&self, mut records: Records, before: &Records) -> Records {
        let held = self.winners.keys().chain(self.groups.keys());
        records.pending =
            held.filter(|name| is_known(before, name) && !has(&records, name)).cloned().collect();
        records
    }

    /// No name is taken away on the word of the stream alone.
    fn confirm_removals(&self, before: &Records, after: &Records, scope: &Scope<'a>, plan: &mut Plan) {
        for (index, proxy) in self.leavers.iter().enumerate() {
            let loses_its_record =
                proxy.held_name().is_some_and(|name| has(before, &name) && !has(after, &name));
            if (loses_its_record || index < RELEASES_PER_RUN) && !proxy.is_ending(scope.untracked()) {
                plan.confirm(scope, &proxy.parent.key());
            }
        }
        for (_, proxy) in self.winners.iter().filter(|(name, _)| has(before, name) && !has(after, name)) {
            plan.confirm(scope, &proxy.parent.key());
            proxy.slices(scope.untracked()).for_each(|slice| plan.confirm(scope, &ObjectKey::of(slice)));
        }
        for (_, ingress) in self.noted.iter().filter(|(name, _)| has(before, name) && !has(after, name)) {
            plan.confirm(scope, ingress);
        }
    }

    fn served(&self, before: &Records, after: &Records) -> Vec<ObjectKey> {
        let added = self.winners.iter().filter(|(name, _)| !has(before, name) && has(after, name));
        added.map(|(_, proxy)| ObjectKey::of(proxy.service)).collect()
    }
}

/// Returns false if there is no ConfigMap, and none to make.
fn write(
    live: Option<&DnsRecords>,
    records: &Records,
    owners: &Owners,
    scope: &Scope,
    plan: &mut Plan,
) -> bool {
    let (data, noted) = (json!({ FILE: file(records) }), group_names::annotation(owners));
    match (live, config::sole(scope)) {
        (Some(live), _) => {
            let metadata = json!({ "annotations": { group_names::ANNOTATION: noted } });
            plan.patch(live, json!({ "metadata": metadata, "data": data }));
        }
        (None, Some(config)) => {
            let mut metadata = manifests::metadata(names::DNS_RECORDS, config, scope.namespace());
            if let Some(noted) = noted {
                metadata["annotations"][group_names::ANNOTATION] = json!(noted);
            }
            plan.create_json::<DnsRecords>(scope, json!({ "metadata": metadata, "data": data }));
        }
        (None, None) => return false,
    }
    true
}

fn report_size(config: &DnsConfig, is_too_large: bool, scope: &Scope, plan: &mut Plan) {
    let message = format!(
        "{FILE} would pass {MAX_BYTES} bytes, so no name is added; remove some from {}",
        names::DNS_RECORDS
    );
    let wanted = is_too_large.then(|| condition(RECORDS_PUBLISHED, false, "RecordsTooLarge", message));
    for new in
        plan.set_conditions(scope, (config, &config.conditions), &[RECORDS_PUBLISHED], Vec::from_iter(wanted))
    {
        plan.event(Event::warning(config, &new.reason, new.message));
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
