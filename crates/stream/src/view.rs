//! The cluster as one consumer sees it. Every listing is in order of namespace and name.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tailspan_proto::{Kind, Kinded, Object, ObjectKey};

use crate::index::{IndexKey, index_keys};
use crate::lazy_object::LazyObject;
use crate::objects::{Listing, Objects, name};
use crate::selection::Selection;

#[derive(Clone, Debug, Default)]
pub struct View {
    objects: Objects,
    by_index: HashMap<IndexKey, Listing>,
    dictionaries: HashMap<Kind, Arc<[u8]>>,
    pub(crate) selection: Selection,
    /// Objects that only the API server's replies have shown, and that no selector matches.
    pub(crate) unselected: HashSet<ObjectKey>,
}

impl View {
    /// An object that the view lacks is absent only where this covers it.
    pub fn selection(&self) -> &Selection {
        &self.selection
    }

    /// For an object in the view: whether the stream will say when it changes.
    pub fn follows(&self, key: &ObjectKey) -> bool {
        !self.unselected.contains(key)
    }

    pub fn count(&self) -> usize {
        self.objects.len()
    }

    pub fn get<T: Kinded>(&self, namespace: &str, name: &str) -> Option<&T> {
        T::from_object(self.objects.get((T::KIND, namespace, name))?.read())
    }

    pub fn all<T: Kinded>(&self) -> impl Iterator<Item = &T> {
        read(self.objects.of_kind(T::KIND))
    }

    /// Leaves the objects encoded.
    pub fn peek_all(&self, kind: Kind) -> impl Iterator<Item = Arc<Object>> {
        self.objects.of_kind(kind).map(LazyObject::peek)
    }

    pub fn by<T: Kinded>(&self, index: IndexKey) -> impl Iterator<Item = &T> {
        read(self.listed(T::KIND, index))
    }

    pub fn objects_by(&self, kind: Kind, index: IndexKey) -> impl Iterator<Item = &Arc<Object>> {
        self.listed(kind, index).map(LazyObject::read)
    }

    /// Leaves the objects encoded, for a rare read of large ones.
    pub fn peek_by(&self, kind: Kind, index: IndexKey) -> impl Iterator<Item = Arc<Object>> {
        self.listed(kind, index).map(LazyObject::peek)
    }

    fn listed(&self, kind: Kind, index: IndexKey) -> impl Iterator<Item = &LazyObject> {
        self.by_index.get(&index).into_iter().flat_map(move |listing| listing.of_kind(kind, &self.objects))
    }

    pub fn object(&self, key: &ObjectKey) -> Option<&Arc<Object>> {
        self.objects.get(name(key)).map(LazyObject::read)
    }

    pub fn contains(&self, key: &ObjectKey) -> bool {
        self.objects.slot(name(key)).is_some()
    }

    pub fn keys(&self) -> impl Iterator<Item = &ObjectKey> {
        self.objects.iter().map(LazyObject::key)
    }

    /// Reads an object for the view's own upkeep, and so leaves it encoded.
    pub(crate) fn peek(&self, key: &ObjectKey) -> Option<Arc<Object>> {
        self.objects.get(name(key)).map(LazyObject::peek)
    }

    /// Stores or removes an object, and returns the one that was there.
    pub fn set(&mut self, key: &ObjectKey, value: Option<&Object>) -> Option<Arc<Object>> {
        self.replace(key, value).0
    }

    /// As [`Self::set`]. Also returns each index that had or has the object, with whether both are so.
    pub(crate) fn replace(
        &mut self,
        key: &ObjectKey,
        value: Option<&Object>,
    ) -> (Option<Arc<Object>>, Vec<(IndexKey, bool)>) {
        let held = self.objects.slot(name(key));
        let was_read = held.is_some_and(|slot| self.objects.at(slot).was_read());
        let old = held.map(|slot| self.objects.at(slot).peek());
        // The stream repeats what each of our writes was answered with.
        if old.as_deref() == value {
            return (old, value.into_iter().flat_map(index_keys).map(|index| (index, true)).collect());
        }
        let [before, after] =
            [old.as_deref(), value].map(|object| object.map(index_keys).unwrap_or_default());
        let stays: Vec<_> = after.iter().map(|index| before.contains(index)).collect();
        let left: Vec<_> = before.into_iter().filter(|index| !after.contains(index)).collect();
        held.into_iter().for_each(|slot| left.iter().for_each(|index| self.unlist(index, slot)));

        let dictionary = self.dictionaries.entry(key.kind).or_default();
        match value.map(|object| LazyObject::new(key, object, was_read, dictionary)) {
            Some(new) => {
                let slot = self.objects.put(held, new);
                for (index, _) in after.iter().zip(&stays).filter(|(_, stays)| !**stays) {
                    self.by_index.entry(index.clone()).or_default().add(slot, &self.objects);
                }
            }
            None => held.into_iter().for_each(|slot| self.objects.remove(slot)),
        }
        (old, after.into_iter().zip(stays).chain(left.into_iter().map(|index| (index, false))).collect())
    }

    fn unlist(&mut self, index: &IndexKey, slot: usize) {
        let Some(listing) = self.by_index.get_mut(index) else { return };
        listing.remove(slot, &self.objects);
        if listing.is_empty() {
            self.by_index.remove(index);
        }
    }
}

fn read<'a, T: Kinded + 'a>(objects: impl Iterator<Item = &'a LazyObject>) -> impl Iterator<Item = &'a T> {
    objects.filter_map(|object| T::from_object(object.read()))
}

impl FromIterator<Object> for View {
    fn from_iter<I: IntoIterator<Item = Object>>(objects: I) -> Self {
        let mut view = Self::default();
        for object in objects {
            view.set(&object.key(), Some(&object));
        }
        view
    }
}

#[cfg(test)]
mod tests {
    use tailspan_proto::{Claim, Meta, Node};

    use super::*;

    fn claim(name: &str, group: &str, former_group: &str) -> Object {
        let meta = Some(Meta { name: name.into(), ..Meta::default() });
        Claim { meta, proxy_group: group.into(), former_group: former_group.into(), ..Claim::default() }
            .into()
    }

    fn put(view: &mut View, object: Object) {
        view.set(&object.key(), Some(&object));
    }

    fn served_by<'a>(view: &'a View, group: &str) -> Vec<(&'a str, &'a str)> {
        let claims = view.by::<Claim>(IndexKey::ServingGroup(group.into()));
        claims.map(|claim| (claim.meta().name.as_str(), claim.proxy_group.as_str())).collect()
    }

    #[test]
    fn an_index_lists_the_present_values_in_order() {
        let mut view = View::from_iter([claim("c", "x", ""), claim("a", "x", "x"), claim("b", "x", "")]);
        assert_eq!(served_by(&view, "x"), [("a", "x"), ("b", "x"), ("c", "x")]);

        put(&mut view, claim("b", "y", "x"));
        put(&mut view, claim("c", "y", ""));
        view.set(&claim("a", "", "").key(), None);
        assert_eq!(served_by(&view, "x"), [("b", "y")]);
        assert_eq!(served_by(&view, "y"), [("b", "y"), ("c", "y")]);

        put(&mut view, claim("b", "y", ""));
        assert_eq!(view.by_index.len(), 1);
    }

    #[test]
    fn only_what_was_read_is_decoded() {
        let mut view = View::from_iter([claim("read", "x", ""), claim("unread", "y", "")]);
        assert_eq!(view.all::<Node>().count() + served_by(&view, "x").len(), 1);
        for name in ["read", "unread"] {
            put(&mut view, claim(name, "z", ""));
            assert_eq!(view.peek(&claim(name, "", "").key()).as_deref(), Some(&claim(name, "z", "")));
        }
        let decoded = view.objects.iter().filter(|it| it.was_read());
        assert_eq!(decoded.map(|it| &it.key().name).collect::<Vec<_>>(), ["read"]);
    }
}
