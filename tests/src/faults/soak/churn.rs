//! Takes the slots through their lives, one step at a time.
//!
//! A slot goes on only once its last step has taken effect. So the population stays the same on a slow machine, and
//! a slot that Tailspan has forgotten shows.

use anyhow::{Result, ensure};
use serde_json::Value;
use tokio::time::Instant;

use super::population::{self, SUBJECTS, Stage, name_of};
use super::schedule::PATIENCE;
use crate::faults::Rig;
use crate::faults::world::put;
use crate::kube::tolerate;
use crate::{Json, Kube, Sandbox, eventually_within};

struct Slot {
    /// In [`SUBJECTS`].
    place: usize,
    life: usize,
    /// `None` once it has been deleted.
    stage: Option<Stage>,
    since: Instant,
}

pub(super) struct Churn {
    slots: Vec<Slot>,
    turn: usize,
    pub(super) lives: usize,
    pub(super) steps: usize,
}

impl Churn {
    /// The slots begin at different stages, so that every minute has the same mix of steps.
    pub(super) fn new() -> Self {
        let slot = |life| {
            let stage = [Stage::Created, Stage::Edited, Stage::Moved][life % 3];
            Slot { place: life, life, stage: Some(stage), since: Instant::now() }
        };
        let slots = Vec::from_iter((0..SUBJECTS.len()).map(slot));
        Self { lives: slots.len(), slots, turn: 0, steps: 0 }
    }

    /// All that users have applied and not deleted.
    pub(super) fn objects(&self, sandbox: &Sandbox) -> Result<Vec<Value>> {
        let mut objects = population::fixtures(sandbox)?;
        for slot in &self.slots {
            objects.extend(slot.objects(sandbox)?);
        }
        Ok(objects)
    }

    /// Gives the next slot its turn, and a new life to each slot of which nothing is left. Gives what a slot has
    /// awaited for too long, if one has.
    pub(super) async fn step(&mut self, rig: &Rig) -> Result<Option<String>> {
        let (sandbox, mut overdue) = (&rig.sandbox, None);
        self.turn = (self.turn + 1) % self.slots.len();
        for slot in &mut self.slots {
            if slot.place != self.turn && slot.stage.is_some() {
                continue;
            }
            let objects = slot.objects(sandbox)?;
            if let Some(awaited) = slot.awaited(rig, &objects) {
                if slot.since.elapsed() > PATIENCE && overdue.is_none() {
                    overdue = Some(format!(
                        "{PATIENCE:?} after {:?} was {:?}, {awaited}",
                        SUBJECTS[slot.place], slot.stage
                    ));
                    slot.since = Instant::now();
                }
                continue;
            }
            let (life, stage) = match slot.stage {
                None => (self.lives, Some(Stage::Created)),
                Some(Stage::Created) => (slot.life, Some(Stage::Edited)),
                Some(Stage::Edited) => (slot.life, Some(Stage::Moved)),
                Some(Stage::Moved) => (slot.life, None),
            };
            let next = Slot { life, stage, since: Instant::now(), ..*slot };
            self.lives = self.lives.max(life + 1);
            self.steps += 1;
            // A request can time out on a busy machine.
            eventually_within(PATIENCE, "the API server to take a step", async || match stage {
                Some(_) => apply(&sandbox.kube, &next.objects(sandbox)?).await,
                None => delete(&sandbox.kube, &objects).await,
            })
            .await?;
            *slot = next;
        }
        Ok(overdue)
    }

    /// What the slots await.
    pub(super) fn awaited(&self, rig: &Rig) -> Result<Vec<String>> {
        let awaited = |slot: &Slot| slot.objects(&rig.sandbox).map(|it| slot.awaited(rig, &it)).transpose();
        self.slots.iter().filter_map(awaited).collect()
    }
}

impl Slot {
    fn objects(&self, sandbox: &Sandbox) -> Result<Vec<Value>> {
        self.stage.map_or(Ok(Vec::new()), |stage| population::objects(sandbox, self.place, self.life, stage))
    }

    fn awaited(&self, rig: &Rig, manifests: &[Value]) -> Option<String> {
        let name = name_of(self.life);
        let in_cluster = rig.history.with_objects(|objects| {
            let mut own = objects.iter().filter(|it| it.name().contains(&name) && it["kind"] != "Event");
            if self.stage.is_none() {
                return own.next().map(|it| format!("{} {} is still there", it.str_at("/kind"), it.id()));
            }
            let own = Vec::from_iter(own);
            let is_done = |manifest: &&Value| {
                own.iter()
                    .any(|it| it["kind"] == manifest["kind"] && it.id() == manifest.id() && is_ready(it))
            };
            let unready = manifests.iter().find(|it| !is_done(it))?;
            Some(format!("{} {} is not ready", unready.str_at("/kind"), unready.id()))
        });
        in_cluster.or_else(|| rig.deadlines.last_seen().into_iter().find(|wrong| wrong.contains(&name)))
    }
}

fn is_ready(object: &Value) -> bool {
    let entries = object.items_at("/status/parents").iter().chain([&object["status"]]);
    let conditions = Vec::from_iter(entries.flat_map(|entry| entry.items_at("/conditions")));
    let holds = |condition: &&Value| {
        let (seen, generation) = (&condition["observedGeneration"], &object["metadata"]["generation"]);
        condition["status"] == "True" && (seen.is_null() || generation.is_null() || seen == generation)
    };
    match object.str_at("/kind") {
        "Namespace" | "EndpointSlice" | "ReferenceGrant" => true,
        "Service" if object["metadata"]["annotations"].is_null() => true,
        "Ingress" => !object.items_at("/status/loadBalancer/ingress").is_empty(),
        _ => !conditions.is_empty() && conditions.iter().all(holds),
    }
}

pub(super) async fn apply(kube: &Kube, objects: &[Value]) -> Result<()> {
    for object in objects {
        ensure!(put(kube, object).await?, "{} {} is being deleted", object["kind"], object.id());
    }
    Ok(())
}

pub(super) async fn delete(kube: &Kube, objects: &[Value]) -> Result<()> {
    for object in objects.iter().rev() {
        tolerate(404, kube.delete(object.str_at("/kind"), &object.id()).await)?;
    }
    Ok(())
}
