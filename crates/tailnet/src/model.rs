//! Keys and devices, in the same form from either API.

use std::time::Duration;

use jiff::Timestamp;

use crate::Secret;

/// A preauthorized key that lets one device join.
#[derive(Clone, Debug)]
pub struct AuthKey {
    pub id: String,
    pub secret: Secret,
    pub expires: Timestamp,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Device {
    /// As its proxy knows it.
    pub id: String,
    /// The public key, such as `mkey:0a1b...`. Unlike an ID, it never passes to another machine.
    pub machine_key: String,
    pub is_connected: bool,
    /// Its node key has run out, so it carries no traffic.
    pub has_expired: bool,
    /// Its MagicDNS name in lower case, without a final dot. Headscale's `/api/v1` gives the first label only.
    pub name: String,
    /// The name that it asked for.
    pub hostname: String,
    pub addresses: Vec<String>,
    pub tags: Vec<String>,
    pub created: Option<Timestamp>,
    /// It may be absent or old while the device is connected.
    pub last_seen: Option<Timestamp>,
    /// The control server deletes it after a while offline.
    pub is_ephemeral: bool,
}

impl Device {
    /// The first label of its name.
    pub fn label(&self) -> &str {
        self.name.split('.').next().unwrap_or_default()
    }
}

/// What an auth key is to be.
#[derive(Clone, Copy, Debug)]
pub struct KeyRequest<'a> {
    pub tags: &'a [String],
    pub description: &'a str,
    pub expiry: Duration,
    pub is_ephemeral: bool,
}

pub(crate) fn expiry_from_now(expiry: Duration) -> Timestamp {
    Timestamp::now().checked_add(expiry).unwrap_or(Timestamp::MAX)
}

/// Both APIs say "never" with Go's zero time.
pub(crate) fn unless_never(time: Option<Timestamp>) -> Option<Timestamp> {
    time.filter(|time| Timestamp::UNIX_EPOCH < *time)
}

pub(crate) fn has_passed(expiry: Option<Timestamp>) -> bool {
    unless_never(expiry).is_some_and(|expiry| expiry <= Timestamp::now())
}
