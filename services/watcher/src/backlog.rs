//! What one subscriber has yet to be sent: at most the latest value of each object.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use tailspan_proto::encoded_server::{Changes, Message};
use tailspan_proto::{ObjectKey, Synced};

use crate::stored::Stored;

/// A message takes changes until it is this long. The subscriber holds it unpacked, at five times the size.
const CHUNK_BYTES: usize = 32 * 1024;
/// Values are shared with the hub, so only removals make a backlog grow without bound.
pub const MAX_REMOVALS: usize = 50_000;
/// The room that a snapshot took is given back, down to this many changes.
const ROOM_AT_REST: usize = 256;

enum Item {
    Object(Arc<ObjectKey>),
    Synced(Synced),
    Acknowledgement(u64),
}

/// What a subscriber is to be told of one object.
pub enum Pending {
    Changed(Stored),
    /// An amendment has selected it.
    Selected(Stored),
    /// An amendment has ceased to select it.
    Released,
    /// It has changed so that it is no longer selected.
    Left,
}

impl Pending {
    /// Whether only a subscriber's slowness limits how many of these pile up.
    fn counts_as_removal(&self) -> bool {
        matches!(self, Self::Left | Self::Changed(Stored { removed: true, .. }))
    }
}

#[derive(Default)]
pub struct Backlog {
    order: VecDeque<Item>,
    latest: HashMap<Arc<ObjectKey>, Pending>,
    removals: usize,
    overflowed: bool,
}

impl Backlog {
    pub fn push(&mut self, key: &Arc<ObjectKey>, pending: Pending) {
        if self.overflowed {
            return;
        }
        self.removals += usize::from(pending.counts_as_removal());
        match self.latest.entry(key.clone()) {
            Entry::Occupied(mut entry) => {
                self.removals -= usize::from(entry.get().counts_as_removal());
                entry.insert(match (entry.get(), pending) {
                    // As a change, an old object would pass for a new one.
                    (Pending::Selected(_), Pending::Changed(it)) if !it.removed => Pending::Selected(it),
                    (_, pending) => pending,
                });
            }
            Entry::Vacant(entry) => {
                entry.insert(pending);
                self.order.push_back(Item::Object(key.clone()));
            }
        }
        if self.removals > MAX_REMOVALS {
            *self = Self { overflowed: true, ..Self::default() };
        }
    }

    pub fn mark_synced(&mut self, marker: Synced) {
        if !self.overflowed {
            self.order.push_back(Item::Synced(marker));
        }
    }

    /// Follows all that is in the backlog now.
    pub fn acknowledge(&mut self, amendment: u64) {
        self.order.pop_back_if(|last| matches!(last, Item::Acknowledgement(_)));
        if !self.overflowed {
            self.order.push_back(Item::Acknowledgement(amendment));
        }
    }

    /// The subscriber fell too far behind, and must start again from a snapshot.
    pub fn overflowed(&self) -> bool {
        self.overflowed
    }

    pub fn is_empty(&self) -> bool {
        self.order.is_empty()
    }

    pub fn take(&mut self) -> Option<Message> {
        if self.is_empty() {
            self.order.shrink_to(ROOM_AT_REST);
            self.latest.shrink_to(ROOM_AT_REST);
        }
        if let Some(Item::Synced(marker)) = self.order.pop_front_if(|item| matches!(item, Item::Synced(_))) {
            return Some(Message::Synced(marker));
        }
        let (mut batch, mut bytes) = (Changes::default(), 0);
        while bytes < CHUNK_BYTES {
            match self.order.pop_front_if(|item| !matches!(item, Item::Synced(_))) {
                Some(Item::Object(key)) => bytes += self.add_to(&mut batch, &key),
                Some(Item::Acknowledgement(amendment)) => batch.amendment = amendment,
                Some(Item::Synced(_)) | None => break,
            }
        }
        (batch != Changes::default()).then_some(Message::Changes(batch))
    }

    /// Returns about how many bytes that adds.
    fn add_to(&mut self, batch: &mut Changes, key: &ObjectKey) -> usize {
        let Some(pending) = self.latest.remove(key) else { return 0 };
        self.removals -= usize::from(pending.counts_as_removal());
        let (list, stored) = match pending {
            Pending::Changed(stored) => (&mut batch.changes, stored),
            Pending::Selected(stored) => (&mut batch.selected, stored),
            Pending::Released | Pending::Left => {
                batch.unselected.push(key.clone().into());
                return key.namespace.len() + key.name.len();
            }
        };
        list.push(stored.change.bytes().to_vec());
        stored.change.bytes().len()
    }
}

#[cfg(test)]
mod tests {
    use tailspan_proto::{Backend, Change, Meta, Object};

    use super::*;

    fn push(backlog: &mut Backlog, name: &str, value: &str, removed: bool) {
        let meta = Some(Meta { name: name.into(), ..Meta::default() });
        let object = Object::from(Backend { meta, cluster_ip: value.into(), ..Backend::default() });
        backlog.push(
            &Arc::new(object.key()),
            Pending::Changed(Stored::new(&Change { object: Some(object), removed, ..Change::default() })),
        );
    }

    fn drain(backlog: &mut Backlog) -> Vec<Message> {
        std::iter::from_fn(|| backlog.take()).collect()
    }

    #[test]
    fn a_slow_subscriber_gets_only_the_latest_value() {
        let (mut slow, mut fresh) = (Backlog::default(), Backlog::default());
        (0..=1000).for_each(|value| push(&mut slow, "a", &value.to_string(), value % 2 == 1));
        push(&mut fresh, "a", "1000", false);
        assert_eq!(drain(&mut slow), drain(&mut fresh));
    }

    #[test]
    fn a_snapshot_comes_in_chunks_and_then_its_marker() {
        let mut backlog = Backlog::default();
        (0..100).for_each(|name| push(&mut backlog, &name.to_string(), &"x".repeat(1_200), false));
        backlog.mark_synced(Synced::default());

        let mut messages = drain(&mut backlog);
        assert!(matches!(messages.pop(), Some(Message::Synced(_))));
        let sizes: Vec<_> = messages
            .iter()
            .map(|m| if let Message::Changes(batch) = m { batch.changes.len() } else { 0 })
            .collect();
        assert_eq!(sizes, [27, 27, 27, 19]);
    }

    #[test]
    fn endless_churn_frees_the_backlog_instead_of_growing_it() {
        let mut backlog = Backlog::default();
        (0..=MAX_REMOVALS).for_each(|name| push(&mut backlog, &name.to_string(), "", true));
        assert!(backlog.overflowed());
        backlog.mark_synced(Synced::default());
        assert!(backlog.take().is_none());
    }
}
