use super::*;

const READY: &str = "ProxyGroupReady";
const BOTH: [&str; 2] = ["api-0", "api-1"];
const AUTH_ACCOUNT: &str = "kube-apiserver-auth-proxy";

#[tokio::test]
async fn an_api_server_proxy_is_served_changes_mode_and_name_and_is_released() -> Result<()> {
    let sandbox = start(false).await?;
    auth_mode_needs_its_account(&sandbox).await?;
    noauth_mode_runs_without_it(&sandbox).await?;
    a_name_that_is_taken_leaves_the_old_one_served(&sandbox).await?;
    assert_at_rest(&sandbox).await?;

    sandbox.kube.delete("ProxyGroup", "api").await?;
    sandbox.kube.wait_gone("ProxyGroup", "api").await?;
    assert_eq!(
        sandbox.tailnet.services().iter().map(|it| it.str_at("/name")).collect::<Vec<_>>(),
        ["svc:taken"]
    );
    assert!(sandbox.tailnet.devices().is_empty());
    assert!(sandbox.kube.find("ServiceAccount", AUTH_ACCOUNT).await?.is_some());
    wait_released(&sandbox).await?;
    sandbox.finish().await
}

async fn set(sandbox: &Sandbox, field: &str, value: &str) -> Result<Value> {
    sandbox.kube.patch("ProxyGroup", "api", json!({"spec": {"kubeAPIServer": {field: value}}})).await
}

async fn wait_url(sandbox: &Sandbox, hostname: &str) -> Result<Value> {
    wait_advertisers(sandbox, &format!("svc:{hostname}"), &BOTH).await?;
    let url = format!("https://{hostname}.sandbox.ts.net");
    sandbox
        .kube
        .wait_for("ProxyGroup", "api", |it| {
            it["status"]["url"] == url && it.condition(READY)["status"] == "True"
        })
        .await
}

async fn auth_mode_needs_its_account(sandbox: &Sandbox) -> Result<()> {
    apply_example(sandbox, "api-server.yaml").await?;
    let group = sandbox.kube.wait_condition("ProxyGroup", "api", READY, "ProxyGroupInvalid").await?;
    assert!(group.condition(READY).str_at("/message").contains("allowImpersonation"), "{group}");
    let metadata = json!({"name": AUTH_ACCOUNT, "namespace": "tailscale"});
    sandbox
        .kube
        .apply_json(&json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}))
        .await?;

    let group = wait_url(sandbox, "kube").await?;
    assert_eq!(group.condition("KubeAPIServerProxyConfigured")["status"], "True");
    assert_explains(sandbox, "proxygroup/api", true, "URL: https://kube.sandbox.ts.net").await?;
    let service = sandbox.tailnet.service("svc:kube").unwrap();
    assert_eq!(service["ports"], json!(["tcp:443"]));
    assert_eq!(
        owners(&service)[0]["resource"],
        json!({"kind": "ProxyGroup", "name": "api", "uid": group.uid()})
    );
    for (pod, issues) in BOTH.into_iter().zip([true, false]) {
        let spec = &sandbox.kube.get("Pod", pod).await?["spec"];
        assert_eq!(
            (spec.str_at("/serviceAccountName"), &spec["initContainers"]),
            (AUTH_ACCOUNT, &Value::Null)
        );
        assert_eq!(spec.str_at("/containers/0/readinessProbe/httpGet/path"), "/healthz");
        let has_no_key = |secret: &Value| secret.json_data("config.hujson")["AuthKey"].is_null();
        let config = sandbox.kube.wait_for("Secret", &format!("{pod}-config"), has_no_key).await?;
        let wanted =
            json!({"Enabled": true, "Mode": "auth", "ServiceName": "svc:kube", "IssueCerts": issues});
        assert_eq!(config.json_data("config.hujson")["APIServerProxy"], wanted);
    }
    Ok(())
}

async fn noauth_mode_runs_without_it(sandbox: &Sandbox) -> Result<()> {
    set(sandbox, "mode", "noauth").await?;
    for pod in BOTH {
        let is_replaced = |pod: &Value| {
            pod["spec"]["serviceAccountName"] == "api" && pod.condition("Ready")["status"] == "True"
        };
        sandbox.kube.wait_for("Pod", pod, is_replaced).await?;
    }
    for binding in ["api", "kube.sandbox.ts.net"] {
        let names_one =
            |it: &Value| it.items_at("/subjects").iter().map(|subject| &subject["name"]).eq(["api"]);
        sandbox.kube.wait_for("RoleBinding", binding, names_one).await?;
    }
    let config = sandbox.kube.get("Secret", "api-0-config").await?.json_data("config.hujson");
    assert_eq!((config.str_at("/APIServerProxy/Mode"), sandbox.tailnet.gaps("svc:kube")), ("noauth", 0));
    Ok(())
}

async fn a_name_that_is_taken_leaves_the_old_one_served(sandbox: &Sandbox) -> Result<()> {
    let annotations = json!({OWNERS: r#"{"ownerRefs":[{"operatorID":"nOtherCNTRL"}]}"#});
    sandbox.tailnet.put_service("svc:taken", json!({"annotations": annotations}));
    set(sandbox, "hostname", "taken").await?;
    let group = sandbox.kube.wait_condition("ProxyGroup", "api", "KubeAPIServerProxyValid", "False").await?;
    assert_eq!(group.condition(READY)["reason"], "ProxyGroupInvalid");
    assert_eq!(group["status"]["url"], "https://kube.sandbox.ts.net");
    assert_eq!(sandbox.tailnet.advertisers("svc:kube"), BOTH);

    set(sandbox, "hostname", "cluster").await?;
    wait_url(sandbox, "cluster").await?;
    for former in ["ts-service-kube", "ts-service-taken"] {
        sandbox.kube.wait_gone("ConfigMap", former).await?;
    }
    assert_eq!(sandbox.tailnet.service("svc:kube"), None);
    assert_eq!(sandbox.tailnet.service("svc:taken").unwrap()["annotations"], annotations);
    Ok(())
}
