//! Runs a controller's plans against objects in memory, on a virtual clock, for unit and property tests.
//!
//! Keys wake as in the real loop, so a read that a plan fails to track shows up as work left undone. There
//! is no validation, defaulting (cluster IPs aside), garbage collection or staleness: the sandbox has those.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, bail, ensure};
use serde_json::{Value, json};
use tailspan_normalize::{Resource, child_meta, normalize};
use tailspan_proto::{Change, Meta, Object, ObjectKey};
use tailspan_stream::{Mirror, View};

use crate::{Controller, Event, Failure, Part, Plan, Ref, Step, Write, plan::conflict, planner::Planner};

/// Our namespace, in a simulation.
pub const NAMESPACE: &str = "tailscale";
const MAX_PLANS: usize = 100_000;
const RETRY: Duration = Duration::from_secs(5);

type Perform<C> = Arc<dyn Fn(&mut Simulation<C>, <C as Controller>::Effect) -> anyhow::Result<()>>;

pub struct Simulation<C: Controller> {
    /// Whether a Service that prefers two families gets them.
    pub dual_stack: bool,
    /// Every write and nudge so far.
    pub writes: Vec<Write>,
    /// Every Event and notice so far, without repeats.
    pub events: Vec<Event>,
    planner: Planner<C>,
    mirror: Mirror,
    objects: BTreeMap<(Resource, String, String), Value>,
    due: BTreeSet<ObjectKey>,
    alarms: BTreeMap<ObjectKey, Instant>,
    /// Keys whose last plan ended in a [`Failure`].
    failed: BTreeSet<ObjectKey>,
    now: Instant,
    version: u32,
    perform: Option<Perform<C>>,
}

impl<C: Controller> Simulation<C> {
    pub fn new(controller: C) -> Self {
        Self {
            due: controller.permanent_keys(NAMESPACE).into_iter().collect(),
            failed: BTreeSet::new(),
            dual_stack: false,
            writes: Vec::new(),
            events: Vec::new(),
            planner: Planner::new(controller, NAMESPACE),
            mirror: Mirror::new(C::prune),
            objects: BTreeMap::new(),
            alarms: BTreeMap::new(),
            now: Instant::now(),
            version: 0,
            perform: None,
        }
    }

    /// Says what the controller's effects do to the simulated world. A [`Failure`] stops the plan, which is
    /// retried. Any other error fails the simulation.
    pub fn on_effect(&mut self, perform: impl Fn(&mut Self, C::Effect) -> anyhow::Result<()> + 'static) {
        self.perform = Some(Arc::new(perform));
    }

    /// A new process, with no memory, on the same objects.
    pub fn restart(&mut self, controller: C) -> anyhow::Result<()> {
        (self.planner, self.mirror) = (Planner::new(controller, NAMESPACE), Mirror::new(C::prune));
        self.due = self.planner.restart_permanent_keys().into_iter().collect();
        self.alarms.clear();
        self.objects.clone().into_iter().try_for_each(|(place, object)| self.publish(&place, Some(&object)))
    }

    pub fn controller(&self) -> &C {
        &self.planner.controller
    }

    pub fn view(&self) -> &View {
        self.mirror.view()
    }

    pub fn get(&self, resource: Resource, namespace: &str, name: &str) -> Option<&Value> {
        self.objects.get(&(resource, namespace.to_owned(), name.to_owned()))
    }

    pub fn list(&self, resource: Resource) -> Vec<&Value> {
        self.objects.iter().filter(|((kind, ..), _)| *kind == resource).map(|(_, object)| object).collect()
    }

    /// Creates the object that `patch.metadata` names, or merges `patch` into it.
    pub fn apply(&mut self, resource: Resource, patch: Value) -> anyhow::Result<()> {
        let text = |field: &str| patch["metadata"][field].as_str().unwrap_or_default().to_owned();
        let place = (resource, text("namespace"), text("name"));
        self.version += 1;
        let before = self.objects.get(&place).cloned();
        let mut object = before.clone().unwrap_or_else(|| self.blank(resource, &patch));
        json_patch::merge(&mut object, &patch);
        if before.is_some_and(|before| before["spec"] != object["spec"]) && resource != Resource::Service {
            object["metadata"]["generation"] = json!(self.version);
        }
        object["metadata"]["resourceVersion"] = json!(self.version.to_string());
        let metadata = &object["metadata"];
        let has_ended = metadata["deletionTimestamp"].is_string() && metadata["finalizers"][0].is_null();
        self.publish(&place, (!has_ended).then_some(&object))
    }

    /// The object stays, terminating, while it has finalizers.
    pub fn delete(&mut self, resource: Resource, namespace: &str, name: &str) -> anyhow::Result<()> {
        let metadata =
            json!({ "namespace": namespace, "name": name, "deletionTimestamp": "2020-01-01T00:00:00Z" });
        self.apply(resource, json!({ "metadata": metadata }))
    }

    fn blank(&self, resource: Resource, manifest: &Value) -> Value {
        let number = self.version;
        let created = jiff::Timestamp::from_second(number.into()).unwrap_or_default();
        let mut object =
            json!({ "metadata": { "uid": format!("uid-{number}"), "creationTimestamp": created } });
        let spec = &manifest["spec"];
        if resource != Resource::Service {
            object["metadata"]["generation"] = json!(1);
        } else if spec["type"] != "ExternalName" && spec["clusterIP"].is_null() {
            let mut ips = vec![std::net::Ipv4Addr::from(0x0a60_0000 + number).to_string()];
            ips.extend(
                (self.dual_stack && spec["ipFamilyPolicy"] == "PreferDualStack")
                    .then(|| format!("fd00::{number:x}")),
            );
            if spec["ipFamilies"] == json!(["IPv6"]) {
                ips = vec![format!("fd00::{number:x}")];
            }
            object["spec"] = json!({ "clusterIP": ips[0], "clusterIPs": ips });
        }
        object
    }

    fn publish(&mut self, place: &(Resource, String, String), object: Option<&Value>) -> anyhow::Result<()> {
        let (resource, namespace, name) = place;
        let mut values = Vec::new();
        if let Some(object) = object {
            values = normalize(*resource, &serde_json::from_value(object.clone())?, NAMESPACE)?;
            self.objects.insert(place.clone(), object.clone());
        } else {
            self.objects.remove(place);
        }
        for &kind in resource.kinds().iter().filter(|kind| C::KINDS.contains(kind)) {
            let value = values.extract_if(.., |value| value.kind() == kind).next();
            let removed = value.is_none();
            let bare = || {
                Object::bare(
                    kind,
                    Meta { namespace: namespace.clone(), name: name.clone(), ..Meta::default() },
                )
            };
            let change = Change { object: Some(value.unwrap_or_else(bare)), removed, ..Change::default() };
            if let Some(delta) = self.mirror.apply(change, self.now) {
                self.due.extend(self.planner.affected(&delta));
            }
        }
        Ok(())
    }

    /// The keys that changes have woken since the last plan.
    pub fn due(&self) -> &BTreeSet<ObjectKey> {
        &self.due
    }

    /// Plans one due key, chosen by `pick` modulo their number. Returns false if none is due.
    pub fn step(&mut self, pick: usize) -> anyhow::Result<bool> {
        let Some(key) = self.due.iter().nth(pick % self.due.len().max(1)).cloned() else { return Ok(false) };
        self.due.remove(&key);
        let planned = self.planner.plan(&key, self.mirror.view(), self.now, |_| true);
        self.alarms.extend(planned.alarm.map(|when| (key.clone(), when)));
        let plan = planned.plan.unwrap_or_default();
        if !plan.is_quiet() {
            self.due.insert(key.clone());
        } else if plan.waiting.is_none() {
            self.planner.forget_if_unnamed(&key);
        }
        let version = self.version;
        self.failed.remove(&key);
        if let Some(failure) = self.run(&key, plan)? {
            if self.version == version {
                self.due.remove(&key);
            }
            self.failed.insert(key.clone());
            self.alarms.insert(key.clone(), self.now + RETRY);
            if let Failure::Fault(fault) = failure {
                self.run(&key, self.planner.report(&key, self.mirror.view(), &fault))?;
            }
        }
        Ok(true)
    }

    fn run(&mut self, key: &ObjectKey, plan: Plan<C::Effect>) -> anyhow::Result<Option<Failure>> {
        for step in plan.ensured_events.into_iter().map(Step::Event).chain(plan.steps) {
            let description = format!("{key}: {step}");
            if let Err(error) = self.execute(step) {
                return error.downcast().map(Some).context(description);
            }
        }
        Ok(None)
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
        for key in self.planner.keys().filter(|key| !self.failed.contains(key)).cloned().collect::<Vec<_>>() {
            let plan =
                self.planner.plan(&key, self.mirror.view(), self.now, |_| true).plan.unwrap_or_default();
            let steps: Vec<_> = plan.steps.iter().map(Step::to_string).collect();
            ensure!(steps.is_empty(), "nothing woke {key}, which has to {steps:?}");
        }
        Ok(())
    }

    /// Lets time pass, settling at the start and after each timer.
    pub fn advance(&mut self, duration: Duration) -> anyhow::Result<()> {
        let end = self.now + duration;
        loop {
            self.due.extend(self.alarms.extract_if(.., |_, when| *when <= self.now).map(|(key, _)| key));
            self.settle()?;
            if self.now == end {
                return Ok(());
            }
            self.now = self.alarms.values().copied().min().map_or(end, |next| next.clamp(self.now, end));
        }
    }

    fn execute(&mut self, step: Step<C::Effect>) -> anyhow::Result<()> {
        match step {
            Step::Confirm { .. } => {}
            Step::Write(write) | Step::Trigger(write) => self.write(write)?,
            Step::Event(event) if self.events.iter().any(|earlier| earlier.digest() == event.digest()) => {}
            Step::Event(event) => self.events.push(event),
            Step::Effect(effect) => {
                self.perform.clone().context("no effect handler; call on_effect")?(self, effect)?
            }
        }
        Ok(())
    }

    /// As [`crate::Writer::relabel`]. For effect handlers.
    pub fn relabel(&mut self, target: &Ref, metadata: &Value) -> anyhow::Result<()> {
        self.reclaim(target, metadata, true)
    }

    fn reclaim(&mut self, target: &Ref, metadata: &Value, is_proven: bool) -> anyhow::Result<()> {
        let Some(live) = self.get(target.resource(), &target.key.namespace, &target.key.name) else {
            return Ok(());
        };
        let live = child_meta(&serde_json::from_value(live.clone())?);
        self.write(conflict::reclaim(target, &live, metadata, is_proven)?)?;
        Err(Failure::Stale.into())
    }

    /// Carries out a write as the writer would. For effect handlers.
    pub fn write(&mut self, write: Write) -> anyhow::Result<()> {
        if let Write::Create { target, manifest } = &write
            && !(self.view().contains(&target.key) && target.uid.is_empty())
        {
            self.reclaim(target, &manifest["metadata"], false)?;
        }
        self.writes.push(write.clone());
        let (resource, ObjectKey { namespace, name, .. }) =
            (write.target().resource(), write.target().key.clone());
        let live = self.get(resource, &namespace, &name);
        ensure!(live.is_some() != matches!(write, Write::Create { .. }), "the object is {live:?}");
        let mut body = match write {
            Write::Delete { .. } => return self.delete(resource, &namespace, &name),
            Write::Patch { part: Part::PodStatus, mut patch, .. } => {
                let held = live.and_then(|pod| pod["status"]["conditions"].as_array()).into_iter().flatten();
                let added = patch["status"]["conditions"].as_array().into_iter().flatten();
                let others = held.filter(|held| added.clone().all(|new| new["type"] != held["type"]));
                patch["status"]["conditions"] = others.chain(added.clone()).cloned().collect();
                patch
            }
            Write::Create { manifest: body, .. } | Write::Patch { patch: body, .. } => body,
        };
        body["metadata"]["namespace"] = json!(namespace);
        body["metadata"]["name"] = json!(name);
        self.apply(resource, body)
    }
}
