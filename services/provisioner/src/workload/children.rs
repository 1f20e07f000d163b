//! What the provisioner has made for one parent, as the view shows it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde_json::Value;
use tailspan_children::naming::child_name;
use tailspan_formats::tailnet_status::{LostDevice, LostDevices, lost_devices};
use tailspan_proto::{
    ConfigMap, DisruptionBudget, Kinded, ManagedService, Meta, NetworkPolicy, Parent, ParentKind, Pod,
    ProxySecret, Role, RoleBinding, ServiceAccount, ServiceMonitor, ServiceRole, StatefulSet,
};
use tailspan_reconcile::manifest::Manifest;
use tailspan_reconcile::{IndexKey, Scope};
use tailspan_resources::names;

use super::{Replica, meaning};
use crate::model::{OWN_TAGS, tailnet};

pub const CONFIG_SUFFIX: &str = "-config";
pub const RECORDER_DESTINATION: &str = "TSRECORDER_DST";

/// How a parent's children are named and owned. All forms are the Tailscale operator's.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// Names are generated, a headless Service selects the Pods, and one Secret has a Pod's config and state.
    Standalone,
    /// Children are named after the parent and owned by it, and config and state are in separate Secrets.
    Group,
    /// As a group's, but with a prefix to the names and no owner.
    Relay,
    /// As a group's, but with other labels on the Pods, and an auth key in place of a config.
    Recorder,
}

pub struct Children<'a> {
    pub layout: Layout,
    pub sets: Vec<&'a StatefulSet>,
    /// By StatefulSet and ordinal.
    pub replicas: BTreeMap<(&'a str, u32), Replica<'a>>,
    pub services: Vec<&'a ManagedService>,
    pub accounts: Vec<&'a ServiceAccount>,
    pub roles: Vec<&'a Role>,
    pub bindings: Vec<&'a RoleBinding>,
    pub budgets: Vec<&'a DisruptionBudget>,
    pub monitors: Vec<&'a ServiceMonitor>,
    pub network_policies: Vec<&'a NetworkPolicy>,
    pub config_maps: Vec<&'a ConfigMap>,
}

impl<'a> Children<'a> {
    pub fn of(scope: &Scope<'a>, parent: &Parent, layout: Layout) -> Self {
        let mut services = scope.children_among::<ManagedService>(parent, &IndexKey::NoEgressGroup);
        // One that is terminating waits only for dns, which may be down.
        services.retain(|service| is_provisioned(service) && !service.meta().deleting);
        let (config_maps, sets) = (scope.children(parent), scope.children(parent));
        let mut replicas = replicas(scope, parent, layout, &config_maps);
        let holds_recordings = layout == Layout::Recorder && !sets.iter().copied().any(records_to_a_bucket);
        replicas.values_mut().for_each(|replica| replica.holds_recordings = holds_recordings);
        Self {
            layout,
            sets,
            replicas,
            services,
            accounts: scope.children(parent),
            roles: scope.children(parent),
            bindings: scope.children(parent),
            budgets: scope.children(parent),
            monitors: scope.children(parent),
            network_policies: scope.children(parent),
            config_maps,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.is_empty_but_for(|_| false)
    }

    /// Whether there is nothing but replicas that `stay`, and their records.
    pub fn is_empty_but_for(&self, stay: impl Fn(Replica) -> bool) -> bool {
        let holds_a_record = |it: &&ConfigMap| {
            let mut recorded = self.replicas.iter().filter(|(_, replica)| replica.record.is_some());
            recorded.any(|((set, _), _)| it.meta().name == names::device_records_name(set))
        };
        self.sets.is_empty()
            && self.replicas.values().copied().all(stay)
            && self.services.is_empty()
            && self.accounts.is_empty()
            && self.roles.is_empty()
            && self.bindings.is_empty()
            && self.budgets.is_empty()
            && self.monitors.is_empty()
            && self.network_policies.is_empty()
            && self.config_maps.iter().all(holds_a_record)
    }

    pub fn set(&self, name: &str) -> Option<&'a StatefulSet> {
        self.sets.iter().copied().find(|set| set.meta().name == name)
    }

    pub fn replica(&self, set: &str, ordinal: u32) -> Replica<'a> {
        self.replicas.get(&(set, ordinal)).copied().unwrap_or(Replica { ordinal, ..Replica::default() })
    }

    /// Children that exist keep their name. Of several proxies, the one that the tailnet knew first wins.
    ///
    /// A parent that is restored before its children makes a twin, which is removed when they arrive.
    pub fn proxy_name(&self, parent: &Meta) -> String {
        match self.layout {
            Layout::Group | Layout::Recorder => return parent.name.clone(),
            Layout::Relay => return names::relay_name(&parent.name),
            Layout::Standalone => {}
        }
        let fresh = child_name(parent, "proxy", "");
        let headless = || self.services.iter().filter(|service| service.role() == ServiceRole::Headless);
        let metas = self.sets.iter().map(|set| set.meta()).chain(headless().map(|service| service.meta()));
        let of_replicas = self.replicas.iter().filter_map(|((name, _), replica)| {
            Some((*name, replica.state.map(Kinded::meta).or(replica.pod.map(Kinded::meta))?))
        });
        let candidates = metas.map(|meta| (meta.name.as_str(), meta)).chain(of_replicas);
        let given_name =
            |name: &str| self.replica(name, 0).state.map_or("", |state| state.device_fqdn.as_str());
        let best = candidates.max_by_key(|(name, meta)| {
            let (first, is_earlier) = (self.replica(name, 0), *name != fresh);
            // The twin can have got the very same name only if the earlier device is gone.
            let is_superseded =
                is_earlier && !given_name(name).is_empty() && given_name(name) == given_name(&fresh);
            let has_device = first.device_id().is_some() && !first.is_retired() && !is_superseded;
            let label = given_name(name).split('.').next().unwrap_or_default();
            let has_its_name = has_device && label.eq_ignore_ascii_case(&first.live_config().hostname);
            // The Tailscale operator sends traffic through the one that has the headless Service.
            let is_addressed = headless().any(|service| service.meta().name == *name);
            (has_device, has_device && is_earlier, has_its_name, is_addressed, Reverse((meta.created, *name)))
        });
        best.map_or(fresh.clone(), |(name, _)| name.to_owned())
    }

    /// Whether there is a proxy that Tailspan has never configured. Each config that it writes has its tags on record.
    pub fn is_unadopted(&self) -> bool {
        let mut configs = self.replicas.values().filter_map(|replica| replica.config).peekable();
        let is_there = configs.peek().is_some() || self.has_unlabelled_set();
        is_there && configs.all(|config| !config.meta().annotations.contains_key(OWN_TAGS))
    }

    /// Whether there is a recorder as the Tailscale operator made it, whose Secrets may not be in the view.
    pub fn has_unlabelled_set(&self) -> bool {
        self.sets.iter().any(|set| !set.meta().labels.contains_key(names::MANAGED))
    }

    pub fn replicas_of(&self, set: &str) -> impl Iterator<Item = Replica<'a>> {
        self.replicas.iter().filter(move |((name, _), _)| *name == set).map(|(_, replica)| *replica)
    }

    /// The config of a proxy that asks for a key is next written along with one, which may never come.
    pub fn awaits_a_key(&self) -> bool {
        self.replicas.values().any(Replica::asks_for_a_key)
    }

    /// The ConfigMap that holds the records of one proxy.
    pub fn records_of(&self, set: &str) -> Option<&'a ConfigMap> {
        self.config_maps.iter().copied().find(|it| it.meta().name == names::device_records_name(set))
    }

    /// Whether one of the devices has this MagicDNS name.
    pub fn has_device_named(&self, name: &str) -> bool {
        let mut states = self.replicas.values().filter_map(|replica| replica.state);
        !name.is_empty() && states.any(|state| state.device_fqdn == name || state.https_endpoint == name)
    }
}

/// The other managed Services belong to egress and dns.
pub fn is_provisioned(service: &ManagedService) -> bool {
    matches!(
        service.role(),
        ServiceRole::Headless
            | ServiceRole::Metrics
            | ServiceRole::StaticEndpoint
            | ServiceRole::PeerRelay
            | ServiceRole::OutboundProxy
    )
}

fn records_to_a_bucket(set: &StatefulSet) -> bool {
    meaning::variable(&set.body()["spec"]["template"], RECORDER_DESTINATION)
        .is_some_and(|it| it.starts_with("s3://"))
}

/// Whether all replicas of this StatefulSet are containers of its one Pod.
pub fn shares_a_pod(parent: &Parent, set: &str) -> bool {
    parent.kind() == ParentKind::ProxyGroup && set == names::operator_device_name(&parent.name)
}

pub fn replicas_wanted(set: &StatefulSet) -> u32 {
    replica_count(&set.body()["spec"])
}

pub fn replica_count(spec: &Value) -> u32 {
    spec["replicas"].as_u64().and_then(|count| count.try_into().ok()).unwrap_or(0)
}

fn replicas<'a>(
    scope: &Scope<'a>,
    parent: &Parent,
    layout: Layout,
    config_maps: &[&'a ConfigMap],
) -> BTreeMap<(&'a str, u32), Replica<'a>> {
    fn entry<'m, 'a>(
        all: &'m mut BTreeMap<(&'a str, u32), Replica<'a>>,
        pod_name: &'a str,
    ) -> Option<&'m mut Replica<'a>> {
        let (set, ordinal) = pod_name.rsplit_once('-')?;
        let ordinal = ordinal.parse().ok()?;
        Some(all.entry((set, ordinal)).or_insert(Replica { ordinal, ..Replica::default() }))
    }
    let (mut all, pods) = (BTreeMap::new(), scope.children::<Pod>(parent));
    for &pod in &pods {
        if let Some(replica) = entry(&mut all, &pod.meta().name) {
            replica.pod = Some(pod);
        }
    }
    for secret in scope.children::<ProxySecret>(parent) {
        let name = &secret.meta().name;
        if let Some(ordinal) = recorder_key_ordinal(parent, name).filter(|_| layout == Layout::Recorder) {
            let set = secret.meta().parent.as_ref().map_or("", |parent| &parent.name);
            all.entry((set, ordinal)).or_insert(Replica { ordinal, ..Replica::default() }).config =
                Some(secret);
            continue;
        }
        let Some(replica) = entry(&mut all, name.strip_suffix(CONFIG_SUFFIX).unwrap_or(name)) else {
            continue;
        };
        match layout {
            Layout::Standalone => (replica.config, replica.state) = (Some(secret), Some(secret)),
            _ if name.ends_with(CONFIG_SUFFIX) => replica.config = Some(secret),
            _ => replica.state = Some(secret),
        }
    }
    let records = config_maps.iter().filter(|it| it.meta().name.ends_with(&names::device_records_name("")));
    for (pod_name, record) in records.flat_map(|it| &it.data) {
        if let Some(replica) = entry(&mut all, pod_name) {
            replica.record = Some(record);
        }
    }
    let mut findings = BTreeMap::new();
    for ((set, _), replica) in &mut all {
        replica.names_its_pod = matches!(layout, Layout::Standalone | Layout::Group);
        if shares_a_pod(parent, set) {
            replica.pod = pods.iter().copied().find(|pod| pod.meta().name == format!("{set}-0"));
        }
        let Some(state) = replica.state else { continue };
        let tailnet = tailnet::noted(state.meta());
        let found = findings.entry(tailnet).or_insert_with(|| lost(scope, tailnet)).get(&state.meta().name);
        replica.loss = found.filter(|it| is_about(it, state)).map(|lost| lost.state);
    }
    all
}

fn recorder_key_ordinal(parent: &Parent, secret: &str) -> Option<u32> {
    let ordinal = secret.rsplit_once('-')?.1.parse().ok()?;
    (secret == names::recorder_key_name(&parent.name, ordinal)).then_some(ordinal)
}

/// What the last check of a tailnet found, by state Secret.
pub fn lost(scope: &Scope, tailnet: &str) -> LostDevices {
    scope
        .select(|status: &ConfigMap| lost_devices(&status.data))
        .child(&names::tailnet_status_name(tailnet))
        .unwrap_or_default()
}

/// A finding outlives the device that it is about, until the next check.
pub fn is_about(lost: &LostDevice, state: &ProxySecret) -> bool {
    lost.id == state.device_id && lost.machine_key == state.machine_key
}
