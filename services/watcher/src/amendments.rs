//! Puts the requests of a `Select` call together into amendments.

use tailspan_proto::SelectRequest;
use tailspan_stream::{Amendment, Selector};
use tonic::{Status, Streaming};

pub const MAX_SELECTORS: usize = 1_000_000;

pub struct Amendments {
    requests: Streaming<SelectRequest>,
    /// What has arrived of the next one.
    next: Amendment,
}

impl Amendments {
    pub fn new(requests: Streaming<SelectRequest>) -> Self {
        Self { requests, next: Amendment::default() }
    }

    /// Never ends if the subscriber has no more to say. Cancel-safe.
    pub async fn next(&mut self) -> Result<Amendment, Status> {
        while let Some(request) = self.requests.message().await? {
            self.next.added.extend(request.added.into_iter().map(Selector));
            self.next.removed.extend(request.removed.into_iter().map(Selector));
            check_count(self.next.added.len().max(self.next.removed.len()))?;
            if request.amendment > 0 {
                return Ok(Amendment { number: request.amendment, ..std::mem::take(&mut self.next) });
            }
        }
        std::future::pending().await
    }
}

pub fn check_count(selectors: usize) -> Result<(), Status> {
    match selectors <= MAX_SELECTORS {
        true => Ok(()),
        false => Err(Status::resource_exhausted(format!("a stream takes {MAX_SELECTORS} selectors at most"))),
    }
}
