//! One installation's life on a real cluster. See `Settings` for the parameters, and run with `--ignored`.

mod lifecycle;
mod traffic;

use anyhow::Result;
use tailspan_cluster_tests::{Cluster, Peer, Probe, Settings};
use tokio::time::Instant;

/// What the steps share.
struct Site<'a> {
    cluster: &'a Cluster,
    peer: Peer,
    /// The cluster's side: both the client and the server that is exposed.
    app: Probe,
}

#[tokio::test]
#[ignore = "needs a throwaway cluster: set TAILSPAN_TEST_KUBECONFIG, as docs/install.md describes"]
async fn tailspan_carries_traffic_from_install_to_uninstall() -> Result<()> {
    let cluster = Cluster::prepare(Settings::from_environment()?).await?;
    if let Err(error) = run_steps(&cluster).await {
        eprintln!("{}", cluster.describe().await?);
        return Err(error);
    }
    cluster.clean_up().await
}

async fn run_steps(cluster: &Cluster) -> Result<()> {
    let (peer, app) = tokio::try_join!(cluster.join_peer(), cluster.start_probe("app"))?;
    let (site, started) = (Site { cluster, peer, app }, Instant::now());
    macro_rules! steps {
        ($($step:path),* $(,)?) => {$(
            eprintln!("{:>4}s {}", started.elapsed().as_secs(), stringify!($step));
            $step(&site).await?;
        )*};
    }
    steps![
        lifecycle::the_chart_installs,
        traffic::a_group_carries_egress_by_service_name,
        traffic::the_cluster_dns_resolves_a_tailnet_name,
        traffic::endpoints_follow_a_change_of_target,
        traffic::a_standalone_proxy_carries_egress,
        traffic::the_peer_reaches_an_exposed_service,
        traffic::the_peer_reaches_a_pod_through_a_connector,
        lifecycle::a_proxy_can_read_no_secret_but_its_own,
        lifecycle::upgrades_and_canaries_restart_no_proxy,
        lifecycle::rolling_a_group_fails_no_connection,
        lifecycle::uninstalling_keeps_the_crds_and_the_traffic,
        lifecycle::a_new_install_removes_the_proxies_of_deleted_parents,
    ];
    Ok(())
}
