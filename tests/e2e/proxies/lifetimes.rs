//! Devices that outlast their parents, and devices that the tailnet removes by itself.

use super::*;

#[tokio::test]
async fn a_kept_device_returns_until_it_is_given_up_and_ephemeral_ones_rejoin() -> Result<()> {
    let builder = Sandbox::builder().env("TAILSPAN_PROXY_EPHEMERAL", true).env("TAILSPAN_ORPHAN_GRACE", "1s");
    let sandbox = builder.env("TAILSPAN_TAILNET_CHECK_INTERVAL", "1s").start().await?;
    let (kube, tailnet) = (&sandbox.kube, &sandbox.tailnet);
    let vault = |tags| with(exposed("shop/vault", &[("tags", tags)]), &[("keep-device", "true")]);
    let previews = ["a", "b", "c"];
    kube.apply_json(&vault("tag:k8s")).await?;
    for name in previews {
        kube.apply_json(&exposed(&format!("shop/{name}"), &[])).await?;
    }
    let kept = wait_device(&sandbox, "shop-vault", |device| !device.ephemeral).await?;
    let mut old = Vec::new();
    for name in previews {
        old.push(wait_device(&sandbox, &format!("shop-{name}"), |device| device.ephemeral).await?);
    }

    // The loss of most devices is otherwise left to the user.
    kube.delete("Service", "shop/vault").await?;
    kube.wait_gone("Service", "shop/vault").await?;
    old.iter().for_each(|device| sandbox.node.kill_node_of(&device.secret));
    eventually("the ephemeral devices to be removed", async || {
        tailnet.reap_ephemeral_devices();
        ensure!(tailnet.devices().len() == 1, "{:?}", tailnet.devices());
        Ok(())
    })
    .await?;
    old.iter().for_each(|device| sandbox.node.revive_node_of(&device.secret));
    for old in &old {
        wait_device(&sandbox, old.label(), |new| new.ephemeral && new.id != old.id).await?;
    }
    assert_at_rest(&sandbox).await?;
    assert_eq!(tailnet.device("shop-vault").as_ref(), Some(&kept), "it has outlasted the grace for orphans");

    tailnet.allow_tag("tag:vault");
    let keys = tailnet.keys().len();
    kube.apply_json(&vault("tag:vault")).await?;
    kube.wait_condition("Service", "shop/vault", READY, "True").await?;
    let back = wait_device(&sandbox, "shop-vault", |device| device.tags == ["tag:vault"]).await?;
    assert_eq!((&back.id, &back.addresses, tailnet.keys().len()), (&kept.id, &kept.addresses, keys));
    assert!(tailnet.is_connected(&kept.id));

    kube.delete("Service", "shop/vault").await?;
    kube.wait_gone("Service", "shop/vault").await?;
    kube.annotate("Secret", &kept.secret, "tailspan.io/keep-device", Some("false")).await?;
    wait_no_children(&sandbox, "shop/vault").await?;
    clean_up(sandbox).await
}
