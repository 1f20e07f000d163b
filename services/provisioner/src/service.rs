//! Services with a proxy of their own: exposed ones, load balancers, and egress without a group.
//!
//! A Service may move between here and a group. Its claimant writes to it, and switches `externalName` once
//! the new path works. The former owner then removes its own children.

use serde_json::json;
use tailspan_children::{handover, naming::label_value};
use tailspan_proto::{
    EndpointSlice, Family, Kinded, LoadBalancer, LoadBalancerAddress, Meta, OwningController, Parent,
    Problem, Service,
};
use tailspan_reconcile::{Event, Fault, Scope, condition};
use tailspan_resources::names;

use crate::{
    Plan, Settings,
    class::{self, Class},
    exposure, ha, ingress,
    proxy::{self, Children, Hostname, Proxy, Purpose, Request},
    status,
};

const CREATED: &str = "ProxyCreated";
const FAILED: &str = "ProxyFailed";
const INVALID: &str = "ProxyInvalid";
const PENDING: &str = "ProxyPending";

pub fn plan(settings: &Settings, scope: &Scope, parent: Parent) -> Plan {
    let children = Children::of(scope, &parent);
    let Some(service) = scope.get::<Service>(&parent.namespace, &parent.name) else {
        return proxy::remove_orphans(scope, &children);
    };
    let mut plan = Plan::default();
    if service.owning_controller() == OwningController::Egress {
        exposure::narrow_service(settings, scope, service, &children, &mut plan);
        give_way(scope, service, &children, &mut plan);
    } else if awaits_a_setting(settings, service, &children) {
        let message = "spec.loadBalancerClass: the Tailscale operator served load balancers without one and Tailspan \
                       does not, so the proxy is left as it is; set OPERATOR_DEFAULT_LOAD_BALANCER, or change \
                       spec.type to stop serving it";
        plan.ensure_event(Event::warning(service, exposure::NOT_ADOPTED, message));
    } else if service.meta().deleting || !asks_for_a_proxy(settings, service) {
        release(scope, service, &children, &mut plan);
    } else {
        serve(settings, scope, service, children, &mut plan);
    }
    if service.owning_controller() == OwningController::Provisioner && !service.meta().deleting {
        status::warn(service, &service.warnings, &mut plan);
    }
    plan
}

pub fn report(settings: &Settings, scope: &Scope, service: &Service, fault: &Fault, plan: &mut Plan) {
    plan.ensure_event(Event::warning(service, FAILED, &fault.message));
    let is_ours =
        service.owning_controller() == OwningController::Provisioner && asks_for_a_proxy(settings, service);
    if is_ours && status::spoils(fault, &service.conditions, names::PROXY_READY, service.meta().generation) {
        set_ready(scope, service, FAILED, &fault.message, plan);
    }
}

fn is_load_balancer(settings: &Settings, service: &Service) -> bool {
    match service.load_balancer() {
        LoadBalancer::Tailscale => true,
        LoadBalancer::WithoutClass => settings.default_load_balancer,
        LoadBalancer::Unspecified => false,
    }
}

/// Whether it asks to be reachable from the tailnet, through a proxy of its own or a group.
pub fn is_exposed(settings: &Settings, service: &Service) -> bool {
    (service.expose || is_load_balancer(settings, service))
        && service.owning_controller() == OwningController::Provisioner
        && !service.meta().deleting
}

fn asks_for_a_proxy(settings: &Settings, service: &Service) -> bool {
    service.expose || service.target.is_some() || is_load_balancer(settings, service)
}

fn awaits_a_setting(settings: &Settings, service: &Service, children: &Children) -> bool {
    service.load_balancer() == LoadBalancer::WithoutClass
        && !service.meta().deleting
        && !asks_for_a_proxy(settings, service)
        && exposure::awaits_a_setting(&service.addresses, children)
}

/// For a Service that has moved to a group.
fn give_way(scope: &Scope, service: &Service, children: &Children, plan: &mut Plan) {
    if !children.is_empty() && handover::is_superseded(scope, service, &children.proxy_name(service.meta())) {
        proxy::remove_all(scope, children, plan);
    }
}

fn release(scope: &Scope, service: &Service, children: &Children, plan: &mut Plan) {
    status::withdraw_addresses(service, &service.addresses, children, plan);
    if !proxy::remove_all(scope, children, plan) {
        return;
    }
    let has_slices = || {
        scope.children::<EndpointSlice>(&children.parent).iter().any(|slice| !slice.proxy_group.is_empty())
    };
    if !handover::external_name_targets(scope, service).is_empty() || has_slices() {
        return plan.wait_for("egress to remove its part");
    }
    if !service.meta().deleting {
        plan.set_conditions(scope, (service, &service.conditions), &names::SERVICE_CONDITIONS, Vec::new());
    }
    status::drop_finalizer(scope, service, children, plan);
}

fn serve<'a>(
    settings: &'a Settings,
    scope: &Scope<'a>,
    service: &'a Service,
    children: Children<'a>,
    plan: &mut Plan,
) {
    let (purpose, class) = match admit(settings, scope, service) {
        Ok(admitted) => admitted,
        Err(refusal) => {
            exposure::narrow_service(settings, scope, service, &children, plan);
            set_ready(scope, service, refusal.reason, &refusal.event.message, plan);
            return plan.ensure_event(refusal.event);
        }
    };
    if status::add_finalizer(service, plan) {
        return;
    }
    let is_egress = matches!(purpose, Purpose::ReachAddress(_) | Purpose::ReachName(_));
    if !is_egress && service.target.is_some() {
        let message =
            "the tailnet target has no effect on a Service that is exposed to the tailnet; use two Services";
        plan.ensure_event(Event::warning(service, "CheckAnnotation", message));
    }
    // Without a selector, endpoints may be meant to come later.
    let Meta { namespace, name, .. } = service.meta();
    if matches!(purpose, Purpose::ExposeAddress(_))
        && service.has_selector
        && !ingress::has_ready_endpoint(scope, namespace, name)
    {
        plan.ensure_event(Event::warning(service, ingress::NO_ENDPOINTS, ingress::no_endpoints(name)));
    }
    let (parent, options) = (children.parent.clone(), service.options.as_ref());
    let request = Request {
        parent,
        meta: service.meta(),
        options,
        purpose,
        replicas: 1,
        hostname: hostname(service),
        class,
    };
    let proxy = Proxy::new(settings, request, children);

    let awaited = if is_egress {
        lead_to(settings, scope, service, &proxy, plan)
    } else if is_load_balancer(settings, service) {
        publish_addresses(service, &proxy, plan)
    } else {
        status::withdraw_addresses(service, &service.addresses, &proxy.children, plan);
        None
    };
    let trouble = status::provision(scope, service, &proxy, plan);
    ha::restore_name(scope, &proxy.children, plan);
    let pod = format!("{}/{}-0", scope.namespace(), proxy.name);
    match (trouble, awaited) {
        _ if status::is_under_way(plan) => {}
        (Some(trouble), _) => {
            set_ready(scope, service, if trouble.lasting { FAILED } else { PENDING }, &trouble.message, plan)
        }
        (None, Some(what)) => {
            set_ready(scope, service, PENDING, &format!("waiting for Pod {pod} {what}"), plan)
        }
        _ if !proxy.has_stateful_set() => {
            set_ready(scope, service, PENDING, "waiting for the old proxy to go", plan)
        }
        _ => set_ready(
            scope,
            service,
            CREATED,
            &format!("the proxy is Pod {pod}, named {} on the tailnet", proxy.tailnet_names()),
            plan,
        ),
    }
}

/// Why a Service cannot have a proxy of its own.
pub struct Refusal {
    pub event: Event,
    /// For its condition.
    reason: &'static str,
}

pub fn admit(
    settings: &Settings,
    scope: &Scope,
    service: &Service,
) -> Result<(Purpose, Class), Box<Refusal>> {
    let purpose = purpose(settings, service).map_err(|message| Refusal {
        event: Event::warning(service, "INVALIDSERVICE", message),
        reason: INVALID,
    })?;
    let class =
        class::resolve(scope, service.options.as_ref(), &settings.default_class).map_err(|unusable| {
            Refusal {
                event: unusable.event(service),
                reason: if unusable.missing { FAILED } else { PENDING },
            }
        })?;
    Ok((purpose, class))
}

fn purpose(settings: &Settings, service: &Service) -> Result<Purpose, String> {
    if !service.errors.is_empty() {
        return Err(Problem::join(&service.errors));
    }
    if !service.proxy_group.is_empty() {
        let message = "a ProxyGroup serves a load balancer only if its loadBalancerClass is tailscale";
        return Err(Problem::new(names::PROXY_GROUP, message).to_string());
    }
    match (service.cluster_ips.first(), &service.target) {
        (Some(ip), _) if service.expose || is_load_balancer(settings, service) => {
            Ok(Purpose::ExposeAddress(ip.clone()))
        }
        _ if service.expose && !service.external_name.is_empty() => {
            Ok(Purpose::ExposeName(service.external_name.clone()))
        }
        (_, Some(target)) if target.ip.is_empty() => Ok(Purpose::ReachName(target.fqdn.clone())),
        (_, Some(target)) => Ok(Purpose::ReachAddress(target.ip.clone())),
        _ => Err("spec.clusterIP: a headless Service cannot have a proxy; remove clusterIP: None".to_owned()),
    }
}

fn hostname(service: &Service) -> Hostname {
    let Meta { namespace, name, .. } = service.meta();
    let own =
        service.options.as_ref().map(|options| options.hostname.clone()).filter(|name| !name.is_empty());
    Hostname::Whole(own.unwrap_or_else(|| label_value(&format!("{namespace}-{name}"))))
}

/// Points `externalName` at the proxy, or says what that waits for.
fn lead_to(
    settings: &Settings,
    scope: &Scope,
    service: &Service,
    proxy: &Proxy,
    plan: &mut Plan,
) -> Option<&'static str> {
    // A Pod is an endpoint before it has logged in, so until then the proxy is not offered as the new way.
    let offered =
        if proxy.replicas().all(|replica| replica.running().is_some()) { proxy.name.as_str() } else { "" };
    let destination = match handover::destination(scope, service, offered) {
        "" => &proxy.name,
        name => name,
    };
    let name = format!("{destination}.{}.svc.{}", scope.namespace(), settings.cluster_domain);
    if service.external_name != name || service.r#type != "ExternalName" || service.has_selector {
        plan.patch(
            service,
            json!({"spec": {"type": "ExternalName", "externalName": name, "selector": null}}),
        );
    } else if let Ok(entries) = serde_json::from_str::<serde_json::Value>(&service.released_fields_json) {
        // A server-side apply of the user's manifest would conflict with our hold on those fields.
        plan.patch(service, json!({"metadata": {"managedFields": entries}}));
    }
    (destination != proxy.name).then_some("to take the traffic over from the ProxyGroup")
}

fn publish_addresses(service: &Service, proxy: &Proxy, plan: &mut Plan) -> Option<&'static str> {
    let family = service.cluster_ips.first().map(|ip| Family::of(ip));
    let mut addresses = Vec::new();
    if let Some(state) =
        proxy.replicas().find_map(|replica| replica.logged_in()).filter(|state| !state.device_fqdn.is_empty())
    {
        addresses.push(LoadBalancerAddress { hostname: state.device_fqdn.clone(), ..Default::default() });
        let ips = state.device_ips.iter().filter(|ip| Some(Family::of(ip)) == family);
        addresses.extend(ips.map(|ip| LoadBalancerAddress { ip: ip.clone(), ..Default::default() }));
    }
    status::set_addresses(service, &service.addresses, &addresses, plan);
    addresses.is_empty().then_some("to log in")
}

/// Also takes away the conditions that egress left on a Service that has moved here.
fn set_ready(scope: &Scope, service: &Service, reason: &str, message: &str, plan: &mut Plan) {
    let ready = condition(names::PROXY_READY, reason == CREATED, reason, message);
    plan.set_conditions(scope, (service, &service.conditions), &names::SERVICE_CONDITIONS, vec![ready]);
}
