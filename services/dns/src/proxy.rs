//! A proxy's Service, which is what a record belongs to, and the name that its parent asks for.

use std::collections::BTreeSet;

use serde_json::json;
use tailspan_proto::{
    EndpointSlice, Family, Ingress, Kinded, ManagedService, Parent, ParentKind, Service, ServiceRole,
};
use tailspan_reconcile::{IndexKey, NoEffect, Plan, Scope, Selection};
use tailspan_resources::{names, policy};

use crate::zones::canonical;

/// On a proxy's Service whose parent is gone for good.
pub(crate) const ORPHANED: &str = "tailspan.io/dns-orphaned";

/// What a Service or an Ingress asks of DNS.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Request<'a> {
    Name(&'a str),
    NoName,
    /// A Service that is invalid, or an Ingress whose proxy is down, keeps the name that it has.
    SameName,
    Terminating,
}

fn of_service(service: &Service) -> Request<'_> {
    match policy::target_name(&service.target) {
        _ if service.meta().deleting => Request::Terminating,
        _ if !service.errors.is_empty() => Request::SameName,
        Some(name) => Request::Name(name),
        None => Request::NoName,
    }
}

fn of_ingress(ingress: &Ingress) -> Request<'_> {
    match ingress.addresses.first() {
        _ if ingress.meta().deleting => Request::Terminating,
        Some(address) if !address.hostname.is_empty() => Request::Name(&address.hostname),
        _ => Request::SameName,
    }
}

/// Reads the requests of proxies' parents.
pub(crate) struct Requests<'s, 'a> {
    pub services: Selection<'s, 'a, Service, fn(&Service) -> Request>,
    pub ingresses: Selection<'s, 'a, Ingress, fn(&Ingress) -> Request>,
}

impl<'s, 'a> Requests<'s, 'a> {
    pub fn new(scope: &'s Scope<'a>) -> Self {
        Self { services: scope.select(of_service), ingresses: scope.select(of_ingress) }
    }

    /// `None` if the proxy has no parent. A proxy that is terminating counts as a parent that is.
    pub fn of(&self, proxy: &Proxy) -> Option<Request<'a>> {
        let Parent { namespace, name, .. } = proxy.parent;
        match proxy.parent.kind() == ParentKind::Ingress {
            _ if proxy.service.meta().deleting => Some(Request::Terminating),
            true => self.ingresses.get(namespace, name),
            false => self.services.get(namespace, name),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Proxy<'a> {
    pub service: &'a ManagedService,
    pub parent: &'a Parent,
}

impl<'a> Proxy<'a> {
    /// `None` for a Service that can have no record.
    pub fn of(service: &'a ManagedService) -> Option<Self> {
        let parent = service.meta().parent.as_ref()?;
        let leads_to_a_proxy = matches!(service.role(), ServiceRole::Headless | ServiceRole::GroupEgress);
        let has_a_name = matches!(parent.kind(), ParentKind::Service | ParentKind::Ingress);
        (leads_to_a_proxy && has_a_name).then_some(Self { service, parent })
    }

    /// The name whose record is this proxy's to remove.
    pub fn held_name(&self) -> Option<String> {
        self.service.meta().annotations.get(names::MAGIC_DNS_NAME).map(|name| canonical(name))
    }

    pub(crate) fn holds_anything(&self) -> bool {
        policy::holds_a_dns_record(self.service)
    }

    /// The name that should lead to this proxy.
    pub(crate) fn wanted_name(&self, request: Option<Request>) -> Option<String> {
        match request {
            Some(Request::Name(name)) => Some(canonical(name)).filter(|name| !name.is_empty()),
            Some(Request::NoName | Request::Terminating) => None,
            None if self.service.meta().annotations.contains_key(ORPHANED) => None,
            Some(Request::SameName) | None => self.held_name(),
        }
    }

    /// Of several proxies for one name, the least wins: the one in use, then the oldest.
    pub(crate) fn rank(&self, scope: &Scope) -> (bool, i64, &'a str) {
        let (meta, Parent { namespace, name, .. }) = (self.service.meta(), self.parent);
        let in_use = self.parent.kind() == ParentKind::Ingress
            || scope.get::<Service>(namespace, name).is_some_and(|service| service.points_at(meta));
        (!in_use, meta.created, &meta.name)
    }

    /// Where the slices with its addresses are. A group's Pods are reached only through the Service, which maps
    /// the ports, so their slices do not count.
    pub fn slices(&self) -> Option<IndexKey> {
        (self.service.role() == ServiceRole::Headless)
            .then(|| IndexKey::Service(self.service.meta().name.clone()))
    }

    /// Sorted, and each once. A headless Service has only those of its `slices`.
    pub fn addresses(&self, slices: &[&EndpointSlice], family: Family) -> Vec<String> {
        let endpoints =
            slices.iter().filter(|slice| slice.family() == family).flat_map(|slice| &slice.endpoints);
        let ready = endpoints.filter(|endpoint| endpoint.ready).flat_map(|endpoint| &endpoint.addresses);
        let found = BTreeSet::from_iter(ready.chain(&self.service.cluster_ips));
        found.into_iter().filter(|address| Family::of(address) == family).cloned().collect()
    }

    /// Makes the Service hold `name`, or none, by its annotation and finalizer.
    pub(crate) fn hold(&self, name: Option<&str>, plan: &mut Plan<NoEffect>) {
        let annotations = &self.service.meta().annotations;
        if annotations.get(names::MAGIC_DNS_NAME).map(String::as_str) != name {
            let changed = json!({ names::MAGIC_DNS_NAME: name, ORPHANED: null });
            plan.patch(self.service, json!({ "metadata": { "annotations": changed } }));
        }
        plan.set_finalizer(self.service, names::DNS_FINALIZER, name.is_some());
    }
}
