//! A running proxy whose device was deleted notices nothing. It leaves the endpoints and starts again, and then
//! asks for a key.

use std::time::Duration;

use tailspan_formats::tailnet_status::{Loss, LostDevice};
use tailspan_proto::{Kinded, ProxySecret};
use tailspan_reconcile::Scope;
use tailspan_resources::names;

use super::children::{is_about, lost, shares_a_pod};
use super::{Context, Replica};
use crate::model::{Plan, tailnet};

/// A proxy that does not rejoin holds up the next for this long.
const TURN: Duration = Duration::from_secs(60);

pub fn rejoin_all(cx: &Context, set: &str, plan: &mut Plan) {
    let replicas = cx.children.replicas_of(set);
    match shares_a_pod(cx.parent, set) {
        true => replicas
            .max_by_key(Replica::has_lost_its_device)
            .into_iter()
            .for_each(|it| rejoin(cx.scope, it, plan)),
        false => replicas.for_each(|replica| rejoin(cx.scope, replica, plan)),
    }
}

fn rejoin(scope: &Scope, replica: Replica, plan: &mut Plan) {
    let Some(pod) = replica.live_pod() else { return };
    if pod.device_lost != replica.has_lost_its_device() {
        plan.set_pod_condition(scope, pod, names::DEVICE_LOST, replica.has_lost_its_device());
    }
    let needs_a_restart =
        replica.has_lost_its_device() && !replica.asks_for_a_key() && !replica.holds_recordings;
    let Some(state) = replica.state.filter(|_| needs_a_restart).map(Kinded::meta) else { return };
    let (findings, name) = (lost(scope, tailnet::noted(state)), &state.name);
    // A later Pod has had its restart.
    if findings.get(name).is_none_or(|lost| lost.pod_uid != pod.meta().uid) {
        return;
    }
    let is_out = |(name, lost): &(&String, &LostDevice)| {
        let state = scope.child::<ProxySecret>(name).filter(|_| lost.state != Loss::Missing);
        state.is_some_and(|state| is_about(lost, state) || state.device_id.is_empty())
    };
    let ahead = findings.iter().take_while(|(other, _)| *other < name).filter(is_out).count();
    let wait = TURN.saturating_mul(ahead.try_into().unwrap_or(u32::MAX));
    if scope.waited(&format!("rejoin {name} behind {ahead}"), wait) {
        plan.delete(pod);
    }
}
