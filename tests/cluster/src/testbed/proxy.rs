//! The stand-in proxy. It reads the real image's variables and mounted files, and reports in its Secret.
//!
//! Unlike the real one it forwards in userspace, so a standalone egress proxy serves only the probes' port.

use std::net::Ipv4Addr;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tailspan_sandbox::tailnet::public_machine_key;
use tailspan_sandbox::{Json, eventually_within};
use tokio::task::JoinSet;

use crate::control::{Login, PORT};
use crate::egress;
use crate::state::StateSecret;
use crate::tunnel::{Tailnet, accept_each, receive};

const BOOT_TIMEOUT: Duration = Duration::from_secs(60);

pub async fn run() -> Result<()> {
    let (state, config) = (StateSecret::open()?, config()?);
    let pod_uid = env::var("POD_UID").unwrap_or_default();
    state.report(json!({"tailscale_capver": "142", "pod_uid": pod_uid, "egress-services": ""})).await?;
    let stored = state.read().await?;
    let new_key = || format!("privkey:{}", hex::encode(Sha256::digest(stored.uid())));
    let private_key = stored.data("_machinekey").unwrap_or_else(new_key);
    state.report(json!({"_machinekey": private_key})).await?;
    let login = Login {
        id: stored.data("device_id"),
        machine_key: public_machine_key(&private_key).context("a bad machine key")?,
        key: config["AuthKey"].as_str().map(str::to_owned),
        hostname: config.str_at("/Hostname").to_owned(),
        routes: serde_json::from_value(config.items_at("/AdvertiseRoutes").into())?,
    };
    let tailnet = Tailnet::new(config.str_at("/ServerURL"));
    let device = eventually_within(BOOT_TIMEOUT, "a login", async || tailnet.log_in(&login).await).await?;
    let (fqdn, ips) = (format!("{}.", device.name), json!([device.address]).to_string());
    // Tailscale's operator tells from the profile that a proxy has logged in.
    let profile = json!({"Config": {"NodeID": device.id}}).to_string();
    state.report(json!({"_current-profile": "profile-0", "profile-0": profile})).await?;
    state.report(json!({"device_id": device.id, "device_fqdn": fqdn, "device_ips": ips})).await?;

    let mut duties = JoinSet::new();
    duties.spawn(tailnet.clone().stay(device.id));
    let backend = env::var("TS_DEST_IP").map_or(Ok(Ipv4Addr::LOCALHOST.into()), |ip| ip.parse())?;
    duties.spawn(receive(device.address, backend));
    if let Ok(host) = env::var("TS_TAILNET_TARGET_IP").or_else(|_| env::var("TS_TAILNET_TARGET_FQDN")) {
        let tailnet = tailnet.clone();
        duties.spawn(accept_each(("0.0.0.0", PORT), move |client| {
            tailnet.clone().forward(client, host.clone(), PORT)
        }));
    }
    if let Ok(folder) = env::var("TS_EGRESS_PROXIES_CONFIG_PATH") {
        duties.spawn(egress::serve_health(folder.clone().into()));
        duties.spawn(egress::follow(folder.into(), tailnet.clone(), state));
    }
    if let Ok(address) = env::var("TS_OUTBOUND_HTTP_PROXY_LISTEN") {
        duties.spawn(accept_each(address, move |client| tailnet.clone().proxy(client)));
    }
    duties.join_next().await.context("nothing to do")??
}

/// The newest config file, or the same from variables for a device that Tailspan does not manage.
fn config() -> Result<Value> {
    let Ok(folder) = env::var("TS_EXPERIMENTAL_VERSIONED_CONFIG_DIR") else {
        let extra = env::var("TS_EXTRA_ARGS")?;
        let server = extra.split(' ').find_map(|arg| arg.strip_prefix("--login-server="));
        return Ok(
            json!({"ServerURL": server, "AuthKey": env::var("TS_AUTHKEY")?, "Hostname": env::var("TS_HOSTNAME")?}),
        );
    };
    let newest = (0..=142).rev().find_map(|version| fs::read(format!("{folder}/cap-{version}.hujson")).ok());
    Ok(serde_json::from_slice(&newest.with_context(|| format!("no config file in {folder}"))?)?)
}
