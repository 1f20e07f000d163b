//! The plan for one user's Service: its way into the group that it names, and the ways that it has left.

use std::collections::BTreeMap;

use serde_json::json;
use tailspan_proto::{
    Claimant, EgressConfig, EgressEntry, EgressReport, EndpointSlice, GroupType, Kinded, ManagedService,
    ObjectKey, Parent, Problem, ProxyGroup, Service, ServiceRole, is_true,
};
use tailspan_reconcile::{Event, Scope, Term, handover};
use tailspan_resources::names;

use crate::{
    Plan,
    children::{self, choose_cluster_ip, family_name, host, new_name},
    entry::{self, Keys},
    path::{self, Path},
    status::{self, Configured, Refusal, Routing},
};

struct Planning<'a> {
    scope: &'a Scope<'a>,
    cluster_domain: &'a str,
    parent: &'a Parent,
    service: Option<&'a Service>,
    /// Our ClusterIP Services, by group.
    children: BTreeMap<&'a str, Vec<&'a ManagedService>>,
    /// Our slices that no path has accounted for yet.
    stray_slices: Vec<&'a EndpointSlice>,
    plan: Plan,
}

pub fn plan(key: &ObjectKey, scope: &Scope, cluster_domain: &str) -> Plan {
    let Some(parent) = &Parent::from_key(key) else { return Plan::default() };
    let service = scope.get::<Service>(&key.namespace, &key.name);
    let mut children = BTreeMap::<_, Vec<_>>::new();
    for child in scope.children::<ManagedService>(parent) {
        if child.role() == ServiceRole::GroupEgress {
            children.entry(child.proxy_group.as_str()).or_default().push(child);
        }
    }
    let mut stray_slices = scope.children::<EndpointSlice>(parent);
    stray_slices.retain(|slice| !slice.proxy_group.is_empty());

    let mut planning =
        Planning { scope, cluster_domain, parent, service, children, stray_slices, plan: Plan::default() };
    match service.filter(|service| service.claimant() == Claimant::Egress) {
        Some(service) if service.meta().deleting => planning.release(service),
        Some(service) => planning.claim(service),
        None => drop(planning.tend_other_paths(None)),
    }
    planning.plan
}

impl<'a> Planning<'a> {
    fn claim(&mut self, service: &'a Service) {
        for warning in &service.warnings {
            self.plan.notice(Event::warning(service, "CheckAnnotation", warning.to_string()));
        }
        let verdict = self.validate(service);
        let in_group = self.children.get(service.proxy_group.as_str());
        let child = in_group.and_then(|children| choose_cluster_ip(Some(service), children));
        let child_name =
            child.map_or_else(|| new_name(service, &service.proxy_group), |c| c.meta().name.clone());

        if verdict.is_ok() {
            self.plan.set_finalizer(service, names::FINALIZER, true);
        }
        let destination = handover::destination(self.scope, service, &child_name);
        let exists = |name| self.scope.child::<ManagedService>(name).is_some();
        let external_name = host(destination, self.scope, self.cluster_domain);
        let is_ours_to_set = verdict.is_ok() || (service.r#type == "ExternalName" && exists(destination));
        if is_ours_to_set && service.external_name != external_name {
            self.plan.patch(service, json!({ "spec": { "externalName": external_name } }));
        }

        let (configured, routing) = match verdict {
            Ok(()) => {
                let (configured, routing) = self.configure(service, &child_name, child);
                (Ok(configured), routing)
            }
            Err(refusal) => (Err(refusal), child.map(|child| self.keep(child))),
        };
        let other_routing = self.tend_other_paths(Some(&child_name));
        let is_moving = destination != child_name;
        // A Service that is refused its new group still works through the old one.
        let routing = if configured.is_err() { routing.or(other_routing) } else { routing };
        status::write(&mut self.plan, self.scope, service, configured, routing, is_moving);
    }

    fn validate(&self, service: &Service) -> Result<(), Refusal> {
        if !service.errors.is_empty() {
            return Err(Refusal::Invalid(Problem::join(&service.errors)));
        }
        let invalid = |field, message| Err(Refusal::Invalid(Problem::new(field, message).to_string()));
        let name = &service.proxy_group;
        let Some(group) = group(self.scope, name) else { return Err(Refusal::NoGroup) };
        if group.r#type() != GroupType::Egress {
            return invalid(
                names::PROXY_GROUP,
                format!("ProxyGroup {name} is not of type egress; name one that is"),
            );
        }
        let reports = self.scope.watching::<EgressReport>(|a, b| a.device_ips != b.device_ips);
        match entry::lacked_family(service, &reports.by(Term::Parent(Parent::group(name)))).map(family_name) {
            Some(family) => invalid(
                names::TAILNET_IP,
                format!(
                    "the proxies of ProxyGroup {name} have no {family} tailnet address; use the target's other one"
                ),
            ),
            None => Ok(()),
        }
    }

    /// The group's ConfigMap and our entry in it. Only a change to that entry wakes the key.
    fn entry(
        &self,
        group: &str,
        child_name: &str,
        child: Option<&ManagedService>,
    ) -> Option<(&'a String, &'a EgressEntry)> {
        let keys = Keys::of(self.parent);
        let watched = keys.clone();
        let configs = self.scope.watching::<EgressConfig>(move |a, b| watched.differ(&a.entries, &b.entries));
        keys.find(configs.child(&names::egress_config_name(group))?, child_name, child)
    }

    fn configure(
        &mut self,
        service: &'a Service,
        name: &str,
        child: Option<&'a ManagedService>,
    ) -> (Configured, Option<Routing>) {
        let found = self.entry(&service.proxy_group, name, child);
        let Some((key, entry)) = found.filter(|(_, entry)| entry::is_current(entry, service)) else {
            return (self.why_no_entry(service, name, found), child.map(|child| self.keep(child)));
        };
        let ports = children::ports(service, entry, child);
        let manifest = children::cluster_ip(name, self.parent, &service.proxy_group, &ports, child.is_none());
        let routing = child.map(|child| {
            if child.ports != ports {
                self.plan.confirm(self.scope, &self.parent.key());
            }
            let proxies =
                path::proxies(self.scope, self.parent, &child.proxy_group, Some(key), &[&entry.target]);
            self.maintain(Path { parent: self.parent, child, ports, proxies })
        });
        // After the slices, so that a renamed port never lacks endpoints.
        let configured = match self.plan.ensure::<ManagedService>(self.scope, manifest) {
            Some(_) => Configured::Yes,
            None => Configured::Pending("its ClusterIP Service is being created".to_owned()),
        };
        (configured, routing)
    }

    fn why_no_entry(
        &self,
        service: &Service,
        child_name: &str,
        old: Option<(&String, &EgressEntry)>,
    ) -> Configured {
        let (group, keys) = (&service.proxy_group, Keys::of(self.parent));
        if let Some(hazard) = entry::iptables_hazard(service, old.map(|(_, entry)| entry))
            && entry::uses_iptables(self.scope, group) == Some(true)
        {
            let message = format!(
                "ProxyGroup {group} uses iptables, where {hazard} would end its proxies; name the target by its IPv4 \
                 address, or set the firewall mode to auto or nftables"
            );
            return Configured::Refused("UnsafeWithIptables", message);
        }
        let new =
            entry::draft(service, &host(child_name, self.scope, self.cluster_domain)).weight(&keys.usual);
        let old = old.map_or(0, |(key, entry)| entry.weight(key));
        let has_room = move |config: &EgressConfig| entry::has_room(config.weight, old, new);
        let name = names::egress_config_name(group);
        match self.scope.watching(move |a, b| has_room(a) != has_room(b)).child(&name) {
            None => {
                Configured::Pending(format!("ConfigMap {name} does not exist yet; see ProxyGroup {group}"))
            }
            Some(config) if has_room(config) => {
                Configured::Pending(format!("its entry in ConfigMap {name} is not written yet"))
            }
            Some(_) => Configured::Refused(
                "ProxyGroupFull",
                format!(
                    "ProxyGroup {group} is full: its ConfigMap has no room for these ports; use another group"
                ),
            ),
        }
    }

    /// Keeps the endpoints of a path right, and changes nothing else about it.
    fn keep(&mut self, child: &'a ManagedService) -> Routing {
        let found = self.entry(&child.proxy_group, &child.meta().name, Some(child));
        // The proxies may be ahead of our view of the ConfigMap, or the ConfigMap may be lost.
        let asked = self.service.filter(|service| service.errors.is_empty() && service.target.is_some());
        let targets: Vec<_> =
            found.iter().map(|(_, e)| &e.target).chain(asked.map(|service| &service.target)).collect();
        let key = found.map(|(key, _)| key.as_str());
        let proxies = path::proxies(self.scope, self.parent, &child.proxy_group, key, &targets);
        self.maintain(Path { parent: self.parent, child, ports: child.ports.clone(), proxies })
    }

    fn maintain(&mut self, path: Path) -> Routing {
        self.stray_slices.retain(|slice| !path.has_slice(slice));
        let slices = path.maintain_slices(&mut self.plan, self.scope);
        Routing::of(&path, &slices, group(self.scope, &path.child.proxy_group))
    }

    /// Keeps each path but `wanted` until the Service is done with it, and then removes it. Returns how the
    /// one in use is doing.
    fn tend_other_paths(&mut self, wanted: Option<&str>) -> Option<Routing> {
        let mut in_use = None;
        let others: Vec<_> = self
            .children
            .values()
            .flatten()
            .copied()
            .filter(|c| Some(c.meta().name.as_str()) != wanted)
            .collect();
        for child in others.into_iter().filter(|child| !child.meta().deleting) {
            let goes = match self.service {
                Some(service) => handover::is_superseded(self.scope, service, &child.meta().name),
                None => self.scope.may_remove_orphans(),
            };
            if goes {
                self.remove(child);
            } else {
                let routing = self.keep(child);
                in_use = in_use
                    .or(self.service.filter(|service| service.points_at(child.meta())).map(|_| routing));
            }
        }
        self.remove_stray_slices();
        in_use
    }

    fn remove<T: Kinded>(&mut self, child: &T) {
        if !child.meta().deleting {
            self.plan.confirm(self.scope, &self.parent.key());
            self.plan.delete(child);
        }
    }

    fn remove_stray_slices(&mut self) {
        for slice in std::mem::take(&mut self.stray_slices) {
            // The slice may have reached the view before its Service.
            let service = ObjectKey::new(ManagedService::KIND, self.scope.namespace(), &slice.service);
            if !slice.service.is_empty() && !self.scope.untracked().contains(&service) {
                self.plan.confirm(self.scope, &service);
            }
            self.remove(slice);
        }
    }

    /// The entry goes first, as it is recognized by the ClusterIP Service.
    fn release(&mut self, service: &'a Service) {
        let child = self
            .children
            .get(service.proxy_group.as_str())
            .and_then(|all| choose_cluster_ip(Some(service), all));
        let child_name =
            child.map_or_else(|| new_name(service, &service.proxy_group), |c| c.meta().name.clone());
        if self.entry(&service.proxy_group, &child_name, child).is_some() {
            return self.plan.wait_for("its entry to go");
        }
        self.tend_other_paths(None);
        if !self.plan.is_quiet() {
            return;
        }
        if handover::entrances(self.scope, service).is_empty() {
            self.plan.set_finalizer(service, names::FINALIZER, false);
        } else {
            self.plan.wait_for("its former proxy to go");
        }
    }
}

fn group<'a>(scope: &Scope<'a>, name: &str) -> Option<&'a ProxyGroup> {
    let state =
        |g: &ProxyGroup| (g.replicas, g.meta().deleting, is_true(&g.conditions, names::GROUP_AVAILABLE));
    scope.watching(move |a, b| state(a) != state(b)).get("", name).filter(|group| !group.meta().deleting)
}
