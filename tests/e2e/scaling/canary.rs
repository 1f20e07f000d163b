use std::collections::BTreeSet;

use anyhow::{Context, Result};
use serde_json::json;
use tailspan_sandbox::{Replica, Sandbox, Service, egress, eventually};

use super::{expose, exposed, names, wait_metric, wait_roster, worked_on};

fn canary(sandbox: &Sandbox, service: Service, percent: u8) -> Result<Replica> {
    Ok(sandbox.add(service)?.env("TAILSPAN_TRACK", "canary").env("TAILSPAN_CANARY_PERCENT", percent))
}

#[tokio::test]
async fn a_canary_takes_its_share_and_stable_takes_it_back() -> Result<()> {
    let sandbox = Sandbox::builder().services(&[Service::Watcher, Service::Provisioner]).start().await?;
    let stable = sandbox.replica(Service::Provisioner)?;
    let canary = canary(&sandbox, Service::Provisioner, 50)?.start().await?;
    wait_roster(&sandbox, Service::Provisioner).await?;
    expose(&sandbox, &names("half", 12)).await?;
    let (theirs, ours) = (worked_on(&stable), worked_on(&canary));
    assert!(!theirs.is_empty() && !ours.is_empty() && theirs.is_disjoint(&ours), "{theirs:?} {ours:?}");

    let labels = [r#"track="canary""#, &format!(r#"version="{}""#, env!("CARGO_PKG_VERSION"))];
    assert!(canary.metric("tailspan_writes_total", &labels).await? > 0.0);
    let is_canary = |span: &tailspan_sandbox::Span| span.resource["tailspan.track"] == "canary";
    let span =
        eventually("a span", async || sandbox.traces.spans().into_iter().find(is_canary).context("none"))
            .await?;
    assert_eq!(span.resource["service.version"], env!("CARGO_PKG_VERSION"));

    canary.env("TAILSPAN_CANARY_PERCENT", 100).restart().await?;
    wait_metric(&stable, "tailspan_keys_owned", 0).await?;
    expose(&sandbox, &names("all", 4)).await?;
    assert!(worked_on(&canary).is_superset(&names("all", 4).into_iter().collect()));

    canary.stop().await?;
    expose(&sandbox, &names("back", 4)).await?;
    assert_eq!(sandbox.tailnet.devices().len(), 20);
    sandbox.finish().await
}

#[tokio::test]
async fn a_label_pins_a_parent_or_a_whole_group_to_the_canary() -> Result<()> {
    let sandbox = Sandbox::start().await?;
    let provisioner = canary(&sandbox, Service::Provisioner, 0)?.start().await?;
    let egress = canary(&sandbox, Service::Egress, 0)?.start().await?;
    wait_roster(&sandbox, Service::Provisioner).await?;
    wait_roster(&sandbox, Service::Egress).await?;
    for mut pinned in [exposed("pinned"), egress::group("trial", 1)] {
        pinned["metadata"]["labels"] = json!({"tailspan.io/track": "canary"});
        sandbox.kube.apply_json(&pinned).await?;
    }
    sandbox.tailnet.add_peer("db", &["100.64.0.9"])?;
    sandbox.egress_group("out", 1).await?;
    expose(&sandbox, &names("web", 3)).await?;
    sandbox.kube.wait_condition("Service", "shop/pinned", "TailscaleProxyReady", "True").await?;
    sandbox.egress_service("shop/member", "trial", "100.64.0.9", &[80]).await?;
    sandbox.egress_service("shop/other", "out", "100.64.0.9", &[80]).await?;

    assert_eq!(worked_on(&provisioner), BTreeSet::from(["pinned".to_owned()]));
    assert_eq!(worked_on(&egress), BTreeSet::from(["member".to_owned()]));
    assert_eq!(worked_on(&sandbox.replica(Service::Egress)?), BTreeSet::from(["other".to_owned()]));
    sandbox.finish().await
}
