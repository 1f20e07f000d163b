//! Connections that are made over and over.

use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::json;
use tokio::io;
use tokio::task::JoinSet;
use tokio::time::{Instant, MissedTickBehavior, interval};

use crate::target::Target;

const AWAIT_INTERVAL: Duration = Duration::from_millis(40);
/// A look-up of a name that does not exist yet can hold a thread for seconds, so a long wait thins its attempts out.
const AWAIT_ERROR: f64 = 0.02;
const LOAD_INTERVAL: Duration = Duration::from_millis(20);

/// Connections start on a clock, as one that starts too early may hang.
pub async fn await_answer(target: Target) -> Result<()> {
    let (mut ticks, mut attempts, began) = (interval(AWAIT_INTERVAL), JoinSet::new(), Instant::now());
    println!("started");
    loop {
        tokio::select! {
            _ = ticks.tick() => {
                ticks.reset_after(AWAIT_INTERVAL.max(began.elapsed().mul_f64(AWAIT_ERROR)));
                let target = target.clone();
                attempts.spawn(async move { target.ask().await });
            }
            Some(attempt) = attempts.join_next() => if let Ok(answer) = attempt? {
                println!("{answer}");
                return Ok(());
            }
        }
    }
}

/// Connections start on a clock, so that one that hangs hides no outage.
pub async fn load(target: Target) -> Result<()> {
    let mut told_to_stop = tokio::spawn(async { io::copy(&mut io::stdin(), &mut io::sink()).await });
    let (mut ticks, mut attempts, began) = (interval(LOAD_INTERVAL), JoinSet::new(), Instant::now());
    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
    println!("started");
    loop {
        tokio::select! {
            _ = &mut told_to_stop => break,
            started = ticks.tick() => {
                let target = target.clone();
                attempts.spawn(async move {
                    let result = target.ask().await.with_context(|| format!("at {:.2?}", started - began));
                    result.map(|_| started.elapsed())
                });
            }
        }
    }
    let results = attempts.join_all().await;
    let failures: Vec<_> =
        results.iter().filter_map(|r| r.as_ref().err()).map(|e| format!("{e:#}")).collect();
    let report = json!({
        "made": results.len(),
        "failed": failures.len(),
        "over_a_second": results.iter().flatten().filter(|took| took.as_secs() > 0).count(),
        "slowest_ms": results.iter().flatten().max().map(Duration::as_millis),
        "first_failures": failures[..failures.len().min(5)],
    });
    println!("{report}");
    Ok(())
}
