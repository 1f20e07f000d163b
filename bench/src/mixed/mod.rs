//! A cluster as users run it: every kind at once, among many unrelated Services, under each operator.

mod installation;
pub mod parents;

use std::time::Duration;

use anyhow::{Result, ensure};
use tailspan_bench::table::Table;
use tailspan_bench::upstream;
use tailspan_sandbox::usage::{Usage, cpu_seconds, exact_cpu_seconds, heap_mib, peak_mib, resident_mib};
use tailspan_sandbox::{Mark, Refresh, Sandbox, Service};
use tokio::time::sleep;

use self::parents::Parents;
use crate::application::add_headless;
use crate::compare::contender::{Arena, Contenders, TAILSPAN, UPSTREAM};

const READY: &str = "Time until all are ready (s)";
const WRITES: &str = "Writes";
const CPU: &str = "CPU until then (s)";
const PEAK: &str = "Peak memory (MiB)";
const RESTING_MEMORY: &str = "Memory at rest (MiB)";
const RESTING_CPU: &str = "CPU at rest (millicores)";

#[derive(clap::Args)]
pub struct Args {
    /// Namespaces, each with two standalone Services, two Ingresses, a Service on an ingress group and a route
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..=100))]
    teams: u16,
    /// Services on the three egress groups
    #[arg(long, default_value_t = 300, value_parser = clap::value_parser!(u16).range(1..=9000))]
    services: u16,
    /// Other Services, which are there first
    #[arg(long, default_value_t = 10_000)]
    unrelated: u16,
    /// Seconds at rest, over which CPU is measured
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u64).range(1..))]
    rest: u64,
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
    #[command(flatten)]
    contenders: Contenders,
}

pub async fn run(args: Args) -> Result<()> {
    if args.contenders.upstream.is_some() {
        upstream::check_seal()?;
        println!("Tailscale's operator gets no TenantPolicy, Gateway or route, and exports no traces.");
    }
    let mut table = Table::default();
    for round in 0..args.rounds {
        for upstream in args.contenders.of_round(round) {
            let arena = start(upstream).await?;
            measure(&arena, &args, &mut table).await?;
            arena.finish().await?;
        }
    }
    for figure in [READY, WRITES, CPU, PEAK, RESTING_MEMORY, RESTING_CPU] {
        table.headline(figure, TAILSPAN, UPSTREAM);
    }
    println!("{table}");
    Ok(())
}

async fn start(upstream: Option<&upstream::Args>) -> Result<Arena> {
    let builder = Sandbox::builder().services(&[]).refresh(Refresh::AtOnce);
    if upstream.is_some() {
        return Arena::around(builder.without_crds().start().await?, upstream).await;
    }
    let sandbox = builder.gateway_api().start().await?;
    installation::install(&sandbox).await?;
    Arena::around(sandbox, None).await
}

async fn measure(arena: &Arena, args: &Args, table: &mut Table) -> Result<()> {
    let (sandbox, name) = (&arena.sandbox, arena.name());
    add_headless(sandbox, args.unrelated).await?;
    let parents = Parents::prepare(arena, args.teams, args.services).await?;

    let (mark, before) = (arena.settle().await?, Reading::take(arena, cpu_seconds)?);
    table.add(READY, name, parents.apply(sandbox).await?.as_secs_f64());
    let settled = arena.settle().await?;
    Reading::take(arena, cpu_seconds)?.since(&before, 1.0).add_to(table, CPU);
    table.add(WRITES, name, arena.writes(mark)?.len() as f64);

    let before = Reading::take(arena, exact_cpu_seconds)?;
    sleep(Duration::from_secs(args.rest)).await;
    let in_millicores = 1000.0 / args.rest as f64;
    Reading::take(arena, exact_cpu_seconds)?.since(&before, in_millicores).add_to(table, RESTING_CPU);
    table.add("Writes at rest", name, arena.writes(settled)?.len() as f64);
    Reading::take(arena, resident_mib)?.add_to(table, RESTING_MEMORY);
    Reading::take(arena, heap_mib)?.add_to(table, "Heap and stacks in that (MiB)");
    Reading::take(arena, peak_mib)?.add_to(table, PEAK);

    if name == TAILSPAN {
        arena.restart_services().await?;
        arena.settle().await?;
        Reading::take(arena, peak_mib)?.add_to(table, "Peak memory on a restart (MiB)");
        check_installation(sandbox)?;
    }
    Ok(())
}

/// The figures would be too low if a service had been refused its work, or had exported nothing.
fn check_installation(sandbox: &Sandbox) -> Result<()> {
    let refused = sandbox.audit.requests(Mark::START, |it| it.service().is_some() && it.code == 403)?;
    ensure!(refused.is_empty(), "{refused:#?}");
    let spans = sandbox.traces.spans();
    for binary in Service::ALL.map(Service::binary) {
        ensure!(spans.iter().any(|span| span.service == binary), "{binary} exported no span");
    }
    Ok(())
}

/// What the whole operator uses, and then each of its replicas.
struct Reading(Vec<(&'static str, f64)>);

impl Reading {
    fn take(arena: &Arena, usage: Usage) -> Result<Self> {
        Ok(Self([vec![(arena.name(), arena.sum(usage)?)], arena.of_each_service(usage)?].concat()))
    }

    fn since(self, earlier: &Self, factor: f64) -> Self {
        let pairs = self.0.into_iter().zip(&earlier.0);
        Self(pairs.map(|((name, now), (_, then))| (name, (now - then) * factor)).collect())
    }

    fn add_to(self, table: &mut Table, figure: &str) {
        self.0.into_iter().for_each(|(name, sample)| table.add(figure, name, sample));
    }
}
