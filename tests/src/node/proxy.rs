//! One run of the proxy image, from its start to its exit.

mod login;
mod serve;
mod services;
mod targets;

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use anyhow::Result;
use base64::prelude::*;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::config::{self, CAPABILITY_VERSION, Config};
use super::ended::{crash, exit};
use super::environment::Environment;
use super::host::Host;
use super::identity::{self, PROFILE};
use super::listeners::{self, Listener};
use super::volumes::{Files, below};
use crate::kube::tolerate;
use crate::tailnet::{Device, DeviceStatus, Preferences, Session, public_machine_key};
use crate::{Json, NAMESPACE};

const REISSUE: &str = "reissue_authkey";
/// Where tailscaled keeps the serve config of its profile.
const SERVED: &str = "_serve_a1b2";
/// Where [`super::api_server`] says for which Service it ends TLS, if it is the issuer.
pub(super) const CERTIFIED_SERVICE: &str = "/certified-service";

/// The certificates of one run.
#[derive(Default)]
struct Certificates {
    /// By Service. Only the issuer has any.
    domains: BTreeMap<String, String>,
    certified: BTreeSet<String>,
}

#[derive(Default)]
struct Targets {
    /// The egress folder as of the last sync.
    synced: Option<Files>,
    /// Each name that has resolved in this run, with its last addresses.
    resolved: BTreeMap<String, Vec<IpAddr>>,
    /// A standalone proxy's target has vanished once, which ends the image's loop over tailnet changes.
    stopped_following: bool,
}

#[derive(Clone)]
enum Phase {
    LoggingIn,
    /// The key that failed may be empty.
    AwaitingKey {
        failed: String,
        since: Instant,
    },
    Connecting {
        since: Instant,
    },
    /// With what it last heard of its device.
    Running(Box<Device>),
}

pub(super) struct Proxy {
    host: Host,
    pod: String,
    pod_uid: String,
    env: Environment,
    listeners: Vec<Listener>,
    secret: String,
    config_path: String,
    phase: Phase,
    /// The public key.
    machine_key: String,
    profile: Value,
    session: Option<Session>,
    /// What this run has decided for keys of the state Secret, and the part that is still to be sent.
    stored: BTreeMap<&'static str, Option<String>>,
    unsent: BTreeMap<&'static str, Option<String>>,
    /// The serve config in force, which at first is the one that an earlier run stored.
    serve_config: Value,
    targets: Targets,
    certificates: Certificates,
}

impl Proxy {
    pub(super) async fn start(
        host: &Host,
        pod: &Value,
        container: &Value,
        env: Environment,
        files: &Files,
    ) -> Result<Self> {
        env.check(pod, container).map_err(crash)?;
        let listeners = listeners::of(&env).map_err(crash)?;
        let folder =
            env.get("TS_EXPERIMENTAL_VERSIONED_CONFIG_DIR").ok_or_else(|| crash("no config folder"))?;
        let configs = below(files, folder);
        let chosen = config::choose(&configs).ok_or_else(|| crash(format!("no usable file in {folder}")))?;
        let config_path = format!("{}/{chosen}", folder.trim_end_matches('/'));
        let config = read_config(files, &config_path)?;
        // The image asks for its rights only once it has a config. An autoscaler's Pod may start with neither.
        let secret = env.get("TS_KUBE_SECRET").unwrap_or("tailscale").to_owned();
        check_access(host, pod, &secret).await?;
        let host = host.joining(config.server_url.as_deref())?;
        let state = host.kube.find("Secret", &secret).await?.ok_or_else(|| crash("no state Secret"))?;
        let profile = identity::stored_profile(&state);
        let stored_key = state.data("_machinekey");
        let private_key = stored_key.clone().unwrap_or_else(|| host.tailnet.issue_private_key());

        let mut proxy = Self {
            machine_key: public_machine_key(&private_key).ok_or_else(|| crash("_machinekey is malformed"))?,
            profile,
            session: None,
            certificates: Certificates::default(),
            host,
            pod: pod.name().to_owned(),
            pod_uid: pod.uid().to_owned(),
            config_path,
            env,
            listeners,
            serve_config: state.json_data(SERVED),
            secret,
            phase: Phase::LoggingIn,
            stored: BTreeMap::new(),
            unsent: BTreeMap::new(),
            targets: Targets::default(),
        };
        let key = config.auth_key;
        proxy.announce_start();
        if stored_key.is_none() {
            proxy.store("_machinekey", Some(private_key));
        }
        if key.is_some_and(|key| !key.is_empty() && state.data(REISSUE).is_some_and(|failed| failed != key)) {
            proxy.store(REISSUE, None);
        }
        Ok(proxy)
    }

    fn announce_start(&mut self) {
        // Another container of the Pod may be the one that serves.
        if self.env.get("TS_K8S_PROXY_CONFIG").is_none() {
            self.host.state.lock().serve_configs.remove(&self.pod);
        }
        for key in ["https_endpoint", "egress-services", "ingress-config.json"] {
            self.store(key, None);
        }
        self.store("tailscale_capver", Some(CAPABILITY_VERSION.to_string()));
        self.store("pod_uid", self.env.get("POD_UID").map(str::to_owned));
    }

    pub(super) fn passes_probe(&self, container: &Value) -> bool {
        listeners::pass_probe(&self.listeners, container, matches!(self.phase, Phase::Running(_)))
    }

    /// Reacts to the files and the tailnet as they are now. [`Self::flush`] sends the result.
    pub(super) fn step(&mut self, files: &Files) -> Result<()> {
        let config = read_config(files, &self.config_path)?;
        match self.phase.clone() {
            Phase::LoggingIn => self.log_in(&config),
            Phase::AwaitingKey { failed, since } => self.await_key(&config, &failed, since),
            Phase::Connecting { since } => self.connect(&config, since),
            Phase::Running(device) => self.run(device, &config, files),
        }
    }

    pub(super) async fn flush(&mut self) -> Result<()> {
        if self.unsent.is_empty() {
            return Ok(());
        }
        let encoded =
            self.unsent.iter().map(|(key, value)| (key, value.as_ref().map(|v| BASE64_STANDARD.encode(v))));
        let patch = json!({"data": BTreeMap::from_iter(encoded)});
        let written = tolerate(404, self.host.kube.patch("Secret", &self.secret, patch).await)?;
        self.unsent.clear();
        written.map(drop).ok_or_else(|| crash("the state Secret is gone"))
    }

    fn store(&mut self, key: &'static str, value: Option<String>) {
        if self.stored.get(key) != Some(&value) {
            self.stored.insert(key, value.clone());
            self.unsent.insert(key, value);
        }
    }

    fn poll(&self, config: &Config) -> DeviceStatus {
        let preferences = Preferences {
            hostname: config.hostname.as_deref(),
            routes: config.routes.as_deref(),
            app_connector: config.app_connector.as_ref().map(|connector| connector["Advertise"] == true),
            shields_up: config.shields_up,
        };
        self.session.as_ref().map_or(DeviceStatus::Disconnected, |session| session.poll(&preferences))
    }

    /// A proxy whose device was deleted goes on applying its files and reporting, with no sign of trouble.
    fn run(&mut self, last_heard: Box<Device>, config: &Config, files: &Files) -> Result<()> {
        let (device, is_connected) = match self.poll(config) {
            _ if self.targets.stopped_following => (last_heard, false),
            DeviceStatus::Running(device) => (device, true),
            DeviceStatus::Disconnected => (last_heard, false),
            DeviceStatus::NeedsLogin | DeviceStatus::NeedsApproval => {
                return Err(exit("tailscaled left the running state"));
            }
        };
        if is_connected {
            self.follow_target();
        }
        self.store("device_fqdn", Some(format!("{}.", device.name)));
        self.store("device_ips", Some(json!(device.addresses).to_string()));
        if (self.profile["ShieldsUp"] == true) != device.shields_up {
            self.profile["ShieldsUp"] = json!(device.shields_up);
            self.store(PROFILE, Some(self.profile.to_string()));
        }
        self.phase = Phase::Running(device.clone());
        self.serve(&device, files)?;
        self.host_services(config, files)?;
        self.sync_egress(&device, files, is_connected)
    }
}

fn read_config(files: &Files, path: &str) -> Result<Config> {
    let text = files.get(path).ok_or_else(|| crash(format!("{path} is gone")))?;
    Config::parse(text).map_err(|error| crash(format!("{path}: {error}")))
}

pub(super) async fn check_access(host: &Host, pod: &Value, secret: &str) -> Result<()> {
    let account = pod.str_at("/spec/serviceAccountName");
    for verb in ["get", "update", "patch"] {
        if !may(host, pod, verb, secret).await? {
            return Err(crash(format!("ServiceAccount {account} may not {verb} Secret {secret}")));
        }
    }
    Ok(())
}

pub(super) async fn may(host: &Host, pod: &Value, verb: &str, secret: &str) -> Result<bool> {
    let review = json!({"spec": {
        "user": format!("system:serviceaccount:{NAMESPACE}:{}", pod.str_at("/spec/serviceAccountName")),
        "resourceAttributes": {"namespace": NAMESPACE, "resource": "secrets", "name": secret, "verb": verb},
    }});
    let reply = host.kube.post("/apis/authorization.k8s.io/v1/subjectaccessreviews", &review).await?;
    Ok(reply["status"]["allowed"] == true)
}
