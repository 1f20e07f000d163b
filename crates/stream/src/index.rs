//! The keys by which objects are looked up, besides their names.
//!
//! A consumer selects objects by these keys from a watcher that may be of another release. So an index never loses
//! an object that a release has listed in it, and [`INDEX_VERSION`] rises whenever one gains any.

use std::collections::BTreeSet;

use tailspan_proto::{
    Backend, BackendSlice, Claim, EgressReport, EndpointSlice, Ingress, Kind, Kinded, ManagedService, Object,
    Parent, Pod, PodRefusal, Route, Service, ServicePort, ServiceRole,
};
use tailspan_resources::policy;

pub const INDEX_VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum IndexKey {
    /// Children, by what they were made for.
    Parent(Parent),
    /// Users' egress Services, and the Services and EndpointSlices made for them, by ProxyGroup.
    EgressGroup(String),
    /// The users' Services and Tailspan's own that are not for egress through a ProxyGroup.
    NoEgressGroup,
    /// EndpointSlices, by the name of their Service.
    Service(String),
    /// Pod refusals, by the name of their StatefulSet.
    StatefulSet(String),
    /// Claims, by each ProxyGroup that serves them.
    ServingGroup(String),
    /// Slices of users' Services, by the Service's namespace and name.
    Backend(String, String),
    /// Users' Services and Tailspan's own that have a node port.
    NodePort,
    /// Users' Services, Ingresses and Gateways, by each of their finalizers.
    Finalizer(String),
    /// ProxyGroupPolicies and ReferenceGrants, by their namespace.
    Namespace(String),
    /// Routes, by the namespace and name of each Gateway that they name.
    Gateway(String, String),
    /// Routes whose status has an entry of Tailspan's.
    RouteStatus,
    /// Ingresses, by the class in their spec and in their annotation.
    IngressClass(String),
    /// Egress Services whose target is a name, and the reports of proxies that forward to one.
    NameTarget,
    /// Egress Services whose target is behind a subnet router.
    SubnetTarget,
    /// Proxies' Services that have the annotation or the finalizer of a DNS record.
    DnsRecord,
    /// Pods that run the Tailscale operator.
    TailscaleOperator,
}

pub fn index_keys(object: &Object) -> Vec<IndexKey> {
    let (meta, mut keys) = (object.meta(), Vec::new());
    let named = |key: fn(String) -> IndexKey, name: &str| (!name.is_empty()).then(|| key(name.to_owned()));
    let node_port =
        |ports: &[ServicePort]| ports.iter().any(|it| it.node_port != 0).then_some(IndexKey::NodePort);
    if let Some(service) = Service::from_object(object) {
        keys.push(match policy::is_the_provisioners(service) {
            true => IndexKey::NoEgressGroup,
            false => IndexKey::EgressGroup(service.proxy_group.clone()),
        });
        keys.extend(policy::target_name(&service.target).map(|_| IndexKey::NameTarget));
        keys.extend(policy::subnet_target(service).map(|_| IndexKey::SubnetTarget));
    } else if let Some(service) = ManagedService::from_object(object) {
        let (group, is_egress) = (&service.proxy_group, service.role() == ServiceRole::GroupEgress);
        keys.extend((is_egress || !group.is_empty()).then(|| IndexKey::EgressGroup(group.clone())));
        keys.extend((!is_egress).then_some(IndexKey::NoEgressGroup));
        keys.extend(node_port(&service.ports));
        keys.extend(policy::holds_a_dns_record(service).then_some(IndexKey::DnsRecord));
    } else if let Some(slice) = EndpointSlice::from_object(object) {
        keys.extend(named(IndexKey::EgressGroup, &slice.proxy_group));
        keys.extend(named(IndexKey::Service, &slice.service));
    } else if let Some(refusal) = PodRefusal::from_object(object) {
        keys.extend(named(IndexKey::StatefulSet, &refusal.stateful_set));
    } else if let Some(claim) = Claim::from_object(object) {
        keys.extend(claim.groups().map(|group| IndexKey::ServingGroup(group.to_owned())));
    } else if let Some(service) = Backend::from_object(object) {
        keys.extend(node_port(&service.ports));
    } else if let Some(slice) = BackendSlice::from_object(object) {
        keys.push(IndexKey::Backend(meta.namespace.clone(), slice.service.clone()));
    } else if let Some(ingress) = Ingress::from_object(object) {
        let classes = BTreeSet::from([&ingress.class_name, &ingress.legacy_class]);
        keys.extend(classes.into_iter().filter_map(|class| named(IndexKey::IngressClass, class)));
    } else if let Some(report) = EgressReport::from_object(object) {
        keys.extend(
            report
                .entries
                .values()
                .find_map(|it| policy::target_name(&it.target))
                .map(|_| IndexKey::NameTarget),
        );
    } else if let Some(pod) = Pod::from_object(object) {
        keys.extend(pod.runs_tailscale_operator.then_some(IndexKey::TailscaleOperator));
    } else if let Some(route) = Route::from_object(object) {
        let gateways = route.spec.parents.iter().map(|it| (it.namespace.clone(), it.name.clone()));
        keys.extend(
            BTreeSet::from_iter(gateways).into_iter().map(|(within, name)| IndexKey::Gateway(within, name)),
        );
        keys.extend((!object.conditions().is_empty()).then_some(IndexKey::RouteStatus));
    } else if matches!(object.kind(), Kind::ProxyGroupPolicy | Kind::ReferenceGrant) {
        keys.push(IndexKey::Namespace(meta.namespace.clone()));
    }
    keys.extend(meta.parent.clone().map(IndexKey::Parent));
    if matches!(object.kind(), Kind::Service | Kind::Ingress | Kind::Gateway) {
        keys.extend(meta.finalizers.iter().cloned().map(IndexKey::Finalizer));
    }
    keys
}
