//! `/healthz`, `/readyz`, `/metrics` and the report.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use anyhow::Context as _;
use axum::extract::{self, ConnectInfo, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use jiff::Timestamp;
use prometheus_client::metrics::gauge::Gauge;
use tokio::net::TcpListener;
use tokio::runtime;

use crate::connections::{Handle, Listener};
use crate::environment::variable;
use crate::report::{self, Query, Report};
use crate::{Process, VERSION, instance, listen};

const DEFAULT_ADDRESS: &str = ":8080";
/// Longer than the usual scrape intervals, so that Prometheus keeps its connection.
const IDLE_DEADLINE: Duration = Duration::from_secs(90);
const OPENMETRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

#[derive(Clone)]
struct Admin {
    process: Process,
    ready: Gauge,
    tasks: Gauge,
    started: Timestamp,
    trace_url: Option<String>,
}

/// Serves the endpoints in the background for the rest of the process's life.
pub(crate) async fn start(
    address: Option<&str>,
    trace_url: Option<&str>,
    process: &Process,
) -> anyhow::Result<()> {
    let listener = match address {
        Some(address) => listen(address)
            .await
            .with_context(|| format!("cannot listen on {address} (--admin-addr, TAILSPAN_ADMIN_ADDR)"))?,
        None => listen_on_default().await.context("cannot listen for the admin endpoints")?,
    };
    tracing::info!(address = %listener.local_addr()?, "serving /healthz, /readyz and /metrics");
    if variable("KUBERNETES_SERVICE_HOST").is_none() || variable("KUBECONFIG").is_some() {
        process.reports.set_address(listener.local_addr()?);
    }
    let ready = process.metrics.register("ready", "1 while /readyz succeeds", Gauge::default());
    let tasks = process.metrics.register("tasks", "Tasks that have not ended", Gauge::default());
    let router = Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(readyz))
        .route("/metrics", get(metrics))
        .route(report::PATH, get(report))
        .layer(middleware::from_fn(keep_busy))
        .with_state(Admin {
            process: process.clone(),
            ready,
            tasks,
            started: Timestamp::now(),
            trace_url: trace_url.map(str::to_owned),
        });
    let service = router.into_make_service_with_connect_info::<Handle>();
    tokio::spawn(axum::serve(Listener::new(listener, IDLE_DEADLINE), service).into_future());
    Ok(())
}

async fn keep_busy(ConnectInfo(connection): ConnectInfo<Handle>, request: Request, next: Next) -> Response {
    let _busy = connection.keep_busy();
    next.run(request).await
}

/// Several services may share a host, and none of them asked for this port.
async fn listen_on_default() -> io::Result<TcpListener> {
    match listen(DEFAULT_ADDRESS).await {
        Err(error) if error.kind() == io::ErrorKind::AddrInUse => listen(":0").await,
        bound => bound,
    }
}

impl Admin {
    fn obstacles(&self) -> Vec<String> {
        if self.process.shutdown.is_cancelled() {
            return vec!["process: stopping".to_owned()];
        }
        self.process.readiness.obstacles()
    }
}

async fn readyz(State(admin): State<Admin>) -> (StatusCode, String) {
    match admin.obstacles().as_slice() {
        [] => (StatusCode::OK, "ok\n".to_owned()),
        obstacles => (StatusCode::SERVICE_UNAVAILABLE, obstacles.join("\n") + "\n"),
    }
}

async fn metrics(State(admin): State<Admin>) -> Response {
    admin.ready.set(admin.obstacles().is_empty().into());
    admin.tasks.set(runtime::Handle::current().metrics().num_alive_tasks() as i64);
    match admin.process.metrics.encode() {
        Ok(page) => ([(header::CONTENT_TYPE, OPENMETRICS)], page).into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

async fn report(
    State(admin): State<Admin>,
    ConnectInfo(connection): ConnectInfo<Handle>,
    extract::Query(query): extract::Query<Query>,
) -> Response {
    if !is_local(connection.peer) {
        return (StatusCode::FORBIDDEN, "this is served on loopback only; use a port-forward\n")
            .into_response();
    }
    let Process { service, track, reports, .. } = &admin.process;
    let peers = reports.peers().iter().cloned().collect();
    Json(Report {
        service: (*service).to_owned(),
        instance: instance().to_owned(),
        track: (*track).to_owned(),
        version: VERSION.to_owned(),
        started: admin.started,
        obstacles: admin.obstacles(),
        peers,
        trace_url: admin.trace_url.clone(),
        spans: query.trace.as_ref().map(|trace| reports.spans_of(trace, service)).unwrap_or_default(),
        work: if query.trace.is_some() { None } else { reports.ask(query).await },
    })
    .into_response()
}

/// Not all of 127.0.0.0/8, since a service mesh's sidecar passes other Pods' requests on from such an address.
fn is_local(peer: IpAddr) -> bool {
    [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()].contains(&peer.to_canonical())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_hosts_own_address_gets_a_report() {
        let local = |peer: &str| is_local(peer.parse().unwrap());
        assert_eq!(["127.0.0.1", "::1", "::ffff:127.0.0.1"].map(local), [true; 3]);
        assert_eq!(["127.0.0.6", "10.0.0.1"].map(local), [false; 2]);
    }
}
