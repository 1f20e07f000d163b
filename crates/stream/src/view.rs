//! The cluster as one consumer sees it. Every listing is in order of namespace and name.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use tailspan_proto::{Kind, Kinded, Object, ObjectKey};

use crate::{Term, terms};

#[derive(Clone, Debug, Default)]
pub struct View {
    objects: BTreeMap<ObjectKey, Arc<Object>>,
    by_term: HashMap<(Kind, Term), BTreeSet<ObjectKey>>,
}

impl View {
    pub fn get<T: Kinded>(&self, namespace: &str, name: &str) -> Option<&T> {
        T::from_object(self.object(&ObjectKey::new(T::KIND, namespace, name))?)
    }

    pub fn all<T: Kinded>(&self) -> impl Iterator<Item = &T> {
        self.objects.range(ObjectKey::new(T::KIND, "", "")..).map_while(|(_, object)| T::from_object(object))
    }

    pub fn by<T: Kinded>(&self, term: Term) -> impl Iterator<Item = &T> {
        let keys = self.by_term.get(&(T::KIND, term)).into_iter().flatten();
        keys.filter_map(|key| T::from_object(self.object(key)?))
    }

    pub fn object(&self, key: &ObjectKey) -> Option<&Arc<Object>> {
        self.objects.get(key)
    }

    pub fn objects(&self) -> impl Iterator<Item = (&ObjectKey, &Arc<Object>)> {
        self.objects.iter()
    }

    /// Stores or removes an object, and returns the one that was there.
    pub fn set(&mut self, key: &ObjectKey, value: Option<Arc<Object>>) -> Option<Arc<Object>> {
        let new_terms = value.as_deref().map(terms).unwrap_or_default();
        let old = match value {
            Some(object) => self.objects.insert(key.clone(), object),
            None => self.objects.remove(key),
        };
        let old_terms = old.as_deref().map(terms).unwrap_or_default();
        if old_terms != new_terms {
            old_terms.into_iter().for_each(|term| self.unindex(key, term));
            for term in new_terms {
                self.by_term.entry((key.kind, term)).or_default().insert(key.clone());
            }
        }
        old
    }

    fn unindex(&mut self, key: &ObjectKey, term: Term) {
        let slot = (key.kind, term);
        let emptied = self.by_term.get_mut(&slot).is_some_and(|keys| keys.remove(key) && keys.is_empty());
        if emptied {
            self.by_term.remove(&slot);
        }
    }
}

impl FromIterator<Object> for View {
    fn from_iter<I: IntoIterator<Item = Object>>(objects: I) -> Self {
        let mut view = Self::default();
        for object in objects {
            view.set(&object.key(), Some(Arc::new(object)));
        }
        view
    }
}
