//! The PROXY header, and moving a proxy between kernel and userspace mode.

use anyhow::{Result, ensure};
use serde_json::json;
use tailspan_sandbox::Json;

use crate::stage::{READY, Stage, id};

pub const PROXY_PROTOCOL: &str = "tailscale.com/proxy-protocol";
const USERSPACE: &str = "tailspan.io/userspace";

pub async fn the_backend_reads_it_from_either_header(stage: &Stage<'_>) -> Result<()> {
    let Stage { cluster, peer, app } = stage;
    let (before, target) = (stage.incarnation("balanced").await?, stage.target("balanced", 80).await?);
    for version in ["1", "2"] {
        stage.annotate("balanced", json!({PROXY_PROTOCOL: version})).await?;
        peer.probe.reaches_as(&format!("{} by PROXY v{version}", peer.address), &target, app).await?;
    }
    stage.annotate("balanced", json!({PROXY_PROTOCOL: null})).await?;
    peer.probe.reaches_as(&cluster.proxy_address(&id("balanced")).await?, &target, app).await?;
    ensure!(before == stage.incarnation("balanced").await?, "the proxy restarted");
    Ok(())
}

/// The proxy stores its serve configuration with its state, and would go on using it in kernel mode.
pub async fn changing_modes_keeps_the_device_and_no_header(stage: &Stage<'_>) -> Result<()> {
    let Stage { cluster, peer, app } = stage;
    cluster.enforce("privileged").await?;
    let (device, target) = (cluster.device_of(&id("balanced")).await?, stage.target("balanced", 80).await?);
    let (kernel, userspace) =
        (json!({USERSPACE: "false", PROXY_PROTOCOL: null}), json!({USERSPACE: null, PROXY_PROTOCOL: "2"}));
    for (annotations, is_kernel) in [(&kernel, true), (&userspace, false), (&kernel, true)] {
        let old = cluster.kube.wait_child("Pod", &id("balanced")).await?;
        stage.annotate("balanced", annotations.clone()).await?;
        let pod = old.id();
        cluster.wait_for("Pod", &pod, |pod| pod.uid() != old.uid()).await?;
        let address = cluster.proxy_address(&id("balanced")).await?;
        let source = if is_kernel { address } else { format!("{} by PROXY v2", peer.address) };
        peer.probe.reaches_as(&source, &target, app).await?;
        // A stored serve configuration without a header would give the same source, but fail this.
        ensure!(peer.probe.can_half_close(&target).await? == is_kernel, "the other mode still forwards");
        cluster.wait_true("Service", &id("balanced"), READY).await?;
        ensure!(device == cluster.device_of(&id("balanced")).await?, "it is a new device");
    }
    Ok(())
}
