//! Both ends of a test connection.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tokio::io::{self, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::{Instant, MissedTickBehavior, interval, timeout};

use crate::control::PORT;
use crate::tunnel::{accept_each, read_line};

/// A proxy in iptables mode cannot forward to an IPv6 address with a port of five digits.
const HIGH_PORT: u16 = 27017;
const DEADLINE: Duration = Duration::from_secs(10);
const AWAIT_INTERVAL: Duration = Duration::from_millis(40);
const LOAD_INTERVAL: Duration = Duration::from_millis(20);

#[derive(Clone, clap::Args)]
pub struct Target {
    address: String,
    /// An HTTP proxy to go through
    #[arg(long)]
    via: Option<String>,
}

impl Target {
    pub async fn ask(&self) -> Result<String> {
        let exchange = async {
            let mut stream = self.connect().await?;
            stream.write_all(b"who\n").await?;
            read_line(&mut stream).await
        };
        timeout(DEADLINE, exchange).await.context("no answer")?
    }

    async fn connect(&self) -> Result<TcpStream> {
        let Self { address, via } = self;
        let Some(proxy) = via else { return Ok(TcpStream::connect(address).await?) };
        let mut stream = TcpStream::connect(proxy).await?;
        stream.write_all(format!("CONNECT {address} HTTP/1.1\r\nHost: {address}\r\n\r\n").as_bytes()).await?;
        let status = read_line(&mut stream).await?;
        ensure!(status.contains(" 200 "), "the proxy said {status}");
        while !read_line(&mut stream).await?.is_empty() {}
        Ok(stream)
    }
}

pub async fn answer(name: String) -> Result<()> {
    tokio::try_join!(answer_on(PORT, name.clone()), answer_on(HIGH_PORT, name)).map(drop)
}

async fn answer_on(port: u16, name: String) -> Result<()> {
    accept_each(("0.0.0.0", port), move |mut stream| {
        let name = name.clone();
        async move {
            read_line(&mut stream).await?;
            let answer = format!("{name} {}\n", stream.peer_addr()?.ip());
            stream.write_all(answer.as_bytes()).await?;
            // The caller closes first. A userspace peer that did would drop each SYN that reuses a port.
            Ok(io::copy(&mut stream, &mut io::sink()).await.map(drop)?)
        }
    })
    .await
}

/// Connections start on a clock, as one that starts too early may hang.
pub async fn await_answer(target: Target) -> Result<()> {
    let (mut ticks, mut attempts) = (interval(AWAIT_INTERVAL), JoinSet::new());
    println!("started");
    loop {
        tokio::select! {
            _ = ticks.tick() => {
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
