//! All that a take-over must leave as it is.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tailspan_cluster_tests::{CHILDREN, Cluster};
use tailspan_sandbox::Json;

pub struct Identity(BTreeMap<String, Value>);

impl Identity {
    pub async fn read(cluster: &Cluster) -> Result<Self> {
        let mut facts = BTreeMap::new();
        for (pod, incarnation) in cluster.incarnations(CHILDREN).await? {
            facts.insert(format!("Pod {pod}"), json!(incarnation));
        }
        for kind in ["StatefulSet", "Secret", "Service"] {
            for object in cluster.kube.list(kind, CHILDREN).await? {
                facts
                    .insert(format!("{kind} {}", object.id()), json!([object.uid(), essence(kind, &object)]));
            }
        }
        Ok(Self(facts))
    }

    pub async fn check(&self, cluster: &Cluster) -> Result<()> {
        let (before, after) = (&self.0, Self::read(cluster).await?.0);
        let differs = |name: &&String| before.get(*name) != after.get(*name);
        let show = |name| (name, json!({"before": before.get(name), "after": after.get(name)}));
        let changed: BTreeMap<_, _> = before.keys().chain(after.keys()).filter(differs).map(show).collect();
        ensure!(changed.is_empty(), "{}", json!(changed));
        eprintln!("  {} Pods, StatefulSets, Secrets and Services are unchanged", before.len());
        Ok(())
    }
}

/// A Service's ports hold the match ports, and the nameserver's address is that of its Service.
fn essence(kind: &str, object: &Value) -> Value {
    match kind {
        "StatefulSet" => object["spec"]["template"].clone(),
        "Secret" => json!(["device_id", "device_fqdn", "device_ips"].map(|key| object.data(key))),
        _ => json!([object["spec"]["clusterIPs"], object["spec"]["ports"]]),
    }
}
