//! kubectl keeps working at the URL of the Tailscale operator's own API server proxy, and no peer can pose as another.
//!
//! It needs the settings of the take-over suite, those of [`Tailnet`], and a route to Pods. Run it with `--ignored`.

mod caller;
mod posing;
mod tailnet;

use anyhow::{Result, ensure};
use clap::Parser;
use serde_json::json;
use tailspan_cluster_tests::{APPS, NAMESPACE, Settings, Site, Steps, Upstream};
use tailspan_sandbox::Json;

use crate::caller::Caller;
use crate::tailnet::Tailnet;

const HOSTNAME: &str = "prod-api";
const GROUP: &str = "kube-apiserver";

#[tokio::test]
#[ignore = "needs a throwaway cluster and the Tailscale operator's chart, as docs/contributing/testing.md describes"]
async fn a_kubeconfig_works_before_and_after_a_take_over() -> Result<()> {
    let (upstream, tailnet) = (Upstream::from_environment()?, Tailnet::try_parse_from(["api_proxy"])?);
    Site::run(Settings::with_real_programs()?, async |site| {
        let steps = Steps::new(site.cluster, upstream)?;
        let admin = site.cluster.join("admin", &tailnet.server, &tailnet.admin_key).await?;
        let binding =
            "create clusterrolebinding tailspan-test-tailnet --clusterrole=cluster-admin --group=tag:admin";
        tailspan_cluster_tests::output(site.cluster.kubectl()?.args(binding.split(' '))).await?;

        there_and_back(site, &steps, &tailnet, &Caller::new(&admin, HOSTNAME, &tailnet)?).await?;
        a_fresh_install_has_the_name(site, &Caller::new(&admin, "fresh-api", &tailnet)?).await?;
        steps.remove_everything().await?;
        site.cluster.kube.delete("ClusterRoleBinding", "tailspan-test-tailnet").await
    })
    .await
}

async fn there_and_back(
    site: &Site<'_>,
    steps: &Steps<'_>,
    tailnet: &Tailnet,
    admin: &Caller<'_>,
) -> Result<()> {
    let values = json!({"operatorConfig": {"hostname": HOSTNAME}, "apiServerProxyConfig": {"mode": "true"}});
    steps.install_upstream(&values).await?;
    let certificate = admin.uses_kubectl().await?;
    let before = tailnet.devices().await?;
    let is_the_same = async |extra: &[&str]| {
        ensure!(admin.uses_kubectl().await? == certificate, "the certificate has changed");
        let mut now = tailnet.devices().await?;
        let has_extra = extra.iter().all(|name| now.remove(*name).is_some());
        ensure!(has_extra && now == before, "the devices were {before:?}, and besides {extra:?} are {now:?}");
        Ok(())
    };
    let take_over = async || {
        steps.tailspan("migrate --apply").await?;
        steps.install_tailspan().await?;
        site.cluster.wait_for("ProxyGroup", GROUP, |it| it.str_at("/status/url") == admin.url).await?;
        site.cluster.wait_true("ProxyGroup", GROUP, "ProxyGroupReady").await.map(drop)
    };
    let second = format!("{HOSTNAME}-proxy");

    admin.time_the_gap("taking over", take_over()).await?;
    is_the_same(&[&second]).await?;
    posing::fails(site, tailnet, admin).await?;
    site.cluster.check_services().await?;

    admin.time_the_gap("going back", steps.tailspan("migrate --back --apply")).await?;
    is_the_same(&[]).await?;

    admin.time_the_gap("taking over again", take_over()).await?;
    steps.uninstall_upstream().await?;
    // The new Pod has only what Tailspan's own chart gives it.
    let pod = format!("{NAMESPACE}/{GROUP}-device-0");
    let restart = async {
        let old = site.cluster.kube.get("Pod", &pod).await?;
        site.cluster.kube.delete("Pod", &pod).await?;
        site.cluster.wait_for("Pod", &pod, |it| it.uid() != old.uid()).await.map(drop)
    };
    admin.time_the_gap("replacing the Pod", restart).await?;
    is_the_same(&[&second]).await?;
    steps.remove_everything().await
}

async fn a_fresh_install_has_the_name(site: &Site<'_>, admin: &Caller<'_>) -> Result<()> {
    let state = format!("{NAMESPACE}/operator");
    tailspan_sandbox::kube::tolerate(404, site.cluster.kube.delete("Secret", &state).await)?;
    let values = ["apiServerProxyConfig.mode=true", "operatorConfig.hostname=fresh-api"];
    site.cluster.install(&site.peer.zone, &values).await?;
    site.cluster.wait_for("ProxyGroup", GROUP, |it| it.str_at("/status/url") == admin.url).await?;
    admin.uses_kubectl().await?;
    let pods = admin.kubectl(&["-n", APPS, "get", "pods", "-o", "name"]).await?;
    ensure!(pods.contains("pod/app"), "kubectl lists {pods}");
    Ok(())
}
