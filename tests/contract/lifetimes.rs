//! How long devices and their names last.

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use tailspan_sandbox::Json;
use tailspan_sandbox::tailnet::DOMAIN;

use crate::api::Dialect;
use crate::claims::{settled, wait_connected};
use crate::proxy::Proxy;
use crate::subject::Subject;

/// Tailscale's times are in whole seconds.
const ROUNDING: SignedDuration = SignedDuration::from_secs(1);

pub async fn claims(subject: &Subject) -> Result<()> {
    an_ephemeral_device_outlives_a_restart_but_not_an_absence(subject).await?;
    a_name_is_free_once_its_holder_is_deleted(subject).await
}

async fn an_ephemeral_device_outlives_a_restart_but_not_an_absence(subject: &Subject) -> Result<()> {
    let (api, began) = (subject.control.api().await?, Timestamp::now());
    let (mut lasting, lasting_id) = settled(subject, &api, "lasting").await?;
    lasting.stop().await?;
    let mut proxy = Proxy::start(subject, "brief", "brief", &api.mint_as(true).await?.1).await?;
    let id = proxy.logs_in().await?;
    proxy.set_key("").await?;
    assert_eq!(proxy.logs_in_again().await?, id);
    let device = api.device(&id).await?;
    assert!(device.is_ephemeral && !api.device(&lasting_id).await?.is_ephemeral);
    assert!(device.created.is_some_and(|at| began - ROUNDING <= at && at <= Timestamp::now()), "{device:?}");

    let stopped = Timestamp::now();
    proxy.stop().await?;
    wait_connected(&api, &id, false).await?;
    assert!(api.last_seen(&id).await? >= stopped - ROUNDING);
    subject.control.wait_reaped(&api, &id).await?;
    api.get(&lasting_id).await?.ok()?;

    proxy.restart().await?;
    proxy.asks_for_a_key("").await?;
    proxy.set_key(&api.mint_as(true).await?.1).await?;
    proxy.exits().await?;
    let new = api.device(&proxy.logs_in().await?).await?;
    assert!(new.id != id && new.is_ephemeral && new.label == "brief", "{new:?}");
    proxy.stop().await
}

async fn a_name_is_free_once_its_holder_is_deleted(subject: &Subject) -> Result<()> {
    let api = subject.control.api().await?;
    let (mut holder, holder_id) = settled(subject, &api, "app").await?;
    holder.stop().await?;
    wait_connected(&api, &holder_id, false).await?;
    let mut heir = Proxy::start(subject, "heir", "app", &api.mint().await?.1).await?;
    let id = heir.logs_in().await?;
    heir.set_key("").await?;
    assert!(api.rename(&id, "app").await?.is_refusal(400), "a device that is offline keeps its name");
    wait_name(&heir, "app-1").await?;
    api.delete(&holder_id).await?.ok()?;
    api.rename(&id, "app").await?.ok()?;
    wait_name(&heir, "app").await?;

    // These are Headscale's ways, and the stand-in's v2 follows what Tailscale documents.
    if api.dialect == Dialect::V1 {
        let (mut holder, holder_id) = settled(subject, &api, "shop").await?;
        holder.stop().await?;
        heir.set("Hostname", json!("shop")).await?;
        heir.restart().await?;
        wait_name(&heir, "shop-1").await.context("a name that was set still follows the hostname")?;
        api.delete(&holder_id).await?.ok()?;
        heir.restart().await?;
        wait_name(&heir, "shop").await.context("a restart takes a name that has become free")?;
    }
    heir.stop().await
}

async fn wait_name(proxy: &Proxy<'_>, label: &str) -> Result<()> {
    let name = Some(format!("{label}.{DOMAIN}."));
    proxy.wait_state("its name", |state| state.data("device_fqdn") == name).await.map(drop)
}
