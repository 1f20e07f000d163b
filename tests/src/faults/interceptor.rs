//! An HTTP proxy between one replica and the API server.

use std::collections::BTreeSet;
use std::io;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE, HOST};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use futures::FutureExt;
use serde_json::{Value, json};
use tokio::sync::{oneshot, watch};

use super::manifests::USERS;
use crate::kube::Connection;
use crate::shared::{Shared, Task, random_hex, serve};
use crate::{DEADLINE, Json, Replica};

/// A precaution that the services take against stale views. An interceptor can undo it on the wire, to
/// show that the suite notices.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Guard {
    /// A child's name follows from its parent, so a second create fails.
    DeterministicNames,
    /// A change carries the version on which it was based.
    VersionChecks,
    /// A parent is read from the API server before a child of it is removed.
    DirectReads,
    /// A delete carries the UID of what it means.
    UidPreconditions,
    /// A device outlasts its Pod: the StatefulSet is deleted in the foreground, and the Pod read directly.
    RemovalOrder,
    /// A reply stands in for the stream until that catches up. Undone for EndpointSlices.
    Overlay,
}

/// Makes a good replica behave like a bad version, in every write.
#[derive(Clone, Copy, Debug)]
pub enum Defect {
    Slow(Duration),
    /// Its account lacks a right that it needs.
    Forbidden,
    /// The EndpointSlices that it writes have another hostname each time, which it then sets out to repair.
    NeverSatisfied,
}

/// A write that its sender has sent and the API server has not yet received.
pub struct HeldWrite {
    arrived: oneshot::Receiver<()>,
    release: oneshot::Sender<()>,
    status: oneshot::Receiver<u16>,
}

impl HeldWrite {
    pub async fn arrived(&mut self) -> Result<()> {
        Ok(tokio::time::timeout(DEADLINE, &mut self.arrived).await.context("the write never came")??)
    }

    /// Lets it go on, and gives the API server's answer.
    pub async fn release(self) -> Result<u16> {
        let _ = self.release.send(());
        Ok(self.status.await?)
    }
}

struct Trap {
    method: Method,
    path: String,
    arrived: oneshot::Sender<()>,
    release: oneshot::Receiver<()>,
    status: oneshot::Sender<u16>,
}

#[derive(Default)]
struct Faults {
    /// How many more writes the replica survives, plus one.
    crash: Option<(usize, Replica)>,
    replies_to_lose: usize,
    delays: Vec<Duration>,
    trap: Option<Trap>,
    defect: Option<Defect>,
    without: Option<Guard>,
}

#[derive(Clone, Default)]
struct Watches {
    /// Plurals, or `*`.
    held: BTreeSet<String>,
    generation: u64,
}

/// Leases and Events pass untouched, and are not counted as writes.
#[derive(Clone)]
pub struct Interceptor {
    http: reqwest::Client,
    upstream: Connection,
    faults: Shared<Faults>,
    watches: watch::Sender<Watches>,
}

impl Interceptor {
    /// Also gives the connection that leads through it, and the task that serves it.
    pub(super) async fn start(upstream: &Connection) -> Result<(Self, Connection, Task)> {
        let authority = reqwest::Certificate::from_pem(upstream.ca.as_bytes())?;
        let interceptor = Self {
            http: reqwest::Client::builder().no_proxy().tls_certs_only([authority]).build()?,
            upstream: upstream.clone(),
            faults: Shared::default(),
            watches: watch::Sender::default(),
        };
        let router = axum::Router::new().fallback(handle).layer(DefaultBodyLimit::disable());
        let (url, server) = serve(router.with_state(interceptor.clone())).await?;
        Ok((interceptor, Connection { url, ..upstream.clone() }, server))
    }

    /// Kills the replica when its `count`th write from now has taken effect, before it learns so.
    pub fn crash_after(&self, count: usize, replica: &Replica) {
        self.faults.lock().crash = Some((count, replica.clone()));
    }

    /// The next writes take effect, and their connections break.
    pub fn lose_replies(&self, count: usize) {
        self.faults.lock().replies_to_lose = count;
    }

    /// The next write arrives late, even if its sender has died by then.
    pub fn delay_write(&self, delay: Duration) {
        self.faults.lock().delays.push(delay);
    }

    /// Stops the next write with this method whose path ends with `path`.
    pub fn hold_write(&self, method: Method, path: &str) -> HeldWrite {
        let (arrived, release, status) = (oneshot::channel(), oneshot::channel(), oneshot::channel());
        let trap =
            Trap { method, path: path.into(), arrived: arrived.0, release: release.1, status: status.0 };
        self.faults.lock().trap = Some(trap);
        HeldWrite { arrived: arrived.1, release: release.0, status: status.1 }
    }

    /// Holds back the events of watches on a resource, such as `services`, or on all with `*`.
    pub fn hold_watches(&self, resource: &str) {
        self.watches.send_modify(|watches| watches.held.extend([resource.to_owned()]));
    }

    pub fn release_watches(&self) {
        self.watches.send_modify(|watches| watches.held.clear());
    }

    pub fn drop_watches(&self) {
        self.watches.send_modify(|watches| watches.generation += 1);
    }

    pub fn undo(&self, guard: Option<Guard>) {
        self.faults.lock().without = guard;
    }

    pub fn set_defect(&self, defect: Defect) {
        self.faults.lock().defect = Some(defect);
    }

    /// Ends every fault.
    pub fn heal(&self) {
        let mut faults = self.faults.lock();
        *faults = Faults { without: faults.without, ..Faults::default() };
        self.release_watches();
    }

    pub(super) fn count_write(&self) {
        let mut faults = self.faults.lock();
        match faults.crash.take() {
            Some((0 | 1, replica)) => replica.kill(),
            later => faults.crash = later.map(|(count, replica)| (count - 1, replica)),
        }
    }

    async fn send(
        &self,
        method: Method,
        uri: &Uri,
        mut headers: HeaderMap,
        body: Bytes,
    ) -> Result<reqwest::Response> {
        headers.remove(HOST);
        headers.remove(CONTENT_LENGTH);
        Ok(self
            .http
            .request(method, format!("{}{uri}", self.upstream.url))
            .headers(headers)
            .body(body)
            .send()
            .await?)
    }

    async fn write(self, method: Method, uri: Uri, headers: HeaderMap, body: Bytes) -> Result<Response> {
        let (trap, delay, without, defect) = {
            let mut faults = self.faults.lock();
            let trap = faults.trap.take_if(|trap| trap.method == method && uri.path().ends_with(&trap.path));
            (trap, faults.delays.pop(), faults.without, faults.defect)
        };
        let mut status = None;
        if let Some(trap) = trap {
            let _ = trap.arrived.send(());
            let _ = trap.release.await;
            status = Some(trap.status);
        }
        if let Some(delay) = delay {
            tokio::time::sleep(delay).await;
        }
        let body = match defect {
            Some(Defect::Slow(delay)) => tokio::time::sleep(delay).map(|()| body).await,
            Some(Defect::Forbidden) => return Ok(refusal(StatusCode::FORBIDDEN, "Forbidden")),
            Some(Defect::NeverSatisfied) => {
                let mut object: Value = serde_json::from_slice(&body)?;
                object
                    .pointer_mut("/endpoints/0/hostname")
                    .into_iter()
                    .for_each(|name| *name = random_hex().into());
                object.to_string().into()
            }
            None => body,
        };
        let body = match without {
            Some(guard) => {
                undo(guard, &method, uri.path(), serde_json::from_slice(&body)?).to_string().into()
            }
            None => body,
        };
        let response = self.send(method, &uri, headers, body).await?;
        status.map(|status| status.send(response.status().as_u16()));
        if response.status().is_success() {
            self.count_write();
        }
        if hides_version(without, &uri) {
            return without_version(response).await;
        }
        let mut faults = self.faults.lock();
        if faults.replies_to_lose > 0 {
            faults.replies_to_lose -= 1;
            return Ok(broken_connection());
        }
        Ok(self.relay(response, None))
    }

    /// `watched` is the resource, if this is a watch.
    fn relay(&self, response: reqwest::Response, watched: Option<String>) -> Response {
        let status = response.status();
        let headers =
            HeaderMap::from_iter(response.headers().get(CONTENT_TYPE).map(|v| (CONTENT_TYPE, v.clone())));
        let watches = self.watches.subscribe();
        let generation = watches.borrow().generation;
        let chunks = futures::stream::try_unfold((response, watches, watched), move |state| async move {
            let (mut response, mut watches, watched) = state;
            let Some(resource) = &watched else {
                return Ok(response.chunk().await?.map(|chunk| (chunk, (response, watches, watched))));
            };
            let chunk = tokio::select! {
                chunk = response.chunk() => chunk?,
                _ = watches.wait_for(|now| now.generation != generation) => anyhow::bail!("dropped"),
            };
            watches.wait_for(|now| !now.held.contains(resource) && !now.held.contains("*")).await?;
            Ok(chunk.map(|chunk| (chunk, (response, watches, watched))))
        });
        (status, headers, Body::from_stream(chunks)).into_response()
    }
}

async fn handle(
    State(proxy): State<Interceptor>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let exempt = uri.path().split('/').any(|segment| ["leases", "events"].contains(&segment));
    if method != Method::GET && !exempt {
        // In a task of its own, so that it goes on when the sender hangs up.
        let written = tokio::spawn(proxy.write(method, uri, headers, body)).await;
        return written.ok().and_then(Result::ok).unwrap_or_else(broken_connection);
    }
    let without = proxy.faults.lock().without;
    if without.is_some_and(|guard| is_guarding_read(guard, uri.path())) {
        return refusal(StatusCode::NOT_FOUND, "NotFound");
    }
    let is_watch = uri.query().is_some_and(|query| query.contains("watch=true"));
    let watched = uri.path().rsplit('/').next().filter(|_| is_watch).map(str::to_owned);
    match proxy.send(method, &uri, headers, body).await {
        Ok(response) if !is_watch && hides_version(without, &uri) => {
            without_version(response).await.unwrap_or_else(|_| broken_connection())
        }
        Ok(response) => proxy.relay(response, watched),
        Err(_) => broken_connection(),
    }
}

/// Such a read is answered with 404, as a view that lacks the object would answer.
fn is_guarding_read(guard: Guard, path: &str) -> bool {
    match guard {
        Guard::DirectReads => path.contains(&format!("/namespaces/{USERS}/services/")),
        Guard::RemovalOrder => path.contains("/pods/"),
        _ => false,
    }
}

fn hides_version(without: Option<Guard>, uri: &Uri) -> bool {
    without == Some(Guard::Overlay) && uri.path().contains("/namespaces/tailscale/endpointslices")
}

/// A service cannot place such a reply in its view.
async fn without_version(response: reqwest::Response) -> Result<Response> {
    let (status, mut object) = (response.status(), response.json::<Value>().await?);
    object["metadata"].as_object_mut().map(|metadata| metadata.remove("resourceVersion"));
    Ok((status, axum::Json(object)).into_response())
}

fn refusal(code: StatusCode, reason: &str) -> Response {
    let status = json!({"kind": "Status", "status": "Failure", "reason": reason, "message": reason, "code": code.as_u16()});
    (code, axum::Json(status)).into_response()
}

fn broken_connection() -> Response {
    let broken = std::future::ready(Err::<Bytes, _>(io::Error::from(io::ErrorKind::ConnectionReset)));
    Body::from_stream(futures::stream::once(broken)).into_response()
}

fn undo(guard: Guard, method: &Method, path: &str, mut body: Value) -> Value {
    match (guard, method.as_str()) {
        (Guard::DeterministicNames, "POST") if path.ends_with("/services") => {
            body["metadata"]["name"] = json!(format!("{}-{}", body.name(), &random_hex()[..5]));
        }
        (Guard::VersionChecks, "PATCH" | "PUT") => {
            body["metadata"].as_object_mut().map(|metadata| metadata.remove("resourceVersion"));
        }
        (Guard::UidPreconditions, "DELETE") => body["preconditions"] = Value::Null,
        (Guard::RemovalOrder, "DELETE") => body["propagationPolicy"] = json!("Background"),
        _ => {}
    }
    body
}
