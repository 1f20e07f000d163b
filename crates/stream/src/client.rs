//! Holds a subscription open, moving to the next watcher whenever it breaks.

mod amendments;
mod schema;
mod session;

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use prometheus_client::metrics::counter::Counter;
use tailspan_proto::{Changes, Kind, SubscribeRequest};
use tailspan_telemetry::{Gate, Process, Reports, one_line};
use tokio::sync::mpsc;

pub use self::amendments::Amendments;
pub use self::schema::fields;
use self::session::Session;
use crate::snapshot::Snapshot;
use crate::transport::{Args, Route};

const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(50))
    .with_max_delay(Duration::from_secs(1))
    .with_jitter()
    .without_max_times();

/// Messages a second at which a change in a long burst waits 10 ms, little beside the queue that it then joins.
pub const PROMPT: u32 = 100;

#[derive(Debug)]
pub enum Update {
    /// Replaces everything that came before.
    Snapshot(Snapshot),
    Changes(Changes),
    /// Nothing more comes until the next snapshot.
    Lost,
}

/// Follows `kinds` until the receiver is dropped. The process is ready only while it is synced. Without
/// `amendments`, every kind comes whole.
pub fn subscribe(
    args: &Args,
    kinds: &[Kind],
    amendments: Option<Amendments>,
    messages_per_second: u32,
    process: &Process,
) -> anyhow::Result<mpsc::Receiver<Update>> {
    let mut routes = args.routes()?;
    // Consumers that are given the same list spread over it.
    let first = rand::random_range(0..routes.len());
    routes.rotate_left(first);

    // A short queue, so that a slow consumer holds the watcher back and gets only the latest values.
    let (updates, receiver) = mpsc::channel(2);
    let subscription = Subscription {
        kinds: kinds.to_vec(),
        amendments,
        messages_per_second,
        updates: updates.clone(),
        reports: process.reports.clone(),
        gate: process.readiness.gate("stream"),
        breaks: process.metrics.register("stream_breaks", "Synced streams that ended", Counter::default()),
    };
    tokio::spawn(async move {
        tokio::select! {
            () = subscription.run(routes) => {}
            () = updates.closed() => {}
        }
    });
    Ok(receiver)
}

struct Subscription {
    kinds: Vec<Kind>,
    amendments: Option<Amendments>,
    messages_per_second: u32,
    updates: mpsc::Sender<Update>,
    reports: Reports,
    gate: Gate,
    breaks: Counter,
}

impl Subscription {
    async fn run(self, routes: Vec<Route>) {
        let mut delays = BACKOFF.build();
        let mut last_causes = vec![String::new(); routes.len()];
        for (index, route) in routes.iter().enumerate().cycle() {
            let error = match self.sync(route).await {
                Ok(session) => {
                    delays = BACKOFF.build();
                    last_causes.fill(String::new());
                    self.follow(session).await
                }
                Err(error) => error,
            };
            self.amendments.iter().for_each(Amendments::close);
            let cause = one_line(&error);
            self.gate.close(format!("{}: {cause}", route.uri()));
            if last_causes[index] != cause {
                tracing::warn!(watcher = %route.uri(), cause, "no stream from the watcher");
                last_causes[index] = cause;
            }
            tokio::time::sleep(delays.next().unwrap_or_default()).await;
        }
    }

    async fn sync(&self, route: &Route) -> anyhow::Result<Session> {
        let request = SubscribeRequest {
            kinds: self.kinds.iter().map(|kind| (*kind).into()).collect(),
            subscriber: tailspan_telemetry::instance().to_owned(),
            messages_per_second: self.messages_per_second,
            accepts_unreadable_namespaces: true,
        };
        let mut session = Session::open(route, request, self.amendments.as_ref(), &self.reports).await?;
        let snapshot = session.snapshot(&self.kinds, |why| self.gate.close(why)).await?;
        tracing::info!(watcher = %route.uri(), objects = snapshot.count(), "synced");
        if self.amendments.is_some() && snapshot.amendment.is_none() {
            tracing::warn!(watcher = %route.uri(), "this watcher is older, and sends more objects than are needed");
        }
        if !snapshot.unreadable.is_empty() {
            tracing::warn!(namespaces = ?snapshot.unreadable, "left untouched, as the watcher may not read them");
        }
        self.send(Update::Snapshot(snapshot)).await;
        self.gate.open();
        Ok(session)
    }

    /// Returns what ended the stream.
    async fn follow(&self, mut session: Session) -> anyhow::Error {
        let error = loop {
            match session.changes().await {
                Ok(changes) => self.send(Update::Changes(changes)).await,
                Err(error) => break error,
            }
        };
        self.breaks.inc();
        self.send(Update::Lost).await;
        error
    }

    async fn send(&self, update: Update) {
        // If the receiver is gone, so is this task at its next wait.
        let _ = self.updates.send(update).await;
    }
}
