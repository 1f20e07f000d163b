//! Decides which objects and changes go into one subscriber's backlog.

use std::collections::HashSet;
use std::sync::Arc;

use tailspan_proto::{Kind, ObjectKey, Synced};
use tailspan_resources::Resource;
use tailspan_stream::{Amendment, Selector, Selectors};
use tokio::sync::Notify;

use crate::backlog::{Backlog, Pending};
use crate::store::{Store, Transition};
use crate::stored::Stored;

/// Why a subscriber's view can no longer be trusted.
#[derive(Clone, Copy, Debug)]
pub enum Outdated {
    Unwatched(Resource),
    /// The unreadable namespaces are no longer those that it was told of.
    Namespaces,
}

#[derive(Default)]
pub struct Subscriber {
    kinds: Vec<Kind>,
    /// Those of its kinds of which it gets only what `selected` matches.
    selective: Vec<Kind>,
    selected: HashSet<Selector>,
    pub outdated: Option<Outdated>,
    pub backlog: Backlog,
    pub wake: Arc<Notify>,
}

impl Subscriber {
    pub fn new(kinds: Vec<Kind>, selective: &[Kind]) -> Self {
        let selective = kinds.iter().copied().filter(|kind| selective.contains(kind)).collect();
        Self { kinds, selective, ..Self::default() }
    }

    pub fn selector_count(&self) -> usize {
        self.selected.len()
    }

    pub fn outdate(&mut self, kinds: &[Kind], why: Outdated) {
        if kinds.iter().any(|kind| self.kinds.contains(kind)) {
            self.outdated = Some(why);
        }
    }

    fn selects(&self, selectors: &Selectors) -> bool {
        selectors.matches(|selector| self.selected.contains(&selector))
    }

    pub fn send_snapshot(&mut self, kind: Kind, unreadable: &[String], store: &Store) {
        if !self.kinds.contains(&kind) {
            return;
        }
        if self.selective.contains(&kind) {
            let kinds = [kind];
            let concerned = store.concerned_by(&self.selected, &kinds, |it| self.selected.contains(&it));
            let selected = Vec::from_iter(concerned.filter(|(.., selectors)| self.selects(selectors)));
            selected
                .into_iter()
                .for_each(|(key, it, _)| self.backlog.push(key, Pending::Selected(it.clone())));
        } else {
            store.of_kind(kind).for_each(|(key, it)| self.backlog.push(key, Pending::Changed(it.clone())));
        }
        self.backlog.mark_synced(Synced { kind: kind.into(), unreadable_namespaces: unreadable.to_vec() });
        self.wake.notify_one();
    }

    pub fn send_change(&mut self, key: &Arc<ObjectKey>, change: &Stored, transition: Transition) {
        if !self.kinds.contains(&key.kind) {
            return;
        }
        let is_whole = !self.selective.contains(&key.kind);
        let [had, gets] =
            transition.map(|selectors| is_whole || selectors.is_some_and(|it| self.selects(it)));
        let pending = match (had, gets) {
            (false, false) => return,
            (true, false) if !change.removed => Pending::Left,
            _ => Pending::Changed(change.clone()),
        };
        self.backlog.push(key, pending);
        self.wake.notify_one();
    }

    /// A kind that is not `synced` yet gets its objects with its snapshot.
    pub fn amend(&mut self, amendment: &Amendment, store: &Store, is_synced: impl Fn(Kind) -> bool) {
        let changed: HashSet<_> = amendment.added.iter().chain(&amendment.removed).copied().collect();
        let kinds = Vec::from_iter(self.selective.iter().copied().filter(|kind| is_synced(*kind)));
        // A group that becomes known, or ceases to be, is among `changed` itself.
        let concerned = store.concerned_by(&changed, &kinds, |it| self.selected.contains(&it));
        let before = Vec::from_iter(concerned.map(|found| (self.selects(&found.2), found)));
        self.selected.extend(&amendment.added);
        amendment.removed.iter().for_each(|selector| _ = self.selected.remove(selector));
        for (had, (key, stored, selectors)) in before {
            match (had, self.selects(&selectors)) {
                (false, true) => self.backlog.push(key, Pending::Selected(stored.clone())),
                (true, false) => self.backlog.push(key, Pending::Released),
                _ => {}
            }
        }
        self.backlog.acknowledge(amendment.number);
    }
}

#[cfg(test)]
mod tests;
