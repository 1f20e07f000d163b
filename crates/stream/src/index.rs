//! The index_keys by which objects are looked up, besides their names.

use tailspan_proto::{Kind, Object, OwningController, Parent, object::Value};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum IndexKey {
    /// Children, by what they were made for.
    Parent(Parent),
    /// Users' egress Services, and the Services and EndpointSlices made for them, by ProxyGroup.
    EgressGroup(String),
    /// EndpointSlices, by the name of their Service.
    Service(String),
    /// Pod refusals, by the name of their StatefulSet.
    StatefulSet(String),
    /// Claims, by each ProxyGroup that serves them.
    ServingGroup(String),
    /// Slices of users' Services, by the Service's namespace and name.
    Backend(String, String),
    /// Users' Services that have one.
    NodePort,
    /// Users' Services and Ingresses, by each of their finalizers.
    Finalizer(String),
}

pub fn index_keys(object: &Object) -> Vec<IndexKey> {
    let named = |term: fn(String) -> IndexKey, name: &str| (!name.is_empty()).then(|| term(name.to_owned()));
    let by_kind = match &object.value {
        Some(Value::Service(service)) if service.owning_controller() == OwningController::Egress => {
            [named(IndexKey::EgressGroup, &service.proxy_group), None]
        }
        Some(Value::ManagedService(service)) => [named(IndexKey::EgressGroup, &service.proxy_group), None],
        Some(Value::EndpointSlice(slice)) => {
            [named(IndexKey::EgressGroup, &slice.proxy_group), named(IndexKey::Service, &slice.service)]
        }
        Some(Value::PodRefusal(refusal)) => [named(IndexKey::StatefulSet, &refusal.stateful_set), None],
        Some(Value::Claim(claim)) => {
            let mut groups = claim.groups().map(|group| IndexKey::ServingGroup(group.to_owned()));
            [groups.next(), groups.next()]
        }
        Some(Value::Backend(service)) => {
            [service.ports.iter().any(|port| port.node_port != 0).then_some(IndexKey::NodePort), None]
        }
        Some(Value::BackendSlice(slice)) => {
            [Some(IndexKey::Backend(object.meta().namespace.clone(), slice.service.clone())), None]
        }
        _ => [None, None],
    };
    let meta = object.meta();
    let finalizers =
        meta.finalizers.iter().filter(|_| matches!(object.kind(), Kind::Service | Kind::Ingress));
    let by_meta = meta
        .parent
        .clone()
        .map(IndexKey::Parent)
        .into_iter()
        .chain(finalizers.cloned().map(IndexKey::Finalizer));
    by_kind.into_iter().flatten().chain(by_meta).collect()
}
