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
use tailspan_resources::names;

use super::children::{CONFIG_SUFFIX, replica_count, shares_a_pod};
use super::{Context, Layout, Replica};
use crate::model::{Choice, Class, Image, PROVIDED_REPLICAS, Plan, Settings};

/// Followed by an ordinal, the volume with that replica's config.
pub const CONFIG_VOLUME: &str = "tailscaledconfig";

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

    /// How its user gets a Pod that Pod Security admits, other than by a change to the namespace.
    fn without_privileges(&self) -> Option<String> {
        None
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

    /// Whether this replica has config files that the kubelet has to refresh.
    fn mounts_its_config(&self, _ordinal: u32) -> bool {
        !self.uses_the_api()
    }

    /// Whether its config has a login server, which it keeps while no setting names one.
    fn keeps_its_login_server(&self) -> bool {
        !self.uses_the_api()
    }

    /// Whether this replica is the Tailscale operator's own device, if that has left one.
    fn inherits_a_device(&self, _ordinal: u32) -> bool {
        false
    }

    /// Secrets that its Pods may read and write, besides their state.
    fn shared_secrets(&self, _workload: &Workload) -> Vec<String> {
        Vec::new()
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
    /// By ordinal.
    Each(Vec<String>),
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
            Self::Each(names) => names.get(ordinal as usize).cloned().unwrap_or_default(),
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
    /// How many devices it has. Each has a Pod of its own, unless they share one.
    pub replicas: u32,
    /// Its Pods are made ready for more replicas, so that scaling need not restart them.
    pub is_scalable: bool,
    pub is_autoscaled: bool,
    /// Its Pods meet the Pod Security profile `restricted`.
    pub is_userspace: bool,
    /// Its next device is to be ephemeral.
    pub is_ephemeral: bool,
    /// The ServiceAccount that is made for it.
    pub own_account: String,
    pub account_annotations: BTreeMap<String, String>,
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
        Self {
            name: String::new(),
            live: Value::Null,
            own_account: String::new(),
            account_annotations: BTreeMap::new(),
            cx,
            meta: parent.meta(),
            own_tags: parent.options().map_or(&[], |options| &options.tags),
            is_scalable: false,
            is_autoscaled: parent.options().is_some_and(|options| options.autoscale),
            is_userspace: false,
            is_ephemeral: Choice::ephemeral(cx.settings, parent.options(), class.object.as_ref()).is_on,
            class,
            hostname,
            program,
            replicas: 1,
            listen_port: None,
            static_endpoints: Vec::new(),
        }
        .named(cx.children.proxy_name(parent.meta()))
    }

    pub fn named(self, name: String) -> Self {
        let live = self.cx.children.set(&name).map(|set| set.body()["spec"].clone()).unwrap_or_default();
        Self { live, own_account: name.clone(), name, ..self }
    }

    pub fn layout(&self) -> Layout {
        self.cx.children.layout
    }

    /// The ordinal of the Pod in which a replica runs.
    pub fn pod_of(&self, ordinal: u32) -> u32 {
        if shares_a_pod(self.cx.parent, &self.name) { 0 } else { ordinal }
    }

    pub fn pod_count(&self) -> u32 {
        self.replicas.checked_sub(1).map_or(0, |last| self.pod_of(last) + 1)
    }

    pub fn is_standalone(&self) -> bool {
        self.layout() == Layout::Standalone
    }

    /// An annotation of its StatefulSet.
    pub fn annotation(&self, key: &str) -> Option<&'a str> {
        self.cx.children.set(&self.name)?.meta().annotations.get(key).map(String::as_str)
    }

    pub fn pod_name(&self, ordinal: u32) -> String {
        format!("{}-{ordinal}", self.name)
    }

    pub fn config_secret_name(&self, ordinal: u32) -> String {
        match self.layout() {
            Layout::Standalone => self.pod_name(ordinal),
            Layout::Group | Layout::Relay => self.pod_name(ordinal) + CONFIG_SUFFIX,
            Layout::Recorder => names::recorder_key_name(&self.name, ordinal),
        }
    }

    pub fn account_name(&self) -> &str {
        self.program.account().unwrap_or(&self.own_account)
    }

    /// The replicas that are asked for, whether or not they exist.
    pub fn replicas(&self) -> impl Iterator<Item = Replica<'a>> {
        (0..self.replicas).map(|ordinal| self.cx.children.replica(&self.name, ordinal))
    }

    pub fn has_lost_its_state(&self, replica: Replica) -> bool {
        replica.state.is_none() && self.pod_of(replica.ordinal) < self.provided_replicas()
    }

    /// How many Pods have had Secrets. Only an autoscaler can make the StatefulSet larger than that.
    pub fn provided_replicas(&self) -> u32 {
        let noted = self.annotation(PROVIDED_REPLICAS).and_then(|count| count.parse().ok());
        replica_count(&self.live).min(noted.unwrap_or(u32::MAX))
    }

    /// The Tailscale operator's own device stays as it is, for whoever goes back.
    pub fn installation_tag(&self, replica: Replica) -> Option<&'a String> {
        self.cx
            .settings
            .installation_tag
            .as_ref()
            .filter(|_| !self.program.inherits_a_device(replica.ordinal))
    }

    pub fn device_tags(&self, replica: Replica) -> Vec<String> {
        let mut tags = self.cx.settings.tags_for(self.own_tags);
        tags.extend(self.installation_tag(replica).filter(|tag| !tags.contains(tag)).cloned());
        tags
    }

    /// The metadata that all children of this workload share.
    pub fn metadata(&self, name: &str) -> ObjectMeta {
        let parent = self.cx.parent;
        let owner = owned_by(Ref::unseen(parent.key()).resource().kind(), self.meta);
        let is_owned = matches!(self.layout(), Layout::Group | Layout::Recorder);
        let mut metadata =
            ObjectMeta { owner_references: owner.filter(|_| is_owned), ..child_metadata(name, parent) };
        if self.layout() == Layout::Recorder {
            metadata.labels.get_or_insert_default().extend(self.pod_labels());
        }
        metadata
    }

    /// Those that tie its Pods to their parent.
    pub fn pod_labels(&self) -> BTreeMap<String, String> {
        let (parent, [app, manager]) = (self.cx.parent, names::RECORDER_LABELS);
        match self.layout() {
            Layout::Recorder => map([app, manager, (names::RECORDER_NAME, &parent.name)]),
            _ => child_metadata("", parent).labels.unwrap_or_default(),
        }
    }

    /// A selector cannot change, so the live one stays: a parent restored from a backup has a new UID.
    pub fn selector(&self) -> BTreeMap<String, String> {
        serde_json::from_value(self.live["selector"]["matchLabels"].clone()).unwrap_or_else(|_| {
            match self.layout() {
                Layout::Standalone => map([("app", &self.meta.uid)]),
                Layout::Group | Layout::Relay => self.pod_labels(),
                // The Tailscale operator could not take back a StatefulSet that has another.
                Layout::Recorder => {
                    self.class.pod().labels.clone().into_iter().chain(self.pod_labels()).collect()
                }
            }
        })
    }
}
