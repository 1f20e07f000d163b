//! Takes the claim on a name, registers its Tailscale Service, and keeps the claim's entry up to date.

use std::{str::FromStr, time::Duration};

use serde_json::{Value, json};
use tailspan_children::naming::child_metadata_json;
use tailspan_formats::{
    ingress::{Mapping, Mappings, claim as key, entry_text},
    serve,
};
use tailspan_proto::{Claim, ClaimPhase, Family, Kinded, Meta, ObjectKey, Parent};
use tailspan_reconcile::Scope;
use tailspan_resources::names;

use super::{Hosts, Setback, certificate, is_registered, registration, release};
use crate::{Plan, Settings};

/// An approved Service gets its certificate well within this.
const CERTIFICATE_PATIENCE: Duration = Duration::from_secs(180);
/// A group's entries share one ConfigMap.
const LARGEST_ENTRY: usize = 64 << 10;

pub enum Content {
    Web(serve::Config),
    /// To these cluster IPs.
    Forward(Vec<String>),
    ApiServer,
}

impl Content {
    pub fn web(config: serve::Config) -> Result<Self, Setback> {
        if json!(config).to_string().len() <= LARGEST_ENTRY {
            return Ok(Self::Web(config));
        }
        let message =
            format!("spec.rules: they take more than {} KiB; split the Ingress", LARGEST_ENTRY >> 10);
        Err(Setback::invalid("InvalidIngressConfiguration", message))
    }
}

pub struct Offer<'o> {
    pub settings: &'o Settings,
    pub parent: &'o Parent,
    pub meta: &'o Meta,
    pub hostname: &'o str,
    pub domain: String,
    pub group: &'o str,
    pub hosts: &'o Hosts<'o>,
    /// Empty for the default.
    pub tags: &'o [String],
    pub content: Content,
}

impl Offer<'_> {
    /// The parent's claim, once it has it. `None` while a step towards that is under way.
    pub fn claim<'a>(&self, scope: &Scope<'a>, plan: &mut Plan) -> Result<Option<&'a Claim>, Setback> {
        let Some(claim) = scope.child::<Claim>(&names::claim_name(self.hostname)) else {
            plan.confirm(scope, &self.parent.key());
            plan.create_json::<Claim>(
                scope,
                manifest(self.settings, self.parent, self.hostname, self.group, &self.domain),
            );
            return Ok(None);
        };
        match &claim.meta().parent {
            _ if claim.phase() == ClaimPhase::Leaving => {
                Err(Setback::waiting(format!("waiting for the last use of {} to be removed", claim.service)))
            }
            Some(holder) if holder == self.parent => Ok(Some(claim)),
            Some(holder) => Err(Setback::taken(self.hostname, &holder.key())),
            None => Err(Setback::taken(self.hostname, &ObjectKey::of(claim))),
        }
    }

    /// Steps that need the tailnet go to `later`.
    pub fn advance(
        &self,
        scope: &Scope,
        claim: &Claim,
        plan: &mut Plan,
        later: &mut Plan,
    ) -> Result<(), Setback> {
        let steps_before = plan.steps.len();
        let recorded = self.record(scope, claim, plan);
        if plan.steps.len() == steps_before {
            self.register(scope, claim, later);
        }
        recorded?;
        if is_registered(claim) && claim.domain == self.domain && self.needs_certificate() {
            certificate::ensure(scope, self.parent, claim, plan);
        }
        if is_registered(claim) {
            self.give_up_former_names(scope, claim, plan);
        }
        Ok(())
    }

    /// Whether a client can connect through the group, so that what served the parent before may go.
    pub fn works(&self, scope: &Scope, claim: &Claim) -> bool {
        self.is_hosted(claim) && (!self.needs_certificate() || certificate::is_issued(scope, claim))
    }

    fn is_hosted(&self, claim: &Claim) -> bool {
        claim.proxy_group == self.group
            && claim.approved_group == self.group
            && self.hosts.serve(&claim.service)
    }

    /// Says why the group could never forward to the Service, which is known before it has addresses.
    pub fn check_families(&self) -> Result<(), Setback> {
        let Content::Forward(cluster_ips) = &self.content else { return Ok(()) };
        match cluster_ips.iter().any(|ip| self.pods_have(Family::of(ip))) {
            true => Ok(()),
            false => Err(self.no_common_family()),
        }
    }

    fn pods_have(&self, family: Family) -> bool {
        self.hosts.iter().any(|host| family.pick(&host.pod.ips).is_some())
    }

    fn no_common_family(&self) -> Setback {
        if self.hosts.iter().all(|host| host.pod.ips.is_empty()) {
            return Setback::waiting("waiting for the addresses of the group's Pods");
        }
        let message =
            format!("spec.ipFamilies: none is shared by both svc:{} and the group's Pods", self.hostname);
        Setback::trouble("NoCommonFamily", message)
    }

    fn needs_certificate(&self) -> bool {
        !matches!(self.content, Content::Forward(_))
    }

    /// Says why there is no certificate, if there should be one.
    pub fn check_certificate(&self, scope: &Scope, claim: &Claim) -> Result<(), Setback> {
        if !self.needs_certificate() || certificate::is_issued(scope, claim) {
            return Ok(());
        }
        let pod = format!("{}/{}-0", scope.namespace(), self.group);
        if let Some(end) = certificate::expired_at(scope, claim) {
            let message = format!(
                "the certificate of {} expired at {end}; see the log of Pod {pod}, which renews it",
                claim.domain
            );
            return Err(Setback::trouble("CertificateExpired", message));
        }
        if self.hosts.iter().any(|host| host.report.https_endpoint == serve::NO_HTTPS) {
            let message = "the tailnet issues no HTTPS certificates; enable HTTPS in its DNS settings";
            return Err(Setback::trouble("HTTPSNotEnabled", message));
        }
        let waiting = format!("waiting for the certificate of {}", claim.domain);
        if !scope.waited("certificate", CERTIFICATE_PATIENCE) {
            return Err(Setback::waiting(waiting));
        }
        let hint = format!("check that HTTPS is enabled and that the group may host {}", claim.service);
        Err(Setback::trouble(
            "CertificatePending",
            format!("{waiting}; {hint}, and see the log of Pod {pod}"),
        ))
    }

    fn register(&self, scope: &Scope, claim: &Claim, later: &mut Plan) {
        let ports = match &self.content {
            Content::Web(config) => registration::ports(config),
            Content::Forward(_) => vec!["do-not-validate".to_owned()],
            Content::ApiServer => vec!["tcp:443".to_owned()],
        };
        let tags = if self.tags.is_empty() { &self.settings.tags } else { self.tags }.to_vec();
        registration::ensure(self.settings, scope, claim, self.meta, (ports, tags), later);
    }

    /// Makes the claim say what the parent asks for now.
    fn record(&self, scope: &Scope, claim: &Claim, plan: &mut Plan) -> Result<(), Setback> {
        if claim.domain != self.domain && !certificate::remove(scope, &claim.domain, plan) {
            plan.confirm(scope, &ObjectKey::of(claim));
            return Ok(());
        }
        let (serve, mapping) = if is_registered(claim) { self.entries(claim)? } else { Default::default() };
        // A name with capitals that the tailnet never accepted is asked for again in lower case.
        let service = format!("svc:{}", self.hostname);
        let fields = [
            (key::SERVICE, &claim.service, service.as_str()),
            (key::GROUP, &claim.proxy_group, self.group),
            (key::FORMER_GROUP, &claim.former_group, self.former_group(scope, claim)),
            (key::DOMAIN, &claim.domain, &self.domain),
            (key::SERVE, &claim.serve_json, &serve),
            (key::MAPPING, &claim.mapping_json, &mapping),
        ];
        let changed = fields.into_iter().filter(|(_, held, wanted)| held != wanted);
        let data: Value =
            changed.map(|(key, _, wanted)| (key, json!((!wanted.is_empty()).then_some(wanted)))).collect();
        if data != json!({}) {
            plan.confirm(scope, &self.parent.key());
            plan.patch(claim, json!({"data": data}));
        }
        Ok(())
    }

    /// Make before break: a group that the parent has left goes on serving until the new one does.
    fn former_group<'c>(&self, scope: &Scope, claim: &'c Claim) -> &'c str {
        let mut others = claim.groups().filter(|group| *group != self.group);
        let serving =
            others.find(|group| Hosts::of(scope, group, Some(&claim.service)).may_serve(&claim.service));
        serving.filter(|_| !self.is_hosted(claim)).unwrap_or_default()
    }

    /// Likewise a former name goes once the new one works, or if it serves nothing itself.
    fn give_up_former_names(&self, scope: &Scope, claim: &Claim, plan: &mut Plan) {
        for former in scope.children::<Claim>(self.parent).into_iter().filter(|other| *other != claim) {
            // An API server proxy serves one name at a time.
            let overlaps = !matches!(self.content, Content::ApiServer) && !self.works(scope, claim);
            if !overlaps
                || !Hosts::of(scope, &former.proxy_group, Some(&former.service)).may_serve(&former.service)
            {
                release::begin(scope, former, plan);
            }
        }
    }

    /// For the serve config and for the mappings.
    fn entries(&self, claim: &Claim) -> Result<(String, String), Setback> {
        match &self.content {
            Content::Web(config) => Ok((entry_text(json!(config)), String::new())),
            Content::Forward(cluster_ips) => {
                Ok((String::new(), entry_text(json!(self.mappings(claim, cluster_ips)?))))
            }
            Content::ApiServer => Ok(Default::default()),
        }
    }

    /// A rule for a family that its Pod lacks can end a proxy.
    fn mappings(&self, claim: &Claim, cluster_ips: &[String]) -> Result<Mappings, Setback> {
        fn pair<A: FromStr>(from: &[String], to: &[String]) -> Option<Mapping<A>> {
            let first = |all: &[String]| all.iter().find_map(|address| address.parse().ok());
            Some(Mapping { from: first(from)?, to: first(to)? })
        }
        let held: Mappings = serde_json::from_str(&claim.mapping_json).unwrap_or_default();
        let mappings = Mappings {
            ipv4: pair(&claim.addresses, cluster_ips)
                .filter(|_| held.ipv4.is_some() || self.pods_have(Family::Ipv4)),
            ipv6: pair(&claim.addresses, cluster_ips)
                .filter(|_| held.ipv6.is_some() || self.pods_have(Family::Ipv6)),
        };
        if mappings == Mappings::default() { Err(self.no_common_family()) } else { Ok(mappings) }
    }
}

pub fn manifest(settings: &Settings, parent: &Parent, hostname: &str, group: &str, domain: &str) -> Value {
    let mut metadata = child_metadata_json(&names::claim_name(hostname), parent);
    metadata["labels"][names::CLAIM] = json!("true");
    let data = json!({
        key::SERVICE: format!("svc:{hostname}"),
        key::GROUP: group,
        key::DOMAIN: domain,
        key::CLUSTER: settings.cluster_id,
    });
    json!({"metadata": metadata, "data": data})
}

/// Names are lower case. One that the tailnet accepted with capitals stays so, as it may be another Service.
pub fn spelling(scope: &Scope, group: &str, typed: &str) -> String {
    match scope.child::<Claim>(&names::claim_name(typed)).filter(|claim| is_registered(claim)) {
        Some(claim) => claim.service.trim_start_matches("svc:").to_owned(),
        None if release::has_entry(scope, group, &format!("svc:{typed}")) => typed.to_owned(),
        None => typed.to_ascii_lowercase(),
    }
}
