//! What others do to the tailnet: administrators, other clusters and other devices.

use tailspan_sandbox::tailnet::Failure;

use super::*;

#[tokio::test]
async fn a_tailscale_service_is_repaired_and_what_is_not_ours_is_left_alone() -> Result<()> {
    let builder = Sandbox::builder().services(&[Service::Watcher, Service::Provisioner]);
    let sandbox = builder.env("TAILSPAN_TAILNET_CHECK_INTERVAL", "1s").start().await?;
    apply_group(&sandbox, "ingress", json!({"type": "ingress", "replicas": 1})).await?;
    for name in ["db", "hosted", "unread"] {
        serve(&sandbox, name).await?;
    }
    let cluster = sandbox.kube.get("Namespace", "kube-system").await?;
    let id = format!("tailspan-{}", cluster.uid());
    assert_eq!(owners(&sandbox.tailnet.service("svc:db").unwrap()), [json!({"operatorID": id})]);

    edits_in_the_admin_console_are_undone(&sandbox).await?;
    a_name_that_a_device_has_is_refused(&sandbox).await?;

    sandbox.tailnet.add_foreign_host("svc:hosted", "elsewhere");
    sandbox.tailnet.fail_calls("GET", "svc:unread", Failure::Refusal(400, "no"));
    for name in ["db", "hosted", "unread", "laptop"] {
        sandbox.kube.delete("Service", &format!("default/{name}")).await?;
    }
    wait_released(&sandbox).await?;
    let left = sandbox.tailnet.services();
    assert_eq!(Vec::from_iter(left.iter().map(|it| it.str_at("/name"))), ["svc:hosted", "svc:unread"]);
    assert!(sandbox.node.crashes().is_empty(), "{:?}", sandbox.node.crashes());
    sandbox.finish().await
}

async fn serve(sandbox: &Sandbox, name: &str) -> Result<Value> {
    set_backend(sandbox, name, true).await?;
    expose(sandbox, name, name, json!({})).await?;
    sandbox.kube.wait_condition("Service", &format!("default/{name}"), CONFIGURED, "True").await
}

async fn edits_in_the_admin_console_are_undone(sandbox: &Sandbox) -> Result<()> {
    let before = sandbox.tailnet.service("svc:db").unwrap();
    sandbox.tailnet.edit_service("svc:db", |db| {
        (db["ports"], db["tags"], db["annotations"]) = (json!(["tcp:22"]), json!([]), json!({}));
    });
    eventually("the edit to be undone", async || {
        ensure!(sandbox.tailnet.service("svc:db").as_ref() == Some(&before));
        Ok(())
    })
    .await?;

    sandbox.tailnet.delete_service("svc:db");
    let address = eventually("a new Service", async || {
        let service = sandbox.tailnet.service("svc:db").context("it is missing")?;
        Ok(service["addrs"][0].clone())
    })
    .await?;
    assert_ne!(address, before["addrs"][0]);
    let forwards_it = |state: &Value| {
        state.json_data("ingress-config.json")["configs"]["svc:db"]["IPv4Mapping"]["TailscaleServiceIP"]
            == address
    };
    sandbox.kube.wait_for("Secret", "ingress-0", forwards_it).await.map(drop)
}

async fn a_name_that_a_device_has_is_refused(sandbox: &Sandbox) -> Result<()> {
    sandbox.tailnet.add_foreign_device("laptop", &[]);
    expose(sandbox, "laptop", "laptop", json!({})).await?;
    sandbox.kube.wait_event("Service", "default/laptop", "HostnameTaken").await?;
    let refused = sandbox.kube.wait_condition("Service", "default/laptop", VALID, "False").await?;
    assert!(refused.condition(VALID).str_at("/message").contains("in use by a device"), "{refused}");
    Ok(())
}
