//! Many standalone proxies at once, while every call to the tailnet's API takes 100 ms.

use std::time::{Duration, Instant};

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::json;
use tailspan_bench::table::Table;
use tailspan_sandbox::{NAMESPACE, Sandbox};

use super::contender::{Arena, TAILSPAN};
use super::{Args, floor};
use crate::egress::count_objects;

const WRITTEN: &str = "Standalone proxies to all children written (s)";

pub async fn run(args: &Args, table: &mut Table) -> Result<()> {
    let proxies = args.proxies.unwrap_or(200);
    let arena = Arena::start(args.sandbox().audit_bodies(true), None).await?;
    let mark = arena.settle().await?;
    provision(&arena.sandbox, proxies).await?;
    let recording = floor::recording(&arena.sandbox, mark)?;
    arena.finish().await?;

    for round in 0..args.rounds {
        for upstream in args.contenders.of_round(round) {
            let arena = Arena::start(args.sandbox(), upstream).await?;
            arena.settle().await?;
            table.add(WRITTEN, arena.name(), provision(&arena.sandbox, proxies).await?.as_secs_f64());
            arena.finish().await?;
        }
        for &concurrency in &args.floor_concurrency {
            let arena = Arena::start(args.sandbox().services(&[]), None).await?;
            arena.sandbox.node.block_logins(true);
            arena.settle().await?;
            let took = floor::replay(&arena.sandbox.kube, &floor::by_object(&recording), concurrency).await?;
            table.add(WRITTEN, &floor::name(concurrency), took.as_secs_f64());
            arena.finish().await?;
        }
    }
    table.headline(WRITTEN, TAILSPAN, floor::NAME);
    Ok(())
}

/// Either operator writes the StatefulSet last. No proxy logs in, as the floor's keys would not let it.
pub async fn provision(sandbox: &Sandbox, proxies: u16) -> Result<Duration> {
    sandbox.tailnet.set_latency(Duration::from_millis(100));
    sandbox.node.block_logins(true);
    let changes = sandbox.kube.watch("StatefulSet", Some(NAMESPACE)).await?;
    let create = async |number| {
        let metadata =
            json!({"name": format!("web{number}"), "annotations": {"tailscale.com/expose": "true"}});
        let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"ports": [{"port": 80}]}});
        sandbox.kube.create(&service).await.map(drop)
    };
    let started = Instant::now();
    let created = stream::iter(0..proxies).map(create).buffer_unordered(8).try_collect::<()>();
    tokio::try_join!(created, count_objects(changes, proxies, |_| true))?;
    Ok(started.elapsed())
}
