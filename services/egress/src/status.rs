//! The three conditions on a user's Service, and the Events that go with them.

use std::time::Duration;

use tailspan_proto::{Condition, Service, find_condition};
use tailspan_reconcile::{Event, Fault, NoEffect, NotReady, Plan, Scope, Severity, Write, condition};
use tailspan_resources::names::{EGRESS_CONFIGURED, EGRESS_READY, EGRESS_VALID, SERVICE_CONDITIONS};

use crate::children::family_name;
use crate::endpoints::Contents;
use crate::entry::unresolved_name;
use crate::firewall::unresolved;
use crate::group::{self, Group};
use crate::path::Path;

/// A state on the way to Ready is written only if it lasts this long. Most last milliseconds, and each
/// write costs the API server as much as a route.
const SETTLE: Duration = Duration::from_secs(2);
const READY: &str = "ReadyToRouteTraffic";

/// How well one path carries traffic.
pub struct Routing {
    status: Option<bool>,
    reason: &'static str,
    message: String,
    /// The reason for a Warning Event, where only the user can help.
    obstacle: Option<&'static str>,
}

impl Routing {
    fn new(status: impl Into<Option<bool>>, reason: &'static str, message: String) -> Self {
        Self { status: status.into(), reason, message, obstacle: None }
    }

    fn lacking(message: String) -> Self {
        Self::new(false, "ClusterResourcesNotReady", message)
    }

    pub fn broken(message: String) -> Self {
        Self::new(false, "NotReadyToRouteTraffic", message)
    }

    /// For a valid Service that has no path in its group. `None` if it only waits for one.
    pub fn without_path(scope: &Scope, service: &Service, configured: &Result<(), NotReady>) -> Option<Self> {
        let refusal = configured.as_ref().err().filter(|cause| !cause.is_waiting());
        let name = &service.proxy_group;
        Self::scaled_to_zero(name, group::get(scope, name)?)
            .or_else(|| Some(Self::lacking(refusal?.message.clone())))
    }

    fn scaled_to_zero(name: &str, group: Group) -> Option<Self> {
        (group.replicas == 0).then(|| Self {
            obstacle: Some("ProxyGroupScaledToZero"),
            ..Self::new(false, "NoProxiesConfigured", format!("ProxyGroup {name} has 0 replicas"))
        })
    }

    pub fn of(scope: &Scope, path: &Path, slices: &[Contents]) -> Self {
        let name = &path.child.proxy_group;
        let Some(group) = group::get(scope, name).filter(|group| !group.deleting) else {
            return Self::lacking(format!("ProxyGroup {name} does not exist"));
        };
        if let Some(routing) = Self::scaled_to_zero(name, group) {
            return routing;
        }
        if !group.is_available {
            return Self::lacking(format!("no proxy of ProxyGroup {name} is running; see its conditions"));
        }

        let is_replica = |pod: &str| {
            pod.rsplit('-').next().and_then(|n| n.parse::<u32>().ok()).is_some_and(|n| n < group.replicas)
        };
        let pods: Vec<_> = path.proxies.iter().filter(|proxy| is_replica(proxy.pod.name)).collect();
        // A slice counts only if the target and some proxy have an address in its family.
        let can_carry =
            |slice: &&Contents| path.proxies.iter().any(|p| p.reported_address(slice.family).is_some());
        let counted: Vec<_> = slices.iter().filter(can_carry).collect();
        let is_endpoint =
            |uid: &str| counted.iter().all(|slice| slice.endpoints.iter().any(|e| e.hostname == uid));
        // A slice also keeps Pods that cannot serve, or have the former target, while it has no better.
        let able = pods.iter().filter(|proxy| proxy.pod.can_serve && proxy.forwarded.is_some());
        let routing = able.filter(|proxy| !counted.is_empty() && is_endpoint(proxy.pod.uid)).count();
        let (replicas, tally) =
            (group.replicas as usize, format!("{routing} of {} replicas can route traffic", group.replicas));

        let obstacle = obstacle(path, slices);
        let cause = obstacle.as_ref().map(|cause| cause.message.clone()).or_else(|| unable_pod(path));
        let message = cause.map_or_else(|| tally.clone(), |cause| format!("{tally}: {cause}"));
        let routing = match routing {
            0 if pods.len() < replicas => Self::new(
                None,
                "ClusterResourcesNotReady",
                format!("{message}; a Pod of ProxyGroup {name} is missing"),
            ),
            0 => Self::broken(message),
            _ if counted.iter().any(|slice| slice.holds_back_ports) => Self::new(
                true,
                "PartiallyReadyToRouteTraffic",
                format!("{message}, but not yet on every port"),
            ),
            some if some < replicas => Self::new(true, "PartiallyReadyToRouteTraffic", message),
            _ => Self::new(true, READY, message),
        };
        Self { obstacle: obstacle.map(|cause| cause.reason), ..routing }
    }
}

/// Names a Pod that has reported the Service, and cannot serve it.
fn unable_pod(path: &Path) -> Option<String> {
    let mut pods = path.proxies.iter().filter(|proxy| proxy.forwarded.is_some()).map(|proxy| proxy.pod);
    let pod = pods.find(|pod| !pod.can_serve && !pod.deleting)?;
    Some(format!("Pod {} is not ready, or has lost its device", pod.name))
}

fn obstacle(path: &Path, slices: &[Contents]) -> Option<NotReady> {
    let reports: Vec<_> =
        path.proxies.iter().filter(|p| !p.pod.deleting).filter_map(|p| p.forwarded).collect();
    if let Some(name) = reports.iter().find_map(|forwarded| unresolved_name(forwarded)) {
        return Some(unresolved(name));
    }
    let is_routable = |slice: &Contents| reports.iter().any(|f| slice.family.pick(&f.target_ips).is_some());
    if reports.is_empty() || slices.iter().any(is_routable) {
        return None;
    }
    let families = Vec::from_iter(slices.iter().map(|slice| family_name(slice.family))).join(" or ");
    Some(NotReady::failed(
        "TargetUnroutable",
        format!("the proxies cannot forward to the target over {families}"),
    ))
}

pub fn write(
    plan: &mut Plan<NoEffect>,
    scope: &Scope,
    service: &Service,
    configured: Result<(), NotReady>,
    routing: Option<Routing>,
    is_moving: bool,
) {
    let mut routing = routing
        .unwrap_or_else(|| Routing::lacking("the Service has no way into a ProxyGroup yet".to_owned()));
    if is_moving {
        routing.message += "; the Service keeps its former proxy until one can";
    }
    let mut conditions = configuration(service, &configured);
    conditions.push(condition(EGRESS_READY, routing.status, routing.reason, &routing.message));

    let is_under_way = configured.as_ref().map_or_else(NotReady::is_waiting, |()| routing.reason != READY);
    if is_under_way {
        plan.wait_for(if configured.is_ok() { "the proxies" } else { "its entry" });
        let stage: String = conditions.iter().map(|condition| condition.reason.as_str()).collect();
        let is_written = conditions.iter().all(|c| {
            find_condition(&service.conditions, &c.r#type)
                .is_some_and(|held| held.message == c.message && held.reason == c.reason)
        });
        // The next plan follows a creation at once, and has more to say.
        let creates = plan.writes().any(|write| matches!(write, Write::Create { .. }));
        if !is_written && (!scope.waited(&stage, SETTLE) || creates) {
            let held = service.conditions.iter().filter(|c| SERVICE_CONDITIONS.contains(&c.r#type.as_str()));
            return plan.readiness.extend(held.map(|held| (held.r#type.clone(), held.status.clone())));
        }
    }
    let news = plan.set_conditions(scope, service, &SERVICE_CONDITIONS, conditions);
    for new in news.into_iter().filter(|new| new.status != "True" || new.r#type == EGRESS_READY) {
        let cause = match new.r#type == EGRESS_READY {
            true => routing.obstacle.map(|reason| NotReady::failed(reason, new.message)),
            false => configured.clone().err().map(|cause| NotReady { message: new.message, ..cause }),
        };
        cause.iter().filter(|it| !it.is_waiting()).for_each(|it| plan.event(Event::not_ready(service, it)));
    }
}

/// The conditions Valid and, for a valid Service, Configured.
fn configuration(service: &Service, configured: &Result<(), NotReady>) -> Vec<Condition> {
    let group = &service.proxy_group;
    let valid =
        condition(EGRESS_VALID, true, "EgressSvcValid", "the Service's annotations and ports are valid");
    let Err(NotReady { severity, reason, message }) = configured else {
        let reason = format!("ConfiguredFor:ProxyGroup:{group}:Config:{}", service.config_hash);
        return vec![
            valid,
            condition(EGRESS_CONFIGURED, true, &reason, format!("ProxyGroup {group} has its entry")),
        ];
    };
    match severity {
        Severity::Invalid => vec![condition(EGRESS_VALID, false, "EgressSvcInvalid", message)],
        // Whether the Service is valid is unknown until its group exists.
        Severity::Pending => vec![condition(EGRESS_VALID, None, reason, message)],
        Severity::Failed | Severity::Waiting => vec![valid, unconfigured(service, message)],
    }
}

fn unconfigured(service: &Service, message: &str) -> Condition {
    let reason =
        format!("ConfigurationFailed:ProxyGroup:{}:Config:{}", service.proxy_group, service.config_hash);
    condition(EGRESS_CONFIGURED, false, &reason, message)
}

/// For a write that the API server rejected, as under a quota. What the slices hold is then unknown.
pub fn failed(scope: &Scope, service: &Service, fault: &Fault) -> Plan<NoEffect> {
    let mut plan = Plan::default();
    let conditions = vec![
        unconfigured(service, &fault.message),
        condition(EGRESS_READY, None, "ReadinessCheckFailed", &fault.message),
    ];
    if !plan.set_conditions(scope, service, &[], conditions).is_empty() {
        plan.event(Event::warning(service, "ConfigurationFailed", &fault.message));
    }
    plan
}
