//! The calls `Subscribe` and `Select`: each admits a subscriber, and feeds it until there is a reason to stop.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::future::OptionFuture;
use futures::stream::BoxStream;
use prometheus_client::metrics::gauge::Gauge;
use tailspan_proto::encoded_server::{Message, SubscribeResponse, WatcherService};
use tailspan_proto::{Heartbeat, Hello, Kind, SelectRequest, SubscribeRequest};
use tailspan_stream::INDEX_VERSION;
use tailspan_telemetry::VERSION;
use tailspan_telemetry::connections::{Busy, Handle};
use tokio::sync::{mpsc, watch};
use tokio::time::Instant;
use tonic::transport::server::TlsConnectInfo;
use tonic::{Code, Request, Response, Status, Streaming};

use crate::access::{self, Access, Grant, Permit};
use crate::amendments::{Amendments, check_count};
use crate::contact::CUT_OFF;
use crate::hub::{Hub, Overflow, Subscription};
use crate::metrics::WatcherMetrics;
use crate::subscriber::Outdated;

const HEARTBEAT: Duration = Duration::from_secs(2);
/// Until its first request, a call of `Select` is nobody's, and must not hold anything for long.
const FIRST_REQUEST: Duration = Duration::from_secs(5);

type Responses = BoxStream<'static, Result<SubscribeResponse, Status>>;

pub struct Subscribe {
    pub hub: Arc<Hub>,
    pub access: Access,
    pub is_cut_off: watch::Receiver<bool>,
    pub metrics: WatcherMetrics,
}

#[tonic::async_trait]
impl WatcherService for Subscribe {
    type SubscribeStream = Responses;
    type SelectStream = Responses;

    async fn subscribe(&self, request: Request<SubscribeRequest>) -> Result<Response<Responses>, Status> {
        self.open(request, &[], None).await
    }

    async fn select(
        &self,
        request: Request<Streaming<SelectRequest>>,
    ) -> Result<Response<Responses>, Status> {
        let (metadata, extensions, mut requests) = request.into_parts();
        let first = tokio::time::timeout(FIRST_REQUEST, requests.message()).await.unwrap_or(Ok(None));
        let first = first.inspect_err(|refusal| self.count(refusal))?.unwrap_or_default();
        let selective = Vec::from_iter(first.selective_kinds());
        let request = Request::from_parts(metadata, extensions, first.subscription.unwrap_or_default());
        self.open(request, &selective, Some(Amendments::new(requests))).await
    }
}

impl Subscribe {
    async fn open(
        &self,
        request: Request<SubscribeRequest>,
        selective: &[Kind],
        amendments: Option<Amendments>,
    ) -> Result<Response<Responses>, Status> {
        let is_wanted = |kind: &Kind| request.get_ref().kinds().any(|wanted| wanted == *kind);
        let kinds: Vec<_> = Kind::ALL.iter().copied().filter(is_wanted).collect();
        let admitted = self.admit(&request, &kinds, amendments.is_some()).await;
        let mut permit = admitted.inspect_err(|refusal| self.count(refusal))?;
        let rate = NonZeroU32::new(request.get_ref().messages_per_second);
        let subscription = self.hub.subscribe(kinds.clone(), selective, rate);
        check_current(&subscription).inspect_err(|refusal| self.count(refusal))?;
        tracing::info!(subscriber = request.get_ref().subscriber, account = permit.account, "subscribed");

        let hello = Message::Hello(Hello {
            version: VERSION.to_owned(),
            kinds: kinds.iter().map(|kind| (*kind).into()).collect(),
            fields: tailspan_stream::fields(&kinds).into_iter().collect(),
            index_version: INDEX_VERSION,
        });
        let subscribers = self.metrics.subscribers.clone();
        subscribers.inc();
        let grant = permit.grant.take();
        let feed = Feed {
            subscription,
            amendments,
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

    async fn admit(
        &self,
        request: &Request<SubscribeRequest>,
        kinds: &[Kind],
        selects: bool,
    ) -> Result<Permit, Status> {
        if request.get_ref().kinds.is_empty() {
            return Err(Status::invalid_argument("name at least one kind"));
        }
        if *self.is_cut_off.borrow() {
            return Err(Status::unavailable(CUT_OFF));
        }
        let permit =
            self.access.admit(request.metadata(), kinds, connection(request).map(|it| it.peer)).await?;
        // An amendment can cost as much as a snapshot, and has no limit of rate.
        if selects && permit.grant.is_some() {
            return Err(Status::permission_denied("Select is for Tailspan's own accounts; use Subscribe"));
        }
        Ok(permit)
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
    amendments: Option<Amendments>,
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

    /// Takes amendments in while it waits. Cancel-safe.
    async fn next_from_the_hub(&mut self) -> Result<Message, Status> {
        loop {
            let amendment = OptionFuture::from(self.amendments.as_mut().map(Amendments::next));
            tokio::select! {
                Some(amendment) = amendment => check_count(self.subscription.amend(&amendment?))?,
                message = self.subscription.next() => {
                    return message.map_err(|Overflow| Status::resource_exhausted("too far behind; subscribe again"));
                }
            }
        }
    }

    async fn next(&mut self) -> Result<Message, Status> {
        let next = tokio::time::timeout(HEARTBEAT, self.next_from_the_hub()).await;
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
            Ok(outcome) => outcome,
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
