//! Carries out effects. Auth keys pass through this file and no other.

use std::time::Duration;

use base64::prelude::*;
use jiff::Timestamp;
use kube::{ResourceExt, core::DynamicObject};
use serde_json::json;
use tailspan_formats::tailscaled::{AuthKey, Config, file_version};
use tailspan_reconcile::{Failure, Fault, Ref, Step, Writer};
use tailspan_tailnet::{self as tailnet, Device, ErrorKind, ExposeSecret, Tailnet};

use super::{Call, ConfigWrite, Effect, KEY_EXPIRES, KEY_ID, Request};
use crate::{Provisioner, check};

const KEY_LIFE: Duration = Duration::from_secs(24 * 60 * 60);
const MAX_DESCRIPTION_CHARS: usize = 50;

pub async fn perform(
    effect: Effect,
    provisioner: &Provisioner,
    tailnet: &Tailnet,
    writer: &Writer,
) -> Result<(), Failure> {
    match effect {
        Effect::KeepKey(write) => {
            // Should the Secret have moved on since the plan, the write's version check fails.
            let key =
                writer.read(&write.target).await?.as_ref().and_then(stored_key).ok_or(Failure::Stale)?;
            writer.send(write.with_key(Some(&key))).await.map(drop)
        }
        Effect::MintKey { write, tags } => mint(write, &tags, tailnet, writer).await,
        Effect::TailnetService(request) => crate::ha::perform(request, tailnet, writer).await,
        Effect::RevokeKey(target) => revoke(&target, tailnet, writer).await,
        Effect::Relabel { secret, metadata } => writer.relabel(&secret, &metadata).await,
        Effect::Device(request) => Box::pin(change(request, provisioner, tailnet, writer)).await,
        Effect::CheckTailnet(it) => {
            check::perform(&it, &provisioner.settings, tailnet, &provisioner.targets, writer).await
        }
    }
}

/// An ID that no tailnet would give out names no device.
pub async fn read(tailnet: &Tailnet, id: &str) -> Result<Option<Device>, tailnet::Error> {
    if tailnet::is_valid_id(id) { tailnet.device(id).await } else { Ok(None) }
}

async fn change(
    request: Request,
    provisioner: &Provisioner,
    tailnet: &Tailnet,
    writer: &Writer,
) -> Result<(), Failure> {
    let mut found = Vec::new();
    for candidate in &request.candidates {
        found.push(read(tailnet, &candidate.id).await.map_err(failure("read the device"))?);
    }
    let outcome = request.decide(&provisioner.settings, &found)?;
    for call in outcome.calls {
        writer.check_ownership()?;
        match &call {
            Call::Delete { id } => tailnet.delete_device(id).await.map_err(failure("delete the device")),
            Call::Retag { id, tags } => tailnet.set_tags(id, tags).await.map_err(failure("retag the device")),
            Call::Rename { id, name } => {
                tailnet.rename_device(id, name).await.map_err(failure("rename the device"))
            }
        }?;
        tracing::info!(?call, "changed a device");
    }
    for step in outcome.steps {
        match step {
            Step::Write(write) => drop(writer.send(write).await?),
            Step::Event(event) => writer.record(&event).await,
            Step::Effect(effect) => perform(effect, provisioner, tailnet, writer).await?,
            Step::Confirm { .. } | Step::Trigger(_) => {}
        }
    }
    Ok(())
}

async fn mint(
    mut write: ConfigWrite,
    tags: &[String],
    tailnet: &Tailnet,
    writer: &Writer,
) -> Result<(), Failure> {
    let replaced = match write.target.uid.is_empty() {
        true => None,
        false => writer.read(&write.target).await?.as_ref().and_then(revocable_key),
    };
    let description: String = write.target.key.name.chars().take(MAX_DESCRIPTION_CHARS).collect();
    let key = tailnet.create_key(tags, &description, KEY_LIFE).await.map_err(failure("get an auth key"))?;
    write.body["metadata"]["annotations"][KEY_ID] = json!(key.id);
    write.body["metadata"]["annotations"][KEY_EXPIRES] = json!(key.expires);
    let written = writer.send(write.with_key(Some(&AuthKey(key.secret.expose_secret().to_owned())))).await;
    if let Some(unused) = if written.is_ok() { replaced } else { Some(key) }
        && let Err(error) = tailnet.revoke_key(&unused).await
    {
        tracing::warn!(key = unused.id, %error, "cannot revoke an auth key that no config holds; it expires within a day");
    }
    written.map(drop)
}

async fn revoke(target: &Ref, tailnet: &Tailnet, writer: &Writer) -> Result<(), Failure> {
    let Some(secret) = writer.read(target).await? else { return Ok(()) };
    if secret.uid().as_ref() != Some(&target.uid) {
        return Err(Failure::Stale);
    }
    let Some(key) = revocable_key(&secret) else { return Ok(()) };
    match tailnet.revoke_key(&key).await {
        // A key ends by itself, so a refusal is no reason to hold up a deletion.
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::Refused | ErrorKind::MissingScope | ErrorKind::Unsupported
            ) =>
        {
            tracing::warn!(key = key.id, %error, "cannot revoke an auth key; it expires within a day");
            Ok(())
        }
        result => result.map_err(failure("revoke the auth key")),
    }
}

/// The Tailscale operator keeps no ID with its keys.
fn revocable_key(secret: &DynamicObject) -> Option<tailnet::AuthKey> {
    let (id, key) = secret.annotations().get(KEY_ID).zip(stored_key(secret))?;
    Some(tailnet::AuthKey { id: id.clone(), secret: key.0.into(), expires: Timestamp::now() })
}

fn stored_key(secret: &DynamicObject) -> Option<AuthKey> {
    let (_, newest) = secret.data["data"].as_object()?.iter().max_by_key(|(name, _)| file_version(name))?;
    serde_json::from_slice::<Config>(&BASE64_STANDARD.decode(newest.as_str()?).ok()?).ok()?.auth_key
}

pub fn failure(action: &str) -> impl Fn(tailnet::Error) -> Failure {
    move |error| {
        Failure::Fault(Fault {
            reason: error.reason(),
            message: format!("cannot {action}: {error}"),
            rejected: !matches!(error.kind(), ErrorKind::Outage | ErrorKind::RateLimited),
            retry_after: error.retry_after(),
        })
    }
}
