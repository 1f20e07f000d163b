//! A group of type kube-apiserver that stands in for the Tailscale operator's own device, and so keeps its URL.

use tailspan_formats::serve::NO_HTTPS;
use tailspan_proto::{GroupType, Kinded, ProxyGroup, ProxySecret};
use tailspan_reconcile::{Event, NotReady};
use tailspan_resources::names;

use super::api_server::Outcome;
use crate::model::{Class, Plan};
use crate::programs::{K8sProxy, OperatorDevice};
use crate::workload::{Context, Hostname, Replica, Workload};

/// The one that has the name, and the one that tells who calls.
const DEVICES: u32 = 2;

/// A group that has served under a Tailscale Service goes on doing so, as its clients have that URL.
pub fn is_asked_for(cx: &Context, group: &ProxyGroup) -> bool {
    let (meta, children) = (group.meta(), &cx.children);
    let has_served = meta.has_finalizer(names::API_SERVER_FINALIZER)
        || children.set(&meta.name).is_some()
        || children.replicas_of(&meta.name).next().is_some();
    !group.operator_hostname.is_empty() && !has_served
}

/// How many devices the group has.
pub fn devices(group: &ProxyGroup) -> u32 {
    if group.replicas == 0 { 0 } else { DEVICES }
}

pub fn program(group: &ProxyGroup) -> OperatorDevice {
    let proxy = K8sProxy { impersonates: group.impersonates, service: None, is_advertised: false };
    OperatorDevice { proxy, tailscaled_image: None }
}

pub fn check(cx: &Context, group: &ProxyGroup) -> Result<(), String> {
    let name = &group.meta().name;
    if cx.settings.forwarder_image.is_empty() {
        return Err(format!(
            "{}: set TAILSPAN_FORWARDER_IMAGE to the provisioner's image",
            names::OPERATOR_HOSTNAME
        ));
    }
    // Two would have one identity. The group that has the device keeps it, and else the older one gets it.
    let has_state = |set: &str| cx.scope.select(|_: &ProxySecret| ()).child(&format!("{set}-0")).is_some();
    let describe = |it: &ProxyGroup| {
        let asks = !it.operator_hostname.is_empty() && it.errors.is_empty();
        let is_candidate = asks && !it.meta().has_finalizer(names::API_SERVER_FINALIZER);
        (it.r#type() == GroupType::KubeApiserver)
            .then(|| (it.meta().created, it.meta().name.clone(), is_candidate))
    };
    let rivals =
        cx.scope.select(describe).all().into_iter().flatten().filter_map(|(created, name, is_candidate)| {
            let has_device = has_state(&names::operator_device_name(&name));
            (has_device || (is_candidate && !has_state(&name))).then_some(((!has_device, created), name))
        });
    match rivals.min() {
        Some((_, first)) if first != *name => Err(format!(
            "{}: ProxyGroup {first} stands in for that device already; remove the annotation from one of the two",
            names::OPERATOR_HOSTNAME
        )),
        _ => Ok(()),
    }
}

pub fn workload<'w>(
    cx: &'w Context,
    group: &'w ProxyGroup,
    mut class: Class,
    plan: &mut Plan,
) -> Workload<'w> {
    if group.replicas > DEVICES || class.static_endpoints().is_some() {
        let message = format!(
            "{}: one Pod has that name, so further replicas and static endpoints have no effect",
            names::OPERATOR_HOSTNAME
        );
        plan.ensure_event(Event::warning(group, "CheckAnnotation", message));
    }
    let hostnames =
        Hostname::Each(vec![group.operator_hostname.clone(), format!("{}-proxy", group.operator_hostname)]);
    // The default class applies too, and its image is usually the one that every other proxy runs.
    let tailscaled_image = if class.program() == Some("k8s-proxy") { None } else { class.take_image() };
    let program = Box::new(OperatorDevice { tailscaled_image, ..program(group) });
    let workload = Workload::new(cx, group, class, hostnames, program);
    // The second device decides by its own view of the tailnet who calls, so it needs the first one's tags.
    Workload { replicas: devices(group), own_tags: &group.operator_tags, ..workload }
        .named(names::operator_device_name(&group.meta().name))
}

/// The name stays while the Pod restarts, as clients' kubeconfigs do.
pub fn url(cx: &Context, group: &ProxyGroup) -> Option<String> {
    let state = first(cx, group)
        .logged_in()
        .filter(|it| !it.device_fqdn.is_empty() && it.https_endpoint != NO_HTTPS)?;
    Some(format!("https://{}", state.device_fqdn))
}

pub fn outcome(cx: &Context, group: &ProxyGroup, workload: &Workload, plan: &mut Plan) -> Outcome {
    let endpoint = first(cx, group).running().map_or("", |state| &state.https_endpoint);
    if endpoint == NO_HTTPS {
        let message = "the tailnet issues no HTTPS certificates; enable HTTPS in its DNS settings";
        let cause = NotReady::pending("HTTPSNotEnabled", message);
        plan.report_not_ready(group, &cause);
        return Err(cause);
    }
    let serves = !endpoint.is_empty() && workload.replicas().all(|replica| replica.serves());
    url(cx, group)
        .filter(|_| serves)
        .map(Some)
        .ok_or_else(|| NotReady::waiting("waiting for the Pod to serve"))
}

fn first<'a>(cx: &Context<'a>, group: &ProxyGroup) -> Replica<'a> {
    cx.children.replica(&names::operator_device_name(&group.meta().name), 0)
}
