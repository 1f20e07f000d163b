//! Ingresses. They have no conditions, so Events say what is wrong.

mod handlers;

pub use handlers::Handlers;
use tailspan_formats::serve::NO_HTTPS;
use tailspan_proto::{Backend, Ingress, Kinded, LoadBalancerAddress, Meta, Parent, Problem, ProxySecret};
use tailspan_reconcile::{Event, Fault, Scope};

use crate::{
    Plan, Settings, class,
    proxy::{self, Children, Hostname, Proxy, Purpose, Request},
    status,
};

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
        plan.notice(Event::warning(ingress, "CheckAnnotation", message));
    }
    if ingress.class_name == *class && !ingress.meta().deleting {
        status::warn(ingress, &ingress.warnings, &mut plan);
        let is_ready = serve(settings, scope, ingress, children, &mut plan).unwrap_or_else(|refusal| {
            plan.notice(*refusal);
            false
        });
        plan.stands("Served", is_ready);
    } else {
        status::withdraw_addresses(ingress, &ingress.addresses, &children, &mut plan);
        if proxy::remove_all(scope, &children, &mut plan) {
            status::drop_finalizer(scope, ingress, &children, &mut plan);
        }
    }
    plan
}

pub fn report(ingress: &Ingress, fault: &Fault, plan: &mut Plan) {
    plan.notice(Event::warning(ingress, "ProxyFailed", &fault.message));
}

/// Returns whether it is served. After an error an existing proxy keeps its config and status.
fn serve<'a>(
    settings: &'a Settings,
    scope: &Scope<'a>,
    ingress: &'a Ingress,
    children: Children<'a>,
    plan: &mut Plan,
) -> Result<bool, Box<Event>> {
    let hostname = check(ingress).map_err(|message| Event::warning(ingress, INVALID, message))?;
    let options = ingress.options.as_ref();
    let class = class::resolve(scope, options, &settings.default_class)
        .map_err(|unusable| unusable.event(ingress))?;
    let mut handlers = Handlers::of(ingress, |name| scope.get::<Backend>(&ingress.meta().namespace, name));
    plan.notices.append(&mut handlers.notices);
    let config = handlers.serve_config().ok_or_else(|| {
        Event::warning(
            ingress,
            "NoValidBackends",
            "no rule or default backend can be served; the other Events say why",
        )
    })?;
    if status::add_finalizer(ingress, plan) {
        return Ok(false);
    }
    let purpose = Purpose::Serve { config, cluster_traffic: ingress.forward_cluster_traffic };
    let request = Request {
        parent: children.parent.clone(),
        meta: ingress.meta(),
        options,
        purpose,
        replicas: 1,
        hostname,
        class,
    };
    let proxy = Proxy::new(settings, request, children);

    let state = proxy.replicas().find_map(|replica| replica.logged_in());
    if state.is_some_and(|state| state.https_endpoint == NO_HTTPS) {
        let message = "the tailnet issues no HTTPS certificates, so nothing is served; enable HTTPS in its DNS settings";
        plan.notice(Event::warning(ingress, "HTTPSNotEnabled", message));
    }
    let address = state.and_then(|state| address(ingress, state));
    status::set_addresses(ingress, &ingress.addresses, address.as_slice(), plan);
    Ok(status::provision(scope, ingress, &proxy, plan).is_none() && address.is_some())
}

fn check(ingress: &Ingress) -> Result<Hostname, String> {
    let mut problems = ingress.errors.clone();
    let Meta { namespace, name, .. } = ingress.meta();
    let named = ingress.tls_hosts.first().and_then(|host| host.split('.').next());
    if named == Some("*") {
        problems.push(Problem::new("spec.tls[0].hosts[0]", "names the device, so it cannot be a wildcard"));
    }
    match named {
        _ if !problems.is_empty() => Err(Problem::join(&problems)),
        Some(host) => Ok(Hostname::whole(host)),
        None => Ok(Hostname::whole(&format!("{namespace}-{name}-ingress"))),
    }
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
