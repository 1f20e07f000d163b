//! The clients that are connected to the stand-in's control server.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;

use super::device::Device;

/// A running client. It outlives its device, of whose deletion it is not told.
pub(super) struct Client {
    /// Empty for a foreign device.
    pub(super) pod: String,
    pub(super) id: String,
    pub(super) machine_key: String,
    pub(super) advertised: BTreeSet<String>,
}

#[derive(Default)]
pub(super) struct Sessions {
    pub(super) open: BTreeMap<u64, Client>,
    pub(super) opened: u64,
    /// By machine key, when a client last lost its connection.
    pub(super) closed: BTreeMap<String, Timestamp>,
    pub(super) control_down: bool,
    pub(super) disconnect_delay: Duration,
}

impl Sessions {
    pub(super) fn open(&mut self, device: &Device, pod: &str) -> u64 {
        self.opened += 1;
        let (id, machine_key) = (device.id.clone(), device.machine_key.clone());
        let client = Client { pod: pod.to_owned(), id, machine_key, advertised: BTreeSet::new() };
        self.open.insert(self.opened, client);
        self.opened
    }

    pub(super) fn has(&self, device: &Device) -> bool {
        self.open.values().any(|client| client.id == device.id && client.machine_key == device.machine_key)
    }

    pub(super) fn is_connected(&self, device: &Device) -> bool {
        let lately = |at: &Timestamp| Timestamp::now() < *at + self.disconnect_delay;
        self.has(device) && !self.control_down || self.closed.get(&device.machine_key).is_some_and(lately)
    }

    /// `None` while it is connected.
    pub(super) fn last_seen(&self, device: &Device) -> Option<Timestamp> {
        let at = self.closed.get(&device.machine_key).copied().unwrap_or(device.created);
        (!self.is_connected(device)).then_some(at)
    }

    /// Gives a foreign device something to advertise.
    pub(super) fn advertise_as(&mut self, id: &str, service: &str) {
        for client in self.open.values_mut().filter(|client| client.id == id) {
            client.advertised.insert(service.to_owned());
        }
    }
}
