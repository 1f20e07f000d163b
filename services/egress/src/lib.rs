//! Routes Services to tailnet targets through an egress ProxyGroup.
//!
//! ```text
//! client ─▶ ExternalName ─▶ ClusterIP Service : user's port ─▶ proxy Pod : match port ─▶ tailnet target
//! ```
//!
//! There are three kinds of key. A group's ConfigMap gets an entry, and so match ports, for every Service
//! (`config`). Each proxy Pod is nudged until it reports those entries (`pod`). Each Service gets its
//! ClusterIP Service, and EndpointSlices with the Pods that have reported (`service`).

mod children;
mod config;
mod endpoints;
mod entry;
mod families;
mod firewall;
mod path;
mod pod;
mod ports;
mod service;
mod standing;
mod status;

use prometheus_client::metrics::{family::Family, gauge::Gauge};
use tailspan_proto::{
    EgressConfig, Kind, Kinded, ManagedService, Object, ObjectKey, OwningController, Parent, ParentKind,
    ProxyGroup, Service, ServiceRole, object::Value,
};
use tailspan_reconcile::{Controller, Failure, Fault, NoEffect, Scope, Shard, View, Writer};
use tailspan_telemetry::Metrics;

type Plan = tailspan_reconcile::Plan<NoEffect>;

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

    const KINDS: &'static [Kind] = &[
        Kind::Service,
        Kind::ProxyGroup,
        Kind::ManagedService,
        Kind::EndpointSlice,
        Kind::Pod,
        Kind::EgressConfig,
        Kind::EgressReport,
    ];

    fn keys(&self, object: &Object) -> Vec<ObjectKey> {
        let parent = |kind| object.meta().parent.as_ref().filter(|parent| parent.kind() == kind);
        let key = match &object.value {
            Some(Value::Service(service)) if service.owning_controller() == OwningController::Egress => {
                Some(object.key())
            }
            Some(Value::ManagedService(child)) if child.role() == ServiceRole::GroupEgress => {
                parent(ParentKind::Service).map(Parent::key)
            }
            Some(Value::EndpointSlice(slice)) if !slice.proxy_group.is_empty() => {
                parent(ParentKind::Service).map(Parent::key)
            }
            Some(Value::EgressConfig(_) | Value::Pod(_)) => {
                parent(ParentKind::ProxyGroup).map(|_| object.key())
            }
            _ => None,
        };
        key.into_iter().collect()
    }

    /// One replica has all of a group, so that one write of its ConfigMap serves many Services.
    fn shard(&self, key: &ObjectKey, scope: &Scope) -> Shard {
        let name = group_of(key, scope).unwrap_or_default();
        let group = scope.watching::<ProxyGroup>(|a, b| a.meta().canary != b.meta().canary).get("", name);
        Shard {
            name: Parent::group(name).to_string(),
            pinned_to_canary: group.is_some_and(|g| g.meta().canary),
        }
    }

    fn plan(&self, key: &ObjectKey, scope: &Scope) -> Plan {
        match key.kind {
            Kind::EgressConfig => config::plan(&key.name, scope, &self.cluster_domain),
            Kind::Pod => pod::plan(&key.name, scope),
            _ => service::plan(key, scope, &self.cluster_domain),
        }
    }

    fn report(&self, key: &ObjectKey, scope: &Scope, fault: &Fault) -> Plan {
        let service = scope.get::<Service>(&key.namespace, &key.name).filter(|_| key.kind == Kind::Service);
        let claimed = service.filter(|service| service.owning_controller() == OwningController::Egress);
        claimed
            .filter(|_| fault.rejected)
            .map(|service| status::failed(scope, service, fault))
            .unwrap_or_default()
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

fn group_of<'a>(key: &ObjectKey, scope: &Scope<'a>) -> Option<&'a str> {
    if key.kind != Kind::Service {
        return Some(&scope.untracked().object(key)?.meta().parent.as_ref()?.name);
    }
    let service = scope.get::<Service>(&key.namespace, &key.name);
    if let Some(service) = service.filter(|service| service.owning_controller() == OwningController::Egress) {
        return Some(&service.proxy_group);
    }
    let children = scope.children::<ManagedService>(&Parent::from_key(key)?);
    children.into_iter().map(|child| child.proxy_group.as_str()).find(|group| !group.is_empty())
}
