//! What a process tells the `tailspan` command about itself, at [`PATH`] of its admin port.
//!
//! A report names users' objects and shows their configuration, so it is served on loopback alone. In a cluster
//! that means through a port-forward, which RBAC governs.

use std::collections::VecDeque;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use opentelemetry::TraceId;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use tonic::metadata::MetadataMap;

use crate::environment::instance;
use crate::recent_spans::RecentSpans;
use crate::tree::Span;

pub const PATH: &str = "/debug/report";
const ADDRESS_HEADER: &str = "tailspan-report-address";
const MOST_PEERS: usize = 64;
const ANSWER_DEADLINE: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Query {
    /// Asks for the changes and differences of this object alone, such as `Service shop/db`.
    pub object: Option<String>,
    /// Asks for the spans of this trace.
    pub trace: Option<String>,
}

/// `W` is what a controller says of its work.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Report<W> {
    pub service: String,
    pub instance: String,
    pub track: String,
    pub version: String,
    pub started: Timestamp,
    /// Why it is not ready.
    pub obstacles: Vec<String>,
    /// Other processes on this host that it has talked to.
    pub peers: Vec<Peer>,
    /// A link to the tracing backend, in which `{trace_id}` is to be replaced.
    pub trace_url: Option<String>,
    pub spans: Vec<Span>,
    /// `None` for a watcher, and until a controller has its first snapshot.
    pub work: Option<W>,
}

/// A process's instance, and where it serves its report. The address may since have passed to another.
pub type Peer = (String, SocketAddr);

/// A question for the controller's loop.
pub type Question = (Query, oneshot::Sender<Value>);

#[derive(Debug, Default)]
struct Shared {
    address: OnceLock<SocketAddr>,
    peers: Mutex<VecDeque<Peer>>,
    questions: OnceLock<mpsc::Sender<Question>>,
    spans: RecentSpans,
}

/// The parts of a process's report.
#[derive(Clone, Debug, Default)]
pub struct Reports(Arc<Shared>);

impl Reports {
    /// Where the report is served. `None` in a Pod, whose loopback is no one else's.
    pub fn address(&self) -> Option<SocketAddr> {
        self.0.address.get().copied()
    }

    pub(crate) fn set_address(&self, mut address: SocketAddr) {
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        if address.ip().is_loopback() {
            self.0.address.get_or_init(|| address);
        }
    }

    /// Names our address in a gRPC request or response.
    pub fn introduce(&self, metadata: &mut MetadataMap) {
        if let Some(address) =
            self.address().and_then(|address| format!("{} {address}", instance()).parse().ok())
        {
            metadata.insert(ADDRESS_HEADER, address);
        }
    }

    /// Remembers the address that the other end has [named](Self::introduce).
    pub fn note_peer(&self, metadata: &MetadataMap) {
        let named = metadata.get(ADDRESS_HEADER).and_then(|it| it.to_str().ok()?.rsplit_once(' '));
        let peer =
            named.and_then(|(instance, at)| Some((instance.to_owned(), at.parse::<SocketAddr>().ok()?)));
        if let Some(peer) = peer.filter(|(_, at)| at.ip().is_loopback() && self.address().is_some()) {
            let mut peers = self.peers();
            peers.retain(|known| known.1 != peer.1);
            peers.push_front(peer);
            peers.truncate(MOST_PEERS);
        }
    }

    pub(crate) fn peers(&self) -> MutexGuard<'_, VecDeque<Peer>> {
        self.0.peers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// From now on, reports ask the receiver for their `work`.
    pub fn questions(&self) -> mpsc::Receiver<Question> {
        let (sender, receiver) = mpsc::channel(1);
        self.0.questions.get_or_init(|| sender);
        receiver
    }

    pub(crate) async fn ask(&self, query: Query) -> Option<Value> {
        let (sender, answer) = oneshot::channel();
        let asked = async {
            self.0.questions.get()?.send((query, sender)).await.ok()?;
            answer.await.ok()
        };
        tokio::time::timeout(ANSWER_DEADLINE, asked).await.ok()?
    }

    pub(crate) fn spans(&self) -> RecentSpans {
        self.0.spans.clone()
    }

    pub(crate) fn spans_of(&self, trace: &str, service: &str) -> Vec<Span> {
        TraceId::from_hex(trace).map(|trace| self.0.spans.of_trace(trace, service)).unwrap_or_default()
    }
}
