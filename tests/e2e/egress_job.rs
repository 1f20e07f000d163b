//! The main job, from apply to Ready to deletion, through all four services.

use anyhow::ensure;
use serde_json::{Value, json};
use tailspan_sandbox::egress::{self, CONFIGURED, VALID};
use tailspan_sandbox::{Json, Result, Sandbox, eventually};

const ID: &str = "shop/db";
const NAME: &str = "db.sandbox.ts.net";

#[tokio::test]
async fn a_service_is_routed_named_and_removed_on_a_single_stack_cluster() -> Result<()> {
    the_job(Sandbox::start().await?, &["IPv4"]).await
}

#[tokio::test]
async fn a_service_is_routed_named_and_removed_on_a_dual_stack_cluster() -> Result<()> {
    the_job(Sandbox::builder().dual_stack(true).start().await?, &["IPv4", "IPv6"]).await
}

async fn the_job(sandbox: Sandbox, families: &[&str]) -> Result<()> {
    let kube = &sandbox.kube;
    sandbox.tailnet.add_peer(NAME, &["100.64.0.9", "fd7a:115c:a1e0::9"])?;
    // The Service comes first: the order must not matter.
    kube.apply_json(&egress::service(ID, "out", NAME, &[5432])).await?;
    kube.apply_json(&egress::dns_config()).await?;
    kube.apply_json(&egress::group("out", 2)).await?;

    let service = sandbox.wait_routed(ID).await?;
    let cluster_ip = kube.wait_child("Service", ID).await?;
    let host = format!("{}.tailscale.svc.cluster.local", cluster_ip.name());
    assert_eq!(service["spec"]["externalName"], host);
    assert_eq!(service["metadata"]["finalizers"], json!(["tailscale.com/finalizer"]));
    assert_eq!(service.condition(VALID)["reason"], "EgressSvcValid");
    assert!(
        service.condition(CONFIGURED).str_at("/reason").starts_with("ConfiguredFor:ProxyGroup:out:Config:")
    );

    let match_port = the_children_have_upstreams_shape(&sandbox, &cluster_ip, families).await?;
    let entry = json!({
        "healthCheckEndpoint": format!("http://{host}:9002/healthz"),
        "tailnetTarget": {"ip": "", "fqdn": NAME},
        "ports": [{"protocol": "TCP", "matchPort": match_port, "targetPort": 5432}],
    });
    eventually("the entry", async || {
        let config = sandbox.egress_config("out").await?;
        ensure!(config == json!({"shop-db": entry}), "{config}");
        Ok(())
    })
    .await?;
    sandbox.wait_endpoints(ID, &["out-0", "out-1"]).await?;
    the_name_leads_to_the_cluster_ips(&sandbox, &cluster_ip).await?;
    if families.len() == 2 {
        a_target_of_one_family_is_routed_in_that_family_only(&sandbox).await?;
    }
    deletion_leaves_nothing(&sandbox).await?;
    assert_eq!(sandbox.node.crashes().len(), 0, "{:?}", sandbox.node.crashes());
    sandbox.finish().await
}

/// Gives the match port.
async fn the_children_have_upstreams_shape(
    sandbox: &Sandbox,
    cluster_ip: &Value,
    families: &[&str],
) -> Result<u64> {
    assert_eq!(cluster_ip.label("tailscale.com/managed"), "true");
    assert_eq!(cluster_ip.label("tailscale.com/parent-resource-type"), "svc");
    assert_eq!(cluster_ip.label("tailscale.com/proxy-group"), "out");
    assert_eq!(cluster_ip.label("tailscale.com/svc-type"), "egress");
    assert_eq!(cluster_ip["spec"]["ipFamilies"], json!(families));
    assert_eq!(cluster_ip["spec"]["selector"], Value::Null);
    let match_port = cluster_ip["spec"]["ports"][0]["targetPort"].as_u64().unwrap();
    assert!((10000..11000).contains(&match_port));
    let ports = json!([
        {"name": "p5432", "protocol": "TCP", "port": 5432, "targetPort": match_port},
        {"name": "tailscale-health-check", "protocol": "TCP", "port": 9002, "targetPort": 9002},
    ]);
    assert_eq!(cluster_ip["spec"]["ports"], ports);

    assert_eq!(sandbox.kube.children("EndpointSlice", ID).await?.len(), families.len());
    let pods = sandbox.kube.children("Pod", "out").await?;
    for family in families {
        let name = format!("{}-{}", cluster_ip.name(), family.to_lowercase());
        let slice = sandbox.kube.get("EndpointSlice", &name).await?;
        assert_eq!(slice["addressType"], *family);
        assert_eq!(slice.label("kubernetes.io/service-name"), cluster_ip.name());
        assert_eq!(slice.label("endpointslice.kubernetes.io/managed-by"), "tailscale.com");
        assert!(
            slice
                .items_at("/ports")
                .contains(&json!({"name": "p5432", "protocol": "TCP", "port": match_port}))
        );
        assert_eq!(slice.items_at("/endpoints").len(), 2);
        for endpoint in slice.items_at("/endpoints") {
            assert!(pods.iter().any(|pod| endpoint["hostname"] == pod.uid()));
            assert_eq!(endpoint["conditions"], json!({"ready": true, "serving": true, "terminating": false}));
        }
    }
    assert_eq!(sandbox.kube.get("ConfigMap", "out-egress-config").await?.data("hep-pings").unwrap(), "6");
    Ok(match_port)
}

async fn the_name_leads_to_the_cluster_ips(sandbox: &Sandbox, cluster_ip: &Value) -> Result<()> {
    sandbox.kube.wait_condition("DNSConfig", "ts-dns", "NameserverReady", "True").await?;
    eventually("the record", async || {
        let records = sandbox.dns_records().await?;
        let found = [records["ip4"][NAME].items_at(""), records["ip6"][NAME].items_at("")].concat();
        ensure!(found == cluster_ip.items_at("/spec/clusterIPs"), "{records}");
        Ok(())
    })
    .await
}

async fn a_target_of_one_family_is_routed_in_that_family_only(sandbox: &Sandbox) -> Result<()> {
    for (id, target, ipv6) in [("shop/four", "100.64.0.4", false), ("shop/six", "fd7a:115c:a1e0::6", true)] {
        sandbox.egress_service(id, "out", target, &[80]).await?;
        let endpoints = sandbox.endpoints(id).await?;
        assert_eq!(endpoints.len(), 2, "{endpoints:?}");
        assert!(endpoints.iter().all(|address| address.contains(':') == ipv6), "{endpoints:?}");
        sandbox.kube.delete("Service", id).await?;
        sandbox.kube.wait_gone("Service", id).await?;
    }
    Ok(())
}

async fn deletion_leaves_nothing(sandbox: &Sandbox) -> Result<()> {
    let kube = &sandbox.kube;
    kube.delete("Service", ID).await?;
    kube.wait_gone("Service", ID).await?;
    assert_eq!(sandbox.egress_config("out").await?, json!({}));
    assert_eq!(kube.children("EndpointSlice", ID).await?, [] as [Value; 0]);
    eventually("the record, the ClusterIP Service and the proxies' rules to go", async || {
        ensure!(kube.children("Service", ID).await?.is_empty());
        ensure!(sandbox.dns_records().await?["ip4"] == json!({}));
        ensure!(kube.get("Secret", "out-0").await?.json_data("egress-services")["services"].is_null());
        Ok(())
    })
    .await
}
