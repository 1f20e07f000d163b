//! What the provisioner does for proxies that already run.

use jiff::{SignedDuration, Timestamp};
use tailspan_sandbox::Service::{Provisioner, Watcher};

use super::*;

#[tokio::test]
async fn running_proxies_are_looked_after() -> Result<()> {
    let sandbox = Sandbox::builder().services(&[Watcher, Provisioner]).dual_stack(true).start().await?;
    a_new_credential_is_tried_at_once(&sandbox).await?;
    an_egress_proxy_is_found_only_in_its_targets_family(&sandbox).await?;
    children_get_their_labels_back(&sandbox).await?;
    a_renewed_certificate_replaces_every_pod_but_the_first(&sandbox).await?;
    sandbox.finish().await
}

async fn a_new_credential_is_tried_at_once(sandbox: &Sandbox) -> Result<()> {
    let says = async |reason: &str| {
        sandbox
            .kube
            .wait_for("ConfigMap", "tailspan-tailnet", |status| status["data"]["reason"] == reason)
            .await
    };
    says("Accepted").await?;
    for (secret, reason) in
        [("wrong".to_owned(), "BadCredential"), (sandbox.tailnet.client_secret(), "Accepted")]
    {
        sandbox.write_file("client_secret", secret)?;
        says(reason).await?;
    }
    Ok(())
}

async fn an_egress_proxy_is_found_only_in_its_targets_family(sandbox: &Sandbox) -> Result<()> {
    for (address, family) in [("100.64.0.9", "IPv4"), ("fd7a:115c:a1e0::9", "IPv6")] {
        sandbox.kube.apply_json(&external("shop/db", &[("tailnet-ip", address)])).await?;
        let headless = sandbox.kube.wait_child("Service", "shop/db").await?;
        sandbox
            .kube
            .wait_for("Service", headless.name(), |it| it["spec"]["ipFamilies"] == json!([family]))
            .await?;
    }
    Ok(())
}

async fn children_get_their_labels_back(sandbox: &Sandbox) -> Result<()> {
    let kube = &sandbox.kube;
    kube.apply_json(&exposed("shop/web", &[])).await?;
    kube.wait_condition("Service", "shop/web", READY, "True").await?;
    let pod = wait_pod(sandbox, "shop/web", |_| true).await?;
    for kind in ["Secret", "StatefulSet", "Service", "ConfigMap"] {
        let child = kube.wait_child(kind, "shop/web").await?;
        kube.patch(kind, child.name(), json!({"metadata": {"labels": null}})).await?;
        assert_eq!(kube.wait_child(kind, "shop/web").await?.uid(), child.uid());
    }
    assert_eq!(kube.get("Pod", pod.name()).await?.uid(), pod.uid());
    Ok(())
}

async fn a_renewed_certificate_replaces_every_pod_but_the_first(sandbox: &Sandbox) -> Result<()> {
    const DOMAIN: &str = "site.sandbox.ts.net";
    let kube = &sandbox.kube;
    kube.apply_json(&custom("ProxyGroup", "in", json!({"type": "ingress"}))).await?;
    let spec = json!({"tls": [{"hosts": ["site"]}], "defaultBackend": backend("web")});
    kube.apply_json(&ingress("shop/site", &[("proxy-group", "in")], spec)).await?;
    let notes = |pod: &Value| pod.annotation("tailspan.io/certificate-copies").contains(DOMAIN);
    kube.wait_for("Pod", "in-1", notes).await?;

    // This Pod starts while the certificate has ten days left.
    let in_days = |days: i64| Timestamp::now() + SignedDuration::from_hours(24 * days);
    sandbox.set_certificate(DOMAIN, in_days(10)).await?;
    let earlier = kube.get("Pod", "in-1").await?;
    kube.delete("Pod", "in-1").await?;
    let reader = kube.wait_for("Pod", "in-1", |pod| pod.uid() != earlier.uid() && notes(pod)).await?;
    let first = kube.get("Pod", "in-0").await?;

    sandbox.set_certificate(DOMAIN, in_days(90)).await?;
    kube.wait_for("Pod", "in-1", |pod| pod.uid() != reader.uid() && notes(pod)).await?;
    assert_eq!(kube.get("Pod", "in-0").await?.uid(), first.uid());
    Ok(())
}
