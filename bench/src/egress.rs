//! Many Services on one egress group: single-stack, two proxies, targets by address.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use tailspan_sandbox::audit::Request;
use tailspan_sandbox::egress::{READY, service};
use tailspan_sandbox::kube::Watch;
use tailspan_sandbox::usage::{control_plane_seconds, cpu_seconds, peak_mib, pid};
use tailspan_sandbox::{Json, Refresh, Sandbox, Service};

const WRITE_BUDGET: f64 = 7.0;
/// Tailscale's operator works through a whole burst before it turns to the next Service.
const STALL: Duration = Duration::from_secs(900);

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u16).range(1..))]
    services: u16,
}

pub async fn run(args: Args) -> Result<()> {
    let sandbox = Sandbox::builder().refresh(Refresh::OnPodUpdatePaced).start().await?;
    sandbox.egress_group("out", 2).await?;
    let mark = sandbox.audit.settle(Duration::from_secs(2)).await?;

    let changes = sandbox.kube.watch("Service", Some("default")).await?;
    let (started, control_plane) = (Instant::now(), control_plane_seconds(&sandbox)?);
    let (created, ()) =
        tokio::try_join!(create(&sandbox, args.services, &["out"]), all_ready(changes, args.services))?;
    let (ready, control_plane) = (started.elapsed(), control_plane_seconds(&sandbox)? - control_plane);
    sandbox.audit.settle(Duration::from_secs(3)).await?;

    let writes = sandbox.audit.writes(mark)?;
    let writes: Vec<_> = writes.into_iter().filter(|write| write.resource != "events").collect();
    let reads = sandbox.audit.requests(mark, |r| r.service().is_some() && r.verb == "get")?;
    let each = |count: usize| count as f64 / f64::from(args.services);
    println!("{} Services: created in {created:.1?}, all Ready after {ready:.1?}", args.services);
    println!(
        "{:.2} writes and {:.2} reads a Service, Leases and Events aside",
        each(writes.len()),
        each(reads.len())
    );
    for (kind, count) in tally(&writes) {
        println!("{count:>7}  {kind}");
    }
    for service in Service::ALL {
        let pid = pid(&sandbox.replica(service)?)?;
        let (cpu, peak) = (cpu_seconds(pid)?, peak_mib(pid)?);
        println!("{:<20} {cpu:.2} s of CPU, peak memory {peak:.0} MiB", service.binary());
    }
    println!("{:<20} {control_plane:.2} s of CPU", "the control plane");
    sandbox.finish().await?;
    ensure!(each(writes.len()) <= WRITE_BUDGET, "the budget is {WRITE_BUDGET} writes a Service");
    Ok(())
}

/// Spreads the Services evenly over `groups`.
pub async fn create(sandbox: &Sandbox, count: u16, groups: &[&str]) -> Result<Duration> {
    let started = Instant::now();
    let create = async |number: u16| {
        let target = format!("100.64.{}.{}", number / 250, number % 250 + 1);
        let group = groups[usize::from(number) % groups.len()];
        sandbox.kube.create(&service(&format!("s{number}"), group, &target, &[443])).await.map(drop)
    };
    stream::iter(0..count).map(create).buffer_unordered(8).try_collect::<()>().await?;
    Ok(started.elapsed())
}

pub async fn all_ready(changes: Watch, count: u16) -> Result<()> {
    count_objects(changes, count, |service| service.condition(READY)["reason"] == "ReadyToRouteTraffic").await
}

/// Waits until `count` objects are `done` at once.
pub async fn count_objects(
    mut changes: Watch,
    count: u16,
    done: impl Fn(&serde_json::Value) -> bool,
) -> Result<()> {
    let mut ready = BTreeSet::new();
    while ready.len() < count.into() {
        let change = tokio::time::timeout(STALL, changes.next()).await.ok().flatten();
        let object = change.with_context(|| format!("stalled at {} of {count}", ready.len()))?.object;
        if done(&object) {
            ready.insert(object.id());
        } else {
            ready.remove(&object.id());
        }
    }
    Ok(())
}

fn tally(writes: &[Request]) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for write in writes {
        let resource = format!("{}/{}", write.resource, write.subresource);
        *counts
            .entry(format!("{} {} {}", write.verb, resource.trim_end_matches('/'), write.code))
            .or_default() += 1;
    }
    counts
}
