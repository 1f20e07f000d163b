//! A stand-in for a tailnet: its API, which the provisioner calls, and its control server, which simulated
//! proxies log in to.

mod api;
mod certificates;
mod checks;
mod control;
mod device;
mod devices;
mod headscale;
mod service_store;
mod services;
mod services_api;
mod sessions;
mod state;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

pub use self::certificates::CERTIFICATE_LIFE;
pub use self::control::public_machine_key;
pub(crate) use self::control::{DeviceStatus, Login, Preferences, Session};
pub use self::device::{DOMAIN, Device, DeviceWrite};
use self::state::State;
pub use self::state::{CLIENT_ID, Call, Failure, Key};
use crate::shared::{Shared, Task, serve};

/// At first the OAuth client has every scope that it needs and owns `tag:k8s`.
#[derive(Clone)]
pub struct Tailnet {
    url: String,
    state: Shared<State>,
    _server: Arc<Task>,
}

impl Tailnet {
    pub async fn start() -> Result<Self> {
        Self::start_as(false).await
    }

    /// It speaks `/api/v1` with [`Self::client_secret`] as the API key, numbers its devices from 1, and has
    /// neither Services nor certificates.
    pub async fn start_headscale() -> Result<Self> {
        Self::start_as(true).await
    }

    async fn start_as(is_headscale: bool) -> Result<Self> {
        let state = Shared::<State>::default();
        state.lock().is_headscale = is_headscale;
        let (url, server) = serve(api::router(state.clone())).await?;
        let tailnet = Self { url, state, _server: Arc::new(server) };
        tailnet.rotate_client_secret();
        tailnet.set_scopes(&["auth_keys", "devices:core", "services"]);
        tailnet.allow_tag("tag:k8s");
        tailnet.set_https(!is_headscale);
        Ok(tailnet)
    }

    pub fn is_headscale(&self) -> bool {
        self.state.lock().is_headscale
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// The MagicDNS suffix.
    pub fn domain(&self) -> String {
        self.state.lock().devices.domain().to_owned()
    }

    /// For a tailnet that has no devices yet.
    pub(crate) fn set_domain(&self, domain: &str) {
        self.state.lock().devices.domain = Some(domain.to_owned());
    }

    pub(crate) fn skip_device_ids(&self, count: u32) {
        self.state.lock().devices.last_id += count;
    }

    /// The claims of each workload identity's token that was exchanged, oldest first.
    pub fn identities(&self) -> Vec<Value> {
        self.state.lock().identities.clone()
    }

    /// Lets proxies log in through another URL too.
    pub fn set_alias(&self, url: &str) {
        self.state.lock().alias = Some(url.to_owned());
    }

    pub(crate) fn answers_at(&self, url: &str) -> bool {
        url == self.url || self.state.lock().alias.as_deref() == Some(url)
    }

    pub fn client_secret(&self) -> String {
        self.state.lock().client_secret.clone()
    }

    /// Makes the old client secret and all tokens worthless, and gives the new secret.
    pub fn rotate_client_secret(&self) -> String {
        let mut state = self.state.lock();
        let prefix = if state.is_headscale { "hskey-api" } else { "tskey-client" };
        state.client_secret = state.issue(prefix);
        state.tokens.clear();
        state.client_secret.clone()
    }

    pub fn revoke_tokens(&self) {
        self.state.lock().tokens.clear();
    }

    /// As if nobody asked to revoke a key.
    pub fn ignore_revocations(&self, ignores: bool) {
        self.state.lock().ignores_revocations = ignores;
    }

    /// Makes `/api/v2` give these fields for a device in place of the true ones, to undo a check of them.
    pub fn misreport(&self, id: &str, fields: Value) {
        self.state.lock().misreported.insert(id.to_owned(), fields);
    }

    pub fn set_scopes(&self, scopes: &[&str]) {
        self.state.lock().scopes = scopes.iter().map(ToString::to_string).collect();
    }

    /// Makes the client an owner of `tag`.
    pub fn allow_tag(&self, tag: &str) {
        self.state.lock().owned_tags.insert(tag.to_owned());
    }

    pub fn allow_every_tag(&self) {
        self.state.lock().owns_every_tag = true;
    }

    /// The devices and Services, without credentials, calls or connections.
    pub fn save(&self) -> Value {
        let state = self.state.lock();
        json!({"devices": state.devices, "services": state.services})
    }

    /// Takes what [`Self::save`] gave, into a tailnet that has no devices yet.
    pub fn load(&self, saved: &Value) -> Result<()> {
        let state = &mut *self.state.lock();
        state.devices = Deserialize::deserialize(&saved["devices"])?;
        state.services = Deserialize::deserialize(&saved["services"])?;
        for device in state.devices.all().filter(|device| device.is_foreign()) {
            state.sessions.open(device, "");
        }
        Ok(())
    }

    /// Every auth key ever minted.
    pub fn keys(&self) -> Vec<Key> {
        self.state.lock().keys.clone()
    }

    pub fn expire_keys(&self) {
        for key in &mut self.state.lock().keys {
            key.expires = Timestamp::now();
        }
    }

    pub fn calls(&self) -> Vec<Call> {
        self.state.lock().calls.clone()
    }

    /// The same, without the first `count`.
    pub(crate) fn calls_after(&self, count: usize) -> Vec<Call> {
        self.state.lock().calls.iter().skip(count).cloned().collect()
    }

    /// How many calls with this method have arrived. [`Self::calls`] has only those that were answered.
    pub fn calls_begun(&self, method: &str) -> usize {
        self.state.lock().begun.get(method).copied().unwrap_or_default()
    }

    /// How many calls had this method and a path with this ending.
    pub fn count_calls(&self, method: &str, ending: &str) -> usize {
        let calls = &self.state.lock().calls;
        calls.iter().filter(|call| call.method == method && call.path.ends_with(ending)).count()
    }

    /// Every client secret, token, auth key and node key that was ever issued.
    pub fn secrets(&self) -> Vec<String> {
        self.state.lock().secrets.clone()
    }

    /// Answers the next `count` API calls with `failure`, after any failures that are already queued.
    pub fn fail_next(&self, count: usize, failure: Failure) {
        self.state.lock().failures.extend(std::iter::repeat_n(failure, count));
    }

    /// Until [`Self::clear_failures`], answers with `failure` each call of this method whose path has `part`.
    pub fn fail_calls(&self, method: &str, part: &str, failure: Failure) {
        self.state.lock().lasting_failures.insert((method.to_owned(), part.to_owned()), failure);
    }

    pub fn clear_failures(&self) {
        let mut state = self.state.lock();
        state.failures.clear();
        state.lasting_failures.clear();
    }

    pub fn set_latency(&self, latency: Duration) {
        self.state.lock().latency = latency;
    }

    /// During an outage the API answers 503. Proxies still log in.
    pub fn set_outage(&self, outage: bool) {
        self.state.lock().outage = outage;
    }

    pub fn set_https(&self, enabled: bool) {
        self.state.lock().https_off = !enabled;
    }

    /// Whether devices registered from now on get an IPv6 address.
    pub fn set_ipv6(&self, enabled: bool) {
        self.state.lock().ipv6_off = !enabled;
    }

    /// Calls `hook` after each change made through the API, before the caller has its reply.
    pub(crate) fn after_write(&self, hook: impl Fn() + Send + 'static) {
        self.state.lock().after_write = Some(Box::new(hook));
    }

    pub(crate) fn has_https(&self) -> bool {
        !self.state.lock().https_off
    }
}
