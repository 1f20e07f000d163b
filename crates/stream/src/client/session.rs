//! One subscription to one watcher, from connecting until it breaks.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use tailspan_proto::subscribe_response::Message;
use tailspan_proto::watcher_service_client::WatcherServiceClient;
use tailspan_proto::{Changes, Hello, Kind, SubscribeRequest, SubscribeResponse};
use tailspan_telemetry::Reports;
use tokio::time::{Instant, timeout};
use tonic::{Code, Extensions, Request, Response, Status, Streaming};

use super::amendments::Amendments;
use super::schema;
use crate::index::INDEX_VERSION;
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
    /// The amendment that the session began with. `None` if every kind comes whole.
    first_amendment: Option<u64>,
}

impl Session {
    pub(super) async fn open(
        route: &Route,
        request: SubscribeRequest,
        amendments: Option<&Amendments>,
        reports: &Reports,
    ) -> anyhow::Result<Self> {
        let kinds = Vec::from_iter(request.kinds());
        let open = async {
            let (channel, mut metadata) = route.connect().await?;
            reports.introduce(&mut metadata);
            let mut client = WatcherServiceClient::new(channel).max_decoding_message_size(LARGEST_MESSAGE);
            if let Some(amendments) = amendments {
                let (requests, first) = amendments.open(request.clone());
                let answer =
                    client.select(Request::from_parts(metadata.clone(), Extensions::new(), requests)).await;
                if !answer.as_ref().is_err_and(|status| status.code() == Code::Unimplemented) {
                    let (session, hello) = Self::begin(answer, Some(first), reports).await?;
                    if hello.index_version >= INDEX_VERSION {
                        return Ok((session, hello));
                    }
                }
                amendments.close();
            }
            let answer = client.subscribe(Request::from_parts(metadata, Extensions::new(), request)).await;
            Self::begin(answer, None, reports).await
        };
        let (session, hello) = timeout(SILENCE, open).await.context("no answer")??;
        schema::check(&hello, &kinds)?;
        Ok(session)
    }

    async fn begin(
        answer: Result<Response<Streaming<SubscribeResponse>>, Status>,
        first_amendment: Option<u64>,
        reports: &Reports,
    ) -> anyhow::Result<(Self, Hello)> {
        let response = answer.map_err(refusal)?;
        reports.note_peer(response.metadata());
        let mut session = Self { stream: response.into_inner(), first_amendment };
        match session.next().await? {
            Some(Message::Hello(hello)) => Ok((session, hello)),
            _ => bail!("the watcher did not begin with Hello"),
        }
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
        while !unsynced.is_empty() || snapshot.amendment < self.first_amendment {
            match self.next().await? {
                Some(Message::Changes(batch)) => {
                    let mut objects = batch.changes.iter().flat_map(|change| &change.object);
                    if !batch.selected.is_empty() || objects.any(|it| unsynced.contains(it.kind().name())) {
                        progress = Instant::now();
                    }
                    snapshot.apply_all(batch);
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

    pub(super) async fn changes(&mut self) -> anyhow::Result<Changes> {
        loop {
            if let Some(Message::Changes(batch)) = self.next().await? {
                return Ok(batch);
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
    if kinds.is_empty() {
        return "the watcher has not sent the selected objects".to_owned();
    }
    format!(
        "the watcher has not listed {}; see its /readyz",
        Vec::from_iter(kinds.iter().copied()).join(", ")
    )
}

fn refusal(status: Status) -> anyhow::Error {
    anyhow!("{} ({:?})", status.message(), status.code())
}
