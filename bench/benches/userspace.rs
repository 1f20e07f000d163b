//! Throughput and connection rate of real proxies in userspace mode, beside kernel mode.
//!
//! It takes the cluster suite's settings, with a real proxy image. The paths take turns, in an order that is
//! reversed each round, so that a machine whose speed drifts favours none.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use tailspan_bench::table::Table;
use tailspan_cluster_tests::{APPS, Cluster, NAMESPACE, PATIENCE, Peer, Probe, Settings, output};
use tailspan_sandbox::{Json, egress, eventually_within};

const MODES: [&str; 2] = ["kernel", "userspace"];
const FIGURES: [(&str, &str); 3] = [
    ("download", "download (Mbit/s)"),
    ("upload", "upload (Mbit/s)"),
    ("connections", "connections a second"),
];

#[derive(Parser)]
struct Args {
    #[command(flatten)]
    settings: Settings,
    #[arg(long, default_value_t = 7)]
    rounds: usize,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

struct Path {
    kind: &'static str,
    mode: &'static str,
    from: Probe,
    target: String,
}

#[tokio::main]
async fn main() -> Result<()> {
    let Args { settings, rounds, .. } = Args::parse();
    Cluster::run(settings, async |cluster| {
        // A peer in userspace mode would be the slowest part of every path.
        let (peer, app) = tokio::try_join!(cluster.join_with_tun("laptop"), cluster.start_probe("app"))?;
        cluster.install(&peer.zone, &[]).await?;
        let paths = start_paths(cluster, &peer, &app).await?;
        for device in cluster.devices().await?.values() {
            wait_direct(cluster, &peer, device.ipv4()).await?;
        }

        measure(paths, rounds).await
    })
    .await
}

async fn measure(mut paths: Vec<Path>, rounds: usize) -> Result<()> {
    let (mut figures, mut ratios) = (Table::default(), Table::default());
    for _ in 0..rounds {
        let mut round = BTreeMap::<String, BTreeMap<&str, f64>>::new();
        for Path { kind, mode, from, target } in &paths {
            let speed = from.speed(target).await.with_context(|| format!("{kind}, {mode}"))?;
            for (key, figure) in FIGURES {
                let (figure, sample) =
                    (format!("{kind}, {figure}"), speed[key].as_f64().context("no figure")?);
                figures.add(&figure, mode, sample);
                round.entry(figure).or_default().insert(*mode, sample);
            }
        }
        // Two samples that are seconds apart have met much the same machine.
        for (figure, samples) in &round {
            if let [Some(kernel), Some(userspace)] = MODES.map(|mode| samples.get(mode)) {
                ratios.add(figure, "userspace over kernel", userspace / kernel);
            }
        }
        paths.reverse();
    }
    print!("{figures}\n{ratios}");
    Ok(())
}

async fn start_paths(cluster: &Cluster, peer: &Peer, app: &Probe) -> Result<Vec<Path>> {
    for mode in MODES {
        let service = cluster.kube.apply(&exposed_service(mode)).await?;
        let address = service.first().context("no Service")?.str_at("/spec/clusterIP");
        cluster.kube.apply(&connector(mode, address)).await?;
    }
    cluster.kube.apply(&groups()).await?;
    cluster
        .kube
        .apply_json(&egress::service(&format!("{APPS}/out"), "egress", &peer.address, &[8080]))
        .await?;

    let mut paths = Vec::new();
    for mode in MODES {
        let (id, router) = (format!("{APPS}/{mode}"), format!("router-{mode}"));
        let exposed = format!("{}:80", cluster.device_of(&id).await?.ipv4());
        let routed = format!("{}:80", cluster.kube.get("Service", &id).await?.str_at("/spec/clusterIP"));
        for (kind, parent, target) in [("Exposed Service", id, exposed), ("Connector", router, routed)] {
            peer.probe.reaches_as(&cluster.proxy_address(&parent).await?, &target, app).await?;
            paths.push(Path { kind, mode, from: peer.probe.clone(), target });
        }
    }
    // By address, so that no connection waits for DNS.
    cluster.wait_true("Service", &format!("{APPS}/out"), egress::READY).await?;
    let forwarded = cluster.kube.wait_child("Service", &format!("{APPS}/out")).await?;
    let outbound = cluster.wait_for("Service", &format!("{NAMESPACE}/socks-outbound"), |_| true).await?;
    let socks = app.via(&format!("socks5://{}:1080", outbound.str_at("/spec/clusterIP")));
    let ways_out = [(app.clone(), forwarded.str_at("/spec/clusterIP")), (socks, &peer.address)];
    for (mode, (from, host)) in MODES.into_iter().zip(ways_out) {
        let target = format!("{host}:8080");
        from.reaches(&target, &peer.probe).await?;
        paths.push(Path { kind: "Egress", mode, from, target });
    }
    paths.sort_by_key(|path| path.kind);
    // What the probes themselves can do.
    let target = format!("{}:8080", app.address);
    paths.push(Path { kind: "Pod to Pod", mode: "no proxy", from: peer.probe.clone(), target });
    Ok(paths)
}

/// A relayed path would measure the relay.
async fn wait_direct(cluster: &Cluster, peer: &Peer, address: &str) -> Result<()> {
    eventually_within(PATIENCE, &format!("a direct path to {address}"), async || {
        let exec = ["-n", APPS, "exec", &peer.probe.name, "-c", "tailscale", "--"];
        let ping = ["tailscale", "--socket=/tmp/tailscaled.sock", "ping", "-c=1", address];
        let said = output(cluster.kubectl()?.args(exec).args(ping)).await?;
        ensure!(said.starts_with("pong") && !said.contains("DERP"), "{said}");
        Ok(())
    })
    .await
}

fn annotation(mode: &str) -> String {
    format!("tailspan.io/userspace: '{}'", mode == "userspace")
}

fn exposed_service(mode: &str) -> String {
    let mode_annotation = annotation(mode);
    format!(
        "
apiVersion: v1
kind: Service
metadata: {{name: {mode}, namespace: {APPS}, annotations: {{tailscale.com/expose: 'true', {mode_annotation}}}}}
spec: {{selector: {{app: app}}, ports: [{{port: 80, targetPort: 8080}}]}}
"
    )
}

fn connector(mode: &str, address: &str) -> String {
    let mode_annotation = annotation(mode);
    format!(
        "
apiVersion: tailscale.com/v1alpha1
kind: Connector
metadata: {{name: router-{mode}, annotations: {{{mode_annotation}}}}}
spec: {{subnetRouter: {{advertiseRoutes: [{address}/32]}}}}
"
    )
}

fn groups() -> String {
    format!(
        "
apiVersion: tailscale.com/v1alpha1
kind: ProxyGroup
metadata: {{name: egress}}
spec: {{type: egress, replicas: 1}}
---
apiVersion: tailscale.com/v1alpha1
kind: ProxyGroup
metadata: {{name: socks, annotations: {{tailspan.io/outbound-proxy: 'true', tailspan.io/allow-namespaces: {APPS}}}}}
spec: {{type: egress, replicas: 1}}
"
    )
}
