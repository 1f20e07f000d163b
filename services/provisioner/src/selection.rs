//! Selects the objects by which the provisioner finds its keys. Anything else of these kinds waits until a plan reads it.

use tailspan_proto::{Kind, Kinded};
use tailspan_reconcile::{IndexKey, Scope, Selector};
use tailspan_resources::{Managed, names};

use crate::kinds::gateway;
use crate::model::Settings;

/// The kinds of which most objects are other people's, or egress's.
pub const SELECTIVE: &[Kind] = &[
    Kind::Service,
    Kind::Backend,
    Kind::BackendSlice,
    Kind::Ingress,
    Kind::HttpRoute,
    Kind::TcpRoute,
    Kind::ReferenceGrant,
    Kind::ManagedService,
    Kind::EndpointSlice,
    Kind::EgressReport,
    Kind::Node,
    Kind::Namespace,
];

pub fn always(settings: &Settings) -> Vec<Selector> {
    let indexes = [
        (Kind::Service, IndexKey::NoEgressGroup),
        (Kind::Service, IndexKey::SubnetTarget),
        (Kind::Service, IndexKey::Finalizer(names::GROUP_SERVICE_FINALIZER.to_owned())),
        (Kind::ManagedService, IndexKey::NoEgressGroup),
        (Kind::Ingress, IndexKey::IngressClass(settings.ingress_class.clone())),
        (Kind::HttpRoute, IndexKey::RouteStatus),
        (Kind::TcpRoute, IndexKey::RouteStatus),
    ];
    let finalizers = Managed::of(Kind::Ingress).into_iter().flat_map(|ingress| ingress.finalizers);
    let held = finalizers.map(|finalizer| (Kind::Ingress, IndexKey::Finalizer((*finalizer).to_owned())));
    indexes.into_iter().chain(held).map(|(kind, index)| Selector::index(kind, &index)).collect()
}

/// The routes that name a Gateway of ours.
pub fn routes(scope: &Scope) -> Vec<Selector> {
    let gateways = gateway::served(scope)
        .map(|it| IndexKey::Gateway(it.meta().namespace.clone(), it.meta().name.clone()));
    gateways
        .flat_map(|index| [Kind::HttpRoute, Kind::TcpRoute].map(|kind| Selector::index(kind, &index)))
        .collect()
}
