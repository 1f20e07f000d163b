//! The calls that Tailspan makes, in either dialect, with their raw answers.

use anyhow::{Result, ensure};
use jiff::{SignedDuration, Timestamp};
use reqwest::Method;
use serde_json::{Value, json};
use tailspan_sandbox::Json;

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// Headscale's own API.
    V1,
    /// Tailscale's API, in so far as Headscale has it too.
    V2,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    /// Null unless it is JSON.
    pub body: Value,
}

impl Answer {
    pub fn ok(self) -> Result<Value> {
        ensure!(self.status == 200, "{self:?}");
        Ok(self.body)
    }

    /// Tailspan believes a status only with a JSON body, and quotes one of these fields.
    pub fn is_refusal(&self, status: u16) -> bool {
        self.status == status && ["/message", "/detail"].iter().any(|at| !self.body.str_at(at).is_empty())
    }
}

/// The fields that Tailspan reads.
#[derive(Debug, PartialEq)]
pub struct Device {
    pub id: String,
    pub machine_key: String,
    pub hostname: String,
    /// The first label of its name.
    pub label: String,
    pub addresses: Value,
    pub tags: Value,
    pub is_connected: bool,
    pub is_expired: bool,
    pub is_ephemeral: bool,
    pub created: Option<Timestamp>,
}

#[derive(Clone)]
pub struct Api {
    pub dialect: Dialect,
    pub url: String,
    pub bearer: String,
}

pub fn http() -> Result<reqwest::Client> {
    Ok(reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?)
}

async fn answer(request: reqwest::RequestBuilder) -> Result<Answer> {
    let response = request.send().await?;
    Ok(Answer { status: response.status().as_u16(), body: response.json().await.unwrap_or_default() })
}

pub async fn token(url: &str, id: &str, secret: &str) -> Result<Answer> {
    let form = [("grant_type", "client_credentials"), ("client_id", id), ("client_secret", secret)];
    answer(http()?.post(format!("{url}/api/v2/oauth/token")).form(&form)).await
}

impl Api {
    fn either<T>(&self, v1: T, v2: T) -> T {
        if self.dialect == Dialect::V1 { v1 } else { v2 }
    }

    async fn call(&self, method: Method, path: &str, body: Option<Value>) -> Result<Answer> {
        let url = format!("{}/api/{}/{path}", self.url, self.either("v1", "v2"));
        let request = http()?.request(method, url).bearer_auth(&self.bearer);
        answer(if let Some(body) = body { request.json(&body) } else { request }).await
    }

    fn path_of(&self, id: &str) -> String {
        format!("{}/{id}", self.either("node", "device"))
    }

    pub async fn create_key(&self, tag: &str) -> Result<Answer> {
        self.create_key_as(tag, false).await
    }

    async fn create_key_as(&self, tag: &str, ephemeral: bool) -> Result<Answer> {
        let create = json!({"reusable": false, "ephemeral": ephemeral, "preauthorized": true, "tags": [tag]});
        let expiration = Timestamp::now() + SignedDuration::from_hours(1);
        let v1 = json!({"expiration": expiration, "ephemeral": ephemeral, "aclTags": [tag]});
        let v2 = json!({"capabilities": {"devices": {"create": create}}, "expirySeconds": 3600});
        self.call(Method::POST, self.either("preauthkey", "tailnet/-/keys"), Some(self.either(v1, v2))).await
    }

    /// Gives the ID and the secret.
    pub async fn mint(&self) -> Result<(String, String)> {
        self.mint_as(false).await
    }

    pub async fn mint_as(&self, ephemeral: bool) -> Result<(String, String)> {
        let reply = self.create_key_as("tag:k8s", ephemeral).await?.ok()?;
        let key = self.either(&reply["preAuthKey"], &reply);
        Ok((key.str_at("/id").to_owned(), key.str_at("/key").to_owned()))
    }

    pub async fn revoke_key(&self, id: &str) -> Result<Answer> {
        match self.dialect {
            Dialect::V1 => self.call(Method::POST, "preauthkey/expire", Some(json!({"id": id}))).await,
            Dialect::V2 => self.call(Method::DELETE, &format!("tailnet/-/keys/{id}"), None).await,
        }
    }

    pub async fn list(&self) -> Result<Answer> {
        self.call(Method::GET, self.either("node", "tailnet/-/devices"), None).await
    }

    pub async fn devices(&self) -> Result<Vec<Device>> {
        let list = self.list().await?.ok()?;
        let devices = &list[self.either("nodes", "devices")];
        ensure!(devices.is_array(), "{list}");
        Ok(devices.items_at("").iter().map(|device| self.parse(device)).collect())
    }

    pub async fn get(&self, id: &str) -> Result<Answer> {
        self.call(Method::GET, &self.path_of(id), None).await
    }

    pub async fn device(&self, id: &str) -> Result<Device> {
        let reply = self.get(id).await?.ok()?;
        Ok(self.parse(self.either(&reply["node"], &reply)))
    }

    pub async fn last_seen(&self, id: &str) -> Result<Timestamp> {
        Ok(self.get(id).await?.ok()?.str_at(self.either("/node/lastSeen", "/lastSeen")).parse()?)
    }

    pub async fn delete(&self, id: &str) -> Result<Answer> {
        self.call(Method::DELETE, &self.path_of(id), None).await
    }

    pub async fn retag(&self, id: &str, tag: &str) -> Result<Answer> {
        self.call(Method::POST, &format!("{}/tags", self.path_of(id)), Some(json!({"tags": [tag]}))).await
    }

    pub async fn rename(&self, id: &str, name: &str) -> Result<Answer> {
        let (path, body) =
            self.either((format!("rename/{name}"), None), ("name".into(), Some(json!({"name": name}))));
        self.call(Method::POST, &format!("{}/{path}", self.path_of(id)), body).await
    }

    /// In [`Dialect::V1`] only.
    pub async fn expire(&self, id: &str) -> Result<Answer> {
        self.call(Method::POST, &format!("{}/expire", self.path_of(id)), Some(json!({}))).await
    }

    fn parse(&self, device: &Value) -> Device {
        let text = |v1, v2| device.str_at(self.either(v1, v2)).to_owned();
        let expires = text("/expiry", "/expires").parse::<Timestamp>().ok();
        Device {
            id: text("/id", "/nodeId"),
            machine_key: text("/machineKey", "/machineKey"),
            hostname: text("/name", "/hostname"),
            label: text("/givenName", "/name").split('.').next().unwrap_or_default().to_owned(),
            addresses: device[self.either("ipAddresses", "addresses")].clone(),
            tags: device["tags"].clone(),
            // Headscale's v2 has no `connectedToControl`. Both leave out `lastSeen` while it would be true.
            is_connected: self.either(device["online"] == true, device["lastSeen"].is_null()),
            is_expired: expires.is_some_and(|at| at <= Timestamp::now()),
            is_ephemeral: *self.either(&device["preAuthKey"]["ephemeral"], &device["isEphemeral"]) == true,
            created: text("/createdAt", "/created").parse().ok(),
        }
    }
}
