//! Puts a subscriber's token and kinds to the API server, a few at a time.

use std::time::Duration;

use kube::Client;
use tailspan_proto::Kind;
use tokio::sync::Semaphore;
use tonic::Status;

use super::accounts::{Account, Caller};
use super::token::Token;
use super::{grantable, rbac};

const CONCURRENT_OWN_REVIEWS: usize = 8;
const CONCURRENT_OUTSIDE_REVIEWS: usize = 4;
const REVIEW_DEADLINE: Duration = Duration::from_secs(5);

pub struct Reviewer {
    client: Client,
    namespace: String,
    own_queue: Semaphore,
    outside_queue: Semaphore,
}

impl Reviewer {
    pub fn new(client: Client, namespace: String) -> Self {
        let [own_queue, outside_queue] =
            [CONCURRENT_OWN_REVIEWS, CONCURRENT_OUTSIDE_REVIEWS].map(Semaphore::new);
        Self { client, namespace, own_queue, outside_queue }
    }

    /// Reviews a new subscription. The account that the token claims chooses its queue, and nothing else.
    pub(super) async fn admit(&self, token: &Token, kinds: &[Kind]) -> Result<Caller, Status> {
        let claims_ours = Account::of(&token.claimed_user, &self.namespace).is_some();
        let queue = if claims_ours { &self.own_queue } else { &self.outside_queue };
        in_time(async {
            let _turn = queue.acquire().await;
            self.review(token, kinds).await
        })
        .await
    }

    /// Reviews an open subscription again. Those are few, and must not wait behind callers that will be refused.
    pub(super) async fn confirm(&self, token: &Token, kinds: &[Kind]) -> Result<(), Status> {
        in_time(self.review(token, kinds)).await.map(drop)
    }

    async fn review(&self, token: &Token, kinds: &[Kind]) -> Result<Caller, Status> {
        let user = token.review(&self.client).await.map_err(|error| failure(&error, "tokenreviews"))??;
        let name = user.username.clone().unwrap_or_default();
        if let Some(account) = Account::of(&name, &self.namespace) {
            return account.check(kinds).map(|()| Caller::Own(account.name));
        }
        grantable::check(kinds)?;
        let verdict = rbac::check(&self.client, &user, kinds).await;
        verdict.map_err(|error| failure(&error, "subjectaccessreviews"))?.map(|()| Caller::Outside(name))
    }
}

async fn in_time(review: impl Future<Output = Result<Caller, Status>>) -> Result<Caller, Status> {
    tokio::time::timeout(REVIEW_DEADLINE, review).await.unwrap_or_else(|_| Err(unanswered()))
}

fn failure(error: &kube::Error, resource: &str) -> Status {
    match error {
        kube::Error::Api(refusal) if refusal.code == 403 => {
            Status::unavailable(format!("the watcher's account needs the right to create {resource}"))
        }
        _ => unanswered(),
    }
}

fn unanswered() -> Status {
    Status::unavailable("the API server did not review the token")
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use futures::FutureExt;
    use futures::future::join_all;
    use kube::client::Body;
    use serde_json::{Value, json};

    use super::*;

    const OURS: &str = "system:serviceaccount:tailscale:nameserver";

    /// An API server that accepts the token of [`OURS`], and never answers about another.
    fn reviewer() -> Reviewer {
        let server = tower::service_fn(|request: http::Request<Body>| async {
            let mut review: Value =
                serde_json::from_slice(&request.into_body().collect_bytes().await.unwrap()).unwrap();
            if review["spec"]["token"] != Token::claiming(OURS).text() {
                std::future::pending::<()>().await;
            }
            let audiences = review["spec"]["audiences"].clone();
            review["status"] =
                json!({"authenticated": true, "audiences": audiences, "user": {"username": OURS}});
            Ok::<_, Infallible>(http::Response::new(Body::from(review.to_string().into_bytes())))
        });
        Reviewer::new(Client::new(server, "tailscale"), "tailscale".into())
    }

    #[tokio::test(start_paused = true)]
    async fn outside_accounts_whose_reviews_hang_hold_up_none_of_ours() {
        let (reviewer, kinds) = (reviewer(), [Kind::DnsRecords]);
        let outside = Token::claiming("system:serviceaccount:shop:nameserver");
        let mut crowd = Box::pin(join_all((0..25).map(|_| reviewer.admit(&outside, &kinds))));
        assert!(crowd.as_mut().now_or_never().is_none());

        assert_eq!(reviewer.admit(&Token::claiming(OURS), &kinds).await.unwrap(), Caller::Own("nameserver"));
        assert!(
            crowd.await.into_iter().all(|outcome| outcome.unwrap_err().code() == tonic::Code::Unavailable)
        );
    }
}
