//! The gRPC server: the stream, health and reflection, within their limits.

mod reflection;

use std::convert::Infallible;
use std::time::Duration;

use futures::StreamExt;
use tailspan_proto::encoded_server::{SERVICE_NAME, WatcherServiceServer};
use tailspan_telemetry::connections::Listener;
use tailspan_telemetry::{Process, Readiness};
use tokio::net::TcpListener;
use tonic::transport::Server;
use tonic::transport::server::Router;
use tonic_health::ServingStatus;
use tonic_health::server::HealthReporter;

use self::reflection::OnDemand;
use crate::introduction::Introducing;
use crate::subscribe::Subscribe;
use crate::tls::Tls;

const LARGEST_REQUEST: usize = 4 * 1024;
const CALLS_PER_CONNECTION: u32 = 128;
const KEEPALIVE: Duration = Duration::from_secs(30);
const HEALTH_POLL: Duration = Duration::from_millis(200);
/// How long a connection may last without a subscription. Its handshake and a token review fit.
const IDLE_DEADLINE: Duration = Duration::from_secs(10);

pub async fn serve(
    listener: TcpListener,
    tls: Option<Tls>,
    subscribe: Subscribe,
    process: Process,
) -> anyhow::Result<()> {
    let router = router(Introducing { service: subscribe, reports: process.reports }, process.readiness);
    let connections = futures::stream::unfold(Listener::new(listener, IDLE_DEADLINE), |mut listener| async {
        Some((listener.next().await.0, listener))
    });
    let server = async {
        match tls {
            Some(tls) => router.serve_with_incoming(tls.accept(connections).map(Ok::<_, Infallible>)).await,
            None => router.serve_with_incoming(connections.map(Ok::<_, Infallible>)).await,
        }
    };
    // Streams never finish, so there is nothing to drain: subscribers move to another watcher.
    Ok(process.shutdown.run_until_cancelled(server).await.unwrap_or(Ok(()))?)
}

fn router(subscribe: Introducing<Subscribe>, readiness: Readiness) -> Router {
    let (reporter, health) = tonic_health::server::health_reporter();
    tokio::spawn(report_health(reporter, readiness));
    let v1 = || Ok(reflection::builder().build_v1()?.max_decoding_message_size(LARGEST_REQUEST));
    let v1alpha = || Ok(reflection::builder().build_v1alpha()?.max_decoding_message_size(LARGEST_REQUEST));
    Server::builder()
        .http2_keepalive_interval(Some(KEEPALIVE))
        .max_concurrent_streams(CALLS_PER_CONNECTION)
        .add_service(health.max_decoding_message_size(LARGEST_REQUEST))
        .add_service(OnDemand::new(v1))
        .add_service(OnDemand::new(v1alpha))
        .add_service(WatcherServiceServer::new(subscribe).max_decoding_message_size(LARGEST_REQUEST))
}

/// The server as a whole is serving while it runs, and the stream while `/readyz` succeeds.
async fn report_health(reporter: HealthReporter, readiness: Readiness) {
    let mut reported = None;
    loop {
        let status = if readiness.is_ready() { ServingStatus::Serving } else { ServingStatus::NotServing };
        if reported.replace(status) != Some(status) {
            reporter.set_service_status(SERVICE_NAME, status).await;
        }
        tokio::time::sleep(HEALTH_POLL).await;
    }
}
