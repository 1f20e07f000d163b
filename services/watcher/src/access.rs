//! Who may subscribe, to what, and for how long.

mod accounts;
mod token;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use tailspan_proto::Kind;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;
use tonic::Status;
use tonic::metadata::MetadataMap;

pub use self::token::Reviewer;

/// Per account, so that no account can shut out another.
const SUBSCRIPTIONS: usize = 100;

pub struct Access {
    /// `None` lets anyone have anything.
    reviewer: Option<Reviewer>,
    slots: Mutex<HashMap<&'static str, Arc<Semaphore>>>,
}

/// The right to one subscription. Dropping it frees the account's slot.
pub struct Permit {
    pub account: &'static str,
    pub expires: Option<Instant>,
    _slot: OwnedSemaphorePermit,
}

impl Access {
    pub fn new(reviewer: Option<Reviewer>) -> Self {
        Self { reviewer, slots: Mutex::default() }
    }

    pub async fn admit(&self, metadata: &MetadataMap, kinds: &[Kind]) -> Result<Permit, Status> {
        let (account, expires) = match &self.reviewer {
            Some(reviewer) => {
                let (account, expires) = reviewer.review(metadata).await?;
                account.check(kinds)?;
                (account.name, Some(expires))
            }
            None => ("anonymous", None),
        };
        Ok(Permit { account, expires, _slot: self.take_slot(account)? })
    }

    fn take_slot(&self, account: &'static str) -> Result<OwnedSemaphorePermit, Status> {
        let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        let slots = slots.entry(account).or_insert_with(|| Arc::new(Semaphore::new(SUBSCRIPTIONS)));
        (slots.clone().try_acquire_owned()).map_err(|_| {
            Status::resource_exhausted(format!("{account} already has {SUBSCRIPTIONS} subscriptions"))
        })
    }
}
