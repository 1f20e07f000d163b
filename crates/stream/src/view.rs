//! The cluster as one consumer sees it. Every listing is in order of namespace and name.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use tailspan_proto::{Kind, Kinded, Object, ObjectKey};

use crate::index::{IndexKey, index_keys};
use crate::lazy_object::LazyObject;
use crate::selection::Selection;

#[derive(Clone, Debug, Default)]
pub struct View {
    objects: BTreeSet<LazyObject>,
    /// Sorted lists, as most indexes have a few objects and a tree would take room for eleven.
    by_index: HashMap<IndexKey, Vec<LazyObject>>,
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
        T::from_object(self.object(&ObjectKey::new(T::KIND, namespace, name))?)
    }

    pub fn all<T: Kinded>(&self) -> impl Iterator<Item = &T> {
        of_kind(self.objects.range::<ObjectKey, _>(ObjectKey::new(T::KIND, "", "")..))
    }

    /// Leaves the objects encoded.
    pub fn peek_all(&self, kind: Kind) -> impl Iterator<Item = Arc<Object>> {
        let from_the_first = self.objects.range::<ObjectKey, _>(ObjectKey::new(kind, "", "")..);
        from_the_first.take_while(move |object| object.key().kind == kind).map(LazyObject::peek)
    }

    pub fn by<T: Kinded>(&self, index: IndexKey) -> impl Iterator<Item = &T> {
        of_kind(self.listed(T::KIND, index))
    }

    pub fn objects_by(&self, kind: Kind, index: IndexKey) -> impl Iterator<Item = &Arc<Object>> {
        self.listed(kind, index).map(LazyObject::read)
    }

    /// Leaves the objects encoded, for a rare read of large ones.
    pub fn peek_by(&self, kind: Kind, index: IndexKey) -> impl Iterator<Item = Arc<Object>> {
        self.listed(kind, index).map(LazyObject::peek)
    }

    fn listed(&self, kind: Kind, index: IndexKey) -> impl Iterator<Item = &LazyObject> {
        let listed = self.by_index.get(&index).map_or(&[][..], Vec::as_slice);
        let first = listed.partition_point(|object| object.key().kind < kind);
        listed[first..].iter().take_while(move |object| object.key().kind == kind)
    }

    pub fn object(&self, key: &ObjectKey) -> Option<&Arc<Object>> {
        self.objects.get(key).map(LazyObject::read)
    }

    pub fn contains(&self, key: &ObjectKey) -> bool {
        self.objects.contains(key)
    }

    pub fn keys(&self) -> impl Iterator<Item = &ObjectKey> {
        self.objects.iter().map(LazyObject::key)
    }

    /// Reads an object for the view's own upkeep, and so leaves it encoded.
    pub(crate) fn peek(&self, key: &ObjectKey) -> Option<Arc<Object>> {
        self.objects.get(key).map(LazyObject::peek)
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
        let was_read = self.objects.get(key).is_some_and(LazyObject::was_read);
        let dictionary = self.dictionaries.entry(key.kind).or_default();
        let new = value.map(|object| LazyObject::new(key, object, was_read, dictionary));
        let old = match &new {
            Some(object) => self.objects.replace(object.clone()),
            None => self.objects.take(key),
        };
        let old = old.as_ref().map(LazyObject::peek);
        let [before, after] =
            [old.as_deref(), value].map(|object| object.map(index_keys).unwrap_or_default());
        let stays: Vec<_> = after.iter().map(|index| before.contains(index)).collect();
        let left: Vec<_> = before.into_iter().filter(|index| !after.contains(index)).collect();
        left.iter().for_each(|index| self.set_in_index(index, key, None));
        after.iter().for_each(|index| self.set_in_index(index, key, new.clone()));
        (old, after.into_iter().zip(stays).chain(left.into_iter().map(|index| (index, false))).collect())
    }

    fn set_in_index(&mut self, index: &IndexKey, key: &ObjectKey, object: Option<LazyObject>) {
        let Some(listed) = self.by_index.get_mut(index) else {
            return self.by_index.extend(object.map(|object| (index.clone(), vec![object])));
        };
        let place = listed.binary_search_by(|listed| listed.key().cmp(key));
        listed.splice(place.map_or_else(|free| free..free, |taken| taken..taken + 1), object);
        if listed.is_empty() {
            self.by_index.remove(index);
        }
    }
}

/// The leading objects that are of kind `T`.
fn of_kind<'a, T: Kinded + 'a>(sorted: impl Iterator<Item = &'a LazyObject>) -> impl Iterator<Item = &'a T> {
    sorted
        .take_while(|object| object.key().kind == T::KIND)
        .filter_map(|object| T::from_object(object.read()))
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
