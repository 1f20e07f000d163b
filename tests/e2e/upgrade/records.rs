//! The records of ownership that the oldest stored cluster lacks, and that an upgrade fills in.

use std::fs;
use std::time::Duration;

use anyhow::Context;
use serde_json::{Value, json};
use tailspan_sandbox::{Json, Result, Sandbox};

use super::{fixture, restore, start_services};

/// Every device is recorded as the tailnet has it, and all that is on the tailnet is stamped with this cluster.
pub async fn check(sandbox: &Sandbox) -> Result<()> {
    let cluster = sandbox.kube.get("Namespace", "kube-system").await?.uid().to_owned();
    let devices = sandbox.tailnet.devices();
    assert_eq!(devices.len(), sandbox.kube.list("Pod", "statefulset.kubernetes.io/pod-name").await?.len());
    for device in devices {
        let wanted = json!({
            "id": device.id,
            "machineKey": device.machine_key,
            "loginServer": sandbox.tailnet.url(),
            "cluster": cluster,
        });
        assert_eq!(record_of(sandbox, &device.secret).await?, wanted);
    }
    let (services, claims) =
        (sandbox.tailnet.services(), sandbox.kube.list("ConfigMap", "tailspan.io/claim").await?);
    assert_eq!((services.len(), claims.len()), (3, 3));
    for service in services {
        assert!(service.str_at("/annotations/tailspan.io~1clusters").contains(&cluster), "{service}");
    }
    for claim in claims {
        assert_eq!(claim.data("cluster").as_ref(), Some(&cluster), "{claim}");
    }
    Ok(())
}

async fn record_of(sandbox: &Sandbox, pod: &str) -> Result<Value> {
    let (set, _) = pod.rsplit_once('-').context("no ordinal")?;
    Ok(sandbox.kube.get("ConfigMap", &format!("{set}-devices")).await?.json_data(pod))
}

#[tokio::test]
async fn an_upgrade_does_not_adopt_a_device_that_a_state_secret_falsely_claims() -> Result<()> {
    let sandbox = restore(&fs::read_to_string(fixture::folder().join("a743d2d.yaml"))?).await?;
    // Offline, so that only the proof of ownership protects it.
    let stranger = sandbox.tailnet.add_foreign_device("laptop", &["tag:db"]);
    sandbox.tailnet.disconnect(&stranger.id);
    let state = sandbox.kube.wait_child("Secret", "shop/exposed").await?;
    let (own, profile) = (state.data("device_id").unwrap(), state.data("_current-profile").unwrap());
    let forged = state.data(&profile).unwrap().replace(&own, &stranger.id);
    let data = json!({"stringData": {"device_id": stranger.id, profile: forged}});
    sandbox.kube.patch("Secret", state.name(), data).await?;

    start_services(&sandbox).await?;
    sandbox.kube.wait_event("Service", "shop/exposed", "DeviceMismatch").await?;
    let record = record_of(&sandbox, state.name()).await?;
    assert_ne!(record["id"], stranger.id);
    assert_eq!(record["disputed"]["id"], stranger.id);

    sandbox.kube.annotate("Service", "shop/exposed", "tailscale.com/tags", Some("tag:k8s")).await?;
    sandbox.audit.settle(Duration::from_secs(1)).await?;
    sandbox.kube.delete("Service", "shop/exposed").await?;
    sandbox.kube.wait_gone("Service", "shop/exposed").await?;
    assert_eq!(sandbox.tailnet.device(&stranger.id).context("the stranger was deleted")?.tags, ["tag:db"]);
    sandbox.finish().await
}
