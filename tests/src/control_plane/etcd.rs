//! Writing straight to etcd, where no finalizer or admission rule can hold a change up.
//!
//! The API server learns of these changes through its watches, as it would of another API server's.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use base64::prelude::*;
use serde_json::{Value, json};

use crate::kube::Json;
use crate::wait::DEADLINE;

/// The prefix of all the API server's keys, and the first key after them.
const REGISTRY: [&str; 2] = ["/registry/", "/registry0"];
/// etcd's limit on the operations in one transaction.
const MAX_OPERATIONS: usize = 128;

/// What the API server keeps up for itself, and would write again if it were put back.
const SELF_MAINTAINED: [&str; 7] = [
    "apiregistration.k8s.io/",
    "configmaps/kube-system/extension-apiserver-authentication",
    "configmaps/kube-system/kube-apiserver-legacy-service-account-token-tracking",
    "flowschemas/",
    "leases/kube-system/apiserver-",
    "prioritylevelconfigurations/",
    "servicecidrs/",
];

/// CRDs, admission policies and webhooks, which stay in force for a while after they are deleted.
const SLOW_TO_UNDO: [&str; 3] = ["apiextensions.k8s.io/", "mutating", "validating"];

/// Values in base64, by their key below [`REGISTRY`].
#[derive(Default)]
pub(super) struct Snapshot(BTreeMap<String, String>);

impl Snapshot {
    pub(super) async fn take(etcd: &str) -> Result<Self> {
        let [key, range_end] = REGISTRY.map(|key| BASE64_STANDARD.encode(key));
        let reply = call(etcd, "range", &json!({"key": key, "range_end": range_end})).await?;
        let mut values = BTreeMap::new();
        for entry in reply.items_at("/kvs") {
            let key = String::from_utf8(BASE64_STANDARD.decode(entry.str_at("/key"))?)?;
            let key = key.trim_start_matches(REGISTRY[0]);
            if !starts_with_any(key, &SELF_MAINTAINED) {
                values.insert(key.to_owned(), entry.str_at("/value").to_owned());
            }
        }
        Ok(Self(values))
    }

    /// Makes etcd hold this snapshot again, and returns whether anything differed.
    pub(super) async fn restore(&self, etcd: &str) -> Result<bool> {
        let current = Self::take(etcd).await?;
        let added = current.0.keys().filter(|key| !self.0.contains_key(*key));
        let changed = self.0.keys().filter(|key| current.0.get(*key) != self.0.get(*key));
        let mut operations = Vec::new();
        for key in added.chain(changed) {
            ensure!(!starts_with_any(key, &SLOW_TO_UNDO), "{key} has changed");
            let encoded = encode_key(key);
            operations.push(match self.0.get(key) {
                Some(value) => json!({"request_put": {"key": encoded, "value": value}}),
                None => json!({"request_delete_range": {"key": encoded}}),
            });
        }
        transact(etcd, &operations).await?;
        Ok(!operations.is_empty())
    }
}

/// Stores each object under its key below [`REGISTRY`].
pub(super) async fn put(etcd: &str, objects: impl Iterator<Item = (String, Value)>) -> Result<()> {
    let put = |(key, object): (String, Value)| json!({"request_put": {"key": encode_key(&key), "value": BASE64_STANDARD.encode(object.to_string())}});
    transact(etcd, &Vec::from_iter(objects.map(put))).await
}

fn encode_key(key: &str) -> String {
    BASE64_STANDARD.encode(format!("{}{key}", REGISTRY[0]))
}

async fn transact(etcd: &str, operations: &[Value]) -> Result<()> {
    for operations in operations.chunks(MAX_OPERATIONS) {
        call(etcd, "txn", &json!({"success": operations})).await?;
    }
    Ok(())
}

fn starts_with_any(key: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| key.starts_with(prefix))
}

async fn call(etcd: &str, method: &str, request: &Value) -> Result<Value> {
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(DEADLINE).build()?;
    let response = client.post(format!("{etcd}/v3/kv/{method}")).json(request).send().await?;
    Ok(response.error_for_status()?.json().await?)
}
