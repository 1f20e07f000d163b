//! The real services on a generated cluster whose API server costs next to nothing, to find their own limits.
//!
//! Three tenths of the objects are egress Services and their children. The rest are other Services and their
//! slices.

mod cluster;
mod objects;
pub mod shares;
mod store;

use std::time::Instant;

use anyhow::Result;
use tailspan_bench::table::Table;
use tailspan_sandbox::Service;
use tailspan_sandbox::usage::{peak_mib, pid};

use self::cluster::Cluster;

const SERVICES_PER_GROUP: u32 = 1000;
const CPU: &str = "CPU of all four for each new Service (ms)";

#[derive(clap::Args)]
pub struct Args {
    /// The sizes of cluster to try
    #[arg(long, value_delimiter = ',', default_value = "10000,30000,100000", value_parser = clap::value_parser!(u32).range(100..=500_000))]
    objects: Vec<u32>,
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
}

pub async fn run(args: Args) -> Result<()> {
    let (mut table, name) = (Table::default(), |objects: &u32| format!("{objects} objects"));
    for _ in 0..args.rounds {
        for objects in &args.objects {
            measure(*objects, |figure, sample| table.add(figure, &name(objects), sample)).await?;
        }
    }
    if let [first, .., last] = &args.objects[..] {
        table.headline(CPU, &name(last), &name(first));
    }
    println!("{table}");
    Ok(())
}

async fn measure(size: u32, mut note: impl FnMut(&str, f64)) -> Result<()> {
    let (applications, services) = (size * 35 / 100, size / 10);
    let mut cluster = Cluster::new().await?;
    let store = cluster.store.clone();
    (0..applications).for_each(|number| objects::add_application(&store, number));
    (0..services.div_ceil(SERVICES_PER_GROUP)).for_each(|number| objects::add_group(&store, number));
    for service in Service::ALL {
        cluster.start(service).await?;
    }

    let before = cluster.settle().await?;
    let took = cluster.add_services(services, |number| number / SERVICES_PER_GROUP).await?;
    note("New egress Services to Ready, a second", f64::from(services) / took);
    let after = cluster.settle().await?;
    note(CPU, (after - before) * 1000.0 / f64::from(services));
    note("Objects held", store.len() as f64);

    (0..applications).for_each(|number| objects::move_application(&store, number, 1));
    let busy = cluster.settle().await? - after;
    note("CPU of all four for a change to another slice (µs)", busy * 1e6 / f64::from(applications));
    for replica in &cluster.replicas {
        note(&format!("Peak memory of {} (MiB)", replica.service().binary()), peak_mib(pid(replica)?)?);
    }

    for replica in
        cluster.replicas.iter().filter(|it| [Service::Watcher, Service::Egress].contains(&it.service()))
    {
        let (name, started) = (replica.service().binary(), Instant::now());
        replica.start().await?;
        note(&format!("Start of {name} to ready (s)"), started.elapsed().as_secs_f64());
        cluster.settle().await?;
    }
    Ok(())
}
