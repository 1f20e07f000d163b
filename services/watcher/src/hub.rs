//! Holds the latest value of every object, and hands changes to subscribers without waiting for any.

use std::collections::{HashMap, HashSet};
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use governor::clock::Clock;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use tailspan_proto::encoded_server::Message;
use tailspan_proto::{Change, Kind, Meta, Object, ObjectKey};
use tailspan_resources::{Resource, Selection};
use tailspan_stream::{Amendment, Selectors};
use tokio::sync::Notify;

use crate::metrics::WatcherMetrics;
use crate::spans;
use crate::store::{Store, Transition};
use crate::stored::{Stored, WatchUpdate};
use crate::subscriber::{Outdated, Subscriber};

/// The subscriber fell too far behind.
#[derive(Debug)]
pub struct Overflow;

#[derive(Default)]
struct State {
    store: Store,
    /// The kinds that have been listed, each with the namespaces that may not be read.
    synced: HashMap<Kind, Vec<String>>,
    unwatched: HashSet<Resource>,
    subscribers: HashMap<u64, Subscriber>,
    next_subscriber: u64,
}

pub struct Hub {
    state: Mutex<State>,
    metrics: WatcherMetrics,
}

impl Hub {
    pub fn new(metrics: WatcherMetrics) -> Self {
        Self { state: Mutex::default(), metrics }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn publish(&self, mut update: WatchUpdate) {
        let mut state = self.lock();
        // One span serves all kinds of the object. Of the first list, only edits that still need work get one.
        let mut span = None;
        for &kind in update.resource.kinds() {
            let key = ObjectKey::new(kind, &update.metadata.namespace, &update.metadata.name);
            let stored = state.store.objects().get(&key);
            let (old, old_edited) = (stored.map(|it| it.change.unpack()), stored.map_or(0, |it| it.edited));
            let new = update.objects.extract_if(.., |object| object.kind() == kind).next();
            let Some((mut change, differs)) = next_change(&key, old.as_ref(), new, &update.metadata) else {
                continue;
            };
            let is_listed = !state.synced.contains_key(&kind);
            let this = spans::Update { seen: &update, old: old.as_ref(), old_edited, is_listed };
            let made = differs.then(|| this.edit_made(&change)).flatten();
            if made.is_some() || (differs && !is_listed) {
                change.traceparent =
                    span.get_or_insert_with(|| this.record(&change, made, state.store.objects())).clone();
                change.observed_micros = spans::micros(update.at);
                self.metrics.changes.get_or_create(&[("kind", kind.name())]).inc();
            }
            change.edit = this.edit(&change, made);
            let growth = i64::from(!change.removed) - i64::from(old.is_some());
            self.metrics.objects.get_or_create(&[("kind", kind.name())]).inc_by(growth);
            self.metrics.follow_tailnet(&change);
            let [before, after] = [old.as_ref(), Some(&change).filter(|it| !it.removed)]
                .map(|change| change?.object.as_ref().map(Selectors::of));
            let stored = Stored { edited: update.written.edited, ..Stored::new(&change) };
            state.store(key, stored, [before.as_ref(), after.as_ref()]);
        }
    }

    /// Removes the objects that a list lacked. `is_listed` takes a namespace and a name.
    pub fn remove_unlisted(&self, list: &Selection, is_listed: impl Fn(&str, &str) -> bool) {
        let resource = list.resource;
        let unlisted = |ObjectKey { namespace, name, .. }: &ObjectKey| {
            list.covers(namespace, name) && !is_listed(namespace, name)
        };
        let gone: Vec<Meta> = (self.lock().store.objects().iter())
            .filter(|(key, _)| resource.kinds().contains(&key.kind) && unlisted(key))
            .filter_map(|(_, stored)| Some(stored.change.unpack().object?.meta().clone()))
            .collect();
        for metadata in gone {
            self.publish(WatchUpdate::gone(resource, metadata));
        }
    }

    /// Opens the kinds of `resource` to subscribers, as complete but for the `unreadable` namespaces.
    pub fn mark_synced(&self, resource: Resource, unreadable: &[String]) {
        let State { store, synced, unwatched, subscribers, .. } = &mut *self.lock();
        unwatched.remove(&resource);
        for &kind in resource.kinds() {
            let before = synced.insert(kind, unreadable.to_vec());
            for subscriber in subscribers.values_mut() {
                match &before {
                    None => subscriber.send_snapshot(kind, unreadable, store),
                    Some(before) if before != unreadable => subscriber.outdate(&[kind], Outdated::Namespaces),
                    Some(_) => {}
                }
            }
        }
    }

    /// Until the next [`Self::mark_synced`], what we hold of `resource` is frozen.
    pub fn mark_unwatched(&self, resource: Resource) {
        let mut state = self.lock();
        state.unwatched.insert(resource);
        for subscriber in state.subscribers.values_mut() {
            subscriber.outdate(resource.kinds(), Outdated::Unwatched(resource));
        }
    }

    pub fn get(&self, key: &ObjectKey) -> Option<Object> {
        self.lock().store.objects().get(key)?.change.unpack().object
    }

    /// Of the `selective` kinds, nothing is sent until it is [selected](Subscription::amend).
    pub fn subscribe(
        self: &Arc<Self>,
        kinds: Vec<Kind>,
        selective: &[Kind],
        messages_per_second: Option<NonZeroU32>,
    ) -> Subscription {
        let mut subscriber = Subscriber::new(kinds, selective);
        let wake = subscriber.wake.clone();
        let mut state = self.lock();
        for (kind, unreadable) in &state.synced {
            subscriber.send_snapshot(*kind, unreadable, &state.store);
        }
        for resource in &state.unwatched {
            subscriber.outdate(resource.kinds(), Outdated::Unwatched(*resource));
        }
        state.next_subscriber += 1;
        let id = state.next_subscriber;
        state.subscribers.insert(id, subscriber);
        let limiter = messages_per_second.map(|rate| RateLimiter::direct(Quota::per_second(rate)));
        Subscription { hub: self.clone(), id, wake, limiter, has_caught_up: false }
    }
}

/// What to publish for one key, if anything, and whether it differs in more than its resource version.
fn next_change(
    key: &ObjectKey,
    old: Option<&Change>,
    new: Option<Object>,
    metadata: &Meta,
) -> Option<(Change, bool)> {
    let old_object = old.and_then(|change| change.object.as_ref());
    let Some(mut new) = new else {
        let meta = Meta { resource_version: metadata.resource_version.clone(), ..old_object?.meta().clone() };
        let object = Some(Object::bare(key.kind, meta));
        return Some((Change { object, removed: true, ..Change::default() }, true));
    };
    if old_object.is_some_and(|old| old.meta().resource_version == new.meta().resource_version) {
        return None;
    }
    let differs = !old_object.is_some_and(|old| new.means_the_same(old));
    let (traceparent, observed_micros) =
        old.map(|old| (old.traceparent.clone(), old.observed_micros)).unwrap_or_default();
    Some((Change { object: Some(new), removed: false, traceparent, observed_micros, edit: None }, differs))
}

impl State {
    fn store(&mut self, key: ObjectKey, change: Stored, transition: Transition) {
        let key = self.store.share(key);
        if self.synced.contains_key(&key.kind) {
            self.subscribers.values_mut().for_each(|it| it.send_change(&key, &change, transition));
        }
        self.store.set(key, change, transition);
    }
}

pub struct Subscription {
    hub: Arc<Hub>,
    id: u64,
    wake: Arc<Notify>,
    /// Spaces the messages of a long burst. Waking for a message costs far more than a change in it.
    limiter: Option<DefaultDirectRateLimiter>,
    /// The last message emptied the backlog. While more is waiting, a pause would gather nothing.
    has_caught_up: bool,
}

impl Subscription {
    /// Cancel-safe.
    pub async fn next(&mut self) -> Result<Message, Overflow> {
        if let Some(limiter) = self.limiter.as_ref().filter(|_| self.has_caught_up) {
            // The limiter's own wait would start a thread for its timer.
            while let Err(refusal) = limiter.check() {
                tokio::time::sleep(refusal.wait_time_from(limiter.clock().now())).await;
            }
        }
        loop {
            if let Some(message) = self.take()? {
                return Ok(message);
            }
            self.wake.notified().await;
        }
    }

    /// Returns how many selectors there are then.
    pub fn amend(&mut self, amendment: &Amendment) -> usize {
        // A plan waits for the answer, so that is not held back.
        self.has_caught_up = false;
        let State { store, synced, subscribers, .. } = &mut *self.hub.lock();
        subscribers.get_mut(&self.id).map_or(0, |subscriber| {
            subscriber.amend(amendment, store, |kind| synced.contains_key(&kind));
            subscriber.selector_count()
        })
    }

    pub fn outdated(&self) -> Option<Outdated> {
        self.hub.lock().subscribers.get(&self.id)?.outdated
    }

    fn take(&mut self) -> Result<Option<Message>, Overflow> {
        let mut state = self.hub.lock();
        let backlog = state.subscribers.get_mut(&self.id).map(|subscriber| &mut subscriber.backlog);
        let backlog = backlog.filter(|backlog| !backlog.overflowed()).ok_or(Overflow)?;
        let message = backlog.take();
        self.has_caught_up = message.is_some() && backlog.is_empty();
        Ok(message)
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.hub.lock().subscribers.remove(&self.id);
    }
}
