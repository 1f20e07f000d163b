//! Awkward Services work, and wrong ones hurt only themselves.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::ensure;
use serde_json::{Value, json};
use tailspan_sandbox::egress::{self, CONFIGURED, VALID};
use tailspan_sandbox::{Json, Result, Sandbox, eventually};

const TARGET: &str = "100.64.0.9";

fn with_ports(id: &str, ports: Value) -> Value {
    let mut service = egress::service(id, "out", TARGET, &[]);
    service["spec"]["ports"] = ports;
    service
}

fn annotated(id: &str, key: &str, value: &str) -> Value {
    let mut service = egress::service(id, "out", TARGET, &[80]);
    service["metadata"]["annotations"][key] = json!(value);
    service
}

/// Follows each of the user's ports through the ClusterIP Service and the slice to a proxy's rule.
async fn assert_forwarded(sandbox: &Sandbox, id: &str, target: &str) -> Result<()> {
    let service = sandbox.wait_routed(id).await?;
    let child = sandbox.kube.wait_child("Service", id).await?;
    let slice = sandbox.kube.wait_child("EndpointSlice", id).await?;
    let report = sandbox.kube.get("Secret", "out-0").await?.json_data("egress-services");
    assert!(service.str_at("/spec/externalName").starts_with(&format!("{}.", child.name())));
    for wanted in service.items_at("/spec/ports") {
        let same = |port: &&Value| port["port"] == wanted["port"] && port["protocol"] == wanted["protocol"];
        let port = child.items_at("/spec/ports").iter().find(same).unwrap();
        let (protocol, match_port) = (&port["protocol"], &port["targetPort"]);
        assert!(match_port.as_u64().unwrap() >= 10000, "{child}");
        assert!(
            slice
                .items_at("/ports")
                .contains(&json!({"name": port["name"], "protocol": protocol, "port": match_port}))
        );
        let rule = json!({"protocol": protocol, "matchPort": match_port, "targetPort": wanted["port"]});
        let mut entries = report["services"].as_object().unwrap().values();
        let entry = entries.find(|entry| entry.items_at("/ports").contains(&rule)).unwrap();
        assert_eq!(entry["tailnetTargetIPs"], json!([target]));
    }
    Ok(())
}

#[tokio::test]
async fn awkward_ports_names_and_spellings_work() -> Result<()> {
    let sandbox = Sandbox::start().await?;
    sandbox.egress_group("out", 2).await?;
    sandbox.tailnet.add_peer("db", &[TARGET])?;
    let (long, longer) = ("n".repeat(63), format!("{}x", "n".repeat(62)));
    let dns = json!([{"name": "tcp", "port": 53, "protocol": "TCP"}, {"name": "udp", "port": 53, "protocol": "UDP"}]);
    let services = [
        (egress::service("shop/health", "out", TARGET, &[9002, 9003]), TARGET),
        (with_ports("shop/dns", dns), TARGET),
        (with_ports("shop/unnamed", json!([{"port": 80}])), TARGET),
        (with_ports("shop/clash", json!([{"name": "tailscale-health-check", "port": 80}])), TARGET),
        (egress::service("a-b/c", "out", "100.64.0.1", &[80]), "100.64.0.1"),
        (egress::service("a/b-c", "out", "100.64.0.2", &[80]), "100.64.0.2"),
        (egress::service(&format!("{long}/{long}"), "out", TARGET, &[80]), TARGET),
        (egress::service(&format!("{long}/{longer}"), "out", TARGET, &[80]), TARGET),
        (egress::service("tailscale/beside", "out", TARGET, &[80]), TARGET),
        (egress::service("shop/spelled", "out", "DB.Sandbox.ts.net.", &[80]), TARGET),
        (annotated("shop/masked", "tailscale.com/tailnet-ip", "100.64.0.9/32"), TARGET),
    ];
    for (service, _) in &services {
        sandbox.kube.apply_json(service).await?;
    }
    for (service, target) in &services {
        assert_forwarded(&sandbox, &service.id(), target).await?;
    }
    let config = sandbox.egress_config("out").await?;
    let ports: Vec<_> =
        config.as_object().unwrap().values().flat_map(|entry| entry.items_at("/ports")).collect();
    assert_eq!(ports.iter().map(|port| port["matchPort"].as_u64()).collect::<BTreeSet<_>>().len(), 13);
    assert!(config["shop-health"].str_at("/healthCheckEndpoint").ends_with(":9004/healthz"));

    // Port 9002, added later, must not inherit the health port's place.
    let ports = json!([{"name": "p80", "port": 80}, {"name": "p9002", "port": 9002}]);
    sandbox.kube.patch("Service", "shop/masked", json!({"spec": {"ports": ports}})).await?;
    let slice = sandbox.kube.wait_child("EndpointSlice", "shop/masked").await?;
    sandbox.kube.wait_for("EndpointSlice", slice.name(), |slice| slice.items_at("/ports").len() == 3).await?;
    assert_forwarded(&sandbox, "shop/masked", TARGET).await?;

    // Of two Services with one key, either can go.
    sandbox.kube.delete("Service", "a-b/c").await?;
    sandbox.kube.wait_gone("Service", "a-b/c").await?;
    sandbox.audit.settle(Duration::from_secs(1)).await?;
    assert_forwarded(&sandbox, "a/b-c", "100.64.0.2").await?;
    assert_eq!(sandbox.node.crashes().len(), 0, "{:?}", sandbox.node.crashes());
    sandbox.finish().await
}

/// Each with what its message must mention.
fn invalid_services() -> Vec<(Value, &'static str)> {
    let mut cluster_ip = egress::service("bad/type", "out", TARGET, &[80]);
    cluster_ip["spec"] = json!({"ports": [{"port": 80}]});
    vec![
        (annotated("bad/ip", "tailscale.com/tailnet-ip", "100.64.0"), "tailnet-ip"),
        (annotated("bad/range", "tailscale.com/tailnet-ip", "100.64.0.0/24"), "tailnet-ip"),
        (annotated("bad/both", "tailscale.com/tailnet-fqdn", "db.sandbox.ts.net"), "tailnet-fqdn"),
        (egress::service("bad/short", "out", "db", &[80]), "tailnet-fqdn"),
        (egress::service("bad/quotes", "out", "a\"},\"b.sandbox.ts.net", &[80]), "tailnet-fqdn"),
        (egress::service("bad/portless", "out", TARGET, &[]), "port"),
        (with_ports("bad/sctp", json!([{"port": 80, "protocol": "SCTP"}])), "SCTP"),
        (egress::service("bad/inbound", "in", TARGET, &[80]), "egress"),
        (cluster_ip, "ExternalName"),
    ]
}

#[tokio::test]
async fn a_wrong_service_is_told_why_and_disturbs_no_other() -> Result<()> {
    let sandbox = Sandbox::start().await?;
    let kube = &sandbox.kube;
    let mut ingress_group = egress::group("in", 1);
    ingress_group["spec"]["type"] = json!("ingress");
    kube.apply_json(&ingress_group).await?;
    sandbox.egress_group("out", 2).await?;
    sandbox.egress_service("shop/db", "out", TARGET, &[5432]).await?;
    let mark = sandbox.audit.settle_with_node(Duration::from_secs(1)).await?;
    let config = sandbox.egress_config("out").await?;

    for (service, cause) in invalid_services() {
        let id = kube.apply_json(&service).await?.id();
        let service = kube.wait_condition("Service", &id, VALID, "EgressSvcInvalid").await?;
        assert!(service.condition(VALID).str_at("/message").contains(cause), "{service}");
        assert_eq!(service.condition(CONFIGURED), &Value::Null);
        let event = kube.wait_event("Service", &id, cause).await?;
        assert_eq!((event.str_at("/type"), event.str_at("/reason")), ("Warning", "INVALIDSERVICE"));
    }
    kube.apply_json(&egress::service("bad/lost", "nowhere", TARGET, &[80])).await?;
    let lost = kube.wait_condition("Service", "bad/lost", VALID, "ProxyGroupNotReady").await?;
    assert!(lost.condition(VALID).str_at("/message").contains("nowhere"), "{lost}");
    kube.wait_event("Service", "bad/lost", "nowhere").await?;
    let writes = sandbox.audit.writes(mark)?;
    assert!(writes.iter().all(|write| write.namespace == "bad" || write.resource == "events"), "{writes:#?}");

    // A Service that turns invalid keeps its last good route.
    kube.annotate("Service", "shop/db", "tailscale.com/tailnet-ip", Some("oops")).await?;
    kube.wait_condition("Service", "shop/db", VALID, "EgressSvcInvalid").await?;
    sandbox.audit.settle(Duration::from_secs(1)).await?;
    assert_eq!(sandbox.egress_config("out").await?, config);
    assert_eq!(sandbox.endpoints("shop/db").await?.len(), 2);

    // A mended one works, and an unmended one can be deleted.
    kube.annotate("Service", "bad/ip", "tailscale.com/tailnet-ip", Some(TARGET)).await?;
    assert_forwarded(&sandbox, "bad/ip", TARGET).await?;
    for id in ["shop/db", "bad/sctp", "bad/lost"] {
        kube.delete("Service", id).await?;
        kube.wait_gone("Service", id).await?;
    }
    assert_eq!(sandbox.node.crashes().len(), 0, "{:?}", sandbox.node.crashes());
    sandbox.finish().await
}

#[tokio::test]
async fn what_a_proxy_could_not_take_is_kept_from_the_group() -> Result<()> {
    let sandbox = Sandbox::start().await?;
    let kube = &sandbox.kube;
    sandbox.tailnet.set_ipv6(false);
    sandbox.egress_group("out", 2).await?;
    sandbox.egress_service("shop/db", "out", TARGET, &[5432]).await?;
    let config = sandbox.egress_config("out").await?;

    let too_many: Vec<u16> = (1..=20_000).collect();
    let refused = [
        (egress::service("shop/six", "out", "fd7a:115c:a1e0::6", &[80]), "IPv6"),
        (egress::service("shop/huge", "out", TARGET, &too_many), "full"),
    ];
    for (service, cause) in refused {
        let id = kube.create(&service).await?.id();
        let told = |c: &Value| c["status"] == "False" && c.str_at("/message").contains(cause);
        eventually("a condition that names the cause", async || {
            let status = kube.get("Service", &id).await?["status"].take();
            ensure!(status.items_at("/conditions").iter().any(told), "{status}");
            Ok(())
        })
        .await?;
        kube.wait_event("Service", &id, cause).await?;
        assert_eq!(sandbox.egress_config("out").await?, config);
    }
    sandbox.egress_service("shop/next", "out", TARGET, &[80]).await?;
    assert_eq!(sandbox.node.crashes().len(), 0, "{:?}", sandbox.node.crashes());
    sandbox.finish().await
}
