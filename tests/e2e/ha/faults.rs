use tailspan_sandbox::faults::{Rig, World, crash_after_write, run_seed};

use super::*;

#[tokio::test]
async fn tailscale_services_come_move_and_go_through_crashes_and_stale_views() -> Result<()> {
    let mut rig = Rig::start(1).await?;
    rig.cycle = &World::SERVED_CYCLE;
    let crashes = crash_after_write(&mut rig, 7).await?;
    for world in World::SERVED_CYCLE {
        assert!(crashes.contains(&(world, Service::Provisioner)), "{crashes:?}");
    }
    assert!(rig.sandbox.tailnet.services().is_empty());
    run_seed(&mut rig, 0).await?;
    rig.finish().await
}
