//! The loop's state, and how changes wake keys.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use opentelemetry::trace::SpanContext;
use tailspan_cluster::Watched;
use tailspan_proto::{Change, ObjectKey};
use tailspan_stream::{Delta, Mirror, Update};
use tailspan_telemetry::trace::from_traceparent;
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::pace::Pace;
use super::queue::Queue;
use super::task::Finished;
use super::trace::{Cause, LONGEST_TRACE, TraceState};
use super::upstream::UpstreamPods;
use crate::controller::Controller;
use crate::planner::Planner;
use crate::writer::api::{Connection, Owns};

#[derive(Default)]
pub(super) struct KeyState {
    pub running: bool,
    pub woken_while_running: bool,
    pub pace: Pace,
    pub owned: bool,
    pub retries: u32,
    /// The objects that a direct read found ahead of the stream, and when.
    pub catching_up: Option<(Vec<ObjectKey>, Instant)>,
    pub trace: TraceState,
    /// By digest, when each Event that the plan ensures is to be looked for again.
    pub event_checks: HashMap<String, Instant>,
    /// The conditions under which the `objects` gauge counts this key.
    pub readiness: Vec<(String, String)>,
    /// In shadow mode: what the plan would do, since when, and whether that has been reported.
    pub difference: Option<(String, Instant, bool)>,
}

pub struct Engine<C> {
    pub queue: Queue,
    pub running: JoinSet<Finished>,
    /// Until this is set, as it never is in shadow mode, nothing may be written.
    pub owns: Owns,
    pub synced: bool,
    /// A parent in any other namespace is out of sight, not gone, so its key is never planned.
    pub watched: Watched,
    pub planner: Planner<C>,
    pub mirror: Mirror,
    /// Watched namespaces that the watcher may not read, which are out of sight too.
    unreadable: BTreeSet<String>,
    upstream: UpstreamPods,
    view_changed: bool,
    pub(super) shadow: bool,
    pub(super) free_slots: usize,
    /// The values are boxed, as up to half of a hash table is empty.
    pub(super) keys: HashMap<ObjectKey, Box<KeyState>>,
    pub(super) connection: Arc<Connection>,
}

impl<C: Controller> Engine<C> {
    pub fn new(controller: C, connection: Connection, orphan_grace: Duration, shadow: bool) -> Self {
        Self {
            queue: Queue::new(),
            running: JoinSet::new(),
            owns: Arc::new(|_| false),
            synced: false,
            watched: Watched::All,
            planner: Planner::new(controller, connection.namespace.clone(), orphan_grace, connection.clock),
            mirror: Mirror::default(),
            unreadable: BTreeSet::new(),
            upstream: UpstreamPods::default(),
            view_changed: false,
            shadow,
            free_slots: connection.requests.available_permits(),
            keys: HashMap::new(),
            connection: Arc::new(connection),
        }
    }

    pub fn apply(&mut self, update: Update) {
        self.synced = !matches!(update, Update::Lost);
        self.connection.metrics.stream_synced.set(self.synced.into());
        match update {
            Update::Snapshot(snapshot) => {
                let changed = &self.unreadable ^ &snapshot.unreadable;
                self.unreadable.clone_from(&snapshot.unreadable);
                self.wake_where(|_, key| changed.contains(&key.namespace));
                self.mirror.remove_absent(&snapshot).iter().for_each(|delta| self.spread(delta, None, None));
                snapshot.into_changes().for_each(|change| self.follow(change, false));
            }
            Update::Changes(changes) => changes.into_iter().for_each(|change| self.follow(change, true)),
            Update::Lost => {}
        }
    }

    pub(super) fn is_in_sight(&self, key: &ObjectKey) -> bool {
        self.watched.covers(&key.namespace) && !self.unreadable.contains(&key.namespace)
    }

    /// A Pod of the Tailscale operator that keeps us from writing. A shadow writes nothing, so none stops it.
    pub fn blocking_pod(&self) -> Option<&str> {
        self.upstream.first().filter(|_| !self.shadow)
    }

    fn follow(&mut self, change: Change, is_live: bool) {
        let Change { object, removed, traceparent, observed_micros, .. } = change;
        let Some(delta) = object.and_then(|object| self.mirror.apply(object, removed)) else { return };
        let observed = SystemTime::UNIX_EPOCH + Duration::from_micros(observed_micros.unsigned_abs());
        let age = observed.elapsed().unwrap_or_default();
        if is_live && observed_micros > 0 {
            self.connection.metrics.stream_lag_seconds.observe(age.as_secs_f64());
        }
        self.spread(&delta, from_traceparent(&traceparent).filter(|_| age < LONGEST_TRACE), None);
    }

    /// Wakes the keys that a change affects, but for the `author` whose run made it.
    pub(super) fn spread(&mut self, delta: &Delta, span: Option<SpanContext>, author: Option<&ObjectKey>) {
        self.view_changed = true;
        self.upstream.follow(delta);
        let version = delta.new.as_ref().map_or(0, |object| object.meta().version());
        let cause = span.map(|span| Cause { span, object: delta.key.clone(), version, at: Instant::now() });
        for key in self.planner.affected(delta).iter().filter(|key| Some(*key) != author) {
            let state = self.state(key);
            state.pace.note_change();
            if let Some(cause) = &cause {
                state.trace.woken_by(key, cause.clone());
            }
            self.wake(key);
        }
    }

    pub(super) fn state(&mut self, key: &ObjectKey) -> &mut KeyState {
        self.keys.entry(key.clone()).or_default()
    }

    pub fn wake(&mut self, key: &ObjectKey) {
        let state = self.state(key);
        if state.running {
            state.woken_while_running = true;
        } else if let Some(when) = state.pace.rest_end(Instant::now()) {
            self.queue.set_alarm(key, when);
        } else if self.planner.controller.is_batch(key) {
            self.queue.push(key, || key.to_string());
        } else {
            self.queue.push(key, || self.planner.shard(key, self.mirror.view()).name);
        }
    }

    fn wake_where(&mut self, is_due: impl Fn(&Self, &ObjectKey) -> bool) {
        let keys: Vec<_> = self.planner.keys().filter(|key| is_due(self, key)).cloned().collect();
        keys.iter().for_each(|key| self.wake(key));
    }

    /// Wakes the keys that have changed hands.
    pub fn rebalance(&mut self) {
        self.wake_where(|engine, key| {
            let shard = engine.planner.shard(key, engine.mirror.view());
            engine.keys.get(key).is_some_and(|state| state.owned) != (engine.shadow || (engine.owns)(&shard))
        });
    }

    /// Wakes the keys that wait for a retry, and the permanent ones.
    pub fn retry_now(&mut self) {
        let failed = self.keys.iter().filter(|(_, state)| state.retries > 0).map(|(key, _)| key.clone());
        for key in failed.chain(self.planner.restart_permanent_keys()).collect::<Vec<_>>() {
            self.state(&key).retries = 0;
            self.wake(&key);
        }
    }

    /// Housekeeping, once a second.
    pub fn tick(&mut self) {
        self.mirror.expire().iter().for_each(|delta| self.spread(delta, None, None));
        self.keys.values_mut().for_each(|state| state.trace.end_if_overdue());
        let metrics = &self.connection.metrics;
        let count =
            |which: fn(&KeyState) -> bool| self.keys.values().filter(|state| which(state)).count() as i64;
        metrics.keys_owned.set(if self.shadow { 0 } else { count(|state| state.owned) });
        metrics.keys_differing.set(count(|state| matches!(state.difference, Some((_, _, true)))));
        metrics.queue_depth.set(self.queue.len() as i64);
        metrics.queue_age_seconds.set(self.queue.longest_wait().as_secs_f64());
        if std::mem::take(&mut self.view_changed) {
            self.planner.controller.measure(self.mirror.view());
        }
    }

    pub(super) fn set_readiness(&mut self, key: &ObjectKey, readiness: Vec<(String, String)>) {
        let state = self.keys.entry(key.clone()).or_default();
        if state.readiness != readiness {
            self.connection.metrics.count_objects(key.kind, &state.readiness, -1);
            self.connection.metrics.count_objects(key.kind, &readiness, 1);
            state.readiness = readiness;
        }
    }
}
