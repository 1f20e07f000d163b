//! The plan for one proxy Pod: refresh its config until it has caught up, and open its readiness gate.

use std::time::Duration;

use tailspan_proto::{EgressConfig, EgressReport, EndpointSlice, Kinded, Parent, Pod};
use tailspan_reconcile::{IndexKey, NoEffect, Plan, Scope};
use tailspan_resources::names;

use crate::entry::{same_target, unresolved_name};

/// A kubelet can miss a refresh, and it syncs a Pod only about once a second.
const FIRST_REPEAT: Duration = Duration::from_secs(2);
const LONGEST_REPEAT: Duration = Duration::from_secs(60);
/// One target that only the siblings can reach must not stall a rollout.
const LONGEST_GATE: Duration = Duration::from_secs(120);

pub fn plan(name: &str, scope: &Scope) -> Plan<NoEffect> {
    let mut plan = Plan::default();
    let Some(pod) = scope.child::<Pod>(name).filter(|pod| !pod.meta().deleting) else { return plan };
    let Some(group) = &pod.meta().parent else { return plan };
    let config = scope.child::<EgressConfig>(&names::egress_config_name(&group.name));
    if let Some(config) = config.filter(|config| !config.corrupt && !pod.ips.is_empty()) {
        refresh_config(&mut plan, scope, pod, config);
    }
    let is_gated = pod.closed_gates.iter().any(|gate| gate == names::EGRESS_READINESS_GATE);
    if is_gated && (serves_all_that_a_sibling_does(scope, pod, group) || scope.waited("gate", LONGEST_GATE)) {
        plan.set_pod_condition(scope, pod, names::EGRESS_READINESS_GATE, true);
    }
    plan
}

/// Unaided, the kubelet takes up to 85 s to refresh a mounted file.
fn refresh_config(plan: &mut Plan<NoEffect>, scope: &Scope, pod: &Pod, config: &EgressConfig) {
    let nothing = EgressReport::default();
    let report = scope.child::<EgressReport>(&pod.meta().name).unwrap_or(&nothing);
    let version = &config.meta().resource_version;
    if !has_caught_up(report, config) {
        let attempt = scope.attempt(&format!("refresh {version}"), FIRST_REPEAT, LONGEST_REPEAT);
        plan.refresh_pod_volumes(pod, names::EGRESS_REFRESH, &format!("{version}-{attempt}"));
    } else if report.entries.values().any(|entry| unresolved_name(entry).is_some()) {
        plan.refresh_pod_volumes(pod, names::EGRESS_REFRESH, &format!("{version}-0"));
    }
}

fn has_caught_up(report: &EgressReport, config: &EgressConfig) -> bool {
    report.entries.len() == config.entries.len()
        && report.entries.iter().zip(&config.entries).all(|((reported_key, reported), (key, entry))| {
            reported_key == key
                && reported.ports == entry.ports
                && same_target(&reported.target, &entry.target)
        })
}

/// The slices decide and not the reports, as a rollout ends the sibling once this Pod is ready.
fn serves_all_that_a_sibling_does(scope: &Scope, pod: &Pod, group: &Parent) -> bool {
    let siblings = scope.children::<Pod>(group);
    let slices = scope.by::<EndpointSlice>(IndexKey::EgressGroup(group.name.clone()));
    slices.into_iter().all(|slice| {
        let lists = |pod: &Pod| slice.endpoints.iter().any(|e| e.ready && e.hostname == pod.meta().uid);
        lists(pod) || !siblings.iter().any(|sibling| lists(sibling))
    })
}
