//! Connectors: subnet routers, exit nodes and app connectors.

use serde_json::json;
use tailspan_proto::{Connector, Kinded, Problem};
use tailspan_reconcile::{Event, NotReady};
use tailspan_resources::{ConnectorDevice, ConnectorStatus};

use crate::lifecycle::ParentController;
use crate::model::{Plan, class, narrowing};
use crate::programs::Standalone;
use crate::status::{self, Readiness, Reasons};
use crate::workload::{Context, Hostname, Layout, Workload, autoscale, health, mounted_files, userspace};

const READY: Reasons = Reasons {
    ready: "ConnectorCreated",
    pending: "ConnectorCreating",
    invalid: "ConnectorInvalid",
    no_tailnet: None,
};

impl ParentController for Connector {
    const LAYOUT: Layout = Layout::Standalone;

    fn admit<'w>(&'w self, cx: &'w Context, plan: &mut Plan) -> Result<Workload<'w>, NotReady> {
        if !self.errors.is_empty() {
            return Err(NotReady::invalid(READY.invalid, Problem::join(&self.errors)));
        }
        // The default class is not for Connectors.
        let class = class::resolve(cx.scope, self.options.as_ref(), "")?;
        if class.static_endpoints().is_some() {
            let message = "spec.proxyClass: the class's staticEndpoints have no effect on a Connector, only on a ProxyGroup";
            plan.ensure_event(Event::warning(self, "CheckProxyClass", message));
        }
        let program = Standalone::Route { routes: self.routes.clone(), app_connector: self.app_connector };
        let is_userspace = userspace::choose(cx, self, &class)?.is_on;
        // The CRD allows one replica beside spec.hostname.
        let is_scalable = self.options.as_ref().is_none_or(|options| options.hostname.is_empty());
        let workload = Workload::new(cx, self, class, hostname(self), Box::new(program));
        Ok(Workload { replicas: self.replicas, is_userspace, is_scalable, ..workload })
    }

    fn narrow(&self, cx: &Context, plan: &mut Plan) {
        let nothing = Connector::default();
        for replica in cx.children.replicas.values() {
            let is_asked_for = replica.ordinal < self.replicas && !self.meta().deleting;
            let asked = if is_asked_for { self } else { &nothing };
            mounted_files::edit(cx, *replica, plan, |file| {
                let last: Vec<String> =
                    serde_json::from_value(file["AdvertiseRoutes"].clone()).unwrap_or_default();
                let kept = narrowing::routes(&last, asked);
                if kept.len() != last.len() || kept.iter().any(|route| !last.contains(route)) {
                    file["AdvertiseRoutes"] = json!(kept);
                }
                if file["AppConnector"]["Advertise"] == true && !asked.app_connector {
                    file["AppConnector"]["Advertise"] = json!(false);
                }
            });
            mounted_files::refresh(cx.scope, *replica, None, plan);
        }
    }

    fn publish(&self, cx: &Context, workload: &Workload, plan: &mut Plan) -> Readiness {
        if cx.children.awaits_a_key() {
            self.narrow(cx, plan);
        }
        status::set_fields(self, &self.status_json, &json!(fields(self, workload)), plan);
        let names = Some(health::tailnet_names(workload)).filter(|names| !names.is_empty());
        let named = names.map(|names| format!(", named {names} on the tailnet")).unwrap_or_default();
        Ok(format!("the proxy is StatefulSet {}/{}{named}", cx.scope.namespace(), workload.name))
    }

    fn set_ready(&self, cx: &Context, readiness: Readiness, plan: &mut Plan) {
        plan.set_conditions(cx.scope, self, &[], vec![READY.condition::<Self>(readiness)]);
    }
}

fn hostname(connector: &Connector) -> Hostname {
    match connector.options.as_ref().map_or("", |options| &options.hostname) {
        _ if !connector.hostname_prefix.is_empty() => Hostname::Prefix(connector.hostname_prefix.clone()),
        "" => Hostname::whole(&format!("{}-connector", connector.meta().name)),
        name => Hostname::whole(name),
    }
}

fn fields(connector: &Connector, workload: &Workload) -> ConnectorStatus {
    let filled = |text: String| Some(text).filter(|text| !text.is_empty());
    let devices = workload.replicas().filter_map(|replica| replica.logged_in()).map(|state| {
        ConnectorDevice { hostname: filled(state.device_fqdn.clone()), tailnet_ips: state.device_ips.clone() }
    });
    let devices: Vec<_> = devices.collect();
    let first = devices.first().cloned().unwrap_or_default();
    ConnectorStatus {
        conditions: Vec::new(),
        subnet_routes: filled(connector.subnet_routes.join(",")),
        is_exit_node: Some(connector.exit_node),
        is_app_connector: Some(connector.app_connector),
        hostname: first.hostname,
        tailnet_ips: first.tailnet_ips,
        tailspan: autoscale::status(workload.cx, devices.len()),
        devices,
    }
}
