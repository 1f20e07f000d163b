//! Drives the engine one key at a time, so that a test chooses the order and can look between any two plans.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{bail, ensure};
use jiff::{Timestamp, Unit};
use serde_json::Value;
use tailspan_normalize::Resource;
use tailspan_proto::ObjectKey;
use tailspan_stream::{Update, View};
use tailspan_telemetry::Metrics;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Semaphore;
use tokio::task::coop::unconstrained;
use tokio::time::{Instant, timeout_at};

use super::api_server::{ApiServer, NAMESPACE, Place, client};
use super::watcher::Watcher;
use crate::clock::WallClock;
use crate::controller::Controller;
use crate::engine::state::Engine;
use crate::metrics::LoopMetrics;
use crate::plan::scope::ORPHAN_GRACE;
use crate::plan::step::{Event, Step, Write};
use crate::planner::{Planned, Role};
use crate::writer::api::{Connection, Track};
use crate::writer::events::digest;

const MAX_PLANS: usize = 100_000;

type Connect<C> = Box<dyn Fn(C, &ApiServer) -> C>;

pub struct Simulation<C: Controller> {
    /// Whether a Service that prefers two families gets them.
    pub dual_stack: bool,
    /// Every write of the controller's that the API server has accepted.
    pub writes: Vec<Write>,
    /// Every Event so far, without repeats.
    pub events: Vec<Event>,
    server: ApiServer,
    /// A copy of the server's objects that can be borrowed.
    objects: BTreeMap<Place, Arc<Value>>,
    watcher: Watcher,
    connect: Connect<C>,
    process: Process<C>,
    runtime: Rc<Runtime>,
}

/// What a restart loses.
struct Process<C> {
    engine: Engine<C>,
    journal: mpsc::Receiver<Step<()>>,
    /// The keys that have left the engine's queue and wait for [`Simulation::step`].
    due: BTreeSet<ObjectKey>,
    /// Keys whose last run failed. They have work, and wait for their back-off.
    failed: BTreeSet<ObjectKey>,
    /// Keys whose plan has had nothing to do on the view as it now is.
    quiet: BTreeSet<ObjectKey>,
}

impl<C: Controller> Process<C> {
    fn start(controller: C, server: &ApiServer, watcher: &mut Watcher) -> Self {
        let ((sender, journal), clock, server) = (mpsc::channel(), server.store().clock, server.clone());
        let connection = Connection {
            client: client(move |request| std::future::ready(server.store().answer(request))),
            server: http::Uri::default(),
            service: "simulation",
            track: Track::Stable,
            namespace: NAMESPACE.to_owned(),
            kinds: C::KINDS,
            requests: Semaphore::new(1),
            metrics: LoopMetrics::register(&Metrics::default()),
            strict_fields: true,
            clock,
            journal: Some(sender),
        };
        let mut engine = Engine::new(controller, connection, ORPHAN_GRACE);
        engine.owns = Arc::new(|_| true);
        engine.amend().map(|first| watcher.amend(first));
        engine.apply(watcher.snapshot());
        engine.retry_now();
        let mut process =
            Self { engine, journal, due: BTreeSet::new(), failed: BTreeSet::new(), quiet: BTreeSet::new() };
        process.exchange(watcher);
        process
    }

    /// Has the watcher answer the engine's amendments, and notes the keys that are due then.
    fn exchange(&mut self, watcher: &mut Watcher) {
        while let Some(amendment) = self.engine.amend() {
            self.engine.apply(Update::Changes(watcher.amend(amendment)));
        }
        self.due.extend(std::iter::from_fn(|| self.engine.queue.pop()));
    }
}

impl<C: Controller> Simulation<C> {
    pub fn new(controller: C) -> Self {
        Self::connected(controller, |controller, _| controller)
    }

    /// The controller, and that of each restart, goes through `connect` inside the runtime. That is where it
    /// gets a stand-in for whatever its effects reach.
    #[expect(clippy::expect_used, reason = "a runtime without threads or I/O cannot fail to start")]
    pub fn connected(controller: C, connect: impl Fn(C, &ApiServer) -> C + 'static) -> Self {
        let runtime = Builder::new_current_thread().enable_time().start_paused(true).build();
        let runtime = Rc::new(runtime.expect("a runtime"));
        let (server, mut watcher) = (ApiServer::default(), Watcher::new(C::KINDS, C::SELECTIVE));
        let process = runtime.block_on(async {
            // On a whole second, so that timestamps without fractions round alike in every run.
            let time = Timestamp::now().round(Unit::Second).unwrap_or_default();
            server.store().clock = WallClock(Some((Instant::now(), time)));
            Process::start(connect(controller, &server), &server, &mut watcher)
        });
        let (writes, events, objects) = Default::default();
        let connect = Box::new(connect);
        Self { dual_stack: false, writes, events, server, objects, watcher, connect, process, runtime }
    }

    /// Does `action` on the paused clock, and then passes on what it changed.
    fn act<T>(&mut self, action: impl AsyncFnOnce(&mut Self) -> anyhow::Result<T>) -> anyhow::Result<T> {
        self.server.store().dual_stack = self.dual_stack;
        self.runtime.clone().block_on(unconstrained(async {
            let outcome = action(self).await?;
            self.publish().map(|()| outcome)
        }))
    }

    fn publish(&mut self) -> anyhow::Result<()> {
        let (mut store, process) = (self.server.store(), &mut self.process);
        ensure!(store.invalid.is_empty(), "the API server refused {:?}", store.invalid);
        for revision in &store.revisions {
            match revision.is_removed {
                true => self.objects.remove(&revision.place),
                false => self.objects.insert(revision.place.clone(), revision.object.clone()),
            };
        }
        let changes = self.watcher.publish(std::mem::take(&mut store.revisions))?;
        if !changes.is_empty() {
            process.quiet.clear();
        }
        changes.into_iter().for_each(|message| process.engine.apply(Update::Changes(message)));
        process.exchange(&mut self.watcher);
        for step in process.journal.try_iter() {
            match step {
                Step::Write(write) => self.writes.push(write),
                Step::Event(event)
                    if !self.events.iter().any(|earlier| digest(earlier) == digest(&event)) =>
                {
                    self.events.push(event)
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// A new process, with no memory, on the same objects.
    pub fn restart(&mut self, controller: C) -> anyhow::Result<()> {
        self.act(async |this| {
            let controller = (this.connect)(controller, &this.server);
            this.process = Process::start(controller, &this.server, &mut this.watcher);
            Ok(())
        })
    }

    /// What the controller sees, which may [lag](Self::lag).
    pub fn view(&self) -> &View {
        self.process.engine.mirror.view()
    }

    /// What the controller would see if it had selected everything.
    fn whole_view(&self) -> View {
        self.watcher.objects().cloned().collect()
    }

    pub fn get(&self, resource: Resource, namespace: &str, name: &str) -> Option<&Value> {
        self.objects.get(&(resource, namespace.to_owned(), name.to_owned())).map(Arc::as_ref)
    }

    pub fn list(&self, resource: Resource) -> Vec<&Value> {
        self.objects.iter().filter(|(place, _)| place.0 == resource).map(|(_, it)| it.as_ref()).collect()
    }

    /// Creates the object that `patch.metadata` names, or merges `patch` into it, status and all.
    pub fn apply(&mut self, resource: Resource, patch: Value) -> anyhow::Result<()> {
        self.act(async |this| {
            this.server.store().apply(resource, &patch);
            Ok(())
        })
    }

    /// The object stays, terminating, while it has finalizers.
    pub fn delete(&mut self, resource: Resource, namespace: &str, name: &str) -> anyhow::Result<()> {
        self.act(async |this| {
            this.server.store().delete(&(resource, namespace.to_owned(), name.to_owned()));
            Ok(())
        })
    }

    /// Holds back the stream's changes to one resource until [`Self::catch_up`], through restarts too. The
    /// controller then learns of them only from the replies to its own requests.
    pub fn lag(&mut self, resource: Resource) {
        self.watcher.lagging.insert(resource);
    }

    pub fn catch_up(&mut self) -> anyhow::Result<()> {
        self.watcher.lagging.clear();
        self.act(async |_| Ok(()))
    }

    /// The keys that are waiting to be planned.
    pub fn due(&self) -> &BTreeSet<ObjectKey> {
        &self.process.due
    }

    /// Plans one due key, chosen by `pick` modulo their number, and carries the plan out. Returns false if no
    /// key can start.
    pub fn step(&mut self, pick: usize) -> anyhow::Result<bool> {
        let key = self.due().iter().nth(pick % self.due().len().max(1)).cloned();
        let Some(key) = key.filter(|_| self.process.engine.can_start()) else { return Ok(false) };
        self.act(async |Self { process, watcher, .. }| {
            process.due.remove(&key);
            if process.engine.waits_for_stream(&key) {
                return Ok(true);
            }
            process.engine.start(&key);
            while process.engine.is_held_back(&key) {
                process.exchange(watcher);
                ensure!(process.due.remove(&key), "{key} is held back for good");
                process.engine.start(&key);
            }
            process.quiet.insert(key.clone());
            let mut has_failed = false;
            // After a fault, the report is a second task.
            while let Some(finished) = process.engine.running.join_next().await.transpose()? {
                has_failed |= finished.result.is_err();
                let has_news = finished.learned.found_news || !finished.learned.written.is_empty();
                process.quiet.retain(|other| !has_news && *other != key);
                process.engine.finish(finished);
            }
            _ = if has_failed { process.failed.insert(key) } else { process.failed.remove(&key) };
            Ok(true)
        })
    }

    /// Plans until no key is due. Fails if that never happens, or if a key that was not woken has work.
    pub fn settle(&mut self) -> anyhow::Result<()> {
        for _ in 0..MAX_PLANS {
            if !self.step(0)? {
                return self.check_quiet();
            }
        }
        bail!("the plans do not converge; the last write is {:?}", self.writes.last())
    }

    fn check_quiet(&mut self) -> anyhow::Result<()> {
        let Process { engine, failed, quiet, .. } = &mut self.process;
        if !engine.can_start() {
            return Ok(());
        }
        let _clock = self.runtime.enter();
        let unchecked = engine.planner.keys().filter(|key| !failed.contains(key) && !quiet.contains(key));
        for key in unchecked.cloned().collect::<Vec<_>>() {
            let planned = engine.planner.plan(&key, engine.mirror.view(), |_| Role::Owner, |_| true);
            let Ok(Planned { plan, .. }) = planned else {
                bail!("nothing woke {key}, which reads more than it did")
            };
            let steps: Vec<_> = plan.steps.iter().map(Step::to_string).collect();
            ensure!(steps.is_empty(), "nothing woke {key}, which has to {steps:?}");
            quiet.insert(key);
        }
        self.check_unselected()
    }

    /// Fails if only objects that are not selected name some key that has work.
    fn check_unselected(&self) -> anyhow::Result<()> {
        let planner = &self.process.engine.planner;
        let mut keys: BTreeSet<_> =
            self.watcher.objects().flat_map(|it| planner.controller.keys(it)).collect();
        planner.keys().for_each(|known| _ = keys.remove(known));
        if keys.is_empty() || !self.watcher.lagging.is_empty() {
            return Ok(());
        }
        let (_clock, whole) = (self.runtime.enter(), self.whole_view());
        for key in keys {
            let plan = planner.suppose(&key, &whole);
            let has_work = !plan.is_quiet() || !plan.ensured_events.is_empty() || !plan.readiness.is_empty();
            ensure!(!has_work, "nothing that is selected names {key}, which has work");
        }
        Ok(())
    }

    /// Lets time pass, settling at the start and after each timer.
    pub fn advance(&mut self, duration: Duration) -> anyhow::Result<()> {
        let end = self.act(async |_| Ok(Instant::now() + duration))?;
        self.settle()?;
        loop {
            let is_over = self.act(async |Self { process: Process { engine, .. }, .. }| {
                let mut deadline = end;
                while let Ok(Some(key)) = timeout_at(deadline, engine.queue.next_alarm()).await {
                    engine.wake(&key);
                    deadline = Instant::now();
                }
                engine.tick();
                Ok(Instant::now() >= end)
            })?;
            self.settle()?;
            if is_over {
                return Ok(());
            }
        }
    }
}
