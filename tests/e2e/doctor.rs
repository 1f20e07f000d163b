//! `tailspan doctor`, on a real API server and the stand-in tailnet.

use anyhow::ensure;
use serde_json::{Value, json};
use tailspan_sandbox::tailnet::CLIENT_ID;
use tailspan_sandbox::{Json, NAMESPACE, Result, Sandbox, Service, Tailnet, egress, eventually};

struct Diagnosis(i32, Value);

impl Diagnosis {
    /// The state, detail and fix of every check with this name.
    fn of(&self, name: &str) -> String {
        let checks = self.1.items_at("/checks").iter().filter(|check| check["name"] == name);
        checks
            .map(|it| format!("{}: {} / {}\n", it.str_at("/state"), it.str_at("/detail"), it.str_at("/fix")))
            .collect()
    }

    #[track_caller]
    fn says(&self, name: &str, state: &str, words: &str) {
        let found = self.of(name);
        assert!(found.lines().any(|it| it.starts_with(state) && it.contains(words)), "{name}: {found}");
    }
}

async fn doctor(sandbox: &Sandbox, args: &[&str]) -> Result<Diagnosis> {
    let (status, report) = sandbox.tailspan_json(&[&["doctor"], args].concat()).await?;
    for secret in sandbox.tailnet.secrets() {
        ensure!(!report.to_string().contains(&secret), "a secret is shown");
    }
    Ok(Diagnosis(status, report))
}

async fn store(sandbox: &Sandbox, data: Value) -> Result<()> {
    let metadata = json!({"namespace": NAMESPACE, "name": "operator-oauth"});
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data});
    sandbox.kube.apply_json(&secret).await.map(drop)
}

#[tokio::test]
async fn a_cluster_without_tailspan_is_led_from_each_fault_to_a_clean_report() -> Result<()> {
    let sandbox = Sandbox::builder().without_crds().services(&[]).start().await?;
    // As Notepad saves it.
    let values = format!(
        "\u{feff}loginServer: {}\r\nproxyConfig:\r\n  defaultTags: [tag:web]\r\n",
        sandbox.tailnet.url()
    );
    let values = sandbox.write_file("values.yaml", values)?.display().to_string();
    let with_values = async || doctor(&sandbox, &["-f", &values]).await;
    let enforce = async |level: &str| {
        let labels = json!({"pod-security.kubernetes.io/enforce": level});
        sandbox.kube.patch("Namespace", NAMESPACE, json!({"metadata": {"labels": labels}})).await
    };

    enforce("baseline").await?;
    let found = with_values().await?;
    assert_eq!(found.0, 1);
    found.says("Pod Security", "failed", "enforce=privileged");
    found.says("Credential", "failed", "create secret generic operator-oauth");
    found.says("Services", "skipped", "not installed");
    doctor(&sandbox, &["-n", "absent"]).await?.says("Pod Security", "warning", "create namespace absent");
    enforce("privileged").await?;

    store(&sandbox, json!({"client_id": CLIENT_ID, "secret": "misnamed"})).await?;
    with_values().await?.says("Credential", "failed", "client_secret in the Secret tailscale/operator-oauth");
    store(&sandbox, json!({"client_id": CLIENT_ID, "client_secret": "hskey-wrong"})).await?;
    with_values().await?.says("Credential", "failed", "refused the OAuth client");

    store(&sandbox, json!({"client_id": CLIENT_ID, "client_secret": sandbox.tailnet.client_secret() + "\n"}))
        .await?;
    sandbox.tailnet.set_scopes(&["devices:core"]);
    with_values().await?.says("Scopes", "failed", "lacks auth_keys");
    sandbox.tailnet.set_scopes(&["auth_keys", "devices:core"]);
    with_values().await?.says("Tags", "failed", "tag:web under tagOwners");
    sandbox.tailnet.allow_tag("tag:web");
    let found = with_values().await?;
    assert_eq!(found.0, 0, "{}", found.1);
    found.says("Tags", "ok", "tag:web");
    found.says("Pod Security", "ok", "admits privileged");

    let keys = sandbox.tailnet.keys();
    assert!(
        keys.len() == 1 && keys[0].revoked && keys[0].expires.duration_since(keys[0].created).as_secs() == 60
    );
    assert!(sandbox.kube.list("Pod", "").await?.is_empty());

    // The API server proxy's one Pod needs its tags, and no Tailscale Service. The Secret keeps its plain name.
    let api = json!({
        "loginServer": sandbox.tailnet.url(),
        "fullnameOverride": "renamed",
        "apiServerProxyConfig": {"mode": "noauth"},
        "operatorConfig": {"defaultTags": ["tag:api"]},
    });
    let found =
        doctor(&sandbox, &["-f", &sandbox.write_file("api.json", api.to_string())?.display().to_string()])
            .await?;
    found.says("Scopes", "ok", "auth_keys");
    found.says("Tags", "failed", "tag:api (the API server proxy)");

    sandbox.tailnet.set_outage(true);
    with_values().await?.says("Credential", "warning", "no answer");
    sandbox.finish().await
}

#[tokio::test]
async fn an_installation_is_checked_for_its_objects_tags_its_scopes_and_its_services() -> Result<()> {
    let sandbox = Sandbox::start().await?;
    let [id, secret] = ["client_id", "client_secret"].map(|name| sandbox.path(name).display().to_string());
    let args =
        ["--login-server", sandbox.tailnet.url(), "--client-id-file", &id, "--client-secret-file", &secret];
    let await_check = async |name: &str, words: &str| {
        eventually(words, async || {
            let found = doctor(&sandbox, &args).await?;
            ensure!(found.of(name).contains(words), "{}", found.1);
            Ok(found)
        })
        .await
    };
    let found = await_check("Provisioner", "ok:").await?;
    assert_eq!(found.0, 0, "{}", found.1);
    found.says("Versions", "ok", &format!("watcher {}", env!("CARGO_PKG_VERSION")));

    doctor(&sandbox, &[]).await?.says("Credential", "skipped", "only the provisioner");
    let endless = [&args[..4], &["--client-secret-file", "/dev/zero"]].concat();
    doctor(&sandbox, &endless).await?.says("Credential", "failed", "/dev/zero: file too large");
    doctor(&sandbox, &["-n", "shop"]).await?.says("Services", "failed", "pass -n tailscale");

    let mut group = egress::group("in", 1);
    group["spec"] = json!({"type": "ingress", "tags": ["tag:unowned"]});
    sandbox.tailnet.set_scopes(&["auth_keys", "devices:core"]);
    sandbox.kube.apply_json(&group).await?;
    let found = doctor(&sandbox, &args).await?;
    found.says("Tags", "failed", "tag:unowned (ProxyGroup in)");
    found.says("Tags", "ok", "tag:k8s");
    found.says("Scopes", "failed", "lacks services");

    for plural in ["tailnets", "recorders", "peerrelays", "proxygrouppolicies"] {
        let name = format!("{plural}.tailscale.com");
        sandbox.kube.delete("CustomResourceDefinition", &name).await?;
        sandbox.kube.wait_gone("CustomResourceDefinition", &name).await?;
    }
    let found = doctor(&sandbox, &args).await?;
    found.says("Services", "ok", "all four");
    found.says("Services", "warning", "recorders.tailscale.com");
    for (arguments, status, words) in [
        ("status", 0, "ProxyGroup"),
        ("explain pg/in", 1, "tag:unowned"),
        ("explain tailnet/a", 2, "does not exist"),
        ("canary provisioner", 3, "no canary"),
    ] {
        let (code, text) = sandbox.tailspan(arguments).await?;
        assert!(
            code == Some(status) && text.contains(words) && !text.contains("may not"),
            "{arguments}: {text}"
        );
    }

    sandbox.replica(Service::Dns)?.stop().await?;
    await_check("Services", "tailspan-dns does not run").await?;
    sandbox.finish().await
}

#[tokio::test]
async fn a_workload_identity_is_tried_with_a_token_of_the_provisioners_account() -> Result<()> {
    let sandbox = Sandbox::builder().services(&[]).start().await?;
    let values = json!({"loginServer": sandbox.tailnet.url(), "oauth": {"clientId": CLIENT_ID, "audience": "tailnet"}});
    let values = sandbox.write_file("values.yaml", values.to_string())?.display().to_string();
    doctor(&sandbox, &["-f", &values]).await?.says("Credential", "skipped", "tailspan-provisioner");
    let metadata = json!({"namespace": NAMESPACE, "name": "tailspan-provisioner"});
    sandbox
        .kube
        .apply_json(&json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}))
        .await?;
    doctor(&sandbox, &["-f", &values]).await?.says("Credential", "ok", "accepts it");
    sandbox.finish().await
}

#[tokio::test]
async fn headscale_takes_an_api_key_and_has_no_tailscale_services() -> Result<()> {
    let sandbox = Sandbox::builder().tailnet(Tailnet::start_headscale().await?).services(&[]).start().await?;
    store(&sandbox, json!({"api_key": sandbox.tailnet.client_secret()})).await?;
    let values = json!({
        "loginServer": sandbox.tailnet.url(),
        "headscale": {"apiKeySecret": "operator-oauth"},
        "apiServerProxyConfig": {"mode": true, "hostname": "kube"},
    });
    let values = sandbox.write_file("values.yaml", values.to_string())?.display().to_string();
    let found = doctor(&sandbox, &["-f", &values]).await?;
    found.says("Tags", "ok", "tag:k8s");
    found.says("Scopes", "failed", "no Tailscale Services");
    sandbox.finish().await
}
