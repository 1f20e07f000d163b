//! A replica holds what its plans need, and everything for as long as its watcher cannot select.

use std::time::Duration;

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use tailspan_sandbox::{Replica, Sandbox, Service, egress, eventually};

use super::relay::{Relay, Release};
use super::support::plain_service;

const TARGET: &str = "100.64.0.9";
const GROUPS: [&str; 2] = ["a", "b"];
/// Longer than a hand-over of work, and than the interval at which gauges are set.
const QUIET: Duration = Duration::from_secs(2);
/// Services of each sort that a test adds.
const MORE: usize = 6;
/// Both ProxyGroups, one group's configuration, Pod and report, and a Service with its two children.
const WITH_ONE_SERVICE: usize = 8;

async fn objects(replica: &Replica) -> Result<usize> {
    Ok(replica.metric("tailspan_stream_objects", &[]).await? as usize)
}

async fn wait_objects(replica: &Replica, is_right: impl Fn(usize) -> bool) -> Result<()> {
    eventually(&format!("{} to hold the right objects", replica.service().binary()), async || {
        let held = objects(replica).await?;
        ensure!(is_right(held), "it holds {held}");
        Ok(())
    })
    .await
}

/// The group whose configuration an egress replica holds, once that is only one.
async fn only_group(replica: &Replica) -> Result<&'static str> {
    eventually("the replica to hold one group", async || {
        let page = replica.metrics().await?;
        let held = Vec::from_iter(GROUPS.into_iter().filter(|it| page.contains(&format!("group=\"{it}\""))));
        ensure!(held.len() == 1, "it holds {held:?}");
        Ok(held[0])
    })
    .await
}

#[tokio::test]
async fn replicas_hold_only_their_part_and_write_nothing_as_watchers_of_other_releases_come_and_go()
-> Result<()> {
    let sandbox = Sandbox::builder().services(&[Service::Watcher]).start().await?;
    let relay = Relay::start(&sandbox.replica(Service::Watcher)?, |_| {}).await?;
    let [egress, dns, provisioner] = Service::CONSUMERS.map(|it| sandbox.add(it).unwrap());
    let relayed = [&egress, &dns, &provisioner].map(|it| it.env("TAILSPAN_WATCHER", &relay.url));
    provisioner.start().await?;
    sandbox.tailnet.add_peer("db", &[TARGET])?;
    try_join_all(GROUPS.map(|group| sandbox.egress_group(group, 1))).await?;
    // This one keeps a watcher of the current release throughout.
    let peer = sandbox.add(Service::Egress)?;
    try_join_all([&egress, &peer, &dns].map(Replica::start)).await?;
    let (own, other) = (only_group(&egress).await?, only_group(&peer).await?);
    assert_ne!(own, other);
    let serve = async |name: String, group| {
        sandbox.egress_service(&format!("shop/{name}"), group, TARGET, &[80]).await
    };
    try_join_all(GROUPS.map(|group| serve(group.to_owned(), group))).await?;
    sandbox.audit.settle_with_node(QUIET).await?;
    // Each may have been given the other's group at first, and lets go of that a little later.
    for replica in [&egress, &peer] {
        wait_objects(replica, |held| held == WITH_ONE_SERVICE).await?;
    }

    let (before, of_peer) = (try_join_all(relayed.iter().map(objects)).await?, objects(&peer).await?);
    for number in 0..MORE {
        sandbox.kube.apply_json(&plain_service(&format!("plain-{number}"), "ClusterIP")).await?;
    }
    try_join_all((0..MORE).map(|number| serve(format!("more-{number}"), other))).await?;
    wait_objects(&peer, |held| held >= of_peer + 2 * MORE).await?;
    let mark = sandbox.audit.settle_with_node(QUIET).await?;
    for (replica, before) in relayed.iter().zip(&before) {
        let held = objects(replica).await?;
        assert!(held <= *before, "{:?} went from {before} to {held}", replica.service());
    }

    let roll_to = async |release| {
        relay.roll_to(release);
        for (replica, &before) in relayed.iter().zip(&before) {
            let selects = release == Release::Current;
            wait_objects(replica, |held| if selects { held <= before } else { held >= before + 3 * MORE })
                .await?;
        }
        sandbox.wait_ready().await
    };
    for release in [Release::WithoutAnIndex, Release::Current, Release::WithoutSelect] {
        roll_to(release).await?;
    }
    sandbox.audit.settle(QUIET).await?;
    assert!(sandbox.audit.writes(mark)?.is_empty(), "{:#?}", sandbox.audit.writes(mark)?);

    // Between replicas whose watchers differ, and back between two that both select.
    for (release, group) in [(Release::WithoutSelect, other), (Release::Current, own)] {
        roll_to(release).await?;
        sandbox.kube.apply_json(&egress::service(&format!("shop/{own}"), group, TARGET, &[80])).await?;
        sandbox.wait_endpoints(&format!("shop/{own}"), &[&format!("{group}-0")]).await?;
    }
    sandbox.finish().await
}
