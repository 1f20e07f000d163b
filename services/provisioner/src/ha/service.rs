//! A Service on a group: the proxies forward every port to its cluster IPs.

use serde_json::json;
use tailspan_children::naming::label_value;
use tailspan_formats::ingress::{Mappings, entry_text};
use tailspan_normalize::is_dns_label;
use tailspan_proto::{
    Claim, Family, Kinded, LoadBalancer, LoadBalancerAddress, Meta, OwningController, Problem, ProxyOptions,
    Service,
};
use tailspan_reconcile::{Event, Scope, condition};
use tailspan_resources::names;

use super::{
    Content, Setback,
    member::{Member, Narrowed},
};
use crate::{
    Plan, Settings,
    exposure::{self, rule},
    ingress::has_ready_endpoint,
    proxy::Children,
    service,
};

const NO_BACKENDS: &str = "IngressSvcNoBackendsConfigured";

impl Member for Service {
    const FINALIZER: &str = names::GROUP_SERVICE_FINALIZER;
    const INVALID: &str = "IngressSvcInvalid";

    fn is_exposed(&self, _settings: &Settings) -> bool {
        self.owning_controller() == OwningController::Provisioner && Service::is_exposed(self)
    }

    fn named_group(&self) -> &str {
        &self.proxy_group
    }

    fn hostname(&self) -> Result<String, Problem> {
        let Meta { namespace, name, .. } = self.meta();
        let own =
            self.options.as_ref().map(|options| options.hostname.clone()).filter(|own| is_dns_label(own));
        Ok(own.unwrap_or_else(|| label_value(&format!("{namespace}-{name}"))))
    }

    fn options(&self) -> Option<&ProxyOptions> {
        self.options.as_ref()
    }

    fn problems(&self) -> (&[Problem], &[Problem]) {
        (&self.errors, &self.warnings)
    }

    fn addresses(&self) -> &[LoadBalancerAddress] {
        &self.addresses
    }

    fn content(&self, _: &Scope, _: &Children, _: Option<&str>, _: &mut Plan) -> Result<Content, Setback> {
        Ok(Content::Forward(self.cluster_ips.clone()))
    }

    fn narrow(&self, _scope: &Scope, entry: &str, _claim: Option<&Meta>) -> Narrowed {
        let last: Mappings = serde_json::from_str(entry).unwrap_or_default();
        let entry = match rule::mappings(last, &self.cluster_ips) {
            kept if kept == last => Some(entry.to_owned()),
            kept => (kept != Mappings::default()).then(|| entry_text(json!(kept))),
        };
        Narrowed { entry, adopted_paths: None }
    }

    fn narrow_own_proxy(&self, settings: &Settings, scope: &Scope, own_proxy: &Children, plan: &mut Plan) {
        exposure::narrow_service(settings, scope, self, own_proxy, plan);
    }

    fn refusal_of_own_proxy(&self, settings: &Settings, scope: &Scope, _own_proxy: &Children) -> Vec<Event> {
        Vec::from_iter(service::admit(settings, scope, self).err().map(|refusal| refusal.event))
    }

    fn check_backends(&self, scope: &Scope) -> Result<(), Setback> {
        let message = "the Service has no ready endpoint, so no proxy advertises it";
        match has_ready_endpoint(scope, &self.meta().namespace, &self.meta().name) {
            true => Ok(()),
            false => Err(Setback::trouble(NO_BACKENDS, message)),
        }
    }

    /// Only a load balancer may have an address, and that of another class is not ours to write.
    fn publish(&self, _scope: &Scope, served: Option<&Claim>, plan: &mut Plan) {
        if self.load_balancer() != LoadBalancer::Tailscale {
            return;
        }
        let wanted = served.map(address);
        if self.addresses != wanted.as_slice() {
            let entries =
                Vec::from_iter(wanted.map(|address| json!({"hostname": address.hostname, "ip": address.ip})));
            plan.patch_status(self, json!({"loadBalancer": {"ingress": entries}}));
        }
    }

    fn judge(&self, scope: &Scope, outcome: Result<&Claim, &Setback>, plan: &mut Plan) {
        let valid = condition(names::INGRESS_VALID, true, "IngressSvcValid", "the Service is valid");
        let configured =
            |holds, reason, message| condition(names::INGRESS_CONFIGURED, holds, reason, message);
        let wanted = match outcome {
            Ok(claim) => {
                let message = format!("ProxyGroup {} serves it as {}", claim.proxy_group, claim.domain);
                vec![valid, configured(true, "IngressSvcConfigured", message)]
            }
            Err(setback) if setback.is_invalid => {
                vec![condition(names::INGRESS_VALID, false, Self::INVALID, &setback.message)]
            }
            Err(setback) => {
                vec![valid, configured(false, setback.reason.unwrap_or(NO_BACKENDS), setback.message.clone())]
            }
        };
        plan.set_conditions(scope, (self, &self.conditions), &names::SERVICE_CONDITIONS, wanted);
    }
}

/// With an address that is forwarded, IPv4 if there is one.
fn address(claim: &Claim) -> LoadBalancerAddress {
    let mappings: Mappings = serde_json::from_str(&claim.mapping_json).unwrap_or_default();
    let family = if mappings.ipv4.is_none() && mappings.ipv6.is_some() { Family::Ipv6 } else { Family::Ipv4 };
    let ip = family.pick(&claim.addresses).unwrap_or_default().to_owned();
    LoadBalancerAddress { hostname: claim.domain.clone(), ip, ports: Vec::new() }
}
