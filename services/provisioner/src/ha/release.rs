//! Gives a name up.
//!
//! The tailnet's API has no preconditions, so the order is what keeps a live Service safe: the claim is marked
//! by a version-checked write, the groups stop serving it, the Service is released, and the claim goes last.

use serde_json::json;
use tailspan_formats::ingress::claim as key;
use tailspan_proto::{
    Certificate, Claim, ClaimPhase, IngressConfig, Kind, Kinded, ObjectKey, Parent, ProxyGroup,
};
use tailspan_reconcile::Scope;
use tailspan_resources::names;

use super::{
    certificate, incumbent,
    offer::{manifest, spelling},
    registration::{self, request},
    registry::Action,
};
use crate::{Plan, Settings};

pub fn begin(scope: &Scope, claim: &Claim, plan: &mut Plan) {
    if claim.phase() != ClaimPhase::Leaving {
        claim.meta().parent.iter().for_each(|parent| plan.confirm(scope, &parent.key()));
        plan.patch(claim, json!({"data": {key::PHASE: key::LEAVING}}));
    }
}

/// Carries on with the parent's claims that are marked. Steps that need the tailnet go to `later`.
///
/// Returns whether no claim is left once all steps have run.
pub fn proceed(
    settings: &Settings,
    scope: &Scope,
    parent: &Parent,
    plan: &mut Plan,
    later: &mut Plan,
) -> bool {
    let claims = scope.children::<Claim>(parent);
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
                plan.confirm(scope, &ObjectKey::new(kind, scope.namespace(), &claim.domain));
            }
            certificate::remove(scope, &claim.domain, plan);
        }
        if is_ours(settings, scope, parent, claim) {
            let groups = scope.untracked().all::<ProxyGroup>().map(|group| group.meta().name.as_str());
            let own_devices = registration::devices(scope, groups.chain(claim.groups()));
            later.effect(request(settings, claim, None, Action::Release { own_devices }));
        } else {
            later.delete(claim);
        }
        released += 1;
    }
    released == claims.len()
}

/// A claim that came out of a backup says nothing of what the cluster that it was made in still wants. One
/// that names no cluster may be such a claim, unless its parent is here too.
fn is_ours(settings: &Settings, scope: &Scope, parent: &Parent, claim: &Claim) -> bool {
    match claim.cluster.as_str() {
        _ if settings.cluster_id.is_empty() => true,
        "" => scope.untracked().contains(&parent.key()),
        cluster => cluster == settings.cluster_id,
    }
}

/// Returns whether no claim is left once the plan's steps so far have run.
pub fn all(settings: &Settings, scope: &Scope, parent: &Parent, plan: &mut Plan) -> bool {
    let mut later = Plan::default();
    scope.children::<Claim>(parent).iter().for_each(|claim| begin(scope, claim, plan));
    let is_done = proceed(settings, scope, parent, plan, &mut later);
    plan.steps.append(&mut later.steps);
    is_done
}

/// For a parent that leaves with our finalizer. What the Tailscale operator made for it has no claim, and needs
/// one to be released. Returns false while that is being made.
pub fn recover(settings: &Settings, scope: &Scope, parent: &Parent, hostname: &str, plan: &mut Plan) -> bool {
    let claim = ObjectKey::new(Kind::Claim, scope.namespace(), &names::claim_name(hostname));
    if !scope.children::<Claim>(parent).is_empty() {
        return true;
    }
    plan.confirm(scope, &claim);
    let is_anothers = |holder: ObjectKey| holder != parent.key();
    if scope.child::<Claim>(&claim.name).is_some()
        || incumbent(settings, scope, &format!("svc:{hostname}")).is_some_and(is_anothers)
    {
        return true;
    }
    let (certificates, lower_case) = (scope.all::<Certificate>(), hostname.to_ascii_lowercase());
    let domain = certificates
        .iter()
        .map(|it| it.meta().name.as_str())
        .find(|name| name.split('.').next() == Some(&lower_case));
    let mut groups = scope.all::<ProxyGroup>().into_iter().map(|group| group.meta().name.as_str());
    let group = groups.find(|group| has_entry(scope, group, &format!("svc:{hostname}"))).unwrap_or_default();
    plan.confirm(scope, &parent.key());
    plan.create_json::<Claim>(
        scope,
        manifest(settings, parent, &spelling(scope, group, hostname), group, domain.unwrap_or_default()),
    );
    false
}

/// Whether a group's config has an entry for `service`. That of a group which is going counts for nothing.
pub fn has_entry(scope: &Scope, group: &str, service: &str) -> bool {
    let groups = scope.watching::<ProxyGroup>(|old, new| old.meta().deleting != new.meta().deleting);
    let name = service.to_owned();
    let configs = scope.watching::<IngressConfig>(move |old, new| lists(old, &name) != lists(new, &name));
    groups.get("", group).is_some_and(|group| !group.meta().deleting)
        && configs.child(&names::ingress_config_name(group)).is_some_and(|config| lists(config, service))
}

fn lists(config: &IngressConfig, service: &str) -> bool {
    config.served.contains_key(service) || config.mappings.contains_key(service)
}
