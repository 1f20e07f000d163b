//! `/healthz`, `/readyz` and `/metrics`.

use std::io;
use std::time::Duration;

use anyhow::Context as _;
use axum::Router;
use axum::extract::{ConnectInfo, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use prometheus_client::metrics::gauge::Gauge;
use tokio::net::TcpListener;

use crate::connections::{Handle, Listener};
use crate::{Process, listen};

const DEFAULT_ADDRESS: &str = ":8080";
/// Longer than the usual scrape intervals, so that Prometheus keeps its connection.
const IDLE_DEADLINE: Duration = Duration::from_secs(90);
const OPENMETRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

#[derive(Clone)]
struct Admin {
    process: Process,
    ready: Gauge,
}

/// Serves the endpoints in the background for the rest of the process's life.
pub(crate) async fn start(address: Option<&str>, process: &Process) -> anyhow::Result<()> {
    let listener = match address {
        Some(address) => listen(address)
            .await
            .with_context(|| format!("cannot listen on {address} (--admin-addr, TAILSPAN_ADMIN_ADDR)"))?,
        None => listen_on_default().await.context("cannot listen for the admin endpoints")?,
    };
    tracing::info!(address = %listener.local_addr()?, "serving /healthz, /readyz and /metrics");
    let ready = process.metrics.register("ready", "1 while /readyz succeeds", Gauge::default());
    let router = Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(readyz))
        .route("/metrics", get(metrics))
        .layer(middleware::from_fn(keep_busy))
        .with_state(Admin { process: process.clone(), ready });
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
    match admin.process.metrics.encode() {
        Ok(page) => ([(header::CONTENT_TYPE, OPENMETRICS)], page).into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}
