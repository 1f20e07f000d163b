//! Takes over from a running Tailscale operator and goes back, with connections being made throughout.
//!
//! It needs the settings of the cluster suite with a real proxy image, a tailnet whose names end in `ts.net`,
//! and those of [`Upstream`]. Run it with `--ignored`.

mod client;
mod identity;
mod steps;
#[allow(dead_code)]
#[path = "../cluster/traffic.rs"]
mod traffic;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Parser;
use tailspan_cluster_tests::{APPS, Cluster, Peer, Probe, Settings};
use tailspan_sandbox::Json;

use crate::client::{Client, Network};
use crate::identity::Identity;
use crate::steps::Steps;

#[derive(Parser)]
struct Upstream {
    /// The Tailscale operator's chart
    #[arg(long, env = "TAILSPAN_TEST_UPSTREAM_CHART")]
    chart: PathBuf,
    /// Further values for it, such as its image
    #[arg(long, env = "TAILSPAN_TEST_UPSTREAM_VALUES")]
    values: PathBuf,
}

struct Site<'a> {
    cluster: &'a Cluster,
    peer: Peer,
    app: Probe,
}

#[tokio::test]
#[ignore = "needs a throwaway cluster and the Tailscale operator's chart, as docs/migrate.md describes"]
async fn taking_over_and_going_back_fails_no_connection_and_restarts_no_proxy() -> Result<()> {
    let upstream = Upstream::try_parse_from(["takeover"])?;
    let cluster = Cluster::prepare(Settings::from_environment()?).await?;
    if let Err(error) = there_and_back(&cluster, upstream).await {
        eprintln!("{}", cluster.describe().await?);
        return Err(error);
    }
    cluster.clean_up().await
}

async fn there_and_back(cluster: &Cluster, upstream: Upstream) -> Result<()> {
    let (peer, app) = tokio::try_join!(cluster.join_peer(), cluster.start_probe("app"))?;
    let (site, steps) = (Site { cluster, peer, app }, Steps::new(cluster, upstream)?);
    steps.install_upstream().await?;
    traffic::apply_parents(&site).await?;
    every_path_works(&site).await?;
    let (identity, clients) = (Identity::read(cluster).await?, connect_along_every_path(&site).await?);

    steps.tailspan("migrate --apply").await?;
    steps.install_tailspan().await?;
    steps.see_it_work(&site, "first").await?;
    cluster.check_services().await?;
    identity.check(cluster).await?;

    steps.tailspan("migrate --back --apply").await?;
    steps.see_it_work(&site, "second").await?;
    identity.check(cluster).await?;

    steps.tailspan("migrate --apply").await?;
    steps.install_tailspan().await?;
    steps.uninstall_upstream().await?;
    steps.see_it_work(&site, "third").await?;
    identity.check(cluster).await?;
    every_path_works(&site).await?;
    let outcomes = futures::future::join_all(clients.into_iter().map(Client::finish)).await;

    steps.remove_everything().await?;
    let exposed = cluster.kube.get("Service", &format!("{APPS}/exposed")).await?;
    ensure!(exposed.items_at("/metadata/finalizers").is_empty(), "a finalizer is left");
    outcomes.into_iter().collect()
}

async fn every_path_works(site: &Site<'_>) -> Result<()> {
    traffic::a_group_carries_egress_by_service_name(site).await?;
    traffic::the_cluster_dns_resolves_a_tailnet_name(site).await?;
    traffic::a_standalone_proxy_carries_egress(site).await?;
    traffic::the_peer_reaches_an_exposed_service(site).await?;
    traffic::the_peer_reaches_a_pod_through_a_connector(site).await
}

async fn connect_along_every_path(site: &Site<'_>) -> Result<Vec<Client>> {
    let Site { cluster, peer, app } = site;
    let exposed = cluster.kube.get("Service", &format!("{APPS}/exposed")).await?;
    let exposed = exposed.str_at("/status/loadBalancer/ingress/1/ip");
    Ok(vec![
        Client::start(site, Network::Cluster, traffic::THROUGH_GROUP, &peer.probe)?,
        Client::start(site, Network::Cluster, traffic::THROUGH_STANDALONE, &peer.probe)?,
        Client::start(site, Network::Cluster, &format!("{}:8080", peer.name), &peer.probe)?,
        Client::start(site, Network::Tailnet, &format!("{exposed}:80"), app)?,
        Client::start(site, Network::Tailnet, &format!("{}:8080", app.address), app)?,
    ])
}
