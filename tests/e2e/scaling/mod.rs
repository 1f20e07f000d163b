//! Several replicas of a service: stable, canary and shadow.

mod canary;
mod replicas;
mod shadow;
mod verdicts;
mod walkthrough;

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tailspan_sandbox::{Json, Replica, Sandbox, Service, eventually};

const QUIET: Duration = Duration::from_secs(2);

/// Each has a proxy of its own, and so is a unit of work for the provisioner.
fn exposed(name: &str) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"namespace": "shop", "name": name, "annotations": {"tailscale.com/expose": "true"}},
        "spec": {"ports": [{"port": 80}]},
    })
}

/// Exposes the Services, and waits until each has exactly one proxy, which has logged in.
async fn expose(sandbox: &Sandbox, names: &[String]) -> Result<()> {
    for name in names {
        sandbox.kube.apply_json(&exposed(name)).await?;
    }
    for id in names.iter().map(|name| format!("shop/{name}")) {
        sandbox.kube.wait_condition("Service", &id, "TailscaleProxyReady", "True").await?;
        let state = format!("{}-0", sandbox.kube.wait_child("StatefulSet", &id).await?.name());
        sandbox.kube.wait_for("Secret", &state, |secret| secret.data("device_id").is_some()).await?;
    }
    Ok(())
}

fn names(prefix: &str, count: usize) -> Vec<String> {
    (0..count).map(|number| format!("{prefix}-{number}")).collect()
}

/// The Services that a replica has written for since it started, by its log.
fn worked_on(replica: &Replica) -> BTreeSet<String> {
    let lines = replica.log_records();
    let this_run = lines.iter().rev().take_while(|line| line["instance"].is_null());
    let writes = this_run.filter(|line| line["level"] == "INFO");
    writes.filter_map(|line| Some(line["key"].as_str()?.strip_prefix("Service shop/")?.to_owned())).collect()
}

async fn wait_metric(replica: &Replica, name: &str, wanted: usize) -> Result<()> {
    eventually(&format!("{name} to be {wanted}"), async || {
        let found = replica.metric(name, &[]).await?;
        ensure!(found == wanted as f64, "it is {found}");
        Ok(())
    })
    .await
}

/// Waits until the running replicas of `service` see each other and no other.
async fn wait_roster(sandbox: &Sandbox, service: Service) -> Result<()> {
    let running: Vec<_> =
        sandbox.replicas(service).into_iter().filter(|replica| replica.pid().is_some()).collect();
    for replica in &running {
        wait_metric(replica, "tailspan_replicas", running.len()).await?;
    }
    Ok(())
}

async fn leases(sandbox: &Sandbox, service: Service) -> Result<Vec<Value>> {
    sandbox.kube.list("Lease", &format!("tailspan.io/service={}", service.binary())).await
}
