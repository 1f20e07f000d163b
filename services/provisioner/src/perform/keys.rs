//! Mints, keeps and revokes auth keys. They pass through this file and no other.

use std::time::Duration;

use base64::prelude::*;
use jiff::Timestamp;
use kube::ResourceExt;
use kube::core::DynamicObject;
use serde_json::json;
use tailspan_formats::recorder;
use tailspan_formats::tailscaled::{AuthKey, Config, file_version};
use tailspan_reconcile::{Failure, Ref, Write, Writer};
use tailspan_resources::names::TAGGED_BY;
use tailspan_tailnet::{self as tailnet, ExposeSecret, KeyRequest, Tailnet};

use super::failure::{failure, is_lasting};
use crate::model::{ConfigWrite, KEY_EXPIRES, KEY_ID, Mint, Settings};

const KEY_LIFE: Duration = Duration::from_secs(24 * 60 * 60);
const MAX_DESCRIPTION_CHARS: usize = 50;

/// Should the Secret have changed since the plan, the write's version check fails.
pub async fn keep(config: ConfigWrite, writer: &Writer) -> Result<(), Failure> {
    let key =
        writer.read(config.write.target()).await?.as_ref().and_then(stored_key).ok_or(Failure::Stale)?;
    writer.send(config.with_key(Some(&key))).await.map(drop)
}

pub async fn mint(
    Mint { mut config, tags, is_ephemeral, reason }: Mint,
    settings: &Settings,
    tailnet: &Tailnet,
    writer: &Writer,
) -> Result<(), Failure> {
    let replaced = match &config.write {
        Write::Patch { target, .. } => writer.read(target).await?.as_ref().and_then(revocable_key),
        Write::Create { .. } | Write::Delete { .. } => None,
    };
    let secret = config.write.target().key.name.clone();
    let description: String = secret.chars().take(MAX_DESCRIPTION_CHARS).collect();
    let request = KeyRequest { tags: &tags, description: &description, expiry: KEY_LIFE, is_ephemeral };
    let key = tailnet.create_key(request).await.map_err(failure("get an auth key"))?;
    tracing::info!(secret, key_id = key.id, tags = tags.join(","), reason, "minted an auth key");
    // The track is added here and not in the plan, so that the plans of two tracks that agree are equal.
    let annotations =
        json!({KEY_ID: key.id, KEY_EXPIRES: key.expires, TAGGED_BY: settings.track_and_version()});
    config.merge(&json!({"metadata": {"annotations": annotations}}));
    let written = writer.send(config.with_key(Some(&AuthKey(key.secret.expose_secret().to_owned())))).await;
    if let Some(unused) = if written.is_ok() { replaced } else { Some(key) }
        && let Err(error) = tailnet.revoke_key(&unused).await
    {
        tracing::warn!(key_id = unused.id, %error, "cannot revoke an auth key that no config holds; it expires within a day");
    }
    written.map(drop)
}

pub async fn revoke(target: &Ref, tailnet: &Tailnet, writer: &Writer) -> Result<(), Failure> {
    let Some(secret) = writer.read(target).await? else { return Ok(()) };
    if secret.uid().as_ref() != Some(&target.uid) {
        return Err(Failure::Stale);
    }
    let Some(key) = revocable_key(&secret) else { return Ok(()) };
    match tailnet.revoke_key(&key).await {
        // A key ends by itself, so a refusal is no reason to hold up a deletion.
        Err(error) if is_lasting(&error) => {
            tracing::warn!(key_id = key.id, %error, "cannot revoke an auth key; it expires within a day");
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
    let files = secret.data["data"].as_object()?;
    let (name, newest) =
        files.iter().max_by_key(|(name, _)| (file_version(name), *name == recorder::KEY_FILE))?;
    let file = BASE64_STANDARD.decode(newest.as_str()?).ok()?;
    match name == recorder::KEY_FILE {
        true => String::from_utf8(file).ok().map(AuthKey),
        false => serde_json::from_slice::<Config>(&file).ok()?.auth_key,
    }
}
