//! The nameserver's Pods, and why they do not run.

use tailspan_proto::{Deployment, Kinded, Pod};
use tailspan_reconcile::Scope;
use tailspan_resources::names;

/// Those that are terminating too.
fn all<'a>(scope: &Scope<'a>) -> impl Iterator<Item = &'a Pod> {
    fn nameserver(pod: &Pod) -> Option<&Pod> {
        (pod.meta().labels.get("app")? == names::NAMESERVER).then_some(pod)
    }
    scope.select(nameserver).all().into_iter().flatten()
}

pub fn of_stable<'a>(scope: &Scope<'a>) -> impl Iterator<Item = &'a Pod> {
    all(scope).filter(|pod| !pod.meta().canary && !pod.meta().deleting)
}

/// Those that are terminating too.
pub fn of_canary<'a>(scope: &Scope<'a>) -> impl Iterator<Item = &'a Pod> {
    all(scope).filter(|pod| pod.meta().canary)
}

/// What keeps a Deployment from having a ready Pod, if it has none and is not merely starting.
pub fn trouble<'a>(deployment: &Deployment, mut pods: impl Iterator<Item = &'a Pod>) -> Option<String> {
    if deployment.ready_replicas > 0 {
        return None;
    }
    if !deployment.replica_failure.is_empty() {
        // Each attempt has another Pod's name in it.
        let cause = deployment.replica_failure.split_once("is forbidden: ").map(|(_, cause)| cause);
        return Some(format!("its Pods are refused: {}", cause.unwrap_or(&deployment.replica_failure)));
    }
    let pod = pods.find(|pod| !pod.trouble.is_empty() && !pod.meta().deleting)?;
    Some(format!("Pod {} does not run: {}", pod.meta().name, pod.trouble))
}
