//! The release on a real control plane, with the real services under its accounts.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;
use tailspan_cluster_tests::helm::Helm;
use tailspan_sandbox::{Json, NAMESPACE, Replica, Sandbox, Service, consistently, egress, eventually};

use crate::{install, render, values::EXISTING};

const ALL: [Service; 4] = [Service::Watcher, Service::Egress, Service::Dns, Service::Provisioner];
const EVERY_OPTION: &str = "
tls: {secretName: mine, ca: pem}
tracing: {endpoint: 'http://collector:4317'}
headscale: {apiKeySecret: key, user: '1'}
watchNamespaces: [default]
watcher: {canary: {enabled: true}, autoscaling: {enabled: true}}
egress: &tracks {canary: {enabled: true}, shadow: {enabled: true}}
dns: *tracks
provisioner: *tracks
";

#[tokio::test]
async fn every_pod_is_restricted_and_an_uninstall_keeps_the_crds() -> Result<()> {
    let (sandbox, helm) = install(EXISTING).await?;
    let group = sandbox.kube.get("ProxyGroup", "kube-apiserver").await?;
    helm.run("upgrade", EXISTING, &[]).await?;
    assert_eq!(sandbox.kube.get("ProxyGroup", "kube-apiserver").await?.uid(), group.uid());
    helm.run("upgrade", EVERY_OPTION, &[]).await?;
    sandbox.kube.wait_gone("ProxyGroup", "kube-apiserver").await?;
    let (kube, labels) = (&sandbox.kube, json!({"pod-security.kubernetes.io/enforce": "restricted"}));
    kube.patch("Namespace", NAMESPACE, json!({"metadata": {"labels": labels}})).await?;
    let deployments = kube.list("Deployment", "").await?;
    assert_eq!(deployments.len(), 11);
    for deployment in deployments {
        let pod = json!({"metadata": {"name": "trial"}, "spec": deployment["spec"]["template"]["spec"]});
        kube.post("/api/v1/namespaces/tailscale/pods?dryRun=All", &pod).await?;
    }

    kube.apply_json(&egress::group("out", 1)).await?;
    helm.uninstall().await?;
    assert!(kube.list("Deployment", "").await?.iter().all(Json::is_terminating));
    assert!(!kube.get("CustomResourceDefinition", "proxygroups.tailscale.com").await?.is_terminating());
    kube.get("ProxyGroup", "out").await?;
    kube.get("ServiceAccount", "proxies").await?;

    let chart = render(EVERY_OPTION).await?;
    for (name, service) in tailspan_cluster_tests::SERVICES.into_iter().zip(ALL) {
        let help =
            String::from_utf8(sandbox.run(sandbox.binary(service.binary()), &["--help"]).await?.stdout)?;
        for variable in chart.env(&format!("{name}-canary")).into_keys() {
            let is_standard = variable == "RUST_LOG" || variable.starts_with("OTEL_");
            assert!(is_standard || help.contains(&format!("{variable}=")), "{name} does not read {variable}");
        }
    }
    sandbox.finish().await
}

async fn spawn_services(sandbox: &Sandbox, namespaces: &str) -> Result<Vec<Replica>> {
    let mut replicas = Vec::new();
    for service in ALL {
        let replica =
            sandbox.add(service)?.env("KUBECONFIG", sandbox.kubeconfig_of(service.binary()).await?.display());
        replicas.push(replica.env("TAILSPAN_WATCH_NAMESPACES", namespaces).spawn()?);
    }
    Ok(replicas)
}

async fn narrow(sandbox: &Sandbox, helm: &Helm, replicas: &[Replica], namespaces: &str) -> Result<()> {
    helm.run("upgrade", &format!("watchNamespaces: [{namespaces}]"), &[]).await?;
    for replica in replicas {
        replica.env("TAILSPAN_WATCH_NAMESPACES", namespaces).restart().await?;
    }
    sandbox.wait_ready().await
}

fn standalone(id: &str, target: &str) -> serde_json::Value {
    let mut service = egress::service(id, "", target, &[80]);
    service["metadata"]["annotations"] = json!({"tailscale.com/tailnet-fqdn": target});
    service
}

#[tokio::test]
async fn a_namespace_that_is_no_longer_watched_keeps_its_proxies() -> Result<()> {
    let (sandbox, helm) = install("{}").await?;
    let (kube, replicas) = (&sandbox.kube, spawn_services(&sandbox, "").await?);
    let target = sandbox.tailnet.add_peer("db", &["100.64.0.9"])?;
    sandbox.egress_group("out", 1).await?;
    kube.apply_json(&egress::dns_config()).await?;
    for id in ["my-shop/db", "blog/db", "dropped/db"] {
        sandbox.egress_service(id, "out", &target, &[5432]).await?;
    }
    kube.apply_json(&standalone("dropped/alone", &target)).await?;
    kube.wait_condition("Service", "dropped/alone", "TailscaleProxyReady", "True").await?;

    narrow(&sandbox, &helm, &replicas, "my-shop, blog").await?;
    kube.apply_json(&egress::service("dropped/late", "out", &target, &[80])).await?;
    kube.delete("Service", "my-shop/db").await?;
    kube.wait_gone("Service", "my-shop/db").await?;
    sandbox.egress_service("blog/cache", "out", &target, &[6379]).await?;

    let entries = sandbox.egress_config("out").await?;
    assert_eq!(Vec::from_iter(entries.as_object().unwrap().keys()), ["blog-cache", "blog-db", "dropped-db"]);
    assert!(!kube.wait_child("StatefulSet", "dropped/alone").await?.is_terminating());
    assert!(!kube.wait_child("Service", "dropped/db").await?.is_terminating());
    assert!(sandbox.tailnet.deleted_devices().is_empty());
    sandbox.finish().await
}

#[tokio::test]
async fn nothing_is_synced_until_every_watched_namespace_is_listed() -> Result<()> {
    let (sandbox, helm) = install("watchNamespaces: [default]").await?;
    let replicas = spawn_services(&sandbox, "default,kube-public").await?;
    replicas[1].wait_log("has not listed").await?;
    let (status, why) = replicas[0].admin("/readyz").await?;
    assert!(status == 503 && why.contains("kube-public"), "{why}");
    helm.run("upgrade", "watchNamespaces: [default, kube-public]", &[]).await?;
    sandbox.wait_ready().await?;
    sandbox.finish().await
}

#[tokio::test]
async fn nothing_is_written_while_the_tailscale_operator_runs() -> Result<()> {
    let sandbox = Sandbox::start().await?;
    let kube = &sandbox.kube;
    for (name, variable) in [("unrelated", "OTHER"), ("operator-1", "PROXY_IMAGE")] {
        let container =
            json!({"name": "operator", "image": "operator", "env": [{"name": variable, "value": "x"}]});
        let metadata = json!({"name": name, "namespace": NAMESPACE, "labels": {"app": "operator"}});
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": [container]}});
        eventually("the namespace's default account", async || kube.apply_json(&pod).await).await?;
    }
    for service in &ALL[1..] {
        eventually("/readyz to name the operator", async || {
            let (status, why) = sandbox.replica(*service)?.admin("/readyz").await?;
            ensure!(status == 503 && why.contains("Tailscale operator runs in Pod operator-1"), "{why}");
            Ok(())
        })
        .await?;
    }

    let mark = sandbox.audit.mark()?;
    kube.apply_json(&egress::group("out", 1)).await?;
    kube.apply_json(&egress::dns_config()).await?;
    kube.apply_json(&egress::service(
        "shop/db",
        "out",
        &sandbox.tailnet.add_peer("db", &["100.64.0.9"])?,
        &[80],
    ))
    .await?;
    consistently(Duration::from_secs(3), "no write", async || {
        ensure!(sandbox.audit.writes(mark)?.is_empty() && sandbox.tailnet.keys().is_empty());
        Ok(())
    })
    .await?;

    kube.delete("Pod", "operator-1").await?;
    sandbox.wait_routed("shop/db").await?;
    sandbox.wait_ready().await?;
    sandbox.finish().await
}
