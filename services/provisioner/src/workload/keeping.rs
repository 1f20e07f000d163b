//! Devices that outlive their parent, or its scaling down.
//!
//! The state Secret and the record stay, and a parent of the same name finds them.

use serde_json::json;
use tailspan_formats::egress;
use tailspan_proto::{EgressReport, Kinded, Object, ProxySecret};
use tailspan_resources::names::{FINALIZER, KEEP_DEVICE, device_records_name};

use super::{Context, Replica};
use crate::model::Plan;

fn parent<'a>(cx: &Context<'a>) -> Option<&'a Object> {
    cx.scope.untracked().object(&cx.parent.key()).map(|it| &**it)
}

fn asks_to_keep(parent: &Object) -> bool {
    parent.options().is_some_and(|options| options.keep_device)
}

fn mark<'a>(replica: Replica<'a>) -> Option<&'a str> {
    replica.state?.meta().annotations.get(KEEP_DEVICE).map(String::as_str)
}

pub fn is_marked(replica: Replica) -> bool {
    replica.state.is_some_and(has_the_mark)
}

pub fn has_the_mark(state: &ProxySecret) -> bool {
    state.meta().annotations.get(KEEP_DEVICE).is_some_and(|mark| mark == "true")
}

/// Whether the replica's device stays when its Pod goes for good.
pub fn keeps(cx: &Context, replica: Replica) -> bool {
    // A namesake that has never asked for a proxy has no say. One on a group needs the name for its Service.
    let has_a_say =
        |parent: &&Object| parent.meta().has_finalizer(FINALIZER) || parent.proxy_group().is_some();
    let is_wanted = match parent(cx).filter(has_a_say) {
        Some(parent) => asks_to_keep(parent),
        None => is_marked(replica),
    };
    is_wanted && replica.device_id().is_some() && !replica.is_retired()
}

/// Whether nothing is left of the replica but what is kept.
pub fn is_at_rest(cx: &Context, replica: Replica) -> bool {
    keeps(cx, replica) && is_marked(replica) && replica.pod.is_none() && replica.separate_config().is_none()
}

/// Whether the user has given up a device that was kept. Then no restore is under way, and nothing need wait for one.
pub fn is_given_up(cx: &Context) -> bool {
    let children = &cx.children;
    // The ConfigMap of its record goes last, once it is empty.
    let is_last = children.replicas.is_empty()
        && children
            .config_maps
            .iter()
            .any(|it| it.data.is_empty() && it.meta().name.ends_with(&device_records_name("")));
    children.sets.is_empty() && (is_last || children.replicas.values().any(|it| mark(*it) == Some("false")))
}

/// For a replica whose Pod has gone: takes away all but its identity.
pub fn put_to_rest(cx: &Context, replica: Replica, plan: &mut Plan) {
    if !is_marked(replica) {
        note(cx, replica, plan);
    }
    replica.separate_config().into_iter().for_each(|config| plan.delete(config));
    // Egress would go on believing what the proxy last reported.
    let has_reported = |state: &&ProxySecret| {
        cx.scope.select(|it: &EgressReport| it.entries.is_empty()).child(&state.meta().name) == Some(false)
    };
    if let Some(state) = replica.state.filter(has_reported) {
        plan.patch(state, json!({"data": {egress::FILE: null}}));
    }
}

/// Notes the parent's wish on the state Secret, so that it holds even if we never see the parent go.
pub fn note(cx: &Context, replica: Replica, plan: &mut Plan) {
    let Some((parent, state)) = parent(cx).zip(replica.state) else { return };
    let wanted = asks_to_keep(parent).then_some("true");
    if mark(replica) != wanted {
        cx.confirm_parent(plan);
        plan.patch(state, json!({"metadata": {"annotations": {KEEP_DEVICE: wanted}}}));
    }
}
