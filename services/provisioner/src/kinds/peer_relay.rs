//! PeerRelays.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use serde_json::json;
use tailspan_proto::{Kinded, ManagedService, PeerRelay, Problem};
use tailspan_reconcile::{Event, NotReady, Ref};
use tailspan_resources::{PeerRelayEndpoint, PeerRelayStatus, names};

use crate::lifecycle::ParentController;
use crate::model::{Effect, Lookup, Plan, RESOLVED, class};
use crate::programs::{RELAY_PORT, Relay};
use crate::status::{self, Readiness, Reasons};
use crate::workload::{Context, Hostname, Layout, Workload};

const READY: Reasons = Reasons {
    ready: "PeerRelayReady",
    pending: "PodsPending",
    invalid: "PeerRelayInvalid",
    no_tailnet: Some("TailnetUnavailable"),
};
const NO_ADDRESS: &str = "EndpointsPending";
const BAD_AWS: &str = "AWSConfigInvalid";
/// A cloud has usually made a load balancer by now.
const ADDRESS_PATIENCE: Duration = Duration::from_secs(300);
const LOOKUP_RETRY: Duration = Duration::from_secs(10);

impl ParentController for PeerRelay {
    const LAYOUT: Layout = Layout::Relay;

    fn admit<'w>(&'w self, cx: &'w Context, plan: &mut Plan) -> Result<Workload<'w>, NotReady> {
        let mut problems = self.errors.clone();
        problems.extend(class::annotation_problems("spec.service.annotations", &self.service_annotations));
        if !problems.is_empty() {
            let reason = if problems.iter().all(|it| it.field.starts_with("spec.aws")) {
                BAD_AWS
            } else {
                READY.invalid
            };
            return Err(NotReady::invalid(reason, Problem::join(&problems)));
        }
        let class = class::resolve(cx.scope, self.options.as_ref(), "")?;
        if class.static_endpoints().is_some() || class.metrics() || class.accepts_routes() {
            let message = "spec.proxyClass: only the class's statefulSet has an effect on a PeerRelay";
            plan.ensure_event(Event::warning(self, "CheckProxyClass", message));
        }
        let program = Relay {
            annotations: self.service_annotations.clone(),
            elastic_ips: self.elastic_ips.clone(),
            addresses: (0..self.replicas).map(|ordinal| addresses(cx, ordinal)).collect(),
        };
        let prefix = if self.hostname_prefix.is_empty() { &self.meta().name } else { &self.hostname_prefix };
        let workload = Workload::new(cx, self, class, Hostname::Prefix(prefix.clone()), Box::new(program));
        Ok(Workload { replicas: self.replicas, ..workload })
    }

    /// A relay offers nothing that an edit could take away.
    fn narrow(&self, _: &Context, _: &mut Plan) {}

    fn publish(&self, cx: &Context, workload: &Workload, plan: &mut Plan) -> Readiness {
        let of_replica = |ordinal: u32| {
            let (replica, port) = (ordinal.cast_signed(), RELAY_PORT.into());
            addresses(cx, ordinal).into_iter().map(move |ip| PeerRelayEndpoint {
                replica,
                address: ip.to_string(),
                port,
            })
        };
        let fields = PeerRelayStatus {
            conditions: Vec::new(),
            endpoints: (0..self.replicas).flat_map(of_replica).collect(),
        };
        status::set_fields(self, &self.status_json, &json!(fields), plan);
        Ok(format!("the relay is StatefulSet {}/{}", cx.scope.namespace(), workload.name))
    }

    /// A missing address is said first, as a Pod that runs is of no use without one.
    fn write_conditions(&self, cx: &Context, workload: &Workload, readiness: Readiness, plan: &mut Plan) {
        let unreachable = (0..self.replicas).find(|ordinal| addresses(cx, *ordinal).is_empty());
        let readiness = match unreachable {
            _ if status::is_under_way(plan) => return,
            Some(ordinal) if readiness.as_ref().err().is_none_or(NotReady::is_waiting) => {
                let service = format!("{}/{}", cx.scope.namespace(), workload.pod_name(ordinal));
                let message = format!(
                    "Service {service} has no public address yet; its Events say what its load balancer does"
                );
                let cause = NotReady::pending(NO_ADDRESS, message);
                plan.wait_for("the load balancer's address");
                if cx.scope.waited("an address", ADDRESS_PATIENCE) {
                    plan.report_not_ready(self, &cause);
                }
                Err(cause)
            }
            _ => readiness,
        };
        self.set_ready(cx, readiness, plan);
    }

    fn set_ready(&self, cx: &Context, readiness: Readiness, plan: &mut Plan) {
        let own = readiness
            .as_ref()
            .err()
            .map(|cause| cause.reason)
            .filter(|it| [NO_ADDRESS, BAD_AWS].contains(it));
        let mut ready = READY.condition::<Self>(readiness);
        ready.reason = own.map_or(ready.reason, str::to_owned);
        plan.set_conditions(cx.scope, self, &[], vec![ready]);
    }

    fn upkeep(cx: &Context, plan: &mut Plan) {
        for service in cx.children.services.iter().copied() {
            let Some(hostname) = hostname(service) else { continue };
            let interval = cx.settings.check_interval;
            let interval = if resolved(service).is_some() { interval } else { interval.min(LOOKUP_RETRY) };
            if cx.scope.every(&format!("look up {} {hostname}", service.meta().name), interval) {
                let held = service.meta().annotations.get(RESOLVED).cloned();
                plan.effect(Effect::Resolve(Lookup {
                    service: Ref::to(service),
                    hostname: hostname.to_owned(),
                    held,
                }));
            }
        }
    }
}

/// Where peers reach one replica, in order. While its load balancer's name does not resolve, the last ones stay.
fn addresses(cx: &Context, ordinal: u32) -> Vec<IpAddr> {
    let set = names::relay_name(&cx.parent.name);
    let Some(service) = cx.children.services.iter().find(|it| it.meta().name == format!("{set}-{ordinal}"))
    else {
        return Vec::new();
    };
    let mut addresses: Vec<IpAddr> = match (hostname(service), resolved(service)) {
        (None, _) => service.addresses.iter().filter_map(|it| it.ip.parse().ok()).collect(),
        (_, Some(found)) => found.split(',').filter_map(|ip| ip.parse().ok()).collect(),
        (Some(_), None) => {
            let told = cx.children.replica(&set, ordinal).live_config().relay_server_static_endpoints;
            told.iter().filter_map(|it| it.parse().ok()).map(|it: SocketAddr| it.ip()).collect()
        }
    };
    addresses.sort_by_key(ToString::to_string);
    addresses.dedup();
    addresses
}

/// The name of a load balancer that has no address.
fn hostname(service: &ManagedService) -> Option<&str> {
    let named = service.addresses.iter().map(|it| it.hostname.as_str()).find(|name| !name.is_empty());
    named.filter(|_| service.addresses.iter().all(|it| it.ip.is_empty()))
}

/// The addresses that its present name was found to have.
fn resolved(service: &ManagedService) -> Option<&str> {
    service.meta().annotations.get(RESOLVED)?.strip_prefix(hostname(service)?)?.strip_prefix('=')
}
