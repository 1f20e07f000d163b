//! A mix of faults and users' actions, drawn from a seed.
//!
//! A seed fixes what is done and when. What the services were doing at that moment is up to the machine.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::steps::{Step, draw};
use super::succession::plant_predecessors;
use super::unprivileged::KEPT;
use super::world::put;
use super::{Rig, teams};
use crate::kube::tolerate;
use crate::tailnet::Device;
use crate::{Json, Sandbox, Service};

/// Runs one seed. Consecutive ones follow on from each other. The rig should have two replicas of each service.
pub async fn run_seed(rig: &mut Rig, seed: u64) -> Result<()> {
    let worlds = &rig.cycle[..rig.cycle.len() - 1];
    let world = |offset: u64| worlds[((seed % worlds.len() as u64 + offset) as usize) % worlds.len()];
    let (from, to) = (world(0), world(1));
    rig.learn(worlds).await?;
    rig.go_to(from).await?;
    plant_predecessors(&rig.sandbox, to).await?;

    let steps = draw(seed, rig, worlds, to);
    let run = async {
        for (step, pause) in &steps {
            rig.set_repair_deadline(None);
            perform(rig, step).await?;
            tokio::time::sleep(*pause).await;
        }
        rig.heal()?;
        to.apply(&rig.sandbox).await?;
        rig.expect(to).await
    };
    run.await.map(drop).with_context(|| format!("seed {seed}, from {from:?}: {steps:?}"))
}

fn nth<T>(objects: &[T], index: usize) -> Option<&T> {
    objects.get(index % objects.len().max(1))
}

pub(super) async fn perform(rig: &Rig, step: &Step) -> Result<()> {
    let (sandbox, members, tailnets) = (&rig.sandbox, &rig.members, rig.sandbox.node.tailnets());
    rig.revive()?;
    match *step {
        Step::Kill(member) => members[member].replica.kill(),
        Step::CrashAfterWrites(member, count) => {
            members[member].api.crash_after(count, &members[member].replica)
        }
        Step::Pause(member) => members[member].replica.pause()?,
        Step::LoseReplies(member, count) => members[member].api.lose_replies(count),
        Step::DelayWrite(member) => members[member].api.delay_write(rig.lease / 2),
        Step::Lag { watcher, resource } => members[watcher].api.hold_watches(resource),
        Step::DropWatches { watcher } => members[watcher].api.drop_watches(),
        Step::HoldStream(consumer) => {
            members[consumer].stream.iter().for_each(|stream| stream.set_held(true))
        }
        Step::HoldAmendments => rig.streams().for_each(|stream| stream.set_amendments_held(true)),
        Step::ReleaseAmendments => rig.streams().for_each(|stream| stream.set_amendments_held(false)),
        Step::MoveKeys { consumer, is_killed, watcher } => {
            members[watcher].replica.spawn()?;
            if is_killed { members[consumer].replica.kill() } else { members[consumer].leave().await? }
        }
        Step::SwitchStream { consumer, watcher } => {
            let watcher = &rig.members_of(Service::Watcher)[watcher].replica;
            members[consumer].stream.iter().for_each(|stream| stream.switch_to(watcher));
        }
        Step::RestartApiServer => sandbox.control_plane.restart_api_server().await?,
        Step::FailTailnet(count, failure) => tailnets.iter().for_each(|it| it.fail_next(count, failure)),
        Step::Outage(tailnet) => tailnets[tailnet].set_outage(true),
        Step::ControlDown => tailnets.iter().for_each(|it| it.set_control_down(true)),
        Step::DeleteDevice(index) => {
            nth(&replaceable(sandbox), index).map(|device| sandbox.tailnet.delete_device(&device.id));
        }
        Step::ExpireDevice(index) => {
            // The provisioner may have deleted it since.
            nth(&replaceable(sandbox), index)
                .and_then(|device| sandbox.tailnet.expire_device(&device.id).ok());
        }
        Step::KillNode(index) => {
            nth(&sandbox.tailnet.devices(), index)
                .inspect(|device| sandbox.node.kill_node_of(&device.secret));
        }
        Step::KillEphemeralNodes => {
            let ephemeral = sandbox.tailnet.devices().into_iter().filter(|device| device.ephemeral);
            ephemeral.for_each(|device| sandbox.node.kill_node_of(&device.secret));
        }
        Step::Reap => drop(sandbox.tailnet.reap_ephemeral_devices()),
        Step::Heal => rig.heal()?,
        Step::Begin(world) => drop(world.begin(sandbox).await?),
        Step::Put(world, index) => {
            if let Some(object) = nth(&world.objects(sandbox)?, index) {
                put(&sandbox.kube, object).await?;
            }
        }
        Step::Delete(world, index) => delete(rig, nth(&world.objects(sandbox)?, index)).await?,
        Step::DeleteChild(kind, index) => {
            delete(rig, nth(&sandbox.kube.list(kind, "tailscale.com/managed=true").await?, index)).await?;
        }
    }
    Ok(())
}

/// The devices that can be replaced unaided. That of a recorder without S3 would cost its recordings, and a
/// kept one may have no proxy to replace it.
fn replaceable(sandbox: &Sandbox) -> Vec<Device> {
    sandbox
        .tailnet
        .devices()
        .into_iter()
        .filter(|device| !device.secret.starts_with("tapes-") && !KEPT.contains(&device.hostname.as_str()))
        .collect()
}

async fn delete(rig: &Rig, object: Option<&Value>) -> Result<()> {
    let Some(object) = object else { return Ok(()) };
    if object["kind"] == "Namespace" {
        // It loses only its labels, as nothing could be applied in it for a long time otherwise.
        return put(&rig.sandbox.kube, &teams::namespace(object.name(), json!({}))).await.map(drop);
    }
    tolerate(404, rig.sandbox.kube.delete(object.str_at("/kind"), &object.id()).await).map(drop)
}
