//! The ProxyGroupPolicy, as the API server enforces it.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tailspan_cluster_tests::every_kind::{POLICY, id};
use tailspan_cluster_tests::{APPS, Cluster, PATIENCE};
use tailspan_sandbox::{Kube, eventually_within};

const INTERVAL: Duration = Duration::from_millis(200);

/// Runs `work`, and fails as soon as the API server admits a group that is not listed, or denies one that is.
pub async fn enforced_throughout(cluster: &Cluster, work: impl Future<Output = Result<()>>) -> Result<()> {
    eventually_within(PATIENCE, "the policy to be enforced", async || check(&cluster.kube).await).await?;
    let (mut work, mut ticks, mut checks) = (std::pin::pin!(work), tokio::time::interval(INTERVAL), 0);
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    let watch = async {
        loop {
            ticks.tick().await;
            check(&cluster.kube).await?;
            checks += 1;
        }
    };
    let outcome: Result<()> = tokio::select! { it = &mut work => it, it = watch => it };
    eprintln!("  the policy held in {checks} checks");
    outcome
}

/// Opens a group and closes it again.
pub async fn follows_an_edit(Cluster { kube, .. }: &Cluster) -> Result<()> {
    for (groups, wanted) in [(json!(["out", "spare"]), true), (json!(["out"]), false)] {
        kube.patch(POLICY.0, &id(POLICY.1), json!({"spec": {"egress": groups}})).await?;
        eventually_within(PATIENCE, &format!("the policy to allow {groups}"), async || {
            ensure!(admits(kube, &egress("spare")).await? == wanted, "it is as before");
            Ok(())
        })
        .await?;
    }
    Ok(())
}

async fn check(kube: &Kube) -> Result<()> {
    let cases =
        [(egress("out"), true), (egress("in"), false), (ingress("in"), true), (ingress("out"), false)];
    for (object, wanted) in cases {
        ensure!(admits(kube, &object).await? == wanted, "the policy misjudged {object}");
    }
    Ok(())
}

async fn admits(kube: &Kube, object: &Value) -> Result<bool> {
    let collection = match object["kind"] == "Ingress" {
        true => format!("/apis/networking.k8s.io/v1/namespaces/{APPS}/ingresses"),
        false => format!("/api/v1/namespaces/{APPS}/services"),
    };
    match kube.post(&format!("{collection}?dryRun=All"), object).await {
        Err(error) if error.to_string().contains(&format!("gress-{APPS}' denied request")) => Ok(false),
        outcome => outcome.map(|_| true),
    }
}

fn egress(group: &str) -> Value {
    let spec = json!({"type": "ExternalName", "externalName": "placeholder"});
    json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata(group), "spec": spec})
}

fn ingress(group: &str) -> Value {
    let spec = json!({"defaultBackend": {"service": {"name": "app", "port": {"number": 80}}}});
    json!({"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": metadata(group), "spec": spec})
}

fn metadata(group: &str) -> Value {
    json!({"name": "trial", "annotations": {"tailscale.com/proxy-group": group}})
}
