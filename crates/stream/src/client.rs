//! Holds a subscription open, moving to the next watcher whenever it breaks.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use anyhow::{Context, bail, ensure};
use backon::{BackoffBuilder, ExponentialBuilder};
use tailspan_proto::{
    Change, Kind, SubscribeRequest, SubscribeResponse, subscribe_response::Message,
    watcher_service_client::WatcherServiceClient,
};
use tailspan_telemetry::{Gate, Process};
use tokio::{sync::mpsc, time::timeout};
use tonic::{Streaming, transport::Endpoint};

/// Three of the watcher's heartbeats.
const SILENCE: Duration = Duration::from_secs(6);

#[derive(Clone, Debug, clap::Args)]
#[group(id = "stream")]
pub struct Args {
    /// Watcher URLs, comma-separated
    #[arg(long, env = "TAILSPAN_WATCHER", value_delimiter = ',', default_value = "http://127.0.0.1:7443")]
    pub watcher: Vec<String>,
}

#[derive(Debug)]
pub enum Update {
    /// All objects of all kinds, in place of everything before.
    Snapshot(Vec<Change>),
    Changes(Vec<Change>),
    /// Nothing more comes until the next snapshot.
    Lost,
}

/// Follows `kinds` until the receiver is dropped. The process is ready only while it is synced.
pub fn subscribe(args: &Args, kinds: &[Kind], process: &Process) -> anyhow::Result<mpsc::Receiver<Update>> {
    let parse = |url: &String| {
        Endpoint::from_shared(url.trim().to_owned())
            .with_context(|| format!("TAILSPAN_WATCHER: {url:?} is no URL"))
    };
    let watchers = args.watcher.iter().map(parse).collect::<anyhow::Result<_>>()?;
    // A short queue, so that a slow consumer holds the watcher back and gets only the latest values.
    let (updates, receiver) = mpsc::channel(2);
    let gate = process.readiness.gate("stream");
    tokio::spawn(
        Subscription { kinds: kinds.to_vec(), subscriber: process.service, updates, gate }.run(watchers),
    );
    Ok(receiver)
}

struct Subscription {
    kinds: Vec<Kind>,
    subscriber: &'static str,
    updates: mpsc::Sender<Update>,
    gate: Gate,
}

impl Subscription {
    async fn run(self, watchers: Vec<Endpoint>) {
        let policy = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(50))
            .with_max_delay(Duration::from_secs(1))
            .with_jitter()
            .without_max_times();
        let mut delays = policy.build();
        for watcher in watchers.iter().cycle() {
            let error = match self.sync(watcher).await {
                Ok(stream) => {
                    delays = policy.build();
                    let Err(error) = self.follow(stream).await;
                    let _ = self.updates.send(Update::Lost).await;
                    error
                }
                Err(error) => error,
            };
            if self.updates.is_closed() {
                return;
            }
            tracing::warn!(watcher = %watcher.uri(), error = format!("{error:#}"), "no stream from the watcher");
            self.gate.close(format!("{}: {error:#}", watcher.uri()));
            tokio::time::sleep(delays.next().unwrap_or(SILENCE)).await;
        }
    }

    async fn sync(&self, watcher: &Endpoint) -> anyhow::Result<Streaming<SubscribeResponse>> {
        let request = SubscribeRequest {
            kinds: self.kinds.iter().map(|kind| (*kind).into()).collect(),
            subscriber: self.subscriber.to_owned(),
        };
        let open = async {
            anyhow::Ok(WatcherServiceClient::new(watcher.connect().await?).subscribe(request).await?)
        };
        let mut stream = timeout(SILENCE, open).await.context("no answer")??.into_inner();

        let mut unsynced: BTreeSet<Kind> = self.kinds.iter().copied().collect();
        let mut snapshot = BTreeMap::new();
        while !unsynced.is_empty() {
            match next(&mut stream).await? {
                Some(Message::Hello(hello)) => {
                    let lacking: Vec<_> =
                        unsynced.iter().filter(|kind| !hello.kinds().any(|k| k == **kind)).collect();
                    ensure!(lacking.is_empty(), "watcher {} does not serve {lacking:?}", hello.version);
                }
                Some(Message::Changes(batch)) => {
                    let keyed = batch.changes.into_iter().filter_map(|c| Some((c.object.as_ref()?.key(), c)));
                    snapshot.extend(keyed);
                }
                Some(Message::Synced(synced)) => drop(unsynced.remove(&synced.kind())),
                Some(Message::Heartbeat(_)) | None => {
                    self.gate.close(format!("the watcher has not listed {unsynced:?}"))
                }
            }
        }
        self.updates
            .send(Update::Snapshot(snapshot.into_values().filter(|change| !change.removed).collect()))
            .await?;
        self.gate.open();
        tracing::info!(watcher = %watcher.uri(), "synced");
        Ok(stream)
    }

    async fn follow(
        &self,
        mut stream: Streaming<SubscribeResponse>,
    ) -> anyhow::Result<std::convert::Infallible> {
        loop {
            if let Some(Message::Changes(batch)) = next(&mut stream).await? {
                self.updates.send(Update::Changes(batch.changes)).await?;
            }
        }
    }
}

/// `None` for a message from a later release.
async fn next(stream: &mut Streaming<SubscribeResponse>) -> anyhow::Result<Option<Message>> {
    match timeout(SILENCE, stream.message()).await.context("the stream fell silent")?? {
        Some(response) => Ok(response.message),
        None => bail!("the watcher ended the stream"),
    }
}
