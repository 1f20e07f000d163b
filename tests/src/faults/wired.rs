//! The worlds in which edits make plans read objects that they had no use for before.

use serde_json::Value;

use super::manifests::{PEER, USERS, backend, egress, leading_to, named};
use super::served::{group_of, ready_slice, served};
use super::teams::{class, gateway, http_route, rule};
use crate::egress::{dns_config, group};

pub(super) const EDITS: usize = 3;
pub(super) const GROUPS: [&str; 2] = ["left", "right"];
/// The Service that changes its group in each edit.
pub(super) const MOVER: &str = "mover";

pub(super) fn backend_of(edit: usize) -> String {
    format!("backend-{edit}")
}

/// The Service that leaves its own proxy for a group in this edit.
pub(super) fn joiner_of(edit: usize) -> String {
    format!("joiner-{edit}")
}

/// Whether the edits move the Service of this name.
pub(super) fn moves(name: &str) -> bool {
    name == MOVER || (1..=EDITS).any(|edit| name == joiner_of(edit))
}

pub(super) fn group_after(edit: usize) -> &'static str {
    GROUPS[edit % 2]
}

pub(super) fn after_edits(count: usize) -> Vec<Value> {
    let mut objects =
        vec![class("tailspan"), dns_config(), group_of("blue", "ingress"), gateway("door", "", &[])];
    objects.extend(GROUPS.map(|name| group(name, 1)));
    let residents = GROUPS.into_iter().zip([PEER, "100.64.0.13"]);
    objects.extend(residents.map(|(name, target)| egress(&format!("on-{name}"), Some(name), target, &[80])));
    objects
        .extend((0..=EDITS).map(backend_of).flat_map(|name| [named(&name, backend()), ready_slice(&name)]));
    objects.extend((1..=EDITS).map(|edit| joiner(edit, edit <= count)));
    objects.extend(pointers(count));
    objects
}

/// The objects that this edit changes.
pub(super) fn edited(edit: usize) -> Vec<Value> {
    pointers(edit).chain([joiner(edit, true)]).collect()
}

fn pointers(edit: usize) -> impl Iterator<Item = Value> {
    let route = http_route(USERS, "pages", &["door"], [rule("/", USERS)].into());
    let inbound =
        [served("alone", ""), served("pooled", "blue"), route].map(|it| leading_to(&backend_of(edit), it));
    inbound.into_iter().chain([egress(MOVER, Some(group_after(edit)), "100.64.0.10", &[80])])
}

fn joiner(edit: usize, has_joined: bool) -> Value {
    egress(&joiner_of(edit), has_joined.then(|| group_after(edit)), "100.64.0.11", &[80])
}
