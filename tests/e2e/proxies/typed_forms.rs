//! Annotations as people really type them, on standalone proxies.

use tailspan_sandbox::Service::Provisioner;

use super::*;

#[tokio::test]
async fn a_form_with_one_meaning_is_repaired() -> Result<()> {
    let sandbox = start().await?;
    let kube = &sandbox.kube;
    sandbox.tailnet.allow_every_tag();
    sandbox.tailnet.add_peer("db", &["100.64.0.9"])?;
    sandbox.tailnet.add_peer("db.vpn.example.com", &["100.64.0.10"])?;
    kube.apply_json(&exposed("shop/tags", &[("tags", "tag:a, tag:b,"), ("proxy-group", "")])).await?;
    wait_device(&sandbox, "shop-tags", |device| device.tags == ["tag:a", "tag:b"]).await?;
    kube.wait_event("Service", "shop/tags", "tailscale.com/tags: read as").await?;

    let targets = [
        ("tailnet-fqdn", "DB.Sandbox.TS.net.", "TS_TAILNET_TARGET_FQDN", "db.sandbox.ts.net."),
        ("tailnet-fqdn", "db.vpn.example.com\n", "TS_TAILNET_TARGET_FQDN", "db.vpn.example.com."),
        ("tailnet-ip", "100.64.0.9/32", "TS_TAILNET_TARGET_IP", "100.64.0.9"),
        ("tailnet-ip", "FD7A:115c:a1e0:0::9/128", "TS_TAILNET_TARGET_IP", "fd7a:115c:a1e0::9"),
        ("ts-tailnet-target-ip", "192.168.1.4", "TS_TAILNET_TARGET_IP", "192.168.1.4"),
    ];
    for (index, (key, typed, name, value)) in targets.into_iter().enumerate() {
        let mut service = external(&format!("shop/target-{index}"), &[(key, typed)]);
        service["spec"]["ports"] = json!([]);
        kube.apply_json(&service).await?;
        wait_pod(&sandbox, &service.id(), |pod| variable(pod, name) == value).await?;
    }
    kube.wait_event("Service", "shop/target-2", "without the mask").await?;

    let pod = wait_pod(&sandbox, "shop/target-0", |_| true).await?;
    let mut respelled = external("shop/target-0", &[("tailnet-fqdn", "db.sandbox.ts.net")]);
    respelled["spec"]["externalName"] = json!("unused");
    kube.apply_json(&respelled).await?;
    kube.wait_for("Service", "shop/target-0", |service| {
        service.str_at("/spec/externalName").starts_with("ts-")
    })
    .await?;
    sandbox.audit.settle(Duration::from_secs(2)).await?;
    assert_eq!(kube.get("Pod", pod.name()).await?.uid(), pod.uid());
    assert_at_rest(&sandbox).await?;
    clean_up(sandbox).await
}

#[tokio::test]
async fn what_would_need_a_guess_is_refused_before_any_key_is_minted() -> Result<()> {
    let sandbox = start().await?;
    let kube = &sandbox.kube;
    let mut headless = exposed("shop/headless", &[]);
    headless["spec"]["clusterIP"] = json!("None");
    let refused = [
        (exposed("shop/bare-tag", &[("tags", "k8s")]), "tailscale.com/tags"),
        (exposed("shop/no-tag", &[("tags", "")]), "names no tag"),
        (exposed("shop/no-name", &[("hostname", "")]), "tailscale.com/hostname"),
        (exposed("shop/dotted", &[("hostname", "web.example.com")]), "tailscale.com/hostname"),
        (external("shop/short", &[("tailnet-fqdn", "db")]), "db.tail1234.ts.net"),
        (external("shop/unfilled", &[("tailnet-fqdn", "<name>.ts.net")]), "db.tail1234.ts.net"),
        (external("shop/range", &[("tailnet-ip", "100.64.0.0/24")]), "is a range"),
        (external("shop/old", &[("ts-tailnet-target-ip", "db")]), "ts-tailnet-target-ip"),
        (
            external("shop/both", &[("tailnet-ip", "100.64.0.9"), ("tailnet-fqdn", "db.a.ts.net")]),
            "remove one",
        ),
        (headless, "headless"),
    ];
    for (service, cause) in refused {
        kube.apply_json(&service).await?;
        let service = kube.wait_condition("Service", &service.id(), READY, "ProxyInvalid").await?;
        assert!(message(&service, READY).contains(cause), "{service}");
        kube.wait_event("Service", &service.id(), "INVALIDSERVICE").await?;
    }
    for (id, tags) in [("shop/bare-tag", "k8s"), ("shop/no-tag", "")] {
        kube.apply_json(&ingress(id, &[("tags", tags)], json!({"defaultBackend": backend("dotted")})))
            .await?;
        kube.wait_event("Ingress", id, "tailscale.com/tags").await?;
    }
    for (id, value) in [("shop/capital", "True"), ("shop/yes", "yes")] {
        kube.apply_json(&service(id, &[("expose", value)])).await?;
        kube.wait_event("Service", id, "only \"true\" turns it on").await?;
    }
    kube.apply_json(&service("shop/off", &[("expose", "false")])).await?;
    let mut unquoted = service("shop/unquoted", &[]);
    unquoted["metadata"]["annotations"] = json!({"tailscale.com/expose": true});
    assert!(kube.create(&unquoted).await.is_err());

    sandbox.audit.settle(Duration::from_secs(2)).await?;
    assert!(kube.events("Service", "shop/off").await?.is_empty());
    assert!(sandbox.tailnet.keys().is_empty() && kube.list("StatefulSet", "").await?.is_empty());
    assert_at_rest(&sandbox).await?;
    clean_up(sandbox).await
}

#[tokio::test]
async fn nothing_on_an_ingress_is_ignored_in_silence() -> Result<()> {
    let sandbox = start().await?;
    let kube = &sandbox.kube;
    kube.apply_json(&service("shop/web", &[])).await?;
    let rules = json!([{"host": "app", "http": {"paths": [{"path": "/a/", "pathType": "Exact", "backend": backend("web")}]}}]);

    let mut legacy = ingress("shop/legacy", &[], json!({"defaultBackend": backend("web")}));
    legacy["spec"]["ingressClassName"].take();
    legacy["metadata"]["annotations"] = json!({"kubernetes.io/ingress.class": "tailscale"});
    kube.apply_json(&legacy).await?;
    kube.wait_event("Ingress", "shop/legacy", "set spec.ingressClassName").await?;

    kube.apply_json(&ingress("shop/app", &[], json!({"rules": rules}))).await?;
    kube.wait_event("Ingress", "shop/app", "add it to spec.tls[0].hosts").await?;
    kube.wait_event("Ingress", "shop/app", "NoValidBackends").await?;
    assert!(sandbox.tailnet.keys().is_empty());

    let strays = [("hostname", "other"), ("expose", "true"), ("invented", "1"), ("funnel", "True")];
    kube.apply_json(&ingress("shop/app", &strays, json!({"rules": rules, "tls": [{"hosts": ["app"]}]})))
        .await?;
    let device = wait_device(&sandbox, "app", |_| true).await?;
    for (key, _) in strays {
        kube.wait_event("Ingress", "shop/app", &format!("tailscale.com/{key}")).await?;
    }
    kube.wait_event("Ingress", "shop/app", "UnsupportedPathTypeExact").await?;
    assert!(kube.get("Secret", &device.secret).await?.json_data("serve-config")["AllowFunnel"].is_null());
    assert_at_rest(&sandbox).await?;
    clean_up(sandbox).await
}

#[tokio::test]
async fn a_class_label_beats_the_annotation_even_beside_the_proxies() -> Result<()> {
    let sandbox = start().await?;
    let class = json!({"statefulSet": {"pod": {"labels": {"from": "label"}}}});
    sandbox.kube.apply_json(&custom("ProxyClass", "by-label", class)).await?;
    let mut service = exposed(&format!("tailscale/{}", "w".repeat(63)), &[("proxy-class", "absent")]);
    service["metadata"]["labels"] = json!({"tailscale.com/proxy-class": "by-label"});
    sandbox.kube.apply_json(&service).await?;
    wait_pod(&sandbox, &service.id(), |pod| pod.label("from") == "label").await?;
    eventually("a device", async || {
        ensure!(sandbox.tailnet.devices().iter().any(|d| d.hostname.len() == 63));
        Ok(())
    })
    .await?;
    assert_at_rest(&sandbox).await?;
    clean_up(sandbox).await
}

#[tokio::test]
async fn credentials_may_be_empty_at_first_and_end_in_a_newline() -> Result<()> {
    let sandbox = start().await?;
    sandbox.write_file("client_secret", "")?;
    sandbox.replica(Provisioner)?.restart().await?;
    sandbox.kube.apply_json(&exposed("shop/web", &[])).await?;
    let service = sandbox.kube.wait_condition("Service", "shop/web", READY, "ProxyFailed").await?;
    assert!(message(&service, READY).contains("client_secret"), "{service}");

    sandbox.write_file("client_secret", sandbox.tailnet.client_secret() + "\n")?;
    sandbox.kube.wait_condition("Service", "shop/web", READY, "ProxyCreated").await?;
    clean_up(sandbox).await
}
