//! What a tailnet's errors mean for a plan.

use tailspan_reconcile::{Failure, Fault};
use tailspan_tailnet::{Error, ErrorKind};

use crate::model::NO_TAILNET;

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

/// Attributes a failure to the Tailnet `name`, if all of its users would meet it. `name` is empty for the default.
pub fn of_tailnet(name: &str, failure: Failure) -> Failure {
    let kinds =
        [ErrorKind::Outage, ErrorKind::RateLimited, ErrorKind::BadCredential, ErrorKind::MissingScope];
    match failure {
        Failure::Fault(fault)
            if !name.is_empty() && kinds.iter().any(|kind| kind.reason() == fault.reason) =>
        {
            let message = format!("Tailnet {name}: {}", fault.message);
            Failure::Fault(Fault { reason: NO_TAILNET, message, ..fault })
        }
        failure => failure,
    }
}
