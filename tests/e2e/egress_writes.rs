//! What an egress Service costs the API server, by its audit log.

use std::time::Duration;

use futures::future::try_join_all;
use tailspan_sandbox::{Result, Sandbox, egress};

const SERVICES: usize = 30;
const BUDGET: usize = 7;
const FOR_A_NAME: usize = 1;
const FOR_A_SECOND_FAMILY: usize = 2;

#[tokio::test]
async fn a_service_takes_seven_writes_at_most_and_one_more_for_a_name() -> Result<()> {
    let sandbox = start(false).await?;
    check_writes(&sandbox, "address", |_, address| Ok(address.to_owned()), BUDGET).await?;
    let by_name = |name: &str, address: &str| sandbox.tailnet.add_peer(name, &[address]);
    check_writes(&sandbox, "name", by_name, BUDGET + FOR_A_NAME).await?;
    sandbox.finish().await
}

#[tokio::test]
async fn a_second_family_takes_two_more() -> Result<()> {
    let sandbox = start(true).await?;
    let by_name = |name: &str, address: &str| {
        sandbox.tailnet.add_peer(name, &[address, &format!("fd7a:115c:a1e0::{address}")])
    };
    check_writes(&sandbox, "name", by_name, BUDGET + FOR_A_NAME + FOR_A_SECOND_FAMILY).await?;
    sandbox.finish().await
}

async fn start(dual_stack: bool) -> Result<Sandbox> {
    let sandbox = Sandbox::builder().dual_stack(dual_stack).start().await?;
    sandbox.dns_config().await?;
    sandbox.egress_group("out", 2).await?;
    Ok(sandbox)
}

/// The budget is an average over Services that are applied together.
async fn check_writes(
    sandbox: &Sandbox,
    prefix: &str,
    target: impl Fn(&str, &str) -> Result<String>,
    budget: usize,
) -> Result<()> {
    let mark = sandbox.audit.settle(Duration::from_secs(1)).await?;
    let route = async |number| {
        let name = format!("{prefix}-{number}");
        let target = target(&name, &format!("100.64.9.{number}"))?;
        sandbox.kube.create(&egress::service(&name, "out", &target, &[443])).await?;
        sandbox.wait_routed(&format!("default/{name}")).await
    };
    try_join_all((1..=SERVICES).map(route)).await?;
    sandbox.audit.settle(Duration::from_secs(1)).await?;
    let writes = sandbox.audit.writes(mark)?.iter().filter(|write| write.resource != "events").count();
    assert!((SERVICES..=budget * SERVICES).contains(&writes), "{writes} writes for {SERVICES} by {prefix}");
    Ok(())
}
