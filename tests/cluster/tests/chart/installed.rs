//! The release on a real control plane, with the real services under its accounts.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;
use tailspan_sandbox::{Json, NAMESPACE, Sandbox, Service, consistently, egress, eventually};

use crate::values::EXISTING;
use crate::{hooks, install, may, render, secret};

const ALL: [Service; 4] = [Service::Watcher, Service::Egress, Service::Dns, Service::Provisioner];
const EVERY_OPTION: &str = "
tls: {secretName: mine, ca: pem}
tracing: {endpoint: 'http://collector:4317'}
headscale: {apiKeySecret: key, user: '1'}
watchNamespaces: [default]
proxyConfig: {userspace: true, ephemeral: true}
devices: {installationTag: tag:new, predecessors: [tag:old]}
openShift: {proxySCC: privileged}
proxiesAccount: {allSecrets: true}
proxyGroupPolicies: {enabled: false}
operatorConfig: {stateSecret: state, sharedACMEAccountKey: true}
viewers: [{kind: ServiceAccount, name: reader, namespace: tailscale}]
debuggers: [{kind: ServiceAccount, name: on-call, namespace: tailscale}]
networkPolicy: {streamFrom: [{namespaceSelector: {matchLabels: {team: network}}}]}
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
    let scc = json!({"group": "security.openshift.io", "resource": "securitycontextconstraints", "name": "privileged", "verb": "use"});
    let leases = json!({"group": "coordination.k8s.io", "resource": "leases", "verb": "list"});
    let forward = |verb| json!({"resource": "pods", "subresource": "portforward", "verb": verb});
    let optional = [
        ("proxies", secret("get", "operator-oauth")),
        ("ts-any-proxy", scc),
        ("reader", leases),
        ("on-call", json!({"resource": "services", "verb": "list"})),
        ("on-call", forward("get")),
        ("on-call", forward("create")),
    ];
    for (account, right) in &optional {
        assert!(!may(&sandbox, account, right.clone()).await?, "{account} has {right} by default");
    }

    hooks::run(&sandbox, helm.run("upgrade", EVERY_OPTION, &[])).await?;
    for (account, right) in &optional {
        assert!(may(&sandbox, account, right.clone()).await?, "{account} lacks {right}");
    }
    for (account, right) in
        [("reader", secret("list", "")), ("on-call", secret("list", "")), ("reader", forward("get"))]
    {
        assert!(!may(&sandbox, account, right.clone()).await?, "{account} has {right}");
    }
    sandbox.kube.wait_gone("ProxyGroup", "kube-apiserver").await?;
    let (kube, labels) = (&sandbox.kube, json!({"pod-security.kubernetes.io/enforce": "restricted"}));
    kube.patch("Namespace", NAMESPACE, json!({"metadata": {"labels": labels}})).await?;
    let deployments = kube.list("Deployment", "").await?;
    assert_eq!(deployments.len(), 11);
    let chart = render(EVERY_OPTION).await?;
    for workload in deployments.iter().chain(chart.0.iter().filter(|object| object["kind"] == "Job")) {
        let mut pod = json!({"metadata": {"name": "trial"}, "spec": workload["spec"]["template"]["spec"]});
        // A hook's account exists only while it runs.
        if workload["kind"] == "Job" {
            pod["spec"]["serviceAccountName"] = json!("default");
        }
        kube.post("/api/v1/namespaces/tailscale/pods?dryRun=All", &pod).await?;
    }

    kube.apply_json(&egress::group("out", 1)).await?;
    hooks::run(&sandbox, helm.uninstall()).await?;
    assert!(kube.list("Deployment", "").await?.iter().all(Json::is_terminating));
    assert!(!kube.get("CustomResourceDefinition", "proxygroups.tailscale.com").await?.is_terminating());
    kube.get("ProxyGroup", "out").await?;
    kube.get("ServiceAccount", "proxies").await?;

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
