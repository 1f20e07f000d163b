//! Checks the invariants of a cluster that never rests, and keeps the evidence of what it finds.

use std::collections::VecDeque;
use std::fs;

use anyhow::Result;
use serde_json::{Value, json};

use crate::Json;
use crate::faults::Rig;
use crate::faults::history::has_secret;
use crate::faults::judge::TailnetRecord;
use crate::kube::Change;

/// After this many checks, every watcher has seen a change, whatever the faults.
const CHECKS_UNTIL_KNOWN: usize = 4;

#[derive(Default)]
pub(super) struct Inspector {
    /// Where the tailnets and the cluster stood at the last check. Every watch has got that far by the next.
    last: Option<(TailnetRecord, u64)>,
    versions: VecDeque<u64>,
    /// Those of the last two checks.
    recent: [Vec<Change>; 2],
    pub(super) changes: usize,
    pub(super) problems: Vec<String>,
}

impl Inspector {
    /// Checks what had happened by the last call.
    pub(super) async fn check(&mut self, rig: &mut Rig) -> Result<()> {
        let record = TailnetRecord::read(&rig.sandbox);
        // A check that a busy API server spoils is made up for by the next.
        let Ok(list) = rig.sandbox.kube.text("/api/v1/namespaces?limit=1").await else { return Ok(()) };
        let now = serde_json::from_str::<Value>(&list)?.version();
        let Some((record, version)) = self.last.replace((record, now)) else { return Ok(()) };
        self.versions.push_back(version);
        if self.versions.len() > CHECKS_UNTIL_KNOWN {
            rig.judge.invariants.absences.note_known(self.versions.pop_front().unwrap_or_default());
        }
        self.check_up_to(rig, &record, version)
    }

    /// Checks all that has happened, in a cluster that is at rest.
    pub(super) fn check_at_rest(&mut self, rig: &mut Rig) -> Result<()> {
        self.check_up_to(rig, &TailnetRecord::read(&rig.sandbox), u64::MAX)
    }

    fn check_up_to(&mut self, rig: &mut Rig, record: &TailnetRecord, version: u64) -> Result<()> {
        let changes = rig.history.take_changes(version);
        self.changes += changes.len();
        self.recent = [std::mem::take(&mut self.recent[1]), changes.clone()];
        if let Err(error) = rig.check_changes(record, changes) {
            self.report(rig, error.to_string())?;
        }
        let mut spans = rig.sandbox.traces.take_spans().into_iter().map(|span| format!("{span:?}"));
        spans
            .find(|span| has_secret(span))
            .map_or(Ok(()), |span| self.report(rig, format!("a secret is in {span}")))
    }

    /// Prints a problem, and saves the objects and their latest changes beside the logs.
    pub(super) fn report(&mut self, rig: &Rig, problem: String) -> Result<()> {
        let path = rig.sandbox.logs().join(format!("problem-{}.json", self.problems.len() + 1));
        let changes =
            self.recent.iter().flatten().map(|it| json!({"deleted": it.deleted, "object": it.object}));
        let objects = rig.history.with_objects(|objects| json!(objects));
        let (time, changes) = (jiff::Timestamp::now().to_string(), Value::from_iter(changes));
        fs::write(
            &path,
            json!({"problem": problem, "time": time, "changes": changes, "objects": objects}).to_string(),
        )?;
        println!("PROBLEM at {time}: {problem}\nThe evidence is in {}", path.display());
        self.problems.push(problem);
        Ok(())
    }
}
