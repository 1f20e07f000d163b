//! Gives a name up.
//!
//! The tailnet's API has no preconditions, so the order is what keeps a live Service safe: the claim is marked
//! by a version-checked write, the groups stop serving it, the Service is released, and the claim goes last.

use serde_json::json;
use tailspan_formats::ingress::claim as key;
use tailspan_proto::{Certificate, Claim, ClaimPhase, Kind, Kinded, Meta, ObjectKey, ProxyGroup};
use tailspan_reconcile::Scope;
use tailspan_resources::names;

use super::certificate;
use super::claim::{find, has_entry, held, incumbent, manifest, spelling};
use super::requests::{self, request};
use crate::model::{Action, Plan, tailnet};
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
        // A group can be made again under its name on another tailnet, where the name is another Service's.
        let is_here = |group: &&str| tailnet::of_group(scope, group) == claim.tailnet;
        if claim.groups().filter(is_here).any(|group| has_entry(scope, group, &claim.service)) {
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
            let groups = scope.untracked().all::<ProxyGroup>().filter(|group| group.tailnet == claim.tailnet);
            let groups = groups.map(|group| group.meta().name.as_str());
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
/// one to be released. `named` is the group that it names, if it still does. Returns false while that is being made.
pub fn recover(cx: &Context, hostname: &str, named: Option<&str>, plan: &mut Plan) -> bool {
    let (Context { scope, parent, .. }, service) = (cx, format!("svc:{hostname}"));
    if !held(cx).is_empty() {
        return true;
    }
    let is_anothers = |tailnet: &str| {
        find(scope, hostname, tailnet).is_some()
            || incumbent(cx, &service, tailnet).is_some_and(|holder| holder != parent.key())
    };
    // One name can be in use on several tailnets, so the group that it names comes first.
    let all = scope.all::<ProxyGroup>().into_iter().map(|group| group.meta().name.as_str());
    let own_tailnet = named.map(|group| tailnet::of_group(scope, group));
    let may_be_its_own = |group: &&str| {
        let tailnet = tailnet::of_group(scope, group);
        own_tailnet.as_ref().map_or_else(|| !is_anothers(&tailnet), |own| *own == tailnet)
    };
    let group =
        named.into_iter().chain(all).filter(|group| has_entry(scope, group, &service)).find(may_be_its_own);
    let tailnet =
        &group.map(|group| tailnet::of_group(scope, group)).or(own_tailnet.clone()).unwrap_or_default();
    plan.confirm(
        scope,
        &ObjectKey::new(Kind::Claim, scope.namespace(), &names::claim_name(hostname, tailnet)),
    );
    if is_anothers(tailnet) {
        return true;
    }
    let (certificates, lower_case) = (scope.all::<Certificate>(), hostname.to_ascii_lowercase());
    let is_here = |it: &&Meta| {
        tailnet::of_group(scope, it.labels.get(names::PROXY_GROUP).map_or("", |it| it)) == *tailnet
    };
    let namesakes =
        certificates.iter().map(|it| it.meta()).filter(|it| it.name.split('.').next() == Some(&lower_case));
    let domain = namesakes.into_iter().find(is_here).map_or("", |it| &it.name);
    let group = group.unwrap_or_default();
    plan.confirm(scope, &parent.key());
    plan.create::<Claim>(
        scope,
        manifest(cx, (&spelling(scope, group, (hostname, tailnet)), tailnet), group, domain),
    );
    false
}
