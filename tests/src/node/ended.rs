//! How a simulated proxy ends its container.

use std::fmt;

/// The error with which a proxy ends its container. Any other error is a request to try again.
#[derive(Debug)]
pub(super) struct Ended {
    pub(super) reason: String,
    pub(super) crash: bool,
}

pub(super) fn crash(reason: impl fmt::Display) -> anyhow::Error {
    Ended { reason: reason.to_string(), crash: true }.into()
}

pub(super) fn exit(reason: &str) -> anyhow::Error {
    Ended { reason: reason.to_owned(), crash: false }.into()
}

impl fmt::Display for Ended {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reason)
    }
}

impl std::error::Error for Ended {}
