//! Installing and removing, in a namespace that forbids privileges.

use anyhow::{Result, ensure};
use tailspan_cluster_tests::{APPS, CHILDREN};

use crate::stage::{Stage, id};

const SETTING: &str = "proxyConfig.userspace";

async fn install(Stage { cluster, peer, app }: &Stage<'_>, changes: &[&str]) -> Result<()> {
    cluster.install(&peer.zone, changes).await?;
    let manifests =
        include_str!("parents.yaml").replace("$NAMESPACE", APPS).replace("$APP_ADDRESS", &app.address);
    cluster.kube.apply(&manifests).await.map(drop)
}

pub async fn without_the_setting_the_condition_names_it(stage: &Stage<'_>) -> Result<()> {
    install(stage, &[]).await?;
    stage.wait_not_ready("balanced", "ProxyFailed", &["violates PodSecurity", SETTING]).await?;
    stage.cluster.kube.wait_event("Connector", "router", SETTING).await?;
    ensure!(stage.cluster.kube.children("Pod", &id("balanced")).await?.is_empty(), "a proxy runs");
    Ok(())
}

pub async fn with_the_setting(stage: &Stage<'_>) -> Result<()> {
    install(stage, &[&format!("{SETTING}=true")]).await
}

pub async fn deleted_parents_leave_nothing(Stage { cluster, .. }: &Stage<'_>) -> Result<()> {
    let pods = cluster.incarnations(CHILDREN).await?;
    ensure!(pods.values().all(|(_, restarts)| restarts == 0), "a proxy has crashed: {pods:?}");
    let parents = [
        ("Service", id("balanced")),
        ("Service", id("annotated")),
        ("Service", id("aliased")),
        ("Connector", "router".to_owned()),
        ("ProxyGroup", "out".to_owned()),
    ];
    for (kind, id) in &parents {
        cluster.kube.delete(kind, id).await?;
    }
    for (kind, id) in &parents {
        cluster.wait_gone(kind, id).await?;
    }
    for kind in ["Pod", "Secret", "Service", "ConfigMap", "NetworkPolicy"] {
        cluster.wait_none(kind, "tailscale.com/parent-resource").await?;
    }
    cluster.check_services().await
}
