//! Runs each workload on fresh control planes, with the contenders taking turns, and prints the ratios.

mod args;
mod burst;
pub mod contender;
mod floor;
mod scaling;
mod standalone;
mod stream;

use anyhow::Result;
use tailspan_bench::table::Table;
use tailspan_bench::upstream;

pub use self::args::Args;
use self::args::Workload;

pub async fn run(args: Args) -> Result<()> {
    match &args.contenders.upstream {
        Some(_) => upstream::check_seal()?,
        None => eprintln!("No --upstream was given, so only the floor is compared."),
    }
    let all = <Workload as clap::ValueEnum>::value_variants();
    for workload in
        all.iter().filter(|workload| args.workloads.is_empty() || args.workloads.contains(workload))
    {
        let mut table = Table::default();
        match workload {
            Workload::Burst => burst::run(&args, &mut table).await?,
            Workload::Standalone => standalone::run(&args, &mut table).await?,
            Workload::Stream => stream::run(&args, &mut table).await?,
            Workload::Growth => scaling::growth(&args, &mut table).await?,
            Workload::Provisioners => scaling::provisioners(&args, &mut table).await?,
            Workload::Replicas => scaling::replicas(&args, &mut table).await?,
        }
        println!("{table}");
    }
    Ok(())
}
