//! What an Ingress asks of a proxy of its own, and what that proxy serves.

use serde_json::{Value, json};
use tailspan_formats::serve::{
    NO_HTTPS, {self},
};
use tailspan_proto::{Ingress, Kinded, LoadBalancerAddress, Problem, ProxySecret};
use tailspan_reconcile::manifest::{Manifest, difference};
use tailspan_reconcile::{Event, NotReady};

use super::rules::{Rules, requested_name};
use crate::model::{Plan, Settings, bytes, class, narrowing};
use crate::programs::routes::{Served, paths};
use crate::programs::{CLUSTER_TRAFFIC, Standalone};
use crate::status;
use crate::workload::{Children, Context, Hostname, Workload, mounted_files};

pub const INVALID: &str = "InvalidIngressConfiguration";
/// Older proxies do not report their HTTPS endpoint.
const REPORTS_ENDPOINT_SINCE: u32 = 109;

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
    Event::warning(ingress, status::NOT_ADOPTED, message)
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

pub fn admit<'w>(cx: &'w Context, ingress: &'w Ingress, rules: &Rules) -> Result<Workload<'w>, NotReady> {
    let (mut problems, name) = (ingress.errors.clone(), requested_name(ingress));
    if name == "*" {
        problems.push(Problem::new("spec.tls[0].hosts[0]", "names the device, so it cannot be a wildcard"));
    }
    if !problems.is_empty() {
        return Err(NotReady::invalid(INVALID, Problem::join(&problems)));
    }
    let class = class::resolve(cx.scope, ingress.options.as_ref(), &cx.settings.default_class)?;
    rules.check()?;
    let program = Standalone::Serve {
        config: rules.table.serve_config(),
        cluster_traffic: ingress.forward_cluster_traffic,
    };
    Ok(Workload::new(cx, ingress, class, Hostname::whole(&name), Box::new(program)))
}

pub fn narrow(cx: &Context, ingress: &Ingress, plan: &mut Plan) {
    let Context { settings, scope, children, .. } = cx;
    let is_asked_for = asks_for_a_proxy(settings, ingress);
    for replica in children.replicas.values() {
        let Some(secret) = replica.config.filter(|secret| !secret.serve_config.is_empty()) else { continue };
        let served = Served::parse(&secret.serve_config, Some(secret.meta()));
        let rules = Rules::of(scope, ingress, tailnet_of(ingress, children), served.as_ref());
        let asked = if is_asked_for { rules.table.serve_config() } else { serve::Config::default() };
        let last = served.map(|served| served.config);
        let kept = last.as_ref().map(|last| narrowing::serve_config(last, &asked)).unwrap_or_default();
        paths::record_adopted(secret, &rules.table.record(), plan);
        if last.as_ref() != Some(&kept) {
            let mut patch = mounted_files::changed(scope);
            patch["data"] = json!({serve::FILE: bytes(&json!(kept))});
            cx.confirm_parent(plan);
            plan.patch(secret, patch);
        }
        mounted_files::refresh(scope, *replica, None, plan);
    }
    for set in children.sets.iter().filter(|_| !ingress.forward_cluster_traffic) {
        let (live, mut kept) = (set.body(), set.body());
        let Some(Value::Array(env)) = kept.pointer_mut("/spec/template/spec/containers/0/env") else {
            continue;
        };
        env.retain(|variable| variable["name"] != CLUSTER_TRAFFIC);
        if kept != live {
            cx.confirm_parent(plan);
            plan.patch(*set, difference(&live, &kept));
        }
    }
}

pub fn address(ingress: &Ingress, state: &ProxySecret) -> Option<LoadBalancerAddress> {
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
