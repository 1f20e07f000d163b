//! Lists the devices of each tailnet, with credentials that the user's own rights can read.

use anyhow::Result;
use futures::future::{join, join_all};
use k8s_openapi::api::core::v1::Secret;
use kube::{Api, Client};
use serde_json::json;
use tailspan_formats::tailnet_status::FINGERPRINT;
use tailspan_proto::{self as proto, ConfigMap, Kinded};
use tailspan_provisioner::{audience, contents, fingerprint};
use tailspan_resources::{OwningController, names};
use tailspan_tailnet::{Args, Device, Supplied, Tailnet};
use tailspan_telemetry::{Metrics, one_line};

use crate::cluster::Cluster;
use crate::doctor::{self, Access, Setup, credential};
use crate::migrate::procedure::{Listing, workloads};

pub struct Reading {
    /// Empty for the default one.
    pub name: String,
    pub client: Option<Tailnet>,
    /// Or why they could not be listed.
    pub devices: Result<Vec<Device>, String>,
}

/// The default tailnet, and then each Tailnet.
pub async fn all(client: &Client, cluster: &Cluster, access: &Access) -> Result<Vec<Reading>> {
    let mut listing = Listing::empty(&cluster.namespace, &http::Uri::default());
    let installation = workloads::installation_queries().map(|it| it.within(&cluster.namespace).optional());
    listing.add(client, installation).await?;
    let setup = Setup::of(access, None, &listing);
    let default = async {
        let opened = doctor::log_in(client, &cluster.namespace, &setup).await;
        Reading::of("", opened.map(|(tailnet, _)| tailnet).map_err(|finding| finding.with_fix())).await
    };
    let mut named = Vec::from_iter(cluster.view.all::<proto::Tailnet>());
    named.sort_by_key(|it| &it.meta().name);
    let named =
        named.into_iter().map(async |it| Reading::of(&it.meta().name, open(client, cluster, it).await).await);
    let (default, named) = join(default, join_all(named)).await;
    Ok([default].into_iter().chain(named).collect())
}

/// Only a server and a client that the provisioner has accepted are used, as an edit may lead to another tailnet.
async fn open(client: &Client, cluster: &Cluster, tailnet: &proto::Tailnet) -> Result<Tailnet, String> {
    let (namespace, url) = (&cluster.namespace, &tailnet.login_url);
    let origin = format!("the Secret {namespace}/{}", tailnet.secret_name);
    let secret = Api::<Secret>::namespaced(client.clone(), namespace).get(&tailnet.secret_name).await;
    let secret =
        secret.map_err(|error| format!("cannot read {origin}: {}", credential::cause(error.into())))?;
    let held = contents(&json!(secret.data));
    let mut files = held.clone();
    if let Some(audience) = audience(&held, url).map_err(|what| format!("{origin} {what}"))? {
        let account = OwningController::Provisioner.name();
        files.insert(Args::IDENTITY_TOKEN, credential::token(client, namespace, account, audience).await?);
    }
    let args = Args::for_secret(url, Supplied::new(&origin, files), None);
    let findings =
        cluster.view.get::<ConfigMap>(namespace, &names::tailnet_status_name(&tailnet.meta().name));
    if findings.and_then(|it| it.data.get(FINGERPRINT)) != Some(&fingerprint(url, &held, &args)) {
        let name = &tailnet.meta().name;
        return Err(format!(
            "the provisioner has not accepted its credentials; see: tailspan explain tailnet/{name}"
        ));
    }
    Tailnet::new(&args, &Metrics::default()).map_err(|error| one_line(&error))
}

impl Reading {
    async fn of(name: &str, opened: Result<Tailnet, String>) -> Self {
        let devices = match &opened {
            Ok(tailnet) => tailnet.devices().await.map_err(|error| error.to_string()),
            Err(why) => Err(why.clone()),
        };
        Self { name: name.to_owned(), client: opened.ok(), devices }
    }

    /// As a sentence begins with it.
    pub fn title(&self) -> String {
        if self.name.is_empty() { "The default tailnet".to_owned() } else { format!("Tailnet {}", self.name) }
    }
}
