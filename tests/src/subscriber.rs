//! A plain gRPC subscriber, for looking at what a watcher really sends.

use anyhow::{Context, Result};
use tailspan_proto::subscribe_response::Message;
use tailspan_proto::watcher_service_client::WatcherServiceClient;
use tailspan_proto::{Change, Kind, SubscribeRequest, SubscribeResponse};
use tonic::transport::Channel;
use tonic::{Request, Status};

use crate::{DEADLINE, Replica};

pub struct Subscriber(tonic::Streaming<SubscribeResponse>);

impl Subscriber {
    /// On a connection of its own.
    pub async fn connect(watcher: &Replica, kinds: &[Kind]) -> Result<Self> {
        Ok(Self::over(&watcher.channel().await?, kinds, None).await?)
    }

    /// On a given connection, with a bearer token or without.
    pub async fn over(channel: &Channel, kinds: &[Kind], token: Option<&str>) -> Result<Self, Status> {
        Self::open(channel, request(kinds), token).await
    }

    /// One that lets the watcher gather the changes of a burst.
    pub async fn throttled(watcher: &Replica, kinds: &[Kind], messages_per_second: u32) -> Result<Self> {
        let request = SubscribeRequest { messages_per_second, ..request(kinds) };
        Ok(Self::open(&watcher.channel().await?, request, None).await?)
    }

    async fn open(channel: &Channel, request: SubscribeRequest, token: Option<&str>) -> Result<Self, Status> {
        let mut request = Request::new(request);
        if let Some(token) = token {
            let bearer = format!("Bearer {token}").parse().map_err(|_| Status::internal("not a header"))?;
            request.metadata_mut().insert("authorization", bearer);
        }
        Ok(Self(WatcherServiceClient::new(channel.clone()).subscribe(request).await?.into_inner()))
    }

    /// Reads until the watcher ends the stream, and gives its reason.
    pub async fn end(mut self) -> Result<Status> {
        let read = async {
            loop {
                if let Err(error) = self.next().await {
                    return error.downcast();
                }
            }
        };
        tokio::time::timeout(DEADLINE, read).await.context("the stream did not end")?
    }

    pub fn every_kind() -> Vec<Kind> {
        (1..).map_while(|number| Kind::try_from(number).ok()).collect()
    }

    pub async fn next(&mut self) -> Result<Message> {
        let response =
            tokio::time::timeout(DEADLINE, self.0.message()).await.context("the stream is silent")??;
        response.and_then(|response| response.message).context("the stream ended")
    }

    /// The changes that come before the `count`th Synced marker.
    pub async fn snapshot(&mut self, mut count: usize) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        while count > 0 {
            match self.next().await? {
                Message::Changes(batch) => changes.extend(batch.changes),
                Message::Synced(_) => count -= 1,
                _ => {}
            }
        }
        Ok(changes)
    }

    /// The changes up to the end of the batch that holds one which `last` accepts.
    pub async fn until(&mut self, last: impl Fn(&Change) -> bool) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        let read = async {
            while !changes.iter().any(&last) {
                if let Message::Changes(batch) = self.next().await? {
                    changes.extend(batch.changes);
                }
            }
            anyhow::Ok(())
        };
        tokio::time::timeout(DEADLINE, read).await.context("the change never came")??;
        Ok(changes)
    }
}

fn request(kinds: &[Kind]) -> SubscribeRequest {
    let kinds = kinds.iter().map(|kind| i32::from(*kind)).collect();
    SubscribeRequest { kinds, subscriber: "sandbox".into(), ..Default::default() }
}
