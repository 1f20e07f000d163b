//! Picks an object's chain, and holds what all chains share.

use std::cell::RefCell;
use std::collections::HashMap;

use tailspan_dns::zones::Zones;
use tailspan_normalize::Resource;
use tailspan_ownership::{Replica, owner};
use tailspan_proto::object::Value as Message;
use tailspan_proto::{
    Condition, Ingress, Kind, Kinded, LoadBalancer, Object, ObjectKey, Pod, Service, find_condition,
};
use tailspan_reconcile::{Ref, View};
use tailspan_resources::names;

use super::limited::ACCESS;
use super::step::{State, Step, first_obstacle, settle, warnings};
use super::{Cause, Explanation, Owner};
use crate::cluster::{Cluster, DNS, EGRESS, PROVISIONER};
use crate::plans::{Plans, Verdict};

/// No plan's verdict depends on these.
const DISPENSABLE: [&str; 6] =
    ["events", "poddisruptionbudgets", "rolebindings", "roles", "serviceaccounts", "servicemonitors"];

pub struct Explainer<'a> {
    pub(super) cluster: &'a Cluster,
    pub(super) view: &'a View,
    /// The view without Services' conditions, so that a plan states them afresh, with their Events.
    unjudged: View,
    plans: Plans,
    pub(super) settings: tailspan_provisioner::Settings,
    /// By the group's name.
    pub(super) group_chains: RefCell<HashMap<String, Step>>,
}

impl<'a> Explainer<'a> {
    pub fn new(cluster: &'a Cluster) -> anyhow::Result<Self> {
        let provisioner = tailspan_provisioner::Args {
            proxy_tags: cluster.setting(PROVISIONER, "PROXY_TAGS"),
            proxy_default_class: cluster.setting(PROVISIONER, "PROXY_DEFAULT_CLASS"),
            ingress_class_name: cluster.setting(PROVISIONER, "OPERATOR_INGRESS_CLASS_NAME"),
            default_load_balancer: cluster.setting(PROVISIONER, "OPERATOR_DEFAULT_LOAD_BALANCER"),
            ..Default::default()
        };
        let zones = cluster.setting(names::NAMESERVER, "TAILSPAN_DNS_ZONES").unwrap_or_default();
        let dns =
            tailspan_dns::Settings { zones: Zones::parse(&zones).unwrap_or_default(), ..Default::default() };
        let mut unjudged = cluster.view.clone();
        for service in cluster.view.all::<Service>() {
            let object = Object::from(Service { conditions: Vec::new(), ..service.clone() });
            unjudged.set(&object.key(), Some(&object));
        }
        let plans = Plans::new(&cluster.namespace, &cluster.id, &provisioner, dns)?;
        let settings = provisioner.resolve(&cluster.namespace, "", None)?;
        Ok(Self { cluster, view: &cluster.view, unjudged, plans, settings, group_chains: RefCell::default() })
    }

    /// Whether the object asks anything of Tailspan.
    pub fn manages(&self, key: &ObjectKey) -> bool {
        match self.message(key) {
            Some(Message::Service(service)) => {
                let is_default = service.load_balancer() == LoadBalancer::WithoutClass
                    && self.settings.default_load_balancer;
                service.is_exposed() || service.target.is_some() || is_default
            }
            Some(Message::Ingress(ingress)) => {
                // The class is a setting of the provisioner's Deployment. Without that, our finalizer tells.
                let is_marked = [names::FINALIZER, names::GROUP_INGRESS_FINALIZER]
                    .iter()
                    .any(|finalizer| ingress.meta().has_finalizer(finalizer));
                ingress.class_name == self.settings.ingress_class
                    || (is_marked && !self.cluster.may_list("deployments"))
            }
            message => message.is_some(),
        }
    }

    pub fn explain(&self, key: &ObjectKey) -> Explanation {
        let (mut steps, members) = (self.steps(key), self.members(key));
        // An API server proxy has none.
        let may_have_members =
            matches!(self.message(key), Some(Message::ProxyGroup(it)) if it.api_hostname.is_empty());
        if let Some(members) = members.as_ref().filter(|_| may_have_members) {
            steps.insert(steps.len().saturating_sub(1), self.members_step(&key.name, members));
        }
        let warnings = warnings(&steps).into_iter().filter(|step| step.name != ACCESS);
        let warnings = warnings.map(|step| step.detail.clone()).collect();
        let cause = first_obstacle(&steps);
        let cause = cause.map(|step| Cause {
            step: step.name.clone(),
            why: step.detail.clone(),
            fix: step.fix.clone(),
        });
        let replica = self.owner(key);
        Explanation {
            kind: resource(key).kind(),
            namespace: key.namespace.clone(),
            name: key.name.clone(),
            ready: cause.is_none(),
            steps,
            cause,
            warnings,
            members,
            owner: Owner {
                service: Plans::worker(key, self.view),
                shard: self.plans.shard(key, self.view).name,
                replica: replica.map(|replica| replica.identity.clone()),
                track: replica.map(|replica| replica.track.as_str()),
                known: self.cluster.may_list("leases"),
            },
            trace_id: self.cluster.traces.last(key),
        }
    }

    pub(super) fn steps(&self, key: &ObjectKey) -> Vec<Step> {
        let Some(object) = self.view.object(key).filter(|_| self.manages(key)) else {
            return vec![self.unmanaged(key)];
        };
        if object.meta().deleting {
            return vec![self.waiting(
                "deletion",
                "the object is being deleted, with its proxies and devices",
                key,
            )];
        }
        if self.cluster.unreadable.iter().any(|resource| !DISPENSABLE.contains(resource)) {
            return self.steps_from_status(key);
        }
        let verdict = self.verdict(key);
        let mut steps = match (Plans::worker(key, self.view), key.kind) {
            (EGRESS, _) => self.egress_steps(key, &verdict),
            (DNS, _) => self.config_steps(key),
            (_, Kind::ProxyClass) => vec![self.manifest(&verdict), self.status(key)],
            _ => match self.serving_group(key) {
                Some(group) => self.member_steps(key, group, &verdict),
                None => self.proxy_steps(key, &verdict),
            },
        };
        let after_manifest = steps.len().min(1);
        // These obstacles lie beyond the proxy. They neither hide its faults nor follow from them.
        let (obstacles, cautions): (Vec<_>, Vec<_>) =
            self.findings(key, &verdict).into_iter().partition(Step::blocks);
        steps.splice(after_manifest..after_manifest, cautions);
        [settle(steps), obstacles].concat()
    }

    fn unmanaged(&self, key: &ObjectKey) -> Step {
        let hint = self.verdict(key).events.first().map(|event| event.message.clone());
        let (why, fix) = match key.kind {
            Kind::Ingress => (
                "the Ingress is not of Tailspan's class",
                format!("set spec.ingressClassName to {}", self.settings.ingress_class),
            ),
            _ => (
                "the Service asks nothing of Tailspan",
                format!(
                    "annotate it with {}: \"true\", {} or {}",
                    names::EXPOSE,
                    names::TAILNET_FQDN,
                    names::TAILNET_IP
                ),
            ),
        };
        Step::new(
            "manifest",
            State::Failed,
            hint.map_or_else(|| why.to_owned(), |hint| format!("{why} ({hint})")),
            fix,
        )
    }

    pub(super) fn verdict(&self, key: &ObjectKey) -> Verdict {
        self.plans.verdict(key, &self.unjudged)
    }

    pub(super) fn owner(&self, key: &ObjectKey) -> Option<&'a Replica> {
        let worker = Plans::worker(key, self.view);
        owner(
            &self.plans.shard(key, self.view),
            self.cluster.replicas.iter().filter(|replica| replica.service == worker),
        )
    }

    /// A step that is up to the service that answers for `key`, or the reason why it will not take it.
    pub(super) fn waiting(&self, name: &str, why: &str, key: &ObjectKey) -> Step {
        let (worker, namespace) = (Plans::worker(key, self.view), &self.cluster.namespace);
        if self.view.all::<Pod>().any(|pod| pod.runs_tailscale_operator) {
            let why = "the Tailscale operator is running, and Tailspan writes nothing beside it";
            return Step::new(name, State::Failed, why, "scale the operator's Deployment to 0");
        }
        if self.owner(key).is_none() && self.cluster.may_list("leases") {
            let why = format!("{worker} is down: no running replica owns this object");
            let fix = format!(
                "start it, and check that it reaches tailspan-watcher: kubectl -n {namespace} get deployments"
            );
            return Step::new(name, State::Failed, why, fix);
        }
        Step::new(
            name,
            State::Waiting,
            why,
            format!("wait a moment, then read: kubectl -n {namespace} logs deployment/{worker}"),
        )
    }

    /// What scripts wait for: the object's own word that it is ready, about its present spec.
    pub(super) fn status(&self, key: &ObjectKey) -> Step {
        if let Some(ingress) =
            self.view.get::<Ingress>(&key.namespace, &key.name).filter(|_| key.kind == Kind::Ingress)
        {
            return match ingress.addresses.first() {
                Some(address) => Step::done("status", format!("served at https://{}", address.hostname)),
                None => self.waiting("status", "the Ingress has no address yet", key),
            };
        }
        let generation = self.view.object(key).map_or(0, |object| object.meta().generation);
        match self.ready_condition(key) {
            Some(ready) if ready.status == "True" && ready.observed_generation >= generation => {
                Step::done("status", format!("{} is True", ready.r#type))
            }
            Some(ready) if ready.status != "True" => self.waiting("status", &ready.message, key),
            _ => self.waiting("status", "the latest change has not been acted on", key),
        }
    }

    pub(super) fn ready_condition(&self, key: &ObjectKey) -> Option<&'a Condition> {
        let kind = match key.kind {
            Kind::Service if Plans::worker(key, self.view) == EGRESS => names::EGRESS_READY,
            Kind::Service if self.serving_group(key).is_some() => names::INGRESS_CONFIGURED,
            Kind::Connector => names::CONNECTOR_READY,
            Kind::ProxyGroup => names::GROUP_READY,
            Kind::ProxyClass => names::CLASS_READY,
            Kind::DnsConfig => names::NAMESERVER_READY,
            _ => names::PROXY_READY,
        };
        find_condition(self.conditions(key), kind)
    }

    pub(super) fn conditions(&self, key: &ObjectKey) -> &'a [Condition] {
        match self.message(key) {
            Some(Message::Service(service)) => &service.conditions,
            Some(Message::Connector(connector)) => &connector.conditions,
            Some(Message::ProxyGroup(group)) => &group.conditions,
            Some(Message::ProxyClass(class)) => &class.conditions,
            Some(Message::DnsConfig(config)) => &config.conditions,
            _ => &[],
        }
    }

    pub(super) fn message(&self, key: &ObjectKey) -> Option<&'a Message> {
        self.view.object(key)?.value.as_ref()
    }
}

pub fn resource(key: &ObjectKey) -> Resource {
    Ref::unseen(key.clone()).resource()
}
