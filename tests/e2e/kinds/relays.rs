//! A PeerRelay's life, on a second tailnet.

use super::*;

#[tokio::test]
async fn a_relay_tells_peers_of_its_load_balancers_keeps_them_and_leaves_nothing() -> Result<()> {
    let sandbox = start(builder()).await?;
    let (kube, lab) = (&sandbox.kube, sandbox.add_tailnet("lab").await?);
    sandbox.node.hold_load_balancers(true);
    apply(&sandbox, "PeerRelay", "hub", json!({"replicas": 2, "tailnet": "lab"})).await?;
    wait_says(&sandbox, "PeerRelay", "hub", "EndpointsPending").await?;
    sandbox.node.hold_load_balancers(false);
    wait_ready(&sandbox, "PeerRelay", "hub").await?;
    wait_devices(&lab, &["hub-0", "hub-1"]).await?;
    let first = kube.get("Service", "peerrelay-hub-0").await?;
    for ordinal in 0..2 {
        let service = kube.get("Service", &format!("peerrelay-hub-{ordinal}")).await?;
        wait_told(&sandbox, ordinal, service.str_at("/status/loadBalancer/ingress/0/ip")).await?;
    }
    assert_at_rest(&sandbox).await?;

    // A load balancer can have a name in place of an address.
    let named = json!({"status": {"loadBalancer": {"ingress": [{"hostname": "localhost"}]}}});
    kube.patch_status("Service", "peerrelay-hub-1", named).await?;
    wait_told(&sandbox, 1, "127.0.0.1").await?;

    edit(&sandbox, "PeerRelay", "hub", json!({"service": {"annotations": {"not a key": "x"}}})).await?;
    wait_says(&sandbox, "PeerRelay", "hub", "spec.service.annotations").await?;
    let annotations = json!({"not a key": null, "example.com/team": "net"});
    edit(&sandbox, "PeerRelay", "hub", json!({"replicas": 1, "service": {"annotations": annotations}}))
        .await?;
    wait_devices(&lab, &["hub-0"]).await?;
    kube.wait_gone("Service", "peerrelay-hub-1").await?;
    let is_annotated = |it: &Value| it.annotation("example.com/team") == "net";
    let kept = kube.wait_for("Service", "peerrelay-hub-0", is_annotated).await?;
    assert_eq!((kept.uid(), &kept["spec"], &kept["status"]), (first.uid(), &first["spec"], &first["status"]));
    assert_eq!(wait_ready(&sandbox, "PeerRelay", "hub").await?.items_at("/status/endpoints").len(), 1);

    remove(&sandbox, "PeerRelay", "hub").await?;
    assert_eq!((lab.devices().len(), lab.keys().len(), sandbox.tailnet.keys().len()), (0, 2, 0));
    wait_childless(&sandbox, "hub").await?;
    finish(sandbox).await
}

/// Waits until the status and the replica's config have this address, and the config no auth key.
async fn wait_told(sandbox: &Sandbox, ordinal: usize, address: &str) -> Result<()> {
    let endpoint = json!({"replica": ordinal, "address": address, "port": 41641});
    sandbox.kube.wait_for("PeerRelay", "hub", |it| it["status"]["endpoints"][ordinal] == endpoint).await?;
    let is_told = |secret: &Value| {
        let mut files = secret["data"].as_object().unwrap().keys().map(|name| secret.json_data(name));
        files.all(|config| {
            config["RelayServerStaticEndpoints"] == json!([format!("{address}:41641")])
                && config["RelayServerPort"] == 41641
                && config["AuthKey"].is_null()
        })
    };
    sandbox.kube.wait_for("Secret", &format!("peerrelay-hub-{ordinal}-config"), is_told).await.map(drop)
}
