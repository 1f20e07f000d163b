//! Starts one container's program, and starts it again when it exits.

use std::time::Duration;

use anyhow::Result;
use serde_json::Value;
use tokio::time::Instant;

use super::ended::{Ended, exit};
use super::environment::Environment;
use super::host::{Exit, Host};
use super::proxy::Proxy;
use super::recorder::Recorder;
use super::volumes::Files;
use crate::Json;

pub(super) struct Container {
    host: Host,
    /// Its place among the Pod's containers.
    index: usize,
    proxy: Option<Proxy>,
    recorder: Option<Recorder>,
    restarts: u32,
    restart_at: Option<Instant>,
}

impl Container {
    pub(super) fn new(host: Host, index: usize) -> Self {
        Self { host, index, proxy: None, recorder: None, restarts: 0, restart_at: None }
    }

    pub(super) fn restarts(&self) -> u32 {
        self.restarts
    }

    pub(super) fn is_backing_off(&self) -> bool {
        self.restart_at.is_some()
    }

    /// Only a proxy's readiness probe is simulated.
    pub(super) fn is_ready(&self, pod: &Value) -> bool {
        let spec = &pod["spec"]["containers"][self.index];
        let is_probed = is_proxy(spec) && spec["readinessProbe"].is_object() && !self.is_frozen(pod);
        !self.is_backing_off() && (!is_probed || self.proxy.as_ref().is_some_and(|it| it.passes_probe(spec)))
    }

    fn is_frozen(&self, pod: &Value) -> bool {
        self.host.state.lock().frozen.contains(pod.name())
    }

    pub(super) fn is_about_to_restart(&self) -> bool {
        self.restart_at.is_some_and(|at| at <= Instant::now())
    }

    /// Ends the program with no time to write anything. A later step starts it again.
    pub(super) fn kill(&mut self) {
        (self.proxy, self.recorder) = (None, None);
    }

    /// On SIGTERM the image waits for its identity to be stored.
    pub(super) async fn save_identity(&mut self) -> Result<()> {
        let saved = match (&mut self.proxy, &mut self.recorder) {
            (Some(proxy), _) => {
                proxy.advertise(&[]);
                proxy.flush().await
            }
            (_, Some(recorder)) => recorder.flush().await,
            (None, None) => Ok(()),
        };
        saved.or_else(|error| if error.is::<Ended>() { Ok(()) } else { Err(error) })
    }

    /// The container's name says which program it runs. Any other does nothing.
    pub(super) async fn step(&mut self, pod: &Value, addresses: &[String], files: &Files) -> Result<()> {
        let spec = &pod["spec"]["containers"][self.index];
        if !(is_proxy(spec) || spec["name"] == "recorder") || self.is_frozen(pod) {
            return Ok(());
        }
        if self.is_about_to_restart() {
            self.restart_at = None;
            self.restarts += 1;
        }
        if self.is_backing_off() {
            return Ok(());
        }
        let env = || Environment::of(pod, spec, addresses);
        let outcome = match is_proxy(spec) {
            true => self.run_proxy(pod, spec, env, files).await,
            false => self.run_recorder(pod, env, files).await,
        };
        let Err(error) = outcome else { return Ok(()) };
        let Ended { reason, crash } = error.downcast()?;
        self.host.state.lock().exits.push(Exit { pod: pod.name().to_owned(), reason, crash });
        self.kill();
        // Far shorter than a kubelet's back-off, to keep tests quick.
        self.restart_at = Some(Instant::now() + Duration::from_millis(250) * (self.restarts + 1).min(8));
        Ok(())
    }

    async fn run_proxy(
        &mut self,
        pod: &Value,
        spec: &Value,
        env: impl Fn() -> Environment,
        files: &Files,
    ) -> Result<()> {
        let translated = match super::api_server::runs_in(spec) {
            true => Some(super::api_server::translate(&self.host, pod, env(), self.proxy.is_none()).await?),
            false => None,
        };
        let (translated_env, translated_files) = translated.unzip();
        let files = translated_files.as_ref().unwrap_or(files);
        let proxy = match &mut self.proxy {
            Some(proxy) => proxy,
            none => {
                let env = translated_env.unwrap_or_else(env);
                none.insert(Proxy::start(&self.host, pod, spec, env, files).await?)
            }
        };
        proxy.flush().await?;
        restart_on_request(&self.host, pod)?;
        let decided = proxy.step(files);
        proxy.flush().await?;
        decided?;
        proxy.get_certificates(pod).await
    }

    async fn run_recorder(
        &mut self,
        pod: &Value,
        env: impl Fn() -> Environment,
        files: &Files,
    ) -> Result<()> {
        let recorder = match &mut self.recorder {
            Some(recorder) => recorder,
            none => none.insert(Recorder::start(&self.host, pod, &env(), files).await?),
        };
        recorder.step().await?;
        restart_on_request(&self.host, pod)
    }
}

fn is_proxy(container: &Value) -> bool {
    ["tailscale", "tailscaled"].contains(&container.str_at("/name"))
}

fn restart_on_request(host: &Host, pod: &Value) -> Result<()> {
    if host.state.lock().restarts.remove(pod.name()) { Err(exit("restarted on request")) } else { Ok(()) }
}
