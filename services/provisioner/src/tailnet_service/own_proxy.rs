//! The proxy that a member had before it moved to a group. It stays until a client can connect through the group.
//!
//! A device and a Tailscale Service cannot have one name. So a device that has the name is renamed, and gets the
//! name back if the move is called off.

use serde_json::json;
use tailspan_children::naming::short_hash;
use tailspan_proto::Kinded;

use crate::model::{Change, Plan};
use crate::workload::{Children, Context, Replica, devices, removal};

/// On the proxy's Secret. A proxy that is not running does not report its new name.
const RENAMED: &str = "tailspan.io/renamed";
/// Written before either rename, so that one which was cut short is neither forgotten nor taken for done.
const BEGUN: &str = "begun";
const DONE: &str = "done";

/// The replica whose device is worth keeping.
fn device<'a>(own_proxy: &Children<'a>) -> Option<Replica<'a>> {
    let is_staying = own_proxy.sets.iter().any(|set| !set.meta().deleting);
    own_proxy.replicas.values().copied().find(|it| is_staying && it.device_id().is_some() && !it.is_retired())
}

pub fn has_a_device(own_proxy: &Children) -> bool {
    device(own_proxy).is_some()
}

/// Whether clients can still reach it under the name that the member's status shows.
pub fn keeps_its_name(own_proxy: &Children) -> bool {
    device(own_proxy).is_some_and(|replica| replica.annotation(RENAMED) != Some(DONE))
}

/// A proxy without a device counts too, as it may log in under the name at any moment.
pub fn blocks_the_name(own_proxy: &Children, hostname: &str) -> bool {
    let Some(replica) = device(own_proxy) else { return !own_proxy.is_empty() };
    let reported = replica.state.and_then(|state| state.device_fqdn.split_once('.'));
    match (replica.annotation(RENAMED), reported) {
        (Some(mark), _) => mark != DONE,
        (None, Some((name, _))) => name.eq_ignore_ascii_case(hostname),
        (None, None) => replica.live_config().hostname.eq_ignore_ascii_case(hostname),
    }
}

pub fn free_the_name(cx: &Context, hostname: &str, plan: &mut Plan) {
    let Some(replica) = device(&cx.children) else {
        return removal::remove(cx, None, plan);
    };
    let stem: String = hostname.chars().take(50).collect();
    let name = format!("{stem}-old-{}", short_hash(replica.device_id().unwrap_or_default()));
    rename(cx, replica, Some(name), plan);
}

/// For a parent that is served by its own proxy again, and so has no Tailscale Service any more.
pub fn restore_name(cx: &Context, plan: &mut Plan) {
    if let Some(replica) = device(&cx.children).filter(|replica| replica.annotation(RENAMED).is_some()) {
        rename(cx, replica, None, plan);
    }
}

fn rename(cx: &Context, replica: Replica, name: Option<String>, plan: &mut Plan) {
    let Some(secret) = replica.config else { return };
    let marked = |value: Option<&str>| json!({"metadata": {"annotations": {RENAMED: value}}});
    cx.confirm_parent(plan);
    if replica.annotation(RENAMED) != Some(BEGUN) {
        return plan.patch(secret, marked(Some(BEGUN)));
    }
    let end = name.is_some().then_some(DONE);
    plan.effect(devices::change(cx, replica, Change::Rename(name)));
    plan.patch(secret, marked(end));
}
