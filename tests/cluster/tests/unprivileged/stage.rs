//! What the steps share.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tailspan_cluster_tests::{APPS, Cluster, PATIENCE, Peer, Probe, Settings};
use tailspan_sandbox::{Json, eventually_within};

pub const READY: &str = "TailscaleProxyReady";

pub struct Stage<'a> {
    pub cluster: &'a Cluster,
    /// In kernel mode, so that it sees what the proxies do and not what it does itself.
    pub peer: Peer,
    pub app: Probe,
}

pub fn id(service: &str) -> String {
    format!("{APPS}/{service}")
}

impl Stage<'_> {
    pub async fn run(suite: impl AsyncFnOnce(&Stage<'_>) -> Result<()>) -> Result<()> {
        Cluster::run(Settings::with_real_programs()?, async |cluster| {
            cluster.enforce("restricted").await?;
            let (peer, app) = tokio::try_join!(cluster.join_with_tun("laptop"), cluster.start_probe("app"))?;
            suite(&Stage { cluster, peer, app }).await
        })
        .await
    }

    /// Null removes an annotation.
    pub async fn annotate(&self, service: &str, annotations: Value) -> Result<()> {
        let patch = json!({"metadata": {"annotations": annotations}});
        self.cluster.kube.patch("Service", &id(service), patch).await.map(drop)
    }

    /// A port on the tailnet address of an exposed Service.
    pub async fn target(&self, service: &str, port: u16) -> Result<String> {
        Ok(format!("{}:{port}", self.cluster.device_of(&id(service)).await?.ipv4()))
    }

    /// The UID of the Pod of an exposed Service, and how often its container has restarted.
    pub async fn incarnation(&self, service: &str) -> Result<(String, Value)> {
        let pod = self.cluster.kube.wait_child("Pod", &id(service)).await?;
        Ok((pod.uid().to_owned(), pod["status"]["containerStatuses"][0]["restartCount"].clone()))
    }

    /// Waits until the Service is not ready for this reason, with a message that has all these words.
    pub async fn wait_not_ready(&self, service: &str, reason: &str, words: &[&str]) -> Result<()> {
        let says_why = |service: &Value| {
            let condition = service.condition(READY);
            condition["status"] == "False"
                && condition["reason"] == reason
                && words.iter().all(|word| condition.str_at("/message").contains(word))
        };
        let service = self.cluster.wait_for("Service", &id(service), says_why).await?;
        eprintln!("  {reason}: {}", service.condition(READY).str_at("/message"));
        Ok(())
    }
}

pub async fn wait_closed(from: &Probe, target: &str) -> Result<()> {
    eventually_within(PATIENCE, &format!("{target} to close"), async || ensure_closed(from, target).await)
        .await
}

pub async fn ensure_closed(from: &Probe, target: &str) -> Result<()> {
    ensure!(!from.finds_open(target).await?, "{target} is open to {}", from.name);
    Ok(())
}
