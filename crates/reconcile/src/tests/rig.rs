//! The way from a client to the API server in memory, on which requests are noted, delayed and refused.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;
use tailspan_normalize::Resource;
use tailspan_telemetry::Metrics;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use super::toy::Toy;
use crate::Controller;
use crate::clock::WallClock;
use crate::metrics::LoopMetrics;
use crate::simulation::api_server::{Answer, ApiServer, NAMESPACE, Request, client};
use crate::writer::api::{Connection, Track};

pub const CONCURRENCY: usize = 2;

#[derive(Default)]
pub struct Wire {
    /// Passes before a request reaches the server.
    pub latency: Duration,
    /// The answer to every request whose path contains the text.
    pub refusal: Option<(&'static str, Answer)>,
    /// Each with the milliseconds since the start at which it was sent.
    pub requests: Vec<(u128, Request)>,
}

pub struct Rig {
    pub server: ApiServer,
    pub metrics: Metrics,
    wire: Arc<Mutex<Wire>>,
    start: Instant,
}

impl Rig {
    pub fn new() -> Self {
        let (server, start) = (ApiServer::default(), Instant::now());
        server.store().clock = WallClock(Some((start, Timestamp::UNIX_EPOCH)));
        Self { server, start, metrics: Metrics::default(), wire: Arc::default() }
    }

    pub fn connection(&self) -> Connection {
        let (server, wire, start) = (self.server.clone(), self.wire.clone(), self.start);
        let client = client(move |request| {
            let (server, mut wire) = (server.clone(), wire.lock().unwrap());
            wire.requests.push((start.elapsed().as_millis(), request.clone()));
            let refusal = wire.refusal.clone().filter(|(text, _)| request.path.contains(text));
            let latency = wire.latency;
            async move {
                tokio::time::sleep(latency).await;
                refusal.map_or_else(|| server.store().answer(request), |(_, answer)| answer)
            }
        });
        Connection {
            client,
            server: http::Uri::default(),
            service: "toy",
            track: Track::Stable,
            namespace: NAMESPACE.to_owned(),
            kinds: Toy::KINDS,
            requests: Semaphore::new(CONCURRENCY),
            metrics: LoopMetrics::register(&self.metrics),
            strict_fields: true,
            clock: self.server.store().clock,
            journal: None,
        }
    }

    pub fn wire(&self) -> MutexGuard<'_, Wire> {
        self.wire.lock().unwrap()
    }

    pub fn apply(&self, resource: Resource, patch: Value) {
        self.server.store().apply(resource, &patch);
    }

    /// Null if it does not exist.
    pub fn get(&self, resource: Resource, name: &str) -> Value {
        let found = self.server.list(resource).into_iter().find(|it| it["metadata"]["name"] == name);
        found.as_deref().cloned().unwrap_or_default()
    }

    /// When each request of this method was sent to a path that contains `text`.
    pub fn times(&self, method: &str, text: &str) -> Vec<u128> {
        let wire = self.wire();
        let sent = wire.requests.iter().filter(|(_, it)| it.method == method && it.path.contains(text));
        sent.map(|(time, _)| *time).collect()
    }

    pub fn methods(&self) -> Vec<String> {
        self.wire().requests.iter().map(|(_, request)| request.method.to_string()).collect()
    }

    /// The sum of the samples whose line starts with `tailspan_` and this.
    pub fn metric(&self, start: &str) -> f64 {
        let (page, start) = (self.metrics.encode().unwrap(), format!("tailspan_{start}"));
        let samples = page.lines().filter(|line| line.starts_with(&start));
        samples.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    }
}
