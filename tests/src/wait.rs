//! Waiting on conditions.

use std::time::Duration;

use anyhow::{Context, Result};
use tokio::time::{Instant, sleep};

/// Generous, because tests share few cores. Only a failing test waits this long.
pub const DEADLINE: Duration = Duration::from_secs(60);

/// Repeats `check` until it succeeds, and gives its last error if it has not after [`DEADLINE`].
pub async fn eventually<T>(what: &str, check: impl AsyncFnMut() -> Result<T>) -> Result<T> {
    eventually_within(DEADLINE, what, check).await
}

pub async fn eventually_within<T>(
    limit: Duration,
    what: &str,
    mut check: impl AsyncFnMut() -> Result<T>,
) -> Result<T> {
    let started = Instant::now();
    loop {
        let result = check().await;
        if result.is_ok() || started.elapsed() > limit {
            return result.with_context(|| format!("waited {limit:?} for {what}"));
        }
        sleep((started.elapsed() / 10).clamp(Duration::from_millis(25), Duration::from_millis(250))).await;
    }
}

/// Fails as soon as `check` does, at any time during `period`.
pub async fn consistently(
    period: Duration,
    what: &str,
    mut check: impl AsyncFnMut() -> Result<()>,
) -> Result<()> {
    let started = Instant::now();
    while started.elapsed() < period {
        check().await.with_context(|| format!("expected throughout {period:?}: {what}"))?;
        sleep(Duration::from_millis(100)).await;
    }
    Ok(())
}
