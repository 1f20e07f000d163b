//! A stand-in for a tailnet: its API, which the provisioner calls, and its control server, which simulated
//! proxies log in to.

mod api;
mod services;
mod state;

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use self::state::State;
pub use self::state::{Call, Device, Failure, Key};
use crate::shared::{Shared, Task, serve};

/// The MagicDNS suffix.
pub const DOMAIN: &str = "sandbox.ts.net";
pub const CLIENT_ID: &str = "kSandboxCNTRL";

/// At first the OAuth client has every scope that it needs and owns `tag:k8s`.
#[derive(Clone)]
pub struct Tailnet {
    url: String,
    state: Shared<State>,
    _server: Arc<Task>,
}

impl Tailnet {
    pub async fn start() -> Result<Self> {
        let state = Shared::<State>::default();
        let (url, server) = serve(api::router(state.clone())).await?;
        let tailnet = Self { url, state, _server: Arc::new(server) };
        tailnet.rotate_client_secret();
        tailnet.set_scopes(&["auth_keys", "devices:core", "services"]);
        tailnet.allow_tag("tag:k8s");
        Ok(tailnet)
    }

    pub fn url(&self) -> &str {
        &self.url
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
        state.client_secret = state.issue("tskey-client");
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

    /// Adds a host that is not Tailspan's, or changes its addresses. A name without a dot is put in
    /// [`DOMAIN`]. Gives the full name.
    pub fn add_peer(&self, name: &str, addresses: &[&str]) -> Result<String> {
        let addresses = addresses.iter().map(|address| address.parse()).collect::<Result<_, _>>()?;
        self.state.lock().peers.insert(full_name(name), addresses);
        Ok(full_name(name))
    }

    pub fn remove_peer(&self, name: &str) {
        self.state.lock().peers.remove(&full_name(name));
    }

    /// The devices that proxies have registered. Peers are not among them.
    pub fn devices(&self) -> Vec<Device> {
        self.state.lock().devices.values().cloned().collect()
    }

    /// The device with this ID or this name, with or without the domain.
    pub fn device(&self, name: &str) -> Option<Device> {
        let state = self.state.lock();
        let named = || state.devices.values().find(|device| device.name == full_name(name));
        state.devices.get(name).or_else(named).cloned()
    }

    pub fn deleted_devices(&self) -> Vec<Device> {
        self.state.lock().deleted.clone()
    }

    /// Deletes a device as an administrator would. Gives whether it existed.
    pub fn delete_device(&self, id: &str) -> bool {
        self.state.lock().delete_device(id)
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

    /// Every client secret, token, auth key and node key that was ever issued.
    pub fn secrets(&self) -> Vec<String> {
        self.state.lock().secrets.clone()
    }

    /// Answers the next `count` API calls with `failure`, after any failures that are already queued.
    pub fn fail_next(&self, count: usize, failure: Failure) {
        self.state.lock().failures.extend(std::iter::repeat_n(failure, count));
    }

    pub fn clear_failures(&self) {
        self.state.lock().failures.clear();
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

    pub(crate) fn resolve(&self, name: &str) -> Option<Vec<IpAddr>> {
        self.state.lock().resolve(name)
    }

    pub(crate) fn issue_node_key(&self) -> String {
        self.state.lock().issue("privkey")
    }

    /// Registers a device, if the key is good.
    pub(crate) fn log_in(&self, auth_key: &str, hostname: &str, secret: &str) -> Option<Device> {
        let mut state = self.state.lock();
        let key = state.keys.iter_mut().find(|key| key.secret == auth_key && key.is_usable())?;
        key.used = true;
        let tags = key.tags.clone();
        Some(state.register(hostname, tags, secret))
    }

    /// Takes a running device's preferences. A new hostname renames it.
    pub(crate) fn update_device(
        &self,
        id: &str,
        hostname: Option<&str>,
        routes: Option<&[String]>,
        app_connector: Option<bool>,
    ) {
        let mut state = self.state.lock();
        let Some(mut device) = state.devices.remove(id) else { return };
        if let Some(hostname) = hostname.filter(|hostname| *hostname != device.hostname) {
            device.hostname = hostname.to_owned();
            device.name = state.free_name(hostname);
        }
        device.routes = routes.map_or(device.routes, <[String]>::to_vec);
        device.app_connector = app_connector.unwrap_or(device.app_connector);
        state.devices.insert(device.id.clone(), device);
    }
}

fn full_name(name: &str) -> String {
    let name = name.trim_end_matches('.').to_ascii_lowercase();
    if name.contains('.') { name } else { format!("{name}.{DOMAIN}") }
}
