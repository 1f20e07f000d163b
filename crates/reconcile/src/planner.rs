//! Runs plans, remembers what each one read, and says which keys a change affects.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use tailspan_ownership::Shard;
use tailspan_proto::{Object, ObjectKey};
use tailspan_stream::{Delta, Selector, View};
use tokio::time::Instant;

use crate::clock::WallClock;
use crate::controller::Controller;
use crate::plan::needs::Needs;
use crate::plan::readers::{Readers, Ticket};
use crate::plan::scope::{Memory, Notes, Scope};
use crate::{Fault, Plan};

/// What a replica does for a key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// Another replica has it, or none.
    #[default]
    Standby,
    /// It plans the key, and compares that with what the owner does.
    Observer,
    Owner,
}

#[derive(Default)]
struct Tracked {
    role: Role,
    /// How many objects name this key in [`Controller::keys`].
    objects: usize,
    reader: Option<Ticket>,
    needs: Box<[Selector]>,
    memory: Memory,
}

pub struct Planned<E> {
    pub shard: Shard,
    pub role: Role,
    /// Empty on standby.
    pub plan: Plan<E>,
    /// When a timer that the plan asked about runs out.
    pub alarm: Option<Instant>,
}

/// Why a key could not be planned yet. Nothing of the attempt is remembered but what it needs.
#[derive(Clone, Copy, Debug)]
pub enum Incomplete {
    /// It has read something that the view may lack, which is among its [needs](Planner::needs) now.
    Needs,
    /// Its objects are being taken out of the view, by this amendment.
    Until(u64),
}

pub struct Planner<C> {
    pub controller: Arc<C>,
    namespace: String,
    orphan_grace: Duration,
    clock: WallClock,
    keys: HashMap<Arc<ObjectKey>, Tracked>,
    readers: Readers,
}

impl<C: Controller> Planner<C> {
    pub fn new(controller: C, namespace: String, orphan_grace: Duration, clock: WallClock) -> Self {
        let permanent = controller.permanent_keys(&namespace).into_iter();
        let keys = permanent.map(|key| (Arc::new(key), Tracked { objects: 1, ..Tracked::default() }));
        let (controller, readers) = (Arc::new(controller), Readers::default());
        Self { controller, namespace, orphan_grace, clock, keys: keys.collect(), readers }
    }

    pub fn keys(&self) -> impl Iterator<Item = &ObjectKey> {
        self.keys.keys().map(Arc::as_ref)
    }

    /// Forgets the timers of the permanent keys, and returns those keys.
    pub fn restart_permanent_keys(&mut self) -> Vec<ObjectKey> {
        let keys = self.controller.permanent_keys(&self.namespace);
        for key in &keys {
            self.keys.get_mut(key).into_iter().for_each(|tracked| tracked.memory.timers.clear());
        }
        keys
    }

    /// The keys that a change wakes. Call it once for each delta, as it also counts the objects of each key.
    pub fn affected(&mut self, delta: &Delta) -> BTreeSet<ObjectKey> {
        let (old, new) = (delta.old.as_deref(), delta.new.as_deref());
        let mut woken = self.count_keys(old, new);
        if let Some(tracked) = self.keys.get_mut(&delta.key) {
            tracked.memory.was_seen = true;
        }

        let ObjectKey { kind, namespace, name } = &delta.key;
        let change = old.zip(new).filter(|(old, new)| old.meta().uid == new.meta().uid);
        // To those who read an index, an object that enters or leaves it has come or gone.
        let by_index = (delta.indexes.iter())
            .map(|(index, stays)| (Selector::index(*kind, index), change.filter(|_| *stays)));
        let others = [Selector::object(*kind, namespace, name), Selector::kind(*kind)].map(|it| (it, change));
        for (subject, change) in by_index.chain(others) {
            woken.extend(self.readers.woken_by(subject, change).cloned());
        }
        woken
    }

    /// Returns the keys that the object has begun or ceased to name.
    fn count_keys(&mut self, old: Option<&Object>, new: Option<&Object>) -> BTreeSet<ObjectKey> {
        let [before, after] =
            [old, new].map(|o| o.into_iter().flat_map(|o| self.controller.keys(o)).collect::<BTreeSet<_>>());
        for key in after.difference(&before) {
            self.keys.entry(Arc::new(key.clone())).or_default().objects += 1;
        }
        for key in before.difference(&after) {
            if let Some(tracked) = self.keys.get_mut(key) {
                tracked.objects = tracked.objects.saturating_sub(1);
            }
        }
        before.symmetric_difference(&after).cloned().collect()
    }

    fn scope<'a>(&'a self, view: &'a View, memory: Memory) -> Scope<'a> {
        let mut scope = Scope::remembering(view, &self.namespace, Instant::now(), memory);
        (scope.orphan_grace, scope.wall_clock) = (self.orphan_grace, self.clock.now());
        scope
    }

    /// On a view that is incomplete for the key, this is a guess. [`Self::plan`] goes by none.
    pub fn shard(&self, key: &ObjectKey, view: &View) -> Shard {
        self.controller.shard(key, &Scope::new(view, &self.namespace))
    }

    /// `is_assigned` tells a shard that is about to be ours. Its keys are planned ahead, only to select what they read.
    pub fn plan(
        &mut self,
        key: &ObjectKey,
        view: &View,
        role_in: impl Fn(&Shard) -> Role,
        is_assigned: impl Fn(&Shard) -> bool,
    ) -> Result<Planned<C::Effect>, Incomplete> {
        let tracked = self.keys.get(key);
        let (former_role, objects) = tracked.map(|it| (it.role, it.objects)).unwrap_or_default();
        let mut memory = tracked.map(|tracked| tracked.memory.clone()).unwrap_or_default();
        memory.was_seen |= view.contains(key);
        let was_seen = memory.was_seen;
        let mut scope = self.scope(view, memory);
        let shard = self.controller.shard(key, &scope);
        // The objects of another replica's key are leaving the view, and must not be fetched back for its sake.
        if former_role == Role::Standby
            && !scope.is_complete()
            && let Some(amendment) = view.selection().pending_removal()
        {
            return Err(Incomplete::Until(amendment));
        }
        let role = role_in(&shard);
        // A new owner starts its waits afresh, so an observer must too.
        if former_role != role {
            scope.restart_timers();
        }
        let is_planned = role != Role::Standby || is_assigned(&shard);
        let plan = (is_planned && scope.is_complete()).then(|| self.controller.plan(key, &scope));
        let (mut notes, Needs { mut required, present, is_incomplete }) = scope.into_notes();
        // A key must not keep the one object in the view to which it owes its existence, or neither would ever go.
        let names_itself = || view.object(key).is_some_and(|own| self.controller.keys(own).contains(key));
        let own = (objects == 1 && !present.is_empty() && names_itself()).then(|| Selector::key(key));
        required.extend(present.into_iter().filter(|it| is_planned && Some(*it) != own));
        if is_incomplete && objects == 0 {
            // Nothing that is selected names the key, so it has no work here.
            self.remember(key, Role::Standby, Notes::default(), was_seen).needs = Box::default();
            return Ok(Planned { shard, role: Role::Standby, plan: Plan::default(), alarm: None });
        }
        if is_incomplete {
            self.add_needs(key, required);
            return Err(Incomplete::Needs);
        }
        if role == Role::Standby {
            notes = Notes { reads: notes.reads, ..Notes::default() };
        }
        let (mut plan, alarm) = (plan.filter(|_| role != Role::Standby).unwrap_or_default(), notes.alarm);
        plan.tidy();
        self.remember(key, role, notes, was_seen).needs = distinct(required);
        Ok(Planned { shard, role, plan, alarm })
    }

    /// The plan for a view that is not the real one. It is not remembered.
    pub fn suppose(&self, key: &ObjectKey, view: &View) -> Plan<C::Effect> {
        let scope = self.scope(view, Memory::default());
        let mut plan =
            Some(self.controller.plan(key, &scope)).filter(|_| scope.is_complete()).unwrap_or_default();
        plan.tidy();
        plan
    }

    /// Empty on an incomplete view. The fault is then reported after the next try.
    pub fn report(&mut self, key: &ObjectKey, view: &View, fault: &Fault) -> Plan<C::Effect> {
        let scope = self.scope(view, Memory::default());
        let plan = Some(self.controller.report(key, &scope, fault)).filter(|_| scope.is_complete());
        let (_, needs) = scope.into_notes();
        self.add_needs(key, needs.required);
        let mut plan = plan.unwrap_or_default();
        plan.tidy();
        plan
    }

    /// What must stay selected for the key's reads.
    pub fn needs(&self, key: &ObjectKey) -> &[Selector] {
        self.keys.get(key).map_or(&[], |tracked| &tracked.needs)
    }

    pub fn all_needs(&self) -> impl Iterator<Item = Selector> {
        self.keys.values().flat_map(|tracked| &tracked.needs).copied()
    }

    /// A plan that is thrown away may have stopped short of what the last one read.
    fn add_needs(&mut self, key: &ObjectKey, mut needs: Vec<Selector>) {
        let tracked = self.keys.entry(Arc::new(key.clone())).or_default();
        needs.extend(&tracked.needs);
        tracked.needs = distinct(needs);
    }

    fn remember(&mut self, key: &ObjectKey, role: Role, notes: Notes, was_seen: bool) -> &mut Tracked {
        let key = self.keys.get_key_value(key).map_or_else(|| Arc::new(key.clone()), |(key, _)| key.clone());
        let tracked = self.keys.entry(key.clone()).or_default();
        tracked.role = role;
        let ticket = *tracked.reader.get_or_insert_with(|| self.readers.add(key));
        self.readers.set_reads(ticket, notes.reads);
        tracked.memory = Memory { timers: notes.timers, was_seen, ..Memory::default() };
        tracked
    }

    /// Forgets a key if no object names it any more, and says so. Call it when the key has nothing left to do.
    pub fn forget_if_unnamed(&mut self, key: &ObjectKey) -> bool {
        let unnamed = self.keys.get(key).is_none_or(|tracked| tracked.objects == 0);
        if unnamed && let Some(ticket) = self.keys.remove(key).and_then(|tracked| tracked.reader) {
            self.readers.remove(ticket);
        }
        unnamed
    }
}

fn distinct(mut selectors: Vec<Selector>) -> Box<[Selector]> {
    selectors.sort_unstable();
    selectors.dedup();
    selectors.as_slice().into()
}
