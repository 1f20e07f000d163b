//! When a claim's Tailscale Service has to be written, and the requests that say so.

use std::collections::BTreeSet;
use std::time::Duration;

use tailspan_formats::ingress::claim as key;
use tailspan_formats::serve;
use tailspan_proto::{Claim, ClaimPhase, Meta, ObjectKey, Parent, ProxySecret};
use tailspan_reconcile::{IndexKey, Ref, Scope};

use super::claim;
use crate::model::{Action, Call, Definition, Effect, Plan, ServiceRequest, Tailnet, is_registered, owner};
use crate::workload::Context;

/// Two clusters that write one Service at once can undo each other, so each looks again after this long.
const SECOND_LOOK: Duration = Duration::from_secs(300);

pub fn ports(config: &serve::Config) -> Vec<String> {
    config.tcp.keys().rev().map(|port| format!("tcp:{port}")).collect()
}

/// Registers the Service unless the claim shows that it is as asked. This is also how the claim of a parent that
/// has moved here from another cluster is adopted.
pub fn register(
    cx: &Context,
    claim: &Claim,
    parent: &Meta,
    ports: Vec<String>,
    tags: Vec<String>,
    plan: &mut Plan,
) {
    let Context { settings, scope, .. } = cx;
    let is_held_here = settings.cluster_id.is_empty() || claim.cluster == settings.cluster_id;
    let is_as_asked = claim.ports == ports && claim.tags == tags && claim.drift.is_empty();
    let phase = match claim.phase() {
        _ if !is_registered(claim) || !is_as_asked || !is_held_here => key::REGISTERED,
        ClaimPhase::Registered if scope.waited("second look", SECOND_LOOK) => key::VERIFIED,
        _ => return,
    };
    let definition = Definition { ports, tags, addresses: claim.addresses.clone() };
    plan.confirm(scope, &ObjectKey::of(claim));
    plan.effect(request(cx, claim, Some(parent), Action::Register { definition, phase }));
}

/// Keeps the Services of a parent's last good configuration in step with it. Call last, as it waits for a plan
/// that has nothing else to do.
pub fn keep_all(cx: &Context, parent: &Meta, plan: &mut Plan) {
    if !plan.is_quiet() {
        return;
    }
    for claim in claim::held(cx).into_iter().filter(|claim| is_registered(claim)) {
        let served = serde_json::from_str(&claim.serve_json).ok().map(|config| ports(&config));
        let ports = served.filter(|ports| !ports.is_empty()).unwrap_or_else(|| claim.ports.clone());
        register(cx, claim, parent, ports, claim.tags.clone(), plan);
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

pub fn request(cx: &Context, claim: &Claim, parent: Option<&Meta>, action: Action) -> Effect {
    let request = ServiceRequest {
        action,
        claim: Ref::to(claim),
        hostname: claim.service.trim_start_matches("svc:").to_owned(),
        owner: owner(cx.settings, claim, parent),
    };
    Effect::Tailnet(Tailnet::find(cx.scope, &claim.tailnet), Box::new(Call::Service(request)))
}
