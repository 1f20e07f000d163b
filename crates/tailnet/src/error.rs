//! Why a call failed, in words that can go on a user's object.

use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The credentials are missing, malformed or refused.
    BadCredential,
    /// The credentials lack a scope that the call needs.
    MissingScope,
    /// The tailnet's policy does not let the credentials use these tags.
    RefusedTag,
    /// The control server lacks the feature.
    Unsupported,
    /// Any other answer that a retry is unlikely to change.
    Refused,
    RateLimited,
    /// No answer, or a server error.
    Outage,
}

impl ErrorKind {
    /// Whether `reason` says that the credentials themselves are at fault.
    pub fn blames_the_credentials(reason: &str) -> bool {
        [Self::BadCredential, Self::MissingScope].iter().any(|kind| kind.reason() == reason)
    }

    pub fn reason(self) -> &'static str {
        match self {
            Self::BadCredential => "BadCredential",
            Self::MissingScope => "MissingScope",
            Self::RefusedTag => "RefusedTag",
            Self::Unsupported => "TailnetUnsupported",
            Self::Refused => "TailnetRefused",
            Self::RateLimited => "TailnetRateLimited",
            Self::Outage => "TailnetUnavailable",
        }
    }
}

/// The message is one line without secrets, and stays the same while the cause does, so that a condition
/// made from it is not rewritten on each retry.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    retry_after: Option<Duration>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), retry_after: None }
    }

    pub(crate) fn outage() -> Self {
        Self::new(ErrorKind::Outage, "the tailnet's API is unreachable or failing; Tailspan keeps trying")
    }

    pub(crate) fn missing_scope(scope: &str) -> Self {
        let message = format!("Tailspan's tailnet credentials need the scope {scope} with write access");
        Self::new(ErrorKind::MissingScope, message)
    }

    pub(crate) fn rate_limited(retry_after: Duration) -> Self {
        let message = "the tailnet's API is limiting requests; Tailspan keeps trying";
        Self::new(ErrorKind::RateLimited, message).after(retry_after)
    }

    pub(crate) fn after(self, retry_after: Duration) -> Self {
        Self { retry_after: Some(retry_after), ..self }
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// For the `reason` of a condition or an Event.
    pub fn reason(&self) -> &'static str {
        self.kind.reason()
    }

    /// How long another try would be pointless.
    pub fn retry_after(&self) -> Option<Duration> {
        self.retry_after
    }
}
