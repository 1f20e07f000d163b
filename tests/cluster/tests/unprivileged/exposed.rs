//! What a peer can and cannot reach through proxies in userspace mode.

use std::net::SocketAddr;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tailspan_sandbox::Json;

use crate::stage::{READY, Stage, ensure_closed, id, wait_closed};

/// Profiles and metrics, which the class turns on.
const OWN_PORTS: [u16; 2] = [9001, 9002];

pub async fn the_peer_reaches_each_kind_of_service(stage: &Stage<'_>) -> Result<()> {
    let Stage { cluster, peer, app } = stage;
    for name in ["annotated", "balanced", "aliased"] {
        cluster.wait_true("Service", &id(name), READY).await?;
        let (device, source) = (cluster.device_of(&id(name)).await?, cluster.proxy_address(&id(name)).await?);
        peer.probe.reaches_as(&source, &format!("{}:80", device.ipv4()), app).await?;
    }
    let (service, device) =
        (cluster.kube.get("Service", &id("balanced")).await?, cluster.device_of(&id("balanced")).await?);
    let published = &service["status"]["loadBalancer"]["ingress"];
    let has = |field: &str, value: &str| published.items_at("").iter().any(|entry| entry[field] == value);
    ensure!(has("ip", device.ipv4()) && has("hostname", device.name.trim_end_matches('.')), "{published}");
    Ok(())
}

/// The peer is a Pod too, and goes straight there until it has learned the route.
pub async fn the_peer_reaches_a_subnet(Stage { cluster, peer, app }: &Stage<'_>) -> Result<()> {
    cluster.wait_true("Connector", "router", "ConnectorReady").await?;
    let (router, target) = (cluster.proxy_address("router").await?, format!("{}:8080", app.address));
    peer.probe.reaches_as(&router, &target, app).await?;
    let source = peer.probe.send_datagram(&target, app).await?;
    ensure!(source == router, "a datagram came from {source}");
    Ok(())
}

pub async fn only_listed_ports_are_open(stage: &Stage<'_>) -> Result<()> {
    let Stage { cluster, peer, app } = stage;
    for parent in [&id("balanced"), "router", "out"] {
        let (device, address) = (cluster.device_of(parent).await?, cluster.proxy_address(parent).await?);
        for port in OWN_PORTS {
            ensure!(app.finds_open(&format!("{address}:{port}")).await?, "{parent} does not serve {port}");
            ensure_closed(&peer.probe, &format!("{}:{port}", device.ipv4())).await?;
        }
        nothing_listens_on_loopback(stage, parent, &address).await?;
    }
    // The backend listens on this one, but the Service does not list it.
    ensure_closed(&peer.probe, &stage.target("balanced", 8080).await?).await
}

/// But for Tailscale's peer API, which every device offers to its peers in either mode.
async fn nothing_listens_on_loopback(stage: &Stage<'_>, parent: &str, pod_address: &str) -> Result<()> {
    let pod = stage.cluster.kube.wait_child("Pod", parent).await?;
    let status = ["tailscale", "--socket=/tmp/tailscaled.sock", "status", "--json"];
    let status: Value = serde_json::from_str(&stage.cluster.exec_in_proxy(pod.name(), &status).await?)?;
    let is_peer_api = |port: u16| {
        status.items_at("/Self/PeerAPIURL").iter().any(|url| url.str_at("").ends_with(&format!(":{port}")))
    };
    let table = stage.cluster.exec_in_proxy(pod.name(), &["netstat", "-ltn"]).await?;
    let mut on_the_pod_address = 0;
    for line in table.lines().filter(|line| line.starts_with("tcp")) {
        let local = line.split_whitespace().nth(3).context("a short line")?;
        if local.parse().is_ok_and(|local: SocketAddr| local.ip().to_string() == pod_address) {
            on_the_pod_address += 1;
        } else {
            let port = local.rsplit(':').next().unwrap_or_default().parse()?;
            ensure!(is_peer_api(port), "{} listens on {local}", pod.name());
        }
    }
    ensure!(on_the_pod_address >= OWN_PORTS.len(), "{table}");
    Ok(())
}

async fn set_ports(stage: &Stage<'_>, ports: Value) -> Result<()> {
    stage.cluster.kube.patch("Service", &id("annotated"), json!({"spec": {"ports": ports}})).await.map(drop)
}

fn tcp(port: u16) -> Value {
    json!({"name": "web", "port": port, "targetPort": 8080})
}

pub async fn ports_change_without_a_restart(stage: &Stage<'_>) -> Result<()> {
    let before = stage.incarnation("annotated").await?;
    for (old, new) in [(80, 81), (81, 80)] {
        set_ports(stage, json!([tcp(new)])).await?;
        stage.peer.probe.reaches(&stage.target("annotated", new).await?, &stage.app).await?;
        wait_closed(&stage.peer.probe, &stage.target("annotated", old).await?).await?;
    }
    ensure!(before == stage.incarnation("annotated").await?, "the proxy restarted");
    Ok(())
}

pub async fn udp_is_refused_with_the_reason(stage: &Stage<'_>) -> Result<()> {
    let Stage { cluster, peer, app } = stage;
    let before = stage.incarnation("annotated").await?;
    set_ports(stage, json!([tcp(80), {"name": "dns", "port": 53, "protocol": "UDP"}])).await?;
    stage.wait_not_ready("annotated", "ProxyInvalid", &["UDP", "tailspan.io/userspace"]).await?;
    cluster.kube.wait_event("Service", &id("annotated"), "UserspaceUnsupported").await?;
    peer.probe.connect(&stage.target("annotated", 80).await?, app).await?;

    set_ports(stage, json!([tcp(80)])).await?;
    cluster.wait_true("Service", &id("annotated"), READY).await?;
    ensure!(before == stage.incarnation("annotated").await?, "the proxy restarted");
    Ok(())
}

pub async fn only_a_connector_passes_on_a_half_close(stage: &Stage<'_>) -> Result<()> {
    let Stage { peer, app, .. } = stage;
    let served = stage.target("balanced", 80).await?;
    ensure!(!peer.probe.can_half_close(&served).await?, "an exposed Service now passes it on");
    ensure!(peer.probe.can_half_close(&format!("{}:8080", app.address)).await?, "a Connector does not");
    Ok(())
}
