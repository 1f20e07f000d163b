//! `tailspan uninstall`, against the running services.

use anyhow::ensure;
use reqwest::Method;
use serde_json::{Value, json};
use tailspan_resources::names::{ACME_ACCOUNTS, TAILNET_STATUS};
use tailspan_sandbox::{Json, Result, Sandbox, Service, Tailnet, eventually};

use crate::migrate::tailspan;

const PARENTS: &str = "
apiVersion: v1
kind: Service
metadata: {name: exposed, namespace: shop, annotations: {tailscale.com/expose: 'true', tailspan.io/keep-device: 'true'}}
spec: {ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: balanced, namespace: shop}
spec: {type: LoadBalancer, loadBalancerClass: tailscale, ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web, namespace: shop}
spec: {ingressClassName: tailscale, defaultBackend: {service: {name: exposed, port: {number: 80}}}}
---
apiVersion: tailscale.com/v1alpha1
kind: Connector
metadata: {name: router, annotations: {tailspan.io/keep-device: 'true'}}
spec: {exitNode: true}
---
apiVersion: tailscale.com/v1alpha1
kind: ProxyGroup
metadata: {name: socks, annotations: {tailspan.io/outbound-proxy: 'true', tailspan.io/allow-namespaces: shop}}
spec: {type: egress, replicas: 1}
---
apiVersion: tailscale.com/v1alpha1
kind: ProxyClass
metadata: {name: plain}
spec: {}
---
apiVersion: tailscale.com/v1alpha1
kind: ProxyGroup
metadata: {name: in}
spec: {type: ingress, replicas: 1}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: shared, namespace: shop, annotations: {tailscale.com/proxy-group: in}}
spec: {ingressClassName: tailscale, defaultBackend: {service: {name: exposed, port: {number: 80}}}}
---
apiVersion: tailscale.com/v1alpha1
kind: ProxyGroup
metadata: {name: api}
spec: {type: kube-apiserver, replicas: 1, kubeAPIServer: {mode: noauth}}
---
apiVersion: tailscale.com/v1alpha1
kind: ProxyGroup
metadata: {name: own, annotations: {tailspan.io/operator-hostname: tailscale-operator}}
spec: {type: kube-apiserver, kubeAPIServer: {mode: noauth}}
---
{apiVersion: tailscale.com/v1alpha1, kind: Recorder, metadata: {name: audit}, spec: {enableUI: true, tailnet: lab}}
---
apiVersion: tailscale.com/v1alpha1
kind: PeerRelay
metadata: {name: relay, annotations: {tailspan.io/keep-device: 'true'}}
spec: {replicas: 1, tailnet: lab}
---
apiVersion: v1
kind: Secret
metadata:
  name: tailscale-acme-accounts
  namespace: tailscale
  labels: {tailscale.com/managed: 'true'}
  finalizers: [tailscale.com/acme-account-protection]
";
/// It forbids the groups that the namespace already uses.
const POLICY: &str = "{apiVersion: tailscale.com/v1alpha1, kind: ProxyGroupPolicy, metadata: {name: none, namespace: shop}, spec: {}}";
/// Those on the default tailnet, but for the Tailscale operator's own.
const DEVICES: usize = 9;
const LAB_DEVICES: usize = 2;
const CUSTOM: [&str; 7] =
    ["Connector", "ProxyGroup", "ProxyClass", "DNSConfig", "Recorder", "PeerRelay", "Tailnet"];
const CHILDREN: &str = "tailscale.com/managed";

async fn in_full_use() -> Result<(Sandbox, Tailnet)> {
    let sandbox = Sandbox::builder().env("TAILSPAN_FORWARDER_IMAGE", "forwarder").start().await?;
    sandbox.tailnet.allow_tag("tag:k8s-operator");
    sandbox.seed_operator("operator", "tailscale-operator").await?;
    let lab = sandbox.add_tailnet("lab").await?;
    let target = sandbox.tailnet.add_peer("db", &["100.64.0.9"])?;
    sandbox.dns_config().await?;
    sandbox.egress_group("out", 1).await?;
    sandbox.egress_service("shop/db", "out", &target, &[5432]).await?;
    sandbox.kube.apply(PARENTS).await?;
    eventually("every proxy to log in", async || {
        let secrets = sandbox.kube.list("Secret", CHILDREN).await?;
        let is_named = |it: &&Value| {
            it.data("device_fqdn").is_some()
                || it["metadata"]["annotations"]["tailspan.io/device"].is_string()
        };
        ensure!(secrets.iter().filter(is_named).count() == DEVICES + LAB_DEVICES + 1);
        ensure!(sandbox.tailnet.services().len() == 2, "a Tailscale Service is missing");
        Ok(())
    })
    .await?;
    sandbox.kube.apply(POLICY).await?;
    eventually("the policy to deny", async || {
        let path = sandbox.kube.path("Ingress", "shop/shared").await? + "?dryRun=All";
        let edit = json!({"spec": {"ingressClassName": "other"}});
        let answer = sandbox.kube.send(Method::PATCH, &path, "application/merge-patch+json", &edit).await;
        ensure!(answer.is_err_and(|error| format!("{error:#}").contains("ts-ingress-shop")));
        Ok(())
    })
    .await?;
    Ok((sandbox, lab))
}

async fn with_finalizers(sandbox: &Sandbox, kinds: &[&str]) -> Result<Vec<String>> {
    let mut held = Vec::new();
    for kind in kinds {
        let is_held = |object: &&Value| !object.items_at("/metadata/finalizers").is_empty();
        held.extend(sandbox.kube.list(kind, "").await?.iter().filter(is_held).map(Json::id));
    }
    Ok(held)
}

/// Here the services are processes, which the command cannot scale down.
async fn stop_services(sandbox: &Sandbox) -> Result<()> {
    for service in Service::CONSUMERS {
        sandbox.replica(service)?.stop().await?;
    }
    Ok(())
}

#[tokio::test]
async fn keeping_the_proxies_leaves_every_device_and_no_finalizer() -> Result<()> {
    let (sandbox, lab) = in_full_use().await?;
    let kinds = [&["Service", "Ingress", "Secret"], &CUSTOM[..]].concat();
    let pods = async || -> Result<Vec<_>> {
        Ok(sandbox.kube.list("Pod", CHILDREN).await?.iter().map(|pod| pod.uid().to_owned()).collect())
    };
    let before = pods().await?;

    let early = tailspan(&sandbox, "uninstall --keep-proxies --apply --timeout 1s", 2).await?;
    assert!(early.contains("waiting for tailspan-dns"), "{early}");
    stop_services(&sandbox).await?;
    tailspan(&sandbox, "uninstall --keep-proxies", 0).await?;
    assert!(with_finalizers(&sandbox, &kinds).await?.len() >= 12);

    tailspan(&sandbox, "uninstall --keep-proxies --apply", 0).await?;
    assert_eq!(with_finalizers(&sandbox, &kinds).await?, [""; 0]);
    assert!(tailspan(&sandbox, "uninstall --keep-proxies --apply", 0).await?.contains("nothing to change"));
    sandbox.kube.delete("Namespace", "shop").await?;
    sandbox.kube.wait_gone("Namespace", "shop").await?;
    assert_eq!(pods().await?, before);
    assert!(sandbox.tailnet.deleted_devices().is_empty() && lab.deleted_devices().is_empty());
    sandbox.finish().await
}

#[tokio::test]
async fn removing_everything_needs_confirming_and_leaves_only_the_users_objects() -> Result<()> {
    let (sandbox, lab) = in_full_use().await?;
    assert!(tailspan(&sandbox, "uninstall --apply", 2).await?.contains("--keep-proxies"));
    for unconfirmed in ["uninstall --everything --apply", "uninstall --everything --apply --confirm shop"] {
        assert!(tailspan(&sandbox, unconfirmed, 2).await?.contains("--confirm tailscale"));
    }
    let listed = tailspan(&sandbox, "uninstall --everything", 0).await?;
    assert_eq!(listed.matches("will be deleted").count(), DEVICES + LAB_DEVICES, "{listed}");
    assert_eq!(listed.matches("through Tailnet lab.").count(), LAB_DEVICES, "{listed}");
    assert!(listed.contains("tailscale-operator.sandbox.ts.net is the Tailscale operator's own"), "{listed}");
    assert_eq!(sandbox.kube.get("Service", "shop/balanced").await?["spec"]["type"], "LoadBalancer");

    let stop_when_done = async {
        eventually("the clean-up", async || {
            for kind in
                ["Secret", "StatefulSet", "Service", "Role", "ServiceAccount", "EndpointSlice", "ConfigMap"]
            {
                let left = sandbox.kube.list(kind, CHILDREN).await?;
                let is_for_the_command =
                    |it: &Value| it.name().starts_with(TAILNET_STATUS) || it.name() == ACME_ACCOUNTS;
                ensure!(left.iter().all(is_for_the_command), "a {kind} is left");
            }
            let held = with_finalizers(&sandbox, &CUSTOM).await?;
            ensure!(held.is_empty(), "{held:?}");
            Ok(())
        })
        .await?;
        stop_services(&sandbox).await
    };
    tokio::try_join!(
        tailspan(&sandbox, "uninstall --everything --apply --confirm tailscale", 0),
        stop_when_done
    )?;

    assert_eq!(sandbox.tailnet.deleted_devices().len(), DEVICES);
    assert!(sandbox.tailnet.services().is_empty());
    assert!(sandbox.tailnet.devices().iter().any(|device| device.hostname == "tailscale-operator"));
    assert_eq!((lab.deleted_devices().len(), lab.devices().len()), (LAB_DEVICES, 0));
    for kind in ["ConfigMap", "Secret", "NetworkPolicy"] {
        assert_eq!(sandbox.kube.list(kind, CHILDREN).await?, [""; 0]);
    }
    for kind in ["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"] {
        assert_eq!(sandbox.kube.list(kind, "").await?, [""; 0]);
    }
    assert_eq!(with_finalizers(&sandbox, &["Service", "Ingress"]).await?, [""; 0]);
    sandbox.kube.wait_gone("CustomResourceDefinition", "proxygroups.tailscale.com").await?;
    assert_eq!(sandbox.kube.get("Service", "shop/balanced").await?["spec"]["type"], "ClusterIP");
    assert_eq!(
        sandbox.kube.get("Ingress", "shop/web").await?["spec"]["ingressClassName"],
        "tailspan-uninstalled"
    );
    sandbox.finish().await
}
