//! What the stand-in tailnet knows, and its rules.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::time::Duration;

use jiff::Timestamp;

use super::control::Sessions;
use super::devices::{Device, DeviceWrite, Devices};
use crate::shared::random_hex;

#[derive(Clone, Debug)]
pub struct Key {
    pub id: String,
    pub secret: String,
    pub description: String,
    pub tags: Vec<String>,
    pub reusable: bool,
    pub ephemeral: bool,
    pub preauthorized: bool,
    pub created: Timestamp,
    pub expires: Timestamp,
    pub used: bool,
    pub revoked: bool,
}

impl Key {
    /// Whether a device could log in with it now.
    pub fn is_usable(&self) -> bool {
        !self.revoked && (self.reusable || !self.used) && Timestamp::now() < self.expires
    }
}

/// One request to the API.
#[derive(Clone, Debug)]
pub struct Call {
    pub method: String,
    pub path: String,
    pub status: u16,
    pub user_agent: String,
    pub traceparent: Option<String>,
    pub at: std::time::Instant,
}

/// An answer given in place of the real one.
#[derive(Clone, Copy, Debug)]
pub enum Failure {
    Unauthorized,
    RateLimited {
        retry_after_seconds: u32,
    },
    ServerError,
    /// The request takes effect, and the caller gets a 502.
    LostReply,
    NotImplemented,
    /// Any status, with this message in the API's own error body.
    Refusal(u16, &'static str),
}

#[derive(Default)]
pub(super) struct State {
    pub(super) is_headscale: bool,
    /// In Headscale mode, the API key.
    pub(super) client_secret: String,
    /// Another URL that leads here.
    pub(super) alias: Option<String>,
    pub(super) scopes: BTreeSet<String>,
    pub(super) owned_tags: BTreeSet<String>,
    pub(super) owns_every_tag: bool,
    pub(super) tokens: HashMap<String, Timestamp>,
    pub(super) keys: Vec<Key>,
    pub(super) devices: Devices,
    pub(super) devices_need_approval: bool,
    pub(super) device_writes: Vec<DeviceWrite>,
    /// By device ID, fields that the API reports in place of the true ones.
    pub(super) misreported: HashMap<String, serde_json::Value>,
    pub(super) sessions: Sessions,
    pub(super) deleted: Vec<Device>,
    pub(super) secrets: Vec<String>,
    pub(super) calls: Vec<Call>,
    pub(super) failures: VecDeque<Failure>,
    /// By method and a part of the path.
    pub(super) lasting_failures: BTreeMap<(String, String), Failure>,
    pub(super) after_write: Option<Box<dyn Fn() + Send>>,
    pub(super) latency: Duration,
    pub(super) outage: bool,
    pub(super) ignores_revocations: bool,
    pub(super) https_off: bool,
    pub(super) ipv6_off: bool,
    pub(super) services: super::services::Services,
    pub(super) certificates_held: bool,
}

impl State {
    /// A new secret value, remembered so that leaks can be found.
    pub(super) fn issue(&mut self, prefix: &str) -> String {
        let secret = format!("{prefix}-{}", random_hex());
        self.secrets.push(secret.clone());
        secret
    }

    pub(super) fn refused_tags<'a>(&self, tags: &'a [String]) -> Vec<&'a str> {
        let permitted = |tag: &str| is_tag(tag) && (self.owns_every_tag || self.owned_tags.contains(tag));
        tags.iter().map(String::as_str).filter(|tag| !permitted(tag)).collect()
    }
}

fn is_tag(text: &str) -> bool {
    text.strip_prefix("tag:").is_some_and(|name| {
        name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    })
}
