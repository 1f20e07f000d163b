//! The readiness gate of a Pod that advertises Tailscale Services.
//!
//! A rollout replaces the next Pod once this one is Ready. So the gate has no time limit: a rollout that
//! stands still is better than one that takes the last advertiser away.

use tailspan_proto::Pod;
use tailspan_reconcile::Scope;
use tailspan_resources::names::SERVICES_READINESS_GATE as GATE;

use crate::model::Plan;
use crate::tailnet_service::{Host, Hosts};

pub fn open(scope: &Scope, hosts: &Hosts, plan: &mut Plan) {
    for host in hosts.iter() {
        let Some(pod) = scope.child::<Pod>(&host.report.pod) else { continue };
        // The report of a sibling that cannot serve may list Services that are long gone.
        let mut siblings =
            hosts.iter().filter(|sibling| sibling.can_serve && sibling.report.pod != host.report.pod);
        if pod.closed_gates.iter().any(|gate| gate == GATE) && siblings.all(|sibling| covers(host, sibling)) {
            plan.set_pod_condition(scope, pod, GATE, true);
        }
    }
}

fn covers(host: &Host, sibling: &Host) -> bool {
    let mut served = sibling.report.advertised.iter().filter(|service| sibling.serves(service));
    served.all(|service| {
        host.serves(service) && (sibling.mapping(service).is_none() || host.mapping(service).is_some())
    })
}
