//! The plan for one user's Service: its path through the group that it names, and the paths that it has left.

use serde_json::{Value, json};
use tailspan_children::handover;
use tailspan_children::tenancy::Policies;
use tailspan_proto::{
    EndpointSlice, Kinded, ManagedService, ObjectKey, Parent, Problem, Service, ServiceRole, Target,
};
use tailspan_reconcile::{Event, NoEffect, NotReady, Plan, Scope};
use tailspan_resources::{OwningController, names};

use crate::children::{self, ClusterIp, family_name, host};
use crate::denial::{self, Denial};
use crate::endpoints;
use crate::entry::{self, Keyed};
use crate::families::Families;
use crate::group::{self, Proxies};
use crate::path::Path;
use crate::progress::{self, Progress};
use crate::status::{self, Routing};

struct Planning<'a> {
    scope: &'a Scope<'a>,
    cluster_domain: &'a str,
    parent: &'a Parent,
    service: Option<&'a Service>,
    /// The Service's ClusterIP Services, in all groups.
    children: Vec<&'a ManagedService>,
    /// The Service's slices that no path has accounted for yet.
    stray_slices: Vec<&'a EndpointSlice>,
    plan: Plan<NoEffect>,
}

/// The name of the ClusterIP Service that a Service should use in the end, why it is not configured if it is
/// not, and how its path is doing if it has one.
type Outcome = (String, Result<(), NotReady>, Option<Routing>);

/// Any other Service is the provisioner's to write to.
pub fn is_ours(service: &Service) -> bool {
    OwningController::of_service(service) == OwningController::Egress
}

pub fn plan(key: &ObjectKey, scope: &Scope, cluster_domain: &str) -> Plan<NoEffect> {
    let Some(parent) = &Parent::from_key(key) else { return Plan::default() };
    let service = scope.get::<Service>(&key.namespace, &key.name);
    let mut children = scope.children::<ManagedService>(parent);
    children.retain(|child| child.role() == ServiceRole::GroupEgress);
    let mut stray_slices = scope.children::<EndpointSlice>(parent);
    stray_slices.retain(|slice| !slice.proxy_group.is_empty());

    let mut planning =
        Planning { scope, cluster_domain, parent, service, children, stray_slices, plan: Plan::default() };
    match service.filter(|service| is_ours(service)) {
        Some(service) if service.meta().deleting => planning.finalize(service),
        Some(service) => planning.reconcile_service(service),
        None => drop(planning.drain_old_paths(None)),
    }
    planning.plan
}

impl<'a> Planning<'a> {
    fn reconcile_service(&mut self, service: &'a Service) {
        for warning in &service.warnings {
            self.plan.ensure_event(Event::warning(service, "CheckAnnotation", warning.to_string()));
        }
        let child = self.cluster_ip(&service.proxy_group);
        // The slices of a deleted ClusterIP Service still lead to the proxies, and it comes back under its name.
        self.stray_slices.retain(|slice| child.live.is_some() || slice.service != child.name);

        let (configured, routing, is_moving) = match self.admit(service) {
            Ok(proxies) => {
                self.plan.set_finalizer(service, names::FINALIZER, true);
                let (name, configured, routing) = self.configure(service, child, &proxies);
                self.drain_old_paths(Some(&name));
                let routing = routing.or_else(|| Routing::without_path(self.scope, service, &configured));
                (configured, routing, handover::destination(self.scope, service, &name) != name)
            }
            Err(cause) => {
                self.set_external_name(service, &child.name, false);
                let routing = child.live.map(|live| self.keep_path(live, None));
                // A Service that is refused its new group still works through the old one.
                (Err(cause), routing.or(self.drain_old_paths(Some(&child.name))), false)
            }
        };
        status::write(&mut self.plan, self.scope, service, configured, routing, is_moving);
    }

    fn cluster_ip(&self, group: &str) -> ClusterIp<'a> {
        let in_group =
            Vec::from_iter(self.children.iter().copied().filter(|child| child.proxy_group == group));
        ClusterIp::choose(self.scope, self.parent, group, &in_group)
    }

    /// Points `externalName` at the child `wanted`, as soon as that breaks nothing.
    fn set_external_name(&mut self, service: &Service, wanted: &str, is_valid: bool) {
        let destination = handover::destination(self.scope, service, wanted);
        let exists = |name| self.scope.child_of::<ManagedService>(self.parent, name).is_some();
        let external_name = host(destination, self.scope, self.cluster_domain);
        let is_ours_to_set = is_valid || (service.r#type == "ExternalName" && exists(destination));
        if is_ours_to_set && service.external_name != external_name {
            self.plan.patch(service, json!({ "spec": { "externalName": external_name } }));
        } else if let Ok(entries) = serde_json::from_str::<Value>(&service.released_fields_json) {
            // Our fields are released in a write of its own, as any write takes hold of those that it changes.
            self.plan.patch(service, json!({ "metadata": { "managedFields": entries } }));
        }
    }

    /// What keeps the Service off `group`. A TenantPolicy that refuses what it asks for keeps it off all.
    fn denial(&self, service: &Service, group: &str) -> Option<Denial<'a>> {
        let (policies, namespace) = (Policies::read(self.scope), &self.parent.namespace);
        let by_tenant_policy = |group, target| Denial::by_tenant_policy(&policies, namespace, group, target);
        let other = service.clients.as_ref().and_then(|_| denial::other_policy(self.scope, group));
        Denial::by_network_policy(other)
            .or_else(|| by_tenant_policy(&service.proxy_group, &service.target))
            .or_else(|| by_tenant_policy(group, &None))
    }

    fn admit(&self, service: &Service) -> Result<Proxies<'a>, NotReady> {
        self.denial(service, &service.proxy_group)
            .map_or_else(|| self.validate(service), |denial| Err(denial.cause().clone()))
    }

    /// Returns the proxies of the group that the Service names.
    fn validate(&self, service: &Service) -> Result<Proxies<'a>, NotReady> {
        let invalid =
            |problems: &[Problem]| Err(NotReady::invalid("INVALIDSERVICE", Problem::join(problems)));
        if !service.errors.is_empty() {
            return invalid(&service.errors);
        }
        let name = &service.proxy_group;
        let Some(group) = group::get(self.scope, name).filter(|group| !group.deleting) else {
            let fix = "create it, or name another";
            let message = format!("{}: ProxyGroup {name} does not exist; {fix}", names::PROXY_GROUP);
            return Err(NotReady::pending("ProxyGroupNotReady", message));
        };
        if !group.is_egress {
            let message = format!("ProxyGroup {name} is not of type egress; name one that is");
            return invalid(&[Problem::new(names::PROXY_GROUP, message)]);
        }
        let proxies = Proxies::read(self.scope, name, self.parent);
        // A group that forwards Services refuses to become one, and its Pods go on forwarding.
        if group.is_outbound_proxy && proxies.pods.iter().all(|pod| pod.is_outbound_proxy) {
            let message =
                format!("ProxyGroup {name} is an outbound proxy and forwards no Services; name another");
            return invalid(&[Problem::new(names::PROXY_GROUP, message)]);
        }
        let Some(family) = proxies.lacked_family(&service.target).map(family_name) else {
            return Ok(proxies);
        };
        let message = format!(
            "the proxies of ProxyGroup {name} have no {family} tailnet address; use the target's other one"
        );
        invalid(&[Problem::new(names::TAILNET_IP, message)])
    }

    fn configure(&mut self, service: &'a Service, child: ClusterIp<'a>, proxies: &Proxies<'a>) -> Outcome {
        let (request, host) = (entry::request(service), host(&child.name, self.scope, self.cluster_domain));
        let (cause, target, broken) =
            match progress::of(self.scope, (self.parent, &request), proxies, (&child, &host)) {
                Progress::Current(entry) => return self.route(service, child, proxies, entry),
                Progress::Changing(cause, target) => (cause, Some(target), None),
                Progress::Refused(cause) => (cause, None, None),
                Progress::SharesAPort(why) => (NotReady::waiting(&why), None, Some(Routing::broken(why))),
            };
        self.set_external_name(service, &child.name, true);
        let routing = child.live.map(|live| self.keep_path(live, target.as_ref()));
        (child.name, Err(cause), broken.or(routing))
    }

    /// Makes the ClusterIP Service and its slices follow an entry that is current.
    fn route(
        &mut self,
        service: &Service,
        held: ClusterIp,
        proxies: &Proxies,
        (key, entry): Keyed,
    ) -> Outcome {
        let group = service.proxy_group.as_str();
        let proxies = endpoints::proxies(proxies, Some(key), &[&entry.target]);
        let families = Families::of(entry.target.as_ref(), &proxies);
        let replacement = held.live.and_then(|held| families.replacement(held));
        let name = replacement.map_or(held.name, |family| children::replacement_name(service, family));
        let child = self.children.iter().copied().find(|c| c.proxy_group == group && c.meta().name == name);
        self.set_external_name(service, &name, true);

        let ports = children::ports(service, entry, child.map_or(&[], |child| &child.ports));
        let mut manifest = children::service_manifest(&name, self.parent, group, &ports);
        // With a selector, Kubernetes would add slices of its own.
        let mut removals = json!({ "spec": { "selector": null } });
        families.apply(
            &mut manifest,
            &mut removals,
            self.scope.child_of(self.parent, &name),
            replacement.is_some(),
        );
        let routing = child.map(|child| {
            let loses_an_address = manifest.spec.iter().any(|spec| spec.cluster_ips.is_some());
            if child.ports != ports || loses_an_address {
                self.plan.confirm(self.scope, &self.parent.key());
            }
            self.maintain(Path { parent: self.parent, child, ports, proxies })
        });
        // The ClusterIP Service changes after its slices, so that a renamed port never lacks endpoints.
        let live = self.plan.ensure_child_of::<ManagedService>(self.scope, self.parent, manifest, removals);
        let configured =
            live.map(drop).ok_or_else(|| NotReady::waiting("its ClusterIP Service is being created"));
        (name, configured, routing)
    }

    /// Keeps the endpoints of a path right, and changes nothing else about it. Given the `next` target of its
    /// entry, any other is a former one.
    fn keep_path(&mut self, child: &'a ManagedService, next: Option<&Option<Target>>) -> Routing {
        let found = self.entry(&child.proxy_group, &ClusterIp::of(child));
        // The proxies may be ahead of our view of the ConfigMap, or the ConfigMap may be lost.
        let asked = self.service.filter(|service| service.errors.is_empty() && service.target.is_some());
        let known = found.map(|(_, entry)| &entry.target).into_iter().chain(asked.map(|it| &it.target));
        let targets = next.map_or_else(|| known.collect(), |next| vec![next]);
        let mut proxies = Proxies::read(self.scope, &child.proxy_group, self.parent);
        // A proxy that is slow to drop a refused entry must get no traffic for it.
        let denial = self
            .service
            .and_then(|service| self.denial(service, &child.proxy_group))
            .filter(Denial::is_final);
        proxies.reports.retain(|_| denial.is_none());
        let proxies = endpoints::proxies(&proxies, found.map(|(key, _)| key.as_str()), &targets);
        let steps_before = self.plan.step_count();
        let routing = self.maintain(Path { parent: self.parent, child, ports: child.ports.clone(), proxies });
        if let Some(denial) = denial.filter(|_| self.plan.step_count() > steps_before) {
            denial.confirm(self.scope, &mut self.plan);
        }
        routing
    }

    fn entry(&self, group: &str, child: &ClusterIp) -> Option<Keyed<'a>> {
        group::config(self.scope, group, self.parent)?.entries.own(child)
    }

    fn maintain(&mut self, path: Path) -> Routing {
        self.stray_slices.retain(|slice| !path.has_slice(slice));
        let slices = path.maintain_slices(&mut self.plan, self.scope);
        Routing::of(self.scope, &path, &slices)
    }

    /// Keeps each path but `wanted` until the Service is done with it, and then removes it. Returns how the
    /// one in use is doing.
    fn drain_old_paths(&mut self, wanted: Option<&str>) -> Option<Routing> {
        let (mut in_use, mut old) = (None, self.children.clone());
        old.retain(|child| Some(child.meta().name.as_str()) != wanted && !child.meta().deleting);
        for child in old {
            let goes = match self.service {
                Some(service) => handover::is_superseded(self.scope, service, &child.meta().name),
                None => self.scope.may_remove_orphans(),
            };
            if goes {
                self.remove(child);
            } else {
                let routing = self.keep_path(child, None);
                in_use = in_use.or(self.service.filter(|it| it.points_at(child.meta())).map(|_| routing));
            }
        }
        for slice in std::mem::take(&mut self.stray_slices) {
            // The slice may have reached the view before its Service.
            if !slice.service.is_empty() && self.scope.child::<ManagedService>(&slice.service).is_none() {
                let service = ObjectKey::new(ManagedService::KIND, self.scope.namespace(), &slice.service);
                self.plan.confirm(self.scope, &service);
            }
            self.remove(slice);
        }
        in_use
    }

    fn remove<T: Kinded>(&mut self, child: &T) {
        if !child.meta().deleting {
            self.plan.confirm(self.scope, &self.parent.key());
            self.plan.delete(child);
        }
    }

    /// The entry goes before the ClusterIP Service, by which it is recognized.
    fn finalize(&mut self, service: &'a Service) {
        if self.entry(&service.proxy_group, &self.cluster_ip(&service.proxy_group)).is_some() {
            return self.plan.wait_for("its entry to go");
        }
        self.drain_old_paths(None);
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
