//! A second cluster with the same values and manifests: first beside the first, and then in its place.

use tailspan_sandbox::Tailnet;

use super::*;

const TAG: &str = "tag:prod";

async fn cluster(tailnet: &Tailnet) -> Result<Sandbox> {
    let builder = Sandbox::builder().tailnet(tailnet.clone()).env("TAILSPAN_INSTALLATION_TAG", TAG);
    builder.env("TAILSPAN_TAILNET_CHECK_INTERVAL", "1s").env("TAILSPAN_ORPHAN_GRACE", "2s").start().await
}

async fn expose(sandbox: &Sandbox, name: &str) -> Result<()> {
    sandbox.kube.apply_json(&exposed(&format!("shop/{name}"), &[("hostname", name)])).await.map(drop)
}

async fn wait_name(sandbox: &Sandbox, service: &str, label: &str) -> Result<Device> {
    let device = wait_device(sandbox, label, |_| true).await?;
    assert_eq!(wait_pod(sandbox, &format!("shop/{service}"), |_| true).await?.name(), device.secret);
    Ok(device)
}

#[tokio::test]
async fn a_successor_gets_the_names_only_once_the_first_cluster_is_dead() -> Result<()> {
    let tailnet = Tailnet::start_headscale().await?;
    tailnet.allow_tag(TAG);
    let stranger = tailnet.plant_device("wiki", &["tag:k8s"], Duration::from_secs(86_400), false);
    let first = cluster(&tailnet).await?;
    for name in ["app", "db"] {
        expose(&first, name).await?;
    }
    let (app, db) = (wait_name(&first, "app", "app").await?, wait_name(&first, "db", "db").await?);
    assert_eq!(app.tags, ["tag:k8s", TAG]);

    // The holder itself is offline, and only its sibling shows that their cluster lives.
    first.node.kill_node_of(&app.secret);
    let second = cluster(&tailnet).await?;
    for name in ["app", "wiki"] {
        expose(&second, name).await?;
    }
    let heir = wait_name(&second, "app", "app-1").await?;
    wait_name(&second, "wiki", "wiki-1").await?;
    second.kube.wait_event("Service", "shop/app", "HostnameTaken").await?;
    consistently(Duration::from_secs(5), "no device is touched", async || {
        ensure!(tailnet.device_writes().is_empty(), "{:?}", tailnet.device_writes());
        Ok(())
    })
    .await?;

    first.finish().await?;
    wait_device(&second, "app", |device| device.id == heir.id).await?;
    let has_name = |state: &Value| state.data("device_fqdn").as_deref() == Some("app.sandbox.ts.net.");
    second.kube.wait_for("Secret", &heir.secret, has_name).await?;
    assert_eq!(tailnet.device(&db.id).as_ref(), Some(&db), "nobody has asked for its name yet");
    expose(&second, "db").await?;
    wait_device(&second, "db", |device| device.id != db.id).await?;

    assert_at_rest(&second).await?;
    let writes = Vec::from_iter(tailnet.device_writes().into_iter().map(|it| (it.verb, it.device.id)));
    assert_eq!(writes, [("delete", app.id), ("rename", heir.id), ("delete", db.id)]);
    assert_eq!(tailnet.device(&stranger.id), Some(stranger));
    clean_up(second).await
}
