//! The three conditions on a user's Service, and the Events that go with them.

use std::time::Duration;

use tailspan_proto::{Condition, Family, Kinded, ProxyGroup, Service, find_condition, is_true};
use tailspan_reconcile::{Event, Fault, Scope, condition};
use tailspan_resources::names::{self, EGRESS_CONFIGURED, EGRESS_READY, EGRESS_VALID};

use crate::{
    Plan,
    children::family_name,
    config::is_unresolved,
    firewall::unresolved,
    path::{Path, Slice},
};

/// A state on the way to Ready is written only if it lasts this long. Most last milliseconds, and each
/// write costs the API server as much as a route.
const SETTLE: Duration = Duration::from_secs(2);

pub enum Refusal {
    Invalid(String),
    NoGroup,
}

pub enum Configured {
    Yes,
    Pending(String),
    /// The group cannot take the entry. Holds the reason for an Event, and the message.
    Refused(&'static str, String),
}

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

    /// For a Service that has no path in `group`, and why.
    pub fn without_path(group: Option<&ProxyGroup>, configured: &Configured) -> Option<Self> {
        match (group.and_then(Self::scaled_to_zero), configured) {
            (None, Configured::Refused(_, message)) => Some(Self::lacking(message.clone())),
            (routing, _) => routing,
        }
    }

    fn scaled_to_zero(group: &ProxyGroup) -> Option<Self> {
        (group.replicas == 0).then(|| {
            let message = format!("ProxyGroup {} has 0 replicas", group.meta().name);
            Self {
                obstacle: Some("ProxyGroupScaledToZero"),
                ..Self::new(false, "NoProxiesConfigured", message)
            }
        })
    }

    pub fn of(path: &Path, slices: &[Slice], group: Option<&ProxyGroup>) -> Self {
        let name = &path.child.proxy_group;
        let Some(group) = group else { return Self::lacking(format!("ProxyGroup {name} does not exist")) };
        if let Some(routing) = Self::scaled_to_zero(group) {
            return routing;
        }
        if !is_true(&group.conditions, names::GROUP_AVAILABLE) {
            return Self::lacking(format!("no proxy of ProxyGroup {name} is running; see its conditions"));
        }

        let is_replica = |pod: &str| {
            pod.rsplit('-').next().and_then(|n| n.parse::<u32>().ok()).is_some_and(|n| n < group.replicas)
        };
        let pods: Vec<_> = path.proxies.iter().filter(|proxy| is_replica(&proxy.pod.meta().name)).collect();
        let counted: Vec<_> = slices.iter().filter(|slice| can_carry(path, slice.family)).collect();
        let is_endpoint = |uid: &str| {
            counted.iter().all(|slice| slice.contents.endpoints.iter().any(|e| e.hostname == uid))
        };
        // A slice also keeps Pods that cannot serve, or have the former target, while it has no better.
        let able = pods.iter().filter(|proxy| proxy.pod.can_serve() && proxy.forwarded.is_some());
        let routing = able.filter(|proxy| !counted.is_empty() && is_endpoint(&proxy.pod.meta().uid)).count();
        let (replicas, tally) =
            (group.replicas as usize, format!("{routing} of {} replicas can route traffic", group.replicas));

        let obstacle = obstacle(path, slices);
        let cause = obstacle.as_ref().map(|(_, cause)| cause.clone()).or_else(|| unable_pod(path));
        let message = cause.map_or_else(|| tally.clone(), |cause| format!("{tally}: {cause}"));
        let routing = match routing {
            0 if pods.len() < replicas => Self::new(
                None,
                "ClusterResourcesNotReady",
                format!("{message}; a Pod of ProxyGroup {name} is missing"),
            ),
            0 => Self::broken(message),
            _ if counted.iter().any(|slice| slice.contents.holds_back_ports) => Self::new(
                true,
                "PartiallyReadyToRouteTraffic",
                format!("{message}, but not yet on every port"),
            ),
            some if some < replicas => Self::new(true, "PartiallyReadyToRouteTraffic", message),
            _ => Self::new(true, "ReadyToRouteTraffic", message),
        };
        Self { obstacle: obstacle.map(|(reason, _)| reason), ..routing }
    }
}

/// Whether the target has an address in `family`, and some proxy too.
fn can_carry(path: &Path, family: Family) -> bool {
    path.proxies.iter().any(|proxy| proxy.reported_address(family).is_some())
}

/// Names a Pod that has reported the Service, and cannot serve it.
fn unable_pod(path: &Path) -> Option<String> {
    let mut pods = path.proxies.iter().filter(|proxy| proxy.forwarded.is_some()).map(|proxy| proxy.pod);
    let pod = pods.find(|pod| !pod.can_serve() && !pod.meta().deleting)?;
    Some(format!("Pod {} is not ready, or has lost its device", pod.meta().name))
}

fn obstacle(path: &Path, slices: &[Slice]) -> Option<(&'static str, String)> {
    let reports: Vec<_> =
        path.proxies.iter().filter(|p| !p.pod.meta().deleting).filter_map(|p| p.forwarded).collect();
    if let Some(target) =
        reports.iter().find(|forwarded| is_unresolved(forwarded)).and_then(|f| f.target.as_ref())
    {
        return Some(("TargetUnresolved", unresolved(&target.fqdn)));
    }
    let is_routable = |slice: &Slice| reports.iter().any(|f| slice.family.pick(&f.target_ips).is_some());
    if reports.is_empty() || slices.iter().any(is_routable) {
        return None;
    }
    let families: Vec<_> = slices.iter().map(|slice| family_name(slice.family)).collect();
    Some((
        "TargetUnroutable",
        format!("the proxies cannot forward to the target over {}", families.join(" or ")),
    ))
}

pub fn write(
    plan: &mut Plan,
    scope: &Scope,
    service: &Service,
    configured: Result<Configured, Refusal>,
    routing: Option<Routing>,
    is_moving: bool,
) {
    let mut routing = routing
        .unwrap_or_else(|| Routing::lacking("the Service has no way into a ProxyGroup yet".to_owned()));
    if is_moving && configured.is_ok() {
        routing.message += "; the Service keeps its former proxy until one can";
    }
    let (mut conditions, trouble) = configuration(service, &configured);
    conditions.push(condition(EGRESS_READY, routing.status, routing.reason, &routing.message));

    let is_stuck = trouble.is_some();
    let is_done = matches!(configured, Ok(Configured::Yes)) && routing.reason == "ReadyToRouteTraffic";
    if !is_stuck && !is_done {
        plan.wait_for(if matches!(configured, Ok(Configured::Yes)) { "the proxies" } else { "its entry" });
        let stage: String = conditions.iter().map(|condition| condition.reason.as_str()).collect();
        let is_written = conditions.iter().all(|c| {
            find_condition(&service.conditions, &c.r#type)
                .is_some_and(|held| held.message == c.message && held.reason == c.reason)
        });
        if !is_written && !scope.waited(&stage, SETTLE) {
            service
                .conditions
                .iter()
                .for_each(|held| plan.readiness.push((held.r#type.clone(), held.status.clone())));
            plan.readiness.retain(|(kind, _)| names::SERVICE_CONDITIONS.contains(&kind.as_str()));
            return;
        }
    }
    let news =
        plan.set_conditions(scope, (service, &service.conditions), &names::SERVICE_CONDITIONS, conditions);
    for (kind, reason) in trouble.into_iter().chain(routing.obstacle.map(|reason| (EGRESS_READY, reason))) {
        if let Some(condition) = find_condition(&news, kind) {
            plan.event(Event::warning(service, reason, &condition.message));
        }
    }
}

/// Valid and Configured. Where the user must act, also the type of the one that says so and an Event's reason.
fn configuration(
    service: &Service,
    configured: &Result<Configured, Refusal>,
) -> (Vec<Condition>, Option<(&'static str, &'static str)>) {
    let group = &service.proxy_group;
    let valid =
        || condition(EGRESS_VALID, true, "EgressSvcValid", "the Service's annotations and ports are valid");
    match configured {
        Err(Refusal::Invalid(message)) => (
            vec![condition(EGRESS_VALID, false, "EgressSvcInvalid", message)],
            Some((EGRESS_VALID, "INVALIDSERVICE")),
        ),
        Err(Refusal::NoGroup) => {
            let message = format!(
                "{}: ProxyGroup {group} does not exist; create it, or name another",
                names::PROXY_GROUP
            );
            (
                vec![condition(EGRESS_VALID, None, "ProxyGroupNotReady", message)],
                Some((EGRESS_VALID, "ProxyGroupNotReady")),
            )
        }
        Ok(Configured::Refused(reason, message)) => {
            (vec![valid(), unconfigured(service, message)], Some((EGRESS_CONFIGURED, reason)))
        }
        Ok(Configured::Pending(message)) => (vec![valid(), unconfigured(service, message)], None),
        Ok(Configured::Yes) => {
            let reason = format!("ConfiguredFor:ProxyGroup:{group}:Config:{}", service.config_hash);
            (
                vec![
                    valid(),
                    condition(EGRESS_CONFIGURED, true, &reason, format!("ProxyGroup {group} has its entry")),
                ],
                None,
            )
        }
    }
}

fn unconfigured(service: &Service, message: &str) -> Condition {
    let reason =
        format!("ConfigurationFailed:ProxyGroup:{}:Config:{}", service.proxy_group, service.config_hash);
    condition(EGRESS_CONFIGURED, false, &reason, message)
}

/// After the API server refused a write, as under a quota. What the slices hold is then anyone's guess.
pub fn failed(scope: &Scope, service: &Service, fault: &Fault) -> Plan {
    let mut plan = Plan::default();
    let conditions = vec![
        unconfigured(service, &fault.message),
        condition(EGRESS_READY, None, "ReadinessCheckFailed", &fault.message),
    ];
    if !plan.set_conditions(scope, (service, &service.conditions), &[], conditions).is_empty() {
        plan.event(Event::warning(service, "ConfigurationFailed", &fault.message));
    }
    plan
}
