//! The outbound proxy, which leads from the cluster to the whole tailnet.

use anyhow::{Result, ensure};
use tailspan_cluster_tests::NAMESPACE;

use crate::stage::{Stage, ensure_closed};

pub const PORT: u16 = 1080;

pub fn service() -> String {
    format!("out-outbound.{NAMESPACE}.svc:{PORT}")
}

pub async fn a_pod_reaches_the_peer_by_both_protocols(
    Stage { cluster, peer, app }: &Stage<'_>,
) -> Result<()> {
    cluster.wait_true("ProxyGroup", "out", "ProxyGroupReady").await?;
    let device = cluster.device_of("out").await?;
    let short_name = peer.name.split('.').next().unwrap_or_default();
    for proxy in [service(), format!("socks5://{}", service())] {
        for host in [&peer.address, &peer.name, short_name] {
            app.via(&proxy).reaches_as(device.ipv4(), &format!("{host}:8080"), &peer.probe).await?;
        }
    }
    Ok(())
}

/// The step before shows that the two devices have a tunnel.
pub async fn the_peer_cannot_use_it(Stage { cluster, peer, app }: &Stage<'_>) -> Result<()> {
    let (device, address) = (cluster.device_of("out").await?, cluster.proxy_address("out").await?);
    ensure!(app.finds_open(&format!("{address}:{PORT}")).await?, "it does not listen");
    ensure_closed(&peer.probe, &format!("{}:{PORT}", device.ipv4())).await
}
