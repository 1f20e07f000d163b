//! Keeps a [`View`] equal to the stream, except where we have seen something newer at first hand.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tailspan_proto::{Object, ObjectKey};
use tokio::time::Instant;

use crate::index::IndexKey;
use crate::selection::Selection;
use crate::selector::Selectors;
use crate::snapshot::Snapshot;
use crate::view::View;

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
    /// Each index that had or has the object, with whether both are so.
    pub indexes: Vec<(IndexKey, bool)>,
}

struct Overlay {
    /// What the stream says meanwhile.
    streamed: Option<Arc<Object>>,
    /// The stream had shown the object before the first reply, so a snapshot that lacks it means that it has gone.
    was_streamed: bool,
    version: u128,
    since: Instant,
}

#[derive(Default)]
pub struct Mirror {
    view: View,
    overlays: HashMap<ObjectKey, Overlay>,
    /// Recent removals, as the stream can be faster than the reply to an earlier write.
    removed: HashMap<ObjectKey, (u128, Instant)>,
}

impl Mirror {
    pub fn view(&self) -> &View {
        &self.view
    }

    pub fn selection_mut(&mut self) -> &mut Selection {
        &mut self.view.selection
    }

    /// Whether we know more of this object than the stream has said yet, and is going to.
    pub fn is_ahead_of_stream(&self, key: &ObjectKey) -> bool {
        self.overlays.contains_key(key) && self.view.follows(key)
    }

    /// Reads the view as it would be without some of its objects.
    pub fn without<T>(&mut self, hidden: &[ObjectKey], read: impl FnOnce(&View) -> T) -> T {
        let taken: Vec<_> = hidden.iter().filter_map(|key| Some((key, self.view.set(key, None)?))).collect();
        let output = read(&self.view);
        taken.into_iter().for_each(|(key, object)| drop(self.view.set(key, Some(&object))));
        output
    }

    /// The first half of taking a snapshot in. Plan nothing until its objects have been applied too.
    pub fn remove_absent(&mut self, snapshot: &Snapshot) -> Vec<Delta> {
        let mut deltas = Vec::new();
        let known = self.view.keys().chain(self.overlays.keys());
        for key in known.filter(|key| !snapshot.contains(key)).cloned().collect::<Vec<_>>() {
            match self.overlays.get_mut(&key) {
                Some(overlay) if !overlay.was_streamed || !self.view.contains(&key) => {
                    overlay.streamed = None
                }
                _ => deltas.extend(self.unselect(key)),
            }
        }
        deltas
    }

    /// Drops an object of which the stream will say no more, whether or not it exists.
    pub fn unselect(&mut self, key: ObjectKey) -> Option<Delta> {
        self.overlays.remove(&key);
        self.view.unselected.remove(&key);
        self.store(key, None)
    }

    /// Takes in a change from the stream.
    pub fn apply(&mut self, object: Object, removed: bool) -> Option<Delta> {
        // An object without a value is of a kind from a later release.
        object.value.as_ref()?;
        let (key, version) = (object.key(), object.meta().version());
        self.view.unselected.remove(&key);
        let ends_ours = removed && self.view.peek(&key).is_some_and(|o| o.meta().uid == object.meta().uid);
        if removed {
            self.removed.insert(key.clone(), (version, Instant::now()));
        }
        let value = (!removed).then(|| Arc::new(object));
        if let Some(overlay) = self.overlays.get_mut(&key)
            && version < overlay.version
            && !ends_ours
        {
            overlay.streamed = value;
            return None;
        }
        self.overlays.remove(&key);
        self.store(key, value)
    }

    /// Takes in a reply from the API server, unless the view already has something newer.
    pub fn observe(&mut self, observation: Observation) -> Option<Delta> {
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
        let earlier = self.overlays.remove(&key).map(|overlay| (overlay.was_streamed, overlay.streamed));
        let (was_streamed, streamed) = earlier.unwrap_or((current.is_some(), current));
        if streamed.is_none() && value.as_ref().is_some_and(|object| !self.is_selected(object)) {
            self.view.unselected.insert(key.clone());
        }
        self.overlays.insert(key.clone(), Overlay { streamed, was_streamed, version, since: Instant::now() });
        self.store(key, value.map(Arc::new))
    }

    fn is_selected(&self, object: &Object) -> bool {
        let selection = self.view.selection();
        selection.has_whole(object.kind())
            || Selectors::of(object).matches(|it| selection.is_acknowledged(it))
    }

    /// Goes back to the stream's word for replies that it never confirmed.
    pub fn expire(&mut self) -> Vec<Delta> {
        let now = Instant::now();
        self.removed.retain(|_, (_, since)| now < *since + OVERLAY_LIFE);
        let expired: Vec<_> =
            self.overlays.extract_if(|_, overlay| now >= overlay.since + OVERLAY_LIFE).collect();
        expired.iter().for_each(|(key, _)| _ = self.view.unselected.remove(key));
        expired.into_iter().filter_map(|(key, overlay)| self.store(key, overlay.streamed)).collect()
    }

    fn store(&mut self, key: ObjectKey, mut new: Option<Arc<Object>>) -> Option<Delta> {
        let (old, indexes) = self.view.replace(&key, new.as_deref());
        let same = match (&mut new, &old) {
            (Some(new), Some(old)) => Arc::make_mut(new).means_the_same(old),
            (new, old) => new.is_none() && old.is_none(),
        };
        (!same).then_some(Delta { key, old, new, indexes })
    }
}

#[cfg(test)]
mod tests {
    use tailspan_proto::{Backend, Change, Kinded, Meta};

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

    fn apply(mirror: &mut Mirror, change: Change) -> Option<Delta> {
        mirror.apply(change.object.unwrap(), change.removed)
    }

    fn swap(mirror: &mut Mirror, changes: &[Change]) -> Vec<Delta> {
        let mut snapshot = Snapshot::default();
        changes.iter().for_each(|change| snapshot.apply(change));
        let mut deltas = mirror.remove_absent(&snapshot);
        deltas.extend(snapshot.into_changes().filter_map(|change| apply(mirror, change)));
        deltas
    }

    fn seen(mirror: &Mirror) -> Option<(u128, &str)> {
        mirror
            .view()
            .get::<Backend>("", "a")
            .map(|backend| (backend.meta().version(), backend.cluster_ip.as_str()))
    }

    #[test]
    fn a_new_version_of_an_equal_value_is_stored_but_is_no_delta() {
        let mut mirror = Mirror::default();
        assert!(apply(&mut mirror, streamed(1, "x")).is_some());
        assert!(apply(&mut mirror, streamed(2, "x")).is_none());
        assert_eq!(seen(&mirror), Some((2, "x")));
    }

    #[test]
    fn a_reply_hides_older_values_until_the_stream_catches_up() {
        let mut mirror = Mirror::default();
        mirror.observe(reply(10, Some("written")));
        assert!(apply(&mut mirror, streamed(9, "old")).is_none());
        assert!(swap(&mut mirror, &[]).is_empty());
        assert_eq!(seen(&mirror), Some((10, "written")));

        assert!(apply(&mut mirror, streamed(10, "written")).is_none());
        assert!(apply(&mut mirror, streamed(11, "later")).is_some());
    }

    #[test]
    fn a_late_reply_neither_undoes_a_change_nor_revives_an_object() {
        let mut mirror = Mirror::default();
        apply(&mut mirror, streamed(5, "new"));
        assert!(mirror.observe(reply(4, Some("old"))).is_none());
        apply(&mut mirror, removal(7));
        assert!(mirror.observe(reply(6, Some("old"))).is_none());
        assert_eq!(seen(&mirror), None);
    }

    #[test]
    fn what_we_deleted_stays_hidden_while_the_stream_lags() {
        let mut mirror = Mirror::default();
        apply(&mut mirror, streamed(5, "x"));
        assert!(mirror.observe(reply(6, None)).is_some());
        assert!(swap(&mut mirror, &[streamed(5, "x")]).is_empty());
        assert_eq!(seen(&mirror), None);
    }

    #[tokio::test(start_paused = true)]
    async fn an_unconfirmed_reply_expires() {
        let mut mirror = Mirror::default();
        mirror.observe(reply(10, Some("written")));
        tokio::time::advance(OVERLAY_LIFE / 2).await;
        assert!(mirror.expire().is_empty());
        tokio::time::advance(OVERLAY_LIFE / 2).await;
        assert_eq!(mirror.expire().len(), 1);
        assert_eq!(seen(&mirror), None);
    }

    #[test]
    fn a_reply_to_a_patch_does_not_keep_an_object_that_a_snapshot_lacks() {
        let mut mirror = Mirror::default();
        apply(&mut mirror, streamed(5, "x"));
        mirror.observe(reply(6, Some("patched")));
        mirror.observe(reply(7, Some("patched again")));
        assert_eq!(swap(&mut mirror, &[]).len(), 1);
        assert_eq!(seen(&mirror), None);
    }

    #[test]
    fn the_stream_is_not_waited_for_where_it_sends_nothing() {
        let (mut mirror, key) = (Mirror::default(), backend(0, "").key());
        *mirror.selection_mut() = Selection::new(&[Backend::KIND]);
        mirror.observe(reply(10, Some("read")));
        assert!(!mirror.view().follows(&key) && !mirror.is_ahead_of_stream(&key));
        apply(&mut mirror, streamed(9, "selected"));
        assert!(mirror.view().follows(&key) && mirror.is_ahead_of_stream(&key));
    }

    #[test]
    fn a_snapshot_removes_what_it_lacks() {
        let mut mirror = Mirror::default();
        apply(&mut mirror, streamed(5, "x"));
        assert_eq!(swap(&mut mirror, &[]).len(), 1);
        assert_eq!(seen(&mirror), None);
    }
}
