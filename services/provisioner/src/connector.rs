//! Connectors: subnet routers, exit nodes and app connectors.

use serde_json::json;
use tailspan_proto::{Connector, Kinded, Parent, Problem};
use tailspan_reconcile::{Event, Fault, Scope, condition};
use tailspan_resources::{ConnectorDevice, ConnectorStatus, names};

use crate::{
    Plan, Settings, class, exposure,
    proxy::{self, Children, Hostname, Proxy, Purpose, Request},
    status,
};

const CREATED: &str = "ConnectorCreated";
const CREATING: &str = "ConnectorCreating";
const FAILED: &str = "ConnectorCreationFailed";
const INVALID: &str = "ConnectorInvalid";

pub fn plan(settings: &Settings, scope: &Scope, parent: Parent) -> Plan {
    let children = Children::of(scope, &parent);
    let Some(connector) = scope.get::<Connector>("", &parent.name) else {
        return proxy::remove_orphans(scope, &children);
    };
    let mut plan = Plan::default();
    if !connector.meta().deleting {
        serve(settings, scope, connector, children, &mut plan);
    } else if proxy::remove_all(scope, &children, &mut plan) {
        status::drop_finalizer(scope, connector, &children, &mut plan);
    }
    plan
}

pub fn report(scope: &Scope, connector: &Connector, fault: &Fault, plan: &mut Plan) {
    plan.ensure_event(Event::warning(connector, FAILED, &fault.message));
    if status::spoils(fault, &connector.conditions, names::CONNECTOR_READY, connector.meta().generation) {
        set_ready(scope, connector, FAILED, &fault.message, plan);
    }
}

fn serve<'a>(
    settings: &'a Settings,
    scope: &Scope<'a>,
    connector: &'a Connector,
    children: Children<'a>,
    plan: &mut Plan,
) {
    // The default class is not for Connectors.
    let class = match class::resolve(scope, connector.options.as_ref(), "") {
        _ if !connector.errors.is_empty() => {
            Err((INVALID, Event::warning(connector, INVALID, Problem::join(&connector.errors))))
        }
        Ok(class) => Ok(class),
        Err(unusable) => Err((if unusable.missing { FAILED } else { CREATING }, unusable.event(connector))),
    };
    let class = match class {
        Ok(class) => class,
        Err((reason, event)) => {
            exposure::narrow_connector(scope, connector, &children, plan);
            set_ready(scope, connector, reason, &event.message, plan);
            return plan.ensure_event(event);
        }
    };
    if class.static_endpoints().is_some() {
        let message = "spec.proxyClass: the class's staticEndpoints have no effect on a Connector, only on a ProxyGroup";
        plan.ensure_event(Event::warning(connector, "CheckProxyClass", message));
    }
    if status::add_finalizer(connector, plan) {
        return;
    }
    if exposure::awaits_a_key(&children) {
        exposure::narrow_connector(scope, connector, &children, plan);
    }
    let request = Request {
        parent: children.parent.clone(),
        meta: connector.meta(),
        options: connector.options.as_ref(),
        purpose: Purpose::Route { routes: connector.routes.clone(), app_connector: connector.app_connector },
        replicas: connector.replicas,
        hostname: hostname(connector),
        class,
    };
    let proxy = Proxy::new(settings, request, children);
    status::set_fields(connector, &connector.status_json, &json!(fields(connector, &proxy)), plan);
    let set = format!("{}/{}", scope.namespace(), proxy.name);
    match status::provision(scope, connector, &proxy, plan) {
        _ if status::is_under_way(plan) => {}
        Some(trouble) => set_ready(
            scope,
            connector,
            if trouble.lasting { FAILED } else { CREATING },
            &trouble.message,
            plan,
        ),
        None if !proxy.has_stateful_set() => {
            set_ready(scope, connector, CREATING, "waiting for the old proxy to go", plan)
        }
        None => {
            let names = Some(proxy.tailnet_names()).filter(|names| !names.is_empty());
            let named = names.map(|names| format!(", named {names} on the tailnet")).unwrap_or_default();
            set_ready(scope, connector, CREATED, &format!("the proxy is StatefulSet {set}{named}"), plan)
        }
    }
}

fn hostname(connector: &Connector) -> Hostname {
    match connector.options.as_ref().map_or("", |options| &options.hostname) {
        _ if !connector.hostname_prefix.is_empty() => Hostname::Prefix(connector.hostname_prefix.clone()),
        "" => Hostname::whole(&format!("{}-connector", connector.meta().name)),
        name => Hostname::whole(name),
    }
}

fn fields(connector: &Connector, proxy: &Proxy) -> ConnectorStatus {
    let filled = |text: String| Some(text).filter(|text| !text.is_empty());
    let devices = proxy.replicas().filter_map(|replica| replica.logged_in()).map(|state| ConnectorDevice {
        hostname: filled(state.device_fqdn.clone()),
        tailnet_ips: state.device_ips.clone(),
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
        devices,
    }
}

fn set_ready(scope: &Scope, connector: &Connector, reason: &str, message: &str, plan: &mut Plan) {
    let ready = condition(names::CONNECTOR_READY, reason == CREATED, reason, message);
    plan.set_conditions(scope, (connector, &connector.conditions), &[names::CONNECTOR_READY], vec![ready]);
}
