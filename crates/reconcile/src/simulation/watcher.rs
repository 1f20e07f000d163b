//! Turns the API server's revisions into a stream, as the watcher does. Each resource can lag on its own.

use std::collections::{BTreeMap, BTreeSet};

use kube::core::DynamicObject;
use serde::Deserialize;
use tailspan_normalize::{Resource, normalize};
use tailspan_proto::{Change, Kind, Meta, Object, ObjectKey};
use tailspan_stream::{Snapshot, Update};

use super::api_server::{NAMESPACE, Revision};

pub struct Watcher {
    /// The resources whose revisions are held back.
    pub lagging: BTreeSet<Resource>,
    kinds: &'static [Kind],
    pending: Vec<Revision>,
    published: BTreeMap<ObjectKey, Change>,
}

impl Watcher {
    pub fn new(kinds: &'static [Kind]) -> Self {
        Self { lagging: BTreeSet::new(), kinds, pending: Vec::new(), published: BTreeMap::new() }
    }

    /// What a new subscriber gets. It lags as the changes do.
    pub fn snapshot(&self) -> Update {
        let mut snapshot = Snapshot::default();
        self.published.values().for_each(|change| snapshot.apply(change));
        Update::Snapshot(snapshot)
    }

    /// Takes new revisions, and returns the changes that are no longer held back.
    pub fn publish(&mut self, revisions: Vec<Revision>) -> anyhow::Result<Vec<Change>> {
        self.pending.extend(revisions);
        let due: Vec<_> = self.pending.extract_if(.., |it| !self.lagging.contains(&it.place.0)).collect();
        let mut changes = Vec::new();
        for Revision { place: (resource, namespace, name), object, is_removed } in due {
            let object = DynamicObject::deserialize(&*object)?;
            let mut values = if is_removed { Vec::new() } else { normalize(resource, &object, NAMESPACE)? };
            for &kind in resource.kinds().iter().filter(|kind| self.kinds.contains(kind)) {
                let key = ObjectKey::new(kind, &namespace, &name);
                if let Some(value) = values.extract_if(.., |value| value.kind() == kind).next() {
                    let change = Change { object: Some(value), ..Change::default() };
                    self.published.insert(key, change.clone());
                    changes.push(change);
                } else if self.published.remove(&key).is_some() {
                    changes.push(removal(key, &object));
                }
            }
        }
        Ok(changes)
    }
}

fn removal(ObjectKey { kind, namespace, name }: ObjectKey, last: &DynamicObject) -> Change {
    let uid = last.metadata.uid.clone().unwrap_or_default();
    let resource_version = last.metadata.resource_version.clone().unwrap_or_default();
    let meta = Meta { namespace, name, uid, resource_version, ..Meta::default() };
    Change { object: Some(Object::bare(kind, meta)), removed: true, ..Change::default() }
}
