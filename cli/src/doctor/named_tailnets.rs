//! What the provisioner has found of each Tailnet. The doctor reads none of their Secrets, and calls none of them.

use std::collections::BTreeSet;

use tailspan_proto::{Kinded, Tailnet};
use tailspan_resources::OwningController;
use tailspan_telemetry::one_line;

use super::check::Check;
use crate::cluster::Cluster;
use crate::explain::{Explainer, State};

const NAME: &str = "Tailnets";

/// One check for each Tailnet that exists or that an object names.
pub fn check(cluster: &Cluster) -> Vec<Check> {
    let view = &cluster.view;
    let named = view.keys().filter(|key| key.namespace.is_empty()).map(|key| crate::tailnets::of(view, key));
    let existing = view.all::<Tailnet>().map(|it| it.meta().name.as_str());
    let names = BTreeSet::from_iter(named.filter(|name| !name.is_empty()).chain(existing));
    if names.is_empty() {
        return Vec::new();
    }
    if let Some(plural) = ["tailnets", "configmaps"].into_iter().find(|it| !cluster.may_list(it)) {
        return vec![Check::skipped(NAME, format!("you may not list {plural}"))];
    }
    if !cluster.replicas.iter().any(|it| it.alive && it.service == OwningController::Provisioner.name()) {
        return vec![Check::skipped(NAME, "only the provisioner checks them, and it does not run")];
    }
    let explainer = match Explainer::new(cluster) {
        Ok(explainer) => explainer,
        Err(error) => return vec![Check::skipped(NAME, one_line(&error))],
    };
    let check = |name| {
        let step = explainer.tailnet_health(name);
        match step.state {
            State::Done => Check::ok(NAME, format!("{}: {}", step.name, step.detail)),
            State::Failed => Check::failed(NAME, step.detail, step.fix),
            State::Warning | State::Waiting | State::Blocked => Check::skipped(NAME, step.detail),
        }
    };
    names.into_iter().map(check).collect()
}
