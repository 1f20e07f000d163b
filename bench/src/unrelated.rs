//! What objects that are none of ours cost each consumer: the same few parents of every kind, with them and without.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tailspan_bench::table::Table;
use tailspan_sandbox::usage::{Usage, peak_mib, pid, resident_mib};
use tailspan_sandbox::{Json, Refresh, Sandbox, Service, eventually_within};

use crate::application;
use crate::compare::contender::Arena;
use crate::mixed::parents::Parents;

const PATIENCE: Duration = Duration::from_secs(300);
const FIGURES: [(&str, Usage); 2] = [("Memory", resident_mib), ("Peak memory", peak_mib)];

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
    let builder = Sandbox::builder().services(&[]).gateway_api().refresh(Refresh::AtOnce);
    let sandbox = builder.env("OTEL_TRACES_EXPORTER", "none").start().await?;
    sandbox.control_plane.plant((0..objects / 2).flat_map(stored)).await?;
    let watcher = sandbox.add(Service::Watcher)?.spawn()?;
    eventually_within(PATIENCE, "the watcher to have the unrelated objects", async || {
        let held = watcher.metric("tailspan_watcher_objects", &[]).await?;
        ensure!(held >= f64::from(objects / 2 * 2) && watcher.is_ready().await, "it has {held}");
        Ok(())
    })
    .await?;
    for service in Service::CONSUMERS {
        sandbox.add(service)?.start().await?;
    }
    // The generated cluster runs the provisioner only as a shadow, and this shows what difference that makes.
    sandbox.add(Service::Provisioner)?.env("TAILSPAN_SHADOW", true).start().await?;
    let arena = Arena::around(sandbox, None).await?;
    Parents::prepare(&arena, 1, 20).await?.apply(&arena.sandbox).await?;
    arena.settle().await?;

    let mut figures = Vec::new();
    for (figure, usage) in FIGURES {
        let names = Service::ALL.map(Service::binary).into_iter().chain(["a shadow provisioner"]);
        for (name, replica) in names.zip(arena.sandbox.all_replicas()) {
            figures.push((format!("{figure} of {name} (MiB)"), usage(pid(&replica)?)?));
        }
    }
    arena.finish().await?;
    Ok(figures)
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
