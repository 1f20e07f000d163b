//! Narrows what running proxies serve. It needs no class, key or tailnet, so no other fault can hold it up.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tailspan_formats::serve;
use tailspan_proto::{Connector, Ingress, Kind, Kinded, ObjectKey, Parent, ProxyGroup, Service, StatefulSet};
use tailspan_reconcile::{Ref, Scope, Step, manifest::Manifest};

use super::rule;
use crate::{
    Effect, Plan, Settings,
    device::{ConfigWrite, encoded},
    ingress::{self, Handlers, Served},
    proxy::{CHANGED, Children, Purpose, Replica, nudge},
    service, status,
};

/// The step that failed may have come before the one that writes a valid parent's configuration.
pub fn after_fault(settings: &Settings, scope: &Scope, key: &ObjectKey, plan: &mut Plan) {
    let Some(parent) = Parent::from_key(key) else { return };
    let (children, ObjectKey { kind, namespace, name }) = (Children::of(scope, &parent), key);
    match kind {
        Kind::Ingress => {
            scope.get(namespace, name).map(|it| narrow_ingress(settings, scope, it, &children, plan))
        }
        Kind::Service => {
            scope.get(namespace, name).map(|it| narrow_service(settings, scope, it, &children, plan))
        }
        Kind::Connector => scope.get(namespace, name).map(|it| narrow_connector(scope, it, &children, plan)),
        _ => None,
    };
}

pub fn narrow_ingress(
    settings: &Settings,
    scope: &Scope,
    ingress: &Ingress,
    children: &Children,
    plan: &mut Plan,
) {
    let is_asked_for = ingress::asks_for_a_proxy(settings, ingress);
    for replica in children.replicas.values() {
        let Some(secret) = replica.config.filter(|secret| !secret.serve_config.is_empty()) else { continue };
        let served = Served::parse(&secret.serve_config, Some(secret.meta()));
        let handlers = Handlers::of(scope, ingress, ingress::tailnet_of(ingress, children), served.as_ref());
        let asked = if is_asked_for { handlers.serve_config() } else { serve::Config::default() };
        let last = served.map(|served| served.config);
        let kept = last.as_ref().map(|last| rule::serve_config(last, &asked)).unwrap_or_default();
        ingress::record_adopted_paths(secret, &handlers.record(), plan);
        if last.as_ref() != Some(&kept) {
            let mut patch = changed(scope);
            patch["data"] = json!({serve::FILE: encoded(&json!(kept).to_string())});
            plan.confirm(scope, &children.parent.key());
            plan.patch(secret, patch);
        }
        nudge(scope, *replica, None, plan);
    }
    for set in children.sets.iter().filter(|_| !ingress.forward_cluster_traffic) {
        let mut containers = containers(set);
        let Some(Value::Array(env)) = containers.pointer_mut("/0/env") else { continue };
        let before = env.len();
        env.retain(|variable| variable["name"] != "EXPERIMENTAL_ALLOW_PROXYING_CLUSTER_TRAFFIC_VIA_INGRESS");
        if env.len() < before {
            plan.confirm(scope, &children.parent.key());
            plan.patch(*set, json!({"spec": {"template": {"spec": {"containers": containers}}}}));
        }
    }
}

/// Such a proxy forwards everything to one destination. If that is no longer asked for, its Pod stops.
pub fn narrow_service(
    settings: &Settings,
    scope: &Scope,
    service: &Service,
    children: &Children,
    plan: &mut Plan,
) {
    for set in children.sets.iter().filter(|set| !set.meta().deleting) {
        let containers = containers(set);
        let variable = |name: &str| {
            containers[0]["env"].as_array()?.iter().find(|variable| variable["name"] == name)?["value"]
                .as_str()
        };
        let is_the_same = match (variable("TS_DEST_IP"), variable("TS_EXPERIMENTAL_DEST_DNS_NAME")) {
            (Some(ip), _) => ip.parse().is_ok_and(|ip| rule::forwards_to(ip, &service.cluster_ips)),
            (_, Some(name)) => name == service.external_name,
            (None, None) => continue,
        };
        if !(is_the_same && service::is_exposed(settings, service)) && set.body()["spec"]["replicas"] != 0 {
            plan.confirm(scope, &children.parent.key());
            plan.patch(*set, json!({"spec": {"replicas": 0}}));
            status::withdraw_addresses(service, &service.addresses, children, plan);
        }
    }
}

pub fn narrow_connector(scope: &Scope, connector: &Connector, children: &Children, plan: &mut Plan) {
    let nothing = Connector::default();
    for replica in children.replicas.values() {
        let is_asked_for = replica.ordinal < connector.replicas && !connector.meta().deleting;
        let asked = if is_asked_for { connector } else { &nothing };
        edit_files(scope, children, *replica, plan, |file| {
            let last = strings(&file["AdvertiseRoutes"]);
            let kept = rule::routes(&last, asked);
            if kept.len() != last.len() || kept.iter().any(|route| !last.contains(route)) {
                file["AdvertiseRoutes"] = json!(kept);
            }
            if file["AppConnector"]["Advertise"] == true && !asked.app_connector {
                file["AppConnector"]["Advertise"] = json!(false);
            }
        });
        nudge(scope, *replica, None, plan);
    }
}

/// `purpose` is what the group's members ask for now.
pub fn narrow_group(
    scope: &Scope,
    group: &ProxyGroup,
    purpose: &Purpose,
    children: &Children,
    plan: &mut Plan,
) {
    for replica in children.replicas.values().filter(|_| purpose.hosts_services()) {
        let asked =
            if replica.ordinal < group.replicas { purpose.advertised(replica.ordinal) } else { Vec::new() };
        edit_files(scope, children, *replica, plan, |file| {
            if let Some(Value::Array(services)) = file.get_mut("AdvertiseServices") {
                services.retain(|service| asked.iter().any(|name| service == name));
            }
            if file["APIServerProxy"]["Mode"] == "auth" && !group.impersonates {
                file["APIServerProxy"]["Mode"] = json!("noauth");
            }
        });
        if let Purpose::IngressGroup { files_changed, .. } = purpose {
            nudge(scope, *replica, files_changed.as_ref(), plan);
        }
    }
}

/// Edits each of a replica's config files, and keeps the auth key that they may hold.
fn edit_files(
    scope: &Scope,
    children: &Children,
    replica: Replica,
    plan: &mut Plan,
    edit: impl Fn(&mut Value),
) {
    let Some(secret) = replica.config else { return };
    let parsed = secret.config_files.iter().map(|(name, file)| (name, serde_json::from_str(&file.json)));
    let last: BTreeMap<String, Value> =
        parsed.filter_map(|(name, file)| Some((name.clone(), file.ok()?))).collect();
    let mut files = last.clone();
    files.values_mut().for_each(edit);
    if files == last {
        return;
    }
    let write = ConfigWrite { target: Ref::to(secret), body: changed(scope), files };
    plan.confirm(scope, &children.parent.key());
    match replica.newest_file().is_some_and(|file| !file.auth_key_digest.is_empty()) {
        true => plan.effect(Effect::KeepKey(write)),
        false => plan.steps.push(Step::Write(write.with_key(None))),
    }
}

fn changed(scope: &Scope) -> Value {
    json!({"metadata": {"annotations": {CHANGED: scope.wall_clock()}}})
}

fn containers(set: &StatefulSet) -> Value {
    set.body().pointer_mut("/spec/template/spec/containers").map(Value::take).unwrap_or_default()
}

fn strings(list: &Value) -> Vec<String> {
    serde_json::from_value(list.clone()).unwrap_or_default()
}
