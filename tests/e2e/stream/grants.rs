//! An account that is not ours gets the kinds that RBAC grants it, for as long as it does.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tailspan_proto::Kind;
use tailspan_sandbox::{NAMESPACE, Sandbox, Subscriber, eventually};
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint};
use tonic::{Code, Status};

use super::selecting::Selecting;
use super::support::{authorities, connect_securely, has_record, secure_watcher, set_record, token};

const RECORDS: &[Kind] = &[Kind::DnsRecords];

/// The ClusterRole `records`, which grants [`RECORDS`].
async fn add_role(sandbox: &Sandbox) -> Result<()> {
    let rule =
        "{apiGroups: [tailspan.io], resources: [streams], resourceNames: [DnsRecords], verbs: [watch]}";
    let role = format!(
        "{{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {{name: records}}, rules: [{rule}]}}"
    );
    sandbox.kube.apply(&role).await.map(drop)
}

/// A binding with the name of its subject. A RoleBinding goes in Tailspan's namespace.
async fn bind(sandbox: &Sandbox, kind: &str, role: &str, subject: Value) -> Result<()> {
    let mut binding = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": kind,
        "metadata": {"name": subject["name"]},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role},
        "subjects": [subject],
    });
    if kind == "RoleBinding" {
        binding["metadata"]["namespace"] = json!(NAMESPACE);
    }
    sandbox.kube.apply_json(&binding).await.map(drop)
}

/// Creates the account `shop/NAME` with a binding, and gives its token.
async fn bound_token(sandbox: &Sandbox, name: &str, kind: &str, role: &str) -> Result<String> {
    bind(sandbox, kind, role, json!({"kind": "ServiceAccount", "namespace": "shop", "name": name})).await?;
    token(sandbox, "shop", name).await
}

/// The API server takes a moment to heed a new binding.
async fn once_granted(channel: &Channel, kinds: &[Kind], token: &str) -> Result<Subscriber> {
    eventually("the grant to hold", async || Ok(Subscriber::over(channel, kinds, Some(token)).await?)).await
}

async fn refusal(channel: &Channel, kinds: &[Kind], token: &str) -> Result<Status> {
    Subscriber::over(channel, kinds, Some(token)).await.err().context("it was let in")
}

#[tokio::test]
async fn a_cluster_wide_grant_opens_its_kinds_and_none_opens_proxies_configuration() -> Result<()> {
    let sandbox = Sandbox::builder().services(&[]).start().await?;
    let watcher = secure_watcher(&sandbox)?.start().await?;
    let channel = connect_securely(&watcher, &authorities(&sandbox).await?).await?;
    let mark = sandbox.audit.mark()?;
    let reviews = || sandbox.audit.requests(mark, |it| it.resource == "subjectaccessreviews");
    let ours = token(&sandbox, NAMESPACE, "nameserver").await?;
    Subscriber::over(&channel, RECORDS, Some(&ours)).await?.snapshot(1).await?;

    add_role(&sandbox).await?;
    let local = bound_token(&sandbox, "local", "RoleBinding", "records").await?;
    let admin = bound_token(&sandbox, "boss", "ClusterRoleBinding", "cluster-admin").await?;
    let group = json!({"kind": "Group", "name": "system:serviceaccounts:blog"});
    bind(&sandbox, "ClusterRoleBinding", "records", group).await?;
    let member = token(&sandbox, "blog", "any").await?;
    set_record(&sandbox, "db.example", 1).await?;
    assert!(reviews()?.is_empty(), "one of our accounts was reviewed");

    once_granted(&channel, RECORDS, &member).await?.until(has_record("db.example")).await?;
    Selecting::open(&channel, RECORDS, RECORDS, Some(&ours)).await?;
    for (kinds, token, code, why) in [
        (RECORDS, Some(&*member), Code::PermissionDenied, "use Subscribe"),
        (&[Kind::ProxySecret], Some(&ours), Code::PermissionDenied, "ProxySecret"),
        (RECORDS, None, Code::Unauthenticated, "token"),
    ] {
        let status = Selecting::open(&channel, kinds, kinds, token).await.err().context("it was let in")?;
        assert!(status.code() == code && status.message().contains(why), "{status}");
    }
    let too_much = refusal(&channel, &[Kind::DnsRecords, Kind::Service, Kind::Node], &member).await?;
    assert_eq!(too_much.code(), Code::PermissionDenied);
    assert_eq!(
        too_much.message(),
        "system:serviceaccount:blog:any may not subscribe to Service, Node; it needs a ClusterRoleBinding to a \
         ClusterRole with the rule {apiGroups: [tailspan.io], resources: [streams], resourceNames: [Service, Node], \
         verbs: [watch]}"
    );
    assert_eq!(refusal(&channel, RECORDS, &local).await?.code(), Code::PermissionDenied);
    assert_eq!(refusal(&channel, &[Kind::Unspecified], &local).await?.code(), Code::InvalidArgument);
    assert!(!reviews()?.is_empty());

    once_granted(&channel, &[Kind::Service, Kind::Pod], &admin).await?.snapshot(2).await?;
    for closed in [Kind::ProxySecret, Kind::EgressConfig, Kind::ProxyClass, Kind::StatefulSet] {
        let status = refusal(&channel, &[Kind::Service, closed], &admin).await?;
        assert_eq!(status.code(), Code::PermissionDenied);
        assert!(
            status.message().starts_with(&format!("no RBAC rule can grant {}:", closed.name())),
            "{status}"
        );
    }
    sandbox.finish().await
}

#[tokio::test]
async fn a_revoked_grant_ends_its_streams_even_one_that_is_not_being_read() -> Result<()> {
    let sandbox = Sandbox::builder().services(&[]).start().await?;
    let watcher = secure_watcher(&sandbox)?.start().await?;
    let authorities = authorities(&sandbox).await?;
    let channel = connect_securely(&watcher, &authorities).await?;
    let narrow = Endpoint::from_shared(format!("https://{}", watcher.grpc_address()))?
        .tls_config(ClientTlsConfig::new().ca_certificate(Certificate::from_pem(&authorities)))?
        .initial_stream_window_size(65_535)
        .connect()
        .await?;
    add_role(&sandbox).await?;
    let kept = bound_token(&sandbox, "kept", "ClusterRoleBinding", "records").await?;
    let revoked = bound_token(&sandbox, "revoked", "ClusterRoleBinding", "records").await?;
    let mut kept = once_granted(&channel, RECORDS, &kept).await?;
    let reading = tokio::spawn(once_granted(&channel, RECORDS, &revoked).await?.end());
    let _stalled = once_granted(&narrow, RECORDS, &revoked).await?;
    // More than the connection's buffers hold.
    for name in (0..12).map(|number| format!("{number}.example")) {
        set_record(&sandbox, &name, 100_000).await?;
        kept.until(has_record(&name)).await?;
    }

    sandbox.kube.delete("ClusterRoleBinding", "revoked").await?;
    let end = reading.await??;
    assert!(end.code() == Code::PermissionDenied && end.message().contains("[DnsRecords]"), "{end}");
    eventually("the stalled subscription to be dropped", async || {
        let open = watcher.metric("tailspan_watcher_subscribers", &[]).await?;
        ensure!(open == 1.0, "{open} are open");
        Ok(())
    })
    .await?;
    set_record(&sandbox, "later.example", 1).await?;
    kept.until(has_record("later.example")).await?;
    sandbox.finish().await
}
