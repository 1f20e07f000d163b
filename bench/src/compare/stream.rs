//! How long a change takes from the watcher to its subscribers, while the API server writes flat out.

use std::time::{Instant, SystemTime};

use anyhow::Result;
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::json;
use tailspan_bench::table::Table;
use tailspan_proto::Kind;
use tailspan_proto::subscribe_response::Message;
use tailspan_sandbox::{NAMESPACE, Service, Subscriber};

use super::Args;
use super::contender::{Arena, TAILSPAN};

const SUBSCRIBERS: usize = 20;
const WRITES: usize = 3000;

pub async fn run(args: &Args, table: &mut Table) -> Result<()> {
    for _ in 0..args.rounds {
        let arena = Arena::start(args.sandbox().services(&[Service::Watcher]), None).await?;
        let (kube, watcher) = (&arena.sandbox.kube, arena.sandbox.replica(Service::Watcher)?);
        let mut listeners = Vec::new();
        for _ in 0..SUBSCRIBERS {
            let mut subscriber =
                Subscriber::throttled(&watcher, &[Kind::EndpointSlice], args.messages_per_second).await?;
            subscriber.snapshot(1).await?;
            listeners.push(tokio::spawn(delays(subscriber)));
        }
        // Slices are what the API server creates fastest.
        let create = async |number| {
            let slice = json!({
                "apiVersion": "discovery.k8s.io/v1",
                "kind": "EndpointSlice",
                "metadata": {"namespace": NAMESPACE, "name": format!("s{number}")},
                "addressType": "IPv4",
                "endpoints": [{"addresses": ["10.1.0.1"]}],
            });
            kube.create(&slice).await.map(drop)
        };
        let (started, cpu) = (Instant::now(), arena.cpu_seconds()?);
        stream::iter(0..WRITES).map(create).buffer_unordered(32).try_collect::<()>().await?;
        table.add("Writes a second", "API server", WRITES as f64 / started.elapsed().as_secs_f64());

        let mut all = try_join_all(listeners).await?.into_iter().collect::<Result<Vec<_>>>()?.concat();
        table.add(
            "The watcher's CPU for a change (ms)",
            TAILSPAN,
            (arena.cpu_seconds()? - cpu) * 1000.0 / WRITES as f64,
        );
        all.sort_by(f64::total_cmp);
        for percent in [50, 99] {
            table.add(
                &format!("Watcher to 20 subscribers, p{percent} (ms)"),
                TAILSPAN,
                all[all.len() * percent / 100],
            );
        }
        arena.finish().await?;
    }
    Ok(())
}

/// In milliseconds, from when the watcher received each change.
async fn delays(mut subscriber: Subscriber) -> Result<Vec<f64>> {
    let mut delays = Vec::new();
    while delays.len() < WRITES {
        if let Message::Changes(batch) = subscriber.next().await? {
            let now = SystemTime::UNIX_EPOCH.elapsed()?.as_micros() as f64;
            delays.extend(batch.changes.iter().map(|change| (now - change.observed_micros as f64) / 1000.0));
        }
    }
    Ok(delays)
}
