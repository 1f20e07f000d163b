//! Lists and watches the cluster, and streams it to the other services in normalized form.
//!
//! ```text
//! API server ─▶ source (one per resource) ─▶ hub ─▶ subscriber and backlog (one each per stream) ─▶ subscribe ─▶ server
//! ```

mod access;
mod amendments;
mod backlog;
mod command;
mod contact;
mod deployments;
mod edit_time;
mod hub;
mod introduction;
mod metrics;
mod server;
mod source;
mod spans;
mod store;
mod stored;
mod subscribe;
mod subscriber;
mod tls;

use std::sync::Arc;

use anyhow::{Context, ensure};
use tailspan_resources::Resource;
use tailspan_resources::names::WATCHER as NAME;
use tailspan_stream::Security;
use tailspan_telemetry::Process;
use tokio::net::{TcpListener, lookup_host};

use crate::access::{Access, Reviewer};
pub use crate::command::main;
use crate::hub::Hub;
use crate::metrics::WatcherMetrics;
use crate::source::Source;
use crate::subscribe::Subscribe;
use crate::tls::Tls;

const DEFAULT_ADDRESS: &str = "127.0.0.1:7443";

#[derive(Debug, clap::Args)]
struct Args {
    /// Where the stream is served; :PORT means every address
    #[arg(long, env = "TAILSPAN_GRPC_ADDR", value_name = "[HOST]:PORT", default_value = DEFAULT_ADDRESS)]
    grpc_addr: String,
    #[command(flatten)]
    security: Security,
    #[command(flatten)]
    tls: tls::Args,
    #[command(flatten)]
    namespace: tailspan_cluster::Namespace,
    #[command(flatten)]
    watched: tailspan_cluster::WatchArgs,
}

async fn run(args: Args, process: Process) -> anyhow::Result<()> {
    let listener = listen(&args.grpc_addr, args.security).await?;
    let client = tailspan_cluster::kube_client(NAME).await?;
    let namespace = args.namespace.resolve();
    let (tls, reviewer) = if args.security.insecure {
        (None, None)
    } else {
        let tls = Tls::start(args.tls, client.clone(), &namespace, &process)?;
        (Some(tls), Some(Reviewer::new(client.clone(), namespace.clone())))
    };

    let metrics = WatcherMetrics::register(&process.metrics);
    let hub = Arc::new(Hub::new(metrics.clone()));
    let watched = args.watched.resolve(&namespace);
    for &resource in Resource::ALL {
        let source = Source {
            resource,
            namespace: namespace.clone(),
            selections: resource.selections(&namespace, watched.only()),
            client: client.clone(),
            hub: hub.clone(),
            gate: process.readiness.gate(resource.plural()),
            metrics: metrics.clone(),
        };
        tokio::spawn(source.run());
    }
    deployments::export(client.clone(), &namespace, &process.metrics);
    let is_cut_off = contact::monitor(client, process.readiness.gate("API server"));
    let subscribe = Subscribe { hub, access: Access::new(reviewer), is_cut_off, metrics };
    server::serve(listener, tls, subscribe, process).await
}

async fn listen(address: &str, security: Security) -> anyhow::Result<TcpListener> {
    let address = Some(address.trim()).filter(|address| !address.is_empty()).unwrap_or(DEFAULT_ADDRESS);
    if security.insecure {
        let is_loopback =
            lookup_host(address).await.is_ok_and(|mut all| all.all(|one| one.ip().is_loopback()));
        ensure!(
            is_loopback,
            "TAILSPAN_INSECURE=true is allowed on loopback only, but TAILSPAN_GRPC_ADDR is {address}"
        );
    }
    let listener = tailspan_telemetry::listen(address).await;
    let listener = listener.with_context(|| format!("cannot listen on {address} (TAILSPAN_GRPC_ADDR)"))?;
    tracing::info!(address = %listener.local_addr()?, insecure = security.insecure, "serving the stream");
    Ok(listener)
}
