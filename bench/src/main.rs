//! Benchmarks that run Tailspan's real binaries in a sandbox.

mod application;
mod compare;
mod dns;
mod egress;
mod generated;
mod mixed;
mod proxies;
mod routes;
mod tracing;
mod unrelated;

use anyhow::Result;
use clap::Parser;

/// Measures Tailspan against a throwaway Kubernetes control plane.
#[derive(Parser)]
#[command(name = "cargo bench-tailspan", bin_name = "cargo bench-tailspan")]
enum Benchmark {
    /// Compares Tailspan with Tailscale's operator, and with a client that only replays Tailspan's writes
    Compare(compare::Args),
    /// Times a changed address until it is answered, and compares queries a second with CoreDNS
    Dns(dns::Args),
    /// Takes many Services on one egress group to Ready, and counts the writes
    Egress(egress::Args),
    /// Drives the four services with up to 100,000 generated objects, and no control plane
    Generated(generated::Args),
    /// Runs every kind with TLS, tracing and the chart's replicas, and shows what each service uses
    Mixed(mixed::Args),
    /// Creates many standalone proxies, with and without latency on the tailnet's API
    Proxies(proxies::Args),
    /// Compares the cost of an HTTPRoute among 1,000 and among 100, on ten Gateways
    Routes(routes::Args),
    /// Compares the busiest of four egress replicas with a single one, and times a move of keys
    Shares(generated::shares::Args),
    /// Times a burst of egress Services with tracing off and on
    Tracing(tracing::Args),
    /// Compares each consumer's memory with 100,000 unrelated objects and with none
    Unrelated(unrelated::Args),
}

#[tokio::main]
async fn main() -> Result<()> {
    match Benchmark::parse() {
        Benchmark::Compare(args) => compare::run(args).await,
        Benchmark::Dns(args) => dns::run(args).await,
        Benchmark::Egress(args) => egress::run(args).await,
        Benchmark::Generated(args) => generated::run(args).await,
        Benchmark::Mixed(args) => mixed::run(args).await,
        Benchmark::Proxies(args) => proxies::run(args).await,
        Benchmark::Routes(args) => routes::run(args).await,
        Benchmark::Shares(args) => generated::shares::run(args).await,
        Benchmark::Tracing(args) => tracing::run(args).await,
        Benchmark::Unrelated(args) => unrelated::run(args).await,
    }
}
