//! A plain client of `Select`, for looking at what a watcher really sends.

use anyhow::{Context, Result, bail};
use futures::channel::mpsc::{UnboundedSender, unbounded};
use tailspan_proto::subscribe_response::Message;
use tailspan_proto::watcher_service_client::WatcherServiceClient;
use tailspan_proto::{Change, Changes, Kind, ObjectKey, SelectRequest, SubscribeRequest, SubscribeResponse};
use tailspan_sandbox::DEADLINE;
use tailspan_stream::Selector;
use tokio::time::timeout;
use tonic::transport::Channel;
use tonic::{Request, Status, Streaming};

pub struct Selecting {
    requests: UnboundedSender<SelectRequest>,
    responses: Streaming<SubscribeResponse>,
    amendments: u64,
}

impl Selecting {
    pub async fn open(
        channel: &Channel,
        kinds: &[Kind],
        selective: &[Kind],
        token: Option<&str>,
    ) -> Result<Self, Status> {
        let numbers = |kinds: &[Kind]| kinds.iter().map(|kind| i32::from(*kind)).collect();
        let subscription = Some(SubscribeRequest { kinds: numbers(kinds), ..Default::default() });
        let first = SelectRequest { subscription, selective_kinds: numbers(selective), ..Default::default() };
        let (requests, receiver) = unbounded();
        requests.unbounded_send(first).unwrap();
        let mut request = Request::new(receiver);
        if let Some(token) = token {
            request.metadata_mut().insert("authorization", format!("Bearer {token}").parse().unwrap());
        }
        let responses = WatcherServiceClient::new(channel.clone()).select(request).await?.into_inner();
        Ok(Self { requests, responses, amendments: 0 })
    }

    /// Sends a part of an amendment. If the watcher has hung up, the next read says why.
    pub fn add(&self, selectors: impl IntoIterator<Item = Selector>) {
        let added = selectors.into_iter().map(|selector| selector.0).collect();
        let _ = self.requests.unbounded_send(SelectRequest { added, ..Default::default() });
    }

    /// Ends the amendment with these removals, and gives what comes up to its acknowledgement.
    pub async fn amend(&mut self, removed: &[Selector]) -> Result<Vec<String>> {
        self.amendments += 1;
        let (amendment, removed) = (self.amendments, removed.iter().map(|selector| selector.0).collect());
        let _ = self.requests.unbounded_send(SelectRequest { removed, amendment, ..Default::default() });
        self.until(|batch| batch.amendment == amendment).await
    }

    /// What the next message with changes says.
    pub async fn news(&mut self) -> Result<Vec<String>> {
        self.until(|_| true).await
    }

    /// A sorted line for each object, such as `selected Backend shop/web`.
    async fn until(&mut self, is_last: impl Fn(&Changes) -> bool) -> Result<Vec<String>> {
        let read = async {
            let mut lines = Vec::new();
            while let Some(response) = self.responses.message().await? {
                let Some(Message::Changes(batch)) = response.message else { continue };
                lines.extend(describe(&batch));
                if is_last(&batch) {
                    lines.sort();
                    return Ok(lines);
                }
            }
            bail!("the stream ended")
        };
        timeout(DEADLINE, read).await.context("the message never came")?
    }
}

fn describe(batch: &Changes) -> impl Iterator<Item = String> {
    let line = |how: &str, change: &Change| {
        format!("{} {}", if change.removed { "removed" } else { how }, change.object.as_ref().unwrap().key())
    };
    (batch.changes.iter().map(move |change| line("changed", change)))
        .chain(batch.selected.iter().map(move |change| line("selected", change)))
        .chain(batch.unselected.iter().map(|name| format!("unselected {}", ObjectKey::from(name.clone()))))
}
