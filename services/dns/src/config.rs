//! A DNSConfig: its nameserver's objects, its status and its finalizer.

use serde_json::json;
use tailspan_proto::{
    Condition, Deployment, DisruptionBudget, DnsConfig, DnsRecords, Kind, Kinded, ManagedService, ObjectKey,
    ParentKind, Pod, ServiceAccount,
};
use tailspan_reconcile::manifest::metadata_patch_json;
use tailspan_reconcile::{Event, Fault, Scope, condition};
use tailspan_resources::{DNSConfigSpec, Nameserver, names};

use crate::Plan;
use crate::manifests::{self, Settings};
use crate::refresh::is_nameserver;

const CREATED: &str = "NameserverCreated";
const UNAVAILABLE: &str = "NameserverUnavailable";
/// Every nameserver starts so, which deserves no Event.
const STARTING: &str = "no Pod of the nameserver is ready yet";

pub fn all<'a>(scope: &Scope<'a>) -> Vec<&'a DnsConfig> {
    scope.all()
}

/// The cluster's DNSConfig, if it has exactly one that is to stay.
pub fn sole<'a>(scope: &Scope<'a>) -> Option<&'a DnsConfig> {
    match all(scope)[..] {
        [config] if !config.meta().deleting => Some(config),
        _ => None,
    }
}

/// Records are added only while there is one whose objects were made. Its Pods need not run yet.
pub fn deployed<'a>(scope: &Scope<'a>) -> Option<&'a DnsConfig> {
    sole(scope).filter(|config| !config.nameserver_ip.is_empty())
}

/// The watcher passes on only specs that decode.
pub fn spec(config: &DnsConfig) -> Nameserver {
    serde_json::from_str::<DNSConfigSpec>(&config.spec_json).unwrap_or_default().nameserver
}

pub fn plan(name: &str, scope: &Scope, settings: &Settings) -> Plan {
    let mut plan = Plan::default();
    let (own, others): (Vec<_>, Vec<_>) =
        all(scope).into_iter().partition(|config| config.meta().name == name);
    let [config] = own[..] else { return plan };
    if config.meta().deleting {
        if let [heir] = others[..] {
            hand_over(config, heir, scope, &mut plan);
        }
        plan.set_finalizer(config, names::FINALIZER, false);
        return plan;
    }
    plan.set_finalizer(config, names::FINALIZER, true);
    if let [other, ..] = others[..] {
        let message = format!("a cluster has one nameserver; delete this DNSConfig or {}", other.meta().name);
        set_ready(
            config,
            condition(names::NAMESERVER_READY, false, "MultipleDNSConfigsPresent", message),
            scope,
            &mut plan,
        );
    } else {
        deploy(config, scope, settings, &mut plan);
    }
    plan
}

fn deploy(config: &DnsConfig, scope: &Scope, settings: &Settings, plan: &mut Plan) {
    let (spec, namespace) = (spec(config), scope.namespace());
    let metadata = manifests::metadata(names::NAMESERVER, config, namespace);
    // Cluster DNS has a copy of the address, so a Service that was deleted gets the same one again.
    let pinned = pinned_ip(&spec);
    let address = pinned.or(Some(config.nameserver_ip.as_str())).filter(|ip| !ip.is_empty());
    let address = address.filter(|_| scope.child::<ManagedService>(names::NAMESERVER).is_none());
    let template = manifests::template(&spec, settings, scope.child(names::NAMESERVER));

    plan.ensure_json::<ServiceAccount>(scope, json!({ "metadata": metadata }));
    let service = plan.ensure_json::<ManagedService>(scope, manifests::service(&metadata, address));
    let deployment = plan.ensure_json::<Deployment>(scope, manifests::deployment(&metadata, &spec, template));
    let records = scope.watching::<DnsRecords>(|old, new| old.meta().owner_uid != new.meta().owner_uid);
    let records = records.child(names::DNS_RECORDS);
    adopt(records, config, scope, plan);

    let (Some(ip), Some(deployment), Some(_)) =
        (service.and_then(|service| service.cluster_ips.first()), deployment, records)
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
    let ready = match outage(&spec, deployment, scope) {
        None => condition(names::NAMESERVER_READY, true, CREATED, CREATED),
        Some(cause) => {
            plan.wait_for("the nameserver's Pods");
            condition(names::NAMESERVER_READY, false, UNAVAILABLE, cause)
        }
    };
    set_ready(config, ready, scope, plan);
}

/// Why no Pod answers, if none does.
fn outage(spec: &Nameserver, deployment: &Deployment, scope: &Scope) -> Option<String> {
    if spec.replicas == Some(0) {
        return Some("spec.nameserver.replicas is 0, so nothing answers; raise it".to_owned());
    }
    if deployment.ready_replicas > 0 {
        return None;
    }
    if !deployment.replica_failure.is_empty() {
        // Each attempt has another Pod's name in it.
        let cause = deployment.replica_failure.split_once("is forbidden: ").map(|(_, cause)| cause);
        return Some(format!("its Pods are refused: {}", cause.unwrap_or(&deployment.replica_failure)));
    }
    let pods = scope.watching::<Pod>(|old, new| is_nameserver(old) || is_nameserver(new)).all();
    let troubled = pods.into_iter().find(|pod| is_nameserver(pod) && !pod.trouble.is_empty());
    Some(troubled.map_or_else(
        || STARTING.to_owned(),
        |pod| format!("Pod {} does not run: {}", pod.meta().name, pod.trouble),
    ))
}

/// Keeps the nameserver and its address from garbage collection, unless the heir asks for another address.
fn hand_over(config: &DnsConfig, heir: &DnsConfig, scope: &Scope, plan: &mut Plan) {
    let moves = pinned_ip(&spec(heir)).is_some_and(|pinned| !is_same_address(pinned, &config.nameserver_ip));
    if moves || heir.meta().deleting || !config.meta().has_finalizer(names::FINALIZER) {
        return;
    }
    adopt(scope.child::<ServiceAccount>(names::NAMESERVER), heir, scope, plan);
    adopt(scope.child::<ManagedService>(names::NAMESERVER), heir, scope, plan);
    adopt(scope.child::<Deployment>(names::NAMESERVER), heir, scope, plan);
    adopt(scope.child::<DisruptionBudget>(names::NAMESERVER), heir, scope, plan);
    adopt(scope.child::<DnsRecords>(names::DNS_RECORDS), heir, scope, plan);
}

/// Leaves the child of another kind of parent alone, such as that of a ProxyGroup named `nameserver`.
fn adopt<T: Kinded>(child: Option<&T>, owner: &DnsConfig, scope: &Scope, plan: &mut Plan) {
    let Some(child) = child.filter(|child| child.meta().owner_uid != owner.meta().uid) else { return };
    if child.meta().parent.as_ref().is_some_and(|parent| parent.kind() != ParentKind::DnsConfig) {
        return;
    }
    let wanted = manifests::metadata(&child.meta().name, owner, scope.namespace());
    if let Some(patch) = metadata_patch_json(child.meta(), &wanted) {
        plan.patch(child, json!({ "metadata": patch }));
    }
}

pub fn report(key: &ObjectKey, scope: &Scope, fault: &Fault) -> Plan {
    let mut plan = Plan::default();
    match sole(scope).filter(|_| fault.rejected) {
        Some(config) if key.kind == Kind::DnsConfig => {
            let failed =
                condition(names::NAMESERVER_READY, false, "NameserverCreationFailed", &fault.message);
            set_ready(config, failed, scope, &mut plan);
        }
        Some(config) if key.kind == Kind::DisruptionBudget => {
            plan.ensure_event(Event::warning(config, "DisruptionBudgetNotWritten", &fault.message));
        }
        Some(config) => plan.ensure_event(Event::warning(config, "RecordsNotWritten", &fault.message)),
        None => {}
    }
    plan
}

fn set_ready(config: &DnsConfig, ready: Condition, scope: &Scope, plan: &mut Plan) {
    let new =
        plan.set_conditions(scope, (config, &config.conditions), &[names::NAMESERVER_READY], vec![ready]);
    for failure in
        new.into_iter().filter(|condition| condition.status == "False" && condition.message != STARTING)
    {
        plan.event(Event::warning(config, &failure.reason, failure.message));
    }
}

fn pinned_ip(spec: &Nameserver) -> Option<&str> {
    spec.service.as_ref()?.cluster_ip.as_deref().map(str::trim).filter(|ip| !ip.is_empty())
}

fn is_same_address(a: &str, b: &str) -> bool {
    a.parse::<std::net::IpAddr>().is_ok_and(|a| b.parse() == Ok(a))
}
