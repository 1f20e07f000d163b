//! Ingresses.

use super::*;

/// Waits until the proxy has applied a serve config that is accepted.
async fn wait_served(sandbox: &Sandbox, id: &str, accept: impl Fn(&Value) -> bool) -> Result<Value> {
    let pod = wait_pod(sandbox, id, |_| true).await?;
    eventually("the serve config", async || {
        let config = sandbox.node.serve_config(pod.name()).context("none is applied")?;
        ensure!(accept(&config), "it is {config}");
        Ok(config)
    })
    .await
}

#[tokio::test]
async fn an_ingress_serves_its_paths_and_follows_its_backends() -> Result<()> {
    let sandbox = start().await?;
    let kube = &sandbox.kube;
    let applied = apply_example(&sandbox, "ingress.yaml").await?;
    let address = |service: &Value| service.str_at("/spec/clusterIP").to_owned();
    let config = wait_served(&sandbox, "default/shop", |config| config.to_string().contains("/api")).await?;
    let handlers = |config: &Value| config["Web"]["shop.sandbox.ts.net:443"]["Handlers"].clone();
    assert_eq!(handlers(&config)["/"]["Proxy"], format!("http://{}:80/", address(&applied[0])));
    assert_eq!(
        handlers(&config)["/api"]["Proxy"],
        format!("https+insecure://{}:8443/api", address(&applied[1]))
    );
    assert!(config["AllowFunnel"].is_null());

    let published = json!([{"hostname": "shop.sandbox.ts.net", "ports": [{"port": 443, "protocol": "TCP"}]}]);
    kube.wait_for("Ingress", "default/shop", |ingress| {
        ingress["status"]["loadBalancer"]["ingress"] == published
    })
    .await?;
    let pod = wait_pod(&sandbox, "default/shop", |_| true).await?;
    assert_eq!(variable(&pod, "TS_USERSPACE"), "true");
    assert!(
        pod["spec"]["initContainers"].is_null() && pod["spec"]["containers"][0]["securityContext"].is_null()
    );

    kube.delete("Service", "default/storefront").await?;
    kube.wait_event("Ingress", "default/shop", "Service storefront does not exist").await?;
    let moved =
        format!("http://{}:80/", address(&kube.apply_json(&service("default/storefront", &[])).await?));
    wait_served(&sandbox, "default/shop", |config| handlers(config)["/"]["Proxy"] == moved).await?;
    assert_eq!(kube.get("Pod", pod.name()).await?.uid(), pod.uid());

    kube.patch("Ingress", "default/shop", json!({"spec": {"ingressClassName": "nginx"}})).await?;
    let released = kube
        .wait_for("Ingress", "default/shop", |ingress| ingress["metadata"]["finalizers"].is_null())
        .await?;
    assert!(
        released.items_at("/status/loadBalancer/ingress").is_empty() && sandbox.tailnet.devices().is_empty()
    );
    assert_at_rest(&sandbox).await?;
    clean_up(sandbox).await
}

#[tokio::test]
async fn funnel_redirect_and_cluster_traffic_are_turned_on_by_annotations() -> Result<()> {
    let sandbox = start().await?;
    let kube = &sandbox.kube;
    apply_example(&sandbox, "funnel.yaml").await?;
    let config = wait_served(&sandbox, "default/blog", |_| true).await?;
    assert_eq!(
        config["AllowFunnel"],
        json!({"blog.sandbox.ts.net:443": true, "blog.sandbox.ts.net:80": true})
    );
    assert_eq!(
        config["Web"]["blog.sandbox.ts.net:80"]["Handlers"]["/"]["Redirect"],
        "301:https://${HOST}${REQUEST_URI}"
    );
    kube.wait_for("Ingress", "default/blog", |blog| {
        blog["status"]["loadBalancer"]["ingress"][0]["ports"][1]["port"] == 80
    })
    .await?;

    let forward = "tailscale.com/experimental-forward-cluster-traffic-via-ingress";
    kube.annotate("Ingress", "default/blog", forward, Some("true")).await?;
    let pod = wait_pod(&sandbox, "default/blog", |pod| variable(pod, "TS_USERSPACE") == "false").await?;
    assert_eq!(variable(&pod, "EXPERIMENTAL_ALLOW_PROXYING_CLUSTER_TRAFFIC_VIA_INGRESS"), "true");
    wait_served(&sandbox, "default/blog", |_| true).await?;
    assert_at_rest(&sandbox).await?;
    clean_up(sandbox).await
}

#[tokio::test]
async fn a_tailnet_without_https_gives_a_warning_and_no_address() -> Result<()> {
    let sandbox = start().await?;
    sandbox.tailnet.set_https(false);
    apply_example(&sandbox, "funnel.yaml").await?;
    sandbox.kube.wait_event("Ingress", "default/blog", "HTTPSNotEnabled").await?;
    assert!(
        sandbox
            .kube
            .get("Ingress", "default/blog")
            .await?
            .items_at("/status/loadBalancer/ingress")
            .is_empty()
    );
    clean_up(sandbox).await
}

#[tokio::test]
async fn an_ingress_that_loses_every_backend_keeps_its_proxy_and_can_leave_funnel() -> Result<()> {
    let sandbox = start().await?;
    apply_example(&sandbox, "funnel.yaml").await?;
    wait_served(&sandbox, "default/blog", |config| config["AllowFunnel"].is_object()).await?;
    sandbox.kube.delete("Service", "default/blog").await?;
    sandbox.kube.wait_event("Ingress", "default/blog", "NoValidBackends").await?;
    sandbox.kube.annotate("Ingress", "default/blog", "tailscale.com/funnel", None).await?;
    let config = wait_served(&sandbox, "default/blog", |config| config["AllowFunnel"].is_null()).await?;
    assert_eq!(config["Web"]["blog.sandbox.ts.net:443"]["Handlers"], json!({"/": {}}));
    assert_eq!(sandbox.tailnet.devices().len(), 1);
    clean_up(sandbox).await
}

#[tokio::test]
async fn a_rule_without_http_and_a_name_too_long_for_a_label_do_no_harm() -> Result<()> {
    let sandbox = start().await?;
    let kube = &sandbox.kube;
    let id = format!("shop/{}.example", "long-".repeat(20) + "name");
    kube.apply_json(&service("shop/web", &[])).await?;
    kube.apply_json(&ingress(&id, &[], json!({"defaultBackend": backend("web"), "rules": [{"host": "a"}]})))
        .await?;
    kube.wait_event("Ingress", &id, "spec.rules[0] is skipped: it has no http.paths").await?;
    kube.wait_for("Ingress", &id, |ingress| !ingress.items_at("/status/loadBalancer/ingress").is_empty())
        .await?;

    kube.delete("Ingress", &id).await?;
    kube.wait_gone("Ingress", &id).await?;
    assert!(kube.list("StatefulSet", "").await?.is_empty() && sandbox.tailnet.devices().is_empty());
    assert_at_rest(&sandbox).await?;
    clean_up(sandbox).await
}
