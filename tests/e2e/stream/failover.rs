//! Consumers outlive any one watcher, and watchers outlive the API server.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tailspan_proto::Kind;
use tailspan_sandbox::kube::Connection;
use tailspan_sandbox::{Json, Replica, Sandbox, Service, Subscriber, consistently, egress, eventually};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tonic::Code;

use super::relay::Relay;
use super::support::{has_record, set_record};

const TARGET: &str = "100.64.0.9";
const QUIET: Duration = Duration::from_secs(2);

async fn with_one_service(sandbox: &Sandbox) -> Result<()> {
    sandbox.tailnet.add_peer("db", &[TARGET])?;
    sandbox.egress_group("out", 1).await?;
    sandbox.egress_service("shop/first", "out", TARGET, &[80]).await.map(drop)
}

async fn wait_subscribers(watcher: &Replica, count: usize) -> Result<()> {
    eventually(&format!("{count} subscribers"), async || {
        let found = watcher.metric("tailspan_watcher_subscribers", &[]).await?;
        ensure!(found == count as f64, "there are {found}");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn consumers_move_from_a_killed_or_frozen_watcher_and_rewrite_nothing() -> Result<()> {
    let sandbox = Sandbox::builder().replicas(Service::Watcher, 2).start().await?;
    let watchers = sandbox.replicas(Service::Watcher);
    with_one_service(&sandbox).await?;
    let mark = sandbox.audit.settle_with_node(QUIET).await?;

    watchers[0].kill();
    wait_subscribers(&watchers[1], 3).await?;
    watchers[0].start().await?;
    // Its connections stay open, so only the missing heartbeats give it away.
    watchers[1].pause()?;
    wait_subscribers(&watchers[0], 3).await?;
    watchers[1].resume()?;
    sandbox.wait_ready().await?;
    sandbox.audit.settle(QUIET).await?;
    assert!(sandbox.audit.writes(mark)?.is_empty());

    sandbox.egress_service("shop/second", "out", TARGET, &[80]).await?;
    sandbox.finish().await
}

#[tokio::test]
async fn a_replica_with_no_watcher_leaves_its_work_to_a_peer_that_has_one() -> Result<()> {
    let sandbox = Sandbox::builder().services(&[Service::Watcher, Service::Provisioner]).start().await?;
    let relay = Relay::start(&sandbox.replica(Service::Watcher)?, |_| {}).await?;
    // As a canary with the whole share, it owns the group for certain.
    let cut_off = (sandbox.add(Service::Egress)?.env("TAILSPAN_WATCHER", &relay.url))
        .env("TAILSPAN_TRACK", "canary")
        .env("TAILSPAN_CANARY_PERCENT", 100);
    cut_off.start().await?;
    sandbox.add(Service::Egress)?.start().await?;
    with_one_service(&sandbox).await?;

    relay.set_silent(true);
    sandbox.egress_service("shop/second", "out", TARGET, &[80]).await?;
    assert!(!cut_off.is_ready().await);
    relay.set_silent(false);
    cut_off.wait_ready().await?;
    sandbox.finish().await
}

#[tokio::test]
async fn consumers_on_a_watcher_that_lags_undo_nothing() -> Result<()> {
    let sandbox = Sandbox::start().await?;
    with_one_service(&sandbox).await?;
    sandbox.audit.settle(QUIET).await?;
    let lagging = Relay::frozen(&sandbox.replica(Service::Watcher)?).await?;
    sandbox.egress_group("out", 2).await?;
    sandbox.egress_service("shop/second", "out", TARGET, &[80]).await?;
    sandbox.kube.delete("Service", "shop/first").await?;
    sandbox.kube.wait_gone("Service", "shop/first").await?;
    sandbox.audit.settle(QUIET).await?;

    let state = async || {
        let endpoints = sandbox.endpoints("shop/second").await?;
        let revived = sandbox.kube.children("Service", "shop/first").await?;
        let replicas = sandbox.kube.get("StatefulSet", "out").await?["spec"]["replicas"].clone();
        let counts = (revived.len(), sandbox.tailnet.devices().len(), sandbox.tailnet.keys().len());
        anyhow::Ok((sandbox.egress_config("out").await?, endpoints, replicas, counts))
    };
    let before = state().await?;
    for service in Service::CONSUMERS {
        sandbox.replica(service)?.env("TAILSPAN_WATCHER", &lagging).restart().await?;
    }
    consistently(Duration::from_secs(5), "the cluster to stay as it is", async || {
        assert_eq!(state().await?, before);
        Ok(())
    })
    .await?;
    sandbox.finish().await
}

#[tokio::test]
async fn a_restart_of_the_api_server_and_an_expired_watch_lose_no_change() -> Result<()> {
    let sandbox = Sandbox::start().await?;
    let watcher = sandbox.replica(Service::Watcher)?;
    with_one_service(&sandbox).await?;
    let doomed = sandbox.egress_service("shop/doomed", "out", TARGET, &[80]).await?;
    let slice = sandbox.kube.wait_child("EndpointSlice", "shop/first").await?;

    // A restarted API server has no history, so the watcher must list again to learn of these.
    watcher.pause()?;
    sandbox.control_plane.restart_api_server().await?;
    sandbox.kube.delete("EndpointSlice", &slice.id()).await?;
    sandbox.kube.delete("Service", &doomed.id()).await?;
    sandbox.kube.apply_json(&egress::service("shop/second", "out", TARGET, &[80])).await?;
    sandbox.control_plane.restart_api_server().await?;
    let mark = sandbox.audit.mark()?;
    watcher.resume()?;

    sandbox.wait_routed("shop/second").await?;
    sandbox.kube.wait_gone("Service", &doomed.id()).await?;
    sandbox.wait_endpoints("shop/first", &["out-0"]).await?;
    let relisted =
        sandbox.audit.requests(mark, |r| r.service() == Some(Service::Watcher) && r.verb == "list")?;
    assert!(relisted.iter().any(|request| request.resource == "services"), "the watch never expired");
    sandbox.wait_ready().await?;
    sandbox.finish().await
}

#[tokio::test]
async fn a_watcher_cut_off_from_the_api_server_sends_subscribers_away_until_it_is_back() -> Result<()> {
    let sandbox = Sandbox::builder().services(&[]).start().await?;
    let is_cut = watch::Sender::new(false);
    let admin = sandbox.control_plane.admin();
    let url = forward(admin.url.strip_prefix("https://").context("no scheme")?, is_cut.subscribe()).await?;
    let kubeconfig =
        sandbox.write_file("through-a-cable", Connection { url, ..admin.clone() }.kubeconfig())?;
    let watcher = sandbox.add(Service::Watcher)?.env("KUBECONFIG", kubeconfig.display()).start().await?;
    let channel = watcher.channel().await?;
    let subscribe = async || Subscriber::over(&channel, &[Kind::DnsRecords], None).await;

    let subscriber = subscribe().await?;
    is_cut.send_replace(true);
    assert_eq!(subscriber.end().await?.code(), Code::Unavailable);
    assert!(subscribe().await.is_err() && !watcher.is_ready().await);

    set_record(&sandbox, "db.example", 1).await?;
    is_cut.send_replace(false);
    watcher.wait_ready().await?;
    subscribe().await?.until(has_record("db.example")).await?;
    sandbox.finish().await
}

/// Forwards connections to `address`, and drops them all while cut.
async fn forward(address: &str, is_cut: watch::Receiver<bool>) -> Result<String> {
    let (listener, address) =
        (TcpListener::bind("127.0.0.1:0").await?, address.parse::<std::net::SocketAddr>()?);
    let url = format!("https://{}", listener.local_addr()?);
    tokio::spawn(async move {
        while let Ok((mut near, _)) = listener.accept().await {
            let mut is_cut = is_cut.clone();
            let copy = async move {
                tokio::io::copy_bidirectional(&mut near, &mut TcpStream::connect(address).await?).await
            };
            tokio::spawn(async move {
                tokio::select! {
                    biased;
                    _ = is_cut.wait_for(|is_cut| *is_cut) => {}
                    _ = copy => {}
                }
            });
        }
    });
    Ok(url)
}
