//! A proxy's Service, which is what a record belongs to.

use std::collections::BTreeSet;

use serde_json::json;
use tailspan_proto::{
    EndpointSlice, Family, Ingress, Kinded, ManagedService, Parent, ParentKind, Service, ServiceRole,
};
use tailspan_reconcile::{IndexKey, Scope, View};
use tailspan_resources::names;

use crate::Plan;
use crate::zones::canonical;

/// On a proxy's Service whose parent is gone for good.
pub(crate) const ORPHANED: &str = "tailspan.io/dns-orphaned";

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
        let meta = self.service.meta();
        meta.annotations.contains_key(names::MAGIC_DNS_NAME) || meta.has_finalizer(names::DNS_FINALIZER)
    }

    /// The Service or its parent is terminating, which nothing can undo.
    pub(crate) fn is_ending(&self, view: &View) -> bool {
        self.service.meta().deleting
            || view.object(&self.parent.key()).is_some_and(|parent| parent.meta().deleting)
    }

    /// The name that should lead to this proxy.
    pub fn wanted_name(&self, view: &View) -> Option<String> {
        let (meta, Parent { namespace, name, .. }) = (self.service.meta(), self.parent);
        if self.is_ending(view) {
            return None;
        }
        let asked = match self.parent.kind() {
            ParentKind::Ingress => match view.get(namespace, name).map(ingress_name) {
                // Its status has no hostname while its proxy is down.
                Some("") => return self.held_name(),
                asked => asked,
            },
            _ => match view.get::<Service>(namespace, name) {
                Some(service) if !service.errors.is_empty() => return self.held_name(),
                service => service.map(service_name),
            },
        };
        match asked {
            Some(name) => Some(canonical(name)).filter(|name| !name.is_empty()),
            None => self.held_name().filter(|_| !meta.annotations.contains_key(ORPHANED)),
        }
    }

    /// Of several proxies for one name, the least wins: the one in use, then the oldest.
    pub fn rank(&self, view: &View) -> (bool, i64, &'a str) {
        let meta = self.service.meta();
        let in_use = self.parent.kind() == ParentKind::Ingress
            || view
                .get::<Service>(&self.parent.namespace, &self.parent.name)
                .is_some_and(|s| s.points_at(meta));
        (!in_use, meta.created, &meta.name)
    }

    pub fn slices(&self, view: &'a View) -> impl Iterator<Item = &'a EndpointSlice> + use<'a> {
        view.by(IndexKey::Service(self.service.meta().name.clone()))
    }

    /// Sorted, and each once. A group's Pods are reached only through the Service, which maps the ports.
    pub fn addresses(&self, view: &'a View, family: Family) -> Vec<String> {
        let found: BTreeSet<&String> = if self.service.role() == ServiceRole::GroupEgress {
            self.service.cluster_ips.iter().collect()
        } else {
            let endpoints =
                self.slices(view).filter(|slice| slice.family() == family).flat_map(|s| &s.endpoints);
            endpoints.filter(|endpoint| endpoint.ready).flat_map(|endpoint| &endpoint.addresses).collect()
        };
        found.into_iter().filter(|address| Family::of(address) == family).cloned().collect()
    }

    /// Makes the Service hold `name`, or none, by its annotation and finalizer.
    pub(crate) fn hold(&self, name: Option<&str>, plan: &mut Plan) {
        let annotations = &self.service.meta().annotations;
        if annotations.get(names::MAGIC_DNS_NAME).map(String::as_str) != name {
            let changed = json!({ names::MAGIC_DNS_NAME: name, ORPHANED: null });
            plan.patch(self.service, json!({ "metadata": { "annotations": changed } }));
        }
        plan.set_finalizer(self.service, names::DNS_FINALIZER, name.is_some());
    }

    /// Wakes the key when the parent comes, goes or asks for another name.
    pub(crate) fn watch_parent(&self, scope: &Scope) {
        let Parent { namespace, name, .. } = self.parent;
        match self.parent.kind() {
            ParentKind::Ingress => drop(scope.watching(ingress_differs).get(namespace, name)),
            _ => drop(scope.watching(service_differs).get(namespace, name)),
        }
    }
}

fn ingress_name(ingress: &Ingress) -> &str {
    ingress.addresses.first().map_or("", |address| &address.hostname)
}

fn service_name(service: &Service) -> &str {
    service.target.as_ref().map_or("", |target| &target.fqdn)
}

pub(crate) fn ingress_differs(old: &Ingress, new: &Ingress) -> bool {
    ingress_name(old) != ingress_name(new) || old.meta().deleting != new.meta().deleting
}

pub(crate) fn service_differs(old: &Service, new: &Service) -> bool {
    let state = |service: &Service| (service.errors.is_empty(), service.meta().deleting);
    service_name(old) != service_name(new) || state(old) != state(new)
}
