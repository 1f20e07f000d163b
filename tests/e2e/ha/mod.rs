//! Ingress groups, API server proxies and their Tailscale Services.

mod api_server;
mod faults;
mod ingress;
mod moves;
mod service;
mod tailnet;

use std::time::Duration;

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use tailspan_sandbox::{Json, Result, Sandbox, Service, consistently, eventually, repository};

const OWNERS: &str = "tailscale.com/owner-references";
const GROUP: &str = "tailscale.com/proxy-group";
const VALID: &str = "TailscaleIngressSvcValid";
const CONFIGURED: &str = "TailscaleIngressSvcConfigured";

async fn start(dual_stack: bool) -> Result<Sandbox> {
    Sandbox::builder()
        .services(&[Service::Watcher, Service::Provisioner])
        .dual_stack(dual_stack)
        .start()
        .await
}

async fn apply_example(sandbox: &Sandbox, file: &str) -> Result<Vec<Value>> {
    sandbox.kube.apply(&std::fs::read_to_string(repository().join("deploy/examples/ha").join(file))?).await
}

async fn apply_group(sandbox: &Sandbox, name: &str, spec: Value) -> Result<Value> {
    let group = json!({"apiVersion": "tailscale.com/v1alpha1", "kind": "ProxyGroup", "metadata": {"name": name}, "spec": spec});
    sandbox.kube.apply_json(&group).await
}

/// A Service in `default` that is exposed through the group `ingress`.
async fn expose(sandbox: &Sandbox, name: &str, hostname: &str, mut spec: Value) -> Result<Value> {
    let annotations =
        json!({"tailscale.com/expose": "true", GROUP: "ingress", "tailscale.com/hostname": hostname});
    spec["ports"] = json!([{"port": 80}]);
    let metadata = json!({"name": name, "annotations": annotations});
    sandbox
        .kube
        .apply_json(&json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec}))
        .await
}

async fn set_backend(sandbox: &Sandbox, service: &str, ready: bool) -> Result<Value> {
    let slice = json!({
        "apiVersion": "discovery.k8s.io/v1",
        "kind": "EndpointSlice",
        "metadata": {"name": format!("{service}-backend"), "labels": {"kubernetes.io/service-name": service}},
        "addressType": "IPv4",
        "endpoints": [{"addresses": ["10.244.9.9"], "conditions": {"ready": ready}}],
    });
    sandbox.kube.apply_json(&slice).await
}

async fn wait_advertisers(sandbox: &Sandbox, service: &str, pods: &[&str]) -> Result<()> {
    eventually(&format!("{pods:?} to advertise {service}"), async || {
        let advertisers = sandbox.tailnet.advertisers(service);
        ensure!(advertisers == pods, "it is {advertisers:?}");
        Ok(())
    })
    .await
}

/// Waits until the status has this hostname, which is empty for none.
async fn wait_address(sandbox: &Sandbox, kind: &str, id: &str, hostname: &str) -> Result<Value> {
    sandbox
        .kube
        .wait_for(kind, id, |object| object.str_at("/status/loadBalancer/ingress/0/hostname") == hostname)
        .await
}

/// The output of the `tailspan` command, and whether it succeeded.
async fn tailspan(sandbox: &Sandbox, args: &[&str]) -> Result<(String, bool)> {
    let output = sandbox.run(sandbox.binary("tailspan"), args).await?;
    Ok((String::from_utf8([output.stdout, output.stderr].concat())?, output.status.success()))
}

async fn assert_explains(sandbox: &Sandbox, object: &str, is_ready: bool, words: &str) -> Result<()> {
    let (output, succeeded) = tailspan(sandbox, &["explain", object]).await?;
    ensure!(succeeded == is_ready && output.contains(words), "{output}");
    Ok(())
}

fn owners(service: &Value) -> Vec<Value> {
    let annotation = service["annotations"][OWNERS].as_str().unwrap_or_default();
    serde_json::from_str::<Value>(annotation).unwrap_or_default().items_at("/ownerRefs").to_vec()
}

/// Waits until no claim, certificate or right to one is left.
async fn wait_released(sandbox: &Sandbox) -> Result<()> {
    eventually("every claim to go", async || {
        let certified = ["Secret", "Role", "RoleBinding"].map(|kind| (kind, "tailscale.com/domain"));
        for (kind, selector) in certified.into_iter().chain([("ConfigMap", "tailspan.io/claim")]) {
            let left = sandbox.kube.list(kind, selector).await?;
            ensure!(left.is_empty(), "{kind} {} is left", left[0].name());
        }
        Ok(())
    })
    .await
}

/// Checks that a restart sends nothing to Kubernetes or about Tailscale Services, and that no proxy has crashed.
async fn assert_at_rest(sandbox: &Sandbox) -> Result<()> {
    let mark = sandbox.audit.settle_with_node(Duration::from_secs(3)).await?;
    // The periodic read lists all Services. Any other call names one.
    let calls = || sandbox.tailnet.calls().iter().filter(|call| call.path.contains("services/")).count();
    let before = calls();
    sandbox.replica(Service::Provisioner)?.restart().await?;
    consistently(Duration::from_secs(3), "nothing is sent after a restart", async || {
        let writes = sandbox.audit.writes(mark)?;
        ensure!(writes.is_empty() && calls() == before, "{writes:#?}");
        Ok(())
    })
    .await?;
    ensure!(sandbox.node.crashes().is_empty(), "{:?}", sandbox.node.crashes());
    Ok(())
}
