//! Auth keys and devices: when a replica needs a key, and the effects that reach the tailnet.

mod effect;
mod gate;
pub mod login;
pub mod lost;
mod perform;
pub mod record;

use std::time::Duration;

use base64::prelude::*;
pub use effect::{ConfigWrite, Effect};
pub use gate::{Call, Change, MISMATCH, Request, mismatch};
use jiff::Timestamp;
pub use perform::{failure, perform, read};
pub use record::{Identity, Record};
use tailspan_proto::Kinded;
use tailspan_reconcile::Scope;

use crate::proxy::Replica;

// Annotations on a proxy's Secrets. They are stored in clusters, so none may change.
/// The ID of the auth key in the config, by which it can be revoked.
pub const KEY_ID: &str = "tailspan.io/auth-key-id";
pub const KEY_EXPIRES: &str = "tailspan.io/auth-key-expires";
/// The parent's own tags when the device last got its tags. Empty for the default.
pub const OWN_TAGS: &str = "tailspan.io/tags";
/// The device is being deleted.
pub const RETIRED: &str = "tailspan.io/retired";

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

pub fn key_need(scope: &Scope, replica: Replica) -> KeyNeed {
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

/// Of a key that we did not mint we know no expiry. Its proxy asks for another when it fails.
fn has_expired(scope: &Scope, replica: Replica) -> bool {
    let expires = replica.config.and_then(|config| config.meta().annotations.get(KEY_EXPIRES));
    expires.and_then(|text| text.parse::<Timestamp>().ok()).is_some_and(|expires| {
        // Nothing in the cluster changes when a key expires, so a timer has to wake us.
        scope.attempt("key expiry", EXPIRY_CHECK, EXPIRY_CHECK);
        expires <= scope.wall_clock()
    })
}

/// As a value of a Secret's `data`.
pub fn encoded(text: &str) -> String {
    BASE64_STANDARD.encode(text)
}
