//! Turns the replicas' reports into a verdict. Any fault makes it bad, and only enough evidence makes it good.

use std::collections::BTreeSet;
use std::process::ExitCode;

use serde::Serialize;
use tailspan_reconcile::Fitness;
use tailspan_reconcile::work::{ChangeRecord, Compared, Failing, Work};
use tailspan_resources::OwningController;

use super::difference::{Difference, differences};
use super::figures::{Figures, Pace, SLOW_FACTOR};
use super::outages::Health;
use crate::output::{count, duration, listed};
use crate::processes::{Answer, Trouble};

/// Fewer changes than this say nothing of errors or of speed.
const SAMPLE: usize = 3;
/// How much more of its changes may meet an error than of stable's.
const ERROR_MARGIN: f64 = 0.25;
/// In seconds, beyond [`SLOW_FACTOR`].
const SLOW_MARGIN: f64 = 1.0;
/// Stable's earlier times may be those of a quieter cluster.
const SLOW_MARGIN_ACROSS_PERIODS: f64 = 5.0;

pub struct Criteria<'a> {
    pub service: OwningController,
    pub track: &'static str,
    pub min_changes: usize,
    pub expected: &'a [String],
    pub tailnets: &'a [Health],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    Good,
    Bad,
    #[default]
    Inconclusive,
}

impl Verdict {
    pub fn exit_code(self) -> ExitCode {
        ExitCode::from(match self {
            Self::Good => 0,
            Self::Bad => 1,
            Self::Inconclusive => 3,
        })
    }
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Assessment {
    pub service: &'static str,
    pub track: &'static str,
    pub verdict: Verdict,
    /// Why it is not good.
    pub reasons: Vec<String>,
    /// Those on trial, each with its version.
    pub replicas: Vec<String>,
    pub owned_count: usize,
    pub owned: Vec<String>,
    pub stable_owned_count: usize,
    pub compared: Compared,
    pub rewrites: Vec<Difference>,
    pub differences: Vec<Difference>,
    pub failing: Vec<Failing>,
    pub looping: Vec<String>,
    /// The Tailnets that do not work. The changes of their objects are left out.
    pub broken_tailnets: Vec<String>,
    pub candidate: Figures,
    pub stable: Figures,
    /// False if stable has done too little since the canary started, so that its figures go further back.
    pub is_same_period: bool,
    #[serde(skip)]
    pace: Option<Pace>,
}

pub fn assess(answers: &mut [Answer], criteria: &Criteria) -> Assessment {
    criteria.tailnets.iter().for_each(|tailnet| tailnet.set_aside(answers));
    let of_track = |track| Vec::from_iter(answers.iter().filter(|answer| answer.track == track));
    let (candidates, stable) = (of_track(criteria.track), of_track("stable"));
    let mut assessment = gather(answers, &candidates, &stable, criteria);
    let (faults, mut gaps) =
        (assessment.faults(&candidates), assessment.gaps(&candidates, &stable, criteria));
    if criteria.track == "canary" {
        gaps.extend(criteria.tailnets.iter().filter_map(|tailnet| tailnet.doubt(answers)));
    }
    (assessment.verdict, assessment.reasons) = match (faults.is_empty(), gaps.is_empty()) {
        (false, _) => (Verdict::Bad, faults),
        (true, false) => (Verdict::Inconclusive, gaps),
        (true, true) => (Verdict::Good, Vec::new()),
    };
    assessment
}

fn works<'a>(answers: &'a [&Answer]) -> impl Iterator<Item = &'a Work> {
    answers.iter().filter_map(|answer| answer.work())
}

fn gather(all: &[Answer], candidates: &[&Answer], stable: &[&Answer], criteria: &Criteria) -> Assessment {
    let Criteria { service, track, expected, .. } = *criteria;
    let mut rewrites =
        Vec::from_iter(works(candidates).flat_map(|it| &it.rewrites).map(|it| Difference::new(it, track)));
    let mut differences = differences(all, track);
    rewrites.sort();
    differences.retain(|it| {
        !rewrites.iter().any(|rewrite| (&rewrite.object, &rewrite.field) == (&it.object, &it.field))
    });
    for it in rewrites.iter_mut().chain(&mut differences) {
        it.is_expected = expected.iter().any(|text| it.field.contains(text) || it.action.contains(text));
    }

    // Shadows each compare everything. A canary's own objects are compared by stable, and the rest by the canary.
    let most = |answers, part: fn(&Compared) -> usize| {
        works(answers).map(|it| part(&it.compared)).max().unwrap_or(0)
    };
    let by_stable = |part: fn(&Compared) -> usize| works(stable).map(|it| part(&it.compared)).sum::<usize>();
    let total = |part| most(candidates, part) + if track == "canary" { by_stable(part) } else { 0 };
    let compared = Compared {
        objects: total(|it| it.objects),
        changes: total(|it| it.changes),
        creations: total(|it| it.creations),
        tailnet_calls: total(|it| it.tailnet_calls),
    };

    let started = candidates.iter().filter_map(|it| Some(it.report.as_ref()?.started)).min();
    let earlier = Vec::from_iter(works(stable).flat_map(|work| &work.changes));
    let beside = Vec::from_iter(earlier.iter().copied().filter(|change| Some(change.time) >= started));
    let is_same_period = beside.len() >= SAMPLE;
    let ours = Vec::from_iter(works(candidates).flat_map(|work| &work.changes));
    let theirs = if is_same_period { beside } else { earlier };
    // Queues and rate limits grow with the load, so they count only where both tracks had the same.
    let seconds = |it: &ChangeRecord| if is_same_period { it.work_seconds } else { it.request_seconds };
    let name = |it: &&Answer| {
        it.report.as_ref().map_or(it.name.clone(), |own| format!("{} ({})", it.name, own.version))
    };
    Assessment {
        service: service.name(),
        track,
        replicas: candidates.iter().map(name).collect(),
        owned_count: works(candidates).map(|work| work.owned_count).sum(),
        owned: works(candidates).flat_map(|work| work.owned.clone()).collect(),
        stable_owned_count: works(stable).map(|work| work.owned_count).sum(),
        compared,
        rewrites,
        differences,
        failing: works(candidates).flat_map(|work| work.failing.clone()).collect(),
        looping: works(candidates).flat_map(|work| work.looping.clone()).collect(),
        broken_tailnets: criteria.tailnets.iter().filter_map(Health::outage).collect(),
        candidate: Figures::of(&ours),
        stable: Figures::of(&theirs),
        pace: Pace::typical(&ours, &theirs, seconds),
        is_same_period,
        ..Assessment::default()
    }
}

impl Assessment {
    fn faults(&self, candidates: &[&Answer]) -> Vec<String> {
        let mut faults = Vec::new();
        for answer in candidates {
            if let Some(Trouble::Broken(why)) = &answer.trouble {
                faults.push(format!("{} {why}", answer.name));
            }
            if let Some(Fitness::Unfit(why)) = answer.work().map(|work| &work.fitness) {
                faults.push(format!("{} cannot work: {why}", answer.name));
            }
        }
        let mut add = |what: &str, objects: BTreeSet<&String>| {
            let objects = Vec::from_iter(objects.into_iter().cloned());
            faults.extend((!objects.is_empty()).then(|| format!("{what} {}", listed(&objects))));
        };
        add("it rewrote", unexpected(&self.rewrites));
        add("it differs from stable on", unexpected(&self.differences));
        add(
            "it keeps failing on",
            self.failing.iter().filter(|it| !it.is_inherited).map(|it| &it.object).collect(),
        );
        add("it writes in a loop for", self.looping.iter().collect());

        let Figures { changes, with_errors, .. } = self.candidate;
        if with_errors >= SAMPLE && self.candidate.error_share() > self.stable.error_share() + ERROR_MARGIN {
            let Figures { changes: all, with_errors: theirs, .. } = self.stable;
            faults.push(format!(
                "{with_errors} of its {changes} changes met errors, and {theirs} of stable's {all}"
            ));
        }
        let margin = if self.is_same_period { SLOW_MARGIN } else { SLOW_MARGIN_ACROSS_PERIODS };
        faults.extend(self.slowness(margin).map(|times| format!("it is slow: {times}")));
        faults
    }

    /// Both tracks' times, if the candidate's is past the factor by more than this many seconds.
    fn slowness(&self, margin: f64) -> Option<String> {
        let Pace { candidate, stable } = self.pace.filter(|_| self.candidate.changes >= SAMPLE)?;
        let theirs = stable.map_or("no known time".into(), duration);
        let is_slow = candidate > stable.unwrap_or(0.0) * SLOW_FACTOR + margin;
        is_slow.then(|| format!("a change takes it {}, and stable {theirs}", duration(candidate)))
    }

    fn gaps(&self, candidates: &[&Answer], stable: &[&Answer], criteria: &Criteria) -> Vec<String> {
        if candidates.is_empty() {
            return vec![format!("{} has no {} running", self.service, self.track)];
        }
        let mut gaps = Vec::from_iter(candidates.iter().filter_map(|answer| silence(answer)));
        gaps.extend(
            stable.iter().filter(|answer| answer.work().is_none()).filter_map(|answer| silence(answer)),
        );
        gaps.extend(
            stable.is_empty().then(|| "no stable replica runs, so there is nothing to compare with".into()),
        );

        let (changes, verb) = match self.track {
            "shadow" => (self.compared.changes, "compared"),
            _ => (self.candidate.finished, "finished"),
        };
        if changes < criteria.min_changes {
            let hint = match self.track == "canary" && self.owned_count == 0 {
                true => "it owns nothing, so raise its percent or pin an object to it",
                false => "create, edit or delete some objects",
            };
            gaps.push(format!(
                "it has {verb} {} of the {} needed; {hint}",
                count(changes, "change"),
                criteria.min_changes
            ));
        }
        if criteria.service == OwningController::Provisioner && self.compared.tailnet_calls == 0 {
            gaps.push(
                "no auth key has been compared; create a ProxyGroup, or an object with a proxy of its own"
                    .to_owned(),
            );
        }
        let hint = "let stable make some changes at the same time";
        gaps.extend(
            self.slowness(SLOW_MARGIN).map(|times| format!("it or the cluster may be slow: {times}; {hint}")),
        );
        gaps
    }
}

fn unexpected(differences: &[Difference]) -> BTreeSet<&String> {
    differences.iter().filter(|it| !it.is_expected).map(|it| &it.object).collect()
}

/// Why a replica cannot vouch for its work yet.
fn silence(answer: &Answer) -> Option<String> {
    let why = match (&answer.trouble, &answer.report) {
        (Some(trouble), _) => trouble.text().to_owned(),
        (None, Some(report)) if !report.obstacles.is_empty() => {
            format!("not ready: {}", report.obstacles.join("; "))
        }
        (None, Some(report)) if report.work.is_none() => "it does not answer about its work".to_owned(),
        (None, _) => match &answer.work()?.fitness {
            Fitness::Unknown(why) => format!("not known to work: {why}"),
            Fitness::Fit | Fitness::Unfit(_) => return None,
        },
    };
    Some(format!("{}: {why}", answer.name))
}

#[cfg(test)]
mod tests;
