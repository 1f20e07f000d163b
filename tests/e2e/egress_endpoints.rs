//! A Service routes to exactly the Pods that can forward it.

use std::time::Duration;

use anyhow::ensure;
use base64::prelude::*;
use serde_json::{Value, json};
use tailspan_sandbox::egress::{self, READY, addresses};
use tailspan_sandbox::{Json, Result, Sandbox, consistently, eventually};

const ID: &str = "shop/db";
const BOTH: [&str; 2] = ["out-0", "out-1"];
const GATE: &str = "tailscale.com/egress-services";

async fn routed() -> Result<Sandbox> {
    let sandbox = Sandbox::start().await?;
    sandbox.egress_group("out", 2).await?;
    sandbox.egress_service(ID, "out", "100.64.0.9", &[5432]).await?;
    Ok(sandbox)
}

#[tokio::test]
async fn a_pod_is_an_endpoint_only_while_it_can_forward() -> Result<()> {
    let sandbox = routed().await?;
    a_wrong_report_takes_the_pod_out(&sandbox).await?;
    a_terminating_pod_leaves_and_its_successor_waits_for_its_own_report(&sandbox).await?;
    a_new_target_waits_for_each_proxy(&sandbox).await?;
    a_dead_nodes_pod_leaves_unless_it_is_the_last(&sandbox).await?;
    a_pod_without_a_state_secret_leaves(&sandbox).await?;
    sandbox.finish().await
}

#[tokio::test]
async fn changes_reach_the_proxies_without_breaking_what_flows() -> Result<()> {
    let sandbox = routed().await?;
    adding_a_port_never_empties_the_slice(&sandbox).await?;
    a_name_that_resolves_late_is_routed(&sandbox).await?;
    a_restarted_container_comes_back(&sandbox).await?;
    a_group_without_replicas_says_so(&sandbox).await?;
    assert_eq!(sandbox.node.crashes().len(), 0, "{:?}", sandbox.node.crashes());
    sandbox.finish().await
}

#[tokio::test]
async fn on_dual_stack_a_service_has_only_the_families_that_work_and_ends_no_proxy() -> Result<()> {
    let builder = Sandbox::builder().dual_stack(true).env("PROXY_FIREWALL_MODE", "iptables");
    let sandbox = builder.start().await?;
    let kube = &sandbox.kube;
    let has_families = async |id: &str, families: &[&str]| {
        eventually(&format!("{id} to have {families:?}"), async || {
            let (children, slices) =
                (kube.children("Service", id).await?, kube.children("EndpointSlice", id).await?);
            ensure!(
                children.len() == 1 && children[0]["spec"]["ipFamilies"] == json!(families),
                "{children:?}"
            );
            ensure!(
                slices.len() == families.len() && slices.iter().all(|s| addresses(s).len() == 1),
                "{slices:?}"
            );
            let records = sandbox.dns_records().await?;
            let name = kube.get("Service", id).await?.annotation("tailscale.com/tailnet-fqdn").to_owned();
            ensure!(name.is_empty() || records["ip4"][&name].is_array(), "{records}");
            ensure!(records["ip6"][&name].is_array() == (families.len() == 2), "{records}");
            Ok(())
        })
        .await
    };
    let both = sandbox.tailnet.add_peer("db", &["100.64.0.9", "fd7a:115c:a1e0:ab12:4843:cd96:6240:9"])?;
    let four = sandbox.tailnet.add_peer("old", &["100.64.0.10"])?;
    kube.apply_json(&egress::dns_config()).await?;
    kube.apply(NFTABLES_GROUP).await?;
    sandbox.egress_group("legacy", 1).await?;
    sandbox.egress_service("shop/mongo", "legacy", &both, &[27017]).await?;
    has_families("shop/mongo", &["IPv4"]).await?;
    kube.delete("Service", "shop/mongo").await?;

    for (target, families) in [
        (both.as_str(), &["IPv4", "IPv6"][..]),
        (&four, &["IPv4"]),
        (&both, &["IPv4", "IPv6"]),
        ("fd7a:115c:a1e0::9", &["IPv6"]),
    ] {
        sandbox.egress_service(ID, "out", target, &[5432]).await?;
        has_families(ID, families).await?;
    }
    assert_eq!(sandbox.node.crashes().len(), 0, "{:?}", sandbox.node.crashes());
    sandbox.finish().await
}

const NFTABLES_GROUP: &str = "
apiVersion: tailscale.com/v1alpha1
kind: ProxyClass
metadata: {name: nftables}
spec: {statefulSet: {pod: {tailscaleContainer: {env: [{name: TS_DEBUG_FIREWALL_MODE, value: nftables}]}}}}
---
apiVersion: tailscale.com/v1alpha1
kind: ProxyGroup
metadata: {name: out}
spec: {type: egress, replicas: 1, proxyClass: nftables}
";

async fn set_report(sandbox: &Sandbox, pod: &str, report: Option<String>) -> Result<()> {
    let patch = json!({"data": {"egress-services": report.map(|text| BASE64_STANDARD.encode(text))}});
    sandbox.kube.patch("Secret", pod, patch).await.map(drop)
}

async fn a_wrong_report_takes_the_pod_out(sandbox: &Sandbox) -> Result<()> {
    sandbox.node.freeze("out-1");
    let good = sandbox.kube.get("Secret", "out-1").await?.json_data("egress-services");
    let with = |pointer: &str, value: Value| {
        let mut report = good.clone();
        *report.pointer_mut(pointer).unwrap() = value;
        Some(report.to_string())
    };
    let wrong = [
        None,
        Some("{not json".to_owned()),
        with("/podIPv4", json!("10.244.99.99")),
        with("/services", Value::Null),
        with("/services/shop-db/tailnetTarget/ip", json!("100.64.0.10")),
        with("/services/shop-db/tailnetTargetIPs", Value::Null),
        with("/services/shop-db/ports/0/matchPort", json!(29999)),
    ];
    for report in wrong {
        println!("out-1 reports {report:?}");
        set_report(sandbox, "out-1", report).await?;
        sandbox.wait_endpoints(ID, &["out-0"]).await?;
        let service =
            sandbox.kube.wait_condition("Service", ID, READY, "PartiallyReadyToRouteTraffic").await?;
        assert_eq!(service.condition(READY)["status"], "True");
        assert!(service.condition(READY).str_at("/message").contains("1 of 2"), "{service}");

        set_report(sandbox, "out-1", Some(good.to_string())).await?;
        sandbox.wait_endpoints(ID, &BOTH).await?;
        sandbox.wait_routed(ID).await?;
    }
    sandbox.node.thaw("out-1");
    Ok(())
}

async fn a_terminating_pod_leaves_and_its_successor_waits_for_its_own_report(
    sandbox: &Sandbox,
) -> Result<()> {
    let (kube, node) = (&sandbox.kube, &sandbox.node);
    let old = kube.get("Pod", "out-1").await?;
    node.freeze("out-1");
    node.set_lingering("out-1", true);
    kube.delete("Pod", "out-1").await?;
    sandbox.wait_endpoints(ID, &["out-0"]).await?;

    node.set_lingering("out-1", false);
    let new = kube
        .wait_for("Pod", "out-1", |pod| pod.uid() != old.uid() && pod["status"]["phase"] == "Running")
        .await?;
    assert_eq!(new["spec"]["readinessGates"], json!([{"conditionType": GATE}]));
    consistently(Duration::from_secs(2), "the earlier Pod's report counts for nothing", async || {
        ensure!(sandbox.endpoints(ID).await?.len() == 1);
        ensure!(kube.get("Pod", "out-1").await?.condition(GATE)["status"] != "True", "the gate opened");
        Ok(())
    })
    .await?;

    node.thaw("out-1");
    sandbox.wait_endpoints(ID, &BOTH).await?;
    kube.wait_condition("Pod", "out-1", "Ready", "True").await.map(drop)
}

async fn a_dead_nodes_pod_leaves_unless_it_is_the_last(sandbox: &Sandbox) -> Result<()> {
    sandbox.node.kill_node_of("out-1");
    sandbox.wait_endpoints(ID, &["out-0"]).await?;
    sandbox.node.kill_node_of("out-0");
    sandbox.kube.wait_condition("Service", ID, READY, "False").await?;
    sandbox.wait_endpoints(ID, &["out-0"]).await?;
    BOTH.iter().for_each(|pod| sandbox.node.revive_node_of(pod));
    sandbox.wait_endpoints(ID, &BOTH).await?;
    sandbox.wait_routed(ID).await.map(drop)
}

async fn a_new_target_waits_for_each_proxy(sandbox: &Sandbox) -> Result<()> {
    BOTH.iter().for_each(|pod| sandbox.node.freeze(pod));
    sandbox.kube.annotate("Service", ID, "tailscale.com/tailnet-ip", Some("100.64.0.10")).await?;
    sandbox.kube.wait_condition("Service", ID, READY, "NotReadyToRouteTraffic").await?;
    assert_eq!(sandbox.endpoints(ID).await?.len(), 2, "the former target serves meanwhile");
    sandbox.node.thaw("out-1");
    sandbox.wait_endpoints(ID, &["out-1"]).await?;
    sandbox.node.thaw("out-0");
    sandbox.wait_endpoints(ID, &BOTH).await
}

async fn a_pod_without_a_state_secret_leaves(sandbox: &Sandbox) -> Result<()> {
    sandbox.node.freeze("out-1");
    sandbox.kube.delete("Secret", "out-1").await?;
    sandbox.wait_endpoints(ID, &["out-0"]).await
}

async fn adding_a_port_never_empties_the_slice(sandbox: &Sandbox) -> Result<()> {
    let kube = &sandbox.kube;
    let has_port = |slice: &Value| slice.items_at("/ports").iter().any(|port| port["name"] == "p6432");
    let mut history = kube.watch("EndpointSlice", None).await?;
    let before = kube.wait_child("EndpointSlice", ID).await?;

    sandbox.node.freeze("out-1");
    let ports = egress::service(ID, "out", "100.64.0.9", &[5432, 6432])["spec"]["ports"].take();
    kube.patch("Service", ID, json!({"spec": {"ports": ports}})).await?;
    let reported =
        |state: &Value| state.json_data("egress-services").items_at("/services/shop-db/ports").len() == 2;
    kube.wait_for("Secret", "out-0", reported).await?;
    let slice = kube.get("EndpointSlice", before.name()).await?;
    assert!(!has_port(&slice) || addresses(&slice).len() == 1, "out-1 does not serve the new port: {slice}");

    sandbox.node.thaw("out-1");
    kube.wait_for("EndpointSlice", before.name(), |slice| has_port(slice) && addresses(slice).len() == 2)
        .await?;
    for change in history.drain().iter().filter(|change| change.object.name() == before.name()) {
        assert!(!change.deleted && !addresses(&change.object).is_empty(), "{change:?}");
        assert!(change.object.items_at("/ports").contains(&before["ports"][0]), "{change:?}");
    }
    Ok(())
}

async fn a_name_that_resolves_late_is_routed(sandbox: &Sandbox) -> Result<()> {
    let (id, name) = ("shop/late", "late.sandbox.ts.net");
    sandbox.kube.apply_json(&egress::service(id, "out", name, &[80])).await?;
    eventually("both proxies to fail to resolve it", async || {
        for pod in BOTH {
            let report = sandbox.kube.get("Secret", pod).await?.json_data("egress-services");
            ensure!(report["services"]["shop-late"].is_object());
        }
        let ready = sandbox.kube.get("Service", id).await?.condition(READY).clone();
        ensure!(ready["status"] == "False" && ready.str_at("/message").contains(name), "{ready}");
        // With a health URL, every proxy's pre-stop hook would wait for this Service.
        let entry = sandbox.egress_config("out").await?["shop-late"].take();
        ensure!(entry.str_at("/healthCheckEndpoint").is_empty(), "{entry}");
        Ok(())
    })
    .await?;
    assert!(sandbox.endpoints(id).await?.is_empty());

    sandbox.tailnet.add_peer(name, &["100.64.0.11"])?;
    sandbox.wait_routed(id).await?;
    sandbox.wait_endpoints(id, &BOTH).await
}

async fn a_restarted_container_comes_back(sandbox: &Sandbox) -> Result<()> {
    sandbox.node.block_logins(true);
    sandbox.node.restart_container("out-0");
    sandbox.wait_endpoints(ID, &["out-1"]).await?;
    sandbox.node.block_logins(false);
    sandbox.wait_endpoints(ID, &BOTH).await?;
    assert_eq!(sandbox.tailnet.keys().len(), 2);
    Ok(())
}

async fn a_group_without_replicas_says_so(sandbox: &Sandbox) -> Result<()> {
    sandbox.kube.apply_json(&egress::group("out", 0)).await?;
    sandbox.kube.wait_condition("Service", ID, READY, "NoProxiesConfigured").await?;
    sandbox.kube.wait_event("Service", ID, "ProxyGroupScaledToZero").await?;
    sandbox.wait_endpoints(ID, &[]).await?;
    sandbox.egress_group("out", 1).await?;
    sandbox.wait_routed(ID).await?;
    sandbox.wait_endpoints(ID, &["out-0"]).await
}
