//! The chain of what a group serves as a Tailscale Service: an Ingress, a Service or the API server.

use tailspan_proto::{Claim, ClaimPhase, IngressReport, Kind, Kinded, ObjectKey, Pod};
use tailspan_resources::policy;

use super::explainer::{Explainer, said};
use super::step::Step;
use crate::plans::Verdict;

impl Explainer<'_> {
    pub(super) fn member_steps(&self, key: &ObjectKey, group: &str, verdict: &Verdict) -> Vec<Step> {
        let mut steps = vec![self.manifest(verdict)];
        steps.push(self.group_obstacle(group).unwrap_or_else(|| {
            let mut reports = self.children::<IngressReport>(&ObjectKey::new(Kind::ProxyGroup, "", group));
            // One proxy is enough to carry the traffic.
            let has_a_proxy = reports.any(|report| {
                let pod = self.view.get::<Pod>(&self.cluster.namespace, &report.meta().name);
                !report.tailnet_domain.is_empty() && pod.is_some_and(policy::can_serve)
            });
            if has_a_proxy { self.group_chain(group).tolerated() } else { self.group_chain(group) }
        }));
        // The group's chain has the Tailnet too, but it may be only this member that needs a call.
        steps.extend(self.tailnet_step(key, verdict).filter(Step::blocks));
        steps.extend(self.service_steps(key, group, verdict));
        steps.push(self.status(key));
        steps
    }

    /// From the claim on the name to its advertisement.
    pub(super) fn service_steps(&self, key: &ObjectKey, group: &str, verdict: &Verdict) -> Vec<Step> {
        const NAME: &str = "Tailscale Service";
        if let Some(message) = verdict.message(&["HostnameTaken"]) {
            return vec![Step::failed("hostname", message, "")];
        }
        let claims = self.children::<Claim>(key).filter(|claim| claim.phase() != ClaimPhase::Leaving);
        let Some(claim) =
            claims.max_by_key(|claim| claim.meta().created).filter(|claim| !claim.owner.is_empty())
        else {
            // Only the provisioner hears the tailnet's refusals, and it leaves them in an Event.
            let refusal = self.latest_event(key, |event| {
                said(event).contains("Tailscale Service") || event.reason.as_deref() == Some("HostnameTaken")
            });
            let waiting = || self.waiting(NAME, "it has not been registered yet", key);
            return vec![refusal.map_or_else(waiting, |message| Step::retried(NAME, message))];
        };
        let mut found_at = format!("{} at {} ({})", claim.service, claim.addresses.join(", "), claim.domain);
        if !claim.tailnet.is_empty() {
            found_at += &format!(", on Tailnet {}", claim.tailnet);
        }
        let mut steps = vec![Step::done(NAME, found_at)];
        // Only the provisioner hears the answer. Its Event counts while the plan still asks.
        if claim.approved_group != group && verdict.calls_the_tailnet {
            let refusal =
                self.latest_event(key, |event| event.reason.as_deref() == Some("ServiceNotApproved"));
            steps.extend(refusal.map(|message| Step::failed("approval", message, "")));
        }
        for (name, reasons, fix) in [
            ("proxies", &["ProxiesNotReady"][..], "check the group's Pods and their nodes"),
            ("certificate", &["HTTPSNotEnabled", "CertificatePending", "CertificateExpired"], ""),
            ("IP family", &["NoCommonFamily"], "give the Service a family that the Pods have"),
            ("backends", &["IngressSvcNoBackendsConfigured"], "check the Service's selector and its Pods"),
        ] {
            steps.extend(verdict.message(reasons).map(|message| Step::failed(name, message, fix)));
        }
        let reports = self.children::<IngressReport>(&ObjectKey::new(Kind::ProxyGroup, "", group));
        let pods: Vec<_> = reports
            .filter(|report| report.advertised.contains(&claim.service))
            .map(|report| report.meta().name.as_str())
            .collect();
        steps.push(match pods.is_empty() {
            true => self.waiting("advertised", "no proxy advertises it yet", key),
            false => Step::done("advertised", pods.join(", ")),
        });
        steps
    }
}
