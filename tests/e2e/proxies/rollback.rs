//! Stable takes over from a canary whose default tags were wrong.

use tailspan_sandbox::Service::{Provisioner, Watcher};
use tailspan_sandbox::tailnet::Tailnet;

use super::*;

async fn devices_lose_a_canarys_tags(tailnet: Tailnet) -> Result<()> {
    tailnet.allow_every_tag();
    let sandbox = Sandbox::builder().services(&[Watcher, Provisioner]).tailnet(tailnet).start().await?;
    let (kube, stable) = (&sandbox.kube, sandbox.replica(Provisioner)?);
    let canary = sandbox.add(Provisioner)?.env("TAILSPAN_TRACK", "canary").env("PROXY_TAGS", "tag:wrong");
    canary.start().await?;
    let pin = async |name: &str| {
        let mut service = exposed(&format!("shop/{name}"), &[]);
        service["metadata"]["labels"] = json!({"tailspan.io/track": "canary"});
        kube.apply_json(&service).await
    };
    eventually("stable to see the canary", async || {
        ensure!(stable.metric("tailspan_replicas", &[]).await? == 2.0);
        Ok(())
    })
    .await?;
    pin("web").await?;
    let device = wait_device(&sandbox, "shop-web", |device| device.tags == ["tag:wrong"]).await?;
    sandbox.node.block_logins(true);
    pin("late").await?;
    let secret = kube.wait_child("Secret", "shop/late").await?;
    assert_eq!(secret.annotation("tailspan.io/device-tags"), "tag:wrong");
    assert_eq!(secret.annotation("tailspan.io/tagged-by"), concat!("canary/", env!("CARGO_PKG_VERSION")));

    canary.stop().await?;
    wait_device(&sandbox, &device.id, |device| device.tags == ["tag:k8s"]).await?;
    sandbox.node.block_logins(false);
    wait_device(&sandbox, "shop-late", |device| device.tags == ["tag:k8s"]).await?;
    let is_stables = |it: &Value| it.annotation("tailspan.io/tagged-by").starts_with("stable/");
    kube.wait_for("Secret", secret.name(), is_stables).await?;

    kube.delete("Service", "shop/web").await?;
    kube.wait_gone("Service", "shop/web").await?;
    let lines = stable.log_records();
    let line = |message: &str| {
        let found = lines.iter().find(|it| it["message"] == message && it["device_id"] == device.id);
        found.with_context(|| format!("no line says {message:?}"))
    };
    let (retagged, deleted) = (line("retagged a device")?, line("deleted a device")?);
    assert_eq!([&retagged["former_tags"], &retagged["tags"]], ["tag:wrong", "tag:k8s"]);
    assert_eq!(deleted["reason"], "parent deleted");
    assert!(deleted.str_at("/device").starts_with("shop-web"), "{deleted}");
    sandbox.finish().await
}

#[tokio::test]
async fn on_tailscale() -> Result<()> {
    devices_lose_a_canarys_tags(Tailnet::start().await?).await
}

#[tokio::test]
async fn on_headscale() -> Result<()> {
    devices_lose_a_canarys_tags(Tailnet::start_headscale().await?).await
}
