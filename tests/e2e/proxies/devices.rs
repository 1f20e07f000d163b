//! A device's life: its key, its tags, its name and its end.

use tailspan_sandbox::Service::Provisioner;

use super::*;

fn has_key(secret: &Value) -> bool {
    ["cap-95.hujson", "cap-107.hujson"].iter().any(|file| !secret.json_data(file)["AuthKey"].is_null())
}

async fn wait_key_dropped(sandbox: &Sandbox, device: &Device) -> Result<Value> {
    sandbox.kube.wait_for("Secret", &device.secret, |secret| !has_key(secret)).await
}

#[tokio::test]
async fn any_proxy_whose_device_was_deleted_gets_a_new_key() -> Result<()> {
    let sandbox = start().await?;
    sandbox.kube.apply_json(&exposed("shop/web", &[])).await?;
    sandbox.kube.apply_json(&custom("Connector", "exit", json!({"exitNode": true}))).await?;
    sandbox.egress_group("out", 1).await?;
    let names = ["shop-web", "exit-connector", "out-0"];
    for name in names {
        wait_key_dropped(&sandbox, &wait_device(&sandbox, name, |_| true).await?).await?;
    }
    for name in names {
        let old = wait_device(&sandbox, name, |_| true).await?;
        sandbox.tailnet.delete_device(&old.id);
        wait_key_dropped(&sandbox, &wait_device(&sandbox, name, |new| new.id != old.id).await?).await?;
    }
    let used = sandbox.tailnet.keys().iter().filter(|key| !key.revoked).count();
    assert_eq!((used, sandbox.tailnet.devices().len()), (6, 3));
    assert_at_rest(&sandbox).await?;
    clean_up(sandbox).await
}

#[tokio::test]
async fn an_unused_key_survives_edits_and_is_replaced_when_it_expires() -> Result<()> {
    let sandbox = start().await?;
    let kube = &sandbox.kube;
    sandbox.node.block_logins(true);
    kube.apply_json(&exposed("shop/web", &[])).await?;
    let name = kube.wait_child("Secret", "shop/web").await?.name().to_owned();
    kube.annotate("Service", "shop/web", "tailscale.com/hostname", Some("web")).await?;
    let secret = kube
        .wait_for("Secret", &name, |secret| secret.json_data("cap-95.hujson")["Hostname"] == "web")
        .await?;
    assert_eq!(secret.json_data("cap-95.hujson")["AuthKey"], sandbox.tailnet.keys()[0].secret);

    // First by our own record of the expiry, then by the proxy's word.
    kube.annotate("Secret", &name, "tailspan.io/auth-key-expires", Some("2020-01-01T00:00:00Z")).await?;
    kube.wait_for("Secret", &name, |again| again.data("cap-95.hujson") != secret.data("cap-95.hujson"))
        .await?;
    sandbox.audit.settle(Duration::from_secs(3)).await?;
    sandbox.tailnet.expire_keys();
    sandbox.node.block_logins(false);
    wait_key_dropped(&sandbox, &wait_device(&sandbox, "web", |_| true).await?).await?;
    let unrevoked = sandbox.tailnet.keys().iter().filter(|key| !key.revoked).count();
    assert!(sandbox.tailnet.keys().len() >= 3);
    assert_eq!((unrevoked, sandbox.tailnet.devices().len()), (1, 1));
    assert_at_rest(&sandbox).await?;
    clean_up(sandbox).await
}

#[tokio::test]
async fn an_unused_key_is_revoked_with_its_parent() -> Result<()> {
    let sandbox = start().await?;
    sandbox.node.block_logins(true);
    sandbox.kube.apply_json(&exposed("shop/web", &[])).await?;
    wait_pod(&sandbox, "shop/web", |_| true).await?;
    sandbox.kube.delete("Service", "shop/web").await?;
    sandbox.kube.wait_gone("Service", "shop/web").await?;
    assert!(matches!(&sandbox.tailnet.keys()[..], [key] if key.revoked));
    clean_up(sandbox).await
}

#[tokio::test]
async fn only_an_edit_of_the_parents_own_tags_retags() -> Result<()> {
    let sandbox = start().await?;
    let kube = &sandbox.kube;
    sandbox.tailnet.allow_every_tag();
    kube.apply_json(&exposed("shop/web", &[])).await?;
    let device = wait_device(&sandbox, "shop-web", |_| true).await?;
    sandbox.replica(Provisioner)?.env("PROXY_TAGS", "tag:new, tag:default,").restart().await?;
    kube.apply_json(&exposed("shop/later", &[])).await?;
    wait_device(&sandbox, "shop-later", |later| later.tags == ["tag:new", "tag:default"]).await?;
    assert_eq!(sandbox.tailnet.device(&device.id).unwrap().tags, ["tag:k8s"]);

    kube.annotate("Service", "shop/web", "tailscale.com/tags", Some("tag:web")).await?;
    wait_device(&sandbox, &device.id, |device| device.tags == ["tag:web"]).await?;
    kube.annotate("Service", "shop/web", "tailscale.com/tags", None).await?;
    wait_device(&sandbox, &device.id, |device| device.tags == ["tag:new", "tag:default"]).await?;
    assert_at_rest(&sandbox).await?;
    clean_up(sandbox).await
}

#[tokio::test]
async fn the_tailnets_refusals_show_on_the_parent() -> Result<()> {
    let sandbox = start().await?;
    let kube = &sandbox.kube;
    kube.apply_json(&exposed("shop/web", &[("tags", "tag:prod")])).await?;
    kube.apply_json(&ingress(
        "shop/site",
        &[("tags", "tag:prod")],
        json!({"defaultBackend": backend("web")}),
    ))
    .await?;
    kube.apply_json(&custom("ProxyGroup", "out", json!({"type": "egress", "tags": ["tag:prod"]}))).await?;
    for (kind, id) in [("Service", "shop/web"), ("Ingress", "shop/site"), ("ProxyGroup", "out")] {
        kube.wait_event(kind, id, "tag:prod").await?;
    }
    kube.wait_condition("ProxyGroup", "out", "ProxyGroupReady", "ProxyGroupCreationFailed").await?;
    let failed = kube.wait_condition("Service", "shop/web", READY, "ProxyFailed").await?;
    let mark = sandbox.audit.settle_with_node(Duration::from_secs(2)).await?;
    let calls = sandbox.tailnet.count_calls("POST", "/keys");
    eventually("retries", async || {
        ensure!(sandbox.tailnet.count_calls("POST", "/keys") >= calls + 3);
        Ok(())
    })
    .await?;
    assert!(sandbox.audit.writes(mark)?.is_empty(), "a retry rewrites nothing: {failed}");

    sandbox.tailnet.allow_tag("tag:prod");
    sandbox.replica(Provisioner)?.restart().await?;
    kube.wait_condition("Service", "shop/web", READY, "ProxyCreated").await?;
    kube.wait_condition("ProxyGroup", "out", "ProxyGroupReady", "True").await?;

    sandbox.tailnet.set_scopes(&["devices:core"]);
    sandbox.tailnet.revoke_tokens();
    kube.apply_json(&custom("Connector", "exit", json!({"exitNode": true}))).await?;
    kube.wait_event("Connector", "exit", "auth_keys").await?;
    clean_up(sandbox).await
}

#[tokio::test]
async fn an_outage_delays_only_what_needs_the_tailnet() -> Result<()> {
    let sandbox = start().await?;
    let kube = &sandbox.kube;
    sandbox.tailnet.allow_every_tag();
    kube.apply_json(&external("shop/db", &[("tailnet-ip", "100.64.0.9")])).await?;
    kube.apply_json(&exposed("shop/old", &[])).await?;
    wait_device(&sandbox, "shop-db", |_| true).await?;
    wait_device(&sandbox, "shop-old", |_| true).await?;
    kube.wait_condition("Service", "shop/db", READY, "True").await?;

    sandbox.tailnet.set_outage(true);
    kube.apply_json(&exposed("shop/new", &[])).await?;
    kube.delete("Service", "shop/old").await?;
    kube.apply_json(&external("shop/db", &[("tailnet-ip", "100.64.0.10"), ("tags", "tag:db")])).await?;
    wait_pod(&sandbox, "shop/db", |pod| variable(pod, "TS_TAILNET_TARGET_IP") == "100.64.0.10").await?;
    for id in ["shop/new", "shop/old", "shop/db"] {
        kube.wait_event("Service", id, "unreachable or failing").await?;
    }
    assert_eq!(kube.get("Service", "shop/db").await?.condition(READY)["status"], "True");

    sandbox.tailnet.set_outage(false);
    wait_device(&sandbox, "shop-new", |_| true).await?;
    wait_device(&sandbox, "shop-db", |device| device.tags == ["tag:db"]).await?;
    kube.wait_gone("Service", "shop/old").await?;
    assert_eq!(sandbox.tailnet.devices().len(), 2);
    assert_at_rest(&sandbox).await?;
    clean_up(sandbox).await
}

#[tokio::test]
async fn a_lost_secret_is_reported_and_the_way_out_works() -> Result<()> {
    let sandbox = start().await?;
    let kube = &sandbox.kube;
    kube.apply_json(&exposed("shop/web", &[])).await?;
    sandbox.egress_group("out", 2).await?;
    let sibling = kube.get("Pod", "out-1").await?;
    for (kind, id, name) in [("Service", "shop/web", "shop-web"), ("ProxyGroup", "out", "out-0")] {
        let old = wait_device(&sandbox, name, |_| true).await?;
        wait_key_dropped(&sandbox, &old).await?;
        let keys = sandbox.tailnet.keys().len();
        kube.delete("Secret", &old.secret).await?;
        let event = kube.wait_event(kind, id, "SecretLost").await?;
        assert_eq!(sandbox.tailnet.keys().len(), keys, "no second device without the user's word");

        let command =
            event.str_at("/message").split_once("kubectl ").unwrap().1.split(" (trace").next().unwrap();
        sandbox.tailnet.delete_device(&old.id);
        let output = sandbox
            .run(tailspan_sandbox::program("kubectl")?, &command.split(' ').collect::<Vec<_>>())
            .await?;
        assert!(output.status.success(), "{output:?}");
        wait_device(&sandbox, name, |new| new.id != old.id).await?;
    }
    kube.wait_condition("ProxyGroup", "out", "ProxyGroupReady", "True").await?;
    assert_eq!(kube.get("Pod", "out-1").await?.uid(), sibling.uid());
    clean_up(sandbox).await
}

#[tokio::test]
async fn a_name_that_was_taken_is_reported() -> Result<()> {
    let sandbox = start().await?;
    sandbox.tailnet.add_peer("web", &["100.64.0.9"])?;
    sandbox.kube.apply_json(&exposed("shop/web", &[("hostname", "web")])).await?;
    let event = sandbox.kube.wait_event("Service", "shop/web", "HostnameTaken").await?;
    assert!(event.str_at("/message").contains("web-1.sandbox.ts.net"));
    clean_up(sandbox).await
}

#[tokio::test]
async fn a_device_that_is_already_gone_holds_up_no_deletion() -> Result<()> {
    let sandbox = start().await?;
    sandbox.kube.apply_json(&exposed("shop/web", &[])).await?;
    let device = wait_device(&sandbox, "shop-web", |_| true).await?;
    sandbox.node.freeze(&device.secret);
    sandbox.tailnet.delete_device(&device.id);
    sandbox.kube.delete("Service", "shop/web").await?;
    sandbox.kube.wait_gone("Service", "shop/web").await?;
    clean_up(sandbox).await
}

#[tokio::test]
async fn deleting_a_group_in_the_foreground_still_deletes_its_devices() -> Result<()> {
    let sandbox = start().await?;
    sandbox.egress_group("out", 2).await?;
    sandbox.replica(Provisioner)?.stop().await?;
    let path = sandbox.kube.path("ProxyGroup", "out").await?;
    let options = json!({"propagationPolicy": "Foreground"});
    sandbox.kube.send(reqwest::Method::DELETE, &path, "application/json", &options).await?;
    sandbox.kube.wait_gone("Secret", "out-0-config").await?;

    sandbox.replica(Provisioner)?.start().await?;
    sandbox.kube.wait_gone("ProxyGroup", "out").await?;
    assert!(sandbox.tailnet.devices().is_empty());
    wait_no_children(&sandbox, "out").await?;
    clean_up(sandbox).await
}

#[tokio::test]
async fn a_groups_name_fits_its_pods_or_is_refused() -> Result<()> {
    let sandbox = start().await?;
    for name in ["g".repeat(53), "a.b".to_owned()] {
        sandbox.kube.apply_json(&tailspan_sandbox::egress::group(&name, 1)).await?;
        let group =
            sandbox.kube.wait_condition("ProxyGroup", &name, "ProxyGroupReady", "ProxyGroupInvalid").await?;
        assert!(message(&group, "ProxyGroupReady").contains("at most 52 characters and no dot"));
    }
    sandbox.egress_group(&"g".repeat(52), 1).await?;
    assert_eq!(sandbox.tailnet.keys().len(), 1);
    assert_at_rest(&sandbox).await?;
    clean_up(sandbox).await
}
