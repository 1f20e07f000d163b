//! The parts of a sandbox, held together.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Output;

use anyhow::{Context, Result, ensure};
use base64::prelude::*;

use crate::builder::Variable;
use crate::kube::Connection;
use crate::process::Guard;
use crate::shared::{Shared, random_hex};
use crate::{Audit, Builder, ControlPlane, Kube, NAMESPACE, Node, Replica, Service, Tailnet, Traces};

/// End each with [`Sandbox::finish`]. One that is merely dropped prints the ends of its logs and keeps them.
pub struct Sandbox {
    /// An administrator's client.
    pub kube: Kube,
    pub tailnet: Tailnet,
    pub node: Node,
    pub traces: Traces,
    pub audit: Audit,
    pub control_plane: ControlPlane,
    pub(crate) replicas: Shared<Vec<Replica>>,
    pub(crate) variables: Vec<Variable>,
    // Last, so that its files go after the processes that use them.
    pub(crate) folder: Folder,
}

impl Sandbox {
    /// A sandbox with the defaults of [`Builder`].
    pub async fn start() -> Result<Self> {
        Self::builder().start().await
    }

    pub fn builder() -> Builder {
        Builder::default()
    }

    /// A further replica, not yet started, that knows of every watcher added before it.
    pub fn add(&self, service: Service) -> Result<Replica> {
        let log = self.folder.logs.join(format!("{}-{}.log", service.binary(), self.replicas(service).len()));
        let replica = Replica::new(service, self.binary(service.binary()), log)?
            .env("KUBECONFIG", self.kubeconfig().display())
            .env("OPERATOR_NAMESPACE", NAMESPACE)
            .env("OPERATOR_LOGIN_SERVER", self.tailnet.url())
            .env("TAILSPAN_INSECURE", true)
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
        self.control_plane.kubeconfig()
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

    /// Checks that no service panicked or let a secret out, then removes the sandbox.
    pub async fn finish(mut self) -> Result<()> {
        self.check_outputs().await?;
        self.folder.keep_logs = false;
        Ok(())
    }

    /// Fails if a key or token is in a log, a span, an Event or a metrics page, or a panic in a log.
    pub async fn check_outputs(&self) -> Result<()> {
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
        let mut secrets = self.tailnet.secrets();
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
            let exits = self.node.exits();
            eprintln!("--- proxy exits ---\n{:#?}", &exits[exits.len().saturating_sub(5)..]);
        }
        self.all_replicas().iter().rev().for_each(Replica::kill);
    }
}

/// A sandbox's files. The state always goes, and the logs stay after a failure.
pub(crate) struct Folder {
    pub(crate) state: PathBuf,
    pub(crate) logs: PathBuf,
    keep_logs: bool,
    _guard: Guard,
}

impl Folder {
    pub(crate) fn create(scratch: &Path) -> Result<Self> {
        fs::create_dir_all(scratch)?;
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let logs = tempfile::Builder::new().prefix("run-").permissions(private).tempdir_in(scratch)?.keep();
        let state = logs.join("state");
        fs::create_dir(&state)?;
        Ok(Self { _guard: Guard::removing(&state)?, state, logs, keep_logs: true })
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        if self.keep_logs {
            eprintln!("The sandbox's logs are in {}", self.logs.display());
        } else {
            let _ = fs::remove_dir_all(&self.logs);
        }
    }
}
