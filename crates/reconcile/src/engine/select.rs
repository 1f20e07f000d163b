//! Keeps selected what finds this replica's keys and what their plans read, and holds a key back until it has that.

use std::collections::HashSet;
use std::time::Duration;

use tailspan_ownership::Shard;
use tailspan_proto::{Kind, Kinded, ObjectKey, ProxyGroup};
use tailspan_stream::{Amendment, IndexKey, Selector};
use tokio::time::Instant;

use super::state::Engine;
use crate::planner::Incomplete;
use crate::writer::api::Track;
use crate::{Controller, Scope, group_shard};

/// A selector goes when no plan has needed it for one to two of these.
const RELEASE_INTERVAL: Duration = Duration::from_secs(10);

impl<C: Controller> Engine<C> {
    /// Selects what the key's last plan read. Returns the amendment by which the view has it all.
    pub(super) fn select_needs(&mut self, key: &ObjectKey) -> u64 {
        let selection = self.mirror.selection_mut();
        self.planner.needs(key).iter().map(|selector| selection.add(*selector)).max().unwrap_or_default()
    }

    /// The key stays due, so that the wait counts towards its change.
    pub(super) fn hold_back(&mut self, key: &ObjectKey, why: Incomplete) {
        let amendment = match why {
            Incomplete::Needs => self.select_needs(key),
            Incomplete::Until(amendment) => amendment,
        };
        self.selecting.held_back.insert(key.clone(), amendment);
    }

    #[cfg(any(test, feature = "simulation"))]
    pub fn is_held_back(&self, key: &ObjectKey) -> bool {
        self.selecting.held_back.contains_key(key)
    }

    /// Call after the watcher has acknowledged an amendment.
    pub(super) fn wake_held_back(&mut self) {
        let selection = self.mirror.view().selection();
        let ready =
            self.selecting.held_back.extract_if(|_, amendment| selection.has_acknowledged(*amendment));
        ready.map(|(key, _)| key).collect::<Vec<_>>().iter().for_each(|key| self.wake(key));
    }

    /// What the watcher is to be sent now. Call it after anything that the engine has done.
    pub fn amend(&mut self) -> Option<Amendment> {
        if self.synced && std::mem::take(&mut self.selecting.is_outdated) {
            self.select_for_keys();
        }
        let is_awaited = !self.selecting.held_back.is_empty() || self.awaits_keys();
        let (selection, selecting) = (self.mirror.selection_mut(), &mut self.selecting);
        // With one amendment under way at a time, a burst shares few.
        let is_due = std::mem::take(&mut selecting.is_due) || (is_awaited && !selection.awaits_an_answer());
        is_due.then(|| selection.take_amendment()).flatten()
    }

    /// Selects the objects that name keys.
    pub(super) fn select_for_keys(&mut self) {
        let controller = &self.planner.controller;
        let operator = Selector::index(Kind::Pod, &IndexKey::TailscaleOperator);
        let mut wanted: HashSet<_> = controller.always_selected().into_iter().chain([operator]).collect();
        if self.synced {
            let is_stable = self.connection.track == Track::Stable;
            let plans = |shard: &Shard| !is_stable || (self.owns)(shard) || (self.is_assigned)(shard);
            wanted.extend(controller.selected(&self.bare_scope(), &plans));
        }
        let mut dropped = &self.selecting.for_keys - &wanted;
        if !dropped.is_empty() {
            self.planner.all_needs().for_each(|needed| _ = dropped.remove(&needed));
            self.selecting.is_due = true;
        }
        let selection = self.mirror.selection_mut();
        dropped.into_iter().for_each(|selector| selection.remove(selector));
        self.selecting.keys_amendment = wanted.iter().map(|it| selection.add(*it)).max().unwrap_or_default();
        self.selecting.for_keys = wanted;
    }

    /// Whether the watcher has yet to send what [`Self::select_for_keys`] last selected.
    pub(super) fn awaits_keys(&self) -> bool {
        !self.mirror.view().selection().has_acknowledged(self.selecting.keys_amendment)
    }

    /// Whether the view has the objects that name this replica's keys.
    pub(super) fn has_every_key(&self) -> bool {
        self.synced && !self.selecting.is_outdated && !self.awaits_keys()
    }

    /// Once a second.
    pub(super) fn release_idle_selectors(&mut self) {
        let selecting = &mut self.selecting;
        selecting.is_due = true;
        if self.synced
            && selecting.last_release.get_or_insert_with(Instant::now).elapsed() >= RELEASE_INTERVAL
        {
            selecting.last_release = Some(Instant::now());
            let needed = self.planner.all_needs().chain(selecting.for_keys.iter().copied()).collect();
            self.mirror.selection_mut().release_idle(&needed);
        }
    }

    /// The shards that replicas share out evenly, oldest first.
    pub fn balanced_shards(&self) -> Vec<Shard> {
        let (scope, groups) = (self.bare_scope(), self.mirror.view().all::<ProxyGroup>());
        let mut groups = Vec::from_iter(groups.filter(|group| self.planner.controller.balances(group)));
        groups.sort_by_key(|group| group.meta().created);
        groups.into_iter().map(|group| group_shard(&scope, &group.meta().name)).collect()
    }

    fn bare_scope(&self) -> Scope<'_> {
        Scope::new(self.mirror.view(), &self.connection.namespace)
    }
}
