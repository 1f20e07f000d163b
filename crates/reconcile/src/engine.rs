//! The loop's state: which keys are due, running, resting or backing off, and what happens after a run.

use std::{
    collections::{HashMap, hash_map::Entry},
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use opentelemetry::{
    context::FutureExt,
    trace::{SpanContext, TraceContextExt},
};
use tailspan_cluster::Watched;
use tailspan_ownership::Ownership;
use tailspan_proto::ObjectKey;
use tailspan_stream::{Delta, Mirror, Update};
use tailspan_telemetry::trace;
use tokio::task::JoinSet;
use tracing::Instrument;

use crate::{
    Controller, Event, Failure, Fault, Plan, Shard, Step, Writer,
    backoff::doubled,
    chain::{Cause, Chain, LONGEST_TRACE},
    events,
    planner::{Planned, Planner},
    queue::Queue,
    request::end_span,
    rival::Rivals,
    shadow,
    writer::{Connection, Learned},
};

const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(30);
/// A conflict shows that the watcher lags, and so that the rest of the view may be old too. The key
/// waits for the stream to reach what the direct read found, but no longer than this.
const LONGEST_CATCH_UP: Duration = Duration::from_secs(15);
const LONGEST_REST: Duration = Duration::from_secs(1);
/// The API server drops an Event after an hour.
const NOTICE_RENEWAL: Duration = Duration::from_secs(20 * 60);
/// The replica in charge gets this long to make a write before a shadow calls it a difference.
const SHADOW_PATIENCE: Duration = Duration::from_secs(2);
/// Plans to run before looking at the stream again.
const PLANS_PER_TURN: usize = 64;

#[derive(Default)]
struct KeyState {
    running: bool,
    woken_while_running: bool,
    owned: bool,
    retries: u32,
    not_before: Option<Instant>,
    /// What a direct read found ahead of the stream, and when.
    catching_up: Option<(Vec<ObjectKey>, Instant)>,
    chain: Chain,
    /// By digest, when each was last recorded.
    notices: HashMap<String, Instant>,
    standing: Vec<(String, String)>,
    /// In shadow mode: what the plan would do, since when, and whether that has been reported.
    difference: Option<(String, Instant, bool)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Plan,
    Report { retry_at: Instant },
    Shadow,
}

pub struct Finished {
    key: ObjectKey,
    purpose: Purpose,
    result: Result<(), Failure>,
    learned: Learned,
    span: SpanContext,
    started: Instant,
    had_steps: bool,
    took_slot: bool,
}

pub struct Engine<C> {
    pub queue: Queue,
    pub running: JoinSet<Finished>,
    /// `None` in shadow mode, and until the first snapshot.
    pub ownership: Option<Ownership>,
    pub synced: bool,
    pub rivals: Rivals,
    /// A parent elsewhere is out of sight, not gone, so its key is never planned.
    pub watched: Watched,
    shadow: bool,
    free_slots: usize,
    planner: Planner<C>,
    mirror: Mirror,
    view_changed: bool,
    keys: HashMap<ObjectKey, KeyState>,
    connection: Arc<Connection>,
}

impl<C: Controller> Engine<C> {
    pub fn new(planner: Planner<C>, connection: Connection, concurrency: usize, shadow: bool) -> Self {
        Self {
            queue: Queue::new(),
            running: JoinSet::new(),
            ownership: None,
            synced: false,
            rivals: Rivals::default(),
            watched: Watched::All,
            shadow,
            free_slots: concurrency,
            planner,
            mirror: Mirror::default(),
            view_changed: false,
            keys: HashMap::new(),
            connection: Arc::new(connection),
        }
    }

    pub fn apply(&mut self, update: Update) {
        let now = Instant::now();
        self.synced = !matches!(update, Update::Lost);
        self.connection.metrics.stream_synced.set(self.synced.into());
        let (deltas, is_live) = match update {
            Update::Snapshot(snapshot) => (self.mirror.swap(snapshot, now), false),
            Update::Changes(changes) => {
                (changes.into_iter().filter_map(|c| self.mirror.apply(c, now)).collect(), true)
            }
            Update::Lost => return,
        };
        for delta in deltas {
            let observed =
                SystemTime::UNIX_EPOCH + Duration::from_micros(delta.observed_micros.unsigned_abs());
            let age = observed.elapsed().unwrap_or_default();
            if is_live && delta.observed_micros > 0 {
                self.connection.metrics.stream_lag_seconds.observe(age.as_secs_f64());
            }
            let span = trace::from_traceparent(&delta.traceparent).filter(|_| age < LONGEST_TRACE);
            self.spread(&delta, span, None);
        }
    }

    /// Wakes the keys that a change affects, but for the one that made it.
    fn spread(&mut self, delta: &Delta, span: Option<SpanContext>, author: Option<&ObjectKey>) {
        self.view_changed = true;
        self.rivals.follow(delta);
        let version = delta.new.as_ref().map_or(0, |object| object.meta().version());
        let cause = span.map(|span| Cause { span, object: delta.key.clone(), version, at: Instant::now() });
        for key in self.planner.affected(delta).iter().filter(|key| Some(*key) != author) {
            if let Some(cause) = &cause {
                self.state(key).chain.woken_by(key, cause.clone());
            }
            self.wake(key);
        }
    }

    fn state(&mut self, key: &ObjectKey) -> &mut KeyState {
        self.keys.entry(key.clone()).or_default()
    }

    pub fn wake(&mut self, key: &ObjectKey) {
        let state = self.state(key);
        if state.running {
            state.woken_while_running = true;
        } else if let Some(when) = state.not_before.filter(|when| *when > Instant::now()) {
            self.queue.set_alarm(key, when);
        } else if self.planner.controller.is_batch(key) {
            self.queue.push(key, || key.to_string());
        } else {
            self.queue.push(key, || self.planner.shard(key, self.mirror.view()).name);
        }
    }

    fn owns(&self, shard: &Shard) -> bool {
        self.shadow || self.ownership.as_ref().is_some_and(|ownership| ownership.owns(shard))
    }

    /// Wakes the keys that have changed hands.
    pub fn rebalance(&mut self) {
        let moved = self.planner.keys().filter(|key| {
            self.keys.get(key).is_some_and(|state| state.owned)
                != self.owns(&self.planner.shard(key, self.mirror.view()))
        });
        for key in moved.cloned().collect::<Vec<_>>() {
            self.wake(&key);
        }
    }

    /// Housekeeping, once a second.
    pub fn tick(&mut self) {
        for delta in self.mirror.expire(Instant::now()) {
            self.spread(&delta, None, None);
        }
        self.keys.values_mut().for_each(|state| state.chain.end_if_overdue());
        let metrics = &self.connection.metrics;
        let count =
            |which: fn(&KeyState) -> bool| self.keys.values().filter(|state| which(state)).count() as i64;
        metrics.keys_owned.set(if self.shadow { 0 } else { count(|state| state.owned) });
        metrics
            .keys_differing
            .set(count(|state| state.difference.as_ref().is_some_and(|(_, _, reported)| *reported)));
        metrics.queue_depth.set(self.queue.len() as i64);
        metrics.queue_age_seconds.set(self.queue.longest_wait().as_secs_f64());
        if std::mem::take(&mut self.view_changed) {
            self.planner.controller.measure(self.mirror.view());
        }
    }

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
        let in_sight = self.watched.covers(&key.namespace);
        let owns =
            |shard: &Shard| in_sight && (shadow || ownership.is_some_and(|ownership| ownership.owns(shard)));
        let Planned { shard, plan, alarm } = self.planner.plan(key, self.mirror.view(), started, owns);
        self.state(key).owned = plan.is_some();
        if let Some(when) = alarm {
            self.queue.set_alarm(key, when);
        }
        let mut plan = plan.unwrap_or_default();
        // We may not read there, and a batch must not fail on that for good.
        let is_out_of_sight = |step: &Step<_>| matches!(step, Step::Confirm { target, .. } if !self.watched.covers(&target.key.namespace));
        plan.steps.retain(|step| !is_out_of_sight(step));
        if shadow {
            return self.start_shadow(key, shard, plan);
        }
        // A plan that stops early to do one thing says nothing of the object's standing.
        if plan.is_quiet() || !plan.standing.is_empty() {
            self.set_standing(key, std::mem::take(&mut plan.standing));
        }
        plan.notices = self.due_notices(key, &plan);
        if plan.is_quiet() && plan.notices.is_empty() {
            self.rest(key, plan.waiting.as_deref(), started);
        } else {
            self.spawn(key, shard, plan, Purpose::Plan, started);
        }
    }

    fn set_standing(&mut self, key: &ObjectKey, standing: Vec<(String, String)>) {
        let state = self.keys.entry(key.clone()).or_default();
        if state.standing != standing {
            self.connection.metrics.count_objects(key.kind, &state.standing, -1);
            self.connection.metrics.count_objects(key.kind, &standing, 1);
            state.standing = standing;
        }
    }

    fn due_notices(&mut self, key: &ObjectKey, plan: &Plan<C::Effect>) -> Vec<Event> {
        let recorded = &mut self.keys.entry(key.clone()).or_default().notices;
        let digests: Vec<String> = plan.notices.iter().map(Event::digest).collect();
        recorded.retain(|digest, at| {
            at.elapsed() < NOTICE_RENEWAL && (!plan.is_quiet() || digests.contains(digest))
        });
        let mut due = Vec::new();
        for (notice, digest) in plan.notices.iter().zip(digests) {
            if let Entry::Vacant(entry) = recorded.entry(digest) {
                entry.insert(Instant::now());
                due.push(notice.clone());
            }
        }
        if let Some(oldest) = recorded.values().min() {
            self.queue.set_alarm(key, *oldest + NOTICE_RENEWAL);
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
        state.not_before = self.planner.controller.is_batch(key).then(|| rest_until(started));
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
        plan.notices.clear();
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

    fn spawn(
        &mut self,
        key: &ObjectKey,
        shard: Shard,
        plan: Plan<C::Effect>,
        purpose: Purpose,
        started: Instant,
    ) {
        let served =
            plan.serves.iter().filter_map(|key| self.keys.get(key)?.chain.parent().cloned()).collect();
        let state = self.state(key);
        state.running = true;
        let context = state.chain.start_run(key, plan.waiting.as_deref(), served);
        // An effect may wait long for the tailnet, which must not keep other keys from Kubernetes.
        let took_slot = self.free_slots > 0 && !plan.steps.iter().any(|step| matches!(step, Step::Effect(_)));
        self.free_slots -= usize::from(took_slot);

        let (key, controller) = (key.clone(), self.planner.controller.clone());
        let writer = Writer::new(self.connection.clone(), self.ownership.clone(), shard);
        let (log_span, run_context) = (tracing::info_span!("reconcile", %key), context.clone());
        let run = async move {
            let had_steps = !plan.is_quiet();
            for notice in &plan.notices {
                events::record_once(&writer, notice).await;
            }
            let result = match purpose {
                Purpose::Shadow => shadow::report(&writer, plan.steps).await,
                Purpose::Plan | Purpose::Report { .. } => writer.execute(&*controller, plan.steps).await,
            };
            match &result {
                Err(Failure::Fault(fault)) => tracing::warn!(reason = fault.reason, "{}", fault.message),
                Err(failure) => tracing::debug!("{failure}"),
                Ok(()) => {}
            }
            end_span(&context, &result);
            let (learned, span) =
                (std::mem::take(&mut *writer.learned()), context.span().span_context().clone());
            Finished { key, purpose, result, learned, span, started, had_steps, took_slot }
        };
        self.running.spawn(run.instrument(log_span).with_context(run_context));
    }

    pub fn finish(&mut self, finished: Finished) {
        let Finished { key, purpose, result, learned, span, started, had_steps, took_slot } = finished;
        let metrics = &self.connection.metrics;
        metrics.count_reconcile(key.kind, &result);
        metrics
            .reconcile_seconds
            .get_or_create(&[("kind", key.kind.name())])
            .observe(started.elapsed().as_secs_f64());
        self.free_slots += usize::from(took_slot);
        let read: Vec<ObjectKey> = learned.read.iter().map(|observation| observation.key.clone()).collect();
        let found_news = learned.found_news;
        let progressed = self.learn(&key, learned, span);

        let now = Instant::now();
        let is_batch = self.planner.controller.is_batch(&key);
        let state = self.state(&key);
        state.running = false;
        state.not_before = is_batch.then(|| rest_until(started));
        let woken = std::mem::take(&mut state.woken_while_running);
        let retry_at = now + doubled(FIRST_RETRY, LONGEST_RETRY, state.retries);
        let next_run = match (purpose, result) {
            (Purpose::Report { retry_at }, _) => retry_at,
            (Purpose::Shadow, _) | (_, Err(Failure::Disowned)) => now,
            (_, Ok(())) if progressed || woken || !had_steps => {
                state.retries = 0;
                now
            }
            (_, Err(Failure::Fault(fault))) => {
                state.retries += 1;
                let retry_at = retry_at.max(now + fault.retry_after.unwrap_or_default());
                if self.start_report(&key, &fault, retry_at, woken) {
                    return;
                }
                retry_at
            }
            (_, result) => {
                state.catching_up = result.is_err().then_some((read, now));
                // Steps that change nothing, as when a webhook undoes them, must not spin.
                state.retries += 1;
                if found_news && result.is_err() && state.retries < 4 { now } else { retry_at }
            }
        };
        if woken || next_run <= now {
            self.wake(&key);
        } else {
            self.queue.set_alarm(&key, next_run);
        }
    }

    /// Puts replies into the view. Returns whether that changed its meaning.
    fn learn(&mut self, key: &ObjectKey, learned: Learned, span: SpanContext) -> bool {
        let now = Instant::now();
        let mut progressed = false;
        learned.written.iter().for_each(|written| self.state(key).chain.forget_echo(written));
        let reads = learned.read.into_iter().map(|observation| (observation, None));
        for (observation, span) in reads.chain(learned.written.into_iter().map(|o| (o, Some(span.clone())))) {
            if let Some(delta) = self.mirror.observe(observation, now) {
                progressed = true;
                self.spread(&delta, span, Some(key));
            }
        }
        progressed
    }

    fn start_report(&mut self, key: &ObjectKey, fault: &Fault, retry_at: Instant, woken: bool) -> bool {
        let mut plan = self.planner.report(key, self.mirror.view(), fault);
        if !plan.standing.is_empty() {
            self.set_standing(key, std::mem::take(&mut plan.standing));
        }
        if plan.is_quiet() && plan.notices.is_empty() {
            return false;
        }
        let shard = self.planner.shard(key, self.mirror.view());
        self.spawn(key, shard, plan, Purpose::Report { retry_at }, Instant::now());
        self.state(key).woken_while_running = woken;
        true
    }
}

/// A batch takes at most a quarter of the time, however large it grows.
fn rest_until(started: Instant) -> Instant {
    Instant::now() + (started.elapsed() * 3).min(LONGEST_REST)
}
