//! Who may subscribe, to what, and for how long.
//!
//! Tailspan's own accounts get fixed kinds. Any other account gets what RBAC grants it, of the kinds that may be
//! granted, and has limits of its own so that it cannot crowd ours out.

mod accounts;
mod grantable;
mod rbac;
mod reviewer;
mod slots;
mod token;

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use tailspan_proto::Kind;
use tokio::time::{Instant, sleep, timeout_at};
use tonic::Status;
use tonic::metadata::MetadataMap;

use self::accounts::Caller;
pub use self::reviewer::Reviewer;
use self::slots::{Slot, Slots};
use self::token::Token;

/// A stream can outlast its grant by this, and by the time of the reviews before and after it.
const REVIEW_INTERVAL: Duration = Duration::from_secs(10);

pub struct Access {
    /// `None` lets anyone have anything.
    reviewer: Option<Arc<Reviewer>>,
    slots: Slots,
}

/// The right to one subscription. Dropping it frees the account's slot.
pub struct Permit {
    pub account: String,
    pub expires: Option<Instant>,
    /// Set for an account that is not one of ours.
    pub grant: Option<Grant>,
    _slot: Slot,
}

impl Access {
    pub fn new(reviewer: Option<Reviewer>) -> Self {
        Self { reviewer: reviewer.map(Arc::new), slots: Slots::default() }
    }

    pub async fn admit(
        &self,
        metadata: &MetadataMap,
        kinds: &[Kind],
        peer: Option<IpAddr>,
    ) -> Result<Permit, Status> {
        let Some(reviewer) = &self.reviewer else { return self.permit(Caller::Own("anonymous"), None, None) };
        let token = Token::from_metadata(metadata)?;
        let caller = reviewer.admit(&token, kinds, peer).await?;
        let expires = Some(token.expires);
        let grant = matches!(caller, Caller::Outside(_)).then(|| Grant {
            reviewer: reviewer.clone(),
            token,
            kinds: kinds.to_vec(),
        });
        self.permit(caller, expires, grant)
    }

    fn permit(
        &self,
        caller: Caller,
        expires: Option<Instant>,
        grant: Option<Grant>,
    ) -> Result<Permit, Status> {
        Ok(Permit { account: caller.name().to_owned(), expires, grant, _slot: self.slots.take(caller)? })
    }
}

/// What RBAC allowed an outside account when it subscribed.
pub struct Grant {
    reviewer: Arc<Reviewer>,
    token: Token,
    kinds: Vec<Kind>,
}

impl Grant {
    /// Waits until the token or the grant no longer holds, or cannot be confirmed, and says why.
    pub async fn lapse(&self) -> Status {
        let keep_reviewing = async {
            loop {
                sleep(REVIEW_INTERVAL).await;
                if let Err(refusal) = self.reviewer.confirm(&self.token, &self.kinds).await {
                    return refusal;
                }
            }
        };
        timeout_at(self.token.expires, keep_reviewing).await.unwrap_or_else(|_| expired())
    }
}

pub fn expired() -> Status {
    Status::unauthenticated("the subscription has run its time; subscribe again")
}
