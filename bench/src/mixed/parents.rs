//! Objects of every kind that an operator knows, and the wait until all are ready.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::stream::{self, SelectAll, unfold};
use futures::{StreamExt, TryStreamExt};
use serde_json::{Value, json};
use tailspan_sandbox::kube::parse_manifests;
use tailspan_sandbox::{Json, Kube, Sandbox, Tailnet, egress, eventually_within, gateway_api, tailnets};
use tokio::time::timeout;

use crate::compare::contender::{Arena, TAILSPAN};
use crate::routes::is_accepted;

/// As many as `cluster.yaml` has.
const EGRESS_GROUPS: u16 = 3;
/// The API groups that only Tailspan knows.
const OUR_GROUPS: [&str; 2] = ["tailspan.io", gateway_api::GROUP];
/// On each object, so that the watches here leave unrelated ones out.
const LABEL: &str = "benchmark";
const STALL: Duration = Duration::from_secs(120);

pub struct Parents {
    of_cluster: Vec<Value>,
    of_teams: Vec<Value>,
    egress_services: Vec<Value>,
    /// The targets that should get a DNS record.
    names: Vec<String>,
}

impl Parents {
    /// Half of the egress Services name their target, and half give its address.
    pub async fn prepare(arena: &Arena, teams: u16, services: u16) -> Result<Self> {
        let (sandbox, team) = (&arena.sandbox, |number: u16| format!("shop{}", number % teams));
        let partner = sandbox.connect_tailnet("partner", Tailnet::start().await?);
        let mut of_cluster =
            vec![tailnets::credentials("partner", &partner), tailnets::resource("partner", &partner)];
        of_cluster.extend(parse_manifests(include_str!("cluster.yaml"))?);
        if arena.name() != TAILSPAN {
            // Tailscale's operator gives a relay no login server, so these would never get ready.
            (0..2).for_each(|ordinal| sandbox.node.freeze(&format!("peerrelay-relay-{ordinal}")));
        }
        let mut of_teams = Vec::new();
        for number in 0..teams {
            of_teams.extend(parse_manifests(&include_str!("team.yaml").replace("TEAM", &team(number)))?);
        }

        let (mut egress_services, mut names) = (Vec::new(), Vec::new());
        for number in 0..services {
            let mut target = format!("100.64.{}.{}", number / 250, number % 250 + 1);
            if number % 2 == 0 {
                target = sandbox.tailnet.add_peer(&format!("peer{number}"), &[&target])?;
                names.push(target.clone());
            }
            let (id, group) =
                (format!("{}/s{number}", team(number)), format!("out{}", number % EGRESS_GROUPS));
            egress_services.push(egress::service(&id, &group, &target, &[443]));
        }
        let is_ours = |it: &Value| OUR_GROUPS.iter().any(|group| it.str_at("/apiVersion").starts_with(group));
        for objects in [&mut of_cluster, &mut of_teams, &mut egress_services] {
            objects.retain(|object| arena.name() == TAILSPAN || !is_ours(object));
            objects.iter_mut().for_each(|object| object["metadata"]["labels"][LABEL] = json!("true"));
        }
        Ok(Self { of_cluster, of_teams, egress_services, names })
    }

    /// Gives the time until every object is ready and every name has its record.
    pub async fn apply(&self, sandbox: &Sandbox) -> Result<Duration> {
        let started = Instant::now();
        // Tailscale's operator may never finish with a Service that came before its group was ready.
        apply_and_wait(&sandbox.kube, &self.of_cluster, &[]).await?;
        apply_and_wait(&sandbox.kube, &self.of_teams, &self.egress_services).await?;
        eventually_within(STALL, "the DNS records", async || {
            let records = sandbox.dns_records().await?;
            let missing = self.names.iter().filter(|name| records["ip4"].get(name).is_none()).count();
            ensure!(missing == 0, "{missing} are missing");
            Ok(())
        })
        .await?;
        Ok(started.elapsed())
    }
}

async fn apply_and_wait(kube: &Kube, in_order: &[Value], at_once: &[Value]) -> Result<()> {
    let awaited = in_order.iter().chain(at_once).filter(|object| !is_ready(object));
    let waiting = BTreeMap::from_iter(awaited.map(|object| (key(object), object.clone())));
    let mut changes = SelectAll::new();
    for kind in BTreeSet::from_iter(waiting.values().map(|object| object.str_at("/kind"))) {
        let watch = kube.watch_labelled(kind, None, LABEL).await?;
        changes.push(unfold(watch, |mut it| async { Some((it.next().await?.object, it)) }).boxed());
    }
    let applied = async {
        for object in in_order {
            kube.apply_json(object).await.with_context(|| key(object))?;
        }
        let create = async |object| kube.create(object).await.map(drop);
        stream::iter(at_once).map(create).buffer_unordered(8).try_collect::<()>().await
    };
    tokio::try_join!(applied, all_ready(waiting, changes)).map(drop)
}

/// `waiting` has the latest value of each object that is not ready.
async fn all_ready(
    mut waiting: BTreeMap<String, Value>,
    mut changes: impl StreamExt<Item = Value> + Unpin,
) -> Result<()> {
    while !waiting.is_empty() {
        let object = timeout(STALL, changes.next()).await.ok().flatten().with_context(|| {
            let some = waiting.iter().take(10).map(|(key, object)| format!("\n{key}: {}", object["status"]));
            format!("{} objects do not get ready:{}", waiting.len(), String::from_iter(some))
        })?;
        if is_ready(&object) {
            waiting.remove(&key(&object));
        } else {
            waiting.insert(key(&object), object);
        }
    }
    Ok(())
}

fn key(object: &Value) -> String {
    format!("{} {}", object.str_at("/kind"), object.id())
}

/// True of an object that has no readiness under one of the operators.
fn is_ready(object: &Value) -> bool {
    let holds = |condition: &str| object.condition(condition)["status"] == "True";
    let is_on_a_group = !object.annotation("tailscale.com/proxy-group").is_empty();
    match object.str_at("/kind") {
        "Service" if is_on_a_group && object["spec"]["type"] == "ExternalName" => {
            object.condition(egress::READY)["reason"] == "ReadyToRouteTraffic"
        }
        "Service" if is_on_a_group => holds("TailscaleIngressSvcConfigured"),
        "Service" => object["metadata"]["annotations"].is_null() || holds("TailscaleProxyReady"),
        "Ingress" => !object.items_at("/status/loadBalancer/ingress").is_empty(),
        "DNSConfig" => holds("NameserverReady"),
        "Gateway" => holds("Programmed"),
        "HTTPRoute" | "TCPRoute" => is_accepted(object),
        kind @ ("Connector" | "PeerRelay" | "ProxyClass" | "ProxyGroup" | "Recorder" | "Tailnet"
        | "TenantPolicy") => holds(&format!("{kind}Ready")),
        _ => true,
    }
}
