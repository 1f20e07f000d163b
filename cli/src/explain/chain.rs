//! Picks an object's chain.

use tailspan_proto::{Kind, ObjectKey, Parent, ProxyGroup};
use tailspan_resources::names::{EXPOSE, TAILNET_FQDN, TAILNET_IP};
use tailspan_resources::{OwningController, Resource};

use super::explainer::{Explainer, resource};
use super::explanation::{Cause, Explanation, Owner};
use super::step::{ACCESS, State, Step, first_obstacle, settle, warnings};
use crate::plans::Plans;
use crate::tailnets;

/// No plan's verdict depends on these.
const DISPENSABLE: [&str; 6] =
    ["events", "poddisruptionbudgets", "rolebindings", "roles", "serviceaccounts", "servicemonitors"];

impl Explainer<'_> {
    pub fn explain(&self, key: &ObjectKey) -> Explanation {
        self.explain_with(key, None)
    }

    /// `last` is a step that the cluster alone does not show.
    pub(super) fn explain_with(&self, key: &ObjectKey, last: Option<Step>) -> Explanation {
        let (mut steps, members) = (self.steps(key), self.members(key));
        // An API server proxy has no members, and an outbound proxy refuses those that name it.
        let may_have_members =
            self.get::<ProxyGroup>(key).is_some_and(|it| it.api_hostname.is_empty() && !it.outbound_proxy);
        if let Some(members) = members.as_ref().filter(|_| may_have_members) {
            steps.insert(steps.len().saturating_sub(1), self.members_step(&key.name, members));
        }
        steps.extend(last);
        let warnings = warnings(&steps).into_iter().filter(|step| step.name != ACCESS);
        let warnings = warnings.map(|step| step.detail.clone()).collect();
        let cause =
            first_obstacle(&steps).cloned().map(|it| Cause { step: it.name, why: it.detail, fix: it.fix });
        let replica = self.owner(key);
        Explanation {
            kind: resource(key.kind).kind(),
            namespace: key.namespace.clone(),
            name: key.name.clone(),
            ready: cause.is_none(),
            steps,
            cause,
            warnings,
            members,
            users: self.users(key),
            owner: Owner {
                service: Plans::controller(key, self.view).name(),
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
            return [self.unmanaged(key)].into_iter().chain(self.kept_devices(key)).collect();
        };
        let is_limited = self.cluster.unreadable.iter().any(|plural| self.depends_on(key, plural));
        if object.meta().deleting {
            return self.deletion_steps(key, is_limited);
        }
        if is_limited {
            return self.steps_from_status(key);
        }
        let verdict = self.verdict(key);
        let mut steps = match (Plans::controller(key, self.view), self.serving_group(key)) {
            (OwningController::Egress, _) => self.egress_steps(key, &verdict),
            (OwningController::Dns, _) => self.config_steps(key),
            _ if key.kind == Kind::Tailnet => self.tailnet_steps(key, &verdict),
            _ if key.kind == Kind::ProxyGroupPolicy => self.policy_steps(key, &verdict),
            _ if Parent::from_key(key).is_none() => vec![self.manifest(&verdict), self.status(key)],
            (OwningController::Provisioner, Some(group)) => self.member_steps(key, group, &verdict),
            (OwningController::Provisioner, None) => self.proxy_steps(key, &verdict),
        };
        let after_manifest = steps.len().min(1);
        // These obstacles lie beyond the proxy. They neither hide its faults nor follow from them.
        let (obstacles, cautions): (Vec<_>, Vec<_>) =
            self.findings(key, &verdict).into_iter().partition(Step::blocks);
        steps.splice(after_manifest..after_manifest, cautions.into_iter().chain(self.breach(key)));
        [settle(steps), obstacles].concat()
    }

    /// Whether the object's chain needs the resource with this plural.
    fn depends_on(&self, key: &ObjectKey, plural: &str) -> bool {
        let is_among = |all: &[Resource]| all.iter().any(|it| it.plural() == plural);
        if is_among(&[Resource::ProxyGroupPolicy, Resource::AdmissionPolicy, Resource::AdmissionBinding]) {
            key.kind == Kind::ProxyGroupPolicy
        } else if is_among(&[Resource::NetworkPolicy]) {
            self.get::<ProxyGroup>(key).is_some_and(|group| group.outbound_proxy)
        } else if is_among(&[Resource::Tailnet]) {
            !tailnets::of(self.view, key).is_empty()
        } else if is_among(&[Resource::Recorder, Resource::PeerRelay]) {
            key.kind == Kind::Tailnet
        } else {
            !DISPENSABLE.contains(&plural)
        }
    }

    /// A device is deleted only through its own Tailnet, which in turn waits for that.
    fn deletion_steps(&self, key: &ObjectKey, is_limited: bool) -> Vec<Step> {
        let tailnet = Some(tailnets::of(self.view, key)).filter(|name| !name.is_empty() && !is_limited);
        let keeps = self.view.object(key).and_then(|it| it.options()).is_some_and(|it| it.keep_device);
        let why = match Parent::from_key(key) {
            Some(_) if keeps => "the object is being deleted, with its proxies, and its devices are kept",
            Some(_) => "the object is being deleted, with its proxies and devices",
            None => "the object is being deleted",
        };
        let deletion = self.tailnet_in_use(key).unwrap_or_else(|| self.waiting("deletion", why, key));
        tailnet.map(|name| self.tailnet_health(name)).into_iter().chain([deletion]).collect()
    }

    fn unmanaged(&self, key: &ObjectKey) -> Step {
        let as_backend = ObjectKey::new(Kind::Backend, &key.namespace, &key.name);
        if !(self.view.contains(key) || key.kind == Kind::Service && self.view.contains(&as_backend)) {
            return Step::new("manifest", State::Failed, format!("{key} does not exist"), "create it again");
        }
        let (why, fix) = if key.kind == Kind::Ingress {
            let fix = format!("set spec.ingressClassName to {}", self.settings.ingress_class);
            ("the Ingress is not of Tailspan's class", fix)
        } else {
            let fix = format!("annotate it with {EXPOSE}: \"true\", {TAILNET_FQDN} or {TAILNET_IP}");
            ("the Service asks nothing of Tailspan", fix)
        };
        let hint = self.verdict(key).events.first().map(|event| format!(" ({})", event.message));
        Step::new("manifest", State::Failed, why.to_owned() + &hint.unwrap_or_default(), fix)
    }
}
