//! What the plans of all parents say and do alike.

use serde_json::{Value, json};
use tailspan_proto::{Condition, Kind, Kinded, LoadBalancerAddress, ObjectKey, Problem, find_condition};
use tailspan_reconcile::{Event, Fault, Scope, Step, Write, manifest::difference};
use tailspan_resources::names;

use crate::{
    Plan,
    proxy::{Children, Proxy, Trouble},
};

/// Returns whether it was missing. Nothing is made before it is there.
pub fn add_finalizer<T: Kinded>(parent: &T, plan: &mut Plan) -> bool {
    plan.set_finalizer(parent, names::FINALIZER, true);
    !parent.meta().has_finalizer(names::FINALIZER)
}

/// For a parent whose children are all gone from the view. That may lag, so the two that matter are read directly.
pub fn drop_finalizer<T: Kinded>(scope: &Scope, parent: &T, children: &Children, plan: &mut Plan) {
    if parent.meta().has_finalizer(names::FINALIZER) {
        let name = children.proxy_name(parent.meta());
        for (kind, name) in [(Kind::ProxySecret, format!("{name}-0")), (Kind::StatefulSet, name)] {
            plan.confirm(scope, &ObjectKey::new(kind, scope.namespace(), &name));
        }
        plan.set_finalizer(parent, names::FINALIZER, false);
    }
}

pub fn warn<T: Kinded>(parent: &T, warnings: &[Problem], plan: &mut Plan) {
    plan.ensured_events.extend(
        warnings.iter().map(|warning| Event::warning(parent, "CheckAnnotation", warning.to_string())),
    );
}

/// Provisions the proxy, and records what is wrong with it as Events.
pub fn provision<T: Kinded>(scope: &Scope, parent: &T, proxy: &Proxy, plan: &mut Plan) -> Option<Trouble> {
    proxy.provision(scope, plan);
    plan.ensured_events.extend(proxy.name_clashes(scope, parent));
    plan.ensured_events.extend(proxy.mismatches(parent));
    if proxy.replicas().any(|replica| replica.running().is_none()) {
        plan.wait_for("the proxy's login");
    }
    proxy
        .trouble(scope)
        .inspect(|trouble| plan.ensure_event(trouble.event(parent)))
        .or_else(|| proxy.starting(scope))
}

/// Whether another plan is sure to follow this one, or a report of its failure. A condition waits for that,
/// or it would flap with each retry.
pub fn is_under_way(plan: &Plan) -> bool {
    plan.steps.iter().any(|step| matches!(step, Step::Effect(_) | Step::Write(Write::Create { .. })))
}

/// A passing failure does not take away a readiness that is up to date: the proxy works on.
pub fn spoils(fault: &Fault, conditions: &[Condition], kind: &str, generation: i64) -> bool {
    let ready = find_condition(conditions, kind);
    fault.rejected
        || !ready.is_some_and(|ready| ready.status == "True" && ready.observed_generation == generation)
}

/// Makes the status, its conditions aside, equal to `wanted`.
pub fn set_fields<T: Kinded>(parent: &T, live_json: &str, wanted: &Value, plan: &mut Plan) {
    let live: Value = serde_json::from_str(live_json).unwrap_or_else(|_| json!({}));
    if live != *wanted {
        plan.patch_status(parent, difference(&live, wanted));
    }
}

pub fn set_addresses<T: Kinded>(
    parent: &T,
    live: &[LoadBalancerAddress],
    wanted: &[LoadBalancerAddress],
    plan: &mut Plan,
) {
    let entry = |address: &LoadBalancerAddress| {
        let mut entry = if address.ip.is_empty() {
            json!({"hostname": address.hostname})
        } else {
            json!({"ip": address.ip})
        };
        if !address.ports.is_empty() {
            entry["ports"] =
                address.ports.iter().map(|port| json!({"port": port, "protocol": "TCP"})).collect();
        }
        entry
    };
    if live != wanted {
        plan.patch_status(
            parent,
            json!({"loadBalancer": {"ingress": wanted.iter().map(entry).collect::<Value>()}}),
        );
    }
}

/// Takes back an address that we published, and leaves one from another controller.
pub fn withdraw_addresses<T: Kinded>(
    parent: &T,
    live: &[LoadBalancerAddress],
    children: &Children,
    plan: &mut Plan,
) {
    if !parent.meta().deleting && live.iter().any(|address| children.has_device_named(&address.hostname)) {
        set_addresses(parent, live, &[], plan);
    }
}
