//! Gateway API. A Gateway is a parent, and its plan turns all its routes into one serve config.
//!
//! Routes and classes are keys of their own, which write only their status. A route's plan and its Gateway's both go
//! by `attachment`, and so agree without reading what the other wrote.

mod attachment;
mod backends;
mod class;
mod hostname;
mod listener;
mod on_group;
mod route;
mod site;
mod sources;
mod status;
mod table;

use tailspan_formats::serve::{self, NO_HTTPS};
use tailspan_proto::{Gateway, GatewayClass, HttpRoute, Kind, Kinded, Object, ObjectKey, Problem, TcpRoute};
use tailspan_reconcile::{Event, Fault, NotReady, Scope};
use tailspan_resources::tenancy::Usage;

pub use self::hostname::requested as requested_hostname;
use self::listener::{Listeners, Place};
pub use self::route::usages as route_usages;
use self::table::Table;
use crate::lifecycle::{self, ParentController};
use crate::model::{self, Plan, Settings, narrowing};
use crate::programs::Standalone;
use crate::status::{Readiness, drop_finalizer, failure, is_refused, should_clear_ready, warn};
use crate::tailnet_service::{Member, Placement, join, member};
use crate::workload::{Context, Hostname, Layout, Workload, health, mounted_files, remove_all, userspace};

/// Whether an object is a class or a route whose status may be ours to write.
pub fn is_a_key(object: &Object) -> bool {
    GatewayClass::from_object(object).is_some_and(class::is_ours)
        || HttpRoute::from_object(object).is_some_and(route::is_a_key)
        || TcpRoute::from_object(object).is_some_and(route::is_a_key)
}

/// The Gateways that are ours.
pub fn served<'a>(scope: &Scope<'a>) -> impl Iterator<Item = &'a Gateway> {
    scope.all::<Gateway>().into_iter().filter(|gateway| class::serves(scope, gateway))
}

/// `None` for a key of another kind than those.
pub fn plan_status(scope: &Scope, key: &ObjectKey) -> Option<Plan> {
    let is = |kind| key.kind == kind;
    (is(Kind::GatewayClass).then(|| class::plan(scope, key)))
        .or_else(|| is(Kind::HttpRoute).then(|| route::plan::<HttpRoute>(scope, key)))
        .or_else(|| is(Kind::TcpRoute).then(|| route::plan::<TcpRoute>(scope, key)))
}

impl ParentController for Gateway {
    const LAYOUT: Layout = Layout::Standalone;

    fn serving_group(&self, settings: &Settings, scope: &Scope) -> Option<&str> {
        self.group(settings, scope)
    }

    fn limited_usage(&self, cx: &Context) -> Option<Usage> {
        Some(self.usage(cx.settings, cx.scope))
    }

    fn plan(&self, cx: &Context, plan: &mut Plan) {
        match member::placement(cx, self) {
            Placement::Group(group) => join::serve(cx, self, group, plan),
            Placement::LeavingGroup => member::leave(cx, self, plan),
            Placement::Standalone if asks_for_a_proxy(cx, self) => {
                warn(self, plan);
                lifecycle::serve(cx, self, plan);
            }
            Placement::Standalone => {
                if !self.meta().deleting
                    && self.published_name().is_some_and(|it| cx.children.has_device_named(it))
                {
                    status::set_addresses(self, None, plan);
                }
                if remove_all(cx, plan) {
                    drop_finalizer(cx, self, plan);
                }
            }
        }
        sources::guard(cx.scope, self, plan);
        if !plan.is_quiet() && !class::serves(cx.scope, self) {
            plan.confirm(cx.scope, &ObjectKey::new(Kind::GatewayClass, "", &self.class_name));
        }
    }

    fn admit<'w>(&'w self, cx: &'w Context, plan: &mut Plan) -> Result<Workload<'w>, NotReady> {
        if !self.errors.is_empty() {
            return Err(NotReady::invalid(Self::INVALID, Problem::join(&self.errors)));
        }
        class::check(cx.scope, self)?;
        // A listener that is for another name may be right once the device has been renamed.
        Listeners::of(cx.scope, self, Place::Own, None).check()?;
        let default_class = class::proxy_class(cx.settings, cx.scope, self);
        let class = model::class::resolve(cx.scope, self.options.as_ref(), &default_class)?;
        let mode = userspace::choose(cx, self, &class)?;
        let mut table = Table::of(cx.scope, &own_listeners(cx, self));
        plan.ensured_events.append(&mut table.events);
        let program = Box::new(Standalone::Serve { config: table.config, cluster_traffic: false });
        let workload = Workload::new(cx, self, class, Hostname::Whole(hostname::requested(self)), program);
        Ok(Workload { is_userspace: mode.is_on, ..workload })
    }

    fn narrow(&self, cx: &Context, plan: &mut Plan) {
        for replica in cx.children.replicas.values() {
            let Some(secret) = replica.config.filter(|secret| !secret.serve_config.is_empty()) else {
                continue;
            };
            let last: serve::Config = serde_json::from_str(&secret.serve_config).unwrap_or_default();
            // During a move the device is renamed, and clients that still have its address use the former name.
            let name = self.published_name().or(device_name(cx));
            let asked = match asks_for_a_proxy(cx, self) {
                true => Table::of(cx.scope, &Listeners::of(cx.scope, self, Place::Own, name)).config,
                false => serve::Config::default(),
            };
            let kept = narrowing::gateway_config(&last, &asked);
            if kept != last {
                mounted_files::set_serve_config(cx, secret, &kept, plan);
            }
            mounted_files::refresh(cx.scope, *replica, None, plan);
        }
    }

    fn publish(&self, cx: &Context, workload: &Workload, plan: &mut Plan) -> Readiness {
        if cx.children.awaits_a_key() {
            self.narrow(cx, plan);
        }
        let state = workload.replicas().find_map(|it| it.logged_in()).filter(|it| !it.device_fqdn.is_empty());
        status::set_addresses(self, state.map(|it| (it.device_fqdn.as_str(), &it.device_ips[..])), plan);
        if lacks_certificates(cx, self) && self.listeners.iter().any(|it| it.protocol == "HTTPS") {
            plan.ensure_event(Event::warning(self, listener::NO_CERTIFICATES, listener::ENABLE_HTTPS));
        }
        let pod = format!("{}/{}", cx.scope.namespace(), workload.pod_name(0));
        state.ok_or_else(|| NotReady::waiting(format!("waiting for Pod {pod} to log in")))?;
        Ok(format!("the proxy is Pod {pod}, named {} on the tailnet", health::tailnet_names(workload)))
    }

    fn set_ready(&self, cx: &Context, readiness: Readiness, plan: &mut Plan) {
        if is_refused(&readiness) {
            status::set_addresses(self, None, plan);
        }
        status::write(cx.scope, &own_listeners(cx, self), readiness, plan);
    }

    fn report(&self, cx: &Context, fault: &Fault, plan: &mut Plan) {
        if member::uses_a_group(cx, self) {
            member::report(cx, self, fault, plan);
        } else {
            let cause = failure::<Self>(&fault.message);
            plan.report_not_ready(self, &cause);
            if asks_for_a_proxy(cx, self) && should_clear_ready(self, fault) {
                self.set_ready(cx, Err(cause), plan);
            }
        }
        sources::guard(cx.scope, self, plan);
    }
}

fn asks_for_a_proxy(cx: &Context, gateway: &Gateway) -> bool {
    !gateway.meta().deleting && class::serves(cx.scope, gateway)
}

fn device_name<'a>(cx: &Context<'a>) -> Option<&'a str> {
    let states = cx.children.replicas.values().filter(|it| !it.is_retired()).filter_map(|it| it.state);
    states.map(|state| state.device_fqdn.as_str()).find(|name| !name.is_empty())
}

/// A proxy clears this report at each start, and the status then remembers it.
fn lacks_certificates(cx: &Context, gateway: &Gateway) -> bool {
    let mut reports = cx.children.replicas.values().filter_map(|it| it.state).map(|it| &it.https_endpoint);
    let mut noted = gateway.listener_statuses.iter().flat_map(|listener| &listener.conditions);
    match reports.find(|endpoint| !endpoint.is_empty()) {
        Some(endpoint) => endpoint == NO_HTTPS,
        None => noted.any(|condition| condition.reason == listener::NO_CERTIFICATES),
    }
}

fn own_listeners<'a>(cx: &Context<'a>, gateway: &'a Gateway) -> Listeners<'a> {
    let listeners =
        Listeners::of(cx.scope, gateway, Place::Own, device_name(cx).or(gateway.published_name()));
    Listeners { lacks_certificates: lacks_certificates(cx, gateway), ..listeners }
}
