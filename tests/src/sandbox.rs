//! The parts of a sandbox, held together.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Output;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use base64::prelude::*;
use jiff::Timestamp;
use serde_json::Value;

use crate::capacity::Reservation;
use crate::control_plane::pool;
use crate::folder::Folder;
use crate::kube::Connection;
use crate::shared::{Shared, random_hex};
use crate::{Audit, ControlPlane, Kube, NAMESPACE, Node, Replica, Service, Tailnet, Traces};

/// A variable for one service, or for all.
pub(crate) type Variable = (Option<Service>, String, String);

/// End each with [`Sandbox::finish`]. One that is merely dropped prints the ends of its logs and keeps them.
pub struct Sandbox {
    /// An administrator's client.
    pub kube: Kube,
    pub tailnet: Tailnet,
    pub node: Node,
    pub traces: Traces,
    pub audit: Audit,
    pub control_plane: Arc<ControlPlane>,
    pub(crate) started: Instant,
    pub(crate) replicas: Shared<Vec<Replica>>,
    pub(crate) variables: Vec<Variable>,
    // After the processes, which use its files.
    pub(crate) folder: Folder,
    pub(crate) _reservation: Reservation,
}

impl Sandbox {
    /// A further replica, not yet started, that knows of every watcher added before it.
    pub fn add(&self, service: Service) -> Result<Replica> {
        let log = self.folder.logs.join(format!("{}-{}.log", service.binary(), self.replicas(service).len()));
        let replica = Replica::new(service, self.binary(service.binary()), log)?
            .env("KUBECONFIG", self.kubeconfig().display())
            .env("OPERATOR_NAMESPACE", NAMESPACE)
            .env("OPERATOR_LOGIN_SERVER", self.tailnet.url())
            .env("TAILSPAN_INSECURE", true)
            .env("TAILSPAN_STRICT_FIELDS", true)
            .env("OTEL_EXPORTER_OTLP_ENDPOINT", self.traces.grpc_url())
            .env("OTEL_BSP_SCHEDULE_DELAY", 200);
        if let Ok(filter) = std::env::var("RUST_LOG") {
            replica.env("RUST_LOG", filter);
        }
        if service != Service::Watcher {
            let watchers: Vec<_> = self.replicas(Service::Watcher).iter().map(Replica::grpc_url).collect();
            replica.env("TAILSPAN_WATCHER", watchers.join(","));
        }
        if service == Service::Provisioner && self.tailnet.is_headscale() {
            replica.env("TAILSPAN_HEADSCALE_API_KEY_FILE", self.path("client_secret").display());
        } else if service == Service::Provisioner {
            replica.env("CLIENT_ID_FILE", self.path("client_id").display());
            replica.env("CLIENT_SECRET_FILE", self.path("client_secret").display());
        }
        for (_, name, value) in self.variables.iter().filter(|(only, ..)| only.is_none_or(|s| s == service)) {
            replica.env(name, value);
        }
        self.replicas.lock().push(replica.clone());
        Ok(replica)
    }

    /// The first replica of a service.
    pub fn replica(&self, service: Service) -> Result<Replica> {
        self.replicas(service).into_iter().next().with_context(|| format!("{service:?} has no replica"))
    }

    pub fn replicas(&self, service: Service) -> Vec<Replica> {
        self.all_replicas().into_iter().filter(|replica| replica.service() == service).collect()
    }

    pub fn all_replicas(&self) -> Vec<Replica> {
        self.replicas.lock().clone()
    }

    /// Waits until every replica is ready.
    pub async fn wait_ready(&self) -> Result<()> {
        futures::future::try_join_all(self.all_replicas().iter().map(Replica::wait_ready)).await.map(drop)
    }

    /// The administrator's kubeconfig file.
    pub fn kubeconfig(&self) -> PathBuf {
        self.path("kubeconfig")
    }

    /// A kubeconfig file with the rights of a ServiceAccount.
    pub async fn kubeconfig_of(&self, account: &str) -> Result<PathBuf> {
        let token = self.kube.token(account, &[]).await?;
        let connection = Connection { token, ..self.control_plane.admin().clone() };
        self.write_file(&format!("{}.kubeconfig", random_hex()), connection.kubeconfig())
    }

    /// A path in the sandbox's private folder, which holds the provisioner's `client_id` and `client_secret`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.state.join(name)
    }

    pub fn write_file(&self, name: &str, content: impl AsRef<[u8]>) -> Result<PathBuf> {
        fs::write(self.path(name), content)?;
        Ok(self.path(name))
    }

    pub fn logs(&self) -> &Path {
        &self.folder.logs
    }

    /// The path of one of Tailspan's binaries.
    pub fn binary(&self, name: &str) -> PathBuf {
        self.path("bin").join(name)
    }

    /// Runs a program, such as `tailspan` or kubectl, to its end as the cluster's administrator.
    pub async fn run(&self, program: impl AsRef<Path>, args: &[&str]) -> Result<Output> {
        let mut command = tokio::process::Command::new(program.as_ref());
        command.args(args).env_clear().env("HOME", &self.folder.state).env("KUBECONFIG", self.kubeconfig());
        let output = command.kill_on_drop(true).output().await;
        output.with_context(|| format!("cannot run {}", program.as_ref().display()))
    }

    /// Runs the `tailspan` command with the words of `args`, and gives its exit status and all that it printed.
    pub async fn tailspan(&self, args: &str) -> Result<(Option<i32>, String)> {
        let output = self.run(self.binary("tailspan"), &Vec::from_iter(args.split(' '))).await?;
        Ok((output.status.code(), String::from_utf8([output.stdout, output.stderr].concat())?))
    }

    /// Runs the `tailspan` command with `-o json`, and gives its exit status and what it printed.
    pub async fn tailspan_json(&self, args: &[&str]) -> Result<(i32, Value)> {
        let output = self.run(self.binary("tailspan"), &[args, &["-o", "json"]].concat()).await?;
        let printed = serde_json::from_slice(&output.stdout)
            .with_context(|| format!("tailspan {args:?}: {output:?}"))?;
        Ok((output.status.code().context("a signal ended it")?, printed))
    }

    /// Replaces a group's certificate for `domain`: as a renewal does, or with one that has ended. A simulated
    /// proxy renews none by itself.
    pub async fn set_certificate(&self, domain: &str, ends: Timestamp) -> Result<()> {
        self.kube.patch("Secret", domain, self.tailnet.certificate_patch(domain, ends)?).await.map(drop)
    }

    /// Runs [`Self::check_outputs`], then removes the sandbox and leaves its control plane to the next test.
    pub async fn finish(mut self) -> Result<()> {
        self.check_outputs().await?;
        self.folder.keep_logs = false;
        pool::release(self.control_plane.clone());
        self.record_duration()
    }

    /// Appends the sandbox's seconds and its test's name to the file `TAILSPAN_TEST_DURATIONS`, if that is set.
    fn record_duration(&self) -> Result<()> {
        let Some(path) = std::env::var_os("TAILSPAN_TEST_DURATIONS") else { return Ok(()) };
        let (seconds, test) = (self.started.elapsed().as_secs(), std::thread::current());
        let line = format!("{seconds:>4} s  {}\n", test.name().unwrap_or_default());
        Ok(File::options().create(true).append(true).open(path)?.write_all(line.as_bytes())?)
    }

    /// Fails if a key or token is in a log, a span, an Event or a metrics page, if a service panicked,
    /// or if it wrote a field that the API server does not know.
    pub async fn check_outputs(&self) -> Result<()> {
        let refusals = self.audit.unknown_fields()?;
        ensure!(refusals.is_empty(), "{}", refusals.join("\n"));
        let mut outputs = vec![
            ("a span".to_owned(), format!("{:?}", self.traces.spans())),
            ("an Event".to_owned(), self.kube.text("/api/v1/events").await?),
        ];
        for replica in self.all_replicas() {
            let (name, log) = (replica.service().binary(), replica.log());
            ensure!(!log.contains("panicked at"), "{name} panicked");
            outputs.push((format!("the log of {name}"), log));
            if replica.pid().is_some() {
                replica.resume()?;
                outputs.push((format!("the metrics of {name}"), replica.metrics().await.unwrap_or_default()));
            }
        }
        let mut secrets = Vec::from_iter(self.node.tailnets().iter().flat_map(Tailnet::secrets));
        secrets.push(self.control_plane.admin().token.clone());
        for secret in secrets {
            let encoded = BASE64_STANDARD_NO_PAD.encode(&secret);
            for (place, text) in &outputs {
                ensure!(!text.contains(&secret) && !text.contains(&encoded), "{secret} appears in {place}");
            }
        }
        Ok(())
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        if self.folder.keep_logs {
            for replica in self.all_replicas() {
                eprintln!("--- {} ---\n{}", replica.service().binary(), replica.log_tail(20));
            }
            for refusal in self.audit.unknown_fields().unwrap_or_default() {
                eprintln!("--- unknown field ---\n{refusal}");
            }
            let exits = self.node.exits();
            eprintln!("--- proxy exits ---\n{:#?}", &exits[exits.len().saturating_sub(5)..]);
        }
        self.all_replicas().iter().rev().for_each(Replica::kill);
    }
}
