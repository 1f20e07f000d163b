//! What an observer has found for one key, and when that counts as a difference.

use std::time::Duration;

use tailspan_proto::ObjectKey;
use tokio::time::Instant;

use crate::work::Difference;

/// The owner gets this long to take a step before an observer calls it a difference.
const PATIENCE: Duration = Duration::from_secs(2);
/// It gets up to this long while it is seen to work through other keys.
const LONGEST_PATIENCE: Duration = Duration::from_secs(60);
/// Enough for a group of a hundred replicas.
const MOST_CREATED: usize = 512;

/// The steps that the observer's plan has had for a while.
pub struct Pending {
    pub since: Instant,
    /// One for each step until the fields have been read, and then one for each field.
    pub differences: Vec<Difference>,
    pub descriptions: Vec<String>,
    pub targets: Vec<ObjectKey>,
    pub is_reported: bool,
}

impl Pending {
    /// `last_progress` is when the owner last took the steps of any key.
    pub fn due(&self, last_progress: Option<Instant>) -> Instant {
        (last_progress.map_or(self.since, |at| at.max(self.since)) + PATIENCE)
            .min(self.since + LONGEST_PATIENCE)
    }
}

#[derive(Default)]
pub struct Comparison {
    pub pending: Option<Pending>,
    /// The key's children that have appeared since its plan last had nothing to do.
    pub created: Vec<ObjectKey>,
    pub made_otherwise: Vec<Difference>,
    /// The plan has had nothing to do while the object was ready, and no edit has come since.
    pub was_settled: bool,
    /// Set while an edit is being followed: whether it has needed any work so far.
    pub edit_needed_work: Option<bool>,
}

impl Comparison {
    pub fn note_edit(&mut self) {
        (self.pending, self.was_settled) = (None, false);
        self.edit_needed_work.get_or_insert(false);
    }

    pub fn note_work(&mut self) {
        self.edit_needed_work = self.edit_needed_work.map(|_| true);
    }

    pub fn note_creation(&mut self, child: &ObjectKey) {
        if self.created.len() < MOST_CREATED && !self.created.contains(child) {
            self.created.push(child.clone());
        }
    }

    /// Returns whether the owner has just changed something that the steps are for, which starts their time anew.
    pub fn note_change(&mut self, object: &ObjectKey) -> bool {
        self.pending.take_if(|pending| !pending.is_reported && pending.targets.contains(object)).is_some()
    }

    pub fn is_reported(&self) -> bool {
        self.pending.as_ref().is_some_and(|pending| pending.is_reported)
    }
}
