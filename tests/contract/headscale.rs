//! A real Headscale on loopback.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tailspan_sandbox::tailnet::DOMAIN;
use tailspan_sandbox::{Port, Process, eventually};
use tempfile::TempDir;

use crate::api::http;

/// The folder with `headscale`, `containerboot`, `tailscaled` and `tailscale`.
///
/// When its control server is down, tailscaled asks Tailscale's own servers for the address. So the programs
/// are given out only where there is no way off the machine.
pub fn real_programs() -> Result<PathBuf> {
    let folder =
        std::env::var_os("TAILSPAN_TEST_REAL_BIN_DIR").context("TAILSPAN_TEST_REAL_BIN_DIR is not set")?;
    let (v4, v6) = (fs::read_to_string("/proc/net/route")?, fs::read_to_string("/proc/net/ipv6_route"));
    let is_sealed =
        v4.lines().count() <= 1 && v6.unwrap_or_default().lines().all(|route| route.ends_with(" lo"));
    ensure!(is_sealed, "the real programs run only in a network namespace with no interface but loopback");
    Ok(fs::canonicalize(folder)?)
}

pub struct Headscale {
    process: Option<Process>,
    port: Port,
    folder: TempDir,
}

impl Headscale {
    pub async fn new() -> Result<Self> {
        let mut server = Self { process: None, port: Port::reserve()?, folder: tempfile::tempdir()? };
        let path = |name: &str| server.folder.path().join(name);
        let owned = json!(["tag:operator"]);
        let policy = json!({"tagOwners": {"tag:operator": [], "tag:k8s": owned, "tag:web": owned}});
        // It insists on a relay, which no test uses.
        let relay = json!({"name": "1a", "regionid": 1, "hostname": "localhost", "ipv4": "127.0.0.1", "ipv6": "none",
            "derpport": server.port.number(), "stunport": -1});
        let config = json!({
            "server_url": server.url(),
            "listen_addr": server.port.to_string(),
            "metrics_listen_addr": "",
            "grpc_listen_addr": "127.0.0.1:0",
            "unix_socket": path("socket"),
            "noise": {"private_key_path": path("noise.key")},
            "prefixes": {"v4": "100.64.0.0/10", "v6": "fd7a:115c:a1e0::/48", "allocation": "sequential"},
            "derp": {"server": {"enabled": false}, "urls": [], "paths": [path("derp.yaml")], "auto_update_enabled": false},
            // The shortest that it accepts.
            "node": {"ephemeral": {"inactivity_timeout": "66s"}},
            "disable_check_updates": true,
            "logtail": {"enabled": false},
            "database": {"type": "sqlite", "sqlite": {"path": path("data/db.sqlite")}},
            "policy": {"mode": "file", "path": path("policy.json")},
            "dns": {"magic_dns": true, "base_domain": DOMAIN, "override_local_dns": false},
        });
        fs::write(path("config.yaml"), config.to_string())?;
        fs::write(path("policy.json"), policy.to_string())?;
        fs::write(path("derp.yaml"), format!("regions:\n  1: {}", json!({"regionid": 1, "nodes": [relay]})))?;
        server.start().await?;
        Ok(server)
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.port)
    }

    fn command(&self) -> Result<Command> {
        let mut command = Command::new(real_programs()?.join("headscale"));
        command.env_clear().arg("--config").arg(self.folder.path().join("config.yaml"));
        Ok(command)
    }

    pub async fn start(&mut self) -> Result<()> {
        let log = self.folder.path().join("log");
        fs::create_dir_all(self.folder.path().join("data"))?;
        self.process = Some(Process::spawn(self.command()?.arg("serve"), &log)?);
        let health = format!("{}/health", self.url());
        let healthy =
            eventually("Headscale", async || Ok(http()?.get(&health).send().await?.error_for_status()?));
        healthy.await.map(drop).with_context(|| fs::read_to_string(&log).unwrap_or_default())
    }

    pub fn stop(&mut self) {
        self.process = None;
    }

    pub fn forget_everything(&mut self) -> Result<()> {
        self.stop();
        Ok(fs::remove_dir_all(self.folder.path().join("data"))?)
    }

    pub fn new_api_key(&self) -> Result<String> {
        self.new_secret("apikeys create")
    }

    pub fn new_client_secret(&self, scopes: &[&str]) -> Result<String> {
        self.new_secret(&format!(
            "oauth-clients create --tag tag:operator --scope {}",
            scopes.join(" --scope ")
        ))
    }

    fn new_secret(&self, arguments: &str) -> Result<String> {
        let output = self.command()?.args(arguments.split(' ')).output()?;
        let text = String::from_utf8_lossy(&output.stdout);
        let secret = text.split_whitespace().find(|word| word.starts_with("hskey-"));
        secret.map(str::to_owned).with_context(|| format!("{output:?}"))
    }
}
