//! What may be wrong for a moment and not for long: exposure that no manifest asks for, and a Ready parent
//! without a path.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::history::History;
use super::objects::Objects;
use super::snapshot::{Snapshot, Working};
use super::{exposure, paths};
use crate::shared::{Shared, Task};
use crate::{Json, Sandbox};

/// How long either may last while Tailspan itself is undisturbed. Most of it is room for a busy machine.
pub const REPAIR_DEADLINE: Duration = Duration::from_secs(30);
const SAMPLE_EVERY: Duration = Duration::from_millis(200);

#[derive(Default)]
struct Clock {
    /// `None` while suspended.
    deadline: Option<Duration>,
    pace: Option<Duration>,
    since: BTreeMap<String, Instant>,
    missed: BTreeMap<String, Duration>,
}

impl Clock {
    fn note(&mut self, wrongs: Vec<String>, now: Instant) {
        let Some(deadline) = self.deadline else { return self.since.clear() };
        self.since.retain(|wrong, _| wrongs.contains(wrong));
        for wrong in wrongs {
            if now - *self.since.entry(wrong.clone()).or_insert(now) > deadline {
                self.missed.insert(wrong, deadline);
            }
        }
    }
}

pub(super) struct Deadlines {
    look: Arc<dyn Fn() -> Vec<String> + Send + Sync>,
    clock: Shared<Clock>,
    _sampler: Task,
}

impl Deadlines {
    pub(super) fn start(sandbox: &Sandbox, history: Arc<History>) -> Self {
        let (tailnets, serve_config) = (sandbox.node.tailnets(), sandbox.node.serve_configs());
        let look = Arc::new(move || {
            history.with_objects(|objects| {
                let reachable = tailnets
                    .iter()
                    .flat_map(|tailnet| tailnet.reachable().into_iter().map(move |it| (tailnet, it)));
                let working = reachable.filter_map(|(tailnet, (name, device))| {
                    let pod = *objects.iter().find(|pod| pod["kind"] == "Pod" && pod.name() == name)?;
                    Some(Working {
                        pod,
                        tailnet,
                        device,
                        serve_config: serve_config(&name).unwrap_or_default(),
                    })
                });
                let snapshot =
                    Snapshot { objects: Objects(objects), working: working.collect(), tailnets: &tailnets };
                [exposure::unasked(&snapshot), paths::broken(&snapshot)].concat()
            })
        });
        let clock = Shared::<Clock>::default();
        clock.lock().deadline = Some(REPAIR_DEADLINE);
        let (sampled, noted) = (look.clone(), clock.clone());
        let sampler = Task::spawn(async move {
            loop {
                let pace = noted.lock().pace;
                sleep(pace.unwrap_or(SAMPLE_EVERY)).await;
                let wrongs = sampled();
                noted.lock().note(wrongs, Instant::now());
            }
        });
        Self { look, clock, _sampler: sampler }
    }

    pub(super) fn set(&self, deadline: Option<Duration>) {
        self.clock.lock().deadline = deadline;
    }

    pub(super) fn sample_every(&self, pace: Duration) {
        self.clock.lock().pace = Some(pace);
    }

    /// What was wrong in the last sample.
    pub(super) fn last_seen(&self) -> Vec<String> {
        self.clock.lock().since.keys().cloned().collect()
    }

    /// What is wrong now and has not yet missed its deadline.
    pub(super) fn pending(&self) -> Vec<String> {
        let mut wrongs = (self.look)();
        wrongs.retain(|wrong| !self.clock.lock().missed.contains_key(wrong));
        wrongs
    }

    pub(super) fn take_violations(&self) -> Vec<String> {
        let mut clock = self.clock.lock();
        let missed = std::mem::take(&mut clock.missed);
        clock.since.retain(|wrong, _| !missed.contains_key(wrong));
        missed.into_iter().map(|(wrong, deadline)| format!("for over {deadline:?}, {wrong}")).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_unbroken_stretch_misses_the_deadline() {
        let start = Instant::now();
        let mut clock = Clock { deadline: Some(Duration::from_secs(3)), ..Clock::default() };
        for (second, wrongs) in [(0, vec!["a", "b"]), (2, vec!["a"]), (4, vec!["a", "b"])] {
            clock.note(wrongs.into_iter().map(str::to_owned).collect(), start + Duration::from_secs(second));
        }
        assert_eq!(Vec::from_iter(clock.missed.keys()), ["a"]);
    }
}
