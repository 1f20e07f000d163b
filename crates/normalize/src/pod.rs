//! The Pods of proxies and of the nameserver, and why one does not run.

use k8s_openapi::api::core::v1::{ContainerStatus, PodStatus};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::core::DynamicObject;
use tailspan_proto::{Pod, PodRefusal};
use tailspan_resources::names;

use crate::common::{Result, canonical_ip, child_meta, count, is_child, label, meta, part};

/// What every container waits for on its way up.
const ROUTINE_WAITS: [&str; 2] = ["ContainerCreating", "PodInitializing"];
/// The kubelet gives this reason only once all containers are ready.
const ONLY_GATES_ARE_CLOSED: &str = "ReadinessGatesNotReady";

pub fn normalize(object: &DynamicObject) -> Result<Option<Pod>> {
    let is_operator = is_tailscale_operator(object);
    if !is_child(object) && !is_operator && label(object, "app") != names::NAMESERVER {
        return Ok(None);
    }
    let status: PodStatus = part(object, "status")?;
    let holds =
        |kind: &str| status.conditions.iter().flatten().any(|c| c.type_ == kind && c.status == "True");
    let gates = object.data["spec"]["readinessGates"].as_array().into_iter().flatten();
    let gates = gates.filter_map(|gate| gate["conditionType"].as_str());
    // A Pod that has ended, by eviction for example, still lists addresses that it no longer holds.
    let ended = matches!(status.phase.as_deref(), Some("Failed" | "Succeeded"));
    let ips = status.pod_ips.iter().flatten().filter(|_| !ended);
    let uses =
        |mode: &str| variable(object, "TS_DEBUG_FIREWALL_MODE").is_some_and(|set| set["value"] == mode);
    Ok(Some(Pod {
        meta: Some(child_meta(object)),
        ips: ips.filter_map(|address| canonical_ip(&address.ip)).collect(),
        ready: holds("Ready"),
        closed_gates: gates.filter(|gate| !holds(gate)).map(str::to_owned).collect(),
        trouble: trouble(&status).unwrap_or_default(),
        restarts: containers(&status)
            .fold(0, |sum, container| sum.saturating_add(count(container.restart_count))),
        runs_tailscale_operator: is_operator && !ended,
        uses_iptables: uses("iptables") || variable(object, "TS_DEBUG_FIREWALL_MODE").is_none(),
        uses_nftables: uses("nftables"),
        waits_for_gates: status.conditions.iter().flatten().any(|c| {
            c.type_ == "Ready" && c.status == "False" && c.reason.as_deref() == Some(ONLY_GATES_ARE_CLOSED)
        }),
        device_lost: holds(names::DEVICE_LOST),
        injected_containers: injected_containers(object),
    }))
}

fn injected_containers(object: &DynamicObject) -> Vec<String> {
    if variable(object, "TS_USERSPACE").is_none_or(|set| set["value"] != "true") {
        return Vec::new();
    }
    let listed = |field: &str| object.data["spec"][field].as_array().into_iter().flatten();
    let sidecars = listed("initContainers").filter(|container| container["restartPolicy"] == "Always");
    let names = listed("containers").chain(sidecars).filter_map(|container| container["name"].as_str());
    names.filter(|name| *name != "tailscale").map(str::to_owned).collect()
}

/// Other products in a shared namespace have the same label, and a renamed release has another. Our own provisioner
/// has the same variables, and may be given the label.
fn is_tailscale_operator(object: &DynamicObject) -> bool {
    let has = |name| variable(object, name).is_some();
    (label(object, "app") == "operator" || has("OPERATOR_SECRET"))
        && has("PROXY_IMAGE")
        && !has("TAILSPAN_WATCHER")
}

/// The last of this name, which is the one that counts.
fn variable<'a>(object: &'a DynamicObject, name: &str) -> Option<&'a serde_json::Value> {
    let containers = object.data["spec"]["containers"].as_array().into_iter().flatten();
    containers
        .filter_map(|container| container["env"].as_array())
        .flatten()
        .rfind(|variable| variable["name"] == name)
}

fn containers(status: &PodStatus) -> impl Iterator<Item = &ContainerStatus> {
    status.init_container_statuses.iter().chain(&status.container_statuses).flatten()
}

fn trouble(status: &PodStatus) -> Option<String> {
    let unscheduled =
        status.conditions.iter().flatten().filter(|c| c.type_ == "PodScheduled" && c.status == "False");
    let waits = containers(status).filter_map(|container| container.state.as_ref()?.waiting.as_ref());
    unscheduled
        .map(|condition| (&condition.reason, &condition.message))
        .chain(waits.map(|waiting| (&waiting.reason, &waiting.message)))
        .filter_map(|(reason, message)| Some((reason.as_deref()?, message.as_deref())))
        .find(|(reason, _)| !ROUTINE_WAITS.contains(reason))
        .map(|(reason, message)| {
            message.map_or_else(|| reason.to_owned(), |message| format!("{reason}: {message}"))
        })
}

pub fn refusal(object: &DynamicObject) -> Result<Option<PodRefusal>> {
    let (event, about) = (&object.data, &object.data["involvedObject"]);
    if event["reason"] != "FailedCreate" || about["kind"] != "StatefulSet" {
        return Ok(None);
    }
    let text = |value: &serde_json::Value| value.as_str().unwrap_or_default().to_owned();
    let last_seen: Option<Time> = part(object, "lastTimestamp")?;
    Ok(Some(PodRefusal {
        meta: Some(meta(object)),
        stateful_set: text(&about["name"]),
        stateful_set_uid: text(&about["uid"]),
        message: text(&event["message"]),
        last_seen: last_seen.map_or(0, |time| time.0.as_second()),
    }))
}
