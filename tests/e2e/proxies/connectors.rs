//! Connectors.

use super::*;

const CONNECTOR_READY: &str = "ConnectorReady";

#[tokio::test]
async fn routes_change_without_a_restart() -> Result<()> {
    let sandbox = start().await?;
    let kube = &sandbox.kube;
    apply_example(&sandbox, "connector.yaml").await?;
    let routes = ["0.0.0.0/0", "::/0", "10.40.0.0/14", "192.168.0.0/24"];
    let device = wait_device(&sandbox, "office-connector", |device| device.routes == routes).await?;
    let office =
        kube.wait_for("Connector", "office", |office| office["status"]["hostname"] == device.name).await?;
    assert_eq!(office["status"]["subnetRoutes"], "192.168.0.0/24,10.40.0.0/14");
    assert_eq!(office["status"]["isExitNode"], true);
    assert_eq!(office.condition(CONNECTOR_READY)["observedGeneration"], 1);
    let pod = wait_pod(&sandbox, "office", |_| true).await?;

    let app_connector = json!({"spec": {"subnetRouter": null, "exitNode": null, "appConnector": {}}});
    kube.patch("Connector", "office", app_connector).await?;
    wait_device(&sandbox, &device.id, |device| device.app_connector && device.routes.is_empty()).await?;
    let office =
        kube.wait_for("Connector", "office", |office| office["status"]["isAppConnector"] == true).await?;
    assert!(office["status"]["subnetRoutes"].is_null() && office["status"]["isExitNode"] != true);
    assert_eq!(kube.get("Pod", pod.name()).await?.uid(), pod.uid());
    assert_at_rest(&sandbox).await?;
    clean_up(sandbox).await
}

#[tokio::test]
async fn each_replica_is_a_device_down_to_none() -> Result<()> {
    let sandbox = start().await?;
    let kube = &sandbox.kube;
    apply_example(&sandbox, "app-connector.yaml").await?;
    let first = wait_device(&sandbox, "saas-0", |device| device.app_connector).await?;
    for replicas in [2, 3, 1, 0] {
        kube.patch("Connector", "saas", json!({"spec": {"replicas": replicas}})).await?;
        kube.wait_for("Connector", "saas", |saas| saas.items_at("/status/devices").len() == replicas).await?;
        eventually("a Secret and a device for each replica", async || {
            ensure!(
                kube.children("Secret", "saas").await?.len() == replicas
                    && sandbox.tailnet.devices().len() == replicas
            );
            Ok(())
        })
        .await?;
        assert_eq!(sandbox.tailnet.device(&first.id).is_some(), replicas > 0);
    }
    assert_eq!(kube.wait_child("StatefulSet", "saas").await?["spec"]["replicas"], 0);
    assert_eq!(sandbox.tailnet.keys().len(), 3);
    assert_at_rest(&sandbox).await?;
    clean_up(sandbox).await
}

#[tokio::test]
async fn a_route_with_host_bits_is_refused_and_only_the_routes_still_listed_stay() -> Result<()> {
    let sandbox = start().await?;
    let router = |route| {
        custom("Connector", "lan", json!({"subnetRouter": {"advertiseRoutes": ["10.1.0.0/16", route]}}))
    };
    sandbox.kube.apply_json(&router("10.9.0.0/16")).await?;
    let device = wait_device(&sandbox, "lan-connector", |device| device.routes.len() == 2).await?;

    sandbox.kube.apply_json(&router("10.2.3.4/16")).await?;
    let lan = sandbox.kube.wait_condition("Connector", "lan", CONNECTOR_READY, "ConnectorInvalid").await?;
    assert!(message(&lan, CONNECTOR_READY).contains("write 10.2.0.0/16"), "{lan}");
    sandbox.kube.wait_event("Connector", "lan", "ConnectorInvalid").await?;
    wait_device(&sandbox, &device.id, |device| device.routes == ["10.1.0.0/16"]).await?;

    assert!(sandbox.kube.apply_json(&router("10.2.0.0")).await.is_err(), "a route needs a mask");
    let tags_as_text = custom("Connector", "other", json!({"exitNode": true, "tags": "tag:k8s"}));
    assert!(sandbox.kube.apply_json(&tags_as_text).await.is_err());
    assert_at_rest(&sandbox).await?;
    clean_up(sandbox).await
}
