//! `kubectl scale` under load.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::Value;
use tailspan_cluster_tests::traffic::THROUGH_GROUP;
use tailspan_cluster_tests::{APPS, CHILDREN, Client, NAMESPACE, Network};
use tailspan_sandbox::{Json, consistently, egress};

use crate::parents;
use crate::stage::Stage;

const SMALL: [&str; 3] = ["gate-0", "out-0", "out-1"];

pub async fn run(stage: &Stage<'_>) -> Result<()> {
    let Stage { site, headscale, .. } = stage;
    stage.install(&[]).await?;
    parents::apply_router_and_group(site).await?;
    parents::router_and_group_work(site).await?;
    // From one replica to two, a group rolls once for its longer grace period.
    scale(stage, 1, 2).await?;
    parents::router_and_group_work(site).await?;
    let (nodes, pods) =
        (headscale.wait_exactly(&SMALL, &[]).await?, site.cluster.incarnations(CHILDREN).await?);

    let through_group = Client::start(site, Network::Cluster, THROUGH_GROUP, &site.peer.probe)?;
    let through_router =
        Client::start(site, Network::Tailnet, &format!("{}:8080", site.app.address), &site.app)?;
    scale(stage, 2, 3).await?;
    headscale.wait_exactly(&[&SMALL[..], &["gate-1", "out-2"]].concat(), &[]).await?;
    // The new replicas take their share for a while.
    consistently(Duration::from_secs(5), "no proxy crashes", async || {
        let grown = site.cluster.incarnations(CHILDREN).await?;
        ensure!(grown.values().all(|(_, restarts)| *restarts == 0), "the restarts are {grown:?}");
        Ok(())
    })
    .await?;
    scale(stage, 1, 2).await?;
    headscale.wait_exactly(&SMALL, &[]).await?;
    for replicas in [3, 2] {
        scale_as_an_autoscaler(stage, replicas).await?;
    }
    let left = headscale.wait_exactly(&SMALL, &[]).await?;
    let outcomes = [through_group.finish().await, through_router.finish().await];

    ensure!(left == nodes, "{nodes:?} became {left:?}");
    let now = site.cluster.incarnations(CHILDREN).await?;
    ensure!(now == pods, "{pods:?} became {now:?}");
    parents::router_and_group_work(site).await?;
    outcomes.into_iter().collect()
}

/// An autoscaler changes the StatefulSet, so a new Pod starts before it has its Secrets.
async fn scale_as_an_autoscaler(stage: &Stage<'_>, proxies: usize) -> Result<()> {
    let cluster = stage.site.cluster;
    cluster.kube.annotate("ProxyGroup", "out", "tailspan.io/autoscale", Some("true")).await?;
    let is_followed = |set: &Value| !set.annotation("tailspan.io/replicas").is_empty();
    cluster.wait_for("StatefulSet", &format!("{NAMESPACE}/out"), is_followed).await?;
    let started = Instant::now();
    stage.kubectl(&format!("-n {NAMESPACE} scale statefulset/out --replicas={proxies}")).await?;
    cluster.wait_for("ProxyGroup", "out", |it| it["spec"]["replicas"] == proxies).await?;
    wait_scaled(stage, 1, proxies).await?;
    eprintln!("  the group followed its StatefulSet to {proxies} in {:.0?}", started.elapsed());
    Ok(())
}

async fn scale(stage: &Stage<'_>, routers: usize, proxies: usize) -> Result<()> {
    let started = Instant::now();
    stage.kubectl(&format!("scale connector/router --replicas={routers}")).await?;
    stage.kubectl(&format!("scale proxygroup/out --replicas={proxies}")).await?;
    wait_scaled(stage, routers, proxies).await?;
    eprintln!("  scaled to {routers} and {proxies} in {:.0?}", started.elapsed());
    Ok(())
}

/// Waits until the scale subresources show these counts, and each replica of the group is an endpoint.
async fn wait_scaled(stage: &Stage<'_>, routers: usize, proxies: usize) -> Result<()> {
    let cluster = stage.site.cluster;
    for (kind, name, replicas) in [("Connector", "router", routers), ("ProxyGroup", "out", proxies)] {
        cluster.wait_for(kind, name, |it| it["status"]["tailspan"]["replicas"] == replicas).await?;
        let set = cluster.kube.wait_child("StatefulSet", name).await?;
        cluster.wait_rolled_out("StatefulSet", &set.id()).await?;
        let path = format!("{}/scale", cluster.kube.path(kind, name).await?);
        let shown: Value = serde_json::from_str(&cluster.kube.text(&path).await?)?;
        let pods = cluster.kube.list("Pod", shown.str_at("/status/selector")).await?;
        let is_own = |pod: &Value| pod.id().starts_with(&format!("{NAMESPACE}/{}-", set.name()));
        ensure!(pods.len() == replicas && pods.iter().all(is_own), "{shown} selects {} Pods", pods.len());
    }
    let slice = cluster.kube.wait_child("EndpointSlice", &format!("{APPS}/by-name")).await?;
    cluster
        .wait_for("EndpointSlice", &slice.id(), |it| egress::addresses(it).len() == proxies)
        .await
        .map(drop)
}
