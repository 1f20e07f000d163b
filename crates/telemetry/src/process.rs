//! What a service knows of its own process.

use std::sync::LazyLock;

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

/// Names this process: its host, which in a cluster is its Pod, and a random suffix that tells it from its
/// neighbours and from the container's previous run.
pub fn instance() -> &'static str {
    static INSTANCE: LazyLock<String> = LazyLock::new(|| {
        let host = variable("HOSTNAME").unwrap_or_else(|| "local".to_owned());
        format!("{host}-{:08x}", rand::random::<u32>())
    });
    &INSTANCE
}

/// An environment variable. Charts render unset values as empty ones, so those count as unset.
pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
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
