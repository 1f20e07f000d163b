//! Makes a proxy's children match it.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tailspan_formats::egress::HEALTH_PINGS_FILE;
use tailspan_proto::{ConfigMap, DisruptionBudget, Kinded, ManagedService, ServiceMonitor, StatefulSet};
use tailspan_reconcile::{Scope, manifest::metadata_patch_json};
use tailspan_resources::names;

use super::{
    Proxy, Purpose, Replica,
    children::replica_count,
    removal::{Kept, remove},
};
use crate::{Plan, device::encoded};

pub(super) const REVISION: &str = "controller-revision-hash";
/// Health checks, for each replica, that must all miss a terminating Pod before it stops.
const PINGS_PER_REPLICA: u32 = 3;

impl Proxy<'_> {
    /// What needs the tailnet comes last, so that an outage there delays nothing else.
    pub fn provision(&self, scope: &Scope, plan: &mut Plan) {
        self.ensure_access(scope, plan);
        self.note_adoption(plan);
        if self.purpose == Purpose::EgressGroup {
            self.ensure_egress_config(scope, plan);
        }
        let mut services = BTreeSet::new();
        for service in self.services() {
            services.extend(service["metadata"]["name"].as_str().map(str::to_owned));
            plan.ensure_json::<ManagedService>(scope, service);
        }
        let mut later = Plan::default();
        for replica in self.replicas().filter(|replica| !replica.is_retired()) {
            self.ensure_secrets(scope, replica, plan, &mut later);
        }
        if let Some(replicas) = self.possible_replicas() {
            let set = self.paced(
                scope,
                self.stateful_set(replicas, &self.live["template"]),
                &mut plan.ensured_events,
            );
            plan.ensure_json::<StatefulSet>(scope, set);
        }
        self.replace_stuck_pods(scope, plan);
        let (budget, monitor) = (self.disruption_budget(), self.monitor(scope));
        let kept = Kept {
            name: &self.name,
            replicas: self.replicas,
            services,
            budget: budget.is_some(),
            monitor: monitor.is_some(),
        };
        budget.map(|budget| plan.ensure_json::<DisruptionBudget>(scope, budget));
        monitor.map(|monitor| plan.ensure_json::<ServiceMonitor>(scope, monitor));
        remove(scope, &self.children, Some(&kept), plan, &mut later);
        self.replicas().for_each(|replica| self.retag(scope, replica, &mut later));
        plan.steps.append(&mut later.steps);
    }

    /// The entries in this ConfigMap are egress's to write.
    fn ensure_egress_config(&self, scope: &Scope, plan: &mut Plan) {
        let name = names::egress_config_name(&self.name);
        let pings = self.replicas.saturating_mul(PINGS_PER_REPLICA).to_string();
        let (mut manifest, files) = (self.child(&name), json!({HEALTH_PINGS_FILE: encoded(&pings)}));
        let Some(live) = scope.child::<ConfigMap>(&name) else {
            manifest["binaryData"] = files;
            return plan.create_json::<ConfigMap>(scope, manifest);
        };
        if let Some(metadata) = metadata_patch_json(live.meta(), &manifest["metadata"]) {
            plan.patch(live, json!({"metadata": metadata}));
        }
        if live.health_pings != pings {
            plan.patch(live, json!({"binaryData": files}));
        }
    }

    fn services(&self) -> Vec<Value> {
        let headless = (!self.is_group()).then(|| self.headless_service());
        headless.into_iter().chain(self.node_port_services()).chain(self.metrics_service()).collect()
    }

    fn monitor(&self, scope: &Scope) -> Option<Value> {
        self.service_monitor(&scope.child::<ManagedService>(&self.metrics_name())?.meta().uid)
    }

    /// How many Pods the StatefulSet may have now. `None` if it must not be created yet.
    ///
    /// It grows only onto Secrets that exist, which is how a missing one is known to be lost and not just new.
    fn possible_replicas(&self) -> Option<u32> {
        let has_secrets =
            |replica: &Replica| replica.state.is_some() && replica.config.is_some() && !replica.is_retired();
        if self.replicas().all(|replica| has_secrets(&replica) || self.has_lost_its_state(replica)) {
            return Some(self.replicas);
        }
        let before_retired =
            self.replicas().find(Replica::is_retired).map_or(self.replicas, |replica| replica.ordinal);
        (!self.live.is_null()).then(|| replica_count(&self.live).min(before_retired))
    }

    pub(super) fn has_lost_its_state(&self, replica: Replica) -> bool {
        replica.state.is_none() && replica.ordinal < replica_count(&self.live)
    }

    /// A StatefulSet waits for ever on a Pod that cannot run, even once its template has been put right.
    fn replace_stuck_pods(&self, scope: &Scope, plan: &mut Plan) {
        let Some(set) = self.children.set(&self.name).filter(|set| !set.revision.is_empty()) else { return };
        for pod in self.replicas().filter_map(|replica| replica.pod) {
            let is_outdated =
                pod.meta().labels.get(REVISION).is_some_and(|revision| *revision != set.revision);
            if is_outdated && !pod.ready && !pod.trouble.is_empty() && !pod.meta().deleting {
                plan.confirm(scope, &tailspan_proto::ObjectKey::of(set));
                plan.delete(pod);
            }
        }
    }
}
