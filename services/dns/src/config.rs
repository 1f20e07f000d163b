//! A DNSConfig: its nameserver's objects, its status and its finalizer.

use k8s_openapi::api::core::v1 as core;
use serde_json::json;
use tailspan_proto::{
    Deployment, DisruptionBudget, DnsConfig, DnsRecords, Kind, Kinded, ManagedService, ObjectKey, ParentKind,
    ServiceAccount,
};
use tailspan_reconcile::{Event, Fault, NoEffect, NotReady, Plan, Scope, condition};
use tailspan_resources::{DNSConfigSpec, Nameserver, names};

use crate::manifests::{self, Settings};
use crate::pods;

const CREATED: &str = "NameserverCreated";
/// Every nameserver starts with this message, so it gets no Event.
const STARTING: &str = "no Pod of the nameserver is ready yet";

/// The cluster's DNSConfig, if it has exactly one that is to stay.
pub fn sole<'a>(scope: &Scope<'a>) -> Option<&'a DnsConfig> {
    match scope.all::<DnsConfig>()[..] {
        [config] if !config.meta().deleting => Some(config),
        _ => None,
    }
}

/// Records are added only while there is a DNSConfig whose objects were made. Its Pods need not run yet.
pub fn deployed<'a>(scope: &Scope<'a>) -> Option<&'a DnsConfig> {
    sole(scope).filter(|config| !config.nameserver_ip.is_empty())
}

/// The watcher passes on only specs that decode.
pub fn spec(config: &DnsConfig) -> Nameserver {
    serde_json::from_str::<DNSConfigSpec>(&config.spec_json).unwrap_or_default().nameserver
}

pub fn plan(name: &str, scope: &Scope, settings: &Settings) -> Plan<NoEffect> {
    let mut plan = Plan::default();
    let (own, others): (Vec<_>, Vec<_>) =
        scope.all::<DnsConfig>().into_iter().partition(|config| config.meta().name == name);
    let [config] = own[..] else { return plan };
    if config.meta().deleting {
        if let [successor] = others[..] {
            hand_over(config, successor, scope, &mut plan);
        }
        plan.set_finalizer(config, names::FINALIZER, false);
        return plan;
    }
    plan.set_finalizer(config, names::FINALIZER, true);
    plan.report_unknown_fields(config);
    if let [other, ..] = others[..] {
        let message = format!("a cluster has one nameserver; delete this DNSConfig or {}", other.meta().name);
        set_ready(config, "MultipleDNSConfigsPresent", &message, scope, &mut plan);
    } else {
        deploy(config, scope, settings, &mut plan);
    }
    plan
}

fn deploy(config: &DnsConfig, scope: &Scope, settings: &Settings, plan: &mut Plan<NoEffect>) {
    let (spec, namespace) = (spec(config), scope.namespace());
    let metadata = manifests::metadata(names::NAMESERVER, config, namespace);
    // Cluster DNS has a copy of the address, so a Service that was deleted gets the same one again.
    let pinned = pinned_ip(&spec);
    let address = pinned.or(Some(config.nameserver_ip.as_str())).filter(|ip| !ip.is_empty());
    let address = address.filter(|_| scope.child::<ManagedService>(names::NAMESERVER).is_none());
    let live = scope.child(names::NAMESERVER);
    let template = json!(manifests::template(&spec, settings, live));
    // The template goes into the patch, as it may be the live one with fields that are newer than our types.
    let template = manifests::spared_template(settings, live, &template).unwrap_or(template);

    plan.ensure::<ServiceAccount>(
        scope,
        core::ServiceAccount { metadata: metadata.clone(), ..Default::default() },
    );
    let service =
        plan.ensure::<ManagedService>(scope, manifests::service(metadata.clone(), address.map(Into::into)));
    let deployment = plan.ensure_patched::<Deployment>(
        scope,
        manifests::deployment(
            manifests::label_pull_secrets(metadata, &spec),
            spec.replicas.unwrap_or(2),
            manifests::selector(),
            Default::default(),
        ),
        json!({"spec": {"template": template}}),
    );
    let owner = scope.select(|it: &DnsRecords| it.meta().owner_uid.clone()).child(names::DNS_RECORDS);
    if owner.as_ref() != Some(&config.meta().uid) {
        adopt::<DnsRecords>(names::DNS_RECORDS, config, scope, plan);
    }

    let (Some(ip), Some(deployment), Some(_)) =
        (service.and_then(|service| service.cluster_ips.first()), deployment, owner)
    else {
        return plan.wait_for("the nameserver's objects");
    };
    if let Some(pinned) = pinned.filter(|pinned| !is_same_address(pinned, ip)) {
        let message = format!(
            "spec.nameserver.service.clusterIP: the Service keeps {ip}; delete the Service to move it to {pinned}"
        );
        plan.ensure_event(Event::warning(config, "ClusterIPUnchanged", message));
    }
    if config.nameserver_ip != *ip {
        plan.patch_status(config, json!({ "nameserver": { "ip": ip } }));
    }
    let Some(cause) = outage(&spec, deployment, scope) else {
        return set_ready(config, CREATED, CREATED, scope, plan);
    };
    plan.wait_for("the nameserver's Pods");
    set_ready(config, "NameserverUnavailable", &cause, scope, plan);
}

/// Why no Pod answers, if none does.
fn outage(spec: &Nameserver, deployment: &Deployment, scope: &Scope) -> Option<String> {
    if spec.replicas == Some(0) {
        return Some("spec.nameserver.replicas is 0, so nothing answers; raise it".to_owned());
    }
    (deployment.ready_replicas == 0)
        .then(|| pods::trouble(deployment, pods::of_stable(scope)).unwrap_or_else(|| STARTING.to_owned()))
}

/// Keeps the nameserver and its address from garbage collection, unless `successor` asks for another address.
fn hand_over(config: &DnsConfig, successor: &DnsConfig, scope: &Scope, plan: &mut Plan<NoEffect>) {
    let moves =
        pinned_ip(&spec(successor)).is_some_and(|pinned| !is_same_address(pinned, &config.nameserver_ip));
    if moves || successor.meta().deleting || !config.meta().has_finalizer(names::FINALIZER) {
        return;
    }
    adopt::<ServiceAccount>(names::NAMESERVER, successor, scope, plan);
    adopt::<ManagedService>(names::NAMESERVER, successor, scope, plan);
    adopt::<Deployment>(names::NAMESERVER, successor, scope, plan);
    adopt::<DisruptionBudget>(names::NAMESERVER, successor, scope, plan);
    adopt::<DnsRecords>(names::DNS_RECORDS, successor, scope, plan);
}

/// Leaves the child of another kind of parent alone, such as that of a ProxyGroup named `nameserver`.
fn adopt<T: Kinded>(name: &str, owner: &DnsConfig, scope: &Scope, plan: &mut Plan<NoEffect>) {
    let Some(child) = scope.child::<T>(name).filter(|it| it.meta().owner_uid != owner.meta().uid) else {
        return;
    };
    if child.meta().parent.as_ref().is_none_or(|parent| parent.kind() == ParentKind::DnsConfig) {
        plan.ensure_metadata(child, &manifests::metadata(name, owner, scope.namespace()));
    }
}

pub fn report(key: &ObjectKey, scope: &Scope, fault: &Fault) -> Plan<NoEffect> {
    let mut plan = Plan::default();
    let Some(config) = sole(scope).filter(|_| fault.rejected) else { return plan };
    if key.kind == Kind::DnsConfig {
        set_ready(config, "NameserverCreationFailed", &fault.message, scope, &mut plan);
    } else if key.kind == Kind::DisruptionBudget {
        plan.ensure_event(Event::warning(config, "DisruptionBudgetNotWritten", &fault.message));
    } else if key.kind == Kind::Deployment {
        plan.ensure_event(Event::warning(config, "CanaryNameserverNotWritten", &fault.message));
    } else {
        plan.ensure_event(Event::warning(config, "RecordsNotWritten", &fault.message));
    }
    plan
}

fn set_ready(
    config: &DnsConfig,
    reason: &'static str,
    message: &str,
    scope: &Scope,
    plan: &mut Plan<NoEffect>,
) {
    let ready = vec![condition(names::NAMESERVER_READY, reason == CREATED, reason, message)];
    let news = plan.set_conditions(scope, config, &[names::NAMESERVER_READY], ready);
    for new in news.into_iter().filter(|_| reason != CREATED && message != STARTING) {
        plan.event(Event::not_ready(config, &NotReady::failed(reason, new.message)));
    }
}

fn pinned_ip(spec: &Nameserver) -> Option<&str> {
    spec.service.as_ref()?.cluster_ip.as_deref().map(str::trim).filter(|ip| !ip.is_empty())
}

fn is_same_address(a: &str, b: &str) -> bool {
    a.parse::<std::net::IpAddr>().is_ok_and(|a| b.parse() == Ok(a))
}
