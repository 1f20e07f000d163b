//! The plan of an Ingress.

use tailspan_formats::serve::NO_HTTPS;
use tailspan_proto::Ingress;
use tailspan_reconcile::{Event, Fault, NotReady};

use super::rules::Rules;
use super::standalone;
use crate::lifecycle::{
    ParentController, {self},
};
use crate::model::{Plan, Settings};
use crate::programs::routes::paths;
use crate::status::{
    Readiness, {self},
};
use crate::tailnet_service::member::{self};
use crate::tailnet_service::{Member, Placement, join};
use crate::workload::{Context, Layout, Workload, remove_all};

impl ParentController for Ingress {
    const LAYOUT: Layout = Layout::Standalone;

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

    fn admit<'w>(&'w self, cx: &'w Context, plan: &mut Plan) -> Result<Workload<'w>, NotReady> {
        let (served, tailnet) =
            (standalone::served_by(&cx.children), standalone::tailnet_of(self, &cx.children));
        let mut rules = Rules::of(cx.scope, self, tailnet, served.as_ref());
        plan.ensured_events.append(&mut rules.events);
        let workload = standalone::admit(cx, self, &rules)?;
        for secret in cx.children.replicas.values().filter_map(|replica| replica.config) {
            paths::record_adopted(secret, &rules.table.record(), plan);
        }
        Ok(workload)
    }

    fn narrow(&self, cx: &Context, plan: &mut Plan) {
        standalone::narrow(cx, self, plan);
    }

    fn publish(&self, cx: &Context, workload: &Workload, plan: &mut Plan) -> Readiness {
        if cx.children.awaits_a_key() {
            self.narrow(cx, plan);
        }
        let state = workload.replicas().find_map(|replica| replica.logged_in());
        if state.is_some_and(|state| state.https_endpoint == NO_HTTPS) {
            let message = "the tailnet issues no HTTPS certificates, so nothing is served; enable HTTPS in its DNS settings";
            plan.ensure_event(Event::warning(self, "HTTPSNotEnabled", message));
        }
        let address = state.and_then(|state| standalone::address(self, state));
        status::set_addresses(self, address.as_slice(), plan);
        address.map(|it| it.hostname).ok_or_else(|| NotReady::waiting("waiting for the proxy's address"))
    }

    /// It has no condition that could flap, so nothing waits for the steps under way.
    fn write_conditions(&self, cx: &Context, _: &Workload, readiness: Readiness, plan: &mut Plan) {
        self.set_ready(cx, readiness, plan);
    }

    fn set_ready(&self, _: &Context, readiness: Readiness, plan: &mut Plan) {
        plan.record_readiness("Served", readiness.is_ok());
    }

    fn report(&self, cx: &Context, fault: &Fault, plan: &mut Plan) {
        match member::uses_a_group(cx, self) {
            true => member::report(cx, self, fault, plan),
            false => plan.report_not_ready(self, &status::failure::<Self>(&fault.message)),
        }
    }
}

fn plan_standalone(cx: &Context, ingress: &Ingress, plan: &mut Plan) {
    let class = &cx.settings.ingress_class;
    if ingress.class_name.is_empty() && ingress.legacy_class == *class {
        let message =
            format!("kubernetes.io/ingress.class selects nothing; set spec.ingressClassName to {class}");
        plan.ensure_event(Event::warning(ingress, "CheckAnnotation", message));
    }
    if standalone::asks_for_a_proxy(cx.settings, ingress) {
        status::warn(ingress, plan);
        lifecycle::serve(cx, ingress, plan);
    } else if standalone::is_of_another_class(ingress) && status::awaits_a_setting(ingress, &cx.children) {
        plan.ensure_event(standalone::class_not_served(ingress));
    } else {
        status::withdraw_addresses(ingress, &cx.children, plan);
        if remove_all(cx, plan) {
            status::drop_finalizer(cx, ingress, plan);
        }
    }
}
