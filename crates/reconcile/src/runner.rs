//! A controller's process: its settings, and the loop that feeds the engine until SIGTERM.

use std::{
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::Context;
use tailspan_ownership::Ownership;
use tailspan_telemetry::{Gate, Process};
use tokio::{
    sync::Semaphore,
    time::{MissedTickBehavior, interval, sleep, timeout},
};

use crate::{
    Controller, engine::Engine, engine::rival::Solitude, metrics::LoopMetrics, planner::Planner,
    writer::Connection,
};

/// Runs under way get this long after SIGTERM. One that is cut off is repeated by the next owner.
const DRAIN: Duration = Duration::from_secs(1);
/// Without a stream for this long, a replica leaves its work to its peers.
const LONGEST_BLINDNESS: Duration = Duration::from_secs(10);
const PREPARE_DEADLINE: Duration = Duration::from_secs(15);

#[derive(Debug, clap::Args)]
#[group(id = "reconcile")]
pub struct Args {
    /// Plan everything, write nothing, and report where the plans differ from the cluster
    #[arg(long, env = "TAILSPAN_SHADOW")]
    pub shadow: bool,
    /// Requests to Kubernetes at once
    #[arg(long, env = "TAILSPAN_CONCURRENCY", default_value_t = 16, value_parser = clap::value_parser!(u16).range(1..))]
    pub concurrency: u16,
    /// How long children outlive a parent whose deletion was never seen, as during a restore
    #[arg(long, env = "TAILSPAN_ORPHAN_GRACE", default_value = "10m", value_parser = humantime::parse_duration)]
    pub orphan_grace: Duration,
    #[command(flatten)]
    pub namespace: tailspan_cluster::Namespace,
    #[command(flatten)]
    pub watched: tailspan_cluster::WatchArgs,
    #[command(flatten)]
    pub stream: tailspan_stream::Args,
    #[command(flatten)]
    pub ownership: tailspan_ownership::Args,
    #[command(flatten)]
    pub telemetry: tailspan_telemetry::Args,
}

/// The whole of a service's `main`. `build` runs inside the runtime, and gets our namespace.
pub fn main<C: Controller>(
    service: &'static str,
    args: Args,
    build: impl FnOnce(&Process, &str) -> anyhow::Result<C> + Send + 'static,
) -> ExitCode {
    let track = if args.shadow { "shadow" } else { args.ownership.track() };
    tailspan_telemetry::run(service, track, args.telemetry.clone(), |process| async move {
        let namespace = args.namespace.resolve();
        let mut controller = build(&process, &namespace)?;
        let client = tailspan_cluster::kube_client(service).await?;
        // Keeps the process unready until the Lease's own gate takes over.
        let starting = process.readiness.gate("start");
        let prepared = prepare(&mut controller, &client, &starting);
        if process.shutdown.run_until_cancelled(prepared).await.is_none() {
            return Ok(());
        }
        let connection = Connection {
            client,
            server: tailspan_cluster::kube_config().await?.cluster_url,
            service,
            namespace,
            kinds: C::KINDS,
            prune: C::prune,
            requests: Semaphore::new(args.concurrency.into()),
            metrics: LoopMetrics::register(&process.metrics),
        };
        let mut planner = Planner::new(controller, &connection.namespace);
        planner.orphan_grace = args.orphan_grace;
        let engine = Engine::new(planner, connection, args.concurrency.into(), args.shadow);
        run(engine, &args, &process, starting).await
    })
}

async fn prepare<C: Controller>(controller: &mut C, client: &kube::Client, starting: &Gate) {
    starting.close("waiting for the API server");
    loop {
        match timeout(PREPARE_DEADLINE, controller.prepare(client)).await {
            Ok(Ok(())) => return,
            Ok(Err(error)) => tracing::warn!(%error, "cannot read from the API server; trying again"),
            Err(_) => tracing::warn!("the API server does not answer; trying again"),
        }
        sleep(Duration::from_secs(1)).await;
    }
}

async fn run<C: Controller>(
    mut engine: Engine<C>,
    args: &Args,
    process: &Process,
    starting: Gate,
) -> anyhow::Result<()> {
    starting.close("waiting for the first snapshot");
    let mut updates = tailspan_stream::subscribe(&args.stream, C::KINDS, C::MESSAGES_PER_SECOND, process)?;
    let Some(snapshot) = process.shutdown.run_until_cancelled(updates.recv()).await.flatten() else {
        return Ok(());
    };
    engine.watched = args.watched.resolve(&args.namespace.resolve());
    engine.apply(snapshot);
    engine.retry_now();
    let mut alone = Solitude::new(process);
    // A Lease attracts work, so it is taken only by a replica that can do it.
    if !args.shadow {
        engine.ownership = Some(Ownership::join(process, &args.namespace.resolve(), &args.ownership).await?);
    }
    alone.report(&engine.rivals, args.shadow);
    starting.open();

    let mut ownership = engine.ownership.clone();
    let controller = engine.controller();
    let mut last_synced = Instant::now();
    let mut ticks = interval(Duration::from_secs(1));
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        let can_start = engine.can_start();
        tokio::select! {
            () = process.shutdown.cancelled() => break,
            update = updates.recv() => engine.apply(update.context("the stream client stopped")?),
            Some(finished) = engine.running.join_next() => engine.finish(finished.context("a reconcile crashed")?),
            Some(key) = engine.queue.next_alarm() => engine.wake(&key),
            Some(()) = changed(&mut ownership) => engine.rebalance(),
            () = controller.outside_change() => engine.retry_now(),
            () = tokio::task::yield_now(), if can_start => engine.start_due(),
            _ = ticks.tick() => {
                if engine.synced {
                    last_synced = Instant::now();
                }
                ownership.iter().for_each(|ownership| ownership.set_fit(last_synced.elapsed() < LONGEST_BLINDNESS));
                alone.report(&engine.rivals, args.shadow);
                engine.tick();
            }
        }
    }

    let _ = timeout(DRAIN, async { while engine.running.join_next().await.is_some() {} }).await;
    engine.running.shutdown().await;
    if let Some(ownership) = ownership {
        ownership.leave().await;
    }
    Ok(())
}

async fn changed(ownership: &mut Option<Ownership>) -> Option<()> {
    ownership.as_mut()?.changed().await;
    Some(())
}
