//! What the busiest of four egress replicas uses beside a single one, and what a move of keys costs.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use futures::StreamExt;
use serde_json::{Value, json};
use tailspan_bench::table::Table;
use tailspan_sandbox::usage::{Usage, exact_cpu_seconds, heap_mib, of_each, resident_mib};
use tailspan_sandbox::{DEADLINE, Json, Replica, Service};
use tokio::time::{sleep, timeout};

use super::cluster::Cluster;
use super::objects;
use super::store::Store;
use crate::compare::contender::RELEASE;

const GROUPS: u32 = 40;
const ONE: &str = "1 replica";
const FOUR: &str = "busiest of 4";
const FIGURES: [(&str, Usage); 3] = [
    ("Memory of egress above idle (MiB)", resident_mib),
    ("Heap and stacks in that (MiB)", heap_mib),
    ("CPU of egress (s)", exact_cpu_seconds),
];
/// Longer than a hand-over, and than the pauses between the refreshes of a Pod.
const QUIET: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
pub struct Args {
    /// Spread evenly over 40 groups
    #[arg(long, default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(i64::from(GROUPS)..=50_000))]
    services: u32,
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
}

pub async fn run(args: Args) -> Result<()> {
    let mut table = Table::default();
    for _ in 0..args.rounds {
        let (one, four) = tokio::try_join!(start(1), start(4))?;
        // As the replicas came, each had other groups for a moment.
        sleep(RELEASE).await;
        fill(&one, args.services, ONE, &mut table).await?;
        drop(one);
        fill(&four, args.services, FOUR, &mut table).await?;
        moves(&four, &mut table).await?;
    }
    for (figure, _) in FIGURES {
        table.headline(figure, FOUR, ONE);
    }
    println!("{table}");
    Ok(())
}

async fn start(replicas: usize) -> Result<Cluster> {
    let mut cluster = Cluster::new().await?;
    (0..GROUPS).for_each(|number| objects::add_group(&cluster.store, number));
    cluster.start(Service::Watcher).await?;
    for _ in 0..replicas {
        cluster.start(Service::Egress).await?;
    }
    Ok(cluster)
}

fn egress(cluster: &Cluster) -> &[Replica] {
    &cluster.replicas[1..]
}

/// Each figure is that of the replica in which it grew most.
async fn fill(cluster: &Cluster, services: u32, name: &str, table: &mut Table) -> Result<()> {
    let read =
        || FIGURES.iter().map(|(_, usage)| of_each(egress(cluster), *usage)).collect::<Result<Vec<_>>>();
    let idle = read()?;
    cluster.add_services(services, |number| number % GROUPS).await?;
    cluster.settle().await?;
    for (((figure, _), before), after) in FIGURES.iter().zip(idle).zip(read()?) {
        let growth = after.iter().zip(before).map(|(after, before)| after - before);
        table.add(figure, name, growth.fold(0.0, f64::max));
    }
    let mut most = 0.0;
    for replica in egress(cluster) {
        most = replica.metric("tailspan_objects_owned", &[]).await?.max(most);
    }
    table.add("Services owned", name, most);
    Ok(())
}

/// One replica leaves and comes back amid edits, and then another with nothing else going on.
async fn moves(cluster: &Cluster, table: &mut Table) -> Result<()> {
    const SERVED: &str = "From the Lease's change until an edit on each group is served (s)";
    const WRITES: &str = "Writes that a move causes";
    const LEAVES: &str = "a replica leaves";
    const JOINS: &str = "a replica joins";
    let (store, first, second) = (&cluster.store, &egress(cluster)[0], &egress(cluster)[1]);

    rest(store).await;
    let (took, _) = tokio::try_join!(edit_on_roster_change(store, 1), first.stop())?;
    table.add(SERVED, LEAVES, took);
    rest(store).await;
    let (took, _) = tokio::try_join!(edit_on_roster_change(store, 2), first.start())?;
    table.add(SERVED, JOINS, took);

    let before = rest(store).await;
    second.stop().await?;
    let between = rest(store).await;
    table.add(WRITES, LEAVES, (between - before) as f64);
    second.start().await?;
    table.add(WRITES, JOINS, (rest(store).await - between) as f64);
    Ok(())
}

/// Waits until the services write no more, and gives the count of their writes.
async fn rest(store: &Store) -> usize {
    loop {
        let before = store.writes();
        sleep(QUIET).await;
        if store.writes() == before {
            return before;
        }
    }
}

/// Notes the Leases. The future waits until one comes or goes, changes the target of a Service on every group, and
/// gives the seconds until each group's configuration has it. The groups that moved are the last.
fn edit_on_roster_change(store: &Store, wave: u8) -> impl Future<Output = Result<f64>> {
    let (mut leases, known) = (store.watch("leases"), store.ids("leases"));
    async move {
        loop {
            let change = timeout(DEADLINE, leases.next()).await?.context("the store has gone")?;
            if change.is_deletion || !known.contains(&serde_json::from_str::<Value>(&change.text)?.id()) {
                break;
            }
        }
        let (mut configs, started) = (store.watch("configmaps"), Instant::now());
        let target = format!("100.127.0.{wave}");
        for number in 0..GROUPS {
            let patch = json!({"metadata": {"annotations": {"tailscale.com/tailnet-ip": target}}});
            store.patch("services", &format!("default/s{number}"), patch).map_err(|code| anyhow!(code))?;
        }
        let mut served = HashSet::new();
        while served.len() < GROUPS as usize {
            let change = timeout(DEADLINE, configs.next()).await.ok().flatten();
            let change = change.with_context(|| format!("{} groups serve the edit", served.len()))?;
            let config: Value = serde_json::from_str(&change.text)?;
            if config.data("egress-services").is_some_and(|entries| entries.contains(&target)) {
                served.insert(config.id());
            }
        }
        Ok(started.elapsed().as_secs_f64())
    }
}
