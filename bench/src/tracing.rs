//! What tracing every change costs: the egress benchmark's burst in two sandboxes, of which one traces.
//!
//! They run at the same time, since a machine's speed drifts by more between runs than tracing costs. The
//! burst keeps every core busy, so its time is in proportion to the CPU that it takes in all.

use anyhow::Result;
use tailspan_bench::table::Table;
use tailspan_sandbox::usage::{control_plane_seconds, cpu_seconds, of_all};
use tailspan_sandbox::{Refresh, Sandbox};

use crate::egress::{all_ready, create};

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u16).range(1..))]
    services: u16,
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
}

pub async fn run(args: Args) -> Result<()> {
    let mut table = Table::default();
    for _ in 0..args.rounds {
        let (off, on) = tokio::try_join!(start(false), start(true))?;
        let (without, with) = tokio::try_join!(burst(&off, args.services), burst(&on, args.services))?;
        table.add("CPU of the services", "on over off", with.services / without.services);
        table.add("CPU with the control plane's", "on over off", with.total / without.total);
        tokio::try_join!(off.finish(), on.finish())?;
    }
    println!("{table}");
    Ok(())
}

async fn start(traces: bool) -> Result<Sandbox> {
    // The default delay, and not the sandbox's short one.
    let builder = Sandbox::builder().env("OTEL_SDK_DISABLED", !traces).env("OTEL_BSP_SCHEDULE_DELAY", 1000);
    let sandbox = builder.refresh(Refresh::OnPodUpdatePaced).start().await?;
    sandbox.egress_group("out", 2).await?;
    Ok(sandbox)
}

struct CpuSeconds {
    services: f64,
    total: f64,
}

async fn burst(sandbox: &Sandbox, services: u16) -> Result<CpuSeconds> {
    let changes = sandbox.kube.watch("Service", Some("default")).await?;
    let before = used(sandbox)?;
    tokio::try_join!(create(sandbox, services, &["out"]), all_ready(changes, services))?;
    let after = used(sandbox)?;
    Ok(CpuSeconds { services: after.services - before.services, total: after.total - before.total })
}

fn used(sandbox: &Sandbox) -> Result<CpuSeconds> {
    let services = of_all(&sandbox.all_replicas(), cpu_seconds)?;
    Ok(CpuSeconds { services, total: services + control_plane_seconds(sandbox)? })
}
