//! Takes the claim on a name, registers its Tailscale Service, and keeps the claim's entry up to date.

use std::{str::FromStr, time::Duration};

use serde_json::{Value, json};
use tailspan_formats::{
    ingress::{Mapping, Mappings, claim as key, entry_text},
    serve,
};
use tailspan_proto::{Claim, ClaimPhase, Family, Kinded, Meta, ObjectKey, Parent, ParentKind};
use tailspan_reconcile::{Ref, Scope, naming::child_metadata};
use tailspan_resources::names;

use super::{
    Hosts, certificate,
    owners::Owner,
    registry::{Action, Request},
    release,
};
use crate::{Effect, Plan, Settings};

/// Two clusters that write one Service at once can undo each other, so each looks again after this long.
const SECOND_LOOK: Duration = Duration::from_secs(300);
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

/// Why a parent is not served, or not as it asks.
pub struct Setback {
    /// For an Event. `None` for what passes by itself.
    pub reason: Option<&'static str>,
    pub message: String,
    /// The parent asks for something that cannot be.
    pub is_invalid: bool,
}

impl Setback {
    pub fn invalid(reason: &'static str, message: impl Into<String>) -> Self {
        Self { reason: Some(reason), message: message.into(), is_invalid: true }
    }

    pub fn trouble(reason: &'static str, message: impl Into<String>) -> Self {
        Self { is_invalid: false, ..Self::invalid(reason, message) }
    }

    pub fn waiting(message: impl Into<String>) -> Self {
        Self { reason: None, message: message.into(), is_invalid: false }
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

pub fn is_registered(claim: &Claim) -> bool {
    matches!(claim.phase(), ClaimPhase::Registered | ClaimPhase::Verified)
}

impl Offer<'_> {
    /// The parent's claim, once it has it. `None` while a step towards that is under way.
    pub fn claim<'a>(&self, scope: &Scope<'a>, plan: &mut Plan) -> Result<Option<&'a Claim>, Setback> {
        let Some(claim) = scope.child::<Claim>(&names::claim_name(self.hostname)) else {
            plan.confirm(scope, &self.parent.key());
            plan.create::<Claim>(scope, manifest(self.parent, self.hostname, self.group, &self.domain));
            return Ok(None);
        };
        match &claim.meta().parent {
            _ if claim.phase() == ClaimPhase::Leaving => {
                Err(Setback::waiting(format!("waiting for the last use of {} to be removed", claim.service)))
            }
            Some(holder) if holder == self.parent => Ok(Some(claim)),
            Some(holder) => Err(self.taken_by(&holder.key())),
            None => Err(self.taken_by(&ObjectKey::of(claim))),
        }
    }

    pub fn taken_by(&self, holder: &ObjectKey) -> Setback {
        let message = format!("the hostname {} is in use by {holder}; choose another", self.hostname);
        Setback::invalid("HostnameTaken", message)
    }

    pub fn vet(&self, claim: &Claim, later: &mut Plan) {
        later.effect(request(self.settings, claim, Some(self.meta), Action::Vet));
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

    fn needs_certificate(&self) -> bool {
        !matches!(self.content, Content::Forward(_))
    }

    /// Says why there is no certificate, if there should be one.
    pub fn check_certificate(&self, scope: &Scope, claim: &Claim) -> Result<(), Setback> {
        if !self.needs_certificate() || certificate::is_issued(scope, claim) {
            return Ok(());
        }
        if self.hosts.iter().any(|host| host.report.https_endpoint == serve::NO_HTTPS) {
            let message = "the tailnet issues no HTTPS certificates; enable HTTPS in its DNS settings";
            return Err(Setback::trouble("HTTPSNotEnabled", message));
        }
        let waiting = format!("waiting for the certificate of {}", claim.domain);
        if !scope.waited("certificate", CERTIFICATE_PATIENCE) {
            return Err(Setback::waiting(waiting));
        }
        let pod = format!("{}/{}-0", scope.namespace(), self.group);
        let hint = format!("check that HTTPS is enabled and that the group may host {}", claim.service);
        Err(Setback::trouble(
            "CertificatePending",
            format!("{waiting}; {hint}, and see the log of Pod {pod}"),
        ))
    }

    fn register(&self, scope: &Scope, claim: &Claim, later: &mut Plan) {
        let ports = match &self.content {
            Content::Web(config) => config.tcp.keys().rev().map(|port| format!("tcp:{port}")).collect(),
            Content::Forward(_) => vec!["do-not-validate".to_owned()],
            Content::ApiServer => vec!["tcp:443".to_owned()],
        };
        let tags = if self.tags.is_empty() { &self.settings.tags } else { self.tags }.to_vec();
        let phase = match claim.phase() {
            _ if !is_registered(claim) || claim.ports != ports || claim.tags != tags => key::REGISTERED,
            ClaimPhase::Registered if scope.waited("second look", SECOND_LOOK) => key::VERIFIED,
            _ => return,
        };
        later.confirm(scope, &ObjectKey::of(claim));
        later.effect(request(self.settings, claim, Some(self.meta), Action::Register { ports, tags, phase }));
    }

    /// Makes the claim say what the parent asks for now.
    fn record(&self, scope: &Scope, claim: &Claim, plan: &mut Plan) -> Result<(), Setback> {
        if claim.domain != self.domain && !certificate::remove(scope, &claim.domain, plan) {
            plan.confirm(scope, &ObjectKey::of(claim));
            return Ok(());
        }
        let (serve, mapping) = if is_registered(claim) { self.entries(claim)? } else { Default::default() };
        let fields = [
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
            others.find(|group| Hosts::of(scope, group, Some(&claim.service)).serve(&claim.service));
        serving.filter(|_| !self.hosts.serve(&claim.service)).unwrap_or_default()
    }

    /// Likewise a former name goes once the new one is served, or if it serves nothing itself.
    fn give_up_former_names(&self, scope: &Scope, claim: &Claim, plan: &mut Plan) {
        for former in scope.children::<Claim>(self.parent).into_iter().filter(|other| *other != claim) {
            // An API server proxy serves one name at a time.
            let overlaps = !matches!(self.content, Content::ApiServer) && !self.hosts.serve(&claim.service);
            if !overlaps
                || !Hosts::of(scope, &former.proxy_group, Some(&former.service)).serve(&former.service)
            {
                release::begin(scope, former, plan);
            }
        }
    }

    /// For the serve config and for the mappings.
    fn entries(&self, claim: &Claim) -> Result<(String, String), Setback> {
        match &self.content {
            Content::Web(config) => match entry_text(json!(config)) {
                entry if entry.len() <= LARGEST_ENTRY => Ok((entry, String::new())),
                _ => Err(Setback::invalid(
                    "InvalidIngressConfiguration",
                    format!("spec.rules: they take more than {} KiB; split the Ingress", LARGEST_ENTRY >> 10),
                )),
            },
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
        let pods_have = |family: Family| self.hosts.iter().any(|host| family.pick(&host.pod.ips).is_some());
        let mappings = Mappings {
            ipv4: pair(&claim.addresses, cluster_ips)
                .filter(|_| held.ipv4.is_some() || pods_have(Family::Ipv4)),
            ipv6: pair(&claim.addresses, cluster_ips)
                .filter(|_| held.ipv6.is_some() || pods_have(Family::Ipv6)),
        };
        match mappings == Mappings::default() {
            true if self.hosts.iter().all(|host| host.pod.ips.is_empty()) => {
                Err(Setback::waiting("waiting for the addresses of the group's Pods"))
            }
            true => Err(Setback::trouble(
                "NoCommonFamily",
                format!("spec.ipFamilies: none is shared by both {} and the group's Pods", claim.service),
            )),
            false => Ok(mappings),
        }
    }
}

pub fn manifest(parent: &Parent, hostname: &str, group: &str, domain: &str) -> Value {
    let mut metadata = child_metadata(&names::claim_name(hostname), parent);
    metadata["labels"][names::CLAIM] = json!("true");
    let data = json!({key::SERVICE: format!("svc:{hostname}"), key::GROUP: group, key::DOMAIN: domain});
    json!({"metadata": metadata, "data": data})
}

/// `parent` may be absent for a release.
pub fn request(settings: &Settings, claim: &Claim, parent: Option<&Meta>, action: Action) -> Effect {
    let group = claim.meta().parent.as_ref().filter(|parent| parent.kind() == ParentKind::ProxyGroup);
    let uid = parent.map(|meta| meta.uid.clone()).unwrap_or_default();
    let id = if claim.owner.is_empty() { &settings.owner_id } else { &claim.owner };
    Effect::TailnetService(Request {
        action,
        claim: Ref::to(claim),
        hostname: claim.service.trim_start_matches("svc:").to_owned(),
        owner: Owner { id: id.clone(), sole_group: group.map(|group| (group.name.clone(), uid)) },
    })
}
