//! Notes a name on its proxy's Service. Only then does it get a record, so none is ever without an owner.

use serde_json::json;
use tailspan_proto::{DnsRecords, Kinded, ManagedService, ObjectKey, Parent, ParentKind, Service};
use tailspan_reconcile::{Event, IndexKey, Scope};
use tailspan_resources::names;

use crate::proxy::{ORPHANED, Proxy};
use crate::zones::Zones;
use crate::{Plan, config, manifests};

pub fn plan(service: &str, scope: &Scope, zones: &Zones) -> Plan {
    let mut plan = Plan::default();
    let Some(config) = config::deployed(scope) else { return plan };
    let Some(proxy) = scope.child(service).and_then(Proxy::of) else { return plan };
    proxy.watch_parent(scope);
    let Some(name) = proxy.wanted_name(scope.untracked()) else {
        if proxy.parent.kind() == ParentKind::Ingress && !proxy.is_ending(scope.untracked()) {
            plan.wait_for("the Ingress's hostname");
        }
        return plan;
    };
    // Another name is for `records` to take away, along with its record.
    if proxy.held_name().is_none_or(|held| held == name) {
        proxy.hold(Some(&name), &mut plan);
    }
    if !zones.contain(&name)
        && manifests::named_image(&config::spec(config)).is_none()
        && let Some(parent) = scope.untracked().get::<Service>(&proxy.parent.namespace, &proxy.parent.name)
    {
        let message = format!(
            "the nameserver answers only for {zones}; add the domain of {name} to TAILSPAN_DNS_ZONES"
        );
        plan.ensure_event(Event::warning(parent, "NameOutsideZones", message));
    }
    wait_for_record(name, scope, &mut plan);
    plan
}

/// Keeps the trace open. Keys that have their record do not watch the ConfigMap, or each write would wake all.
fn wait_for_record(name: String, scope: &Scope, plan: &mut Plan) {
    let listed =
        move |records: &DnsRecords| records.ip4.contains_key(&name) || records.ip6.contains_key(&name);
    if !scope.untracked().get(scope.namespace(), names::DNS_RECORDS).is_some_and(&listed) {
        scope.watching(move |_, new| listed(new)).child(names::DNS_RECORDS);
        plan.wait_for("the DNS record");
    }
}

/// Tells `records` which proxies have lost their parent for good, as opposed to during a restore.
pub fn plan_orphans(key: &ObjectKey, scope: &Scope) -> Plan {
    let mut plan = Plan::default();
    let Some(parent) = Parent::from_key(key) else { return plan };
    let services = scope.by::<ManagedService>(IndexKey::Parent(parent));
    for proxy in services.into_iter().filter_map(Proxy::of) {
        proxy.watch_parent(scope);
        let meta = proxy.service.meta();
        let holds_a_record = proxy.held_name().is_some() && !meta.deleting;
        let is_marked = meta.annotations.contains_key(ORPHANED);
        let is_orphan = !scope.untracked().contains(key);
        if holds_a_record && is_orphan != is_marked && (is_marked || scope.may_remove_orphans()) {
            plan.confirm(scope, key);
            let mark = json!({ ORPHANED: is_orphan.then_some("true") });
            plan.patch(proxy.service, json!({ "metadata": { "annotations": mark } }));
        }
    }
    plan
}
