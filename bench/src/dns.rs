//! How soon the nameserver answers with a proxy's new address, and how many queries it answers.

use std::net::Ipv4Addr;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::json;
use tailspan_sandbox::dns::Resolver;
use tailspan_sandbox::{DEADLINE, Sandbox, Service, eventually_within, program};
use tokio::net::UdpSocket;
use tokio::time::{sleep, timeout};

const LATENCY_BUDGET: Duration = Duration::from_millis(100);
const ROUNDS: usize = 3;

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u16).range(1..))]
    records: u16,
    /// Address changes to time, each begun as soon as the last one is answered
    #[arg(long, default_value_t = 500, value_parser = clap::value_parser!(u16).range(1..))]
    changes: u16,
    /// The length of each dnsperf run
    #[arg(long, default_value_t = 5)]
    seconds: u16,
}

pub async fn run(args: Args) -> Result<()> {
    program("dnsperf")?;
    let sandbox = Sandbox::builder().services(&[Service::Watcher, Service::Dns]).start().await?;
    let (replica, ours) = sandbox.nameserver()?;
    replica.start().await?;
    publish(&sandbox, args.records).await?;

    let ratio = throughput(&sandbox, &ours, &args).await?;
    let mut times = Vec::new();
    for change in 0..args.changes {
        times.push(time_change(&sandbox, &ours, change % args.records, address(2, change)).await?);
    }
    times.sort();
    let [p50, p99, max] = [50, 99, 100].map(|percent| times[(times.len() * percent).div_ceil(100) - 1]);
    println!("From an EndpointSlice change to the new answer: p50 {p50:.1?}, p99 {p99:.1?}, max {max:.1?}");

    sandbox.finish().await?;
    ensure!(p99 < LATENCY_BUDGET, "the budget for p99 is {LATENCY_BUDGET:?}");
    ensure!(ratio >= 1.0, "the nameserver should answer at least as many queries as CoreDNS");
    Ok(())
}

fn name(number: u16) -> String {
    format!("h{number}.tail1.ts.net")
}

fn address(network: u8, number: u16) -> Ipv4Addr {
    let [high, low] = number.to_be_bytes();
    Ipv4Addr::new(10, network, high, low)
}

async fn publish(sandbox: &Sandbox, records: u16) -> Result<()> {
    sandbox.dns_config().await?;
    let create = async |n| sandbox.bare_proxy(&format!("h{n}"), &name(n), &address(1, n).to_string()).await;
    stream::iter(0..records).map(create).buffer_unordered(8).try_collect::<()>().await?;
    eventually_within(DEADLINE * 5, "all records", async || {
        let found = sandbox.dns_records().await?["ip4"].as_object().map_or(0, |names| names.len());
        ensure!(found == usize::from(records), "there are {found}");
        Ok(())
    })
    .await?;
    sandbox.audit.settle(Duration::from_secs(2)).await.map(drop)
}

/// Ours over CoreDNS's. The two take turns, so that other load on the machine meets both.
async fn throughput(sandbox: &Sandbox, ours: &Resolver, args: &Args) -> Result<f64> {
    let lines = |line: fn(u16) -> String| (0..args.records).map(line).collect::<String>();
    let hosts = sandbox.write_file("hosts", lines(|n| format!("{} {}\n", address(1, n), name(n))))?;
    let queries = sandbox.write_file("queries", lines(|n| format!("{} A\n", name(n))))?;
    let coredns = sandbox.coredns(&format!("hosts {:?}", hosts.display().to_string()))?;
    let mut rates = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        for (server, rates) in [ours, &coredns].into_iter().zip(&mut rates) {
            server.wait_answers(&name(0), &[&address(1, 0).to_string()]).await?;
            rates.push(dnsperf(server, &queries, args.seconds).await?);
        }
    }
    let [ours, theirs] = rates.map(|mut rates| {
        rates.sort_by(f64::total_cmp);
        rates[ROUNDS / 2]
    });
    let (records, ratio) = (args.records, ours / theirs);
    println!(
        "{records} records: {ours:.0} queries a second, {ratio:.2} times CoreDNS's hosts plugin ({theirs:.0})"
    );
    Ok(ratio)
}

async fn dnsperf(server: &Resolver, queries: &Path, seconds: u16) -> Result<f64> {
    let mut command = tokio::process::Command::new(program("dnsperf")?);
    command.args(["-s", "127.0.0.1", "-p", &server.port.number().to_string(), "-l", &seconds.to_string()]);
    let report = String::from_utf8(command.arg("-d").arg(queries).kill_on_drop(true).output().await?.stdout)?;
    let field = |label| report.lines().find_map(|line| line.trim().strip_prefix(label)).map(str::trim);
    let all_answered = field("Response codes:").is_some_and(|c| c.starts_with("NOERROR") && !c.contains(','));
    ensure!(all_answered, "not every reply was NOERROR:\n{report}");
    Ok(field("Queries per second:").context("dnsperf gave no rate")?.parse()?)
}

/// The clock starts before the change is sent, so the API server's part counts too.
async fn time_change(
    sandbox: &Sandbox,
    server: &Resolver,
    number: u16,
    address: Ipv4Addr,
) -> Result<Duration> {
    let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    socket.connect(server.port.address()).await?;
    let (query, mut reply) = (query(&name(number)), [0; 512]);
    let (slice, patch) = (format!("h{number}-ipv4"), json!({"endpoints": [{"addresses": [address]}]}));

    let started = Instant::now();
    sandbox.kube.patch("EndpointSlice", &slice, patch).await?;
    loop {
        socket.send(&query).await?;
        let length = timeout(DEADLINE, socket.recv(&mut reply)).await??;
        // With one answer and no EDNS, a reply ends in the address.
        if reply[..length].ends_with(&address.octets()) {
            return Ok(started.elapsed());
        }
        ensure!(started.elapsed() < DEADLINE, "{} never changed", name(number));
        sleep(Duration::from_millis(1)).await;
    }
}

/// A query for type A. Starting `dig` would take longer than what is being timed.
fn query(name: &str) -> Vec<u8> {
    let labels = name.split('.').flat_map(|label| [label.len() as u8].into_iter().chain(label.bytes()));
    [0, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0].into_iter().chain(labels).chain([0, 0, 1, 0, 1]).collect()
}
