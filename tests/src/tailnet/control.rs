//! The stand-in's control server: logins, and the sessions of the proxies that are running.

use std::net::IpAddr;
use std::time::Duration;

use aws_lc_rs::agreement::{PrivateKey, X25519};
use jiff::Timestamp;

use super::{Device, Tailnet};

/// What a running client knows of its device.
pub(crate) enum DeviceStatus {
    Running(Box<Device>),
    /// The control server is down or has no such device. The client goes on with what it last heard.
    Disconnected,
    NeedsLogin,
    NeedsApproval,
}

/// What a client tells the control server. A field that is `None` keeps its value.
pub(crate) struct Preferences<'a> {
    pub(crate) hostname: Option<&'a str>,
    pub(crate) routes: Option<&'a [String]>,
    pub(crate) app_connector: Option<bool>,
    pub(crate) shields_up: Option<bool>,
}

pub(crate) struct Login<'a> {
    /// The public key.
    pub(crate) machine_key: &'a str,
    /// Whether it has the node key of an earlier login.
    pub(crate) has_profile: bool,
    pub(crate) auth_key: &'a str,
    pub(crate) hostname: &'a str,
    pub(crate) pod: &'a str,
    pub(crate) secret: &'a str,
}

/// A proxy's connection to the control server, which ends on drop.
pub(crate) struct Session {
    tailnet: Tailnet,
    number: u64,
}

impl Session {
    /// Sends the preferences. A new hostname renames the device.
    pub(crate) fn poll(&self, preferences: &Preferences<'_>) -> DeviceStatus {
        let mut state = self.tailnet.state.lock();
        let client = state.sessions.open.get(&self.number).filter(|_| !state.sessions.control_down);
        let Some(mut device) = client.and_then(|client| state.device_of(client)).cloned() else {
            return DeviceStatus::Disconnected;
        };
        if device.is_expired() {
            return DeviceStatus::NeedsLogin;
        }
        if !device.authorized {
            return DeviceStatus::NeedsApproval;
        }
        if let Some(hostname) = preferences.hostname.filter(|hostname| *hostname != device.hostname) {
            device.hostname = hostname.to_owned();
            if !device.renamed {
                device.name = state.free_name(hostname, &device.id);
            }
        }
        device.routes = preferences.routes.map_or(device.routes, <[String]>::to_vec);
        device.app_connector = preferences.app_connector.unwrap_or(device.app_connector);
        device.shields_up = preferences.shields_up.unwrap_or(device.shields_up);
        state.devices.insert(device.clone());
        DeviceStatus::Running(Box::new(device))
    }

    pub(crate) fn advertise(&self, names: &[String]) {
        let (names, mut state) = (names.iter().cloned().collect(), self.tailnet.state.lock());
        if let Some(client) = state.sessions.open.get_mut(&self.number)
            && client.advertised != names
        {
            client.advertised = names;
            state.count_gaps();
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let mut state = self.tailnet.state.lock();
        if let Some(client) = state.sessions.open.remove(&self.number)
            && !state.sessions.control_down
        {
            state.sessions.closed.insert(client.machine_key, Timestamp::now());
        }
        state.count_gaps();
    }
}

impl Tailnet {
    /// While it is down no device is connected, a running proxy goes on as it was, and one that starts asks
    /// for a new auth key. [`Self::set_outage`] takes down the API.
    pub fn set_control_down(&self, down: bool) {
        let sessions = &mut self.state.lock().sessions;
        if down && !sessions.control_down {
            let clients = sessions.open.values();
            sessions.closed.extend(clients.map(|client| (client.machine_key.clone(), Timestamp::now())));
        }
        sessions.control_down = down;
    }

    pub(crate) fn is_control_down(&self) -> bool {
        self.state.lock().sessions.control_down
    }

    /// For how long the API calls a device connected after its connection has ended. At first, not at all.
    pub fn set_disconnect_delay(&self, delay: Duration) {
        self.state.lock().sessions.disconnect_delay = delay;
    }

    /// Whether the API calls the device with this ID connected.
    pub fn is_connected(&self, id: &str) -> bool {
        let state = self.state.lock();
        state.devices.get(id).is_some_and(|device| state.sessions.is_connected(device))
    }

    /// The devices that peers can reach, each with the Pod that runs as it.
    pub fn reachable(&self) -> Vec<(String, Device)> {
        self.state.lock().reachable().map(|(client, device)| (client.pod.clone(), device.clone())).collect()
    }

    /// Switches a foreign device off.
    pub fn disconnect(&self, id: &str) {
        let mut state = self.state.lock();
        let ended = state.sessions.open.extract_if(.., |_, client| client.id == id && client.pod.is_empty());
        let ended = Vec::from_iter(ended.map(|(_, client)| (client.machine_key, Timestamp::now())));
        state.sessions.closed.extend(ended);
        state.count_gaps();
    }

    /// Switches a foreign device on.
    pub fn connect(&self, id: &str) {
        let mut state = self.state.lock();
        if let Some(device) =
            state.devices.get(id).filter(|it| it.is_foreign() && !state.sessions.has(it)).cloned()
        {
            state.sessions.open(&device, "");
        }
    }

    /// `None` for every failure, as the proxy image does not tell a refusal from silence.
    pub(crate) fn log_in(&self, login: &Login<'_>) -> Option<(Session, Device)> {
        let mut state = self.state.lock();
        if state.sessions.control_down {
            return None;
        }
        let known = state.devices.all().find(|device| device.machine_key == login.machine_key).cloned();
        let mut device = match known {
            Some(device) if login.has_profile && !device.is_expired() => device,
            known => {
                let key =
                    state.keys.iter_mut().find(|key| key.secret == login.auth_key && key.is_usable())?;
                key.used = true;
                let (tags, preauthorized, ephemeral) = (key.tags.clone(), key.preauthorized, key.ephemeral);
                let device = known.unwrap_or_else(|| Device {
                    addresses: state.allocate_addresses(),
                    authorized: preauthorized || !state.devices_need_approval,
                    secret: login.secret.to_owned(),
                    ..state.new_device(login.hostname, login.machine_key.to_owned(), tags)
                });
                Device { expires: None, ephemeral, ..device }
            }
        };
        // Headscale derives the name anew whenever a client reports a change, as each does at its start.
        if state.is_headscale && !device.renamed {
            device.name = state.free_name(&device.hostname, &device.id);
        }
        state.devices.insert(device.clone());
        let number = state.sessions.open(&device, login.pod);
        Some((Session { tailnet: self.clone(), number }, device))
    }

    /// The addresses of the device with this name.
    pub(crate) fn resolve_device(&self, name: &str) -> Option<Vec<IpAddr>> {
        self.state.lock().devices.named(name).map(|device| device.addresses.clone())
    }

    /// The same, else those of a Service that has a host.
    pub fn resolve(&self, name: &str) -> Option<Vec<IpAddr>> {
        self.resolve_device(name).or_else(|| self.state.lock().resolve_service(name))
    }

    /// A machine key or a node key, as tailscaled stores it.
    pub(crate) fn issue_private_key(&self) -> String {
        let key = format!("privkey:{}", hex::encode(rand::random::<[u8; 32]>()));
        self.state.lock().secrets.push(key.clone());
        key
    }
}

/// The key that the API shows for the `_machinekey` of a state Secret.
pub fn public_machine_key(private: &str) -> Option<String> {
    let bytes = hex::decode(private.strip_prefix("privkey:")?).ok()?;
    let public = PrivateKey::from_private_key(&X25519, &bytes).ok()?.compute_public_key().ok()?;
    Some(format!("mkey:{}", hex::encode(public.as_ref())))
}
