//! Carries out a plan's steps, with their preconditions, and notes what the replies teach the view.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::{Mutex, MutexGuard, PoisonError};

use futures::{StreamExt, stream};
use http::Method;
use kube::ResourceExt;
use kube::core::DynamicObject;
use opentelemetry::Context;
use opentelemetry::context::FutureExt;
use opentelemetry::trace::{TraceContextExt, Tracer};
use serde_json::{Value, json};
use tailspan_normalize::{child_meta, normalize};
use tailspan_proto::{Object, ObjectKey};
use tailspan_stream::Observation;
use tailspan_telemetry::trace;

use super::api::{Api, Reply, end_span};
use super::events;
use crate::plan::conflict;
use crate::{Event, Failure, Part, Ref, Step, Write};

const CONFIRMS_AT_ONCE: usize = 16;

/// What the API server said during one run.
#[derive(Default)]
pub(crate) struct Learned {
    pub written: Vec<Observation>,
    pub read: Vec<Observation>,
    /// A read found a version other than the plan's.
    pub found_news: bool,
    /// By UID, the versions that our own writes made. A second write to an object builds on the first.
    versions: HashMap<String, String>,
}

/// Sends the steps of one run.
pub struct Writer {
    pub(crate) api: Api,
    learned: Mutex<Learned>,
}

impl Writer {
    pub(crate) fn new(api: Api) -> Self {
        Self { api, learned: Mutex::default() }
    }

    pub(crate) fn learned(&self) -> MutexGuard<'_, Learned> {
        self.learned.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Call before anything that changes the world outside Kubernetes.
    pub fn check_ownership(&self) -> Result<(), Failure> {
        self.api.check_ownership()
    }

    /// Records something that has just happened.
    pub async fn record(&self, event: &Event) {
        events::record(&self.api, event).await;
    }

    pub(crate) async fn execute<E: Display, F: Future<Output = Result<(), Failure>>>(
        &self,
        steps: Vec<Step<E>>,
        perform: impl Fn(E) -> F,
    ) -> Result<(), Failure> {
        let (mut steps, mut confirms) = (steps.into_iter().peekable(), Vec::new());
        while let Some(step) = steps.next() {
            match step {
                Step::Confirm { target, seen } => {
                    confirms.push(self.confirm(target, seen));
                    if steps.peek().is_none_or(|next| next.confirmed().is_none()) {
                        // All are read, even past a mismatch, so that one more plan is enough.
                        let reads = stream::iter(std::mem::take(&mut confirms));
                        let results: Vec<_> = reads.buffer_unordered(CONFIRMS_AT_ONCE).collect().await;
                        results.into_iter().collect::<Result<(), _>>()?;
                    }
                }
                Step::Write(write) | Step::Trigger(write) => drop(self.send(write).await?),
                Step::Event(event) => self.record(&event).await,
                Step::Effect(effect) => {
                    self.check_ownership()?;
                    let context = Context::current_with_span(trace::tracer().start(effect.to_string()));
                    let result = perform(effect).with_context(context.clone()).await;
                    end_span(&context, &result);
                    result?;
                }
            }
        }
        Ok(())
    }

    /// Fails as stale unless the live object means the same as `seen`.
    async fn confirm(&self, target: Ref, seen: Option<Box<Object>>) -> Result<(), Failure> {
        let live = match self.read(&target).await? {
            Some(object) => self.as_in_view(&target, &object)?,
            None => None,
        };
        let agrees = match (live, seen) {
            (Some(mut live), Some(seen)) => live.means_the_same(&seen),
            (live, seen) => live.is_none() && seen.is_none(),
        };
        if agrees { Ok(()) } else { Err(Failure::Stale) }
    }

    /// Reads an object directly, secrets and all. The view learns its normalized form.
    pub async fn read(&self, target: &Ref) -> Result<Option<DynamicObject>, Failure> {
        let object = self.api.get(target).await?;
        let observations = self.observations(target, object.as_ref())?;
        let mut learned = self.learned();
        learned.read.extend(observations);
        learned.found_news |= moved_on(target, object.as_ref());
        Ok(object)
    }

    /// Returns the object as it now is, unless it is gone.
    pub async fn send(&self, write: Write) -> Result<Option<DynamicObject>, Failure> {
        let (target, description) = (write.target().clone(), write.to_string());
        let entry = self.api.connection.journal.as_ref().map(|journal| (journal, write.clone()));
        let (method, part, body) = self.to_request(write);
        let (creates, deletes) = (method == Method::POST, method == Method::DELETE);
        let wanted = creates.then(|| body["metadata"].clone());
        // The API server allocates a Service's address before it checks the name, and would refuse that first.
        let pins_address = creates && body["spec"]["clusterIP"].as_str().is_some_and(|ip| ip != "None");
        let reply = match creates && !target.uid.is_empty() {
            // The plan saw another object with this name.
            true => Reply::Conflict,
            false if pins_address && self.read(&target).await?.is_some() => Reply::Conflict,
            false => self.api.request(method, &target, part, body).await?,
        };
        let object = match reply {
            // Removing the last finalizer ends an object, though the reply still shows it.
            Reply::Object(object) => Some(*object).filter(|object| !has_ended(object, deletes)),
            Reply::Missing if deletes => None,
            Reply::Missing if creates => {
                let message = format!("cannot {description}: its namespace or resource does not exist");
                return Err(Failure::rejected("NotFound", message));
            }
            Reply::Missing | Reply::Conflict => {
                return self.resolve_conflict(&target, wanted).await.and(Err(Failure::Stale));
            }
        };
        tracing::info!("{description}");
        entry.into_iter().for_each(|(journal, write)| _ = journal.send(Step::Write(write)));
        let observations = self.observations(&self.latest(&target), object.as_ref())?;
        let mut learned = self.learned();
        learned.written.extend(observations);
        learned.versions.extend(object.as_ref().and_then(|it| it.uid().zip(it.resource_version())));
        Ok(object)
    }

    /// Reads the object for the view. `wanted` is the metadata of a child that could not be created: if the
    /// object with its name is that child without its labels, it gets them back.
    async fn resolve_conflict(&self, target: &Ref, wanted: Option<Value>) -> Result<(), Failure> {
        let Some((object, wanted)) = self.read(target).await?.zip(wanted) else { return Ok(()) };
        if !(self.as_in_view(target, &object)?.is_some() && moved_on(target, Some(&object))) {
            Box::pin(self.send(conflict::reclaim(target, &child_meta(&object), &wanted, false)?)).await?;
        }
        Ok(())
    }

    /// For a child that is known to be ours and is not in the view: if it exists, it gets the labels of
    /// `metadata` back, and the plan is stale.
    pub async fn relabel(&self, target: &Ref, metadata: &Value) -> Result<(), Failure> {
        let Some(object) = self.read(target).await? else { return Ok(()) };
        self.send(conflict::reclaim(target, &child_meta(&object), metadata, true)?).await?;
        Err(Failure::Stale)
    }

    /// The target at the version that this run's earlier writes left.
    fn latest(&self, target: &Ref) -> Ref {
        let ours = self.learned().versions.get(&target.uid).cloned();
        let is_newer = |version: &String| version.parse::<u128>().ok() > target.version.parse().ok();
        Ref { version: ours.filter(is_newer).unwrap_or_else(|| target.version.clone()), ..target.clone() }
    }

    fn to_request(&self, write: Write) -> (Method, Part, Value) {
        match write {
            Write::Create { target, mut manifest } => {
                let (resource, key) = (target.resource(), &target.key);
                let metadata = json!({ "name": key.name, "namespace": key.namespace });
                let identity = json!({ "apiVersion": resource.api_version(), "kind": resource.kind(), "metadata": metadata });
                json_patch::merge(&mut manifest, &identity);
                (Method::POST, Part::Main, manifest)
            }
            Write::Patch { target, part, mut patch } => {
                let version = self.latest(&target).version;
                json_patch::merge(&mut patch, &json!({ "metadata": { "resourceVersion": version } }));
                (Method::PATCH, part, patch)
            }
            Write::Delete { target, foreground } => {
                let policy = if foreground { "Foreground" } else { "Background" };
                let options = json!({ "preconditions": { "uid": target.uid }, "propagationPolicy": policy });
                (Method::DELETE, Part::Main, options)
            }
        }
    }

    fn normalized(&self, target: &Ref, object: &DynamicObject) -> Result<Vec<Object>, Failure> {
        normalize(target.resource(), object, &self.api.connection.namespace)
            .map_err(|error| Failure::rejected("Undecodable", format!("{target} does not decode: {error}")))
    }

    /// `None` if the object is not of the target's kind, as when it lacks our labels.
    fn as_in_view(&self, target: &Ref, object: &DynamicObject) -> Result<Option<Object>, Failure> {
        Ok(self.normalized(target, object)?.into_iter().find(|value| value.kind() == target.key.kind))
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
            // The object went some time after the version that we saw.
            None => (Vec::new(), target.version.parse::<u128>().ok().map(|seen| seen + 1)),
        };
        let kinds = target.resource().kinds().iter().filter(|kind| self.api.connection.kinds.contains(kind));
        let observe = |&kind| {
            let value = values.extract_if(.., |value| value.kind() == kind).next();
            Some(Observation { key: ObjectKey { kind, ..target.key.clone() }, value, version: version? })
        };
        Ok(kinds.filter_map(observe).collect())
    }
}

/// Whether a reply shows an object that is gone. The reply to a delete may also be a `Status`, with no metadata.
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
