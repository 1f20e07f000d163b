//! What objects that are none of ours cost each consumer: the same few parents of every kind, with them and without.

use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use tailspan_bench::table::Table;
use tailspan_sandbox::usage::{Usage, peak_mib, pid, resident_mib};
use tailspan_sandbox::{Json, Refresh, Sandbox, Service, eventually};

use crate::application;
use crate::compare::contender::Arena;
use crate::mixed::parents::Parents;

/// Applications that are planted before the watcher has to catch up. The API server ends a watch that lags far.
const BATCH: usize = 1000;
const FIGURES: [(&str, Usage); 2] = [("Memory", resident_mib), ("Peak memory on a restart", peak_mib)];

#[derive(clap::Args)]
pub struct Args {
    /// Half of them Services, and half their EndpointSlices
    #[arg(long, default_value_t = 100_000, value_parser = clap::value_parser!(u32).range(2..=200_000))]
    objects: u32,
}

pub async fn run(args: Args) -> Result<()> {
    let (mut table, name) = (Table::default(), |objects: u32| format!("{objects} unrelated"));
    let mut figures = Vec::new();
    for objects in [0, args.objects] {
        figures = measure(objects).await?;
        figures.iter().for_each(|(figure, sample)| table.add(figure, &name(objects), *sample));
    }
    for (figure, _) in figures.iter().filter(|(figure, _)| !figure.contains(Service::Watcher.binary())) {
        table.headline(figure, &name(args.objects), &name(0));
    }
    println!("{table}");
    Ok(())
}

async fn measure(objects: u32) -> Result<Vec<(String, f64)>> {
    let builder =
        Sandbox::builder().gateway_api().refresh(Refresh::AtOnce).env("OTEL_TRACES_EXPORTER", "none");
    let sandbox = builder.start().await?;
    // The generated cluster runs the provisioner only as a shadow, and this shows what difference that makes.
    sandbox.add(Service::Provisioner)?.env("TAILSPAN_SHADOW", true).start().await?;
    let arena = Arena::around(sandbox, None).await?;
    plant(&arena.sandbox, objects / 2).await?;
    Parents::prepare(&arena, 1, 20).await?.apply(&arena.sandbox).await?;

    let mut figures = Vec::new();
    let names = Service::ALL.map(Service::binary).into_iter().chain(["a shadow provisioner"]);
    let [memory, peak] = FIGURES;
    let mut read = |(figure, usage): (&str, Usage)| {
        for (name, replica) in names.clone().zip(arena.sandbox.all_replicas()) {
            figures.push((format!("{figure} of {name} (MiB)"), usage(pid(&replica)?)?));
        }
        anyhow::Ok(())
    };
    arena.settle().await?;
    read(memory)?;
    arena.restart_services().await?;
    arena.settle().await?;
    read(peak)?;
    arena.finish().await?;
    Ok(figures)
}

/// Puts applications straight into etcd while the services run, as the API server would take minutes.
async fn plant(sandbox: &Sandbox, applications: u32) -> Result<()> {
    let watcher = sandbox.replica(Service::Watcher)?;
    let held = async || watcher.metric("tailspan_watcher_objects", &[]).await;
    let mut wanted = held().await?;
    for numbers in Vec::from_iter(0..applications).chunks(BATCH) {
        let objects = Vec::from_iter(numbers.iter().copied().flat_map(stored));
        sandbox.control_plane.plant(&objects).await?;
        wanted += objects.len() as f64;
        eventually("the watcher to have the unrelated objects", async || {
            let found = held().await?;
            ensure!(found >= wanted, "it has {found} of {wanted}");
            Ok(())
        })
        .await?;
    }
    Ok(())
}

/// An application's objects, by their keys in etcd.
fn stored(number: u32) -> impl Iterator<Item = (String, Value)> {
    let mut service = application::service(number);
    // A selector or a cluster IP would set Kubernetes's own controllers to work on each.
    service["spec"]["selector"].take();
    service["spec"]["clusterIP"] = json!("None");
    let mut objects = vec![("services/specs", service), ("endpointslices", application::slice(number, 0))];
    if number.is_multiple_of(application::PER_NAMESPACE) {
        let metadata = json!({"name": application::namespace(number)});
        objects.push(("namespaces", json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})));
    }
    objects.into_iter().enumerate().map(move |(place, (folder, mut object))| {
        object["metadata"]["uid"] = json!(format!("00000000-0000-4000-8000-{place:04}{number:08}"));
        (format!("{folder}/{}", object.id()), object)
    })
}

/// Headless, as the API server gets ever slower at handing out cluster IPs.
pub async fn add_headless(sandbox: &Sandbox, count: u16) -> Result<()> {
    let create = async |number| {
        let metadata = json!({"name": format!("other{number}"), "labels": {"app": format!("app{number}")}});
        let spec = json!({"clusterIP": "None", "ports": [{"name": "http", "port": 80}]});
        let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec});
        sandbox.kube.create(&service).await.map(drop)
    };
    stream::iter(0..count).map(create).buffer_unordered(16).try_collect().await
}
