//! Publishes and serves tailnet names inside the cluster.
//!
//! ```text
//! DNSConfig ─▶ config ─▶ the nameserver's Deployment, Service and account; budget; canary
//! a proxy's Service ─▶ annotate ─▶ its annotation ─▶ records ─▶ dnsrecords ─▶ nameserver, refresh
//! ```

mod annotate;
mod budget;
mod canary;
mod command;
mod config;
mod group_names;
mod manifests;
pub mod nameserver;
mod pods;
pub mod proxy;
mod records;
mod refresh;
pub mod resolv_conf;
mod stored;
pub mod zones;

use std::sync::Mutex;

use tailspan_proto::{DnsConfig, Kind, Kinded, ManagedService, Object, ObjectKey, Service};
use tailspan_reconcile::{
    Controller, Failure, Fault, IndexKey, NoEffect, Plan, Scope, Selector, Shard, View, Writer,
};
use tailspan_resources::{OwningController, names, policy};

pub use crate::command::main;
pub use crate::manifests::Settings;
use crate::proxy::Proxy;
pub use crate::records::{LastGood, RECORDS_PUBLISHED};

#[derive(Default)]
pub struct Dns {
    pub namespace: String,
    pub settings: Settings,
    pub last_good: Mutex<LastGood>,
}

impl Controller for Dns {
    type Effect = NoEffect;

    const KINDS: &'static [Kind] = OwningController::Dns.kinds();

    const SELECTIVE: &'static [Kind] = &[
        Kind::Service,
        Kind::Ingress,
        Kind::ManagedService,
        Kind::EndpointSlice,
        Kind::ServiceAccount,
        Kind::DisruptionBudget,
        Kind::Pod,
        Kind::Claim,
    ];

    const SELECTS_BY: &'static [Kind] = &[Kind::DnsConfig];

    /// Leaves most of the 100 ms in which a record should follow its slice.
    const MESSAGES_PER_SECOND: u32 = 50;

    /// A record can be removed without a DNSConfig.
    fn always_selected(&self) -> Vec<Selector> {
        vec![Selector::index(Kind::ManagedService, &IndexKey::DnsRecord)]
    }

    /// Most of a group's ClusterIP Services get no record, so those that do are found by their parents.
    fn selected(&self, scope: &Scope, _: &dyn Fn(&Shard) -> bool) -> Vec<Selector> {
        if scope.all::<DnsConfig>().is_empty() {
            return Vec::new();
        }
        vec![
            Selector::index(Kind::ManagedService, &IndexKey::NoEgressGroup),
            Selector::index(Kind::Service, &IndexKey::NameTarget),
        ]
    }

    fn keys(&self, object: &Object) -> Vec<ObjectKey> {
        let records = ObjectKey::new(Kind::DnsRecords, &self.namespace, names::DNS_RECORDS);
        if object.kind() == Kind::DnsConfig {
            let pods = ObjectKey::new(Kind::Pod, &self.namespace, names::NAMESERVER);
            let budget = ObjectKey::new(Kind::DisruptionBudget, &self.namespace, names::NAMESERVER);
            let canary = ObjectKey::new(Kind::Deployment, &self.namespace, names::NAMESERVER_CANARY);
            let canary = self.settings.canary_image.is_some().then_some(canary);
            return [object.key(), records, pods, budget].into_iter().chain(canary).collect();
        }
        if object.kind() == Kind::Deployment && object.meta().name == names::NAMESERVER_CANARY {
            return vec![object.key()];
        }
        if Service::from_object(object).is_some_and(|it| policy::target_name(&it.target).is_some()) {
            return vec![object.key()];
        }
        match ManagedService::from_object(object).and_then(Proxy::of) {
            Some(proxy) if proxy.holds_anything() => vec![object.key(), proxy.parent.key(), records],
            Some(_) => vec![object.key()],
            None => Vec::new(),
        }
    }

    /// All records share one ConfigMap, so one replica does all the work.
    fn shard(&self, _: &ObjectKey, scope: &Scope) -> Shard {
        let canaries = scope.select(|config: &DnsConfig| config.meta().canary).all();
        Shard { name: "dns".to_owned(), pinned_to_canary: canaries.contains(&true) }
    }

    fn plan(&self, key: &ObjectKey, scope: &Scope) -> Plan<NoEffect> {
        if key.kind == Kind::DnsConfig {
            config::plan(&key.name, scope, &self.settings)
        } else if key.kind == Kind::DisruptionBudget {
            budget::plan(scope)
        } else if key.kind == Kind::Deployment {
            canary::plan(scope, &self.settings)
        } else if key.kind == Kind::DnsRecords {
            records::plan(scope, &self.last_good)
        } else if key.kind == Kind::Pod {
            refresh::plan(scope)
        } else if key.kind == Kind::ManagedService {
            annotate::plan(&key.name, scope, &self.settings.zones)
        } else {
            annotate::plan_orphans(key, scope)
        }
    }

    fn report(&self, key: &ObjectKey, scope: &Scope, fault: &Fault) -> Plan<NoEffect> {
        config::report(key, scope, fault)
    }

    fn is_batch(&self, key: &ObjectKey) -> bool {
        matches!(key.kind, Kind::DnsRecords | Kind::Pod)
    }

    async fn perform(&self, effect: NoEffect, _: &Writer) -> Result<(), Failure> {
        match effect {}
    }

    /// A replica that plans nothing now may be the one that has to restore the records.
    fn measure(&self, view: &View) {
        records::observe(&Scope::new(view, &self.namespace), &self.last_good);
    }
}
