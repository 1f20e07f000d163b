//! Takes over from a running Tailscale operator and goes back, with connections being made throughout.
//!
//! It needs the settings of the cluster suite with a real proxy image, a tailnet whose names end in `ts.net`,
//! and those of [`Upstream`] and [`EveryKind`]. Run it with `--ignored`.

mod identity;
mod policy;
mod work;

use anyhow::{Result, ensure};
use tailspan_cluster_tests::every_kind::{self, EveryKind, POLICY};
use tailspan_cluster_tests::{APPS, Client, Network, Settings, Site, Steps, Upstream, traffic};
use tailspan_sandbox::Json;

use crate::identity::Identity;
use crate::work::see_it_work;

#[tokio::test]
#[ignore = "needs a throwaway cluster and the Tailscale operator's chart, as docs/contributing/testing.md describes"]
async fn taking_over_and_going_back_fails_no_connection_and_restarts_no_proxy() -> Result<()> {
    let (upstream, kinds) = (Upstream::from_environment()?, EveryKind::from_environment()?);
    Site::run(Settings::with_real_programs()?, async |site| run(site, upstream, &kinds).await).await
}

async fn run(site: &Site<'_>, upstream: Upstream, kinds: &EveryKind) -> Result<()> {
    let (cluster, steps) = (site.cluster, Steps::new(site.cluster, upstream)?);
    steps.install_upstream(&EveryKind::values()).await?;
    kinds.apply_for_upstream(site).await?;
    traffic::every_path_works(site).await?;
    let controls = kinds.controls(cluster)?;
    let (identity, clients) =
        (Identity::read(cluster, &controls).await?, connect_along_every_path(site).await?);

    policy::enforced_throughout(cluster, there_and_back(site, &steps, &identity)).await?;
    let outcomes = futures::future::join_all(clients.into_iter().map(Client::finish)).await;

    steps.remove_everything().await?;
    let exposed = cluster.kube.get("Service", &format!("{APPS}/exposed")).await?;
    ensure!(exposed.items_at("/metadata/finalizers").is_empty(), "a finalizer is left");
    cluster.wait_gone("ValidatingAdmissionPolicy", &format!("ts-egress-{APPS}")).await?;
    for control in &controls {
        let (devices, services) = (control.devices().await?, control.services().await?);
        let left = Vec::from_iter(devices.iter().chain(&services).map(|it| it.str_at("/name")));
        let stays =
            |name: &&str| matches!(name.split('.').next(), Some("tailspan-test-peer" | "tailscale-operator"));
        ensure!(left.iter().all(stays), "the tailnet still has {left:?}");
    }
    outcomes.into_iter().collect()
}

async fn there_and_back(site: &Site<'_>, steps: &Steps<'_>, identity: &Identity<'_>) -> Result<()> {
    take_over(site, steps).await?;
    see_it_work(site, "first").await?;
    site.cluster.check_services().await?;
    identity.check().await?;

    steps.tailspan("migrate --back --apply").await?;
    see_it_work(site, "second").await?;
    identity.check().await?;

    take_over(site, steps).await?;
    steps.uninstall_upstream().await?;
    see_it_work(site, "third").await?;
    site.cluster.check_services().await?;
    identity.check().await?;
    traffic::every_path_works(site).await
}

async fn take_over(site: &Site<'_>, steps: &Steps<'_>) -> Result<()> {
    steps.tailspan("migrate --apply").await?;
    steps.install_tailspan().await?;
    site.cluster.wait_true(POLICY.0, &every_kind::id(POLICY.1), "ProxyGroupPolicyReady").await.map(drop)
}

async fn connect_along_every_path(site: &Site<'_>) -> Result<Vec<Client>> {
    let Site { peer, app, .. } = site;
    Ok(vec![
        Client::start(site, Network::Cluster, traffic::THROUGH_GROUP, &peer.probe)?,
        Client::start(site, Network::Cluster, traffic::THROUGH_STANDALONE, &peer.probe)?,
        Client::start(site, Network::Cluster, &format!("{}:8080", peer.name), &peer.probe)?,
        Client::start(site, Network::Tailnet, &traffic::exposed_address(site).await?, app)?,
        Client::start(site, Network::Tailnet, &format!("{}:8080", app.address), app)?,
    ])
}
