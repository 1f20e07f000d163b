//! A path is one Service's ClusterIP Service in one group, with the EndpointSlices that lead to the proxies.

use std::time::Duration;

use serde_json::json;
use tailspan_proto::{
    Endpoint, EndpointSlice, Family, Kind, Kinded, ManagedService, ObjectKey, Parent, ServicePort,
};
use tailspan_reconcile::{NoEffect, Plan, Scope};

use crate::children::{slice_manifest, slice_name};
use crate::endpoints::{self, Contents, Proxy, slice_port};
use crate::group;

/// How long a new port waits for a slow proxy, before that proxy leaves the slice.
const LONGEST_LAG: Duration = Duration::from_secs(30);
/// How long a former target keeps getting traffic while no proxy has the new one.
const LONGEST_SWITCH: Duration = Duration::from_secs(30);
/// How long a new slice waits for the first report. An empty one carries nothing, and would cost a second write.
const LONGEST_WITHOUT_SLICE: Duration = Duration::from_secs(2);

pub struct Path<'a> {
    pub parent: &'a Parent,
    pub child: &'a ManagedService,
    /// The ports that `child` has, or is about to get.
    pub ports: Vec<ServicePort>,
    pub proxies: Vec<Proxy<'a>>,
}

impl Path<'_> {
    fn families(&self) -> impl Iterator<Item = Family> {
        self.child.cluster_ips.iter().map(|ip| Family::of(ip))
    }

    pub fn has_slice(&self, slice: &EndpointSlice) -> bool {
        self.families().any(|family| {
            slice.family() == family && slice.meta().name == slice_name(&self.child.meta().name, family)
        })
    }

    /// Plans the writes, and returns what the slices hold after them.
    pub fn maintain_slices(&self, plan: &mut Plan<NoEffect>, scope: &Scope) -> Vec<Contents> {
        self.families().map(|family| self.maintain_slice(plan, scope, family)).collect()
    }

    fn maintain_slice(&self, plan: &mut Plan<NoEffect>, scope: &Scope, family: Family) -> Contents {
        let name = slice_name(&self.child.meta().name, family);
        let live = scope.child_of::<EndpointSlice>(self.parent, &name);
        let live_ports = live.map_or(&[][..], |slice| &slice.ports);
        let live_endpoints = live.map_or(&[][..], |slice| &slice.endpoints);
        let switch_is_overdue = || scope.waited(&format!("the former target in {name}"), LONGEST_SWITCH);
        let candidates = endpoints::candidates(family, live_endpoints, &self.proxies, switch_is_overdue);
        let gives_up = || scope.waited(&format!("laggards in {name}"), LONGEST_LAG);
        let mut contents = endpoints::contents(family, &self.ports, live_ports, &candidates, gives_up);
        self.keep_old_names(&mut contents.ports);

        let manifest =
            slice_manifest((self.child, self.parent), family, &contents.ports, &contents.endpoints);
        let Some(live) = live else {
            if !self.awaits_first_report()
                || scope.waited(&format!("a report for {name}"), LONGEST_WITHOUT_SLICE)
            {
                plan.create::<EndpointSlice>(scope, manifest);
            }
            return contents;
        };
        if !same_items(&live.ports, &contents.ports) || !same_items(&live.endpoints, &contents.endpoints) {
            self.confirm_losses(plan, scope, live, &contents);
            plan.patch(live, json!({ "ports": manifest.ports, "endpoints": manifest.endpoints }));
        }
        plan.ensure_metadata(live, &manifest.metadata);
        contents
    }

    fn awaits_first_report(&self) -> bool {
        self.proxies.iter().any(|proxy| proxy.pod.can_serve)
            && self.proxies.iter().all(|proxy| proxy.forwarded.is_none())
    }

    /// kube-proxy pairs a Service's ports with a slice's by name, and the two cannot change at once. So a
    /// renamed port has both names in the slice until the Service has followed.
    fn keep_old_names(&self, ports: &mut Vec<ServicePort>) {
        for old in self.child.ports.iter().map(slice_port) {
            let stays = ports.iter().any(|port| (&port.protocol, port.port) == (&old.protocol, old.port));
            if stays && self.ports.iter().all(|port| port.name != old.name) {
                ports.push(old);
            }
        }
    }

    /// Before traffic is taken away, the Service and the Pod are read directly, unless the Pod is terminating.
    /// The Pod's report is not, as egress may not read Secrets.
    fn confirm_losses(
        &self,
        plan: &mut Plan<NoEffect>,
        scope: &Scope,
        live: &EndpointSlice,
        next: &Contents,
    ) {
        let key = |kind, name: &str| ObjectKey::new(kind, scope.namespace(), name);
        if live.ports.iter().any(|port| !next.ports.contains(port)) {
            plan.confirm(scope, &self.parent.key());
        }
        for lost in live.endpoints.iter().filter(|endpoint| !next.endpoints.contains(endpoint)) {
            match self.proxies.iter().find(|proxy| proxy.pod.uid == lost.hostname) {
                Some(proxy) if proxy.pod.deleting => {}
                Some(proxy) => {
                    plan.confirm(scope, &self.parent.key());
                    plan.confirm(scope, &key(Kind::Pod, proxy.pod.name));
                }
                // A Pod that we have not heard of yet could have any name that no other endpoint has.
                None => self
                    .other_pod_names(scope, &next.endpoints)
                    .for_each(|name| plan.confirm(scope, &key(Kind::Pod, &name))),
            }
        }
    }

    fn other_pod_names(&self, scope: &Scope, endpoints: &[Endpoint]) -> impl Iterator<Item = String> {
        let group = &self.child.proxy_group;
        let replicas = group::get(scope, group).map_or(0, |group| group.replicas);
        (0..replicas).map(move |ordinal| format!("{group}-{ordinal}")).filter(move |name| {
            let pod = self.proxies.iter().map(|proxy| proxy.pod).find(|pod| pod.name == *name);
            !pod.is_some_and(|pod| endpoints.iter().any(|endpoint| endpoint.hostname == pod.uid))
        })
    }
}

fn same_items<T: PartialEq>(a: &[T], b: &[T]) -> bool {
    a.len() == b.len() && b.iter().all(|item| a.contains(item))
}
