//! When Pods are replaced, including those of proxies that the Tailscale operator made.

use base64::prelude::*;
use tailspan_sandbox::Service::Provisioner;

use super::*;

const NAME: &str = "ts-db-x7k2p";

/// Turns the proxy that Tailspan made into the operator's: its name, account, variables and stray metadata.
fn as_the_operator_writes_it(set: &Value, uid: &str) -> Value {
    let mut template: Value =
        serde_json::from_str(&set["spec"]["template"].to_string().replace(set.name(), NAME)).unwrap();
    template["metadata"]["deletionGracePeriodSeconds"] = json!(10);
    template["metadata"]["labels"]["app"] = json!(uid);
    template["spec"]["serviceAccountName"] = json!("proxies");
    template["spec"]["serviceAccount"].take();
    let env = template["spec"]["containers"][0]["env"].as_array_mut().unwrap();
    env.retain(|entry| {
        !["POD_IPS", "TS_DEBUG_FIREWALL_MODE", "TS_TAILNET_TARGET_FQDN"].contains(&entry.str_at("/name"))
    });
    env.insert(1, json!({"name": "TS_TAILNET_TARGET_FQDN", "value": "DB.sandbox.ts.net."}));
    json!({
        "apiVersion": "apps/v1",
        "kind": "StatefulSet",
        "metadata": {"namespace": "tailscale", "name": NAME, "labels": set["metadata"]["labels"]},
        "spec": {"replicas": 1, "serviceName": NAME, "selector": {"matchLabels": {"app": uid}}, "template": template},
    })
}

#[tokio::test]
async fn an_adopted_proxy_keeps_its_name_pod_device_and_tags_until_a_real_change() -> Result<()> {
    let sandbox = start().await?;
    let (kube, provisioner) = (&sandbox.kube, sandbox.replica(Provisioner)?);
    sandbox.tailnet.add_peer("db", &["100.64.0.9"])?;
    kube.apply_json(&external("shop/db", &[("tailnet-fqdn", "DB.sandbox.ts.net")])).await?;
    let device = wait_device(&sandbox, "shop-db", |_| true).await?;
    sandbox.audit.settle(Duration::from_secs(1)).await?;
    provisioner.stop().await?;

    let (set, secret) =
        (kube.wait_child("StatefulSet", "shop/db").await?, kube.wait_child("Secret", "shop/db").await?);
    for kind in ["StatefulSet", "Service", "Secret", "ServiceAccount", "Role", "RoleBinding"] {
        kube.delete(kind, kube.wait_child(kind, "shop/db").await?.name()).await?;
    }
    wait_no_children(&sandbox, "shop/db").await?;
    kube.apply(
        "{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: tailscale, name: proxies}}\n---\n\
         {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {namespace: tailscale, name: proxies}, \
          roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, name: proxies}]}",
    )
    .await?;
    let mut data = secret["data"].clone();
    data["cap-142.hujson"] = data["cap-107.hujson"].clone();
    data["db.crt"] = json!(BASE64_STANDARD.encode("certificate"));
    let metadata =
        json!({"namespace": "tailscale", "name": format!("{NAME}-0"), "labels": set["metadata"]["labels"]});
    kube.create(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data})).await?;
    // As after a restore from backup: the selector holds the UID of an earlier Service.
    kube.create(&as_the_operator_writes_it(&set, "an-earlier-uid")).await?;
    // The operator never retagged, so tags on the parent may be newer than the device's.
    kube.annotate("Service", "shop/db", "tailscale.com/tags", Some("tag:edited")).await?;
    let pod = wait_pod(&sandbox, "shop/db", |_| true).await?;

    provisioner.start().await?;
    kube.wait_for("Service", "shop/db", |service| service.str_at("/spec/externalName").starts_with(NAME))
        .await?;
    sandbox.audit.settle(Duration::from_secs(2)).await?;
    assert_eq!(kube.wait_child("StatefulSet", "shop/db").await?["metadata"]["generation"], 1);
    assert_eq!(kube.get("Service", NAME).await?["spec"]["selector"]["app"], "an-earlier-uid");
    assert_eq!(kube.get("Pod", pod.name()).await?.uid(), pod.uid());
    assert_eq!(kube.get("RoleBinding", NAME).await?["subjects"][1]["name"], "proxies");
    assert!(sandbox.tailnet.calls().iter().all(|call| !call.path.ends_with("/tags")));

    kube.apply_json(&external("shop/db", &[("tailnet-ip", "100.64.0.9"), ("hostname", "db2")])).await?;
    wait_pod(&sandbox, "shop/db", |pod| pod["spec"]["serviceAccountName"] == NAME).await?;
    eventually("the rename", async || {
        ensure!(sandbox.tailnet.device("db2").is_some_and(|db2| db2.id == device.id));
        Ok(())
    })
    .await?;
    assert_eq!(kube.get("Secret", pod.name()).await?.data("db.crt").as_deref(), Some("certificate"));
    assert_eq!(sandbox.tailnet.keys().len(), 1);
    assert_at_rest(&sandbox).await?;
    clean_up(sandbox).await
}

#[tokio::test]
async fn a_restart_by_kubectl_is_not_undone() -> Result<()> {
    let sandbox = start().await?;
    sandbox.kube.apply_json(&exposed("shop/web", &[])).await?;
    wait_device(&sandbox, "shop-web", |_| true).await?;
    let set = sandbox.kube.wait_child("StatefulSet", "shop/web").await?;
    let restart = ["-n", "tailscale", "rollout", "restart", "statefulset", set.name()];
    assert!(sandbox.run(tailspan_sandbox::program("kubectl")?, &restart).await?.status.success());
    wait_pod(&sandbox, "shop/web", |pod| !pod.annotation("kubectl.kubernetes.io/restartedAt").is_empty())
        .await?;
    sandbox.audit.settle(Duration::from_secs(2)).await?;
    assert_eq!(sandbox.kube.get("StatefulSet", set.name()).await?["metadata"]["generation"], 2);
    clean_up(sandbox).await
}

#[tokio::test]
async fn an_image_that_does_not_work_stops_at_three_proxies() -> Result<()> {
    let sandbox = start().await?;
    let mut pods = Vec::new();
    for name in ["a", "b", "c", "d"] {
        sandbox.kube.apply_json(&exposed(&format!("shop/{name}"), &[])).await?;
        wait_device(&sandbox, &format!("shop-{name}"), |_| true).await?;
        pods.push(
            wait_pod(&sandbox, &format!("shop/{name}"), |pod| pod.condition("Ready")["status"] == "True")
                .await?,
        );
    }
    sandbox.audit.settle(Duration::from_secs(1)).await?;
    pods.iter().for_each(|pod| sandbox.node.freeze(pod.name()));
    for (image, is_new) in [("example.com/proxy:bad", true), ("", false)] {
        sandbox.replica(Provisioner)?.env("PROXY_IMAGE", image).restart().await?;
        let runs_it = |pod: &Value| pod.str_at("/spec/containers/0/image").ends_with(":bad") == is_new;
        for id in ["shop/a", "shop/b", "shop/c"] {
            wait_pod(&sandbox, id, runs_it).await?;
        }
        sandbox.audit.settle(Duration::from_secs(2)).await?;
        assert_eq!(sandbox.kube.get("Pod", pods[3].name()).await?.uid(), pods[3].uid());
    }
    assert_at_rest(&sandbox).await?;
    clean_up(sandbox).await
}
