//! Every read of the view goes through here, which notes what the read needs to have selected. A plan that has read
//! something that is not selected yet may have taken an object for absent, and is thrown away.

use std::cell::RefCell;
use std::sync::Arc;

use tailspan_proto::{Kind, Kinded, Object, ObjectKey, Parent};
use tailspan_stream::{IndexKey, Selector, View, index_keys};

#[derive(Default)]
pub(crate) struct Needs {
    /// Without these, the reads would not have been complete.
    pub required: Vec<Selector>,
    /// The names of objects that the view follows anyway. Selecting those too keeps them there when they change.
    pub present: Vec<Selector>,
    pub is_incomplete: bool,
}

/// Reads whose later change wakes no key.
#[derive(Clone, Copy)]
pub struct Untracked<'s, 'a> {
    pub(super) view: &'a View,
    pub(super) needs: &'s RefCell<Needs>,
}

impl<'a> Untracked<'_, 'a> {
    fn require(self, kind: Kind, selector: impl FnOnce() -> Selector) {
        let selection = self.view.selection();
        if selection.is_selective(kind) {
            let (selector, mut needs) = (selector(), self.needs.borrow_mut());
            needs.is_incomplete |= !selection.covers(kind, selector);
            needs.required.push(selector);
        }
    }

    fn note_name(self, key: &ObjectKey, is_in_view: bool) {
        if !is_in_view || !self.view.follows(key) {
            self.require(key.kind, || Selector::key(key));
        } else if self.view.selection().is_selective(key.kind) {
            self.needs.borrow_mut().present.push(Selector::key(key));
        }
    }

    pub fn object(self, key: &ObjectKey) -> Option<&'a Arc<Object>> {
        let object = self.view.object(key);
        self.note_name(key, object.is_some());
        object
    }

    pub fn contains(self, key: &ObjectKey) -> bool {
        let is_in_view = self.view.contains(key);
        self.note_name(key, is_in_view);
        is_in_view
    }

    pub fn get<T: Kinded>(self, namespace: &str, name: &str) -> Option<&'a T> {
        T::from_object(self.object(&ObjectKey::new(T::KIND, namespace, name))?)
    }

    pub fn all<T: Kinded>(self) -> impl Iterator<Item = &'a T> + use<'a, T> {
        self.require(T::KIND, || Selector::kind(T::KIND));
        self.view.all()
    }

    pub fn by<T: Kinded>(self, index: IndexKey) -> impl Iterator<Item = &'a T> + use<'a, T> {
        self.require(T::KIND, || Selector::index(T::KIND, &index));
        self.view.by(index)
    }

    /// Leaves the objects encoded, for a rare read of large ones.
    pub fn peek_by(self, kind: Kind, index: IndexKey) -> impl Iterator<Item = Arc<Object>> + use<'a> {
        self.require(kind, || Selector::index(kind, &index));
        self.view.peek_by(kind, index)
    }

    pub(super) fn by_among<T: Kinded>(self, index: IndexKey, among: &IndexKey) -> Vec<&'a T> {
        self.require(T::KIND, || Selector::index(T::KIND, among));
        let objects =
            self.view.objects_by(T::KIND, index).filter(|object| index_keys(object).contains(among));
        objects.filter_map(|object| T::from_object(object)).collect()
    }

    pub(super) fn child_of<T: Kinded>(self, parent: &Parent, namespace: &str, name: &str) -> Option<&'a T> {
        self.require(T::KIND, || Selector::index(T::KIND, &IndexKey::Parent(parent.clone())));
        let found = self.view.get::<T>(namespace, name)?;
        if found.meta().parent.as_ref() == Some(parent) { Some(found) } else { self.get(namespace, name) }
    }
}
