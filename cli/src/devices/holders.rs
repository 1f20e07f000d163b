//! Which Secrets hold the identity of a device, whether or not they are Tailspan's.
//!
//! The Tailscale operator's own state has no labels, and a restored Secret may have lost them.

use std::collections::HashMap;

use anyhow::Result;
use kube::api::{DynamicObject, ListParams};
use kube::{Api, Client, ResourceExt};
use tailspan_normalize::normalize;
use tailspan_proto::{Kinded, ProxySecret};
use tailspan_resources::{Resource, names};

use crate::cluster;

/// The name of the Secret, by the public machine key.
pub type Holders = HashMap<String, String>;

/// `None` for a user who may not list Secrets.
pub async fn read(client: &Client, namespace: &str) -> Result<Option<Holders>> {
    let api = Api::<DynamicObject>::namespaced_with(client.clone(), namespace, &Resource::Secret.api());
    let secrets = cluster::list(api, ListParams::default().fields("type=Opaque")).await?;
    Ok(secrets.map(|all| all.into_iter().filter_map(|it| holder(it, namespace)).collect()))
}

fn holder(mut secret: DynamicObject, namespace: &str) -> Option<(String, String)> {
    // Only what has this label is read as a proxy's state.
    secret.metadata.labels = Some([(names::MANAGED.to_owned(), "true".to_owned())].into());
    let messages = normalize(Resource::Secret, &secret, namespace).ok()?;
    let state = messages.iter().find_map(ProxySecret::from_object)?;
    (!state.machine_key.is_empty()).then(|| (state.machine_key.clone(), secret.name_any()))
}
