//! The API server proxy that has the name of the Tailscale operator's own device.

use super::*;

const HOSTNAME: &str = "tailspan.io/operator-hostname";
const URL: &str = "https://tailscale-operator.sandbox.ts.net";

async fn apply_group(sandbox: &Sandbox, name: &str) -> Result<Value> {
    let spec = json!({"type": "kube-apiserver", "kubeAPIServer": {"mode": "noauth"}});
    let mut group = custom("ProxyGroup", name, spec);
    group["metadata"]["annotations"] = json!({HOSTNAME: "tailscale-operator"});
    sandbox.kube.apply_json(&group).await
}

async fn wait_serving(sandbox: &Sandbox, name: &str) -> Result<()> {
    let group = wait_ready(sandbox, "ProxyGroup", name).await?;
    assert_eq!(group["status"]["url"], URL);
    wait_devices(&sandbox.tailnet, &["tailscale-operator", "tailscale-operator-proxy"]).await?;
    let serve = sandbox.node.serve_config(&format!("{name}-device-0")).context("nothing is served")?;
    assert!(
        serve["Web"]["tailscale-operator.sandbox.ts.net:443"]["Handlers"]["/"]["Proxy"].is_string(),
        "{serve}"
    );
    assert!(sandbox.tailnet.devices().iter().all(|device| device.tags == ["tag:k8s-operator"]));
    assert!(sandbox.tailnet.services().is_empty());
    Ok(())
}

#[tokio::test]
async fn one_pod_resumes_the_operators_device_and_never_deletes_it_or_else_makes_its_own() -> Result<()> {
    let builder = builder().env("TAILSPAN_FORWARDER_IMAGE", "example.test/tailspan:1");
    let sandbox = start(builder.env("OPERATOR_SECRET", "renamed")).await?;
    let (kube, tailnet) = (&sandbox.kube, &sandbox.tailnet);
    tailnet.allow_tag("tag:k8s-operator");
    let inherited = sandbox.seed_operator("renamed", "tailscale-operator").await?;
    let original = kube.get("Secret", "renamed").await?;

    apply_group(&sandbox, "api").await?;
    wait_serving(&sandbox, "api").await?;
    assert!(tailnet.is_connected(&inherited.id));
    assert_eq!(tailnet.keys().iter().filter(|key| key.used || key.is_usable()).count(), 1);
    let pod = kube.wait_child("Pod", "api").await?;
    assert_at_rest(&sandbox).await?;

    apply_group(&sandbox, "rival").await?;
    wait_says(&sandbox, "ProxyGroup", "rival", "ProxyGroup api stands in for that device already").await?;
    remove(&sandbox, "ProxyGroup", "rival").await?;

    kube.delete("Pod", pod.name()).await?;
    let is_replaced = |it: &Value| it.uid() != pod.uid() && it.condition("Ready")["status"] == "True";
    kube.wait_for("Pod", pod.name(), is_replaced).await?;
    eventually("both devices to return", async || {
        ensure!(tailnet.reachable().len() == 2, "{:?}", tailnet.reachable());
        Ok(())
    })
    .await?;
    assert!(tailnet.device_writes().is_empty(), "{:#?}", tailnet.device_writes());

    remove(&sandbox, "ProxyGroup", "api").await?;
    assert_eq!(tailnet.devices(), std::slice::from_ref(&inherited));
    assert_eq!(kube.get("Secret", "renamed").await?, original);
    wait_childless(&sandbox, "api").await?;

    // A cluster that never had that operator.
    remove(&sandbox, "Secret", "renamed").await?;
    tailnet.delete_device(&inherited.id);
    apply_group(&sandbox, "fresh").await?;
    wait_serving(&sandbox, "fresh").await?;
    remove(&sandbox, "ProxyGroup", "fresh").await?;
    assert_eq!(tailnet.devices(), []);
    finish(sandbox).await
}
