//! Shows that an operator is at work.

use anyhow::Result;
use serde_json::json;
use tailspan_cluster_tests::{APPS, NAMESPACE, Site};
use tailspan_sandbox::Json;

/// New work of each kind shows that whichever operator runs has seen the old work too.
pub async fn see_it_work(Site { cluster, peer, app }: &Site<'_>, name: &str) -> Result<()> {
    let annotations = json!({"tailscale.com/proxy-group": "out", "tailscale.com/tailnet-ip": peer.address});
    let service = json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": name, "namespace": APPS, "annotations": annotations},
        "spec": {"type": "ExternalName", "externalName": "placeholder", "ports": [{"port": 8080}]},
    });
    let id = cluster.kube.apply_json(&service).await?.id();
    cluster.wait_true("Service", &id, "TailscaleEgressSvcReady").await?;
    app.reaches(&format!("{name}:8080"), &peer.probe).await?;
    cluster.kube.delete("Service", &id).await?;
    cluster.wait_gone("Service", &id).await?;
    cluster.wait_none("Service", &format!("tailscale.com/parent-resource={name}")).await?;

    for (kind, name) in [("Connector", "router"), ("DNSConfig", "names")] {
        cluster.kube.patch_status(kind, name, json!({"status": {"conditions": null}})).await?;
        cluster.wait_for(kind, name, |it| it.str_at("/status/conditions/0/status") == "True").await?;
    }
    cluster.wait_rolled_out("Deployment", &format!("{NAMESPACE}/nameserver")).await
}
