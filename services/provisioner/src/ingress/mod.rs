//! Ingresses. They have no conditions, so Events say what is wrong.

mod backend;
mod handlers;
mod paths;

pub use backend::{NO_ENDPOINTS, has_ready_endpoint, no_endpoints};
pub use handlers::Handlers;
pub use paths::Served;
use serde_json::json;
use tailspan_formats::serve::NO_HTTPS;
use tailspan_proto::{Ingress, Kinded, LoadBalancerAddress, Meta, Parent, Problem, ProxySecret};
use tailspan_reconcile::{Event, Fault, Scope};

use crate::{
    Plan, Settings,
    class::{self, Class},
    exposure,
    proxy::{self, Children, Hostname, Proxy, Purpose, Request},
    status,
};

pub const NOTHING_TO_SERVE: &str = "no rule or default backend can be served; the other Events say why";
const INVALID: &str = "InvalidIngressConfiguration";
/// Older proxies do not report their HTTPS endpoint.
const REPORTS_ENDPOINT_SINCE: u32 = 109;

pub fn plan(settings: &Settings, scope: &Scope, parent: Parent) -> Plan {
    let children = Children::of(scope, &parent);
    let Some(ingress) = scope.get::<Ingress>(&parent.namespace, &parent.name) else {
        return proxy::remove_orphans(scope, &children);
    };
    let (mut plan, class) = (Plan::default(), &settings.ingress_class);
    if ingress.class_name.is_empty() && ingress.legacy_class == *class {
        let message =
            format!("kubernetes.io/ingress.class selects nothing; set spec.ingressClassName to {class}");
        plan.ensure_event(Event::warning(ingress, "CheckAnnotation", message));
    }
    if asks_for_a_proxy(settings, ingress) {
        status::warn(ingress, &ingress.warnings, &mut plan);
        let is_ready = serve(settings, scope, ingress, children, &mut plan);
        plan.record_readiness("Served", is_ready);
    } else if is_of_another_class(ingress) && exposure::awaits_a_setting(&ingress.addresses, &children) {
        plan.ensure_event(class_not_served(ingress));
    } else {
        status::withdraw_addresses(ingress, &ingress.addresses, &children, &mut plan);
        if proxy::remove_all(scope, &children, &mut plan) {
            status::drop_finalizer(scope, ingress, &children, &mut plan);
        }
    }
    plan
}

pub fn report(ingress: &Ingress, fault: &Fault, plan: &mut Plan) {
    plan.ensure_event(Event::warning(ingress, "ProxyFailed", &fault.message));
}

pub fn asks_for_a_proxy(settings: &Settings, ingress: &Ingress) -> bool {
    ingress.class_name == settings.ingress_class && !ingress.meta().deleting
}

/// For one that is not of ours.
pub fn is_of_another_class(ingress: &Ingress) -> bool {
    !ingress.class_name.is_empty() && !ingress.meta().deleting
}

pub fn class_not_served(ingress: &Ingress) -> Event {
    let message = format!(
        "spec.ingressClassName: the Tailscale operator served class {} and Tailspan does not, so what serves the \
         Ingress is left as it is; set OPERATOR_INGRESS_CLASS_NAME, or remove the field to stop serving it",
        ingress.class_name
    );
    Event::warning(ingress, exposure::NOT_ADOPTED, message)
}

/// The first label of its name on the tailnet, as the control server makes it of what a device asks for.
pub fn hostname(ingress: &Ingress) -> String {
    let name = requested_name(ingress).replace('.', "-");
    name[..name.floor_char_boundary(63)].trim_end_matches('-').to_owned()
}

fn requested_name(ingress: &Ingress) -> String {
    let Meta { namespace, name, .. } = ingress.meta();
    let named = ingress.tls_hosts.first().and_then(|host| host.split('.').next());
    named.map_or_else(|| format!("{namespace}-{name}-ingress"), str::to_owned)
}

/// The tailnet's domain, once the Ingress's own proxy has logged in.
pub fn tailnet_of<'a>(ingress: &'a Ingress, children: &Children<'a>) -> Option<&'a str> {
    let state = children.replicas.values().find(|replica| replica.device_id().is_some())?.state?;
    let published = ingress.addresses.iter().map(|address| &address.hostname);
    [&state.device_fqdn].into_iter().chain(published).find_map(|name| Some(name.split_once('.')?.1))
}

/// What the Ingress's own proxy serves now.
pub fn served_by<'a>(children: &Children<'a>) -> Option<Served<'a>> {
    let mut secrets = children.replicas.values().filter_map(|replica| replica.config);
    secrets.find_map(|secret| Served::parse(&secret.serve_config, Some(secret.meta())))
}

/// `holder` has the Ingress's serve config. Even an empty record is kept, as it tells a later Exact from these.
pub fn record_adopted_paths<T: Kinded>(holder: &T, record: &str, plan: &mut Plan) {
    if holder.meta().annotations.get(paths::EXACT_AS_PREFIX).is_none_or(|held| held != record) {
        plan.patch(holder, json!({"metadata": {"annotations": {paths::EXACT_AS_PREFIX: record}}}));
    }
}

/// The class of the Ingress's own proxy, or why it cannot have one.
pub fn admit(
    settings: &Settings,
    scope: &Scope,
    ingress: &Ingress,
    handlers: &Handlers,
) -> Result<Class, Box<Event>> {
    let mut problems = ingress.errors.clone();
    if requested_name(ingress) == "*" {
        problems.push(Problem::new("spec.tls[0].hosts[0]", "names the device, so it cannot be a wildcard"));
    }
    if !problems.is_empty() {
        return Err(Event::warning(ingress, INVALID, Problem::join(&problems)).into());
    }
    let class = class::resolve(scope, ingress.options.as_ref(), &settings.default_class)
        .map_err(|unusable| unusable.event(ingress))?;
    match handlers.has_backend {
        true => Ok(class),
        false => Err(Event::warning(ingress, "NoValidBackends", NOTHING_TO_SERVE).into()),
    }
}

/// Returns whether it is served as it asks.
fn serve<'a>(
    settings: &'a Settings,
    scope: &Scope<'a>,
    ingress: &'a Ingress,
    children: Children<'a>,
    plan: &mut Plan,
) -> bool {
    let served = served_by(&children);
    let mut handlers = Handlers::of(scope, ingress, tailnet_of(ingress, &children), served.as_ref());
    plan.ensured_events.append(&mut handlers.notices);
    let class = match admit(settings, scope, ingress, &handlers) {
        Ok(class) => class,
        Err(refusal) => {
            plan.ensure_event(*refusal);
            exposure::narrow_ingress(settings, scope, ingress, &children, plan);
            return false;
        }
    };
    if status::add_finalizer(ingress, plan) {
        return false;
    }
    if exposure::awaits_a_key(&children) {
        exposure::narrow_ingress(settings, scope, ingress, &children, plan);
    }
    for secret in children.replicas.values().filter_map(|replica| replica.config) {
        record_adopted_paths(secret, &handlers.record(), plan);
    }
    let request = Request {
        parent: children.parent.clone(),
        meta: ingress.meta(),
        options: ingress.options.as_ref(),
        purpose: Purpose::Serve {
            config: handlers.serve_config(),
            cluster_traffic: ingress.forward_cluster_traffic,
        },
        replicas: 1,
        hostname: Hostname::whole(&requested_name(ingress)),
        class,
    };
    let proxy = Proxy::new(settings, request, children);

    let state = proxy.replicas().find_map(|replica| replica.logged_in());
    if state.is_some_and(|state| state.https_endpoint == NO_HTTPS) {
        let message = "the tailnet issues no HTTPS certificates, so nothing is served; enable HTTPS in its DNS settings";
        plan.ensure_event(Event::warning(ingress, "HTTPSNotEnabled", message));
    }
    let address = state.and_then(|state| address(ingress, state));
    status::set_addresses(ingress, &ingress.addresses, address.as_slice(), plan);
    let trouble = status::provision(scope, ingress, &proxy, plan);
    crate::ha::restore_name(scope, &proxy.children, plan);
    trouble.is_none() && address.is_some()
}

fn address(ingress: &Ingress, state: &ProxySecret) -> Option<LoadBalancerAddress> {
    // A proxy clears its endpoint at each start. The status should not blink for that.
    let is_published = ingress.addresses.iter().any(|address| address.hostname == state.device_fqdn);
    let hostname = match state.https_endpoint.trim_end_matches('.') {
        NO_HTTPS => return None,
        "" if is_published || state.capability_version < REPORTS_ENDPOINT_SINCE => &state.device_fqdn,
        endpoint => endpoint,
    };
    let ports = if ingress.http_redirect { vec![443, 80] } else { vec![443] };
    (!hostname.is_empty()).then(|| LoadBalancerAddress {
        hostname: hostname.to_owned(),
        ports,
        ..Default::default()
    })
}
