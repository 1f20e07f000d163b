//! The chain of anything with proxies of its own: a Service, an Ingress, a Connector or a ProxyGroup.

use tailspan_proto::object::Value as Message;
use tailspan_proto::{Kind, Kinded, ObjectKey, Parent, Pod, ProxySecret, StatefulSet};
use tailspan_reconcile::IndexKey;
use tailspan_resources::names;

use super::Explainer;
use super::limited::said;
use super::step::{State, Step};
use crate::output::listed;
use crate::plans::Verdict;

/// The reasons under which the provisioner reports a write or a tailnet call that failed.
const FAULTS: [&str; 3] = ["ProxyFailed", "ConnectorCreationFailed", "ProxyGroupCreationFailed"];

impl<'a> Explainer<'a> {
    pub(super) fn proxy_steps(&self, key: &ObjectKey, verdict: &Verdict) -> Vec<Step> {
        let mut steps = vec![self.manifest(verdict)];
        steps.extend(self.class(key));
        steps.extend(match (verdict.message(&["DeviceMissing"]), verdict.message(&["DeviceLost"])) {
            (Some(message), _) => Some(Step::failed("device", message, "")),
            (_, Some(message)) => Some(self.waiting("device", message, key)),
            _ => self.lost_device(key),
        });
        steps.extend([self.stateful_set(key, verdict), self.pods(key, verdict), self.login(key, verdict)]);
        steps.extend(self.unready_pods(key));
        if let Some(Message::ProxyGroup(group)) = self.message(key)
            && !group.api_hostname.is_empty()
        {
            steps.extend(self.service_steps(key, &key.name, verdict));
            let status: serde_json::Value = serde_json::from_str(&group.status_json).unwrap_or_default();
            steps.extend(status["url"].as_str().map(|url| Step::done("URL", url)));
        } else {
            for (name, reason) in [("hostname", "HostnameTaken"), ("certificate", "HTTPSNotEnabled")] {
                steps.extend(verdict.message(&[reason]).map(|message| Step::failed(name, message, "")));
            }
        }
        if let Some(Message::Service(service)) = self.message(key)
            && service.target.is_some()
            && service.cluster_ips.is_empty()
            && !service.is_exposed()
        {
            steps.push(self.external_name(service));
        }
        steps.push(match self.fault(key).filter(|_| self.ready_condition(key).is_some()) {
            Some(message) => {
                Step::failed("status", &message, "remove that cause; the provisioner keeps trying")
            }
            None => self.status(key),
        });
        steps.extend(self.dns_step(key));
        steps
    }

    fn class(&self, key: &ObjectKey) -> Option<Step> {
        let (options, default) = match self.message(key)? {
            Message::Service(service) => (&service.options, self.settings.default_class.as_str()),
            Message::Ingress(ingress) => (&ingress.options, self.settings.default_class.as_str()),
            Message::ProxyGroup(group) => (&group.options, self.settings.default_class.as_str()),
            Message::Connector(connector) => (&connector.options, ""),
            _ => return None,
        };
        let name = options.as_ref().and_then(|options| options.proxy_class.as_deref()).unwrap_or(default);
        let (class, step) = (ObjectKey::new(Kind::ProxyClass, "", name), format!("ProxyClass {name}"));
        if self.view.object(&class).is_none() {
            let missing = Step::new(
                &step,
                State::Failed,
                format!("{step} does not exist"),
                "create it, or name another",
            );
            return (!name.is_empty()).then_some(missing);
        }
        Some(match self.verdict(&class).message(Verdict::INVALID) {
            Some(why) => {
                Step::failed(&step, &format!("{step} is not ready: {why}"), "correct the ProxyClass")
            }
            None => Step::done(step, "valid"),
        })
    }

    fn stateful_set(&self, key: &ObjectKey, verdict: &Verdict) -> Step {
        const NAME: &str = "auth key and StatefulSet";
        match (self.children::<StatefulSet>(key).next(), verdict.message(&["SecretLost"])) {
            (_, Some(lost)) => Step::failed(NAME, &lost.replacen(". ", "; ", 1), ""),
            (Some(set), _) if !verdict.mints_a_key => Step::done(NAME, &set.meta().name),
            _ => match self.fault(key).filter(|_| self.owner(key).is_some()) {
                Some(fault) => Step::failed(NAME, &fault, "remove that cause; the provisioner keeps trying"),
                None => self.waiting(NAME, "they have not been created yet", key),
            },
        }
    }

    fn pods(&self, key: &ObjectKey, verdict: &Verdict) -> Step {
        let pods: Vec<_> = self.children::<Pod>(key).map(|pod| pod.meta().name.as_str()).collect();
        let fix = format!(
            "check the ProxyClass's placement, image and resources, and see: kubectl -n {} describe pod {}",
            self.cluster.namespace,
            pods.join(" ")
        );
        // Here a plan runs as if every wait were over, and would take any Pod in a rollout for a stranded one.
        let is_lasting = |message: &&str| {
            self.children::<Pod>(key).any(|pod| !pod.trouble.is_empty())
                || self.events(key).any(|event| said(event) == *message)
        };
        match verdict.message(&["PodRefused"]).or(verdict.message(&["ProxyNotRunning"]).filter(is_lasting)) {
            Some(message) => Step::failed("Pods", message, fix.trim_end()),
            None if pods.is_empty() && self.replicas(key) > 0 => {
                let fix =
                    format!("wait a moment, then see: kubectl -n {} get events", self.cluster.namespace);
                Step::new("Pods", State::Waiting, "Kubernetes has not created the proxy's Pod", fix)
            }
            None => Step::done("Pods", pods.join(", ")),
        }
    }

    /// It comes first, since the new auth key, the restart and the login all follow from it.
    pub(super) fn lost_device(&self, key: &ObjectKey) -> Option<Step> {
        let lost = self.children::<Pod>(key).filter(|pod| pod.device_lost);
        let lost: Vec<_> = lost.map(|pod| pod.meta().name.clone()).collect();
        let why = format!("the device of Pod {} was deleted from the tailnet or has expired", listed(&lost));
        (!lost.is_empty()).then(|| self.waiting("device", &why, key))
    }

    /// Pods that have logged in and carry no traffic all the same, as on a node that has died.
    fn unready_pods(&self, key: &ObjectKey) -> Option<Step> {
        let unready = self.children::<Pod>(key).filter(|pod| !pod.can_serve() && !pod.device_lost);
        let unready: Vec<_> = unready.map(|pod| pod.meta().name.clone()).collect();
        let fix = format!(
            "if it lasts, check its node: kubectl -n {} describe pod {}",
            self.cluster.namespace,
            unready.first()?
        );
        Some(Step::new("readiness", State::Waiting, format!("Pod {} is not ready", listed(&unready)), fix))
    }

    fn login(&self, key: &ObjectKey, verdict: &Verdict) -> Step {
        let namespace = &self.cluster.namespace;
        let states = self.children::<ProxySecret>(key).filter(|state| !state.device_fqdn.is_empty());
        let devices: Vec<_> = states.map(|state| state.device_fqdn.as_str()).collect();
        if let Some(message) = verdict.message(&["ProxyNotLoggedIn"]) {
            let why = message.split("; ").next().unwrap_or(message);
            let pod = why.split(['/', ' ']).nth(2).unwrap_or_default();
            let fix = format!(
                "if it lasts, check that it reaches the control server: kubectl -n {namespace} logs {pod}"
            );
            return Step::new("login", State::Waiting, why, fix);
        }
        if devices.len() >= self.replicas(key) {
            return Step::done("login", devices.join(", "));
        }
        let tally = format!("{} of {} proxies have logged in", devices.len(), self.replicas(key));
        match self
            .children::<Pod>(key)
            .find(|pod| pod.closed_gates.iter().any(|gate| gate == names::EGRESS_READINESS_GATE))
        {
            Some(pod) => {
                let why = format!(
                    "{tally}: the next starts once tailspan-egress opens the readiness gate of {}",
                    pod.meta().name
                );
                Step::new("login", State::Waiting, why, "check that tailspan-egress runs: tailspan status")
            }
            None => Step::new(
                "login",
                State::Waiting,
                tally,
                format!("wait a moment, then see: kubectl -n {namespace} get pods"),
            ),
        }
    }

    /// Only the provisioner hears the tailnet's refusals. It leaves them in a condition, or for an Ingress in an Event.
    fn fault(&self, key: &ObjectKey) -> Option<String> {
        if key.kind != Kind::Ingress {
            let failed = self.ready_condition(key).filter(|ready| FAULTS.contains(&ready.reason.as_str()));
            return failed.map(|ready| ready.message.clone());
        }
        let faults =
            self.events(key).filter(|event| event.reason.as_deref().is_some_and(|it| FAULTS.contains(&it)));
        Some(said(faults.max_by_key(|event| event.last_timestamp.clone())?).to_owned())
    }

    fn replicas(&self, key: &ObjectKey) -> usize {
        match self.message(key) {
            Some(Message::Connector(connector)) => connector.replicas as usize,
            Some(Message::ProxyGroup(group)) => group.replicas as usize,
            _ => 1,
        }
    }

    pub(super) fn children<T: Kinded>(&self, key: &ObjectKey) -> impl Iterator<Item = &'a T> + use<'a, T> {
        let view = self.view;
        let children =
            Parent::from_key(key).into_iter().flat_map(move |parent| view.by::<T>(IndexKey::Parent(parent)));
        children.filter(|child| !child.meta().deleting)
    }
}
