//! The log lines that someone on call looks for.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use tailspan_sandbox::{Json, Replica, Sandbox, Service};

async fn line(replica: &Replica, text: &str) -> Result<Value> {
    Ok(serde_json::from_str(&replica.wait_log(text).await?)?)
}

#[tokio::test]
async fn a_write_names_its_parent_and_cause_and_a_loss_of_readiness_has_a_line() -> Result<()> {
    let sandbox = Sandbox::start().await?;
    let egress = sandbox.replica(Service::Egress)?;
    sandbox.egress_group("out", 1).await?;
    sandbox.audit.settle_with_node(Duration::from_secs(1)).await?;
    sandbox.egress_service("shop/db", "out", "100.64.0.9", &[5432]).await?;
    let expected = json!(["Service shop/db", "Service shop/db added", "stable", env!("CARGO_PKG_VERSION")]);
    for write in ["create Service tailscale/", "patch ConfigMap tailscale/out-egress-config"] {
        let found = line(&egress, write).await?;
        assert_eq!(
            json!(["parent", "why", "track", "version"].map(|field| &found[field])),
            expected,
            "{found}"
        );
    }
    let child = sandbox.kube.wait_child("Service", "shop/db").await?;
    assert_eq!(
        child["metadata"]["annotations"]["tailspan.io/made-by"],
        concat!("stable/", env!("CARGO_PKG_VERSION"))
    );
    assert!(!egress.log().contains("no longer ready"));

    sandbox.kube.annotate("Service", "shop/db", "tailscale.com/tailnet-ip", Some("nowhere")).await?;
    let found = line(&egress, "an object is no longer ready").await?;
    assert!(found["parent"] == "Service shop/db" && found.str_at("/why").contains("nowhere"), "{found}");

    let watcher = sandbox.replica(Service::Watcher)?;
    watcher.stop().await?;
    assert_eq!(line(&egress, "the process is not ready").await?["gate"], "stream");
    watcher.start().await?;
    egress.wait_log("the process is ready again").await?;
    sandbox.finish().await
}
