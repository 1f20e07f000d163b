//! What a watch remembers between events. It holds digests, as names would take a third as much as the objects.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

/// An object's namespace and name.
pub(super) type Name<'a> = (&'a str, &'a str);

#[derive(Default)]
pub(super) struct Seen {
    /// Its keys are random, so nobody can choose two names with one digest.
    hasher: RandomState,
    /// In the list that is under way.
    listed: HashSet<u64>,
    /// Each object's trace context annotation, which counts only when it changes.
    traceparents: HashMap<u64, u64>,
}

impl Seen {
    pub(super) fn begin_list(&mut self) {
        self.listed.clear();
    }

    pub(super) fn note_listed(&mut self, name: Name) {
        self.listed.insert(self.hasher.hash_one(name));
    }

    /// Returns a test of whether the list had an object.
    pub(super) fn end_list(&mut self) -> impl Fn(&str, &str) -> bool {
        let listed = std::mem::take(&mut self.listed);
        self.traceparents.retain(|name, _| listed.contains(name));
        move |namespace, name| listed.contains(&self.hasher.hash_one((namespace, name)))
    }

    /// Notes an object's annotation, and returns it if it has changed.
    pub(super) fn new_traceparent(&mut self, name: Name, annotation: Option<&String>) -> Option<String> {
        let Some(value) = annotation else {
            self.forget(name);
            return None;
        };
        let digest = self.hasher.hash_one(value);
        (self.traceparents.insert(self.hasher.hash_one(name), digest) != Some(digest)).then(|| value.clone())
    }

    pub(super) fn forget(&mut self, name: Name) {
        self.traceparents.remove(&self.hasher.hash_one(name));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_that_starts_again_forgets_its_first_attempt() {
        let mut seen = Seen::default();
        seen.note_listed(("a", "gone"));
        seen.begin_list();
        seen.note_listed(("a", "bc"));
        let names = [("a", "bc"), ("ab", "c"), ("a", "gone")];
        let is_listed = seen.end_list();
        assert_eq!(names.map(|(namespace, name)| is_listed(namespace, name)), [true, false, false]);
    }

    #[test]
    fn an_annotation_is_new_until_it_has_been_seen_on_that_object() {
        let is_new = |seen: &mut Seen, name, value: Option<&str>| {
            seen.new_traceparent(("", name), value.map(str::to_owned).as_ref()).is_some()
        };
        let mut seen = Seen::default();
        let values = [Some("1"), Some("1"), Some("2"), None, Some("2")];
        assert_eq!(values.map(|value| is_new(&mut seen, "a", value)), [true, false, true, false, true]);
        assert!(is_new(&mut seen, "unlisted", Some("2")));

        seen.note_listed(("", "a"));
        drop(seen.end_list());
        assert_eq!(["a", "unlisted"].map(|name| is_new(&mut seen, name, Some("2"))), [false, true]);
    }
}
