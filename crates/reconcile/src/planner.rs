//! Runs plans, remembers what each one read, and says which keys a change affects.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::{Duration, Instant},
};

use tailspan_proto::{Object, ObjectKey};
use tailspan_stream::{Delta, View, terms};

use crate::{
    Controller, Fault, Plan, Scope, Shard,
    scope::{Filter, Memory, Notes, ORPHAN_GRACE, Subject},
};

#[derive(Default)]
struct Tracked {
    /// How many objects name this key.
    objects: usize,
    subjects: Vec<Arc<Subject>>,
    memory: Memory,
}

pub struct Planned<E> {
    pub shard: Shard,
    /// `None` if the shard is another replica's.
    pub plan: Option<Plan<E>>,
    /// When a timer that the plan asked about runs out.
    pub alarm: Option<Instant>,
}

/// A key that read a subject, and its filters. `None` means that any change matters.
type Readers = HashMap<Arc<ObjectKey>, Vec<Option<Filter>>>;

pub struct Planner<C> {
    pub controller: Arc<C>,
    pub namespace: String,
    pub orphan_grace: Duration,
    keys: HashMap<Arc<ObjectKey>, Tracked>,
    readers: HashMap<Arc<Subject>, Readers>,
}

impl<C: Controller> Planner<C> {
    pub fn new(controller: C, namespace: &str) -> Self {
        let controller = Arc::new(controller);
        Self {
            controller,
            namespace: namespace.to_owned(),
            orphan_grace: ORPHAN_GRACE,
            keys: HashMap::new(),
            readers: HashMap::new(),
        }
    }

    pub fn keys(&self) -> impl Iterator<Item = &ObjectKey> {
        self.keys.keys().map(Arc::as_ref)
    }

    /// Call once for each delta.
    pub fn affected(&mut self, delta: &Delta) -> BTreeSet<ObjectKey> {
        let (old, new) = (delta.old.as_deref(), delta.new.as_deref());
        let mut woken = self.count_keys(old, new);
        if let Some(tracked) = self.keys.get_mut(&delta.key) {
            tracked.memory.was_seen = true;
        }

        let [old_terms, new_terms] = [old, new].map(|object| object.map(terms).unwrap_or_default());
        let by_term = old_terms.iter().chain(&new_terms).map(|term| {
            (
                Subject::Term(delta.key.kind, term.clone()),
                old_terms.contains(term) && new_terms.contains(term),
            )
        });
        let subjects: HashMap<Subject, bool> = by_term
            .chain([(Subject::Object(delta.key.clone()), true), (Subject::Kind(delta.key.kind), true)])
            .collect();
        for (subject, stays_in_it) in subjects {
            let change = old.zip(new).filter(|(old, new)| stays_in_it && old.meta().uid == new.meta().uid);
            let matters = |filter: &Option<Filter>| {
                filter.as_ref().zip(change).is_none_or(|(f, (old, new))| f(old, new))
            };
            let readers = self.readers.get(&subject).into_iter().flatten();
            woken.extend(
                readers
                    .filter(|(_, filters)| filters.iter().any(matters))
                    .map(|(key, _)| ObjectKey::clone(key)),
            );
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

    pub fn shard(&self, key: &ObjectKey, view: &View) -> Shard {
        self.controller.shard(key, &Scope::new(view, &self.namespace))
    }

    pub fn plan(
        &mut self,
        key: &ObjectKey,
        view: &View,
        now: Instant,
        owns: impl Fn(&Shard) -> bool,
    ) -> Planned<C::Effect> {
        let mut memory = self.keys.get(key).map(|tracked| tracked.memory.clone()).unwrap_or_default();
        memory.was_seen |= view.object(key).is_some();
        let was_seen = memory.was_seen;
        let mut scope = Scope::remembering(view, &self.namespace, now, memory);
        scope.orphan_grace = self.orphan_grace;
        let shard = self.controller.shard(key, &scope);
        let mut plan = owns(&shard).then(|| self.controller.plan(key, &scope));
        plan.iter_mut().for_each(Plan::tidy);
        let notes = scope.into_notes();
        let alarm = notes.alarm;
        self.remember(key, notes, was_seen);
        Planned { shard, plan, alarm }
    }

    pub fn report(&self, key: &ObjectKey, view: &View, fault: &Fault) -> Plan<C::Effect> {
        let mut plan = self.controller.report(key, &Scope::new(view, &self.namespace), fault);
        plan.tidy();
        plan
    }

    fn remember(&mut self, key: &ObjectKey, notes: Notes, was_seen: bool) {
        let (key, objects) =
            self.remove(key).map_or_else(|| (Arc::new(key.clone()), 0), |(key, old)| (key, old.objects));
        let mut subjects = Vec::new();
        for (subject, filter) in notes.reads {
            let subject = self
                .readers
                .get_key_value(&subject)
                .map_or_else(|| Arc::new(subject.clone()), |(s, _)| s.clone());
            let filters = self.readers.entry(subject.clone()).or_default().entry(key.clone()).or_default();
            if filters.is_empty() {
                subjects.push(subject);
            }
            filters.push(filter);
        }
        self.keys.insert(
            key,
            Tracked {
                objects,
                subjects,
                memory: Memory { timers: notes.timers, was_seen, ..Memory::default() },
            },
        );
    }

    /// Forgets a key that no object names any more. Call when it has nothing left to do.
    pub fn forget_if_unnamed(&mut self, key: &ObjectKey) -> bool {
        let unnamed = self.keys.get(key).is_none_or(|tracked| tracked.objects == 0);
        if unnamed {
            self.remove(key);
        }
        unnamed
    }

    fn remove(&mut self, key: &ObjectKey) -> Option<(Arc<ObjectKey>, Tracked)> {
        let (key, tracked) = self.keys.remove_entry(key)?;
        for subject in &tracked.subjects {
            let emptied =
                self.readers.get_mut(subject).is_some_and(|r| r.remove(&key).is_some() && r.is_empty());
            if emptied {
                self.readers.remove(subject);
            }
        }
        Some((key, tracked))
    }
}
