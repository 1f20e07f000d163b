//! All that a plan may know: the view and the time. Each read is noted, and its change wakes the key.

use std::cell::RefCell;
use std::collections::HashMap;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tailspan_proto::{Kinded, Object, Parent};
use tailspan_stream::{IndexKey, Selector, View};
use tokio::time::Instant;

use super::backoff::attempts_within;
use super::needs::{Needs, Untracked};
use super::readers::{Filter, Read};

/// How long children outlive a parent whose deletion we never saw, as a restore may be under way.
pub const ORPHAN_GRACE: Duration = Duration::from_secs(600);

/// What a key remembers from one plan to the next. Losing it only makes waits longer.
#[derive(Clone, Debug, Default)]
pub(crate) struct Memory {
    pub timers: HashMap<String, Instant>,
    /// The key's own object has been in this process's view.
    pub was_seen: bool,
    /// Every wait counts as over.
    pub skip_waits: bool,
}

#[derive(Default)]
pub(crate) struct Notes {
    pub reads: Vec<Read>,
    pub timers: HashMap<String, Instant>,
    pub alarm: Option<Instant>,
}

pub struct Scope<'a> {
    view: &'a View,
    namespace: &'a str,
    now: Instant,
    memory: Memory,
    pub(crate) orphan_grace: Duration,
    pub(crate) wall_clock: Timestamp,
    notes: RefCell<Notes>,
    needs: RefCell<Needs>,
}

impl<'a> Scope<'a> {
    /// A scope in which every timer has just started.
    pub fn new(view: &'a View, namespace: &'a str) -> Self {
        Self::remembering(view, namespace, Instant::now(), Memory::default())
    }

    /// A scope in which every wait is over, to learn what a plan would say if nothing changed.
    pub fn after_every_wait(view: &'a View, namespace: &'a str) -> Self {
        Self::remembering(view, namespace, Instant::now(), Memory { skip_waits: true, ..Memory::default() })
    }

    pub(crate) fn remembering(view: &'a View, namespace: &'a str, now: Instant, memory: Memory) -> Self {
        Self {
            view,
            namespace,
            now,
            memory,
            orphan_grace: ORPHAN_GRACE,
            wall_clock: Timestamp::now(),
            notes: RefCell::default(),
            needs: RefCell::default(),
        }
    }

    pub(crate) fn restart_timers(&mut self) {
        self.memory.timers.clear();
    }

    pub(crate) fn into_notes(self) -> (Notes, Needs) {
        (self.notes.into_inner(), self.needs.into_inner())
    }

    /// Whether every read so far was of something selected. If not, the plan will be thrown away.
    pub(crate) fn is_complete(&self) -> bool {
        !self.needs.borrow().is_incomplete
    }

    /// Where children live.
    pub fn namespace(&self) -> &'a str {
        self.namespace
    }

    /// For reads whose later change need not wake the key.
    pub fn untracked(&self) -> Untracked<'_, 'a> {
        Untracked { view: self.view, needs: &self.needs }
    }

    /// Reads that return only the `projection` of each object. They wake the key when that changes, or an
    /// object comes or goes, so a plan cannot depend on a field whose change it would miss.
    pub fn select<T: Kinded, F: for<'o> Projection<'o, T>>(&self, projection: F) -> Selection<'_, 'a, T, F> {
        let compared = projection.clone();
        let differs = move |old: &Object, new: &Object| {
            let both = T::from_object(old).zip(T::from_object(new));
            both.is_none_or(|(old, new)| compared.project(old) != compared.project(new))
        };
        Selection { scope: self, filter: Some(Arc::new(differs)), projection, kind: PhantomData }
    }

    fn note(&self, subject: Selector, filter: Option<Filter>) -> Untracked<'_, 'a> {
        self.notes.borrow_mut().reads.push((subject, filter));
        self.untracked()
    }

    /// `namespace` is empty for a cluster-scoped kind.
    pub fn get<T: Kinded>(&self, namespace: &str, name: &str) -> Option<&'a T> {
        self.note(Selector::object(T::KIND, namespace, name), None).get(namespace, name)
    }

    /// An object in our own namespace.
    pub fn child<T: Kinded>(&self, name: &str) -> Option<&'a T> {
        self.get(self.namespace, name)
    }

    /// As [`Self::child`], for a name that `parent`'s child has or is to get. It needs only the parent's children
    /// selected, so `None` says that none of those has the name. If another object does, the creation finds that out.
    pub fn child_of<T: Kinded>(&self, parent: &Parent, name: &str) -> Option<&'a T> {
        self.note(Selector::object(T::KIND, self.namespace, name), None).child_of(
            parent,
            self.namespace,
            name,
        )
    }

    /// The children that are in the index `among` too. Only that index need be selected, which saves a new parent's
    /// plan from waiting for the watcher.
    pub fn children_among<T: Kinded>(&self, parent: &Parent, among: &IndexKey) -> Vec<&'a T> {
        let index = IndexKey::Parent(parent.clone());
        self.note(Selector::index(T::KIND, &index), None).by_among(index, among)
    }

    pub fn children<T: Kinded>(&self, parent: &Parent) -> Vec<&'a T> {
        self.by(IndexKey::Parent(parent.clone()))
    }

    pub fn by<T: Kinded>(&self, index: IndexKey) -> Vec<&'a T> {
        self.note(Selector::index(T::KIND, &index), None).by(index).collect()
    }

    pub fn all<T: Kinded>(&self) -> Vec<&'a T> {
        self.note(Selector::kind(T::KIND), None).all().collect()
    }

    /// How long every plan of this key has been asking about `label`. A plan that does not ask resets it.
    fn elapsed(&self, label: &str) -> (Instant, Duration) {
        let since = self.memory.timers.get(label).copied().unwrap_or(self.now);
        self.notes.borrow_mut().timers.insert(label.to_owned(), since);
        (since, self.now.saturating_duration_since(since))
    }

    fn wake_at(&self, when: Instant) {
        let alarm = &mut self.notes.borrow_mut().alarm;
        *alarm = Some(alarm.map_or(when, |earlier| earlier.min(when)));
    }

    /// Whether this key's plans have been asking about `label` for `duration`. If not, the key wakes then.
    pub fn waited(&self, label: &str, duration: Duration) -> bool {
        let (since, elapsed) = self.elapsed(label);
        if elapsed < duration {
            self.wake_at(since + duration);
        }
        elapsed >= duration || self.memory.skip_waits
    }

    /// Counts up from 0 while plans keep asking about `label`, at intervals that double from `first` to
    /// `longest`. The key wakes for each.
    pub fn attempt(&self, label: &str, first: Duration, longest: Duration) -> u32 {
        let (since, elapsed) = self.elapsed(label);
        let (attempt, next) = attempts_within(first, longest, elapsed);
        self.wake_at(since + next);
        attempt
    }

    /// True for the first plan that asks about `label`, and then for one plan in each `period`.
    pub fn every(&self, label: &str, period: Duration) -> bool {
        let running = self.memory.timers.get(label).copied().filter(|since| self.now < *since + period);
        let since = running.unwrap_or(self.now);
        self.notes.borrow_mut().timers.insert(label.to_owned(), since);
        self.wake_at(since + period);
        running.is_none()
    }

    pub fn orphan_grace(&self) -> Duration {
        self.orphan_grace
    }

    /// For a key whose own object is absent: whether its children may go yet. They may at once if we
    /// saw the object before it went, and otherwise after a grace period, by default [`ORPHAN_GRACE`].
    pub fn may_remove_orphans(&self) -> bool {
        self.memory.was_seen || self.waited("orphaned", self.orphan_grace)
    }

    pub fn wall_clock(&self) -> Timestamp {
        self.wall_clock
    }

    /// The time in whole seconds, as conditions have it.
    pub fn timestamp(&self) -> String {
        format!("{:.0}", self.wall_clock())
    }
}

/// Gives the part of an object that a plan reads. A closure's result is owned. That of a function, or of a type
/// with this trait, may borrow from the object, so that a comparison copies nothing.
pub trait Projection<'o, T>: Clone + Send + Sync + 'static {
    type Part: PartialEq;

    fn project(&self, object: &'o T) -> Self::Part;
}

impl<'o, T: 'o, P: PartialEq, F: Fn(&'o T) -> P + Clone + Send + Sync + 'static> Projection<'o, T> for F {
    type Part = P;

    fn project(&self, object: &'o T) -> P {
        self(object)
    }
}

pub struct Selection<'s, 'a, T, F> {
    scope: &'s Scope<'a>,
    /// `None` once the whole kind is noted, so that single reads need not be.
    filter: Option<Filter>,
    projection: F,
    kind: PhantomData<T>,
}

impl<'a, T: Kinded, F: Projection<'a, T>> Selection<'_, 'a, T, F> {
    fn note(&self, subject: Selector) -> Untracked<'_, 'a> {
        if self.filter.is_some() {
            self.scope.note(subject, self.filter.clone())
        } else {
            self.scope.untracked()
        }
    }

    /// Wakes the key as [`Self::all`] would, which costs far less than noting thousands of single reads. It selects
    /// nothing: each read still does that for itself.
    pub fn follow_all(&mut self) {
        self.note(Selector::kind(T::KIND));
        self.filter = None;
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<F::Part> {
        let object = self.note(Selector::object(T::KIND, namespace, name)).get(namespace, name);
        object.map(|object| self.projection.project(object))
    }

    pub fn child(&self, name: &str) -> Option<F::Part> {
        self.get(self.scope.namespace, name)
    }

    pub fn by(&self, index: IndexKey) -> Vec<F::Part> {
        self.note(Selector::index(T::KIND, &index)).by(index).map(|it| self.projection.project(it)).collect()
    }

    /// See [`Scope::children_among`].
    pub fn children_among(&self, parent: &Parent, among: &IndexKey) -> Vec<F::Part> {
        let index = IndexKey::Parent(parent.clone());
        let children = self.note(Selector::index(T::KIND, &index)).by_among(index, among);
        children.into_iter().map(|child| self.projection.project(child)).collect()
    }

    pub fn all(&self) -> Vec<F::Part> {
        self.note(Selector::kind(T::KIND)).all().map(|object| self.projection.project(object)).collect()
    }
}
