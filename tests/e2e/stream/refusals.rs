//! A watcher whose requests the API server refuses never passes an old or partial view off as the cluster.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Instant;

use anyhow::Result;
use axum::body::Body;
use axum::extract::State;
use axum::http::header::RETRY_AFTER;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use tailspan_proto::Kind;
use tailspan_sandbox::kube::Connection;
use tailspan_sandbox::{Sandbox, Service, Subscriber};
use tokio::net::TcpListener;
use tonic::Code;

use super::support::{has_record, set_record};

const RETRY_SECONDS: u64 = 4;

/// Stands before the API server. It throttles watches of ConfigMaps, and forbids the namespace `locked`.
struct Front {
    http: reqwest::Client,
    upstream: Connection,
    is_throttling: AtomicBool,
    throttled: AtomicU64,
}

async fn answer(State(front): State<Arc<Front>>, uri: Uri) -> Response {
    let is_watch = uri.query().is_some_and(|query| query.contains("watch=true"));
    if is_watch && uri.path().ends_with("/configmaps") && front.is_throttling.load(Relaxed) {
        front.throttled.fetch_add(1, Relaxed);
        let header = [(RETRY_AFTER, RETRY_SECONDS.to_string())];
        return (StatusCode::TOO_MANY_REQUESTS, header, "Too many requests").into_response();
    }
    if uri.path().contains("/namespaces/locked/") {
        return StatusCode::FORBIDDEN.into_response();
    }
    let request = front.http.get(format!("{}{uri}", front.upstream.url)).bearer_auth(&front.upstream.token);
    let Ok(response) = request.send().await else { return StatusCode::BAD_GATEWAY.into_response() };
    let status = response.status();
    let chunks = futures::stream::try_unfold(response, async |mut response| {
        response.chunk().await.map(|chunk| chunk.map(|chunk| (chunk, response)))
    });
    (status, Body::from_stream(chunks)).into_response()
}

#[tokio::test]
async fn a_kind_whose_watch_is_refused_makes_the_watcher_unready_until_it_is_watched() -> Result<()> {
    let sandbox = Sandbox::builder().services(&[]).start().await?;
    let upstream = sandbox.control_plane.admin().clone();
    let authority = reqwest::Certificate::from_pem(upstream.ca.as_bytes())?;
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([authority]).build()?;
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let connection = Connection { url: format!("http://{}", listener.local_addr()?), ..upstream.clone() };
    let front = Arc::new(Front { http, upstream, is_throttling: true.into(), throttled: 0.into() });
    tokio::spawn(
        axum::serve(listener, axum::Router::new().fallback(answer).with_state(front.clone())).into_future(),
    );

    let started = Instant::now();
    let watcher = (sandbox.add(Service::Watcher)?.env("TAILSPAN_WATCH_NAMESPACES", "locked"))
        .env("KUBECONFIG", sandbox.write_file("through-a-front", connection.kubeconfig())?.display())
        .start()
        .await?;
    let channel = watcher.channel().await?;
    let subscribe = async |kind| Subscriber::over(&channel, &[kind], None).await;
    let records = subscribe(Kind::DnsRecords).await?;

    // This subscriber does not know of unreadable namespaces, so it must not be told that it has all Services.
    let refusal = subscribe(Kind::Service).await?.snapshot(1).await.unwrap_err().to_string();
    assert!(refusal.contains("may not read the namespaces locked"), "{refusal}");

    assert_eq!(records.end().await?.code(), Code::Unavailable);
    let (status, why) = watcher.admin("/readyz").await?;
    assert!(status == 503 && why.starts_with("configmaps: "), "{why}");
    assert!(subscribe(Kind::DnsRecords).await.is_err());
    assert!(front.throttled.load(Relaxed) <= 1 + started.elapsed().as_secs() / RETRY_SECONDS);

    set_record(&sandbox, "db.example", 1).await?;
    front.is_throttling.store(false, Relaxed);
    watcher.wait_ready().await?;
    subscribe(Kind::DnsRecords).await?.until(has_record("db.example")).await?;
    sandbox.finish().await
}
