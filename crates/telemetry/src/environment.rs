//! What a process learns from its environment.

use std::sync::LazyLock;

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
