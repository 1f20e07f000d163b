//! The soak: steady churn of every kind under ever new names, with a fault each minute.
//!
//! The invariants are checked throughout. At the end, what the long-lived replicas hold must have stayed level, and
//! the cluster must equal one that was built without churn or faults.

mod churn;
mod inspector;
mod levels;
mod population;
mod schedule;

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tokio::time::{Instant, sleep, sleep_until};

use self::churn::Churn;
use self::inspector::Inspector;
use self::levels::Levels;
use self::schedule::PATIENCE;
use super::Rig;
use super::outline::Outline;
use super::seeded::perform;
use crate::{Json, Sandbox, usage};

/// The default.
const LEASE: Duration = Duration::from_secs(10);
const MINUTE: Duration = Duration::from_secs(60);
const STEPS_PER_MINUTE: u32 = 12;
/// A fault lasts for the first steps of its minute, which is long enough for a Lease to lapse.
const FAULTY_STEPS: u32 = 4;
const STEPS_PER_CHECK: u32 = 6;
/// How long the cluster must stay the same to count as at rest.
const REST: Duration = Duration::from_secs(5);

/// Prints a line each minute and a table at the end. A problem is printed at once, and the soak goes on.
pub async fn soak(minutes: u32) -> Result<()> {
    let mut soak = Soak::start().await?;
    let replicas = soak.rig.members.iter().map(|member| member.replica.clone()).collect();
    let (levels, started) = (Levels::start(replicas).await?, Instant::now());
    for minute in 0..minutes {
        let (busy, begun) = (soak.cpu_seconds(), Instant::now());
        let (fault, steps) = (soak.run_minute(minute, started + MINUTE * minute).await?, soak.churn.steps);
        let busy = soak.cpu_seconds().into_iter().zip(busy).map(|(now, before)| (now - before).max(0.0));
        let load =
            Vec::from_iter(busy.map(|it| format!("{:.0}%", 100.0 * it / begun.elapsed().as_secs_f64())));
        println!(
            "minute {}: {fault}; {steps} steps, {} changes, {} problems; {}; CPU {}",
            minute + 1,
            soak.inspector.changes,
            soak.inspector.problems.len(),
            levels.latest(),
            load.join(" + "),
        );
    }
    let (table, rises) = levels.judge(MINUTE * minutes)?;
    println!("\n{table}\n");
    let (steps, lives) = (soak.churn.steps, soak.churn.lives);
    if let Err(error) = soak.converge().await {
        soak.inspector.report(&soak.rig, format!("{error:#}"))?;
    }
    let Soak { rig, inspector: Inspector { problems, changes, .. }, .. } = soak;
    let problems = [problems, rises].concat();
    ensure!(problems.is_empty(), "the soak failed:\n{}", problems.join("\n"));
    rig.finish().await?;
    println!("Passed: {minutes} faults, {steps} steps, {lives} names and {changes} changes checked.");
    Ok(())
}

struct Soak {
    rig: Rig,
    churn: Churn,
    inspector: Inspector,
    /// The cluster before anything was applied.
    empty: Outline,
}

impl Soak {
    async fn start() -> Result<Self> {
        let builder = Sandbox::builder()
            .gateway_api()
            .env("TAILSPAN_ORPHAN_GRACE", format!("{:?}", 2 * LEASE))
            .env("TAILSPAN_TAILNET_CHECK_INTERVAL", "15s")
            .env("OTEL_BSP_SCHEDULE_DELAY", 5000);
        let rig = Rig::assemble(builder, &schedule::CONSUMERS, LEASE).await?;
        // The soak shares its machine, so whatever polls does so seldom.
        rig.sandbox.node.set_pace(Duration::from_millis(500));
        rig.deadlines.sample_every(Duration::from_secs(5));
        rig.set_repair_deadline(Some(PATIENCE));
        population::add_peers(&rig.sandbox)?;
        for step in schedule::spread_streams(0) {
            perform(&rig, &step).await?;
        }
        let empty = at_rest(&rig, |_| Ok(Vec::new())).await?;
        let mut soak = Self { rig, churn: Churn::new(), inspector: Inspector::default(), empty };
        soak.build().await.context("before the first fault")?;
        println!("The logs are in {}", soak.rig.sandbox.logs().display());
        println!(
            "Each line sums the replicas that are never restarted. CPU is that of this program, Kubernetes and those."
        );
        Ok(soak)
    }

    /// Gives the minute's fault. On a machine that is too slow for all its steps, the minute has fewer.
    async fn run_minute(&mut self, minute: u32, begins: Instant) -> Result<&'static str> {
        let (name, fault) = schedule::fault_of(minute);
        for step in &fault {
            let performed = perform(&self.rig, step).await;
            self.note(performed)?;
        }
        for step in 1..=STEPS_PER_MINUTE {
            let due = begins + MINUTE * step / STEPS_PER_MINUTE;
            if Instant::now() < due {
                if let Some(overdue) = self.churn.step(&self.rig).await? {
                    self.inspector.report(&self.rig, overdue)?;
                }
                sleep_until(due).await;
                if step % STEPS_PER_CHECK == 0 {
                    self.inspector.check(&mut self.rig).await?;
                }
            }
            if step == FAULTY_STEPS {
                self.rig.heal()?;
                self.rig.set_repair_deadline(Some(PATIENCE));
            }
        }
        Ok(name)
    }

    fn note(&mut self, outcome: Result<()>) -> Result<()> {
        outcome.or_else(|error| self.inspector.report(&self.rig, format!("{error:#}")))
    }

    /// Applies the population as it stands, and waits until all of it is ready.
    async fn build(&mut self) -> Result<Outline> {
        churn::apply(&self.rig.sandbox.kube, &self.churn.objects(&self.rig.sandbox)?).await?;
        self.settle().await
    }

    async fn settle(&mut self) -> Result<Outline> {
        let outline = at_rest(&self.rig, |_| self.churn.awaited(&self.rig)).await;
        self.inspector.check_at_rest(&mut self.rig).and(outline)
    }

    /// Deleting everything shows any leak. Building it again gives the cluster as it should have been.
    async fn converge(&mut self) -> Result<()> {
        let soaked = self.settle().await.context("after the last fault")?;
        churn::delete(&self.rig.sandbox.kube, &self.churn.objects(&self.rig.sandbox)?).await?;
        let left = |outline: &Outline| {
            let mut left = Vec::from_iter(outline.difference(&self.empty).lines().map(str::to_owned));
            let is_going =
                |objects: &[&Value]| objects.iter().find(|it| it.is_terminating()).map(|it| it.id());
            left.extend(self.rig.history.with_objects(is_going));
            Ok(left)
        };
        at_rest(&self.rig, left).await.context("after deleting everything")?;
        self.inspector.check_at_rest(&mut self.rig)?;
        let fresh = self.build().await.context("when building everything again")?;
        ensure!(soaked == fresh, "the soak left a cluster unlike a new one:\n{}", soaked.difference(&fresh));
        Ok(())
    }

    /// Of this program, the control plane, and the replicas that are never restarted.
    fn cpu_seconds(&self) -> [f64; 3] {
        let steady = self.rig.members.iter().enumerate().filter(|(member, _)| schedule::is_steady(*member));
        let replicas = steady.filter_map(|(_, member)| member.replica.pid()).collect();
        [vec![std::process::id()], self.rig.sandbox.control_plane.pids(), replicas]
            .map(|pids| pids.into_iter().filter_map(|pid| usage::cpu_seconds(pid).ok()).sum())
    }
}

/// Waits until nothing is awaited, unfinished or changing.
async fn at_rest(rig: &Rig, awaited: impl Fn(&Outline) -> Result<Vec<String>>) -> Result<Outline> {
    let (started, mut before) = (Instant::now(), None);
    loop {
        let outline = rig.outline();
        let mut awaited = [awaited(&outline)?, rig.deadlines.pending()].concat();
        awaited.extend(outline.unfinished().into_iter().cloned());
        awaited.extend(rig.ensure_ready().await.err().map(|error| error.to_string()));
        if awaited.is_empty() && before.as_ref() == Some(&outline) {
            return rig.sandbox.audit.settle(REST).await.map(|_| rig.outline());
        }
        ensure!(started.elapsed() < PATIENCE, "the cluster did not come to rest: {awaited:#?}");
        before = Some(outline);
        sleep(REST).await;
    }
}
