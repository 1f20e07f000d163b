//! A subscriber's ServiceAccount token, and its check with the API server.

use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use k8s_openapi::api::authentication::v1::{TokenReview, TokenReviewSpec, UserInfo};
use kube::api::PostParams;
use kube::{Api, Client};
use serde::Deserialize;
use tokio::time::Instant;
use tonic::Status;
use tonic::metadata::MetadataMap;

/// A token for this audience is of no use against the API server, nor the other way round.
const AUDIENCE: &str = "tailspan-watcher";
/// A stream ends with its token or after this long, so that a deleted Pod or account loses it.
const LONGEST_STREAM: Duration = Duration::from_secs(3600);

pub struct Token {
    text: String,
    /// Unverified.
    pub claimed_user: String,
    /// When a stream that it opened must end.
    pub expires: Instant,
}

impl Token {
    pub fn from_metadata(metadata: &MetadataMap) -> Result<Self, Status> {
        let text =
            (metadata.get("authorization").and_then(|value| value.to_str().ok()?.strip_prefix("Bearer ")))
                .ok_or_else(|| Status::unauthenticated("send a ServiceAccount token"))?;
        Self::parse(text, SystemTime::now())
    }

    /// Reads the token's unverified claims, so this can only refuse. It spares the API server what is plainly no
    /// token, and does without the minute of grace that a review allows.
    fn parse(text: &str, now: SystemTime) -> Result<Self, Status> {
        #[derive(Deserialize)]
        struct Claims {
            exp: u64,
            #[serde(default)]
            sub: String,
        }
        let claims = (text.split('.').nth(1).and_then(|payload| BASE64_URL_SAFE_NO_PAD.decode(payload).ok()))
            .and_then(|json| serde_json::from_slice::<Claims>(&json).ok())
            .ok_or_else(|| Status::unauthenticated("the token is not a projected ServiceAccount token"))?;
        let since_epoch = now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let life_left = (Duration::from_secs(claims.exp).checked_sub(since_epoch))
            .ok_or_else(|| Status::unauthenticated("the token has expired"))?;
        let expires = Instant::now() + life_left.min(LONGEST_STREAM);
        Ok(Self { text: text.to_owned(), claimed_user: claims.sub, expires })
    }

    /// Whose token it is. The outer error is a review that failed, and the inner one a refusal.
    pub async fn review(&self, client: &Client) -> kube::Result<Result<UserInfo, Status>> {
        let spec =
            TokenReviewSpec { token: Some(self.text.clone()), audiences: Some(vec![AUDIENCE.to_owned()]) };
        let review = TokenReview { spec, ..TokenReview::default() };
        let answer = Api::all(client.clone()).create(&PostParams::default(), &review).await?;
        let verdict = answer.status.unwrap_or_default();
        let is_for_us = verdict.audiences.iter().flatten().any(|audience| audience == AUDIENCE);
        let is_valid = verdict.authenticated == Some(true) && is_for_us;
        Ok(verdict.user.filter(|user| is_valid && user.username.is_some()).ok_or_else(|| {
            Status::unauthenticated(format!("the token is not valid for the audience {AUDIENCE}"))
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unsigned(claims: &str) -> String {
        format!("h.{}.s", BASE64_URL_SAFE_NO_PAD.encode(claims))
    }

    impl Token {
        pub fn claiming(user: &str) -> Self {
            Self::parse(&unsigned(&format!(r#"{{"exp":600,"sub":"{user}"}}"#)), SystemTime::UNIX_EPOCH)
                .unwrap()
        }

        pub fn text(&self) -> &str {
            &self.text
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_token_lives_until_its_expiry_and_anything_else_not_at_all() {
        let now = SystemTime::UNIX_EPOCH + Duration::from_secs(1000);
        let life = |text: &str| Some(Token::parse(text, now).ok()?.expires - Instant::now());
        assert_eq!(life(&unsigned(r#"{"exp":1060}"#)), Some(Duration::from_secs(60)));
        assert_eq!(life(&unsigned(&format!(r#"{{"exp":{}}}"#, u64::MAX))), Some(LONGEST_STREAM));
        assert_eq!([r#"{"exp":999}"#, "{}", "text"].map(|claims| life(&unsigned(claims))), [None; 3]);
        assert_eq!(life(""), None);
    }
}
