//! Ephemeral devices outlast a restart, and all of them return once the control server has dropped them.

use std::time::Instant;

use anyhow::{Result, ensure};
use tailspan_cluster_tests::{CHILDREN, NAMESPACE, steps};

use crate::headscale::{Node, Nodes};
use crate::parents::{self, NAMES};
use crate::stage::Stage;

pub async fn run(stage: &Stage<'_>) -> Result<()> {
    stage.install(&["proxyConfig.ephemeral=true"]).await?;
    parents::apply_each_kind(stage.site).await?;
    working(stage).await?;
    steps!(stage, [a_restart_keeps_them, they_rejoin_after_being_deleted, they_rejoin_after_being_reaped])
}

async fn a_restart_keeps_them(stage: &Stage<'_>) -> Result<()> {
    let before = stage.headscale.nodes().await?;
    delete_pods(stage).await?;
    let after = working(stage).await?;
    ensure!(after == before, "{before:?} became {after:?}");
    Ok(())
}

/// Their Pods run on, and notice nothing.
async fn they_rejoin_after_being_deleted(stage: &Stage<'_>) -> Result<()> {
    stage.headscale.delete_all().await?;
    rejoined(stage).await
}

/// No node takes their Pods for longer than the server waits.
async fn they_rejoin_after_being_reaped(stage: &Stage<'_>) -> Result<()> {
    stage.kubectl("cordon -l kubernetes.io/os").await?;
    let reaped = async {
        delete_pods(stage).await?;
        stage.headscale.wait_exactly(&[], &[]).await
    };
    let reaped = reaped.await;
    stage.kubectl("uncordon -l kubernetes.io/os").await?;
    reaped?;
    rejoined(stage).await
}

/// The proxies get time to stop in good order, which is when one would log out.
async fn delete_pods(stage: &Stage<'_>) -> Result<()> {
    stage.kubectl(&format!("-n {NAMESPACE} delete pods -l {CHILDREN} --grace-period=10")).await.map(drop)
}

async fn rejoined(stage: &Stage<'_>) -> Result<()> {
    let started = Instant::now();
    working(stage).await?;
    eprintln!("  all work again after {:.0?}", started.elapsed());
    Ok(())
}

async fn working(stage: &Stage<'_>) -> Result<Nodes> {
    stage.headscale.wait_exactly(&NAMES, &[]).await?;
    parents::each_kind_works(stage.site).await?;
    let nodes = stage.headscale.wait_exactly(&NAMES, &[]).await?;
    ensure!(nodes.values().all(Node::is_ephemeral), "not all are ephemeral: {nodes:?}");
    Ok(nodes)
}
