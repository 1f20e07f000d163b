//! What every part of one parent's plan has at hand.

use tailspan_proto::{Kind, Meta, ObjectKey, Parent, ProxyOptions};
use tailspan_reconcile::Scope;

use crate::{
    model::{class::Class, settings::Settings},
    workload::{Children, Hostname, Program, Workload},
};

pub struct Context<'a> {
    pub settings: &'a Settings,
    pub scope: &'a Scope<'a>,
    pub parent: &'a Parent,
    /// Those of the parent's own workload. A member of a group has them only during a move.
    pub children: Children<'a>,
    pub member_kinds: &'static [MemberKind],
}

/// A kind that can be served through an ingress group, for the plans of other parents. They all compete for names.
pub struct MemberKind {
    pub kind: Kind,
    /// Of those that ask for this Tailscale Service, the one that has the best right to it. Lower is better.
    pub first_asker: fn(&Settings, &Scope, &str) -> Option<(bool, ObjectKey)>,
    /// An entry of a group's config, narrowed to what this member asks for. `None` if nothing is left of it.
    pub narrow: fn(&Scope, &ObjectKey, &str) -> Option<String>,
}

impl Context<'_> {
    /// With one replica.
    pub fn workload<'w>(
        &'w self,
        parent: (&'w Meta, Option<&'w ProxyOptions>),
        class: Class,
        hostname: Hostname,
        program: impl Program + 'static,
    ) -> Workload<'w> {
        Workload::new(self.settings, &self.children, parent, class, hostname, Box::new(program))
    }
}
