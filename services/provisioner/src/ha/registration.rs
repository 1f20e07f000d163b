//! When a claim's Tailscale Service has to be written, and the requests that say so.

use std::{collections::BTreeSet, time::Duration};

use tailspan_formats::{ingress::claim as key, serve};
use tailspan_proto::{Claim, ClaimPhase, Kinded, Meta, ObjectKey, Parent, ParentKind, ProxySecret};
use tailspan_reconcile::{IndexKey, Ref, Scope};

use super::{
    owners::{Definition, Owner},
    registry::{Action, Request},
};
use crate::{Effect, Plan, Settings};

/// Two clusters that write one Service at once can undo each other, so each looks again after this long.
const SECOND_LOOK: Duration = Duration::from_secs(300);

pub fn is_registered(claim: &Claim) -> bool {
    matches!(claim.phase(), ClaimPhase::Registered | ClaimPhase::Verified)
}

/// Whether the tailnet has the Service, as far as we know.
pub fn is_defined(claim: &Claim) -> bool {
    is_registered(claim) && claim.drift != key::MISSING
}

pub fn ports(config: &serve::Config) -> Vec<String> {
    config.tcp.keys().rev().map(|port| format!("tcp:{port}")).collect()
}

/// Registers the Service unless the claim shows that it is as asked. This is also how the claim of a parent that
/// has moved here from another cluster is adopted.
pub fn ensure(
    settings: &Settings,
    scope: &Scope,
    claim: &Claim,
    parent: &Meta,
    (ports, tags): (Vec<String>, Vec<String>),
    later: &mut Plan,
) {
    let is_held_here = settings.cluster_id.is_empty() || claim.cluster == settings.cluster_id;
    let is_as_asked = claim.ports == ports && claim.tags == tags && claim.drift.is_empty();
    let phase = match claim.phase() {
        _ if !is_registered(claim) || !is_as_asked || !is_held_here => key::REGISTERED,
        ClaimPhase::Registered if scope.waited("second look", SECOND_LOOK) => key::VERIFIED,
        _ => return,
    };
    let definition = Definition { ports, tags, addresses: claim.addresses.clone() };
    later.confirm(scope, &ObjectKey::of(claim));
    later.effect(request(settings, claim, Some(parent), Action::Register { definition, phase }));
}

/// Keeps the Services of a parent's last good configuration in step with it. Call last, as it waits for a plan
/// that has nothing else to do.
pub fn keep_all(settings: &Settings, scope: &Scope, (meta, parent): (&Meta, &Parent), plan: &mut Plan) {
    if !plan.is_quiet() {
        return;
    }
    for claim in scope.children::<Claim>(parent).into_iter().filter(|claim| is_registered(claim)) {
        let served = serde_json::from_str(&claim.serve_json).ok().map(|config| ports(&config));
        let ports = served.filter(|ports| !ports.is_empty()).unwrap_or_else(|| claim.ports.clone());
        ensure(settings, scope, claim, meta, (ports, claim.tags.clone()), plan);
    }
}

/// The IDs of these groups' devices.
pub fn devices<'g>(scope: &Scope, groups: impl IntoIterator<Item = &'g str>) -> BTreeSet<String> {
    let mut ids = BTreeSet::new();
    for group in groups {
        for state in scope.untracked().by::<ProxySecret>(IndexKey::Parent(Parent::group(group))) {
            ids.extend(
                [&state.device_id, &state.profile_node_id].into_iter().filter(|id| !id.is_empty()).cloned(),
            );
        }
    }
    ids
}

/// `parent` is needed only to write the entry of an API server proxy among the owners.
pub fn owner(settings: &Settings, claim: &Claim, parent: Option<&Meta>) -> Owner {
    let group = claim.meta().parent.as_ref().filter(|parent| parent.kind() == ParentKind::ProxyGroup);
    let uid = parent.map(|meta| meta.uid.clone()).unwrap_or_default();
    Owner {
        id: if claim.owner.is_empty() { &settings.owner_id } else { &claim.owner }.clone(),
        cluster: settings.cluster_id.clone(),
        sole_group: group.map(|group| (group.name.clone(), uid)),
    }
}

pub fn request(settings: &Settings, claim: &Claim, parent: Option<&Meta>, action: Action) -> Effect {
    Effect::TailnetService(Request {
        action,
        claim: Ref::to(claim),
        hostname: claim.service.trim_start_matches("svc:").to_owned(),
        owner: owner(settings, claim, parent),
    })
}
