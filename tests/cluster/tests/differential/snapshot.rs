//! Reads all that an operator has made, whatever its labels.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tailspan_cluster_tests::every_kind::{self, PARENTS, POLICY};
use tailspan_cluster_tests::{Cluster, PATIENCE};
use tailspan_sandbox::{Json, consistently, eventually_within};

use crate::normalize::{self, Objects};

pub const NAMESPACED: [&str; 11] = [
    "StatefulSet",
    "Deployment",
    "Service",
    "EndpointSlice",
    "Secret",
    "ConfigMap",
    "ServiceAccount",
    "Role",
    "RoleBinding",
    "PodDisruptionBudget",
    "NetworkPolicy",
];
const CLUSTER_WIDE: [&str; 4] =
    ["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", "ClusterRole", "ClusterRoleBinding"];
/// A proxy reports some things, such as its egress status, a few seconds after it is ready.
const QUIET: Duration = Duration::from_secs(15);

/// The UIDs of what exists before the manifests are applied.
pub struct Installation(BTreeSet<String>);

impl Installation {
    pub async fn read(cluster: &Cluster) -> Result<Self> {
        Ok(Self(candidates(cluster).await?.iter().map(|it| it.uid().to_owned()).collect()))
    }

    /// The parents and their children, once they have stopped changing. They are also saved as `NAME.json`.
    pub async fn settled_additions(&self, cluster: &Cluster, name: &str) -> Result<Objects> {
        let settled = eventually_within(PATIENCE, "the objects to settle", async || {
            let first = self.additions(cluster).await?;
            consistently(QUIET, "no change", async || {
                let changes =
                    crate::compare::differences(&json!(first), &json!(self.additions(cluster).await?));
                ensure!(changes.is_empty(), "{changes:?}");
                Ok(())
            })
            .await?;
            Ok(first)
        })
        .await?;
        let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}.json"));
        std::fs::write(&file, serde_json::to_string_pretty(&settled)?)?;
        eprintln!("  saved {}", file.display());
        Ok(settled)
    }

    async fn additions(&self, cluster: &Cluster) -> Result<Objects> {
        let mut objects = candidates(cluster).await?;
        let is_kubernetes =
            |it: &Value| it.label("endpointslice.kubernetes.io/managed-by").ends_with(".k8s.io");
        objects.retain(|it| !self.0.contains(it.uid()) && !is_kubernetes(it));
        for (kind, name) in PARENTS.map(|(kind, name, _)| (kind, name)).into_iter().chain([POLICY]) {
            objects.push(cluster.kube.get(kind, &every_kind::id(name)).await?);
        }
        let pods = every_kind::own(cluster, "Pod").await?;
        Ok(normalize::all(objects, &pods))
    }
}

async fn candidates(cluster: &Cluster) -> Result<Vec<Value>> {
    let mut objects = Vec::new();
    for kind in NAMESPACED {
        objects.extend(every_kind::own(cluster, kind).await?);
    }
    for kind in CLUSTER_WIDE {
        objects.extend(cluster.kube.list(kind, "").await?);
    }
    Ok(objects)
}
