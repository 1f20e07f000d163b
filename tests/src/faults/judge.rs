//! Holds the cluster's history, the tailnets' writes and the proxies' exits to the invariants.

use serde_json::Value;

use super::crossings::{Crossings, devices_ever};
use super::invariants::Invariants;
use crate::kube::Change;
use crate::node::{Exit, Report};
use crate::tailnet::{Device, DeviceWrite};
use crate::{Sandbox, Tailnet};

/// Parts of the reasons for a crash that only a wrong config or Pod template explains.
const FATAL_CONFIGS: [&str; 5] =
    ["egress-services", "userspace mode", "kernel mode", "read-only", "an address and a port"];

/// What the tailnets had seen at one moment. Read it before the history, which then has whatever led to each write.
pub(super) struct TailnetRecord {
    writes: Vec<Vec<DeviceWrite>>,
    deleted_services: Vec<Vec<Value>>,
    live: Vec<Device>,
}

impl TailnetRecord {
    pub(super) fn read(sandbox: &Sandbox) -> Self {
        let tailnets = sandbox.node.tailnets();
        Self {
            writes: tailnets.iter().map(Tailnet::device_writes).collect(),
            deleted_services: tailnets.iter().map(Tailnet::deleted_services).collect(),
            live: tailnets.iter().flat_map(Tailnet::devices).collect(),
        }
    }
}

#[derive(Default)]
pub(super) struct Judge {
    pub(super) invariants: Invariants,
    crossings: Crossings,
    reports: Vec<Report>,
    exits_seen: usize,
}

impl Judge {
    /// Gives the violations in what is new since the last call.
    pub(super) fn check(
        &mut self,
        sandbox: &Sandbox,
        record: &TailnetRecord,
        changes: Vec<Change>,
    ) -> Vec<String> {
        let tailnets = sandbox.node.tailnets();
        self.reports.extend(sandbox.node.reports_after(self.reports.len()));
        self.invariants.note_devices(&record.live, &record.writes.concat());
        self.invariants.note_lab_devices(tailnets.iter().skip(1).flat_map(devices_ever));
        let mut violations = self.invariants.check(changes, &self.reports);
        violations.extend(self.invariants.check_writes(&record.writes));
        violations.extend(self.invariants.check_deletions(&record.deleted_services));
        violations.extend(self.crossings.check(&tailnets));
        let exits = sandbox.node.exits();
        let our_fault = exits[self.exits_seen..].iter().filter(|exit| is_our_fault(exit));
        violations.extend(our_fault.map(|exit| format!("{} crashed: {}", exit.pod, exit.reason)));
        self.exits_seen = exits.len();
        violations
    }
}

/// A parent's own proxy may end on a port's new protocol, as its Pod is being replaced. A group's may not.
fn is_our_fault(exit: &Exit) -> bool {
    exit.crash && FATAL_CONFIGS.iter().any(|sign| exit.reason.contains(sign))
        || exit.reason.contains("changed its type") && !exit.pod.starts_with("ts-")
}
