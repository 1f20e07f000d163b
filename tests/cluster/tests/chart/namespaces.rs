//! Namespaces that leave `watchNamespaces`, are deleted, or cannot be read.

use anyhow::{Result, ensure};
use serde_json::json;
use tailspan_sandbox::{Json, Sandbox, Service, egress, eventually};

use crate::{held, hooks, install, spawn_services, standalone};

const UNREADABLE: &str = "tailspan_watcher_unreadable_namespaces";

async fn assert_proxies_stay(sandbox: &Sandbox, namespace: &str) -> Result<()> {
    assert!(!sandbox.kube.wait_child("StatefulSet", &format!("{namespace}/alone")).await?.is_terminating());
    assert!(!sandbox.kube.wait_child("Service", &format!("{namespace}/db")).await?.is_terminating());
    assert!(sandbox.egress_config("out").await?.get(format!("{namespace}-db")).is_some());
    Ok(())
}

#[tokio::test]
async fn a_namespace_that_is_no_longer_watched_keeps_its_proxies_and_loses_its_finalizers() -> Result<()> {
    let (sandbox, helm) = install("{}").await?;
    let (kube, replicas) = (&sandbox.kube, spawn_services(&sandbox, "").await?);
    let target = sandbox.tailnet.add_peer("db", &["100.64.0.9"])?;
    sandbox.egress_group("out", 1).await?;
    kube.apply_json(&egress::dns_config()).await?;
    for id in ["my-shop/db", "blog/db", "dropped/db"] {
        sandbox.egress_service(id, "out", &target, &[5432]).await?;
    }
    standalone(&sandbox, "dropped/alone", &target).await?;

    // The services still run with the old list, as they may while they roll.
    hooks::run(&sandbox, helm.run("upgrade", "watchNamespaces: [my-shop, blog]", &[])).await?;
    let held = held(&sandbox).await?;
    assert!(
        held.contains(&"blog/db".into()) && !held.iter().any(|id| id.starts_with("dropped/")),
        "{held:?}"
    );
    for replica in &replicas {
        replica.env("TAILSPAN_WATCH_NAMESPACES", "my-shop, blog").restart().await?;
    }
    kube.apply_json(&egress::service("dropped/late", "out", &target, &[80])).await?;
    kube.delete("Service", "my-shop/db").await?;
    kube.wait_gone("Service", "my-shop/db").await?;
    sandbox.egress_service("blog/cache", "out", &target, &[6379]).await?;

    let entries = sandbox.egress_config("out").await?;
    assert_eq!(Vec::from_iter(entries.as_object().unwrap().keys()), ["blog-cache", "blog-db", "dropped-db"]);
    assert_proxies_stay(&sandbox, "dropped").await?;
    assert!(sandbox.tailnet.deleted_devices().is_empty());
    sandbox.finish().await
}

#[tokio::test]
async fn a_namespace_that_is_deleted_or_unreadable_holds_up_neither_itself_nor_the_others() -> Result<()> {
    const WATCHED: &str = "default,doomed,locked";
    let (sandbox, helm) = install("{}").await?;
    let kube = &sandbox.kube;
    for name in ["doomed", "locked"] {
        kube.create(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})).await?;
    }
    hooks::run(&sandbox, helm.run("upgrade", &format!("watchNamespaces: [{WATCHED}]"), &[])).await?;
    spawn_services(&sandbox, WATCHED).await?;
    let (watcher, provisioner) = (sandbox.replica(Service::Watcher)?, sandbox.replica(Service::Provisioner)?);
    let target = sandbox.tailnet.add_peer("db", &["100.64.0.9"])?;
    sandbox.egress_group("out", 1).await?;
    sandbox.egress_service("locked/db", "out", &target, &[80]).await?;
    for id in ["doomed/alone", "locked/alone"] {
        standalone(&sandbox, id, &target).await?;
    }

    // The rights wait for a provisioner that is slower than the namespace controller.
    provisioner.stop().await?;
    kube.delete("Namespace", "doomed").await?;
    kube.wait_condition("Namespace", "doomed", "NamespaceFinalizersRemaining", "True").await?;
    provisioner.start().await?;
    kube.wait_gone("Namespace", "doomed").await?;
    assert_eq!(sandbox.tailnet.deleted_devices().len(), 1);

    // The consumers have seen the objects in `locked`, and the next snapshot lacks them.
    let mut binding = kube.get("RoleBinding", "locked/tailspan-watcher").await?;
    kube.delete("RoleBinding", &binding.id()).await?;
    let mark = sandbox.audit.mark()?;
    watcher.restart().await?;
    assert_eq!(watcher.metric(UNREADABLE, &[r#"resource="services""#]).await?, 2.0);
    sandbox.egress_service("default/served", "out", &target, &[80]).await?;
    standalone(&sandbox, "default/alone", &target).await?;
    assert_proxies_stay(&sandbox, "locked").await?;
    let touched = sandbox.audit.requests(mark, |request| {
        request.namespace == "locked" && request.service().is_some_and(|it| it != Service::Watcher)
    })?;
    assert!(touched.is_empty(), "{touched:?}");

    kube.delete("Service", "locked/alone").await?;
    binding["metadata"] = json!({"name": binding.name(), "namespace": "locked"});
    kube.create(&binding).await?;
    kube.wait_gone("Service", "locked/alone").await?;
    eventually("only the deleted namespace to be unreadable", async || {
        // Once for each of the four resources that are watched by namespace.
        ensure!(watcher.metric(UNREADABLE, &[]).await? == 4.0);
        Ok(())
    })
    .await?;
    sandbox.finish().await
}
