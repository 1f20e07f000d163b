//! The `tsrecorder` image, as a program built on tsnet: it stores its machine key and its profile and nothing
//! else, and never asks for another auth key.

use anyhow::Result;
use base64::prelude::*;
use serde_json::{Map, Value, json};

use super::ended::{crash, exit};
use super::environment::Environment;
use super::host::Host;
use super::identity;
use super::proxy::check_access;
use super::volumes::Files;
use crate::Json;
use crate::kube::tolerate;
use crate::tailnet::{Login, Preferences, Session, public_machine_key};

pub(super) struct Recorder {
    host: Host,
    pod: String,
    secret: String,
    hostname: String,
    /// Read once, at the start.
    auth_key: String,
    /// The public key.
    machine_key: String,
    profile: Value,
    session: Option<Session>,
    unsent: Map<String, Value>,
}

impl Recorder {
    pub(super) async fn start(host: &Host, pod: &Value, env: &Environment, files: &Files) -> Result<Self> {
        let host = host.joining(env.get("TSRECORDER_LOGIN_SERVER"))?;
        let secret = env.get("TS_STATE").and_then(|state| state.strip_prefix("kube:"));
        let secret = secret.ok_or_else(|| crash("TS_STATE names no Secret"))?;
        env.get("TSRECORDER_DST").ok_or_else(|| crash("TSRECORDER_DST is not set"))?;
        check_access(&host, pod, secret).await?;
        let auth_key = match env.get("TS_AUTHKEY_FILE") {
            Some(path) => files.get(path).ok_or_else(|| crash(format!("{path} does not exist")))?.trim(),
            None => env.get("TS_AUTHKEY").unwrap_or_default(),
        };
        let state = host.kube.find("Secret", secret).await?.ok_or_else(|| crash("no state Secret"))?;
        let stored_key = state.data("_machinekey");
        let private_key = stored_key.clone().unwrap_or_else(|| host.tailnet.issue_private_key());
        let mut recorder = Self {
            pod: pod.name().to_owned(),
            secret: secret.to_owned(),
            hostname: env.get("TSRECORDER_HOSTNAME").unwrap_or("recorder").to_owned(),
            auth_key: auth_key.to_owned(),
            machine_key: public_machine_key(&private_key).ok_or_else(|| crash("_machinekey is malformed"))?,
            profile: identity::stored_profile(&state),
            session: None,
            unsent: Map::new(),
            host,
        };
        if stored_key.is_none() {
            recorder.store("_machinekey", &private_key);
        }
        Ok(recorder)
    }

    pub(super) async fn step(&mut self) -> Result<()> {
        self.flush().await?;
        match &self.session {
            Some(session) => {
                session.poll(&Preferences {
                    hostname: Some(&self.hostname),
                    routes: None,
                    app_connector: None,
                    shields_up: None,
                });
            }
            None => self.log_in()?,
        }
        self.flush().await
    }

    /// It waits for a control server that is down, and exits when that refuses it.
    fn log_in(&mut self) -> Result<()> {
        let tailnet = self.host.tailnet.clone();
        if self.host.state.lock().logins_blocked || tailnet.is_control_down() {
            return Ok(());
        }
        let login = Login {
            machine_key: &self.machine_key,
            has_profile: identity::has_node_key(&self.profile),
            auth_key: &self.auth_key,
            hostname: &self.hostname,
            pod: &self.pod,
            secret: &self.secret,
        };
        let (session, device) = tailnet.log_in(&login).ok_or_else(|| exit("the login was refused"))?;
        if !login.has_profile || self.profile["Config"]["NodeID"] != device.id {
            self.profile = identity::new_profile(&tailnet, &device);
            for (key, value) in identity::entries(&self.profile) {
                self.store(key, &value);
            }
        }
        self.session = Some(session);
        Ok(())
    }

    fn store(&mut self, key: &str, value: &str) {
        self.unsent.insert(key.to_owned(), BASE64_STANDARD.encode(value).into());
    }

    pub(super) async fn flush(&mut self) -> Result<()> {
        if self.unsent.is_empty() {
            return Ok(());
        }
        let patch = json!({"data": self.unsent});
        let written = tolerate(404, self.host.kube.patch("Secret", &self.secret, patch).await)?;
        self.unsent.clear();
        written.map(drop).ok_or_else(|| crash("the state Secret is gone"))
    }
}
