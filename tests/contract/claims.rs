//! The behaviour on which Tailspan relies.

use anyhow::{Result, ensure};
use base64::prelude::*;
use serde_json::json;
use tailspan_sandbox::tailnet::{CLIENT_ID, DOMAIN, public_machine_key};
use tailspan_sandbox::{Json, eventually};

use crate::api::{Api, Dialect, token};
use crate::proxy::Proxy;
use crate::subject::{Control, Subject};

pub async fn refusals(control: Control) -> Result<()> {
    let api = control.api().await?;
    assert_eq!(api.devices().await?, []);
    let stranger = Api { bearer: "not-a-key".into(), ..api.clone() }.list().await?;
    assert!(stranger.is_refusal(401), "{stranger:?}");

    let malformed = api.create_key("k8s").await?;
    assert!(malformed.is_refusal(400), "{malformed:?}");
    let unknown_tag = api.create_key("tag:unknown").await?;
    match control.dialect {
        Dialect::V1 => assert_eq!(unknown_tag.status, 200, "the policy has no say in the tags of a key"),
        Dialect::V2 => {
            assert!(unknown_tag.is_refusal(400), "{unknown_tag:?}");
            assert_eq!(token(&control.url, CLIENT_ID, "not-a-secret").await?.status, 401);
        }
    }

    let gone = [
        api.get("9").await?,
        api.delete("9").await?,
        api.retag("9", "tag:k8s").await?,
        api.rename("9", "a").await?,
    ];
    assert!(gone.iter().all(|answer| answer.is_refusal(404)), "{gone:#?}");
    Ok(())
}

/// A canary learns from these whether its credential works, before it takes a share.
pub async fn scopes(control: Control) -> Result<()> {
    for (scope, key_status, list_status) in [("auth_keys", 200, 403), ("devices:core", 403, 200)] {
        let reply = token(&control.url, CLIENT_ID, &control.new_secret(&[scope]).await?).await?.ok()?;
        assert_eq!(reply["scope"], scope);
        let bearer = reply.str_at("/access_token").to_owned();
        let api = Api { dialect: control.dialect, url: control.url.clone(), bearer };
        for (answer, status) in
            [(api.create_key("tag:k8s").await?, key_status), (api.list().await?, list_status)]
        {
            assert_eq!(answer.status, status, "{scope}: {answer:?}");
            assert!(status == 200 || answer.is_refusal(status), "{scope}: {answer:?}");
        }
    }
    Ok(())
}

pub async fn devices(subject: &Subject) -> Result<()> {
    let api = subject.control.api().await?;
    let (_, key) = api.mint().await?;
    let mut first = Proxy::start(subject, "first", "web", &key).await?;
    let id = the_state_secret_and_the_api_agree(&api, &first).await?;
    first.set_key("").await?;
    let mut second = only_an_unused_key_admits_a_device(subject, &api, &key).await?;
    names_and_tags_change_under_a_running_proxy(&api, &mut second).await?;
    second.stop().await?;
    a_restart_resumes_the_device_whatever_id_is_stored(subject, &api, &mut first, &id).await?;
    a_deleted_device_is_noticed_only_at_the_next_start(&api, &mut first, &id).await?;
    first.stop().await
}

pub async fn wait_connected(api: &Api, id: &str, connected: bool) -> Result<()> {
    eventually(&format!("device {id} to have connected={connected}"), async || {
        let device = api.device(id).await?;
        ensure!(device.is_connected == connected, "{device:?}");
        Ok(())
    })
    .await
}

async fn the_state_secret_and_the_api_agree(api: &Api, proxy: &Proxy<'_>) -> Result<String> {
    let id = proxy.logs_in().await?;
    wait_connected(api, &id, true).await?;
    let (device, state) = (api.device(&id).await?, proxy.state().await?);
    assert_eq!(
        state.data("_machinekey").and_then(|key| public_machine_key(&key)),
        Some(device.machine_key.clone())
    );
    assert_eq!(state.data("device_fqdn"), Some(format!("web.{DOMAIN}.")));
    assert_eq!(state.json_data("device_ips"), device.addresses);
    let profile = state.json_data(&state.data("_current-profile").unwrap_or_default());
    assert_eq!(profile["Config"]["NodeID"], id);
    assert_eq!((device.hostname.as_str(), device.label.as_str()), ("web", "web"));
    assert_eq!((&device.tags, device.is_expired), (&json!(["tag:k8s"]), false));
    assert_eq!(api.devices().await?, [device]);
    Ok(id)
}

async fn only_an_unused_key_admits_a_device<'a>(
    subject: &'a Subject,
    api: &Api,
    used: &str,
) -> Result<Proxy<'a>> {
    let mut proxy = Proxy::start(subject, "second", "web", used).await?;
    let state = proxy.asks_for_a_key(used).await?;
    assert!(state.data("_machinekey").is_some() && state.data("device_id").is_none());

    let (id, revoked) = api.mint().await?;
    api.revoke_key(&id).await?.ok()?;
    proxy.set_key(&revoked).await?;
    proxy.exits().await?;
    proxy.asks_for_a_key(&revoked).await?;

    proxy.set_key(&api.mint().await?.1).await?;
    proxy.exits().await?;
    proxy.logs_in().await?;
    assert_eq!(proxy.state().await?.data("reissue_authkey"), None);
    Ok(proxy)
}

async fn names_and_tags_change_under_a_running_proxy(api: &Api, proxy: &mut Proxy<'_>) -> Result<()> {
    let id = proxy.logs_in().await?;
    assert_eq!(api.device(&id).await?.label, "web-1", "the first device has the name");
    for refused in [api.rename(&id, "web").await?, api.rename(&id, "a_b").await?] {
        assert!(refused.is_refusal(400), "{refused:?}");
    }
    // Headscale's v2 says 403 where its v1 and Tailscale say 400.
    let refused = api.retag(&id, "tag:unknown").await?;
    assert!(refused.is_refusal(400) || api.dialect == Dialect::V2 && refused.is_refusal(403), "{refused:?}");
    api.retag(&id, "tag:web").await?.ok()?;
    api.rename(&id, "old").await?.ok()?;
    proxy
        .wait_state("its new name", |state| state.data("device_fqdn") == Some(format!("old.{DOMAIN}.")))
        .await?;
    let device = api.device(&id).await?;
    assert_eq!(
        (device.hostname.as_str(), device.label.as_str(), device.tags),
        ("web", "old", json!(["tag:web"]))
    );
    Ok(())
}

async fn a_restart_resumes_the_device_whatever_id_is_stored(
    subject: &Subject,
    api: &Api,
    proxy: &mut Proxy<'_>,
    id: &str,
) -> Result<()> {
    let before = api.device(id).await?;
    proxy.stop().await?;
    wait_connected(api, id, false).await?;
    let forged = json!({"data": {"device_id": BASE64_STANDARD.encode("99")}});
    subject.sandbox.kube.patch("Secret", "first", forged).await?;
    proxy.restart().await?;
    proxy.wait_state("its true ID", |state| state.data("device_id").as_deref() == Some(id)).await?;
    wait_connected(api, id, true).await?;
    assert_eq!(api.device(id).await?, before);
    Ok(())
}

async fn a_deleted_device_is_noticed_only_at_the_next_start(
    api: &Api,
    proxy: &mut Proxy<'_>,
    id: &str,
) -> Result<()> {
    let old = api.device(id).await?;
    api.delete(id).await?.ok()?;
    assert!(api.get(id).await?.is_refusal(404));
    proxy.notices_nothing().await?;

    proxy.restart().await?;
    assert_eq!(proxy.asks_for_a_key("").await?.data("device_id").as_deref(), Some(id));
    proxy.set_key(&api.mint().await?.1).await?;
    proxy.exits().await?;
    let new = api.device(&proxy.logs_in().await?).await?;
    assert!(new.id != old.id && new.machine_key != old.machine_key && new.label == "web", "{new:?}");
    Ok(())
}

/// A proxy that has logged in and has no key in its config, with the ID of its device.
pub async fn settled<'a>(subject: &'a Subject, api: &Api, name: &'static str) -> Result<(Proxy<'a>, String)> {
    let mut proxy = Proxy::start(subject, name, name, &api.mint().await?.1).await?;
    let id = proxy.logs_in().await?;
    proxy.set_key("").await?;
    proxy.logs_in_again().await?;
    Ok((proxy, id))
}

pub async fn an_outage_at_start_looks_like_a_bad_key(subject: &Subject) -> Result<()> {
    let api = subject.control.api().await?;
    let (mut running, running_id) = settled(subject, &api, "running").await?;
    let (mut starting, id) = settled(subject, &api, "starting").await?;
    let (before, (_, good_key)) = (api.device(&id).await?, api.mint().await?);

    subject.control.set_down(true).await?;
    starting.restart().await?;
    starting.asks_for_a_key("").await?;
    let mut new = Proxy::start(subject, "new", "new", &good_key).await?;
    new.asks_for_a_key(&good_key).await?;
    running.notices_nothing().await?;

    // Only the proxy that was running comes back by itself.
    subject.control.set_down(false).await?;
    wait_connected(&api, &running_id, true).await?;
    starting.notices_nothing().await?;
    assert!(!api.device(&id).await?.is_connected);

    // A restart is all that the others need, and it leaves their requests standing.
    starting.restart().await?;
    wait_connected(&api, &id, true).await?;
    assert_eq!(api.device(&id).await?, before);
    starting.asks_for_a_key("").await?;
    new.restart().await?;
    new.logs_in().await?;
    new.asks_for_a_key(&good_key).await?;
    for proxy in [&mut running, &mut starting, &mut new] {
        proxy.stop().await?;
    }
    Ok(())
}

pub async fn an_expired_device_ends_its_proxy(subject: &Subject) -> Result<()> {
    let api = subject.control.api().await?;
    let (mut proxy, id) = settled(subject, &api, "expiring").await?;
    api.expire(&id).await?.ok()?;
    proxy.exits().await?;
    proxy.asks_for_a_key("").await?;
    assert!(api.device(&id).await?.is_expired);
    proxy.stop().await
}

pub async fn a_rebuilt_server_gives_an_id_out_again(subject: &Subject) -> Result<()> {
    subject.control.rebuild().await?;
    let api = subject.control.api().await?;
    let (mut old, id) = settled(subject, &api, "before").await?;
    let machine_key = api.device(&id).await?.machine_key;
    old.stop().await?;

    subject.control.rebuild().await?;
    let api = subject.control.api().await?;
    let (mut new, same_id) = settled(subject, &api, "after").await?;
    assert_eq!(same_id, id);
    assert_ne!(api.device(&id).await?.machine_key, machine_key);
    old.restart().await?;
    assert_eq!(old.asks_for_a_key("").await?.data("device_id"), Some(id));
    old.stop().await?;
    new.stop().await
}
