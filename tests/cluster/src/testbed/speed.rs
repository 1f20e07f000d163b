//! How much one path carries, for the benchmark.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::{Instant, timeout};

use crate::answer::{CHUNK, FLOOD, WHO};
use crate::target::Target;

/// Buffers fill and TCP's window grows during the first, so only the second counts.
const WARM_UP: Duration = Duration::from_millis(500);
const TRANSFER: Duration = Duration::from_secs(2);
const STALLED: Duration = Duration::from_secs(30);
/// Few enough connections that the ports of closed ones are free again before they run out.
const CALLERS: u32 = 8;
const CALLS_EACH: u32 = 250;

pub async fn measure(target: Target) -> Result<Value> {
    Ok(json!({
        "download": megabits_a_second(&target, FLOOD).await?,
        "upload": megabits_a_second(&target, WHO).await?,
        "connections": connections_a_second(&target).await?,
    }))
}

async fn megabits_a_second(target: &Target, request: &str) -> Result<f64> {
    let ((_, mut stream), mut chunk) = (target.request(request).await?, vec![0; CHUNK]);
    let mut transfer = async |duration| {
        let (started, mut total) = (Instant::now(), 0);
        while started.elapsed() < duration {
            let bytes =
                if request == FLOOD { stream.read(&mut chunk).await? } else { stream.write(&chunk).await? };
            ensure!(bytes > 0, "the connection ended");
            total += bytes;
        }
        Ok(total as f64 * 8e-6 / started.elapsed().as_secs_f64())
    };
    timeout(STALLED, transfer(WARM_UP)).await.context("the transfer stalled")??;
    timeout(STALLED, transfer(TRANSFER)).await.context("the transfer stalled")?
}

async fn connections_a_second(target: &Target) -> Result<f64> {
    let caller = async |_| {
        for _ in 0..CALLS_EACH {
            target.ask().await?;
        }
        anyhow::Ok(())
    };
    let started = Instant::now();
    try_join_all((0..CALLERS).map(caller)).await?;
    Ok(f64::from(CALLERS * CALLS_EACH) / started.elapsed().as_secs_f64())
}
