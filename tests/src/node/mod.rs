//! A simulated node: scheduler, kubelet, proxies and recorders for the Pods of the operator's namespace.
//!
//! Nothing is run and no packet is forwarded. A proxy does to the API server and the tailnet what the real
//! image does, and exits where that would. Any other Pod simply turns Ready.

mod answer;
mod api_server;
mod cloud;
mod config;
mod container;
mod egress;
mod ended;
mod environment;
mod host;
pub(crate) mod identity;
mod kubelet;
mod listeners;
mod proxy;
mod recorder;
mod status;
mod volumes;

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::Duration;

use anyhow::Result;
use futures::stream::{SelectAll, Stream, StreamExt, unfold};
use serde_json::{Value, json};
use tokio::sync::watch;

pub(crate) use self::answer::Request;
pub use self::answer::{Answer, answer};
pub use self::host::{Exit, Refresh, Report};
use self::host::{Host, State};
use self::kubelet::Kubelet;
pub use self::listeners::{Listener, Purpose, listeners};
use crate::kube::{Change, Kube};
use crate::shared::{Shared, Task};
use crate::{Json, NAMESPACE, Tailnet};

/// The name of the Node object.
pub const NODE: &str = "sandbox-node";
/// The User-Agent of the node and its proxies.
pub const NODE_USER_AGENT: &str = "sandbox-node";

/// Pods are named without their namespace.
pub struct Node {
    state: Shared<State>,
    _pods: Task,
    _cloud: Task,
}

impl Node {
    pub(crate) async fn start(
        kube: Kube,
        tailnet: Tailnet,
        dual_stack: bool,
        refresh: Refresh,
    ) -> Result<Self> {
        kube.create(&node_object()).await?;
        let kinds: &[_] = if refresh == Refresh::AtOnce { &["Pod", "ConfigMap", "Secret"] } else { &["Pod"] };
        let mut changes = SelectAll::new();
        for &kind in kinds {
            let watch = kube.watch(kind, Some(NAMESPACE)).await?;
            changes.push(
                unfold(watch, move |mut watch| async move { Some(((kind, watch.next().await?), watch)) })
                    .boxed(),
            );
        }
        let load_balancers = kube.watch_labelled("Service", Some(NAMESPACE), cloud::SELECTOR).await?;
        let host = Host { kube, tailnet, dual_stack, refresh, state: Shared::default() };
        host.state.lock().tailnets.push(host.tailnet.clone());
        Ok(Self {
            state: host.state.clone(),
            _cloud: Task::spawn(cloud::run(host.clone(), load_balancers)),
            _pods: Task::spawn(run_pods(host, changes)),
        })
    }

    pub(crate) fn connect(&self, tailnet: Tailnet) {
        self.state.lock().tailnets.push(tailnet);
    }

    /// Those that proxies can join, the sandbox's own first.
    pub fn tailnets(&self) -> Vec<Tailnet> {
        self.state.lock().tailnets.clone()
    }

    /// While set, a peer relay's new Service gets no address.
    pub fn hold_load_balancers(&self, held: bool) {
        self.state.lock().load_balancers_held = held;
    }

    /// The proxy in the Pod of this name, now or later, does nothing until thawed. The Pod is Ready, whatever its probe.
    pub fn freeze(&self, pod: &str) {
        self.state.lock().frozen.insert(pod.to_owned());
    }

    pub fn thaw(&self, pod: &str) {
        self.state.lock().frozen.remove(pod);
    }

    /// While set, the Pod of this name stays Terminating after it is deleted.
    pub fn set_lingering(&self, pod: &str, lingering: bool) {
        let pods = &mut self.state.lock().lingering;
        if lingering {
            pods.insert(pod.to_owned())
        } else {
            pods.remove(pod)
        };
    }

    pub fn restart_container(&self, pod: &str) {
        self.state.lock().restarts.insert(pod.to_owned());
    }

    /// Kills the node of this Pod, as if it had one to itself. Its proxy stops without a word, it turns not
    /// Ready as the node controller would mark it, and once deleted it stays Terminating.
    pub fn kill_node_of(&self, pod: &str) {
        self.state.lock().dead.insert(pod.to_owned(), None);
    }

    pub fn revive_node_of(&self, pod: &str) {
        self.state.lock().dead.remove(pod);
    }

    pub(crate) fn revive_nodes(&self) {
        self.state.lock().dead.clear();
    }

    /// Without nftables in the kernel, the firewall mode `auto` falls to iptables.
    pub fn set_nftables(&self, available: bool) {
        self.state.lock().lacks_nftables = !available;
    }

    /// How long a proxy that asked for an auth key waits before it exits. The image waits ten minutes.
    pub fn set_key_wait(&self, wait: Duration) {
        self.state.lock().key_wait = Some(wait);
    }

    /// The addresses that a standalone egress proxy forwards to.
    pub fn target(&self, pod: &str) -> Option<Vec<IpAddr>> {
        self.state.lock().targets.get(pod).cloned()
    }

    /// While set, proxies that start are held just before their first contact, so that nothing fails. For a
    /// contact that fails, see [`Tailnet::set_control_down`].
    pub fn block_logins(&self, blocked: bool) {
        self.state.lock().logins_blocked = blocked;
    }

    pub fn exits(&self) -> Vec<Exit> {
        self.state.lock().exits.clone()
    }

    pub fn crashes(&self) -> Vec<Exit> {
        self.exits().into_iter().filter(|exit| exit.crash).collect()
    }

    /// Every egress report so far, oldest first. Each is recorded before it is written.
    pub fn reports(&self) -> Vec<Report> {
        self.state.lock().reports.clone()
    }

    /// The same, without the first `count`.
    pub(crate) fn reports_after(&self, count: usize) -> Vec<Report> {
        self.state.lock().reports.iter().skip(count).cloned().collect()
    }

    /// How long a Pod that nothing wakes waits between two looks at its files and the tailnet.
    pub(crate) fn set_pace(&self, pace: Duration) {
        self.state.lock().pace = Some(pace);
    }

    /// The serve config that a proxy has applied, with its certificate domain filled in.
    pub fn serve_config(&self, pod: &str) -> Option<Value> {
        self.state.lock().serve_configs.get(pod).cloned()
    }

    /// The same, for a task that cannot borrow the node.
    pub(crate) fn serve_configs(&self) -> impl Fn(&str) -> Option<Value> + use<> {
        let state = self.state.clone();
        move |pod| state.lock().serve_configs.get(pod).cloned()
    }
}

async fn run_pods(host: Host, mut changes: impl Stream<Item = (&'static str, Change)> + Unpin) {
    let mut running = HashMap::<String, (watch::Sender<Value>, Task)>::new();
    while let Some((kind, Change { object, deleted })) = changes.next().await {
        let uid = object.uid().to_owned();
        if kind != "Pod" {
            for (updates, _) in running.values() {
                // Wakes the Pod's kubelet.
                updates.send_if_modified(|pod| note_source_change(&host, pod, (kind, object.name())));
            }
        } else if deleted {
            running.remove(&uid);
        } else if let Some((updates, _)) = running.get(&uid) {
            updates.send_replace(object);
        } else {
            if let Some(number) =
                environment::addresses_of(&object).first().and_then(|ip| kubelet::number_of(ip))
            {
                let given = &mut host.state.lock().addresses_given;
                *given = number.max(*given);
            }
            let (updates, pod) = watch::channel(object);
            running.insert(uid, (updates, Task::spawn(run_pod(host.clone(), pod))));
        }
    }
}

/// Returns whether the Pod mounts the source.
fn note_source_change(host: &Host, pod: &Value, source: (&str, &str)) -> bool {
    let is_mounted = volumes::of(pod).any(|volume| (volume.kind, volume.source) == source);
    if is_mounted {
        *host.state.lock().source_changes.entry(pod.name().to_owned()).or_default() += 1;
    }
    is_mounted
}

async fn run_pod(host: Host, mut updates: watch::Receiver<Value>) {
    let mut pod = updates.borrow_and_update().clone();
    let mut kubelet = Kubelet::new(host.clone(), &pod);
    loop {
        // A failed request is sent again by a later step.
        let pause = Duration::from_millis(if kubelet.step(&pod).await.is_ok() { 100 } else { 400 });
        let pause = host.state.lock().pace.unwrap_or(pause);
        if let Ok(Ok(())) = tokio::time::timeout(pause, updates.changed()).await {
            pod = updates.borrow_and_update().clone();
        }
    }
}

fn node_object() -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {
            "name": NODE,
            "labels": {"kubernetes.io/hostname": NODE, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"},
        },
        "status": {
            "conditions": [{"type": "Ready", "status": "True"}],
            "addresses": [
                {"type": "InternalIP", "address": "192.0.2.10"},
                {"type": "ExternalIP", "address": "203.0.113.10"},
            ],
        },
    })
}
