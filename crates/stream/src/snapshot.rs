//! All objects of all kinds, as they are collected. Unpacked together, they would be a consumer's peak of memory.

use std::collections::BTreeMap;

use tailspan_proto::{Change, ObjectKey, Packed};

#[derive(Debug, Default)]
pub struct Snapshot(BTreeMap<ObjectKey, Packed<Change>>);

impl Snapshot {
    /// A kind that is synced goes on changing while the others arrive.
    pub fn apply(&mut self, change: &Change) {
        let Some(object) = &change.object else { return };
        if change.removed {
            self.0.remove(&object.key());
        } else {
            self.0.insert(object.key(), Packed::new(change));
        }
    }

    pub fn contains(&self, key: &ObjectKey) -> bool {
        self.0.contains_key(key)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn into_changes(self) -> impl Iterator<Item = Change> {
        self.0.into_values().map(|change| change.unpack())
    }
}
