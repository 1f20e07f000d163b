//! One subscription to one watcher, from connecting until it breaks.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use tailspan_proto::subscribe_response::Message;
use tailspan_proto::watcher_service_client::WatcherServiceClient;
use tailspan_proto::{Change, Kind, SubscribeRequest, SubscribeResponse};
use tailspan_telemetry::Reports;
use tokio::time::{Instant, timeout};
use tonic::{Extensions, Request, Status, Streaming};

use super::schema;
use crate::snapshot::Snapshot;
use crate::transport::Route;

/// Three of the watcher's heartbeats.
const SILENCE: Duration = Duration::from_secs(6);
/// How long a watcher may fail to list a kind before we try another.
const LISTING_PATIENCE: Duration = Duration::from_secs(10);
/// Well above one chunk plus the largest object that Kubernetes stores.
const LARGEST_MESSAGE: usize = 8 << 20;

pub(super) struct Session {
    stream: Streaming<SubscribeResponse>,
}

impl Session {
    pub(super) async fn open(
        route: &Route,
        kinds: &[Kind],
        messages_per_second: u32,
        reports: &Reports,
    ) -> anyhow::Result<Self> {
        let request = SubscribeRequest {
            kinds: kinds.iter().map(|kind| (*kind).into()).collect(),
            subscriber: tailspan_telemetry::instance().to_owned(),
            messages_per_second,
            accepts_unreadable_namespaces: true,
        };
        let subscribe = async {
            let (channel, mut metadata) = route.connect().await?;
            reports.introduce(&mut metadata);
            let mut client = WatcherServiceClient::new(channel).max_decoding_message_size(LARGEST_MESSAGE);
            client.subscribe(Request::from_parts(metadata, Extensions::new(), request)).await.map_err(refusal)
        };
        let response = timeout(SILENCE, subscribe).await.context("no answer")??;
        reports.note_peer(response.metadata());
        let mut session = Self { stream: response.into_inner() };
        match session.next().await? {
            Some(Message::Hello(hello)) => schema::check(&hello, kinds)?,
            _ => bail!("the watcher did not begin with Hello"),
        }
        Ok(session)
    }

    /// Every object of `kinds`, once all of them are synced. `waiting` hears why that is taking long.
    pub(super) async fn snapshot(
        &mut self,
        kinds: &[Kind],
        waiting: impl Fn(String),
    ) -> anyhow::Result<Snapshot> {
        let mut unsynced: BTreeSet<_> = kinds.iter().map(|kind| kind.name()).collect();
        let mut snapshot = Snapshot::default();
        let mut progress = Instant::now();
        while !unsynced.is_empty() {
            match self.next().await? {
                Some(Message::Changes(batch)) => {
                    for change in &batch.changes {
                        if change.object.as_ref().is_some_and(|it| unsynced.contains(it.kind().name())) {
                            progress = Instant::now();
                        }
                        snapshot.apply(change);
                    }
                }
                Some(Message::Synced(synced)) => {
                    unsynced.remove(synced.kind().name());
                    snapshot.unreadable.extend(synced.unreadable_namespaces);
                    progress = Instant::now();
                }
                Some(Message::Heartbeat(_)) => waiting(not_listed(&unsynced)),
                Some(Message::Hello(_)) | None => {}
            }
            ensure!(progress.elapsed() < LISTING_PATIENCE, not_listed(&unsynced));
        }
        Ok(snapshot)
    }

    pub(super) async fn changes(&mut self) -> anyhow::Result<Vec<Change>> {
        loop {
            if let Some(Message::Changes(batch)) = self.next().await? {
                return Ok(batch.changes);
            }
        }
    }

    /// `None` for a message from a later release.
    async fn next(&mut self) -> anyhow::Result<Option<Message>> {
        let response =
            timeout(SILENCE, self.stream.message()).await.map_err(|_| anyhow!("the stream fell silent"))?;
        Ok(response.map_err(refusal)?.context("the watcher ended the stream")?.message)
    }
}

fn not_listed(kinds: &BTreeSet<&str>) -> String {
    format!(
        "the watcher has not listed {}; see its /readyz",
        Vec::from_iter(kinds.iter().copied()).join(", ")
    )
}

fn refusal(status: Status) -> anyhow::Error {
    anyhow!("{} ({:?})", status.message(), status.code())
}
