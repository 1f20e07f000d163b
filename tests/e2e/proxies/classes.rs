//! ProxyClasses, on standalone proxies and on groups.

use tailspan_sandbox::Service::Provisioner;

use super::*;

const CLASS_READY: &str = "ProxyClassReady";
const GROUP_READY: &str = "ProxyGroupReady";

fn pod_class(name: &str, pod: Value) -> Value {
    custom("ProxyClass", name, json!({"statefulSet": {"pod": pod}}))
}

fn group_of_class(class: &str) -> Value {
    custom("ProxyGroup", "out", json!({"type": "egress", "proxyClass": class}))
}

async fn empty_class(sandbox: &Sandbox, name: &str) -> Result<()> {
    let class = sandbox.kube.get("ProxyClass", name).await?;
    let spec: Value =
        class["spec"].as_object().unwrap().keys().map(|field| (field.clone(), Value::Null)).collect();
    sandbox.kube.patch("ProxyClass", name, json!({"spec": spec})).await.map(drop)
}

#[tokio::test]
async fn every_field_reaches_the_pod_and_leaves_it_again() -> Result<()> {
    let sandbox = start().await?;
    let kube = &sandbox.kube;
    let as_in_a_pod = json!({
        "securityContext": {"runAsNonRoot": false, "fsGroup": 7},
        "imagePullSecrets": [{"name": "registry"}],
        "nodeName": "sandbox-node",
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "zone", "labelSelector": {}}]}},
        "tolerations": [{"key": "edge", "operator": "Exists"}],
        "topologySpreadConstraints": [{"maxSkew": 2, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}],
        "priorityClassName": "system-cluster-critical",
        "dnsPolicy": "Default",
        "dnsConfig": {"options": [{"name": "ndots", "value": "1"}]},
    });
    let mut pod = as_in_a_pod.clone();
    pod["labels"] = json!({"team": "net", "app": "mine"});
    pod["annotations"] = json!({"note": "a: b"});
    pod["tailscaleContainer"] = json!({
        "image": "example.com/proxy:v1",
        "imagePullPolicy": "IfNotPresent",
        "env": [{"name": "TS_DEBUG_FIREWALL_MODE", "value": "nftables"}, {"name": "EMPTY"}],
        "resources": {"limits": {"cpu": "0.5", "memory": "1024Mi", "ephemeral-storage": 1_000_000}},
        "securityContext": {"capabilities": {"add": ["NET_ADMIN"]}},
        "debug": {"enable": true},
    });
    pod["tailscaleInitContainer"] = json!({"image": "example.com/init:v1"});
    let set = json!({"labels": {"tier": "edge"}, "annotations": {"owner": "net"}, "pod": pod});
    let spec = json!({"statefulSet": set, "tailscale": {"acceptRoutes": true}, "useLetsEncryptStagingEnvironment": true});
    kube.apply_json(&custom("ProxyClass", "all", spec)).await?;
    kube.apply_json(&exposed("shop/web", &[("proxy-class", "all")])).await?;
    kube.apply_json(&ingress(
        "shop/site",
        &[("proxy-class", "all")],
        json!({"defaultBackend": backend("web")}),
    ))
    .await?;
    kube.wait_event("ProxyClass", "all", "CustomTSEnvVar").await?;

    let set = kube.wait_child("StatefulSet", "shop/web").await?;
    let template = &set["spec"]["template"];
    for (field, value) in as_in_a_pod.as_object().unwrap() {
        assert_eq!(&template["spec"][field], value, "{field}");
    }
    assert_eq!((set.label("tier"), set.annotation("owner")), ("edge", "net"));
    assert_eq!((template.label("team"), template.annotation("note")), ("net", "a: b"));
    assert_eq!(template.label("app"), set.str_at("/spec/selector/matchLabels/app"));
    let container = &template["spec"]["containers"][0];
    assert_eq!(
        (container.str_at("/image"), container.str_at("/imagePullPolicy")),
        ("example.com/proxy:v1", "IfNotPresent")
    );
    assert_eq!(
        (container.str_at("/resources/limits/cpu"), container.str_at("/resources/requests/cpu")),
        ("500m", "1m")
    );
    assert_eq!(container["securityContext"], json!({"capabilities": {"add": ["NET_ADMIN"]}}));
    assert_eq!(template["spec"]["initContainers"][0]["image"], "example.com/init:v1");
    assert_eq!(variable(template, "TS_DEBUG_FIREWALL_MODE"), "nftables");
    assert_eq!(variable(template, "TS_DEBUG_ADDR_PORT"), "$(POD_IP):9001");
    assert_eq!(variable(template, "TS_DEBUG_ACME_DIRECTORY_URL"), "");
    wait_pod(&sandbox, "shop/site", |pod| variable(pod, "TS_DEBUG_ACME_DIRECTORY_URL").contains("staging"))
        .await?;
    assert_eq!(
        kube.wait_child("Secret", "shop/web").await?.json_data("cap-107.hujson")["acceptRoutes"],
        true
    );
    sandbox.audit.settle(Duration::from_secs(2)).await?;

    kube.annotate("StatefulSet", set.name(), "example.com/theirs", Some("stays")).await?;
    empty_class(&sandbox, "all").await?;
    let plain = kube.wait_for("StatefulSet", set.name(), |set| set.label("tier").is_empty()).await?;
    assert_eq!((plain.annotation("owner"), plain.annotation("example.com/theirs")), ("", "stays"));
    let template = &plain["spec"]["template"];
    assert!(template.label("team").is_empty() && template["spec"]["nodeSelector"].is_null(), "{template}");
    assert_at_rest(&sandbox).await?;
    clean_up(sandbox).await
}

#[tokio::test]
async fn editing_the_default_class_reaches_all_that_use_it() -> Result<()> {
    let sandbox = start().await?;
    sandbox.replica(Provisioner)?.env("PROXY_DEFAULT_CLASS", "usual").restart().await?;
    let kube = &sandbox.kube;
    kube.apply_json(&exposed("shop/web", &[])).await?;
    kube.apply_json(&exposed("shop/plain", &[("proxy-class", "")])).await?;
    kube.apply_json(&external("shop/db", &[("tailnet-ip", "100.64.0.9")])).await?;
    kube.apply_json(&ingress("shop/site", &[], json!({"defaultBackend": backend("web")}))).await?;
    kube.apply_json(&tailspan_sandbox::egress::group("out", 1)).await?;
    kube.apply_json(&custom("Connector", "exit", json!({"exitNode": true}))).await?;
    kube.wait_event("Service", "shop/web", "ProxyClass usual does not exist").await?;

    for team in ["a", "b"] {
        kube.apply_json(&pod_class("usual", json!({"labels": {"team": team}}))).await?;
        for parent in ["shop/web", "shop/db", "shop/site", "out"] {
            wait_pod(&sandbox, parent, |pod| pod.label("team") == team).await?;
        }
    }
    for parent in ["shop/plain", "exit"] {
        assert_eq!(wait_pod(&sandbox, parent, |_| true).await?.label("team"), "", "{parent}");
    }
    assert_at_rest(&sandbox).await?;
    clean_up(sandbox).await
}

#[tokio::test]
async fn an_invalid_class_leaves_its_proxies_as_they_are() -> Result<()> {
    let sandbox = start().await?;
    let kube = &sandbox.kube;
    kube.apply_json(&pod_class("edge", json!({"labels": {"team": "a"}}))).await?;
    kube.apply_json(&exposed("shop/web", &[("proxy-class", "edge")])).await?;
    kube.wait_condition("ProxyClass", "edge", CLASS_READY, "ProxyClassValid").await?;
    let pod = wait_pod(&sandbox, "shop/web", |_| true).await?;

    kube.apply_json(&pod_class("edge", json!({"tailscaleContainer": {"image": "Not An Image"}}))).await?;
    kube.wait_condition("ProxyClass", "edge", CLASS_READY, "ProxyClassInvalid").await?;
    let waiting = |web: &Value| message(web, READY).contains("tailscaleContainer.image");
    assert_eq!(
        kube.wait_for("Service", "shop/web", waiting).await?.condition(READY)["reason"],
        "ProxyPending"
    );

    kube.delete("ProxyClass", "edge").await?;
    kube.wait_gone("ProxyClass", "edge").await?;
    kube.wait_condition("Service", "shop/web", READY, "ProxyFailed").await?;
    assert_eq!(kube.get("Pod", pod.name()).await?.uid(), pod.uid());
    assert_at_rest(&sandbox).await?;
    clean_up(sandbox).await
}

#[tokio::test]
async fn an_unschedulable_proxy_says_so_and_recovers_with_its_class() -> Result<()> {
    let sandbox = start().await?;
    sandbox.kube.apply_json(&pod_class("edge", json!({"nodeSelector": {"rack": "none"}}))).await?;
    sandbox.kube.apply_json(&exposed("shop/web", &[("proxy-class", "edge")])).await?;
    sandbox.kube.wait_event("Service", "shop/web", "Unschedulable").await?;

    empty_class(&sandbox, "edge").await?;
    wait_device(&sandbox, "shop-web", |_| true).await?;
    assert_at_rest(&sandbox).await?;
    clean_up(sandbox).await
}

#[tokio::test]
async fn metrics_get_a_service_and_a_monitor_once_that_kind_exists() -> Result<()> {
    let sandbox = start().await?;
    let kube = &sandbox.kube;
    let metrics = json!({"enable": true, "serviceMonitor": {"enable": true, "labels": {"release": "prom"}}});
    kube.apply_json(&custom("ProxyClass", "watched", json!({"metrics": metrics}))).await?;
    kube.apply_json(&exposed("shop/web", &[("proxy-class", "watched")])).await?;
    kube.apply_json(&external("shop/db", &[("tailnet-ip", "100.64.0.9"), ("proxy-class", "watched")]))
        .await?;
    kube.apply_json(&group_of_class("watched")).await?;
    kube.wait_event("ProxyClass", "watched", "ServiceMonitor").await?;

    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    kube.create(&json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "servicemonitors.monitoring.coreos.com"},
        "spec": {
            "group": "monitoring.coreos.com",
            "scope": "Namespaced",
            "names": {"kind": "ServiceMonitor", "plural": "servicemonitors"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    }))
    .await?;
    let name = format!("{}-metrics", kube.wait_child("StatefulSet", "shop/web").await?.name());
    for (name, job) in [(name.as_str(), "ts_ingress_service_shop_web"), ("out-metrics", "ts_proxygroup_out")]
    {
        let monitor = kube.wait_for("ServiceMonitor", name, |_| true).await?;
        let service = kube.get("Service", name).await?;
        assert_eq!((monitor.label("release"), service.label("ts_prom_job")), ("prom", job));
        assert_eq!(monitor["spec"]["selector"]["matchLabels"], service["metadata"]["labels"]);
    }
    wait_pod(&sandbox, "shop/web", |pod| variable(pod, "TS_ENABLE_METRICS") == "true").await?;
    assert_eq!(variable(&wait_pod(&sandbox, "shop/db", |_| true).await?, "TS_ENABLE_METRICS"), "");

    empty_class(&sandbox, "watched").await?;
    for kind in ["ServiceMonitor", "Service"] {
        kube.wait_gone(kind, &name).await?;
        kube.wait_gone(kind, "out-metrics").await?;
    }
    assert_at_rest(&sandbox).await?;
    clean_up(sandbox).await
}

#[tokio::test]
async fn static_endpoints_give_each_replica_a_node_port() -> Result<()> {
    let sandbox = start().await?;
    let kube = &sandbox.kube;
    let class =
        |name, ports| custom("ProxyClass", name, json!({"staticEndpoints": {"nodePort": {"ports": ports}}}));
    kube.apply_json(&class("direct", json!([{"port": 31000}]))).await?;
    kube.apply_json(&group_of_class("direct")).await?;
    kube.wait_event("ProxyGroup", "out", "too few free ports").await?;

    kube.apply_json(&class("direct", json!([{"port": 31000, "endPort": 31005}]))).await?;
    let group = kube.wait_condition("ProxyGroup", "out", GROUP_READY, "True").await?;
    for (ordinal, port) in [(0, 31000), (1, 31001)] {
        let service = kube.get("Service", &format!("out-{ordinal}-nodeport")).await?;
        let pod = kube.get("Pod", &format!("out-{ordinal}")).await?;
        assert_eq!(service["spec"]["ports"][0]["nodePort"], port);
        assert_eq!(service["spec"]["ports"][0]["targetPort"].to_string(), variable(&pod, "PORT"));
        assert_eq!(
            group["status"]["devices"][ordinal]["staticEndpoints"],
            json!([format!("203.0.113.10:{port}")])
        );
    }
    kube.apply_json(&class("a-rival", json!([{"port": 31005}]))).await?;
    kube.wait_event("ProxyClass", "a-rival", "overlap those of ProxyClass direct").await?;

    empty_class(&sandbox, "direct").await?;
    kube.wait_gone("Service", "out-1-nodeport").await?;
    kube.wait_for("Secret", "out-0-config", |config| {
        config.json_data("cap-106.hujson")["StaticEndpoints"].is_null()
    })
    .await?;
    kube.wait_condition("ProxyClass", "a-rival", CLASS_READY, "True").await?;
    assert_at_rest(&sandbox).await?;
    clean_up(sandbox).await
}

#[tokio::test]
async fn the_example_class_is_valid() -> Result<()> {
    let sandbox = start().await?;
    apply_example(&sandbox, "proxy-class.yaml").await?;
    wait_device(&sandbox, "default-grafana", |_| true).await?;
    assert_at_rest(&sandbox).await?;
    clean_up(sandbox).await
}
