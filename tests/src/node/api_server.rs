//! The `k8s-proxy` image. Towards the tailnet and its state Secret it acts as the other image does, so its
//! config, which it reads through the API, is put into that one's terms.

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::ended::crash;
use super::environment::Environment;
use super::host::Host;
use super::proxy::{CERTIFIED_SERVICE, may};
use super::volumes::Files;
use crate::{Json, NAMESPACE};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Config {
    version: String,
    auth_key: Option<String>,
    state: String,
    #[serde(rename = "ServerURL")]
    server_url: Option<String>,
    hostname: Option<String>,
    #[serde(default)]
    health_check_enabled: bool,
    #[serde(default)]
    advertise_services: Vec<String>,
    #[serde(rename = "APIServerProxy")]
    proxy: Value,
}

pub(super) fn runs_in(container: &Value) -> bool {
    container.items_at("/env").iter().any(|variable| variable["name"] == "TS_K8S_PROXY_CONFIG")
}

/// The variables and files that stand for the config.
pub(super) async fn translate(
    host: &Host,
    pod: &Value,
    mut env: Environment,
    is_starting: bool,
) -> Result<(Environment, Files)> {
    let source = env.get("TS_K8S_PROXY_CONFIG").unwrap_or_default();
    let name =
        source.strip_prefix(&format!("kube:{NAMESPACE}/")).ok_or_else(|| crash("the config is no Secret"))?;
    for verb in ["get", "watch"].into_iter().filter(|_| is_starting) {
        if !may(host, pod, verb, name).await? {
            return Err(crash(format!("may not {verb} Secret {name}")));
        }
    }
    let secret =
        host.kube.find("Secret", name).await?.ok_or_else(|| crash(format!("Secret {name} is gone")))?;
    let config = Config::deserialize(secret.json_data("config.hujson")).map_err(crash)?;
    if config.version != "v1alpha1" || !["auth", "noauth"].contains(&config.proxy.str_at("/Mode")) {
        return Err(crash("the config has an unknown version or mode"));
    }
    env.set(
        "TS_KUBE_SECRET",
        config.state.strip_prefix("kube:").ok_or_else(|| crash("the state is no Secret"))?,
    );
    env.set("TS_EXPERIMENTAL_VERSIONED_CONFIG_DIR", "/config");
    env.set("TS_ENABLE_HEALTH_CHECK", &config.health_check_enabled.to_string());
    let device = json!({
        "Version": "alpha0",
        "AuthKey": config.auth_key,
        "ServerURL": config.server_url,
        "Hostname": config.hostname,
        "AdvertiseServices": config.advertise_services,
    });
    let mut files = Files::from([("/config/cap-1.hujson".to_owned(), device.to_string())]);
    let certified = config.proxy["ServiceName"].as_str().filter(|_| config.proxy["IssueCerts"] == true);
    files.extend(certified.map(|service| (CERTIFIED_SERVICE.to_owned(), service.to_owned())));
    Ok((env, files))
}
