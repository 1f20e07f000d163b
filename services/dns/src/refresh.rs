//! Nudges nameservers that read only the mounted file, so that the kubelet refreshes it now.

use tailspan_children::naming::short_hash;
use tailspan_proto::{DnsRecords, Kinded, Pod};
use tailspan_reconcile::Scope;
use tailspan_resources::names;

use crate::{Plan, config, manifests, stored};

pub fn plan(scope: &Scope) -> Plan {
    let mut plan = Plan::default();
    if config::all(scope).into_iter().all(|config| manifests::named_image(&config::spec(config)).is_none()) {
        return plan;
    }
    // Such a nameserver exits on a corrupt file, so that is never hurried along.
    let Some(records) = scope.child::<DnsRecords>(names::DNS_RECORDS).filter(|records| !records.corrupt)
    else {
        return plan;
    };
    let digest = short_hash(&stored::file(&stored::records(records)));
    let pods = scope.watching::<Pod>(|_, new| is_nameserver(new)).all();
    for pod in pods.into_iter().filter(|pod| is_nameserver(pod)) {
        plan.refresh_pod_volumes(pod, names::RECORDS_REFRESH, &digest);
    }
    plan
}

pub fn is_nameserver(pod: &Pod) -> bool {
    !pod.meta().deleting && pod.meta().labels.get("app").is_some_and(|app| app == names::NAMESERVER)
}
