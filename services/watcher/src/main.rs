use std::process::ExitCode;

use clap::Parser;

/// Streams normalized cluster events to Tailspan's other services.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(flatten)]
    watcher: tailspan_watcher::Args,
    #[command(flatten)]
    telemetry: tailspan_telemetry::Args,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    tailspan_telemetry::run(tailspan_watcher::NAME, "stable", cli.telemetry, |process| {
        tailspan_watcher::run(cli.watcher, process)
    })
}
