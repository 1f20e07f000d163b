//! Samples what each replica holds, and judges whether that has stayed level.

use std::fmt::Write;
use std::fs;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::future::join_all;
use tokio::time::{Instant, sleep};

use super::schedule::is_steady;
use crate::shared::{Shared, Task};
use crate::{Replica, usage};

const SAMPLE_EVERY: Duration = Duration::from_secs(10);

/// From the third quarter to the fourth, the median may rise by [`SHARE`] of itself plus `slack`.
struct Measure {
    name: &'static str,
    slack: f64,
    decimals: usize,
}

const SHARE: f64 = 0.05;
/// The slack is for pages that the allocator keeps, and for idle connections with their tasks.
const MEASURES: [Measure; 4] = [
    Measure { name: "anonymous MiB", slack: 0.5, decimals: 1 },
    Measure { name: "open files", slack: 4.0, decimals: 0 },
    Measure { name: "threads", slack: 1.0, decimals: 0 },
    Measure { name: "tasks", slack: 6.0, decimals: 0 },
];

struct Sample {
    member: usize,
    at: Duration,
    /// In the order of [`MEASURES`].
    values: [f64; 4],
}

pub(super) struct Levels {
    /// Each with its first process.
    replicas: Vec<(Replica, Option<u32>)>,
    samples: Shared<Vec<Sample>>,
    _sampler: Task,
}

impl Levels {
    pub(super) async fn start(replicas: Vec<Replica>) -> Result<Self> {
        for replica in &replicas {
            read(replica).await.with_context(|| format!("cannot measure {}", replica.service().binary()))?;
        }
        let (samples, started) = (Shared::<Vec<Sample>>::default(), Instant::now());
        let (sampled, kept) = (replicas.clone(), samples.clone());
        let sampler = Task::spawn(async move {
            loop {
                let at = started.elapsed();
                // One that is paused or dead gives no sample.
                let read = join_all(sampled.iter().map(read)).await.into_iter().enumerate();
                kept.lock()
                    .extend(read.filter_map(|(member, it)| Some(Sample { member, at, values: it.ok()? })));
                sleep(SAMPLE_EVERY).await;
            }
        });
        let replicas = replicas.into_iter().map(|replica| (replica.clone(), replica.pid())).collect();
        Ok(Self { replicas, samples, _sampler: sampler })
    }

    /// The sums of the latest samples of the replicas that are never restarted.
    pub(super) fn latest(&self) -> String {
        let samples = self.samples.lock();
        let steady = (0..self.replicas.len()).filter(|member| is_steady(*member));
        let latest =
            Vec::from_iter(steady.filter_map(|member| samples.iter().rfind(|it| it.member == member)));
        let sum = |(at, Measure { name, decimals, .. }): (usize, &Measure)| {
            format!("{:.decimals$} {name}", latest.iter().map(|it| it.values[at]).sum::<f64>())
        };
        Vec::from_iter(MEASURES.iter().enumerate().map(sum)).join(", ")
    }

    /// Gives a table of the medians of each quarter of `length`, and what was not level.
    pub(super) fn judge(self, length: Duration) -> Result<(String, Vec<String>)> {
        let (samples, mut problems) = (self.samples.lock(), Vec::new());
        let mut table = format!("{:<24}", "Median of each quarter");
        MEASURES.iter().try_for_each(|measure| write!(table, " | {:<19}", measure.name))?;
        write!(table, " |\n{:<24}", "The 4th may add")?;
        MEASURES
            .iter()
            .try_for_each(|it| write!(table, " | {:<19}", format!("{}% + {}", SHARE * 100.0, it.slack)))?;
        table.push_str(" |");
        for (member, (replica, pid)) in self.replicas.iter().enumerate() {
            let number =
                self.replicas[..member].iter().filter(|it| it.0.service() == replica.service()).count();
            let (name, before) = (format!("{}-{number}", replica.service().binary()), problems.len());
            write!(table, "\n{name:<24}")?;
            for (at, measure) in MEASURES.iter().enumerate() {
                let own = samples.iter().filter(|it| it.member == member).map(|it| (it.at, it.values[at]));
                let medians = quarters(&Vec::from_iter(own), length);
                table.push_str(" |");
                medians.iter().try_for_each(|it| write!(table, " {:>4.*}", measure.decimals, it))?;
                if is_steady(member) && !measure.is_level(medians) {
                    problems.push(format!(
                        "{name} went from {:.1} to {:.1} {}",
                        medians[2], medians[3], measure.name
                    ));
                }
            }
            if is_steady(member) && replica.pid() != *pid {
                problems.push(format!("{name} did not last"));
            }
            let verdict = if problems.len() == before { "level" } else { "NOT LEVEL" };
            write!(table, " | {}", if is_steady(member) { verdict } else { "restarted" })?;
        }
        Ok((table, problems))
    }
}

impl Measure {
    fn is_level(&self, [.., third, fourth]: [f64; 4]) -> bool {
        fourth <= third * (1.0 + SHARE) + self.slack
    }
}

/// The median of each quarter. One without a sample has NaN, which is never level.
fn quarters(samples: &[(Duration, f64)], length: Duration) -> [f64; 4] {
    [0, 1, 2, 3].map(|quarter| {
        let period = length * quarter / 4..length * (quarter + 1) / 4;
        let mut values = Vec::from_iter(samples.iter().filter(|it| period.contains(&it.0)).map(|it| it.1));
        values.sort_by(f64::total_cmp);
        values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
    })
}

async fn read(replica: &Replica) -> Result<[f64; 4]> {
    let tasks = replica.metric("tailspan_tasks", &[]).await?;
    ensure!(tasks > 0.0, "it has no metric tailspan_tasks");
    let pid = replica.pid().context("it does not run")?;
    let count = |folder| anyhow::Ok(fs::read_dir(format!("/proc/{pid}/{folder}"))?.count() as f64);
    Ok([usage::heap_mib(pid)?, count("fd")?, count("task")?, tasks])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_leak_or_a_gap_is_not_level_but_a_warm_up_or_a_spike_is() {
        let is_level = |minutes: u64, files: fn(u64) -> u64| {
            let samples = Vec::from_iter((0..minutes).map(|it| (Duration::from_secs(it), files(it) as f64)));
            MEASURES[1].is_level(quarters(&samples, Duration::from_secs(60)))
        };
        assert!(!is_level(60, |minute| 20 + minute));
        assert!(!is_level(45, |_| 20));
        assert!(is_level(60, |minute| 20 + minute.min(30)));
        assert!(is_level(60, |minute| if minute == 55 { 200 } else { 20 }));
    }
}
