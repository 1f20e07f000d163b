//! Takes in the stream, and wakes the keys that a change affects.

use std::sync::Arc;

use jiff::Timestamp;
use opentelemetry::trace::SpanContext;
use tailspan_proto::{Change, Changes, Edit, ObjectKey};
use tailspan_resources::Managed;
use tailspan_resources::edits::{LONGEST_PENDING, is_edit};
use tailspan_stream::{Delta, Update};
use tailspan_telemetry::trace::from_traceparent;
use tokio::time::Instant;

use super::cause::Cause;
use super::change::elapsed;
use super::state::Engine;
use crate::Controller;
use crate::planner::Role;

/// Why an object is sent.
#[derive(Clone, Copy, PartialEq)]
enum Arrival {
    Snapshot,
    Change,
    /// It was there all along, and has just been selected.
    Selection,
}

impl<C: Controller> Engine<C> {
    pub fn apply(&mut self, update: Update) {
        self.synced = !matches!(update, Update::Lost);
        self.connection.metrics.stream_synced.set(self.synced.into());
        match update {
            Update::Snapshot(snapshot) => {
                let changed = &self.unreadable ^ &snapshot.unreadable;
                self.unreadable.clone_from(&snapshot.unreadable);
                self.wake_where(|_, key| changed.contains(&key.namespace));
                self.mirror
                    .remove_absent(&snapshot)
                    .iter()
                    .for_each(|delta| self.spread(delta, || None, None));
                self.mirror.selection_mut().restart(snapshot.amendment);
                snapshot.into_changes().for_each(|change| self.follow(change, Arrival::Snapshot));
                self.selecting.is_outdated = true;
                self.wake_held_back();
            }
            Update::Changes(changes) => self.follow_all(changes),
            Update::Lost => {}
        }
    }

    fn follow_all(&mut self, Changes { changes, selected, unselected, amendment }: Changes) {
        for name in unselected {
            self.mirror.unselect(name.into()).iter().for_each(|delta| self.spread(delta, || None, None));
        }
        let brings_keys = self.awaits_keys() && !selected.is_empty();
        selected.into_iter().for_each(|change| self.follow(change, Arrival::Selection));
        // Those keys are new only to this replica, which takes them over.
        if brings_keys {
            self.rebalanced = Some(self.connection.clock.now());
        }
        changes.into_iter().for_each(|change| self.follow(change, Arrival::Change));
        if amendment > 0 {
            self.mirror.selection_mut().acknowledge(amendment);
            self.wake_held_back();
        }
    }

    fn follow(&mut self, change: Change, arrival: Arrival) {
        let is_live = arrival == Arrival::Change;
        let Change { object, removed, traceparent, observed_micros, edit } = change;
        let (Some(object), now) = (object, self.connection.clock.now()) else { return };
        let this_edit = edit.as_ref().filter(|edit| is_live && edit.observed_micros == observed_micros);
        // A direct read may have shown the edit first, and then the view has no news of it.
        let overtaken =
            this_edit.map(|edit| (edit, object.key())).filter(|(_, key)| self.mirror.is_ahead_of_stream(key));
        let Some(delta) = self.mirror.apply(object, removed) else {
            return overtaken.into_iter().for_each(|(edit, key)| self.date_edit(key, edit, now));
        };
        let observed = time(observed_micros).or(is_live.then_some(now));
        if let Some(observed) = observed.filter(|_| is_live && observed_micros > 0) {
            self.connection.metrics.stream_lag_seconds.observe(elapsed(observed, now).as_secs_f64());
        }
        let is_served = edit.is_none() && delta.new.is_some() && Managed::of(delta.key.kind).is_some();
        let cause = || {
            let (observed, seen) = (observed?, Cause::of(&delta, None, now));
            // A snapshot's objects are all new to a process that has just started.
            let is_edit = seen.is_edit && (is_live || delta.old.is_some() || edit.is_some());
            let seen = Cause { is_edit, observed, made: observed, ..seen };
            let cause = match edit.as_ref().filter(|_| is_edit) {
                Some(edit) => seen.dated(edit),
                None => Cause { span: from_traceparent(&traceparent), ..seen },
            };
            Some(cause).filter(|cause| elapsed(cause.made, now) < LONGEST_PENDING)
        };
        self.wake_affected(&delta, cause, None, arrival != Arrival::Selection);
        if let Some(state) = self.keys.get_mut(&delta.key).filter(|_| is_served) {
            state.causes.note_ready(observed.unwrap_or(now));
        }
    }

    fn date_edit(&mut self, key: ObjectKey, edit: &Edit, now: Timestamp) {
        let is_known = |known: &Arc<Cause>| Some(known.made) == time(edit.made_micros);
        if let Some(state) = self.keys.get_mut(&key).filter(|it| !it.causes.edit().is_some_and(is_known)) {
            let new = self.mirror.view().object(&key).cloned();
            let delta = Delta { key, old: None, new, indexes: Vec::new() };
            let cause = Arc::new(Cause::of(&delta, None, now).dated(edit));
            state.causes.add(&delta.key, &cause, state.role == Role::Owner);
            self.wake(&delta.key);
        }
    }

    /// Wakes the keys that a change affects, but for the `author` whose run made it.
    pub(super) fn spread(
        &mut self,
        delta: &Delta,
        cause: impl FnOnce() -> Option<Cause>,
        author: Option<&ObjectKey>,
    ) {
        self.wake_affected(delta, cause, author, true);
    }

    /// What is no news starts no work of its own, but tells a key's next owner where unfinished work began.
    fn wake_affected(
        &mut self,
        delta: &Delta,
        cause: impl FnOnce() -> Option<Cause>,
        author: Option<&ObjectKey>,
        is_news: bool,
    ) {
        self.view_changed = true;
        self.selecting.is_outdated |= C::SELECTS_BY.contains(&delta.key.kind);
        self.upstream.follow(delta);
        let mut affected = self.planner.affected(delta);
        affected.retain(|key| Some(key) != author);
        // Most changes wake nothing.
        if affected.is_empty() {
            return;
        }
        let cause = cause().map(Arc::new);
        let created = delta
            .new
            .as_ref()
            .filter(|new| delta.old.as_ref().is_none_or(|old| old.meta().uid != new.meta().uid));
        let parent = created.and_then(|child| Some(child.meta().parent.as_ref()?.key()));
        for key in &affected {
            let is_ours = self.keys.get(key).is_some_and(|state| state.role == Role::Owner);
            if is_news && !is_ours && self.has_planned && self.role(key) == Role::Observer {
                self.note_for_comparison(key, delta, cause.as_deref(), parent.as_ref() == Some(key));
            }
            let state = self.state(key);
            state.pace.note_change();
            if let Some(cause) = cause.as_ref().filter(|it| is_news || !is_ours || it.is_edit) {
                state.causes.add(key, cause, is_ours);
            }
            self.wake(key);
        }
    }

    fn note_for_comparison(&mut self, key: &ObjectKey, delta: &Delta, cause: Option<&Cause>, is_child: bool) {
        let is_new_key = delta.key == *key && delta.old.is_none();
        let is_edit = cause.is_some_and(|cause| cause.is_edit && cause.object == self.subject(key));
        let is_a_change = (is_new_key || is_edit) && !self.planner.controller.is_upkeep(key);
        let comparison = self.state(key).comparison.get_or_insert_default();
        if is_a_change {
            comparison.note_edit();
        }
        if is_child {
            comparison.note_creation(&delta.key);
        }
        if comparison.note_change(&delta.key) {
            self.last_progress = Some(Instant::now());
        }
    }
}

impl Cause {
    /// A change that happens now.
    pub(super) fn of(delta: &Delta, span: Option<SpanContext>, now: Timestamp) -> Self {
        let (old, new) = (delta.old.as_deref(), delta.new.as_deref());
        let was_deleting = old.is_some_and(|old| old.meta().deleting);
        let action = match new {
            None => "removed",
            Some(new) if new.meta().deleting && !was_deleting => "deleting",
            Some(_) if old.is_none() => "added",
            Some(_) => "changed",
        };
        let is_removed_unheld = !was_deleting && Managed::of(delta.key.kind).is_some();
        let is_edit = new.map_or(is_removed_unheld, |new| is_edit(old, new));
        let (object, version) = (delta.key.clone(), new.map_or(0, |new| new.meta().version()));
        Self { object, action, is_edit, span, version, made: now, observed: now, arrived: now }
    }

    /// The stream may have skipped to a later version, so the edit's own trace and times count.
    fn dated(self, edit: &Edit) -> Self {
        let action = if self.action == "added" && !edit.is_creation { "changed" } else { self.action };
        let [made, observed] =
            [edit.made_micros, edit.observed_micros].map(|it| time(it).unwrap_or(self.observed));
        Self { action, span: from_traceparent(&edit.traceparent), made, observed, ..self }
    }
}

fn time(micros: i64) -> Option<Timestamp> {
    Timestamp::from_microsecond(micros).ok().filter(|_| micros > 0)
}
