//! The cluster as one consumer sees it. Every listing is in order of namespace and name.

use std::{
    collections::{BTreeSet, HashMap, hash_map::Entry},
    sync::Arc,
};

use tailspan_proto::{Kind, Kinded, Object, ObjectKey};

use crate::{IndexKey, held::Held, index_keys};

#[derive(Clone, Debug, Default)]
pub struct View {
    objects: BTreeSet<Held>,
    /// Sorted lists, as most index_keys have one object and a tree would take room for eleven.
    by_index: HashMap<(Kind, IndexKey), Vec<Held>>,
}

impl View {
    pub fn get<T: Kinded>(&self, namespace: &str, name: &str) -> Option<&T> {
        T::from_object(self.object(&ObjectKey::new(T::KIND, namespace, name))?)
    }

    pub fn all<T: Kinded>(&self) -> impl Iterator<Item = &T> {
        let from_the_first = self.objects.range::<ObjectKey, _>(ObjectKey::new(T::KIND, "", "")..);
        let of_the_kind = from_the_first.take_while(|held| held.key().kind == T::KIND);
        of_the_kind.filter_map(|held| T::from_object(held.read()))
    }

    pub fn by<T: Kinded>(&self, term: IndexKey) -> impl Iterator<Item = &T> {
        let listed = self.by_index.get(&(T::KIND, term)).into_iter().flatten();
        listed.filter_map(|held| T::from_object(held.read()))
    }

    pub fn object(&self, key: &ObjectKey) -> Option<&Arc<Object>> {
        self.objects.get(key).map(Held::read)
    }

    pub fn contains(&self, key: &ObjectKey) -> bool {
        self.objects.contains(key)
    }

    pub fn keys(&self) -> impl Iterator<Item = &ObjectKey> {
        self.objects.iter().map(Held::key)
    }

    /// For the view's own upkeep, which is no sign that a plan wants the object.
    pub(crate) fn peek(&self, key: &ObjectKey) -> Option<Arc<Object>> {
        self.objects.get(key).map(Held::peek)
    }

    /// Stores or removes an object, and returns the one that was there.
    pub fn set(&mut self, key: &ObjectKey, value: Option<&Object>) -> Option<Arc<Object>> {
        let new = value.map(|object| Held::new(key, object, self.objects.get(key)));
        let old = match &new {
            Some(held) => self.objects.replace(held.clone()),
            None => self.objects.take(key),
        };
        let old = old.as_ref().map(Held::peek);
        let new_terms = value.map(index_keys).unwrap_or_default();
        for term in old.as_deref().map(index_keys).unwrap_or_default() {
            if !new_terms.contains(&term) {
                self.unindex(key, term);
            }
        }
        if let Some(held) = new {
            new_terms.into_iter().for_each(|term| self.index(held.clone(), term));
        }
        old
    }

    fn index(&mut self, held: Held, term: IndexKey) {
        let listed = self.by_index.entry((held.key().kind, term)).or_default();
        match listed.binary_search(&held) {
            Ok(place) => listed[place] = held,
            Err(place) => listed.insert(place, held),
        }
    }

    fn unindex(&mut self, key: &ObjectKey, term: IndexKey) {
        let Entry::Occupied(mut listed) = self.by_index.entry((key.kind, term)) else { return };
        if let Ok(place) = listed.get().binary_search_by(|held| held.key().cmp(key)) {
            listed.get_mut().remove(place);
        }
        if listed.get().is_empty() {
            listed.remove();
        }
    }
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
    fn a_term_lists_the_present_values_in_order() {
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
    fn only_what_was_read_is_unpacked() {
        let mut view = View::from_iter([claim("read", "x", ""), claim("unread", "y", "")]);
        assert_eq!(view.all::<Node>().count() + served_by(&view, "x").len(), 1);
        for name in ["read", "unread"] {
            put(&mut view, claim(name, "z", ""));
            assert_eq!(view.peek(&claim(name, "", "").key()).as_deref(), Some(&claim(name, "z", "")));
        }
        let unpacked = view.objects.iter().filter(|held| held.was_read());
        assert_eq!(unpacked.map(|held| &held.key().name).collect::<Vec<_>>(), ["read"]);
    }
}
