//! Devices in the stand-in tailnet: their names, and what an administrator can do to them.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::state::State;
use super::{DOMAIN, Tailnet};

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
    pub authorized: bool,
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
    by_id: BTreeMap<String, Device>,
    id_by_name: BTreeMap<String, String>,
    last_id: u32,
    last_address: u16,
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
        self.by_id.get(self.id_by_name.get(&full_name(name))?)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Device> {
        self.by_id.values()
    }

    pub(super) fn insert(&mut self, device: Device) {
        self.remove(&device.id);
        self.id_by_name.insert(device.name.clone(), device.id.clone());
        self.by_id.insert(device.id.clone(), device);
    }

    fn remove(&mut self, id: &str) -> Option<Device> {
        let device = self.by_id.remove(id)?;
        self.id_by_name.remove(&device.name);
        Some(device)
    }
}

impl State {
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
            authorized: true,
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
        self.devices.named(name).is_some_and(|holder| holder.id != asker) || self.services.has_name(name)
    }

    /// `name`, else `name-1`, `name-2` and so on, for the device with the ID `asker`.
    pub(super) fn free_name(&self, hostname: &str, asker: &str) -> String {
        let hostname = hostname.to_ascii_lowercase();
        let mut name = format!("{hostname}.{DOMAIN}");
        let mut suffix = 0;
        while self.is_taken(&name, asker) {
            suffix += 1;
            name = format!("{hostname}-{suffix}.{DOMAIN}");
        }
        name
    }

    /// An empty name makes the device follow its hostname again.
    pub(super) fn rename_device(&mut self, id: &str, name: &str) -> Result<()> {
        let mut device = self.devices.get(id).context("no such device")?.clone();
        let label = name.strip_suffix(&format!(".{DOMAIN}")).unwrap_or(name);
        let is_label = label.len() <= 63
            && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
            && label.trim_matches('-') == label;
        ensure!(is_label, "{name:?} is not a valid DNS label");
        device.renamed = !label.is_empty();
        device.name = if device.renamed { full_name(label) } else { self.free_name(&device.hostname, id) };
        ensure!(!self.is_taken(&device.name, id), "the name {label} is not unique");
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
}

impl Tailnet {
    /// The devices that proxies have registered. Foreign ones are not among them.
    pub fn devices(&self) -> Vec<Device> {
        self.state.lock().devices.all().filter(|device| !device.is_foreign()).cloned().collect()
    }

    /// Any device with this ID, or the proxy's device with this name, with or without the domain.
    pub fn device(&self, name: &str) -> Option<Device> {
        let devices = &self.state.lock().devices;
        devices.get(name).or_else(|| devices.named(name).filter(|device| !device.is_foreign())).cloned()
    }

    /// Those deleted through the API or by [`Self::delete_device`].
    pub fn deleted_devices(&self) -> Vec<Device> {
        self.state.lock().deleted.clone()
    }

    /// Every write to a device through the API, oldest first.
    pub fn device_writes(&self) -> Vec<DeviceWrite> {
        self.state.lock().device_writes.clone()
    }

    /// Adds a connected device that is not Tailspan's. It gets a suffix if the name is taken.
    pub fn add_foreign_device(&self, hostname: &str, tags: &[&str]) -> Device {
        let mut state = self.state.lock();
        let mut device = state.new_device(hostname, random_machine_key(), strings(tags));
        device.addresses = state.allocate_addresses();
        state.devices.insert(device.clone());
        state.sessions.open(&device, "");
        device
    }

    /// Adds a foreign device with these addresses, or changes its addresses. A name without a dot is put in
    /// [`DOMAIN`]. Gives the full name.
    pub fn add_peer(&self, name: &str, addresses: &[&str]) -> Result<String> {
        let addresses = addresses.iter().map(|address| address.parse()).collect::<Result<_, _>>()?;
        let (name, mut state) = (full_name(name), self.state.lock());
        let device = state.devices.named(&name).cloned().unwrap_or_else(|| {
            let hostname = name.split('.').next().unwrap_or_default();
            let device = state.new_device(hostname, random_machine_key(), Vec::new());
            state.sessions.open(&device, "");
            device
        });
        ensure!(device.is_foreign(), "a proxy has the name {name}");
        state.devices.insert(Device { name: name.clone(), addresses, ..device });
        Ok(name)
    }

    pub fn remove_peer(&self, name: &str) {
        let devices = &mut self.state.lock().devices;
        if let Some(peer) = devices.named(name).filter(|device| device.is_foreign()).cloned() {
            devices.remove(&peer.id);
        }
    }

    /// As if the control server had lost its database: no device or auth key is left, and IDs start again.
    pub fn rebuild(&self) {
        let mut state = self.state.lock();
        state.devices = Devices::default();
        state.keys.iter_mut().for_each(|key| key.revoked = true);
        state.count_gaps();
    }

    /// Replaces a device by a foreign one with the same ID, which is switched off.
    pub fn reuse_id(&self, id: &str, hostname: &str) {
        let mut state = self.state.lock();
        let mut device = state.new_device(hostname, random_machine_key(), strings(&["tag:k8s"]));
        (device.id, device.addresses) = (id.to_owned(), state.allocate_addresses());
        state.devices.insert(device);
        state.count_gaps();
    }

    /// Deletes a device as an administrator would. Gives whether it existed. Its proxy does not notice.
    pub fn delete_device(&self, id: &str) -> bool {
        self.state.lock().delete_device(id)
    }

    /// Expires a device's key as an administrator would. Its proxy exits, and asks for a key at its next start.
    pub fn expire_device(&self, id: &str) -> Result<()> {
        self.edit_device(id, |device| device.expires = Some(Timestamp::now()))
    }

    pub fn rename_device(&self, id: &str, name: &str) -> Result<()> {
        self.state.lock().rename_device(id, name)
    }

    pub fn retag_device(&self, id: &str, tags: &[&str]) -> Result<()> {
        self.edit_device(id, |device| device.tags = strings(tags))
    }

    pub fn set_authorized(&self, id: &str, authorized: bool) -> Result<()> {
        self.edit_device(id, |device| device.authorized = authorized)
    }

    /// While set, a device whose key was not preauthorized waits for [`Self::set_authorized`].
    pub fn require_device_approval(&self, required: bool) {
        self.state.lock().devices_need_approval = required;
    }

    fn edit_device(&self, id: &str, edit: impl FnOnce(&mut Device)) -> Result<()> {
        let mut state = self.state.lock();
        edit(state.devices.get_mut(id).with_context(|| format!("no device has the ID {id}"))?);
        state.count_gaps();
        Ok(())
    }
}

fn random_machine_key() -> String {
    format!("mkey:{}", hex::encode(rand::random::<[u8; 32]>()))
}

fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(ToString::to_string).collect()
}

pub(super) fn full_name(name: &str) -> String {
    let name = name.trim_end_matches('.').to_ascii_lowercase();
    if name.contains('.') { name } else { format!("{name}.{DOMAIN}") }
}
