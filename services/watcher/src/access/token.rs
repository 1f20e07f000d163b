//! Checks a subscriber's ServiceAccount token with the API server.

use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use k8s_openapi::api::authentication::v1::{TokenReview, TokenReviewSpec, TokenReviewStatus};
use kube::api::PostParams;
use kube::{Api, Client};
use serde::Deserialize;
use tokio::sync::Semaphore;
use tokio::time::Instant;
use tonic::Status;
use tonic::metadata::MetadataMap;

use super::accounts::Account;

/// A token for this audience is of no use against the API server, nor the other way round.
const AUDIENCE: &str = "tailspan-watcher";
/// A stream ends with its token or after this long, so that a deleted Pod or account loses it.
const LONGEST_STREAM: Duration = Duration::from_secs(3600);
const CONCURRENT_REVIEWS: usize = 8;
const REVIEW_DEADLINE: Duration = Duration::from_secs(5);

pub struct Reviewer {
    reviews: Api<TokenReview>,
    namespace: String,
    slots: Semaphore,
}

impl Reviewer {
    pub fn new(client: Client, namespace: String) -> Self {
        Self { reviews: Api::all(client), namespace, slots: Semaphore::new(CONCURRENT_REVIEWS) }
    }

    /// Whose token the call carries, and until when it holds.
    pub(super) async fn review(&self, metadata: &MetadataMap) -> Result<(Account, Instant), Status> {
        let token =
            (metadata.get("authorization").and_then(|value| value.to_str().ok()?.strip_prefix("Bearer ")))
                .ok_or_else(|| Status::unauthenticated("send a ServiceAccount token"))?;
        let expires = Instant::now() + life_left(token, SystemTime::now())?.min(LONGEST_STREAM);

        let verdict = self.ask(token).await?;
        let is_for_us = verdict.audiences.iter().flatten().any(|audience| audience == AUDIENCE);
        let user = (verdict.user.and_then(|user| user.username))
            .filter(|_| verdict.authenticated == Some(true) && is_for_us)
            .ok_or_else(|| {
                Status::unauthenticated(format!("the token is not valid for the audience {AUDIENCE}"))
            })?;
        let account = Account::of(&user, &self.namespace)
            .ok_or_else(|| Status::permission_denied(format!("{user} is not one of Tailspan's accounts")))?;
        Ok((account, expires))
    }

    async fn ask(&self, token: &str) -> Result<TokenReviewStatus, Status> {
        let spec =
            TokenReviewSpec { token: Some(token.to_owned()), audiences: Some(vec![AUDIENCE.to_owned()]) };
        let ask = async {
            let _slot = self.slots.acquire().await;
            self.reviews.create(&PostParams::default(), &TokenReview { spec, ..TokenReview::default() }).await
        };
        match tokio::time::timeout(REVIEW_DEADLINE, ask).await {
            Ok(Ok(review)) => Ok(review.status.unwrap_or_default()),
            Ok(Err(kube::Error::Api(refusal))) if refusal.code == 403 => {
                Err(Status::unavailable("the watcher's account needs the right to create tokenreviews"))
            }
            _ => Err(Status::unavailable("the API server did not review the token")),
        }
    }
}

/// Reads the token's unverified expiry, so this can only refuse. It spares the API server what is plainly no
/// token, and does without the minute of grace that a review allows.
fn life_left(token: &str, now: SystemTime) -> Result<Duration, Status> {
    #[derive(Deserialize)]
    struct Claims {
        exp: u64,
    }
    let claims = (token.split('.').nth(1).and_then(|payload| BASE64_URL_SAFE_NO_PAD.decode(payload).ok()))
        .and_then(|json| serde_json::from_slice::<Claims>(&json).ok())
        .ok_or_else(|| Status::unauthenticated("the token is not a projected ServiceAccount token"))?;
    let since_epoch = now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    Duration::from_secs(claims.exp)
        .checked_sub(since_epoch)
        .ok_or_else(|| Status::unauthenticated("the token has expired"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_lives_until_its_expiry_and_anything_else_not_at_all() {
        let now = SystemTime::UNIX_EPOCH + Duration::from_secs(1000);
        let life =
            |claims: &str| life_left(&format!("h.{}.s", BASE64_URL_SAFE_NO_PAD.encode(claims)), now).ok();
        assert_eq!(life(r#"{"exp":1060}"#), Some(Duration::from_secs(60)));
        assert_eq!([life(r#"{"exp":999}"#), life("{}"), life("text"), life_left("", now).ok()], [None; 4]);
    }
}
