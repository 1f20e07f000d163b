//! Connectors: subnet routers, exit nodes and app connectors.

use serde_json::json;
use tailspan_proto::{Connector, Kinded, Parent, Problem};
use tailspan_reconcile::{Event, Fault, Scope, condition};
use tailspan_resources::{ConnectorDevice, ConnectorStatus, names};

use crate::{
    Plan, Settings, class,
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
    plan.notice(Event::warning(connector, FAILED, &fault.message));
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
    if !connector.errors.is_empty() {
        let message = Problem::join(&connector.errors);
        plan.notice(Event::warning(connector, INVALID, &message));
        return set_ready(scope, connector, INVALID, &message, plan);
    }
    // The default class is not for Connectors.
    let class = match class::resolve(scope, connector.options.as_ref(), "") {
        Ok(class) => class,
        Err(unusable) => {
            plan.notice(unusable.event(connector));
            return set_ready(
                scope,
                connector,
                if unusable.missing { FAILED } else { CREATING },
                &unusable.message,
                plan,
            );
        }
    };
    if status::add_finalizer(connector, plan) {
        return;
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
        None => set_ready(scope, connector, CREATED, &format!("the proxy is StatefulSet {set}"), plan),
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
