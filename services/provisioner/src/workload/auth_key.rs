//! When a replica needs an auth key.
//!
//! A proxy that cannot log in asks for a new key, whatever the cause, and forgets its device when one comes. So the
//! device is read first. If it is in order, the request is taken back and the Pod starts again.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tailspan_proto::Kinded;
use tailspan_reconcile::{Ref, Scope, Write, doubled};

use super::{Context, Replica, devices};
use crate::model::{Call, Change, Effect, KEY_EXPIRES, Mint, Plan};

/// On the state Secret: JSON of [`Refusal`].
const KEY_REFUSED: &str = "tailspan.io/key-refused";

const FIRST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(120);
/// A failure that comes this long after the last starts the back-off afresh.
const FORGOTTEN: SignedDuration = SignedDuration::from_mins(10);
/// A control server can take this long to notice that a device has gone offline.
pub const DISCONNECT_DELAY: Duration = Duration::from_secs(180);
const OFFLINE_CHECK: Duration = Duration::from_secs(10);
/// A proxy that fails with one key after another gets them no faster than this.
const REISSUE_PAUSE: Duration = Duration::from_secs(10);
const EXPIRY_CHECK: Duration = Duration::from_secs(300);

/// What a replica's config should hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyNeed {
    None,
    Keep,
    Mint,
}

pub fn need(scope: &Scope, replica: Replica) -> KeyNeed {
    let Some(state) = replica.state else { return KeyNeed::Mint };
    let key = replica.newest_file().map(|file| &file.auth_key_digest).filter(|digest| !digest.is_empty());
    match (key, &state.failed_key_digest) {
        (_, None) if !state.device_id.is_empty() => KeyNeed::None,
        // The proxy has logged in, and is about to say so.
        (None, None) if replica.device_id().is_some() => KeyNeed::None,
        (Some(_), None) if replica.device_id().is_some() => KeyNeed::Keep,
        (None, _) => KeyNeed::Mint,
        (Some(key), Some(failed)) if key == failed && scope.waited(failed, REISSUE_PAUSE) => KeyNeed::Mint,
        (Some(_), _) if has_expired(scope, replica) => KeyNeed::Mint,
        (Some(_), _) => KeyNeed::Keep,
    }
}

/// Why a replica gets a key, for the log.
pub fn reason(replica: Replica) -> &'static str {
    match (replica.asks_for_a_key(), replica.holds_a_key()) {
        (true, _) => "login failed",
        (false, true) => "last key expired unused",
        (false, false) => "new proxy",
    }
}

/// Of a key that we did not mint we know no expiry. Its proxy asks for another when it fails.
fn has_expired(scope: &Scope, replica: Replica) -> bool {
    replica.annotation(KEY_EXPIRES).and_then(|text| text.parse::<Timestamp>().ok()).is_some_and(|expires| {
        // Nothing in the cluster changes when a key expires, so a timer has to wake us.
        scope.attempt("key expiry", EXPIRY_CHECK, EXPIRY_CHECK);
        expires <= scope.wall_clock()
    })
}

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
    replica.restartable_pod().map(|pod| Box::new(Write::delete(Ref::to(pod))))
}

/// The effect that does `mint` only if the replica has no device that it could still be. `None` during back-off.
pub fn mint_unless_in_order(cx: &Context, replica: Replica, mint: Mint) -> Option<Effect> {
    let Some(state) = replica.state.filter(|_| replica.device_id().is_some()) else {
        return Some(cx.call(Call::MintKey(mint)));
    };
    let last = last_refusal(cx.scope, replica);
    let pause = last.as_ref().map(|last| doubled(FIRST_PAUSE, LONGEST_PAUSE, last.earlier));
    if pause.is_some_and(|pause| !cx.scope.waited(&format!("login of {}", state.meta().name), pause)) {
        return None;
    }
    let refusal = Refusal {
        at: cx.scope.wall_clock(),
        // The state says which Pod asks, and the view of Pods may still show the one before.
        pod_uid: replica
            .pod
            .filter(|_| state.pod_uid.is_empty())
            .map_or(&state.pod_uid, |it| &it.meta().uid)
            .clone(),
        earlier: last.map_or(0, |last| last.earlier.saturating_add(1)),
    };
    let annotations = json!({KEY_REFUSED: json!(refusal).to_string()});
    let patch = json!({"metadata": {"annotations": annotations}, "data": {"reissue_authkey": null}});
    let clear_request = Box::new(Write::patch(Ref::to(state), patch));
    let change = Change::Reissue { clear_request, restart: restart(replica), mint: Box::new(mint) };
    Some(devices::change(cx, replica, change))
}

/// A Pod that was spared because its device looked connected may be waiting for its key after all.
pub fn restart_if_waiting(cx: &Context, replica: Replica, plan: &mut Plan) {
    let (Some(last), Some(restart)) = (last_refusal(cx.scope, replica), restart(replica)) else { return };
    let is_recent = cx.scope.wall_clock().duration_since(last.at).unsigned_abs() < DISCONNECT_DELAY;
    if is_recent && last.pod_uid == restart.target().uid && cx.scope.every(&last.pod_uid, OFFLINE_CHECK) {
        plan.effect(devices::change(cx, replica, Change::RestartIfOffline(restart)));
    }
}
