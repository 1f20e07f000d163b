//! How a service reaches the API server, and which namespace is its own.

mod domain;
mod watched;

use anyhow::Context as _;
pub use domain::Domain;
use http::header::{HeaderValue, USER_AGENT};
use kube::config::KubeConfigOptions;
use kube::{Client, Config};
use tailspan_telemetry::VERSION;

pub use crate::watched::{WatchArgs, Watched};

const ACCOUNT_NAMESPACE_FILE: &str = "/var/run/secrets/kubernetes.io/serviceaccount/namespace";
const DEFAULT_NAMESPACE: &str = "tailscale";

#[derive(clap::Args, Clone, Debug, Default)]
#[group(id = "cluster")]
pub struct Namespace {
    /// The namespace of Tailspan and its proxies [default: the Pod's own, else tailscale]
    #[arg(long, env = "OPERATOR_NAMESPACE")]
    pub namespace: Option<String>,
}

impl Namespace {
    pub fn resolve(&self) -> String {
        let named = |text: String| Some(text.trim().to_owned()).filter(|name| !name.is_empty());
        (self.namespace.clone().and_then(named))
            .or_else(|| std::fs::read_to_string(ACCOUNT_NAMESPACE_FILE).ok().and_then(named))
            .unwrap_or_else(|| DEFAULT_NAMESPACE.to_owned())
    }
}

/// A client that names `service` in its `User-Agent`.
///
/// The client never retries: a repeated write could outlive the Lease that allowed it, so callers decide.
pub async fn kube_client(service: &str) -> anyhow::Result<Client> {
    let mut config = kube_config().await?;
    config.default_retry = false;
    config.headers.push((USER_AGENT, HeaderValue::try_from(format!("{service}/{VERSION}"))?));
    Client::try_from(config).context("cannot set up the Kubernetes client")
}

/// The file that `KUBECONFIG` names, else the Pod's account. `~/.kube/config` is left alone, so that a
/// service started by mistake on a workstation does not take over whichever cluster is current there.
pub async fn kube_config() -> anyhow::Result<Config> {
    match std::env::var_os("KUBECONFIG").filter(|path| !path.is_empty()) {
        Some(path) => Config::from_kubeconfig(&KubeConfigOptions::default())
            .await
            .with_context(|| format!("cannot use {} (KUBECONFIG)", path.display())),
        None => Config::incluster().context("KUBECONFIG is not set, and this is not a Pod with an account"),
    }
}
