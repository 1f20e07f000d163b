//! Exposed Services, load balancers and standalone egress.

use super::*;

#[tokio::test]
async fn an_exposed_service_has_a_proxy_of_its_own_until_it_is_deleted() -> Result<()> {
    let sandbox = start().await?;
    let kube = &sandbox.kube;
    apply_example(&sandbox, "expose.yaml").await?;
    let service = kube.wait_condition("Service", "default/postgres", READY, "ProxyCreated").await?;
    let device = wait_device(&sandbox, "postgres", |_| true).await?;
    assert_eq!(device.tags, ["tag:k8s"]);

    let pod = wait_pod(&sandbox, "default/postgres", |_| true).await?;
    assert_eq!(variable(&pod, "TS_DEST_IP"), service.str_at("/spec/clusterIP"));
    assert_eq!(variable(&pod, "TS_DEBUG_FIREWALL_MODE"), "auto");
    assert_eq!(kube.wait_child("Service", "default/postgres").await?["spec"]["clusterIP"], "None");
    let role = kube.get("Role", pod.str_at("/spec/serviceAccountName")).await?;
    let on_secrets: Vec<_> =
        role.items_at("/rules").iter().filter(|rule| rule["resources"][0] == "secrets").collect();
    assert_eq!((on_secrets.len(), &on_secrets[0]["resourceNames"]), (1, &json!([pod.name()])));

    kube.annotate("Service", "default/postgres", "tailscale.com/hostname", Some("orders")).await?;
    assert_eq!(wait_device(&sandbox, "orders", |_| true).await?.id, device.id);
    assert_eq!(kube.get("Pod", pod.name()).await?.uid(), pod.uid(), "a new hostname restarts nothing");

    kube.delete("Service", "default/postgres").await?;
    kube.wait_gone("Service", "default/postgres").await?;
    assert!(sandbox.tailnet.devices().is_empty());
    wait_no_children(&sandbox, "default/postgres").await?;
    assert_eq!(sandbox.tailnet.keys().len(), 1);
    assert_at_rest(&sandbox).await?;
    clean_up(sandbox).await
}

#[tokio::test]
async fn a_load_balancer_gets_its_devices_name_and_address() -> Result<()> {
    let sandbox = start().await?;
    let kube = &sandbox.kube;
    let mut classless = service("default/other", &[]);
    classless["spec"]["type"] = json!("LoadBalancer");
    kube.apply_json(&classless).await?;
    sandbox.node.block_logins(true);
    apply_example(&sandbox, "load-balancer.yaml").await?;
    kube.wait_condition("Service", "default/mqtt", READY, "ProxyPending").await?;

    sandbox.node.block_logins(false);
    let service = kube.wait_condition("Service", "default/mqtt", READY, "ProxyCreated").await?;
    let device = wait_device(&sandbox, "default-mqtt", |_| true).await?;
    assert_eq!(service.str_at("/status/loadBalancer/ingress/0/hostname"), device.name);
    assert_eq!(service.str_at("/status/loadBalancer/ingress/1/ip"), device.addresses[0].to_string());
    assert_eq!(service.items_at("/status/loadBalancer/ingress").len(), 2, "only the cluster IP's family");
    assert!(kube.children("StatefulSet", "default/other").await?.is_empty());

    let provisioner = sandbox.replica(tailspan_sandbox::Service::Provisioner)?;
    provisioner.env("OPERATOR_DEFAULT_LOAD_BALANCER", true).restart().await?;
    kube.wait_condition("Service", "default/other", READY, "ProxyCreated").await?;
    assert_at_rest(&sandbox).await?;
    clean_up(sandbox).await
}

#[tokio::test]
async fn an_exposed_external_name_is_followed() -> Result<()> {
    let sandbox = start().await?;
    sandbox.kube.apply_json(&external("shop/db", &[("expose", "true")])).await?;
    for name in ["db.example.com", "replica.example.com"] {
        sandbox.kube.patch("Service", "shop/db", json!({"spec": {"externalName": name}})).await?;
        wait_pod(&sandbox, "shop/db", |pod| variable(pod, "TS_EXPERIMENTAL_DEST_DNS_NAME") == name).await?;
    }
    assert_at_rest(&sandbox).await?;
    clean_up(sandbox).await
}

#[tokio::test]
async fn egress_leads_to_the_proxy_and_a_new_target_rolls_it() -> Result<()> {
    let sandbox = start().await?;
    let kube = &sandbox.kube;
    sandbox.tailnet.add_peer("nas.tail1234.ts.net", &["100.64.0.9"])?;
    apply_example(&sandbox, "egress.yaml").await?;
    let service = kube.wait_condition("Service", "default/nas", READY, "ProxyCreated").await?;
    let headless = kube.wait_child("Service", "default/nas").await?;
    assert_eq!(service["spec"]["externalName"], format!("{}.tailscale.svc.cluster.local", headless.name()));
    wait_pod(&sandbox, "default/nas", |pod| {
        variable(pod, "TS_TAILNET_TARGET_FQDN") == "nas.tail1234.ts.net."
    })
    .await?;
    let device = wait_device(&sandbox, "default-nas", |_| true).await?;

    let by_address = json!({"tailscale.com/tailnet-fqdn": null, "tailscale.com/tailnet-ip": "100.64.0.10"});
    kube.patch("Service", "default/nas", json!({"metadata": {"annotations": by_address}})).await?;
    let pod = wait_pod(&sandbox, "default/nas", |pod| variable(pod, "TS_TAILNET_TARGET_IP") == "100.64.0.10")
        .await?;
    assert_eq!(variable(&pod, "TS_TAILNET_TARGET_FQDN"), "");
    assert_eq!(wait_device(&sandbox, "default-nas", |_| true).await?.id, device.id);
    assert_at_rest(&sandbox).await?;
    clean_up(sandbox).await
}

#[tokio::test]
async fn a_target_that_does_not_resolve_shows_on_the_service() -> Result<()> {
    let sandbox = start().await?;
    sandbox.kube.apply_json(&external("shop/db", &[("tailnet-fqdn", "db.sandbox.ts.net")])).await?;
    sandbox.kube.wait_event("Service", "shop/db", "check that its target exists").await?;
    sandbox.kube.wait_condition("Service", "shop/db", READY, "ProxyPending").await?;
    sandbox.tailnet.add_peer("db", &["100.64.0.9"])?;
    sandbox.kube.wait_condition("Service", "shop/db", READY, "ProxyCreated").await?;
    assert_eq!(sandbox.tailnet.keys().len(), 1);
    clean_up(sandbox).await
}

#[tokio::test]
async fn a_cluster_ip_service_with_a_target_becomes_an_external_name() -> Result<()> {
    let sandbox = start().await?;
    let mut db = service("shop/db", &[("tailnet-ip", "100.64.0.9")]);
    db["spec"]["selector"] = json!({"app": "db"});
    sandbox.kube.apply_json(&db).await?;
    let db = sandbox.kube.wait_condition("Service", "shop/db", READY, "ProxyCreated").await?;
    assert_eq!((&db["spec"]["type"], &db["spec"]["selector"]), (&json!("ExternalName"), &Value::Null));
    assert_at_rest(&sandbox).await?;
    clean_up(sandbox).await
}

#[tokio::test]
async fn deleted_and_edited_children_are_put_right() -> Result<()> {
    let sandbox = start().await?;
    let kube = &sandbox.kube;
    kube.apply_json(&exposed("shop/web", &[])).await?;
    let device = wait_device(&sandbox, "shop-web", |_| true).await?;
    for kind in ["Service", "ServiceAccount", "Role", "RoleBinding", "StatefulSet"] {
        let child = kube.wait_child(kind, "shop/web").await?;
        kube.delete(kind, child.name()).await?;
        kube.wait_for(kind, child.name(), |again| again.uid() != child.uid()).await?;
    }
    let set = kube.wait_child("StatefulSet", "shop/web").await?;
    let drift = json!({"spec": {"replicas": 0, "template": {"spec": {"hostNetwork": true}}}});
    kube.patch("StatefulSet", set.name(), drift).await?;
    kube.wait_for("StatefulSet", set.name(), |again| again["spec"] == set["spec"]).await?;
    assert_eq!(sandbox.tailnet.devices().iter().map(|device| &device.id).collect::<Vec<_>>(), [&device.id]);
    clean_up(sandbox).await
}

#[tokio::test]
async fn a_refusal_by_pod_security_shows_on_the_service() -> Result<()> {
    let sandbox = start().await?;
    let kube = &sandbox.kube;
    let enforce = |level| json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": level}}});
    kube.patch("Namespace", "tailscale", enforce("baseline")).await?;
    kube.apply_json(&exposed("shop/web", &[])).await?;
    let service = kube.wait_condition("Service", "shop/web", READY, "ProxyFailed").await?;
    assert!(message(&service, READY).contains("PodSecurity"), "{service}");
    kube.wait_event("Service", "shop/web", "PodSecurity").await?;

    kube.patch("Namespace", "tailscale", enforce("privileged")).await?;
    kube.wait_condition("Service", "shop/web", READY, "ProxyCreated").await?;
    clean_up(sandbox).await
}

#[tokio::test]
async fn a_missing_tailnet_is_named_and_nothing_falls_back_to_the_default_one() -> Result<()> {
    let sandbox = start().await?;
    let kube = &sandbox.kube;
    kube.apply_json(&custom("ProxyGroup", "far", json!({"type": "egress", "tailnet": "other"}))).await?;
    kube.apply_json(&custom("Connector", "far", json!({"exitNode": true, "tailnet": "other"}))).await?;
    for (kind, reason) in
        [("ProxyGroup", "ProxyGroupTailnetUnavailable"), ("Connector", "ConnectorCreationFailed")]
    {
        let far = kube.wait_condition(kind, "far", &format!("{kind}Ready"), reason).await?;
        assert!(
            message(&far, &format!("{kind}Ready")).starts_with("spec.tailnet: Tailnet other does not exist"),
            "{far}"
        );
    }
    assert!(kube.list("StatefulSet", "").await?.is_empty() && sandbox.tailnet.keys().is_empty());
    clean_up(sandbox).await
}
