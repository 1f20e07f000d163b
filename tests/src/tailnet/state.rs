//! What the stand-in tailnet knows, and its rules.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use jiff::Timestamp;

use super::DOMAIN;
use crate::shared::random_hex;

#[derive(Clone, Debug)]
pub struct Device {
    /// The stable node ID.
    pub id: String,
    /// What the device asked to be called.
    pub hostname: String,
    /// What it is called, with the tailnet's domain and no final dot.
    pub name: String,
    pub addresses: Vec<IpAddr>,
    pub tags: Vec<String>,
    pub routes: Vec<String>,
    pub app_connector: bool,
    /// The state Secret of the proxy that registered it. Empty for a peer.
    pub secret: String,
    pub created: Timestamp,
}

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
}

#[derive(Default)]
pub(super) struct State {
    pub(super) client_secret: String,
    /// Another URL that leads here.
    pub(super) alias: Option<String>,
    pub(super) scopes: BTreeSet<String>,
    pub(super) owned_tags: BTreeSet<String>,
    pub(super) owns_every_tag: bool,
    pub(super) tokens: HashMap<String, Timestamp>,
    pub(super) keys: Vec<Key>,
    pub(super) devices: BTreeMap<String, Device>,
    pub(super) deleted: Vec<Device>,
    pub(super) peers: BTreeMap<String, Vec<IpAddr>>,
    pub(super) secrets: Vec<String>,
    pub(super) calls: Vec<Call>,
    pub(super) failures: VecDeque<Failure>,
    pub(super) after_write: Option<Box<dyn Fn() + Send>>,
    pub(super) latency: Duration,
    pub(super) outage: bool,
    pub(super) ignores_revocations: bool,
    pub(super) https_off: bool,
    pub(super) ipv6_off: bool,
    pub(super) services: super::services::Services,
    registered: u16,
}

impl State {
    /// A new secret value, remembered so that leaks can be found.
    pub(super) fn issue(&mut self, prefix: &str) -> String {
        let secret = format!("{prefix}-{}", random_hex());
        self.secrets.push(secret.clone());
        secret
    }

    pub(super) fn register(&mut self, hostname: &str, tags: Vec<String>, secret: &str) -> Device {
        self.registered += 1;
        let number = self.registered;
        let [high, low] = number.to_be_bytes();
        let mut addresses = vec![IpAddr::from(Ipv4Addr::new(100, 80, high, low))];
        if !self.ipv6_off {
            addresses.push(Ipv6Addr::new(0xfd7a, 0x115c, 0xa1e0, 0, 0, 0, 0x80, number).into());
        }
        let device = Device {
            id: format!("n{number:05}CNTRL"),
            hostname: hostname.to_owned(),
            name: self.free_name(hostname),
            addresses,
            tags,
            routes: Vec::new(),
            app_connector: false,
            secret: secret.to_owned(),
            created: Timestamp::now(),
        };
        self.devices.insert(device.id.clone(), device.clone());
        device
    }

    /// `name`, else `name-1`, `name-2` and so on.
    pub(super) fn free_name(&self, hostname: &str) -> String {
        let hostname = hostname.to_ascii_lowercase();
        let mut name = format!("{hostname}.{DOMAIN}");
        let mut suffix = 0;
        while self.resolve(&name).is_some() || self.services.has_host(&name) {
            suffix += 1;
            name = format!("{hostname}-{suffix}.{DOMAIN}");
        }
        name
    }

    pub(super) fn resolve(&self, name: &str) -> Option<Vec<IpAddr>> {
        let name = name.strip_suffix('.').unwrap_or(name).to_ascii_lowercase();
        let device =
            || self.devices.values().find(|device| device.name == name).map(|device| &device.addresses);
        self.peers.get(&name).or_else(device).cloned()
    }

    pub(super) fn delete_device(&mut self, id: &str) -> bool {
        let device = self.devices.remove(id);
        self.deleted.extend(device.clone());
        device.is_some()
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
