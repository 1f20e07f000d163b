//! Publishes and serves tailnet names inside the cluster.
//!
//! ```text
//! DNSConfig ─▶ config ─▶ the nameserver's Deployment, Service and account; budget
//! a proxy's Service ─▶ claim ─▶ its annotation ─▶ records ─▶ dnsrecords ─▶ nameserver, refresh
//! ```

mod budget;
mod claim;
mod config;
mod group_names;
mod last_good;
mod manifests;
pub mod nameserver;
pub mod proxy;
mod records;
mod refresh;
pub mod resolv_conf;
mod stored;
pub mod zones;

use tailspan_proto::{DnsConfig, Kind, Kinded, ManagedService, Object, ObjectKey};
use tailspan_reconcile::{Controller, Failure, Fault, NoEffect, Scope, Shard, View, Writer};
use tailspan_resources::names;

pub use crate::last_good::LastGood;
pub use crate::manifests::{DEFAULT_IMAGE, Settings};
use crate::proxy::Proxy;
pub use crate::records::RECORDS_PUBLISHED;

type Plan = tailspan_reconcile::Plan<NoEffect>;

#[derive(Default)]
pub struct Dns {
    pub namespace: String,
    pub settings: Settings,
    pub last_good: LastGood,
}

impl Controller for Dns {
    type Effect = NoEffect;

    const KINDS: &'static [Kind] = &[
        Kind::DnsConfig,
        Kind::DnsRecords,
        Kind::Service,
        Kind::Ingress,
        Kind::ManagedService,
        Kind::EndpointSlice,
        Kind::Deployment,
        Kind::ServiceAccount,
        Kind::DisruptionBudget,
        Kind::Pod,
        Kind::Claim,
    ];

    /// Leaves most of the 100 ms in which a record should follow its slice.
    const MESSAGES_PER_SECOND: u32 = 50;

    fn keys(&self, object: &Object) -> Vec<ObjectKey> {
        let records = ObjectKey::new(Kind::DnsRecords, &self.namespace, names::DNS_RECORDS);
        if object.kind() == Kind::DnsConfig {
            let pods = ObjectKey::new(Kind::Pod, &self.namespace, names::NAMESERVER);
            let budget = ObjectKey::new(Kind::DisruptionBudget, &self.namespace, names::NAMESERVER);
            return vec![object.key(), records, pods, budget];
        }
        match ManagedService::from_object(object).and_then(Proxy::of) {
            Some(proxy) if proxy.holds_anything() => vec![object.key(), proxy.parent.key(), records],
            Some(_) => vec![object.key()],
            None => Vec::new(),
        }
    }

    /// All records share one ConfigMap, so one replica does all the work.
    fn shard(&self, _: &ObjectKey, scope: &Scope) -> Shard {
        let configs = scope.watching::<DnsConfig>(|old, new| old.meta().canary != new.meta().canary).all();
        Shard { name: "dns".to_owned(), pinned_to_canary: configs.iter().any(|config| config.meta().canary) }
    }

    fn plan(&self, key: &ObjectKey, scope: &Scope) -> Plan {
        match key.kind {
            Kind::DnsConfig => config::plan(&key.name, scope, &self.settings),
            Kind::DnsRecords => records::plan(scope, &self.last_good),
            Kind::DisruptionBudget => budget::plan(scope),
            Kind::Pod => refresh::plan(scope),
            Kind::ManagedService => claim::plan(&key.name, scope, &self.settings.zones),
            _ => claim::plan_orphans(key, scope),
        }
    }

    fn report(&self, key: &ObjectKey, scope: &Scope, fault: &Fault) -> Plan {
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
        records::remember(view, &self.namespace, &self.last_good);
    }
}
