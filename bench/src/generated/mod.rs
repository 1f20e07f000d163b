//! The real services on a generated cluster whose API server costs next to nothing, to find their own limits.
//!
//! Three tenths of the objects are egress Services and their children. The rest are other Services and their
//! slices. The provisioner has no tailnet, and so runs as a shadow.

mod objects;
mod store;

use std::collections::HashSet;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use futures::StreamExt;
use serde_json::{Value, json};
use tailspan_bench::table::Table;
use tailspan_sandbox::usage::{cpu_seconds, of_all, peak_mib, pid};
use tailspan_sandbox::{DEADLINE, Json, NAMESPACE, Replica, Service, link_binaries};
use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use self::store::Store;

const SERVICES_PER_GROUP: u32 = 1000;
const QUIET: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub struct Args {
    /// The sizes of cluster to try
    #[arg(long, value_delimiter = ',', default_value = "10000,30000,100000", value_parser = clap::value_parser!(u32).range(100..=500_000))]
    objects: Vec<u32>,
}

pub async fn run(args: Args) -> Result<()> {
    let mut table = Table::default();
    for objects in args.objects {
        let name = format!("{objects} objects");
        measure(objects, |figure, sample| table.add(figure, &name, sample)).await?;
    }
    println!("{table}");
    Ok(())
}

async fn measure(size: u32, mut note: impl FnMut(&str, f64)) -> Result<()> {
    let (applications, services) = (size * 35 / 100, size / 10);
    let (store, folder) = (Store::default(), tempfile::tempdir()?);
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let replicas = replicas(folder.path(), &format!("http://{}", listener.local_addr()?))?;
    let _server = AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, store.router()).into_future()));
    let _proxies = AbortOnDropHandle::new(tokio::spawn(objects::run_proxies(store.clone())));
    let [watcher, egress, ..] = &replicas;
    // The provisioner tells clusters apart by this namespace, and does not start without it.
    store.put("namespaces", json!({"metadata": {"name": "kube-system"}}));
    (0..applications).for_each(|number| objects::add_application(&store, number));
    (0..services.div_ceil(SERVICES_PER_GROUP)).for_each(|number| objects::add_group(&store, number));
    for replica in &replicas {
        replica.start().await?;
    }

    let before = settle(&replicas).await?;
    note(
        "New egress Services to Ready, a second",
        f64::from(services) / add_services(&store, services).await?,
    );
    let after = settle(&replicas).await?;
    note("CPU of all four for each of them (ms)", (after - before) * 1000.0 / f64::from(services));
    note("Objects held", store.len() as f64);

    (0..applications).for_each(|number| objects::move_application(&store, number, 1));
    let busy = settle(&replicas).await? - after;
    note("CPU of all four for a change to another slice (µs)", busy * 1e6 / f64::from(applications));
    for replica in &replicas {
        note(&format!("Peak memory of {} (MiB)", replica.service().binary()), peak_mib(pid(replica)?)?);
    }

    for replica in [watcher, egress] {
        let (name, started) = (replica.service().binary(), Instant::now());
        replica.start().await?;
        note(&format!("Start of {name} to ready (s)"), started.elapsed().as_secs_f64());
        settle(&replicas).await?;
    }
    Ok(())
}

fn replicas(folder: &Path, url: &str) -> Result<[Replica; 4]> {
    link_binaries(folder)?;
    let kubeconfig = json!({
        "clusters": [{"name": "generated", "cluster": {"server": url}}],
        "contexts": [{"name": "generated", "context": {"cluster": "generated"}}],
        "current-context": "generated",
    });
    std::fs::write(folder.join("kubeconfig"), kubeconfig.to_string())?;
    let [watcher, egress, dns, provisioner] = Service::ALL.map(|service| {
        let program = folder.join(service.binary());
        Replica::new(service, program.clone(), program.with_extension("log"))
    });
    let replicas = [watcher?, egress?, dns?, provisioner?.env("TAILSPAN_SHADOW", true)];
    for replica in &replicas {
        replica
            .env("KUBECONFIG", folder.join("kubeconfig").display())
            .env("OPERATOR_NAMESPACE", NAMESPACE)
            .env("OPERATOR_LOGIN_SERVER", url)
            .env("TAILSPAN_INSECURE", true)
            .env("TAILSPAN_WATCHER", replicas[0].grpc_url());
    }
    Ok(replicas)
}

/// The seconds until all are Ready.
async fn add_services(store: &Store, count: u32) -> Result<f64> {
    let (mut changes, mut ready, started) = (store.watch("services"), HashSet::new(), Instant::now());
    (0..count).for_each(|number| objects::add_egress_service(store, number, number / SERVICES_PER_GROUP));
    while ready.len() < count as usize {
        let change = timeout(DEADLINE, changes.next()).await.ok().flatten();
        let text = change.with_context(|| format!("stalled at {} of {count}", ready.len()))?;
        if text.contains("ReadyToRouteTraffic") {
            ready.insert(serde_json::from_str::<Value>(&text)?.id());
        }
    }
    Ok(started.elapsed().as_secs_f64())
}

/// Waits until the services are idle, and gives the CPU seconds that they have used.
async fn settle(replicas: &[Replica]) -> Result<f64> {
    let used = || of_all(replicas, cpu_seconds);
    loop {
        let before = used()?;
        sleep(QUIET).await;
        if used()? - before < QUIET.as_secs_f64() / 20.0 {
            return used();
        }
    }
}
