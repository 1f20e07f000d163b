//! What a test can read of devices, and do to them as an administrator.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;

use super::device::{Device, DeviceWrite, Devices};
use super::{Tailnet, public_machine_key};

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

    /// Those deleted through the API, by [`Self::delete_device`] or by [`Self::reap_ephemeral_devices`].
    pub fn deleted_devices(&self) -> Vec<Device> {
        self.state.lock().deleted.clone()
    }

    /// Every write to a device through the API, oldest first.
    pub fn device_writes(&self) -> Vec<DeviceWrite> {
        self.state.lock().device_writes.clone()
    }

    /// Adds a connected device that is not Tailspan's. It gets a suffix if the name is taken.
    pub fn add_foreign_device(&self, hostname: &str, tags: &[&str]) -> Device {
        self.plant_device(hostname, tags, Duration::ZERO, true)
    }

    /// Adds a foreign device that joined `age` ago, such as another cluster's proxy. Unless it is connected, it
    /// was last seen then too. It gets a suffix if the name is taken.
    pub fn plant_device(&self, hostname: &str, tags: &[&str], age: Duration, is_connected: bool) -> Device {
        let mut state = self.state.lock();
        let mut device = state.new_device(hostname, random_machine_key(), strings(tags));
        (device.addresses, device.created) = (state.allocate_addresses(), device.created - age);
        state.devices.insert(device.clone());
        if is_connected {
            state.sessions.open(&device, "");
        }
        device
    }

    /// Removes the ephemeral devices that are not connected, as a control server does after a while. Gives them.
    pub fn reap_ephemeral_devices(&self) -> Vec<Device> {
        let mut state = self.state.lock();
        let is_due = |device: &&Device| device.ephemeral && !state.sessions.is_connected(device);
        let mut due = Vec::from_iter(state.devices.all().filter(is_due).cloned());
        due.retain(|device| state.delete_device(&device.id));
        due
    }

    /// Adds a device that is not connected, as if a program with this state Secret had logged in earlier.
    pub(crate) fn register(
        &self,
        hostname: &str,
        private_key: &str,
        tag: &str,
        secret: &str,
    ) -> Result<Device> {
        let machine_key = public_machine_key(private_key).context("the machine key is malformed")?;
        let mut state = self.state.lock();
        let mut device = state.new_device(hostname, machine_key, strings(&[tag]));
        (device.addresses, device.secret) = (state.allocate_addresses(), secret.to_owned());
        state.devices.insert(device.clone());
        Ok(device)
    }

    /// Adds a foreign device with these addresses, or changes its addresses. A name without a dot is put in
    /// [`Self::domain`]. Gives the full name.
    pub fn add_peer(&self, name: &str, addresses: &[&str]) -> Result<String> {
        let addresses = addresses.iter().map(|address| address.parse()).collect::<Result<_, _>>()?;
        let mut state = self.state.lock();
        let name = state.devices.full_name(name);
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
        state.devices = Devices { domain: state.devices.domain.take(), ..Devices::default() };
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
