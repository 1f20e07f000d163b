//! A Recorder's life.

use super::*;

#[tokio::test]
async fn a_recorder_keeps_its_pod_until_its_spec_needs_another_and_leaves_nothing() -> Result<()> {
    let sandbox = start(builder()).await?;
    let (kube, tailnet) = (&sandbox.kube, &sandbox.tailnet);
    apply(&sandbox, "Recorder", "tapes", json!({})).await?;
    let refused = wait_says(&sandbox, "Recorder", "tapes", "RecorderInvalid").await?;
    assert!(refused.condition("RecorderReady").str_at("/message").contains("spec.enableUI"), "{refused}");
    assert!(tailnet.keys().is_empty());

    edit(&sandbox, "Recorder", "tapes", json!({"enableUI": true})).await?;
    wait_ready(&sandbox, "Recorder", "tapes").await?;
    let listed = wait_listed(&sandbox, 1).await?;
    let device = tailnet.device("tapes-0").context("it has no device")?;
    let wanted = json!([{"hostname": "tapes-0", "tailnetIPs": device.addresses, "url": "https://tapes-0.sandbox.ts.net"}]);
    assert_eq!(listed["status"]["devices"], wanted);
    assert_eq!(kube.get("Secret", "tapes-0").await?.data("device_id"), None);
    assert_at_rest(&sandbox).await?;

    keeps_its_recordings(&sandbox).await?;

    let s3 = json!({"endpoint": "s3.example", "bucket": "tapes"});
    edit(&sandbox, "Recorder", "tapes", json!({"replicas": 2, "storage": {"s3": s3}})).await?;
    wait_listed(&sandbox, 2).await?;
    wait_ready(&sandbox, "Recorder", "tapes").await?;
    wait_devices(tailnet, &["tapes-0", "tapes-1"]).await?;
    edit(&sandbox, "Recorder", "tapes", json!({"replicas": 1})).await?;
    wait_devices(tailnet, &["tapes-0"]).await?;
    for secret in ["tapes-1", "tapes-auth-1"] {
        kube.wait_gone("Secret", secret).await?;
    }
    wait_listed(&sandbox, 1).await?;
    assert_eq!(tailnet.device("tapes-0").map(|it| it.id), Some(device.id));

    remove(&sandbox, "Recorder", "tapes").await?;
    assert_eq!((tailnet.devices().len(), tailnet.keys().len()), (0, 2));
    wait_childless(&sandbox, "tapes").await?;
    finish(sandbox).await
}

/// Without S3 they are in the Pod, which so has to outlast new tags, lost children, a mistake and an upgrade.
async fn keeps_its_recordings(sandbox: &Sandbox) -> Result<()> {
    let (kube, tailnet) = (&sandbox.kube, &sandbox.tailnet);
    let pod = kube.get("Pod", "tapes-0").await?;
    tailnet.allow_tag("tag:recorder");
    edit(sandbox, "Recorder", "tapes", json!({"tags": ["tag:recorder"]})).await?;
    eventually("the device's new tags", async || {
        ensure!(tailnet.devices()[0].tags == ["tag:recorder"], "{:?}", tailnet.devices());
        Ok(())
    })
    .await?;

    for (kind, name) in [("Role", "tapes"), ("RoleBinding", "tapes"), ("Secret", "tapes-auth-0")] {
        let old = kube.get(kind, name).await?;
        kube.delete(kind, name).await?;
        kube.wait_for(kind, name, |it| it.uid() != old.uid()).await?;
    }
    edit(sandbox, "Recorder", "tapes", json!({"enableUI": false})).await?;
    wait_says(sandbox, "Recorder", "tapes", "RecorderInvalid").await?;
    edit(sandbox, "Recorder", "tapes", json!({"enableUI": true})).await?;
    wait_ready(sandbox, "Recorder", "tapes").await?;

    let provisioner = sandbox.replica(Service::Provisioner)?;
    provisioner.env("PROXY_IMAGE", "tailscale/tailscale:v1.104.0").restart().await?;
    sandbox.audit.settle_with_node(QUIET).await?;
    assert_eq!(kube.get("Pod", "tapes-0").await?.uid(), pod.uid());
    assert!(sandbox.node.exits().is_empty(), "{:#?}", sandbox.node.exits());
    Ok(())
}

async fn wait_listed(sandbox: &Sandbox, count: usize) -> Result<Value> {
    sandbox.kube.wait_for("Recorder", "tapes", |it| it.items_at("/status/devices").len() == count).await
}
