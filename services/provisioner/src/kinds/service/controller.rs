//! The plan of a Service.
//!
//! An egress Service may move between a proxy of its own and a group. The controller that its annotations name
//! writes to it, and switches `externalName` once the new path works. The former one then removes its own children.

use tailspan_children::handover;
use tailspan_proto::{EndpointSlice, Kinded, LoadBalancer, Meta, Service};
use tailspan_reconcile::{Event, Fault, NotReady};
use tailspan_resources::names;

use super::standalone::{
    asks_for_a_proxy, is_ours, {self},
};
use super::subnet;
use crate::lifecycle::{
    ParentController, {self},
};
use crate::model::{Plan, Settings};
use crate::programs::Standalone;
use crate::programs::routes::backend;
use crate::status::{
    Readiness, Reasons, {self},
};
use crate::tailnet_service::member::{self};
use crate::tailnet_service::{Member, Placement, join};
use crate::workload::{Context, Layout, Workload, health, remove_all};

const READY: Reasons = Reasons { ready: "ProxyCreated", pending: "ProxyPending", invalid: "ProxyInvalid" };

impl ParentController for Service {
    const LAYOUT: Layout = Layout::Standalone;

    /// A Service on an egress group is egress's. A proxy that it has left behind names it as its parent.
    fn needs_planning(&self) -> bool {
        is_ours(self)
            || self.meta().has_finalizer(names::GROUP_SERVICE_FINALIZER)
            || subnet::target(self).is_some()
    }

    fn serving_group(&self, settings: &Settings) -> Option<&str> {
        self.group(settings)
    }

    fn plan(&self, cx: &Context, plan: &mut Plan) {
        match member::placement(cx, self) {
            Placement::Group(group) => join::serve(cx, self, group, plan),
            Placement::LeavingGroup => member::leave(cx, self, plan),
            Placement::Standalone => plan_standalone(cx, self, plan),
        }
    }

    fn admit<'w>(&'w self, cx: &'w Context, _: &mut Plan) -> Result<Workload<'w>, NotReady> {
        standalone::admit(cx, self)
    }

    fn narrow(&self, cx: &Context, plan: &mut Plan) {
        standalone::narrow(cx, self, plan);
    }

    fn publish(&self, cx: &Context, workload: &Workload, plan: &mut Plan) -> Readiness {
        let (program, Meta { namespace, name, .. }) = (standalone::program(cx.settings, self), self.meta());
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
            standalone::set_external_name(cx, self, workload, plan)
        } else if standalone::is_load_balancer(cx.settings, self) {
            standalone::publish_addresses(self, workload, plan)
        } else {
            status::withdraw_addresses(self, &cx.children, plan);
            None
        };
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
        let ready = READY.condition::<Self>(readiness);
        plan.set_conditions(cx.scope, self, &names::SERVICE_CONDITIONS, vec![ready]);
    }

    fn report(&self, cx: &Context, fault: &Fault, plan: &mut Plan) {
        if member::uses_a_group(cx, self) {
            return member::report(cx, self, fault, plan);
        }
        let cause = status::failure::<Self>(&fault.message);
        plan.report_not_ready(self, &cause);
        if is_ours(self) && asks_for_a_proxy(cx.settings, self) && status::should_clear_ready(self, fault) {
            self.set_ready(cx, Err(cause), plan);
        }
    }
}

fn plan_standalone(cx: &Context, service: &Service, plan: &mut Plan) {
    let is_deleting = service.meta().deleting;
    if !is_ours(service) {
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
    if is_ours(service) && !is_deleting {
        status::warn(service, plan);
    }
    plan.ensured_events.extend(subnet::routes_not_accepted(cx, service));
}

/// For a Service that has moved to an egress group.
fn remove_after_move(cx: &Context, service: &Service, plan: &mut Plan) {
    let Context { scope, children, .. } = cx;
    standalone::narrow(cx, service, plan);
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
