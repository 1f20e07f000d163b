//! One Pod's life: scheduling, volumes, status and deletion.

use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::{Result, bail};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::container::Container;
use super::environment::addresses_of;
use super::host::{Host, Refresh};
use super::status;
use super::volumes::{self, Files};
use crate::Json;

const RESYNC: Duration = Duration::from_secs(60);
/// A real kubelet reads its volumes' sources about this long after a Pod changes.
const REFRESH_DELAY: Duration = Duration::from_millis(100);

pub(super) struct Kubelet {
    host: Host,
    bound: bool,
    addresses: Vec<String>,
    mounts: Option<Mounts>,
    containers: Vec<Container>,
    written_status: Value,
}

struct Mounts {
    /// By container.
    files: Vec<Files>,
    at: Instant,
    annotations: Value,
    source_changes: u64,
}

impl Kubelet {
    pub(super) fn new(host: Host, pod: &Value) -> Self {
        let count = pod.items_at("/spec/containers").len();
        let containers = (0..count).map(|index| Container::new(host.clone(), index)).collect();
        Self {
            host,
            bound: false,
            addresses: Vec::new(),
            mounts: None,
            containers,
            written_status: Value::Null,
        }
    }

    pub(super) async fn step(&mut self, pod: &Value) -> Result<()> {
        if self.is_on_dead_node(pod) {
            self.containers.iter_mut().for_each(Container::kill);
            return self.write_status(pod, status::node_lost()).await;
        }
        if pod.is_terminating() {
            return self.finish_deletion(pod).await;
        }
        if !self.bound && pod.str_at("/spec/nodeName").is_empty() {
            self.schedule(pod).await?;
        }
        if self.addresses.is_empty() {
            self.addresses = self.allocate_addresses(pod);
        }
        if self.mounts_are_due(pod) {
            self.mount(pod).await?;
        }
        self.write_status(pod, status::running(pod, &self.addresses, &self.containers)).await?;
        let Some(Mounts { files, .. }) = &self.mounts else { return Ok(()) };
        for (container, files) in self.containers.iter_mut().zip(files) {
            container.step(pod, &self.addresses, files).await?;
        }
        Ok(())
    }

    /// The first Pod of the name to see the mark takes it, so that a replacement runs.
    fn is_on_dead_node(&self, pod: &Value) -> bool {
        let mut state = self.host.state.lock();
        let uid = state.dead.get_mut(pod.name());
        uid.is_some_and(|uid| uid.get_or_insert_with(|| pod.uid().to_owned()) == pod.uid())
    }

    async fn schedule(&mut self, pod: &Value) -> Result<()> {
        let wanted = pod["spec"]["nodeSelector"].as_object().cloned().unwrap_or_default();
        let nodes = self.host.kube.list("Node", "").await?;
        let fits =
            |node: &&Value| wanted.iter().all(|(key, value)| node["metadata"]["labels"][key] == *value);
        let Some(node) = nodes.iter().find(fits) else {
            self.write_status(pod, status::unschedulable(nodes.len())).await?;
            bail!("no node fits");
        };
        let binding = json!({
            "metadata": {"name": pod.name(), "uid": pod.uid()},
            "target": {"kind": "Node", "name": node.name()},
        });
        self.host.kube.post(&format!("{}/binding", self.path(pod).await?), &binding).await?;
        self.bound = true;
        Ok(())
    }

    /// A Pod that was restored with addresses keeps them.
    fn allocate_addresses(&self, pod: &Value) -> Vec<String> {
        let kept = addresses_of(pod);
        if !kept.is_empty() {
            return kept;
        }
        let mut state = self.host.state.lock();
        state.addresses_given += 1;
        let number = state.addresses_given;
        let mut addresses = vec![format!("10.244.{}.{}", number / 250, number % 250 + 1)];
        addresses.extend(self.host.dual_stack.then(|| format!("fd00:10:244::{number:x}")));
        addresses
    }

    fn mounts_are_due(&self, pod: &Value) -> bool {
        let Some(mounts) = &self.mounts else { return true };
        let (age, is_updated) = (mounts.at.elapsed(), mounts.annotations != pod["metadata"]["annotations"]);
        let prompted = match self.host.refresh {
            Refresh::OnPodUpdate => is_updated,
            Refresh::OnPodUpdatePaced => is_updated && age + REFRESH_DELAY >= Duration::from_secs(1),
            Refresh::AtOnce => mounts.source_changes != self.source_changes(pod),
        };
        prompted || age >= RESYNC || self.containers.iter().any(Container::is_about_to_restart)
    }

    fn source_changes(&self, pod: &Value) -> u64 {
        self.host.state.lock().source_changes.get(pod.name()).copied().unwrap_or_default()
    }

    /// A missing source keeps a new Pod from starting, and leaves a running one its old files.
    async fn mount(&mut self, pod: &Value) -> Result<()> {
        if self.mounts.is_some() && self.host.refresh != Refresh::AtOnce {
            sleep(REFRESH_DELAY).await;
        }
        let source_changes = self.source_changes(pod);
        let files = volumes::read(&self.host.kube, pod).await?;
        let Some(files) = files.or_else(|| self.mounts.take().map(|mounts| mounts.files)) else {
            self.write_status(pod, status::creating(pod)).await?;
            bail!("the source of a volume is missing");
        };
        let annotations = pod["metadata"]["annotations"].clone();
        self.mounts = Some(Mounts { files, at: Instant::now(), annotations, source_changes });
        Ok(())
    }

    async fn write_status(&mut self, pod: &Value, status: Value) -> Result<()> {
        if status != self.written_status {
            let path = format!("{}/status", self.path(pod).await?);
            let patch = json!({"metadata": {"uid": pod.uid()}, "status": status::stamped(&status, pod)});
            // A strategic merge leaves the conditions of readiness gates alone.
            self.host
                .kube
                .send(Method::PATCH, &path, "application/strategic-merge-patch+json", &patch)
                .await?;
            self.written_status = status;
        }
        Ok(())
    }

    async fn finish_deletion(&mut self, pod: &Value) -> Result<()> {
        for container in &mut self.containers {
            container.save_identity().await?;
        }
        let lingering = self.host.state.lock().lingering.contains(pod.name());
        if !lingering && pod["metadata"]["deletionGracePeriodSeconds"] != 0 {
            self.containers.iter_mut().for_each(Container::kill);
            let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": pod.uid()}});
            self.host.kube.send(Method::DELETE, &self.path(pod).await?, "application/json", &options).await?;
        }
        Ok(())
    }

    async fn path(&self, pod: &Value) -> Result<String> {
        self.host.kube.path("Pod", pod.name()).await
    }
}

/// The inverse of [`Kubelet::allocate_addresses`].
pub(super) fn number_of(address: &str) -> Option<u16> {
    let [_, _, high, low] = address.parse::<Ipv4Addr>().ok()?.octets();
    (u16::from(high) * 250 + u16::from(low)).checked_sub(1)
}
