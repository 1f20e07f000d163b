//! What a consumer has selected, and how much of that its view is known to have.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use tailspan_proto::Kind;

use crate::selector::Selector;

/// A change to a selection, which takes effect as a whole.
#[derive(Clone, Debug, Default)]
pub struct Amendment {
    pub number: u64,
    pub added: Vec<Selector>,
    pub removed: Vec<Selector>,
}

#[derive(Clone, Debug)]
struct Held {
    /// The amendment that adds it.
    amendment: u64,
    /// Nobody has asked for it since the last [`Selection::release_idle`].
    is_idle: bool,
}

/// By default no kind is selective, and the view has everything.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    selective: &'static [Kind],
    /// The watcher cannot select, and sends every kind whole.
    is_ignored: bool,
    held: HashMap<Selector, Held>,
    /// The next amendment: `true` adds a selector, and `false` removes it.
    unsent: HashMap<Selector, bool>,
    sent: u64,
    acknowledged: u64,
    last_removal: u64,
}

impl Selection {
    pub fn new(selective: &'static [Kind]) -> Self {
        Self { selective, ..Self::default() }
    }

    pub fn is_selective(&self, kind: Kind) -> bool {
        self.selective.contains(&kind)
    }

    /// Whether the view has all objects of `kind` that `selector` matches.
    pub fn covers(&self, kind: Kind, selector: Selector) -> bool {
        self.has_whole(kind) || self.is_acknowledged(selector)
    }

    pub(crate) fn has_whole(&self, kind: Kind) -> bool {
        self.is_ignored || !self.is_selective(kind) || self.is_acknowledged(Selector::kind(kind))
    }

    pub(crate) fn is_acknowledged(&self, selector: Selector) -> bool {
        self.held.get(&selector).is_some_and(|held| self.has_acknowledged(held.amendment))
    }

    pub fn has_acknowledged(&self, amendment: u64) -> bool {
        self.is_ignored || amendment <= self.acknowledged
    }

    pub fn count(&self) -> usize {
        self.held.len()
    }

    /// Whether the watcher has yet to answer the last amendment.
    pub fn awaits_an_answer(&self) -> bool {
        !self.has_acknowledged(self.sent)
    }

    /// The amendment by which objects are about to leave the view, if there is one.
    pub fn pending_removal(&self) -> Option<u64> {
        Some(self.last_removal).filter(|amendment| !self.has_acknowledged(*amendment))
    }

    /// Returns the amendment with which the view has, or will have, what `selector` matches.
    pub fn add(&mut self, selector: Selector) -> u64 {
        let held = match self.held.entry(selector) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                self.unsent.insert(selector, true);
                entry.insert(Held { amendment: self.sent + 1, is_idle: false })
            }
        };
        held.is_idle = false;
        held.amendment
    }

    pub fn remove(&mut self, selector: Selector) {
        if self.held.remove(&selector).is_some() {
            self.unsent.insert(selector, false);
            self.last_removal = self.sent + 1;
        }
    }

    /// Removes the selectors that are not `needed` now, nor were at the last call or in between. A plan that stops
    /// early reads less than the next will, and its objects are not worth fetching again.
    pub fn release_idle(&mut self, needed: &HashSet<Selector>) {
        let mut idle = Vec::new();
        for (selector, held) in &mut self.held {
            let was_idle = std::mem::replace(&mut held.is_idle, !needed.contains(selector));
            idle.extend((was_idle && held.is_idle).then_some(*selector));
        }
        idle.into_iter().for_each(|selector| self.remove(selector));
    }

    /// The changes since the last call, which the watcher must be sent.
    pub fn take_amendment(&mut self) -> Option<Amendment> {
        if self.unsent.is_empty() {
            return None;
        }
        self.sent += 1;
        let mut amendment = Amendment { number: self.sent, ..Amendment::default() };
        for (selector, is_added) in std::mem::take(&mut self.unsent) {
            if is_added { &mut amendment.added } else { &mut amendment.removed }.push(selector);
        }
        Some(amendment)
    }

    pub fn acknowledge(&mut self, amendment: u64) {
        self.acknowledged = self.acknowledged.max(amendment);
    }

    /// For a new snapshot, which is for the amendments up to this one, or else has every kind whole.
    pub fn restart(&mut self, amendment: Option<u64>) {
        (self.is_ignored, self.acknowledged) = (amendment.is_none(), amendment.unwrap_or_default());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WEB: Selector = Selector(1);

    fn send(selection: &mut Selection) -> u64 {
        selection.take_amendment().unwrap().number
    }

    #[test]
    fn a_selector_counts_from_its_acknowledgement_until_its_removal() {
        let mut selection = Selection::new(&[Kind::Backend]);
        assert!(selection.covers(Kind::Pod, WEB));
        selection.add(WEB);
        let first = send(&mut selection);
        assert!(!selection.covers(Kind::Backend, WEB));
        selection.acknowledge(first);
        assert!(selection.covers(Kind::Backend, WEB));

        selection.remove(WEB);
        assert!(!selection.covers(Kind::Backend, WEB));
        let removal = send(&mut selection);
        selection.add(WEB);
        selection.acknowledge(removal);
        assert!(!selection.covers(Kind::Backend, WEB), "the watcher has taken its objects back");
    }

    #[test]
    fn after_a_watcher_that_sent_everything_only_what_was_selected_counts() {
        let mut selection = Selection::new(&[Kind::Backend]);
        selection.restart(None);
        assert!(selection.covers(Kind::Backend, WEB));
        selection.add(WEB);
        let in_the_snapshot = send(&mut selection);
        selection.add(Selector(2));
        send(&mut selection);
        selection.restart(Some(in_the_snapshot));
        assert!(selection.covers(Kind::Backend, WEB) && !selection.covers(Kind::Backend, Selector(2)));
    }

    #[test]
    fn a_selector_is_released_after_a_whole_period_without_use() {
        let mut selection = Selection::new(&[Kind::Backend]);
        let [needed, used, unused] = [1, 2, 3].map(Selector);
        for selector in [needed, used, unused] {
            selection.add(selector);
        }
        send(&mut selection);
        selection.release_idle(&HashSet::from([needed]));
        assert!(selection.take_amendment().is_none());
        selection.add(used);
        selection.release_idle(&HashSet::from([needed]));
        assert_eq!(selection.take_amendment().unwrap().removed, [unused]);
    }
}
