use super::*;

const SHOP: &str = "shop.sandbox.ts.net";
const ID: &str = "default/shop";

#[tokio::test]
async fn an_ingress_moves_between_its_own_proxy_and_groups_and_outlives_its_group() -> Result<()> {
    let sandbox = start(false).await?;
    apply_example(&sandbox, "ingress.yaml").await?;
    sandbox.kube.wait_event("Ingress", ID, "ProxyGroupNotFound").await?;
    sandbox.kube.annotate("Ingress", ID, GROUP, None).await?;
    wait_address(&sandbox, "Ingress", ID, SHOP).await?;
    for name in ["blue", "green"] {
        apply_group(&sandbox, name, json!({"type": "ingress", "replicas": 1})).await?;
    }

    its_proxy_stays_until_the_tailnet_has_and_approves_the_service(&sandbox).await?;
    the_old_group_serves_until_the_new_one_does(&sandbox).await?;
    it_gets_its_name_back_with_a_proxy_of_its_own(&sandbox).await?;
    deleting_the_group_first_leaves_no_finalizer(&sandbox).await?;
    assert!(sandbox.node.crashes().is_empty(), "{:?}", sandbox.node.crashes());
    sandbox.finish().await
}

async fn wait_finalizers(sandbox: &Sandbox, finalizer: &str) -> Result<Value> {
    sandbox
        .kube
        .wait_for("Ingress", ID, |ingress| ingress["metadata"]["finalizers"] == json!([finalizer]))
        .await
}

async fn its_proxy_stays_until_the_tailnet_has_and_approves_the_service(sandbox: &Sandbox) -> Result<()> {
    let device = sandbox.tailnet.device("shop").unwrap();
    sandbox.tailnet.set_services_supported(false);
    sandbox.kube.annotate("Ingress", ID, GROUP, Some("blue")).await?;
    sandbox.kube.wait_event("Ingress", ID, "has no Tailscale Services").await?;
    assert!(!sandbox.kube.wait_child("StatefulSet", ID).await?.is_terminating());
    assert!(sandbox.tailnet.device(&device.id).is_some());

    sandbox.tailnet.require_service_approval(true);
    sandbox.tailnet.set_services_supported(true);
    wait_advertisers(sandbox, "svc:shop", &["blue-0"]).await?;
    sandbox.kube.wait_event("Ingress", ID, "ServiceNotApproved").await?;
    assert!(sandbox.tailnet.device(&device.id).is_some_and(|it| it.name.starts_with("shop-old-")));
    assert!(!sandbox.kube.wait_child("StatefulSet", ID).await?.is_terminating());

    sandbox.tailnet.require_service_approval(false);
    wait_finalizers(sandbox, "tailscale.com/ingress-pg-finalizer").await?;
    assert!(sandbox.tailnet.device(&device.id).is_none());
    for kind in ["StatefulSet", "Service", "ServiceAccount", "Role"] {
        assert!(sandbox.kube.children(kind, ID).await?.is_empty(), "a {kind} is left");
    }
    Ok(())
}

async fn the_old_group_serves_until_the_new_one_does(sandbox: &Sandbox) -> Result<()> {
    let is_issued = |secret: &Value| secret.data("tls.crt").is_some_and(|pem| !pem.is_empty());
    let certificate = sandbox.kube.wait_for("Secret", SHOP, is_issued).await?;
    let service = sandbox.tailnet.service("svc:shop");
    sandbox.kube.wait_condition("ProxyGroup", "green", "ProxyGroupReady", "True").await?;
    sandbox.node.freeze("green-0");
    sandbox.kube.annotate("Ingress", ID, GROUP, Some("green")).await?;
    let is_told =
        |config: &Value| config.json_data("cap-106.hujson")["AdvertiseServices"] == json!(["svc:shop"]);
    sandbox.kube.wait_for("Secret", "green-0-config", is_told).await?;
    assert!(is_told(&sandbox.kube.get("Secret", "blue-0-config").await?));

    sandbox.node.thaw("green-0");
    wait_advertisers(sandbox, "svc:shop", &["green-0"]).await?;
    let is_empty = |config: &Value| config.json_data("serve-config.json") == json!({"Services": {}});
    sandbox.kube.wait_for("ConfigMap", "blue-ingress-config", is_empty).await?;
    let binding =
        sandbox.kube.wait_for("RoleBinding", SHOP, |it| it.items_at("/subjects").len() == 1).await?;
    assert_eq!(binding.str_at("/subjects/0/name"), "green");
    assert_eq!(sandbox.kube.get("Secret", SHOP).await?["data"], certificate["data"]);
    assert_eq!((sandbox.tailnet.service("svc:shop"), sandbox.tailnet.gaps("svc:shop")), (service, 0));
    Ok(())
}

async fn it_gets_its_name_back_with_a_proxy_of_its_own(sandbox: &Sandbox) -> Result<()> {
    sandbox.kube.annotate("Ingress", ID, GROUP, None).await?;
    wait_finalizers(sandbox, "tailscale.com/finalizer").await?;
    wait_address(sandbox, "Ingress", ID, SHOP).await?;
    assert!(sandbox.tailnet.device("shop").is_some() && sandbox.tailnet.services().is_empty());
    wait_released(sandbox).await
}

async fn deleting_the_group_first_leaves_no_finalizer(sandbox: &Sandbox) -> Result<()> {
    sandbox.tailnet.set_https(false);
    sandbox.kube.annotate("Ingress", ID, GROUP, Some("blue")).await?;
    wait_advertisers(sandbox, "svc:shop", &["blue-0"]).await?;
    sandbox.kube.wait_event("Ingress", ID, "HTTPSNotEnabled").await?;
    let only_http = json!([{"port": 80, "protocol": "TCP"}]);
    sandbox
        .kube
        .wait_for("Ingress", ID, |it| it["status"]["loadBalancer"]["ingress"][0]["ports"] == only_http)
        .await?;

    sandbox.kube.delete("ProxyGroup", "blue").await?;
    sandbox.kube.wait_gone("ProxyGroup", "blue").await?;
    wait_address(sandbox, "Ingress", ID, "").await?;
    sandbox.kube.delete("Ingress", ID).await?;
    sandbox.kube.wait_gone("Ingress", ID).await?;
    assert!(sandbox.tailnet.services().is_empty());
    wait_released(sandbox).await
}
