//! Standalone proxies, classes and devices: the provisioner's work.

mod adoption;
mod chaos;
mod classes;
mod connectors;
mod devices;
mod ingresses;
mod lifetimes;
mod moves;
mod rollback;
mod services;
mod succession;
mod typed_forms;
mod upkeep;
mod userspace;

use std::time::Duration;

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use tailspan_sandbox::kube::tolerate;
use tailspan_sandbox::tailnet::Device;
use tailspan_sandbox::{Json, Result, Sandbox, consistently, eventually, repository};

const READY: &str = "TailscaleProxyReady";
const CHILD_KINDS: [&str; 9] = [
    "NetworkPolicy",
    "StatefulSet",
    "Pod",
    "Secret",
    "Service",
    "ServiceAccount",
    "Role",
    "RoleBinding",
    "PodDisruptionBudget",
];

async fn start() -> Result<Sandbox> {
    Sandbox::builder().env("TAILSPAN_TAILNET_CHECK_INTERVAL", "1s").start().await
}

/// Waits for the writes to end, and checks that a restart brings no more and that no proxy has crashed.
async fn assert_at_rest(sandbox: &Sandbox) -> Result<()> {
    // A Pod that starts late would give the provisioner a good reason to write.
    eventually("the StatefulSet controller to catch up", async || {
        for set in sandbox.kube.list("StatefulSet", "").await? {
            ensure!(set["status"]["observedGeneration"] == set["metadata"]["generation"], "{}", set.id());
        }
        Ok(())
    })
    .await?;
    let mark = sandbox.audit.settle_with_node(Duration::from_secs(3)).await?;
    sandbox.replica(tailspan_sandbox::Service::Provisioner)?.restart().await?;
    consistently(Duration::from_secs(2), "no write after a restart", async || {
        let writes = sandbox.audit.writes(mark)?;
        ensure!(writes.is_empty(), "{writes:#?}");
        Ok(())
    })
    .await?;
    let crashes = sandbox.node.crashes();
    ensure!(crashes.is_empty(), "{crashes:?}");
    Ok(())
}

/// Deletes every parent, which must leave no device and no child, and finishes the sandbox.
async fn clean_up(sandbox: Sandbox) -> Result<()> {
    sandbox.node.block_logins(false);
    sandbox.tailnet.set_scopes(&["auth_keys", "devices:core", "services"]);
    sandbox.tailnet.revoke_tokens();
    for kinds in [["Ingress", "Service", "Connector"].as_slice(), &["ProxyGroup", "ProxyClass"]] {
        let mut parents = Vec::new();
        for kind in kinds {
            parents.extend(sandbox.kube.list(kind, "!tailscale.com/managed,component!=apiserver").await?);
        }
        for parent in &parents {
            tolerate(404, sandbox.kube.delete(parent.str_at("/kind"), &parent.id()).await)?;
        }
        for parent in &parents {
            sandbox.kube.wait_gone(parent.str_at("/kind"), &parent.id()).await?;
        }
    }
    ensure!(sandbox.tailnet.devices().is_empty(), "{:?} is left", sandbox.tailnet.devices());
    eventually("every child to go", async || {
        for kind in CHILD_KINDS {
            ensure!(sandbox.kube.list(kind, "tailscale.com/managed").await?.is_empty(), "a {kind} is left");
        }
        let records = sandbox.kube.list("ConfigMap", "tailscale.com/parent-resource").await?;
        ensure!(records.is_empty(), "{records:?} is left");
        Ok(())
    })
    .await?;
    sandbox.finish().await
}

fn metadata(id: &str, annotations: &[(&str, &str)]) -> Value {
    let (namespace, name) = id.split_once('/').unwrap();
    let annotations = annotations.iter().map(|(key, value)| (format!("tailscale.com/{key}"), json!(value)));
    json!({"namespace": namespace, "name": name, "annotations": annotations.collect::<Value>()})
}

/// A ClusterIP Service. Annotations are named without `tailscale.com/`.
fn service(id: &str, annotations: &[(&str, &str)]) -> Value {
    let spec = json!({"ports": [{"name": "web", "port": 80}]});
    json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata(id, annotations), "spec": spec})
}

fn exposed(id: &str, annotations: &[(&str, &str)]) -> Value {
    service(id, &[&[("expose", "true")], annotations].concat())
}

/// Adds annotations that are named without `tailspan.io/`.
fn with(mut object: Value, annotations: &[(&str, &str)]) -> Value {
    for (key, value) in annotations {
        object["metadata"]["annotations"][format!("tailspan.io/{key}")] = json!(value);
    }
    object
}

fn external(id: &str, annotations: &[(&str, &str)]) -> Value {
    let mut service = service(id, annotations);
    service["spec"]["type"] = json!("ExternalName");
    service["spec"]["externalName"] = json!("placeholder");
    service
}

fn backend(service: &str) -> Value {
    json!({"service": {"name": service, "port": {"name": "web"}}})
}

fn ingress(id: &str, annotations: &[(&str, &str)], mut spec: Value) -> Value {
    spec["ingressClassName"] = json!("tailscale");
    json!({"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": metadata(id, annotations), "spec": spec})
}

fn custom(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "tailscale.com/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

async fn apply_example(sandbox: &Sandbox, file: &str) -> Result<Vec<Value>> {
    sandbox
        .kube
        .apply(&std::fs::read_to_string(repository().join("deploy/examples/standalone").join(file))?)
        .await
}

/// The value that the proxy's container gets.
fn variable<'a>(pod: &'a Value, name: &str) -> &'a str {
    let env = pod.items_at("/spec/containers/0/env");
    env.iter().rfind(|entry| entry["name"] == name).map_or("", |entry| entry.str_at("/value"))
}

fn message<'a>(object: &'a Value, condition: &str) -> &'a str {
    object.condition(condition).str_at("/message")
}

/// Waits until the parent's only Pod is accepted.
async fn wait_pod(sandbox: &Sandbox, parent: &str, accept: impl Fn(&Value) -> bool) -> Result<Value> {
    let name = format!("{}-0", sandbox.kube.wait_child("StatefulSet", parent).await?.name());
    sandbox.kube.wait_for("Pod", &name, |pod| !pod.is_terminating() && accept(pod)).await
}

async fn wait_device(sandbox: &Sandbox, name: &str, accept: impl Fn(&Device) -> bool) -> Result<Device> {
    let what = format!("device {name}");
    let device = eventually(&what, async || {
        let device = sandbox.tailnet.device(name).context("it does not exist")?;
        ensure!(accept(&device), "it is {device:?}");
        Ok(device)
    });
    let device = device.await?;
    sandbox
        .kube
        .wait_for("Secret", &device.secret, |secret| secret.data("device_id") == Some(device.id.clone()))
        .await?;
    Ok(device)
}

async fn wait_no_children(sandbox: &Sandbox, parent: &str) -> Result<()> {
    eventually(&format!("the children of {parent} to go"), async || {
        for kind in CHILD_KINDS {
            ensure!(sandbox.kube.children(kind, parent).await?.is_empty(), "a {kind} is left");
        }
        Ok(())
    })
    .await
}
