//! Proxies in a namespace that enforces the restricted Pod Security standard.

use tailspan_sandbox::NAMESPACE;
use tailspan_sandbox::node::listeners;

use super::*;

const USERSPACE: &str = "tailspan.io/userspace";

async fn wait_served(sandbox: &Sandbox, pod: &Value, ports: Value) -> Result<()> {
    eventually("the ports to be served", async || {
        let config = sandbox.node.serve_config(pod.name()).unwrap_or_default();
        ensure!(config["TCP"] == ports, "it is {config}");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_refused_pod_names_the_setting_and_with_it_every_kind_is_admitted() -> Result<()> {
    let sandbox = start().await?;
    let kube = &sandbox.kube;
    let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
    kube.patch("Namespace", NAMESPACE, json!({"metadata": {"labels": labels}})).await?;
    let metrics = custom("ProxyClass", "plain", json!({"metrics": {"enable": true}}));
    kube.apply_json(&with(metrics, &[("userspace", "true")])).await?;
    let db = kube.apply_json(&exposed("shop/db", &[])).await?;
    kube.wait_event("Service", "shop/db", "PodRefused").await?;
    kube.wait_for("Service", "shop/db", |it| message(it, READY).contains(USERSPACE)).await?;

    kube.annotate("Service", "shop/db", USERSPACE, Some("true")).await?;
    let router = json!({"proxyClass": "plain", "subnetRouter": {"advertiseRoutes": ["10.0.0.0/24"]}});
    let gate = custom("ProxyGroup", "gate", json!({"type": "egress", "proxyClass": "plain", "replicas": 1}));
    for parent in [
        custom("Connector", "router", router),
        ingress("shop/web", &[("proxy-class", "plain")], json!({"defaultBackend": backend("db")})),
        with(gate, &[("outbound-proxy", "true"), ("allow-namespaces", "shop")]),
    ] {
        kube.apply_json(&parent).await?;
    }
    kube.wait_condition("Service", "shop/db", READY, "True").await?;
    kube.wait_condition("Connector", "router", "ConnectorReady", "True").await?;
    kube.wait_condition("ProxyGroup", "gate", "ProxyGroupReady", "True").await?;
    kube.wait_for("Ingress", "shop/web", |it| !it.items_at("/status/loadBalancer/ingress").is_empty())
        .await?;
    let open = Vec::from_iter(kube.list("Pod", "").await?.iter().flat_map(listeners));
    assert!(open.len() >= 5 && !open.iter().any(|it| it.is_on_loopback()), "{open:?}");
    assert!(wait_device(&sandbox, "gate-0", |_| true).await?.shields_up);

    // Ports, headers and replicas all change under the Pods that run.
    let (pod, gate) = (wait_pod(&sandbox, "shop/db", |_| true).await?, kube.get("Pod", "gate-0").await?);
    let target = |port| format!("{}:{port}", db.str_at("/spec/clusterIP"));
    wait_served(&sandbox, &pod, json!({"80": {"TCPForward": target(80)}})).await?;
    let annotations = json!({"tailscale.com/proxy-protocol": "2", "tailspan.io/terminate-tls": "sql"});
    let mut ports = vec![json!({"name": "web", "port": 80}), json!({"name": "sql", "port": 5432})];
    kube.patch(
        "Service",
        "shop/db",
        json!({"metadata": {"annotations": annotations}, "spec": {"ports": ports}}),
    )
    .await?;
    let served = json!({
        "80": {"TCPForward": target(80), "ProxyProtocol": 2},
        "5432": {"TCPForward": target(5432), "ProxyProtocol": 2, "TerminateTLS": "shop-db.sandbox.ts.net"},
    });
    wait_served(&sandbox, &pod, served.clone()).await?;
    kube.scale("ProxyGroup", "gate", 3).await?;
    kube.wait_for("ProxyGroup", "gate", |it| it.items_at("/status/devices").len() == 3).await?;

    ports.push(json!({"name": "syslog", "port": 514, "protocol": "UDP"}));
    kube.patch("Service", "shop/db", json!({"spec": {"ports": ports}})).await?;
    let refusal = kube.wait_event("Service", "shop/db", "UserspaceUnsupported").await?;
    assert!(refusal.str_at("/message").contains("UDP"), "{refusal}");
    assert_at_rest(&sandbox).await?;
    wait_served(&sandbox, &pod, served).await?;
    for old in [pod, gate] {
        assert_eq!(kube.get("Pod", old.name()).await?.uid(), old.uid());
    }
    assert!(sandbox.node.exits().is_empty(), "{:?}", sandbox.node.exits());
    clean_up(sandbox).await
}
