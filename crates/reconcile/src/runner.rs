//! A controller's process: its settings, and the loop that feeds the engine until SIGTERM.

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use futures::future::OptionFuture;
use tailspan_ownership::Ownership;
use tailspan_stream::{Amendments, subscribe};
use tailspan_telemetry::{Gate, Process};
use tokio::sync::Semaphore;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep, timeout};

use crate::clock::WallClock;
use crate::controller::Controller;
use crate::engine::fitness::FitnessGate;
use crate::engine::state::Engine;
use crate::engine::upstream::UpstreamGate;
use crate::metrics::LoopMetrics;
use crate::writer::api::{Connection, Track};

/// Runs under way get this long after SIGTERM. One that is cut off is repeated by the next owner.
const DRAIN: Duration = Duration::from_secs(1);
/// Without a stream for this long, a replica leaves its work to its peers.
const LONGEST_UNSYNCED: Duration = Duration::from_secs(10);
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
    /// Have the API server refuse a field that it does not know, in place of dropping it
    #[arg(long, env = "TAILSPAN_STRICT_FIELDS", hide = true)]
    pub strict_fields: bool,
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

impl Args {
    fn track(&self) -> Track {
        match self.ownership.track {
            _ if self.shadow => Track::Shadow,
            tailspan_ownership::Track::Stable => Track::Stable,
            tailspan_ownership::Track::Canary => Track::Canary,
        }
    }
}

/// The whole of a service's `main`. `build` runs inside the runtime, and gets our namespace.
pub fn main<C: Controller>(
    service: &'static str,
    args: Args,
    build: impl FnOnce(&Process, &str) -> anyhow::Result<C> + Send + 'static,
) -> ExitCode {
    let track = args.track();
    tailspan_telemetry::run(service, track.name(), args.telemetry.clone(), move |process| async move {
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
            track,
            namespace,
            kinds: C::KINDS,
            requests: Semaphore::new(args.concurrency.into()),
            metrics: LoopMetrics::register(&process.metrics),
            strict_fields: args.strict_fields,
            clock: WallClock::default(),
            journal: None,
        };
        let engine = Engine::new(controller, connection, args.orphan_grace);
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
    let amendments = Amendments::new(C::SELECTIVE);
    engine.amend().inspect(|amendment| amendments.send(amendment));
    let mut updates =
        subscribe(&args.stream, C::KINDS, Some(amendments.clone()), C::MESSAGES_PER_SECOND, process)?;
    let Some(snapshot) = process.shutdown.run_until_cancelled(updates.recv()).await.flatten() else {
        return Ok(());
    };
    engine.watched = args.watched.resolve(&args.namespace.resolve());
    engine.apply(snapshot);
    engine.retry_now();
    let mut upstream = UpstreamGate::new(process);
    let fitness = FitnessGate::new(process, args.track());
    let mut questions = process.reports.questions();
    let mut ownership = None;
    // A Lease attracts work, so it is taken only by a replica that can do it.
    if !args.shadow {
        let joined = Ownership::join(process, &args.namespace.resolve(), &args.ownership).await?;
        ownership = Some(joined.clone());
        let [owner, yielder, assignee] = [(); 3].map(|()| joined.clone());
        engine.owns = Arc::new(move |shard| owner.owns(shard));
        engine.has_yielded = Arc::new(move |shard| yielder.has_yielded(shard));
        engine.is_assigned = Arc::new(move |shard| assignee.is_assigned(shard));
        engine.former_owner_seen = Arc::new(move |shard| joined.former_owner_seen(shard));
    }
    upstream.report(engine.blocking_pod());
    starting.open();

    let mut last_synced = Instant::now();
    let mut ticks = interval(Duration::from_secs(1));
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        engine.amend().inspect(|amendment| amendments.send(amendment));
        tokio::select! {
            () = process.shutdown.cancelled() => break,
            update = updates.recv() => engine.apply(update.context("the stream client stopped")?),
            outcome = engine.turn() => outcome.context("a reconcile crashed")?,
            Some(()) = OptionFuture::from(ownership.as_mut().map(Ownership::changed)) => engine.rebalance(),
            Some((query, answer)) = questions.recv() => {
                // Whoever asked may have given up.
                let _ = answer.send(serde_json::json!(engine.work(query.object.as_deref())));
            }
            _ = ticks.tick() => {
                if engine.synced {
                    last_synced = Instant::now();
                    ownership.iter().for_each(|ownership| ownership.balance(engine.balanced_shards()));
                }
                engine.tick();
                let is_fit = fitness.report(&engine.planner.controller.fitness(), engine.has_compared());
                let may_own = is_fit && last_synced.elapsed() < LONGEST_UNSYNCED;
                ownership.iter().for_each(|ownership| ownership.set_fit(may_own));
                upstream.report(engine.blocking_pod());
            }
        }
    }

    let _ = timeout(DRAIN, async { while engine.running.join_next().await.is_some() {} }).await;
    engine.running.shutdown().await;
    engine.end_waits();
    if let Some(ownership) = ownership {
        ownership.leave().await;
    }
    Ok(())
}
