//! The latest value of every object, found by its key or by a selector.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use tailspan_proto::{Kind, ObjectKey};
use tailspan_stream::{Selector, Selectors};

use crate::stored::{Objects, Stored};

#[derive(Default)]
pub struct Store {
    objects: Objects,
    /// `None` sorts first, and is only for seeking.
    by_selector: BTreeSet<(Selector, Option<Arc<ObjectKey>>)>,
    /// How many objects each egress group has, by its [`Selector::known_group`].
    groups: HashMap<Selector, usize>,
}

/// An object's selectors before and after a change. `None` where it is absent.
pub type Transition<'a> = [Option<&'a Selectors>; 2];

impl Store {
    pub fn objects(&self) -> &Objects {
        &self.objects
    }

    /// The index and the backlogs share the key that is stored.
    pub fn share(&self, key: ObjectKey) -> Arc<ObjectKey> {
        self.objects.get_key_value(&key).map_or_else(|| Arc::new(key), |(stored, _)| stored.clone())
    }

    pub fn set(&mut self, key: Arc<ObjectKey>, change: Stored, [old, new]: Transition) {
        if old != new {
            for selector in old.into_iter().flat_map(Selectors::iter) {
                self.by_selector.remove(&(selector, Some(key.clone())));
            }
            self.by_selector
                .extend(new.into_iter().flat_map(Selectors::iter).map(|it| (it, Some(key.clone()))));
            let [left, joined] = [old, new].map(|selectors| selectors?.group);
            joined.into_iter().for_each(|group| *self.groups.entry(group).or_default() += 1);
            if let Some(group) = left
                && let Some(count) = self.groups.remove(&group).filter(|count| *count > 1)
            {
                self.groups.insert(group, count - 1);
            }
        }
        if change.removed {
            self.objects.remove(&key);
        } else {
            self.objects.insert(key, change);
        }
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = (&Arc<ObjectKey>, &Stored)> {
        let from_the_first = self.objects.range::<ObjectKey, _>(ObjectKey::new(kind, "", "")..);
        from_the_first.take_while(move |(key, _)| key.kind == kind)
    }

    /// The objects of `kinds` whose selection can depend on one of `selectors`, each with all of its own. `is_known`
    /// spares a look at the groups that [`Selector::unknown_groups`] does not reach.
    pub fn concerned_by(
        &self,
        selectors: &HashSet<Selector>,
        kinds: &[Kind],
        is_known: impl Fn(Selector) -> bool,
    ) -> impl Iterator<Item = (&Arc<ObjectKey>, &Stored, Selectors)> {
        let asks_for_unknown = selectors.contains(&Selector::unknown_groups());
        let groups = asks_for_unknown.then(|| self.groups.keys().filter(|group| !is_known(**group)));
        let listed = selectors.iter().chain(groups.into_iter().flatten()).flat_map(|&selector| {
            let entries =
                self.by_selector.range((selector, None)..).take_while(move |(it, _)| *it == selector);
            entries.filter_map(|(_, key)| self.objects.get_key_value(key.as_ref()?))
        });
        let whole = kinds.iter().filter(|kind| selectors.contains(&Selector::kind(**kind)));
        let found =
            listed.filter(|(key, _)| kinds.contains(&key.kind)).chain(whole.flat_map(|it| self.of_kind(*it)));
        let found = BTreeMap::from_iter(found).into_iter();
        found.filter_map(|(key, stored)| Some((key, stored, Selectors::of(&stored.change.unpack().object?))))
    }
}
