//! Turns the API server's revisions into a stream, as the watcher does. Each resource can lag on its own.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use kube::core::DynamicObject;
use serde::Deserialize;
use tailspan_normalize::{Resource, normalize};
use tailspan_proto::{Change, Changes, Kind, Meta, Object, ObjectKey};
use tailspan_stream::{Amendment, Selector, Selectors, Snapshot, Update};

use super::api_server::{NAMESPACE, Revision};

pub struct Watcher {
    /// The resources whose revisions are held back.
    pub lagging: BTreeSet<Resource>,
    kinds: &'static [Kind],
    selective: &'static [Kind],
    pending: Vec<Revision>,
    published: BTreeMap<ObjectKey, (Change, Selectors)>,
    selected: HashSet<Selector>,
    amendment: u64,
}

impl Watcher {
    pub fn new(kinds: &'static [Kind], selective: &'static [Kind]) -> Self {
        let (lagging, pending, published, selected) = Default::default();
        Self { lagging, kinds, selective, pending, published, selected, amendment: 0 }
    }

    fn sends(&self, key: &ObjectKey) -> bool {
        self.published.get(key).is_some_and(|(_, selectors)| {
            !self.selective.contains(&key.kind) || selectors.matches(|it| self.selected.contains(&it))
        })
    }

    /// Every object, whether or not it is selected.
    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.published.values().flat_map(|(change, _)| &change.object)
    }

    /// What a new subscription gets. It lags as the changes do.
    pub fn snapshot(&self) -> Update {
        let mut snapshot = Snapshot::default();
        snapshot.amendment = Some(self.amendment);
        self.published.iter().filter(|(key, _)| self.sends(key)).for_each(|(_, (it, _))| snapshot.apply(it));
        Update::Snapshot(snapshot)
    }

    /// A process's first amendment replaces what the one before it had selected.
    pub fn amend(&mut self, Amendment { number, added, removed }: Amendment) -> Changes {
        let had = Vec::from_iter(self.published.keys().map(|key| self.sends(key)));
        self.selected.retain(|selector| number > 1 && !removed.contains(selector));
        self.selected.extend(added);
        self.amendment = number;
        let mut batch = Changes { amendment: number, ..Changes::default() };
        for ((key, (change, _)), had) in self.published.iter().zip(had) {
            match (had, self.sends(key)) {
                (false, true) => batch.selected.push(change.clone()),
                (true, false) => batch.unselected.push(key.clone().into()),
                _ => {}
            }
        }
        batch
    }

    /// Takes new revisions, and returns a message for each change that is no longer held back.
    pub fn publish(&mut self, revisions: Vec<Revision>) -> anyhow::Result<Vec<Changes>> {
        self.pending.extend(revisions);
        let due: Vec<_> = self.pending.extract_if(.., |it| !self.lagging.contains(&it.place.0)).collect();
        let mut messages = Vec::new();
        for Revision { place: (resource, namespace, name), object, is_removed } in due {
            let object = DynamicObject::deserialize(&*object)?;
            let mut values = if is_removed { Vec::new() } else { normalize(resource, &object, NAMESPACE)? };
            for &kind in resource.kinds().iter().filter(|kind| self.kinds.contains(kind)) {
                let key = ObjectKey::new(kind, &namespace, &name);
                let had = self.sends(&key);
                let change = if let Some(value) = values.extract_if(.., |value| value.kind() == kind).next() {
                    let (selectors, change) =
                        (Selectors::of(&value), Change { object: Some(value), ..Change::default() });
                    self.published.insert(key.clone(), (change.clone(), selectors));
                    change
                } else {
                    self.published.remove(&key);
                    removal(key.clone(), &object)
                };
                if self.sends(&key) || (had && change.removed) {
                    messages.push(Changes { changes: vec![change], ..Changes::default() });
                } else if had {
                    messages.push(Changes { unselected: vec![key.into()], ..Changes::default() });
                }
            }
        }
        Ok(messages)
    }
}

fn removal(ObjectKey { kind, namespace, name }: ObjectKey, last: &DynamicObject) -> Change {
    let uid = last.metadata.uid.clone().unwrap_or_default();
    let resource_version = last.metadata.resource_version.clone().unwrap_or_default();
    let meta = Meta { namespace, name, uid, resource_version, ..Meta::default() };
    Change { object: Some(Object::bare(kind, meta)), removed: true, ..Change::default() }
}
