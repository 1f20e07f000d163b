//! The `tailspan` command. It talks only to Kubernetes, so it works while the services are down.

mod check;
mod cluster;
mod explain;
mod migrate;
mod output;
mod plans;
mod status;
mod traces;
mod uninstall;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::output::Format;

/// Shows what Tailspan manages, and why something is not ready.
#[derive(Parser)]
#[command(name = "tailspan", version)]
#[command(
    after_help = "Exit status: 0 if all is well, 1 if not ready or not valid, 2 if the command could not run."
)]
struct Args {
    #[command(subcommand)]
    command: Command,
    /// The output format
    #[arg(short, long, global = true, env = "TAILSPAN_OUTPUT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    cluster: cluster::Args,
}

#[derive(Subcommand)]
enum Command {
    /// List Tailspan's replicas, and everything that they manage
    Status,
    /// Show each step from an object to working traffic, and the first that is not done
    Explain(explain::Args),
    /// Validate manifests without a cluster
    Check(check::Args),
    /// Take over from the Tailscale operator, or go back to it. A dry run without --apply
    Migrate(migrate::Args),
    /// Prepare for `helm uninstall`, keeping the proxies or removing everything. A dry run without --apply
    Uninstall(uninstall::Args),
    /// Print the CustomResourceDefinitions
    Crds,
    /// Print a shell's completion script
    #[command(alias = "completion")]
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    match run(Args::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            let _ = writeln!(
                io::stderr(),
                "tailspan: {}",
                output::printable(&tailspan_telemetry::one_line(&error))
            );
            ExitCode::from(2)
        }
    }
}

/// Returns whether all is well.
#[tokio::main(flavor = "current_thread")]
async fn run(Args { command, output, cluster }: Args) -> anyhow::Result<bool> {
    match command {
        Command::Status => output.print(&status::run(&cluster).await?),
        Command::Explain(args) => output.print(&explain::run(&args, &cluster).await?),
        Command::Check(args) => output.print(&check::run(&args)?),
        Command::Migrate(args) => migrate::run(&args, &cluster, output).await,
        Command::Uninstall(args) => uninstall::run(&args, &cluster, output).await,
        Command::Crds => output::write(&crds(output)?).map(|()| true),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Args::command(), "tailspan", &mut script);
            output::write(&String::from_utf8(script)?).map(|()| true)
        }
    }
}

fn crds(format: Format) -> anyhow::Result<String> {
    let crds = tailspan_resources::crds();
    match format {
        Format::Json => {
            Ok(format!("{:#}\n", serde_json::json!({"apiVersion": "v1", "kind": "List", "items": crds})))
        }
        Format::Text => {
            crds.iter().map(|crd| Ok(format!("---\n{}", serde_saphyr::to_string(crd)?))).collect()
        }
    }
}

#[test]
fn the_flags_are_consistent() {
    Args::command().debug_assert();
}
