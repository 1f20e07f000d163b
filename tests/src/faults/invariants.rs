//! What must hold after every single change, whatever the faults.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::absences::Absences;
use super::egress_clients::EverAllowed;
use super::names::GROUP;
use super::objects::Objects;
use super::unprivileged::KEEP_DEVICE;
use super::wishes::{
    allowed_wishes, device_id, holdings, is_device, is_machine_key, tailscale_service, wishes,
};
use super::world::is_parent;
use super::{outbound, succession};
use crate::Json;
use crate::kube::Change;
use crate::node::Report;
use crate::tailnet::{Device, DeviceWrite};

const HEALTH_PORT: u64 = 9002;

/// Replays the cluster's history.
///
/// A user can change their mind between a service's last look and its write, so a removal is wrong only if
/// the parent has wanted the thing for as long as it has existed.
#[derive(Default)]
pub(super) struct Invariants {
    /// By kind and ID.
    objects: BTreeMap<(String, String), Value>,
    /// The entries, routes and devices that parents want now.
    wanted: BTreeSet<String>,
    /// Those of them that a TenantPolicy or another object can take away.
    allowed: BTreeSet<String>,
    /// Those that have been wanted throughout the changes that were checked last.
    steady: BTreeSet<String>,
    clients: EverAllowed,
    pub(super) absences: Absences,
    /// Those that exist, and have been wanted ever since they appeared.
    protected: BTreeSet<String>,
    /// The same for the tailnet's side, by machine key: a device stays here after its Secret has lost it.
    protected_devices: BTreeMap<String, String>,
    /// The machine keys of the devices that no administrator has deleted or expired.
    sound_devices: BTreeSet<String>,
    /// The machine keys of the devices that the second tailnet has or had.
    lab_devices: BTreeSet<String>,
    /// By tailnet.
    writes_checked: Vec<usize>,
    deletions_checked: Vec<usize>,
}

impl Invariants {
    /// A proxy may give up a device that an administrator has ended, and no other.
    pub(super) fn note_devices(&mut self, live: &[Device], writes: &[DeviceWrite]) {
        let deleted = writes.iter().filter(|write| write.verb == "delete").map(|write| &write.device);
        let sound = live.iter().chain(deleted).filter(|device| !device.is_expired());
        self.sound_devices = sound.map(|device| device.machine_key.clone()).collect();
    }

    pub(super) fn note_lab_devices(&mut self, devices: impl Iterator<Item = Device>) {
        self.lab_devices.extend(devices.map(|device| device.machine_key));
    }

    /// Judges each tailnet's writes that are new since the last call. Call [`Self::check`] first.
    pub(super) fn check_writes(&mut self, writes: &[Vec<DeviceWrite>]) -> Vec<String> {
        let new = unchecked(&mut self.writes_checked, writes).map(|(_, write)| write);
        let judge = |DeviceWrite { verb, device, .. }: &DeviceWrite| {
            if device.is_foreign() && !(*verb == "delete" && succession::must_yield(device)) {
                return Some(format!("{} is not ours, and the API was told to {verb} it", device.name));
            }
            let wanted = self.protected_devices.get(&device.machine_key)?;
            (*verb == "delete" && !device.is_expired())
                .then(|| format!("the {wanted} was deleted from the tailnet while its parent wanted it"))
        };
        new.filter_map(judge).collect()
    }

    /// The same for the Tailscale Services that each tailnet has deleted.
    pub(super) fn check_deletions(&mut self, deleted: &[Vec<Value>]) -> Vec<String> {
        let new = unchecked(&mut self.deletions_checked, deleted);
        let lost = new.map(|(tailnet, service)| tailscale_service(service.str_at("/name"), tailnet > 0));
        let lost = lost.filter(|service| self.steady.contains(service));
        lost.map(|service| format!("the {service} was deleted while its parent wanted it")).collect()
    }

    /// Gives the violations.
    pub(super) fn check(&mut self, changes: Vec<Change>, reports: &[Report]) -> Vec<String> {
        let mut violations = Vec::new();
        self.steady = self.wanted.clone();
        for Change { object, deleted } in changes {
            let at_version = |text: &String| format!("at version {}: {text}", object.version());
            if object["kind"] == "Event" {
                let report = self.absences.false_report(&Value::Null, &object).filter(|_| !deleted);
                violations.extend(report.iter().map(at_version));
                continue;
            }
            let key = (object.str_at("/kind").to_owned(), object.id());
            let old =
                if deleted { self.objects.remove(&key) } else { self.objects.insert(key, object.clone()) };
            let (old, new) = (old.unwrap_or_default(), if deleted { &Value::Null } else { &object });
            let mut found = Vec::new();
            if is_parent(&object) || object["kind"] == "Namespace" {
                self.follow_parent(&old, new);
                self.absences.follow(&old, new);
                found.extend(self.absences.false_report(&old, new));
            } else {
                found = self.follow_child(&old, new);
            }
            found.extend(self.stranded_by(&old, new));
            found.extend(self.duplicate_of(new));
            found.extend(self.shared_port(new));
            found.extend(self.open_proxy(&object));
            found.extend(self.open_egress(&object));
            found.extend(unreported_endpoint(new, reports));
            violations.extend(found.iter().map(at_version));
        }
        violations
    }

    fn all<'a>(&'a self, kind: &'a Value) -> impl Iterator<Item = &'a Value> {
        self.objects.values().filter(move |object| object["kind"] == *kind)
    }

    fn follow_parent(&mut self, old: &Value, new: &Value) {
        if new["kind"] == "Service" {
            self.clients.note(new);
        }
        let allowed = allowed_wishes(Objects(&Vec::from_iter(self.objects.values())));
        let taken_away = &std::mem::replace(&mut self.allowed, allowed) - &self.allowed;
        let now = wishes(new);
        let has_left = new.is_terminating() || old.uid() != new.uid();
        let keeps = (if has_left { old } else { new }).annotation(KEEP_DEVICE) == "true";
        let ended = wishes(old).into_iter().filter(|wish| !now.contains(wish) || has_left);
        for wish in ended.filter(|wish| !(keeps && is_device(wish))).chain(taken_away) {
            self.wanted.remove(&wish);
            self.steady.remove(&wish);
            self.protected.remove(&wish);
            self.protected_devices.retain(|_, device| *device != wish);
        }
        self.wanted.extend(now.into_iter().chain(self.allowed.iter().cloned()));
    }

    fn follow_child(&mut self, old: &Value, new: &Value) -> Vec<String> {
        let (before, after) = (holdings(old), holdings(new));
        // A ConfigMap is deleted with its group, or by a user. Entries count as removed only from one that stays.
        let excused = old["kind"] == "ConfigMap" && old.uid() != new.uid();
        let mut violations = Vec::new();
        for (thing, identity) in before.difference(&after) {
            let was_ended = is_machine_key(identity) && !self.sound_devices.contains(identity);
            if self.protected.remove(thing) && !excused && !was_ended {
                violations.push(format!("the {thing} was removed while its parent wanted it"));
            }
        }
        if device_id(old).is_some() && new.is_null() && self.has_pod(old.name()) {
            violations.push(format!("the device in {} was removed before its Pod", old.name()));
        }
        for (thing, identity) in after.difference(&before).filter(|(thing, _)| self.wanted.contains(thing)) {
            self.protected.insert(thing.clone());
            if is_machine_key(identity) {
                self.protected_devices.insert(identity.clone(), thing.clone());
            }
        }
        violations
    }

    /// Without its Tailnet, nothing could delete a device.
    fn stranded_by(&self, old: &Value, new: &Value) -> Option<String> {
        (old["kind"] == "Tailnet" && new.is_null()).then_some(())?;
        let mut held = self.objects.values().flat_map(holdings);
        let (device, _) = held.find(|(_, identity)| self.lab_devices.contains(identity))?;
        Some(format!("Tailnet {} went before the {device}", old.name()))
    }

    /// Only a terminating Pod counts: a parent that has come back may have started a new one.
    fn has_pod(&self, name: &str) -> bool {
        self.all(&"Pod".into()).any(|pod| pod.name() == name && pod.is_terminating())
    }

    /// A Pod that is terminating still listens.
    fn open_proxy(&self, changed: &Value) -> Option<String> {
        ["Pod", "NetworkPolicy"].contains(&changed.str_at("/kind")).then_some(())?;
        let (pod, policy) = ("Pod".into(), "NetworkPolicy".into());
        let policies = Vec::from_iter(self.all(&policy));
        self.all(&pod).find_map(|pod| outbound::opening(pod, &policies))
    }

    fn open_egress(&self, changed: &Value) -> Option<String> {
        let matters = ["Pod", "NetworkPolicy", "ConfigMap", "Secret"].contains(&changed.str_at("/kind"));
        (matters && self.clients.has_limits()).then_some(())?;
        let all = Vec::from_iter(self.objects.values());
        Objects(&all).all("Pod").find_map(|pod| self.clients.opening(Objects(&all), pod))
    }

    fn duplicate_of(&self, child: &Value) -> Option<String> {
        let counts =
            |object: &Value| object.label("tailscale.com/managed") == "true" && !object.is_terminating();
        let purpose = |object: &Value| {
            let keys = [
                "parent-resource-type",
                "parent-resource-ns",
                "parent-resource",
                "proxy-group",
                "peer-relay-replica",
            ];
            keys.map(|key| object.label(&format!("tailscale.com/{key}")).to_owned())
        };
        if !["Service", "StatefulSet"].contains(&child.str_at("/kind")) || !counts(child) {
            return None;
        }
        let twin =
            |other: &&Value| other.uid() != child.uid() && counts(other) && purpose(other) == purpose(child);
        let twin = self.all(&child["kind"]).find(twin)?;
        Some(format!("{} {} duplicates {}", child.str_at("/kind"), child.name(), twin.name()))
    }

    fn shared_port(&self, object: &Value) -> Option<String> {
        let entries = object.json_data("egress-services");
        let ports: Vec<_> = match object.str_at("/kind") {
            "ConfigMap" => {
                let ports = entries.as_object()?.values().flat_map(|entry| entry.items_at("/ports"));
                ports.filter_map(|port| port["matchPort"].as_u64()).collect()
            }
            "EndpointSlice" if !object.label(GROUP).is_empty() => {
                let slices =
                    self.all(&object["kind"]).filter(|slice| slice.label(GROUP) == object.label(GROUP));
                slices
                    .filter(|slice| !slice.items_at("/endpoints").is_empty())
                    .flat_map(match_ports)
                    .collect()
            }
            _ => return None,
        };
        let mut seen = BTreeSet::new();
        let twice = ports.into_iter().find(|port| !seen.insert(*port))?;
        Some(format!("{} {} has port {twice}, which is given twice", object.str_at("/kind"), object.name()))
    }
}

/// What each tailnet's list has gained since the last call, with the tailnet's place.
fn unchecked<'a, T>(
    checked: &mut Vec<usize>,
    lists: &'a [Vec<T>],
) -> impl Iterator<Item = (usize, &'a T)> + use<'a, T> {
    let checked = std::mem::replace(checked, lists.iter().map(Vec::len).collect());
    let new = move |(at, all): (usize, &'a Vec<T>)| {
        all[checked.get(at).copied().unwrap_or(0)..].iter().map(move |it| (at, it))
    };
    lists.iter().enumerate().flat_map(new)
}

fn match_ports(slice: &Value) -> impl Iterator<Item = u64> {
    slice
        .items_at("/ports")
        .iter()
        .filter_map(|port| port["port"].as_u64())
        .filter(|port| *port != HEALTH_PORT)
}

fn unreported_endpoint(slice: &Value, reports: &[Report]) -> Option<String> {
    if slice["kind"] != "EndpointSlice" || slice.label(GROUP).is_empty() {
        return None;
    }
    let key = format!(
        "{}-{}",
        slice.label("tailscale.com/parent-resource-ns"),
        slice.label("tailscale.com/parent-resource")
    );
    let vouches = |endpoint: &Value, report: &Report| {
        let rules = report.status["services"][&key].items_at("/ports");
        endpoint["hostname"] == report.pod_uid
            && endpoint["addresses"][0] == report.status["podIPv4"]
            && match_ports(slice).all(|port| rules.iter().any(|rule| rule["matchPort"] == port))
    };
    let mut endpoints = slice.items_at("/endpoints").iter();
    let unreported =
        endpoints.find(|endpoint| !reports.iter().rev().any(|report| vouches(endpoint, report)))?;
    Some(format!(
        "{} has the endpoint {}, which never reported its ports",
        slice.name(),
        unreported["addresses"]
    ))
}

#[cfg(test)]
mod tests;
