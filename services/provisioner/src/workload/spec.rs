//! What a parent asks to run.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Container, PodSpec, PodTemplateSpec, Service};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::Value;
use tailspan_children::naming::{child_metadata, map, owned_by};
use tailspan_formats::serve;
use tailspan_proto::{Kinded, Meta};
use tailspan_reconcile::manifest::Manifest;
use tailspan_reconcile::{Ref, Scope};

use super::children::{CONFIG_SUFFIX, replica_count};
use super::{Context, Layout, Replica};
use crate::model::{Class, Image, Plan, Settings};

/// What runs in a workload's Pods.
pub trait Program {
    /// The Pod as the Tailscale operator makes it without a class. The workload adds its labels.
    fn pod(&self, workload: &Workload, image: &str, replicas: u32) -> PodTemplateSpec;

    /// Applies the class's switches, such as `metrics`, to the main container.
    fn apply_class(&self, workload: &Workload, container: &mut Container);

    /// Tailspan's own additions to the Pod. A running Pod gets them only with its next real change.
    fn extend_pod(&self, _workload: &Workload, _replicas: u32, _pod: &mut PodSpec) {}

    fn config(&self, workload: &Workload, replica: Replica) -> Config;

    /// Besides those for metrics and static endpoints.
    fn services(&self, _workload: &Workload) -> Vec<Service> {
        Vec::new()
    }

    /// Whether it has a port left for metrics.
    fn can_serve_metrics(&self) -> bool {
        true
    }

    /// Whether proxies that run stay in their firewall mode while the setting is `auto`.
    fn keeps_its_firewall_mode(&self) -> bool {
        false
    }

    /// Ensures whatever else the Pods need before they start.
    fn ensure_children(&self, _workload: &Workload, _scope: &Scope, _plan: &mut Plan) {}

    fn image<'s>(&self, settings: &'s Settings) -> &'s Image {
        &settings.image
    }

    /// A ServiceAccount that the chart installs, in place of the workload's own.
    fn account(&self) -> Option<&'static str> {
        None
    }

    /// Whether it reads its config through the Kubernetes API, and not from a mounted file.
    fn uses_the_api(&self) -> bool {
        false
    }

    /// The Tailscale Services that one replica advertises.
    fn advertised(&self, _ordinal: u32) -> Vec<String> {
        Vec::new()
    }

    /// When a ConfigMap that all replicas mount last changed.
    fn shared_files_changed(&self) -> Option<&str> {
        None
    }
}

/// The contents of a replica's config Secret.
pub struct Config {
    /// JSON by file name. Each file gains the auth key while one is needed.
    pub files: BTreeMap<String, Value>,
    pub serve: Option<serve::Config>,
}

pub enum Hostname {
    Whole(String),
    /// Followed by the replica's ordinal.
    Prefix(String),
}

impl Hostname {
    /// Cut as the control server would cut it.
    pub fn whole(name: &str) -> Self {
        Self::Whole(name[..name.floor_char_boundary(63)].trim_end_matches(['-', '.']).to_owned())
    }

    pub fn of(&self, ordinal: u32) -> String {
        match self {
            Self::Whole(name) => name.clone(),
            Self::Prefix(prefix) => format!("{prefix}-{ordinal}"),
        }
    }
}

/// A fixed address at which peers reach one replica.
pub struct StaticEndpoint {
    pub node_port: u16,
    pub addresses: Vec<String>,
}

/// What a parent asks for, beside the children that there are so far.
pub struct Workload<'a> {
    /// Of the StatefulSet, and the stem of every other child's name.
    pub name: String,
    pub cx: &'a Context<'a>,
    /// The StatefulSet's spec, or null. It is JSON, as it may have fields that are newer than our types.
    pub live: Value,
    /// The parent's.
    pub meta: &'a Meta,
    /// Empty if the parent names none.
    pub own_tags: &'a [String],
    pub class: Class,
    pub hostname: Hostname,
    pub program: Box<dyn Program>,
    pub replicas: u32,
    /// The port on which the proxies listen, if that is fixed.
    pub listen_port: Option<u16>,
    /// By ordinal. Empty without `listen_port`.
    pub static_endpoints: Vec<StaticEndpoint>,
}

impl<'a> Workload<'a> {
    /// With one replica.
    pub fn new<T: Kinded>(
        cx: &'a Context,
        parent: &'a T,
        class: Class,
        hostname: Hostname,
        program: Box<dyn Program>,
    ) -> Self {
        let name = cx.children.proxy_name(parent.meta());
        Self {
            live: cx.children.set(&name).map(|set| set.body()["spec"].clone()).unwrap_or_default(),
            name,
            cx,
            meta: parent.meta(),
            own_tags: parent.options().map_or(&[], |options| &options.tags),
            class,
            hostname,
            program,
            replicas: 1,
            listen_port: None,
            static_endpoints: Vec::new(),
        }
    }

    pub fn is_standalone(&self) -> bool {
        self.cx.children.layout == Layout::Standalone
    }

    /// An annotation of its StatefulSet.
    pub fn annotation(&self, key: &str) -> Option<&'a str> {
        self.cx.children.set(&self.name)?.meta().annotations.get(key).map(String::as_str)
    }

    pub fn pod_name(&self, ordinal: u32) -> String {
        format!("{}-{ordinal}", self.name)
    }

    pub fn config_secret_name(&self, ordinal: u32) -> String {
        self.pod_name(ordinal) + if self.is_standalone() { "" } else { CONFIG_SUFFIX }
    }

    pub fn account_name(&self) -> &str {
        self.program.account().unwrap_or(&self.name)
    }

    /// The replicas that are asked for, whether or not they exist.
    pub fn replicas(&self) -> impl Iterator<Item = Replica<'a>> {
        (0..self.replicas).map(|ordinal| self.cx.children.replica(&self.name, ordinal))
    }

    pub fn has_lost_its_state(&self, replica: Replica) -> bool {
        replica.state.is_none() && replica.ordinal < replica_count(&self.live)
    }

    /// The metadata that all children of this workload share.
    pub fn metadata(&self, name: &str) -> ObjectMeta {
        let parent = self.cx.parent;
        let owner = owned_by(Ref::unseen(parent.key()).resource().kind(), self.meta);
        ObjectMeta {
            owner_references: owner.filter(|_| !self.is_standalone()),
            ..child_metadata(name, parent)
        }
    }

    /// A selector cannot change, so the live one stays: a parent restored from a backup has a new UID.
    pub fn selector(&self) -> BTreeMap<String, String> {
        serde_json::from_value(self.live["selector"]["matchLabels"].clone()).unwrap_or_else(|_| {
            match self.cx.children.layout {
                Layout::Standalone => map([("app", &self.meta.uid)]),
                Layout::Group => self.metadata("").labels.unwrap_or_default(),
            }
        })
    }
}
