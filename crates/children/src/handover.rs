//! Make before break, for an egress Service that moves between a proxy of its own and groups.
//!
//! Each path to the tailnet begins at a Service in our namespace, and the user's `externalName` says which
//! one is in use. Egress and the provisioner both follow these rules, and so need not talk.

use tailspan_proto::{EndpointSlice, Kinded, ManagedService, Parent, ParentKind, Service, ServiceRole};
use tailspan_reconcile::{IndexKey, Scope};

/// The children at which the Service's `externalName` could point.
pub fn external_name_targets<'a>(scope: &Scope<'a>, service: &Service) -> Vec<&'a ManagedService> {
    let parent = Parent::new(ParentKind::Service, &service.meta().namespace, &service.meta().name);
    let mut children = scope.children::<ManagedService>(&parent);
    children.retain(|child| {
        matches!(child.role(), ServiceRole::GroupEgress | ServiceRole::Headless) && !child.meta().deleting
    });
    children
}

/// The name of the child at which `externalName` should point, given the one that is `wanted` in the end.
///
/// A move often comes with a re-applied manifest that resets `externalName`. The old path is then put back
/// until the new one works.
pub fn destination<'a>(scope: &Scope<'a>, service: &Service, wanted: &'a str) -> &'a str {
    let is_alone = external_name_targets(scope, service).iter().all(|child| child.meta().name == wanted);
    if is_alone || has_ready_endpoint(scope, wanted) {
        return wanted;
    }
    current_destination(scope, service).unwrap_or(wanted)
}

/// The name of the child that is in use, or else of one that works.
pub fn current_destination<'a>(scope: &Scope<'a>, service: &Service) -> Option<&'a str> {
    let targets = external_name_targets(scope, service);
    let in_use = targets.iter().find(|child| service.points_at(child.meta()));
    let working = || targets.iter().find(|child| has_ready_endpoint(scope, &child.meta().name));
    in_use.or_else(working).map(|child| child.meta().name.as_str())
}

fn has_ready_endpoint(scope: &Scope, child: &str) -> bool {
    let slices = scope.by::<EndpointSlice>(IndexKey::Service(child.to_owned()));
    slices.iter().any(|slice| slice.has_ready_endpoint())
}

/// For a path that the Service's annotations no longer ask for: whether it may go.
pub fn is_superseded(scope: &Scope, service: &Service, child_name: &str) -> bool {
    let is_successor =
        |other: &&ManagedService| other.meta().name != child_name && service.points_at(other.meta());
    service.meta().deleting
        || service.target.is_none()
        || external_name_targets(scope, service).iter().any(is_successor)
}
