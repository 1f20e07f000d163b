//! A kept device serves the certificate that it had, and so asks the authority for no other.

use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tailspan_cluster_tests::{PATIENCE, Peer, output};
use tailspan_sandbox::{Json, eventually_within};
use tokio::process::Command;

use crate::headscale::PREFIX;
use crate::parents::{self, annotated, object};
use crate::recreate::KEEP_DEVICE;
use crate::stage::{STRANGERS_TAG, Stage};

pub async fn run(stage: &Stage<'_>) -> Result<()> {
    let Stage { site, headscale, .. } = stage;
    let (cluster, name) = (site.cluster, parents::full_name(site, "site"));
    let caller =
        cluster.join("caller", &cluster.login_server(), &headscale.auth_key(STRANGERS_TAG).await?).await?;
    stage.install(&[]).await?;
    let spec = json!({
        "ingressClassName": "tailscale",
        "defaultBackend": {"service": {"name": "app", "port": {"number": 80}}},
        "tls": [{"hosts": [format!("{PREFIX}site")]}],
    });
    let ingress = annotated(object("networking.k8s.io/v1", "Ingress", "site", spec), KEEP_DEVICE, "true");
    cluster.kube.apply_json(&ingress).await?;
    let before = (served(&caller, &name).await?, headscale.node("site").await?);

    cluster.kube.delete("Ingress", &ingress.id()).await?;
    cluster.wait_gone("Ingress", &ingress.id()).await?;
    headscale.wait_exactly(&["caller"], &["site"]).await?;
    cluster.kube.apply_json(&ingress).await?;
    let after = (served(&caller, &name).await?, headscale.node("site").await?);
    ensure!(after == before, "{before:?} came back as {after:?}");
    Ok(())
}

async fn served(caller: &Peer, name: &str) -> Result<String> {
    eventually_within(PATIENCE, &format!("the certificate of {name}"), async || {
        let mut openssl = Command::new("openssl");
        openssl.args(["s_client", "-proxy", &caller.proxy_address(), "-connect", &format!("{name}:443")]);
        let shown = output(openssl.stdin(Stdio::null())).await?;
        let pem = shown.split("-----").skip_while(|it| *it != "BEGIN CERTIFICATE").nth(1);
        Ok(pem.context("the server sent none")?.to_owned())
    })
    .await
}
