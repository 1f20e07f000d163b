//! The fault suite can fail. Each scenario is harmless as it is, and is caught once its guard is undone.

use std::time::Duration;

use anyhow::{Context, ensure};
use reqwest::Method;
use serde_json::json;
use tailspan_sandbox::audit::Request;
use tailspan_sandbox::faults::{Guard, Rig, World};
use tailspan_sandbox::{Json, NAMESPACE, Result, Service, Tailnet, egress, eventually};

/// Longer than the rig's grace for orphans.
const QUIET: Duration = Duration::from_secs(3);
const TARGET: &str = "100.64.0.9";

#[tokio::test]
async fn stale_views_are_harmless_to_egress_only_because_of_its_guards() -> Result<()> {
    let mut rig = Rig::start(1).await?;
    rig.sandbox.egress_group("out", 1).await?;
    prove(&mut rig, Guard::VersionChecks, "entry shop-second", a_write_arrives_after_later_ones).await?;
    prove(&mut rig, Guard::DirectReads, "entry shop-unseen", the_next_watcher_has_not_seen_the_parent)
        .await?;
    prove(&mut rig, Guard::DeterministicNames, "duplicates", a_create_arrives_after_its_repeat).await?;
    rig.finish().await
}

#[tokio::test]
async fn stale_views_are_harmless_to_devices_only_because_of_their_guards() -> Result<()> {
    let mut rig = Rig::start(1).await?;
    prove(&mut rig, Guard::RemovalOrder, "before its Pod", an_unseen_pod_is_slow_to_end).await?;
    prove(&mut rig, Guard::UidPreconditions, "device 1 of proxygroup", a_delete_arrives_after_a_new_life)
        .await?;
    rig.finish().await
}

/// The other guards keep the cluster right without these two, so their absence shows as waste.
#[tokio::test]
async fn no_create_is_repeated_and_no_key_left_over_only_because_of_their_guards() -> Result<()> {
    let rig = Rig::start(1).await?;
    rig.sandbox.egress_group("out", 1).await?;
    assert_eq!(creates_of_a_slice_that_the_stream_lacks(&rig, "guarded", None).await?, 1);
    assert!(creates_of_a_slice_that_the_stream_lacks(&rig, "bare", Some(Guard::Overlay)).await? > 1);

    assert_eq!(usable_keys_after_a_failed_write(&rig, "guarded").await?, 0);
    rig.sandbox.tailnet.ignore_revocations(true);
    assert!(usable_keys_after_a_failed_write(&rig, "bare").await? > 0);
    rig.finish().await
}

/// The incidents in `faults.rs` are the harmless halves of these.
#[tokio::test]
async fn a_blinded_operator_is_caught_exposing_dropping_and_deleting() -> Result<()> {
    let mut rig = Rig::start_on(Tailnet::start().await?).await?;
    rig.learn(&[World::Mixed]).await?;
    let (kube, tailnet) = (rig.sandbox.kube.clone(), rig.sandbox.tailnet.clone());

    // It sees neither an edit nor a dead node.
    rig.set_repair_deadline(Some(Duration::from_secs(1)));
    for resource in ["ingresses", "connectors", "pods"] {
        rig.member(Service::Watcher)?.api.hold_watches(resource);
    }
    kube.annotate("Ingress", "shop/web", "tailscale.com/funnel", None).await?;
    kube.patch("Ingress", "shop/front", json!({"spec": {"rules": null}})).await?;
    kube.patch(
        "Connector",
        "router",
        json!({"spec": {"subnetRouter": {"advertiseRoutes": ["10.0.1.0/24"]}}}),
    )
    .await?;
    rig.sandbox.node.kill_node_of("out-0");
    let expected = [
        "the Funnel of ingress web is exposed",
        "the path /admin of svc:shop-front-ingress is exposed",
        "the route 10.0.0.0/24 of connector router is exposed",
        "Service shop/db is Ready without a working path",
    ];
    catches(&mut rig, &expected).await?;
    rig.sandbox.node.revive_node_of("out-0");
    rig.heal()?;

    // It is told that a good device has expired, and that a stranger's device has the key of its own.
    let [good, gone] = ["shop-mail", "router-connector"].map(|name| tailnet.device(name).unwrap());
    tailnet.misreport(&good.id, json!({"keyExpiryDisabled": false, "expires": "2020-01-01T00:00:00Z"}));
    tailnet.set_control_down(true);
    kube.delete("Pod", &good.secret).await?;
    catches(&mut rig, &["device 0 of svc mail was deleted from the tailnet"]).await?;
    tailnet.set_control_down(false);

    tailnet.misreport(&gone.id, json!({"machineKey": gone.machine_key}));
    tailnet.reuse_id(&gone.id, "laptop");
    kube.delete("Connector", "router").await?;
    catches(&mut rig, &["laptop.sandbox.ts.net is not ours"]).await?;
    rig.finish().await
}

/// Checks the invariants until each of these violations has shown.
async fn catches(rig: &mut Rig, expected: &[&str]) -> Result<()> {
    let mut caught = String::new();
    eventually(&format!("the violations {expected:?}"), async || {
        caught.extend(rig.check_invariants().err().map(|error| error.to_string()));
        ensure!(expected.iter().all(|violation| caught.contains(violation)), "there were only: {caught}");
        Ok(())
    })
    .await
}

async fn creates_of_a_slice_that_the_stream_lacks(
    rig: &Rig,
    word: &str,
    guard: Option<Guard>,
) -> Result<usize> {
    let (sandbox, mark, id) = (&rig.sandbox, rig.sandbox.audit.mark()?, format!("shop/slice-{word}"));
    let creates = || {
        let is_create =
            |r: &Request| r.verb == "create" && r.resource == "endpointslices" && r.name.contains(word);
        anyhow::Ok(sandbox.audit.requests(mark, is_create)?.len())
    };
    rig.member(Service::Watcher)?.api.hold_watches("endpointslices");
    undo(rig, guard);
    sandbox.kube.apply_json(&egress::service(&id, "out", TARGET, &[80])).await?;
    if guard.is_some() {
        eventually("a repeat", async || (creates()? > 1).then_some(()).context("there is none")).await?;
    } else {
        // One plan can create the slice and call the Service ready, so a repeat would come afterwards.
        sandbox.kube.wait_condition("Service", &id, egress::READY, "True").await?;
        sandbox.audit.settle(QUIET).await?;
    }
    undo(rig, None);
    rig.heal()?;
    sandbox.wait_routed(&id).await?;
    creates()
}

async fn usable_keys_after_a_failed_write(rig: &Rig, word: &str) -> Result<usize> {
    let (sandbox, secret) = (&rig.sandbox, format!("{word}-0-config"));
    let metadata = json!({"namespace": NAMESPACE, "name": secret});
    sandbox.kube.create(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata})).await?;
    sandbox.kube.apply_json(&egress::group(word, 1)).await?;
    sandbox.kube.wait_event("ProxyGroup", word, "lacks the label").await?;
    sandbox.kube.delete("Secret", &secret).await?;
    sandbox.egress_group(word, 1).await?;
    Ok(sandbox.tailnet.keys().iter().filter(|key| key.is_usable()).count())
}

/// A scenario is given a word with which to make its names unique, and undoes the guard where it matters.
async fn prove(
    rig: &mut Rig,
    guard: Guard,
    violation: &str,
    scenario: impl AsyncFn(&Rig, &str, Option<Guard>) -> Result<()>,
) -> Result<()> {
    scenario(rig, "guarded", None).await?;
    rig.sandbox.audit.settle(QUIET).await?;
    rig.check_invariants().with_context(|| format!("with {guard:?}"))?;

    scenario(rig, "bare", Some(guard)).await?;
    undo(rig, None);
    rig.sandbox.audit.settle(QUIET).await?;
    let caught =
        rig.check_invariants().err().with_context(|| format!("nothing was caught without {guard:?}"))?;
    ensure!(caught.to_string().contains(violation), "without {guard:?}: {caught}");
    Ok(())
}

fn undo(rig: &Rig, guard: Option<Guard>) {
    rig.members.iter().for_each(|member| member.api.undo(guard));
}

async fn a_write_arrives_after_later_ones(rig: &Rig, word: &str, guard: Option<Guard>) -> Result<()> {
    let member = rig.member(Service::Egress)?;
    undo(rig, guard);
    let mut held = member.api.hold_write(Method::PATCH, "/configmaps/out-egress-config");
    rig.sandbox
        .kube
        .apply_json(&egress::service(&format!("shop/first-{word}"), "out", TARGET, &[80]))
        .await?;
    held.arrived().await?;
    member.replica.start().await?;
    rig.sandbox.egress_service(&format!("shop/second-{word}"), "out", TARGET, &[80]).await?;
    held.release().await.map(drop)
}

async fn a_create_arrives_after_its_repeat(rig: &Rig, word: &str, guard: Option<Guard>) -> Result<()> {
    let (member, id) = (rig.member(Service::Egress)?, format!("shop/twice-{word}"));
    undo(rig, guard);
    let mut held = member.api.hold_write(Method::POST, "/namespaces/tailscale/services");
    rig.sandbox.kube.apply_json(&egress::service(&id, "out", TARGET, &[80])).await?;
    held.arrived().await?;
    undo(rig, None);
    member.replica.start().await?;
    rig.sandbox.wait_routed(&id).await?;
    held.release().await.map(drop)
}

async fn the_next_watcher_has_not_seen_the_parent(rig: &Rig, word: &str, guard: Option<Guard>) -> Result<()> {
    let (watchers, member) = (rig.members_of(Service::Watcher), rig.member(Service::Egress)?);
    let (stream, name) = (member.stream.as_ref().unwrap(), format!("unseen-{word}"));
    watchers[1].api.hold_watches("services");
    rig.sandbox.egress_service(&format!("shop/{name}"), "out", TARGET, &[80]).await?;

    undo(rig, guard);
    let mark = rig.sandbox.audit.mark()?;
    member.replica.kill();
    stream.switch_to(&watchers[1].replica);
    member.replica.start().await?;
    eventually("egress to doubt the Service", async || {
        let requests = rig.sandbox.audit.requests(mark, |r| r.service() == Some(Service::Egress))?;
        // Not a read of its child, after which egress waits for the stream before it goes on.
        ensure!(
            requests.iter().any(|r| r.name == "out-egress-config" || (r.verb == "get" && r.name == name))
        );
        Ok(())
    })
    .await?;
    rig.sandbox.audit.settle(QUIET).await?;
    undo(rig, None);
    stream.switch_to(&watchers[0].replica);
    rig.heal()
}

async fn an_unseen_pod_is_slow_to_end(rig: &Rig, word: &str, guard: Option<Guard>) -> Result<()> {
    let (sandbox, pod) = (&rig.sandbox, format!("slow-{word}-0"));
    rig.member(Service::Watcher)?.api.hold_watches("pods");
    sandbox.kube.apply_json(&egress::group(&format!("slow-{word}"), 1)).await?;
    sandbox.kube.wait_for("Secret", &pod, |state| state.data("device_fqdn").is_some()).await?;
    undo(rig, guard);
    if guard.is_some() {
        // A device also outlasts its connection, which would hide the loss of this guard.
        sandbox.tailnet.misreport(
            &sandbox.tailnet.device(&pod).unwrap().id,
            json!({"connectedToControl": false, "lastSeen": "2020-01-01T00:00:00Z"}),
        );
    }
    sandbox.node.set_lingering(&pod, true);
    sandbox.kube.delete("ProxyGroup", &format!("slow-{word}")).await?;
    sandbox.kube.wait_for("Pod", &pod, Json::is_terminating).await?;
    sandbox.audit.settle(QUIET).await?;
    sandbox.node.set_lingering(&pod, false);
    rig.heal()?;
    sandbox.kube.wait_gone("ProxyGroup", &format!("slow-{word}")).await
}

async fn a_delete_arrives_after_a_new_life(rig: &Rig, word: &str, guard: Option<Guard>) -> Result<()> {
    let (sandbox, member, group) = (&rig.sandbox, rig.member(Service::Provisioner)?, format!("late-{word}"));
    sandbox.egress_group(&group, 2).await?;
    undo(rig, guard);
    let mut held = member.api.hold_write(Method::DELETE, &format!("/secrets/{group}-1"));
    sandbox.kube.apply_json(&egress::group(&group, 1)).await?;
    held.arrived().await?;
    member.replica.start().await?;
    sandbox.kube.wait_gone("Secret", &format!("{group}-1")).await?;
    sandbox.kube.wait_gone("Secret", &format!("{group}-1-config")).await?;
    sandbox.egress_group(&group, 2).await?;
    held.release().await.map(drop)
}
