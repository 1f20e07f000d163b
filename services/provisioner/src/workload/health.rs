//! Why a proxy does not work, in words for its parent.

use std::time::Duration;

use tailspan_formats::tailnet_status::Loss;
use tailspan_proto::{Kinded, PodRefusal, ProxySecret};
use tailspan_reconcile::{Event, IndexKey, NotReady, Scope};
use tailspan_resources::names;
use tailspan_resources::policy::can_serve;

use super::{Layout, Replica, Workload, hostnames};
use crate::model::{MISMATCH, mismatch};

/// One kind can lag another, and a Pod is missing for a moment in every rollout.
const PATIENCE: Duration = Duration::from_secs(3);
/// By now a proxy that can reach the control server has logged in.
const LOGIN_PATIENCE: Duration = Duration::from_secs(120);
/// A Pod that has logged in is Ready well within this.
const READY_PATIENCE: Duration = Duration::from_secs(12);
/// More than the longest grace period that a proxy has.
const STOP_PATIENCE: Duration = Duration::from_secs(120);

/// The first thing that is wrong with a replica, or else what it still waits for. A group counts its own.
pub fn check(workload: &Workload, scope: &Scope) -> Result<(), NotReady> {
    let pod = |replica: Replica| {
        format!("{}/{}", scope.namespace(), workload.pod_name(workload.pod_of(replica.ordinal)))
    };
    let trouble = workload.replicas().find_map(|replica| {
        let name = pod(replica);
        lost_state(workload, scope, replica)
            .or_else(|| lost_device(replica, &name))
            .or_else(|| refusal(workload, scope, replica, &name))
            .or_else(|| not_running(workload, scope, replica, &name))
            .or_else(|| stranded(scope, replica, &name))
    });
    let starting = || {
        let runs_alone = workload.cx.children.layout != Layout::Group && has_stateful_set(workload);
        let replica = workload.replicas().find(|it| runs_alone && !it.serves())?;
        let what = if replica.running().is_some() { "be ready" } else { "log in" };
        Some(NotReady::waiting(format!("waiting for Pod {} to {what}", pod(replica))))
    };
    let name = || workload.replicas().find_map(|replica| hostnames::awaited(workload, replica));
    trouble.or_else(name).or_else(starting).map_or(Ok(()), Err)
}

pub fn has_stateful_set(workload: &Workload) -> bool {
    workload.cx.children.set(&workload.name).is_some_and(|set| !set.meta().deleting)
}

/// The MagicDNS names of its devices, for a message.
pub fn tailnet_names(workload: &Workload) -> String {
    let names = workload.replicas().filter_map(|replica| Some(replica.logged_in()?.device_fqdn.as_str()));
    names.collect::<Vec<_>>().join(", ")
}

/// For each replica whose state names a device that is not its own.
pub fn mismatches<T: Kinded>(workload: &Workload, about: &T) -> Vec<Event> {
    let disputed = |replica: Replica| {
        replica.record()?.disputed.filter(|it| Some(it) == replica.reported_device().as_ref())
    };
    let disputed = workload.replicas().filter_map(disputed);
    disputed.map(|it| Event::warning(about, MISMATCH, mismatch(&it.id))).collect()
}

/// A device is ephemeral or not by the key with which it joined.
pub fn unchanged_lifetime<T: Kinded>(workload: &Workload, about: &T) -> Option<Event> {
    let differs = |it: &Replica| it.annotation(names::EPHEMERAL).is_some() != workload.is_ephemeral;
    let state =
        workload.replicas().filter(|it| it.config.is_some()).filter(differs).find_map(|it| it.logged_in())?;
    let message = format!(
        "the device of Pod {} stays {}, as that is fixed when it joins; for a new device, delete it from the tailnet",
        state.meta().name,
        if workload.is_ephemeral { "permanent" } else { "ephemeral" }
    );
    Some(Event::warning(about, "EphemeralUnchanged", message))
}

fn lost_state(workload: &Workload, scope: &Scope, replica: Replica) -> Option<NotReady> {
    let name = format!("{}/{}", scope.namespace(), workload.pod_name(replica.ordinal));
    let is_spared = replica.is_spared_without_state();
    let is_lost = workload.has_lost_its_state(replica);
    ((is_lost || is_spared) && scope.waited(&format!("lost {name}"), PATIENCE)).then_some(())?;
    let (namespace, set) = (scope.namespace(), &workload.name);
    let afresh = match is_lost {
        true => format!("run: kubectl -n {namespace} delete statefulset {set} --cascade=orphan"),
        false => format!("save the recordings in Pod {name}, and then delete the Pod"),
    };
    let message = format!(
        "Secret {name}, which held the device's identity, is gone. Restore it. Or, for a new device, {afresh}"
    );
    Some(NotReady::failed("SecretLost", message))
}

fn refusal(workload: &Workload, scope: &Scope, replica: Replica, name: &str) -> Option<NotReady> {
    let set = workload.cx.children.set(&workload.name).filter(|_| replica.pod.is_none())?.meta();
    let refusals = scope.by::<PodRefusal>(IndexKey::StatefulSet(workload.name.clone()));
    let own = refusals.into_iter().filter(|refusal| refusal.stateful_set_uid == set.uid);
    let latest = own.max_by_key(|refusal| refusal.last_seen)?;
    scope.waited(&format!("refused {name}"), PATIENCE).then(|| {
        let fix = match latest.message.contains("violates PodSecurity") {
            true => format!(
                "; {}label namespace {} with pod-security.kubernetes.io/enforce=privileged",
                workload
                    .program
                    .without_privileges()
                    .filter(|_| !workload.is_userspace)
                    .map(|how| format!("{how}, or "))
                    .unwrap_or_default(),
                scope.namespace()
            ),
            false => String::new(),
        };
        NotReady::failed("PodRefused", format!("Pod {name} was refused{fix}: {}", latest.message))
    })
}

fn lost_device(replica: Replica, name: &str) -> Option<NotReady> {
    let rejoins = |what| match replica.holds_recordings {
        true => format!("the device of Pod {name} {what}; save its recordings, and then delete the Pod"),
        false => format!("the device of Pod {name} {what}, so the proxy restarts and joins as a new device"),
    };
    Some(match replica.loss? {
        Loss::Deleted => NotReady::pending("DeviceLost", rejoins("was deleted from the tailnet")),
        Loss::Expired => NotReady::pending("DeviceLost", rejoins("has expired")),
        Loss::Missing => NotReady::failed(
            "DeviceMissing",
            format!(
                "the tailnet does not list the device of Pod {name}, but the credentials seem to be for another \
                 tailnet, so the proxy is left as it is; check them or, if the device is really gone, delete the Pod"
            ),
        ),
    })
}

fn not_running(workload: &Workload, scope: &Scope, replica: Replica, name: &str) -> Option<NotReady> {
    let pod = replica.live_pod()?;
    let label = format!("starting {}", pod.meta().uid);
    let lacks_a_name = |it: &ProxySecret| it.device_fqdn.is_empty() && workload.layout() != Layout::Recorder;
    let exits = replica.device_id().is_some() && replica.state.is_some_and(lacks_a_name) && pod.restarts > 0;
    let (reason, message) = if exits {
        let fix = "check that its target exists and is visible to it, and see its log";
        ("ProxyNotRunning", format!("Pod {name} logs in and then exits; {fix}"))
    } else if !pod.trouble.is_empty() {
        ("ProxyNotRunning", format!("Pod {name} does not run: {}", pod.trouble))
    } else if replica.running().is_none() && scope.waited(&label, LOGIN_PATIENCE) {
        ("ProxyNotLoggedIn", format!("Pod {name} has not logged in; its log says why"))
    } else {
        return None;
    };
    // A proxy also exits, once, to take up a new auth key.
    scope.waited(&format!("failing {name}"), PATIENCE).then_some(NotReady::pending(reason, message))
}

/// A StatefulSet never replaces a Pod whose node does not answer, as the Pod may still run there.
fn stranded(scope: &Scope, replica: Replica, name: &str) -> Option<NotReady> {
    let pod = replica.pod.filter(|pod| !can_serve(pod) && replica.running().is_some())?;
    let patience = if pod.meta().deleting { STOP_PATIENCE } else { READY_PATIENCE };
    let message = format!(
        "Pod {name} carries no traffic and is not being replaced; check its node and, if that is gone for good, delete \
         the Node or force-delete the Pod"
    );
    let trouble = NotReady::pending("ProxyNotRunning", message);
    scope.waited(&format!("unready {}", pod.meta().uid), patience).then_some(trouble)
}
