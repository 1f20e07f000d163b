//! Gets a device the name that it asks for, where that is held by a device which is provably dead or going.
//!
//! A new proxy waits for such a holder before it gets its key. Beside a living one it joins as `<name>-1`, and is
//! marked to take the name later. No other device is renamed, as clients may have come to use the numbered name.

use std::time::Duration;

use serde_json::json;
use tailspan_formats::predecessors::{self, State, predecessors};
use tailspan_formats::tailnet_status as status;
use tailspan_proto::{ConfigMap, Kind, Kinded, Meta, ProxySecret, StatefulSet};
use tailspan_reconcile::NotReady;
use tailspan_resources::names::{self, AWAITS_NAME, KEEP_DEVICE};

use super::{Context, Replica, Workload, devices, keeping, removal};
use crate::model::check::Succession;
use crate::model::tailnet::noted;
use crate::model::{Call, Change, DeviceRequest, Identity, NO_TAILNET, Plan, RETIRED};

/// Longer than a removal waits for a device to go offline, and than a predecessor takes to prove dead.
const PATIENCE: Duration = Duration::from_secs(300);
/// For a proxy that has not heard of its new name.
const REPEAT: Duration = Duration::from_secs(15);
/// For a name that proved to be taken after all.
const RETRY: Duration = Duration::from_secs(600);

enum Holder<'a> {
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
fn holder<'a>(cx: &Context<'a>, name: &str) -> Option<Holder<'a>> {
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
    meta.annotations.contains_key(RETIRED) || (is_stopping && !keeping::has_the_mark(state))
}

/// Whether this is the state of a device that is kept for a parent which does not exist now.
fn is_kept_for_nobody(cx: &Context, state: &ProxySecret) -> bool {
    let parent = state.meta().parent.as_ref();
    keeping::has_the_mark(state) && parent.is_some_and(|it| !cx.scope.untracked().contains(&it.key()))
}

/// Why a device has not got the `name` that it asks for, if that is one that is kept.
pub fn kept_holder(cx: &Context, name: &str) -> Option<String> {
    let Holder::Proxy(state) = holder(cx, name)? else { return None };
    let Meta { namespace, name: secret, parent, .. } = state.meta();
    let parent = parent.as_ref().filter(|_| is_kept_for_nobody(cx, state))?;
    Some(format!(
        "the device that is kept for {parent} has the name {name}; to give that up, run: kubectl -n {namespace} \
         annotate secret {secret} {KEEP_DEVICE}=false --overwrite"
    ))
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
        Holder::Unchecked => match failed_check(workload.cx) {
            Some(why) => {
                let message = format!("cannot tell whether a predecessor has the name {name}: {why}");
                return Some(NotReady::failed(NO_TAILNET, message));
            }
            None => format!("the tailnet's check, as a predecessor may have the name {name}"),
        },
        Holder::Proxy(_) | Holder::Predecessor(_) => return None,
    };
    let has_waited = workload.cx.scope.waited(&format!("name {name}"), PATIENCE);
    (!has_waited).then(|| NotReady::waiting(format!("waiting for {what}")))
}

fn failed_check(cx: &Context) -> Option<String> {
    let failure = |it: &ConfigMap| {
        it.data.get(status::REASON).filter(|reason| *reason != status::ACCEPTED)?;
        it.data.get(status::MESSAGE).cloned()
    };
    cx.scope.select(failure).child(&names::tailnet_status_name(cx.tailnet.name()))?
}

/// Comes just before a replica's key. Returns the value of [`AWAITS_NAME`], if it may not get its name now.
pub fn clear_the_way(workload: &Workload, replica: Replica, plan: &mut Plan) -> Option<String> {
    let (name, holder) = clash(workload, replica)?;
    if let Holder::Predecessor(device) = holder {
        delete_if_dead(workload.cx, &workload.pod_name(replica.ordinal), device, plan);
    }
    Some(name)
}

/// The value of [`AWAITS_NAME`] for a device whose hostname is being changed to one that another still has.
pub fn taken_after_an_edit(workload: &Workload, replica: Replica) -> Option<String> {
    let (live, name) = (replica.live_config().hostname, label(&workload.hostname.of(replica.ordinal)));
    (!live.is_empty() && label(&live) != name && holder(workload.cx, &name).is_some()).then_some(name)
}

fn delete_if_dead(cx: &Context, pod: &str, device: predecessors::Device, plan: &mut Plan) {
    let predecessors::Device { id, machine_key, name, state } = device;
    // Its state may have been restored since the check.
    if state == State::Dead && !removal::is_wanted_elsewhere(cx.scope, "", &machine_key) {
        let status = names::tailnet_status_name(cx.tailnet.name());
        let succession =
            Succession::of(cx.settings, cx.scope, cx.scope.untracked().get(cx.scope.namespace(), &status));
        let Some(change) = succession.map(|it| Change::FreeName(name, Box::new(it))) else { return };
        let candidates = vec![Identity { id, machine_key }];
        let request = DeviceRequest { change, pod: pod.to_owned(), candidates, record: None, about: None };
        cx.confirm_child(Kind::ConfigMap, &status, plan);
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
    // A recorder has no config, and its hostname never changes.
    let asked = Some(label(&replica.live_config().hostname)).filter(|name| !name.is_empty());
    let Some(name) = asked.or(mark.map(str::to_owned)) else { return };
    let holder = is_numbered(given(state), &name).then(|| holder(cx, &name));
    // After an edit, it has its former name until the proxy has caught up.
    let is_behind = holder.is_none() && mark == Some(&name) && given(state) != name;
    if is_behind && !cx.scope.waited(&format!("rename to {name}"), PATIENCE) {
        return;
    }
    let wanted = holder.as_ref().filter(|holder| match holder {
        // To name a predecessor is to ask for its names.
        Some(Holder::Predecessor(_)) => true,
        _ if mark != Some(&name) => false,
        // A tool that renames an object deletes the old one moments later. One that stays keeps its right to the name.
        Some(Holder::Proxy(other)) if !is_being_removed(cx, other) && !is_kept_for_nobody(cx, other) => {
            !cx.scope.waited(&format!("{name} stays taken"), PATIENCE)
        }
        Some(Holder::Proxy(_) | Holder::Unchecked) | None => true,
    });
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
    let label = format!("name {name} for {pod}, held by {dead:?}");
    let repeat = cx.scope.attempt(&format!("{label}, repeats"), REPEAT, RETRY);
    if repeat > 0 && cx.scope.every(&format!("{label}, repeat {repeat}"), RETRY) {
        plan.effect(devices::change(cx, replica, Change::RepeatName(name.clone())));
    }
    if cx.scope.every(&label, RETRY) {
        cx.confirm_parent(plan);
        dead.into_iter().for_each(|device| delete_if_dead(cx, pod, device, plan));
        plan.effect(devices::change(cx, replica, Change::TakeName(name)));
    }
}
