//! A call from start to end: its token, its retries and its deadline.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use serde::de::DeserializeOwned;
use tailspan_telemetry::trace;

use crate::call::{Call, Reply, not_the_api};
use crate::http::{Http, LONGEST_WAIT};
use crate::token::Tokens;
use crate::{Error, ErrorKind};

/// For a call with its queueing and retries.
const DEADLINE: Duration = Duration::from_secs(45);
/// Enough for a blip. Through a longer outage the caller's own back-off takes over.
const BACKOFF: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(100)).with_max_times(2).with_jitter();

pub(crate) enum Session {
    Remote(Box<Remote>),
    #[cfg(feature = "simulation")]
    InMemory(crate::simulation::Server),
}

pub(crate) struct Remote {
    pub(crate) http: Http,
    pub(crate) tokens: Tokens,
}

impl Session {
    /// The successful reply, or `None` if the API says that there is no such thing.
    pub(crate) async fn call(&self, call: Call<'_>) -> Result<Option<Reply>, Error> {
        match self {
            Self::Remote(remote) => remote.call(call).await,
            #[cfg(feature = "simulation")]
            Self::InMemory(server) => crate::simulation::call(server, &call),
        }
    }

    /// For a call on something that must exist.
    pub(crate) async fn fetch<T: DeserializeOwned>(&self, call: Call<'_>) -> Result<T, Error> {
        self.call(call).await?.ok_or_else(not_the_api)?.json()
    }

    /// `None` for a session that needs no credentials.
    pub(crate) fn remote(&self) -> Option<&Remote> {
        match self {
            Self::Remote(remote) => Some(remote),
            #[cfg(feature = "simulation")]
            Self::InMemory(_) => None,
        }
    }
}

impl Remote {
    async fn call(&self, call: Call<'_>) -> Result<Option<Reply>, Error> {
        let pause = |length| trace::wait_for(trace::BACK_OFF, tokio::time::sleep(length));
        let attempts = (|| self.attempt(&call))
            .retry(BACKOFF)
            .sleep(pause)
            .when(|error| is_worth_repeating(error, &call));
        let outcome = tokio::time::timeout(DEADLINE, attempts).await.unwrap_or_else(|_| Err(Error::outage()));
        self.http.observer.record_credentials(outcome.as_ref().err());
        outcome
    }

    /// Gets a token and does nothing with it.
    pub(crate) async fn log_in(&self) -> Result<(), Error> {
        let outcome = self.tokens.bearer(&self.http, None).await.map(drop);
        self.http.observer.record_credentials(outcome.as_ref().err());
        outcome
    }

    async fn attempt(&self, call: &Call<'_>) -> Result<Option<Reply>, Error> {
        let mut bearer = self.tokens.bearer(&self.http, None).await?;
        let mut reply = self.http.send(call, Some(&bearer)).await?;
        if reply.is_unauthorized() {
            // A token can be revoked before it expires.
            bearer = self.tokens.bearer(&self.http, Some(&bearer)).await?;
            reply = self.http.send(call, Some(&bearer)).await?;
        }
        match reply {
            reply if reply.status.is_success() => Ok(Some(reply)),
            reply if reply.is_unauthorized() => Err(self.tokens.source.refused()),
            reply if reply.is_gone() && call.id.is_some() => Ok(None),
            reply => Err(reply.error(call, Some(&bearer))),
        }
    }
}

fn is_worth_repeating(error: &Error, call: &Call<'_>) -> bool {
    let is_safe = match error.kind() {
        ErrorKind::RateLimited => true,
        ErrorKind::Outage => call.is_idempotent,
        _ => false,
    };
    is_safe && error.retry_after().is_none_or(|pause| pause <= LONGEST_WAIT)
}
