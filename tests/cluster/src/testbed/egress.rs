//! A stand-in proxy's part in an egress group: match ports, the report, health and the pre-stop wait.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use anyhow::Result;
use axum::Router;
use axum::routing::get;
use serde_json::{Value, json};
use tailspan_sandbox::Json;
use tokio::net::TcpListener;
use tokio::task::AbortHandle;
use tokio::time::sleep;

use crate::state::StateSecret;
use crate::tunnel::{Tailnet, accept_each};

const FILE: &str = "egress-services";
/// The real proxy waits 10 s.
const LAST_WAIT: Duration = Duration::from_secs(2);

/// A match port, and the host and port that it leads to.
type Rule = (u16, String, u16);

fn entries(folder: &Path) -> Result<BTreeMap<String, Value>> {
    Ok(serde_json::from_slice(&fs::read(folder.join(FILE)).unwrap_or_else(|_| b"{}".into()))?)
}

fn pod_ip() -> String {
    env::var("POD_IP").unwrap_or_default()
}

pub async fn follow(folder: PathBuf, tailnet: Tailnet, state: StateSecret) -> Result<()> {
    let (mut applied, mut listeners) = (BTreeMap::new(), BTreeMap::<Rule, AbortHandle>::new());
    loop {
        sleep(Duration::from_millis(100)).await;
        let wanted = entries(&folder)?;
        if wanted == applied {
            continue;
        }
        let (mut rules, mut services) = (Vec::<Rule>::new(), json!({}));
        for (key, entry) in &wanted {
            let host = [entry.str_at("/tailnetTarget/ip"), entry.str_at("/tailnetTarget/fqdn")].concat();
            let address =
                tailnet.find(&host).await.ok().map(|device| [host.parse().unwrap_or(device.address)]);
            services[key] = json!({"ports": entry["ports"], "tailnetTarget": entry["tailnetTarget"], "tailnetTargetIPs": address});
            for port in entry.items_at("/ports") {
                rules.push(serde_json::from_value(json!([port["matchPort"], host, port["targetPort"]]))?);
            }
        }
        listeners.extract_if(.., |rule, _| !rules.contains(rule)).for_each(|(_, listener)| listener.abort());
        for rule in rules {
            listeners.entry(rule.clone()).or_insert_with(|| listen(rule, tailnet.clone()));
        }
        state.report(json!({FILE: json!({"podIPv4": pod_ip(), "services": services}).to_string()})).await?;
        applied = wanted;
    }
}

fn listen((match_port, host, port): Rule, tailnet: Tailnet) -> AbortHandle {
    let forward = move |client| tailnet.clone().forward(client, host.clone(), port);
    tokio::spawn(accept_each(("0.0.0.0", match_port), forward)).abort_handle()
}

pub async fn serve_health(folder: PathBuf) -> Result<()> {
    let drain = move || {
        let folder = folder.clone();
        async move { wait_until_unused(&folder).await.map_err(|error| error.to_string()) }
    };
    let router = Router::new()
        .route("/healthz", get(|| async { ([("Pod-IPv4", pod_ip())], "ok") }))
        .route("/internal-egress-services-preshutdown", get(drain));
    Ok(axum::serve(TcpListener::bind("0.0.0.0:9002").await?, router).await?)
}

/// Waits until each Service's health URL is answered, many times in a row, by some other Pod.
async fn wait_until_unused(folder: &Path) -> Result<()> {
    let pings: u32 = fs::read_to_string(folder.join("hep-pings"))?.parse()?;
    let http =
        reqwest::Client::builder().pool_max_idle_per_host(0).timeout(Duration::from_secs(3)).build()?;
    let entries = entries(folder)?;
    for url in
        entries.values().map(|entry| entry.str_at("/healthCheckEndpoint")).filter(|url| !url.is_empty())
    {
        let mut misses = 0;
        while misses < pings {
            let reply = http.get(url).send().await;
            if reply.is_ok_and(|reply| reply.headers().get("Pod-IPv4").is_some_and(|ip| *ip != pod_ip())) {
                misses += 1;
            } else {
                misses = 0;
                sleep(Duration::from_secs(1)).await;
            }
        }
    }
    sleep(LAST_WAIT).await;
    Ok(())
}
