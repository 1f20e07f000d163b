//! An Ingress on a group: the proxies end TLS, and pass requests on by path.

use tailspan_normalize::is_dns_label;
use tailspan_proto::{Backend, Claim, Ingress, Kinded, LoadBalancerAddress, Meta, Problem, ProxyOptions};
use tailspan_reconcile::Scope;
use tailspan_resources::names;

use super::{Content, Setback, is_issued, member::Member};
use crate::{Plan, Settings, ingress::Handlers, status};

impl Member for Ingress {
    const FINALIZER: &str = names::GROUP_INGRESS_FINALIZER;
    const INVALID: &str = "InvalidIngressConfiguration";

    fn is_exposed(&self, settings: &Settings) -> bool {
        self.class_name == settings.ingress_class
    }

    fn named_group(&self) -> &str {
        &self.proxy_group
    }

    fn hostname(&self) -> Result<String, Problem> {
        let Meta { namespace, name, .. } = self.meta();
        let named = self.tls_hosts.first().and_then(|host| host.split('.').next());
        let hostname = named.map_or_else(|| format!("{namespace}-{name}-ingress"), str::to_owned);
        if is_dns_label(&hostname) {
            return Ok(hostname);
        }
        let message = format!(
            "{hostname:?} cannot name a Tailscale Service; give a host of 1 to 63 letters, digits or hyphens"
        );
        Err(Problem::new("spec.tls[0].hosts[0]", message))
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

    fn content(&self, scope: &Scope, domain: Option<&str>, plan: &mut Plan) -> Result<Content, Setback> {
        let hostname = self.hostname().ok();
        let mut hosts = self.rules.iter().map(|rule| rule.host.as_str());
        let presumed =
            || hosts.find(|host| host.split_once('.').map(|(first, _)| first) == hostname.as_deref());
        let domain = domain.or_else(presumed).unwrap_or_default();
        let mut handlers =
            Handlers::under(self, Some(domain), |name| scope.get::<Backend>(&self.meta().namespace, name));
        plan.notices.append(&mut handlers.notices);
        let nothing = || {
            Setback::invalid(
                "NoValidBackends",
                "no rule or default backend can be served; the other Events say why",
            )
        };
        handlers.service_config(domain).map(Content::Web).ok_or_else(nothing)
    }

    fn publish(&self, scope: &Scope, served: Option<&Claim>, plan: &mut Plan) {
        let address = served.map(|claim| {
            let open =
                [(443, is_issued(scope, claim)), (80, claim.ports.iter().any(|port| port == "tcp:80"))];
            let ports = open.into_iter().filter_map(|(port, is_open)| is_open.then_some(port)).collect();
            LoadBalancerAddress { hostname: claim.domain.clone(), ports, ..Default::default() }
        });
        status::set_addresses(
            self,
            &self.addresses,
            address.filter(|address| !address.ports.is_empty()).as_slice(),
            plan,
        );
    }

    fn judge(&self, _scope: &Scope, outcome: Result<&Claim, &Setback>, plan: &mut Plan) {
        plan.stands("Served", outcome.is_ok());
    }
}
