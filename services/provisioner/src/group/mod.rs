//! ProxyGroups.

mod endpoints;

use serde_json::{Value, json};
use tailspan_proto::{Condition, GroupType, Kinded, Parent, Problem, ProxyGroup};
use tailspan_reconcile::{Event, Fault, Scope, condition};
use tailspan_resources::names;

use crate::{
    Plan, Settings, class,
    proxy::{self, Children, Hostname, Proxy, Purpose, Replica, Request},
    status,
};

const CREATING: &str = "ProxyGroupCreating";
const FAILED: &str = "ProxyGroupCreationFailed";
const INVALID: &str = "ProxyGroupInvalid";

/// The reason and message of `ProxyGroupReady`.
type Verdict = (&'static str, String);

pub fn plan(settings: &Settings, scope: &Scope, parent: Parent) -> Plan {
    let children = Children::of(scope, &parent);
    let Some(group) = scope.get::<ProxyGroup>("", &parent.name) else {
        return proxy::remove_orphans(scope, &children);
    };
    let mut plan = Plan::default();
    if group.meta().deleting {
        if proxy::remove_all(scope, &children, &mut plan) {
            status::drop_finalizer(scope, group, &children, &mut plan);
        }
        return plan;
    }
    // What runs is said first and whatever else fails, since egress depends on it.
    let devices = devices(group, &children);
    let available = available(group, devices.len());
    let fields = if devices.is_empty() { json!({}) } else { json!({"devices": devices}) };
    if group.r#type() == GroupType::Egress {
        status::set_fields(group, &group.status_json, &fields, &mut plan);
        set_conditions(scope, group, vec![available.clone()], &mut plan);
    }
    if let Some((reason, message)) = serve(settings, scope, group, children, &mut plan) {
        plan.standing.clear();
        let ready = condition(names::GROUP_READY, reason == names::GROUP_READY, reason, message);
        set_conditions(scope, group, vec![available, ready], &mut plan);
    }
    plan
}

pub fn report(scope: &Scope, group: &ProxyGroup, fault: &Fault, plan: &mut Plan) {
    plan.notice(Event::warning(group, FAILED, &fault.message));
    if status::spoils(fault, &group.conditions, names::GROUP_READY, group.meta().generation) {
        set_conditions(
            scope,
            group,
            vec![condition(names::GROUP_READY, false, FAILED, &fault.message)],
            plan,
        );
    }
}

/// `None` while it is too early to say.
fn serve<'a>(
    settings: &'a Settings,
    scope: &Scope<'a>,
    group: &'a ProxyGroup,
    children: Children<'a>,
    plan: &mut Plan,
) -> Option<Verdict> {
    let mut proxy = match request(settings, scope, group) {
        Ok(request) => Proxy::new(settings, request, children),
        Err((reason, message)) => return refuse(group, reason, message, plan),
    };
    if status::add_finalizer(group, plan) {
        return None;
    }
    match endpoints::allocate(scope, &proxy) {
        Ok(endpoints) => proxy.static_endpoints = endpoints,
        Err(why) => return refuse(group, FAILED, format!("the group's ProxyClass {why}"), plan),
    }
    let running = proxy.replicas().filter(|replica| replica.running().is_some()).count();
    let count = format!("{running} of {} proxies are running", group.replicas);
    match status::provision(scope, group, &proxy, plan) {
        _ if status::is_under_way(plan) => None,
        Some(trouble) if trouble.lasting => Some((FAILED, trouble.message)),
        Some(trouble) => Some((CREATING, format!("{count}; {}", trouble.message))),
        None if running == group.replicas as usize => Some((names::GROUP_READY, count)),
        None => Some((CREATING, count + &gate_hint(&proxy).unwrap_or_default())),
    }
}

fn refuse(group: &ProxyGroup, reason: &'static str, message: String, plan: &mut Plan) -> Option<Verdict> {
    plan.notice(Event::warning(group, reason, &message));
    Some((reason, message))
}

/// A further type of group needs a [`Purpose`] here.
fn request<'a>(settings: &Settings, scope: &Scope, group: &'a ProxyGroup) -> Result<Request<'a>, Verdict> {
    let purpose = match group.r#type() {
        GroupType::Egress => Purpose::EgressGroup,
        _ => return Err((INVALID, "spec.type: groups other than egress are not supported yet".to_owned())),
    };
    if !group.errors.is_empty() {
        return Err((INVALID, Problem::join(&group.errors)));
    }
    let (meta, options) = (group.meta(), group.options.as_ref());
    let class = class::resolve(scope, options, &settings.default_class)
        .map_err(|unusable| (CREATING, unusable.message))?;
    let image = class.container().image.as_deref().unwrap_or_default();
    if image.rsplit('/').next().and_then(|last| last.split([':', '@']).next()) == Some("k8s-proxy") {
        return Err((
            INVALID,
            format!("the ProxyClass names image {image}, which cannot forward; use tailscale/tailscale"),
        ));
    }
    let prefix = if group.hostname_prefix.is_empty() { &meta.name } else { &group.hostname_prefix };
    let hostname = Hostname::Prefix(prefix.clone());
    Ok(Request {
        parent: Parent::group(&meta.name),
        meta,
        options,
        purpose,
        replicas: group.replicas,
        hostname,
        class,
    })
}

/// The next Pod is made only once the one before it is Ready.
fn gate_hint(proxy: &Proxy) -> Option<String> {
    let mut pods =
        proxy.replicas().filter(|replica| replica.running().is_some()).filter_map(|replica| replica.pod);
    let gated = pods.find(|pod| pod.closed_gates.iter().any(|gate| gate == names::EGRESS_READINESS_GATE))?;
    Some(format!("; Pod {} waits for tailspan-egress to open its readiness gate", gated.meta().name))
}

fn devices(group: &ProxyGroup, children: &Children) -> Vec<Value> {
    let device = |replica: &Replica| {
        let state = replica.running()?;
        let mut device = json!({"hostname": state.device_fqdn.split('.').next()});
        for (field, list) in
            [("tailnetIPs", &state.device_ips), ("staticEndpoints", &replica.live_config().static_endpoints)]
        {
            if !list.is_empty() {
                device[field] = json!(list);
            }
        }
        Some(device)
    };
    children.replicas.values().filter(|replica| replica.ordinal < group.replicas).filter_map(device).collect()
}

fn available(group: &ProxyGroup, running: usize) -> Condition {
    let reason =
        if running > 0 && running == group.replicas as usize { names::GROUP_AVAILABLE } else { CREATING };
    condition(
        names::GROUP_AVAILABLE,
        running > 0,
        reason,
        format!("{running} of {} proxies are running", group.replicas),
    )
}

fn set_conditions(scope: &Scope, group: &ProxyGroup, wanted: Vec<Condition>, plan: &mut Plan) {
    plan.set_conditions(scope, (group, &group.conditions), &[], wanted);
}
