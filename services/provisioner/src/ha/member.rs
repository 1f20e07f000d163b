//! The life of an Ingress or a Service on a group, its moves from and to a proxy of its own included.

use std::time::Duration;

use tailspan_proto::{
    Claim, ClaimPhase, GroupType, Kinded, LoadBalancerAddress, ObjectKey, Parent, Problem, ProxyGroup,
    ProxyOptions,
};
use tailspan_reconcile::{Event, Fault, Scope};
use tailspan_resources::names;

use super::{Content, Hosts, Offer, REFUSED, Setback, incumbent, is_registered, release};
use crate::{
    Plan, Settings, class,
    proxy::{self, Children},
    status,
};

/// After this long, even a wait that usually passes is worth an Event.
const PATIENCE: Duration = Duration::from_secs(120);

/// `Ok(None)` while a step is under way after which there will be more to say.
pub type Outcome<'a> = Result<Option<&'a Claim>, Setback>;

/// What differs between an Ingress and a Service.
pub trait Member: Kinded {
    const FINALIZER: &str;
    /// The reason of the Event about a mistake in it.
    const INVALID: &str;

    /// Whether it asks for any proxy that leads to it.
    fn is_exposed(&self, settings: &Settings) -> bool;
    fn named_group(&self) -> &str;
    fn hostname(&self) -> Result<String, Problem>;
    fn options(&self) -> Option<&ProxyOptions>;
    /// Errors, then warnings.
    fn problems(&self) -> (&[Problem], &[Problem]);
    fn addresses(&self) -> &[LoadBalancerAddress];

    /// `domain` is unknown while no proxy runs, and then the result serves only to find mistakes.
    fn content(&self, scope: &Scope, domain: Option<&str>, plan: &mut Plan) -> Result<Content, Setback>;
    /// Says what keeps the proxies from advertising it, if that is up to the user.
    fn check_backends(&self, _scope: &Scope) -> Result<(), Setback> {
        Ok(())
    }
    /// Writes `status.loadBalancer`, given the claim that is served.
    fn publish(&self, scope: &Scope, served: Option<&Claim>, plan: &mut Plan);
    fn judge(&self, scope: &Scope, outcome: Result<&Claim, &Setback>, plan: &mut Plan);

    fn group(&self, settings: &Settings) -> Option<&str> {
        Some(self.named_group()).filter(|group| !group.is_empty() && self.is_exposed(settings))
    }
}

pub fn plan<M: Member>(settings: &Settings, scope: &Scope, parent: &Parent) -> Option<Plan> {
    let mut plan = Plan::default();
    let Some(member) = scope.get::<M>(&parent.namespace, &parent.name) else {
        scope.children::<Claim>(parent).first()?;
        if scope.may_remove_orphans() {
            release::all(settings, scope, parent, &mut plan);
        }
        return Some(plan);
    };
    match member.group(settings).filter(|_| !member.meta().deleting) {
        Some(group) => serve(settings, scope, (member, parent), group, &mut plan),
        None if member.meta().has_finalizer(M::FINALIZER) || !scope.children::<Claim>(parent).is_empty() => {
            leave(settings, scope, (member, parent), &mut plan)
        }
        None => return None,
    }
    Some(plan)
}

/// A failure does not take away the conditions of what is served: the proxies work on.
pub fn report<M: Member>(settings: &Settings, scope: &Scope, key: &ObjectKey, fault: &Fault) -> Option<Plan> {
    let member = scope.get::<M>(&key.namespace, &key.name)?;
    let is_served_here = member.group(settings).is_some();
    if !is_served_here && !member.meta().has_finalizer(M::FINALIZER) {
        return None;
    }
    let mut plan = Plan::default();
    plan.notice(Event::warning(member, fault.reason, &fault.message));
    let claim =
        member.hostname().ok().and_then(|hostname| scope.child::<Claim>(&names::claim_name(&hostname)));
    if is_served_here && !member.meta().deleting && claim.is_some_and(|claim| !is_registered(claim)) {
        let setback =
            Setback { is_invalid: fault.reason == REFUSED, ..Setback::trouble(fault.reason, &fault.message) };
        member.judge(scope, Err(&setback), &mut plan);
    }
    Some(plan)
}

fn serve<M: Member>(
    settings: &Settings,
    scope: &Scope,
    (member, parent): (&M, &Parent),
    group: &str,
    plan: &mut Plan,
) {
    status::warn(member, member.problems().1, plan);
    let (own_proxy, mut later) = (Children::of(scope, parent), Plan::default());
    let outcome = offer_on(settings, scope, member, &own_proxy, group, plan, &mut later);

    let claims = scope.children::<Claim>(parent);
    let served = outcome.as_ref().ok().copied().flatten().or_else(|| still_served(scope, &claims));
    // An address that the Tailscale operator published stays while we take over, as does that of a proxy that runs.
    let is_taking_over =
        !claims.iter().any(|claim| !claim.serve_json.is_empty() || !claim.mapping_json.is_empty());
    if served.is_some() || (own_proxy.is_empty() && !is_taking_over) {
        member.publish(scope, served, plan);
    }
    match &outcome {
        Ok(None) => plan.wait_for("the Tailscale Service"),
        Ok(Some(claim)) => member.judge(scope, Ok(claim), plan),
        Err(setback) => {
            let reason =
                setback.reason.or_else(|| scope.waited(&setback.message, PATIENCE).then_some("NotServedYet"));
            plan.notices.extend(reason.map(|reason| Event::warning(member, reason, &setback.message)));
            if setback.reason.is_none() {
                plan.wait_for("the group's proxies");
            }
            member.judge(scope, Err(setback), plan);
        }
    }
    release::proceed(settings, scope, parent, plan, &mut later);
    plan.steps.append(&mut later.steps);
}

/// The last good configuration, of a parent that cannot have what it asks for now.
fn still_served<'a>(scope: &Scope, claims: &[&'a Claim]) -> Option<&'a Claim> {
    claims.iter().copied().filter(|claim| is_registered(claim)).find(|claim| {
        claim.groups().any(|group| Hosts::of(scope, group, Some(&claim.service)).serve(&claim.service))
    })
}

fn offer_on<'a, M: Member>(
    settings: &Settings,
    scope: &Scope<'a>,
    member: &M,
    own_proxy: &Children,
    group: &str,
    plan: &mut Plan,
    later: &mut Plan,
) -> Outcome<'a> {
    let hostname = check(member)?;
    let service = format!("svc:{hostname}");
    let hosts = Hosts::of(scope, group, Some(&service));
    let domain = hosts.domain_of(&hostname);
    let content = member.content(scope, domain.as_deref(), plan)?;
    check_group::<M>(scope, group)?;
    let domain = domain
        .ok_or_else(|| Setback::waiting(format!("waiting for a proxy of ProxyGroup {group} to run")))?;
    let (parent, meta) = (&own_proxy.parent, member.meta());
    let tags = member.options().map_or(&[][..], |own| &own.tags);
    let offer =
        Offer { settings, parent, meta, hostname: &hostname, domain, group, hosts: &hosts, tags, content };

    if scope.child::<Claim>(&names::claim_name(&hostname)).is_none()
        && release::has_entry(scope, group, &service)
        && let Some(holder) = incumbent(settings, scope, &service).filter(|key| *key != parent.key())
    {
        return Err(offer.taken_by(&holder));
    }
    if !meta.has_finalizer(M::FINALIZER) {
        plan.set_finalizer(member, M::FINALIZER, true);
        return Ok(None);
    }
    let Some(claim) = offer.claim(scope, plan)? else { return Ok(None) };
    if !is_registered(claim) && blocks_the_name(own_proxy, &offer.domain) {
        // The proxy that works goes only once we know that its successor can.
        if claim.phase() == ClaimPhase::Vetted {
            proxy::remove_all(scope, own_proxy, plan);
        } else {
            offer.vet(claim, later);
        }
        return Ok(None);
    }
    offer.advance(scope, claim, plan, later)?;
    if !is_registered(claim) {
        return Ok(None);
    }
    let is_served = hosts.serve(&claim.service) && claim.proxy_group == group;
    if (is_served || !has_a_device(own_proxy)) && proxy::remove_all(scope, own_proxy, later) {
        status::drop_finalizer(scope, member, own_proxy, later);
    }
    member.check_backends(scope)?;
    offer.check_certificate(scope, claim)?;
    match is_served {
        true => Ok(Some(claim)),
        false => {
            Err(Setback::waiting(format!("waiting for ProxyGroup {group} to advertise {}", claim.service)))
        }
    }
}

/// Gives the hostname.
fn check<M: Member>(member: &M) -> Result<String, Setback> {
    match member.problems().0 {
        [] => member.hostname().map_err(|problem| Setback::invalid(M::INVALID, problem.to_string())),
        errors => Err(Setback::invalid(M::INVALID, Problem::join(errors))),
    }
}

fn check_group<M: Member>(scope: &Scope, group: &str) -> Result<(), Setback> {
    let groups = scope.watching::<ProxyGroup>(|old, new| old.meta().deleting != new.meta().deleting);
    match groups.get("", group).filter(|group| !group.meta().deleting).map(ProxyGroup::r#type) {
        Some(GroupType::Ingress) => Ok(()),
        Some(_) => {
            let problem = Problem::new(
                names::PROXY_GROUP,
                format!("{group} is not of type ingress; name a group that is"),
            );
            Err(Setback::invalid(M::INVALID, problem.to_string()))
        }
        None => Err(Setback::trouble(
            "ProxyGroupNotFound",
            format!("ProxyGroup {group} does not exist; create it, or name another"),
        )),
    }
}

fn has_a_device(own_proxy: &Children) -> bool {
    own_proxy.sets.iter().any(|set| !set.meta().deleting)
        && own_proxy
            .replicas
            .values()
            .filter_map(|replica| replica.logged_in())
            .any(|state| !state.device_fqdn.is_empty())
}

/// A device and a Tailscale Service cannot have one name, so this is the one move that has a gap.
fn blocks_the_name(own_proxy: &Children, domain: &str) -> bool {
    !own_proxy.is_empty() && (own_proxy.has_device_named(domain) || !has_a_device(own_proxy))
}

fn leave<M: Member>(settings: &Settings, scope: &Scope, (member, parent): (&M, &Parent), plan: &mut Plan) {
    if !member.meta().deleting && member.is_exposed(settings) {
        // It asks for a proxy of its own, and stays on the group until it can have one.
        let class = class::resolve(scope, member.options(), &settings.default_class);
        let obstacle = match member.problems().0 {
            [] => class.err().map(|unusable| unusable.message),
            errors => Some(Problem::join(errors)),
        };
        if let Some(message) = obstacle {
            plan.notice(Event::warning(member, M::INVALID, &message));
            return member.judge(scope, Err(&Setback::invalid(M::INVALID, message)), plan);
        }
    }
    let claims = scope.children::<Claim>(parent);
    let is_ours = |address: &LoadBalancerAddress| claims.iter().any(|claim| claim.domain == address.hostname);
    if !member.meta().deleting && member.addresses().iter().any(is_ours) {
        member.publish(scope, None, plan);
    }
    let hostname = member.hostname().ok().filter(|_| member.meta().has_finalizer(M::FINALIZER));
    let is_recorded = hostname.is_none_or(|name| release::recover(settings, scope, parent, &name, plan));
    if is_recorded && release::all(settings, scope, parent, plan) {
        plan.set_finalizer(member, M::FINALIZER, false);
    }
}
