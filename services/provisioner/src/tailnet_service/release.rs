//! Gives a name up.
//!
//! The tailnet's API has no preconditions, so the order is what keeps a live Service safe: the claim is marked
//! by a version-checked write, the groups stop serving it, the Service is released, and the claim goes last.

use serde_json::json;
use tailspan_formats::ingress::claim as key;
use tailspan_proto::{Certificate, Claim, ClaimPhase, Kind, Kinded, ObjectKey, ProxyGroup};
use tailspan_reconcile::Scope;
use tailspan_resources::names;

use super::certificate;
use super::claim::{has_entry, held, incumbent, manifest, spelling};
use super::requests::{self, request};
use crate::model::{Action, Plan};
use crate::workload::Context;

pub fn begin(scope: &Scope, claim: &Claim, plan: &mut Plan) {
    if claim.phase() != ClaimPhase::Leaving {
        claim.meta().parent.iter().for_each(|parent| plan.confirm(scope, &parent.key()));
        plan.patch(claim, json!({"data": {key::PHASE: key::LEAVING}}));
    }
}

/// Carries on with the parent's claims that are marked. Steps that need the tailnet are deferred.
///
/// Returns whether no claim is left once all steps have run.
pub fn proceed(cx: &Context, plan: &mut Plan) -> bool {
    let (scope, claims) = (cx.scope, held(cx));
    let mut released = 0;
    for claim in claims.iter().copied().filter(|claim| claim.phase() == ClaimPhase::Leaving) {
        plan.wait_for("the removal of a Tailscale Service");
        if claim.groups().any(|group| has_entry(scope, group, &claim.service)) {
            continue;
        }
        plan.confirm(scope, &ObjectKey::of(claim));
        if !claim.domain.is_empty() {
            // Nothing else would ever remove one that the view has yet to show.
            for kind in [Kind::Certificate, Kind::Role, Kind::RoleBinding] {
                cx.confirm_child(kind, &claim.domain, plan);
            }
            certificate::remove(scope, &claim.domain, plan);
        }
        if is_ours(cx, claim) {
            let groups = scope.untracked().all::<ProxyGroup>().map(|group| group.meta().name.as_str());
            let own_devices = requests::devices(scope, groups.chain(claim.groups()));
            plan.defer(|plan| plan.effect(request(cx, claim, None, Action::Release { own_devices })));
        } else {
            plan.defer(|plan| plan.delete(claim));
        }
        released += 1;
    }
    released == claims.len()
}

/// A claim that came out of a backup says nothing of what the cluster that it was made in still wants. One
/// that names no cluster may be such a claim, unless its parent is here too.
fn is_ours(Context { settings, scope, parent, .. }: &Context, claim: &Claim) -> bool {
    match claim.cluster.as_str() {
        _ if settings.cluster_id.is_empty() => true,
        "" => scope.untracked().contains(&parent.key()),
        cluster => cluster == settings.cluster_id,
    }
}

/// Returns whether no claim is left once the plan's steps so far have run.
pub fn all(cx: &Context, plan: &mut Plan) -> bool {
    held(cx).iter().for_each(|claim| begin(cx.scope, claim, plan));
    let is_done = proceed(cx, plan);
    plan.add_deferred();
    is_done
}

/// For a parent that leaves with our finalizer. What the Tailscale operator made for it has no claim, and needs
/// one to be released. Returns false while that is being made.
pub fn recover(cx: &Context, hostname: &str, plan: &mut Plan) -> bool {
    let Context { scope, parent, .. } = cx;
    let claim = ObjectKey::new(Kind::Claim, scope.namespace(), &names::claim_name(hostname));
    if !held(cx).is_empty() {
        return true;
    }
    plan.confirm(scope, &claim);
    let is_anothers = |holder: ObjectKey| holder != parent.key();
    if scope.child::<Claim>(&claim.name).is_some()
        || incumbent(cx, &format!("svc:{hostname}")).is_some_and(is_anothers)
    {
        return true;
    }
    let (certificates, lower_case) = (scope.all::<Certificate>(), hostname.to_ascii_lowercase());
    let mut domains = certificates.iter().map(|it| it.meta().name.as_str());
    let domain = domains.find(|name| name.split('.').next() == Some(&lower_case));
    let mut groups = scope.all::<ProxyGroup>().into_iter().map(|group| group.meta().name.as_str());
    let group = groups.find(|group| has_entry(scope, group, &format!("svc:{hostname}"))).unwrap_or_default();
    plan.confirm(scope, &parent.key());
    plan.create::<Claim>(
        scope,
        manifest(cx, &spelling(scope, group, hostname), group, domain.unwrap_or_default()),
    );
    false
}
