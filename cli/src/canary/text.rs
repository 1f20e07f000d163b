//! An assessment for people.

use anstyle::Style;
use tailspan_reconcile::work::Compared;

use super::assessment::{Assessment, Verdict};
use super::difference::Difference;
use super::figures::Figures;
use crate::output::{
    BAD, CAUTION, GOOD, Report, STRONG, bounded, count, duration, listed, paint, printable, table,
};

/// The JSON has the rest.
const MOST_SHOWN: usize = 20;

fn fact(label: &str, text: &str) -> String {
    format!("{} {}", paint(STRONG, &format!("{label:<9}")), printable(text))
}

fn section(title: &str, items: Vec<String>) -> Vec<String> {
    let rest = items.len().checked_sub(MOST_SHOWN).filter(|rest| *rest > 0);
    let shown = items.iter().take(MOST_SHOWN).cloned().chain(rest.map(|rest| format!("and {rest} more")));
    let lines = shown.map(|item| format!("  {}", printable(&bounded(&item))));
    if items.is_empty() {
        Vec::new()
    } else {
        [String::new(), paint(STRONG, title)].into_iter().chain(lines).collect()
    }
}

fn row(track: &str, figures: &Figures) -> (Style, [String; 6]) {
    let Figures { changes, with_errors, median_seconds, p90_seconds, median_work_seconds, .. } = *figures;
    let [median, p90, work] =
        [median_seconds, p90_seconds, median_work_seconds].map(|it| it.map_or("-".into(), duration));
    (Style::new(), [track.to_owned(), changes.to_string(), with_errors.to_string(), median, p90, work])
}

impl Assessment {
    fn described(&self, differences: &[Difference]) -> Vec<String> {
        let note = |it: &Difference| if it.is_expected { ", as expected" } else { "" };
        differences
            .iter()
            .map(|it| format!("{}: {}{}", it.object, it.describe(self.track), note(it)))
            .collect()
    }

    fn evidence(&self) -> Vec<String> {
        let Compared { objects, changes, creations, tailnet_calls } = self.compared;
        let counts = [
            (objects, "object"),
            (changes, "change"),
            (creations, "creation"),
            (tailnet_calls, "tailnet call"),
        ];
        let owns = match self.owned_count {
            0 => "nothing".to_owned(),
            owned => format!(
                "{owned} of {}: {}",
                count(owned + self.stable_owned_count, "object"),
                listed(&self.owned)
            ),
        };
        let mut lines = vec![
            fact("Replicas", &listed(&self.replicas)),
            fact("Owns", &owns),
            fact("Compared", &counts.map(|(number, noun)| count(number, noun)).join(", ")),
        ];
        if !self.broken_tailnets.is_empty() {
            lines.push(fact("Left out", &format!("the changes on {}", listed(&self.broken_tailnets))));
        }
        if self.track == "canary" {
            let stable = if self.is_same_period { "stable" } else { "stable, earlier too" };
            let header = ["TRACK", "CHANGES", "WITH ERRORS", "MEDIAN", "90TH PERCENTILE", "MEDIAN OWN WORK"];
            lines.push(String::new());
            lines.extend(table(
                header,
                [row(self.track, &self.candidate), row(stable, &self.stable)].into_iter(),
            ));
        }
        lines.extend(section("Settled objects that it rewrote", self.described(&self.rewrites)));
        lines.extend(section("Differences from stable", self.described(&self.differences)));
        lines.extend(section(
            "Failing",
            self.failing.iter().map(|it| format!("{}: {}", it.object, it.message)).collect(),
        ));
        lines.push(String::new());
        lines
    }
}

impl Report for Assessment {
    fn lines(&self) -> Vec<String> {
        let (style, verdict) = match self.verdict {
            Verdict::Good => (GOOD, "good"),
            Verdict::Bad => (BAD, "bad"),
            Verdict::Inconclusive => (CAUTION, "not enough evidence"),
        };
        let mut lines = if self.replicas.is_empty() { Vec::new() } else { self.evidence() };
        let title = paint(STRONG, &format!("The {} of {}:", self.track, self.service));
        lines.push(format!("{title} {}", paint(style, verdict)));
        lines.extend(self.reasons.iter().map(|reason| format!("  {}", printable(&bounded(reason)))));
        lines
    }

    fn is_success(&self) -> bool {
        self.verdict == Verdict::Good
    }
}
