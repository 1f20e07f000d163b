//! Manifests and look-ups for egress through a ProxyGroup, which most tests need.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::{Json, Sandbox, eventually};

pub const VALID: &str = "TailscaleEgressSvcValid";
pub const CONFIGURED: &str = "TailscaleEgressSvcConfigured";
pub const READY: &str = "TailscaleEgressSvcReady";

/// An egress ProxyGroup.
pub fn group(name: &str, replicas: u32) -> Value {
    json!({
        "apiVersion": "tailscale.com/v1alpha1",
        "kind": "ProxyGroup",
        "metadata": {"name": name},
        "spec": {"type": "egress", "replicas": replicas},
    })
}

pub fn dns_config() -> Value {
    json!({
        "apiVersion": "tailscale.com/v1alpha1",
        "kind": "DNSConfig",
        "metadata": {"name": "ts-dns"},
        "spec": {"nameserver": {}},
    })
}

/// The Service `namespace/name` on `group`, with TCP ports. The target is an address or a name.
pub fn service(id: &str, group: &str, target: &str, ports: &[u16]) -> Value {
    let (namespace, name) = id.split_once('/').unwrap_or(("default", id));
    let by_address = target.parse::<std::net::IpAddr>().is_ok();
    let key = if by_address { "tailscale.com/tailnet-ip" } else { "tailscale.com/tailnet-fqdn" };
    let ports: Vec<_> = ports.iter().map(|port| json!({"name": format!("p{port}"), "port": port})).collect();
    json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {
            "namespace": namespace,
            "name": name,
            "annotations": {"tailscale.com/proxy-group": group, key: target},
        },
        "spec": {"type": "ExternalName", "externalName": "placeholder", "ports": ports},
    })
}

/// The addresses of an EndpointSlice.
pub fn addresses(slice: &Value) -> BTreeSet<String> {
    slice.items_at("/endpoints").iter().map(|endpoint| endpoint.str_at("/addresses/0").to_owned()).collect()
}

impl Sandbox {
    /// Applies an egress group and waits until all its proxies have logged in.
    pub async fn egress_group(&self, name: &str, replicas: u32) -> Result<Value> {
        self.kube.apply_json(&group(name, replicas)).await?;
        let ready = |group: &Value| {
            group.condition("ProxyGroupReady")["status"] == "True"
                && group.items_at("/status/devices").len() == replicas as usize
        };
        self.kube.wait_for("ProxyGroup", name, ready).await
    }

    /// Applies a Service as [`service`] builds it, and waits until every proxy routes it.
    pub async fn egress_service(&self, id: &str, group: &str, target: &str, ports: &[u16]) -> Result<Value> {
        let applied = self.kube.apply_json(&service(id, group, target, ports)).await?;
        self.wait_routed(&applied.id()).await
    }

    pub async fn wait_routed(&self, id: &str) -> Result<Value> {
        self.kube.wait_condition("Service", id, READY, "ReadyToRouteTraffic").await
    }

    /// The `egress-services` of a group's ConfigMap, or null.
    pub async fn egress_config(&self, group: &str) -> Result<Value> {
        Ok(self.kube.get("ConfigMap", &format!("{group}-egress-config")).await?.json_data("egress-services"))
    }

    /// The addresses in all EndpointSlices of the user's Service `id`.
    pub async fn endpoints(&self, id: &str) -> Result<BTreeSet<String>> {
        Ok(self.kube.children("EndpointSlice", id).await?.iter().flat_map(addresses).collect())
    }

    /// Waits until the endpoints of `id` are exactly the addresses of these Pods.
    pub async fn wait_endpoints(&self, id: &str, pods: &[&str]) -> Result<()> {
        eventually(&format!("{id} to route to {pods:?}"), async || {
            let mut wanted = BTreeSet::new();
            for pod in pods {
                let pod = self.kube.get("Pod", pod).await?;
                ensure!(!pod.str_at("/status/podIP").is_empty(), "{} has no address", pod.name());
                wanted.extend(pod.items_at("/status/podIPs").iter().map(|ip| ip.str_at("/ip").to_owned()));
            }
            let found = self.endpoints(id).await?;
            ensure!(found == wanted, "the endpoints are {found:?}, not {wanted:?}");
            Ok(())
        })
        .await
    }

    /// The `records.json` of the `dnsrecords` ConfigMap, or null.
    pub async fn dns_records(&self) -> Result<Value> {
        Ok(self.kube.get("ConfigMap", "dnsrecords").await?.json_data("records.json"))
    }
}
