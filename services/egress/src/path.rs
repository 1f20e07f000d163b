//! One Service's way through one group, and the upkeep of its EndpointSlices.

use std::time::Duration;

use serde_json::json;
use tailspan_proto::{
    EgressReport, Endpoint, EndpointSlice, Family, Kind, Kinded, ManagedService, ObjectKey, Parent, Pod,
    ProxyGroup, ServicePort, Target,
};
use tailspan_reconcile::{Reader, Scope, manifest::metadata_patch_json};

use crate::{
    Plan,
    children::{family_name, slice_body, slice_metadata, slice_name},
    endpoints::{self, Contents, Proxy, slice_port},
    entry::{Keys, same_target},
};

/// How long a new port waits for a slow proxy, before that proxy leaves the slice.
const LONGEST_LAG: Duration = Duration::from_secs(30);
/// How long a former target keeps getting traffic while no proxy has the new one.
const LONGEST_SWITCH: Duration = Duration::from_secs(30);

pub struct Path<'a> {
    pub parent: &'a Parent,
    pub child: &'a ManagedService,
    /// The ports that `child` has, or is about to get.
    pub ports: Vec<ServicePort>,
    pub proxies: Vec<Proxy<'a>>,
}

pub struct Slice {
    pub family: Family,
    pub contents: Contents,
}

/// Reads reports so that what they say of other Services does not wake the key.
pub fn reports<'s, 'a>(scope: &'s Scope<'a>, keys: Keys) -> Reader<'s, 'a, EgressReport> {
    scope.watching::<EgressReport>(move |a, b| {
        (&a.pod_ips, &a.shared_ports) != (&b.pod_ips, &b.shared_ports) || keys.differ(&a.entries, &b.entries)
    })
}

/// The group's Pods, with their reports on this Service. `targets` are those that count; with none, any does.
pub fn proxies<'a>(
    scope: &Scope<'a>,
    parent: &Parent,
    group: &str,
    key: Option<&str>,
    targets: &[&Option<Target>],
) -> Vec<Proxy<'a>> {
    let keys = Keys::of(parent);
    let candidates =
        key.map_or_else(|| vec![keys.spare.clone(), keys.usual.clone()], |key| vec![key.to_owned()]);
    let pods = scope.watching::<Pod>(|a, b| {
        let state = |pod: &Pod| (pod.meta().deleting, pod.can_serve(), pod.uses_iptables);
        a.ips != b.ips || state(a) != state(b)
    });
    let reports = reports(scope, keys);
    let proxy = |pod: &'a Pod| {
        let report = reports.child(&pod.meta().name);
        let entry = report.and_then(|report| candidates.iter().find_map(|key| report.entries.get(key)));
        let forwarded =
            entry.filter(|f| targets.is_empty() || targets.iter().any(|t| same_target(t, &f.target)));
        Proxy {
            pod,
            reported_ips: report.map_or(&[], |report| &report.pod_ips),
            forwarded,
            outdated: entry.filter(|_| forwarded.is_none()),
            shared_ports: report.map_or(&[], |report| &report.shared_ports),
        }
    };
    pods.by(tailspan_reconcile::IndexKey::Parent(Parent::group(group))).into_iter().map(proxy).collect()
}

impl Path<'_> {
    pub fn families(&self) -> impl Iterator<Item = Family> {
        self.child.cluster_ips.iter().map(|ip| Family::of(ip))
    }

    pub fn has_slice(&self, slice: &EndpointSlice) -> bool {
        self.families().any(|family| {
            slice.family() == family && slice.meta().name == slice_name(&self.child.meta().name, family)
        })
    }

    /// Plans the writes, and returns what the slices hold after them.
    pub fn maintain_slices(&self, plan: &mut Plan, scope: &Scope) -> Vec<Slice> {
        self.families()
            .map(|family| Slice { family, contents: self.maintain_slice(plan, scope, family) })
            .collect()
    }

    fn maintain_slice(&self, plan: &mut Plan, scope: &Scope, family: Family) -> Contents {
        let name = slice_name(&self.child.meta().name, family);
        let live = scope.child::<EndpointSlice>(&name);
        let live_ports = live.map_or(&[][..], |slice| &slice.ports);
        let live_endpoints = live.map_or(&[][..], |slice| &slice.endpoints);
        let switch_is_overdue = || scope.waited(&format!("the former target in {name}"), LONGEST_SWITCH);
        let candidates = endpoints::candidates(family, live_endpoints, &self.proxies, switch_is_overdue);
        let gives_up = || scope.waited(&format!("laggards in {name}"), LONGEST_LAG);
        let mut contents = endpoints::contents(family, &self.ports, live_ports, &candidates, gives_up);
        self.keep_old_names(&mut contents.ports);

        let metadata = slice_metadata(self.child, self.parent, family);
        let Some(live) = live else {
            let mut body = slice_body(&contents);
            (body["metadata"], body["addressType"]) = (metadata, json!(family_name(family)));
            plan.create_json::<EndpointSlice>(scope, body);
            return contents;
        };
        if !same_items(&live.ports, &contents.ports) || !same_items(&live.endpoints, &contents.endpoints) {
            self.confirm_losses(plan, scope, live, &contents);
            plan.patch(live, slice_body(&contents));
        }
        if let Some(patch) = metadata_patch_json(live.meta(), &metadata) {
            plan.patch(live, json!({ "metadata": patch }));
        }
        contents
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
    /// Its report cannot be: egress may not read Secrets.
    fn confirm_losses(&self, plan: &mut Plan, scope: &Scope, live: &EndpointSlice, next: &Contents) {
        let key = |kind, name: &str| ObjectKey::new(kind, scope.namespace(), name);
        if live.ports.iter().any(|port| !next.ports.contains(port)) {
            plan.confirm(scope, &self.parent.key());
        }
        for lost in live.endpoints.iter().filter(|endpoint| !next.endpoints.contains(endpoint)) {
            match self.proxies.iter().find(|proxy| proxy.pod.meta().uid == lost.hostname) {
                Some(proxy) if proxy.pod.meta().deleting => {}
                Some(proxy) => {
                    plan.confirm(scope, &self.parent.key());
                    plan.confirm(scope, &key(Kind::Pod, &proxy.pod.meta().name));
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
        let replicas = scope.untracked().get::<ProxyGroup>("", group).map_or(0, |group| group.replicas);
        (0..replicas).map(move |ordinal| format!("{group}-{ordinal}")).filter(move |name| {
            let pod = self.proxies.iter().map(|proxy| proxy.pod.meta()).find(|pod| pod.name == *name);
            !pod.is_some_and(|pod| endpoints.iter().any(|endpoint| endpoint.hostname == pod.uid))
        })
    }
}

fn same_items<T: PartialEq>(a: &[T], b: &[T]) -> bool {
    a.len() == b.len() && b.iter().all(|item| a.contains(item))
}
