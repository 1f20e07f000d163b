//! Tailspan beside itself: with more to do, and with more replicas to do it.

use anyhow::Result;
use tailspan_bench::table::Table;
use tailspan_sandbox::usage::{exact_cpu_seconds, of_each, resident_mib};
use tailspan_sandbox::{Mark, Service};

use super::contender::{Arena, RELEASE};
use super::{Args, standalone};
use crate::egress::{all_ready, create};

/// Low enough that the tailnet's limit binds, and not the API server.
const TAILNET_RATE: u32 = 2;
const BUSIEST: &str = "CPU of the busiest, on 40 groups (s)";

pub async fn growth(args: &Args, table: &mut Table) -> Result<()> {
    let few = args.services.unwrap_or(400);
    for _ in 0..args.rounds {
        for (services, groups) in [(few, 1), (few * 10, 1), (few, 10)] {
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
            egress_replicas(args, count, table).await?;
        }
    }
    table.headline(BUSIEST, "4 egress replicas", "1 egress replica");
    Ok(())
}

pub async fn provisioners(args: &Args, table: &mut Table) -> Result<()> {
    for _ in 0..args.rounds {
        for count in [1, 2, 4] {
            provisioner_replicas(args, count, table).await?;
        }
    }
    Ok(())
}

async fn provisioner_replicas(args: &Args, count: usize, table: &mut Table) -> Result<()> {
    let builder =
        args.sandbox().replicas(Service::Provisioner, count).env("TAILSPAN_TAILNET_RATE", TAILNET_RATE);
    let (arena, name) = (Arena::start(builder, None).await?, format!("{count} provisioners"));
    arena.settle().await?;
    let watches = arena.sandbox.audit.requests(Mark::START, |request| {
        request.service().is_some() && request.verb == "watch" && request.resource != "leases"
    })?;
    table.add("Watches, Leases aside", &name, watches.len() as f64);
    let proxies = args.proxies.unwrap_or(160);
    let took = standalone::provision(&arena.sandbox, proxies).await?;
    table.add("Proxies a second", &name, f64::from(proxies) / took.as_secs_f64());
    arena.finish().await
}

async fn egress_replicas(args: &Args, count: usize, table: &mut Table) -> Result<()> {
    let arena = Arena::start(args.sandbox().replicas(Service::Egress, count), None).await?;
    let names = create_groups(&arena, 40).await?;
    let replicas = arena.sandbox.replicas(Service::Egress);
    if count > 1 {
        tokio::time::sleep(RELEASE).await;
    }
    let cpu = || of_each(&replicas, exact_cpu_seconds);
    let before = cpu()?;
    fill(&arena, args.services.unwrap_or(800), &names).await?;
    let busiest = cpu()?.into_iter().zip(before).map(|(after, before)| after - before).fold(0.0, f64::max);
    table.add(BUSIEST, &format!("{count} egress replicas"), busiest);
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
