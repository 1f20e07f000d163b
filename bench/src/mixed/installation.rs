//! The four services as the chart runs them: its replicas, accounts and admission policies, TLS and tracing.

use std::fs;

use anyhow::{Context, Result};
use serde_json::Value;
use tailspan_sandbox::kube::parse_manifests;
use tailspan_sandbox::{Json, Replica, Sandbox, Service, repository};

/// Nothing runs in the sandbox's Pods, and the services are processes beside it.
const ABOUT_PODS: [&str; 4] = ["Deployment", "NetworkPolicy", "PodDisruptionBudget", "Service"];

pub async fn install(sandbox: &Sandbox) -> Result<()> {
    let read =
        |path| fs::read_to_string(repository().join(path)).with_context(|| format!("cannot read {path}"));
    for object in parse_manifests(&read("deploy/manifests/tailspan.yaml")?)? {
        if !ABOUT_PODS.contains(&object.str_at("/kind")) {
            sandbox.kube.apply_json(&object).await?;
        }
    }
    let values: Value = serde_saphyr::from_str(&read("deploy/chart/values.yaml")?)?;
    for service in Service::ALL {
        let section = service.binary().trim_start_matches("tailspan-");
        let count = values[section]["replicas"].as_u64();
        for _ in 0..count.with_context(|| format!("the chart has no {section}.replicas"))? {
            add(sandbox, service).await?.start().await?;
        }
    }
    Ok(())
}

async fn add(sandbox: &Sandbox, service: Service) -> Result<Replica> {
    let (replica, account) = (sandbox.add(service)?, service.binary());
    for only_in_tests in ["TAILSPAN_INSECURE", "TAILSPAN_STRICT_FIELDS", "OTEL_BSP_SCHEDULE_DELAY"] {
        replica.without_env(only_in_tests);
    }
    replica.env("KUBECONFIG", sandbox.kubeconfig_of(account).await?.display());
    if service == Service::Watcher {
        return Ok(replica);
    }
    let authorities =
        sandbox.kube.get("ConfigMap", "tailspan-ca").await?.data("ca.crt").context("no ca.crt")?;
    let token = sandbox.kube.token(account, &["tailspan-watcher"]).await?;
    let url = |watcher: &Replica| format!("https://{}", watcher.grpc_address());
    Ok(replica
        .env("TAILSPAN_WATCHER", Vec::from_iter(sandbox.replicas(Service::Watcher).iter().map(url)).join(","))
        .env(
            "TAILSPAN_WATCHER_CA_FILE",
            sandbox.write_file(&format!("{account}.crt"), authorities)?.display(),
        )
        .env(
            "TAILSPAN_WATCHER_TOKEN_FILE",
            sandbox.write_file(&format!("{account}.token"), token)?.display(),
        ))
}
