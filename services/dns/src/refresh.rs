//! Has the kubelet refresh `dnsrecords` now, for nameservers that read only the mounted file.

use tailspan_children::naming::short_hash;
use tailspan_proto::{DnsConfig, DnsRecords};
use tailspan_reconcile::{NoEffect, Plan, Scope};
use tailspan_resources::names;

use crate::{config, manifests, pods, stored};

pub fn plan(scope: &Scope) -> Plan<NoEffect> {
    let mut plan = Plan::default();
    let names_an_image = |config: &DnsConfig| manifests::named_image(&config::spec(config)).is_some();
    // Such a nameserver exits on a corrupt file, so that is never hurried along.
    if scope.all().into_iter().any(names_an_image)
        && let Some(records) = scope.child::<DnsRecords>(names::DNS_RECORDS).filter(|it| !it.corrupt)
    {
        let digest = short_hash(&stored::file(&stored::records(records)));
        pods::of_stable(scope).for_each(|pod| plan.refresh_pod_volumes(pod, names::RECORDS_REFRESH, &digest));
    }
    plan
}
