//! Wrong settings and credentials give a clear line, and no panic.

use tailspan_sandbox::{Json, Result, Sandbox, Service, egress};

#[tokio::test]
async fn a_wrong_setting_or_credential_is_named() -> Result<()> {
    let sandbox = Sandbox::builder().services(&[Service::Watcher]).start().await?;
    a_wrong_setting_ends_the_service_with_a_short_message(&sandbox).await?;
    a_wrong_client_secret_shows_on_the_group_until_it_is_mended(&sandbox).await?;
    sandbox.finish().await
}

async fn a_wrong_setting_ends_the_service_with_a_short_message(sandbox: &Sandbox) -> Result<()> {
    let missing = sandbox.path("missing").display().to_string();
    let taken = sandbox.replica(Service::Watcher)?.grpc_address();
    let cases = [
        (Service::Egress, "KUBECONFIG", missing.as_str(), missing.as_str()),
        (Service::Egress, "TAILSPAN_WATCHER", "not a url", "not a url"),
        (Service::Egress, "TAILSPAN_CANARY_PERCENT", "101", "101"),
        (Service::Dns, "TAILSPAN_TRACK", "beta", "beta"),
        (Service::Dns, "TAILSPAN_ADMIN_ADDR", &taken, &taken),
        (Service::Provisioner, "TAILSPAN_LEASE_DURATION", "soon", "soon"),
        (Service::Provisioner, "PROXY_TAGS", "k8s", "tag"),
        (Service::Watcher, "TAILSPAN_GRPC_ADDR", &taken, &taken),
    ];
    for (service, name, value, mention) in cases {
        let replica = sandbox.add(service)?.env(name, value).env("RUST_LOG", "warn").spawn()?;
        let status = replica.wait_exit().await?;
        let log = replica.log();
        assert!(matches!(status.code(), Some(1 | 2)), "{name}: {status}");
        assert!(log.lines().next().is_some_and(|line| line.contains(mention)), "{name}: {log}");
        assert!(log.lines().count() <= 4, "{name}: {log}");
    }
    Ok(())
}

async fn a_wrong_client_secret_shows_on_the_group_until_it_is_mended(sandbox: &Sandbox) -> Result<()> {
    sandbox.write_file("client_secret", "tskey-client-wrong")?;
    let provisioner = sandbox.add(Service::Provisioner)?.start().await?;
    sandbox.kube.apply_json(&egress::group("out", 1)).await?;
    let names_the_cause = |group: &serde_json::Value| {
        let message = group.condition("ProxyGroupReady").str_at("/message").to_lowercase();
        message.contains("credential") || message.contains("client")
    };
    sandbox.kube.wait_for("ProxyGroup", "out", names_the_cause).await?;
    assert!(sandbox.tailnet.keys().is_empty());

    sandbox.write_file("client_secret", format!("{}\n", sandbox.tailnet.client_secret()))?;
    sandbox.kube.wait_condition("ProxyGroup", "out", "ProxyGroupReady", "True").await?;
    assert!(!provisioner.log().contains("tskey-client-wrong"));
    Ok(())
}
