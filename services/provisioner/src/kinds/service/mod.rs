//! Services: exposed ones, load balancers, and egress without a group.
//!
//! An egress Service may move between a proxy of its own and a group. The controller that its annotations name
//! writes to it, and switches `externalName` once the new path works. The former one then removes its own children.

mod clients;
mod group_ports;
mod on_group;
mod ports;
mod subnet;

use serde_json::json;
use tailspan_children::handover;
use tailspan_children::naming::label_value;
use tailspan_proto::{
    EndpointSlice, Family, Kinded, LoadBalancer, LoadBalancerAddress, Meta, Problem, Service,
};
use tailspan_reconcile::manifest::Manifest;
use tailspan_reconcile::{Event, Fault, NotReady, Scope};
use tailspan_resources::names;
use tailspan_resources::policy::is_the_provisioners;
use tailspan_resources::tenancy::Usage;

use crate::lifecycle::{self, ParentController};
use crate::model::{Plan, Settings, class, narrowing};
use crate::programs::routes::backend;
use crate::programs::{DESTINATION_IP, DESTINATION_NAME, Standalone};
use crate::status::{self, Readiness, Reasons};
use crate::tailnet_service::{Member, Placement, join, member};
use crate::workload::{Context, Hostname, Layout, Workload, health, remove_all, userspace};

const READY: Reasons =
    Reasons { ready: "ProxyCreated", pending: "ProxyPending", invalid: "ProxyInvalid", no_tailnet: None };

impl ParentController for Service {
    const LAYOUT: Layout = Layout::Standalone;

    /// A Service on an egress group is egress's. A proxy that it has left behind names it as its parent.
    fn needs_planning(&self) -> bool {
        is_the_provisioners(self)
            || self.meta().has_finalizer(names::GROUP_SERVICE_FINALIZER)
            || tailspan_resources::policy::subnet_target(self).is_some()
    }

    fn serving_group(&self, settings: &Settings, scope: &Scope) -> Option<&str> {
        self.group(settings, scope)
    }

    fn limited_usage(&self, cx: &Context) -> Option<Usage> {
        Some(self.usage(cx.settings, cx.scope))
    }

    fn plan(&self, cx: &Context, plan: &mut Plan) {
        clients::guard(cx, self, plan);
        match member::placement(cx, self) {
            Placement::Group(group) => join::serve(cx, self, group, plan),
            Placement::LeavingGroup => member::leave(cx, self, plan),
            Placement::Standalone => plan_standalone(cx, self, plan),
        }
    }

    fn admit<'w>(&'w self, cx: &'w Context, _: &mut Plan) -> Result<Workload<'w>, NotReady> {
        let program =
            program(cx.settings, self).map_err(|message| NotReady::invalid("INVALIDSERVICE", message))?;
        clients::check(cx, self)?;
        let options = self.options.as_ref();
        let class = class::resolve(cx.scope, options, &cx.settings.default_class)?;
        let own = options.map(|options| options.hostname.clone()).filter(|name| !name.is_empty());
        let hostname = Hostname::Whole(own.unwrap_or_else(|| default_hostname(self.meta())));
        let mode = userspace::choose(cx, self, &class)?;
        let program = Box::new(ports::in_userspace(cx, self, program, mode)?);
        Ok(Workload { is_userspace: mode.is_on, ..Workload::new(cx, self, class, hostname, program) })
    }

    /// In kernel mode a proxy forwards everything to one destination. If that is no longer asked for, its Pod stops.
    fn narrow(&self, cx: &Context, plan: &mut Plan) {
        let Context { settings, children, .. } = cx;
        let is_exposed = (self.expose || is_load_balancer(settings, self))
            && is_the_provisioners(self)
            && !self.meta().deleting;
        ports::narrow(cx, self, is_exposed, plan);
        for set in children.sets.iter().filter(|set| !set.meta().deleting) {
            let spec = &set.body()["spec"];
            let env = spec["template"]["spec"]["containers"][0]["env"].as_array();
            let variable =
                |name: &str| env?.iter().find(|variable| variable["name"] == name)?["value"].as_str();
            let is_the_same = match (variable(DESTINATION_IP), variable(DESTINATION_NAME)) {
                (Some(ip), _) => ip.parse().is_ok_and(|ip| narrowing::forwards_to(ip, self)),
                (_, Some(name)) => name == self.external_name && narrowing::takes_packets(self),
                (None, None) => continue,
            };
            if !(is_the_same && is_exposed) && spec["replicas"] != 0 {
                cx.confirm_parent(plan);
                plan.patch(*set, json!({"spec": {"replicas": 0}}));
                status::withdraw_addresses(self, children, plan);
            }
        }
    }

    fn publish(&self, cx: &Context, workload: &Workload, plan: &mut Plan) -> Readiness {
        if cx.children.awaits_a_key() {
            ports::narrow(cx, self, workload.is_userspace, plan);
        }
        let (program, Meta { namespace, name, .. }) = (program(cx.settings, self), self.meta());
        let is_egress = matches!(program, Ok(Standalone::ReachAddress(_) | Standalone::ReachName(_)));
        if !is_egress && self.target.is_some() {
            let message = "the tailnet target has no effect on a Service that is exposed to the tailnet; use two Services";
            plan.ensure_event(Event::warning(self, "CheckAnnotation", message));
        }
        // Without a selector, endpoints may be meant to come later.
        if matches!(program, Ok(Standalone::ExposeAddress(_)))
            && self.has_selector
            && !backend::has_ready_endpoint(cx.scope, namespace, name)
        {
            plan.ensure_event(Event::warning(self, backend::NO_ENDPOINTS, backend::no_endpoints(name)));
        }
        let awaited = if is_egress {
            set_external_name(cx, self, workload, plan)
        } else if is_load_balancer(cx.settings, self) {
            publish_addresses(self, workload, plan)
        } else {
            status::withdraw_addresses(self, &cx.children, plan);
            None
        };
        ports::check(self, workload).inspect_err(|cause| plan.report_not_ready(self, cause))?;
        let pod = format!("{}/{}", cx.scope.namespace(), workload.pod_name(0));
        match awaited {
            Some(what) => Err(NotReady::waiting(format!("waiting for Pod {pod} {what}"))),
            None => Ok(format!(
                "the proxy is Pod {pod}, named {} on the tailnet",
                health::tailnet_names(workload)
            )),
        }
    }

    /// Also takes away the conditions that egress left on a Service that has moved here.
    fn set_ready(&self, cx: &Context, readiness: Readiness, plan: &mut Plan) {
        if status::is_refused(&readiness) {
            status::withdraw_addresses(self, &cx.children, plan);
        }
        let ready = READY.condition::<Self>(readiness);
        plan.set_conditions(cx.scope, self, &names::SERVICE_CONDITIONS, vec![ready]);
    }

    fn report(&self, cx: &Context, fault: &Fault, plan: &mut Plan) {
        clients::stop_if_open(cx, self, fault, plan);
        if member::uses_a_group(cx, self) {
            return member::report(cx, self, fault, plan);
        }
        let cause = status::failure::<Self>(&fault.message);
        plan.report_not_ready(self, &cause);
        if is_the_provisioners(self)
            && asks_for_a_proxy(cx.settings, self)
            && status::should_clear_ready(self, fault)
        {
            self.set_ready(cx, Err(cause), plan);
        }
    }
}

fn plan_standalone(cx: &Context, service: &Service, plan: &mut Plan) {
    let is_deleting = service.meta().deleting;
    if !is_the_provisioners(service) {
        remove_after_move(cx, service, plan);
    } else if !is_deleting && asks_for_a_proxy(cx.settings, service) {
        lifecycle::serve(cx, service, plan);
    } else if !is_deleting
        && service.load_balancer() == LoadBalancer::WithoutClass
        && status::awaits_a_setting(service, &cx.children)
    {
        let message = "spec.loadBalancerClass: the Tailscale operator served load balancers without one and Tailspan \
                       does not, so the proxy is left as it is; set OPERATOR_DEFAULT_LOAD_BALANCER, or change \
                       spec.type to stop serving it";
        plan.ensure_event(Event::warning(service, status::NOT_ADOPTED, message));
    } else {
        remove(cx, service, plan);
    }
    if is_the_provisioners(service) && !is_deleting {
        status::warn(service, plan);
    }
    plan.ensured_events.extend(subnet::routes_not_accepted(cx, service));
}

/// For a Service that has moved to an egress group.
fn remove_after_move(cx: &Context, service: &Service, plan: &mut Plan) {
    let Context { scope, children, .. } = cx;
    member::narrow_former_proxy(cx, service, plan);
    if !children.is_empty() && handover::is_superseded(scope, service, &children.proxy_name(service.meta())) {
        remove_all(cx, plan);
    }
}

fn remove(cx: &Context, service: &Service, plan: &mut Plan) {
    let Context { scope, children, .. } = cx;
    status::withdraw_addresses(service, children, plan);
    if !remove_all(cx, plan) {
        return;
    }
    let has_slices =
        || scope.children::<EndpointSlice>(cx.parent).iter().any(|slice| !slice.proxy_group.is_empty());
    if !handover::external_name_targets(scope, service).is_empty() || has_slices() {
        return plan.wait_for("egress to remove its part");
    }
    if !service.meta().deleting {
        plan.set_conditions(scope, service, &names::SERVICE_CONDITIONS, Vec::new());
    }
    status::drop_finalizer(cx, service, plan);
}

fn is_load_balancer(settings: &Settings, service: &Service) -> bool {
    match service.load_balancer() {
        LoadBalancer::Tailscale => true,
        LoadBalancer::WithoutClass => settings.default_load_balancer,
        LoadBalancer::Unspecified => false,
    }
}

fn asks_for_a_proxy(settings: &Settings, service: &Service) -> bool {
    service.expose || service.target.is_some() || is_load_balancer(settings, service)
}

fn default_hostname(Meta { namespace, name, .. }: &Meta) -> String {
    label_value(&format!("{namespace}-{name}"))
}

fn program(settings: &Settings, service: &Service) -> Result<Standalone, String> {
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

/// Points `externalName` at the proxy, or says what that waits for.
fn set_external_name(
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
        let spec = json!({"type": "ExternalName", "externalName": name, "selector": null});
        plan.patch(service, json!({"spec": spec}));
    } else if let Ok(entries) = serde_json::from_str::<serde_json::Value>(&service.released_fields_json) {
        // A server-side apply of the user's manifest would conflict with our hold on those fields.
        plan.patch(service, json!({"metadata": {"managedFields": entries}}));
    }
    (destination != workload.name).then_some("to take the traffic over from the ProxyGroup")
}

/// Writes the device's name and address to the status, or says what that waits for.
fn publish_addresses(service: &Service, workload: &Workload, plan: &mut Plan) -> Option<&'static str> {
    let family = service.cluster_ips.first().map(|ip| Family::of(ip));
    let mut addresses = Vec::new();
    let state = workload.replicas().find_map(|replica| replica.logged_in());
    if let Some(state) = state.filter(|state| !state.device_fqdn.is_empty()) {
        addresses.push(LoadBalancerAddress { hostname: state.device_fqdn.clone(), ..Default::default() });
        let ips = state.device_ips.iter().filter(|ip| Some(Family::of(ip)) == family);
        addresses.extend(ips.map(|ip| LoadBalancerAddress { ip: ip.clone(), ..Default::default() }));
    }
    status::set_service_addresses(service, &addresses, plan);
    addresses.is_empty().then_some("to log in")
}
