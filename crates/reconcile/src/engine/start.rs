//! Plans the keys that are due, and decides whether there is anything to run.

use std::collections::hash_map::Entry;
use std::time::Duration;

use tailspan_ownership::Shard;
use tailspan_proto::ObjectKey;
use tokio::task::JoinError;
use tokio::time::Instant;

use super::state::Engine;
use super::task::Purpose;
use crate::planner::Planned;
use crate::writer::events;
use crate::{Controller, Event, Plan, Step};

/// A conflict shows that the watcher lags, and so that the rest of the view may be old too. The key
/// waits for the stream to reach what the direct read found, but no longer than this.
const LONGEST_CATCH_UP: Duration = Duration::from_secs(15);
/// The replica in charge gets this long to make a write before a shadow calls it a difference.
const SHADOW_PATIENCE: Duration = Duration::from_secs(2);
/// Plans to run before looking at the stream again.
const PLANS_PER_TURN: usize = 64;

impl<C: Controller> Engine<C> {
    /// Waits for the next piece of work that needs no news from the stream, and does it. Safe to cancel.
    pub async fn turn(&mut self) -> Result<(), JoinError> {
        let (has_work, controller) =
            (self.can_start() && self.queue.len() > 0, self.planner.controller.clone());
        tokio::select! {
            Some(finished) = self.running.join_next() => self.finish(finished?),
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
        self.queue.set_alarm(key, Instant::now() + pause);
        true
    }

    /// Plans a key that has left the queue, and starts a task if the plan has anything to do.
    pub fn start(&mut self, key: &ObjectKey) {
        let (started, in_sight) = (Instant::now(), self.is_in_sight(key));
        let owns = |shard: &Shard| in_sight && (self.shadow || (self.owns)(shard));
        let Planned { shard, plan, alarm } = self.planner.plan(key, self.mirror.view(), owns);
        let state = self.state(key);
        state.owned = plan.is_some();
        state.pace.note_start();
        if let Some(when) = alarm {
            self.queue.set_alarm(key, when);
        }
        let mut plan = plan.unwrap_or_default();
        // We may not read a namespace that is out of sight, and a batch must not fail on that for good.
        plan.steps.retain(|step| step.confirmed().is_none_or(|key| self.is_in_sight(key)));
        if self.shadow {
            return self.start_shadow(key, shard, plan);
        }
        // A plan that stops early to do one thing says nothing of the object's readiness.
        if plan.is_quiet() || !plan.readiness.is_empty() {
            self.set_readiness(key, std::mem::take(&mut plan.readiness));
        }
        plan.ensured_events = self.due_events(key, &plan);
        if plan.is_quiet() && plan.ensured_events.is_empty() {
            self.rest(key, plan.waiting.as_deref(), started);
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

    /// Follows a plan with nothing to do. The key's trace ends, unless the plan is `waiting` for something.
    fn rest(&mut self, key: &ObjectKey, waiting: Option<&str>, started: Instant) {
        let (metrics, state) = (&self.connection.metrics, self.keys.entry(key.clone()).or_default());
        if state.owned {
            metrics.count_quiet_reconcile(key.kind);
        }
        state.retries = 0;
        if self.planner.controller.is_batch(key) {
            state.pace.rest_after_quiet_plan(started, Instant::now());
        }
        if let Some(what) = waiting {
            return state.trace.wait(key, what);
        }
        let is_ready =
            !state.readiness.is_empty() && state.readiness.iter().all(|(_, status)| status == "True");
        if let Some(took) = state.trace.finish().filter(|_| is_ready) {
            metrics.count_ready(key.kind, took);
        }
        if self.planner.forget_if_unnamed(key) {
            self.set_readiness(key, Vec::new());
            self.keys.remove(key);
        }
    }

    fn start_shadow(&mut self, key: &ObjectKey, shard: Shard, mut plan: Plan<C::Effect>) {
        // Only these are steps that the replica in charge would also take, with the same values.
        plan.steps.retain(|step| matches!(step, Step::Write(_) | Step::Effect(_)));
        plan.ensured_events.clear();
        let now = Instant::now();
        let summary: String = plan.steps.iter().map(Step::to_string).collect();
        let difference = &mut self.state(key).difference;
        difference.take_if(|(previous, ..)| *previous != summary);
        if plan.is_quiet() {
            return self.rest(key, None, now);
        }
        let (_, since, reported) = difference.get_or_insert((summary, now, false));
        let due = *since + SHADOW_PATIENCE;
        if now < due {
            self.queue.set_alarm(key, due);
        } else if !std::mem::replace(reported, true) {
            self.spawn(key, shard, plan, Purpose::Shadow, now);
        }
    }
}
