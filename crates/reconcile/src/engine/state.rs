//! The loop's state, and the ways to wake a key.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tailspan_cluster::Watched;
use tailspan_ownership::Shard;
use tailspan_proto::{ObjectKey, Parent};
use tailspan_resources::{Managed, edits};
use tailspan_stream::{Mirror, Selection, Selector};
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::cause::Causes;
use super::change::OpenChange;
use super::comparison::Comparison;
use super::history::History;
use super::pace::{Pace, QuietRests};
use super::queue::Queue;
use super::task::Finished;
use super::upstream::UpstreamPods;
use crate::controller::Controller;
use crate::planner::{Planner, Role};
use crate::work::{Compared, Difference};
use crate::writer::api::{Connection, Owns, Track};

/// No plan of a working controller takes more than a few runs for one cause.
const RUNS_PER_CAUSE: usize = 6;
const LOOPING_RUNS: usize = 20;
const FAILING_RETRIES: u32 = 3;

/// The differences of the steps that a key has had since that instant.
pub type Found = (ObjectKey, Instant, Vec<Difference>);
pub type FormerOwnerSeen = Arc<dyn Fn(&Shard) -> Option<Timestamp> + Send + Sync>;

#[derive(Default)]
pub(super) struct KeyState {
    pub role: Role,
    pub has_been_planned: bool,
    /// It is a user's object, and its plan speaks of its readiness.
    pub is_object: bool,
    pub running: bool,
    pub woken_while_running: bool,
    /// Since when it has been waiting for its plan.
    pub due: Option<Timestamp>,
    pub last_run: Option<Instant>,
    /// When this replica last ceased to own it.
    pub disowned: Option<Timestamp>,
    pub pace: Pace,
    pub retries: u32,
    /// The message of its last fault, until a run succeeds.
    pub fault: Option<String>,
    /// Runs that wrote, beyond those that their causes account for.
    pub uncaused_runs: usize,
    /// The objects that a direct read found ahead of the stream, and when.
    pub catching_up: Option<(Vec<ObjectKey>, Instant)>,
    pub causes: Causes,
    pub change: Option<Box<OpenChange>>,
    /// By digest, when each Event that the plan ensures is to be looked for again.
    pub event_checks: HashMap<String, Instant>,
    /// The conditions under which the `objects` gauge counts this key.
    pub readiness: Vec<(String, String)>,
    pub comparison: Option<Box<Comparison>>,
    /// What this canary changed on taking the key over, though the former owner had left it alone.
    pub rewrites: Vec<Difference>,
    /// The former owner had work left on it.
    pub is_inherited: bool,
}

impl KeyState {
    pub fn note_causes(&mut self, count: usize) {
        self.uncaused_runs = self.uncaused_runs.min(2 * LOOPING_RUNS).saturating_sub(RUNS_PER_CAUSE * count);
    }

    pub fn is_looping(&self) -> bool {
        self.uncaused_runs >= LOOPING_RUNS
    }

    pub fn is_failing(&self) -> bool {
        self.fault.is_some() && self.retries >= FAILING_RETRIES
    }
}

/// What the engine asks of the watcher, besides what its plans need.
#[derive(Default)]
pub(super) struct Selecting {
    /// Selects the objects that name keys.
    pub for_keys: HashSet<Selector>,
    /// The amendment by which the view has those.
    pub keys_amendment: u64,
    /// `for_keys` may have to change.
    pub is_outdated: bool,
    /// The next amendment goes out even if nothing waits for it.
    pub is_due: bool,
    /// The keys that cannot be planned before an amendment is acknowledged.
    pub held_back: HashMap<ObjectKey, u64>,
    pub last_release: Option<Instant>,
}

/// How far a canary is with comparing the keys that it found at its start.
pub(super) enum FirstComparison {
    /// The watcher has yet to send the objects that name keys.
    Selecting,
    /// The keys that are left, each with the time of its first steps.
    Comparing(Vec<(ObjectKey, Option<Instant>)>),
    Done,
}

pub struct Engine<C> {
    pub queue: Queue,
    pub running: JoinSet<Finished>,
    /// Until this is set, as it never is in shadow mode, nothing may be written.
    pub owns: Owns,
    /// Whether a canary has a shard that would otherwise be this replica's.
    pub has_yielded: Owns,
    /// Whether the Leases give a shard to this replica, or would but for a canary. It may not own it yet.
    pub is_assigned: Owns,
    pub former_owner_seen: FormerOwnerSeen,
    pub synced: bool,
    /// A parent in any other namespace is out of sight, not gone, so its key is never planned.
    pub watched: Watched,
    pub planner: Planner<C>,
    pub mirror: Mirror,
    /// Watched namespaces that the watcher may not read, which are out of sight too.
    pub(super) unreadable: BTreeSet<String>,
    pub(super) selecting: Selecting,
    pub(super) upstream: UpstreamPods,
    pub(super) view_changed: bool,
    /// What is in the view before the first plan was there all along, and is no news.
    pub(super) has_planned: bool,
    /// When the keys last changed hands.
    pub(super) rebalanced: Option<Timestamp>,
    pub(super) free_slots: usize,
    /// The values are boxed, as up to half of a hash table is empty.
    pub(super) keys: HashMap<ObjectKey, Box<KeyState>>,
    pub(super) quiet_rests: QuietRests,
    pub(super) history: History,
    pub(super) comparisons: JoinSet<Found>,
    pub(super) compared: Compared,
    pub(super) first_comparison: FirstComparison,
    /// When an owner was last seen to take steps that we had planned too.
    pub(super) last_progress: Option<Instant>,
    pub(super) connection: Arc<Connection>,
}

impl<C: Controller> Engine<C> {
    pub fn new(controller: C, connection: Connection, orphan_grace: Duration) -> Self {
        let mut engine = Self {
            queue: Queue::new(),
            running: JoinSet::new(),
            owns: Arc::new(|_| false),
            has_yielded: Arc::new(|_| false),
            is_assigned: Arc::new(|_| false),
            former_owner_seen: Arc::new(|_| None),
            synced: false,
            watched: Watched::All,
            planner: Planner::new(controller, connection.namespace.clone(), orphan_grace, connection.clock),
            mirror: Mirror::default(),
            unreadable: BTreeSet::new(),
            selecting: Selecting::default(),
            upstream: UpstreamPods::default(),
            view_changed: false,
            has_planned: false,
            rebalanced: None,
            free_slots: connection.requests.available_permits(),
            keys: HashMap::new(),
            quiet_rests: QuietRests::default(),
            history: History::default(),
            comparisons: JoinSet::new(),
            compared: Compared::default(),
            first_comparison: match connection.track {
                Track::Canary => FirstComparison::Selecting,
                Track::Stable | Track::Shadow => FirstComparison::Done,
            },
            last_progress: None,
            connection: Arc::new(connection),
        };
        *engine.mirror.selection_mut() = Selection::new(C::SELECTIVE);
        engine.select_for_keys();
        engine
    }

    pub(super) fn is_in_sight(&self, key: &ObjectKey) -> bool {
        self.watched.covers(&key.namespace) && !self.unreadable.contains(&key.namespace)
    }

    /// A Pod of the Tailscale operator that keeps us from writing. A shadow writes nothing, so none stops it.
    pub fn blocking_pod(&self) -> Option<&str> {
        self.upstream.first().filter(|_| self.connection.track != Track::Shadow)
    }

    /// This replica's role for a key in a given shard.
    pub(super) fn role_in(&self, key: &ObjectKey) -> impl Fn(&Shard) -> Role + use<C> {
        let (owns, has_yielded) = (self.owns.clone(), self.has_yielded.clone());
        let (in_sight, track) = (self.is_in_sight(key), self.connection.track);
        move |shard| match () {
            () if in_sight && owns(shard) => Role::Owner,
            () if in_sight && (track != Track::Stable || has_yielded(shard)) => Role::Observer,
            () => Role::Standby,
        }
    }

    pub(super) fn role(&self, key: &ObjectKey) -> Role {
        self.role_in(key)(&self.planner.shard(key, self.mirror.view()))
    }

    /// The user's object that a key is planned for, or else the key itself.
    pub(super) fn subject(&self, key: &ObjectKey) -> ObjectKey {
        let child = Managed::of(key.kind).is_none().then(|| self.mirror.view().object(key)).flatten();
        child.and_then(|it| it.meta().parent.as_ref()).map_or_else(|| key.clone(), Parent::key)
    }

    /// Whether the key's subject says that it is ready. What is no user's object has no say, and counts as ready.
    pub(super) fn is_ready(&self, key: &ObjectKey) -> bool {
        let subject = self.subject(key);
        Managed::of(subject.kind).is_none()
            || self.mirror.view().object(&subject).is_some_and(|it| edits::is_ready(it))
    }

    pub(super) fn state(&mut self, key: &ObjectKey) -> &mut KeyState {
        self.keys.entry(key.clone()).or_default()
    }

    pub fn wake(&mut self, key: &ObjectKey) {
        let clock = self.connection.clock;
        let state = self.state(key);
        if state.running {
            state.woken_while_running = true;
            return;
        }
        state.due.get_or_insert_with(|| clock.now());
        if let Some(when) = state.pace.rest_end(Instant::now()) {
            self.queue.set_alarm(key, when);
        } else if self.planner.controller.is_batch(key) {
            self.queue.push(key, || key.to_string());
        } else {
            self.queue.push(key, || self.planner.shard(key, self.mirror.view()).name);
        }
    }

    pub(super) fn wake_where(&mut self, is_due: impl Fn(&Self, &ObjectKey) -> bool) {
        let keys: Vec<_> = self.planner.keys().filter(|key| is_due(self, key)).cloned().collect();
        keys.iter().for_each(|key| self.wake(key));
    }

    /// Wakes the keys that have changed hands, and those that are or were about to become ours.
    pub fn rebalance(&mut self) {
        self.wake_where(|engine, key| {
            let shard = engine.planner.shard(key, engine.mirror.view());
            let (former, role) = (engine.keys.get(key).map(|it| it.role), engine.role_in(key)(&shard));
            let selects_ahead = || (engine.is_assigned)(&shard) || !engine.planner.needs(key).is_empty();
            former.unwrap_or_default() != role || (role == Role::Standby && selects_ahead())
        });
        self.rebalanced = Some(self.connection.clock.now());
        self.selecting.is_outdated = true;
    }

    /// Wakes the keys that wait for a retry, and the permanent ones.
    pub fn retry_now(&mut self) {
        let failed = self.keys.iter().filter(|(_, state)| state.retries > 0).map(|(key, _)| key.clone());
        for key in failed.chain(self.planner.restart_permanent_keys()).collect::<Vec<_>>() {
            self.state(&key).retries = 0;
            self.wake(&key);
        }
    }
}
