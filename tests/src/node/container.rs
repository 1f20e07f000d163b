//! Starts a Pod's proxy, and starts it again when it exits.

use std::time::Duration;

use anyhow::Result;
use serde_json::Value;
use tokio::time::Instant;

use super::ended::{Ended, exit};
use super::environment::Environment;
use super::host::{Exit, Host};
use super::proxy::Proxy;
use super::volumes::Files;
use crate::Json;

pub(super) struct Container {
    host: Host,
    proxy: Option<Proxy>,
    restarts: u32,
    restart_at: Option<Instant>,
}

impl Container {
    pub(super) fn new(host: Host) -> Self {
        Self { host, proxy: None, restarts: 0, restart_at: None }
    }

    pub(super) fn restarts(&self) -> u32 {
        self.restarts
    }

    pub(super) fn is_backing_off(&self) -> bool {
        self.restart_at.is_some()
    }

    pub(super) fn is_about_to_restart(&self) -> bool {
        self.restart_at.is_some_and(|at| at <= Instant::now())
    }

    /// Ends the proxy with no time to write anything. A later step starts it again.
    pub(super) fn kill(&mut self) {
        self.proxy = None;
    }

    /// On SIGTERM the image waits for its identity to be stored.
    pub(super) async fn save_identity(&mut self) -> Result<()> {
        let Some(proxy) = &mut self.proxy else { return Ok(()) };
        proxy.advertise(&[]);
        proxy.flush().await.or_else(|error| if error.is::<Ended>() { Ok(()) } else { Err(error) })
    }

    pub(super) async fn step(&mut self, pod: &Value, addresses: &[String], files: &Files) -> Result<()> {
        let is_proxy = pod["spec"]["containers"][0]["name"] == "tailscale";
        if !is_proxy || self.host.state.lock().frozen.contains(pod.name()) {
            return Ok(());
        }
        if self.is_about_to_restart() {
            self.restart_at = None;
            self.restarts += 1;
        }
        if self.is_backing_off() {
            return Ok(());
        }
        let Err(error) = self.run(pod, addresses, files).await else { return Ok(()) };
        let Ended { reason, crash } = error.downcast()?;
        self.host.state.lock().exits.push(Exit { pod: pod.name().to_owned(), reason, crash });
        self.proxy = None;
        // Far shorter than a kubelet's back-off, to keep tests quick.
        self.restart_at = Some(Instant::now() + Duration::from_millis(250) * (self.restarts + 1).min(8));
        Ok(())
    }

    async fn run(&mut self, pod: &Value, addresses: &[String], files: &Files) -> Result<()> {
        let translated =
            super::api_server::translate(&self.host, pod, addresses, self.proxy.is_none()).await?;
        let (env, translated) = translated.unzip();
        let (env, files) =
            (|| env.unwrap_or_else(|| Environment::of(pod, addresses)), translated.as_ref().unwrap_or(files));
        let proxy = match &mut self.proxy {
            Some(proxy) => proxy,
            none => none.insert(Proxy::start(self.host.clone(), pod, env(), files).await?),
        };
        proxy.flush().await?;
        if self.host.state.lock().restarts.remove(pod.name()) {
            return Err(exit("restarted on request"));
        }
        let decided = proxy.step(files);
        proxy.flush().await?;
        decided?;
        proxy.get_certificates(pod).await
    }
}
