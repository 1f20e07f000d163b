//! What the stand-in tailnet knows, and its rules.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;

use super::device::{Device, DeviceWrite, Devices};
use super::service_store::Services;
use super::sessions::{Client, Sessions};
use crate::shared::random_hex;

pub const CLIENT_ID: &str = "kSandboxCNTRL";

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
    /// The claims of each identity token that was exchanged.
    pub(super) identities: Vec<serde_json::Value>,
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
    /// By method, the calls that have arrived, answered or not.
    pub(super) begun: HashMap<String, usize>,
    pub(super) failures: VecDeque<Failure>,
    /// By method and a part of the path.
    pub(super) lasting_failures: BTreeMap<(String, String), Failure>,
    pub(super) after_write: Option<Box<dyn Fn() + Send>>,
    pub(super) latency: Duration,
    pub(super) outage: bool,
    pub(super) ignores_revocations: bool,
    pub(super) https_off: bool,
    pub(super) ipv6_off: bool,
    pub(super) services: Services,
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

    /// A device that is not yet inserted.
    pub(super) fn new_device(&mut self, hostname: &str, machine_key: String, tags: Vec<String>) -> Device {
        self.devices.last_id += 1;
        let number = self.devices.last_id;
        Device {
            id: if self.is_headscale { number.to_string() } else { format!("n{number:05}CNTRL") },
            machine_key,
            hostname: hostname.to_owned(),
            name: self.free_name(hostname, ""),
            renamed: false,
            addresses: Vec::new(),
            tags,
            routes: Vec::new(),
            app_connector: false,
            shields_up: false,
            authorized: true,
            ephemeral: false,
            expires: None,
            secret: String::new(),
            created: Timestamp::now(),
        }
    }

    pub(super) fn allocate_addresses(&mut self) -> Vec<IpAddr> {
        self.devices.last_address += 1;
        let number = self.devices.last_address;
        let [high, low] = number.to_be_bytes();
        let mut addresses = vec![IpAddr::from(Ipv4Addr::new(100, 80, high, low))];
        if !self.ipv6_off {
            addresses.push(Ipv6Addr::new(0xfd7a, 0x115c, 0xa1e0, 0, 0, 0, 0x80, number).into());
        }
        addresses
    }

    /// Devices and Services share one space of names.
    fn is_taken(&self, name: &str, asker: &str) -> bool {
        self.devices.named(name).is_some_and(|holder| holder.id != asker)
            || self.devices.service_name(name).is_some_and(|name| self.services.defined.contains_key(&name))
    }

    /// `name`, else `name-1`, `name-2` and so on, for the device with the ID `asker`.
    pub(super) fn free_name(&self, hostname: &str, asker: &str) -> String {
        let (hostname, domain) = (hostname.to_ascii_lowercase(), self.devices.domain());
        let mut name = format!("{hostname}.{domain}");
        let mut suffix = 0;
        while self.is_taken(&name, asker) {
            suffix += 1;
            name = format!("{hostname}-{suffix}.{domain}");
        }
        name
    }

    /// On Tailscale any name stops following the hostname, and an empty one follows it again. Headscale keeps no
    /// such mark, and goes by whether the name looks like the hostname.
    pub(super) fn rename_device(&mut self, id: &str, name: &str) -> Result<()> {
        let mut device = self.devices.get(id).context("no such device")?.clone();
        let label = name.strip_suffix(&format!(".{}", self.devices.domain())).unwrap_or(name);
        let is_label = label.len() <= 63
            && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
            && label.trim_matches('-') == label;
        ensure!(is_label, "{name:?} is not a valid DNS label");
        device.renamed = !label.is_empty();
        device.name =
            if device.renamed { self.devices.full_name(label) } else { self.free_name(&device.hostname, id) };
        ensure!(!self.is_taken(&device.name, id), "the name {label} is not unique");
        device.renamed &= !(self.is_headscale && device.has_derived_name());
        self.devices.insert(device);
        Ok(())
    }

    pub(super) fn delete_device(&mut self, id: &str) -> bool {
        let device = self.devices.remove(id);
        self.deleted.extend(device.clone());
        self.count_gaps();
        device.is_some()
    }

    /// Does `write` to a device for a caller of the API, and records it. `None` if there is no such device.
    pub(super) fn write_device<E>(
        &mut self,
        verb: &'static str,
        id: &str,
        write: impl FnOnce(&mut Self) -> Result<(), E>,
    ) -> Option<Result<(), E>> {
        let device = self.devices.get(id)?.clone();
        Some(write(self).map(|()| self.device_writes.push(DeviceWrite { verb, device })))
    }

    pub(super) fn device_of(&self, client: &Client) -> Option<&Device> {
        self.devices.get(&client.id).filter(|device| device.machine_key == client.machine_key)
    }

    /// The clients that peers can reach. They stay so while the control server is down.
    pub(super) fn reachable(&self) -> impl Iterator<Item = (&Client, &Device)> {
        let clients =
            self.sessions.open.values().filter_map(|client| Some((client, self.device_of(client)?)));
        clients.filter(|(_, device)| device.authorized && !device.is_expired())
    }

    /// To be called whenever a Service may have lost an advertiser.
    pub(super) fn count_gaps(&mut self) {
        let advertised = self.reachable().flat_map(|(client, _)| client.advertised.iter().cloned()).collect();
        for name in self.services.advertised.difference(&advertised) {
            *self.services.gaps.entry(name.clone()).or_default() += 1;
        }
        self.services.advertised = advertised;
    }

    /// Each with its Pod.
    pub(super) fn advertisers<'a>(&'a self, name: &'a str) -> impl Iterator<Item = (&'a str, &'a Device)> {
        let clients = self.reachable().filter(move |(client, _)| client.advertised.contains(name));
        clients.map(|(client, device)| (client.pod.as_str(), device))
    }

    pub(super) fn resolve_service(&self, dns_name: &str) -> Option<Vec<IpAddr>> {
        let name = self.devices.service_name(dns_name).filter(|name| self.services.is_approved(name))?;
        self.advertisers(&name).next()?;
        serde_json::from_value(self.services.defined.get(&name)?["addrs"].clone()).ok()
    }
}

fn is_tag(text: &str) -> bool {
    text.strip_prefix("tag:").is_some_and(|name| {
        name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    })
}
