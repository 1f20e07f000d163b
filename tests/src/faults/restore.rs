//! A backup of the operator's namespace is restored into a second cluster on the same tailnet.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::incidents::{TIME_TO_ERR, devices_stay};
use super::{Rig, World};
use crate::kube::tolerate;
use crate::{Json, NAMESPACE, Sandbox, Service, eventually};

/// In the order in which they are restored. Pods and EndpointSlices are made anew.
const KINDS: [&str; 7] =
    ["ServiceAccount", "Role", "RoleBinding", "Secret", "ConfigMap", "Service", "StatefulSet"];

/// First without the parents, while the first cluster is in use: nothing on the tailnet may change. Then with
/// them, after the first cluster has gone: the second takes over every device and Tailscale Service.
pub async fn a_backup_is_restored_into_a_second_cluster(mut first: Rig) -> Result<()> {
    let tailnet = first.sandbox.tailnet.clone();
    first.learn(&[World::Mixed]).await?;
    let mut second = Rig::start_on(tailnet.clone()).await?;
    second.references = first.references.clone();
    let (backup, devices, services) = (back_up(&first.sandbox).await?, tailnet.devices(), tailnet.services());

    // A device that is connected is safe for that reason alone, so one is switched off.
    let offline = &devices.iter().find(|device| device.label() == "shop-mail").context("no device")?.secret;
    first.sandbox.node.kill_node_of(offline);
    restore(&second, &backup).await?;
    start_consumers(&second).await?;
    eventually("the copies of the proxies to stop", async || {
        ensure!(second.sandbox.kube.list("Pod", "").await?.is_empty(), "some run");
        Ok(())
    })
    .await?;
    second.sandbox.audit.settle(TIME_TO_ERR).await?;
    first.check_invariants().context("in the first cluster")?;
    devices_stay(&first.sandbox, &devices, TIME_TO_ERR / 10).await?;
    ensure!(tailnet.deleted_services().is_empty() && tailnet.services() == services, "a Service was changed");
    first.sandbox.node.revive_node_of(offline);
    first.expect(World::Mixed).await.context("in the first cluster")?;
    first.finish().await?;

    restore(&second, &backup).await?;
    World::Mixed.apply(&second.sandbox).await?;
    start_consumers(&second).await?;
    second.expect(World::Mixed).await.context("after the move")?;
    devices_stay(&second.sandbox, &devices, TIME_TO_ERR / 10).await?;
    let addresses =
        |services: &[Value]| Vec::from_iter(services.iter().map(|service| service["addrs"].clone()));
    ensure!(addresses(&tailnet.services()) == addresses(&services), "a Service has new addresses");

    // What was taken over is the second cluster's to remove.
    second.learn(&[World::Empty]).await?;
    ensure!(tailnet.devices().is_empty() && tailnet.services().is_empty(), "the tailnet is not empty");
    second.finish().await
}

/// Without what belongs to the first cluster alone, as backup tools leave it out.
async fn back_up(sandbox: &Sandbox) -> Result<Vec<Value>> {
    let mut backup = Vec::new();
    for kind in KINDS {
        for mut object in sandbox.kube.list(kind, "").await? {
            let metadata = object["metadata"].take();
            if metadata["namespace"] != NAMESPACE {
                continue;
            }
            for field in ["namespace", "name", "labels", "annotations", "finalizers"] {
                object["metadata"][field] = metadata[field].clone();
            }
            if kind == "Service" && object["spec"]["clusterIP"] != "None" {
                (object["spec"]["clusterIP"], object["spec"]["clusterIPs"]) = (json!(""), json!([]));
            }
            object.as_object_mut().map(|fields| fields.remove("status"));
            backup.push(object);
        }
    }
    Ok(backup)
}

/// Leaves the consumers stopped, since a real restore is over long before the grace for orphans is.
async fn restore(rig: &Rig, backup: &[Value]) -> Result<()> {
    for service in Service::CONSUMERS {
        rig.member(service)?.replica.stop().await?;
    }
    for object in backup {
        let created = tolerate(409, rig.sandbox.kube.create(object).await);
        created.with_context(|| format!("cannot restore {} {}", object["kind"], object.id()))?;
    }
    Ok(())
}

async fn start_consumers(rig: &Rig) -> Result<()> {
    for service in Service::CONSUMERS {
        rig.member(service)?.replica.spawn()?;
    }
    rig.sandbox.wait_ready().await
}
