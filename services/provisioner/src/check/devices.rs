//! Which of the proxies' devices the tailnet no longer has.

use std::collections::HashMap;

use tailspan_formats::tailnet_status::{Loss, LostDevice, LostDevices};
use tailspan_proto::{Kinded, ProxySecret};
use tailspan_reconcile::View;
use tailspan_tailnet::Device;

use crate::device::RETIRED;

pub fn expected(view: &View) -> LostDevices {
    let is_in_use = |state: &&ProxySecret| {
        !state.device_id.is_empty()
            && !state.machine_key.is_empty()
            && !state.meta().annotations.contains_key(RETIRED)
    };
    let entry = |state: &ProxySecret| {
        let ProxySecret { device_id: id, machine_key, pod_uid, .. } = state;
        let (id, machine_key, pod_uid) = (id.clone(), machine_key.clone(), pod_uid.clone());
        (state.meta().name.clone(), LostDevice { id, machine_key, pod_uid, state: Loss::Deleted })
    };
    view.all().filter(is_in_use).map(entry).collect()
}

/// Devices are matched by machine key, so a forged or reused ID neither hides a loss nor feigns one.
pub fn lost(expected: &LostDevices, before: &LostDevices, listed: &[Device]) -> LostDevices {
    let mut works = HashMap::<&str, bool>::new();
    for device in listed {
        let key = if device.machine_key.is_empty() { &device.id } else { &device.machine_key };
        *works.entry(key).or_default() |= !device.has_expired;
    }
    let mut lost = LostDevices::new();
    for (pod, device) in expected {
        let state = match works.get(device.machine_key.as_str()).or(works.get(device.id.as_str())) {
            Some(true) => continue,
            Some(false) => Loss::Expired,
            None => Loss::Deleted,
        };
        // The Pod's UID stays that of the first finding, or each new Pod would be restarted in its turn.
        let known = before.get(pod).filter(|known| is_same(known, device) && known.state != Loss::Missing);
        lost.insert(pod.clone(), LostDevice { state, ..known.unwrap_or(device).clone() });
    }
    let deleted = lost.values().filter(|device| device.state == Loss::Deleted).count();
    if deleted > 1 && deleted * 2 > expected.len() {
        let unsure = lost.values_mut().filter(|device| device.state == Loss::Deleted);
        unsure.for_each(|device| device.state = Loss::Missing);
    }
    lost
}

pub fn is_same(one: &LostDevice, other: &LostDevice) -> bool {
    one.id == other.id && one.machine_key == other.machine_key
}
