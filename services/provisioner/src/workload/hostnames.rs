//! Gets a device the name that it asks for, where that is held by a device which is provably dead or going.
//!
//! A new proxy waits for such a holder before it gets its key. Beside a living one it joins as `<name>-1`, and is
//! marked to take the name later. No other device is renamed, as clients may have come to use the numbered name.

use std::time::Duration;

use serde_json::json;
use tailspan_formats::predecessors::{self, State, predecessors};
use tailspan_proto::{ConfigMap, Kind, Kinded, ProxySecret, StatefulSet};
use tailspan_reconcile::NotReady;
use tailspan_resources::names::{self, AWAITS_NAME, KEEP_DEVICE};

use super::{Context, Replica, Workload, devices, removal};
use crate::model::tailnet::noted;
use crate::model::{Call, Change, DeviceRequest, Identity, Plan, RETIRED};

/// Longer than a removal waits for a device to go offline, and than a predecessor takes to prove dead.
const PATIENCE: Duration = Duration::from_secs(300);
/// For a name that proved to be taken after all.
const RETRY: Duration = Duration::from_secs(600);

pub enum Holder<'a> {
    /// The state of another parent's proxy in this cluster.
    Proxy(&'a ProxySecret),
    Predecessor(predecessors::Device),
    /// The tailnet has not been checked for these predecessors yet.
    Unchecked,
}

/// As a control server turns a hostname into a name.
fn label(hostname: &str) -> String {
    hostname.to_ascii_lowercase().replace('.', "-")
}

fn given(state: &ProxySecret) -> &str {
    state.device_fqdn.split('.').next().unwrap_or_default()
}

/// Whether a control server would give this name for the one that is `wanted`, if that were taken.
pub fn is_numbered(given: &str, wanted: &str) -> bool {
    let number = given.strip_prefix(wanted).and_then(|rest| rest.strip_prefix('-'));
    number.is_some_and(|number| number.parse::<u32>().is_ok())
}

/// Only the Secret that is found is tracked, or each login would wake every new proxy.
pub fn holder<'a>(cx: &Context<'a>, name: &str) -> Option<Holder<'a>> {
    let holds = |state: &&ProxySecret| {
        given(state) == name
            && noted(state.meta()) == cx.tailnet.name()
            && state.meta().parent.as_ref() != Some(cx.parent)
    };
    if let Some(state) = cx.scope.untracked().all::<ProxySecret>().find(holds) {
        return cx.scope.child(&state.meta().name).map(Holder::Proxy);
    }
    (!cx.settings.predecessor_tags.is_empty()).then_some(())?;
    let (tags, name) = (cx.settings.predecessor_tags.clone(), name.to_owned());
    let find = move |status: &ConfigMap| {
        let found = predecessors(&status.data).filter(|found| found.tags.keys().eq(&tags))?;
        Some(found.devices.into_iter().find(|device| device.name == name))
    };
    match cx.scope.select(find).child(&names::tailnet_status_name(cx.tailnet.name())).flatten() {
        Some(device) => device.map(Holder::Predecessor),
        None => Some(Holder::Unchecked),
    }
}

fn is_being_removed(cx: &Context, state: &ProxySecret) -> bool {
    let (meta, set) = (state.meta(), state.meta().name.rsplit_once('-').map_or("", |(set, _)| set));
    let parent = meta.parent.as_ref().and_then(|parent| cx.scope.untracked().object(&parent.key()));
    let is_stopping = parent.is_some_and(|parent| parent.meta().deleting)
        || cx.scope.select(|set: &StatefulSet| set.meta().deleting).child(set) == Some(true);
    let is_kept = meta.annotations.get(KEEP_DEVICE).is_some_and(|mark| mark == "true");
    meta.annotations.contains_key(RETIRED) || (is_stopping && !is_kept)
}

/// For a replica that has had no key yet: the name that it asks for, and who has that.
fn clash<'a>(workload: &Workload<'a>, replica: Replica) -> Option<(String, Holder<'a>)> {
    (replica.device_id().is_none() && !replica.holds_a_key()).then_some(())?;
    let name = label(&workload.hostname.of(replica.ordinal));
    holder(workload.cx, &name).map(|holder| (name, holder))
}

/// Why a new replica gets no key yet.
pub fn awaited(workload: &Workload, replica: Replica) -> Option<NotReady> {
    let (name, holder) = clash(workload, replica)?;
    let what = match holder {
        Holder::Proxy(state) if is_being_removed(workload.cx, state) => {
            format!("the device of Pod {} to be removed, which has the name {name}", state.meta().name)
        }
        Holder::Predecessor(device) if device.state == State::Undecided => {
            format!("a predecessor's device to stay offline, which has the name {name}")
        }
        Holder::Unchecked => format!("the tailnet's check, as a predecessor may have the name {name}"),
        Holder::Proxy(_) | Holder::Predecessor(_) => return None,
    };
    let has_waited = workload.cx.scope.waited(&format!("name {name}"), PATIENCE);
    (!has_waited).then(|| NotReady::waiting(format!("waiting for {what}")))
}

/// Comes just before a replica's key. Returns the value of [`AWAITS_NAME`], if it may not get its name now.
pub fn clear_the_way(workload: &Workload, replica: Replica, plan: &mut Plan) -> Option<String> {
    let (name, holder) = clash(workload, replica)?;
    if let Holder::Predecessor(device) = holder {
        delete_if_dead(workload.cx, &workload.pod_name(replica.ordinal), device, plan);
    }
    Some(name)
}

fn delete_if_dead(cx: &Context, pod: &str, device: predecessors::Device, plan: &mut Plan) {
    let predecessors::Device { id, machine_key, name, state } = device;
    // Its state may have been restored since the check.
    if state == State::Dead && !removal::is_wanted_elsewhere(cx.scope, "", &machine_key) {
        let (change, candidates) = (Change::FreeName(name), vec![Identity { id, machine_key }]);
        let request = DeviceRequest { change, pod: pod.to_owned(), candidates, record: None, about: None };
        cx.confirm_child(Kind::ConfigMap, &names::tailnet_status_name(cx.tailnet.name()), plan);
        plan.effect(cx.call(Call::Device(request)));
    }
}

/// For a replica that has logged in: takes the name that it has waited for, once the holder is dead or gone.
pub fn take(cx: &Context, replica: Replica, plan: &mut Plan) {
    let mark = replica.annotation(AWAITS_NAME);
    let Some((state, config)) = replica.logged_in().zip(replica.config) else { return };
    if given(state).is_empty() || (mark.is_none() && cx.settings.predecessor_tags.is_empty()) {
        return;
    }
    let name = label(&replica.live_config().hostname);
    let holder = is_numbered(given(state), &name).then(|| holder(cx, &name));
    // To name a predecessor is to ask for its names.
    let wanted =
        holder.as_ref().filter(|it| mark == Some(&name) || matches!(it, Some(Holder::Predecessor(_))));
    if mark != wanted.map(|_| name.as_str()) {
        return plan
            .patch(config, json!({"metadata": {"annotations": {AWAITS_NAME: wanted.map(|_| &name)}}}));
    }
    let dead = match wanted {
        Some(None) => None,
        Some(Some(Holder::Predecessor(device))) if device.state == State::Dead => Some(device.clone()),
        None | Some(Some(_)) => return,
    };
    let pod = &state.meta().name;
    if cx.scope.every(&format!("name {name} for {pod}, held by {dead:?}"), RETRY) {
        cx.confirm_parent(plan);
        dead.into_iter().for_each(|device| delete_if_dead(cx, pod, device, plan));
        plan.effect(devices::change(cx, replica, Change::TakeName(name)));
    }
}
