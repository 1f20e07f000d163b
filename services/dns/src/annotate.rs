//! Notes a name on its proxy's Service. Only then does it get a record, so none is ever without an owner.

use serde_json::json;
use tailspan_proto::{DnsRecords, Kinded, ObjectKey, Parent, ParentKind, Service};
use tailspan_reconcile::{Event, NoEffect, Plan, Scope};
use tailspan_resources::names;

use crate::proxy::{ORPHANED, Proxy, Request, Requests};
use crate::zones::Zones;
use crate::{config, manifests};

pub fn plan(service: &str, scope: &Scope, zones: &Zones) -> Plan<NoEffect> {
    let mut plan = Plan::default();
    let Some(config) = config::deployed(scope) else { return plan };
    let Some(proxy) = scope.child(service).and_then(Proxy::of) else { return plan };
    let request = Requests::new(scope).of(&proxy);
    let Some(name) = proxy.wanted_name(request) else {
        if proxy.parent.kind() == ParentKind::Ingress && request != Some(Request::Terminating) {
            plan.wait_for("the Ingress's hostname");
        }
        return plan;
    };
    // A former name is for `records` to take away, along with its record.
    if proxy.held_name().is_none_or(|held| held == name) {
        proxy.hold(Some(&name), &mut plan);
    }
    if !zones.contain(&name)
        && manifests::named_image(&config::spec(config)).is_none()
        && let Some(parent) = scope.get::<Service>(&proxy.parent.namespace, &proxy.parent.name)
    {
        let fix = format!("add the domain of {name} to TAILSPAN_DNS_ZONES (the chart value dnsZones)");
        let message = format!("the nameserver answers only for {zones}; {fix}");
        plan.ensure_event(Event::warning(parent, "NameOutsideZones", message));
    }
    // The trace stays open until the name has its record. It does not open again when the record goes, so from
    // then on the key need not look at each write of the ConfigMap.
    let listed =
        move |records: &DnsRecords| records.ip4.contains_key(&name) || records.ip6.contains_key(&name);
    if !scope.untracked().get(scope.namespace(), names::DNS_RECORDS).is_some_and(&listed) {
        scope.select(listed).child(names::DNS_RECORDS);
        plan.wait_for("the DNS record");
    }
    plan
}

/// Tells `records` which proxies have lost their parent for good, as opposed to during a restore. Its read of the
/// parent's children is also what brings a new one into the view.
pub fn plan_orphans(key: &ObjectKey, scope: &Scope) -> Plan<NoEffect> {
    let mut plan = Plan::default();
    let Some(parent) = Parent::from_key(key) else { return plan };
    for proxy in scope.children(&parent).into_iter().filter_map(Proxy::of) {
        let meta = proxy.service.meta();
        let holds_a_record = proxy.held_name().is_some() && !meta.deleting;
        let is_marked = meta.annotations.contains_key(ORPHANED);
        let is_orphan = Requests::new(scope).of(&proxy).is_none();
        if holds_a_record && is_orphan != is_marked && (is_marked || scope.may_remove_orphans()) {
            plan.confirm(scope, key);
            let mark = json!({ ORPHANED: is_orphan.then_some("true") });
            plan.patch(proxy.service, json!({ "metadata": { "annotations": mark } }));
        }
    }
    plan
}
