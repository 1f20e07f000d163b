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

use crate::proxy::{Proxy, ingress_differs, service_differs};
use crate::stored::file;
use crate::zones::canonical;
use crate::{Plan, config, manifests, stored};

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
}

pub fn plan(scope: &Scope) -> Plan {
    let mut plan = Plan::default();
    let view = watch(scope);
    let live = scope.child::<DnsRecords>(names::DNS_RECORDS);
    let may_add = config::ready(scope).is_some();
    let claims = Claims::of(view);
    let before = live.map(stored::records).unwrap_or_default();

    let wanted = if may_add { claims.apply_to(&before, view) } else { claims.remove_from(&before, view) };
    let is_too_large = wanted != before && file(&wanted).len() > MAX_BYTES;
    let after = if is_too_large { claims.without_growth(wanted, &before, view) } else { wanted };

    claims.confirm_removals(&before, &after, scope, &mut plan);
    plan.serves = claims.served(&before, &after);
    if !write(live, &before, &after, scope, &mut plan) && !claims.leavers.is_empty() {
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

/// Watching whole kinds costs far less than noting thousands of single reads.
fn watch<'a>(scope: &Scope<'a>) -> &'a View {
    scope
        .watching::<Service>(|old, new| service_differs(old, new) || old.external_name != new.external_name)
        .follow_all();
    scope.watching(ingress_differs).follow_all();
    scope
        .watching::<EndpointSlice>(|old, new| old.proxy_group.is_empty() || new.proxy_group.is_empty())
        .follow_all();
    scope.reader::<ManagedService>().follow_all();
    scope.untracked()
}

impl<'a> Claims<'a> {
    fn of(view: &'a View) -> Self {
        let mut claims = Self::default();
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

    /// `records` with every held name as it should be. Other names were added by hand, and stay.
    fn apply_to(&self, records: &Records, view: &'a View) -> Records {
        let given_up = self.given_up();
        let mut records =
            retain(records, |name, _| !self.winners.contains_key(name) && !given_up.contains(name));
        for (name, proxy) in &self.winners {
            for (family, names) in [(Family::Ipv4, &mut records.ip4), (Family::Ipv6, &mut records.ip6)] {
                let addresses = proxy.addresses(view, family);
                if !addresses.is_empty() {
                    names.insert(name.clone(), addresses);
                }
            }
        }
        records
    }

    /// `records` without the names that were given up or have no address.
    fn remove_from(&self, records: &Records, view: &'a View) -> Records {
        let given_up = self.given_up();
        retain(records, |name, family| match self.winners.get(name) {
            Some(proxy) if given_up.contains(name) => {
                let stored = if family == Family::Ipv4 { &records.ip4 } else { &records.ip6 };
                stored.get(name) == Some(&proxy.addresses(view, family))
            }
            Some(proxy) => !proxy.addresses(view, family).is_empty(),
            None => !given_up.contains(name),
        })
    }

    /// What can be done in a full file: known names follow their proxies, if even that fits.
    fn without_growth(&self, wanted: Records, before: &Records, view: &'a View) -> Records {
        let known: BTreeSet<_> = listed(before).map(|name| canonical(name)).collect();
        let updated = retain(&wanted, |name, _| known.contains(name));
        let fits = file(&updated).len() <= MAX_BYTES.max(file(before).len());
        if fits { updated } else { self.remove_from(before, view) }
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
    }

    fn served(&self, before: &Records, after: &Records) -> Vec<ObjectKey> {
        let added = self.winners.iter().filter(|(name, _)| !has(before, name) && has(after, name));
        added.map(|(_, proxy)| ObjectKey::of(proxy.service)).collect()
    }
}

/// Returns whether there is anything to write.
fn write(
    live: Option<&DnsRecords>,
    before: &Records,
    after: &Records,
    scope: &Scope,
    plan: &mut Plan,
) -> bool {
    match (live, config::sole(scope)) {
        // A corrupt file is left until it can be refilled: meanwhile the nameserver has its last good records.
        (Some(live), _) if before != after || (live.corrupt && config::ready(scope).is_some()) => {
            plan.patch(live, json!({ "data": { FILE: file(after) } }));
        }
        (None, Some(config)) => {
            let metadata = manifests::metadata(names::DNS_RECORDS, config, scope.namespace());
            plan.create::<DnsRecords>(scope, json!({ "metadata": metadata, "data": { FILE: file(after) } }));
        }
        _ => return false,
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

/// `keep` sees each name in canonical form.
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
