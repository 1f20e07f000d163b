//! Applies the same manifests under the Tailscale operator and then, afresh, under Tailspan, and compares what each
//! makes of them. `differences.yaml` must list every difference, and nothing else.
//!
//! It needs the settings of the take-over suite. Run it with `--ignored`.

mod compare;
mod normalize;
mod snapshot;

use anyhow::{Result, ensure};
use serde_json::json;
use tailspan_cluster_tests::every_kind::{self, EveryKind, PARENTS, POLICY};
use tailspan_cluster_tests::{
    APPS, Cluster, NAMESPACE, PATIENCE, PULL_SECRET, Settings, Site, Steps, Upstream,
};
use tailspan_sandbox::{Json, eventually_within};

use crate::snapshot::Installation;

#[tokio::test]
#[ignore = "needs a throwaway cluster and the Tailscale operator's chart, as docs/contributing/testing.md describes"]
async fn the_same_manifests_give_the_same_objects_but_for_the_listed_differences() -> Result<()> {
    let (upstream, kinds) = (Upstream::from_environment()?, EveryKind::from_environment()?);
    Site::run(Settings::with_real_programs()?, async |site| run(site, upstream, &kinds).await).await
}

async fn run(site: &Site<'_>, upstream: Upstream, kinds: &EveryKind) -> Result<()> {
    let (cluster, steps) = (site.cluster, Steps::new(site.cluster, upstream)?);
    steps.install_upstream(&EveryKind::values()).await?;
    // The operator makes this for itself as it starts.
    cluster.wait_for("Secret", &format!("{NAMESPACE}/operator"), |_| true).await?;
    let installation = Installation::read(cluster).await?;
    kinds.apply_for_upstream(site).await?;
    let theirs = installation.settled_additions(cluster, "upstream").await?;
    delete_parents(cluster).await?;
    steps.uninstall_upstream().await?;
    clear_namespace(cluster).await?;

    cluster.install("ts.net", &["apiServerProxyConfig.allowImpersonation=true"]).await?;
    let installation = Installation::read(cluster).await?;
    kinds.apply(site).await?;
    let ours = installation.settled_additions(cluster, "tailspan").await?;
    cluster.check_services().await?;
    steps.remove_everything().await?;

    let differences = compare::differences(&json!(theirs), &json!(ours));
    eprintln!("  {} and {} objects differ in {} places", theirs.len(), ours.len(), differences.len());
    let complaints = compare::against_list(&differences, include_str!("differences.yaml"))?;
    ensure!(complaints.is_empty(), "{}", complaints.join("\n"));
    Ok(())
}

/// One by one, as the Tailscale operator cannot clean up after an object whose group or Tailnet has gone.
async fn delete_parents(cluster: &Cluster) -> Result<()> {
    for (kind, name) in PARENTS.map(|(kind, name, _)| (kind, name)).into_iter().chain([POLICY]) {
        cluster.kube.delete(kind, &every_kind::id(name)).await?;
        cluster.wait_gone(kind, &every_kind::id(name)).await?;
    }
    cluster.wait_gone("ValidatingAdmissionPolicy", &format!("ts-egress-{APPS}")).await
}

/// Tailspan must find nothing to take over, the operator's own state included.
async fn clear_namespace(cluster: &Cluster) -> Result<()> {
    eventually_within(PATIENCE, "the last Pod to go", async || {
        ensure!(every_kind::own(cluster, "Pod").await?.is_empty(), "{NAMESPACE} has some");
        Ok(())
    })
    .await?;
    for kind in snapshot::NAMESPACED {
        for object in every_kind::own(cluster, kind).await? {
            if !["default", "kube-root-ca.crt", PULL_SECRET].contains(&object.name()) {
                eprintln!("  the Tailscale operator left {kind} {}", object.name());
                cluster.kube.delete(kind, &object.id()).await?;
            }
        }
    }
    Ok(())
}
