//! Keeps a [`View`] equal to the stream, except where we have seen something newer at first hand.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use tailspan_proto::{Change, Object, ObjectKey};

use crate::{Snapshot, View};

/// The stream may never confirm a reply: the object can come and go between two lists.
const OVERLAY_LIFE: Duration = Duration::from_secs(60);

/// What the API server said of one object, in reply to a write or a direct read.
#[derive(Clone, Debug)]
pub struct Observation {
    pub key: ObjectKey,
    /// `None` if it is gone, or no longer of this kind.
    pub value: Option<Object>,
    /// Values with a lower resource version are older than this one.
    pub version: u128,
}

/// A change of meaning: never one of the resource version alone.
#[derive(Clone, Debug)]
pub struct Delta {
    pub key: ObjectKey,
    pub old: Option<Arc<Object>>,
    pub new: Option<Arc<Object>>,
    /// As in [`Change`], and empty for what did not come from the stream.
    pub traceparent: String,
    pub observed_micros: i64,
}

struct Overlay {
    /// What the stream says meanwhile.
    streamed: Option<Arc<Object>>,
    version: u128,
    since: Instant,
}

/// A snapshot on its way into a [`Mirror`]. Its objects are unpacked one by one, to keep memory low.
pub struct Swap {
    removals: std::vec::IntoIter<Delta>,
    changes: Box<dyn Iterator<Item = Change>>,
}

pub struct Mirror {
    prune: fn(&mut Object),
    view: View,
    overlays: HashMap<ObjectKey, Overlay>,
    /// Recent removals, as the stream can be faster than the reply to an earlier write.
    removed: HashMap<ObjectKey, (u128, Instant)>,
}

impl Mirror {
    /// Each object of the stream goes through `prune` first.
    pub fn new(prune: fn(&mut Object)) -> Self {
        Self { prune, view: View::default(), overlays: HashMap::new(), removed: HashMap::new() }
    }

    pub fn view(&self) -> &View {
        &self.view
    }

    /// Whether we know more of this object than the stream has said yet.
    pub fn is_ahead_of_stream(&self, key: &ObjectKey) -> bool {
        self.overlays.contains_key(key)
    }

    /// Plan nothing until [`Self::continue_swap`] has returned `None`.
    pub fn begin_swap(&mut self, snapshot: Snapshot) -> Swap {
        let removals = self.remove_absent(&snapshot).into_iter();
        Swap { removals, changes: Box::new(snapshot.into_changes()) }
    }

    pub fn continue_swap(&mut self, swap: &mut Swap, now: Instant) -> Option<Delta> {
        swap.removals.next().or_else(|| swap.changes.find_map(|change| self.apply(change, now)))
    }

    fn remove_absent(&mut self, snapshot: &Snapshot) -> Vec<Delta> {
        let mut deltas = Vec::new();
        let known = self.view.keys().chain(self.overlays.keys());
        for key in known.filter(|key| !snapshot.contains(key)).cloned().collect::<Vec<_>>() {
            match self.overlays.get_mut(&key) {
                Some(overlay) => overlay.streamed = None,
                None => deltas.extend(self.store(key, None)),
            }
        }
        deltas
    }

    pub fn apply(&mut self, change: Change, now: Instant) -> Option<Delta> {
        let mut object = change.object.filter(|object| object.value.is_some())?;
        (self.prune)(&mut object);
        let (key, version) = (object.key(), object.meta().version());
        let ends_ours =
            change.removed && self.view.peek(&key).is_some_and(|o| o.meta().uid == object.meta().uid);
        if change.removed {
            self.removed.insert(key.clone(), (version, now));
        }
        let value = (!change.removed).then(|| Arc::new(object));
        if let Some(overlay) = self.overlays.get_mut(&key)
            && version < overlay.version
            && !ends_ours
        {
            overlay.streamed = value;
            return None;
        }
        self.overlays.remove(&key);
        let delta = self.store(key, value)?;
        Some(Delta { traceparent: change.traceparent, observed_micros: change.observed_micros, ..delta })
    }

    pub fn observe(&mut self, observation: Observation, now: Instant) -> Option<Delta> {
        let Observation { key, value, version } = observation;
        let current = self.view.peek(&key);
        let known = [
            current.as_ref().map(|object| object.meta().version()),
            self.overlays.get(&key).map(|overlay| overlay.version),
            self.removed.get(&key).map(|(version, _)| *version),
        ];
        if known.into_iter().flatten().any(|known| known >= version) || (current.is_none() && value.is_none())
        {
            return None;
        }
        let streamed = self.overlays.remove(&key).map_or(current, |overlay| overlay.streamed);
        self.overlays.insert(key.clone(), Overlay { streamed, version, since: now });
        self.store(key, value.map(Arc::new))
    }

    /// Goes back to the stream's word for replies that it never confirmed.
    pub fn expire(&mut self, now: Instant) -> Vec<Delta> {
        self.removed.retain(|_, (_, since)| now < *since + OVERLAY_LIFE);
        let expired: Vec<_> =
            self.overlays.extract_if(|_, overlay| now >= overlay.since + OVERLAY_LIFE).collect();
        expired.into_iter().filter_map(|(key, overlay)| self.store(key, overlay.streamed)).collect()
    }

    fn store(&mut self, key: ObjectKey, mut new: Option<Arc<Object>>) -> Option<Delta> {
        let old = self.view.set(&key, new.as_deref());
        let same = match (&mut new, &old) {
            (Some(new), Some(old)) => Arc::make_mut(new).means_the_same(old),
            (new, old) => new.is_none() && old.is_none(),
        };
        (!same).then(|| Delta { key, old, new, traceparent: String::new(), observed_micros: 0 })
    }
}

#[cfg(test)]
mod tests {
    use tailspan_proto::{Backend, Kinded, Meta};

    use super::*;

    fn backend(version: u128, ip: &str) -> Object {
        let meta = Meta {
            name: "a".into(),
            uid: "u".into(),
            resource_version: version.to_string(),
            ..Meta::default()
        };
        Backend { meta: Some(meta), cluster_ip: ip.into(), ..Backend::default() }.into()
    }

    fn streamed(version: u128, ip: &str) -> Change {
        Change { object: Some(backend(version, ip)), ..Change::default() }
    }

    fn removal(version: u128) -> Change {
        Change { removed: true, ..streamed(version, "") }
    }

    fn reply(version: u128, ip: Option<&str>) -> Observation {
        Observation { key: backend(0, "").key(), value: ip.map(|ip| backend(version, ip)), version }
    }

    fn swap(mirror: &mut Mirror, changes: &[Change], now: Instant) -> Vec<Delta> {
        let mut snapshot = Snapshot::default();
        changes.iter().for_each(|change| snapshot.apply(change));
        let mut swap = mirror.begin_swap(snapshot);
        std::iter::from_fn(|| mirror.continue_swap(&mut swap, now)).collect()
    }

    fn seen(mirror: &Mirror) -> Option<(u128, &str)> {
        mirror
            .view()
            .get::<Backend>("", "a")
            .map(|backend| (backend.meta().version(), backend.cluster_ip.as_str()))
    }

    #[test]
    fn a_new_version_of_an_equal_value_is_stored_but_is_no_delta() {
        let (mut mirror, now) = (Mirror::new(|_| ()), Instant::now());
        assert!(mirror.apply(streamed(1, "x"), now).is_some());
        assert!(mirror.apply(streamed(2, "x"), now).is_none());
        assert_eq!(seen(&mirror), Some((2, "x")));
    }

    #[test]
    fn a_reply_hides_older_values_until_the_stream_catches_up() {
        let (mut mirror, now) = (Mirror::new(|_| ()), Instant::now());
        mirror.observe(reply(10, Some("written")), now);
        assert!(mirror.apply(streamed(9, "old"), now).is_none());
        assert!(swap(&mut mirror, &[], now).is_empty());
        assert_eq!(seen(&mirror), Some((10, "written")));

        assert!(mirror.apply(streamed(10, "written"), now).is_none());
        assert!(mirror.apply(streamed(11, "later"), now).is_some());
    }

    #[test]
    fn a_late_reply_neither_undoes_a_change_nor_revives_an_object() {
        let (mut mirror, now) = (Mirror::new(|_| ()), Instant::now());
        mirror.apply(streamed(5, "new"), now);
        assert!(mirror.observe(reply(4, Some("old")), now).is_none());
        mirror.apply(removal(7), now);
        assert!(mirror.observe(reply(6, Some("old")), now).is_none());
        assert_eq!(seen(&mirror), None);
    }

    #[test]
    fn what_we_deleted_stays_hidden_while_the_stream_lags() {
        let (mut mirror, now) = (Mirror::new(|_| ()), Instant::now());
        mirror.apply(streamed(5, "x"), now);
        assert!(mirror.observe(reply(6, None), now).is_some());
        assert!(swap(&mut mirror, &[streamed(5, "x")], now).is_empty());
        assert_eq!(seen(&mirror), None);
    }

    #[test]
    fn an_unconfirmed_reply_expires() {
        let (mut mirror, now) = (Mirror::new(|_| ()), Instant::now());
        mirror.observe(reply(10, Some("written")), now);
        assert!(mirror.expire(now + OVERLAY_LIFE / 2).is_empty());
        assert_eq!(mirror.expire(now + OVERLAY_LIFE).len(), 1);
        assert_eq!(seen(&mirror), None);
    }

    #[test]
    fn a_change_to_what_is_pruned_is_no_delta() {
        let mut mirror = Mirror::new(|object| *object = backend(object.meta().version(), "pruned"));
        let now = Instant::now();
        mirror.apply(streamed(1, "x"), now);
        assert!(swap(&mut mirror, &[streamed(2, "y")], now).is_empty());
        assert_eq!(seen(&mirror), Some((2, "pruned")));
    }

    #[test]
    fn a_snapshot_removes_what_it_lacks() {
        let (mut mirror, now) = (Mirror::new(|_| ()), Instant::now());
        mirror.apply(streamed(5, "x"), now);
        assert_eq!(swap(&mut mirror, &[], now).len(), 1);
        assert_eq!(seen(&mirror), None);
    }
}
