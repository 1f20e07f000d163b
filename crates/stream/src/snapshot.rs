//! All objects of all kinds, as they are collected. They stay encoded, or they would be a consumer's peak of memory.

use std::collections::{BTreeMap, BTreeSet};

use tailspan_proto::{Change, Changes, Encoded, ObjectKey};

#[derive(Debug, Default)]
pub struct Snapshot {
    objects: BTreeMap<ObjectKey, Encoded<Change>>,
    /// Namespaces that the watcher may not read. An object that the snapshot lacks there may well exist.
    pub unreadable: BTreeSet<String>,
    /// It has what the amendments up to this one have selected. `None` if it has every kind whole.
    pub amendment: Option<u64>,
}

impl Snapshot {
    /// A kind that is synced goes on changing while the others arrive.
    pub fn apply(&mut self, change: &Change) {
        let Some(object) = &change.object else { return };
        if change.removed {
            self.objects.remove(&object.key());
        } else {
            self.objects.insert(object.key(), Encoded::new(change));
        }
    }

    pub fn apply_all(&mut self, Changes { changes, selected, unselected, amendment }: Changes) {
        unselected.into_iter().for_each(|name| drop(self.objects.remove(&name.into())));
        selected.iter().chain(&changes).for_each(|change| self.apply(change));
        self.amendment = self.amendment.max((amendment > 0).then_some(amendment));
    }

    pub fn contains(&self, key: &ObjectKey) -> bool {
        self.objects.contains_key(key)
    }

    pub fn count(&self) -> usize {
        self.objects.len()
    }

    pub fn into_changes(self) -> impl Iterator<Item = Change> {
        self.objects.into_values().map(|change| change.unpack())
    }
}
