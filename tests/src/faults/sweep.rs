//! Crashes each service after each of its writes, in each of the main scenarios.

use anyhow::{Context, Result};

use super::succession::plant_predecessors;
use super::{Rig, World};
use crate::Service;

/// The scenario, named by the world that it leads to, and the service that crashed in it.
pub type Crashes = Vec<(World, Service)>;

/// Goes once through the cycle of worlds. In each step every consumer is killed after its own `count`th
/// write, to Kubernetes or to a tailnet. Once that gives no crash, no service makes that many writes.
///
/// The rig must have one replica of each.
pub async fn crash_after_write(rig: &mut Rig, count: usize) -> Result<Crashes> {
    rig.learn(rig.cycle).await?;
    rig.go_to(World::Empty).await?;
    for tailnet in rig.sandbox.node.tailnets() {
        let provisioner = rig.member(Service::Provisioner)?.api.clone();
        tailnet.after_write(move || provisioner.count_write());
    }

    let mut crashes = Crashes::new();
    for &world in rig.cycle {
        plant_predecessors(&rig.sandbox, world).await?;
        for service in Service::CONSUMERS {
            let member = rig.member(service)?;
            member.api.crash_after(count, &member.replica);
        }
        world.apply(&rig.sandbox).await?;
        let crashed = rig
            .expect(world)
            .await
            .with_context(|| format!("crashes after write {count} towards {world:?}"))?;
        crashes.extend(crashed.into_iter().map(|service| (world, service)));
        rig.heal()?;
    }
    Ok(crashes)
}
