//! Carries out effects. Auth keys pass through this file and no other.

use std::time::Duration;

use base64::prelude::*;
use jiff::Timestamp;
use kube::{ResourceExt, core::DynamicObject};
use serde_json::json;
use tailspan_formats::tailscaled::{AuthKey, Config, file_version};
use tailspan_reconcile::{Failure, Fault, Ref, Writer};
use tailspan_tailnet::{self as tailnet, ErrorKind, Secret, Tailnet};

use super::{ConfigWrite, Effect, KEY_EXPIRES, KEY_ID};

const KEY_LIFE: Duration = Duration::from_secs(24 * 60 * 60);
const MAX_DESCRIPTION_CHARS: usize = 50;

pub async fn perform(effect: Effect, tailnet: &Tailnet, writer: &Writer) -> Result<(), Failure> {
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
        Effect::DeleteDevice(id) => {
            tailnet.delete_device(&id).await.map_err(failure("delete the device"))?;
            tracing::info!(device = id, "deleted a device");
            Ok(())
        }
        Effect::Retag { id, tags } => {
            tailnet.set_tags(&id, &tags).await.map_err(failure("retag the device"))?;
            tracing::info!(device = id, ?tags, "retagged a device");
            Ok(())
        }
    }
}

async fn mint(
    mut write: ConfigWrite,
    tags: &[String],
    tailnet: &Tailnet,
    writer: &Writer,
) -> Result<(), Failure> {
    let description: String = write.target.key.name.chars().take(MAX_DESCRIPTION_CHARS).collect();
    let key = tailnet.create_key(tags, &description, KEY_LIFE).await.map_err(failure("get an auth key"))?;
    write.body["metadata"]["annotations"][KEY_ID] = json!(key.id);
    write.body["metadata"]["annotations"][KEY_EXPIRES] = json!(key.expires);
    let written = writer.send(write.with_key(Some(&AuthKey(key.secret.expose().to_owned())))).await;
    if written.is_err()
        && let Err(error) = tailnet.revoke_key(&key).await
    {
        tracing::warn!(key = key.id, %error, "cannot revoke an auth key that was not stored; it expires in a day");
    }
    written.map(drop)
}

async fn revoke(target: &Ref, tailnet: &Tailnet, writer: &Writer) -> Result<(), Failure> {
    let Some(secret) = writer.read(target).await? else { return Ok(()) };
    if secret.uid().as_ref() != Some(&target.uid) {
        return Err(Failure::Stale);
    }
    // The Tailscale operator keeps no ID with its keys.
    let Some((id, key)) = secret.annotations().get(KEY_ID).zip(stored_key(&secret)) else { return Ok(()) };
    let key = tailnet::AuthKey { id: id.clone(), secret: Secret::new(key.0), expires: Timestamp::now() };
    match tailnet.revoke_key(&key).await {
        // A key ends by itself, so a refusal is no reason to hold up a deletion.
        Err(error) if matches!(error.kind(), ErrorKind::Refused | ErrorKind::MissingScope) => {
            tracing::warn!(key = id, %error, "cannot revoke an auth key; it expires within a day");
            Ok(())
        }
        result => result.map_err(failure("revoke the auth key")),
    }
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
            refused: !matches!(error.kind(), ErrorKind::Outage | ErrorKind::RateLimited),
            retry_after: error.retry_after(),
        })
    }
}
