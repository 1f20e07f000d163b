//! Trades credentials for a bearer token, once for all calls.

use std::time::Duration;

use reqwest::{Method, StatusCode};
use serde::Deserialize;
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::call::{Body, Call};
use crate::credentials::{Credentials, Source};
use crate::http::Http;
use crate::{Error, ErrorKind, ExposeSecret, Secret};

/// So that two hundred parents and one wrong secret make one request, not two hundred.
const REFUSAL_REMEMBERED: Duration = Duration::from_secs(2);
const USUAL_LIFE: u32 = 3600;

pub(crate) struct Tokens {
    pub(crate) source: Source,
    /// Locked for the whole of a request, which those who wait then share.
    last: Mutex<Option<Answer>>,
}

struct Answer {
    to: Credentials,
    outcome: Result<Secret, Error>,
    scopes: String,
    good_until: Instant,
}

#[derive(Deserialize)]
struct Token {
    access_token: Secret,
    expires_in: Option<u32>,
    /// Text by the standard. Anything else must not cost the token.
    #[serde(default)]
    scope: serde_json::Value,
}

impl Tokens {
    pub(crate) fn new(source: Source) -> Self {
        Self { source, last: Mutex::default() }
    }

    /// A token for the credentials that are on disk now, other than `refused`.
    pub(crate) async fn bearer(&self, http: &Http, refused: Option<&Secret>) -> Result<Secret, Error> {
        let credentials = self.source.read().await?;
        let (route, form) = match &credentials {
            Credentials::ApiKey(key) => return Ok(key.clone()),
            Credentials::OAuth { id, secret } => (
                "/api/v2/oauth/token",
                vec![
                    ("grant_type", "client_credentials"),
                    ("client_id", id.expose_secret()),
                    ("client_secret", secret.expose_secret()),
                ],
            ),
            Credentials::WorkloadIdentity { id, token } => (
                "/api/v2/oauth/token-exchange",
                vec![("client_id", id.as_str()), ("jwt", token.expose_secret())],
            ),
        };
        let mut last = self.last.lock().await;
        if let Some(answer) = last.as_ref().filter(|answer| answer.still_serves(&credentials, refused)) {
            return answer.outcome.clone();
        }
        let call = Call { body: Body::Form(form), ..Call::new("get_token", Method::POST, route) };
        let (outcome, scopes, life) = match self.request(http, &call).await {
            Ok(token) => {
                let life = Duration::from_secs(token.expires_in.unwrap_or(USUAL_LIFE).into());
                (Ok(token.access_token), token.scope.as_str().unwrap_or_default().to_owned(), life * 9 / 10)
            }
            Err(error) if error.kind() == ErrorKind::BadCredential => {
                (Err(error), String::new(), REFUSAL_REMEMBERED)
            }
            Err(error) => return Err(error),
        };
        *last = Some(Answer {
            to: credentials.clone(),
            outcome: outcome.clone(),
            scopes,
            good_until: Instant::now() + life,
        });
        outcome
    }

    /// Those of the last token, space-separated. Empty if the server named none.
    pub(crate) async fn scopes(&self) -> String {
        self.last.lock().await.as_ref().map(|answer| answer.scopes.clone()).unwrap_or_default()
    }

    pub(crate) async fn forget(&self) {
        *self.last.lock().await = None;
    }

    /// The server's own words are never passed on from here, as they may repeat what we sent.
    async fn request(&self, http: &Http, call: &Call<'_>) -> Result<Token, Error> {
        let reply = http.send(call, None).await?;
        match reply.status {
            status if status.is_success() => reply.json(),
            StatusCode::BAD_REQUEST | StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                Err(self.source.refused())
            }
            _ => Err(Some(reply.error(call, None))
                .filter(|error| error.kind() != ErrorKind::Refused)
                .unwrap_or_else(crate::call::not_the_api)),
        }
    }
}

impl Answer {
    fn still_serves(&self, credentials: &Credentials, refused: Option<&Secret>) -> bool {
        let was_refused = self
            .outcome
            .as_ref()
            .is_ok_and(|token| Some(token.expose_secret()) == refused.map(Secret::expose_secret));
        self.to == *credentials && Instant::now() < self.good_until && !was_refused
    }
}
