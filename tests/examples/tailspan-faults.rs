//! The long parts of the fault suite.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use tailspan_sandbox::Tailnet;
use tailspan_sandbox::faults::{
    LEASE, LONG_LEASE, Rig, World, a_backup_is_restored_into_a_second_cluster, crash_after_write, incidents,
    run_seed, selections, soak,
};

/// Runs Tailspan under faults, against a throwaway Kubernetes control plane.
#[derive(Parser)]
#[command(name = "cargo faults", bin_name = "cargo faults")]
struct Cli {
    #[command(subcommand)]
    suite: Suite,
    /// Use the scenarios with ingress groups and an API server proxy
    #[arg(long, global = true)]
    served: bool,
    /// Use the scenarios with two tailnets, Recorders, a PeerRelay and a ProxyGroupPolicy
    #[arg(long, global = true, conflicts_with = "served")]
    tailnets: bool,
    /// Use the scenarios with userspace mode, outbound proxies, and kept, ephemeral and inherited devices
    #[arg(long, global = true, conflicts_with_all = ["served", "tailnets"])]
    unprivileged: bool,
    /// Use the scenarios with Gateways, TenantPolicies and egress that is limited to namespaces
    #[arg(long, global = true, conflicts_with_all = ["served", "tailnets", "unprivileged"])]
    teams: bool,
    /// Use the scenarios in which edits name backends and groups that no plan has read
    #[arg(long, global = true, conflicts_with_all = ["served", "tailnets", "unprivileged", "teams"])]
    wired: bool,
    /// Seconds for which Leases last in sweeps, seeds and selections; raise it on a busy machine
    #[arg(long, global = true, default_value_t = LEASE.as_secs(), value_parser = clap::value_parser!(u64).range(2..=30))]
    lease: u64,
}

#[derive(clap::Subcommand)]
enum Suite {
    /// Crashes each service after each write of each main scenario
    Sweep {
        /// The write to begin with
        #[arg(long, default_value_t = 1)]
        from: usize,
    },
    /// Runs seeded mixes of faults and users' actions
    Seeds {
        /// The seed to begin with
        #[arg(long, default_value_t = 0)]
        from: u64,
        #[arg(long, default_value_t = 100)]
        count: usize,
        /// Also take down the control server, a node and a device in each
        #[arg(long)]
        incidents: bool,
    },
    /// Runs incidents outside Tailspan, each in a sandbox of its own
    Incidents {
        /// Which ones [default: all]
        names: Vec<Incident>,
    },
    /// Moves keys and makes plans read new objects while the watcher is paused or restarts
    Selections,
    /// Churns every kind with a fault each minute, and checks that memory, open files and tasks stay level
    Soak {
        /// How long the churn lasts
        #[arg(long, default_value_t = 60, value_parser = clap::value_parser!(u32).range(2..))]
        minutes: u32,
    },
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Incident {
    ControlDown,
    ForgedIds,
    ReusedIds,
    DeadNodes,
    Console,
    Narrowing,
    Closing,
    Restore,
}

#[tokio::main]
async fn main() -> Result<()> {
    let Cli { suite, served, tailnets, unprivileged, teams, wired, lease } = Cli::parse();
    let cycle: &[World] = match (served, tailnets, unprivileged, teams) {
        (true, ..) => &World::SERVED_CYCLE,
        (_, true, ..) => &World::TAILNETS_CYCLE,
        (.., true, _) => &World::UNPRIVILEGED_CYCLE,
        (.., true) => &World::TEAMS_CYCLE,
        _ if wired => &World::WIRED_CYCLE,
        _ => &World::CYCLE,
    };
    let setup = Setup { cycle, lease: Duration::from_secs(lease) };
    match suite {
        Suite::Sweep { from } => sweep(setup, from).await,
        Suite::Seeds { from, count, incidents } => seeds(setup, from, count, incidents).await,
        Suite::Incidents { names } if names.is_empty() => run_incidents(Incident::value_variants()).await,
        Suite::Incidents { names } => run_incidents(&names).await,
        Suite::Selections => run_selections(setup.lease).await,
        Suite::Soak { minutes } => soak(minutes).await,
    }
}

#[derive(Clone, Copy)]
struct Setup {
    cycle: &'static [World],
    lease: Duration,
}

async fn start(Setup { cycle, lease }: Setup, replicas: usize) -> Result<Rig> {
    Rig::start_for(cycle, replicas, lease).await
}

async fn sweep(setup: Setup, from: usize) -> Result<()> {
    let mut rig = start(setup, 1).await?;
    let mut total = 0;
    for write in from.. {
        let started = Instant::now();
        let crashes = crash_after_write(&mut rig, write).await?;
        if crashes.is_empty() {
            break;
        }
        println!("write {write}: recovered in {:.0?} from {crashes:?}", started.elapsed());
        total += crashes.len();
    }
    println!("Recovered from all {total} crashes.");
    rig.finish().await
}

async fn seeds(setup: Setup, from: u64, count: usize, has_incidents: bool) -> Result<()> {
    let mut rig = start(setup, 2).await?;
    let mut failed = Vec::new();
    for seed in (from..=u64::MAX).take(count) {
        let started = Instant::now();
        rig.has_incidents = has_incidents;
        match run_seed(&mut rig, seed).await {
            Ok(()) => println!("seed {seed}: passed in {:.0?}", started.elapsed()),
            Err(error) => {
                println!("seed {seed}: FAILED: {error:?}");
                failed.push(seed);
                drop(rig);
                rig = start(setup, 2).await?;
            }
        }
    }
    println!("{} of {count} seeds passed.", count - failed.len());
    rig.finish().await?;
    ensure!(failed.is_empty(), "these seeds failed: {failed:?}");
    Ok(())
}

async fn run_selections(lease: Duration) -> Result<()> {
    let mut rig = Rig::start_for(&World::WIRED_CYCLE, 2, lease).await?;
    selections::keys_move_while_the_watcher_restarts(&mut rig).await?;
    println!("Moves of keys wrote nothing.");
    selections::plans_read_what_was_never_sent(&mut rig).await?;
    println!("First reads lost nothing.");
    rig.finish().await
}

async fn run_incidents(incidents: &[Incident]) -> Result<()> {
    let mut failed = Vec::new();
    for &incident in incidents {
        let started = Instant::now();
        match run_incident(incident).await {
            Ok(()) => println!("{incident:?}: passed in {:.0?}", started.elapsed()),
            Err(error) => {
                println!("{incident:?}: FAILED: {error:?}");
                failed.push(incident);
            }
        }
    }
    ensure!(failed.is_empty(), "these incidents failed: {failed:?}");
    Ok(())
}

async fn run_incident(incident: Incident) -> Result<()> {
    let mut rig = match incident {
        Incident::ReusedIds => Rig::start_on(Tailnet::start_headscale().await?).await?,
        Incident::Closing => Rig::start_for(&World::UNPRIVILEGED_CYCLE, 1, LONG_LEASE).await?,
        _ => Rig::start_on(Tailnet::start().await?).await?,
    };
    match incident {
        Incident::ControlDown => incidents::the_control_server_is_down_when_proxies_start(&mut rig).await?,
        Incident::ForgedIds => incidents::proxies_forge_their_device_ids(&mut rig).await?,
        Incident::ReusedIds => incidents::a_rebuilt_control_server_reuses_device_ids(&mut rig).await?,
        Incident::DeadNodes => incidents::nodes_die(&mut rig).await?,
        Incident::Console => incidents::an_administrator_edits_the_tailnet(&mut rig).await?,
        Incident::Narrowing => incidents::exposure_is_narrowed_by_faulty_edits(&mut rig).await?,
        Incident::Closing => incidents::unprivileged_proxies_are_narrowed_by_faulty_edits(&mut rig).await?,
        Incident::Restore => return a_backup_is_restored_into_a_second_cluster(rig).await,
    }
    rig.finish().await
}
