//! Replaces a group's Pods before the copy of a certificate that they hold runs out.
//!
//! Only the first proxy reads a certificate at each handshake. The others keep the copy that they read first, unless
//! they may list every Secret in the namespace. A Pod waits as long as is safe, so one restart serves many renewals.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::json;
use tailspan_proto::{Certificate, Claim, Kinded, ObjectKey, Pod};
use tailspan_reconcile::{Event, IndexKey};

use crate::model::Plan;
use crate::workload::Context;

/// On a Pod: JSON of [`Copies`].
const COPIES: &str = "tailspan.io/certificate-copies";
/// Names that are no longer served stay on the list, as the Pod still has them. A restart clears it.
const MOST_COPIES: usize = 2000;
const CLOCK_CHECK: Duration = Duration::from_secs(3600);
const DAY: i64 = 86_400;

/// By domain, when the oldest copy that the Pod may hold runs out, in seconds since the Unix epoch.
type Copies = BTreeMap<String, i64>;

pub fn replace_pods(cx: &Context, plan: &mut Plan) {
    let group = &cx.parent.name;
    let domains =
        cx.scope.select(|claim: &Claim| claim.domain.clone()).by(IndexKey::ServingGroup(group.clone()));
    let certificates = domains.iter().filter_map(|domain| cx.scope.child::<Certificate>(domain));
    let certificates: Vec<_> = certificates.filter(|certificate| certificate.not_after > 0).collect();
    let replicas: Vec<_> = cx.children.replicas_of(group).filter(|replica| replica.exists()).collect();
    let now = cx.scope.wall_clock().as_second();

    let mut first_due = None;
    for pod in replicas.iter().filter(|replica| replica.ordinal > 0).filter_map(|replica| replica.pod) {
        let noted = pod.meta().annotations.get(COPIES).and_then(|text| serde_json::from_str(text).ok());
        let (noted, mut copies): (Copies, _) = (noted.unwrap_or_default(), Copies::new());
        copies.extend(certificates.iter().map(|it| (it.meta().name.clone(), oldest_copy(pod, it, now))));
        copies.extend(noted.clone());
        let due = certificates.iter().filter_map(|it| due(it, *copies.get(&it.meta().name)?)).min();
        let is_overfull = copies.len() > MOST_COPIES.max(2 * certificates.len());
        if due.is_some() {
            cx.scope.every("renewal", CLOCK_CHECK);
        }
        if is_overfull || due.is_some_and(|(restart, _)| restart <= now) {
            first_due.get_or_insert((pod, due.is_some_and(|(_, end)| end <= now)));
        } else if copies != noted && !pod.meta().deleting {
            plan.trigger(pod, json!({"metadata": {"annotations": {COPIES: json!(copies).to_string()}}}));
        }
    }
    let all_serve = replicas.iter().all(|it| it.serves() && it.pod.is_some_and(|pod| pod.ready));
    // A Pod whose copy has run out fails its clients already, so it waits for no sibling.
    if let Some((pod, _)) =
        first_due.filter(|(pod, has_run_out)| (all_serve || *has_run_out) && !pod.meta().deleting)
    {
        replicas.iter().filter_map(|it| it.pod).for_each(|pod| plan.confirm(cx.scope, &ObjectKey::of(pod)));
        plan.delete(pod);
        plan.event(Event::normal(
            pod,
            "CertificateRenewed",
            "the Pod is replaced so that it serves renewed certificates",
        ));
    }
}

/// For a certificate that the Pod has no note of yet.
fn oldest_copy(pod: &Pod, certificate: &Certificate, now: i64) -> i64 {
    let Certificate { not_before, not_after, .. } = *certificate;
    let is_renewal = certificate.meta().created + DAY < not_before;
    // A Pod that was allowed to list did so once a day, so it may not have seen a fresh renewal.
    match is_renewal && pod.meta().created < not_before && now < not_before + 2 * DAY {
        true => not_before + (not_after - not_before) / 3,
        false => not_after,
    }
}

/// When to restart a Pod whose copy has been renewed, and when that copy runs out. Renewal comes with a third of
/// the lifetime left, and the restart with a sixth.
fn due(certificate: &Certificate, copy_ends: i64) -> Option<(i64, i64)> {
    let lifetime = certificate.not_after - certificate.not_before;
    (copy_ends < certificate.not_after).then_some((copy_ends - lifetime / 6, copy_ends))
}

#[cfg(test)]
mod tests {
    use tailspan_proto::Meta;

    use super::*;

    fn issued_on(day: i64) -> Certificate {
        Certificate {
            issued: true,
            not_before: day * DAY,
            not_after: (day + 90) * DAY,
            meta: Some(Meta::default()),
        }
    }

    #[test]
    fn a_pod_restarts_fifteen_days_before_its_copy_ends_and_only_after_a_renewal() {
        assert_eq!(due(&issued_on(0), 90 * DAY), None);
        assert_eq!(due(&issued_on(60), 90 * DAY), Some((75 * DAY, 90 * DAY)));
    }

    #[test]
    fn a_pod_that_is_first_seen_just_after_a_renewal_may_hold_the_old_copy() {
        let pod = Pod::default();
        assert_eq!(oldest_copy(&pod, &issued_on(60), 61 * DAY), 90 * DAY);
        assert_eq!(oldest_copy(&pod, &issued_on(60), 70 * DAY), 150 * DAY);
        assert_eq!(oldest_copy(&pod, &issued_on(0), DAY), 90 * DAY);
    }
}
