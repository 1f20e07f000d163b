//! The errors and times of one track's recent changes.

use serde::Serialize;
use tailspan_reconcile::work::{ChangeRecord, Outcome};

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
    pub median_request_seconds: Option<f64>,
}

impl Figures {
    pub fn of(changes: &[&ChangeRecord]) -> Self {
        let quantile = |percent: usize, seconds: fn(&ChangeRecord) -> f64| {
            let mut sorted = Vec::from_iter(changes.iter().map(|change| seconds(change)));
            sorted.sort_by(f64::total_cmp);
            sorted.get((sorted.len() * percent).div_ceil(100).checked_sub(1)?).copied()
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
            median_request_seconds: quantile(50, |change| change.request_seconds),
        }
    }

    pub fn error_share(&self) -> f64 {
        self.with_errors as f64 / self.changes.max(1) as f64
    }
}
