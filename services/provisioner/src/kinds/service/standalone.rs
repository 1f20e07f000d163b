//! What a Service asks of a proxy of its own, and how clients are led to that proxy.

use serde_json::json;
use tailspan_children::handover;
use tailspan_children::naming::label_value;
use tailspan_proto::{Family, Kinded, LoadBalancer, LoadBalancerAddress, Meta, Problem, Service};
use tailspan_reconcile::NotReady;
use tailspan_reconcile::manifest::Manifest;
use tailspan_resources::{OwningController, names};

use crate::model::{Plan, Settings, class, narrowing};
use crate::programs::{DESTINATION_IP, DESTINATION_NAME, Standalone};
use crate::status;
use crate::workload::{Context, Hostname, Workload};

pub fn is_ours(service: &Service) -> bool {
    OwningController::of_service(service) == OwningController::Provisioner
}

pub fn is_load_balancer(settings: &Settings, service: &Service) -> bool {
    match service.load_balancer() {
        LoadBalancer::Tailscale => true,
        LoadBalancer::WithoutClass => settings.default_load_balancer,
        LoadBalancer::Unspecified => false,
    }
}

pub fn asks_for_a_proxy(settings: &Settings, service: &Service) -> bool {
    service.expose || service.target.is_some() || is_load_balancer(settings, service)
}

pub fn admit<'w>(cx: &'w Context, service: &'w Service) -> Result<Workload<'w>, NotReady> {
    let program =
        program(cx.settings, service).map_err(|message| NotReady::invalid("INVALIDSERVICE", message))?;
    let options = service.options.as_ref();
    let class = class::resolve(cx.scope, options, &cx.settings.default_class)?;
    let own = options.map(|options| options.hostname.clone()).filter(|name| !name.is_empty());
    let hostname = Hostname::Whole(own.unwrap_or_else(|| default_hostname(service.meta())));
    Ok(Workload::new(cx, service, class, hostname, Box::new(program)))
}

pub fn default_hostname(Meta { namespace, name, .. }: &Meta) -> String {
    label_value(&format!("{namespace}-{name}"))
}

pub fn program(settings: &Settings, service: &Service) -> Result<Standalone, String> {
    if !service.errors.is_empty() {
        return Err(Problem::join(&service.errors));
    }
    if !service.proxy_group.is_empty() {
        let message = "a ProxyGroup serves a load balancer only if its loadBalancerClass is tailscale";
        return Err(Problem::new(names::PROXY_GROUP, message).to_string());
    }
    match (service.cluster_ips.first(), &service.target) {
        (Some(ip), _) if service.expose || is_load_balancer(settings, service) => {
            Ok(Standalone::ExposeAddress(ip.clone()))
        }
        _ if service.expose && !service.external_name.is_empty() => {
            Ok(Standalone::ExposeName(service.external_name.clone()))
        }
        (_, Some(target)) if target.ip.is_empty() => Ok(Standalone::ReachName(target.fqdn.clone())),
        (_, Some(target)) => Ok(Standalone::ReachAddress(target.ip.clone())),
        _ => Err("spec.clusterIP: a headless Service cannot have a proxy; remove clusterIP: None".to_owned()),
    }
}

/// Such a proxy forwards everything to one destination. If that is no longer asked for, its Pod stops.
pub fn narrow(cx: &Context, service: &Service, plan: &mut Plan) {
    let Context { settings, children, .. } = cx;
    let is_exposed = (service.expose || is_load_balancer(settings, service))
        && is_ours(service)
        && !service.meta().deleting;
    for set in children.sets.iter().filter(|set| !set.meta().deleting) {
        let spec = &set.body()["spec"];
        let env = spec["template"]["spec"]["containers"][0]["env"].as_array();
        let variable = |name: &str| env?.iter().find(|variable| variable["name"] == name)?["value"].as_str();
        let is_the_same = match (variable(DESTINATION_IP), variable(DESTINATION_NAME)) {
            (Some(ip), _) => ip.parse().is_ok_and(|ip| narrowing::forwards_to(ip, &service.cluster_ips)),
            (_, Some(name)) => name == service.external_name,
            (None, None) => continue,
        };
        if !(is_the_same && is_exposed) && spec["replicas"] != 0 {
            cx.confirm_parent(plan);
            plan.patch(*set, json!({"spec": {"replicas": 0}}));
            status::withdraw_addresses(service, children, plan);
        }
    }
}

/// Points `externalName` at the proxy, or says what that waits for.
pub fn set_external_name(
    cx: &Context,
    service: &Service,
    workload: &Workload,
    plan: &mut Plan,
) -> Option<&'static str> {
    // A Pod is an endpoint before it has logged in, so until then any other path is better.
    let destination = match workload.replicas().all(|replica| replica.running().is_some()) {
        true => handover::destination(cx.scope, service, &workload.name),
        false => handover::current_destination(cx.scope, service).unwrap_or(&workload.name),
    };
    let name = format!("{destination}.{}.svc.{}", cx.scope.namespace(), cx.settings.cluster_domain);
    if service.external_name != name || service.r#type != "ExternalName" || service.has_selector {
        plan.patch(
            service,
            json!({"spec": {"type": "ExternalName", "externalName": name, "selector": null}}),
        );
    } else if let Ok(entries) = serde_json::from_str::<serde_json::Value>(&service.released_fields_json) {
        // A server-side apply of the user's manifest would conflict with our hold on those fields.
        plan.patch(service, json!({"metadata": {"managedFields": entries}}));
    }
    (destination != workload.name).then_some("to take the traffic over from the ProxyGroup")
}

/// Writes the device's name and address to the status, or says what that waits for.
pub fn publish_addresses(service: &Service, workload: &Workload, plan: &mut Plan) -> Option<&'static str> {
    let family = service.cluster_ips.first().map(|ip| Family::of(ip));
    let mut addresses = Vec::new();
    if let Some(state) = workload
        .replicas()
        .find_map(|replica| replica.logged_in())
        .filter(|state| !state.device_fqdn.is_empty())
    {
        addresses.push(LoadBalancerAddress { hostname: state.device_fqdn.clone(), ..Default::default() });
        let ips = state.device_ips.iter().filter(|ip| Some(Family::of(ip)) == family);
        addresses.extend(ips.map(|ip| LoadBalancerAddress { ip: ip.clone(), ..Default::default() }));
    }
    status::set_addresses(service, &addresses, plan);
    addresses.is_empty().then_some("to log in")
}
