//! What the demo prints once objects are ready.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tailspan_sandbox::{Json, Sandbox, Trace, eventually_within};

use crate::progress::title;

const PATIENCE: Duration = Duration::from_secs(10);

pub async fn print(sandbox: &Sandbox, ready: &[Value]) -> Result<()> {
    sandbox.audit.settle(Duration::from_secs(1)).await?;
    println!("\nDevices on the tailnet");
    for device in sandbox.tailnet.devices() {
        let addresses: Vec<_> = device.addresses.iter().map(ToString::to_string).collect();
        println!("  {:<40} {}", device.name, addresses.join(", "));
    }
    for object in ready {
        print_object(sandbox, &sandbox.kube.get(object.str_at("/kind"), &object.id()).await?).await?;
    }
    if let Some(first) = ready.first() {
        let trace = eventually_within(PATIENCE, "the trace", async || whole_trace(sandbox, first)).await?;
        print!("\nTrace {} of {}\n{trace}", trace.id(), title(first));
    }
    Ok(())
}

async fn print_object(sandbox: &Sandbox, object: &Value) -> Result<()> {
    let row = |label: &str, text: &str| println!("  {label:<13} {text}");
    println!("\n{}", title(object));
    for condition in
        object.items_at("/status/conditions").iter().filter(|c| c.str_at("/type").ends_with("Ready"))
    {
        row("Ready", &format!("{}: {}", condition.str_at("/status"), condition.str_at("/message")));
    }
    if let Some(name) = object["spec"]["externalName"].as_str() {
        row("externalName", name);
    }
    for entry in object.items_at("/status/loadBalancer/ingress") {
        row("address", entry["hostname"].as_str().unwrap_or(entry.str_at("/ip")));
    }
    row("endpoints", &Vec::from_iter(sandbox.endpoints(&object.id()).await?).join(", "));

    let name = object.annotation("tailscale.com/tailnet-fqdn").trim_end_matches('.').to_ascii_lowercase();
    let records = sandbox.kube.find("ConfigMap", "dnsrecords").await?.unwrap_or_default();
    for (family, kind) in [("ip4", "A"), ("ip6", "AAAA")] {
        for address in records.json_data("records.json")[family][&name].items_at("") {
            row("DNS record", &format!("{name} {kind} {}", address.str_at("")));
        }
    }
    Ok(())
}

/// The trace that began when the object was created, once all its spans have arrived.
fn whole_trace(sandbox: &Sandbox, object: &Value) -> Result<Trace> {
    let name = format!("{} added", object.str_at("/kind"));
    let began_here = |trace: &Trace| {
        trace.root().is_some_and(|root| {
            let has = |key: &str, value: &str| root.attributes.get(key).is_some_and(|found| found == value);
            root.name == name
                && has("tailspan.object.name", object.name())
                && has("k8s.namespace.name", object.str_at("/metadata/namespace"))
        })
    };
    let trace = sandbox.traces.all().into_iter().find(began_here).context("it has no root")?;
    ensure!(trace.orphans().is_empty(), "spans lack their parents:\n{trace}");
    Ok(trace)
}
