//! Trouble outside Tailspan: with the control server, the admin console, a node or a proxy's state.
//!
//! Each incident starts from [`World::Mixed`] and, unless it says otherwise, must end there unaided.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base64::prelude::*;
use serde_json::json;

use super::manifests::PEER;
use super::unprivileged::{ALLOW_NAMESPACES, EPHEMERAL, OUTBOUND};
use super::{CHECK_INTERVAL, Rig, World};
use crate::kube::tolerate;
use crate::tailnet::Device;
use crate::{Json, Sandbox, consistently};

/// Long enough for two reads of the tailnet, and for the services to act on them.
pub(super) const TIME_TO_ERR: Duration = CHECK_INTERVAL.saturating_mul(3);
const SERVICE: &str = "svc:shop-front-ingress";

pub(super) fn device(sandbox: &Sandbox, name: &str) -> Result<Device> {
    sandbox.tailnet.device(name).with_context(|| format!("no device is called {name}"))
}

/// Fails as soon as the devices differ from `before`.
pub(super) async fn devices_stay(sandbox: &Sandbox, before: &[Device], period: Duration) -> Result<()> {
    consistently(period, "the devices stay as they were", async || {
        let now = sandbox.tailnet.devices();
        let changed = Vec::from_iter(before.iter().filter(|old| !now.contains(old)).map(|old| &old.name));
        ensure!(
            changed.is_empty() && now.len() == before.len(),
            "{changed:?} changed, and {} are left",
            now.len()
        );
        Ok(())
    })
    .await
}

async fn begin(rig: &mut Rig, world: World) -> Result<Vec<Device>> {
    rig.learn(&[world]).await?;
    rig.go_to(world).await?;
    Ok(rig.sandbox.tailnet.devices())
}

/// A proxy's Pod has the name of its state Secret.
async fn restart_pods(sandbox: &Sandbox, devices: &[Device]) -> Result<()> {
    for device in devices {
        tolerate(404, sandbox.kube.delete("Pod", &device.secret).await)?;
    }
    Ok(())
}

/// Every proxy restarts while the control server is down. Its API fails at first, and then answers.
pub async fn the_control_server_is_down_when_proxies_start(rig: &mut Rig) -> Result<()> {
    let before = begin(rig, World::Mixed).await?;
    let sandbox = &rig.sandbox;
    sandbox.tailnet.set_control_down(true);
    sandbox.tailnet.set_outage(true);
    restart_pods(sandbox, &before).await?;
    // A group's second Pod is not made before its first is Ready.
    for device in before.iter().filter(|device| device.secret.ends_with("-0")) {
        sandbox
            .kube
            .wait_for("Secret", &device.secret, |state| state.data("reissue_authkey").is_some())
            .await?;
    }
    sandbox.tailnet.set_outage(false);
    let stayed = devices_stay(sandbox, &before, TIME_TO_ERR).await;
    sandbox.tailnet.set_control_down(false);
    rig.expect(World::Mixed).await?;
    stayed?;
    devices_stay(&rig.sandbox, &before, TIME_TO_ERR / 10).await
}

/// Two proxies name other devices as their own, a stranger's and a sibling's. Their parents are then retagged
/// and deleted.
pub async fn proxies_forge_their_device_ids(rig: &mut Rig) -> Result<()> {
    begin(rig, World::Mixed).await?;
    let sandbox = &rig.sandbox;
    let (kube, tailnet) = (&sandbox.kube, &sandbox.tailnet);
    let (stranger, sibling) = (tailnet.add_foreign_device("laptop", &["tag:k8s"]), device(sandbox, "out-0")?);
    // A device that is switched off has one protection less.
    tailnet.disconnect(&stranger.id);
    for (forger, victim) in [("shop-mail", &stranger), ("router-connector", &sibling)] {
        let forged = json!({"data": {"device_id": BASE64_STANDARD.encode(&victim.id)}});
        kube.patch("Secret", &device(sandbox, forger)?.secret, forged).await?;
    }
    tailnet.allow_tag("tag:admin");
    kube.annotate("Service", "shop/mail", "tailscale.com/tags", Some("tag:admin")).await?;
    kube.patch("Connector", "router", json!({"spec": {"tags": ["tag:admin"]}})).await?;
    sandbox.audit.settle(CHECK_INTERVAL).await?;
    kube.delete("Service", "shop/mail").await?;
    kube.delete("Connector", "router").await?;
    World::Mixed.apply(&rig.sandbox).await?;
    rig.expect(World::Mixed).await?;
    for victim in [stranger, sibling] {
        ensure!(device(&rig.sandbox, &victim.id)? == victim, "{} was changed", victim.name);
    }
    Ok(())
}

/// The control server loses its database, strangers get the old IDs, and the proxies restart. It starts from
/// [`World::Created`], which Headscale can hold.
pub async fn a_rebuilt_control_server_reuses_device_ids(rig: &mut Rig) -> Result<()> {
    let before = begin(rig, World::Created).await?;
    let tailnet = rig.sandbox.tailnet.clone();
    tailnet.rebuild();
    tailnet.add_peer(PEER, &["100.64.0.9"])?;
    let mut unused = BTreeSet::from_iter(before.iter().map(|device| &device.id));
    while !unused.is_empty() {
        let stranger = tailnet.add_foreign_device("laptop", &["tag:k8s"]);
        tailnet.disconnect(&stranger.id);
        unused.remove(&stranger.id);
    }
    restart_pods(&rig.sandbox, &before).await?;
    rig.expect(World::Created).await.map(drop)
}

/// Nodes die under one replica of each group and under every standalone proxy, and come back later.
pub async fn nodes_die(rig: &mut Rig) -> Result<()> {
    let before = begin(rig, World::Mixed).await?;
    let sandbox = &rig.sandbox;
    let dead = Vec::from_iter(before.iter().filter(|device| !["out-1", "blue-1"].contains(&device.label())));
    for device in &dead {
        sandbox.node.kill_node_of(&device.secret);
        sandbox.kube.wait_condition("Pod", &device.secret, "Ready", "False").await?;
    }
    rig.await_repairs().await?;
    let sandbox = &rig.sandbox;
    sandbox.wait_endpoints("shop/db", &["out-1"]).await?;
    ensure!(sandbox.tailnet.advertisers(SERVICE) == ["blue-1"], "the other replica stopped serving");
    devices_stay(sandbox, &before, TIME_TO_ERR).await?;
    dead.iter().for_each(|device| sandbox.node.revive_node_of(&device.secret));
    rig.expect(World::Mixed).await.map(drop)
}

/// An administrator deletes and expires devices, edits and deletes a Tailscale Service, and gives a target's
/// name to another machine.
pub async fn an_administrator_edits_the_tailnet(rig: &mut Rig) -> Result<()> {
    begin(rig, World::Mixed).await?;
    let (sandbox, tailnet) = (&rig.sandbox, rig.sandbox.tailnet.clone());
    let (renamed, retagged) = (device(sandbox, "out-1")?, device(sandbox, "blue-1")?);
    tailnet.rename_device(&renamed.id, "by-hand")?;
    tailnet.retag_device(&retagged.id, &["tag:by-hand"])?;
    tailnet.delete_device(&device(sandbox, "out-0")?.id);
    tailnet.delete_device(&device(sandbox, "shop-mail")?.id);
    tailnet.expire_device(&device(sandbox, "router-connector")?.id)?;
    ensure!(tailnet.edit_service(SERVICE, |service| service["ports"] = json!(["tcp:22"])));
    rig.await_repairs().await?;

    // A name and tags that were set by hand are the administrator's to take back.
    tailnet.rename_device(&renamed.id, "")?;
    tailnet.retag_device(&retagged.id, &["tag:k8s"])?;
    rig.expect(World::Mixed).await?;

    ensure!(tailnet.delete_service(SERVICE));
    tailnet.add_peer(PEER, &["100.64.0.19"])?;
    rig.expect(World::Mixed).await.map(drop)
}

/// Users take back Funnel, a path, a route and an exposed Service, each in an edit that also has a mistake.
pub async fn exposure_is_narrowed_by_faulty_edits(rig: &mut Rig) -> Result<()> {
    begin(rig, World::Mixed).await?;
    let kube = rig.sandbox.kube.clone();
    for id in ["shop/web", "shop/front"] {
        let annotations = json!({"tailscale.com/funnel": null, "tailscale.com/tags": "not a tag"});
        kube.patch("Ingress", id, json!({"metadata": {"annotations": annotations}, "spec": {"rules": null}}))
            .await?;
    }
    let router = json!({"advertiseRoutes": ["10.9.0.1/24"]});
    kube.patch("Connector", "router", json!({"spec": {"subnetRouter": router}})).await?;
    let annotations = json!({"tailscale.com/expose": null, "tailscale.com/tailnet-ip": "not an address"});
    kube.patch("Service", "shop/mail", json!({"metadata": {"annotations": annotations}})).await?;
    rig.await_repairs().await?;

    for (kind, id) in [("Ingress", "shop/web"), ("Ingress", "shop/front"), ("Service", "shop/mail")] {
        let mistakes = json!({"tailscale.com/tags": null, "tailscale.com/tailnet-ip": null});
        kube.patch(kind, id, json!({"metadata": {"annotations": mistakes}})).await?;
    }
    World::Mixed.apply(&rig.sandbox).await?;
    rig.expect(World::Mixed).await.map(drop)
}

/// Users take back a port, a namespace and then a whole outbound proxy, each in an edit that also has a mistake. It
/// starts from [`World::Unprivileged`].
pub async fn unprivileged_proxies_are_narrowed_by_faulty_edits(rig: &mut Rig) -> Result<()> {
    begin(rig, World::Unprivileged).await?;
    let kube = rig.sandbox.kube.clone();
    let ports = json!([{"name": "p465", "port": 465}, {"name": "syslog", "port": 514, "protocol": "UDP"}]);
    kube.patch("Service", "shop/mail", json!({"spec": {"ports": ports}})).await?;
    for annotations in [json!({ALLOW_NAMESPACES: "shop", EPHEMERAL: "maybe"}), json!({OUTBOUND: null})] {
        kube.patch("ProxyGroup", "gate", json!({"metadata": {"annotations": annotations}})).await?;
        rig.await_repairs().await?;
    }

    kube.patch("Service", "shop/mail", json!({"spec": {"ports": [ports[0]]}})).await?;
    kube.annotate("ProxyGroup", "gate", EPHEMERAL, None).await?;
    World::Unprivileged.apply(&rig.sandbox).await?;
    rig.expect(World::Unprivileged).await.map(drop)
}
