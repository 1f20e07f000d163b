//! The sandbox is strict enough to judge the services. None of them runs here.

use anyhow::{Context, ensure};
use base64::prelude::*;
use serde_json::{Value, json};
use tailspan_sandbox::tailnet::CLIENT_ID;
use tailspan_sandbox::{Json, Result, Sandbox, Tailnet, consistently, eventually};

const PROXY: &str = "
apiVersion: v1
kind: ServiceAccount
metadata: {name: out, namespace: tailscale}
---
apiVersion: v1
kind: Secret
metadata: {name: out-0, namespace: tailscale}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: out-egress-config, namespace: tailscale}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: out, namespace: tailscale}
spec:
  selector: {matchLabels: {app: out}}
  template:
    metadata: {labels: {app: out}}
    spec:
      serviceAccountName: out
      readinessGates: [{conditionType: example.com/gate}]
      volumes:
      - {name: config, secret: {secretName: out-0-config, optional: true}}
      - {name: egress, configMap: {name: out-egress-config}}
      containers:
      - name: tailscale
        image: tailscale/tailscale
        securityContext: {privileged: true}
        volumeMounts:
        - {name: config, mountPath: /etc/tsconfig/out-0}
        - {name: egress, mountPath: /etc/proxies}
        env:
        - {name: TS_USERSPACE, value: 'false'}
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: POD_IPS, valueFrom: {fieldRef: {fieldPath: status.podIPs}}}
        - {name: TS_KUBE_SECRET, value: $(POD_NAME)}
        - {name: TS_EXPERIMENTAL_VERSIONED_CONFIG_DIR, value: /etc/tsconfig/$(POD_NAME)}
        - {name: TS_EGRESS_PROXIES_CONFIG_PATH, value: /etc/proxies}
";

const RIGHTS: &str = "
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: out, namespace: tailscale}
rules: [{apiGroups: [''], resources: [secrets], resourceNames: [out-0], verbs: [get, update, patch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: out, namespace: tailscale}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: out}
subjects: [{kind: ServiceAccount, name: out, namespace: tailscale}]
";

async fn mint(tailnet: &Tailnet, secret: &str, tag: &str) -> Result<String> {
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?;
    let api = format!("{}/api/v2", tailnet.url());
    let form = [("client_id", CLIENT_ID), ("client_secret", secret)];
    let token = http.post(format!("{api}/oauth/token")).form(&form).send().await?;
    let token: Value = token.error_for_status()?.json().await?;
    let request = json!({"capabilities": {"devices": {"create": {"tags": [tag]}}}});
    let key = http.post(format!("{api}/tailnet/-/keys")).bearer_auth(token.str_at("/access_token"));
    let key: Value = key.json(&request).send().await?.error_for_status()?.json().await?;
    Ok(key.str_at("/key").to_owned())
}

async fn configure(sandbox: &Sandbox, key: &str) -> Result<()> {
    let config =
        json!({"Version": "alpha0", "ServerURL": sandbox.tailnet.url(), "AuthKey": key, "Hostname": "out"});
    let secret = json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "out-0-config", "namespace": "tailscale"},
        "stringData": {"cap-106.hujson": config.to_string()},
    });
    sandbox.kube.apply_json(&secret).await.map(drop)
}

async fn forward(sandbox: &Sandbox, protocol: &str) -> Result<()> {
    let ports = json!([{"protocol": protocol, "matchPort": 10000, "targetPort": 80}]);
    let file = json!({"a": {"tailnetTarget": {"ip": "100.64.0.9"}, "ports": ports}}).to_string();
    let patch = json!({"binaryData": {"egress-services": BASE64_STANDARD.encode(file)}});
    sandbox.kube.patch("ConfigMap", "out-egress-config", patch).await.map(drop)
}

async fn refresh_volumes(sandbox: &Sandbox, value: &str) -> Result<()> {
    sandbox.kube.annotate("Pod", "out-0", "refresh", Some(value)).await.map(drop)
}

async fn wait_crash(sandbox: &Sandbox, text: &str) -> Result<()> {
    let crashed =
        async || sandbox.node.crashes().into_iter().find(|c| c.reason.contains(text)).context("none");
    eventually(&format!("a crash over {text}"), crashed).await.map(drop)
}

#[tokio::test]
async fn the_tailnet_refuses_wrong_credentials_foreign_tags_and_missing_scopes() -> Result<()> {
    let tailnet = Tailnet::start().await?;
    let secret = tailnet.client_secret();
    let refusal =
        |result: Result<String>| result.unwrap_err().downcast::<reqwest::Error>().unwrap().status().unwrap();

    assert_eq!(refusal(mint(&tailnet, &format!("{secret}\n"), "tag:k8s").await), 401);
    assert_eq!(refusal(mint(&tailnet, &secret, "tag:other").await), 400);
    let key = mint(&tailnet, &secret, "tag:k8s").await?;
    assert!(tailnet.secrets().contains(&key));
    tailnet.set_scopes(&["devices:core"]);
    assert_eq!(refusal(mint(&tailnet, &secret, "tag:k8s").await), 403);
    Ok(())
}

#[tokio::test]
async fn a_simulated_proxy_needs_what_the_real_one_needs() -> Result<()> {
    let sandbox = Sandbox::builder().services(&[]).dual_stack(true).start().await?;
    let (kube, tailnet) = (&sandbox.kube, &sandbox.tailnet);
    tailnet.add_peer("out", &["100.64.0.9"])?;

    // A config, and only then rights to its Secret.
    kube.apply(PROXY).await?;
    wait_crash(&sandbox, "no usable file").await?;
    configure(&sandbox, "not-a-key").await?;
    wait_crash(&sandbox, "may not get").await?;
    kube.apply(RIGHTS).await?;

    // A good key. The name is taken, so it gets a suffix.
    kube.wait_for("Secret", "out-0", |s| s.data("reissue_authkey").as_deref() == Some("not-a-key")).await?;
    let key = mint(tailnet, &tailnet.client_secret(), "tag:k8s").await?;
    configure(&sandbox, &key).await?;
    refresh_volumes(&sandbox, "1").await?;
    let state = kube.wait_for("Secret", "out-0", |s| s.data("device_fqdn").is_some()).await?;
    assert_eq!(state.data("device_fqdn").unwrap(), "out-1.sandbox.ts.net.");
    assert_eq!(state.data("reissue_authkey"), None);
    assert!(!tailnet.keys()[0].is_usable());

    // Its readiness gate.
    kube.wait_condition("Pod", "out-0", "Ready", "ReadinessGatesNotReady").await?;
    let mut conditions = kube.get("Pod", "out-0").await?.items_at("/status/conditions").to_vec();
    conditions.push(json!({"type": "example.com/gate", "status": "True"}));
    kube.patch_status("Pod", "out-0", json!({"status": {"conditions": conditions}})).await?;
    let pod = kube.wait_condition("Pod", "out-0", "Ready", "True").await?;

    // A change to its Pod, before it sees a changed file.
    forward(&sandbox, "TCP").await?;
    consistently(std::time::Duration::from_secs(1), "no report without a change to the Pod", async || {
        ensure!(sandbox.node.reports().is_empty());
        Ok(())
    })
    .await?;
    refresh_volumes(&sandbox, "2").await?;
    let state = kube.wait_for("Secret", "out-0", |s| s.data("egress-services").is_some()).await?;
    let report = state.json_data("egress-services");
    assert_eq!(report["podIPv6"], pod["status"]["podIPs"][1]["ip"]);
    assert_eq!(report["services"]["a"]["tailnetTargetIPs"], json!(["100.64.0.9"]));

    // A config that it can apply. The node outlives the API server.
    sandbox.control_plane.restart_api_server().await?;
    forward(&sandbox, "SCTP").await?;
    refresh_volumes(&sandbox, "3").await?;
    wait_crash(&sandbox, "SCTP").await?;

    // A leaked key fails any test.
    sandbox.check_outputs().await?;
    let event = json!({
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": "leak"},
        "involvedObject": {"namespace": "default"},
        "message": key,
    });
    kube.create(&event).await?;
    assert!(sandbox.check_outputs().await.is_err());
    kube.delete("Event", "default/leak").await?;
    sandbox.finish().await
}
