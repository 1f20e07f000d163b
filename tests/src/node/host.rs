//! What the Pods on the simulated node share with each other and with a test.

use std::collections::{BTreeSet, HashMap};
use std::net::IpAddr;
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use super::ended::crash;
use crate::kube::Kube;
use crate::shared::Shared;
use crate::tailnet::Tailnet;

/// What a client without a login server would contact. Only [`Tailnet::set_alias`] makes it lead anywhere.
const DEFAULT_SERVER: &str = "https://controlplane.tailscale.com";

/// When a changed ConfigMap or Secret reaches the files of a running Pod.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Refresh {
    /// Soon after the Pod's annotations change, else once a minute.
    #[default]
    OnPodUpdate,
    /// The same, but at most once a second, which is the pace of a real kubelet.
    OnPodUpdatePaced,
    /// As soon as it changes, which no real kubelet does.
    AtOnce,
}

/// An exit of a proxy's container.
#[derive(Clone, Debug)]
pub struct Exit {
    pub pod: String,
    pub reason: String,
    /// False for an exit that is part of normal life, such as the one after a new auth key arrives.
    pub crash: bool,
}

/// An `egress-services` status that a proxy wrote to its state Secret.
#[derive(Clone, Debug)]
pub struct Report {
    pub pod: String,
    pub pod_uid: String,
    pub status: Value,
}

#[derive(Default)]
pub(super) struct State {
    pub(super) tailnets: Vec<Tailnet>,
    pub(super) load_balancers_held: bool,
    /// By Pod, how often a source of its volumes has changed. Counted only for [`Refresh::AtOnce`].
    pub(super) source_changes: HashMap<String, u64>,
    pub(super) frozen: BTreeSet<String>,
    pub(super) lingering: BTreeSet<String>,
    pub(super) restarts: BTreeSet<String>,
    /// By name, the Pods whose node is dead, with their UID once it is known.
    pub(super) dead: HashMap<String, Option<String>>,
    pub(super) logins_blocked: bool,
    pub(super) key_wait: Option<Duration>,
    pub(super) pace: Option<Duration>,
    pub(super) lacks_nftables: bool,
    pub(super) targets: HashMap<String, Vec<IpAddr>>,
    pub(super) addresses_given: u16,
    pub(super) exits: Vec<Exit>,
    pub(super) reports: Vec<Report>,
    pub(super) serve_configs: HashMap<String, Value>,
}

/// What every Pod on the node shares.
#[derive(Clone)]
pub(super) struct Host {
    pub(super) kube: Kube,
    /// The sandbox's own, or after [`Self::joining`] that of one program.
    pub(super) tailnet: Tailnet,
    pub(super) dual_stack: bool,
    pub(super) refresh: Refresh,
    pub(super) state: Shared<State>,
}

impl Host {
    /// The host as a program with this login server sees it.
    pub(super) fn joining(&self, server: Option<&str>) -> Result<Self> {
        let server = server.unwrap_or(DEFAULT_SERVER).trim_end_matches('/');
        let tailnets = self.state.lock().tailnets.clone();
        let tailnet = tailnets.into_iter().find(|tailnet| tailnet.answers_at(server));
        let tailnet = tailnet.ok_or_else(|| crash(format!("the login server {server} is no tailnet's")))?;
        Ok(Self { tailnet, ..self.clone() })
    }
}
