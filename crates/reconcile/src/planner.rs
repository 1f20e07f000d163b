//! Runs plans, remembers what each one read, and says which keys a change affects.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use tailspan_ownership::Shard;
use tailspan_proto::{Object, ObjectKey};
use tailspan_stream::{Delta, View};
use tokio::time::Instant;

use crate::clock::WallClock;
use crate::controller::Controller;
use crate::plan::readers::{Readers, Subject, Ticket};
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
    reads: Box<[Ticket]>,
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
            .map(|(index, stays)| (Subject::index(*kind, index), change.filter(|_| *stays)));
        let others = [Subject::object(*kind, namespace, name), Subject::kind(*kind)].map(|it| (it, change));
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

    pub fn shard(&self, key: &ObjectKey, view: &View) -> Shard {
        self.controller.shard(key, &Scope::new(view, &self.namespace))
    }

    pub fn plan(
        &mut self,
        key: &ObjectKey,
        view: &View,
        role_in: impl Fn(&Shard) -> Role,
    ) -> Planned<C::Effect> {
        let mut memory = self.keys.get(key).map(|tracked| tracked.memory.clone()).unwrap_or_default();
        memory.was_seen |= view.contains(key);
        let was_seen = memory.was_seen;
        let mut scope = self.scope(view, memory);
        let shard = self.controller.shard(key, &scope);
        let role = role_in(&shard);
        // A new owner starts its waits afresh, so an observer must too.
        if self.keys.get(key).is_some_and(|tracked| tracked.role != role) {
            scope.restart_timers();
        }
        let mut plan =
            if role == Role::Standby { Plan::default() } else { self.controller.plan(key, &scope) };
        plan.tidy();
        let notes = scope.into_notes();
        let alarm = notes.alarm;
        self.remember(key, role, notes, was_seen);
        Planned { shard, role, plan, alarm }
    }

    /// The plan for a view that is not the real one. It is not remembered.
    pub fn suppose(&self, key: &ObjectKey, view: &View) -> Plan<C::Effect> {
        let mut plan = self.controller.plan(key, &self.scope(view, Memory::default()));
        plan.tidy();
        plan
    }

    pub fn report(&self, key: &ObjectKey, view: &View, fault: &Fault) -> Plan<C::Effect> {
        let mut plan = self.controller.report(key, &self.scope(view, Memory::default()), fault);
        plan.tidy();
        plan
    }

    fn remember(&mut self, key: &ObjectKey, role: Role, notes: Notes, was_seen: bool) {
        let key = self.keys.get_key_value(key).map_or_else(|| Arc::new(key.clone()), |(key, _)| key.clone());
        let tracked = self.keys.entry(key.clone()).or_default();
        tracked.role = role;
        self.readers.remove(&tracked.reads);
        tracked.reads = self.readers.add(&key, notes.reads);
        tracked.memory = Memory { timers: notes.timers, was_seen, ..Memory::default() };
    }

    /// Forgets a key if no object names it any more, and says so. Call it when the key has nothing left to do.
    pub fn forget_if_unnamed(&mut self, key: &ObjectKey) -> bool {
        let unnamed = self.keys.get(key).is_none_or(|tracked| tracked.objects == 0);
        if unnamed && let Some(tracked) = self.keys.remove(key) {
            self.readers.remove(&tracked.reads);
        }
        unnamed
    }
}
