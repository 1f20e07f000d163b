//! A cluster is lost twice, and each successor gets its names.

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::Value;
use tailspan_cluster_tests::{APPS, output};
use tailspan_sandbox::{Json, eventually};

use crate::headscale::Nodes;
use crate::parents::{self, NAMES};
use crate::stage::{DEFAULT_TAG, INSTALLATION_TAG, Stage};

/// Only the first cluster has this Service.
const FORGOTTEN: &str = "forgotten";

pub async fn run(stage: &Stage<'_>) -> Result<()> {
    let Stage { site, headscale, .. } = stage;
    stage.install(&[]).await?;
    parents::apply_each_kind(site).await?;
    site.cluster.kube.apply_json(&parents::exposed(FORGOTTEN, FORGOTTEN)).await?;
    parents::each_kind_works(site).await?;
    parents::serves(site, &format!("{APPS}/{FORGOTTEN}"), FORGOTTEN).await?;
    let first = headscale.nodes().await?;

    // The first cluster made no preparations, so its successor names the default tag, which it uses itself.
    let predecessor = format!("devices.predecessors={{{DEFAULT_TAG}}}");
    let second = succeed(stage, &first, &[&predecessor], &[FORGOTTEN]).await?;
    ensure!(second[FORGOTTEN] == first[FORGOTTEN], "a device whose name nobody wants was changed");
    prune(stage, &second).await?;

    let tagged = format!("devices.installationTag={INSTALLATION_TAG}");
    stage.install(&[&tagged]).await?;
    let second = wait_retagged(stage, &second).await?;
    let third = succeed(stage, &second, &[&tagged], &[]).await?;
    ensure!(third.values().all(|it| it.has_tag(INSTALLATION_TAG)), "a new device lacks the tag: {third:?}");
    Ok(())
}

async fn succeed(stage: &Stage<'_>, before: &Nodes, values: &[&str], unwanted: &[&str]) -> Result<Nodes> {
    let Stage { site, headscale, .. } = stage;
    stage.lose_the_cluster().await?;
    ensure!(headscale.nodes().await? == *before, "the devices did not outlast their cluster");

    stage.install(values).await?;
    let started = Instant::now();
    parents::apply_each_kind(site).await?;
    parents::each_kind_works(site).await?;
    eprintln!("  with {values:?}, the names work after {:.0?}", started.elapsed());
    let after = headscale.wait_exactly(&NAMES, unwanted).await?;
    for name in NAMES {
        ensure!(after[name].machine_key != before[name].machine_key, "the state of {name} was not lost");
    }
    Ok(after)
}

async fn wait_retagged(stage: &Stage<'_>, before: &Nodes) -> Result<Nodes> {
    eventually("the running devices to get the installation's tag", async || {
        let nodes = stage.headscale.nodes().await?;
        for (name, node) in &nodes {
            let is_retagged = node.has_tag(INSTALLATION_TAG) && node.has_tag(DEFAULT_TAG);
            ensure!(is_retagged && Some(&node.id) == before.get(name).map(|it| &it.id), "{node:?}");
        }
        Ok(nodes)
    })
    .await
}

async fn prune(stage: &Stage<'_>, before: &Nodes) -> Result<()> {
    let Stage { site, headscale, .. } = stage;
    let tailspan = async |line| output(&mut site.cluster.tailspan(line)?).await;
    eprint!("{}", tailspan("devices").await?);
    let listed: Value = serde_json::from_str(&tailspan("devices -o json").await?)?;
    let states = listed.items_at("/devices").iter().map(|it| (it.str_at("/id"), it.str_at("/state")));
    let ours = NAMES.map(|name| (before[name].id.as_str(), "connected"));
    let wanted = BTreeMap::from_iter(ours.into_iter().chain([(before[FORGOTTEN].id.as_str(), "orphan")]));
    ensure!(BTreeMap::from_iter(states) == wanted, "the command lists {listed}");

    let plan = tailspan("devices --prune").await?;
    ensure!(plan.contains(FORGOTTEN), "the dry run printed {plan}");
    ensure!(headscale.nodes().await? == *before, "the dry run changed the tailnet");
    eprint!("{plan}{}", tailspan("devices --prune --apply").await?);
    let mut expected = before.clone();
    expected.remove(FORGOTTEN);
    let left = headscale.nodes().await?;
    ensure!(left == expected, "pruning left {left:?}");
    Ok(())
}
