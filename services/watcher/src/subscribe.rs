//! The `Subscribe` call: admits a subscriber, and feeds it until there is a reason to stop.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::BoxStream;
use prometheus_client::metrics::gauge::Gauge;
use tailspan_proto::packed_server::{self, Message, WatcherService};
use tailspan_proto::{Heartbeat, Hello, Kind, SubscribeRequest};
use tailspan_telemetry::VERSION;
use tokio::sync::watch;
use tokio::time::Instant;
use tonic::{Code, Request, Response, Status};

use crate::access::{Access, Pass};
use crate::contact::CUT_OFF;
use crate::hub::{Hub, Overflow, Subscription};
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
    type SubscribeStream = BoxStream<'static, Result<packed_server::Response, Status>>;

    async fn subscribe(
        &self,
        request: Request<SubscribeRequest>,
    ) -> Result<Response<Self::SubscribeStream>, Status> {
        let is_wanted = |kind: &Kind| request.get_ref().kinds().any(|wanted| wanted == *kind);
        let kinds: Vec<_> = Kind::ALL.iter().copied().filter(is_wanted).collect();
        let pass = self.admit(&request, &kinds).await.inspect_err(|refusal| self.count(refusal))?;
        tracing::info!(subscriber = request.get_ref().subscriber, account = pass.account, "subscribed");

        let hello = Message::Hello(Hello {
            version: VERSION.to_owned(),
            kinds: kinds.iter().map(|kind| (*kind).into()).collect(),
            fields: tailspan_stream::fields(&kinds).into_iter().collect(),
        });
        let subscribers = self.metrics.subscribers.clone();
        subscribers.inc();
        let feed = Feed {
            subscription: self.hub.subscribe(kinds, NonZeroU32::new(request.get_ref().messages_per_second)),
            pass,
            is_cut_off: self.is_cut_off.clone(),
            subscribers,
        };
        let rest =
            futures::stream::try_unfold(feed, |mut feed| async { Ok(Some((feed.next().await?, feed))) });
        let messages = futures::stream::iter([Ok::<_, Status>(hello)]).chain(rest);
        Ok(Response::new(
            messages.map(|message| Ok(packed_server::Response { message: Some(message?) })).boxed(),
        ))
    }
}

impl Subscribe {
    async fn admit(&self, request: &Request<SubscribeRequest>, kinds: &[Kind]) -> Result<Pass, Status> {
        if request.get_ref().kinds.is_empty() {
            return Err(Status::invalid_argument("name at least one kind"));
        }
        if *self.is_cut_off.borrow() {
            return Err(Status::unavailable(CUT_OFF));
        }
        self.access.admit(request.metadata(), kinds).await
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

struct Feed {
    subscription: Subscription,
    pass: Pass,
    is_cut_off: watch::Receiver<bool>,
    subscribers: Gauge,
}

impl Feed {
    async fn next(&mut self) -> Result<Message, Status> {
        let next = tokio::time::timeout(HEARTBEAT, self.subscription.next()).await;
        if self.pass.expires.is_some_and(|expires| expires <= Instant::now()) {
            return Err(Status::unauthenticated("the subscription has run its time; subscribe again"));
        }
        match next {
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
