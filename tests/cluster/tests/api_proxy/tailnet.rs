//! The control server's side: further peers' keys, the devices, and the policy.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tailspan_sandbox::Json;

#[derive(Parser)]
pub struct Tailnet {
    #[arg(long, env = "TAILSPAN_TEST_LOGIN_SERVER")]
    pub server: String,
    /// A key for /api/v2 that may change the policy
    #[arg(long, env = "TAILSPAN_TEST_API_KEY")]
    api_key: String,
    /// An auth key with the tag tag:admin
    #[arg(long, env = "TAILSPAN_TEST_ADMIN_KEY")]
    pub admin_key: String,
    /// An auth key with the tag tag:outsider
    #[arg(long, env = "TAILSPAN_TEST_OUTSIDER_KEY")]
    pub outsider_key: String,
    /// The authority that signs the tailnet's certificates
    #[arg(long, env = "TAILSPAN_TEST_CA_FILE")]
    pub ca_file: PathBuf,
}

impl Tailnet {
    /// The ID, addresses and tags of each device, by the first label of its name.
    pub async fn devices(&self) -> Result<BTreeMap<String, Value>> {
        let listed = self.get("devices").await?;
        let entry = |it: &Value| {
            let name = it.str_at("/name").split('.').next().unwrap_or_default().to_owned();
            (name, json!({"id": it["id"], "addresses": it["addresses"], "tags": it["tags"]}))
        };
        Ok(listed.items_at("/devices").iter().map(entry).collect())
    }

    /// Replaces the policy's rules, and returns those that it had.
    pub async fn set_rules(&self, rules: Value) -> Result<Value> {
        let mut policy = self.get("acl").await?;
        let before = std::mem::replace(&mut policy["acls"], rules);
        self.request(Method::POST, "acl").json(&policy).send().await?.error_for_status()?;
        Ok(before)
    }

    pub async fn delete(&self, device: &Value) -> Result<()> {
        let url = format!("{}/api/v2/device/{}", self.server, device.str_at("/id"));
        Ok(reqwest::Client::new()
            .delete(url)
            .bearer_auth(&self.api_key)
            .send()
            .await?
            .error_for_status()
            .map(drop)?)
    }

    async fn get(&self, path: &str) -> Result<Value> {
        Ok(self.request(Method::GET, path).send().await?.error_for_status()?.json().await?)
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request =
            reqwest::Client::new().request(method, format!("{}/api/v2/tailnet/-/{path}", self.server));
        request.bearer_auth(&self.api_key).header("Accept", "application/json")
    }
}
