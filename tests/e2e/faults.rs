//! The quick part of the fault suite. `cargo faults` runs the rest.

use tailspan_sandbox::faults::{Rig, crash_after_write, run_seed};
use tailspan_sandbox::{Result, Service};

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
