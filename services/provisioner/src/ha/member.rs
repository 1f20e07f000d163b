//! The life of an Ingress or a Service on a group: what it keeps after a fault, and how it leaves.

use serde_json::json;
use tailspan_formats::ingress::claim as key;
use tailspan_proto::{
    Claim, ClaimPhase, Kinded, LoadBalancerAddress, Meta, ObjectKey, Parent, Problem, ProxyOptions,
};
use tailspan_reconcile::{Event, Fault, Scope};
use tailspan_resources::names;

use super::{
    Content, Setback, is_defined,
    joining::Joining,
    registration,
    registry::{NOT_APPROVED, NOT_LISTED},
    release,
};
use crate::{Plan, Settings, ingress, proxy::Children};

/// What is left of an entry of a group's config.
pub struct Narrowed {
    pub entry: Option<String>,
    /// For an Ingress, the record that belongs beside the entry.
    pub adopted_paths: Option<String>,
}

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
    fn content(
        &self,
        scope: &Scope,
        own_proxy: &Children,
        domain: Option<&str>,
        plan: &mut Plan,
    ) -> Result<Content, Setback>;
    /// Narrows its last good entry to what it asks for now.
    fn narrow(&self, scope: &Scope, entry: &str, claim: Option<&Meta>) -> Narrowed;
    fn narrow_own_proxy(&self, settings: &Settings, scope: &Scope, own_proxy: &Children, plan: &mut Plan);
    /// Why it could not have a proxy of its own, the main cause first. Empty if it could.
    fn refusal_of_own_proxy(&self, settings: &Settings, scope: &Scope, own_proxy: &Children) -> Vec<Event>;
    /// For one that is not exposed and has no claim: a Warning, if the Tailscale operator served it all the same.
    fn awaits_a_setting(&self) -> Option<Event> {
        None
    }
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
        Some(group) => Joining { settings, scope, member, group, own_proxy: Children::of(scope, parent) }
            .serve(&mut plan),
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
    let (mut plan, parent) = (Plan::default(), Parent::from_key(key)?);
    member.narrow_own_proxy(settings, scope, &Children::of(scope, &parent), &mut plan);
    narrow_claims(scope, (member, &parent), &mut plan);
    // The tailnet often hears of an advertisement a moment after we do. If that lasts, the plan says so.
    if fault.reason == NOT_LISTED {
        return Some(plan);
    }
    let hostname = member.hostname().unwrap_or_default();
    let setback = Setback::of_fault(scope, &parent, &hostname, fault);
    plan.ensure_event(Event::warning(member, fault.reason, &setback.message));
    let claim = scope.child::<Claim>(&names::claim_name(&hostname));
    let is_unserved = claim.is_some_and(|claim| !is_defined(claim) || fault.reason == NOT_APPROVED);
    if is_served_here && !member.meta().deleting && is_unserved {
        member.judge(scope, Err(&setback), &mut plan);
    }
    Some(plan)
}

/// Narrows the entries of the member's claims, but for one that the plan writes anyway.
pub fn narrow_claims<M: Member>(scope: &Scope, (member, parent): (&M, &Parent), plan: &mut Plan) {
    for claim in scope.children::<Claim>(parent) {
        let entries = [(key::SERVE, &claim.serve_json), (key::MAPPING, &claim.mapping_json)];
        let Some((file, last)) = entries.into_iter().find(|(_, entry)| !entry.is_empty()) else { continue };
        let is_written = plan.writes().any(|write| write.target().key == ObjectKey::of(claim));
        if is_written || claim.phase() == ClaimPhase::Leaving {
            continue;
        }
        let Narrowed { entry, adopted_paths } = member.narrow(scope, last, Some(claim.meta()));
        if entry.as_ref() != Some(last) {
            plan.confirm(scope, &parent.key());
            plan.patch(claim, json!({"data": {file: entry}}));
        }
        if let Some(record) = adopted_paths {
            ingress::record_adopted_paths(claim, &record, plan);
        }
    }
}

fn leave<M: Member>(settings: &Settings, scope: &Scope, (member, parent): (&M, &Parent), plan: &mut Plan) {
    if !member.is_exposed(settings)
        && scope.children::<Claim>(parent).is_empty()
        && let Some(warning) = member.awaits_a_setting()
    {
        return plan.ensure_event(warning);
    }
    // In the middle of a move it has a proxy of its own too, which must not have to wait for the tailnet.
    let own_proxy = Children::of(scope, parent);
    member.narrow_own_proxy(settings, scope, &own_proxy, plan);
    if !member.meta().deleting && member.is_exposed(settings) {
        // It asks for a proxy of its own, and stays on the group until it can have one.
        let refusal = member.refusal_of_own_proxy(settings, scope, &own_proxy);
        if let Some(cause) = refusal.first() {
            narrow_claims(scope, (member, parent), plan);
            member.judge(scope, Err(&Setback::invalid(M::INVALID, &cause.message)), plan);
            plan.ensured_events.extend(refusal);
            return registration::keep_all(settings, scope, (member.meta(), parent), plan);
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
