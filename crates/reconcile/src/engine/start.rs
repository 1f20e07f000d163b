//! Plans the keys that are due, and decides whether there is anything to run.

use std::collections::hash_map::Entry;
use std::time::Duration;

use tailspan_ownership::Shard;
use tailspan_proto::ObjectKey;
use tailspan_resources::Managed;
use tokio::task::JoinError;
use tokio::time::Instant;

use super::change::{Phase, STREAM};
use super::readiness::all_true;
use super::state::Engine;
use super::task::Purpose;
use crate::planner::{Planned, Role};
use crate::work::Outcome;
use crate::writer::events;
use crate::{Controller, Event, Plan, Severity};

/// A conflict shows that the watcher lags, and so that the rest of the view may be old too. The key
/// waits for the stream to reach what the direct read found, but no longer than this.
const LONGEST_CATCH_UP: Duration = Duration::from_secs(15);
/// Plans to run before looking at the stream again.
const PLANS_PER_TURN: usize = 64;

impl<C: Controller> Engine<C> {
    /// Waits for the next piece of work that needs no news from the stream, and does it. Safe to cancel.
    pub async fn turn(&mut self) -> Result<(), JoinError> {
        let (has_work, controller) =
            (self.can_start() && self.queue.len() > 0, self.planner.controller.clone());
        tokio::select! {
            Some(finished) = self.running.join_next() => self.finish(finished?),
            Some(found) = self.comparisons.join_next() => self.note_differences(found?),
            Some(key) = self.queue.next_alarm() => self.wake(&key),
            () = controller.outside_change() => self.retry_now(),
            () = tokio::task::yield_now(), if has_work => for _ in 0..PLANS_PER_TURN {
                let Some(key) = self.can_start().then(|| self.queue.pop()).flatten() else { break };
                if !self.waits_for_stream(&key) {
                    self.start(&key);
                }
            },
        }
        Ok(())
    }

    /// Nothing starts without a stream: timers would run out on things that we merely cannot see.
    pub fn can_start(&self) -> bool {
        self.synced && self.blocking_pod().is_none() && self.free_slots > 0
    }

    /// Whether a key that met a conflict has yet to see the stream catch up. If so, it wakes again shortly.
    pub fn waits_for_stream(&mut self, key: &ObjectKey) -> bool {
        let Some(state) = self.keys.get_mut(key) else { return false };
        state.catching_up.take_if(|(ahead, since)| {
            since.elapsed() > LONGEST_CATCH_UP || !ahead.iter().any(|key| self.mirror.is_ahead_of_stream(key))
        });
        let Some((_, since)) = &state.catching_up else { return false };
        let pause = since.elapsed().clamp(Duration::from_millis(5), Duration::from_millis(250));
        let now = self.connection.clock.now();
        state.change.iter_mut().for_each(|change| change.enter(key, Phase::Delayed(STREAM), now));
        state.due = None;
        self.queue.set_alarm(key, Instant::now() + pause);
        true
    }

    /// Plans a key that has left the queue, and starts a task if the plan has anything to do.
    pub fn start(&mut self, key: &ObjectKey) {
        let (started, role_in, in_sight) = (Instant::now(), self.role_in(key), self.is_in_sight(key));
        let is_assigned = |shard: &Shard| in_sight && (self.is_assigned)(shard);
        let Planned { shard, role, mut plan, alarm } =
            match self.planner.plan(key, self.mirror.view(), role_in, is_assigned) {
                Ok(planned) => planned,
                Err(why) => return self.hold_back(key, why),
            };
        self.selecting.held_back.remove(key);
        self.select_needs(key);
        self.has_planned = true;
        if let Some(when) = alarm {
            self.queue.set_alarm(key, when);
        }
        // We may not read a namespace that is out of sight, and a batch must not fail on that for good.
        plan.steps.retain(|step| step.confirmed().is_none_or(|key| self.is_in_sight(key)));
        let take_over = self.set_role(key, role, &shard, &plan);
        let state = self.state(key);
        state.pace.note_start(started);
        let due = state.due.take();
        // A plan that stops early to do one thing says nothing of the object's readiness.
        let tells_readiness = plan.is_quiet() || !plan.readiness.is_empty();
        if tells_readiness {
            state.is_object = Managed::of(key.kind).is_some() && !plan.readiness.is_empty();
        }
        match role {
            Role::Standby => return self.forget_if_unnamed(key),
            Role::Observer => return self.observe(key, shard, plan),
            Role::Owner => {}
        }
        if tells_readiness {
            self.set_readiness(key, &mut plan);
        }
        let is_invalid = plan.ensured_events.iter().any(|event| event.severity == Some(Severity::Invalid));
        plan.ensured_events = self.due_events(key, &plan);
        let (state, is_quiet) = (self.state(key), plan.is_quiet() && plan.ensured_events.is_empty());
        // A key that was woken for nothing has held up no change, so its waits get no spans.
        if !is_quiet
            || plan.waiting.is_some()
            || state.change.is_some()
            || all_true(&state.readiness) == Some(false)
        {
            self.resume_change(key, take_over, due);
        }
        if is_quiet {
            self.rest(key, plan.waiting, is_invalid, started);
        } else {
            self.spawn(key, shard, plan, Purpose::Plan, started);
        }
    }

    /// Those of the plan's ensured Events that have not been looked for lately.
    fn due_events(&mut self, key: &ObjectKey, plan: &Plan<C::Effect>) -> Vec<Event> {
        let checks = &mut self.keys.entry(key.clone()).or_default().event_checks;
        let digests: Vec<String> = plan.ensured_events.iter().map(events::digest).collect();
        let now = Instant::now();
        checks.retain(|digest, again| now < *again && (!plan.is_quiet() || digests.contains(digest)));
        let mut due = Vec::new();
        for (event, digest) in plan.ensured_events.iter().zip(digests) {
            if let Entry::Vacant(entry) = checks.entry(digest) {
                entry.insert(now + events::EVENT_CHECK);
                due.push(event.clone());
            }
        }
        if let Some(next) = checks.values().min() {
            self.queue.set_alarm(key, *next);
        }
        due
    }

    /// Follows a plan with nothing to do. The key's change ends, unless something is still to come of it.
    fn rest(&mut self, key: &ObjectKey, waiting: Option<&'static str>, is_invalid: bool, started: Instant) {
        self.connection.metrics.count_quiet_reconcile(key.kind);
        let (is_batch, now) = (self.planner.controller.is_batch(key), self.connection.clock.now());
        let has_errors = || self.mirror.view().object(key).is_some_and(|object| !object.errors().is_empty());
        let is_invalid = is_invalid || (Managed::of(key.kind).is_some() && has_errors());
        let state = self.keys.entry(key.clone()).or_default();
        (state.retries, state.fault, state.is_inherited) = (0, None, false);
        if is_batch {
            state.pace.rest_after_quiet_plan(started, Instant::now(), &mut self.quiet_rests);
        }
        let is_ready = all_true(&state.readiness);
        let may_turn_ready = is_ready == Some(false) && !is_invalid && state.causes.edit().is_some();
        if let Some(what) = waiting.or(may_turn_ready.then_some("readiness")) {
            state.change.take_if(|change| change.origin.is_none() && !change.has_run);
            return state.change.iter_mut().for_each(|change| change.enter(key, Phase::Waiting(what), now));
        }
        let outcome =
            is_ready.map_or(Outcome::Done, |it| if it { Outcome::Ready } else { Outcome::NotReady });
        self.end_change(key, outcome);
        self.forget_if_unnamed(key);
    }
}
