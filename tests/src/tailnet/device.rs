//! The stand-in tailnet's devices, by ID and by name.

use std::collections::BTreeMap;
use std::net::IpAddr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// The MagicDNS suffix, unless a tailnet is given another.
pub const DOMAIN: &str = "sandbox.ts.net";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Device {
    /// The stable node ID.
    pub id: String,
    /// The public key, with `mkey:`.
    pub machine_key: String,
    /// What the device asked to be called.
    pub hostname: String,
    /// What it is called, with the tailnet's domain and no final dot.
    pub name: String,
    /// Its name was set by hand, and no longer follows its hostname.
    pub renamed: bool,
    pub addresses: Vec<IpAddr>,
    pub tags: Vec<String>,
    pub routes: Vec<String>,
    pub app_connector: bool,
    /// It refuses every connection from peers.
    #[serde(default)]
    pub shields_up: bool,
    pub authorized: bool,
    /// It joined with an ephemeral key.
    #[serde(default)]
    pub ephemeral: bool,
    /// A tagged device's key does not expire unless an administrator says so.
    pub expires: Option<Timestamp>,
    /// The state Secret of the proxy that registered it. Empty for a foreign device.
    pub secret: String,
    pub created: Timestamp,
}

impl Device {
    pub fn is_expired(&self) -> bool {
        self.expires.is_some_and(|at| at <= Timestamp::now())
    }

    /// Whether no proxy registered it.
    pub fn is_foreign(&self) -> bool {
        self.secret.is_empty()
    }

    /// Whether it is called by its hostname, with or without a number after it.
    pub(super) fn has_derived_name(&self) -> bool {
        let rest = self.label().strip_prefix(&self.hostname.to_ascii_lowercase());
        rest.is_some_and(|rest| {
            rest.is_empty() || rest.strip_prefix('-').is_some_and(|n| n.parse::<u64>().is_ok())
        })
    }

    /// The first label of its name.
    pub fn label(&self) -> &str {
        self.name.split('.').next().unwrap_or_default()
    }
}

/// A write to a device through the API.
#[derive(Clone, Debug)]
pub struct DeviceWrite {
    /// `delete`, `retag`, `rename` or `authorize`.
    pub verb: &'static str,
    /// The device before the write.
    pub device: Device,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Devices {
    pub(super) by_id: BTreeMap<String, Device>,
    pub(super) id_by_name: BTreeMap<String, String>,
    pub(super) last_id: u32,
    pub(super) last_address: u16,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) domain: Option<String>,
}

impl Devices {
    pub(super) fn get(&self, id: &str) -> Option<&Device> {
        self.by_id.get(id)
    }

    /// Not for a change of name, which is [`Self::insert`]'s.
    pub(super) fn get_mut(&mut self, id: &str) -> Option<&mut Device> {
        self.by_id.get_mut(id)
    }

    pub(super) fn named(&self, name: &str) -> Option<&Device> {
        self.by_id.get(self.id_by_name.get(&self.full_name(name))?)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Device> {
        self.by_id.values()
    }

    pub(super) fn insert(&mut self, device: Device) {
        self.remove(&device.id);
        self.id_by_name.insert(device.name.clone(), device.id.clone());
        self.by_id.insert(device.id.clone(), device);
    }

    pub(super) fn remove(&mut self, id: &str) -> Option<Device> {
        let device = self.by_id.remove(id)?;
        self.id_by_name.remove(&device.name);
        Some(device)
    }

    pub(super) fn domain(&self) -> &str {
        self.domain.as_deref().unwrap_or(DOMAIN)
    }

    /// The Tailscale Service that would have this DNS name.
    pub(super) fn service_name(&self, name: &str) -> Option<String> {
        Some(format!("svc:{}", self.full_name(name).strip_suffix(self.domain())?.strip_suffix('.')?))
    }

    pub(super) fn full_name(&self, name: &str) -> String {
        let name = name.trim_end_matches('.').to_ascii_lowercase();
        if name.contains('.') { name } else { format!("{name}.{}", self.domain()) }
    }
}
