//! Stands between a consumer and a real watcher, and makes that watcher seem older, slower or dead.

use std::sync::Arc;

use anyhow::Result;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use tailspan_proto::subscribe_response::Message;
use tailspan_proto::watcher_service_client::WatcherServiceClient;
use tailspan_proto::watcher_service_server::{WatcherService, WatcherServiceServer};
use tailspan_proto::{Heartbeat, SelectRequest, SubscribeRequest, SubscribeResponse};
use tailspan_sandbox::Replica;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio_stream::wrappers::TcpListenerStream;
use tonic::transport::{Channel, Server};
use tonic::{Request, Response, Status, Streaming};

/// How much a watcher knows of `Select`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Release {
    WithoutSelect,
    WithoutAnIndex,
    Current,
}

pub struct Relay {
    pub url: String,
    release: watch::Sender<Release>,
    is_silent: watch::Sender<bool>,
}

struct Forward {
    watcher: Channel,
    edit: Arc<dyn Fn(&mut Message) + Send + Sync>,
    release: watch::Receiver<Release>,
    is_silent: watch::Receiver<bool>,
}

impl Relay {
    /// Passes on each message as `edit` leaves it.
    pub async fn start(
        watcher: &Replica,
        edit: impl Fn(&mut Message) + Send + Sync + 'static,
    ) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let (url, is_silent) = (format!("http://{}", listener.local_addr()?), watch::Sender::new(false));
        let release = watch::Sender::new(Release::Current);
        let forward = Forward {
            watcher: watcher.channel().await?,
            edit: Arc::new(edit),
            release: release.subscribe(),
            is_silent: is_silent.subscribe(),
        };
        let server = WatcherServiceServer::new(forward);
        tokio::spawn(Server::builder().serve_with_incoming(server, TcpListenerStream::new(listener)));
        Ok(Self { url, release, is_silent })
    }

    /// A watcher that is stuck at this moment: it serves the same snapshot for ever, and heartbeats.
    pub async fn frozen(watcher: &Replica) -> Result<String> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", listener.local_addr()?);
        let server = WatcherServiceServer::new(Frozen(snapshot(watcher).await?));
        tokio::spawn(Server::builder().serve_with_incoming(server, TcpListenerStream::new(listener)));
        Ok(url)
    }

    /// Ends every stream, as a rollout of the watcher does.
    pub fn roll_to(&self, release: Release) {
        self.release.send_replace(release);
    }

    /// While silent, connections stay open and carry nothing.
    pub fn set_silent(&self, is_silent: bool) {
        self.is_silent.send_replace(is_silent);
    }
}

type Responses = BoxStream<'static, Result<SubscribeResponse, Status>>;

impl Forward {
    fn client(&self) -> WatcherServiceClient<Channel> {
        WatcherServiceClient::new(self.watcher.clone())
    }

    fn relay(&self, responses: Response<Streaming<SubscribeResponse>>) -> Response<Responses> {
        let (edit, is_silent, mut releases) =
            (self.edit.clone(), self.is_silent.clone(), self.release.clone());
        let release = *releases.borrow_and_update();
        let relayed = responses.into_inner().and_then(move |mut response| {
            if let Some(Message::Hello(hello)) = &mut response.message {
                hello.index_version -= u32::from(release != Release::Current);
            }
            response.message.iter_mut().for_each(&*edit);
            let mut is_silent = is_silent.clone();
            async move {
                let _ = is_silent.wait_for(|is_silent| !is_silent).await;
                Ok(response)
            }
        });
        Response::new(relayed.take_until(async move { releases.changed().await }).boxed())
    }
}

#[tonic::async_trait]
impl WatcherService for Forward {
    type SubscribeStream = Responses;
    type SelectStream = Responses;

    async fn subscribe(&self, request: Request<SubscribeRequest>) -> Result<Response<Responses>, Status> {
        Ok(self.relay(self.client().subscribe(request.into_inner()).await?))
    }

    async fn select(
        &self,
        requests: Request<Streaming<SelectRequest>>,
    ) -> Result<Response<Responses>, Status> {
        if *self.release.borrow() == Release::WithoutSelect {
            return Err(Status::unimplemented(""));
        }
        let requests = tokio_stream::StreamExt::map_while(requests.into_inner(), Result::ok);
        Ok(self.relay(self.client().select(requests).await?))
    }
}

/// What a watcher says about every kind, up to the last `Synced`.
async fn snapshot(watcher: &Replica) -> Result<Vec<Message>> {
    let kinds: Vec<i32> = tailspan_proto::Kind::ALL.iter().map(|kind| (*kind).into()).collect();
    let request = SubscribeRequest { kinds: kinds.clone(), subscriber: "relay".into(), ..Default::default() };
    let mut responses =
        WatcherServiceClient::new(watcher.channel().await?).subscribe(request).await?.into_inner();
    let mut messages = Vec::new();
    while messages.iter().filter(|message| matches!(message, Message::Synced(_))).count() < kinds.len() {
        messages.extend(responses.message().await?.unwrap().message);
    }
    Ok(messages)
}

struct Frozen(Vec<Message>);

#[tonic::async_trait]
impl WatcherService for Frozen {
    type SubscribeStream = Responses;
    type SelectStream = Responses;

    /// So consumers get the whole of the old snapshot.
    async fn select(&self, _: Request<Streaming<SelectRequest>>) -> Result<Response<Responses>, Status> {
        Err(Status::unimplemented(""))
    }

    async fn subscribe(&self, request: Request<SubscribeRequest>) -> Result<Response<Responses>, Status> {
        let mut messages = self.0.clone();
        for message in &mut messages {
            if let Message::Changes(batch) = message {
                let is_wanted = |kind| request.get_ref().kinds().any(|wanted| wanted == kind);
                batch.changes.retain(|change| is_wanted(change.object.as_ref().unwrap().kind()));
            }
        }
        let heartbeats = futures::stream::repeat(()).then(|()| async {
            tokio::time::sleep(std::time::Duration::from_secs(1)).await;
            Message::Heartbeat(Heartbeat {})
        });
        let messages = futures::stream::iter(messages).chain(heartbeats);
        Ok(Response::new(messages.map(|message| Ok(SubscribeResponse { message: Some(message) })).boxed()))
    }
}
