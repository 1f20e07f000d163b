//! Installing, upgrading and uninstalling, with connections being made throughout.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tailspan_cluster_tests::traffic::{self, THROUGH_GROUP, THROUGH_STANDALONE};
use tailspan_cluster_tests::{APPS, CHILDREN, Cluster, NAMESPACE, NEXT_TAG, PATIENCE, Site};
use tailspan_sandbox::{Json, eventually_within};

pub async fn the_chart_installs(site: &Site<'_>) -> Result<()> {
    site.cluster.install(&site.peer.zone, &[]).await?;
    traffic::apply_parents(site).await
}

/// Its Pod does not use the cluster's DNS, so only a real kubelet shows that it finds the watcher.
pub async fn the_nameserver_follows_the_stream(Site { cluster, .. }: &Site<'_>) -> Result<()> {
    eventually_within(PATIENCE, "every nameserver to follow the stream", async || {
        let pods = cluster.kube.list("Pod", "app=nameserver").await?;
        ensure!(!pods.is_empty(), "none runs");
        for pod in pods {
            let path = cluster.kube.path("Pod", &pod.id()).await?;
            let metrics = cluster.kube.text(&format!("{path}:8080/proxy/metrics")).await?;
            let follows = |line: &str| line.starts_with("tailspan_dns_following") && line.ends_with(" 1");
            ensure!(metrics.lines().any(follows), "{} does not", pod.name());
        }
        Ok(())
    })
    .await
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

pub async fn uninstalling_keeps_the_traffic_and_leaves_no_finalizer(site: &Site<'_>) -> Result<()> {
    let Site { cluster, peer, app } = site;
    let proxies = cluster.incarnations(CHILDREN).await?;
    let load = app.load(&format!("{}:8080", peer.name)).await?;
    cluster.uninstall().await?;
    load.finish().await?;

    ensure!(!cluster.kube.get("ProxyGroup", "out").await?.is_terminating());
    for kind in ["Service", "Connector", "ProxyGroup", "ProxyClass", "DNSConfig"] {
        for object in cluster.kube.list(kind, "").await? {
            let is_ours = |finalizer: &Value| finalizer.str_at("").starts_with("tailscale.com/");
            let finalizers = object.items_at("/metadata/finalizers");
            ensure!(!finalizers.iter().any(is_ours), "{kind} {} keeps {finalizers:?}", object.id());
        }
    }
    ensure!(proxies == cluster.incarnations(CHILDREN).await?, "proxies were restarted");
    app.connect(THROUGH_STANDALONE, &peer.probe).await?;
    traffic::the_peer_reaches_an_exposed_service(site).await
}

pub async fn a_new_install_removes_the_proxies_of_deleted_parents(site: &Site<'_>) -> Result<()> {
    site.cluster.install(&site.peer.zone, &[]).await?;
    traffic::deleted_parents_leave_nothing(site).await
}
