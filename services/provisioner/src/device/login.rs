//! A proxy that cannot log in asks for a new auth key, whatever the cause, and forgets its device when one comes.
//!
//! So the device is read first. If it is in order, the request is taken back and the Pod starts again.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tailspan_proto::{Kinded, Parent};
use tailspan_reconcile::{Part, Ref, Scope, Write, doubled};

use super::{Change, Effect, Request};
use crate::{Plan, proxy::Replica};

/// On the state Secret: JSON of [`Refusal`].
const KEY_REFUSED: &str = "tailspan.io/key-refused";

const FIRST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(120);
/// A failure that comes this long after the last starts the back-off afresh.
const FORGOTTEN: SignedDuration = SignedDuration::from_mins(10);
/// A control server can take this long to notice that a device has gone offline.
pub const DISCONNECT_DELAY: Duration = Duration::from_secs(180);
const OFFLINE_CHECK: Duration = Duration::from_secs(10);

/// The last time that a request for a key was taken back.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Refusal {
    at: Timestamp,
    pod_uid: String,
    /// How many came shortly before it.
    earlier: u32,
}

fn last_refusal(scope: &Scope, replica: Replica) -> Option<Refusal> {
    let refusal: Refusal = serde_json::from_str(replica.state?.meta().annotations.get(KEY_REFUSED)?).ok()?;
    (scope.wall_clock().duration_since(refusal.at) < FORGOTTEN).then_some(refusal)
}

fn restart(replica: Replica) -> Option<Box<Write>> {
    let pod = replica.pod.filter(|pod| !pod.meta().deleting)?;
    Some(Box::new(Write::Delete { target: Ref::to(pod), foreground: false }))
}

/// The effect that does `mint` only if the replica has no device that it could still be. `None` during back-off.
pub fn mint_unless_in_order(
    scope: &Scope,
    parent: &Parent,
    replica: Replica,
    mint: Effect,
) -> Option<Effect> {
    let Some(state) = replica.state.filter(|_| replica.device_id().is_some()) else {
        return Some(mint);
    };
    let last = last_refusal(scope, replica);
    let pause = last.as_ref().map(|last| doubled(FIRST_PAUSE, LONGEST_PAUSE, last.earlier));
    if pause.is_some_and(|pause| !scope.waited(&format!("login of {}", state.meta().name), pause)) {
        return None;
    }
    let refusal = Refusal {
        at: scope.wall_clock(),
        pod_uid: replica.pod.map(|pod| pod.meta().uid.clone()).unwrap_or_default(),
        earlier: last.map_or(0, |last| last.earlier.saturating_add(1)),
    };
    let annotations = json!({KEY_REFUSED: json!(refusal).to_string()});
    let patch = json!({"metadata": {"annotations": annotations}, "data": {"reissue_authkey": null}});
    let clear_request = Box::new(Write::Patch { target: Ref::to(state), part: Part::Main, patch });
    let change = Change::Reissue { clear_request, restart: restart(replica), mint: Box::new(mint) };
    Some(Effect::Device(Request::new(scope, parent, replica, change)))
}

/// A Pod that was spared because its device looked connected may be waiting for its key after all.
pub fn restart_if_waiting(scope: &Scope, parent: &Parent, replica: Replica, plan: &mut Plan) {
    let (Some(last), Some(restart)) = (last_refusal(scope, replica), restart(replica)) else { return };
    let is_recent = scope.wall_clock().duration_since(last.at).unsigned_abs() < DISCONNECT_DELAY;
    if is_recent && last.pod_uid == restart.target().uid && scope.every(&last.pod_uid, OFFLINE_CHECK) {
        plan.effect(Effect::Device(Request::new(scope, parent, replica, Change::RestartIfOffline(restart))));
    }
}
