//! The objects that a user applies, and what shows that they work under their names.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tailspan_cluster_tests::traffic::{self, THROUGH_GROUP};
use tailspan_cluster_tests::{APPS, PATIENCE, Site};
use tailspan_sandbox::{Json, eventually_within};

use crate::headscale::PREFIX;
use crate::stage::PARENT_LABEL;

/// The devices of [`apply_each_kind`].
pub const NAMES: [&str; 3] = ["shop", "gate-0", "out-0"];

pub fn object(version: &str, kind: &str, name: &str, spec: Value) -> Value {
    let mut metadata = json!({"name": name, "labels": {PARENT_LABEL: "true"}});
    if !version.starts_with("tailscale.com") {
        metadata["namespace"] = APPS.into();
    }
    json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec})
}

pub fn annotated(mut object: Value, key: &str, value: &str) -> Value {
    object["metadata"]["annotations"][key] = value.into();
    object
}

/// A Service that exposes the probe `app`.
pub fn exposed(name: &str, hostname: &str) -> Value {
    let spec = json!({
        "type": "LoadBalancer",
        "loadBalancerClass": "tailscale",
        "selector": {"app": "app"},
        "ports": [{"port": 80, "targetPort": 8080}],
    });
    annotated(object("v1", "Service", name, spec), "tailscale.com/hostname", &format!("{PREFIX}{hostname}"))
}

/// A Connector that routes to the probe `app`, and an egress group that leads to the peer. Each has one replica.
pub async fn apply_router_and_group(Site { cluster, peer, app }: &Site<'_>) -> Result<()> {
    let routes = json!({"advertiseRoutes": [format!("{}/32", app.address)]});
    let router = json!({"hostnamePrefix": format!("{PREFIX}gate"), "subnetRouter": routes});
    let group = json!({"type": "egress", "replicas": 1, "hostnamePrefix": format!("{PREFIX}out")});
    let egress = json!({"type": "ExternalName", "externalName": "placeholder", "ports": [{"port": 8080}]});
    let egress = annotated(object("v1", "Service", "by-name", egress), "tailscale.com/proxy-group", "out");
    for parent in [
        object("tailscale.com/v1alpha1", "Connector", "router", router),
        object("tailscale.com/v1alpha1", "ProxyGroup", "out", group),
        annotated(egress, "tailscale.com/tailnet-fqdn", &peer.name),
    ] {
        cluster.kube.apply_json(&parent).await?;
    }
    Ok(())
}

pub async fn apply_each_kind(site: &Site<'_>) -> Result<()> {
    site.cluster.kube.apply_json(&exposed("shop", "shop")).await?;
    apply_router_and_group(site).await
}

pub async fn router_and_group_work(site: &Site<'_>) -> Result<()> {
    traffic::the_peer_reaches_a_pod_through_a_connector(site).await?;
    site.app.reaches(THROUGH_GROUP, &site.peer.probe).await.map(drop)
}

/// Each reports the name that it asked for, and carries connections.
pub async fn each_kind_works(site: &Site<'_>) -> Result<()> {
    serves(site, &format!("{APPS}/shop"), "shop").await?;
    for (kind, id, name) in [("Connector", "router", "gate-0"), ("ProxyGroup", "out", "out-0")] {
        let name = format!("{PREFIX}{name}");
        let has_name = |it: &Value| it.str_at("/status/devices/0/hostname").split('.').next() == Some(&name);
        site.cluster.wait_for(kind, id, has_name).await?;
    }
    router_and_group_work(site).await
}

/// Waits until the Service reports this name, and the peer reaches the probe `app` by it.
pub async fn serves(site: &Site<'_>, service: &str, name: &str) -> Result<()> {
    reports(site, service, name).await?;
    site.peer.probe.reaches(&format!("{}:80", full_name(site, name)), &site.app).await.map(drop)
}

pub async fn reports(site: &Site<'_>, service: &str, name: &str) -> Result<()> {
    let name = full_name(site, name);
    eventually_within(PATIENCE, &format!("{service} to be called {name}"), async || {
        let service = site.cluster.kube.get("Service", service).await?;
        let is_named =
            service.items_at("/status/loadBalancer/ingress").iter().any(|it| it["hostname"] == name);
        ensure!(is_named, "its status is {}", service["status"]);
        Ok(())
    })
    .await
}

pub fn full_name(site: &Site<'_>, name: &str) -> String {
    format!("{PREFIX}{name}.{}", site.peer.zone)
}
