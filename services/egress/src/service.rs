//! The plan for one user's Service: its way into the group that it names, and the ways that it has left.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tailspan_children::handover;
use tailspan_proto::{
    EgressEntry, EgressReport, EndpointSlice, GroupType, Kinded, ManagedService, ObjectKey, OwningController,
    Parent, Problem, ProxyGroup, Service, ServiceRole, Target, is_true,
};
use tailspan_reconcile::{Event, IndexKey, Scope};
use tailspan_resources::names;

use crate::{
    Plan,
    children::{self, choose_cluster_ip, family_name, host},
    entry,
    families::Families,
    path::{self, Path},
    standing::{self, Standing},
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
    match service.filter(|service| service.owning_controller() == OwningController::Egress) {
        Some(service) if service.meta().deleting => planning.release(service),
        Some(service) => planning.claim(service),
        None => drop(planning.tend_other_paths(None)),
    }
    planning.plan
}

impl<'a> Planning<'a> {
    fn claim(&mut self, service: &'a Service) {
        for warning in &service.warnings {
            self.plan.ensure_event(Event::warning(service, "CheckAnnotation", warning.to_string()));
        }
        let verdict = self.validate(service);
        let (held_name, held) = self.cluster_ip(service);
        // They still lead to the proxies, and their Service comes back under the same name.
        self.stray_slices.retain(|slice| held.is_some() || slice.service != held_name);

        let (child_name, configured, routing) = match verdict {
            Ok(()) => {
                self.plan.set_finalizer(service, names::FINALIZER, true);
                let (name, configured, routing) = self.configure(service, held_name, held);
                (name, Ok(configured), routing)
            }
            Err(refusal) => {
                self.point(service, &held_name, false);
                (held_name, Err(refusal), held.map(|child| self.keep(child, None)))
            }
        };
        let other_routing = self.tend_other_paths(Some(&child_name));
        let is_moving = handover::destination(self.scope, service, &child_name) != child_name;
        // A Service that is refused its new group still works through the old one.
        let routing = routing.or_else(|| match &configured {
            Ok(configured) => Routing::without_path(group(self.scope, &service.proxy_group), configured),
            Err(_) => other_routing,
        });
        status::write(&mut self.plan, self.scope, service, configured, routing, is_moving);
    }

    /// The ClusterIP Service in the group that the Service names: its name, and itself if it exists.
    fn cluster_ip(&self, service: &Service) -> (String, Option<&'a ManagedService>) {
        let in_group = self.children.get(service.proxy_group.as_str());
        let child = in_group.and_then(|children| choose_cluster_ip(Some(service), children));
        (children::name(self.scope, self.parent, service, child), child)
    }

    /// Sets `externalName`, to the child `wanted` as soon as that breaks nothing.
    fn point(&mut self, service: &Service, wanted: &str, is_valid: bool) {
        let destination = handover::destination(self.scope, service, wanted);
        let exists = |name| self.scope.child::<ManagedService>(name).is_some();
        let external_name = host(destination, self.scope, self.cluster_domain);
        let is_ours_to_set = is_valid || (service.r#type == "ExternalName" && exists(destination));
        if is_ours_to_set && service.external_name != external_name {
            self.plan.patch(service, json!({ "spec": { "externalName": external_name } }));
        } else if let Ok(entries) = serde_json::from_str::<Value>(&service.released_fields_json) {
            // In a write of its own, as any write takes hold of the fields that it changes.
            self.plan.patch(service, json!({ "metadata": { "managedFields": entries } }));
        }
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
        match entry::lacked_family(service, &reports.by(IndexKey::Parent(Parent::group(name))))
            .map(family_name)
        {
            Some(family) => invalid(
                names::TAILNET_IP,
                format!(
                    "the proxies of ProxyGroup {name} have no {family} tailnet address; use the target's other one"
                ),
            ),
            None => Ok(()),
        }
    }

    /// Returns first the name of the ClusterIP Service that the Service should use in the end.
    fn configure(
        &mut self,
        service: &'a Service,
        name: String,
        held: Option<&'a ManagedService>,
    ) -> (String, Configured, Option<Routing>) {
        let host = host(&name, self.scope, self.cluster_domain);
        let (configured, target, broken) =
            match standing::of(self.scope, self.parent, service, (&name, held), &host) {
                Standing::Current(key, entry) => return self.route(service, name, held, (key, entry)),
                Standing::Changing(configured, target) => (configured, Some(target), None),
                Standing::Refused(reason, message) => (Configured::Refused(reason, message), None, None),
                Standing::SharesAPort(why) => {
                    (Configured::Pending(why.clone()), None, Some(Routing::broken(why)))
                }
            };
        self.point(service, &name, true);
        let routing = held.map(|child| self.keep(child, target.as_ref()));
        (name, configured, broken.or(routing))
    }

    /// As [`Self::configure`], for a Service whose entry is current.
    fn route(
        &mut self,
        service: &'a Service,
        held_name: String,
        held: Option<&'a ManagedService>,
        (key, entry): (&str, &EgressEntry),
    ) -> (String, Configured, Option<Routing>) {
        let group = service.proxy_group.as_str();
        let proxies = path::proxies(self.scope, self.parent, group, Some(key), &[&entry.target]);
        let families = Families::of(entry.target.as_ref(), &proxies);
        let replacement = held.and_then(|held| families.replacement(held));
        let name = replacement.map_or(held_name, |family| children::replacement_name(service, family));
        let child = self.children.get(group).into_iter().flatten().copied().find(|c| c.meta().name == name);
        self.point(service, &name, true);

        let ports = children::ports(service, entry, child);
        let mut manifest = children::cluster_ip(&name, self.parent, group, &ports);
        families.apply(&mut manifest, self.scope.child(&name), replacement.is_some());
        let routing = child.map(|child| {
            if child.ports != ports || manifest["spec"]["clusterIPs"].is_array() {
                self.plan.confirm(self.scope, &self.parent.key());
            }
            self.maintain(Path { parent: self.parent, child, ports, proxies })
        });
        // After the slices, so that a renamed port never lacks endpoints.
        let configured = match self.plan.ensure_json::<ManagedService>(self.scope, manifest) {
            Some(_) => Configured::Yes,
            None => Configured::Pending("its ClusterIP Service is being created".to_owned()),
        };
        (name, configured, routing)
    }

    /// Keeps the endpoints of a path right, and changes nothing else about it. Given the `next` target of its
    /// entry, any other is a former one.
    fn keep(&mut self, child: &'a ManagedService, next: Option<&Option<Target>>) -> Routing {
        let found =
            standing::find(self.scope, self.parent, &child.proxy_group, (&child.meta().name, Some(child)));
        // The proxies may be ahead of our view of the ConfigMap, or the ConfigMap may be lost.
        let asked = self.service.filter(|service| service.errors.is_empty() && service.target.is_some());
        let targets: Vec<_> = match next {
            Some(next) => vec![next],
            None => {
                found.iter().map(|(_, e)| &e.target).chain(asked.map(|service| &service.target)).collect()
            }
        };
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
                let routing = self.keep(child, None);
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
        let (child_name, child) = self.cluster_ip(service);
        if standing::find(self.scope, self.parent, &service.proxy_group, (&child_name, child)).is_some() {
            return self.plan.wait_for("its entry to go");
        }
        self.tend_other_paths(None);
        if !self.plan.is_quiet() {
            return;
        }
        if handover::external_name_targets(self.scope, service).is_empty() {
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
