//! The tailnet as its administrator sees it. This shares no code with the client under test.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use reqwest::{Client, Method};
use serde::Deserialize;
use serde_json::{Value, json};
use tailspan_cluster_tests::PATIENCE;
use tailspan_sandbox::{Json, eventually_within};

/// The start of every hostname here, as [`tailspan_cluster_tests::Cluster::join`] gives it to a peer.
pub const PREFIX: &str = "tailspan-test-";

/// All that an operator could change about a device.
#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Node {
    pub id: String,
    pub machine_key: String,
    pub given_name: String,
    pub ip_addresses: Vec<String>,
    pub tags: Vec<String>,
    expiry: Option<String>,
    pre_auth_key: Key,
}

#[derive(Clone, Debug, Deserialize, PartialEq)]
struct Key {
    ephemeral: bool,
}

impl Node {
    pub fn is_ephemeral(&self) -> bool {
        self.pre_auth_key.ephemeral
    }

    pub fn has_tag(&self, tag: &str) -> bool {
        self.tags.iter().any(|it| it == tag)
    }
}

/// By name, without [`PREFIX`]. The suite's own peer is left out.
pub type Nodes = BTreeMap<String, Node>;

pub struct Headscale {
    pub api_key: String,
    server: String,
    http: Client,
}

impl Headscale {
    pub fn new(server: String, api_key: &str) -> Result<Self> {
        Ok(Self { server, api_key: api_key.to_owned(), http: Client::builder().no_proxy().build()? })
    }

    pub async fn nodes(&self) -> Result<Nodes> {
        Ok(self.list().await?.into_iter().map(|(name, node, _)| (name, node)).collect())
    }

    pub async fn node(&self, name: &str) -> Result<Node> {
        self.nodes().await?.remove(name).with_context(|| format!("no device is called {name}"))
    }

    /// Waits until the tailnet has these devices and no others.
    pub async fn wait_exactly(&self, online: &[&str], offline: &[&str]) -> Result<Nodes> {
        let states = online.iter().map(|it| (*it, true)).chain(offline.iter().map(|it| (*it, false)));
        let wanted = BTreeMap::from_iter(states);
        eventually_within(PATIENCE, &format!("{online:?} online and {offline:?} offline"), async || {
            let listed = self.list().await?;
            let found = BTreeMap::from_iter(listed.iter().map(|(name, _, online)| (name.as_str(), *online)));
            ensure!(found == wanted, "the devices, and whether each is online: {found:?}");
            Ok(listed.into_iter().map(|(name, node, _)| (name, node)).collect())
        })
        .await
    }

    pub async fn delete_all(&self) -> Result<()> {
        for node in self.nodes().await?.values() {
            self.call(Method::DELETE, &format!("node/{}", node.id), None).await?;
        }
        Ok(())
    }

    /// Lets whoever owns `tag:k8s` give out these too.
    pub async fn define_tags(&self, tags: &[&str]) -> Result<()> {
        let stored = self.call(Method::GET, "policy", None).await?;
        let mut policy: Value = serde_json::from_str(stored.str_at("/policy"))?;
        for tag in tags {
            policy["tagOwners"][tag] = policy["tagOwners"]["tag:k8s"].clone();
        }
        self.call(Method::PUT, "policy", Some(json!({"policy": policy.to_string()}))).await.map(drop)
    }

    pub async fn auth_key(&self, tag: &str) -> Result<String> {
        let request = json!({"aclTags": [tag], "expiration": "2200-01-01T00:00:00Z"});
        Ok(self.call(Method::POST, "preauthkey", Some(request)).await?.str_at("/preAuthKey/key").to_owned())
    }

    async fn list(&self) -> Result<Vec<(String, Node, bool)>> {
        let mut listed = Vec::new();
        for entry in self.call(Method::GET, "node", None).await?.items_at("/nodes") {
            let node = Node::deserialize(entry)?;
            let name = node.given_name.trim_start_matches(PREFIX).to_owned();
            if name != "peer" {
                listed.push((name, node, entry["online"] == true));
            }
        }
        Ok(listed)
    }

    async fn call(&self, method: Method, path: &str, body: Option<Value>) -> Result<Value> {
        let mut request = self.http.request(method, format!("{}/api/v1/{path}", self.server));
        if let Some(body) = body {
            request = request.json(&body);
        }
        let response = request.bearer_auth(&self.api_key).send().await?;
        let (status, text) = (response.status(), response.text().await?);
        ensure!(status.is_success(), "Headscale answered {path} with {status}: {text}");
        Ok(serde_json::from_str(&text)?)
    }
}
