//! Benchmarks that run Tailspan's real binaries in a sandbox.

mod egress;

use anyhow::Result;
use clap::Parser;

/// Measures Tailspan against a throwaway Kubernetes control plane.
#[derive(Parser)]
#[command(name = "cargo bench-tailspan", bin_name = "cargo bench-tailspan")]
enum Benchmark {
    /// Takes many Services on one egress group to Ready, and counts the writes
    Egress(egress::Args),
}

#[tokio::main]
async fn main() -> Result<()> {
    match Benchmark::parse() {
        Benchmark::Egress(args) => egress::run(args).await,
    }
}
