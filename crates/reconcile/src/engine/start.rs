//! Plans the keys that are due, and decides whether there is anything to run.

use std::{
    collections::hash_map::Entry,
    time::{Duration, Instant},
};

use tailspan_proto::ObjectKey;

use super::{Engine, run::Purpose};
use crate::{
    Controller, Event, Plan, Shard, Step, engine::shadow, planner::Planned, writer::events::NOTICE_CHECK,
};

/// A conflict shows that the watcher lags, and so that the rest of the view may be old too. The key
/// waits for the stream to reach what the direct read found, but no longer than this.
const LONGEST_CATCH_UP: Duration = Duration::from_secs(15);
/// The replica in charge gets this long to make a write before a shadow calls it a difference.
const SHADOW_PATIENCE: Duration = Duration::from_secs(2);
/// Plans to run before looking at the stream again.
const PLANS_PER_TURN: usize = 64;

impl<C: Controller> Engine<C> {
    /// Nothing starts without a stream: timers would run out on things that we merely cannot see.
    pub fn can_start(&self) -> bool {
        self.synced && (self.shadow || !self.rivals.any()) && self.free_slots > 0 && self.queue.len() > 0
    }

    pub fn start_due(&mut self) {
        for _ in 0..PLANS_PER_TURN {
            let Some(key) = self.can_start().then(|| self.queue.pop()).flatten() else { return };
            if let Some(when) = self.catch_up_check(&key) {
                self.queue.set_alarm(&key, when);
            } else {
                self.start(&key);
            }
        }
    }

    /// When to look again, if the key is still waiting for the stream.
    fn catch_up_check(&mut self, key: &ObjectKey) -> Option<Instant> {
        let slot = &mut self.keys.get_mut(key)?.catching_up;
        slot.take_if(|(ahead, since)| {
            since.elapsed() > LONGEST_CATCH_UP || !ahead.iter().any(|key| self.mirror.is_ahead_of_stream(key))
        });
        let (_, since) = slot.as_ref()?;
        Some(Instant::now() + since.elapsed().clamp(Duration::from_millis(5), Duration::from_millis(250)))
    }

    fn start(&mut self, key: &ObjectKey) {
        let started = Instant::now();
        let (shadow, ownership) = (self.shadow, self.ownership.as_ref());
        let in_sight = self.is_in_sight(key);
        let owns =
            |shard: &Shard| in_sight && (shadow || ownership.is_some_and(|ownership| ownership.owns(shard)));
        let Planned { shard, plan, alarm } = self.planner.plan(key, self.mirror.view(), started, owns);
        let state = self.state(key);
        state.owned = plan.is_some();
        state.pace.note_start();
        if let Some(when) = alarm {
            self.queue.set_alarm(key, when);
        }
        let mut plan = plan.unwrap_or_default();
        // We may not read there, and a batch must not fail on that for good.
        plan.steps.retain(|step| step.confirmed().is_none_or(|key| self.is_in_sight(key)));
        if shadow {
            return self.start_shadow(key, shard, plan);
        }
        // A plan that stops early to do one thing says nothing of the object's standing.
        if plan.is_quiet() || !plan.readiness.is_empty() {
            self.set_standing(key, std::mem::take(&mut plan.readiness));
        }
        plan.ensured_events = self.due_notices(key, &plan);
        if plan.is_quiet() && plan.ensured_events.is_empty() {
            self.rest(key, plan.waiting.as_deref(), started);
        } else {
            self.spawn(key, shard, plan, Purpose::Plan, started);
        }
    }

    pub(super) fn set_standing(&mut self, key: &ObjectKey, standing: Vec<(String, String)>) {
        let state = self.keys.entry(key.clone()).or_default();
        if state.standing != standing {
            self.connection.metrics.count_objects(key.kind, &state.standing, -1);
            self.connection.metrics.count_objects(key.kind, &standing, 1);
            state.standing = standing;
        }
    }

    fn due_notices(&mut self, key: &ObjectKey, plan: &Plan<C::Effect>) -> Vec<Event> {
        let recorded = &mut self.keys.entry(key.clone()).or_default().notices;
        let digests: Vec<String> = plan.ensured_events.iter().map(Event::digest).collect();
        let now = Instant::now();
        recorded.retain(|digest, again| now < *again && (!plan.is_quiet() || digests.contains(digest)));
        let mut due = Vec::new();
        for (notice, digest) in plan.ensured_events.iter().zip(digests) {
            if let Entry::Vacant(entry) = recorded.entry(digest) {
                entry.insert(now + NOTICE_CHECK);
                due.push(notice.clone());
            }
        }
        if let Some(next) = recorded.values().min() {
            self.queue.set_alarm(key, *next);
        }
        due
    }

    /// After a plan with nothing to do.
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
            return state.chain.wait(key, what);
        }
        let is_ready =
            !state.standing.is_empty() && state.standing.iter().all(|(_, status)| status == "True");
        if let Some(took) = state.chain.finish().filter(|_| is_ready) {
            metrics
                .change_to_ready_seconds
                .get_or_create(&[("kind", key.kind.name())])
                .observe(took.as_secs_f64());
        }
        if self.planner.forget_if_unnamed(key) {
            self.set_standing(key, Vec::new());
            self.keys.remove(key);
        }
    }

    fn start_shadow(&mut self, key: &ObjectKey, shard: Shard, mut plan: Plan<C::Effect>) {
        plan.steps.retain(shadow::is_comparable);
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
