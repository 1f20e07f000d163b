//! Sends one request within the limits that all calls share, and records it.

use std::num::NonZeroU32;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use opentelemetry::Context;
use reqwest::header::RETRY_AFTER;
use reqwest::{Response, Url, redirect};
use tailspan_telemetry::{VERSION, one_line, trace};
use tokio::sync::Semaphore;
use tokio::time::Instant;

use crate::call::{Body, Call, Reply};
use crate::observe::{self, Observer};
use crate::{Error, ExposeSecret, Secret};

const CONCURRENT_REQUESTS: usize = 32;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);
/// After a timeout, calls fail at once for this long, so that a hung API cannot tie up every worker.
const PAUSE_AFTER_TIMEOUT: Duration = Duration::from_secs(10);
/// A longer pause is left to the caller, who has other work to do meanwhile.
pub(crate) const LONGEST_WAIT: Duration = Duration::from_secs(2);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(600);
/// Enough for the list of a large Headscale's nodes.
const LARGEST_REPLY: usize = 32 << 20;

pub(crate) struct Http {
    client: reqwest::Client,
    base: Url,
    slots: Semaphore,
    rate: DefaultDirectRateLimiter,
    /// Until when nothing is sent, and the error that says why.
    pause: Mutex<Option<(Instant, Error)>>,
    pub(crate) observer: Observer,
}

impl Http {
    pub(crate) fn new(base: Url, rate: NonZeroU32, observer: Observer) -> reqwest::Result<Self> {
        let client = reqwest::Client::builder()
            .user_agent(format!("tailspan-provisioner/{VERSION}"))
            // A redirect would take the credentials to a server that nobody named.
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(REQUEST_TIMEOUT)
            .build()?;
        let (slots, rate) =
            (Semaphore::new(CONCURRENT_REQUESTS), RateLimiter::direct(Quota::per_second(rate)));
        Ok(Self { client, base, slots, rate, pause: Mutex::default(), observer })
    }

    /// Any reply is `Ok`, whatever its status.
    pub(crate) async fn send(&self, call: &Call<'_>, bearer: Option<&Secret>) -> Result<Reply, Error> {
        let mut url = self.base.clone();
        url.set_path(&format!("{}{}", self.base.path().trim_end_matches('/'), call.path()?));
        let turn = async {
            let slot = self.slots.acquire().await;
            self.sit_out_pause().await?;
            self.rate.until_ready().await;
            Ok::<_, Error>(slot)
        };
        let _slot = trace::wait_for(trace::RATE_LIMIT, turn).await?;

        let (span, started) = (observe::start_span(call, &url), Instant::now());
        let outcome = self.exchange(call, url, bearer, &span).await;
        self.observer.finish(call, &span, outcome.as_ref().map(|reply| reply.status), started.elapsed());
        match outcome {
            Ok(reply) => {
                if !reply.status.is_success() {
                    self.pause_for(reply.error(call, bearer));
                }
                Ok(reply)
            }
            Err(error) => {
                if error.is_timeout() {
                    self.pause_for(Error::outage().after(PAUSE_AFTER_TIMEOUT));
                }
                self.observer.unreachable(&one_line(&error.into()));
                Err(Error::outage())
            }
        }
    }

    async fn exchange(
        &self,
        call: &Call<'_>,
        url: Url,
        bearer: Option<&Secret>,
        span: &Context,
    ) -> reqwest::Result<Reply> {
        let mut request = self.client.request(call.method.clone(), url);
        request = match &call.body {
            Body::None => request,
            Body::Json(body) => request.json(body),
            Body::Form(fields) => request.form(fields),
        };
        if let Some(bearer) = bearer {
            request = request.bearer_auth(bearer.expose_secret());
        }
        if let Some(traceparent) = trace::traceparent(span) {
            request = request.header("traceparent", traceparent);
        }
        read_reply(request.send().await?).await
    }

    async fn sit_out_pause(&self) -> Result<(), Error> {
        let pause = self.pause.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let Some((until, error)) = pause else { return Ok(()) };
        match until.saturating_duration_since(Instant::now()) {
            Duration::ZERO => {}
            left if left > LONGEST_WAIT => return Err(error.after(left)),
            left => tokio::time::sleep(left).await,
        }
        Ok(())
    }

    fn pause_for(&self, error: Error) {
        let Some(until) = error.retry_after().map(|pause| Instant::now() + pause) else { return };
        let mut pause = self.pause.lock().unwrap_or_else(PoisonError::into_inner);
        if pause.as_ref().is_none_or(|(current, _)| *current < until) {
            *pause = Some((until, error));
        }
    }
}

/// An overlong body is cut short, and then does not parse.
async fn read_reply(mut response: Response) -> reqwest::Result<Reply> {
    let retry_after =
        response.headers().get(RETRY_AFTER).and_then(|value| parse_retry_after(value.to_str().ok()?));
    let mut body = Vec::new();
    while body.len() < LARGEST_REPLY
        && let Some(chunk) = response.chunk().await?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(Reply { status: response.status(), retry_after, body })
}

/// The header holds either seconds or a date.
fn parse_retry_after(text: &str) -> Option<Duration> {
    let until_date = || {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
        jiff::Timestamp::now().duration_until(date).try_into().ok()
    };
    let pause = text.trim().parse().ok().map(Duration::from_secs).or_else(until_date)?;
    Some(pause.min(LONGEST_RETRY_AFTER))
}
