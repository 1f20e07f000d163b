//! Further tailnets, each with a Tailnet resource, and the device of a Tailscale operator that has gone.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value, json};

use crate::node::identity;
use crate::tailnet::{CLIENT_ID, Device};
use crate::{NAMESPACE, Sandbox, Tailnet};

pub const READY: &str = "TailnetReady";

/// The Secret `<name>-credentials`, with an OAuth client or, for Headscale, an API key.
pub fn credentials(name: &str, tailnet: &Tailnet) -> Value {
    let data = match tailnet.is_headscale() {
        true => json!({"api_key": tailnet.client_secret()}),
        false => json!({"client_id": CLIENT_ID, "client_secret": tailnet.client_secret()}),
    };
    secret(&format!("{name}-credentials"), &data)
}

/// The Tailnet resource that uses [`credentials`].
pub fn resource(name: &str, tailnet: &Tailnet) -> Value {
    json!({
        "apiVersion": "tailscale.com/v1alpha1",
        "kind": "Tailnet",
        "metadata": {"name": name},
        "spec": {"loginUrl": tailnet.url(), "credentials": {"secretName": format!("{name}-credentials")}},
    })
}

/// A Secret in the operator's namespace, from plain values.
pub fn secret(name: &str, data: &Value) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"namespace": NAMESPACE, "name": name},
        "stringData": data,
    })
}

impl Sandbox {
    /// Starts a tailnet with the domain `<name>.ts.net`, applies its Secret and its Tailnet, and waits until that
    /// is ready. Its device IDs repeat those of the first, so a call to the wrong one hits another device.
    pub async fn add_tailnet(&self, name: &str) -> Result<Tailnet> {
        let tailnet = self.connect_tailnet(name, Tailnet::start().await?);
        self.apply_tailnet(name, &tailnet).await?;
        self.kube.wait_condition("Tailnet", name, READY, "True").await?;
        Ok(tailnet)
    }

    /// Gives a new tailnet the domain `<name>.ts.net`, and lets the proxies whose login server names it join it.
    pub fn connect_tailnet(&self, name: &str, tailnet: Tailnet) -> Tailnet {
        tailnet.set_domain(&format!("{name}.ts.net"));
        self.node.connect(tailnet.clone());
        tailnet
    }

    /// Applies [`credentials`] and [`resource`], and does not wait.
    pub async fn apply_tailnet(&self, name: &str, tailnet: &Tailnet) -> Result<()> {
        self.kube.apply_json(&credentials(name, tailnet)).await?;
        self.kube.apply_json(&resource(name, tailnet)).await.map(drop)
    }

    /// Leaves what a stopped Tailscale operator does: a device with `tag:k8s-operator` that is not connected, and
    /// its identity in a Secret without labels.
    pub async fn seed_operator(&self, secret_name: &str, hostname: &str) -> Result<Device> {
        let private_key = self.tailnet.issue_private_key();
        let device = self.tailnet.register(hostname, &private_key, "tag:k8s-operator", secret_name)?;
        let mut data = BTreeMap::from(identity::entries(&identity::new_profile(&self.tailnet, &device)));
        data.insert("_machinekey", private_key);
        self.kube.apply_json(&secret(secret_name, &json!(data))).await?;
        Ok(device)
    }
}
