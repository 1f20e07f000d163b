//! Installing Tailspan, and losing everything that it knew.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;
use tailspan_cluster_tests::{APPS, NAMESPACE, PULL_SECRET, Site, output};
use tailspan_sandbox::Json;
use tailspan_sandbox::kube::tolerate;

use crate::headscale::Headscale;

/// How long a predecessor must be offline, in place of minutes.
pub const GRACE: Duration = Duration::from_secs(15);
pub const DEFAULT_TAG: &str = "tag:k8s";
pub const INSTALLATION_TAG: &str = "tag:installation";
/// No installation ever names it.
pub const STRANGERS_TAG: &str = "tag:stranger";
/// The label of every parent that the suite makes.
pub const PARENT_LABEL: &str = "tailspan-test-parent";
const KEY_SECRET: &str = "headscale-api-key";

pub struct Stage<'a> {
    pub site: &'a Site<'a>,
    pub headscale: Headscale,
    uses_api_key: bool,
}

impl<'a> Stage<'a> {
    pub async fn new(site: &'a Site<'a>, api_key: &str, uses_api_key: bool) -> Result<Self> {
        let headscale = Headscale::new(site.cluster.login_server(), api_key)?;
        headscale.define_tags(&[INSTALLATION_TAG, STRANGERS_TAG]).await?;
        Ok(Self { site, headscale, uses_api_key })
    }

    /// `values` are in the form of Helm's `--set`.
    pub async fn install(&self, values: &[&str]) -> Result<()> {
        let variables = [("ORPHAN_GRACE", GRACE.as_secs()), ("TAILNET_CHECK_INTERVAL", 3)];
        let mut changes = Vec::from_iter(variables.iter().enumerate().map(|(index, (name, seconds))| {
            let entry = format!("provisioner.extraEnv[{index}]");
            format!("{entry}.name=TAILSPAN_{name},{entry}.value={seconds}s")
        }));
        if self.uses_api_key {
            let secret = json!({
                "apiVersion": "v1",
                "kind": "Secret",
                "metadata": {"name": KEY_SECRET, "namespace": NAMESPACE},
                "stringData": {"api_key": self.headscale.api_key},
            });
            self.site.cluster.kube.apply_json(&secret).await?;
            changes.push(format!("headscale.apiKeySecret={KEY_SECRET}"));
        }
        let changes = Vec::from_iter(changes.iter().map(String::as_str).chain(values.iter().copied()));
        self.site.cluster.install(&self.site.peer.zone, &changes).await
    }

    /// As if the cluster had burned down. Tailspan goes first, so it has no chance to remove a device.
    pub async fn lose_the_cluster(&self) -> Result<()> {
        let cluster = self.site.cluster;
        cluster.uninstall().await?;
        for kind in ["Service", "Ingress", "Connector", "ProxyGroup"] {
            for parent in cluster.kube.list(kind, PARENT_LABEL).await? {
                cluster.kube.patch(kind, &parent.id(), json!({"metadata": {"finalizers": null}})).await?;
                tolerate(404, cluster.kube.delete(kind, &parent.id()).await)?;
            }
        }
        // Without Tailspan, an egress group's Pods would wait out their whole grace period.
        let delete = format!("-n {NAMESPACE} delete --ignore-not-found");
        self.kubectl(&format!("{delete} statefulsets --all")).await?;
        self.kubectl(&format!("{delete} pods --all --grace-period=1")).await?;
        let kinds =
            "secrets,configmaps,services,endpointslices,serviceaccounts,roles,rolebindings,pdb,leases";
        self.kubectl(&format!("{delete} {kinds} --field-selector=metadata.name!={PULL_SECRET}"))
            .await
            .map(drop)
    }

    pub async fn reset(&self) -> Result<()> {
        self.lose_the_cluster().await?;
        self.kubectl(&format!("-n {APPS} delete pods,services -l app,app!=app,app!=peer")).await?;
        self.kubectl("delete events --all --all-namespaces --wait=false").await?;
        self.headscale.delete_all().await
    }

    pub async fn kubectl(&self, line: &str) -> Result<String> {
        output(self.site.cluster.kubectl()?.args(line.split(' '))).await
    }

    pub async fn describe(&self) -> Result<String> {
        let log = self.kubectl(&format!("-n {NAMESPACE} logs deployment/tailspan-provisioner")).await;
        let log = log.unwrap_or_default();
        let calls = Vec::from_iter(log.lines().filter(|line| line.contains("::perform::"))).join("\n");
        let events = self.kubectl("get events --all-namespaces --field-selector=type=Warning").await?;
        let (nodes, cluster) = (self.headscale.nodes().await?, self.site.cluster.describe().await?);
        Ok(format!("{nodes:?}\n{events}{calls}\n{cluster}"))
    }
}
