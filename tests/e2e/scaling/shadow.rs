use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tailspan_sandbox::{Json, Replica, Sandbox, Service, consistently, egress, eventually};

use super::{QUIET, expose, exposed, leases, names, wait_metric};

const DIFFERENCES: &str = "tailspan_shadow_differences_total";

fn shadow(sandbox: &Sandbox, service: Service) -> Result<Replica> {
    Ok(sandbox.add(service)?.env("TAILSPAN_SHADOW", true))
}

/// A shadow tries its credential, and makes no other call.
fn assert_only_logged_in(sandbox: &Sandbox, earlier_calls: usize) {
    let calls = sandbox.tailnet.calls().split_off(earlier_calls);
    assert!(!calls.is_empty() && calls.iter().all(|call| call.path.ends_with("/oauth/token")), "{calls:?}");
}

#[tokio::test]
async fn shadows_of_the_same_version_beside_settled_services_report_nothing() -> Result<()> {
    let sandbox = Sandbox::start().await?;
    let target = sandbox.tailnet.add_peer("db", &["100.64.0.9"])?;
    sandbox.kube.apply_json(&egress::dns_config()).await?;
    sandbox.egress_group("out", 2).await?;
    sandbox.egress_service("shop/db", "out", &target, &[5432]).await?;
    expose(&sandbox, &names("web", 1)).await?;
    let (mark, calls) = (sandbox.audit.settle_with_node(QUIET).await?, sandbox.tailnet.calls().len());

    let mut shadows = Vec::new();
    for service in Service::CONSUMERS {
        shadows.push(shadow(&sandbox, service)?.start().await?);
        assert_eq!(leases(&sandbox, service).await?.len(), 1);
    }
    consistently(Duration::from_secs(5), "no difference", async || {
        for shadow in &shadows {
            ensure!(shadow.metric(DIFFERENCES, &[]).await? == 0.0, "{}", shadow.log());
        }
        Ok(())
    })
    .await?;
    for shadow in &shadows {
        assert!(shadow.metric("tailspan_reconciles_total", &[r#"track="shadow""#]).await? > 0.0);
    }
    assert!(sandbox.audit.writes(mark)?.is_empty());
    assert_only_logged_in(&sandbox, calls);
    sandbox.finish().await
}

#[tokio::test]
async fn a_shadow_names_the_field_that_it_would_change_and_touches_nothing() -> Result<()> {
    let sandbox = Sandbox::builder().services(&[Service::Watcher, Service::Provisioner]).start().await?;
    expose(&sandbox, &names("web", 1)).await?;
    let proxy = sandbox.kube.wait_child("StatefulSet", "shop/web-0").await?;
    let (mark, calls) = (sandbox.audit.settle_with_node(QUIET).await?, sandbox.tailnet.calls().len());

    // A new image alone would first join the queue for its turn.
    let shadow = shadow(&sandbox, Service::Provisioner)?.env("PROXY_PRIORITY_CLASS_NAME", "high");
    shadow.env("PROXY_IMAGE", "example.test/proxy:next").start().await?;
    let line: Value =
        serde_json::from_str(&shadow.wait_log("spec.template.spec.containers[0].image").await?)?;
    assert!(
        line.str_at("/write").contains(proxy.name()) && line.str_at("/planned").contains("proxy:next"),
        "{line}"
    );
    assert!(line.str_at("/live").contains(proxy.str_at("/spec/template/spec/containers/0/image")), "{line}");
    wait_metric(&shadow, "tailspan_shadow_keys_differing", 1).await?;
    assert!(
        shadow.metric(DIFFERENCES, &[r#"resource="statefulsets""#, r#"field="spec.template""#]).await? > 0.0
    );

    // Even with nobody else to do the work.
    sandbox.replica(Service::Provisioner)?.stop().await?;
    sandbox.kube.apply_json(&exposed("new")).await?;
    wait_metric(&shadow, "tailspan_shadow_keys_differing", 2).await?;
    assert!(sandbox.audit.writes(mark)?.is_empty());
    assert_only_logged_in(&sandbox, calls);
    sandbox.finish().await
}

#[tokio::test]
async fn a_shadow_with_the_wrong_tags_says_so_of_each_kind_that_stable_creates_beside_it() -> Result<()> {
    let sandbox = Sandbox::builder().services(&[Service::Watcher, Service::Provisioner]).start().await?;
    let shadow = shadow(&sandbox, Service::Provisioner)?.env("PROXY_TAGS", "tag:wrong");
    // It needs no credential to be ready and to compare.
    shadow.env("CLIENT_SECRET_FILE", "/absent").start().await?;
    let spec = json!({"exitNode": true});
    let connector = json!({"apiVersion": "tailscale.com/v1alpha1", "kind": "Connector", "metadata": {"name": "exit"}, "spec": spec});
    for object in [connector, egress::group("out", 2), exposed("web")] {
        sandbox.kube.apply_json(&object).await?;
    }
    eventually("a difference for each", async || {
        let (status, found) = sandbox.tailspan_json(&["canary", "provisioner"]).await?;
        let differences = found.items_at("/differences");
        let objects = Vec::from_iter(differences.iter().map(|it| it.str_at("/object")));
        ensure!(
            status == 1
                && objects == ["Connector exit", "ProxyGroup out", "ProxyGroup out", "Service shop/web"],
            "{found:#}"
        );
        ensure!(
            differences.iter().all(|it| it["stable"] == "tag:k8s" && it["candidate"] == "tag:wrong"),
            "{found:#}"
        );
        ensure!(found["compared"]["tailnetCalls"] == 4, "{found:#}");
        Ok(())
    })
    .await?;
    println!("{}", sandbox.tailspan("canary provisioner").await?.1);
    assert!(shadow.wait_log("shadow difference").await?.contains("mint an auth key"));
    wait_metric(&shadow, "tailspan_objects_differing", 3).await?;
    sandbox.finish().await
}
