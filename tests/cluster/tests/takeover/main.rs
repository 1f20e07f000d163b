//! Takes over from a running Tailscale operator and goes back, with connections being made throughout.
//!
//! It needs the settings of the cluster suite with a real proxy image, a tailnet whose names end in `ts.net`,
//! and those of [`Upstream`]. Run it with `--ignored`.

mod client;
mod identity;
mod work;

use anyhow::{Result, ensure};
use serde_json::json;
use tailspan_cluster_tests::{APPS, Settings, Site, Steps, Upstream, traffic};
use tailspan_sandbox::Json;

use crate::client::{Client, Network};
use crate::identity::Identity;
use crate::work::see_it_work;

#[tokio::test]
#[ignore = "needs a throwaway cluster and the Tailscale operator's chart, as docs/contributing/testing.md describes"]
async fn taking_over_and_going_back_fails_no_connection_and_restarts_no_proxy() -> Result<()> {
    let upstream = Upstream::from_environment()?;
    Site::run(Settings::with_real_programs()?, async |site| there_and_back(site, upstream).await).await
}

async fn there_and_back(site: &Site<'_>, upstream: Upstream) -> Result<()> {
    let (cluster, steps) = (site.cluster, Steps::new(site.cluster, upstream)?);
    steps.install_upstream(&json!({})).await?;
    traffic::apply_parents(site).await?;
    traffic::every_path_works(site).await?;
    let (identity, clients) = (Identity::read(cluster).await?, connect_along_every_path(site).await?);

    steps.tailspan("migrate --apply").await?;
    steps.install_tailspan().await?;
    see_it_work(site, "first").await?;
    cluster.check_services().await?;
    identity.check(cluster).await?;

    steps.tailspan("migrate --back --apply").await?;
    see_it_work(site, "second").await?;
    identity.check(cluster).await?;

    steps.tailspan("migrate --apply").await?;
    steps.install_tailspan().await?;
    steps.uninstall_upstream().await?;
    see_it_work(site, "third").await?;
    identity.check(cluster).await?;
    traffic::every_path_works(site).await?;
    let outcomes = futures::future::join_all(clients.into_iter().map(Client::finish)).await;

    steps.remove_everything().await?;
    let exposed = cluster.kube.get("Service", &format!("{APPS}/exposed")).await?;
    ensure!(exposed.items_at("/metadata/finalizers").is_empty(), "a finalizer is left");
    outcomes.into_iter().collect()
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
