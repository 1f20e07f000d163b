//! What a service knows of its own process.

use tokio_util::sync::CancellationToken;

use crate::{Metrics, Readiness, Reports};

/// What the parts of a service share.
#[derive(Clone, Debug, Default)]
pub struct Process {
    /// The binary's name, such as `tailspan-egress`.
    pub service: &'static str,
    /// `stable`, `canary` or `shadow`.
    pub track: &'static str,
    /// Cancelled on SIGTERM or SIGINT.
    pub shutdown: CancellationToken,
    pub readiness: Readiness,
    pub metrics: Metrics,
    pub reports: Reports,
}

impl Process {
    /// The service's short name, such as `egress`.
    pub fn component(&self) -> &'static str {
        self.service.strip_prefix("tailspan-").unwrap_or(self.service)
    }
}

/// An error and its causes, leaving out those that the text already has: many libraries print their source
/// and return it too.
pub fn one_line(error: &anyhow::Error) -> String {
    error.chain().map(ToString::to_string).fold(String::new(), |line, cause| match line.as_str() {
        "" => cause,
        _ if line.contains(&cause) => line,
        _ => format!("{line}: {cause}"),
    })
}
