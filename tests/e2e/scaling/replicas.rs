use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use tailspan_sandbox::{Json, Replica, Sandbox, Service, egress, eventually};

use super::{QUIET, expose, leases, names, wait_metric, wait_roster, worked_on};

const OWNED: &str = "tailspan_keys_owned";
const TARGET: &str = "100.64.0.9";

#[tokio::test]
async fn replicas_divide_the_work_and_a_newcomer_takes_a_part_without_a_write() -> Result<()> {
    let builder = Sandbox::builder().services(&[Service::Watcher]).replicas(Service::Provisioner, 2);
    let sandbox = builder.start().await?;
    let services = names("web", 24);
    wait_roster(&sandbox, Service::Provisioner).await?;
    expose(&sandbox, &services).await?;
    let mark = sandbox.audit.settle_with_node(QUIET).await?;

    let veterans = sandbox.replicas(Service::Provisioner);
    let shares = [worked_on(&veterans[0]), worked_on(&veterans[1])];
    assert!(shares.iter().all(|share| !share.is_empty()) && shares[0].is_disjoint(&shares[1]), "{shares:?}");
    assert_eq!((sandbox.tailnet.keys().len(), sandbox.tailnet.devices().len()), (24, 24));

    let owned = async |replica: &Replica| replica.metric(OWNED, &[]).await;
    let before = [owned(&veterans[0]).await?, owned(&veterans[1]).await?];
    let newcomer = sandbox.add(Service::Provisioner)?.start().await?;
    eventually("the newcomer to hold just what the others gave up", async || {
        let given_up = [before[0] - owned(&veterans[0]).await?, before[1] - owned(&veterans[1]).await?];
        let taken = owned(&newcomer).await?;
        ensure!(taken > 0.0 && taken == given_up[0] + given_up[1], "it took {taken} of {given_up:?}");
        ensure!(given_up.iter().all(|keys| *keys >= 0.0), "keys moved between the others: {given_up:?}");
        Ok(())
    })
    .await?;
    sandbox.audit.settle(QUIET).await?;
    assert!(sandbox.audit.writes(mark)?.is_empty());
    sandbox.finish().await
}

#[tokio::test]
async fn groups_are_shared_evenly_and_status_names_the_replica_that_writes() -> Result<()> {
    let sandbox =
        Sandbox::builder().services(&[Service::Watcher]).replicas(Service::Egress, 4).start().await?;
    let replicas = sandbox.replicas(Service::Egress);
    let groups = names("out", 12);
    let add_services = async |prefix: &str| {
        for group in &groups {
            let service = egress::service(&format!("shop/{prefix}-{group}"), group, TARGET, &[80]);
            sandbox.kube.apply_json(&service).await?;
        }
        anyhow::Ok(())
    };
    let each_owns = async |replicas: &[Replica], objects: f64| {
        eventually(&format!("each replica to own {objects} Services"), async || {
            for replica in replicas {
                let owned = replica.metric("tailspan_objects_owned", &[]).await?;
                ensure!(owned == objects, "one owns {owned}");
            }
            Ok(())
        })
        .await
    };
    for group in &groups {
        sandbox.kube.apply_json(&egress::group(group, 0)).await?;
    }
    add_services("first").await?;
    // Hashing alone splits them so evenly once in 45 runs.
    each_owns(&replicas, 3.0).await?;
    replicas[0].stop().await?;
    each_owns(&replicas[1..], 4.0).await?;

    add_services("second").await?;
    eventually("status to name the writer of each new Service", async || {
        let (_, status) = sandbox.tailspan_json(&["status", "--kind", "svc"]).await?;
        for replica in &replicas[1..] {
            let lines = replica.log_records();
            let identity = lines.iter().find_map(|line| line["instance"].as_str()).context("no identity")?;
            let owned = status.items_at("/objects").iter().filter(|it| it["owner"] == identity);
            let mut named = BTreeSet::from_iter(owned.map(|it| it.str_at("/name").to_owned()));
            let mut written = worked_on(replica);
            [&mut named, &mut written]
                .into_iter()
                .for_each(|it| it.retain(|name| name.starts_with("second")));
            ensure!(named.len() == 4 && named == written, "status names {named:?}, and it wrote {written:?}");
        }
        Ok(())
    })
    .await?;
    sandbox.finish().await
}

/// Two egress replicas and a group with one Service. Gives the group's owner first.
async fn owner_and_peer(lease_duration: &str) -> Result<(Sandbox, Replica, Replica)> {
    let sandbox = (Sandbox::builder().replicas(Service::Egress, 2))
        .service_env(Service::Egress, "TAILSPAN_LEASE_DURATION", lease_duration)
        .start()
        .await?;
    wait_roster(&sandbox, Service::Egress).await?;
    sandbox.tailnet.add_peer("db", &[TARGET])?;
    sandbox.egress_group("out", 1).await?;
    sandbox.egress_service("shop/first", "out", TARGET, &[80]).await?;
    let mut replicas = sandbox.replicas(Service::Egress);
    replicas.sort_by_key(|replica| worked_on(replica).is_empty());
    Ok((sandbox, replicas[0].clone(), replicas[1].clone()))
}

#[tokio::test]
async fn a_clean_stop_hands_over_without_waiting_for_the_lease() -> Result<()> {
    let (sandbox, owner, peer) = owner_and_peer("1h").await?;
    assert!(owner.stop().await?.success());
    assert_eq!(leases(&sandbox, Service::Egress).await?.len(), 1);
    sandbox.egress_service("shop/second", "out", TARGET, &[80]).await?;
    assert!(worked_on(&peer).contains("second"));
    sandbox.finish().await
}

#[tokio::test]
async fn a_crashed_replicas_work_is_taken_over_and_its_lease_removed() -> Result<()> {
    let (sandbox, owner, _) = owner_and_peer("5s").await?;
    owner.kill();
    sandbox.egress_service("shop/second", "out", TARGET, &[80]).await?;
    assert_eq!(leases(&sandbox, Service::Egress).await?.len(), 1);
    sandbox.finish().await
}

#[tokio::test]
async fn a_replica_paused_past_its_lease_undoes_nothing_and_rejoins() -> Result<()> {
    let (sandbox, owner, peer) = owner_and_peer("5s").await?;
    owner.pause()?;
    sandbox.egress_service("shop/second", "out", TARGET, &[80]).await?;
    sandbox.kube.delete("Service", "shop/first").await?;
    sandbox.kube.wait_gone("Service", "shop/first").await?;
    let mark = sandbox.audit.settle_with_node(QUIET).await?;

    owner.resume()?;
    wait_roster(&sandbox, Service::Egress).await?;
    wait_metric(&peer, OWNED, 0).await?;
    sandbox.audit.settle(QUIET).await?;
    assert!(sandbox.audit.writes(mark)?.is_empty());
    sandbox.egress_service("shop/third", "out", TARGET, &[80]).await?;
    assert!(worked_on(&owner).contains("third"));
    sandbox.finish().await
}

#[tokio::test]
async fn one_dns_replica_writes_and_the_other_stands_by_for_it() -> Result<()> {
    let sandbox = Sandbox::builder().replicas(Service::Dns, 2).start().await?;
    wait_roster(&sandbox, Service::Dns).await?;
    sandbox.kube.apply_json(&egress::dns_config()).await?;
    sandbox.egress_group("out", 1).await?;
    let publish = async |name: &str| {
        let target = sandbox.tailnet.add_peer(name, &[&format!("100.64.0.{}", 100 + name.len())])?;
        sandbox.egress_service(&format!("shop/{name}"), "out", &target, &[80]).await?;
        let record = async || sandbox.dns_records().await?["ip4"].get(&target).cloned().context("no record");
        eventually("the record", record).await
    };
    publish("db").await?;

    let mut writers = Vec::new();
    for replica in sandbox.replicas(Service::Dns) {
        if replica.metric("tailspan_writes_total", &[]).await? > 0.0 {
            writers.push(replica);
        }
    }
    assert_eq!(writers.len(), 1);
    writers[0].stop().await?;
    publish("cache").await?;
    sandbox.finish().await
}

#[tokio::test]
async fn a_deleted_lease_comes_back() -> Result<()> {
    let sandbox = Sandbox::builder().services(&[Service::Watcher, Service::Egress]).start().await?;
    let lease = leases(&sandbox, Service::Egress).await?.remove(0);
    sandbox.kube.delete("Lease", &lease.id()).await?;
    sandbox.kube.wait_for("Lease", &lease.id(), |again| again.uid() != lease.uid()).await?;
    sandbox.wait_ready().await?;
    sandbox.finish().await
}
