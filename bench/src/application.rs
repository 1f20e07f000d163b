//! The Services and EndpointSlices of numbered applications that are none of ours.

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use tailspan_sandbox::Sandbox;

pub const PER_NAMESPACE: u32 = 100;

pub fn namespace(number: u32) -> String {
    format!("team{}", number / PER_NAMESPACE)
}

pub fn service(number: u32) -> Value {
    let spec =
        json!({"type": "ClusterIP", "selector": {"app": "app"}, "ports": [{"name": "http", "port": 80}]});
    json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata(number, "v1"), "spec": spec})
}

/// Each generation has three new Pods.
pub fn slice(number: u32, generation: u8) -> Value {
    let endpoint = |pod| {
        json!({
            "addresses": [format!("10.{generation}.{}.{pod}", number % 250)],
            "conditions": {"ready": true, "serving": true, "terminating": false},
            "nodeName": "node",
            "targetRef": {"kind": "Pod", "name": format!("app{number}-{generation}-{pod}")},
        })
    };
    json!({
        "apiVersion": "discovery.k8s.io/v1",
        "kind": "EndpointSlice",
        "metadata": metadata(number, "discovery.k8s.io/v1"),
        "addressType": "IPv4",
        "ports": [{"name": "http", "port": 80, "protocol": "TCP"}],
        "endpoints": ([1, 2, 3].map(endpoint)),
    })
}

/// With managed fields, which are much of a real object's size.
fn metadata(number: u32, api_version: &str) -> Value {
    let name = format!("app{number}");
    let fields: Value = (0..12).map(|field| (format!("f:field{field}"), json!({".": {}}))).collect();
    json!({
        "namespace": namespace(number),
        "name": name,
        "labels": {"app": name, "kubernetes.io/service-name": name},
        "managedFields": [{"manager": "deployer", "operation": "Update", "apiVersion": api_version, "fieldsV1": fields}],
    })
}

/// Headless, as the API server gets ever slower at handing out cluster IPs.
pub async fn add_headless(sandbox: &Sandbox, count: u16) -> Result<()> {
    let create = async |number| {
        let metadata = json!({"name": format!("other{number}"), "labels": {"app": format!("app{number}")}});
        let spec = json!({"clusterIP": "None", "ports": [{"name": "http", "port": 80}]});
        let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec});
        sandbox.kube.create(&service).await.map(drop)
    };
    stream::iter(0..count).map(create).buffer_unordered(16).try_collect().await
}
