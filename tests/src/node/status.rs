//! The Pod statuses that a scheduler and a kubelet write.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::container::Container;
use crate::Json;

pub(super) fn unschedulable(nodes: usize) -> Value {
    let message =
        format!("0/{nodes} nodes are available: {nodes} node(s) didn't match Pod's node affinity/selector.");
    json!({"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message}]})
}

pub(super) fn creating(pod: &Value) -> Value {
    json!({
        "conditions": [condition("Ready", false, "ContainersNotReady")],
        "containerStatuses": Vec::from_iter(specs(pod).map(|spec| container(spec, Some("ContainerCreating"), 0))),
    })
}

pub(super) fn running(pod: &Value, addresses: &[String], containers: &[Container]) -> Value {
    let up = containers.iter().all(|it| it.is_ready(pod));
    let gates = pod.items_at("/spec/readinessGates");
    let open = gates.iter().all(|gate| pod.condition(gate.str_at("/conditionType"))["status"] == "True");
    let statuses = specs(pod).zip(containers).map(|(spec, it)| {
        let mut status = container(spec, it.is_backing_off().then_some("CrashLoopBackOff"), it.restarts());
        status["ready"] = json!(it.is_ready(pod));
        status
    });
    json!({
        "phase": "Running",
        "podIP": addresses.first(),
        "podIPs": Vec::from_iter(addresses.iter().map(|ip| json!({"ip": ip}))),
        "conditions": [
            condition("Initialized", true, ""),
            condition("ContainersReady", up, "ContainersNotReady"),
            condition("Ready", up && open, if up { "ReadinessGatesNotReady" } else { "ContainersNotReady" }),
        ],
        "containerStatuses": Vec::from_iter(statuses),
    })
}

/// All that the node controller changes: the reason and the other conditions stay as the kubelet left them.
pub(super) fn node_lost() -> Value {
    json!({"conditions": [{"type": "Ready", "status": "False"}]})
}

/// Adds the times, which are left out until now so that statuses can be compared.
pub(super) fn stamped(status: &Value, pod: &Value) -> Value {
    let now = json!(format!("{:.0}", Timestamp::now()));
    let mut status = status.clone();
    for condition in status["conditions"].as_array_mut().into_iter().flatten() {
        if pod.condition(condition.str_at("/type"))["status"] != condition["status"] {
            condition["lastTransitionTime"] = now.clone();
        }
    }
    if status["phase"] == "Running" && pod["status"]["startTime"].is_null() {
        status["startTime"] = now;
    }
    status
}

fn condition(kind: &str, holds: bool, why_not: &str) -> Value {
    json!({"type": kind, "status": if holds { "True" } else { "False" }, "reason": (!holds).then_some(why_not)})
}

fn specs(pod: &Value) -> impl Iterator<Item = &Value> {
    pod.items_at("/spec/containers").iter()
}

fn container(spec: &Value, waits_for: Option<&str>, restarts: u32) -> Value {
    let state = waits_for.map_or(json!({"running": {}}), |reason| json!({"waiting": {"reason": reason}}));
    json!({
        "name": spec["name"], "image": spec["image"], "imageID": "",
        "ready": waits_for.is_none(), "started": waits_for.is_none(), "restartCount": restarts, "state": state,
    })
}
