use jiff::{Timestamp, ToSpan};

use super::*;

const SHOP: &str = "shop.sandbox.ts.net";
const BOTH: [&str; 2] = ["ingress-0", "ingress-1"];

#[tokio::test]
async fn an_ingress_is_served_in_one_trace_survives_a_rollout_and_leaves_nothing() -> Result<()> {
    let sandbox = start(false).await?;
    apply_example(&sandbox, "group.yaml").await?;
    sandbox.kube.wait_condition("ProxyGroup", "ingress", "ProxyGroupReady", "True").await?;
    sandbox.audit.settle(Duration::from_secs(1)).await?;

    let backend = is_served_with_a_redirect(&sandbox).await?;
    one_trace_runs_from_the_apply_to_the_status(&sandbox).await?;
    assert_explains(&sandbox, "ingress/shop", true, "svc:shop at 100.100.0.1").await?;
    the_examples_pass_the_check(&sandbox).await?;
    the_http_endpoint_replaces_the_redirect(&sandbox, &backend).await?;
    a_rollout_waits_for_the_new_advertiser(&sandbox).await?;
    a_certificate_stops_counting_when_it_expires(&sandbox).await?;
    assert_at_rest(&sandbox).await?;

    sandbox.kube.delete("Ingress", "default/shop").await?;
    sandbox.kube.wait_gone("Ingress", "default/shop").await?;
    assert_eq!(sandbox.tailnet.service("svc:shop"), None);
    wait_advertisers(&sandbox, "svc:shop", &[]).await?;
    wait_released(&sandbox).await?;
    let config = sandbox.kube.get("ConfigMap", "ingress-ingress-config").await?;
    assert_eq!(config.json_data("serve-config.json"), json!({"Services": {}}));
    sandbox.finish().await
}

fn handler(sandbox: &Sandbox, port: u16) -> Value {
    let config = sandbox.node.serve_config("ingress-1").unwrap_or_default();
    config["Services"]["svc:shop"]["Web"][format!("{SHOP}:{port}")]["Handlers"]["/"].clone()
}

/// Gives the backend's handler.
async fn is_served_with_a_redirect(sandbox: &Sandbox) -> Result<Value> {
    let example = std::fs::read_to_string(repository().join("deploy/examples/ha/ingress.yaml"))?;
    let manifests = tailspan_sandbox::kube::parse_manifests(&example)?;
    let storefront = sandbox.kube.apply_json(&manifests[1]).await?;
    set_backend(sandbox, "storefront", true).await?;
    sandbox.kube.apply_json(&manifests[0]).await?;
    let ports = json!([{"port": 443, "protocol": "TCP"}, {"port": 80, "protocol": "TCP"}]);
    let status = json!([{"hostname": SHOP, "ports": ports}]);
    sandbox
        .kube
        .wait_for("Ingress", "default/shop", |it| it["status"]["loadBalancer"]["ingress"] == status)
        .await?;
    wait_advertisers(sandbox, "svc:shop", &BOTH).await?;

    let service = sandbox.tailnet.service("svc:shop").unwrap();
    assert_eq!((&service["ports"], &service["tags"]), (&json!(["tcp:443", "tcp:80"]), &json!(["tag:k8s"])));
    let id = sandbox.kube.get("Secret", "tailspan-owner").await?.data("id");
    assert_eq!(owners(&service), [json!({"operatorID": id})]);
    let secret = sandbox.kube.get("Secret", SHOP).await?;
    assert_eq!((secret.str_at("/type"), secret.label(GROUP)), ("kubernetes.io/tls", "ingress"));

    let backend = json!({"Proxy": format!("http://{}:80/", storefront.str_at("/spec/clusterIP"))});
    assert_eq!(handler(sandbox, 443), backend);
    assert_eq!(handler(sandbox, 80), json!({"Redirect": "301:https://${HOST}${REQUEST_URI}"}));
    Ok(backend)
}

async fn one_trace_runs_from_the_apply_to_the_status(sandbox: &Sandbox) -> Result<()> {
    eventually("one trace with every step", async || {
        let spans = sandbox.traces.spans();
        let put = spans.iter().find(|span| span.name == "PUT /api/v2/tailnet/-/vip-services/svc:{id}");
        let in_trace = spans.iter().filter(|span| put.is_some_and(|put| put.trace_id == span.trace_id));
        let names: Vec<_> = in_trace.map(|span| span.name.as_str()).collect();
        for step in [
            "Ingress added",
            "PATCH /api/v1/namespaces/{namespace}/configmaps",
            "PATCH /api/v1/namespaces/{namespace}/secrets",
        ] {
            ensure!(names.iter().any(|name| name.starts_with(step)), "no {step} in {names:#?}");
        }
        ensure!(
            names.iter().any(|name| name.ends_with("ingresses/{name}/status")),
            "no status in {names:#?}"
        );
        Ok(())
    })
    .await
}

async fn the_examples_pass_the_check(sandbox: &Sandbox) -> Result<()> {
    for file in std::fs::read_dir(repository().join("deploy/examples/ha"))? {
        let (output, passed) = tailspan(sandbox, &["check", &file?.path().to_string_lossy()]).await?;
        ensure!(passed && !output.contains("warning:"), "{output}");
    }
    let example = std::fs::read_to_string(repository().join("deploy/examples/ha/ingress.yaml"))?;
    let file = sandbox.write_file("two-hosts.yaml", example.replace("[shop]", "[shop, store]"))?;
    let (output, passed) = tailspan(sandbox, &["check", &file.to_string_lossy()]).await?;
    ensure!(!passed && output.contains("names several hosts"), "{output}");
    Ok(())
}

async fn the_http_endpoint_replaces_the_redirect(sandbox: &Sandbox, backend: &Value) -> Result<()> {
    sandbox.kube.annotate("Ingress", "default/shop", "tailscale.com/http-endpoint", Some("enabled")).await?;
    sandbox.kube.wait_event("Ingress", "default/shop", "http-redirect: has no effect").await?;
    eventually("the backend on port 80", async || {
        ensure!(handler(sandbox, 80) == *backend, "it is {}", handler(sandbox, 80));
        Ok(())
    })
    .await
}

async fn a_rollout_waits_for_the_new_advertiser(sandbox: &Sandbox) -> Result<()> {
    let (first, second) = (sandbox.kube.get("Pod", BOTH[0]).await?, sandbox.kube.get("Pod", BOTH[1]).await?);
    sandbox.node.freeze(BOTH[1]);
    let restart = json!({"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": "now"}}});
    sandbox.kube.patch("StatefulSet", "ingress", json!({"spec": {"template": restart}})).await?;
    sandbox
        .kube
        .wait_for("Pod", BOTH[1], |pod| pod.uid() != second.uid() && pod["status"]["phase"] == "Running")
        .await?;
    consistently(Duration::from_secs(2), "the last advertiser stays", async || {
        let pod = sandbox.kube.get("Pod", BOTH[0]).await?;
        ensure!(pod.uid() == first.uid() && !pod.is_terminating());
        Ok(())
    })
    .await?;
    sandbox.node.thaw(BOTH[1]);
    sandbox
        .kube
        .wait_for("Pod", BOTH[0], |pod| {
            pod.uid() != first.uid() && pod.condition("Ready")["status"] == "True"
        })
        .await?;
    wait_advertisers(sandbox, "svc:shop", &BOTH).await?;
    assert_eq!(sandbox.tailnet.gaps("svc:shop"), 0);
    Ok(())
}

async fn a_certificate_stops_counting_when_it_expires(sandbox: &Sandbox) -> Result<()> {
    let has_ports =
        |count: usize| move |it: &Value| it.items_at("/status/loadBalancer/ingress/0/ports").len() == count;
    sandbox.set_certificate(SHOP, Timestamp::now() + 2.seconds()).await?;
    sandbox.kube.wait_event("Ingress", "default/shop", "CertificateExpired").await?;
    sandbox.kube.wait_for("Ingress", "default/shop", has_ports(1)).await?;
    sandbox.set_certificate(SHOP, Timestamp::now() + 2160.hours()).await?;
    sandbox.kube.wait_for("Ingress", "default/shop", has_ports(2)).await.map(drop)
}
