//! What the API server's audit log says of the services.

use std::time::Duration;

use anyhow::ensure;
use tailspan_sandbox::{Mark, Result, Sandbox, Service, consistently, egress};

/// Longer than a hand-over of work, so that a restarted service has looked at everything.
const QUIET: Duration = Duration::from_secs(4);

#[tokio::test]
async fn only_the_watcher_watches_and_nothing_is_written_at_rest_or_after_restarts() -> Result<()> {
    let sandbox =
        Sandbox::builder().dual_stack(true).env("TAILSPAN_TAILNET_CHECK_INTERVAL", "1h").start().await?;
    let target = sandbox.tailnet.add_peer("db", &["100.64.0.9", "fd7a:115c:a1e0::9"])?;
    sandbox.kube.apply_json(&egress::dns_config()).await?;
    sandbox.egress_group("out", 2).await?;
    sandbox.egress_service("shop/db", "out", &target, &[5432, 9002]).await?;
    sandbox.egress_service("shop/cache", "out", "100.64.0.10", &[6379]).await?;
    let mark = sandbox.audit.settle_with_node(QUIET).await?;
    let earlier_calls = sandbox.tailnet.calls().len();

    for service in Service::ALL {
        let replica = sandbox.replica(service)?;
        assert!(replica.stop().await?.success(), "{service:?} did not exit cleanly on SIGTERM");
        replica.start().await?;
        sandbox.wait_ready().await?;
    }
    consistently(2 * QUIET, "nothing is written", async || {
        let writes = sandbox.audit.writes(mark)?;
        ensure!(writes.is_empty(), "{writes:#?}");
        Ok(())
    })
    .await?;
    // A provisioner checks the tailnet as it starts, and asks it nothing else.
    let calls = sandbox.tailnet.calls().split_off(earlier_calls);
    let paths = calls.iter().map(|call| call.path.as_str()).filter(|path| !path.contains("/oauth/"));
    assert_eq!(Vec::from_iter(paths), ["/api/v2/tailnet/-/devices"], "{calls:#?}");

    // The silence was not that of dead services.
    sandbox.egress_service("shop/next", "out", "100.64.0.11", &[80]).await?;
    each_service_keeps_to_its_role(&sandbox)?;
    sandbox.finish().await
}

fn each_service_keeps_to_its_role(sandbox: &Sandbox) -> Result<()> {
    let requests =
        sandbox.audit.requests(Mark::START, |r| r.service().is_some() && r.resource != "leases")?;
    for service in Service::ALL {
        assert!(
            requests.iter().any(|request| request.service() == Some(service)),
            "nothing from {service:?}"
        );
    }
    for request in requests {
        if request.service() == Some(Service::Watcher) {
            assert!(!request.is_write(), "{request:?}");
        } else {
            assert!(!["list", "watch"].contains(&request.verb.as_str()), "{request:?}");
            assert!(
                request.resource != "secrets" || request.service() == Some(Service::Provisioner),
                "{request:?}"
            );
        }
    }
    Ok(())
}
