//! A canary plans every key beside stable before it takes any, so that it can tell what it rewrites from work that
//! was due. A busy cluster always has work under way, so only the first steps of the first keys are waited for.

use tailspan_proto::ObjectKey;
use tokio::time::Instant;

use super::state::{Engine, FirstComparison};
use crate::Controller;

impl<C: Controller> Engine<C> {
    /// False only for a canary that has just started.
    pub fn has_compared(&self) -> bool {
        matches!(self.first_comparison, FirstComparison::Done)
    }

    /// Once a second.
    pub(super) fn advance_first_comparison(&mut self) {
        let has_every_key = self.has_every_key();
        let mut keys = match &mut self.first_comparison {
            FirstComparison::Comparing(keys) => std::mem::take(keys),
            FirstComparison::Selecting if has_every_key => {
                self.planner.keys().map(|key| (key.clone(), None)).collect()
            }
            FirstComparison::Selecting | FirstComparison::Done => return,
        };
        keys.retain_mut(|(key, first_steps)| self.is_being_compared(key, first_steps));
        self.first_comparison = match keys.is_empty() && self.comparisons.is_empty() {
            true => FirstComparison::Done,
            false => FirstComparison::Comparing(keys),
        };
    }

    /// Whether the key has yet to be planned, or its owner still has time to take its first steps.
    fn is_being_compared(&self, key: &ObjectKey, first_steps: &mut Option<Instant>) -> bool {
        let Some(state) = self.keys.get(key) else { return false };
        match state.comparison.as_ref().and_then(|it| it.pending.as_ref()) {
            Some(steps) => !steps.is_reported && *first_steps.get_or_insert(steps.since) == steps.since,
            None => !state.has_been_planned || self.selecting.held_back.contains_key(key),
        }
    }
}
