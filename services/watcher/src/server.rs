//! The gRPC services: the stream, health and reflection.

use std::{sync::Arc, time::Duration};

use futures::{StreamExt, stream::BoxStream};
use prometheus_client::metrics::gauge::Gauge;
use tailspan_proto::{
    Heartbeat, Hello, Kind, SubscribeRequest, SubscribeResponse,
    subscribe_response::Message,
    watcher_service_server::{WatcherService, WatcherServiceServer},
};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tonic::{
    Request, Response, Status,
    transport::{Server, server::TcpIncoming},
};

use crate::hub::{Hub, Overflow, Subscription};

const HEARTBEAT: Duration = Duration::from_secs(2);

pub async fn serve(
    listener: TcpListener,
    hub: Arc<Hub>,
    subscribers: Gauge,
    shutdown: CancellationToken,
) -> anyhow::Result<()> {
    let (reporter, health) = tonic_health::server::health_reporter();
    reporter.set_serving::<WatcherServiceServer<Stream>>().await;
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(tailspan_proto::DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let server = Server::builder()
        .http2_keepalive_interval(Some(Duration::from_secs(30)))
        .add_service(health)
        .add_service(reflection().build_v1()?)
        .add_service(reflection().build_v1alpha()?)
        .add_service(WatcherServiceServer::new(Stream { hub, subscribers }))
        .serve_with_incoming(TcpIncoming::from(listener).with_nodelay(Some(true)));
    // Streams never finish, so there is nothing to drain: subscribers move to another watcher.
    Ok(shutdown.run_until_cancelled(server).await.unwrap_or(Ok(()))?)
}

struct Stream {
    hub: Arc<Hub>,
    subscribers: Gauge,
}

/// Adds one to a gauge while it lives.
struct Counted(Gauge);

impl Counted {
    fn new(gauge: &Gauge) -> Self {
        gauge.inc();
        Self(gauge.clone())
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.dec();
    }
}

#[tonic::async_trait]
impl WatcherService for Stream {
    type SubscribeStream = BoxStream<'static, Result<SubscribeResponse, Status>>;

    async fn subscribe(
        &self,
        request: Request<SubscribeRequest>,
    ) -> Result<Response<Self::SubscribeStream>, Status> {
        let request = request.into_inner();
        if request.kinds.is_empty() {
            return Err(Status::invalid_argument("name at least one kind"));
        }
        let kinds: Vec<Kind> =
            Kind::ALL.iter().copied().filter(|kind| request.kinds().any(|k| k == *kind)).collect();
        tracing::info!(subscriber = request.subscriber, ?kinds, "subscribed");
        let hello = Message::Hello(Hello {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            kinds: kinds.iter().map(|kind| (*kind).into()).collect(),
            fields: Vec::new(),
        });
        let rest = futures::stream::try_unfold(
            (self.hub.subscribe(kinds), Counted::new(&self.subscribers)),
            |open| async { Ok(Some((next(&open.0).await?, open))) },
        );
        let messages = futures::stream::iter([Ok::<_, Status>(hello)]).chain(rest);
        Ok(Response::new(messages.map(|message| Ok(SubscribeResponse { message: Some(message?) })).boxed()))
    }
}

async fn next(subscription: &Subscription) -> Result<Message, Status> {
    match tokio::time::timeout(HEARTBEAT, subscription.next()).await {
        Ok(Ok(message)) => Ok(message),
        Ok(Err(Overflow)) => Err(Status::resource_exhausted("too far behind; subscribe again")),
        Err(_) => Ok(Message::Heartbeat(Heartbeat {})),
    }
}
