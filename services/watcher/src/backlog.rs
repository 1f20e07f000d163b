//! What one subscriber has yet to be sent: at most the latest value of each object.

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
}

#[derive(Default)]
pub struct Backlog {
    order: VecDeque<Item>,
    latest: HashMap<Arc<ObjectKey>, Stored>,
    removals: usize,
    overflowed: bool,
}

impl Backlog {
    pub fn push(&mut self, key: &Arc<ObjectKey>, change: &Stored) {
        if self.overflowed {
            return;
        }
        self.removals += usize::from(change.removed);
        match self.latest.insert(key.clone(), change.clone()) {
            Some(replaced) => self.removals -= usize::from(replaced.removed),
            None => self.order.push_back(Item::Object(key.clone())),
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
        let mut changes = Vec::new();
        let mut bytes = 0;
        while bytes < CHUNK_BYTES {
            match self.order.pop_front_if(|item| changes.is_empty() || matches!(item, Item::Object(_))) {
                Some(Item::Synced(marker)) => return Some(Message::Synced(marker)),
                Some(Item::Object(key)) => {
                    let Some(Stored { change, removed, .. }) = self.latest.remove(&key) else { continue };
                    self.removals -= usize::from(removed);
                    bytes += change.bytes().len();
                    changes.push(change.bytes().to_vec());
                }
                None => break,
            }
        }
        (!changes.is_empty()).then_some(Message::Changes(Changes { changes }))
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
            &Stored::new(&Change { object: Some(object), removed, ..Change::default() }),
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
