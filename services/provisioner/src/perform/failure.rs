//! What a tailnet's errors mean for a plan.

use tailspan_reconcile::{Failure, Fault};
use tailspan_tailnet::{Error, ErrorKind};

pub fn failure(action: &str) -> impl Fn(Error) -> Failure {
    move |error| {
        Failure::Fault(Fault {
            reason: error.reason(),
            message: format!("cannot {action}: {error}"),
            rejected: !matches!(error.kind(), ErrorKind::Outage | ErrorKind::RateLimited),
            retry_after: error.retry_after(),
        })
    }
}

/// Whether a retry would be refused again. A wrong credential does not count, as it will be put right.
pub fn is_lasting(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Refused | ErrorKind::MissingScope | ErrorKind::Unsupported)
}
