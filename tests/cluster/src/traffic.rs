//! Each kind of proxy carries connections between a Pod and the tailnet's peer.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tailspan_sandbox::kube::tolerate;
use tailspan_sandbox::{Json, eventually_within};

use crate::{APPS, PATIENCE, Site};

pub const THROUGH_GROUP: &str = "by-name:8080";
pub const THROUGH_STANDALONE: &str = "standalone:8080";
const PARENTS: [(&str, &str); 7] = [
    ("Service", "by-name"),
    ("Service", "by-address"),
    ("Service", "standalone"),
    ("Service", "exposed"),
    ("Connector", "router"),
    ("ProxyGroup", "out"),
    ("DNSConfig", "names"),
];

/// All at once, and with Services ahead of their group, as a GitOps sync would apply them.
pub async fn apply_parents(Site { cluster, peer, app }: &Site<'_>) -> Result<()> {
    let manifests = include_str!("parents.yaml")
        .replace("$NAMESPACE", APPS)
        .replace("$PEER_NAME", &peer.name)
        .replace("$PEER_ADDRESS", &peer.address)
        .replace("$APP_ADDRESS", &app.address);
    cluster.kube.apply(&manifests).await.map(drop)
}

/// Ends by uninstalling the release.
pub async fn deleted_parents_leave_nothing(Site { cluster, .. }: &Site<'_>) -> Result<()> {
    let classes = [("ProxyClass", "requests"), ("ProxyClass", "rolled")];
    for batch in [&PARENTS[..4], &PARENTS[4..], &classes] {
        for (kind, name) in batch {
            tolerate(404, cluster.kube.delete(kind, &format!("{APPS}/{name}")).await)?;
        }
        for (kind, name) in batch {
            cluster.wait_gone(kind, &format!("{APPS}/{name}")).await?;
        }
    }
    for kind in ["Pod", "Secret", "Service", "ConfigMap", "ServiceAccount", "Role", "PodDisruptionBudget"] {
        // The installation's own objects have no parent, and stay.
        cluster.wait_none(kind, "tailscale.com/parent-resource").await?;
    }
    cluster.check_services().await?;
    cluster.uninstall().await
}

pub async fn every_path_works(site: &Site<'_>) -> Result<()> {
    a_group_carries_egress_by_service_name(site).await?;
    the_cluster_dns_resolves_a_tailnet_name(site).await?;
    a_standalone_proxy_carries_egress(site).await?;
    the_peer_reaches_an_exposed_service(site).await?;
    the_peer_reaches_a_pod_through_a_connector(site).await
}

/// The tailnet address and port of the exposed Service.
pub async fn exposed_address(Site { cluster, .. }: &Site<'_>) -> Result<String> {
    let service = cluster.kube.get("Service", &format!("{APPS}/exposed")).await?;
    let address = service.items_at("/status/loadBalancer/ingress").iter().find_map(|it| it["ip"].as_str());
    Ok(format!("{}:80", address.context("the exposed Service has no address")?))
}

pub async fn a_group_carries_egress_by_service_name(Site { cluster, peer, app }: &Site<'_>) -> Result<()> {
    cluster.wait_true("ProxyGroup", "out", "ProxyGroupReady").await?;
    for name in ["by-name", "by-address"] {
        let is_routed =
            |service: &Value| service.condition("TailscaleEgressSvcReady")["reason"] == "ReadyToRouteTraffic";
        cluster.wait_for("Service", &format!("{APPS}/{name}"), is_routed).await?;
        app.reaches(&format!("{name}:8080"), &peer.probe).await?;
    }
    Ok(())
}

pub async fn the_cluster_dns_resolves_a_tailnet_name(Site { cluster, peer, app }: &Site<'_>) -> Result<()> {
    cluster.wait_true("DNSConfig", "names", "NameserverReady").await?;
    cluster.forward_zones().await?;
    app.reaches(&format!("{}:8080", peer.name), &peer.probe).await.map(drop)
}

pub async fn endpoints_follow_a_change_of_target(Site { cluster, peer, app }: &Site<'_>) -> Result<()> {
    let id = format!("{APPS}/by-address");
    let retarget = |ip: Option<&str>, name: Option<String>| json!({"metadata": {"annotations": {"tailscale.com/tailnet-ip": ip, "tailscale.com/tailnet-fqdn": name}}});
    cluster.kube.patch("Service", &id, retarget(None, Some(format!("nobody.{}", peer.zone)))).await?;
    eventually_within(PATIENCE, "a name that does not resolve to lose its endpoints", async || {
        let slices = cluster.kube.children("EndpointSlice", &id).await?;
        ensure!(slices.iter().all(|slice| slice.items_at("/endpoints").is_empty()), "some are left");
        Ok(())
    })
    .await?;
    cluster.kube.patch("Service", &id, retarget(Some(&peer.address), None)).await?;
    app.reaches("by-address:8080", &peer.probe).await.map(drop)
}

pub async fn a_standalone_proxy_carries_egress(Site { cluster, peer, app }: &Site<'_>) -> Result<()> {
    cluster.wait_true("Service", &format!("{APPS}/standalone"), "TailscaleProxyReady").await?;
    app.reaches(THROUGH_STANDALONE, &peer.probe).await.map(drop)
}

pub async fn the_peer_reaches_an_exposed_service(Site { cluster, peer, app }: &Site<'_>) -> Result<()> {
    let service = cluster.wait_true("Service", &format!("{APPS}/exposed"), "TailscaleProxyReady").await?;
    let entries = service.items_at("/status/loadBalancer/ingress");
    for field in ["hostname", "ip"] {
        let host = entries.iter().find_map(|entry| entry[field].as_str());
        ensure!(host.is_some(), "the Service's status has no {field}: {entries:?}");
        peer.probe.reaches(&format!("{}:80", host.unwrap_or_default()), app).await?;
    }
    Ok(())
}

pub async fn the_peer_reaches_a_pod_through_a_connector(
    Site { cluster, peer, app }: &Site<'_>,
) -> Result<()> {
    cluster.wait_true("Connector", "router", "ConnectorReady").await?;
    // The peer is a Pod too, and goes straight there until it has learned the route.
    peer.probe
        .reaches_as(&cluster.proxy_address("router").await?, &format!("{}:8080", app.address), app)
        .await
}
