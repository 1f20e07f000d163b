//! The commands that a user would type to move between the Tailscale operator and Tailspan.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use serde_json::{Value, json};
use tailspan_sandbox::{Json, program};
use tempfile::TempDir;
use tokio::process::Command;

use crate::{Cluster, NAMESPACE, SERVICES};

const UPSTREAM_RELEASE: &str = "tailscale-operator";

#[derive(Parser)]
pub struct Upstream {
    /// The Tailscale operator's chart
    #[arg(long, env = "TAILSPAN_TEST_UPSTREAM_CHART")]
    chart: PathBuf,
    /// Further values for it, such as its image
    #[arg(long, env = "TAILSPAN_TEST_UPSTREAM_VALUES")]
    values: PathBuf,
    /// Values as Helm's --set takes them, such as fullnameOverride=vpn
    #[arg(long, env = "TAILSPAN_TEST_UPSTREAM_SET")]
    set: Option<String>,
}

impl Upstream {
    pub fn from_environment() -> Result<Self> {
        Ok(Self::try_parse_from(["upstream"])?)
    }
}

pub struct Steps<'a> {
    cluster: &'a Cluster,
    upstream: Upstream,
    /// The working folder, where `migrate` writes its values.
    folder: TempDir,
}

impl<'a> Steps<'a> {
    pub fn new(cluster: &'a Cluster, upstream: Upstream) -> Result<Self> {
        Ok(Self { cluster, upstream, folder: tempfile::tempdir()? })
    }

    /// `values` are laid over those of the settings.
    pub async fn install_upstream(&self, values: &Value) -> Result<()> {
        let image = self.cluster.settings.proxy_image.as_ref().context("this needs a real proxy image")?;
        let (repository, tag) = image.rsplit_once(':').context("the proxy image needs a tag")?;
        let server = self.cluster.login_server();
        let mut helm = self.command(&program("helm")?);
        helm.args(["-n", NAMESPACE, "install", UPSTREAM_RELEASE]).arg(&self.upstream.chart);
        let further = self.folder.path().join("upstream-values.json");
        std::fs::write(&further, values.to_string())?;
        for file in self.cluster.settings.values.iter().chain([&self.upstream.values, &further]) {
            helm.arg("--values").arg(file);
        }
        let settings = format!(
            "loginServer={server},proxyConfig.image.repository={repository},proxyConfig.image.tag={tag}"
        );
        helm.args(self.upstream.set.iter().flat_map(|set| ["--set", set]));
        run(helm.args(["--set-string", &settings])).await?;
        let deployment = self.upstream_deployment().await?;
        self.cluster
            .kube
            .apply(&right_to_own(deployment.str_at("/spec/template/spec/serviceAccountName")))
            .await?;
        self.cluster.wait_rolled_out("Deployment", &deployment.id()).await
    }

    /// Found by its release, because values can rename it.
    pub async fn upstream_deployment(&self) -> Result<Value> {
        let deployments = self.cluster.kube.list("Deployment", "app.kubernetes.io/managed-by=Helm").await?;
        let is_upstream = |it: &Value| it.annotation("meta.helm.sh/release-name") == UPSTREAM_RELEASE;
        deployments.into_iter().find(is_upstream).context("the Tailscale operator has no Deployment")
    }

    pub async fn uninstall_upstream(&self) -> Result<()> {
        run(self.command(&program("helm")?).args(["-n", NAMESPACE, "uninstall", UPSTREAM_RELEASE])).await
    }

    /// With no setting but those that `migrate` wrote, and the registry's login.
    pub async fn install_tailspan(&self) -> Result<()> {
        self.install_tailspan_with(&json!({})).await
    }

    /// As a user does who passes on the Tailscale operator's `values`.
    pub async fn install_tailspan_with(&self, values: &Value) -> Result<()> {
        let pinned = self.folder.path().join("tailspan-migrated.yaml");
        let mut values = values.clone();
        values["imagePullSecrets"] = self.cluster.pull_secrets();
        let args = ["--install", "--values", &pinned.to_string_lossy()];
        self.cluster.helm.run("upgrade", &values.to_string(), &args).await?;
        for service in SERVICES {
            self.cluster.wait_rolled_out("Deployment", &format!("{NAMESPACE}/tailspan-{service}")).await?;
        }
        Ok(())
    }

    pub async fn tailspan(&self, line: &str) -> Result<()> {
        eprintln!("$ tailspan {line}");
        run(self.cluster.tailspan(line)?.current_dir(&self.folder)).await
    }

    pub async fn remove_everything(&self) -> Result<()> {
        self.tailspan(&format!("uninstall --everything --apply --confirm {NAMESPACE}")).await?;
        self.cluster.uninstall().await?;
        for kind in ["Pod", "Secret", "Service", "ConfigMap", "ServiceAccount", "Role", "PodDisruptionBudget"]
        {
            self.cluster.wait_none(kind, "tailscale.com/managed").await?;
        }
        self.cluster.wait_gone("CustomResourceDefinition", "connectors.tailscale.com").await
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).env("KUBECONFIG", &self.cluster.settings.kubeconfig);
        command
    }
}

/// The Tailscale operator's chart lacks this, and a cluster that enforces owner reference permissions needs it.
fn right_to_own(account: &str) -> String {
    format!(
        "
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{name: {NAMESPACE}-owner}}
rules: [{{apiGroups: [tailscale.com], resources: ['*/finalizers'], verbs: [update]}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{name: {NAMESPACE}-owner}}
roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {NAMESPACE}-owner}}
subjects: [{{kind: ServiceAccount, name: {account}, namespace: {NAMESPACE}}}]
"
    )
}

async fn run(command: &mut Command) -> Result<()> {
    let status = command.kill_on_drop(true).status().await?;
    ensure!(status.success(), "{:?} ended with {status}", command.as_std());
    Ok(())
}
