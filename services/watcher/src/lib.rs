//! Lists and watches the cluster, and streams it to the other services in normalized form.
//!
//! ```text
//! API server ─▶ source (one per resource) ─▶ hub ─▶ backlog (one per subscriber) ─▶ server
//! ```

mod backlog;
mod hub;
mod metrics;
mod server;
mod source;
mod spans;

use std::{net::SocketAddr, sync::Arc};

use anyhow::{Context, ensure};
use tailspan_normalize::Resource;
use tailspan_telemetry::Process;
use tokio::net::TcpListener;

use crate::{hub::Hub, metrics::WatcherMetrics, source::Source};

pub const NAME: &str = "tailspan-watcher";

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Where the stream is served
    #[arg(long, env = "TAILSPAN_GRPC_ADDR", default_value = "127.0.0.1:7443")]
    pub grpc_addr: SocketAddr,
    #[command(flatten)]
    pub namespace: tailspan_cluster::Namespace,
}

pub async fn run(args: Args, process: Process) -> anyhow::Result<()> {
    ensure!(args.grpc_addr.ip().is_loopback(), "TAILSPAN_GRPC_ADDR: plain gRPC is served on loopback only");
    let client = tailspan_cluster::kube_client(NAME).await?;
    let listener = TcpListener::bind(args.grpc_addr)
        .await
        .with_context(|| format!("TAILSPAN_GRPC_ADDR: cannot listen on {}", args.grpc_addr))?;

    let metrics = WatcherMetrics::register(&process.metrics);
    let hub = Arc::new(Hub::new(metrics.clone()));
    for &resource in Resource::ALL {
        let source = Source {
            resource,
            namespace: args.namespace.resolve(),
            client: client.clone(),
            hub: hub.clone(),
            gate: process.readiness.gate(resource.plural()),
            metrics: metrics.clone(),
        };
        tokio::spawn(source.run());
    }
    server::serve(listener, hub, metrics.subscribers, process.shutdown).await
}
