//! ProxyGroups.

mod api_server;
mod endpoints;
mod gate;
mod ingress;

use serde_json::{Value, json};
use tailspan_proto::{Claim, Condition, GroupType, Kinded, Parent, Problem, ProxyGroup, Service};
use tailspan_reconcile::{Event, Fault, IndexKey, Scope, condition};
use tailspan_resources::names;

use crate::{
    Plan, Settings,
    class::{self, Class},
    exposure,
    ha::{self, Hosts},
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
        let mut plan = proxy::remove_orphans(scope, &children);
        if !scope.children::<Claim>(&parent).is_empty() && scope.may_remove_orphans() {
            ha::release::all(settings, scope, &parent, &mut plan);
        }
        return plan;
    };
    let mut plan = Plan::default();
    if group.meta().deleting {
        warn_of_members(scope, group, &mut plan);
        let is_removed = proxy::remove_all(scope, &children, &mut plan);
        if api_server::withdraw(settings, scope, group, &mut plan) && is_removed {
            status::drop_finalizer(scope, group, &children, &mut plan);
        }
        return plan;
    }
    let hosts = match group.r#type() {
        GroupType::Egress => Hosts::default(),
        _ => Hosts::of(scope, &parent.name, None),
    };
    // What runs is said first and whatever else fails, since egress depends on it.
    let devices = devices(group, &children);
    let serving = children.replicas.values().filter(|it| it.ordinal < group.replicas && it.serves()).count();
    let available = available(group, serving);
    warn_of_members(scope, group, &mut plan);
    let mut fields = if devices.is_empty() { json!({}) } else { json!({"devices": devices}) };
    if let Some(url) = api_server::url(scope, group, &hosts) {
        fields["url"] = json!(url);
    }
    status::set_fields(group, &group.status_json, &fields, &mut plan);
    set_conditions(scope, group, vec![available.clone()], &mut plan);
    gate::open(scope, &hosts, &mut plan);

    let mut conditions = vec![available];
    if let Some((reason, message)) =
        serve(settings, scope, (group, &hosts), children, &mut conditions, &mut plan)
    {
        plan.readiness.clear();
        conditions.push(condition(names::GROUP_READY, reason == names::GROUP_READY, reason, message));
        set_conditions(scope, group, conditions, &mut plan);
    }
    plan
}

pub fn report(scope: &Scope, group: &ProxyGroup, fault: &Fault, plan: &mut Plan) {
    let mut conditions = api_server::after_fault(scope, group, fault);
    let (event, reason) = if conditions.is_empty() { (FAILED, FAILED) } else { (ha::REFUSED, INVALID) };
    plan.ensure_event(Event::warning(group, event, &fault.message));
    if status::spoils(fault, &group.conditions, names::GROUP_READY, group.meta().generation) {
        conditions.push(condition(names::GROUP_READY, false, reason, &fault.message));
        set_conditions(scope, group, conditions, plan);
    }
}

/// `None` while it is too early to say. `conditions` gains those of the group's type.
fn serve<'a>(
    settings: &'a Settings,
    scope: &Scope<'a>,
    (group, hosts): (&'a ProxyGroup, &Hosts),
    children: Children<'a>,
    conditions: &mut Vec<Condition>,
    plan: &mut Plan,
) -> Option<Verdict> {
    let purpose = match group.r#type() {
        GroupType::Egress => Purpose::EgressGroup,
        GroupType::Ingress => ingress::configure(settings, scope, group, &children, hosts, plan),
        GroupType::KubeApiserver => api_server::purpose(scope, group, &children),
        GroupType::Unspecified => return refuse(group, INVALID, "spec.type: unknown".to_owned(), plan),
    };
    let narrow =
        |children: &Children, plan: &mut Plan| exposure::narrow_group(scope, group, &purpose, children, plan);
    let mut proxy = match request(settings, scope, group, purpose.clone()) {
        Ok(request) => Proxy::new(settings, request, children),
        Err((reason, message)) => {
            narrow(&children, plan);
            return refuse(group, reason, message, plan);
        }
    };
    if status::add_finalizer(group, plan) {
        return None;
    }
    match endpoints::allocate(scope, &proxy) {
        Ok(endpoints) => proxy.static_endpoints = endpoints,
        Err(why) => {
            narrow(&proxy.children, plan);
            return refuse(group, FAILED, format!("the group's ProxyClass {why}"), plan);
        }
    }
    let trouble = status::provision(scope, group, &proxy, plan);
    let outcome = match group.r#type() {
        GroupType::KubeApiserver => Some(api_server::offer(settings, scope, group, hosts, plan)),
        _ => None,
    };
    conditions.extend(outcome.iter().flat_map(api_server::conditions));
    let running = proxy.replicas().filter(Replica::serves).count();
    let mut count = format!("{running} of {} proxies are running", group.replicas);
    count.extend(stranded_members(scope, group).map(|members| format!("; {members}")));
    match (trouble, outcome) {
        _ if status::is_under_way(plan) => None,
        (Some(trouble), _) if trouble.lasting => Some((FAILED, trouble.message)),
        (Some(trouble), _) => Some((CREATING, format!("{count}; {}", trouble.message))),
        (_, Some(Ok(None))) => None,
        (_, Some(Err(setback))) if setback.is_invalid => Some((INVALID, setback.message)),
        (_, Some(Err(setback))) => Some((CREATING, format!("{count}; {}", setback.message))),
        _ if running == group.replicas as usize => Some((names::GROUP_READY, count)),
        _ => Some((CREATING, count + &gate_hint(&proxy).unwrap_or_default())),
    }
}

/// Says how many Services and Ingresses name a group that is deleted or has no replicas.
fn stranded_members(scope: &Scope, group: &ProxyGroup) -> Option<String> {
    let name = &group.meta().name;
    (group.meta().deleting || group.replicas == 0).then_some(())?;
    let egress = scope.watching(|_: &Service, _| false).by(IndexKey::EgressGroup(name.clone())).len();
    let claims = scope.watching(|_: &Claim, _| false).by(IndexKey::ServingGroup(name.clone()));
    let is_member = |claim: &&Claim| claim.meta().parent != Some(Parent::group(name));
    match egress + claims.into_iter().filter(is_member).count() {
        0 => None,
        1 => Some("1 Service or Ingress uses this group and has no proxy".to_owned()),
        count => Some(format!("{count} Services or Ingresses use this group and have no proxy")),
    }
}

fn warn_of_members(scope: &Scope, group: &ProxyGroup, plan: &mut Plan) {
    let message =
        |members| format!("{members}; `tailspan explain proxygroup/{}` lists them", group.meta().name);
    plan.ensured_events.extend(
        stranded_members(scope, group).map(|it| Event::warning(group, "ProxyGroupInUse", message(it))),
    );
}

fn refuse(group: &ProxyGroup, reason: &'static str, message: String, plan: &mut Plan) -> Option<Verdict> {
    plan.ensure_event(Event::warning(group, reason, &message));
    Some((reason, message))
}

fn request<'a>(
    settings: &Settings,
    scope: &Scope,
    group: &'a ProxyGroup,
    purpose: Purpose,
) -> Result<Request<'a>, Verdict> {
    if !group.errors.is_empty() {
        return Err((INVALID, Problem::join(&group.errors)));
    }
    let (meta, options) = (group.meta(), group.options.as_ref());
    let class = class::resolve(scope, options, &settings.default_class)
        .map_err(|unusable| (CREATING, unusable.message))?;
    check_class(scope, group, &class).map_err(|message| (INVALID, message))?;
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

fn check_class(scope: &Scope, group: &ProxyGroup, class: &Class) -> Result<(), String> {
    let image = class.container().image.as_deref().unwrap_or_default();
    let program = image.rsplit('/').next().and_then(|last| last.split([':', '@']).next());
    let wrong = |why| Err(format!("the ProxyClass names image {image}, which {why}"));
    match (group.r#type(), program) {
        (GroupType::KubeApiserver, Some("tailscale")) => {
            wrong("cannot serve the API; use tailscale/k8s-proxy")
        }
        (GroupType::KubeApiserver, _) => api_server::check(scope, group, class),
        (_, Some("k8s-proxy")) => wrong("cannot forward; use tailscale/tailscale"),
        _ => Ok(()),
    }
}

/// The next Pod is made only once the one before it is Ready.
fn gate_hint(proxy: &Proxy) -> Option<String> {
    let mut pods =
        proxy.replicas().filter(|replica| replica.running().is_some()).filter_map(|replica| replica.pod);
    pods.find_map(|pod| {
        let what = match pod.closed_gates.first()?.as_str() {
            names::EGRESS_READINESS_GATE => "waits for tailspan-egress to open its readiness gate",
            names::SERVICES_READINESS_GATE => "does not yet advertise all that its siblings do",
            _ => return None,
        };
        Some(format!("; Pod {} {what}", pod.meta().name))
    })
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
