//! The nameserver's objects, against the API server's defaults, validation and garbage collection.

use std::time::Duration;

use serde_json::{Value, json};
use tailspan_sandbox::egress::dns_config;
use tailspan_sandbox::{Json, Result, Sandbox, Service};

const READY: &str = "NameserverReady";
const QUIET: Duration = Duration::from_secs(2);

async fn start() -> Result<Sandbox> {
    Sandbox::builder().services(&[Service::Watcher, Service::Dns]).start().await
}

async fn change(sb: &Sandbox, nameserver: Value) -> Result<Value> {
    sb.kube.patch("DNSConfig", "ts-dns", json!({"spec": {"nameserver": nameserver}})).await
}

async fn assert_quiet_after_restart(sb: &Sandbox) -> Result<()> {
    let mark = sb.audit.settle_with_node(QUIET).await?;
    sb.replica(Service::Dns)?.restart().await?;
    sb.audit.settle(QUIET).await?;
    let writes = sb.audit.writes(mark)?;
    assert!(writes.is_empty(), "{writes:?}");
    Ok(())
}

#[tokio::test]
async fn our_nameserver_meets_the_restricted_profile_and_a_named_image_gets_its_file_refreshed() -> Result<()>
{
    let sb = start().await?;
    let restricted = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}});
    sb.kube.patch("Namespace", "tailscale", restricted).await?;
    sb.dns_config().await?;
    let term = json!({"matchExpressions": [{"key": "kubernetes.io/os", "operator": "Exists"}]});
    let pod = json!({
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "tolerations": [{"key": "dns", "operator": "Exists"}],
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}},
    });
    change(&sb, json!({"replicas": 2, "pod": pod})).await?;
    let is_placed = |d: &Value| d["spec"]["template"]["spec"]["affinity"].is_object();
    let deployment = sb
        .kube
        .wait_for("Deployment", "nameserver", |d| is_placed(d) && d["status"]["readyReplicas"] == 2)
        .await?;
    sb.kube
        .wait_for("PodDisruptionBudget", "nameserver", |budget| budget["spec"]["maxUnavailable"] == 1)
        .await?;
    assert_eq!(deployment["spec"]["strategy"]["rollingUpdate"]["maxUnavailable"], 0);
    for field in ["nodeSelector", "tolerations", "affinity"] {
        assert_eq!(deployment["spec"]["template"]["spec"][field], pod[field]);
    }
    assert_quiet_after_restart(&sb).await?;

    let unrestricted = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": null}}});
    sb.kube.patch("Namespace", "tailscale", unrestricted).await?;
    let generation =
        change(&sb, json!({"replicas": 1, "image": {"tag": "v1.102.3"}})).await?["metadata"]["generation"]
            .take();
    sb.kube
        .wait_for("DNSConfig", "ts-dns", |c| c.condition(READY)["observedGeneration"] == generation)
        .await?;
    let rolled = |d: &Value| {
        d["status"]["observedGeneration"] == d["metadata"]["generation"] && d["status"]["replicas"] == 1
    };
    sb.kube
        .wait_for("Deployment", "nameserver", |d| rolled(d) && d["status"]["updatedReplicas"] == 1)
        .await?;
    assert_quiet_after_restart(&sb).await?;
    let pods = sb.kube.list("Pod", "app=nameserver").await?;
    let pod = pods.iter().find(|pod| !pod.is_terminating()).unwrap();
    assert_eq!(pod.str_at("/spec/containers/0/image"), "tailscale/k8s-nameserver:v1.102.3");

    sb.bare_proxy("db", "db.tail1.ts.net", "10.1.0.1").await?;
    let refresh = |pod: &Value| pod.annotation("tailspan.io/records-refresh").to_owned();
    sb.kube.wait_for("Pod", pod.name(), |now| refresh(now) != refresh(pod)).await?;
    sb.finish().await
}

#[tokio::test]
async fn the_address_outlives_its_service_and_its_first_config() -> Result<()> {
    let sb = start().await?;
    let address = sb.dns_config().await?["status"]["nameserver"]["ip"].take();
    sb.kube.delete("Service", "nameserver").await?;
    let service = sb.kube.wait_for("Service", "nameserver", |_| true).await?;
    assert_eq!(service["spec"]["clusterIP"], address);

    let mut second = dns_config();
    second["metadata"]["name"] = json!("second");
    sb.kube.apply_json(&second).await?;
    for name in ["ts-dns", "second"] {
        sb.kube.wait_condition("DNSConfig", name, READY, "MultipleDNSConfigsPresent").await?;
        sb.kube.wait_event("DNSConfig", name, "MultipleDNSConfigsPresent").await?;
    }
    sb.kube.delete("DNSConfig", "ts-dns").await?;
    let heir = sb.kube.wait_condition("DNSConfig", "second", READY, "True").await?;
    assert_eq!(heir["status"]["nameserver"]["ip"], address);
    assert_eq!(sb.kube.get("Service", "nameserver").await?.uid(), service.uid());

    sb.kube.delete("DNSConfig", "second").await?;
    for (kind, name) in [("Service", "nameserver"), ("Deployment", "nameserver"), ("ConfigMap", "dnsrecords")]
    {
        sb.kube.wait_gone(kind, name).await?;
    }
    sb.finish().await
}

#[tokio::test]
async fn an_address_outside_the_service_range_is_named_in_the_condition() -> Result<()> {
    let sb = start().await?;
    let mut config = dns_config();
    config["spec"]["nameserver"]["service"] = json!({"clusterIP": "192.0.2.53"});
    sb.kube.apply_json(&config).await?;
    let config = sb.kube.wait_condition("DNSConfig", "ts-dns", READY, "NameserverCreationFailed").await?;
    assert!(config.condition(READY).str_at("/message").contains("192.0.2.53"));

    let api = sb.kube.get("Service", "default/kubernetes").await?;
    let free = format!("{}3", api.str_at("/spec/clusterIP"));
    change(&sb, json!({"service": {"clusterIP": free}})).await?;
    let config = sb.kube.wait_condition("DNSConfig", "ts-dns", READY, "True").await?;
    assert_eq!(config["status"]["nameserver"]["ip"], free);
    sb.finish().await
}

#[tokio::test]
async fn a_canary_runs_one_more_nameserver_pod_until_stable_is_back() -> Result<()> {
    let sb = start().await?;
    sb.dns_config().await?;
    let before = sb.kube.wait_for("Deployment", "nameserver", |d| d["status"]["readyReplicas"] == 2).await?;
    let canary = sb.add(Service::Dns)?.env("TAILSPAN_TRACK", "canary").env("TAILSPAN_CANARY_PERCENT", 100);
    canary
        .env("TAILSPAN_CANARY_NAMESERVER_IMAGE", "tailspan-dns:next")
        .env("TAILSPAN_DNS_ZONES", "ts.net,corp");
    canary.start().await?;
    let is_ready = |d: &Value| d["status"]["readyReplicas"] == 1;
    let trial = sb.kube.wait_for("Deployment", "nameserver-canary", is_ready).await?;
    assert_eq!(trial["metadata"]["ownerReferences"], before["metadata"]["ownerReferences"]);
    let leaves_it_out = |budget: &Value| budget["spec"]["selector"]["matchExpressions"].is_array();
    sb.kube.wait_for("PodDisruptionBudget", "nameserver", leaves_it_out).await?;
    let pods = sb.kube.list("Pod", "app=nameserver").await?;
    let mut images = Vec::from_iter(pods.iter().map(|pod| pod.str_at("/spec/containers/0/image")));
    images.retain(|image| *image != before.str_at("/spec/template/spec/containers/0/image"));
    assert_eq!((pods.len(), images), (3, vec!["tailspan-dns:next"]));

    canary.stop().await?;
    sb.kube.wait_gone("Deployment", "nameserver-canary").await?;
    sb.kube.wait_for("PodDisruptionBudget", "nameserver", |budget| !leaves_it_out(budget)).await?;
    let after = sb.kube.get("Deployment", "nameserver").await?;
    assert_eq!(after["metadata"]["generation"], before["metadata"]["generation"]);
    sb.finish().await
}
