//! A proxy's first contact with the control server, and its request for a new auth key.

use std::time::Duration;

use anyhow::Result;
use tokio::time::Instant;

use super::{Config, PROFILE, Phase, Proxy, REISSUE, SERVED, exit, identity};
use crate::tailnet::{Device, DeviceStatus, Login};

const IDENTITY_KEYS: [&str; 8] = [
    "_machinekey",
    "_profiles",
    "_current-profile",
    PROFILE,
    SERVED,
    "device_id",
    "device_fqdn",
    "device_ips",
];
const KEY_WAIT: Duration = Duration::from_secs(600);
const BOOT_TIMEOUT: Duration = Duration::from_secs(60);

impl Proxy {
    /// Any failure ends in a request for a key, though the key or the device may be good and only the
    /// control server down. The proxy then never tries again in this run.
    pub(super) fn log_in(&mut self, config: &Config) -> Result<()> {
        let tailnet = self.host.tailnet.clone();
        if self.host.state.lock().logins_blocked {
            return Ok(());
        }
        let key = config.auth_key.clone().unwrap_or_default();
        let login = Login {
            machine_key: &self.machine_key,
            has_profile: identity::has_node_key(&self.profile),
            auth_key: &key,
            hostname: config.hostname.as_deref().unwrap_or(&self.pod),
            pod: &self.pod,
            secret: &self.secret,
        };
        let Some((session, device)) = tailnet.log_in(&login) else {
            self.store(REISSUE, Some(key.clone()));
            self.phase = Phase::AwaitingKey { failed: key, since: Instant::now() };
            return Ok(());
        };
        if !login.has_profile || self.profile["Config"]["NodeID"] != device.id {
            self.store_profile(&device);
        }
        self.session = Some(session);
        self.phase = Phase::Connecting { since: Instant::now() };
        self.connect(config, Instant::now())
    }

    /// Waits for the control server to admit the device.
    pub(super) fn connect(&mut self, config: &Config, since: Instant) -> Result<()> {
        match self.poll(config) {
            DeviceStatus::Running(device) => {
                self.store("device_id", Some(device.id.clone()));
                self.phase = Phase::Running(device);
                self.resume_serving(config)?;
                match self.env.get("TS_TAILNET_TARGET_FQDN") {
                    Some(name) if self.host.tailnet.resolve(name).is_none() => {
                        Err(exit("the target does not resolve"))
                    }
                    _ => Ok(()),
                }
            }
            _ if since.elapsed() > BOOT_TIMEOUT => Err(exit("the device was not admitted in time")),
            _ => Ok(()),
        }
    }

    /// A different key makes the proxy forget its identity, whatever became of its device.
    pub(super) fn await_key(&mut self, config: &Config, failed: &str, since: Instant) -> Result<()> {
        if config.auth_key.as_ref().is_some_and(|key| !key.is_empty() && key != failed) {
            for key in IDENTITY_KEYS.into_iter().chain([REISSUE]) {
                self.store(key, None);
            }
            return Err(exit("a new auth key arrived"));
        }
        if since.elapsed() > self.host.state.lock().key_wait.unwrap_or(KEY_WAIT) {
            return Err(exit("no new auth key arrived"));
        }
        Ok(())
    }

    fn store_profile(&mut self, device: &Device) {
        self.profile = identity::new_profile(&self.host.tailnet, device);
        for (key, value) in identity::entries(&self.profile) {
            self.store(key, Some(value));
        }
    }
}
