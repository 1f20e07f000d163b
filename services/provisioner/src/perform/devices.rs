//! Reads a replica's devices, and does what the gate decides from that.

use tailspan_reconcile::{Failure, Writer};
use tailspan_tailnet::{self as tailnet, Device, Tailnet};

use super::failure::failure;
use super::keys;
use crate::model::{DeviceCall, DeviceRequest, Settings};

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
    let outcome = request.decide(settings, &found)?;
    for call in outcome.calls {
        writer.check_ownership()?;
        match &call {
            DeviceCall::Delete { id } => {
                tailnet.delete_device(id).await.map_err(failure("delete the device"))
            }
            DeviceCall::Retag { id, tags } => {
                tailnet.set_tags(id, tags).await.map_err(failure("retag the device"))
            }
            DeviceCall::Rename { id, name } => {
                tailnet.rename_device(id, name).await.map_err(failure("rename the device"))
            }
        }?;
        tracing::info!(?call, "changed a device");
    }
    for write in outcome.writes {
        writer.send(write).await?;
    }
    if let Some(mint) = outcome.mint {
        keys::mint(*mint, tailnet, writer).await?;
    }
    for event in &outcome.events {
        writer.record(event).await;
    }
    Ok(())
}
