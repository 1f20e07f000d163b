//! A record's life, as `dig` sees it.

use std::time::Duration;

use anyhow::ensure;
use serde_json::json;
use tailspan_sandbox::dns::slice;
use tailspan_sandbox::{Json, Result, Sandbox, Service, eventually};

const DB: &str = "db.tail1.ts.net";

const STANDALONE: &str = "
apiVersion: v1
kind: Service
metadata: {namespace: default, name: cache, annotations: {tailscale.com/tailnet-fqdn: Cache.sandbox.ts.net.}}
spec: {type: ExternalName, externalName: placeholder}
---
apiVersion: v1
kind: Service
metadata: {namespace: default, name: web}
spec: {ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: tailscale}
spec: {controller: tailscale.com/ts-ingress}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {namespace: default, name: shop}
spec:
  ingressClassName: tailscale
  tls: [{hosts: [shop]}]
  defaultBackend: {service: {name: web, port: {number: 80}}}
";

#[tokio::test]
async fn every_kind_of_proxy_resolves_through_coredns_in_both_families() -> Result<()> {
    let sb = Sandbox::builder().dual_stack(true).start().await?;
    sb.dns_config().await?;
    let (replica, nameserver) = sb.nameserver()?;
    replica.start().await?;
    let coredns = sb.coredns(&format!("errors\nforward . {}", nameserver.port))?;

    let db = sb.tailnet.add_peer("db", &["100.64.0.9", "fd7a:115c:a1e0::9"])?;
    sb.tailnet.add_peer("cache", &["100.64.0.10"])?;
    sb.kube.apply(STANDALONE).await?;
    sb.egress_group("out", 1).await?;
    sb.egress_service("default/db", "out", &db, &[5432]).await?;

    let service = sb.kube.wait_child("Service", "default/db").await?;
    coredns.wait_answers(&format!("{db} A"), &[service.str_at("/spec/clusterIPs/0")]).await?;
    coredns.wait_answers(&format!("{db} AAAA +tcp"), &[service.str_at("/spec/clusterIPs/1")]).await?;
    for name in ["cache", "shop"] {
        let pod = sb.kube.wait_child("Pod", &format!("default/{name}")).await?;
        let pod = sb.kube.wait_condition("Pod", pod.name(), "Ready", "True").await?;
        coredns
            .wait_answers(&format!("{name}.sandbox.ts.net A"), &[pod.str_at("/status/podIPs/0/ip")])
            .await?;
        coredns
            .wait_answers(&format!("{name}.sandbox.ts.net AAAA"), &[pod.str_at("/status/podIPs/1/ip")])
            .await?;
    }

    for (kind, name) in [("Service", "db"), ("Service", "cache"), ("Ingress", "shop")] {
        sb.kube.delete(kind, &format!("default/{name}")).await?;
        coredns.wait_answers(&format!("{name}.sandbox.ts.net"), &[]).await?;
    }
    assert!(coredns.dig(&db).await?.contains("status: NXDOMAIN"));
    sb.finish().await
}

#[tokio::test]
async fn a_record_follows_its_proxy_and_goes_with_it() -> Result<()> {
    let sb = Sandbox::builder().services(&[Service::Watcher, Service::Dns]).start().await?;
    let public =
        sb.coredns(&format!("hosts /dev/null {{\n192.0.2.7 shop.tail2.ts.net\n192.0.2.8 {DB}\n}}"))?;
    let (replica, dns) = sb.nameserver()?;
    replica.env("TAILSPAN_DNS_UPSTREAMS", &public.port).start().await?;
    sb.bare_proxy("db", DB, "10.1.0.1").await?;
    sb.dns_config().await?;
    dns.wait_answers(DB, &["10.1.0.1"]).await?;
    dns.wait_answers("shop.tail2.ts.net", &["192.0.2.7"]).await?;

    sb.kube.delete("EndpointSlice", "db-ipv4").await?;
    dns.wait_answers(DB, &[]).await?;
    assert!(dns.dig(DB).await?.contains("status: SERVFAIL"));
    sb.kube.apply_json(&slice("db", &["10.1.0.1"])).await?;

    let mut records = sb.dns_records().await?;
    records["ip4"]["hand.tail1.ts.net"] = json!(["10.9.9.9"]);
    sb.kube.patch("ConfigMap", "dnsrecords", json!({"data": {"records.json": records.to_string()}})).await?;
    sb.kube.apply_json(&slice("db", &["fd00::1", "fd00::2"])).await?;
    dns.wait_answers(&format!("{DB} AAAA"), &["fd00::1", "fd00::2"]).await?;

    sb.kube
        .annotate("Service", "default/db", "tailscale.com/tailnet-fqdn", Some("New.tail1.ts.net."))
        .await?;
    dns.wait_answers("new.tail1.ts.net", &["10.1.0.1"]).await?;
    dns.wait_answers(&format!("{DB} AAAA"), &[]).await?;
    dns.wait_answers(DB, &["192.0.2.8"]).await?;

    sb.kube.delete("Service", "db").await?;
    sb.kube.wait_gone("Service", "db").await?;
    assert_eq!(
        sb.dns_records().await?,
        json!({"version": "v1alpha1", "ip4": {"hand.tail1.ts.net": ["10.9.9.9"]}})
    );
    sb.finish().await
}

#[tokio::test]
async fn a_deleted_corrupt_or_full_file_loses_no_record() -> Result<()> {
    let sb = Sandbox::builder().services(&[Service::Watcher, Service::Dns]).start().await?;
    let rebuilt = async || {
        let check = async || {
            let records = sb.dns_records().await?;
            ensure!(
                records["ip4"] == json!({DB: ["10.1.0.1"], "hand.tail1.ts.net": ["10.9.9.9"]}),
                "{records}"
            );
            Ok(())
        };
        eventually("the record", check).await
    };
    let write = async |text: String| {
        sb.kube.patch("ConfigMap", "dnsrecords", json!({"data": {"records.json": text}})).await
    };
    sb.dns_config().await?;
    write(json!({"version": "v1alpha1", "ip4": {"hand.tail1.ts.net": ["10.9.9.9"]}}).to_string()).await?;
    sb.bare_proxy("db", DB, "10.1.0.1").await?;
    rebuilt().await?;
    sb.kube.delete("ConfigMap", "dnsrecords").await?;
    rebuilt().await?;
    write("{oops".to_owned()).await?;
    rebuilt().await?;

    let mut full = sb.dns_records().await?;
    for number in 0..10_000 {
        full["ip4"][format!("{number:0>63}.{:x>10}.ts.net", "")] = json!(["10.200.200.200"]);
    }
    write(full.to_string()).await?;
    sb.bare_proxy("late", "late.tail1.ts.net", "10.1.0.2").await?;
    sb.kube.wait_condition("DNSConfig", "ts-dns", "RecordsPublished", "RecordsTooLarge").await?;
    sb.audit.settle(Duration::from_secs(1)).await?;
    assert!(sb.dns_records().await? == full);

    write(String::new()).await?;
    sb.kube.wait_for("DNSConfig", "ts-dns", |config| config.condition("RecordsPublished").is_null()).await?;
    assert_eq!(sb.dns_records().await?["ip4"], json!({DB: ["10.1.0.1"], "late.tail1.ts.net": ["10.1.0.2"]}));
    sb.finish().await
}
