//! What every part of one parent's plan has at hand.

use tailspan_proto::{Kind, ObjectKey, Parent};
use tailspan_reconcile::Scope;

use super::Children;
use crate::model::{Call, Effect, Plan, Settings, TailnetName};

pub struct Context<'a> {
    pub settings: &'a Settings,
    pub scope: &'a Scope<'a>,
    pub parent: &'a Parent,
    /// Those of the parent's own workload. A member of a group has them only during a move.
    pub children: Children<'a>,
    /// The tailnet that has the parent's devices and Services.
    pub tailnet: TailnetName,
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
    pub fn call(&self, call: Call) -> Effect {
        Effect::Tailnet(self.tailnet.clone(), Box::new(call))
    }

    pub fn confirm_parent(&self, plan: &mut Plan) {
        plan.confirm(self.scope, &self.parent.key());
    }

    pub fn confirm_child(&self, kind: Kind, name: &str, plan: &mut Plan) {
        plan.confirm(self.scope, &ObjectKey::new(kind, self.scope.namespace(), name));
    }
}
