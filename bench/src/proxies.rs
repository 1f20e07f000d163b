//! Many new standalone proxies, with and without latency on the tailnet's API.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::json;
use tailspan_sandbox::{Json, Sandbox, Service, eventually_within};

const PATIENCE: Duration = Duration::from_secs(600);

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u16).range(2..))]
    proxies: u16,
    /// Of each call to the tailnet's API, in milliseconds
    #[arg(long, default_value_t = 100)]
    latency: u64,
}

struct Outcome {
    /// Until every Service has its StatefulSet.
    took: Duration,
    /// The most keys that were asked for within one `window`.
    keys_at_once: usize,
    writes: usize,
}

pub async fn run(args: Args) -> Result<()> {
    let latency = Duration::from_millis(args.latency);
    let quick = provision(args.proxies, Duration::ZERO, latency).await?;
    let slow = provision(args.proxies, latency, latency).await?;
    let in_turn = latency * args.proxies.into();
    let added = slow.took.saturating_sub(quick.took);
    println!(
        "{} proxies: {:.1?} without latency, {:.1?} with {latency:?}",
        args.proxies, quick.took, slow.took
    );
    println!(
        "the ratio is {:.2}; one after another they would wait {in_turn:.1?} more",
        slow.took.div_duration_f64(quick.took)
    );
    println!("up to {} keys were minted at once", slow.keys_at_once);
    println!("{:.1} writes a proxy, Leases aside", slow.writes as f64 / f64::from(args.proxies));
    ensure!(slow.keys_at_once > 1 && added < in_turn / 2, "the proxies waited for one another");
    Ok(())
}

async fn provision(count: u16, latency: Duration, window: Duration) -> Result<Outcome> {
    let sandbox = Sandbox::builder().services(&[Service::Watcher, Service::Provisioner]).start().await?;
    let kube = &sandbox.kube;
    sandbox.tailnet.set_latency(latency);

    let provisioner = sandbox.replica(Service::Provisioner)?;
    provisioner.stop().await?;
    let create = async |number| {
        let metadata = json!({"name": format!("s{number}"), "annotations": {"tailscale.com/expose": "true"}});
        let spec = json!({"ports": [{"port": 80}]});
        kube.create(&json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec}))
            .await
            .map(drop)
    };
    stream::iter(0..count).map(create).buffer_unordered(8).try_collect::<()>().await?;

    let mut sets = kube.watch("StatefulSet", Some("tailscale")).await?;
    let (mark, mut made) = (sandbox.audit.mark()?, std::collections::BTreeSet::new());
    provisioner.start().await?;
    let started = Instant::now();
    eventually_within(PATIENCE, "a StatefulSet for each Service", async || {
        made.extend(sets.drain().into_iter().map(|change| change.object.id()));
        ensure!(made.len() == usize::from(count), "there are {}", made.len());
        Ok(())
    })
    .await?;
    let took = started.elapsed();

    let calls = sandbox.tailnet.calls();
    let minted: Vec<_> =
        calls.iter().filter(|call| call.path.ends_with("/keys")).map(|call| call.at).collect();
    let within_window =
        |start: &Instant| minted.iter().filter(|at| (*start..*start + window).contains(*at)).count();
    let keys_at_once = minted.iter().map(within_window).max().unwrap_or(0);
    let writes = sandbox.audit.writes(mark)?.len();
    sandbox.finish().await?;
    Ok(Outcome { took, keys_at_once, writes })
}
