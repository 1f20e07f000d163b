//! The parts of a group's plan that follow from TenantPolicies, and from who may use its Services.

use tailspan_proto::{EgressEntry, PortMapping};
use tailspan_resources::policy::target_name;

use super::Rewrite;
use crate::denial::{self, Denial};
use crate::entry::Request;
use crate::firewall;
use crate::member::Member;
use crate::ports::MatchPorts;

impl<'a> Rewrite<'a> {
    pub(super) fn write_policy(&mut self, members: &[Member], has_config: bool) {
        let mut restricted = members.iter().filter(|member| member.is_restricted()).peekable();
        if restricted.peek().is_none() && self.guard.live.object.is_none() {
            return;
        }
        self.other_policy = denial::other_policy(self.scope, self.group);
        let awaits_ports = |member: &Member| {
            member.request.is_some_and(|it| it.is_valid && !it.deleting) && self.denial(member).is_none()
        };
        let is_wanted = has_config && restricted.any(awaits_ports);
        self.guard.plan((self.config, members), self.other_policy, is_wanted, &mut self.plan);
    }

    /// What refuses all that the member asks for, here or elsewhere.
    pub(super) fn denial(&self, member: &Member) -> Option<Denial<'a>> {
        let Request { namespace, group, target, .. } = member.service.filter(|it| it.target.is_some())?;
        Denial::by_network_policy(self.other_policy.filter(|_| member.is_restricted()))
            .or_else(|| Denial::by_tenant_policy(&self.tenant_policies, namespace, group, target))
    }

    /// What refuses an entry that stays. Its address may stand for the name in the member's look-up.
    fn denial_of_entry(&self, member: &Member) -> Option<Denial<'a>> {
        let target = &self.current(member.old.filter(|_| !self.tenant_policies.is_empty())?.0)?.target;
        let name = self.current(&member.keys.lookup).map(|lookup| &lookup.target).filter(|name| {
            target_name(target).is_none() && firewall::resolves_to(&self.proxies, name, target) != Some(false)
        });
        Denial::by_tenant_policy(
            &self.tenant_policies,
            &member.parent.namespace,
            self.group,
            name.unwrap_or(target),
        )
    }

    /// It gets an Event of its own, as the Service's conditions are about what it asks for now.
    pub(super) fn judge_kept_entry(&mut self, member: &Member) {
        if let Some(denial) = self.denial_of_entry(member).filter(Denial::is_final) {
            denial.confirm(self.scope, &mut self.plan);
            self.remove_entry(member);
            let message = format!("its former route is closed: {}", denial.cause().message);
            let event = member.warning(self.scope, denial.cause().reason, message);
            self.plan.defer(|plan| event.into_iter().for_each(|event| plan.event(event)));
        }
    }

    /// While the API server rejects the NetworkPolicy, an entry that is open to others goes.
    pub(super) fn do_without_policy(&mut self, member: &Member) {
        let Some(fault) = self.fault.filter(|fault| fault.rejected && member.is_restricted()) else { return };
        let (clients, ports) = (member.clients(), member.old.iter().flat_map(|(_, entry)| &entry.ports));
        let admitted = Vec::from_iter(ports.map(|port| self.guard.live.clients(port.match_port)));
        if admitted.is_empty() || admitted.iter().any(|it| **it != clients) {
            if admitted.iter().any(|it| !it.are_among(&clients)) {
                self.remove_entry(member);
            }
            let message = format!("its clients may have no way in: {}", fault.message);
            self.plan.ensured_events.extend(member.warning(self.scope, "NetworkPolicyFailed", message));
        }
    }

    /// Gives `draft` its match ports, of which it may keep the `old`. `None` if it cannot have them all yet.
    pub(super) fn assign(
        &mut self,
        key: &str,
        member: &Member,
        draft: EgressEntry,
        old: &[PortMapping],
    ) -> Option<EgressEntry> {
        let (guard, is_restricted) = (&self.guard, member.is_restricted());
        let mut restorable = member.child.ports().to_vec();
        restorable.retain(|port| !is_restricted && guard.is_open(port.target_port));
        let held = guard.live.held.keys().chain(guard.held.keys()).copied();
        let match_ports =
            self.match_ports.get_or_insert_with(|| MatchPorts::of(self.scope, self.group, self.config, held));
        let new = match_ports.assign(key, draft, old, &restorable, is_restricted)?;
        if is_restricted && new.ports.iter().any(|port| !old.contains(port)) {
            if !guard.is_ready {
                return None;
            }
            self.plan.confirm(self.scope, &guard.key());
        }
        Some(new)
    }
}
