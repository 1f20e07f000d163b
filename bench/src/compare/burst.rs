//! Many Services on one egress group: to Ready, through a proxy Pod's end, and at rest.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::json;
use tailspan_bench::table::Table;
use tailspan_sandbox::audit::Request;
use tailspan_sandbox::egress::{addresses, service};
use tailspan_sandbox::usage::{control_plane_seconds, cpu_seconds, heap_mib, resident_mib};
use tailspan_sandbox::{Json, NAMESPACE, Sandbox};

use super::contender::{Arena, TAILSPAN, UPSTREAM};
use super::{Args, floor};
use crate::application::add_headless;
use crate::egress::{all_ready, count_objects, create};

const READY: &str = "Burst to all Ready (s)";
const CONTROL_PLANE: &str = "The control plane's CPU meanwhile (s)";
const LONE: &str = "One Service on another group meanwhile (s)";
const DRAINED: &str = "A Pod's end to the last slice (s)";
const MEMORY: &str = "Resident memory (MiB)";
/// The other group, and the namespace and name of its one Service.
const OTHER: &str = "lone";

pub async fn run(args: &Args, table: &mut Table) -> Result<()> {
    let recording = Recording::make(args).await?;
    for round in 0..args.rounds {
        for upstream in args.contenders.of_round(round) {
            let arena = Arena::start(args.sandbox(), upstream).await?;
            measure_work(&arena, services(args), table).await?;
            if args.memory_rounds.is_none_or(|rounds| round < rounds) {
                measure_memory(&arena, args.unrelated, table).await?;
            }
            arena.finish().await?;
        }
        for &concurrency in &args.floor_concurrency {
            recording.replay(args, concurrency, table).await?;
        }
    }
    for figure in [READY, DRAINED] {
        table.headline(figure, TAILSPAN, floor::NAME);
    }
    table.headline(MEMORY, TAILSPAN, UPSTREAM);
    Ok(())
}

fn services(args: &Args) -> u16 {
    args.services.unwrap_or(900)
}

async fn measure_work(arena: &Arena, services: u16, table: &mut Table) -> Result<()> {
    prepare(&arena.sandbox).await?;
    let (name, mark, cpu) = (arena.name(), arena.settle().await?, arena.cpu_seconds()?);
    let (cpu_of_each, plane) = (arena.of_each_service(cpu_seconds)?, control_plane_seconds(&arena.sandbox)?);
    let (ready, lone) = burst(&arena.sandbox, services).await?;
    table.add(READY, name, ready.as_secs_f64());
    table.add(CONTROL_PLANE, name, control_plane_seconds(&arena.sandbox)? - plane);
    table.add(LONE, name, lone.as_secs_f64());
    arena.settle().await?;
    table.add("CPU over the burst (s)", name, arena.cpu_seconds()? - cpu);
    for ((service, after), (_, before)) in arena.of_each_service(cpu_seconds)?.into_iter().zip(cpu_of_each) {
        table.add("Tailspan's CPU by service (s)", service, after - before);
    }
    table.add("Writes a Service", name, arena.writes(mark)?.len() as f64 / f64::from(services + 1));

    table.add(DRAINED, name, drain(&arena.sandbox, services).await?.as_secs_f64());
    Ok(())
}

async fn measure_memory(arena: &Arena, unrelated: u16, table: &mut Table) -> Result<()> {
    add_headless(&arena.sandbox, unrelated).await?;
    let (name, mark) = (arena.name(), arena.settle().await?);
    table.add(MEMORY, name, arena.sum(resident_mib)?);
    table.add("Heap and stacks in that (MiB)", name, arena.sum(heap_mib)?);
    for (service, resident) in arena.of_each_service(resident_mib)? {
        table.add("Tailspan's memory by service (MiB)", service, resident);
    }
    if name == TAILSPAN {
        arena.restart_services().await?;
        arena.settle().await?;
        table.add("Resident memory after a restart (MiB)", name, arena.sum(resident_mib)?);
        table.add("Writes at rest and on restart", name, arena.writes(mark)?.len() as f64);
    }
    Ok(())
}

async fn prepare(sandbox: &Sandbox) -> Result<()> {
    sandbox
        .kube
        .create(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": OTHER}}))
        .await?;
    tokio::try_join!(sandbox.egress_group("out", 2), sandbox.egress_group(OTHER, 2)).map(drop)
}

/// The times of the burst, and of one Service on the other group that comes as the last of the burst is in.
async fn burst(sandbox: &Sandbox, services: u16) -> Result<(Duration, Duration)> {
    let changes = sandbox.kube.watch("Service", Some("default")).await?;
    let lone_changes = sandbox.kube.watch("Service", Some(OTHER)).await?;
    let started = Instant::now();
    let ready = async { all_ready(changes, services).await.map(|()| started.elapsed()) };
    let lone = async {
        create(sandbox, services, &["out"]).await?;
        let started = Instant::now();
        sandbox.kube.create(&service(&format!("{OTHER}/{OTHER}"), OTHER, "100.64.200.1", &[443])).await?;
        all_ready(lone_changes, 1).await.map(|()| started.elapsed())
    };
    tokio::try_join!(ready, lone)
}

/// The Pod stays terminating, as it would in its pre-stop hook.
async fn drain(sandbox: &Sandbox, services: u16) -> Result<Duration> {
    let address = sandbox.kube.get("Pod", "out-0").await?.str_at("/status/podIP").to_owned();
    let changes = sandbox.kube.watch("EndpointSlice", Some(NAMESPACE)).await?;
    sandbox.node.set_lingering("out-0", true);
    let started = Instant::now();
    sandbox.kube.delete("Pod", "out-0").await?;
    let is_drained = |slice: &serde_json::Value| {
        slice.label("tailscale.com/proxy-group") == "out" && !addresses(slice).contains(&address)
    };
    count_objects(changes, services, is_drained).await?;
    Ok(started.elapsed())
}

struct Recording {
    burst: Vec<Request>,
    lone: Vec<Request>,
    drain: Vec<Request>,
}

impl Recording {
    async fn make(args: &Args) -> Result<Self> {
        let arena = Arena::start(args.sandbox().audit_bodies(true), None).await?;
        let sandbox = &arena.sandbox;
        prepare(sandbox).await?;
        let mark = arena.settle().await?;
        burst(sandbox, services(args)).await?;
        let settled = arena.settle().await?;
        let (lone, burst) =
            floor::recording(sandbox, mark)?.into_iter().partition(|write| write.name.contains(OTHER));
        drain(sandbox, services(args)).await?;
        arena.settle().await?;
        let mut drain = floor::recording(sandbox, settled)?;
        drain.retain(|write| write.resource == "endpointslices");
        arena.finish().await?;
        Ok(Self { burst, lone, drain })
    }

    async fn replay(&self, args: &Args, concurrency: u16, table: &mut Table) -> Result<()> {
        let mut arena = Arena::start(args.sandbox(), None).await?;
        prepare(&arena.sandbox).await?;
        arena.settle().await?;
        arena.kill_services();

        let (kube, name) = (&arena.sandbox.kube, &floor::name(concurrency));
        let chains = floor::by_object(&self.burst);
        let changes = kube.watch("Service", Some("default")).await?;
        let services = chains.iter().filter(|chain| chain[0].namespace == "default").count();
        let lone = async {
            count_objects(changes, services.try_into()?, |_| true).await?;
            floor::replay(kube, &[self.lone.iter().collect()], 1).await
        };
        let plane = control_plane_seconds(&arena.sandbox)?;
        let (ready, lone) = tokio::try_join!(floor::replay(kube, &chains, concurrency), lone)?;
        table.add(READY, name, ready.as_secs_f64());
        table.add(CONTROL_PLANE, name, control_plane_seconds(&arena.sandbox)? - plane);
        table.add(LONE, name, lone.as_secs_f64());

        arena.settle().await?;
        let _watched_as_for_the_others = kube.watch("EndpointSlice", Some(NAMESPACE)).await?;
        table.add(
            DRAINED,
            name,
            floor::replay(kube, &floor::by_object(&self.drain), concurrency).await?.as_secs_f64(),
        );
        arena.finish().await
    }
}
