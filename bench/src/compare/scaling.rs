//! Tailspan beside itself: with more to do, and with more replicas to do it.

use anyhow::Result;
use tailspan_bench::table::Table;
use tailspan_sandbox::usage::{cpu_seconds, of_each, resident_mib};
use tailspan_sandbox::{Mark, Service};

use super::contender::Arena;
use super::{Args, standalone};
use crate::egress::{all_ready, create};

/// Low enough that the tailnet's limit binds, and not the API server.
const TAILNET_RATE: u32 = 2;
const PROXIES: u16 = 160;

pub async fn growth(args: &Args, table: &mut Table) -> Result<()> {
    for _ in 0..args.rounds {
        for (services, groups) in [(400, 1), (4000, 1), (400, 10)] {
            let arena = Arena::start(args.sandbox(), None).await?;
            let names = create_groups(&arena, groups).await?;
            let (cpu, memory) = (arena.cpu_seconds()?, arena.sum(resident_mib)?);
            fill(&arena, services, &names).await?;
            let (name, count) = (format!("{services} Services, {groups} groups"), f64::from(services));
            table.add("CPU a Service (ms)", &name, (arena.cpu_seconds()? - cpu) * 1000.0 / count);
            table.add("Memory a Service (KiB)", &name, (arena.sum(resident_mib)? - memory) * 1024.0 / count);
            arena.finish().await?;
        }
    }
    Ok(())
}

pub async fn replicas(args: &Args, table: &mut Table) -> Result<()> {
    for _ in 0..args.rounds {
        for count in [1, 2, 4] {
            provisioners(args, count, table).await?;
            egress_replicas(args, count, table).await?;
        }
    }
    Ok(())
}

async fn provisioners(args: &Args, count: usize, table: &mut Table) -> Result<()> {
    let builder =
        args.sandbox().replicas(Service::Provisioner, count).env("TAILSPAN_TAILNET_RATE", TAILNET_RATE);
    let (arena, name) = (Arena::start(builder, None).await?, format!("{count} provisioners"));
    arena.settle().await?;
    let watches = arena.sandbox.audit.requests(Mark::START, |request| {
        request.service().is_some() && request.verb == "watch" && request.resource != "leases"
    })?;
    table.add("Watches, Leases aside", &name, watches.len() as f64);
    let took = standalone::provision(&arena.sandbox, PROXIES).await?;
    table.add("Proxies a second", &name, f64::from(PROXIES) / took.as_secs_f64());
    arena.finish().await
}

async fn egress_replicas(args: &Args, count: usize, table: &mut Table) -> Result<()> {
    let arena = Arena::start(args.sandbox().replicas(Service::Egress, count), None).await?;
    let names = create_groups(&arena, 40).await?;
    let replicas = arena.sandbox.replicas(Service::Egress);
    let cpu = || of_each(&replicas, cpu_seconds);
    let before = cpu()?;
    fill(&arena, 800, &names).await?;
    let busiest = cpu()?.into_iter().zip(before).map(|(after, before)| after - before).fold(0.0, f64::max);
    table.add(
        "CPU of the busiest, 800 Services on 40 groups (s)",
        &format!("{count} egress replicas"),
        busiest,
    );
    arena.finish().await
}

async fn create_groups(arena: &Arena, count: usize) -> Result<Vec<String>> {
    let names: Vec<_> = (0..count).map(|number| format!("g{number}")).collect();
    futures::future::try_join_all(names.iter().map(|name| arena.sandbox.egress_group(name, 2))).await?;
    arena.settle().await?;
    Ok(names)
}

async fn fill(arena: &Arena, services: u16, groups: &[String]) -> Result<()> {
    let changes = arena.sandbox.kube.watch("Service", Some("default")).await?;
    let groups: Vec<_> = groups.iter().map(String::as_str).collect();
    tokio::try_join!(create(&arena.sandbox, services, &groups), all_ready(changes, services))?;
    arena.settle().await.map(drop)
}
