//! `tailspan canary` on bad versions, on the same version as stable, and on a canary that does nothing.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use serde_json::{Value, json};
use tailspan_sandbox::faults::{Defect, Member, Rig, World};
use tailspan_sandbox::{Json, Replica, Sandbox, Service, Tailnet, egress, eventually};

use super::{exposed, wait_metric};

const GOOD: i32 = 0;
const BAD: i32 = 1;
const NOT_ENOUGH: i32 = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Track {
    Canary,
    Shadow,
}

#[derive(Clone, Copy, Debug)]
enum Flaw {
    Setting(&'static str, &'static str),
    Writes(Defect),
}

/// A version, and what the verdict on it must say.
type Bad = (Track, Flaw, &'static str);

/// Has an object of each kind that a bad version could harm.
async fn settled(whole_core: bool) -> Result<Sandbox> {
    let sandbox = Sandbox::builder().whole_core(whole_core).env("TAILSPAN_TAILNET_RATE", 100).start().await?;
    sandbox.tailnet.allow_every_tag();
    let target = sandbox.tailnet.add_peer("db", &["100.64.0.9"])?;
    sandbox.kube.apply_json(&egress::dns_config()).await?;
    sandbox.kube.wait_condition("DNSConfig", "ts-dns", "NameserverReady", "True").await?;
    sandbox.egress_group("out", 2).await?;
    sandbox.egress_service("shop/db", "out", &target, &[5432]).await?;
    sandbox.kube.apply_json(&ingress("web")).await?;
    wait_done(&sandbox, &ingress("web")).await?;
    sandbox.audit.settle(Duration::from_secs(1)).await?;
    Ok(sandbox)
}

fn ingress(name: &str) -> Value {
    let backend = json!({"service": {"name": "kubernetes", "port": {"number": 443}}});
    let spec = json!({"ingressClassName": "tailscale", "defaultBackend": backend});
    let metadata = json!({"namespace": "default", "name": name});
    json!({"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": metadata, "spec": spec})
}

/// Three new objects that give `service` work.
fn objects(sandbox: &Sandbox, service: Service, round: usize) -> Result<Vec<Value>> {
    let object = |number: usize| {
        let name = format!("{}-{round}-{number}", service.binary());
        if service == Service::Provisioner {
            return Ok(if number == 0 { ingress(&name) } else { exposed(&name) });
        }
        let address = format!("100.{}.{round}.{}", 70 + service as usize, number + 1);
        Ok(egress::service(
            &format!("shop/{name}"),
            "out",
            &sandbox.tailnet.add_peer(&name, &[&address])?,
            &[80],
        ))
    };
    (0..3).map(object).collect()
}

async fn wait_done(sandbox: &Sandbox, object: &Value) -> Result<()> {
    let is_done = |it: &Value| {
        !it.items_at("/status/loadBalancer/ingress").is_empty()
            || [egress::READY, "TailscaleProxyReady"]
                .iter()
                .any(|ready| it.condition(ready)["status"] == "True")
    };
    sandbox.kube.wait_for(object.str_at("/kind"), &object.id(), is_done).await.map(drop)
}

async fn apply(sandbox: &Sandbox, objects: &[Value]) -> Result<()> {
    try_join_all(objects.iter().map(|object| sandbox.kube.apply_json(object))).await.map(drop)
}

async fn remove(sandbox: &Sandbox, objects: &[Value]) -> Result<()> {
    let remove = async |object: &Value| {
        sandbox.kube.delete(object.str_at("/kind"), &object.id()).await?;
        sandbox.kube.wait_gone(object.str_at("/kind"), &object.id()).await
    };
    try_join_all(objects.iter().map(remove)).await.map(drop)
}

fn pin() -> Value {
    json!({"tailspan.io/track": "canary"})
}

fn on_track(replica: &Replica, track: Track, percent: u8) -> Replica {
    match track {
        Track::Canary => replica.env("TAILSPAN_TRACK", "canary").env("TAILSPAN_CANARY_PERCENT", percent),
        Track::Shadow => replica.env("TAILSPAN_SHADOW", true),
    }
}

/// Waits until the canary, which asks for everything, has taken it.
async fn wait_in_charge(sandbox: &Sandbox, canary: &Replica) -> Result<()> {
    wait_metric(&sandbox.replica(canary.service())?, "tailspan_keys_owned", 0).await?;
    wait_owning(canary).await
}

async fn wait_owning(canary: &Replica) -> Result<()> {
    eventually("the canary to own something", async || {
        ensure!(canary.metric("tailspan_keys_owned", &[]).await? > 0.0, "it owns nothing");
        Ok(())
    })
    .await
}

async fn verdict(sandbox: &Sandbox, service: Service) -> Result<(i32, Value)> {
    sandbox.tailspan_json(&["canary", service.binary()]).await
}

/// Asks from the first moment on, as no answer on the way may be "good".
async fn is_caught(
    sandbox: &Sandbox,
    service: Service,
    round: usize,
    (track, flaw, said): Bad,
) -> Result<()> {
    let member = Member::add(sandbox, service).await?;
    let replica = on_track(&member.replica, track, 100);
    match flaw {
        Flaw::Setting(name, value) => drop(replica.env(name, value)),
        Flaw::Writes(defect) => member.api.set_defect(defect),
    }
    replica.spawn()?;
    if said.contains("cannot work") {
        replica.wait_log("synced").await?;
    } else {
        replica.wait_ready().await?;
        if track == Track::Canary {
            wait_in_charge(sandbox, &replica).await?;
        }
    }
    let new = objects(sandbox, service, round)?;
    apply(sandbox, &new).await?;
    let mut was_called_good = None;
    eventually("a bad verdict", async || {
        let (status, found) = verdict(sandbox, service).await?;
        was_called_good = was_called_good.take().or((status == GOOD).then(|| found.clone()));
        ensure!(status == BAD && found.to_string().contains(said), "{found:#}");
        Ok(())
    })
    .await?;
    ensure!(was_called_good.is_none(), "it was called good first: {:#}", was_called_good.unwrap_or_default());

    replica.stop().await?;
    try_join_all(new.iter().map(|object| wait_done(sandbox, object))).await?;
    sandbox.audit.settle(Duration::from_secs(1)).await.map(drop)
}

async fn each_is_caught(service: Service, versions: &[Bad]) -> Result<()> {
    let sandbox = settled(false).await?;
    for (round, version) in versions.iter().enumerate() {
        is_caught(&sandbox, service, round, *version).await.with_context(|| format!("{version:?}"))?;
    }
    sandbox.finish().await
}

#[tokio::test]
async fn bad_versions_of_egress_are_caught() -> Result<()> {
    let domain = Flaw::Setting("TAILSPAN_CLUSTER_DOMAIN", "wrong.example");
    let versions = [
        (Track::Shadow, domain, "healthCheckEndpoint"),
        (Track::Canary, domain, "it rewrote Service shop/db"),
        (Track::Canary, Flaw::Writes(Defect::Slow(Duration::from_secs(3))), "it is slow"),
        (Track::Canary, Flaw::Writes(Defect::NeverSatisfied), "it writes in a loop"),
        (Track::Canary, Flaw::Writes(Defect::Forbidden), "it keeps failing"),
    ];
    each_is_caught(Service::Egress, &versions).await
}

#[tokio::test]
async fn bad_versions_of_the_provisioner_are_caught() -> Result<()> {
    let (tags, credential) =
        (Flaw::Setting("PROXY_TAGS", "tag:wrong"), Flaw::Setting("CLIENT_SECRET_FILE", "/absent"));
    let versions = [
        (Track::Shadow, tags, r#""candidate":"tag:wrong""#),
        (Track::Canary, tags, r#""candidate":"tag:wrong""#),
        (Track::Shadow, credential, "cannot work"),
        (Track::Canary, credential, "cannot work"),
        (Track::Shadow, Flaw::Setting("PROXY_IMAGE", "example.test/proxy:wrong"), "proxy:wrong"),
        (Track::Shadow, Flaw::Setting("OPERATOR_INGRESS_CLASS_NAME", "other"), "delete StatefulSet"),
        (Track::Canary, Flaw::Setting("TAILSPAN_DISRUPTION_BUDGETS", "false"), "delete PodDisruptionBudget"),
    ];
    each_is_caught(Service::Provisioner, &versions).await
}

#[tokio::test]
async fn bad_versions_of_dns_are_caught() -> Result<()> {
    let versions = [
        (Track::Shadow, Flaw::Setting("TAILSPAN_DNS_ZONES", "wrong.example"), "wrong.example"),
        (
            Track::Canary,
            Flaw::Setting("TAILSPAN_NAMESERVER_IMAGE", "example.test/dns:wrong"),
            "it rewrote DnsConfig",
        ),
        (Track::Canary, Flaw::Writes(Defect::Forbidden), "it keeps failing"),
    ];
    each_is_caught(Service::Dns, &versions).await
}

/// Starts the same version as stable for every service, gives both tracks work and asks until there is a verdict.
async fn trial(sandbox: &Sandbox, track: Track, round: usize) -> Result<()> {
    let one = async |service| {
        let replica = on_track(&sandbox.add(service)?, track, 0).start().await?;
        if track == Track::Canary {
            wait_owning(&replica).await?;
        }
        anyhow::Ok(replica)
    };
    let replicas = try_join_all(Service::CONSUMERS.map(one)).await?;
    let both = |round| {
        Ok([objects(sandbox, Service::Egress, round)?, objects(sandbox, Service::Provisioner, round)?]
            .concat())
    };
    let [mut new, mut pinned] = [both(2 * round), both(2 * round + 1)].map(Result::<Vec<Value>>::unwrap);
    for object in &mut pinned {
        object["metadata"]["labels"] = pin();
        let group = object.pointer_mut("/metadata/annotations/tailscale.com~1proxy-group");
        group.into_iter().for_each(|group| *group = "trial".into());
    }
    new.append(&mut pinned);
    apply(sandbox, &new).await?;
    let decided = async |service| {
        let ask = async || {
            let (status, found) = verdict(sandbox, service).await?;
            ensure!(status != NOT_ENOUGH, "{found:#}");
            Ok((status, found))
        };
        let (status, found) = eventually("a verdict", ask).await?;
        ensure!(status == GOOD, "{found:#}");
        Ok(())
    };
    try_join_all(Service::CONSUMERS.map(decided)).await?;
    remove(sandbox, &new).await?;
    try_join_all(Service::CONSUMERS.map(decided)).await?;
    try_join_all(replicas.iter().map(Replica::stop)).await.map(drop)
}

async fn trials(count: usize) -> Result<()> {
    let sandbox = settled(true).await?;
    sandbox.egress_group("trial", 1).await?;
    for (kind, name) in [("ProxyGroup", "trial"), ("DNSConfig", "ts-dns")] {
        sandbox.kube.patch(kind, name, json!({"metadata": {"labels": pin()}})).await?;
    }
    for round in 0..count {
        let track = if round % 4 == 1 { Track::Shadow } else { Track::Canary };
        trial(&sandbox, track, round).await.with_context(|| format!("round {round}, as a {track:?}"))?;
    }
    sandbox.finish().await
}

#[tokio::test]
async fn the_same_version_as_stable_is_called_good() -> Result<()> {
    trials(2).await
}

#[tokio::test]
#[ignore = "takes four minutes"]
async fn the_same_version_as_stable_is_called_good_twenty_times_out_of_twenty() -> Result<()> {
    trials(20).await
}

#[tokio::test]
async fn an_idle_canary_or_shadow_is_never_called_good() -> Result<()> {
    let sandbox = settled(false).await?;
    let expect = async |service: Service, track: &str, said: &str| {
        let (status, found) = sandbox.tailspan_json(&["canary", service.binary(), "--track", track]).await?;
        ensure!(status == NOT_ENOUGH && found["reasons"].to_string().contains(said), "{found:#}");
        Ok(found)
    };
    expect(Service::Egress, "canary", "has no canary running").await?;

    // One owns settled objects, and one nothing while stable works beside it.
    let in_charge = on_track(&sandbox.add(Service::Egress)?, Track::Canary, 100).start().await?;
    on_track(&sandbox.add(Service::Provisioner)?, Track::Canary, 0).start().await?;
    on_track(&sandbox.add(Service::Dns)?, Track::Shadow, 0).start().await?;
    wait_in_charge(&sandbox, &in_charge).await?;
    let found = expect(Service::Egress, "canary", "it has finished 0 changes").await?;
    assert_eq!((&found["owned"], &found["compared"]["objects"]), (&json!(["Service shop/db"]), &json!(1)));
    expect(Service::Dns, "shadow", "it has compared 0 changes").await?;

    let new = objects(&sandbox, Service::Provisioner, 0)?;
    apply(&sandbox, &new).await?;
    try_join_all(new.iter().map(|object| wait_done(&sandbox, object))).await?;
    expect(Service::Provisioner, "canary", "it owns nothing").await?;
    sandbox.finish().await
}

/// The fault suite's worlds have every kind, with moves, edits and deletions between them.
#[tokio::test]
#[ignore = "takes two minutes"]
async fn the_same_version_differs_in_nothing_for_any_kind() -> Result<()> {
    let mut rig = Rig::start_on(Tailnet::start().await?).await?;
    for service in Service::CONSUMERS {
        // The nameserver is told of the watcher too, so another URL would be a difference.
        let watcher = rig.member(service)?.stream.as_ref().context("it has no stream")?.url();
        for track in [Track::Shadow, Track::Canary] {
            on_track(&rig.sandbox.add(service)?, track, 100).env("TAILSPAN_WATCHER", watcher).spawn()?;
        }
    }
    rig.sandbox.wait_ready().await?;
    let mut creations = 0;
    for world in World::CYCLE.into_iter().chain(World::SERVED_CYCLE).chain(World::TAILNETS_CYCLE) {
        rig.learn(&[world]).await?;
        for (service, track) in Service::CONSUMERS.into_iter().flat_map(|it| [(it, "canary"), (it, "shadow")])
        {
            let (_, found) =
                rig.sandbox.tailspan_json(&["canary", service.binary(), "--track", track]).await?;
            let is_empty = |list| found.items_at(list).is_empty();
            ensure!(
                ["/differences", "/rewrites", "/looping"].into_iter().all(is_empty),
                "{world:?}: {found:#}"
            );
            creations += found["compared"]["creations"].as_u64().unwrap();
        }
    }
    assert!(creations > 0);
    rig.finish().await
}
