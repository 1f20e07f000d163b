//! One process of one of Tailspan's services.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use nix::sys::signal::Signal;
use serde_json::Value;
use tonic::transport::Channel;

use crate::process::tail;
use crate::shared::Shared;
use crate::{Port, Process, eventually};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Service {
    Watcher,
    Egress,
    Dns,
    Provisioner,
}

impl Service {
    pub const ALL: [Self; 4] = [Self::Watcher, Self::Egress, Self::Dns, Self::Provisioner];
    pub const CONSUMERS: [Self; 3] = [Self::Egress, Self::Dns, Self::Provisioner];

    pub fn binary(self) -> &'static str {
        match self {
            Self::Watcher => "tailspan-watcher",
            Self::Egress => "tailspan-egress",
            Self::Dns => "tailspan-dns",
            Self::Provisioner => "tailspan-provisioner",
        }
    }
}

/// A handle to a replica. Its ports and its log last across restarts.
#[derive(Clone)]
pub struct Replica {
    service: Service,
    program: PathBuf,
    log: PathBuf,
    admin: Arc<Port>,
    grpc: Arc<Port>,
    http: reqwest::Client,
    run: Shared<Run>,
}

#[derive(Default)]
struct Run {
    args: Vec<String>,
    env: BTreeMap<String, String>,
    process: Option<Process>,
}

impl Replica {
    /// With no variable but its addresses. [`crate::Sandbox::add`] gives one that is set up for a sandbox.
    pub fn new(service: Service, program: PathBuf, log: PathBuf) -> Result<Self> {
        let (admin, grpc) = (Arc::new(Port::reserve()?), Arc::new(Port::reserve()?));
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(Duration::from_secs(5));
        // Each probe connects anew, as a kubelet's does: the server may close a kept connection as it is reused.
        let http = http.pool_max_idle_per_host(0);
        let replica =
            Self { service, program, log, admin, grpc, http: http.build()?, run: Shared::default() };
        replica.env("TAILSPAN_ADMIN_ADDR", &replica.admin);
        if service == Service::Watcher {
            replica.env("TAILSPAN_GRPC_ADDR", &replica.grpc);
        }
        Ok(replica)
    }

    /// Sets a variable for the next start.
    pub fn env(&self, name: &str, value: impl ToString) -> Self {
        self.run.lock().env.insert(name.to_owned(), value.to_string());
        self.clone()
    }

    pub fn without_env(&self, name: &str) -> Self {
        self.run.lock().env.remove(name);
        self.clone()
    }

    pub fn arg(&self, argument: impl ToString) -> Self {
        self.run.lock().args.push(argument.to_string());
        self.clone()
    }

    pub fn service(&self) -> Service {
        self.service
    }

    pub fn admin_address(&self) -> String {
        self.admin.to_string()
    }

    /// Where a watcher serves its stream, as `127.0.0.1:<port>`.
    pub fn grpc_address(&self) -> String {
        self.grpc.to_string()
    }

    pub fn grpc_url(&self) -> String {
        format!("http://{}", self.grpc)
    }

    /// A new connection to a watcher, without TLS.
    pub async fn channel(&self) -> Result<Channel> {
        Ok(Channel::from_shared(self.grpc_url())?.connect().await?)
    }

    /// Starts the process without waiting for it. One that is still running is killed first.
    pub fn spawn(&self) -> Result<Self> {
        let mut run = self.run.lock();
        run.process = None;
        let mut command = Command::new(&self.program);
        command.args(&run.args).env_clear().envs(&run.env);
        run.process = Some(Process::spawn(&mut command, &self.log)?);
        Ok(self.clone())
    }

    /// Starts the process and waits until it is ready.
    pub async fn start(&self) -> Result<Self> {
        self.spawn()?.wait_ready().await?;
        Ok(self.clone())
    }

    pub async fn wait_ready(&self) -> Result<()> {
        let name = self.service.binary();
        let what = format!("{name} to be ready");
        let exited = eventually(&what, async || {
            let exited = self.exit_status();
            if exited.is_none() {
                let (status, body) = self.admin("/readyz").await?;
                ensure!(status == 200, "/readyz says {status} {body}");
            }
            Ok(exited)
        });
        match exited.await? {
            Some(status) => bail!("{name} ended with {status}:\n{}", self.log_tail(10)),
            None => Ok(()),
        }
    }

    pub async fn is_ready(&self) -> bool {
        matches!(self.admin("/readyz").await, Ok((200, _)))
    }

    /// Sends SIGTERM and waits for the exit.
    pub async fn stop(&self) -> Result<ExitStatus> {
        self.signal(Signal::SIGTERM)?;
        self.resume()?;
        self.wait_exit().await
    }

    /// Sends SIGKILL and waits for the exit.
    pub fn kill(&self) {
        self.run.lock().process = None;
    }

    /// A clean stop, then a start.
    pub async fn restart(&self) -> Result<()> {
        if self.pid().is_some() {
            self.stop().await?;
        }
        self.start().await.map(drop)
    }

    pub fn pause(&self) -> Result<()> {
        self.signal(Signal::SIGSTOP)
    }

    pub fn resume(&self) -> Result<()> {
        self.signal(Signal::SIGCONT)
    }

    pub async fn wait_exit(&self) -> Result<ExitStatus> {
        let what = format!("{} to exit", self.service.binary());
        eventually(&what, async || self.exit_status().context("it has not")).await
    }

    /// `None` while it runs, and after [`Self::kill`].
    pub fn exit_status(&self) -> Option<ExitStatus> {
        self.run.lock().process.as_mut()?.exit_status()
    }

    /// `None` unless it is running.
    pub fn pid(&self) -> Option<u32> {
        let mut run = self.run.lock();
        let process = run.process.as_mut()?;
        process.exit_status().is_none().then(|| process.id())
    }

    /// The status and body of a page of the admin endpoint.
    pub async fn admin(&self, path: &str) -> Result<(u16, String)> {
        let response = self.http.get(format!("http://{}{path}", self.admin)).send().await?;
        Ok((response.status().as_u16(), response.text().await?))
    }

    pub async fn metrics(&self) -> Result<String> {
        Ok(self.admin("/metrics").await?.1)
    }

    /// The sum of the samples of `name` whose labels contain each of `labels`, such as `result="ok"`.
    pub async fn metric(&self, name: &str, labels: &[&str]) -> Result<f64> {
        let page = self.metrics().await?;
        let samples =
            page.lines().filter_map(|line| line.split(" # ").next()?.strip_prefix(name)?.rsplit_once(' '));
        let samples = samples.filter(|(found, _)| found.is_empty() || found.starts_with('{'));
        let samples = samples.filter(|(found, _)| labels.iter().all(|label| found.contains(label)));
        samples.map(|(_, value)| Ok(value.parse::<f64>()?)).sum()
    }

    /// All that it has printed, over all its runs.
    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap_or_default()
    }

    /// The lines of the log that are JSON.
    pub fn log_records(&self) -> Vec<Value> {
        self.log().lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    pub fn log_tail(&self, lines: usize) -> String {
        tail(&self.log, lines)
    }

    /// Waits for a line of the log that contains `text`, and gives it.
    pub async fn wait_log(&self, text: &str) -> Result<String> {
        let find =
            async || self.log().lines().find(|line| line.contains(text)).map(str::to_owned).context("none");
        eventually(&format!("a line with {text:?} from {}", self.service.binary()), find).await
    }

    fn signal(&self, signal: Signal) -> Result<()> {
        self.run.lock().process.as_mut().map_or(Ok(()), |process| process.signal(signal))
    }
}
