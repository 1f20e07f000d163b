//! Lists and watches one resource, and publishes what the normalizers make of it.

mod answers;
mod health;
mod seen;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use backon::{BackoffBuilder, ExponentialBuilder};
use futures::StreamExt;
use futures::future::join_all;
use kube::core::{ApiResource, DynamicObject};
use kube::runtime::watcher::{self, Event};
use kube::{Client, ResourceExt};
use tailspan_normalize::{WithoutManagedFields, meta, normalize};
use tailspan_proto::{Kind, Kinded, ObjectKey, ResourceDefinition};
use tailspan_resources::{Reach, Resource, Selection, names};
use tailspan_telemetry::Gate;
use tokio::time::{Instant, sleep_until};

use self::answers::Answer;
use self::health::{Health, State};
use self::seen::{Name, Seen};
use crate::edit_time::WriteTimes;
use crate::hub::Hub;
use crate::metrics::WatcherMetrics;
use crate::stored::WatchUpdate;

/// Objects in memory at once, before they are normalized.
const PAGE_SIZE: u32 = 200;
/// A watch is renewed this often, which is also how soon a silent one is noticed.
const WATCH_SECONDS: u32 = 60;
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(100))
    .with_max_delay(Duration::from_secs(2))
    .with_jitter()
    .without_max_times();

pub struct Source {
    pub resource: Resource,
    pub namespace: String,
    pub selections: Vec<Selection>,
    pub client: Client,
    pub hub: Arc<Hub>,
    pub gate: Gate,
    pub metrics: WatcherMetrics,
}

/// The state of each watch of a source.
type States<'a> = Mutex<BTreeMap<&'a Selection, State>>;

impl Source {
    pub async fn run(self) {
        if self.resource.read_for().is_empty() {
            self.watch(&self.resource.api()).await;
        } else {
            self.watch_while_installed().await;
        }
    }

    /// A resource whose definition is absent has no objects, which is not a failure to list them.
    async fn watch_while_installed(&self) {
        let mut definitions = self.hub.subscribe(vec![Kind::ResourceDefinition], &[], None);
        let mut is_subscribed = definitions.next().await.is_ok();
        while is_subscribed {
            let version = self.served_version();
            let watch = async {
                let Some(version) = &version else {
                    self.selections.iter().for_each(|it| self.hub.remove_unlisted(it, |_, _| false));
                    self.open(&[]);
                    return std::future::pending().await;
                };
                self.watch(version).await;
            };
            let change = async {
                while definitions.next().await.is_ok() {
                    if self.served_version() != version {
                        return true;
                    }
                }
                false
            };
            is_subscribed = tokio::select! {
                is_subscribed = change => is_subscribed,
                () = watch => false,
            };
        }
    }

    /// `None` while there is nothing to read. A CRD that serves no version that we know counts as absent.
    fn served_version(&self) -> Option<ApiResource> {
        self.resource.read_for().into_iter().find_map(|needed| {
            let definition =
                self.hub.get(&ObjectKey::new(Kind::ResourceDefinition, "", &needed.definition_name()))?;
            let served = needed.served_api(ResourceDefinition::from_object(&definition)?)?;
            Some(if needed == self.resource { served } else { self.resource.api() })
        })
    }

    async fn watch(&self, version: &ApiResource) {
        let selections = &self.selections;
        let states = Mutex::new(selections.iter().map(|selection| (selection, State::default())).collect());
        let watches: Vec<_> =
            selections.iter().map(|selection| self.watch_selection(selection, version, &states)).collect();
        join_all(watches).await;
    }

    async fn watch_selection<'a>(
        &self,
        selection: &'a Selection,
        version: &ApiResource,
        states: &States<'a>,
    ) {
        let (client, mut answers) = answers::observe(self.client.clone());
        let config = watcher::Config {
            label_selector: selection.label_selector(),
            field_selector: selection.field_selector(),
            ..watcher::Config::default().page_size(PAGE_SIZE).timeout(WATCH_SECONDS)
        };
        let mut events = watcher::watcher(selection.api_at(client, version), config).boxed();
        let (mut health, mut seen) = (Health::default(), Seen::default());
        let (mut delays, mut retry_at) = (BACKOFF.build(), None);
        loop {
            let now = Instant::now();
            let next_change = health.advance(now);
            self.report(selection, health.state(now), states);
            tokio::select! {
                Some(event) = events.next(), if retry_at.is_none() => match event {
                    Ok(event) => {
                        if !matches!(event, Event::Init) {
                            delays = BACKOFF.build();
                        }
                        if matches!(event, Event::InitDone) {
                            health.listed();
                        }
                        self.handle(event, selection, &mut seen);
                    }
                    Err(error) => {
                        // The API server is back and wants a new list, so the back-off of its outage is over.
                        if matches!(&error, watcher::Error::WatchError(status) if status.code == 410) {
                            delays = BACKOFF.build();
                        }
                        let asked = answers.borrow_and_update().retry_after();
                        retry_at = Some(Instant::now() + delays.next().unwrap_or_default().max(asked));
                        self.note_failure(&error, selection.namespace.as_deref(), &mut health);
                    }
                },
                Ok(()) = answers.changed() => {
                    if *answers.borrow_and_update() == Answer::Watching {
                        health.accepted(Instant::now());
                    }
                }
                () = until(retry_at) => retry_at = None,
                () = until(next_change) => {}
            }
        }
    }

    fn note_failure(&self, error: &watcher::Error, namespace: Option<&str>, health: &mut Health) {
        use watcher::Error::{InitialListFailed, WatchStartFailed};
        let resource = self.resource.plural();
        let code = match error {
            InitialListFailed(kube::Error::Api(status)) | WatchStartFailed(kube::Error::Api(status)) => {
                status.code
            }
            _ => 0,
        };
        let cause = match code {
            404 if self.resource.custom().is_some() => {
                "its definition is missing; run: tailspan crds | kubectl apply --server-side -f -".to_owned()
            }
            _ => error.to_string(),
        };
        if health.cause() != Some(cause.as_str()) {
            tracing::warn!(resource, namespace, cause, "cannot watch");
        }
        // Nothing can be served without our own namespace, which holds the children of all.
        let is_forbidden = code == 403 && namespace.is_some_and(|namespace| namespace != self.namespace);
        if !is_forbidden {
            self.metrics.watch_errors.get_or_create(&[("resource", resource)]).inc();
        }
        health.failed(Instant::now(), cause, is_forbidden);
    }

    /// Tells the hub and `/readyz` what a watch's new state means for the resource as a whole.
    fn report<'a>(&self, selection: &'a Selection, state: State, states: &States<'a>) {
        let mut states = states.lock().unwrap_or_else(PoisonError::into_inner);
        if states.insert(selection, state.clone()) == Some(state) {
            return;
        }
        match states.values().max() {
            Some(State::Unwatched(cause)) => {
                self.gate.close(cause);
                self.hub.mark_unwatched(self.resource);
            }
            // A CRD that arrives late makes no watcher unready, unless its list fails.
            Some(State::Listing(cause)) => cause.iter().for_each(|cause| self.gate.close(cause)),
            Some(State::Forbidden | State::Current) | None => {
                let forbidden = states.iter().filter(|(_, state)| **state == State::Forbidden);
                self.open(&Vec::from_iter(forbidden.filter_map(|(it, _)| it.namespace.clone())));
            }
        }
    }

    fn open(&self, unreadable: &[String]) {
        if self.resource.reach() == Reach::AllNamespaces {
            let label = [("resource", self.resource.plural())];
            self.metrics.unreadable_namespaces.get_or_create(&label).set(unreadable.len() as i64);
        }
        self.hub.mark_synced(self.resource, unreadable);
        self.gate.open();
    }

    fn handle(&self, event: Event<WithoutManagedFields>, selection: &Selection, seen: &mut Seen) {
        match event {
            Event::Init => seen.begin_list(),
            Event::InitApply(WithoutManagedFields(object)) => {
                seen.note_listed(name(&object));
                self.publish(&object, seen);
            }
            Event::InitDone => self.hub.remove_unlisted(selection, seen.end_list()),
            Event::Apply(WithoutManagedFields(object)) => self.publish(&object, seen),
            Event::Delete(WithoutManagedFields(object)) => {
                seen.forget(name(&object));
                self.hub.publish(WatchUpdate::gone(self.resource, meta(&object)));
            }
        }
    }

    fn publish(&self, object: &DynamicObject, seen: &mut Seen) {
        let at = SystemTime::now();
        let objects = match normalize(self.resource, object, &self.namespace) {
            Ok(objects) => objects,
            // The object's last good value stays: a removal would take its proxy down.
            Err(error) => {
                let (resource, (namespace, name)) = (self.resource.plural(), name(object));
                self.metrics.undecodable.get_or_create(&[("resource", resource)]).inc();
                return tracing::warn!(resource, namespace, name, %error, "skipped an object that does not decode");
            }
        };
        let traceparent = seen.new_traceparent(name(object), object.annotations().get(names::TRACEPARENT));
        self.hub.publish(WatchUpdate {
            resource: self.resource,
            metadata: meta(object),
            objects,
            traceparent,
            at,
            written: WriteTimes::of(&object.metadata),
        });
    }
}

/// Sleeps until `time`, or for ever without one.
async fn until(time: Option<Instant>) {
    match time {
        Some(time) => sleep_until(time).await,
        None => std::future::pending().await,
    }
}

fn name(object: &DynamicObject) -> Name<'_> {
    let metadata = &object.metadata;
    (metadata.namespace.as_deref().unwrap_or_default(), metadata.name.as_deref().unwrap_or_default())
}
