//! Keeps the watchers' authorities in a Secret, and their public halves in a ConfigMap for consumers to mount.
//!
//! Replicas need no leader: each write carries a version, and the loser reads the winner's result.

use std::fmt::Debug;
use std::time::{Duration, SystemTime};

use anyhow::{Context, anyhow};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::api::{ObjectMeta, PostParams};
use kube::{Api, Client, Resource, ResourceExt};
use rcgen::CertificateParams;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tailspan_resources::names::WATCHER;

use super::authority::{Authorities, Authority, Identity};

const SECRET: &str = "tailspan-watcher-tls";
const SECRET_KEY: &str = "authorities.json";
const CONFIG_MAP: &str = "tailspan-ca";
const CONFIG_MAP_KEY: &str = "ca.crt";
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const DEADLINE: Duration = Duration::from_secs(15);

pub(super) struct Issued {
    secrets: Api<Secret>,
    config_maps: Api<ConfigMap>,
    names: CertificateParams,
    lifetime: Duration,
    /// Our certificate and who signed it. Its key never leaves this process.
    current: Option<(Authority, Identity)>,
}

impl Issued {
    pub(super) fn new(
        client: Client,
        namespace: &str,
        names: &[String],
        lifetime: Duration,
    ) -> anyhow::Result<Self> {
        let service =
            ["", ".svc", ".svc.cluster.local"].map(|suffix| format!("{WATCHER}.{namespace}{suffix}"));
        let others = [WATCHER, "localhost", "127.0.0.1", "::1"]
            .into_iter()
            .chain(names.iter().map(|name| name.trim()));
        let names: Vec<_> =
            others.filter(|name| !name.is_empty()).map(str::to_owned).chain(service).collect();
        Ok(Self {
            secrets: Api::namespaced(client.clone(), namespace),
            config_maps: Api::namespaced(client, namespace),
            names: CertificateParams::new(names).context("cannot use TAILSPAN_TLS_NAMES")?,
            lifetime,
            current: None,
        })
    }

    pub(super) async fn refresh(&mut self) -> anyhow::Result<(Identity, Duration)> {
        let now = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
        let authorities = tokio::time::timeout(DEADLINE, self.share(now))
            .await
            .context("the API server did not answer")??;
        let signer = authorities.signer(now).context("no authority is left")?;
        let identity = match self.current.take() {
            Some((signed_by, identity)) if signed_by == *signer => identity,
            _ => signer.issue(&self.names).with_context(damaged)?,
        };
        self.current = Some((signer.clone(), identity.clone()));
        Ok((identity, LONGEST_PAUSE.min(self.lifetime / 50)))
    }

    async fn share(&self, now: u64) -> anyhow::Result<Authorities> {
        // Read first, so that its version check fails if a peer publishes a later bundle than ours.
        let config_map = self.config_maps.get_opt(CONFIG_MAP).await?;
        let authorities = self.renew(now).await?;

        let mut config_map =
            config_map.unwrap_or_else(|| ConfigMap { metadata: named(CONFIG_MAP), ..Default::default() });
        let bundle = authorities.bundle();
        if config_map.data.get_or_insert_default().insert(CONFIG_MAP_KEY.to_owned(), bundle.clone())
            != Some(bundle)
        {
            store(&self.config_maps, &config_map).await?;
        }
        Ok(authorities)
    }

    async fn renew(&self, now: u64) -> anyhow::Result<Authorities> {
        let secret = self.secrets.get_opt(SECRET).await?;
        let mut secret = secret.unwrap_or_else(|| Secret { metadata: named(SECRET), ..Default::default() });
        let data = secret.data.get_or_insert_default();
        let stored = match data.get(SECRET_KEY) {
            // The parser's error may quote a key.
            Some(json) => serde_json::from_slice(&json.0).map_err(|_| anyhow!(damaged()))?,
            None => Authorities::default(),
        };
        let renewed = stored.renewed(now, self.lifetime)?;
        if renewed != stored {
            data.insert(SECRET_KEY.to_owned(), ByteString(serde_json::to_vec(&renewed)?));
            store(&self.secrets, &secret).await?;
        }
        Ok(renewed)
    }
}

fn damaged() -> String {
    format!("the Secret {SECRET} is damaged; delete it to get a new authority")
}

fn named(name: &str) -> ObjectMeta {
    let labels = [("app.kubernetes.io/managed-by".to_owned(), WATCHER.to_owned())];
    ObjectMeta { name: Some(name.to_owned()), labels: Some(labels.into()), ..ObjectMeta::default() }
}

async fn store<K: Resource + Clone + Debug + Serialize + DeserializeOwned>(
    api: &Api<K>,
    object: &K,
) -> anyhow::Result<()> {
    let (name, params) = (object.name_any(), PostParams::default());
    let outcome = match object.resource_version() {
        Some(_) => api.replace(&name, &params, object).await,
        None => api.create(&params, object).await,
    };
    outcome.map(drop).with_context(|| format!("cannot write {name}"))
}
