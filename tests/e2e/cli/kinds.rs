//! The read-only commands on Tailnets, Recorders, PeerRelays, ProxyGroupPolicies and the API server proxy's one Pod.

use anyhow::{Context, ensure};
use serde_json::json;
use tailspan_sandbox::egress::service;
use tailspan_sandbox::{Json, Result, Sandbox, Service, Tailnet, eventually};

use super::{ENDPOINTS, access, apply_example, blames, custom, is_ready, says, status_says};

#[tokio::test]
async fn a_tailnet_is_followed_from_its_absence_to_its_deletion() -> Result<()> {
    let sb = Sandbox::builder().env("TAILSPAN_TAILNET_CHECK_INTERVAL", "1s").start().await?;
    let doctor = format!("doctor {}", access(&sb));
    custom(&sb, "Connector", "office", json!({"exitNode": true, "tailnet": "lab", "tags": ["tag:lab"]}))
        .await?;
    blames(&sb, "connector/office", "Tailnet lab", "does not exist").await?;
    says(&sb, "explain tn/lab", &["does not exist, which holds up Connector office"]).await?;

    let lab = sb.connect_tailnet("lab", Tailnet::start().await?);
    lab.allow_tag("tag:lab");
    sb.kube.apply_json(&tailspan_sandbox::tailnets::resource("lab", &lab)).await?;
    blames(&sb, "tailnet/lab", "credentials", "lab-credentials does not exist").await?;
    blames(&sb, "connector/office", "Tailnet lab", "lab-credentials does not exist").await?;
    says(&sb, "status", &["Tailnet: the credential is accepted", "Tailnet lab: InvalidSecret"]).await?;
    says(&sb, &doctor, &["✗ Tailnets: Tailnet lab is not ready", "1 problem"]).await?;

    sb.apply_tailnet("lab", &lab).await?;
    custom(&sb, "ProxyGroup", "in", json!({"type": "ingress", "replicas": 1, "tailnet": "lab"})).await?;
    sb.kube.apply(ENDPOINTS).await?;
    sb.kube.apply(MEMBER).await?;
    assert!(is_ready(&sb, "connector/office").await?.contains("✓ Tailnet lab"));
    assert!(is_ready(&sb, "tailnet/lab").await?.contains("2 users: Connector office, ProxyGroup in"));
    assert!(is_ready(&sb, "ingress/web").await?.contains("(web.lab.ts.net), on Tailnet lab"));
    says(&sb, "trace tailnet/lab", &["provisioner", "reconcile Tailnet"]).await?;
    // Neither the tag nor the scope is needed on the default tailnet.
    sb.tailnet.set_scopes(&["auth_keys", "devices:core"]);
    says(&sb, &doctor, &["✓ Tailnets: Tailnet lab", "0 problems"]).await?;

    sb.node.block_logins(true);
    lab.delete_device(&lab.device("office-connector").context("it has no device")?.id);
    eventually("the lost device", async || {
        let (_, status) = sb.tailspan_json(&["status"]).await?;
        let lost = status["tailnets"][0]["lostDevices"].as_object().context("no Tailnet is listed")?;
        ensure!(lost.len() == 1 && status["tailnet"]["lostDevices"] == json!({}), "{status}");
        Ok(())
    })
    .await?;
    sb.node.block_logins(false);
    is_ready(&sb, "connector/office").await?;

    lab.set_outage(true);
    blames(&sb, "tailnet/lab", "credentials", "unreachable").await?;
    status_says(&sb, "Tailnet lab: TailnetUnavailable").await?;
    for user in ["connector/office", "ingress/web"] {
        assert!(is_ready(&sb, user).await?.contains("! Tailnet lab"));
    }
    sb.kube.delete("Tailnet", "lab").await?;
    blames(&sb, "tailnet/lab", "deletion", "it stays until").await?;
    sb.kube.delete("Connector", "office").await?;
    blames(&sb, "connector/office", "Tailnet lab", "is not ready").await?;
    sb.finish().await
}

#[tokio::test]
async fn a_broken_tailnet_is_not_held_against_a_canary() -> Result<()> {
    let sb = Sandbox::builder().env("TAILSPAN_TAILNET_CHECK_INTERVAL", "1s").start().await?;
    let lab = sb.add_tailnet("lab").await?;
    lab.rotate_client_secret();
    sb.kube.wait_condition("Tailnet", "lab", "TailnetReady", "False").await?;
    let canary =
        sb.add(Service::Provisioner)?.env("TAILSPAN_TRACK", "canary").env("TAILSPAN_CANARY_PERCENT", 100);
    canary.start().await?;
    says(&sb, "canary provisioner", &["Owns      1 of 1 object: Tailnet lab"]).await?;

    for (name, tailnet) in [("a", "lab"), ("b", "lab"), ("c", "lab"), ("d", ""), ("e", ""), ("f", "")] {
        custom(&sb, "Connector", name, json!({"exitNode": true, "tailnet": tailnet})).await?;
    }
    blames(&sb, "connector/c", "Tailnet lab", "is not ready").await?;
    let report = eventually("three finished changes, beside many refused calls", async || {
        let blocked = canary.metric("tailspan_reconciles_total", &["result=\"blocked\""]).await?;
        let (_, report) = sb.tailspan_json(&["canary", "provisioner"]).await?;
        ensure!(blocked >= 9.0 && report["candidate"]["finished"] == 3, "{blocked} were blocked: {report}");
        Ok(report)
    })
    .await?;
    assert_eq!(report["brokenTailnets"], json!(["Tailnet lab (InvalidOAuth)"]));
    assert_eq!([&report["candidate"]["changes"], &report["candidate"]["withErrors"]], [3, 0], "{report}");
    // How long the other three took depends on the machine, and stable has done nothing to compare them with.
    let reasons = report.items_at("/reasons");
    assert!(reasons.iter().all(|it| it.as_str().is_some_and(|it| it.contains("slow"))), "{report}");
    sb.finish().await
}

#[tokio::test]
async fn the_examples_of_recorders_relays_policies_and_the_api_server_are_explained() -> Result<()> {
    let sb = Sandbox::builder().env("TAILSPAN_FORWARDER_IMAGE", "forwarder").start().await?;
    sb.tailnet.allow_every_tag();
    sb.seed_operator("operator", "tailscale-operator").await?;
    sb.node.hold_load_balancers(true);
    sb.kube.apply_json(&service("shop/old", "other", "100.64.0.9", &[80])).await?;
    for file in [
        "recorder/local",
        "peer-relay/relay",
        "peer-relay/aws",
        "group-policy/policy",
        "standalone/api-server",
    ] {
        apply_example(&sb, &format!("{file}.yaml")).await?;
    }
    custom(&sb, "Recorder", "typo", json!({"enableUI": true, "replica": 1})).await?;

    blames(&sb, "recorder/typo", "manifest", "spec.replica").await?;
    let text = is_ready(&sb, "rec/recorder").await?;
    assert!(text.contains("URL: https://recorder-0.") && text.contains("recordings end with it"), "{text}");
    sb.kube.patch("Recorder", "recorder", json!({"spec": {"newer": true}})).await?;
    says(&sb, "explain recorder/recorder", &["is ready, with 1 warning", "spec.newer"]).await?;

    blames(&sb, "peerrelay/relay", "Service peerrelay-relay-0", "no public address").await?;
    sb.node.hold_load_balancers(false);
    assert_eq!(is_ready(&sb, "pr/relay").await?.matches("(UDP 41641)").count(), 2);
    is_ready(&sb, "pr/fixed").await?;

    let text = is_ready(&sb, "pgp/groups -n shop").await?;
    for words in
        ["ts-ingress-shop and ts-egress-shop", "only egress for egress", "cannot be edited: Service shop/old"]
    {
        assert!(text.contains(words), "{text}");
    }
    assert!(!text.contains("Trace  none"), "{text}");
    says(&sb, "explain service/old -n shop", &["! ProxyGroupPolicy"]).await?;

    let text = is_ready(&sb, "pg/kube-apiserver").await?;
    assert!(
        text.contains("URL: https://tailscale-operator.") && !text.contains("Tailscale Service"),
        "{text}"
    );
    println!("{}", sb.tailspan("status").await?.1);
    let (_, status) = sb.tailspan_json(&["status", "--tag", "k8s-operator"]).await?;
    assert_eq!(Vec::from_iter(status.items_at("/objects").iter().map(|it| &it["name"])), ["kube-apiserver"]);

    sb.replica(Service::Provisioner)?.stop().await?;
    sb.kube.delete("ValidatingAdmissionPolicyBinding", "ts-egress-shop").await?;
    blames(&sb, "pgp/groups -n shop", "admission policies and bindings", "is down").await?;
    sb.finish().await
}

const MEMBER: &str = "
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {namespace: default, name: web, annotations: {tailscale.com/proxy-group: in}}
spec:
  ingressClassName: tailscale
  tls: [{hosts: [web]}]
  defaultBackend: {service: {name: kubernetes, port: {number: 443}}}
";
