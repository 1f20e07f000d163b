//! Upgrades, rollbacks and an uninstall, with the real `helm`.

use std::fs;

use anyhow::{Result, ensure};
use serde_json::json;
use tailspan_cluster_tests::helm::{Helm, RELEASE, chart};
use tailspan_sandbox::{Json, NAMESPACE, Sandbox, eventually, program};

use crate::api_server::device;
use crate::{held, hooks, install, may, secret, spawn_services, standalone};

const API_SERVER: &str = "apiServerProxyConfig: {mode: true}";
const GROUP: &str = "kube-apiserver";
/// Templates as the first chart had them: a shared Role for every Secret, and a group that nothing keeps.
const EARLIER: [(&str, &str); 2] = [
    ("proxies-account.yaml", include_str!("earlier/proxies-account.yaml")),
    ("api-server-group.yaml", include_str!("earlier/api-server-group.yaml")),
];
const UNDER_THE_SHARED_ACCOUNT: &str = "
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: ts-adopted, namespace: tailscale, labels: {tailscale.com/managed: 'true'}}
spec:
  selector: {matchLabels: {app: adopted}}
  template:
    metadata: {labels: {app: adopted}}
    spec: {nodeName: elsewhere, serviceAccountName: proxies, containers: [{name: tailscale, image: proxy}]}
---
apiVersion: v1
kind: Pod
metadata: {name: hand-written, namespace: tailscale}
spec: {nodeName: elsewhere, serviceAccountName: proxies, containers: [{name: tailscale, image: proxy}]}
";

async fn helm_command(sandbox: &Sandbox, verb: &str, args: &[&str]) -> Result<()> {
    let output = sandbox.run(program("helm")?, &[&[verb, "-n", NAMESPACE, RELEASE], args].concat()).await?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

async fn group_uid(sandbox: &Sandbox) -> Result<String> {
    let group = sandbox.kube.get("ProxyGroup", GROUP).await?;
    ensure!(!group.is_terminating(), "the group is being deleted");
    Ok(group.uid().to_owned())
}

#[tokio::test]
async fn only_an_uninstall_removes_the_finalizers_and_only_turning_it_off_removes_the_group() -> Result<()> {
    let (sandbox, helm) = install(API_SERVER).await?;
    let kube = &sandbox.kube;
    spawn_services(&sandbox, "").await?;
    let target = sandbox.tailnet.add_peer("db", &["100.64.0.9"])?;
    sandbox.dns_config().await?;
    sandbox.egress_group("out", 1).await?;
    sandbox.egress_service("shop/db", "out", &target, &[5432]).await?;
    standalone(&sandbox, "shop/alone", &target).await?;
    kube.wait_condition("ProxyGroup", GROUP, "ProxyGroupReady", "True").await?;
    let (uid, before) = (group_uid(&sandbox).await?, held(&sandbox).await?);

    helm.run("upgrade", API_SERVER, &[]).await?;
    helm_command(&sandbox, "rollback", &["1"]).await?;
    let after = held(&sandbox).await?;
    assert!(before.contains(&"shop/alone".into()) && before.iter().all(|id| after.contains(id)), "{after:?}");
    assert_eq!(group_uid(&sandbox).await?, uid);
    assert!(sandbox.tailnet.deleted_devices().is_empty());

    helm.run("upgrade", "apiServerProxyConfig: {mode: false}", &[]).await?;
    kube.wait_gone("ProxyGroup", GROUP).await?;
    eventually("the group's devices to go", async || {
        ensure!(sandbox.tailnet.deleted_devices().len() == 2);
        Ok(())
    })
    .await?;
    // A rollback to a revision without the proxy turns it off too.
    helm.run("upgrade", API_SERVER, &[]).await?;
    helm_command(&sandbox, "rollback", &["4"]).await?;
    kube.wait_gone("ProxyGroup", GROUP).await?;
    assert!(kube.find("ClusterRoleBinding", "tailscale-auth-proxy").await?.is_none());
    helm.run("upgrade", API_SERVER, &[]).await?;
    kube.wait_condition("ProxyGroup", GROUP, "ProxyGroupReady", "True").await?;
    let (uid, deleted) = (group_uid(&sandbox).await?, sandbox.tailnet.deleted_devices().len());

    hooks::run(&sandbox, helm.uninstall()).await?;
    assert_eq!(held(&sandbox).await?, [""; 0]);
    assert_eq!((group_uid(&sandbox).await?, sandbox.tailnet.deleted_devices().len()), (uid, deleted));
    kube.get("ClusterRoleBinding", "tailscale-auth-proxy").await?;
    assert!(kube.find("ClusterRoleBinding", "tailspan-uninstall").await?.is_none());
    kube.delete("Service", "shop/alone").await?;
    kube.wait_gone("Service", "shop/alone").await?;
    sandbox.finish().await
}

#[tokio::test]
async fn a_release_of_the_first_chart_keeps_its_group_and_its_adopted_proxies_state() -> Result<()> {
    let sandbox = Sandbox::builder().without_crds().services(&[]).start().await?;
    let (earlier, helm) = (sandbox.path("earlier"), Helm::new(NAMESPACE, &sandbox.kubeconfig()));
    let earlier_path = earlier.display().to_string();
    ensure!(
        sandbox
            .run("/bin/cp", &["-r", &chart().display().to_string(), &earlier_path])
            .await?
            .status
            .success()
    );
    for (name, template) in EARLIER {
        fs::write(earlier.join("templates").join(name), template)?;
    }
    helm_command(
        &sandbox,
        "install",
        &[&earlier_path, "--set", "apiServerProxyConfig.mode=true,images.registry=registry.example"],
    )
    .await?;
    sandbox.kube.apply(UNDER_THE_SHARED_ACCOUNT).await?;
    let uid = group_uid(&sandbox).await?;
    assert!(may(&sandbox, "proxies", secret("get", "operator-oauth")).await?);

    // No provisioner runs, so the chart alone must keep the proxy's right.
    let notes = hooks::run(&sandbox, helm.run("upgrade", API_SERVER, &[])).await?;
    assert!(notes.contains("- hand-written"), "{notes}");
    assert!(may(&sandbox, "proxies", secret("update", "ts-adopted-0")).await?);
    for right in [
        secret("get", "operator-oauth"),
        secret("list", ""),
        json!({"resource": "secrets", "verb": "create"}),
    ] {
        assert!(!may(&sandbox, "proxies", right.clone()).await?, "{right}");
    }

    helm_command(&sandbox, "rollback", &["1"]).await?;
    assert_eq!(group_uid(&sandbox).await?, uid);
    assert!(may(&sandbox, "proxies", secret("update", "ts-adopted-0")).await?);
    sandbox.finish().await
}

#[tokio::test]
async fn the_upgrade_that_adopts_the_group_also_changes_it() -> Result<()> {
    let (sandbox, helm) = install(API_SERVER).await?;
    let uid = group_uid(&sandbox).await?;
    for (mode, hostname, service, asked) in
        [("noauth", "api", "api", ["", ""]), ("true", "", GROUP, ["tailscale-operator", "tag:k8s-operator"])]
    {
        let values = format!("apiServerProxyConfig: {{mode: '{mode}', hostname: '{hostname}'}}");
        hooks::run(&sandbox, helm.run("upgrade", &values, &[])).await?;
        let group = sandbox.kube.get("ProxyGroup", GROUP).await?;
        assert_eq!(
            group["spec"]["kubeAPIServer"],
            json!({"mode": mode.replace("true", "auth"), "hostname": service})
        );
        assert_eq!(device(&group), asked);
    }
    assert_eq!(group_uid(&sandbox).await?, uid);
    sandbox.finish().await
}
