//! One object of every kind, for the suites that compare Tailspan with the Tailscale operator.

mod control;
mod relay;

use anyhow::{Result, ensure};
use clap::Parser;
use serde_json::{Value, json};
use tailspan_sandbox::{Json, eventually_within};

pub use self::control::Control;
use crate::{APPS, Cluster, NAMESPACE, PATIENCE, Site, traffic};

/// A kind, a name, and the condition that says that it is ready. An Ingress has none. Users come before what they use.
pub const PARENTS: [(&str, &str, &str); 18] = [
    ("Service", "by-name", "TailscaleEgressSvcReady"),
    ("Service", "by-address", "TailscaleEgressSvcReady"),
    ("Service", "standalone", "TailscaleProxyReady"),
    ("Service", "exposed", "TailscaleProxyReady"),
    ("Service", "queue", "TailscaleIngressSvcConfigured"),
    ("Ingress", "site", ""),
    ("Ingress", "shop", ""),
    ("Connector", "router", "ConnectorReady"),
    ("Connector", "abroad", "ConnectorReady"),
    ("Recorder", "sessions", "RecorderReady"),
    ("PeerRelay", "relay", "PeerRelayReady"),
    ("ProxyGroup", "out", "ProxyGroupReady"),
    ("ProxyGroup", "in", "ProxyGroupReady"),
    ("ProxyGroup", "api", "ProxyGroupReady"),
    ("DNSConfig", "names", "NameserverReady"),
    ("ProxyClass", "requests", "ProxyClassReady"),
    ("ProxyClass", "measured", "ProxyClassReady"),
    ("Tailnet", "second", "TailnetReady"),
];
/// It is apart from [`PARENTS`], as the Tailscale operator gives it no status.
pub const POLICY: (&str, &str) = ("ProxyGroupPolicy", "allowed");
/// The replicas of all of them.
const DEVICES: usize = 11;

#[derive(Parser)]
pub struct EveryKind {
    /// The control server of a second tailnet
    #[arg(long, env = "TAILSPAN_TEST_SECOND_LOGIN_SERVER")]
    second_login_server: String,
    /// An OAuth client of that tailnet
    #[arg(long, env = "TAILSPAN_TEST_SECOND_CLIENT_ID")]
    second_client_id: String,
    #[arg(long, env = "TAILSPAN_TEST_SECOND_CLIENT_SECRET")]
    second_client_secret: String,
    /// An image whose /tsrecorder joins the tailnet as the real one does
    #[arg(long, env = "TAILSPAN_TEST_RECORDER_IMAGE")]
    recorder_image: String,
}

impl EveryKind {
    pub fn from_environment() -> Result<Self> {
        Ok(Self::try_parse_from(["every-kind"])?)
    }

    /// What the Tailscale operator's chart needs for these objects.
    pub fn values() -> Value {
        json!({"apiServerProxyConfig": {"allowImpersonation": "true"}})
    }

    /// The APIs of the installation's own tailnet and of the second.
    pub fn controls(&self, cluster: &Cluster) -> Result<[Control; 2]> {
        let second =
            Control::new(&self.second_login_server, &self.second_client_id, &self.second_client_secret);
        Ok([Control::of_installation(cluster)?, second])
    }

    pub async fn apply_for_upstream(&self, site: &Site<'_>) -> Result<()> {
        relay::name_the_login_server(site.cluster).await?;
        self.apply(site).await
    }

    /// Also waits until every object is ready and every replica has logged in.
    pub async fn apply(&self, site: &Site<'_>) -> Result<()> {
        let manifests = include_str!("parents.yaml")
            .replace("$NAMESPACE", APPS)
            .replace("$OWN_NAMESPACE", NAMESPACE)
            .replace("$SECOND_LOGIN_SERVER", &self.second_login_server)
            .replace("$SECOND_CLIENT_ID", &self.second_client_id)
            .replace("$SECOND_CLIENT_SECRET", &self.second_client_secret)
            .replace("$RECORDER_IMAGE", &self.recorder_image);
        traffic::apply_parents(site).await?;
        site.cluster.kube.apply(&manifests).await?;
        relay::give_an_address(site.cluster).await?;
        wait_logged_in(site.cluster).await?;
        hurry_the_ingress_group(site.cluster).await?;
        for (kind, name, condition) in PARENTS {
            site.cluster.wait_for(kind, &id(name), |object| is_ready(object, condition)).await?;
        }
        Ok(())
    }
}

/// A cluster-scoped kind ignores the namespace.
pub fn id(name: &str) -> String {
    format!("{APPS}/{name}")
}

pub fn is_ready(object: &Value, condition: &str) -> bool {
    match condition {
        "" => !object.str_at("/status/loadBalancer/ingress/0/hostname").is_empty(),
        _ => object.condition(condition)["status"] == "True",
    }
}

/// The objects of one kind in the operator's namespace.
pub async fn own(cluster: &Cluster, kind: &str) -> Result<Vec<Value>> {
    let mut objects = cluster.kube.list(kind, "").await?;
    objects.retain(|it| it["metadata"]["namespace"] == NAMESPACE);
    Ok(objects)
}

/// Several kinds are ready under the Tailscale operator before they have a Pod.
async fn wait_logged_in(cluster: &Cluster) -> Result<()> {
    eventually_within(PATIENCE, "every replica to log in", async || {
        let secrets = own(cluster, "Secret").await?;
        let mut pods = own(cluster, "Pod").await?;
        pods.retain(|pod| pod.str_at("/metadata/ownerReferences/0/kind") == "StatefulSet");
        for pod in &pods {
            let state = secrets.iter().find(|it| it.name() == pod.name());
            let profile = state.and_then(|it| Some(it.json_data(&it.data("_current-profile")?)));
            let has_device = profile.is_some_and(|it| !it.str_at("/Config/NodeID").is_empty());
            ensure!(has_device && pod.condition("Ready")["status"] == "True", "{} has not", pod.name());
        }
        ensure!(pods.len() == DEVICES, "there are {:?}", Vec::from_iter(pods.iter().map(Json::name)));
        Ok(())
    })
    .await
}

/// The Tailscale operator twice leaves it to the kubelet to bring the group its files, which takes over a minute each
/// time unless the Pod changes.
async fn hurry_the_ingress_group(cluster: &Cluster) -> Result<()> {
    let (pod, mut tries) = (format!("{NAMESPACE}/in-0"), 0);
    eventually_within(PATIENCE, "the ingress group to serve its Service", async || {
        tries += 1;
        cluster.kube.annotate("Pod", &pod, "tailspan-test", Some(&(tries / 10).to_string())).await?;
        let service = cluster.kube.get("Service", &id("queue")).await?;
        ensure!(is_ready(&service, "TailscaleIngressSvcConfigured"), "its status is {}", service["status"]);
        Ok(())
    })
    .await
}
