//! What a proxy that exists needs whatever its parent says, even while that is invalid.
//!
//! This is a key of its own, the StatefulSet's, so that a wait for the tailnet never holds up the parent's status.

use std::time::Duration;

use serde_json::json;
use tailspan_proto::{
    Connector, Ingress, Kinded, Meta, ObjectKey, Parent, ParentKind, ProxyGroup, Service, StatefulSet,
};
use tailspan_reconcile::{Event, Scope};

use crate::{
    Plan, Settings,
    device::{login, lost, record},
    proxy::{self, Children},
    renewal,
};

/// In a restore, a parent follows its children closely.
const RESTORE_PATIENCE: Duration = Duration::from_secs(30);

pub fn parent_of<'a>(scope: &Scope<'a>, set: &ObjectKey) -> Option<&'a Parent> {
    scope.get::<StatefulSet>(&set.namespace, &set.name)?.meta().parent.as_ref()
}

/// The metadata of a parent that is in the view.
pub fn parent_meta<'a>(scope: &Scope<'a>, parent: &Parent) -> Option<&'a Meta> {
    fn meta<'a, T: Kinded>(scope: &Scope<'a>, parent: &Parent) -> Option<&'a Meta> {
        let differs = |old: &T, new: &T| {
            (old.meta().canary, old.meta().deleting) != (new.meta().canary, new.meta().deleting)
        };
        scope.watching(differs).get(&parent.namespace, &parent.name).map(Kinded::meta)
    }
    match parent.kind() {
        ParentKind::Service => meta::<Service>(scope, parent),
        ParentKind::Ingress => meta::<Ingress>(scope, parent),
        ParentKind::Connector => meta::<Connector>(scope, parent),
        ParentKind::ProxyGroup => meta::<ProxyGroup>(scope, parent),
        ParentKind::DnsConfig | ParentKind::Unspecified => None,
    }
}

pub fn plan(settings: &Settings, scope: &Scope, key: &ObjectKey) -> Plan {
    let mut plan = Plan::default();
    let Some(parent) = parent_of(scope, key) else { return plan };
    let children = Children::of(scope, parent);
    let Some(set) = children.set(&key.name).filter(|set| !set.meta().deleting) else { return plan };
    proxy::bind_shared_account(scope, &children, set, &mut plan);
    for replica in children.replicas_of(&key.name) {
        lost::rejoin(scope, replica, &mut plan);
    }
    if parent.kind() == ParentKind::ProxyGroup {
        renewal::replace_pods(scope, &children, &mut plan);
    }
    for replica in children.replicas_of(&key.name) {
        login::restart_if_waiting(scope, parent, replica, &mut plan);
    }
    let has_parent = parent_meta(scope, parent).is_some_and(|meta| !meta.deleting);
    record::keep(settings, scope, &children, &key.name, has_parent, &mut plan);
    plan
}

/// For a proxy that was restored from another cluster's backup without its parent: `None` for any other.
///
/// Its devices are that cluster's, and its Pods would fight the real ones for them. So it stops, and nothing is deleted.
pub fn restored_without_parent(settings: &Settings, scope: &Scope, parent: &Parent) -> Option<Plan> {
    if parent_meta(scope, parent).is_some() {
        return None;
    }
    let children = Children::of(scope, parent);
    children.records().any(|record| record.is_from_another_cluster(settings)).then_some(())?;
    let mut plan = Plan::default();
    if scope.waited("restored", RESTORE_PATIENCE.min(scope.orphan_grace())) {
        for set in children.sets.iter().copied().filter(|set| proxy::replicas_wanted(set) > 0) {
            let message = format!(
                "this proxy comes from another cluster and {parent} is not here, so it is stopped and its devices are \
                 left alone; create {parent} to take them over"
            );
            plan.confirm(scope, &parent.key());
            plan.patch(set, json!({"spec": {"replicas": 0}}));
            plan.event(Event::warning(set, "RestoredWithoutParent", message));
        }
    }
    Some(plan)
}
