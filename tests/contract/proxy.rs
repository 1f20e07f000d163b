//! One proxy in userspace mode: a Pod on the simulated node, or the real containerboot and tailscaled.

use std::fs;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tailspan_sandbox::{Json, NAMESPACE, Process, consistently, eventually};

use crate::headscale::real_programs;
use crate::subject::Subject;

/// Gives the programs what a container has: their own `/run` with the account's files, and an end together.
const CONTAINER: &str = "mount -t tmpfs none /run && mkdir -p /run/secrets/kubernetes.io && \
    cp -r account /run/secrets/kubernetes.io/serviceaccount && exec containerboot";

pub struct Proxy<'a> {
    subject: &'a Subject,
    name: &'static str,
    config: Value,
    /// Further variables for the next start.
    pub variables: Vec<(&'static str, &'static str)>,
    process: Option<Process>,
    earlier_exits: usize,
}

impl<'a> Proxy<'a> {
    pub async fn start(
        subject: &'a Subject,
        name: &'static str,
        hostname: &'static str,
        key: &str,
    ) -> Result<Self> {
        let config = json!({"Version": "alpha0", "Locked": false, "acceptDNS": false,
            "ServerURL": subject.control.url, "Hostname": hostname});
        let mut proxy =
            Self { subject, name, config, variables: Vec::new(), process: None, earlier_exits: 0 };
        for secret in [name, &format!("{name}-config")] {
            subject.sandbox.kube.create(&object("Secret", secret)).await?;
        }
        proxy.set_key(key).await?;
        proxy.restart().await?;
        Ok(proxy)
    }

    /// An empty key is left out of the config.
    pub async fn set_key(&mut self, key: &str) -> Result<()> {
        self.set("AuthKey", json!((!key.is_empty()).then_some(key))).await
    }

    /// Sets a field of the config, or with null removes it. Only a new key is sure to be noticed before a restart.
    pub async fn set(&mut self, field: &str, value: Value) -> Result<()> {
        json_patch::merge(&mut self.config, &json!({field: value}));
        self.write("cap-107.hujson", &self.config).await
    }

    /// Writes a file of the config folder.
    pub async fn write(&self, file: &str, content: &Value) -> Result<()> {
        let sandbox = &self.subject.sandbox;
        if self.subject.control.is_real() {
            // A waiting proxy looks every 5 s, even without the kubelet's way of swapping files.
            fs::create_dir_all(sandbox.path(self.name).join("config"))?;
            let written = sandbox.write_file(&format!("{}/next", self.name), content.to_string())?;
            return Ok(fs::rename(written, sandbox.path(self.name).join("config").join(file))?);
        }
        let patch = json!({"stringData": {file: content.to_string()}});
        sandbox.kube.patch("Secret", &format!("{}-config", self.name), patch).await.map(drop)
    }

    pub async fn stop(&mut self) -> Result<()> {
        let kube = &self.subject.sandbox.kube;
        self.process = None;
        if kube.find("Pod", self.name).await?.is_some() {
            kube.delete("Pod", self.name).await?;
        }
        kube.wait_gone("Pod", self.name).await
    }

    /// Returns once the new run has announced itself in the state Secret.
    pub async fn restart(&mut self) -> Result<()> {
        let uid = self.launch().await?;
        self.wait_state("a start", |state| state.data("pod_uid").as_ref() == Some(&uid)).await.map(drop)
    }

    /// Starts the proxy with one more variable, and waits for it to exit.
    pub async fn refuses(&mut self, variable: (&'static str, &'static str)) -> Result<()> {
        self.variables.push(variable);
        self.launch().await?;
        self.variables.pop();
        self.wait_exit().await.with_context(|| format!("with {variable:?}"))
    }

    /// Gives the run's `POD_UID`.
    async fn launch(&mut self) -> Result<String> {
        self.stop().await?;
        self.earlier_exits = self.simulated_exits();
        let uid = rand::random::<u64>().to_string();
        let variables = [
            ("TS_KUBE_SECRET", self.name),
            ("POD_UID", &uid),
            ("TS_EXPERIMENTAL_VERSIONED_CONFIG_DIR", "config"),
        ];
        let variables = [&variables[..], &self.variables].concat();
        if self.subject.control.is_real() {
            self.process = Some(self.run_programs(&variables).await?);
        } else {
            self.create_pod(&variables).await?;
        }
        Ok(uid)
    }

    async fn create_pod(&self, variables: &[(&str, &str)]) -> Result<()> {
        let mut pod = object("Pod", self.name);
        pod["spec"] = json!({
            "serviceAccountName": "proxies",
            "volumes": [{"name": "config", "secret": {"secretName": format!("{}-config", self.name)}}],
            "containers": [{
                "name": "tailscale",
                "image": "tailscale/tailscale",
                "volumeMounts": [{"name": "config", "mountPath": "config"}],
                "env": Vec::from_iter(variables.iter().map(|(name, value)| json!({"name": name, "value": value}))),
            }],
        });
        self.subject.sandbox.kube.create(&pod).await.map(drop)
    }

    async fn run_programs(&self, variables: &[(&str, &str)]) -> Result<Process> {
        let sandbox = &self.subject.sandbox;
        let (folder, admin) = (sandbox.path(self.name), sandbox.control_plane.admin());
        fs::create_dir_all(folder.join("account"))?;
        fs::write(folder.join("account/namespace"), NAMESPACE)?;
        fs::write(folder.join("account/ca.crt"), &admin.ca)?;
        fs::write(folder.join("account/token"), sandbox.kube.token("proxies", &[]).await?)?;
        let mut command = Command::new("unshare");
        command
            .args(["--mount", "--pid", "--kill-child", "sh", "-c", CONTAINER])
            .current_dir(&folder)
            .env_clear()
            .envs(variables.iter().copied())
            .env("PATH", format!("{}:/usr/bin:/bin", real_programs()?.display()))
            .env("KUBERNETES_SERVICE_HOST", "127.0.0.1")
            .env("KUBERNETES_SERVICE_PORT_HTTPS", admin.url.rsplit(':').next().unwrap_or_default())
            .env("TS_KUBERNETES_READ_API_SERVER_ADDRESS_FROM_ENV", "true")
            .env("TS_SOCKET", "/run/tailscaled.sock")
            .env("TS_STATE_DIR", "/run")
            .env("TS_LOGS_DIR", "/run")
            .env("TS_NO_LOGS_NO_SUPPORT", "true")
            .env("TS_DISABLE_PORTMAPPER", "true")
            // With loopback alone tailscaled would wait for a network.
            .env("TS_ASSUME_NETWORK_UP_FOR_TEST", "true");
        Process::spawn(&mut command, &sandbox.logs().join(format!("{}.log", self.name)))
    }

    fn simulated_exits(&self) -> usize {
        self.subject.sandbox.node.exits().iter().filter(|exit| exit.pod == self.name).count()
    }

    /// Whether the run that [`Self::restart`] began has ended by itself.
    fn has_exited(&mut self) -> bool {
        match &mut self.process {
            Some(process) => process.exit_status().is_some(),
            None => self.simulated_exits() > self.earlier_exits,
        }
    }

    /// Waits for the proxy to exit, and starts it again as a kubelet would.
    pub async fn exits(&mut self) -> Result<()> {
        self.wait_exit().await?;
        self.restart().await
    }

    async fn wait_exit(&mut self) -> Result<()> {
        eventually("the proxy to exit", async || self.has_exited().then_some(()).context("it runs")).await
    }

    /// Restarts the proxy and waits for its login. A device counts as connected for a while after its proxy has
    /// gone, so only a new report shows that.
    pub async fn logs_in_again(&mut self) -> Result<String> {
        self.stop().await?;
        self.subject.sandbox.kube.patch("Secret", self.name, json!({"data": {"device_fqdn": null}})).await?;
        self.restart().await?;
        self.logs_in().await
    }

    /// Checks that the proxy neither exits nor writes for longer than it takes to react to anything.
    pub async fn notices_nothing(&mut self) -> Result<()> {
        let period = Duration::from_millis(if self.subject.control.is_real() { 20_000 } else { 500 });
        let before = self.state().await?;
        consistently(period, "the proxy notices nothing", async || {
            ensure!(!self.has_exited(), "it exited");
            let now = self.state().await?;
            for key in ["_machinekey", "device_id", "device_fqdn", "device_ips", "reissue_authkey"] {
                ensure!(now.data(key) == before.data(key), "{key} changed");
            }
            Ok(())
        })
        .await
    }

    pub async fn state(&self) -> Result<Value> {
        self.subject.sandbox.kube.get("Secret", self.name).await
    }

    pub async fn wait_state(&self, what: &str, accept: impl Fn(&Value) -> bool) -> Result<Value> {
        let state = self.subject.sandbox.kube.wait_for("Secret", self.name, accept).await;
        state.with_context(|| format!("{} did not report {what}", self.name))
    }

    /// Waits for a login, and gives the device's ID.
    pub async fn logs_in(&self) -> Result<String> {
        let state = self.wait_state("a login", |state| state.data("device_fqdn").is_some()).await?;
        state.data("device_id").context("the name came before the ID")
    }

    /// Waits until the proxy says that this key, which may be empty, has failed.
    pub async fn asks_for_a_key(&self, failed: &str) -> Result<Value> {
        self.wait_state("a failed key", |state| state.data("reissue_authkey").as_deref() == Some(failed))
            .await
    }
}

fn object(kind: &str, name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": kind, "metadata": {"namespace": NAMESPACE, "name": name}})
}
