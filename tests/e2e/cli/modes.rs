//! What `explain`, `doctor` and `migrate --back` say of userspace mode, an outbound proxy and scaling.

use serde_json::json;
use tailspan_sandbox::{NAMESPACE, Result, Sandbox};

use super::{access, apply_example, blames, custom, expose, is_ready, says};

const OBJECTS: &str = "
apiVersion: tailscale.com/v1alpha1
kind: ProxyClass
metadata: {name: plain, annotations: {tailspan.io/userspace: 'true'}}
spec: {}
---
apiVersion: tailscale.com/v1alpha1
kind: ProxyGroup
metadata: {name: out, annotations: {tailspan.io/outbound-proxy: 'true', tailspan.io/autoscale: 'true'}}
spec: {type: egress, replicas: 1}
";
const CALICO: &str = "
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: calico-node, namespace: default}
spec:
  selector: {matchLabels: {app: calico}}
  template:
    metadata: {labels: {app: calico}}
    spec: {nodeSelector: {absent: 'true'}, containers: [{name: calico-node, image: calico}]}
";
const SETTINGS: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: tailspan-provisioner, namespace: tailscale}
spec:
  replicas: 0
  selector: {matchLabels: {app: provisioner}}
  template:
    metadata: {labels: {app: provisioner}}
    spec:
      containers:
        - name: provisioner
          image: provisioner
          env: [{name: TAILSPAN_PROXY_USERSPACE, value: 'true'}, {name: TAILSPAN_PROXY_EPHEMERAL, value: 'true'}]
";

#[tokio::test]
async fn each_mode_is_shown_with_its_origin_and_what_it_serves() -> Result<()> {
    let sb = Sandbox::start().await?;
    sb.kube.apply(OBJECTS).await?;
    apply_example(&sb, "userspace/tls.yaml").await?;
    sb.kube.annotate("Service", "default/broker", "tailscale.com/proxy-protocol", Some("2")).await?;
    custom(&sb, "Connector", "office", json!({"exitNode": true, "proxyClass": "plain"})).await?;
    expose(&sb, "old", "hostname", "old").await?;
    sb.kube.annotate("Service", "default/old", "tailspan.io/userspace", Some("false")).await?;

    let ports = [
        "✓ status",
        "by its annotation tailscale.com/proxy-protocol",
        "1883 to ",
        ":8883 (TLS ended and PROXY v2)",
    ];
    says(&sb, "explain service/broker -n default", &ports).await?;
    says(
        &sb,
        "explain connector/office",
        &["mode: userspace, without privileges, by ProxyClass plain", "scale: 1 replica, 1 ready"],
    )
    .await?;
    assert!(
        is_ready(&sb, "service/old -n default")
            .await?
            .contains("mode: kernel, with privileges, by its annotation")
    );

    blames(&sb, "pg/out", "NetworkPolicy out-outbound", "admits no namespace").await?;
    sb.kube.annotate("ProxyGroup", "out", "tailspan.io/allow-namespaces", Some("shop, ci")).await?;
    let text = is_ready(&sb, "pg/out").await?;
    for words in
        ["out-outbound.tailscale.svc:1080", "admits only ci, shop", "autoscaler of StatefulSet tailscale/out"]
    {
        assert!(text.contains(words), "{words}: {text}");
    }

    let values = json!({"proxyConfig": {"userspace": true}, "devices": {"installationTag": "prod"}});
    let values = sb.write_file("values.json", values.to_string())?;
    let doctor = format!("doctor -f {} {}", values.display(), access(&sb));
    let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
    sb.kube.patch("Namespace", NAMESPACE, json!({"metadata": {"labels": labels}})).await?;
    says(&sb, &format!("doctor {}", access(&sb)), &["✗ Pod Security", "Fix: set proxyConfig.userspace"])
        .await?;
    let faults = [
        "the proxies of Service default/old are privileged",
        "may not use tag:prod (devices.installationTag)",
        "! NetworkPolicy: no network plugin",
    ];
    says(&sb, &doctor, &faults).await?;
    sb.kube.delete("Service", "default/old").await?;
    sb.kube.apply(CALICO).await?;
    sb.tailnet.allow_tag("tag:prod");
    says(&sb, &doctor, &["admits userspace Pods", "may use tag:k8s,tag:prod", "has Calico", "0 problems"])
        .await?;

    let losses = [
        "will get no PROXY header",
        "outbound proxy out-outbound lose",
        "stored serve config",
        "enforces restricted",
    ];
    says(&sb, "migrate --back", &losses).await?;

    // Here the services are processes, and the command reads their settings from a Deployment.
    sb.kube.apply(SETTINGS).await?;
    expose(&sb, "new", "hostname", "new").await?;
    says(
        &sb,
        "explain service/new -n default",
        &["by the chart's proxyConfig.userspace", "by the chart's proxyConfig.ephemeral"],
    )
    .await?;
    sb.finish().await
}
