//! What a test can read of Tailscale Services, and do to them as an administrator.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Tailnet;
use super::device::Device;
use super::service_store::store;

impl Tailnet {
    /// A Service as the API gives it. All these methods take the name with `svc:`.
    pub fn service(&self, name: &str) -> Option<Value> {
        self.state.lock().services.defined.get(name).cloned()
    }

    pub fn services(&self) -> Vec<Value> {
        self.state.lock().services.defined.values().cloned().collect()
    }

    /// Writes a Service as an administrator or another cluster would.
    pub fn put_service(&self, name: &str, service: Value) {
        store(&mut self.state.lock().services, name, service);
    }

    /// Deletes a Service as an administrator would. Gives whether it existed.
    pub fn delete_service(&self, name: &str) -> bool {
        self.state.lock().services.remove(name).is_some()
    }

    /// Changes a Service as an administrator would. Gives whether it existed.
    pub fn edit_service(&self, name: &str, edit: impl FnOnce(&mut Value)) -> bool {
        self.state.lock().services.defined.get_mut(name).map(edit).is_some()
    }

    /// Those deleted through the API.
    pub fn deleted_services(&self) -> Vec<Value> {
        self.state.lock().services.deleted.clone()
    }

    /// While set, the policy approves no host: a Service carries no traffic and gets no certificate until
    /// [`Self::approve_service`].
    pub fn require_service_approval(&self, required: bool) {
        self.state.lock().services.need_approval = required;
    }

    /// Approves all its hosts, until it is deleted.
    pub fn approve_service(&self, name: &str) {
        self.state.lock().services.approved.insert(name.to_owned());
    }

    /// Whether it exists and its hosts are approved.
    pub fn is_approved(&self, name: &str) -> bool {
        self.state.lock().services.is_approved(name)
    }

    /// Adds a foreign device that advertises a Service, as another cluster's proxy would.
    pub fn add_foreign_host(&self, name: &str, hostname: &str) -> Device {
        let device = self.add_foreign_device(hostname, &["tag:k8s"]);
        let mut state = self.state.lock();
        state.sessions.advertise_as(&device.id, name);
        state.count_gaps();
        device
    }

    /// The Pods that advertise a Service and that peers can reach, in order.
    pub fn advertisers(&self, name: &str) -> Vec<String> {
        let state = self.state.lock();
        let pods = state.advertisers(name).map(|(pod, _)| pod.to_owned()).filter(|pod| !pod.is_empty());
        BTreeSet::from_iter(pods).into_iter().collect()
    }

    /// How often a Service has lost its last advertiser.
    pub fn gaps(&self, name: &str) -> usize {
        self.state.lock().services.gaps.get(name).copied().unwrap_or(0)
    }

    /// Without Services the API answers as Headscale's does: it has no such route.
    pub fn set_services_supported(&self, supported: bool) {
        self.state.lock().services.unsupported = !supported;
    }
}
