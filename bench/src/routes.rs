//! What an HTTPRoute costs among few and among many, and what a cluster without Gateway API pays.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use tailspan_bench::table::Table;
use tailspan_sandbox::gateway_api::{GROUP, RESOURCES};
use tailspan_sandbox::usage::exact_cpu_seconds;
use tailspan_sandbox::{Json, Kube, Mark, Sandbox, eventually_within};

use crate::compare::contender::Arena;
use crate::egress::count_objects;

const GATEWAYS: u16 = 10;
const FEW: u16 = 100;
/// Of the cost of a route among many, over that among few.
const BUDGET: f64 = 1.5;
const BUDGETED: [&str; 3] = ["CPU a route (ms)", "Writes a route", "Time a route (ms)"];
const EDITS: u16 = 20;
const PATIENCE: Duration = Duration::from_secs(600);

#[derive(clap::Args)]
pub struct Args {
    /// Compared with 100
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u16).range(101..))]
    routes: u16,
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
}

pub async fn run(args: Args) -> Result<()> {
    without_the_crds().await?;
    let mut table = Table::default();
    for _ in 0..args.rounds {
        for count in [FEW, args.routes] {
            measure(count, &mut table).await?;
        }
    }
    println!("{table}");
    for figure in BUDGETED {
        ensure!(table.ratio(figure).is_some_and(|it| it <= BUDGET), "{figure}: the budget is {BUDGET} times");
    }
    Ok(())
}

/// The services' requests for Gateway API's kinds, by verb and resource.
fn requests_for_the_api(sandbox: &Sandbox) -> Result<BTreeMap<String, usize>> {
    let mut counts = BTreeMap::new();
    let path = format!("/apis/{GROUP}");
    for request in
        sandbox.audit.requests(Mark::START, |it| it.service().is_some() && it.uri.starts_with(&path))?
    {
        *counts.entry(format!("{} {}", request.verb, request.resource)).or_default() += 1;
    }
    Ok(counts)
}

async fn without_the_crds() -> Result<()> {
    let arena = Arena::start(Sandbox::builder(), None).await?;
    arena.sandbox.egress_group("out", 1).await?;
    arena.settle().await?;
    let requests = requests_for_the_api(&arena.sandbox)?;
    ensure!(requests.is_empty(), "without Gateway API's CRDs, the services sent {requests:?}");
    println!("Without Gateway API's CRDs, the services sent no request for its kinds.");
    arena.finish().await
}

async fn measure(count: u16, table: &mut Table) -> Result<()> {
    let arena = Arena::start(Sandbox::builder().gateway_api(), None).await?;
    let (sandbox, name) = (&arena.sandbox, format!("{count} routes"));
    let proxies = start_gateways(sandbox).await?;
    create(&sandbox.kube, count, service).await?;
    // This shows that the count above can be other than none.
    let requests = requests_for_the_api(sandbox)?;
    ensure!(RESOURCES.iter().all(|it| requests.contains_key(&format!("watch {it}"))), "{requests:?}");

    let changes = sandbox.kube.watch("HTTPRoute", None).await?;
    let burst = cost(&arena, count, async {
        tokio::try_join!(create(&sandbox.kube, count, route), count_objects(changes, count, is_accepted))?;
        wait_served(sandbox, &proxies, "/first/", count).await
    });
    for (figure, sample) in BUDGETED.into_iter().zip(burst.await?) {
        table.add(figure, &name, sample);
    }

    // Nothing is shared here: each edit rewrites the configuration of a whole Gateway.
    let edits = cost(&arena, EDITS, async {
        for number in 0..EDITS {
            let (id, patch) = (route(number).id(), json!({"spec": {"rules": rules("second", number)}}));
            sandbox.kube.patch("HTTPRoute", &id, patch).await?;
            sandbox.kube.wait_for("HTTPRoute", &id, is_accepted).await?;
            wait_served(sandbox, &proxies, "/second/", number + 1).await?;
        }
        Ok(())
    });
    let figures = ["CPU a single edit (ms)", "Writes a single edit", "Time a single edit (ms)"];
    for (figure, sample) in figures.into_iter().zip(edits.await?) {
        table.add(figure, &name, sample);
    }
    arena.finish().await
}

/// The CPU time, the writes and the time of `work`, for each of its `count` parts.
///
/// What the services use at rest is taken off, as it would make few routes look dearer than they are.
async fn cost(arena: &Arena, count: u16, work: impl Future<Output = Result<()>>) -> Result<[f64; 3]> {
    let clocks = || anyhow::Ok((arena.sum(exact_cpu_seconds)?, Instant::now()));
    arena.settle().await?;
    let (rested, mark, started) = (clocks()?, arena.settle().await?, clocks()?);
    let idle_share = (started.0 - rested.0) / (started.1 - rested.1).as_secs_f64();
    work.await?;
    let took = started.1.elapsed();
    arena.settle().await?;
    let cpu = clocks()?.0 - started.0 - idle_share * started.1.elapsed().as_secs_f64();
    let writes = arena.writes(mark)?.len() as f64;
    Ok([cpu * 1000.0, writes, took.as_secs_f64() * 1000.0].map(|total| total / f64::from(count)))
}

/// Gives the names of their Pods.
async fn start_gateways(sandbox: &Sandbox) -> Result<Vec<String>> {
    let kube = &sandbox.kube;
    kube.create(&object("GatewayClass", "", "tailspan", json!({"controllerName": "tailspan.io/gateway"})))
        .await?;
    let start = async |number| {
        let listener = json!({"name": "https", "protocol": "HTTPS", "port": 443, "allowedRoutes": {"namespaces": {"from": "All"}}});
        let spec = json!({"gatewayClassName": "tailspan", "listeners": [listener]});
        let id = kube.create(&object("Gateway", "default", &format!("g{number}"), spec)).await?.id();
        kube.create(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": team(number)}}))
            .await?;
        kube.wait_condition("Gateway", &id, "Programmed", "True").await?;
        anyhow::Ok(kube.wait_child("Pod", &id).await?.name().to_owned())
    };
    futures::future::try_join_all((0..GATEWAYS).map(start)).await
}

async fn create(kube: &Kube, count: u16, manifest: fn(u16) -> Value) -> Result<()> {
    let create = async |number| kube.create(&manifest(number)).await.map(drop);
    stream::iter(0..count).map(create).buffer_unordered(8).try_collect().await
}

/// Waits until the proxies have put `count` paths with this start in force.
async fn wait_served(sandbox: &Sandbox, proxies: &[String], start: &str, count: u16) -> Result<()> {
    eventually_within(PATIENCE, "the proxies to serve the routes", async || {
        let configs = Vec::from_iter(proxies.iter().filter_map(|pod| sandbox.node.serve_config(pod)));
        let sites = configs.iter().filter_map(|config| config["Web"].as_object()).flat_map(|it| it.values());
        let paths = sites.filter_map(|site| site["Handlers"].as_object()).flat_map(|it| it.keys());
        let served =
            BTreeSet::from_iter(paths.filter(|it| it.starts_with(start)).map(|it| it.trim_end_matches('/')));
        ensure!(served.len() == usize::from(count), "they serve {}", served.len());
        Ok(())
    })
    .await
}

pub fn is_accepted(route: &Value) -> bool {
    let conditions = route.items_at("/status/parents/0/conditions");
    let holds =
        |it: &Value| it["status"] == "True" && it["observedGeneration"] == route["metadata"]["generation"];
    ["Accepted", "ResolvedRefs"]
        .iter()
        .all(|kind| conditions.iter().any(|it| it["type"] == *kind && holds(it)))
}

/// Each Gateway has routes from each of ten namespaces.
fn team(number: u16) -> String {
    format!("team-{}", number % GATEWAYS)
}

fn service(number: u16) -> Value {
    let metadata = json!({"namespace": team(number / GATEWAYS), "name": format!("s{number}")});
    json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"ports": [{"port": 80}]}})
}

fn route(number: u16) -> Value {
    let parent = json!({"namespace": "default", "name": format!("g{}", number % GATEWAYS)});
    let spec = json!({"parentRefs": [parent], "rules": rules("first", number)});
    object("HTTPRoute", &team(number / GATEWAYS), &format!("r{number}"), spec)
}

fn rules(folder: &str, number: u16) -> Value {
    let backend = json!({"name": format!("s{number}"), "port": 80});
    json!([{"matches": [{"path": {"value": format!("/{folder}/{number}")}}], "backendRefs": [backend]}])
}

fn object(kind: &str, namespace: &str, name: &str, spec: Value) -> Value {
    let metadata = json!({"namespace": namespace, "name": name});
    json!({"apiVersion": format!("{GROUP}/v1"), "kind": kind, "metadata": metadata, "spec": spec})
}
