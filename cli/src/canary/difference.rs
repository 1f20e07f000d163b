//! Where the track on trial differs from stable, whichever of the two has noticed.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::Serialize;
use tailspan_reconcile::work::{self, Outcome, Outstanding};

use crate::processes::Answer;

/// How long a step must have been planned, and not taken by its owner. The owner's stream may lag the observer's.
pub const PATIENCE: Duration = Duration::from_secs(4);
/// The same while the owner waits for something in a change of that object, as it does most on a busy cluster.
const PATIENCE_UNDER_WAY: Duration = Duration::from_secs(20);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Difference {
    pub object: String,
    /// Empty if the difference is the action as a whole.
    pub field: String,
    /// The field's value on each track.
    pub stable: String,
    pub candidate: String,
    /// What the track `planned_by` would do, and the other has not.
    pub action: String,
    pub planned_by: String,
    pub is_expected: bool,
}

impl Difference {
    pub fn new(found: &work::Difference, planned_by: &str) -> Self {
        let work::Difference { object, action, field, live, planned } = found.clone();
        let (stable, candidate) = if planned_by == "stable" { (planned, live) } else { (live, planned) };
        Self {
            object,
            field,
            stable,
            candidate,
            action,
            planned_by: planned_by.to_owned(),
            is_expected: false,
        }
    }

    pub fn describe(&self, track: &str) -> String {
        let Self { field, stable, candidate, action, planned_by, .. } = self;
        match field.is_empty() {
            true => format!("only {planned_by} would {action}"),
            false => format!("{field} is {candidate} with the {track}, and {stable} with stable ({action})"),
        }
    }
}

/// `answers` are those of one service. Stable compares itself with a canary, but never with a shadow.
pub fn differences(answers: &[Answer], track: &str) -> Vec<Difference> {
    let owners = || answers.iter().filter(|answer| answer.track != "shadow");
    let is_busy = |key: &String| {
        owners().filter_map(Answer::work).any(|work| work.busy.as_ref().is_none_or(|busy| busy.contains(key)))
    };
    let has_every_owner = owners().next().is_some() && owners().all(|answer| answer.work().is_some());
    let changes = owners().filter_map(Answer::work).flat_map(|work| &work.changes);
    let under_way =
        BTreeSet::from_iter(changes.filter(|it| it.outcome == Outcome::UnderWay).map(|it| &it.object));
    // Work that the owner has in hand is no difference, and neither is work that no owner is known to have seen.
    let stands = |it: &&Outstanding| {
        let is_under_way = it.differences.iter().any(|difference| under_way.contains(&difference.object));
        let patience = if is_under_way { PATIENCE_UNDER_WAY } else { PATIENCE };
        it.seconds >= patience.as_secs_f64() && !is_busy(&it.key) && (it.is_settled || has_every_owner)
    };

    let mut found = Vec::new();
    for answer in answers.iter().filter(|it| it.track == track || (it.track == "stable" && track == "canary"))
    {
        let Some(work) = answer.work() else { continue };
        let standing = work.outstanding.iter().filter(stands).flat_map(|it| &it.differences);
        found.extend(standing.chain(&work.made_otherwise).map(|it| Difference::new(it, &answer.track)));
    }
    found.sort();
    found.dedup();
    found
}
