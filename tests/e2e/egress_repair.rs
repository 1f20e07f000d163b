//! What is deleted or edited behind Tailspan's back is put right.

use anyhow::ensure;
use serde_json::{Value, json};
use tailspan_sandbox::egress::{self, VALID};
use tailspan_sandbox::{Json, Result, Sandbox, Service, eventually, program};

const ID: &str = "shop/db";
const BOTH: [&str; 2] = ["out-0", "out-1"];

#[tokio::test]
async fn drift_is_repaired() -> Result<()> {
    let sandbox = Sandbox::start().await?;
    sandbox.kube.apply_json(&egress::dns_config()).await?;
    sandbox.egress_group("out", 2).await?;
    let target = sandbox.tailnet.add_peer("db", &["100.64.0.9"])?;
    sandbox.egress_service(ID, "out", &target, &[5432]).await?;

    a_reset_external_name_is_put_right(&sandbox).await?;
    edited_children_are_put_right(&sandbox).await?;
    children_get_their_labels_back(&sandbox).await?;
    deleted_children_come_back(&sandbox, &target).await?;
    a_recreated_group_takes_its_services_back(&sandbox).await?;
    a_service_that_drops_its_annotations_is_let_go(&sandbox).await?;
    a_deletion_waits_for_egress_to_return(&sandbox).await?;
    sandbox.finish().await
}

#[tokio::test]
async fn helm_upgrades_a_chart_that_holds_egress_services() -> Result<()> {
    let sandbox = Sandbox::start().await?;
    sandbox.egress_group("out", 1).await?;
    std::fs::create_dir_all(sandbox.path("chart/templates"))?;
    sandbox.write_file("chart/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}")?;
    let chart = sandbox.path("chart").to_string_lossy().into_owned();
    for ports in [&[5432][..], &[5432, 6432]] {
        let service = egress::service("default/db", "out", "100.64.0.9", ports);
        sandbox.write_file("chart/templates/db.yaml", service.to_string())?;
        // This one gets a proxy of its own, and has its type and selector rewritten too.
        let mut standalone = egress::service("default/own", "", "100.64.0.9", ports);
        standalone["spec"] = json!({"selector": {"app": "own"}, "ports": service["spec"]["ports"]});
        sandbox.write_file("chart/templates/own.yaml", standalone.to_string())?;
        let arguments = ["-n", "default", "upgrade", "--install", "--server-side=true", "app", &chart];
        let output = sandbox.run(program("helm")?, &arguments).await?;
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let is_settled = |service: &Value| {
            let fields = service["metadata"]["managedFields"].to_string();
            service.str_at("/spec/externalName").starts_with("ts-")
                && service.items_at("/spec/ports").len() == ports.len()
                && !fields.contains("f:externalName")
        };
        for id in ["default/db", "default/own"] {
            sandbox.kube.wait_for("Service", id, is_settled).await?;
        }
        sandbox.wait_routed("default/db").await?;
    }
    sandbox.finish().await
}

async fn a_reset_external_name_is_put_right(sandbox: &Sandbox) -> Result<()> {
    let name = sandbox.kube.get("Service", ID).await?["spec"]["externalName"].take();
    sandbox.kube.patch("Service", ID, json!({"spec": {"externalName": "placeholder"}})).await?;
    sandbox.kube.wait_for("Service", ID, |service| service["spec"]["externalName"] == name).await.map(drop)
}

async fn edited_children_are_put_right(sandbox: &Sandbox) -> Result<()> {
    let kube = &sandbox.kube;
    let slice = kube.wait_child("EndpointSlice", ID).await?;
    kube.patch("EndpointSlice", slice.name(), json!({"endpoints": [{"addresses": ["10.244.99.99"]}]}))
        .await?;
    sandbox.wait_endpoints(ID, &BOTH).await?;

    let child = kube.wait_child("Service", ID).await?;
    kube.patch("Service", child.name(), json!({"spec": {"ports": [{"name": "other", "port": 1}]}})).await?;
    kube.wait_for("Service", child.name(), |now| now["spec"]["ports"] == child["spec"]["ports"]).await?;

    let config = sandbox.egress_config("out").await?;
    kube.patch("ConfigMap", "out-egress-config", json!({"binaryData": {"egress-services": null}})).await?;
    kube.wait_for("ConfigMap", "out-egress-config", |map| map.json_data("egress-services") == config)
        .await
        .map(drop)
}

async fn children_get_their_labels_back(sandbox: &Sandbox) -> Result<()> {
    let kube = &sandbox.kube;
    let (child, slice) = (kube.wait_child("Service", ID).await?, kube.wait_child("EndpointSlice", ID).await?);
    for (kind, name) in [
        ("Service", child.name()),
        ("EndpointSlice", slice.name()),
        ("ConfigMap", "out-egress-config"),
        ("Service", "nameserver"),
    ] {
        let old = kube.get(kind, name).await?;
        kube.patch(kind, name, json!({"metadata": {"labels": null}})).await?;
        let new =
            kube.wait_for(kind, name, |new| new["metadata"]["labels"] == old["metadata"]["labels"]).await?;
        assert_eq!(new.uid(), old.uid());
    }
    sandbox.wait_routed(ID).await?;
    assert_eq!(kube.get("EndpointSlice", slice.name()).await?.uid(), slice.uid());
    Ok(())
}

async fn deleted_children_come_back(sandbox: &Sandbox, target: &str) -> Result<()> {
    let kube = &sandbox.kube;
    let config = sandbox.egress_config("out").await?;
    for kind in ["EndpointSlice", "Service", "ConfigMap"] {
        let old = match kind {
            "ConfigMap" => kube.get(kind, "out-egress-config").await?,
            _ => kube.wait_child(kind, ID).await?,
        };
        kube.delete(kind, old.name()).await?;
        kube.wait_for(kind, old.name(), |new| new.uid() != old.uid()).await?;
        eventually("the same route as before", async || {
            let now = sandbox.egress_config("out").await?;
            ensure!(now == config, "{now}");
            let cluster_ip = kube.wait_child("Service", ID).await?["spec"]["clusterIP"].take();
            ensure!(sandbox.dns_records().await?["ip4"][target] == json!([cluster_ip]));
            Ok(())
        })
        .await?;
        sandbox.wait_endpoints(ID, &BOTH).await?;
        sandbox.wait_routed(ID).await?;
    }
    Ok(())
}

async fn a_recreated_group_takes_its_services_back(sandbox: &Sandbox) -> Result<()> {
    let child = sandbox.kube.wait_child("Service", ID).await?;
    sandbox.kube.delete("ProxyGroup", "out").await?;
    sandbox.kube.wait_gone("ProxyGroup", "out").await?;
    sandbox.kube.wait_condition("Service", ID, VALID, "ProxyGroupNotReady").await?;
    sandbox.wait_endpoints(ID, &[]).await?;

    sandbox.egress_group("out", 2).await?;
    sandbox.wait_endpoints(ID, &BOTH).await?;
    sandbox.wait_routed(ID).await?;
    assert_eq!(sandbox.kube.wait_child("Service", ID).await?.uid(), child.uid());
    Ok(())
}

async fn a_service_that_drops_its_annotations_is_let_go(sandbox: &Sandbox) -> Result<()> {
    let kube = &sandbox.kube;
    let name = kube.get("Service", ID).await?["spec"]["externalName"].take();
    kube.patch("Service", ID, json!({"metadata": {"annotations": null}})).await?;
    let free = |s: &Value| {
        s.items_at("/metadata/finalizers").is_empty() && s.items_at("/status/conditions").is_empty()
    };
    assert_eq!(kube.wait_for("Service", ID, free).await?["spec"]["externalName"], name);
    // The provisioner lets the Service go once its children are gone, and egress removes the entry beside that.
    kube.wait_for("ConfigMap", "out-egress-config", |map| map.json_data("egress-services") == json!({}))
        .await?;
    assert!(kube.children("EndpointSlice", ID).await?.is_empty());
    assert!(kube.children("Service", ID).await?.iter().all(Json::is_terminating));
    Ok(())
}

async fn a_deletion_waits_for_egress_to_return(sandbox: &Sandbox) -> Result<()> {
    let (id, egress) = ("shop/cache", sandbox.replica(Service::Egress)?);
    sandbox.egress_service(id, "out", "100.64.0.10", &[6379]).await?;
    egress.stop().await?;
    sandbox.kube.delete("Service", id).await?;
    assert!(sandbox.kube.get("Service", id).await?.is_terminating());
    egress.start().await?;
    sandbox.kube.wait_gone("Service", id).await?;
    assert_eq!(sandbox.egress_config("out").await?, json!({}));
    Ok(())
}
