//! The loop's state, and how changes wake keys. `start` plans a due key, and `run` carries the plan out.

mod chain;
mod pace;
mod queue;
pub mod rival;
mod run;
mod shadow;
mod start;

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use opentelemetry::trace::SpanContext;
use tailspan_cluster::Watched;
use tailspan_ownership::Ownership;
use tailspan_proto::ObjectKey;
use tailspan_stream::{Delta, Mirror, Update};
use tailspan_telemetry::trace;
use tokio::task::JoinSet;

use self::run::Finished;
use crate::{
    Controller, Shard,
    engine::chain::{Cause, Chain, LONGEST_TRACE},
    engine::pace::Pace,
    engine::queue::Queue,
    engine::rival::Rivals,
    planner::Planner,
    writer::Connection,
};

#[derive(Default)]
struct KeyState {
    running: bool,
    woken_while_running: bool,
    pace: Pace,
    owned: bool,
    retries: u32,
    /// What a direct read found ahead of the stream, and when.
    catching_up: Option<(Vec<ObjectKey>, Instant)>,
    chain: Chain,
    /// By digest, when each is to be recorded again.
    notices: HashMap<String, Instant>,
    standing: Vec<(String, String)>,
    /// In shadow mode: what the plan would do, since when, and whether that has been reported.
    difference: Option<(String, Instant, bool)>,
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
    /// Watched namespaces that the watcher may not read, which are out of sight too.
    unreadable: BTreeSet<String>,
    shadow: bool,
    free_slots: usize,
    planner: Planner<C>,
    mirror: Mirror,
    view_changed: bool,
    /// Boxed, as up to half of a table is empty.
    keys: HashMap<ObjectKey, Box<KeyState>>,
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
            unreadable: BTreeSet::new(),
            shadow,
            free_slots: concurrency,
            planner,
            mirror: Mirror::new(C::prune),
            view_changed: false,
            keys: HashMap::new(),
            connection: Arc::new(connection),
        }
    }

    pub fn apply(&mut self, update: Update) {
        let now = Instant::now();
        self.synced = !matches!(update, Update::Lost);
        self.connection.metrics.stream_synced.set(self.synced.into());
        match update {
            Update::Snapshot(snapshot) => {
                self.set_unreadable(snapshot.unreadable.clone());
                let mut swap = self.mirror.begin_swap(snapshot);
                while let Some(delta) = self.mirror.continue_swap(&mut swap, now) {
                    self.follow(&delta, false);
                }
            }
            Update::Changes(changes) => {
                for change in changes {
                    self.mirror.apply(change, now).iter().for_each(|delta| self.follow(delta, true));
                }
            }
            Update::Lost => {}
        }
    }

    fn set_unreadable(&mut self, namespaces: BTreeSet<String>) {
        let changed = &self.unreadable ^ &namespaces;
        self.unreadable = namespaces;
        let keys = self.planner.keys().filter(|key| changed.contains(&key.namespace));
        for key in keys.cloned().collect::<Vec<_>>() {
            self.wake(&key);
        }
    }

    fn is_in_sight(&self, key: &ObjectKey) -> bool {
        self.watched.covers(&key.namespace) && !self.unreadable.contains(&key.namespace)
    }

    fn follow(&mut self, delta: &Delta, is_live: bool) {
        let observed = SystemTime::UNIX_EPOCH + Duration::from_micros(delta.observed_micros.unsigned_abs());
        let age = observed.elapsed().unwrap_or_default();
        if is_live && delta.observed_micros > 0 {
            self.connection.metrics.stream_lag_seconds.observe(age.as_secs_f64());
        }
        let span = trace::from_traceparent(&delta.traceparent).filter(|_| age < LONGEST_TRACE);
        self.spread(delta, span, None);
    }

    /// Wakes the keys that a change affects, but for the one that made it.
    fn spread(&mut self, delta: &Delta, span: Option<SpanContext>, author: Option<&ObjectKey>) {
        self.view_changed = true;
        self.rivals.follow(delta);
        let version = delta.new.as_ref().map_or(0, |object| object.meta().version());
        let cause = span.map(|span| Cause { span, object: delta.key.clone(), version, at: Instant::now() });
        for key in self.planner.affected(delta).iter().filter(|key| Some(*key) != author) {
            let state = self.state(key);
            state.pace.note_change();
            if let Some(cause) = &cause {
                state.chain.woken_by(key, cause.clone());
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
        } else if let Some(when) = state.pace.rest_end(Instant::now()) {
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

    pub fn controller(&self) -> Arc<C> {
        self.planner.controller.clone()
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
}
