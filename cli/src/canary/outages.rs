//! A Tailnet that does not work holds up its objects under any replica. The replicas count no error for that, but
//! the changes take as long as the outage, which says nothing of a track.

use std::collections::BTreeSet;

use jiff::Timestamp;
use tailspan_proto::{Kinded, ObjectKey, Tailnet, find_condition};
use tailspan_reconcile::View;
use tailspan_reconcile::work::ChangeRecord;
use tailspan_resources::names;

use crate::processes::Answer;
use crate::tailnets;

/// These reasons are about what a user wrote, and not about a call that a replica made.
const MISTAKES: [&str; 2] = ["TailnetInvalid", "InvalidSecret"];

/// The state of one Tailnet.
pub struct Health {
    /// As reports name it, like `objects`.
    tailnet: String,
    /// The Tailnet, and everything on it.
    objects: BTreeSet<String>,
    /// Why it does not work, if it does not.
    reason: Option<String>,
    /// When it last began or ceased to work.
    since: Option<Timestamp>,
}

impl Health {
    pub fn of_all(view: &View) -> Vec<Self> {
        let health = |tailnet: &Tailnet| {
            let (ready, key) =
                (find_condition(&tailnet.conditions, names::TAILNET_READY)?, ObjectKey::of(tailnet));
            let objects = tailnets::objects_on(view, &tailnet.meta().name).into_iter().chain([&key]);
            Some(Self {
                tailnet: key.to_string(),
                objects: objects.map(ToString::to_string).collect(),
                reason: (ready.status != "True").then(|| ready.reason.clone()),
                since: ready.last_transition_time.parse().ok(),
            })
        };
        view.all().filter_map(health).collect()
    }

    /// Takes the changes that may have waited for the Tailnet out of the reports of both tracks.
    pub fn set_aside(&self, answers: &mut [Answer]) {
        let has_waited = |change: &ChangeRecord| {
            self.objects.contains(&change.object) && (self.reason.is_some() || Some(change.time) < self.since)
        };
        for work in answers.iter_mut().filter_map(|answer| answer.report.as_mut()?.work.as_mut()) {
            work.changes.retain(|change| !has_waited(change));
        }
    }

    /// `None` while it works.
    pub fn outage(&self) -> Option<String> {
        Some(format!("{} ({})", self.tailnet, self.reason.as_ref()?))
    }

    /// If it began to fail in the trial, and only the canary checks it, the canary may be the cause.
    pub fn doubt(&self, answers: &[Answer]) -> Option<String> {
        self.reason.as_deref().filter(|reason| !MISTAKES.contains(reason))?;
        let mut canaries =
            answers.iter().filter(|it| it.track == "canary").filter_map(|it| it.report.as_ref());
        let is_its_word = canaries.any(|report| {
            report.work.as_ref().is_some_and(|work| work.owned.contains(&self.tailnet))
                && self.since > Some(report.started)
        });
        is_its_word.then(|| {
            format!(
                "{} began to fail while the canary checked it; mend it, or let stable check it",
                self.tailnet
            )
        })
    }
}
