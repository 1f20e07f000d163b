//! Carries out a plan's steps, with their preconditions, and notes what the replies teach the view.

pub mod events;
pub mod request;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use futures::{StreamExt, stream};
use http::Method;
use kube::{Client, ResourceExt, core::DynamicObject};
use opentelemetry::{
    Context,
    context::FutureExt,
    trace::{TraceContextExt, Tracer},
};
use serde_json::{Value, json};
use tailspan_normalize::{child_meta, normalize};
use tailspan_ownership::Ownership;
use tailspan_proto::{Kind, Object, ObjectKey};
use tailspan_stream::Observation;
use tailspan_telemetry::trace;
use tokio::sync::Semaphore;

use crate::{
    Controller, Failure, Part, Ref, Shard, Step, Write,
    metrics::LoopMetrics,
    plan::conflict,
    writer::request::{Reply, end_span},
};

const CONFIRMS_AT_ONCE: usize = 16;

/// What all runs share.
pub(crate) struct Connection {
    pub client: Client,
    pub server: http::Uri,
    pub service: &'static str,
    pub namespace: String,
    pub kinds: &'static [Kind],
    pub prune: fn(&mut Object),
    pub requests: Semaphore,
    pub metrics: LoopMetrics,
}

/// What the API server said during one run.
#[derive(Default)]
pub(crate) struct Learned {
    pub written: Vec<Observation>,
    pub read: Vec<Observation>,
    /// A read found a version other than the plan's.
    pub found_news: bool,
    /// By UID, after our own writes. A second write to an object builds on the first.
    versions: HashMap<String, String>,
}

/// Sends the steps of one run.
pub struct Writer {
    pub(crate) connection: Arc<Connection>,
    /// `None` in shadow mode, where nothing may be written.
    ownership: Option<Ownership>,
    shard: Shard,
    learned: Mutex<Learned>,
}

impl Writer {
    pub(crate) fn new(connection: Arc<Connection>, ownership: Option<Ownership>, shard: Shard) -> Self {
        Self { connection, ownership, shard, learned: Mutex::default() }
    }

    pub(crate) fn learned(&self) -> MutexGuard<'_, Learned> {
        self.learned.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Call before anything that changes the world outside Kubernetes.
    pub fn check_ownership(&self) -> Result<(), Failure> {
        let owned = self.ownership.as_ref().is_some_and(|ownership| ownership.owns(&self.shard));
        if owned { Ok(()) } else { Err(Failure::Disowned) }
    }

    pub(crate) async fn execute<C: Controller>(
        &self,
        controller: &C,
        steps: Vec<Step<C::Effect>>,
    ) -> Result<(), Failure> {
        let mut steps = steps.into_iter().peekable();
        while let Some(step) = steps.next() {
            match step {
                Step::Confirm { .. } => {
                    let following = std::iter::from_fn(|| steps.next_if(|step| step.confirmed().is_some()));
                    self.confirm_all([step].into_iter().chain(following).collect()).await?;
                }
                Step::Write(write) | Step::Trigger(write) => drop(self.send(write).await?),
                Step::Event(event) => self.record(&event).await,
                Step::Effect(effect) => {
                    self.check_ownership()?;
                    let context = Context::current_with_span(trace::tracer().start(effect.to_string()));
                    let result = controller.perform(effect, self).with_context(context.clone()).await;
                    end_span(&context, &result);
                    result?;
                }
            }
        }
        Ok(())
    }

    /// Reads all, even past a mismatch, so that one more plan is enough.
    async fn confirm_all<E: Send>(&self, steps: Vec<Step<E>>) -> Result<(), Failure> {
        let confirm = |step| async move {
            match step {
                Step::Confirm { target, seen } => self.confirm(&target, seen.as_deref()).await,
                _ => Ok(()),
            }
        };
        let results: Vec<_> =
            stream::iter(steps).map(confirm).buffer_unordered(CONFIRMS_AT_ONCE).collect().await;
        results.into_iter().collect()
    }

    /// Fails as stale unless the object means the same as `seen`.
    pub async fn confirm(&self, target: &Ref, seen: Option<&Object>) -> Result<(), Failure> {
        let mut live = match self.read(target).await? {
            Some(object) => {
                self.normalized(target, &object)?.into_iter().find(|o| o.kind() == target.key.kind)
            }
            None => None,
        };
        let agrees = match (&mut live, seen) {
            (Some(live), Some(seen)) => live.means_the_same(seen),
            (live, seen) => live.is_none() && seen.is_none(),
        };
        if agrees { Ok(()) } else { Err(Failure::Stale) }
    }

    /// Reads an object directly, secrets and all. The view learns its normalized form.
    pub async fn read(&self, target: &Ref) -> Result<Option<DynamicObject>, Failure> {
        let object = self.request(Method::GET, target, Part::Main, Value::Null).await?.into_object();
        let observations = self.observations(target, object.as_ref())?;
        let mut learned = self.learned();
        learned.read.extend(observations);
        learned.found_news |= moved_on(target, object.as_ref());
        Ok(object)
    }

    /// Returns the object as it now is, unless it is gone.
    pub async fn send(&self, write: Write) -> Result<Option<DynamicObject>, Failure> {
        let (target, description) = (write.target().clone(), write.to_string());
        let (creates, deletes) =
            (matches!(write, Write::Create { .. }), matches!(write, Write::Delete { .. }));
        let (method, part, body) = self.body(write);
        let wanted = creates.then(|| body["metadata"].clone());
        // The API server allocates a Service's address before it checks the name, and would refuse that first.
        let pins_address = creates && body["spec"]["clusterIP"].as_str().is_some_and(|ip| ip != "None");
        let reply = match creates && !target.uid.is_empty() {
            // The plan saw what has the name.
            true => Reply::Conflict,
            false if pins_address && self.read(&target).await?.is_some() => Reply::Conflict,
            false => self.request(method, &target, part, body).await?,
        };
        let object = match reply {
            // Removing the last finalizer ends an object, though the reply still shows it.
            Reply::Object(object) => Some(*object).filter(|object| !has_ended(object, deletes)),
            Reply::Missing if deletes => None,
            Reply::Missing if creates => {
                let message = format!("cannot {description}: its namespace or resource does not exist");
                return Err(Failure::rejected("NotFound", message));
            }
            Reply::Missing | Reply::Conflict => return Err(self.settle_conflict(&target, wanted).await),
        };
        tracing::info!("{description}");
        let observations = self.observations(&self.latest(&target), object.as_ref())?;
        let mut learned = self.learned();
        learned.written.extend(observations);
        learned
            .versions
            .extend(object.as_ref().and_then(|object| object.uid().zip(object.resource_version())));
        Ok(object)
    }

    /// `wanted` is the metadata of an object that could not be created.
    async fn settle_conflict(&self, target: &Ref, wanted: Option<Value>) -> Failure {
        let settle = async {
            let Some((object, wanted)) = self.read(target).await?.zip(wanted) else { return Ok(()) };
            let is_in_view = self.normalized(target, &object)?.iter().any(|it| it.kind() == target.key.kind);
            if !(is_in_view && moved_on(target, Some(&object))) {
                Box::pin(self.send(conflict::reclaim(target, &child_meta(&object), &wanted, false)?)).await?;
            }
            Ok(())
        };
        settle.await.err().unwrap_or(Failure::Stale)
    }

    /// For a child that is known to be ours and is not in the view: if it exists, it gets the labels of
    /// `metadata` back, and the plan is stale.
    pub async fn relabel(&self, target: &Ref, metadata: &Value) -> Result<(), Failure> {
        let Some(object) = self.read(target).await? else { return Ok(()) };
        self.send(conflict::reclaim(target, &child_meta(&object), metadata, true)?).await?;
        Err(Failure::Stale)
    }

    fn latest(&self, target: &Ref) -> Ref {
        let ours = self.learned().versions.get(&target.uid).cloned();
        let is_newer = |version: &String| version.parse::<u128>().ok() > target.version.parse().ok();
        Ref { version: ours.filter(is_newer).unwrap_or_else(|| target.version.clone()), ..target.clone() }
    }

    fn body(&self, write: Write) -> (Method, Part, Value) {
        match write {
            Write::Create { target, mut manifest } => {
                let (resource, key) = (target.resource(), &target.key);
                let metadata = json!({ "name": key.name, "namespace": key.namespace });
                let identity = json!({ "apiVersion": resource.api_version(), "kind": resource.kind(), "metadata": metadata });
                json_patch::merge(&mut manifest, &identity);
                (Method::POST, Part::Main, manifest)
            }
            Write::Patch { target, part, mut patch } => {
                json_patch::merge(
                    &mut patch,
                    &json!({ "metadata": { "resourceVersion": self.latest(&target).version } }),
                );
                (Method::PATCH, part, patch)
            }
            Write::Delete { target, foreground } => {
                let policy = if foreground { "Foreground" } else { "Background" };
                (
                    Method::DELETE,
                    Part::Main,
                    json!({ "preconditions": { "uid": target.uid }, "propagationPolicy": policy }),
                )
            }
        }
    }

    fn normalized(&self, target: &Ref, object: &DynamicObject) -> Result<Vec<Object>, Failure> {
        let mut values =
            normalize(target.resource(), object, &self.connection.namespace).map_err(|error| {
                Failure::rejected("Undecodable", format!("{target} does not decode: {error}"))
            })?;
        values.iter_mut().for_each(self.connection.prune);
        Ok(values)
    }

    fn observations(
        &self,
        target: &Ref,
        object: Option<&DynamicObject>,
    ) -> Result<Vec<Observation>, Failure> {
        let (mut values, version) = match object {
            Some(object) => {
                (self.normalized(target, object)?, object.resource_version().and_then(|v| v.parse().ok()))
            }
            // It went some time after the version that we saw.
            None => (Vec::new(), target.version.parse::<u128>().ok().map(|seen| seen + 1)),
        };
        let kinds = target.resource().kinds().iter().filter(|kind| self.connection.kinds.contains(kind));
        let observe = |&kind| {
            let value = values.extract_if(.., |value| value.kind() == kind).next();
            Some(Observation { key: ObjectKey { kind, ..target.key.clone() }, value, version: version? })
        };
        Ok(kinds.filter_map(observe).collect())
    }
}

/// The reply to a delete may also be a `Status`, which has no UID.
fn has_ended(object: &DynamicObject, deleted: bool) -> bool {
    let metadata = &object.metadata;
    let terminating = metadata.deletion_timestamp.is_some();
    let held =
        !object.finalizers().is_empty() || metadata.deletion_grace_period_seconds.is_some_and(|s| s > 0);
    (deleted && !terminating) || (terminating && !held)
}

fn moved_on(seen: &Ref, object: Option<&DynamicObject>) -> bool {
    object.and_then(|object| object.metadata.resource_version.as_deref()).unwrap_or_default() != seen.version
}
