//! An egress Service moves between a proxy of its own and groups without a gap, and leaves nothing behind.

use super::*;

const ID: &str = "shop/db";

/// Re-applies the whole manifest, as a sync would, which also resets `externalName`.
async fn move_to(sandbox: &Sandbox, group: &str) -> Result<Value> {
    sandbox.kube.apply_json(&external(ID, &[("tailnet-ip", "100.64.0.9"), ("proxy-group", group)])).await
}

fn external_name(service: &Value) -> &str {
    service.str_at("/spec/externalName")
}

/// While the new way cannot work, the old one must stay in use.
async fn stays_on(sandbox: &Sandbox, before: &Value) -> Result<()> {
    let kube = &sandbox.kube;
    kube.wait_for("Service", ID, |service| external_name(service) == external_name(before)).await?;
    eventually("both ways", async || {
        ensure!(kube.children("Service", ID).await?.len() == 2);
        Ok(())
    })
    .await?;
    consistently(Duration::from_secs(2), "the old way is in use", async || {
        ensure!(external_name(&kube.get("Service", ID).await?) == external_name(before));
        ensure!(!sandbox.endpoints(ID).await?.is_empty());
        Ok(())
    })
    .await
}

async fn arrives(sandbox: &Sandbox, before: &Value, conditions: usize) -> Result<Value> {
    let kube = &sandbox.kube;
    let only = kube.wait_child("Service", ID).await?;
    let has_arrived = |service: &Value| {
        let all = service.items_at("/status/conditions");
        external_name(service).starts_with(only.name())
            && all.len() == conditions
            && all.iter().all(|c| c["status"] == "True")
    };
    let service = kube.wait_for("Service", ID, has_arrived).await?;
    assert_ne!(external_name(&service), external_name(before));
    Ok(service)
}

#[tokio::test]
async fn from_standalone_to_a_group_to_another_and_back() -> Result<()> {
    let sandbox = start().await?;
    let kube = &sandbox.kube;
    sandbox.egress_group("one", 1).await?;
    sandbox.egress_group("two", 1).await?;
    move_to(&sandbox, "").await?;
    let mut service = kube.wait_condition("Service", ID, READY, "ProxyCreated").await?;
    wait_device(&sandbox, "shop-db", |_| true).await?;

    for group in ["one", "two"] {
        sandbox.node.freeze(&format!("{group}-0"));
        move_to(&sandbox, group).await?;
        stays_on(&sandbox, &service).await?;
        sandbox.node.thaw(&format!("{group}-0"));
        service = arrives(&sandbox, &service, 3).await?;
        sandbox.wait_endpoints(ID, &[&format!("{group}-0")]).await?;
    }
    assert!(kube.children("Secret", ID).await?.is_empty() && sandbox.tailnet.device("shop-db").is_none());

    sandbox.node.block_logins(true);
    move_to(&sandbox, "").await?;
    wait_pod(&sandbox, ID, |pod| pod.condition("Ready")["status"] == "True").await?;
    stays_on(&sandbox, &service).await?;
    sandbox.node.block_logins(false);
    arrives(&sandbox, &service, 1).await?;
    for group in ["one", "two"] {
        eventually("the entry to go", async || {
            ensure!(sandbox.egress_config(group).await? == json!({}));
            Ok(())
        })
        .await?;
    }
    assert_at_rest(&sandbox).await?;
    clean_up(sandbox).await
}

#[tokio::test]
async fn removing_the_annotations_leaves_only_the_last_external_name() -> Result<()> {
    let sandbox = start().await?;
    let kube = &sandbox.kube;
    sandbox.egress_group("one", 1).await?;
    for (group, condition) in [("", READY), ("one", tailspan_sandbox::egress::READY)] {
        move_to(&sandbox, group).await?;
        let before = kube.wait_condition("Service", ID, condition, "True").await?;
        kube.patch("Service", ID, json!({"metadata": {"annotations": null}})).await?;
        let after =
            kube.wait_for("Service", ID, |service| service["metadata"]["finalizers"].is_null()).await?;
        assert!(after.items_at("/status/conditions").is_empty(), "{after}");
        assert_eq!(external_name(&after), external_name(&before));
        wait_no_children(&sandbox, ID).await?;
        assert_eq!(sandbox.tailnet.devices().len(), 1);
    }
    assert_at_rest(&sandbox).await?;
    clean_up(sandbox).await
}

#[tokio::test]
async fn deleting_a_service_in_the_middle_of_a_move_removes_both_ways() -> Result<()> {
    let sandbox = start().await?;
    sandbox.egress_group("one", 1).await?;
    move_to(&sandbox, "").await?;
    let service = sandbox.kube.wait_condition("Service", ID, READY, "ProxyCreated").await?;
    wait_device(&sandbox, "shop-db", |_| true).await?;
    sandbox.node.freeze("one-0");
    move_to(&sandbox, "one").await?;
    stays_on(&sandbox, &service).await?;

    sandbox.kube.delete("Service", ID).await?;
    sandbox.kube.wait_gone("Service", ID).await?;
    assert!(sandbox.tailnet.device("shop-db").is_none(), "the finalizer outlasts the device");
    wait_no_children(&sandbox, ID).await?;
    clean_up(sandbox).await
}
