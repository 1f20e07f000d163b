//! All that a take-over must leave as it is.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tailspan_cluster_tests::every_kind::Control;
use tailspan_cluster_tests::{CHILDREN, Cluster};
use tailspan_sandbox::Json;

/// The Tailscale operator labels a Recorder's children in a way of their own.
const SELECTORS: [&str; 2] = [CHILDREN, "app.kubernetes.io/name=recorder"];

pub struct Identity<'a> {
    cluster: &'a Cluster,
    controls: &'a [Control],
    facts: BTreeMap<String, Value>,
}

impl<'a> Identity<'a> {
    pub async fn read(cluster: &'a Cluster, controls: &'a [Control]) -> Result<Self> {
        let mut facts = BTreeMap::new();
        for selector in SELECTORS {
            for (pod, incarnation) in cluster.incarnations(selector).await? {
                facts.insert(format!("Pod {pod}"), json!(incarnation));
            }
            for kind in ["StatefulSet", "Secret", "Service"] {
                for object in cluster.kube.list(kind, selector).await? {
                    facts.insert(
                        format!("{kind} {}", object.id()),
                        json!([object.uid(), essence(kind, &object)]),
                    );
                }
            }
        }
        for (tailnet, control) in controls.iter().enumerate() {
            let (devices, services) = (control.devices().await?, control.services().await?);
            ensure!(!devices.is_empty(), "tailnet {tailnet} lists no device");
            for it in devices {
                let fields = ["name", "addresses", "tags", "machineKey", "nodeKey"].map(|field| &it[field]);
                facts.insert(format!("device {} of tailnet {tailnet}", it["id"]), json!(fields));
            }
            for it in services {
                // Tailspan adds an annotation of its own, which names the cluster.
                let owners = &it["annotations"]["tailscale.com/owner-references"];
                let fields = [&it["addrs"], &it["ports"], &it["tags"], owners];
                facts.insert(format!("{} of tailnet {tailnet}", it["name"]), json!(fields));
            }
        }
        Ok(Self { cluster, controls, facts })
    }

    pub async fn check(&self) -> Result<()> {
        let (before, after) = (&self.facts, Self::read(self.cluster, self.controls).await?.facts);
        let differs = |name: &&String| before.get(*name) != after.get(*name);
        let show = |name| (name, json!({"before": before.get(name), "after": after.get(name)}));
        let changed: BTreeMap<_, _> = before.keys().chain(after.keys()).filter(differs).map(show).collect();
        ensure!(changed.is_empty(), "{}", json!(changed));
        eprintln!("  {} objects, devices and Tailscale Services are unchanged", before.len());
        Ok(())
    }
}

/// A Service's ports hold the match ports, and the nameserver's address is that of its Service.
fn essence(kind: &str, object: &Value) -> Value {
    match kind {
        "StatefulSet" => object["spec"]["template"].clone(),
        "Secret" => json!(
            ["device_id", "device_fqdn", "device_ips", "_current-profile", "tls.crt"]
                .map(|key| object.data(key))
        ),
        _ => json!([object["spec"]["clusterIPs"], object["spec"]["ports"]]),
    }
}
