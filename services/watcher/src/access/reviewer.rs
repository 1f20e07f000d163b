//! Puts a subscriber's token and kinds to the API server, a few at a time.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, PoisonError, Weak};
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
/// Places in either queue, as anyone can claim one of our accounts.
const PLACES_PER_ADDRESS: usize = 2;
const REVIEW_DEADLINE: Duration = Duration::from_secs(5);

/// A peer's address, and whether it claims one of our accounts. Behind a proxy, all peers have one address.
type Origin = (Option<IpAddr>, bool);

pub struct Reviewer {
    client: Client,
    namespace: String,
    own_queue: Semaphore,
    outside_queue: Semaphore,
    places: Mutex<HashMap<Origin, Weak<Semaphore>>>,
}

impl Reviewer {
    pub fn new(client: Client, namespace: String) -> Self {
        let [own_queue, outside_queue] =
            [CONCURRENT_OWN_REVIEWS, CONCURRENT_OUTSIDE_REVIEWS].map(Semaphore::new);
        Self { client, namespace, own_queue, outside_queue, places: Mutex::default() }
    }

    /// Reviews a new subscription. The account that the token claims chooses its queue, and nothing else.
    pub(super) async fn admit(
        &self,
        token: &Token,
        kinds: &[Kind],
        peer: Option<IpAddr>,
    ) -> Result<Caller, Status> {
        let claims_ours = Account::of(&token.claimed_user, &self.namespace).is_some();
        let queue = if claims_ours { &self.own_queue } else { &self.outside_queue };
        let places = self.places_of((peer, claims_ours));
        in_time(async {
            let _place = places.acquire().await;
            let _turn = queue.acquire().await;
            self.review(token, kinds).await
        })
        .await
    }

    fn places_of(&self, origin: Origin) -> Arc<Semaphore> {
        let mut all = self.places.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|_, places| places.strong_count() > 0);
        let places = all.get(&origin).and_then(Weak::upgrade);
        let places = places.unwrap_or_else(|| Arc::new(Semaphore::new(PLACES_PER_ADDRESS)));
        all.insert(origin, Arc::downgrade(&places));
        places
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

    /// Whether our account is let in from the host 0, while the review of `other` hangs for each of `hosts`.
    async fn admits_ours_beside(other: &str, hosts: impl Iterator<Item = u8>) -> bool {
        let (reviewer, kinds, other) = (reviewer(), [Kind::DnsRecords], Token::claiming(other));
        let address = |host| Some(IpAddr::from([127, 0, 0, host]));
        let mut crowd = Box::pin(join_all(hosts.map(|host| reviewer.admit(&other, &kinds, address(host)))));
        assert!(crowd.as_mut().now_or_never().is_none());

        let ours = reviewer.admit(&Token::claiming(OURS), &kinds, address(0)).await;
        assert!(
            crowd.await.into_iter().all(|outcome| outcome.unwrap_err().code() == tonic::Code::Unavailable)
        );
        ours.is_ok_and(|caller| caller == Caller::Own("nameserver"))
    }

    #[tokio::test(start_paused = true)]
    async fn outside_accounts_whose_reviews_hang_hold_up_none_of_ours() {
        assert!(admits_ours_beside("system:serviceaccount:shop:nameserver", (0..25).chain([0, 0])).await);
    }

    #[tokio::test(start_paused = true)]
    async fn one_address_that_claims_an_account_of_ours_holds_up_no_other() {
        assert!(
            admits_ours_beside("system:serviceaccount:tailscale:tailspan-dns", [1; 25].into_iter()).await
        );
    }
}
