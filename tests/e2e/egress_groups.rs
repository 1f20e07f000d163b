//! The life of an egress ProxyGroup and of its devices.

use anyhow::ensure;
use serde_json::{Value, json};
use tailspan_sandbox::{Json, Result, Sandbox, eventually};

const CHILD_KINDS: [&str; 7] =
    ["StatefulSet", "Pod", "Secret", "ConfigMap", "ServiceAccount", "Role", "RoleBinding"];

async fn wait_devices(sandbox: &Sandbox, hostnames: &[&str]) -> Result<()> {
    eventually("the devices", async || {
        let mut found: Vec<_> = sandbox.tailnet.devices().into_iter().map(|device| device.hostname).collect();
        found.sort();
        ensure!(found == hostnames, "{found:?}");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_group_is_created_scaled_and_deleted_with_its_devices() -> Result<()> {
    let sandbox = Sandbox::start().await?;
    a_new_group_is_not_ready_before_its_proxies_log_in(&sandbox).await?;
    each_proxy_has_one_key_which_is_dropped_after_login(&sandbox).await?;
    scaling_keeps_the_other_devices(&sandbox).await?;
    deletion_takes_devices_and_children(&sandbox).await?;
    assert_eq!(sandbox.node.crashes().len(), 0, "{:?}", sandbox.node.crashes());
    sandbox.finish().await
}

async fn a_new_group_is_not_ready_before_its_proxies_log_in(sandbox: &Sandbox) -> Result<()> {
    let kube = &sandbox.kube;
    sandbox.node.block_logins(true);
    kube.apply(
        "{apiVersion: tailscale.com/v1alpha1, kind: ProxyGroup, metadata: {name: out}, spec: {type: egress}}",
    )
    .await?;
    kube.wait_for("Secret", "out-0", |state| state.data("pod_uid").is_some()).await?;
    let group = kube.wait_condition("ProxyGroup", "out", "ProxyGroupReady", "False").await?;
    assert_eq!(group.condition("ProxyGroupAvailable")["status"], "False");

    sandbox.node.block_logins(false);
    let group = kube.wait_condition("ProxyGroup", "out", "ProxyGroupReady", "True").await?;
    assert_eq!(group.condition("ProxyGroupAvailable")["reason"], "ProxyGroupAvailable");
    assert_eq!(group.condition("ProxyGroupReady")["observedGeneration"], group["metadata"]["generation"]);
    let device =
        |name| json!({"hostname": name, "tailnetIPs": sandbox.tailnet.device(name).unwrap().addresses});
    assert_eq!(group["status"]["devices"], json!([device("out-0"), device("out-1")]));
    for kind in CHILD_KINDS.into_iter().filter(|kind| *kind != "Pod") {
        let mut children = kube.children(kind, "out").await?;
        // A state Secret and the record name a device, so the garbage collector must not take them first.
        let states = children.extract_if(.., |child| {
            child.label("tailscale.com/secret-type") == "state" || child.name() == "out-devices"
        });
        assert!(
            states.collect::<Vec<_>>().iter().all(|state| state["metadata"]["ownerReferences"].is_null())
        );
        assert!(!children.is_empty(), "no {kind}");
        assert!(
            children.iter().all(|child| child["metadata"]["ownerReferences"][0]["uid"] == group.uid()),
            "{kind}"
        );
    }
    Ok(())
}

async fn each_proxy_has_one_key_which_is_dropped_after_login(sandbox: &Sandbox) -> Result<()> {
    let keys = sandbox.tailnet.keys();
    assert_eq!(keys.len(), 2);
    for key in keys {
        assert!(key.used && key.preauthorized && !key.reusable && !key.ephemeral, "{key:?}");
        assert_eq!(key.tags, ["tag:k8s"]);
        assert!(key.expires.duration_since(key.created).as_hours() <= 24);
    }
    for secret in ["out-0-config", "out-1-config"] {
        let keyless = |secret: &Value| {
            let config = secret.json_data("cap-106.hujson");
            config.is_object() && config["AuthKey"].is_null()
        };
        sandbox.kube.wait_for("Secret", secret, keyless).await?;
    }
    Ok(())
}

async fn scaling_keeps_the_other_devices(sandbox: &Sandbox) -> Result<()> {
    let first = sandbox.tailnet.device("out-0").unwrap();
    sandbox.egress_service("shop/db", "out", "100.64.0.9", &[5432]).await?;

    sandbox.egress_group("out", 3).await?;
    wait_devices(sandbox, &["out-0", "out-1", "out-2"]).await?;
    sandbox.wait_endpoints("shop/db", &["out-0", "out-1", "out-2"]).await?;

    sandbox.egress_group("out", 1).await?;
    wait_devices(sandbox, &["out-0"]).await?;
    sandbox.wait_endpoints("shop/db", &["out-0"]).await?;
    for secret in ["out-1", "out-1-config", "out-2", "out-2-config"] {
        sandbox.kube.wait_gone("Secret", secret).await?;
    }
    let pings = |map: &Value| map.data("hep-pings").as_deref() == Some("3");
    sandbox.kube.wait_for("ConfigMap", "out-egress-config", pings).await?;
    assert_eq!(sandbox.tailnet.device("out-0").unwrap().id, first.id);
    assert_eq!(sandbox.tailnet.keys().len(), 3);
    Ok(())
}

async fn deletion_takes_devices_and_children(sandbox: &Sandbox) -> Result<()> {
    let kube = &sandbox.kube;
    sandbox.node.set_lingering("out-0", true);
    kube.delete("ProxyGroup", "out").await?;
    kube.wait_for("Pod", "out-0", Json::is_terminating).await?;
    assert_eq!(sandbox.tailnet.devices().len(), 1, "a device outlives its Pod");
    sandbox.node.set_lingering("out-0", false);

    kube.wait_gone("ProxyGroup", "out").await?;
    assert!(sandbox.tailnet.devices().is_empty());
    eventually("the children to go", async || {
        for kind in CHILD_KINDS {
            ensure!(kube.children(kind, "out").await?.is_empty(), "a {kind} is left");
        }
        Ok(())
    })
    .await
}
