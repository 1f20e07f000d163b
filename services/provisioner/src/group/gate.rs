//! The readiness gate of a Pod that advertises Tailscale Services.
//!
//! A rollout replaces the next Pod once this one is Ready. So the gate has no time limit: a rollout that
//! stands still is better than one that takes the last advertiser away.

use tailspan_proto::Kinded;
use tailspan_reconcile::Scope;
use tailspan_resources::names;

use crate::{
    Plan,
    ha::{Host, Hosts},
};

pub fn open(scope: &Scope, hosts: &Hosts, plan: &mut Plan) {
    for host in hosts.iter() {
        // `hosts` does not wake the key for a gate, but the group reads its Pods anyway.
        let is_closed = host.pod.closed_gates.iter().any(|gate| gate == names::SERVICES_READINESS_GATE);
        // The report of a sibling that cannot serve may list Services that are long gone.
        let mut siblings = hosts
            .iter()
            .filter(|sibling| sibling.pod.can_serve() && sibling.pod.meta().uid != host.pod.meta().uid);
        if is_closed && siblings.all(|sibling| covers(host, sibling)) {
            plan.open_gate(scope, host.pod, names::SERVICES_READINESS_GATE);
        }
    }
}

fn covers(host: Host, sibling: Host) -> bool {
    let mut served = sibling.report.advertised.iter().filter(|service| sibling.serves(service));
    served.all(|service| {
        host.serves(service) && (sibling.mapping(service).is_none() || host.mapping(service).is_some())
    })
}
