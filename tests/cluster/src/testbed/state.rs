//! The stand-in proxy's state Secret.

use std::{env, fs};

use anyhow::Result;
use serde_json::{Value, json};
use tailspan_sandbox::Kube;
use tailspan_sandbox::kube::Connection;

pub struct StateSecret {
    kube: Kube,
    id: String,
}

impl StateSecret {
    pub fn open() -> Result<Self> {
        let file = |name| fs::read_to_string(format!("/var/run/secrets/kubernetes.io/serviceaccount/{name}"));
        let url = "https://kubernetes.default.svc".to_owned();
        let kube =
            Kube::new(&Connection { url, ca: file("ca.crt")?, token: file("token")? }, "stand-in-proxy")?;
        Ok(Self { kube, id: format!("{}/{}", file("namespace")?, env::var("TS_KUBE_SECRET")?) })
    }

    pub async fn read(&self) -> Result<Value> {
        self.kube.get("Secret", &self.id).await
    }

    pub async fn report(&self, keys: Value) -> Result<()> {
        self.kube.patch("Secret", &self.id, json!({"stringData": keys})).await.map(drop)
    }
}
