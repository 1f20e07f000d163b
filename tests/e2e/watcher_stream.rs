//! The watcher's stream, as any gRPC client sees it.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::ensure;
use serde_json::json;
use tailspan_proto::subscribe_response::Message;
use tailspan_proto::{Change, Kind, Meta};
use tailspan_sandbox::{Json, Replica, Result, Sandbox, Service, Subscriber, egress, eventually};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;
use tonic_reflection::pb::v1::ServerReflectionRequest;
use tonic_reflection::pb::v1::server_reflection_client::ServerReflectionClient;
use tonic_reflection::pb::v1::server_reflection_request::MessageRequest;

fn meta(change: &Change) -> &Meta {
    change.object.as_ref().unwrap().meta()
}

fn names(changes: &[Change]) -> Vec<&str> {
    changes.iter().map(|change| meta(change).name.as_str()).collect()
}

#[tokio::test]
async fn the_stream_carries_the_state_of_the_chosen_kinds() -> Result<()> {
    let sandbox = Sandbox::builder().services(&[Service::Watcher]).start().await?;
    let watcher = sandbox.replica(Service::Watcher)?;
    health_and_reflection_answer(&watcher).await?;
    a_snapshot_is_followed_by_changes_of_its_kind_only(&sandbox, &watcher).await?;
    a_subscriber_that_does_not_read_delays_no_other_and_skips_ahead(&sandbox, &watcher).await?;
    a_burst_comes_whole_and_in_few_messages_to_one_who_asks(&sandbox, &watcher).await?;
    an_object_that_does_not_decode_is_skipped_and_counted(&sandbox, &watcher).await?;
    the_watcher_finds_its_way_back_to_a_restarted_api_server(&sandbox, &watcher).await?;
    sandbox.finish().await
}

async fn health_and_reflection_answer(watcher: &Replica) -> Result<()> {
    let channel = watcher.channel().await?;
    let health = HealthClient::new(channel.clone()).check(HealthCheckRequest::default()).await?;
    assert_eq!(health.into_inner().status(), ServingStatus::Serving);

    let list = Some(MessageRequest::ListServices(String::new()));
    let requests =
        tokio_stream::once(ServerReflectionRequest { message_request: list, ..Default::default() });
    let mut replies =
        ServerReflectionClient::new(channel).server_reflection_info(requests).await?.into_inner();
    let services = format!("{:?}", replies.message().await?);
    assert!(
        services.contains("tailspan.v1.WatcherService") && services.contains("grpc.health.v1.Health"),
        "{services}"
    );
    Ok(())
}

async fn a_snapshot_is_followed_by_changes_of_its_kind_only(
    sandbox: &Sandbox,
    watcher: &Replica,
) -> Result<()> {
    let kube = &sandbox.kube;
    kube.apply_json(&egress::group("before", 1)).await?;
    // A restarted watcher has it from its list, so it must be in the snapshot.
    watcher.restart().await?;
    let mut subscriber = Subscriber::connect(watcher, &[Kind::ProxyGroup]).await?;
    assert!(
        matches!(subscriber.next().await?, Message::Hello(hello) if hello.kinds == [Kind::ProxyGroup as i32])
    );
    assert_eq!(names(&subscriber.snapshot(1).await?), ["before"]);

    kube.apply_json(&egress::service("shop/db", "before", "100.64.0.9", &[80])).await?;
    let created = kube.apply_json(&egress::group("after", 1)).await?;
    let changes = subscriber.until(|change| meta(change).name == "after").await?;
    assert_eq!(names(&changes), ["after"]);
    assert_eq!(meta(&changes[0]).resource_version, created.str_at("/metadata/resourceVersion"));
    assert!(changes[0].traceparent.starts_with("00-"));

    kube.delete("ProxyGroup", "before").await?;
    let changes = subscriber.until(|change| change.removed).await?;
    assert!(changes.iter().all(|change| change.removed == (meta(change).name == "before")), "{changes:?}");
    Ok(())
}

async fn a_subscriber_that_does_not_read_delays_no_other_and_skips_ahead(
    sandbox: &Sandbox,
    watcher: &Replica,
) -> Result<()> {
    // Large enough together to fill every buffer on the way to the stalled subscriber.
    const EDITS: i64 = 60;
    let class = |edit: i64| {
        let pod = json!({"annotations": {"padding": format!("{edit}{}", "x".repeat(200_000))}});
        json!({
            "apiVersion": "tailscale.com/v1alpha1",
            "kind": "ProxyClass",
            "metadata": {"name": "large"},
            "spec": {"statefulSet": {"pod": pod}},
        })
    };
    let mut stalled = Subscriber::connect(watcher, &[Kind::ProxyClass]).await?;
    let mut prompt = Subscriber::connect(watcher, &[Kind::ProxyClass]).await?;
    for edit in 1..=EDITS {
        sandbox.kube.apply_json(&class(edit)).await?;
        prompt.until(|change| meta(change).generation == edit).await?;
    }
    let received = stalled.until(|change| meta(change).generation == EDITS).await?;
    assert!(received.len() < EDITS as usize, "the watcher kept every value for it");
    assert!(received.is_sorted_by_key(|change| meta(change).generation));
    Ok(())
}

async fn a_burst_comes_whole_and_in_few_messages_to_one_who_asks(
    sandbox: &Sandbox,
    watcher: &Replica,
) -> Result<()> {
    const NODES: usize = 40;
    let mut subscriber = Subscriber::throttled(watcher, &[Kind::Node], 2).await?;
    subscriber.snapshot(1).await?;
    let started = Instant::now();
    for number in 0..NODES {
        let node =
            json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": format!("burst{number}")}});
        sandbox.kube.create(&node).await?;
    }
    let (mut messages, mut seen) = (0, BTreeSet::new());
    while seen.len() < NODES {
        let changes = subscriber.until(|_| true).await?;
        seen.extend(names(&changes).into_iter().filter(|name| name.starts_with("burst")).map(str::to_owned));
        messages += 1;
    }
    let allowed = 3 + started.elapsed().as_millis() / 500;
    assert!(messages <= allowed, "{messages} messages, of {allowed} allowed");
    Ok(())
}

async fn an_object_that_does_not_decode_is_skipped_and_counted(
    sandbox: &Sandbox,
    watcher: &Replica,
) -> Result<()> {
    let kube = &sandbox.kube;
    // Only a CRD that is not ours lets such an object in.
    let mut versions = kube.get("crd", "proxygroups.tailscale.com").await?["spec"]["versions"].take();
    versions[0]["schema"]["openAPIV3Schema"] =
        json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    // The scale subresource checks `replicas` by itself.
    versions[0]["subresources"] = json!({"status": {}});
    kube.patch("crd", "proxygroups.tailscale.com", json!({"spec": {"versions": versions}})).await?;
    let mut broken = egress::group("broken", 1);
    broken["spec"]["replicas"] = json!({"many": true});
    eventually("the loose schema to hold", async || kube.create(&broken).await).await?;

    watcher.restart().await?;
    let snapshot = Subscriber::connect(watcher, &[Kind::ProxyGroup]).await?.snapshot(1).await?;
    assert_eq!(names(&snapshot), ["after"]);
    ensure!(
        watcher.metric("tailspan_watcher_undecodable_total", &[]).await? == 1.0,
        "{}",
        watcher.metrics().await?
    );
    Ok(())
}

/// A stream outlasts an outage of less than 15 s, and ends after a longer one. A busy machine can make either.
async fn the_watcher_finds_its_way_back_to_a_restarted_api_server(
    sandbox: &Sandbox,
    watcher: &Replica,
) -> Result<()> {
    let mut subscriber = Subscriber::connect(watcher, &[Kind::ProxyGroup]).await?;
    assert_eq!(names(&subscriber.snapshot(1).await?), ["after"]);
    let stopped = Instant::now();
    sandbox.control_plane.restart_api_server().await?;
    sandbox.kube.delete("ProxyGroup", "after").await?;
    match subscriber.until(|change| change.removed).await {
        Ok(changes) => assert_eq!(names(&changes), ["after"]),
        Err(error) => {
            let is_too_long = stopped.elapsed() >= Duration::from_secs(15);
            ensure!(is_too_long && error.to_string().contains("cannot watch proxygroups"), "{error:#}");
        }
    }
    eventually("a snapshot without the group", async || {
        let snapshot = Subscriber::connect(watcher, &[Kind::ProxyGroup]).await?.snapshot(1).await?;
        ensure!(snapshot.is_empty(), "it has {:?}", names(&snapshot));
        Ok(())
    })
    .await
}
