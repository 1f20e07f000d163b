//! When a device is retagged.
//!
//! A new default leaves devices as they are, so what a device was given is recorded on its config Secret. The
//! exception is a device that a canary tagged: it follows its owner's default until stable has agreed.

use std::collections::BTreeSet;

use serde_json::json;
use tailspan_resources::names::{DEVICE_TAGS, TAGGED_BY};

use super::{Replica, Workload, devices};
use crate::model::{Change, INSTALLATION_TAG, OWN_TAGS, Plan};

/// A key's tags cannot change, and its proxy may be using it at this moment. So a retag waits for the login.
pub fn retag(workload: &Workload, replica: Replica, plan: &mut Plan) {
    let Some(config) = replica.config.filter(|_| replica.logged_in().is_some()) else { return };
    let (cx, own) = (workload.cx, workload.own_tags.join(","));
    let reason = if replica.annotation(OWN_TAGS).is_some_and(|recorded| recorded != own) {
        "parent's tags changed"
    } else if canary_agrees(workload, replica) == Some(false) {
        "a canary gave it other tags"
    } else {
        return swap_installation_tag(workload, replica, plan);
    };
    let (tags, given) = (workload.device_tags(replica), cx.settings.tags_for(workload.own_tags).join(","));
    let annotations = json!({
        OWN_TAGS: own,
        DEVICE_TAGS: given,
        INSTALLATION_TAG: workload.installation_tag(replica),
        TAGGED_BY: cx.settings.track_and_version(),
    });
    cx.confirm_parent(plan);
    plan.effect(devices::change(cx, replica, Change::Retag { tags, reason }));
    plan.patch(config, json!({"metadata": {"annotations": annotations}}));
}

/// Unlike a new default, this reaches every device: a successor knows them by it.
fn swap_installation_tag(workload: &Workload, replica: Replica, plan: &mut Plan) {
    let (cx, held, new) =
        (workload.cx, replica.annotation(INSTALLATION_TAG), workload.installation_tag(replica));
    let Some(config) = replica.config.filter(|_| held != new.map(String::as_str)) else { return };
    let old = held.map(str::to_owned).filter(|tag| !cx.settings.tags_for(workload.own_tags).contains(tag));
    cx.confirm_parent(plan);
    plan.effect(devices::change(cx, replica, Change::SwapTag { old, new: new.cloned() }));
    plan.patch(config, json!({"metadata": {"annotations": {INSTALLATION_TAG: new}}}));
}

/// Whether a canary gave the tags that this replica would give. `None` unless a canary gave them.
pub fn canary_agrees(workload: &Workload, replica: Replica) -> Option<bool> {
    replica.annotation(TAGGED_BY).filter(|by| by.starts_with("canary/"))?;
    let given: BTreeSet<_> = replica.annotation(DEVICE_TAGS)?.split(',').collect();
    Some(given == workload.cx.settings.tags_for(workload.own_tags).iter().map(String::as_str).collect())
}
