//! The ProxyGroup that `apiServerProxyConfig` asks for.

use anyhow::Result;
use serde_json::{Value, json};
use tailspan_cluster_tests::helm::Helm;
use tailspan_resources::names::{OPERATOR_HOSTNAME, OPERATOR_TAGS};
use tailspan_sandbox::{Json, NAMESPACE, Sandbox};

use crate::{hooks, render, spawn_services};

const GROUP: &str = "kube-apiserver";
const DEVICE: &str = "apiServerProxyConfig: {mode: true}";
const SERVICE: &str = "apiServerProxyConfig: {mode: true, hostname: kube-apiserver}";

/// The hostname and the tags of the device that a group asks for.
pub fn device(group: &Value) -> [&str; 2] {
    [OPERATOR_HOSTNAME, OPERATOR_TAGS]
        .map(|key| group["metadata"]["annotations"][key].as_str().unwrap_or_default())
}

#[tokio::test]
async fn each_way_of_asking_for_the_api_server_proxy_gives_a_group() -> Result<()> {
    for (values, mode, impersonates) in [
        ("apiServerProxyConfig: {mode: true}", Some("auth"), true),
        ("apiServerProxyConfig: {mode: noauth}", Some("noauth"), false),
        ("operatorConfig: {extraEnv: [{name: AUTH_PROXY, value: 'true'}]}", Some("auth"), true),
        ("operatorConfig: {extraEnv: [{name: APISERVER_PROXY, value: auth}]}", Some("auth"), true),
        ("apiServerProxyConfig: {mode: false, allowImpersonation: true}", None, true),
        ("{}", None, false),
    ] {
        let chart = render(values).await?;
        let group = chart.find("ProxyGroup", "kube-apiserver");
        assert_eq!(group.map(|group| group.str_at("/spec/kubeAPIServer/mode")), mode, "{values}");
        for switch in ["tailspan.io/userspace", "tailspan.io/ephemeral"] {
            assert_eq!(group.map(|group| group.annotation(switch)), mode.map(|_| "false"), "{values}");
        }
        assert_eq!(chart.find("ClusterRole", "tailscale-auth-proxy").is_some(), impersonates, "{values}");
    }
    Ok(())
}

#[tokio::test]
async fn the_operators_values_name_the_device_and_change_no_spec() -> Result<()> {
    let service = render(SERVICE).await?;
    let service = service.find("ProxyGroup", GROUP).unwrap();
    assert_eq!(device(service), ["", ""]);
    for (config, expected) in [
        ("{}", ["tailscale-operator", "tag:k8s-operator"]),
        ("", ["tailscale-operator", "tag:k8s-operator"]),
        ("{hostname: home, defaultTags: [tag:a, tag:b]}", ["home", "tag:a,tag:b"]),
        ("{hostname: 20260101, defaultTags: 'tag:a, tag:b'}", ["20260101", "tag:a,tag:b"]),
        (
            "{hostname: home, extraEnv: [{name: OPERATOR_HOSTNAME, value: away}, {name: OPERATOR_INITIAL_TAGS, value: tag:c}]}",
            ["away", "tag:c"],
        ),
    ] {
        let chart = render(&format!("{DEVICE}\noperatorConfig: {config}")).await?;
        let group = chart.find("ProxyGroup", GROUP).unwrap();
        assert_eq!((device(group), &group["spec"]), (expected, &service["spec"]), "{config}");
    }
    Ok(())
}

#[tokio::test]
async fn an_upgrade_leaves_a_group_on_its_tailscale_service_and_a_new_name_replaces_only_ours() -> Result<()>
{
    let sandbox = Sandbox::builder().without_crds().services(&[]).start().await?;
    let (kube, helm) = (&sandbox.kube, Helm::new(NAMESPACE, &sandbox.kubeconfig()));
    let notes = helm.run("install", SERVICE, &[]).await?;
    assert!(notes.contains(r#"add "svc:kube-apiserver": ["tag:k8s"]"#), "{notes}");
    spawn_services(&sandbox, "").await?;
    let serving = async || {
        let group = kube.wait_condition("ProxyGroup", GROUP, "ProxyGroupReady", "True").await?;
        let (set, pods) = (kube.get("StatefulSet", GROUP).await?, kube.children("Pod", GROUP).await?);
        let pods = Vec::from_iter(pods.iter().map(Json::uid));
        anyhow::Ok(json!([group.uid(), group["spec"], set["metadata"]["generation"], pods]))
    };
    let before = serving().await?;

    let notes = hooks::run(&sandbox, helm.run("upgrade", DEVICE, &[])).await?;
    assert!(notes.contains("It stays there"), "{notes}");
    assert_eq!(device(&kube.get("ProxyGroup", GROUP).await?)[0], "tailscale-operator");
    // Groups reach the provisioner in order, so it has seen the annotation by the time that this one is ready.
    sandbox.egress_group("out", 1).await?;
    assert_eq!(serving().await?, before);
    assert!(kube.find("StatefulSet", "kube-apiserver-device").await?.is_none());
    assert_eq!(sandbox.tailnet.services().len(), 1);

    let named = |name| format!("apiServerProxyConfig: {{mode: true, groupName: {name}}}");
    let refusal = helm.run("upgrade", &named("out"), &[]).await.unwrap_err().to_string();
    assert!(refusal.contains("set apiServerProxyConfig.groupName"), "{refusal}");

    // As a chart that has ours for a dependency would mark a group of its own.
    let release =
        json!({"meta.helm.sh/release-name": "tailspan", "meta.helm.sh/release-namespace": NAMESPACE});
    kube.patch("ProxyGroup", "out", json!({"metadata": {"annotations": release}})).await?;
    let notes = hooks::run(&sandbox, helm.run("upgrade", &named("api"), &[])).await?;
    assert!(notes.contains("ProxyGroup api, on the device tailscale-operator"), "{notes}");
    kube.wait_gone("ProxyGroup", GROUP).await?;
    let url = format!("https://tailscale-operator.{}", sandbox.tailnet.domain());
    kube.wait_for("ProxyGroup", "api", |group| group.str_at("/status/url") == url).await?;
    assert!(sandbox.tailnet.services().is_empty() && !kube.get("ProxyGroup", "out").await?.is_terminating());
    sandbox.finish().await
}
