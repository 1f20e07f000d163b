//! A running proxy whose device was deleted notices nothing. It leaves the endpoints and starts again, and then
//! asks for a key.

use std::time::Duration;

use tailspan_formats::tailnet_status::{Loss, LostDevice};
use tailspan_proto::{Kinded, ProxySecret};
use tailspan_reconcile::Scope;
use tailspan_resources::names;

use super::Replica;
use super::children::{is_about, lost};
use crate::model::Plan;

/// A proxy that does not rejoin holds up the next for this long.
const TURN: Duration = Duration::from_secs(60);

pub fn rejoin(scope: &Scope, replica: Replica, plan: &mut Plan) {
    let Some(pod) = replica.live_pod() else { return };
    if pod.device_lost != replica.has_lost_its_device() {
        plan.set_pod_condition(scope, pod, names::DEVICE_LOST, replica.has_lost_its_device());
    }
    if !replica.has_lost_its_device() || replica.asks_for_a_key() {
        return;
    }
    let (findings, name) = (lost(scope), &pod.meta().name);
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
