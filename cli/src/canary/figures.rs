//! The errors and times of one track's recent changes.

use std::collections::BTreeMap;

use serde::Serialize;
use tailspan_reconcile::work::{ChangeRecord, Outcome};

/// How many times as long as stable a canary may take.
pub const SLOW_FACTOR: f64 = 2.0;

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Figures {
    /// Those under way count too, at their age.
    pub changes: usize,
    /// Those that an event in the cluster caused, and that ended well.
    pub finished: usize,
    pub with_errors: usize,
    pub median_seconds: Option<f64>,
    pub p90_seconds: Option<f64>,
    pub median_work_seconds: Option<f64>,
}

impl Figures {
    pub fn of(changes: &[&ChangeRecord]) -> Self {
        let quantile = |percent, seconds: fn(&ChangeRecord) -> f64| {
            quantile(percent, changes.iter().map(|it| seconds(it)))
        };
        let ended_well =
            |it: &&&ChangeRecord| it.cause.is_some() && matches!(it.outcome, Outcome::Ready | Outcome::Done);
        Self {
            changes: changes.len(),
            finished: changes.iter().filter(ended_well).count(),
            with_errors: changes.iter().filter(|change| change.errors > 0).count(),
            median_seconds: quantile(50, |change| change.seconds),
            p90_seconds: quantile(90, |change| change.seconds),
            median_work_seconds: quantile(50, |change| change.work_seconds),
        }
    }

    pub fn error_share(&self) -> f64 {
        self.with_errors as f64 / self.changes.max(1) as f64
    }
}

/// The seconds of one of the candidate's changes, and those of stable for a change like it.
#[derive(Clone, Copy)]
pub struct Pace {
    pub candidate: f64,
    pub stable: Option<f64>,
}

impl Pace {
    /// That of the change with the median delay. A creation takes longer than a deletion, and an Ingress than a
    /// Service, so each is set against its like, or else against stable's slow ones.
    pub fn typical(
        ours: &[&ChangeRecord],
        theirs: &[&ChangeRecord],
        seconds: impl Fn(&ChangeRecord) -> f64,
    ) -> Option<Self> {
        let mut by_class = BTreeMap::<_, Vec<f64>>::new();
        theirs.iter().for_each(|change| by_class.entry(class(change)).or_default().push(seconds(change)));
        let medians =
            BTreeMap::from_iter(by_class.into_iter().map(|(class, all)| (class, quantile(50, all))));
        let otherwise = quantile(90, theirs.iter().map(|change| seconds(change)));
        let pace = |it: &&ChangeRecord| Self {
            candidate: seconds(it),
            stable: *medians.get(&class(it)).unwrap_or(&otherwise),
        };
        let delay = |pace: &Self| pace.candidate - pace.stable.unwrap_or(0.0) * SLOW_FACTOR;
        let mut paces = Vec::from_iter(ours.iter().map(pace));
        paces.sort_by(|a, b| delay(a).total_cmp(&delay(b)));
        paces.get(paces.len().checked_sub(1)? / 2).copied()
    }
}

/// The object's kind, and what happened, such as `added`.
fn class(change: &ChangeRecord) -> (Option<&str>, Option<&str>) {
    (change.object.split(' ').next(), change.cause.as_ref().and_then(|cause| cause.rsplit(' ').next()))
}

fn quantile(percent: usize, values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut sorted = Vec::from_iter(values);
    sorted.sort_by(f64::total_cmp);
    sorted.get((sorted.len() * percent).div_ceil(100).checked_sub(1)?).copied()
}
