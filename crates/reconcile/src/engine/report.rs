//! What the loop says of itself: its gauges, and its part of the process's report.

use std::time::Duration;

use tailspan_proto::ObjectKey;
use tailspan_resources::edits::LONGEST_PENDING;

use super::change::elapsed;
use super::state::{Engine, KeyState};
use crate::Controller;
use crate::planner::Role;
use crate::work::{Compared, Failing, MOST_LISTED, Outcome, Outstanding, Work};
use crate::writer::api::Track;

/// Covers the way from one of our writes to an observer's view.
const BUSY_AFTER_A_RUN: Duration = Duration::from_secs(1);

impl<C: Controller> Engine<C> {
    /// Housekeeping, once a second.
    pub fn tick(&mut self) {
        self.mirror.expire().iter().for_each(|delta| self.spread(delta, || None, None));
        let now = self.connection.clock.now();
        let (mut overdue, mut oldest) = (Vec::new(), Duration::ZERO);
        for (key, state) in &mut self.keys {
            if state.role != Role::Owner {
                state.causes.forget_old(now);
            }
            let age = state.change.as_ref().map_or(Duration::ZERO, |change| elapsed(change.began, now));
            overdue.extend((age > LONGEST_PENDING && !state.running).then(|| key.clone()));
            oldest = oldest.max(if state.is_object { age } else { Duration::ZERO });
        }
        overdue.iter().for_each(|key| self.end_change(key, Outcome::NotReady));
        self.connection.metrics.oldest_change_seconds.set(oldest.as_secs_f64());
        // What stable has compared of one canary says nothing of the next.
        if self.connection.track == Track::Stable && self.keys.values().all(|it| it.role != Role::Observer) {
            self.compared = Compared::default();
        }
        self.advance_first_comparison();
        self.release_idle_selectors();
        self.set_gauges();
        if std::mem::take(&mut self.view_changed) {
            self.planner.controller.measure(self.mirror.view());
        }
    }

    fn set_gauges(&self) {
        let metrics = &self.connection.metrics;
        let count = |which: &dyn Fn(&ObjectKey, &KeyState) -> bool| {
            self.keys.iter().filter(|(key, state)| which(key, state)).count() as i64
        };
        let differs = |key: &ObjectKey, state: &KeyState| {
            state.comparison.as_ref().is_some_and(|it| {
                !it.made_otherwise.is_empty() || (it.is_reported() && (it.was_settled || self.is_ready(key)))
            })
        };
        let is_shadow = self.connection.track == Track::Shadow;
        let would_write = |state: &KeyState| state.comparison.as_ref().is_some_and(|it| it.is_reported());
        metrics.keys_owned.set(count(&|_, state| state.role == Role::Owner));
        metrics
            .keys_differing
            .set(count(&|key, state| is_shadow && (would_write(state) || differs(key, state))));
        metrics.objects_owned.set(count(&|_, state| state.is_object && state.role == Role::Owner));
        metrics.objects_compared.set(count(&|_, state| state.is_object && state.role == Role::Observer));
        metrics.objects_differing.set(count(&differs));
        metrics.objects_rewritten.set(count(&|_, state| !state.rewrites.is_empty()));
        metrics.objects_failing.set(count(&|_, state| state.is_failing()));
        metrics.objects_looping.set(count(&|_, state| state.is_looping()));
        metrics.stream_objects.set(self.mirror.view().count() as i64);
        metrics.stream_selectors.set(self.mirror.view().selection().count() as i64);
        metrics.queue_depth.set(self.queue.len() as i64);
        metrics.queue_age_seconds.set(self.queue.longest_wait().as_secs_f64());
    }

    /// With an `object`, the lists are of that one alone.
    pub fn work(&self, object: Option<&str>) -> Work {
        let is_wanted = |subject: &str| object.is_none_or(|object| object == subject);
        let mut work = Work {
            fitness: self.planner.controller.fitness(),
            changes: self.history.iter().filter(|change| is_wanted(&change.object)).cloned().collect(),
            busy: Some(Vec::new()),
            compared: Compared { objects: 0, ..self.compared },
            ..Work::default()
        };
        for (key, state) in &self.keys {
            work.owned_count += usize::from(state.is_object && state.role == Role::Owner);
            work.compared.objects += usize::from(state.is_object && state.role == Role::Observer);
            // Another object's difference may be in a batch's plan.
            let subject = self.subject(key);
            if is_wanted(&subject.to_string()) || self.planner.controller.is_batch(key) {
                self.describe(key, &subject, state, &mut work);
            }
        }
        work.busy.take_if(|busy| busy.len() > MOST_LISTED);
        work.owned.sort();
        work
    }

    fn describe(&self, key: &ObjectKey, subject: &ObjectKey, state: &KeyState, work: &mut Work) {
        fn add<T>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) {
            list.extend(items.into_iter().take((MOST_LISTED + 1).saturating_sub(list.len())));
        }
        let object = || subject.to_string();
        add(&mut work.rewrites, state.rewrites.iter().cloned());
        if let Some(comparison) = &state.comparison {
            add(&mut work.made_otherwise, comparison.made_otherwise.iter().cloned());
            let outstanding = comparison.pending.as_ref().map(|pending| Outstanding {
                key: key.to_string(),
                seconds: pending.since.elapsed().as_secs_f64(),
                is_settled: comparison.was_settled || self.is_ready(key),
                differences: pending.differences.clone(),
            });
            add(&mut work.outstanding, outstanding);
        }
        if state.role != Role::Owner {
            return;
        }
        add(&mut work.owned, state.is_object.then(object));
        add(&mut work.looping, state.is_looping().then(object));
        let fault = state.fault.clone().filter(|_| state.is_failing());
        add(
            &mut work.failing,
            fault.map(|message| Failing { object: object(), message, is_inherited: state.is_inherited }),
        );
        let has_just_run = state.last_run.is_some_and(|at| at.elapsed() < BUSY_AFTER_A_RUN);
        let is_busy = state.running || state.due.is_some() || state.retries > 0 || has_just_run;
        add(work.busy.get_or_insert_default(), is_busy.then(|| key.to_string()));
        let open =
            state.change.as_ref().filter(|it| it.needed_work() && !self.planner.controller.is_upkeep(key));
        if work.changes.len() < 2 * MOST_LISTED {
            work.changes
                .extend(open.map(|it| it.record(subject, Outcome::UnderWay, self.connection.clock.now())));
        }
    }
}
