//! Gets one process's report.

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use http::StatusCode;
use http_body_util::{BodyExt, Empty, Limited};
use hyper::body::Bytes;
use hyper_util::rt::TokioIo;
use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use kube::client::UpgradeConnectionError;
use tailspan_reconcile::work::Work;
use tailspan_telemetry::report::{PATH, Peer, Query, Report};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;

pub const GRANT: &str = "an administrator grants that with the chart's value debuggers";
const DEADLINE: Duration = Duration::from_secs(8);
const LARGEST_REPORT: usize = 32 << 20;

pub async fn from_pod(pods: &Api<Pod>, name: &str, port: u16, query: &Query) -> anyhow::Result<Report<Work>> {
    within_deadline(async {
        let mut forwarder = pods.portforward(name, &[port]).await.map_err(|error| match error {
            kube::Error::UpgradeConnection(UpgradeConnectionError::ProtocolSwitch(StatusCode::FORBIDDEN)) => {
                anyhow!("you may not forward a port of this Pod; {GRANT}")
            }
            other => anyhow!(other).context("cannot forward its admin port"),
        })?;
        get(forwarder.take_stream(port).context("the port-forward has no stream")?, query).await
    })
    .await
}

/// The address comes from the cluster, so none but a loopback one is dialled.
pub async fn from_this_host((instance, address): &Peer, query: &Query) -> anyhow::Result<Report<Work>> {
    const ELSEWHERE: &str = "it runs outside the cluster, and does not answer on this host";
    ensure!(address.ip().is_loopback(), ELSEWHERE);
    let report =
        within_deadline(async { get(TcpStream::connect(address).await.context(ELSEWHERE)?, query).await });
    Some(report.await?).filter(|report| report.instance == *instance).context(ELSEWHERE)
}

async fn within_deadline<T>(future: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    tokio::time::timeout(DEADLINE, future)
        .await
        .map_err(|_| anyhow!("it gave no answer within {DEADLINE:?}"))?
}

async fn get(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    query: &Query,
) -> anyhow::Result<Report<Work>> {
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    let request = http::Request::get(format!("{PATH}?{}", serde_urlencoded::to_string(query)?));
    let response =
        sender.send_request(request.header("host", "localhost").body(Empty::<Bytes>::new())?).await?;
    ensure!(response.status() != StatusCode::NOT_FOUND, "its version keeps no report; upgrade it");
    ensure!(response.status().is_success(), "it answered {}", response.status());
    let body =
        Limited::new(response.into_body(), LARGEST_REPORT).collect().await.map_err(|error| anyhow!(error))?;
    serde_json::from_slice(&body.to_bytes()).context("its report is not of a form that this command knows")
}
