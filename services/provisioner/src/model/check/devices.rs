//! Which of the proxies' devices the tailnet no longer has.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;
use tailspan_formats::tailnet_status::{Loss, LostDevice, LostDevices};
use tailspan_proto::{Kinded, Meta, Pod, ProxySecret};
use tailspan_reconcile::{IndexKey, Untracked};
use tailspan_resources::names;
use tailspan_tailnet::Device;

use crate::model::{RETIRED, tailnet};

/// By now a proxy that started without a device has asked for a key.
const LOGIN_SECONDS: i64 = 90;

#[derive(Debug, PartialEq)]
pub struct Expected {
    /// As it would be reported if it had been deleted.
    device: LostDevice,
    /// Its Pod got through its login.
    has_logged_in: bool,
    is_ephemeral: bool,
}

/// The devices of one tailnet, by the name of their state Secret.
pub fn expected(view: Untracked, tailnet: &str, now: Timestamp) -> BTreeMap<String, Expected> {
    // A Secret that is being taken over has no note yet. No check may miss its device on the wrong tailnet.
    let is_here = |state: &&ProxySecret| {
        let parent = state.meta().parent.as_ref().and_then(|parent| view.object(&parent.key()));
        tailnet::noted(state.meta()) == tailnet && parent.is_none_or(|parent| parent.tailnet() == tailnet)
    };
    // An administrator may well tidy those away, which says nothing of the credentials.
    let is_only_kept = |state: &ProxySecret| {
        let Meta { namespace, name, annotations, .. } = state.meta();
        annotations.contains_key(names::KEEP_DEVICE) && view.get::<Pod>(namespace, name).is_none()
    };
    let is_in_use = |state: &&ProxySecret| {
        !state.device_id.is_empty()
            && !state.machine_key.is_empty()
            && !state.meta().annotations.contains_key(RETIRED)
            && !is_only_kept(state)
    };
    let entry = |state: &ProxySecret| {
        let ProxySecret { device_id: id, machine_key, pod_uid, .. } = state;
        let pod = view.get::<Pod>(&state.meta().namespace, &state.meta().name);
        // Recorders and peer relays do not say which Pod they are.
        let pod_uid = pod.filter(|_| pod_uid.is_empty()).map_or(pod_uid, |pod| &pod.meta().uid).clone();
        let (id, machine_key) = (id.clone(), machine_key.clone());
        let has_lasted =
            |pod: &Pod| pod.trouble.is_empty() && pod.meta().created + LOGIN_SECONDS < now.as_second();
        let has_logged_in = state.failed_key_digest.is_none() && pod.is_some_and(has_lasted);
        let device = LostDevice { id, machine_key, pod_uid, state: Loss::Deleted };
        // The note is on its config, which may be another Secret of the parent's.
        let mut siblings =
            state.meta().parent.iter().flat_map(|it| view.by::<ProxySecret>(IndexKey::Parent(it.clone())));
        let is_ephemeral = siblings.any(|it| it.meta().annotations.contains_key(names::EPHEMERAL));
        (state.meta().name.clone(), Expected { device, has_logged_in, is_ephemeral })
    };
    view.all().filter(is_in_use).filter(is_here).map(entry).collect()
}

/// Devices are matched by machine key, so a forged or reused ID neither hides a loss nor feigns one.
pub fn lost(expected: &BTreeMap<String, Expected>, before: &LostDevices, listed: &[Device]) -> LostDevices {
    let mut works = HashMap::<&str, bool>::new();
    for device in listed {
        let key = if device.machine_key.is_empty() { &device.id } else { &device.machine_key };
        *works.entry(key).or_default() |= !device.has_expired;
    }
    let mut lost = LostDevices::new();
    for (pod, Expected { device, has_logged_in, .. }) in expected {
        // The Pod's UID stays that of the first finding, or each new Pod would be restarted in its turn.
        let first = before.get(pod).filter(|known| is_same(known, device)).unwrap_or(device);
        let state = match works.get(device.machine_key.as_str()).or(works.get(device.id.as_str())) {
            Some(true) => continue,
            Some(false) => Loss::Expired,
            // A later Pod has logged in as this device, so we are reading another tailnet.
            None if *has_logged_in && first.pod_uid != device.pod_uid => Loss::Missing,
            None => Loss::Deleted,
        };
        lost.insert(pod.clone(), LostDevice { state, ..first.clone() });
    }
    // Ephemeral devices all go together when their cluster has been cut off for a while.
    let lasts = |pod: &String| expected.get(pod).is_some_and(|it| !it.is_ephemeral);
    let unlisted = lost.iter().filter(|(pod, device)| lasts(pod) && device.state != Loss::Expired).count();
    if unlisted > 1 && unlisted * 2 > expected.keys().filter(|pod| lasts(pod)).count() {
        let unsure = lost.iter_mut().filter(|(pod, device)| lasts(pod) && device.state == Loss::Deleted);
        unsure.for_each(|(_, device)| device.state = Loss::Missing);
    }
    lost
}

/// The machine keys of all devices that are still to be deleted through one tailnet, in use or not.
pub fn machine_keys(view: Untracked, tailnet: &str) -> BTreeSet<String> {
    let states = view
        .all::<ProxySecret>()
        .filter(|it| !it.device_id.is_empty() && tailnet::noted(it.meta()) == tailnet);
    states.map(|state| state.machine_key.clone()).filter(|key| !key.is_empty()).collect()
}

pub fn is_same(one: &LostDevice, other: &LostDevice) -> bool {
    one.id == other.id && one.machine_key == other.machine_key
}
