//! Objects are deleted and made again within one installation.

use anyhow::{Result, ensure};
use serde_json::Value;
use tailspan_cluster_tests::{APPS, NAMESPACE, steps};
use tailspan_sandbox::{Json, consistently};

use crate::parents::{self, annotated, exposed};
use crate::stage::{GRACE, Stage};

pub const KEEP_DEVICE: &str = "tailspan.io/keep-device";
const SHOP: &str = "shop";

pub async fn run(stage: &Stage<'_>) -> Result<()> {
    stage.install(&[]).await?;
    steps!(
        stage,
        [
            a_name_passes_to_a_service_made_after_the_deletion,
            a_name_passes_to_a_service_made_before_the_deletion,
            a_name_outlasts_a_lost_secret,
            a_kept_device_returns_until_it_is_given_up,
        ]
    )
}

/// The new Service is in another namespace, which has no Pod for it to lead to.
async fn a_name_passes_to_a_service_made_after_the_deletion(stage: &Stage<'_>) -> Result<()> {
    let Stage { site, headscale, .. } = stage;
    let (kube, mut moved) = (&site.cluster.kube, exposed("first", SHOP));
    let first = kube.apply_json(&moved).await?.id();
    parents::serves(site, &first, SHOP).await?;
    let before = headscale.node(SHOP).await?;

    moved["metadata"]["namespace"] = "default".into();
    kube.delete("Service", &first).await?;
    kube.apply_json(&moved).await?;
    let took_its_turn = site.cluster.wait_for("Service", &moved.id(), |it| !hostname(it).is_empty()).await?;
    let name = hostname(&took_its_turn);
    ensure!(name == parents::full_name(site, SHOP), "it joined as {name}");
    let after = headscale.wait_exactly(&[SHOP], &[]).await?;
    ensure!(after[SHOP].id != before.id, "the deleted Service's device is left");
    Ok(())
}

async fn a_name_passes_to_a_service_made_before_the_deletion(stage: &Stage<'_>) -> Result<()> {
    let Stage { site, headscale, .. } = stage;
    let second = site.cluster.kube.apply_json(&exposed("second", SHOP)).await?.id();
    parents::serves(site, &second, "shop-1").await?;
    let waiting = headscale.node("shop-1").await?;

    site.cluster.kube.delete("Service", "default/first").await?;
    parents::serves(site, &second, SHOP).await?;
    let after = headscale.wait_exactly(&[SHOP], &[]).await?;
    ensure!(after[SHOP].id == waiting.id, "{waiting:?} was replaced, and not renamed");

    // And with no pause, as one `kubectl apply --prune` does it.
    let third = site.cluster.kube.apply_json(&exposed("third", SHOP)).await?.id();
    site.cluster.kube.delete("Service", &second).await?;
    parents::serves(site, &third, SHOP).await?;
    headscale.wait_exactly(&[SHOP], &[]).await.map(drop)
}

async fn a_name_outlasts_a_lost_secret(stage: &Stage<'_>) -> Result<()> {
    let Stage { site, headscale, .. } = stage;
    let (kube, service) = (&site.cluster.kube, format!("{APPS}/third"));
    let (set, before) = (kube.wait_child("StatefulSet", &service).await?, headscale.node(SHOP).await?);
    kube.delete("Secret", &format!("{}-0", set.id())).await?;
    kube.wait_event("Service", &service, "SecretLost").await?;
    ensure!(headscale.node(SHOP).await? == before, "the device changed before anyone accepted a new one");

    stage.kubectl(&format!("-n {NAMESPACE} delete statefulset {} --cascade=orphan", set.name())).await?;
    let is_new = |state: &Value| state.data("device_id").is_some_and(|id| id != before.id);
    site.cluster.wait_for("Secret", &format!("{}-0", set.id()), is_new).await?;
    headscale.wait_exactly(&[SHOP], &[]).await?;
    parents::serves(site, &service, SHOP).await?;
    kube.delete("Service", &service).await?;
    headscale.wait_exactly(&[], &[]).await.map(drop)
}

async fn a_kept_device_returns_until_it_is_given_up(stage: &Stage<'_>) -> Result<()> {
    let Stage { site, headscale, .. } = stage;
    let (kube, kept) = (&site.cluster.kube, annotated(exposed("kept", SHOP), KEEP_DEVICE, "true"));
    kube.apply_json(&kept).await?;
    parents::serves(site, &kept.id(), SHOP).await?;
    let before = headscale.nodes().await?;

    remove(stage, &kept, SHOP).await?;
    // An ordinary orphan would be gone by then.
    consistently(2 * GRACE, "the device is kept", async || {
        ensure!(headscale.nodes().await? == before, "it has changed");
        Ok(())
    })
    .await?;
    kube.apply_json(&kept).await?;
    parents::serves(site, &kept.id(), SHOP).await?;
    let after = headscale.wait_exactly(&[SHOP], &[]).await?;
    ensure!(after == before, "{before:?} came back as {after:?}");

    remove(stage, &kept, SHOP).await?;
    let state = kube.wait_child("Secret", &kept.id()).await?;
    kube.annotate("Secret", &state.id(), KEEP_DEVICE, Some("false")).await?;
    headscale.wait_exactly(&[], &[]).await?;
    for kind in ["Secret", "ConfigMap"] {
        site.cluster.wait_none(kind, "tailscale.com/parent-resource").await?;
    }
    Ok(())
}

/// Deletes a parent that keeps its device, and waits until that is offline.
async fn remove(stage: &Stage<'_>, parent: &Value, device: &str) -> Result<()> {
    stage.site.cluster.kube.delete("Service", &parent.id()).await?;
    stage.site.cluster.wait_gone("Service", &parent.id()).await?;
    stage.headscale.wait_exactly(&[], &[device]).await.map(drop)
}

fn hostname(service: &Value) -> &str {
    let entries = service.items_at("/status/loadBalancer/ingress");
    entries.iter().find_map(|it| it["hostname"].as_str()).unwrap_or_default()
}
