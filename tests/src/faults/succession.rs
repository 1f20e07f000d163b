//! The devices of other clusters and of strangers, which hold names that the unprivileged worlds ask for.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::World;
use crate::tailnet::Device;
use crate::{Json, Sandbox, Tailnet};

/// This installation's tag, which the dead cluster before it had too.
pub(super) const OWN_TAG: &str = "tag:cluster";
/// That of a cluster which is named as a predecessor, and lives.
pub(super) const LIVING_TAG: &str = "tag:neighbour";
const AGE: Duration = Duration::from_secs(24 * 3600);
/// A dead device whose name nobody asks for.
const BYSTANDER: &str = "bystander";

/// None of these may ever be touched, though all but one are offline.
pub(super) fn plant_neighbours(tailnet: &Tailnet) {
    tailnet.allow_tag(OWN_TAG);
    tailnet.plant_device("shop-wiki", &["tag:k8s", LIVING_TAG], AGE, false);
    tailnet.plant_device("neighbour", &["tag:k8s", LIVING_TAG], AGE, true);
    tailnet.plant_device("turn-0", &["tag:k8s"], AGE, false);
    tailnet.plant_device(BYSTANDER, &["tag:k8s", OWN_TAG], AGE, false);
}

/// Gives the dead cluster each free name that `world` asks for, and waits for Tailspan to have seen that.
pub(super) async fn plant_predecessors(sandbox: &Sandbox, world: World) -> Result<()> {
    let names: &[_] = match world {
        World::Unprivileged => &["shop-mail", "router-0", "gate-0", "gate-1"],
        World::Switched => &["shop-mail", "router-0", "router-1", "gate-0"],
        _ => &[],
    };
    let free = names.iter().filter(|name| sandbox.tailnet.resolve_device(name).is_none());
    let planted =
        Vec::from_iter(free.map(|it| sandbox.tailnet.plant_device(it, &["tag:k8s", OWN_TAG], AGE, false)));
    for device in planted {
        let lists_it = |map: &Value| map.data("predecessors").is_some_and(|it| it.contains(&device.id));
        sandbox.kube.wait_for("ConfigMap", "tailspan-tailnet", lists_it).await?;
    }
    Ok(())
}

/// Whether it is a dead predecessor's device that is in a proxy's way, and so may be deleted.
pub(super) fn must_yield(device: &Device) -> bool {
    device.is_foreign() && device.tags.iter().any(|tag| tag == OWN_TAG) && device.hostname != BYSTANDER
}

/// Each proxy has the installation's tag, and its own name unless a neighbour has that.
pub(super) fn ensure_names(tailnet: &Tailnet) -> Result<()> {
    for device in tailnet.devices() {
        let suffix = if ["shop-wiki", "turn-0"].contains(&device.hostname.as_str()) { "-1" } else { "" };
        ensure!(
            device.label() == device.hostname.clone() + suffix,
            "{} is called {}",
            device.hostname,
            device.name
        );
        ensure!(
            device.tags.iter().any(|tag| tag == OWN_TAG),
            "{} has the tags {:?}",
            device.name,
            device.tags
        );
    }
    Ok(())
}
