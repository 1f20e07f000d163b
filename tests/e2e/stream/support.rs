//! Connections, credentials and changes for the tests of the stream.

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tailspan_proto::{Change, DnsRecords, Kinded};
use tailspan_sandbox::{Json, NAMESPACE, Replica, Sandbox, Service};
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint};

/// Accepts the change that [`set_record`] makes for `name`.
pub fn has_record(name: &str) -> impl Fn(&Change) -> bool {
    move |change| {
        let records = change.object.as_ref().and_then(DnsRecords::from_object);
        records.is_some_and(|records| records.ip4.contains_key(name))
    }
}

/// Makes `name` the only DNS record, padded to about `bytes`.
pub async fn set_record(sandbox: &Sandbox, name: &str, bytes: usize) -> Result<()> {
    let records = json!({"version": "v1alpha1", "ip4": {name: ["10.0.0.1"], "x".repeat(bytes): []}});
    let config_map = json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"namespace": NAMESPACE, "name": "dnsrecords"},
        "data": {"records.json": records.to_string()},
    });
    sandbox.kube.apply_json(&config_map).await.map(drop)
}

/// The Service `shop/NAME`, which asks nothing of Tailspan.
pub fn plain_service(name: &str, r#type: &str) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"namespace": "shop", "name": name},
        "spec": {"type": r#type, "ports": [{"port": 80}]},
    })
}

/// A watcher with the default security, not yet started.
pub fn secure_watcher(sandbox: &Sandbox) -> Result<Replica> {
    Ok(sandbox.add(Service::Watcher)?.without_env("TAILSPAN_INSECURE"))
}

/// The bundle that the watchers publish.
pub async fn authorities(sandbox: &Sandbox) -> Result<String> {
    sandbox.kube.get("ConfigMap", "tailspan-ca").await?.data("ca.crt").context("no ca.crt")
}

pub async fn connect_securely(watcher: &Replica, authorities: &str) -> Result<Channel> {
    let tls = ClientTlsConfig::new().ca_certificate(Certificate::from_pem(authorities));
    Ok(Endpoint::from_shared(format!("https://{}", watcher.grpc_address()))?
        .tls_config(tls)?
        .connect()
        .await?)
}

/// Creates the account `namespace/name`, and gives a token of it for the watcher.
pub async fn token(sandbox: &Sandbox, namespace: &str, name: &str) -> Result<String> {
    let metadata = json!({"namespace": namespace, "name": name});
    let account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata});
    sandbox.kube.token(&sandbox.kube.apply_json(&account).await?.id(), &["tailspan-watcher"]).await
}
