//! The `Subscribe` call: admits a subscriber, and feeds it until there is a reason to stop.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::BoxStream;
use prometheus_client::metrics::gauge::Gauge;
use tailspan_proto::encoded_server::{Message, SubscribeResponse, WatcherService};
use tailspan_proto::{Heartbeat, Hello, Kind, SubscribeRequest};
use tailspan_telemetry::VERSION;
use tailspan_telemetry::connections::{Busy, Handle};
use tokio::sync::{mpsc, watch};
use tokio::time::Instant;
use tonic::transport::server::TlsConnectInfo;
use tonic::{Code, Request, Response, Status};

use crate::access::{self, Access, Grant, Permit};
use crate::contact::CUT_OFF;
use crate::hub::{Hub, Outdated, Overflow, Subscription};
use crate::metrics::WatcherMetrics;

const HEARTBEAT: Duration = Duration::from_secs(2);

pub struct Subscribe {
    pub hub: Arc<Hub>,
    pub access: Access,
    pub is_cut_off: watch::Receiver<bool>,
    pub metrics: WatcherMetrics,
}

#[tonic::async_trait]
impl WatcherService for Subscribe {
    type SubscribeStream = BoxStream<'static, Result<SubscribeResponse, Status>>;

    async fn subscribe(
        &self,
        request: Request<SubscribeRequest>,
    ) -> Result<Response<Self::SubscribeStream>, Status> {
        let is_wanted = |kind: &Kind| request.get_ref().kinds().any(|wanted| wanted == *kind);
        let kinds: Vec<_> = Kind::ALL.iter().copied().filter(is_wanted).collect();
        let mut permit = self.admit(&request, &kinds).await.inspect_err(|refusal| self.count(refusal))?;
        let rate = NonZeroU32::new(request.get_ref().messages_per_second);
        let subscription = self.hub.subscribe(kinds.clone(), rate);
        check_current(&subscription).inspect_err(|refusal| self.count(refusal))?;
        tracing::info!(subscriber = request.get_ref().subscriber, account = permit.account, "subscribed");

        let hello = Message::Hello(Hello {
            version: VERSION.to_owned(),
            kinds: kinds.iter().map(|kind| (*kind).into()).collect(),
            fields: tailspan_stream::fields(&kinds).into_iter().collect(),
        });
        let subscribers = self.metrics.subscribers.clone();
        subscribers.inc();
        let grant = permit.grant.take();
        let feed = Feed {
            subscription,
            accepts_unreadable_namespaces: request.get_ref().accepts_unreadable_namespaces,
            permit,
            _connection: connection(&request).map(Handle::keep_busy),
            is_cut_off: self.is_cut_off.clone(),
            subscribers,
        };
        let rest = match grant {
            Some(grant) => feed.while_granted(grant),
            None => feed.into_stream(),
        };
        let messages = futures::stream::iter([Ok::<_, Status>(hello)]).chain(rest);
        Ok(Response::new(messages.map(|message| Ok(SubscribeResponse { message: Some(message?) })).boxed()))
    }
}

impl Subscribe {
    async fn admit(&self, request: &Request<SubscribeRequest>, kinds: &[Kind]) -> Result<Permit, Status> {
        if request.get_ref().kinds.is_empty() {
            return Err(Status::invalid_argument("name at least one kind"));
        }
        if *self.is_cut_off.borrow() {
            return Err(Status::unavailable(CUT_OFF));
        }
        self.access.admit(request.metadata(), kinds, connection(request).map(|it| it.peer)).await
    }

    /// Anyone can cause a refusal, so it is only counted. The subscriber logs it.
    fn count(&self, refusal: &Status) {
        let reason = match refusal.code() {
            Code::Unauthenticated => "token",
            Code::PermissionDenied => "account",
            Code::ResourceExhausted => "limit",
            Code::InvalidArgument => "request",
            _ => "unavailable",
        };
        self.metrics.refusals.get_or_create(&[("reason", reason)]).inc();
    }
}

fn connection<T>(request: &Request<T>) -> Option<&Handle> {
    let secure = request.extensions().get::<TlsConnectInfo<Handle>>();
    secure.map(TlsConnectInfo::get_ref).or_else(|| request.extensions().get())
}

fn check_current(subscription: &Subscription) -> Result<(), Status> {
    Err(Status::unavailable(match subscription.outdated() {
        None => return Ok(()),
        Some(Outdated::Unwatched(resource)) => {
            format!("the watcher cannot watch {}; see its /readyz", resource.plural())
        }
        Some(Outdated::Namespaces) => "the namespaces that the watcher may read have changed".to_owned(),
    }))
}

struct Feed {
    subscription: Subscription,
    accepts_unreadable_namespaces: bool,
    permit: Permit,
    _connection: Option<Busy>,
    is_cut_off: watch::Receiver<bool>,
    subscribers: Gauge,
}

impl Feed {
    fn into_stream(self) -> BoxStream<'static, Result<Message, Status>> {
        futures::stream::try_unfold(self, |mut feed| async { Ok(Some((feed.next().await?, feed))) }).boxed()
    }

    /// Runs in a task of its own, because the stream of a subscriber that has stopped reading is not polled, and
    /// would keep its slot and its backlog after its grant had lapsed.
    fn while_granted(mut self, grant: Grant) -> BoxStream<'static, Result<Message, Status>> {
        let (sender, mut receiver) = mpsc::channel(1);
        tokio::spawn(async move {
            let forward = async {
                loop {
                    // Waiting for room first lets the backlog gather the latest values meanwhile.
                    let room = sender.reserve().await.ok()?;
                    match self.next().await {
                        Ok(message) => room.send(Ok(message)),
                        Err(end) => return Some(end),
                    }
                }
            };
            let end = tokio::select! {
                end = forward => end,
                lapse = grant.lapse() => Some(lapse),
                () = sender.closed() => None,
            };
            let Some(end) = end else { return };
            tracing::info!(account = self.permit.account, cause = end.message(), "ended a subscription");
            drop(self);
            // This fails only if the subscriber has gone.
            let _ = sender.send(Err(end)).await;
        });
        futures::stream::poll_fn(move |context| receiver.poll_recv(context)).boxed()
    }

    async fn next(&mut self) -> Result<Message, Status> {
        let next = tokio::time::timeout(HEARTBEAT, self.subscription.next()).await;
        if self.permit.expires.is_some_and(|expires| expires <= Instant::now()) {
            return Err(access::expired());
        }
        check_current(&self.subscription)?;
        match next {
            // The subscriber would take the objects in those namespaces for deleted.
            Ok(Ok(Message::Synced(synced)))
                if !synced.unreadable_namespaces.is_empty() && !self.accepts_unreadable_namespaces =>
            {
                let namespaces = synced.unreadable_namespaces.join(", ");
                Err(Status::unavailable(format!("the watcher may not read the namespaces {namespaces}")))
            }
            Ok(Ok(message)) => Ok(message),
            Ok(Err(Overflow)) => Err(Status::resource_exhausted("too far behind; subscribe again")),
            Err(_) if *self.is_cut_off.borrow() => Err(Status::unavailable(CUT_OFF)),
            Err(_) => Ok(Message::Heartbeat(Heartbeat {})),
        }
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.subscribers.dec();
    }
}
