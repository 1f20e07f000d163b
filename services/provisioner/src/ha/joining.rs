//! Serves a member through the group that it names, and ends what served it before once that works.

use std::time::Duration;

use tailspan_proto::{Claim, ClaimPhase, GroupType, Kinded, Problem, ProxyGroup, ProxyOptions};
use tailspan_reconcile::{Event, Scope};
use tailspan_resources::names;

use super::{
    Hosts, Offer, Setback, incumbent, is_defined, is_registered,
    member::{Member, narrow_claims},
    offer::spelling,
    own_proxy, registration,
    registry::Action,
    release,
};
use crate::{
    Plan, Settings,
    proxy::{self, Children},
    status,
};

/// After this long, even a wait that usually passes is worth an Event.
const PATIENCE: Duration = Duration::from_secs(120);
/// By now the tailnet lists a proxy that advertises a Service, if it ever will.
const LISTING_PATIENCE: Duration = Duration::from_secs(20);

enum Progress<'a> {
    Served(&'a Claim),
    /// A step is under way, after which there will be more to say.
    UnderWay,
    /// It is advertised, and the tailnet has yet to say that it accepts the group as a host.
    AwaitsApproval(&'a Claim),
}

pub struct Joining<'j, 'a, M> {
    pub settings: &'j Settings,
    pub scope: &'j Scope<'a>,
    pub member: &'j M,
    pub group: &'j str,
    pub own_proxy: Children<'a>,
}

impl<'a, M: Member> Joining<'_, 'a, M> {
    pub fn serve(&self, plan: &mut Plan) {
        let Self { settings, scope, member, group, own_proxy } = self;
        let (member, parent, mut later) = (*member, &own_proxy.parent, Plan::default());
        status::warn(member, member.problems().1, plan);
        member.narrow_own_proxy(settings, scope, own_proxy, plan);
        let progress = self.offer(plan, &mut later);
        narrow_claims(scope, (member, parent), plan);
        let served = if let Ok(Progress::Served(claim)) = progress { Some(claim) } else { None };
        self.publish(served, plan);
        self.warn(plan);
        release::proceed(settings, scope, parent, plan, &mut later);
        match progress {
            Ok(Progress::Served(claim)) => member.judge(scope, Ok(claim), plan),
            Ok(Progress::UnderWay) => plan.wait_for("the Tailscale Service"),
            Ok(Progress::AwaitsApproval(claim)) => {
                let message = format!(
                    "waiting for the tailnet to accept ProxyGroup {group} as a host of {}",
                    claim.service
                );
                self.tell(&Setback::waiting(message), plan);
                let action = Action::CheckApproval {
                    group: group.to_string(),
                    devices: registration::devices(scope, [*group]),
                    needs_proof: self.is_moving(claim)
                        || !scope.waited("the list of hosts", LISTING_PATIENCE),
                };
                later.effect(registration::request(settings, claim, None, action));
            }
            Err(setback) => {
                self.tell(&setback, plan);
                member.judge(scope, Err(&setback), plan);
            }
        }
        plan.steps.append(&mut later.steps);
        registration::keep_all(settings, scope, (member.meta(), parent), plan);
    }

    fn offer(&self, plan: &mut Plan, later: &mut Plan) -> Result<Progress<'a>, Setback> {
        let Self { settings, scope, member, group, own_proxy } = self;
        let (member, parent, meta) = (*member, &own_proxy.parent, member.meta());
        let hostname = spelling(scope, group, &self.check_member()?);
        let service = format!("svc:{hostname}");
        let hosts = Hosts::of(scope, group, Some(&service));
        let domain = hosts.domain_of(&hostname);
        let content = member.content(scope, own_proxy, domain.as_deref(), plan)?;
        self.check_group()?;
        let domain = domain
            .ok_or_else(|| Setback::waiting(format!("waiting for a proxy of ProxyGroup {group} to run")))?;
        let tags = member.options().map_or(&[][..], |own| &own.tags);
        let offer = Offer {
            settings,
            parent,
            meta,
            hostname: &hostname,
            domain,
            group,
            hosts: &hosts,
            tags,
            content,
        };

        if scope.child::<Claim>(&names::claim_name(&hostname)).is_none()
            && release::has_entry(scope, group, &service)
            && let Some(holder) = incumbent(settings, scope, &service).filter(|key| *key != parent.key())
        {
            return Err(Setback::taken(&hostname, &holder));
        }
        if !meta.has_finalizer(M::FINALIZER) {
            plan.set_finalizer(member, M::FINALIZER, true);
            return Ok(Progress::UnderWay);
        }
        let Some(claim) = offer.claim(scope, plan)? else { return Ok(Progress::UnderWay) };
        if !is_registered(claim) && own_proxy::blocks_the_name(own_proxy, &hostname) {
            // The proxy that works is touched only once we know that its successor can.
            offer.check_families()?;
            match claim.phase() {
                ClaimPhase::Vetted => own_proxy::free_the_name(scope, own_proxy, &hostname, later),
                _ => later.effect(registration::request(settings, claim, Some(meta), Action::Vet)),
            }
            return Ok(Progress::UnderWay);
        }
        offer.advance(scope, claim, plan, later)?;
        if !is_defined(claim) {
            return Ok(Progress::UnderWay);
        }
        let may_go = offer.works(scope, claim) || !own_proxy::has_a_device(own_proxy);
        if may_go && proxy::remove_all(scope, own_proxy, later) {
            status::drop_finalizer(scope, member, own_proxy, later);
        }
        member.check_backends(scope)?;
        let is_served = hosts.serve(&service) && claim.proxy_group == *group;
        if is_served && claim.approved_group != *group {
            return Ok(Progress::AwaitsApproval(claim));
        }
        offer.check_certificate(scope, claim)?;
        if is_served {
            Ok(Progress::Served(claim))
        } else if hosts.may_serve(&service) && !hosts.serve(&service) {
            let message = format!("no Pod of ProxyGroup {group} that advertises {service} is Ready");
            Err(Setback::trouble("ProxiesNotReady", message))
        } else {
            Err(Setback::waiting(format!("waiting for ProxyGroup {group} to advertise {service}")))
        }
    }

    /// Whether something that served the member before is yet to be given up.
    fn is_moving(&self, claim: &Claim) -> bool {
        let is_former_name = |other: &&Claim| *other != claim && other.phase() != ClaimPhase::Leaving;
        own_proxy::has_a_device(&self.own_proxy)
            || !claim.former_group.is_empty()
            || self.claims().iter().any(is_former_name)
    }

    /// Gives the hostname.
    fn check_member(&self) -> Result<String, Setback> {
        match self.member.problems().0 {
            [] => self.member.hostname().map_err(|problem| Setback::invalid(M::INVALID, problem.to_string())),
            errors => Err(Setback::invalid(M::INVALID, Problem::join(errors))),
        }
    }

    fn proxy_group(&self) -> Option<&'a ProxyGroup> {
        let groups = self.scope.watching::<ProxyGroup>(|old, new| {
            (old.meta().deleting, old.replicas == 0, &old.options)
                != (new.meta().deleting, new.replicas == 0, &new.options)
        });
        groups.get("", self.group)
    }

    fn check_group(&self) -> Result<(), Setback> {
        let name = self.group;
        let (reason, what) = match self.proxy_group() {
            None => ("ProxyGroupNotFound", "does not exist; create it"),
            Some(group) if group.meta().deleting => {
                ("ProxyGroupNotFound", "is being deleted; create it again")
            }
            Some(group) if group.r#type() != GroupType::Ingress => {
                let message = format!("{name} is not of type ingress; name a group that is");
                return Err(Setback::invalid(
                    M::INVALID,
                    Problem::new(names::PROXY_GROUP, message).to_string(),
                ));
            }
            Some(group) if group.replicas == 0 => ("ProxyGroupScaledToZero", "has 0 replicas; scale it up"),
            Some(_) => return Ok(()),
        };
        Err(Setback::trouble(reason, format!("ProxyGroup {name} {what}, or name another")))
    }

    /// The member's tags and the group's, if the group lacks one of the member's.
    fn differing_tags(&self) -> Option<(String, String)> {
        let tags = |options: Option<&ProxyOptions>| {
            options.map(|it| &it.tags).filter(|tags| !tags.is_empty()).unwrap_or(&self.settings.tags).clone()
        };
        let group = self.proxy_group().filter(|group| group.r#type() == GroupType::Ingress)?;
        let (own, groups) = (tags(self.member.options()), tags(group.options.as_ref()));
        own.iter().any(|tag| !groups.contains(tag)).then(|| (own.join(","), groups.join(",")))
    }

    /// Oldest first.
    fn claims(&self) -> Vec<&'a Claim> {
        let mut claims = self.scope.children::<Claim>(&self.own_proxy.parent);
        claims.sort_by_key(|claim| claim.meta().created);
        claims
    }

    /// A member that cannot have what it asks for shows the name of its last good configuration.
    fn publish(&self, served: Option<&Claim>, plan: &mut Plan) {
        let claims = self.claims();
        let is_advertised = |claim: &&Claim| {
            let by = |group| Hosts::of(self.scope, group, Some(&claim.service)).may_serve(&claim.service);
            is_registered(claim) && claim.groups().any(by)
        };
        let served = served.or_else(|| claims.iter().copied().find(is_advertised));
        // An address that the Tailscale operator published stays while we take over.
        let is_taking_over = claims.iter().all(|claim| claim.owner.is_empty());
        if !is_taking_over && !own_proxy::keeps_its_name(&self.own_proxy) {
            self.member.publish(self.scope, served, plan);
        }
    }

    fn warn(&self, plan: &mut Plan) {
        let claims = self.claims();
        let is_approved = claims.iter().any(|claim| claim.approved_group == self.group);
        if let Some((own, groups)) = self.differing_tags().filter(|_| !is_approved) {
            let message = format!(
                "{}: the Tailscale Service has {own} and ProxyGroup {} has {groups}, so the tailnet may never approve \
                 the group as its host; use the group's tags, or let autoApprovers.services allow it",
                names::TAGS,
                self.group
            );
            plan.ensure_event(Event::warning(self.member, "TagsDiffer", message));
        }
        for claim in claims.iter().filter(|claim| is_registered(claim) && !claim.shared_settings.is_empty()) {
            let message = format!(
                "{} has other owners, so it keeps {}; ask for the same, or change them in the tailnet's admin console",
                claim.service, claim.shared_settings
            );
            plan.ensure_event(Event::warning(self.member, "SharedServiceDiffers", message));
        }
    }

    fn tell(&self, setback: &Setback, plan: &mut Plan) {
        let overdue = || self.scope.waited(&setback.message, PATIENCE).then_some("NotServedYet");
        let reason = setback.reason.or_else(overdue);
        plan.ensured_events
            .extend(reason.map(|reason| Event::warning(self.member, reason, &setback.message)));
        if setback.reason.is_none() {
            plan.wait_for("the group's proxies");
        }
    }
}
