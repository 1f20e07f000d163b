//! The sandbox itself: what one test leaves must not reach the next, and a mistyped field must not pass.

use anyhow::Context;
use reqwest::Method;
use serde_json::json;
use tailspan_sandbox::{Json, Kube, Mark, Result, Sandbox, eventually};

const LEFTOVERS: &str = "
apiVersion: v1
kind: Service
metadata: {namespace: left, name: web, finalizers: [example.com/never]}
spec: {type: NodePort, clusterIP: 10.96.7.7, ports: [{port: 80, nodePort: 30777}]}
---
apiVersion: v1
kind: Namespace
metadata: {name: tailscale, labels: {pod-security.kubernetes.io/enforce: restricted}}
";

/// Each round stands for a test, with a runtime of its own. Another test may get the control plane in
/// between, so the rounds go on until one control plane has served twice.
#[test]
fn a_reused_control_plane_keeps_no_object_address_port_or_log() -> Result<()> {
    let mut used = Vec::new();
    loop {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let authority = runtime.block_on(find_it_empty_and_leave_objects())?;
        if used.contains(&authority) {
            return Ok(());
        }
        used.push(authority);
        assert!(used.len() < 20, "no control plane was reused");
    }
}

/// Returns the control plane's CA, which identifies it.
async fn find_it_empty_and_leave_objects() -> Result<String> {
    let sandbox = Sandbox::builder().services(&[]).start().await?;
    assert!(sandbox.audit.requests(Mark::START, |request| request.namespace == "left")?.is_empty());
    assert_eq!(sandbox.kube.find("Namespace", "left").await?, None);
    assert_eq!(sandbox.kube.list("Service", "component!=apiserver").await?.len(), 0);
    assert_eq!(
        sandbox.kube.get("Namespace", "tailscale").await?.label("pod-security.kubernetes.io/enforce"),
        ""
    );

    sandbox.kube.apply(LEFTOVERS).await?;
    let authority = sandbox.control_plane.admin().ca.clone();
    sandbox.finish().await?;
    Ok(authority)
}

#[tokio::test]
async fn every_write_is_strict_and_an_unknown_field_fails_the_test() -> Result<()> {
    let sandbox = Sandbox::start().await?;
    sandbox.dns_config().await?;
    sandbox.egress_group("out", 1).await?;
    sandbox.egress_service("shop/db", "out", "100.64.0.9", &[80]).await?;
    for write in sandbox.audit.writes(Mark::START)?.iter().filter(|write| write.verb != "delete") {
        assert!(write.uri.contains("fieldValidation=Strict"), "{write:?}");
    }

    let egress = Kube::new(sandbox.control_plane.admin(), "tailspan-egress/0")?;
    let path = "/api/v1/namespaces/default/services/kubernetes?fieldValidation=Strict";
    let typo = json!({"spec": {"externalNmae": "db"}});
    assert!(egress.send(Method::PATCH, path, "application/merge-patch+json", &typo).await.is_err());
    let error =
        eventually("the audit log", async || sandbox.check_outputs().await.err().context("it passes"))
            .await?
            .to_string();
    assert!(error.contains(r#"unknown field "spec.externalNmae""#), "{error}");
    let logs = sandbox.logs().to_owned();
    assert!(sandbox.finish().await.is_err());
    Ok(std::fs::remove_dir_all(logs)?)
}
