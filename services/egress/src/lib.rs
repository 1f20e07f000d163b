//! Routes Services to tailnet targets through an egress ProxyGroup.
//!
//! ```text
//! client ─▶ ExternalName ─▶ ClusterIP Service : user's port ─▶ proxy Pod : match port ─▶ tailnet target
//! ```
//!
//! There are three kinds of key. A group's ConfigMap gets an entry, and so match ports, for every Service
//! (`config`). Each proxy Pod rereads the ConfigMap until it reports them (`pod`). Each Service gets its
//! ClusterIP Service, and EndpointSlices with the Pods that have reported (`service`). Where a Service names its
//! clients, the ConfigMap's key also keeps the group's NetworkPolicy (`guard`).

mod children;
mod command;
mod config;
mod denial;
mod endpoints;
mod entry;
mod families;
mod firewall;
mod group;
mod guard;
mod member;
mod path;
mod pod;
mod policy;
mod ports;
mod progress;
mod rule_order;
mod service;
mod status;

use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use tailspan_proto::{
    EgressConfig, EndpointSlice, GroupType, Kind, Kinded, ManagedService, Object, ObjectKey, Parent,
    ParentKind, Pod, ProxyGroup, Service, ServiceRole,
};
use tailspan_reconcile::{
    Controller, Failure, Fault, NoEffect, Plan, Scope, Selector, Shard, View, Writer, group_shard,
};
use tailspan_resources::{OwningController, names};
use tailspan_telemetry::Metrics;

pub use crate::command::main;

pub struct Egress {
    cluster_domain: String,
    fullness: Family<[(&'static str, String); 1], Gauge<f64, std::sync::atomic::AtomicU64>>,
}

impl Egress {
    pub fn new(cluster_domain: String, metrics: &Metrics) -> Self {
        let help = "How full each egress group's ConfigMap is, from 0 to 1";
        Self { cluster_domain, fullness: metrics.register("egress_group_fullness", help, Family::default()) }
    }
}

impl Controller for Egress {
    type Effect = NoEffect;

    const KINDS: &'static [Kind] = OwningController::Egress.kinds();

    const SELECTIVE: &'static [Kind] = &[
        Kind::Service,
        Kind::ManagedService,
        Kind::EndpointSlice,
        Kind::Pod,
        Kind::EgressConfig,
        Kind::EgressReport,
        Kind::Namespace,
    ];

    const MESSAGES_PER_SECOND: u32 = 50;

    const SELECTS_BY: &'static [Kind] = &[Kind::ProxyGroup];

    fn selected(&self, scope: &Scope, plans: &dyn Fn(&Shard) -> bool) -> Vec<Selector> {
        let mut selected = vec![Selector::unknown_groups()];
        for group in scope.all::<ProxyGroup>() {
            let name = &group.meta().name;
            selected.push(Selector::known_group(name));
            if plans(&group_shard(scope, name)) {
                selected.extend(group::selectors(scope, name));
            }
        }
        selected
    }

    fn balances(&self, group: &ProxyGroup) -> bool {
        group.r#type() == GroupType::Egress
    }

    fn keys(&self, object: &Object) -> Vec<ObjectKey> {
        let parent = |kind| object.meta().parent.as_ref().filter(|parent| parent.kind() == kind);
        let is_a_key = Service::from_object(object).is_some_and(service::is_ours)
            || ([Kind::EgressConfig, Kind::Pod].contains(&object.kind())
                && parent(ParentKind::ProxyGroup).is_some());
        let is_a_child = ManagedService::from_object(object)
            .is_some_and(|it| it.role() == ServiceRole::GroupEgress)
            || EndpointSlice::from_object(object).is_some_and(|slice| !slice.proxy_group.is_empty());
        let of_parent = parent(ParentKind::Service).filter(|_| is_a_child).map(Parent::key);
        // The policy has to be kept while the ConfigMap is lost.
        let guarded = parent(ParentKind::ProxyGroup).filter(|group| {
            object.kind() == Kind::NetworkPolicy
                && object.meta().name == names::egress_policy_name(&group.name)
        });
        let of_group = guarded.map(|group| {
            ObjectKey::new(
                Kind::EgressConfig,
                &object.meta().namespace,
                &names::egress_config_name(&group.name),
            )
        });
        Vec::from_iter(is_a_key.then(|| object.key()).or(of_parent).or(of_group))
    }

    /// One replica has all of a group, so that one write of its ConfigMap serves many Services.
    fn shard(&self, key: &ObjectKey, scope: &Scope) -> Shard {
        group_shard(scope, group_of(key, scope).unwrap_or_default())
    }

    fn plan(&self, key: &ObjectKey, scope: &Scope) -> Plan<NoEffect> {
        if key.kind == Kind::EgressConfig {
            config::plan(group_of(key, scope).unwrap_or_default(), scope, &self.cluster_domain, None)
        } else if key.kind == Kind::Pod {
            pod::plan(&key.name, scope)
        } else {
            service::plan(key, scope, &self.cluster_domain)
        }
    }

    fn report(&self, key: &ObjectKey, scope: &Scope, fault: &Fault) -> Plan<NoEffect> {
        if key.kind == Kind::EgressConfig {
            return config::plan(
                group_of(key, scope).unwrap_or_default(),
                scope,
                &self.cluster_domain,
                Some(fault),
            );
        }
        let service = own_service(key, scope).filter(|_| fault.rejected);
        service.map(|service| status::failed(scope, service, fault)).unwrap_or_default()
    }

    fn is_batch(&self, key: &ObjectKey) -> bool {
        key.kind != Kind::Service
    }

    async fn perform(&self, effect: NoEffect, _: &Writer) -> Result<(), Failure> {
        match effect {}
    }

    fn measure(&self, view: &View) {
        self.fullness.clear();
        for config in view.all::<EgressConfig>() {
            let group = config.meta().parent.as_ref().map(|group| group.name.clone()).unwrap_or_default();
            self.fullness
                .get_or_create(&[("group", group)])
                .set(config.weight as f64 / entry::MAX_WEIGHT as f64);
        }
    }
}

fn own_service<'a>(key: &ObjectKey, scope: &Scope<'a>) -> Option<&'a Service> {
    scope.get(&key.namespace, &key.name).filter(|it| key.kind == Kind::Service && service::is_ours(it))
}

fn group_of<'a>(key: &'a ObjectKey, scope: &Scope<'a>) -> Option<&'a str> {
    let Some(parent) = Parent::from_key(key) else {
        return match key.kind == Kind::Pod {
            true => Some(&scope.child::<Pod>(&key.name)?.meta().parent.as_ref()?.name),
            false => key.name.strip_suffix(&names::egress_config_name("")),
        };
    };
    let groups = || scope.children::<ManagedService>(&parent).into_iter().map(|it| it.proxy_group.as_str());
    let named = own_service(key, scope).map(|service| service.proxy_group.as_str());
    let of_slices = || scope.children::<EndpointSlice>(&parent).into_iter().map(|it| it.proxy_group.as_str());
    named.or_else(|| groups().chain(of_slices()).find(|group| !group.is_empty()))
}
