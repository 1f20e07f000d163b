//! Shows that an operator is at work.

use anyhow::Result;
use serde_json::{Value, json};
use tailspan_cluster_tests::every_kind::{self, PARENTS};
use tailspan_cluster_tests::{APPS, Cluster, NAMESPACE, PATIENCE, Site};
use tailspan_sandbox::{Json, eventually_within};

use crate::policy;

const STALE: &str = "no operator has looked at this";

/// New work of each kind shows that whichever operator runs has seen the old work too.
pub async fn see_it_work(Site { cluster, peer, app }: &Site<'_>, name: &str) -> Result<()> {
    let annotations = json!({"tailscale.com/proxy-group": "out", "tailscale.com/tailnet-ip": peer.address});
    let service = json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": name, "namespace": APPS, "annotations": annotations},
        "spec": {"type": "ExternalName", "externalName": "placeholder", "ports": [{"port": 8080}]},
    });
    let id = cluster.kube.apply_json(&service).await?.id();
    cluster.wait_true("Service", &id, "TailscaleEgressSvcReady").await?;
    app.reaches(&format!("{name}:8080"), &peer.probe).await?;
    cluster.kube.delete("Service", &id).await?;
    cluster.wait_gone("Service", &id).await?;
    cluster.wait_none("Service", &format!("tailscale.com/parent-resource={name}")).await?;

    for (kind, name, condition) in PARENTS {
        is_found_ready(cluster, kind, &every_kind::id(name), condition).await?;
    }
    policy::follows_an_edit(cluster).await?;
    cluster.wait_rolled_out("Deployment", &format!("{NAMESPACE}/nameserver")).await
}

/// Spoils the status, so that the word of the operator before does not count. A condition stays true meanwhile,
/// because other objects act on it.
async fn is_found_ready(cluster: &Cluster, kind: &str, id: &str, condition: &str) -> Result<()> {
    eventually_within(PATIENCE, &format!("{kind} {id} to take a status"), async || {
        let mut object = cluster.kube.get(kind, id).await?;
        let status = match object["status"]["conditions"].as_array_mut() {
            Some(conditions) => {
                conditions
                    .iter_mut()
                    .filter(|it| it["type"] == condition)
                    .for_each(|it| it["message"] = json!(STALE));
                json!({"conditions": conditions})
            }
            None => json!({"loadBalancer": {"ingress": null}}),
        };
        let version = json!({"resourceVersion": object["metadata"]["resourceVersion"]});
        cluster.kube.patch_status(kind, id, json!({"metadata": version, "status": status})).await
    })
    .await?;
    let is_fresh = |it: &Value| it.condition(condition)["message"] != STALE;
    cluster.wait_for(kind, id, |it| is_fresh(it) && every_kind::is_ready(it, condition)).await.map(drop)
}
