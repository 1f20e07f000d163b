//! Reads the tailnet for a check, and sends the writes that follow from it.

use std::sync::{Arc, PoisonError};

use tailspan_children::naming::map;
use tailspan_formats::tailnet_status::{self as status, Loss, LostDevices, lost_devices};
use tailspan_reconcile::{Failure, Write, Writer};
use tailspan_resources::names::tailnet_status_name;
use tailspan_tailnet::{Device, Error, Scope, Tailnet};

use super::connections::{Connection, Connections};
use super::devices;
use crate::model::check::devices::is_same;
use crate::model::check::drift::drifted;
use crate::model::tailnet::{Access, TAILNET_CHANGED};
use crate::model::{Check, Settings};

/// The check of a Tailnet, which first has to show that it still leads to its devices.
pub async fn named(
    mut check: Check,
    access: &Access,
    settings: &Settings,
    connections: &Connections,
    writer: &Writer,
) -> Result<(), Failure> {
    match prove(&check, access, connections.open(access, settings, writer).await, settings).await {
        Ok(connection) => {
            let (server, fingerprint) = (&access.login_url, &connection.fingerprint);
            check.notes.extend(map([(status::LOGIN_SERVER, server), (status::FINGERPRINT, fingerprint)]));
            perform(&check, settings, &connection, writer).await
        }
        Err(Failure::Fault(fault)) => {
            send_all(Vec::from_iter(check.report(Err((fault.reason, fault.message)))), writer).await
        }
        Err(failure) => Err(failure),
    }
}

async fn prove(
    check: &Check,
    access: &Access,
    opened: Result<Arc<Connection>, Failure>,
    settings: &Settings,
) -> Result<Arc<Connection>, Failure> {
    let (connection, failed) =
        (opened?, |error: Error| Failure::transient(error.reason(), error.to_string()));
    connection.client.check_scopes(&[Scope::AuthKeys, Scope::Devices]).await.map_err(failed)?;
    let has_changed = access.accepted.as_ref().is_some_and(|it| it.fingerprint != connection.fingerprint);
    if has_changed && !check.recognizes(&connection.client.devices().await.map_err(failed)?) {
        let message = format!(
            "spec.loginUrl or the credentials lead to a tailnet that has none of this Tailnet's devices; put them \
             back or, to give those devices up, delete ConfigMap {}/{}",
            settings.namespace,
            tailnet_status_name(&access.name)
        );
        return Err(Failure::rejected(TAILNET_CHANGED, message));
    }
    Ok(connection)
}

pub async fn perform(
    check: &Check,
    settings: &Settings,
    Connection { client: tailnet, credential, targets, .. }: &Connection,
    writer: &Writer,
) -> Result<(), Failure> {
    let outcome = read_devices(check, tailnet).await;
    if let Err(error) = &outcome {
        credential.call_failed(error.reason(), &error.to_string());
    }
    let found = outcome
        .as_ref()
        .map(|(listed, lost)| (&listed[..], lost))
        .map_err(|error| (error.reason(), error.to_string()));
    let mut writes = Vec::from_iter(check.report(found));
    if let Ok((devices, _)) = &outcome {
        let mut services = Vec::new();
        if !check.claims.is_empty() || check.users.may_use_services(devices) {
            match tailnet.services().await {
                Ok(listed) => {
                    writes.extend(drifted(settings, &check.claims, &listed));
                    services = listed;
                }
                // Egress alone needs neither the feature nor its scope.
                Err(error) if check.claims.is_empty() => {
                    tracing::debug!(%error, "cannot list Tailscale Services")
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot list Tailscale Services");
                    credential.require(Scope::Services);
                    credential.call_failed(error.reason(), &error.to_string());
                }
            }
        }
        let mut first_seen = targets.lock().unwrap_or_else(PoisonError::into_inner);
        writes.extend(check.users.refresh(devices, &services, &mut first_seen));
    }
    send_all(writes, writer).await
}

/// A list can lag, so a device is lost only if a read agrees.
async fn read_devices(check: &Check, tailnet: &Tailnet) -> Result<(Vec<Device>, LostDevices), Error> {
    let listed = tailnet.devices().await?;
    let (before, mut lost) = (lost_devices(&check.before), LostDevices::new());
    for (pod, suspect) in check.suspects(&listed) {
        let is_known =
            before.get(&pod).is_some_and(|known| is_same(known, &suspect) && known.state == suspect.state);
        if !is_known && suspect.state != Loss::Missing {
            let found = devices::read(tailnet, &suspect.id).await?;
            if found.is_some_and(|device| device.machine_key == suspect.machine_key && !device.has_expired) {
                continue;
            }
            tracing::warn!(pod, device = suspect.id, state = ?suspect.state, "a proxy has lost its device");
        }
        lost.insert(pod, suspect);
    }
    Ok((listed, lost))
}

/// The writes are independent, and the next check repeats any that fails.
async fn send_all(writes: Vec<Write>, writer: &Writer) -> Result<(), Failure> {
    let mut outcome = Ok(());
    for write in writes {
        outcome = outcome.and(writer.send(write).await.map(drop));
    }
    outcome
}
