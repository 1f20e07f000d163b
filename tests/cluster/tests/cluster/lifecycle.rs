//! Installing, upgrading, rolling and uninstalling, with connections being made throughout.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use serde_json::json;
use tailspan_cluster_tests::{APPS, Cluster, NAMESPACE, NEXT_TAG};
use tailspan_sandbox::Json;

use crate::Site;
use crate::traffic::{self, PARENTS, THROUGH_GROUP, THROUGH_STANDALONE};

const CHILDREN: &str = "tailscale.com/managed=true";
const GROUP_PODS: &str = "tailscale.com/parent-resource=out";

pub async fn the_chart_installs(site: &Site<'_>) -> Result<()> {
    site.cluster.install(&site.peer.zone, &[]).await?;
    traffic::apply_parents(site).await
}

pub async fn a_proxy_can_read_no_secret_but_its_own(Site { cluster, .. }: &Site<'_>) -> Result<()> {
    let mut secrets = cluster.kube.list("Secret", "").await?;
    secrets.retain(|secret| secret["metadata"]["namespace"] == NAMESPACE);
    ensure!(secrets.iter().any(|secret| secret.name() == "tailspan-watcher-tls"));
    for pod in cluster.kube.list("Pod", CHILDREN).await? {
        let user = format!("system:serviceaccount:{NAMESPACE}:{}", pod.str_at("/spec/serviceAccountName"));
        let parent = "tailscale.com/parent-resource";
        ensure!(may(cluster, &user, "get", pod.name()).await?, "{user} cannot read its state");
        ensure!(!may(cluster, &user, "list", "").await?, "{user} may list Secrets");
        for secret in secrets.iter().filter(|secret| secret.label(parent) != pod.label(parent)) {
            ensure!(!may(cluster, &user, "get", secret.name()).await?, "{user} may read {}", secret.name());
        }
    }
    Ok(())
}

async fn may(cluster: &Cluster, user: &str, verb: &str, secret: &str) -> Result<bool> {
    let attributes = json!({"namespace": NAMESPACE, "resource": "secrets", "verb": verb, "name": secret});
    let review = json!({"spec": {"user": user, "resourceAttributes": attributes}});
    let reply = cluster.kube.post("/apis/authorization.k8s.io/v1/subjectaccessreviews", &review).await?;
    Ok(reply["status"]["allowed"] == true)
}

pub async fn upgrades_and_canaries_restart_no_proxy(Site { cluster, peer, app }: &Site<'_>) -> Result<()> {
    cluster.check_services().await?;
    let untouched = "app.kubernetes.io/name in (tailspan-watcher, tailspan-dns), tailspan.io/track=stable";
    let before = (cluster.incarnations(CHILDREN).await?, cluster.incarnations(untouched).await?);
    let loads = [app.load(THROUGH_GROUP).await?, app.load(THROUGH_STANDALONE).await?];

    let changes = [
        &format!("egress.image.tag={NEXT_TAG}"),
        &format!("provisioner.canary.image.tag={NEXT_TAG}"),
        "provisioner.canary.enabled=true,provisioner.canary.percent=100",
        "watcher.canary.enabled=true,dns.shadow.enabled=true",
    ];
    cluster.install(&peer.zone, &changes).await?;
    let canary = "tailspan.io/service=tailspan-provisioner,tailspan.io/track=canary";
    ensure!(cluster.kube.list("Lease", canary).await?.len() == 1, "the canary holds no Lease");
    // New work shows that the new replicas have taken over, and have seen the old work.
    cluster.kube.annotate("Service", &format!("{APPS}/by-address"), "tailscale.com/tailnet-ip", None).await?;
    cluster.wait_none("Service", "tailscale.com/parent-resource=by-address").await?;
    cluster.kube.patch("Connector", "router", json!({"spec": {"tags": ["tag:k8s"]}})).await?;
    cluster
        .wait_for("Connector", "router", |c| c.condition("ConnectorReady")["observedGeneration"] == 2)
        .await?;

    for load in loads {
        load.finish().await?;
    }
    let after = (cluster.incarnations(CHILDREN).await?, cluster.incarnations(untouched).await?);
    ensure!(before == after, "Pods were restarted: {before:?} became {after:?}");
    Ok(())
}

pub async fn rolling_a_group_fails_no_connection(Site { cluster, app, .. }: &Site<'_>) -> Result<()> {
    let (pods, devices) = (cluster.incarnations(GROUP_PODS).await?, device_ids(cluster).await?);
    let load = app.load(THROUGH_GROUP).await?;

    let group = format!("{NAMESPACE}/out");
    let change = json!({"spec": {"statefulSet": {"pod": {"annotations": {"example.com/rolled": "yes"}}}}});
    let mut class = cluster.kube.get("ProxyClass", "preloaded").await?;
    class["metadata"] = json!({"name": "rolled"});
    cluster.kube.create(&class).await?;
    cluster.kube.patch("ProxyClass", "rolled", change).await?;
    cluster.kube.patch("ProxyGroup", "out", json!({"spec": {"proxyClass": "rolled"}})).await?;
    cluster
        .wait_for("StatefulSet", &group, |set| {
            set["spec"]["template"].annotation("example.com/rolled") == "yes"
        })
        .await?;
    cluster.wait_rolled_out("StatefulSet", &group).await?;

    load.finish().await?;
    let rolled = cluster.incarnations(GROUP_PODS).await?;
    ensure!(
        rolled.len() == 2 && rolled.iter().all(|(name, new)| new.0 != pods[name].0 && new.1 == 0),
        "{rolled:?}"
    );
    ensure!(devices == device_ids(cluster).await?, "the new Pods are new devices");
    cluster.check_services().await
}

async fn device_ids(cluster: &Cluster) -> Result<BTreeSet<String>> {
    Ok(cluster
        .kube
        .list("Secret", CHILDREN)
        .await?
        .iter()
        .filter_map(|secret| secret.data("device_id"))
        .collect())
}

pub async fn uninstalling_keeps_the_crds_and_the_traffic(site: &Site<'_>) -> Result<()> {
    let Site { cluster, peer, app } = site;
    let proxies = cluster.incarnations(CHILDREN).await?;
    let load = app.load(&format!("{}:8080", peer.name)).await?;
    cluster.uninstall().await?;
    load.finish().await?;

    ensure!(!cluster.kube.get("ProxyGroup", "out").await?.is_terminating());
    ensure!(proxies == cluster.incarnations(CHILDREN).await?, "proxies were restarted");
    app.connect(THROUGH_STANDALONE, &peer.probe).await?;
    traffic::the_peer_reaches_an_exposed_service(site).await
}

pub async fn a_new_install_removes_the_proxies_of_deleted_parents(
    Site { cluster, peer, .. }: &Site<'_>,
) -> Result<()> {
    cluster.install(&peer.zone, &[]).await?;
    let classes = [("ProxyClass", "preloaded"), ("ProxyClass", "rolled")];
    for batch in [&PARENTS[..4], &PARENTS[4..], &classes] {
        for (kind, name) in batch {
            cluster.kube.delete(kind, &format!("{APPS}/{name}")).await?;
        }
        for (kind, name) in batch {
            cluster.wait_gone(kind, &format!("{APPS}/{name}")).await?;
        }
    }
    for kind in ["Pod", "Secret", "Service", "ConfigMap", "ServiceAccount", "Role", "PodDisruptionBudget"] {
        cluster.wait_none(kind, CHILDREN).await?;
    }
    cluster.check_services().await?;
    cluster.uninstall().await
}
