//! Times a new group egress Service from its apply to the first connection, on a real kubelet and kube-proxy.
//!
//! It takes the cluster suite's settings, and uses the stand-in proxy for both operators.

use std::net::IpAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Parser;
use futures::future::try_join_all;
use serde_json::{Value, json};
use tailspan_bench::table::Table;
use tailspan_bench::upstream::{self, Upstream};
use tailspan_cluster_tests::{APPS, Cluster, NAMESPACE, Peer, Probe, Settings};
use tailspan_sandbox::{Json, egress};

/// Applies are spread evenly over the kubelet's longest sync period, so that they meet every phase of it.
const SPREAD: Duration = Duration::from_secs(90);
const SAMPLES: u32 = 15;
const FIGURE: &str = "Apply to first connection (s)";
const PORT: u16 = 8080;

#[derive(Parser)]
struct Args {
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    upstream: Option<upstream::Args>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

struct Site {
    cluster: Cluster,
    peer: Peer,
    app: Probe,
}

#[tokio::main]
async fn main() -> Result<()> {
    let args = Args::parse();
    let cluster = Cluster::prepare(args.settings).await?;
    let (peer, app) = tokio::try_join!(cluster.join_peer(), cluster.start_probe("app"))?;
    let site = Site { cluster, peer, app };
    let mut table = Table::default();
    let outcome = compare(&site, args.upstream.as_ref(), &mut table).await;
    // Tailspan's figures stand even if the other operator fails afterwards.
    println!("{table}");
    if let Err(error) = outcome {
        eprintln!("{}", site.cluster.describe().await?);
        return Err(error);
    }
    site.cluster.clean_up().await
}

async fn compare(site: &Site, upstream: Option<&upstream::Args>, table: &mut Table) -> Result<()> {
    site.cluster.install(&site.peer.zone, &[]).await?;
    // Half a step later, so that the two take turns and neither delays the other's rules.
    let floor = async {
        tokio::time::sleep(SPREAD / SAMPLES / 2).await;
        sample(site, "floor", |name| plain_service(name, &site.peer.probe.address)).await
    };
    site.start_group("ours").await?;
    let (ours, floor) = tokio::try_join!(site.sample_group("ours"), floor)?;
    ours.into_iter().for_each(|time| table.add(FIGURE, "Tailspan", time));
    floor.into_iter().for_each(|time| table.add(FIGURE, "floor", time));
    table.headline(FIGURE, "Tailspan", "floor");

    if let Some(args) = upstream {
        site.remove_group("ours").await?;
        site.cluster.uninstall().await?;
        let folder = tempfile::tempdir()?;
        let _operator = start_upstream(&site.cluster, args, folder.path()).await?;
        site.start_group("theirs").await?;
        site.sample_group("theirs").await?.into_iter().for_each(|time| table.add(FIGURE, "upstream", time));
        site.remove_group("theirs").await?;
    }
    Ok(())
}

impl Site {
    async fn start_group(&self, name: &str) -> Result<()> {
        // The image exists only on the node.
        let container = json!({"imagePullPolicy": "IfNotPresent"});
        let pod = json!({"tailscaleContainer": container, "tailscaleInitContainer": container});
        let mut group = egress::group(name, 2);
        let class = json!({
            "apiVersion": group["apiVersion"],
            "kind": "ProxyClass",
            "metadata": {"name": name},
            "spec": {"statefulSet": {"pod": pod}},
        });
        group["spec"]["proxyClass"] = json!(name);
        self.cluster.kube.apply_json(&class).await?;
        self.cluster.kube.apply_json(&group).await?;
        self.cluster.wait_true("ProxyGroup", name, "ProxyGroupReady").await.map(drop)
    }

    async fn sample_group(&self, group: &str) -> Result<Vec<f64>> {
        let service =
            |name: &str| egress::service(&format!("{APPS}/{name}"), group, &self.peer.address, &[PORT]);
        sample(self, group, |name| vec![service(name)]).await
    }

    async fn remove_group(&self, group: &str) -> Result<()> {
        for number in 0..SAMPLES {
            let id = format!("{APPS}/{group}-{number}");
            self.cluster.kube.delete("Service", &id).await?;
            self.cluster.wait_gone("Service", &id).await?;
        }
        for kind in ["ProxyGroup", "ProxyClass"] {
            self.cluster.kube.delete(kind, group).await?;
            self.cluster.wait_gone(kind, group).await?;
        }
        Ok(())
    }
}

/// In seconds.
async fn sample(site: &Site, prefix: &str, manifests: impl Fn(&str) -> Vec<Value>) -> Result<Vec<f64>> {
    let one = async |number| {
        tokio::time::sleep(SPREAD / SAMPLES * number).await;
        let name = format!("{prefix}-{number}");
        let apply = async {
            for manifest in manifests(&name) {
                site.cluster.kube.create(&manifest).await?;
            }
            Ok(())
        };
        let took = site.app.time_first_answer(&format!("{name}:{PORT}"), &site.peer.probe, apply).await?;
        eprintln!("  {name}: {took:.2?}");
        anyhow::Ok(took.as_secs_f64())
    };
    try_join_all((0..SAMPLES).map(one)).await
}

/// What either operator has to make at the least.
fn plain_service(name: &str, endpoint: &str) -> Vec<Value> {
    let metadata = json!({"name": name, "namespace": APPS, "labels": {"kubernetes.io/service-name": name}});
    let ports = json!([{"port": PORT}]);
    let slice = json!({
        "apiVersion": "discovery.k8s.io/v1",
        "kind": "EndpointSlice",
        "metadata": metadata,
        "addressType": "IPv4",
        "ports": ports,
        "endpoints": [{"addresses": [endpoint]}],
    });
    vec![
        json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"ports": ports}}),
        slice,
    ]
}

/// As a process beside this one, which therefore has to run on the node.
async fn start_upstream(
    cluster: &Cluster,
    args: &upstream::Args,
    folder: &std::path::Path,
) -> Result<Upstream> {
    args.install(&cluster.kube, NAMESPACE).await?;
    for file in ["client_id", "client_secret"] {
        std::fs::write(folder.join(file), "stand-in")?;
    }
    let control = cluster.kube.get("Pod", &format!("{APPS}/control")).await?;
    let address = |field| control.str_at(field).parse::<IpAddr>().context("the control Pod has no address");
    let site = upstream::Site {
        kubeconfig: &cluster.settings.kubeconfig,
        namespace: NAMESPACE,
        folder,
        log: folder.join("log"),
        api: (address("/status/podIP")?, PORT).into(),
        host: address("/status/hostIP")?,
        proxy_image: Some(&cluster.proxy_image()),
    };
    Upstream::start(args, site).await
}
