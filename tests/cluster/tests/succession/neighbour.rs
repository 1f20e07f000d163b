//! A living cluster has the same names, and was named as the predecessor by mistake.

use std::time::Instant;

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use tailspan_cluster_tests::{APPS, CHILDREN, output};
use tailspan_sandbox::consistently;

use crate::headscale::Nodes;
use crate::parents::{self, NAMES};
use crate::stage::{DEFAULT_TAG, GRACE, STRANGERS_TAG, Stage};

/// An offline device whose tag nobody has named.
const STRANGER: &str = "wiki";
/// What Headscale calls the second device that asks for each of [`NAMES`], and for [`STRANGER`].
const SECONDS: [&str; 4] = ["shop-1", "gate-0-1", "out-0-1", "wiki-1"];

pub async fn run(stage: &Stage<'_>) -> Result<()> {
    let Stage { site, headscale, .. } = stage;
    let (cluster, shop) = (site.cluster, format!("{APPS}/ours"));
    let join = async |(name, tag)| {
        cluster.join(name, &cluster.login_server(), &headscale.auth_key(tag).await?).await
    };
    let devices = NAMES.map(|name| (name, DEFAULT_TAG)).into_iter().chain([(STRANGER, STRANGERS_TAG)]);
    let neighbours = try_join_all(devices.map(join)).await?;
    stop(stage, &["gate-0", STRANGER]).await?;
    let theirs = headscale.wait_exactly(&["shop", "out-0"], &["gate-0", STRANGER]).await?;

    stage.install(&[&format!("devices.predecessors={{{DEFAULT_TAG}}}")]).await?;
    cluster.kube.apply_json(&parents::exposed("ours", "shop")).await?;
    cluster.kube.apply_json(&parents::exposed("our-wiki", STRANGER)).await?;
    parents::apply_router_and_group(site).await?;
    let online = [&SECONDS[..], &["shop", "out-0"]].concat();
    let beside = headscale.wait_exactly(&online, &["gate-0", STRANGER]).await?;
    ensure!(theirs.iter().all(|(name, node)| beside[name] == *node), "{theirs:?} became {beside:?}");
    parents::serves(site, &shop, "shop-1").await?;
    parents::router_and_group_work(site).await?;
    cluster.kube.wait_event("Service", &shop, "HostnameTaken").await?;
    stays(stage, &beside).await?;
    site.peer.probe.reaches(&format!("{}:8080", neighbours[0].name), &neighbours[0].probe).await?;

    let (pods, started) = (cluster.incarnations(CHILDREN).await?, Instant::now());
    stop(stage, &["shop", "out-0"]).await?;
    let after = headscale.wait_exactly(&[&NAMES[..], &["wiki-1"]].concat(), &[STRANGER]).await?;
    eprintln!("  the names came {:.0?} after the neighbour stopped", started.elapsed());
    for (name, second) in NAMES.into_iter().zip(SECONDS) {
        let (now, then) = (&after[name], &beside[second]);
        ensure!(now.id == then.id && now.ip_addresses == then.ip_addresses, "{then:?} became {now:?}");
    }
    parents::serves(site, &shop, "shop").await?;
    parents::router_and_group_work(site).await?;
    ensure!(cluster.incarnations(CHILDREN).await? == pods, "a proxy restarted for its name");
    ensure!(after[STRANGER] == theirs[STRANGER], "the stranger became {:?}", after[STRANGER]);
    stays(stage, &after).await
}

async fn stop(stage: &Stage<'_>, pods: &[&str]) -> Result<()> {
    stage.kubectl(&format!("-n {APPS} delete pods {}", pods.join(" "))).await.map(drop)
}

/// For longer than any verdict takes, and then through a prune.
async fn stays(stage: &Stage<'_>, nodes: &Nodes) -> Result<()> {
    let is_unchanged = async || {
        let now = stage.headscale.nodes().await?;
        ensure!(now == *nodes, "{nodes:?} became {now:?}");
        Ok(())
    };
    consistently(2 * GRACE, "no device changes", is_unchanged).await?;
    eprint!("{}", output(&mut stage.site.cluster.tailspan("devices --prune --apply")?).await?);
    is_unchanged().await
}
