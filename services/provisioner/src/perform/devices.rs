//! Reads a replica's devices, and does what the gate decides from that.

use tailspan_reconcile::{Failure, Writer};
use tailspan_tailnet::{self as tailnet, Device, Tailnet};

use super::failure::{failure, is_lasting};
use super::keys;
use crate::model::{Change, DeviceCall, DeviceRequest, Edit, Settings};

/// An ID that no tailnet would give out names no device.
pub async fn read(tailnet: &Tailnet, id: &str) -> Result<Option<Device>, tailnet::Error> {
    if tailnet::is_valid_id(id) { tailnet.device(id).await } else { Ok(None) }
}

pub async fn change(
    request: DeviceRequest,
    settings: &Settings,
    tailnet: &Tailnet,
    writer: &Writer,
) -> Result<(), Failure> {
    let mut found = Vec::new();
    for candidate in &request.candidates {
        found.push(read(tailnet, &candidate.id).await.map_err(failure("read the device"))?);
    }
    let listed = match matches!(request.change, Change::FreeName(..)) && found.iter().any(Option::is_some) {
        true => tailnet.devices().await.map_err(failure("list the devices"))?,
        false => Vec::new(),
    };
    let pod = request.pod.clone();
    let outcome = request.decide(settings, &found, &listed)?;
    for call in outcome.calls {
        writer.check_ownership()?;
        send(call, &pod, tailnet).await?;
    }
    for write in outcome.writes {
        writer.send(write).await?;
    }
    if let Some(mint) = outcome.mint {
        keys::mint(*mint, settings, tailnet, writer).await?;
    }
    for event in &outcome.events {
        writer.record(event).await;
    }
    Ok(())
}

async fn send(call: DeviceCall, pod: &str, tailnet: &Tailnet) -> Result<(), Failure> {
    let DeviceCall { id: device_id, device: Device { name: device, tags: held, .. }, edit, reason } = call;
    match edit {
        Edit::Delete => {
            tailnet.delete_device(&device_id).await.map_err(failure("delete the device"))?;
            tracing::info!(device, device_id, pod, reason, "deleted a device");
        }
        Edit::Retag(tags) => {
            tailnet.set_tags(&device_id, &tags).await.map_err(failure("retag the device"))?;
            let (tags, former_tags) = (tags.join(","), held.join(","));
            tracing::info!(device, device_id, pod, tags, former_tags, reason, "retagged a device");
        }
        Edit::Rename(new_name) => {
            tailnet.rename_device(&device_id, &new_name).await.map_err(failure("rename the device"))?;
            tracing::info!(device, device_id, pod, new_name, reason, "renamed a device");
        }
        Edit::TakeName(new_name) => match tailnet.name_after_hostname(&device_id, &new_name).await {
            Ok(()) => tracing::info!(device, device_id, pod, new_name, reason, "renamed a device"),
            // The name is taken, which the parent's Event says.
            Err(error) if is_lasting(&error) => {
                tracing::debug!(device, new_name, %error, "cannot rename a device")
            }
            Err(error) => return Err(failure("rename the device")(error)),
        },
    }
    Ok(())
}
