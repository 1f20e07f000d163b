//! The objects of a view, each in a numbered slot. Lists hold the numbers, so a new value changes none of them.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};

use hashbrown::HashTable;
use slab::Slab;
use tailspan_proto::{Kind, ObjectKey};

use crate::lazy_object::LazyObject;

/// The parts of an [`ObjectKey`], which a caller need not own.
pub(crate) type Name<'a> = (Kind, &'a str, &'a str);

pub(crate) fn name(key: &ObjectKey) -> Name<'_> {
    (key.kind, &key.namespace, &key.name)
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Objects {
    slots: Slab<LazyObject>,
    by_name: HashTable<usize>,
    hasher: RandomState,
    by_kind: BTreeMap<Kind, Listing>,
}

impl Objects {
    pub(crate) fn len(&self) -> usize {
        self.slots.len()
    }

    pub(crate) fn slot(&self, wanted: Name) -> Option<usize> {
        self.by_name
            .find(self.hasher.hash_one(wanted), |slot| name(self.slots[*slot].key()) == wanted)
            .copied()
    }

    pub(crate) fn at(&self, slot: usize) -> &LazyObject {
        &self.slots[slot]
    }

    pub(crate) fn get(&self, wanted: Name) -> Option<&LazyObject> {
        self.slot(wanted).map(|slot| self.at(slot))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &LazyObject> {
        self.by_kind.keys().flat_map(|kind| self.of_kind(*kind))
    }

    pub(crate) fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &LazyObject> {
        self.by_kind.get(&kind).into_iter().flat_map(|listing| &listing.0).map(|slot| self.at(*slot))
    }

    /// `held` is the slot that the object's key has now. Returns the one that it has then.
    pub(crate) fn put(&mut self, held: Option<usize>, object: LazyObject) -> usize {
        if let Some(slot) = held {
            self.slots[slot] = object;
            return slot;
        }
        let (kind, slot) = (object.key().kind, self.slots.insert(object));
        let hash = |slot: &usize| self.hasher.hash_one(name(self.slots[*slot].key()));
        self.by_name.insert_unique(hash(&slot), slot, hash);
        let mut listing = self.by_kind.remove(&kind).unwrap_or_default();
        listing.add(slot, self);
        self.by_kind.insert(kind, listing);
        slot
    }

    /// Take the slot out of every other listing first.
    pub(crate) fn remove(&mut self, slot: usize) {
        let (kind, hash) = (self.at(slot).key().kind, self.hasher.hash_one(name(self.at(slot).key())));
        let mut listing = self.by_kind.remove(&kind).unwrap_or_default();
        listing.remove(slot, self);
        self.by_kind.insert(kind, listing);
        self.by_name.find_entry(hash, |it| *it == slot).into_iter().for_each(|entry| _ = entry.remove());
        self.slots.remove(slot);
    }
}

/// Slots in order of their keys. It is a list, as most have a few objects and a tree would take room for eleven.
#[derive(Clone, Debug, Default)]
pub(crate) struct Listing(Vec<usize>);

impl Listing {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn of_kind<'a>(
        &'a self,
        kind: Kind,
        objects: &'a Objects,
    ) -> impl Iterator<Item = &'a LazyObject> {
        let first = self.0.partition_point(|slot| objects.at(*slot).key().kind < kind);
        self.0[first..]
            .iter()
            .map(|slot| objects.at(*slot))
            .take_while(move |object| object.key().kind == kind)
    }

    pub(crate) fn add(&mut self, slot: usize, objects: &Objects) {
        if let Err(place) = self.place(slot, objects) {
            self.0.insert(place, slot);
        }
    }

    pub(crate) fn remove(&mut self, slot: usize, objects: &Objects) {
        if let Ok(place) = self.place(slot, objects) {
            self.0.remove(place);
        }
    }

    fn place(&self, slot: usize, objects: &Objects) -> Result<usize, usize> {
        let key = objects.at(slot).key();
        self.0.binary_search_by(|listed| objects.at(*listed).key().cmp(key))
    }
}
