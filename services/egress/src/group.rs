//! What one Service's plan reads of a group. A group has up to thousands of Services, so what its ConfigMap and
//! its reports say about the others must not wake the key.

use std::sync::Arc;

use tailspan_proto::{
    EgressConfig, EgressEntry, EgressReport, Family, ForwardedEntry, GroupType, Kind, Kinded, Parent, Pod,
    ProxyGroup, Target, is_true,
};
use tailspan_reconcile::{IndexKey, Projection, Scope, Selector};
use tailspan_resources::names;
use tailspan_resources::policy::can_serve;

use crate::entry::{Entries, Keys};

#[derive(Clone, Copy, PartialEq)]
pub struct Group {
    pub is_egress: bool,
    pub is_outbound_proxy: bool,
    pub replicas: u32,
    pub is_available: bool,
    pub deleting: bool,
}

pub fn get(scope: &Scope, name: &str) -> Option<Group> {
    let groups = scope.select(|group: &ProxyGroup| Group {
        is_egress: group.r#type() == GroupType::Egress,
        is_outbound_proxy: group.outbound_proxy,
        replicas: group.replicas,
        is_available: is_true(&group.conditions, names::GROUP_AVAILABLE),
        deleting: group.meta().deleting,
    });
    groups.get("", name)
}

/// Selects the group's Services with their children there, and the group's own objects.
pub fn selectors(scope: &Scope, name: &str) -> impl Iterator<Item = Selector> {
    let (members, own) = (IndexKey::EgressGroup(name.to_owned()), IndexKey::Parent(Parent::group(name)));
    let members =
        [Kind::Service, Kind::ManagedService, Kind::EndpointSlice].map(|it| Selector::index(it, &members));
    let own = [Kind::Pod, Kind::EgressReport, Kind::ManagedService].map(|kind| Selector::index(kind, &own));
    let config = Selector::object(Kind::EgressConfig, scope.namespace(), &names::egress_config_name(name));
    members.into_iter().chain(own).chain([config])
}

#[derive(PartialEq)]
pub struct Config<'a> {
    pub shared_ports: &'a [u32],
    pub entries: Entries<'a, EgressEntry>,
}

/// Selects what concerns the one Service that has these keys.
#[derive(Clone)]
pub struct ForService(pub Arc<Keys>);

impl<'a> Projection<'a, EgressConfig> for ForService {
    type Part = Config<'a>;

    fn project(&self, config: &'a EgressConfig) -> Config<'a> {
        Config { shared_ports: &config.shared_ports, entries: self.0.pick(&config.entries) }
    }
}

pub fn config<'a>(scope: &Scope<'a>, group: &str, service: &Parent) -> Option<Config<'a>> {
    scope.select::<EgressConfig, _>(ForService(Keys::of(service))).child(&names::egress_config_name(group))
}

#[derive(Clone, Copy, PartialEq)]
pub struct PodState<'a> {
    pub name: &'a str,
    pub uid: &'a str,
    pub ips: &'a [String],
    pub deleting: bool,
    pub can_serve: bool,
    pub is_crashing: bool,
    pub uses_iptables: bool,
    pub uses_nftables: bool,
    pub is_outbound_proxy: bool,
}

fn pod_state(pod: &Pod) -> PodState<'_> {
    PodState {
        name: &pod.meta().name,
        uid: &pod.meta().uid,
        ips: &pod.ips,
        deleting: pod.meta().deleting,
        can_serve: can_serve(pod),
        is_crashing: pod.trouble.starts_with("CrashLoopBackOff"),
        uses_iptables: pod.uses_iptables,
        uses_nftables: pod.uses_nftables,
        is_outbound_proxy: pod.meta().labels.contains_key(names::OUTBOUND_PROXY),
    }
}

pub fn pods<'a>(scope: &Scope<'a>, group: &str) -> Vec<PodState<'a>> {
    scope.select(pod_state).by(IndexKey::Parent(Parent::group(group)))
}

#[derive(PartialEq)]
pub struct Report<'a> {
    pub pod: &'a str,
    /// The addresses that the Pod had when it reported.
    pub pod_ips: &'a [String],
    pub device_ips: &'a [String],
    /// Match ports for which the proxy has several rules, so that they may lead to the wrong target.
    pub shared_ports: &'a [u32],
    pub entries: Entries<'a, ForwardedEntry>,
}

impl<'a> Projection<'a, EgressReport> for ForService {
    type Part = Report<'a>;

    fn project(&self, report: &'a EgressReport) -> Report<'a> {
        let EgressReport { pod_ips, device_ips, shared_ports, entries, .. } = report;
        Report { pod: &report.meta().name, pod_ips, device_ips, shared_ports, entries: self.0.pick(entries) }
    }
}

/// A group's Pods, and what they report about one Service.
pub struct Proxies<'a> {
    pub pods: Vec<PodState<'a>>,
    pub reports: Vec<Report<'a>>,
}

impl<'a> Proxies<'a> {
    pub fn read(scope: &Scope<'a>, group: &str, service: &Parent) -> Self {
        let reports = scope.select::<EgressReport, _>(ForService(Keys::of(service)));
        Self { pods: pods(scope, group), reports: reports.by(IndexKey::Parent(Parent::group(group))) }
    }

    pub fn among(pods: Vec<PodState<'a>>, reports: &[&'a EgressReport], keys: &Arc<Keys>) -> Self {
        let service = ForService(keys.clone());
        Self { pods, reports: reports.iter().map(|report| service.project(*report)).collect() }
    }

    pub fn report_of(&self, pod: &PodState) -> Option<&Report<'a>> {
        self.reports.iter().find(|report| report.pod == pod.name)
    }

    /// Whether some proxy has tailnet addresses, and none in `family`.
    pub fn lack(&self, family: Family) -> bool {
        self.reports.iter().any(|it| !it.device_ips.is_empty() && family.pick(it.device_ips).is_none())
    }

    /// A target of a family in which the proxies have no tailnet address would end them all.
    pub fn lacked_family(&self, target: &Option<Target>) -> Option<Family> {
        let family = Family::of(&target.as_ref()?.ip);
        (family != Family::Unspecified && self.lack(family)).then_some(family)
    }
}
