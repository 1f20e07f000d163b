//! Why a plan's steps did not all happen.

use std::time::Duration;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Failure {
    /// The cluster is not as the plan saw it. The view has been corrected, and the plan runs again.
    #[error("the view was stale")]
    Stale,
    #[error("this replica no longer owns the key")]
    Disowned,
    #[error("{}", .0.message)]
    Fault(Fault),
}

/// A failure that a user may need to know of.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    /// In CamelCase, from a bounded set: it labels a metric.
    pub reason: &'static str,
    /// One line. It should not change between retries, as it may end up in a condition.
    pub message: String,
    /// The request was understood and refused, as opposed to lost or timed out.
    pub rejected: bool,
    pub retry_after: Option<Duration>,
}

impl Failure {
    pub fn rejected(reason: &'static str, message: impl Into<String>) -> Self {
        Self::Fault(Fault { reason, message: message.into(), rejected: true, retry_after: None })
    }

    pub fn transient(reason: &'static str, message: impl Into<String>) -> Self {
        Self::Fault(Fault { reason, message: message.into(), rejected: false, retry_after: None })
    }
}
