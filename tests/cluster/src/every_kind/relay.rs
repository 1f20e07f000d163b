//! What a PeerRelay needs from a suite that has neither a cloud nor Tailscale's own control server.

use anyhow::Result;
use serde_json::json;

use crate::{APPS, Cluster, NAMESPACE};

const REPLICA: &str = "peerrelay-relay-0";
/// An address of the node's own, so that peers which try the relay send nothing elsewhere.
const HOST_ADDRESS: &str = "/status/hostIP";

/// The Tailscale operator v1.102.3 names no login server to a relay, which would then go to Tailscale's. It finds
/// the right one in this state instead, a profile that has never logged in.
pub async fn name_the_login_server(cluster: &Cluster) -> Result<()> {
    let server = cluster.login_server();
    let state = json!({
        "_current-profile": "profile-0001",
        "_profiles": json!({"0001": {"ID": "0001", "Key": "profile-0001", "ControlURL": server}}).to_string(),
        "profile-0001": json!({"ControlURL": server}).to_string(),
    });
    let metadata = json!({"name": REPLICA, "namespace": NAMESPACE});
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": state});
    cluster.kube.create(&secret).await.map(drop)
}

/// As a cloud's controller would.
pub async fn give_an_address(cluster: &Cluster) -> Result<()> {
    let id = format!("{NAMESPACE}/{REPLICA}");
    cluster.wait_for("Service", &id, |_| true).await?;
    let app = cluster.kube.get("Pod", &format!("{APPS}/app")).await?;
    let status = json!({"status": {"loadBalancer": {"ingress": [{"ip": app.pointer(HOST_ADDRESS), "ipMode": "Proxy"}]}}});
    cluster.kube.patch_status("Service", &id, status).await.map(drop)
}
