//! Benchmarks that run Tailspan's real binaries in a sandbox.

mod compare;
mod dns;
mod egress;
mod generated;
mod proxies;
mod routes;
mod tracing;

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
    /// Creates many standalone proxies, with and without latency on the tailnet's API
    Proxies(proxies::Args),
    /// Compares the cost of an HTTPRoute among 1,000 and among 100, on ten Gateways
    Routes(routes::Args),
    /// Times a burst of egress Services with tracing off and on
    Tracing(tracing::Args),
}

#[tokio::main]
async fn main() -> Result<()> {
    match Benchmark::parse() {
        Benchmark::Compare(args) => compare::run(args).await,
        Benchmark::Dns(args) => dns::run(args).await,
        Benchmark::Egress(args) => egress::run(args).await,
        Benchmark::Generated(args) => generated::run(args).await,
        Benchmark::Proxies(args) => proxies::run(args).await,
        Benchmark::Routes(args) => routes::run(args).await,
        Benchmark::Tracing(args) => tracing::run(args).await,
    }
}
