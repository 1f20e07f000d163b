//! Lists and watches one resource, and publishes what the normalizers make of it.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, SystemTime},
};

use backon::{BackoffBuilder, ExponentialBuilder};
use futures::{StreamExt, future::join_all};
use kube::{
    Api, Client, ResourceExt,
    core::DynamicObject,
    runtime::watcher::{self, Event},
};
use tailspan_cluster::Watched;
use tailspan_normalize::{Lean, Reach, Resource, normalize};
use tailspan_proto::{Kind, Meta};
use tailspan_resources::names;
use tailspan_telemetry::Gate;

use crate::{
    hub::{Hub, Sighting},
    metrics::WatcherMetrics,
};

/// Objects in memory at once, before they are normalized.
const PAGE_SIZE: u32 = 200;
/// A watch is renewed this often, which is also how soon a silent one is noticed.
const WATCH_SECONDS: u32 = 60;

type Name = (String, String);

pub struct Source {
    pub resource: Resource,
    pub namespace: String,
    pub watched: Watched,
    pub client: Client,
    pub hub: Arc<Hub>,
    pub gate: Gate,
    pub metrics: WatcherMetrics,
}

/// A namespace, or `None` for the whole cluster.
type Extent<'a> = Option<&'a str>;

/// The extents of a source that lack a good list. Its kinds are synced only once there is none.
struct Unlisted<'a>(Mutex<HashSet<Extent<'a>>>);

impl<'a> Unlisted<'a> {
    fn lock(&self) -> MutexGuard<'_, HashSet<Extent<'a>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What a watch remembers between events.
#[derive(Default)]
struct Memory {
    /// Seen in the list that is under way.
    listed: HashSet<Name>,
    /// Each object's trace context annotation, which counts only when it changes.
    traceparents: HashMap<Name, String>,
}

impl Source {
    pub async fn run(self) {
        if self.resource == Resource::ServiceMonitor {
            self.watch_while_installed().await;
        } else {
            self.watch().await;
        }
    }

    /// A resource whose definition is absent has no objects, which is not a failure to list them.
    async fn watch_while_installed(&self) {
        let mut definitions = self.hub.subscribe(vec![Kind::ResourceDefinition], None);
        let mut message = definitions.next().await;
        while message.is_ok() {
            let installed = self.hub.has_any(Kind::ResourceDefinition);
            if !installed {
                self.hub.remove_unlisted(self.resource, None, &HashSet::new());
                self.open();
            }
            message = tokio::select! {
                message = definitions.next() => message,
                () = self.watch(), if installed => return,
            };
        }
    }

    async fn watch(&self) {
        let extents: HashSet<Extent> = match (self.resource.reach(), &self.watched) {
            (Reach::OwnNamespace, _) => [Some(self.namespace.as_str())].into(),
            (Reach::AllNamespaces, Watched::Only(names)) => {
                names.iter().map(|name| Some(name.as_str())).collect()
            }
            (Reach::AllNamespaces, Watched::All) | (Reach::Cluster, _) => [None].into(),
        };
        let unlisted = Unlisted(Mutex::new(extents.clone()));
        let watches: Vec<_> =
            extents.into_iter().map(|extent| self.watch_extent(extent, &unlisted)).collect();
        join_all(watches).await;
    }

    async fn watch_extent<'a>(&self, extent: Extent<'a>, unlisted: &Unlisted<'a>) {
        let api: Api<Lean> = match extent {
            Some(namespace) => Api::namespaced_with(self.client.clone(), namespace, &self.resource.api()),
            None => Api::all_with(self.client.clone(), &self.resource.api()),
        };
        let config = watcher::Config {
            label_selector: self.resource.label_selector().map(str::to_owned),
            field_selector: self.resource.field_selector().map(str::to_owned),
            ..watcher::Config::default().page_size(PAGE_SIZE).timeout(WATCH_SECONDS)
        };
        let policy = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(100))
            .with_max_delay(Duration::from_secs(2))
            .with_jitter()
            .without_max_times();
        let (mut delays, mut memory) = (policy.build(), Memory::default());
        let mut events = watcher::watcher(api, config).boxed();
        while let Some(event) = events.next().await {
            match event {
                Ok(event) => {
                    if !matches!(event, Event::Init) {
                        delays = policy.build();
                    }
                    let ends_a_list = matches!(event, Event::InitDone);
                    self.handle(event, extent, &mut memory);
                    if ends_a_list {
                        self.note_listed(extent, unlisted);
                    }
                }
                Err(error) => {
                    if matches!(error, watcher::Error::InitialListFailed(_)) {
                        unlisted.lock().insert(extent);
                    }
                    self.report(&error);
                    tokio::time::sleep(delays.next().unwrap_or_default()).await;
                }
            }
        }
    }

    fn note_listed<'a>(&self, extent: Extent<'a>, unlisted: &Unlisted<'a>) {
        let mut unlisted = unlisted.lock();
        unlisted.remove(&extent);
        if unlisted.is_empty() {
            self.open();
        }
    }

    fn open(&self) {
        self.hub.mark_synced(self.resource);
        self.gate.open();
    }

    fn report(&self, error: &watcher::Error) {
        let resource = self.resource.plural();
        self.metrics.watch_errors.get_or_create(&[("resource", resource)]).inc();
        let cause = match error {
            watcher::Error::InitialListFailed(kube::Error::Api(status)) if status.code == 404 => {
                "its definition is missing; run: tailspan crds | kubectl apply --server-side -f -".to_owned()
            }
            _ => error.to_string(),
        };
        if matches!(error, watcher::Error::InitialListFailed(_)) {
            self.gate.close(cause.clone());
        }
        tracing::warn!(resource, cause, "cannot watch");
    }

    fn handle(&self, event: Event<Lean>, extent: Extent, memory: &mut Memory) {
        match event {
            Event::Init => memory.listed.clear(),
            Event::InitApply(Lean(object)) => {
                memory.listed.insert(name(&object));
                self.publish(&object, memory);
            }
            Event::InitDone => {
                let listed = std::mem::take(&mut memory.listed);
                memory.traceparents.retain(|name, _| listed.contains(name));
                self.hub.remove_unlisted(self.resource, extent, &listed);
            }
            Event::Apply(Lean(object)) => self.publish(&object, memory),
            Event::Delete(Lean(object)) => {
                memory.traceparents.remove(&name(&object));
                self.hub.publish(Sighting::gone(self.resource, identity(&object)));
            }
        }
    }

    fn publish(&self, object: &DynamicObject, memory: &mut Memory) {
        let at = SystemTime::now();
        let objects = match normalize(self.resource, object, &self.namespace) {
            Ok(objects) => objects,
            // Its last good value stays: a removal would take its proxy down.
            Err(error) => {
                let (resource, (namespace, name)) = (self.resource.plural(), name(object));
                self.metrics.undecodable.get_or_create(&[("resource", resource)]).inc();
                return tracing::warn!(resource, namespace, name, %error, "skipped an object that does not decode");
            }
        };
        let annotation = object.annotations().get(names::TRACEPARENT).cloned();
        let previous = match &annotation {
            Some(value) => memory.traceparents.insert(name(object), value.clone()),
            None => memory.traceparents.remove(&name(object)),
        };
        let traceparent = annotation.filter(|value| previous.as_ref() != Some(value));
        self.hub.publish(Sighting {
            resource: self.resource,
            identity: identity(object),
            objects,
            traceparent,
            at,
        });
    }
}

fn name(object: &DynamicObject) -> Name {
    (object.namespace().unwrap_or_default(), object.name_any())
}

fn identity(object: &DynamicObject) -> Meta {
    let (namespace, name) = name(object);
    let (uid, resource_version) =
        (object.uid().unwrap_or_default(), object.resource_version().unwrap_or_default());
    Meta { namespace, name, uid, resource_version, ..Meta::default() }
}
