//! One run of the proxy image, from its start to its exit.

mod services;

use std::collections::BTreeMap;

use anyhow::Result;
use base64::prelude::*;
use serde_json::{Value, json};

pub(super) use self::services::CERTIFIED_SERVICE;
use self::services::Hosted;
use super::config::{self, CAPABILITY_VERSION, Config};
use super::container::{crash, exit};
use super::egress::Rules;
use super::environment::Environment;
use super::volumes::{Files, below};
use super::{Host, Report};
use crate::kube::tolerate;
use crate::tailnet::Device;
use crate::{Json, NAMESPACE};

const PROFILE: &str = "profile-a1b2";
const REISSUE: &str = "reissue_authkey";
const IDENTITY_KEYS: [&str; 7] =
    ["_machinekey", "_profiles", "_current-profile", PROFILE, "device_id", "device_fqdn", "device_ips"];

enum Phase {
    /// With the ID of the device that the state Secret holds, if any.
    LoggingIn(Option<String>),
    /// With the key that failed, which may be empty.
    AwaitingKey(String),
    Running(String),
}

pub(super) struct Proxy {
    host: Host,
    pod: String,
    pod_uid: String,
    env: Environment,
    secret: String,
    config_path: String,
    phase: Phase,
    /// What this run has decided for keys of the state Secret, and the part that is still to be sent.
    stored: BTreeMap<&'static str, Option<String>>,
    unsent: BTreeMap<&'static str, Option<String>>,
    /// The egress folder as of the last sync, and what came of it.
    egress: Option<(Files, Rules)>,
    hosted: Hosted,
}

impl Proxy {
    pub(super) async fn start(host: Host, pod: &Value, env: Environment, files: &Files) -> Result<Self> {
        env.check(&pod["spec"]["containers"][0]).map_err(crash)?;
        let secret = env.get("TS_KUBE_SECRET").unwrap_or("tailscale").to_owned();
        check_access(&host, pod, &secret).await?;
        let folder =
            env.get("TS_EXPERIMENTAL_VERSIONED_CONFIG_DIR").ok_or_else(|| crash("no config folder"))?;
        let configs = below(files, folder);
        let chosen = config::choose(&configs).ok_or_else(|| crash(format!("no usable file in {folder}")))?;
        let state = host.kube.find("Secret", &secret).await?.ok_or_else(|| crash("no state Secret"))?;
        let profile = state.json_data(&state.data("_current-profile").unwrap_or_default());

        let mut proxy = Self {
            hosted: Hosted::new(&host, pod.name(), &profile),
            host,
            pod: pod.name().to_owned(),
            pod_uid: pod.uid().to_owned(),
            config_path: format!("{}/{chosen}", folder.trim_end_matches('/')),
            env,
            secret,
            phase: Phase::LoggingIn(profile["Config"]["NodeID"].as_str().map(str::to_owned)),
            stored: BTreeMap::new(),
            unsent: BTreeMap::new(),
            egress: None,
        };
        let key = proxy.config(files)?.auth_key;
        proxy.announce_start();
        if key.is_some_and(|key| !key.is_empty() && state.data(REISSUE).is_some_and(|failed| failed != key)) {
            proxy.store(REISSUE, None);
        }
        Ok(proxy)
    }

    fn announce_start(&mut self) {
        self.host.state.lock().serve_configs.remove(&self.pod);
        for key in ["https_endpoint", "egress-services", "ingress-config.json"] {
            self.store(key, None);
        }
        self.store("tailscale_capver", Some(CAPABILITY_VERSION.to_string()));
        self.store("pod_uid", self.env.get("POD_UID").map(str::to_owned));
    }

    /// Reacts to the files and the tailnet as they are now. [`Self::flush`] sends the result.
    pub(super) fn step(&mut self, files: &Files) -> Result<()> {
        let config = self.config(files)?;
        match &self.phase {
            Phase::LoggingIn(device) => self.log_in(device.clone(), &config),
            Phase::AwaitingKey(failed) => {
                if config.auth_key.is_none_or(|key| key.is_empty() || key == *failed) {
                    return Ok(());
                }
                for key in IDENTITY_KEYS.into_iter().chain([REISSUE]) {
                    self.store(key, None);
                }
                Err(exit("a new auth key arrived"))
            }
            Phase::Running(id) => self.run(&id.clone(), &config, files),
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

    fn config(&self, files: &Files) -> Result<Config> {
        let text =
            files.get(&self.config_path).ok_or_else(|| crash(format!("{} is gone", self.config_path)))?;
        Config::parse(text).map_err(|error| crash(format!("{}: {error}", self.config_path)))
    }

    fn log_in(&mut self, known: Option<String>, config: &Config) -> Result<()> {
        let tailnet = self.host.tailnet.clone();
        if !config.server_url.as_deref().is_some_and(|url| tailnet.answers_at(url)) {
            return Err(crash(format!("ServerURL {:?} is not the tailnet's", config.server_url)));
        }
        if self.host.state.lock().logins_blocked {
            return Ok(());
        }
        let key = config.auth_key.clone().unwrap_or_default();
        let hostname = config.hostname.as_deref().unwrap_or(&self.pod);
        let known = known.and_then(|id| tailnet.device(&id));
        let Some(device) = known.clone().or_else(|| tailnet.log_in(&key, hostname, &self.secret)) else {
            self.store(REISSUE, Some(key.clone()));
            self.phase = Phase::AwaitingKey(key);
            return Ok(());
        };
        if known.is_none() {
            self.store_identity(&device);
        }
        self.store("device_id", Some(device.id.clone()));
        self.phase = Phase::Running(device.id);
        match self.env.get("TS_TAILNET_TARGET_FQDN") {
            Some(name) if tailnet.resolve(name).is_none() => Err(exit("the target does not resolve")),
            _ => Ok(()),
        }
    }

    fn store_identity(&mut self, device: &Device) {
        let user = json!({"LoginName": device.name});
        let node_key = self.host.tailnet.issue_node_key();
        let profile =
            json!({"Config": {"NodeID": device.id, "PrivateNodeKey": node_key, "UserProfile": user}});
        self.store("_machinekey", Some(self.host.tailnet.issue_node_key()));
        self.store("_profiles", Some(json!({"a1b2": {"Key": PROFILE, "NodeID": device.id}}).to_string()));
        self.store("_current-profile", Some(PROFILE.to_owned()));
        self.store(PROFILE, Some(profile.to_string()));
        self.remember_profile(&profile);
    }

    fn run(&mut self, id: &str, config: &Config, files: &Files) -> Result<()> {
        let tailnet = &self.host.tailnet;
        let app_connector = config.app_connector.as_ref().map(|connector| connector["Advertise"] == true);
        tailnet.update_device(id, config.hostname.as_deref(), config.routes.as_deref(), app_connector);
        let device = tailnet.device(id).ok_or_else(|| exit("the device was deleted"))?;
        self.store("device_fqdn", Some(format!("{}.", device.name)));
        self.store("device_ips", Some(json!(device.addresses).to_string()));
        self.serve(&device, config, files)?;
        self.host_services(config, files)?;
        self.sync_egress(&device, files)
    }

    fn serve(&mut self, device: &Device, config: &Config, files: &Files) -> Result<()> {
        let Some(path) = self.env.get("TS_SERVE_CONFIG") else { return Ok(()) };
        if config.locked != Some(false) {
            return Err(crash("a locked config cannot take a serve config"));
        }
        let Some(text) = files.get(path).filter(|text| !text.is_empty()) else { return Ok(()) };
        let https = self.host.tailnet.has_https();
        let domain = if https { device.name.as_str() } else { "no-https" };
        let serve: Value = serde_json::from_str(&text.replace("${TS_CERT_DOMAIN}", domain))
            .map_err(|error| crash(format!("{path}: {error}")))?;
        let wants_https =
            serve["TCP"].as_object().is_some_and(|ports| ports.values().any(|p| p["HTTPS"] == true));
        if https || !wants_https {
            self.host.state.lock().serve_configs.insert(self.pod.clone(), serve);
        }
        self.store("https_endpoint", Some(domain.to_owned()));
        Ok(())
    }

    fn sync_egress(&mut self, device: &Device, files: &Files) -> Result<()> {
        let Some(folder) = self.env.get("TS_EGRESS_PROXIES_CONFIG_PATH") else { return Ok(()) };
        let (folder, tailnet) = (below(files, folder), &self.host.tailnet);
        if let Some((synced, rules)) = &self.egress
            && *synced == folder
            && rules.resolved.iter().all(|(name, known)| tailnet.resolve(name).as_ref() == Some(known))
        {
            return Ok(());
        }
        let file = folder.get("egress-services").map_or("", String::as_str);
        let rules = Rules::build(file, &device.addresses, |name| tailnet.resolve(name))
            .map_err(|error| crash(format!("egress-services: {error}")))?;
        let status = rules.status(self.env.get("POD_IPS").or(self.env.get("POD_IP")).unwrap_or_default());
        let previous = self.stored.get("egress-services").cloned().flatten();
        let text = status.to_string();
        if previous.map_or(!rules.is_empty(), |previous| previous != text) {
            self.store("egress-services", Some(text));
            let report = Report { pod: self.pod.clone(), pod_uid: self.pod_uid.clone(), status };
            self.host.state.lock().reports.push(report);
        }
        self.egress = Some((folder, rules));
        Ok(())
    }
}

async fn check_access(host: &Host, pod: &Value, secret: &str) -> Result<()> {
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
