//! The quick part of the fault suite. `cargo faults` runs the rest.

use anyhow::Context;
use tailspan_sandbox::faults::timing::{Action, Fault};
use tailspan_sandbox::faults::{
    KEPT, LEASE, Rig, World, a_backup_is_restored_into_a_second_cluster, crash_after_write, incidents,
    run_seed, selections, timing,
};
use tailspan_sandbox::{Result, Service, Tailnet};

#[tokio::test]
async fn every_service_recovers_from_a_crash_in_the_middle_of_its_work() -> Result<()> {
    let mut rig = Rig::start(1).await?;
    let crashes = crash_after_write(&mut rig, 3).await?;
    for service in Service::CONSUMERS {
        assert!(crashes.iter().any(|(_, crashed)| *crashed == service), "{crashes:?}");
    }
    rig.finish().await
}

#[tokio::test]
async fn seeded_faults_break_no_invariant_and_leave_no_trace() -> Result<()> {
    let mut rig = Rig::start(2).await?;
    for seed in 2..5 {
        run_seed(&mut rig, seed).await?;
    }
    rig.finish().await
}

#[tokio::test]
async fn two_tailnets_recorders_a_relay_and_a_policy_come_through_crashes_and_stale_views() -> Result<()> {
    let mut rig = Rig::start(1).await?;
    rig.cycle = &World::TAILNETS_CYCLE;
    let crashes = crash_after_write(&mut rig, 9).await?;
    for world in World::TAILNETS_CYCLE {
        assert!(crashes.contains(&(world, Service::Provisioner)), "{crashes:?}");
    }
    for tailnet in rig.sandbox.node.tailnets() {
        assert!(tailnet.devices().is_empty() && !tailnet.deleted_devices().is_empty());
    }
    run_seed(&mut rig, 0).await?;
    rig.finish().await
}

#[tokio::test]
async fn modes_outbound_proxies_and_inherited_names_come_through_crashes_and_faulty_edits() -> Result<()> {
    let mut rig = Rig::start_for(&World::UNPRIVILEGED_CYCLE, 1, LEASE).await?;
    let crashes = crash_after_write(&mut rig, 7).await?;
    for world in World::UNPRIVILEGED_CYCLE {
        assert!(crashes.contains(&(world, Service::Provisioner)), "{crashes:?}");
    }
    let mut left = Vec::from_iter(rig.sandbox.tailnet.devices().into_iter().map(|device| device.hostname));
    left.sort();
    assert_eq!(left, KEPT);
    incidents::unprivileged_proxies_are_narrowed_by_faulty_edits(&mut rig).await.context("narrowing")?;
    run_seed(&mut rig, 0).await?;
    rig.finish().await
}

#[tokio::test]
async fn gateways_routes_and_limits_for_teams_come_through_crashes() -> Result<()> {
    let mut rig = Rig::start_for(&World::TEAMS_CYCLE, 1, LEASE).await?;
    let crashes = crash_after_write(&mut rig, 7).await?;
    for world in World::TEAMS_CYCLE {
        assert!(crashes.contains(&(world, Service::Provisioner)), "{crashes:?}");
    }
    assert!(rig.sandbox.tailnet.devices().is_empty() && rig.sandbox.tailnet.services().is_empty());
    rig.finish().await
}

#[tokio::test]
async fn moves_of_keys_and_first_reads_lose_nothing_while_the_watcher_restarts() -> Result<()> {
    let mut rig = Rig::start_for(&World::WIRED_CYCLE, 2, LEASE).await?;
    selections::keys_move_while_the_watcher_restarts(&mut rig).await.context("moving keys")?;
    selections::plans_read_what_was_never_sent(&mut rig).await.context("first reads")?;
    rig.finish().await
}

async fn time_changes(is_wanted: impl Fn(Fault, Action) -> bool) -> Result<()> {
    let rig = Rig::start(2).await?;
    for (number, case) in timing::CASES.iter().enumerate().filter(|(_, case)| is_wanted(case.0, case.1)) {
        println!("{case:?}: {:.2?}", timing::run(&rig, number).await?);
    }
    rig.finish().await
}

#[tokio::test]
async fn a_change_keeps_its_time_and_its_trace_through_a_failover_a_restart_and_a_new_snapshot() -> Result<()>
{
    use Fault::*;
    time_changes(|fault, action| {
        action == Action::Create && matches!(fault, OwnerKilled | AllStopped | NewSnapshot)
    })
    .await
}

#[tokio::test]
#[ignore = "takes two minutes"]
async fn under_each_fault_a_change_has_its_true_time_and_one_whole_trace() -> Result<()> {
    time_changes(|_, _| true).await
}

#[tokio::test]
async fn no_outage_forgery_or_dead_node_costs_a_device() -> Result<()> {
    let mut rig = Rig::start_on(Tailnet::start().await?).await?;
    incidents::the_control_server_is_down_when_proxies_start(&mut rig).await.context("an outage")?;
    incidents::proxies_forge_their_device_ids(&mut rig).await.context("forged IDs")?;
    incidents::nodes_die(&mut rig).await.context("dead nodes")?;
    rig.finish().await
}

#[tokio::test]
async fn edits_in_the_console_are_repaired_and_faulty_edits_still_narrow() -> Result<()> {
    let mut rig = Rig::start_on(Tailnet::start().await?).await?;
    incidents::an_administrator_edits_the_tailnet(&mut rig).await.context("the console")?;
    incidents::exposure_is_narrowed_by_faulty_edits(&mut rig).await.context("narrowing")?;
    rig.finish().await
}

#[tokio::test]
async fn a_rebuilt_headscale_loses_no_strangers_device() -> Result<()> {
    let mut rig = Rig::start_on(Tailnet::start_headscale().await?).await?;
    incidents::a_rebuilt_control_server_reuses_device_ids(&mut rig).await?;
    rig.finish().await
}

#[tokio::test]
async fn a_restored_copy_harms_nothing_and_a_move_takes_everything_over() -> Result<()> {
    a_backup_is_restored_into_a_second_cluster(Rig::start_on(Tailnet::start().await?).await?).await
}
