//! The generated cluster: applications that are none of ours, and egress groups whose proxies keep up.

use base64::prelude::*;
use futures::StreamExt;
use serde_json::{Value, json};
use tailspan_sandbox::{Json, NAMESPACE, egress};

use super::store::Store;
use crate::application;

const PROXIES: [u32; 2] = [0, 1];

pub fn add_application(store: &Store, number: u32) {
    store.put("services", application::service(number));
    move_application(store, number, 0);
}

/// Gives its slice three new Pods.
pub fn move_application(store: &Store, number: u32, generation: u8) {
    store.put("endpointslices", application::slice(number, generation));
}

pub fn add_egress_service(store: &Store, number: u32, group: u32) {
    let target = format!("100.64.{}.{}", number / 250, number % 250 + 1);
    store.put("services", egress::service(&format!("s{number}"), &format!("g{group}"), &target, &[443]));
}

/// As the provisioner and the kubelet would leave it.
pub fn add_group(store: &Store, number: u32) {
    let name = format!("g{number}");
    let mut group = egress::group(&name, 2);
    group["status"] = json!({"conditions": [{"type": "ProxyGroupAvailable", "status": "True"}]});
    store.put("proxygroups", group);
    store.put("configmaps", child("ConfigMap", &name, "egress-config"));
    for ordinal in PROXIES {
        let mut pod = child("Pod", &name, ordinal);
        pod["status"] = json!({"podIPs": [{"ip": pod_address(&name, ordinal)}], "conditions": [{"type": "Ready", "status": "True"}]});
        store.put("pods", pod);
    }
}

/// Has each proxy report each new version of its group's ConfigMap.
pub async fn run_proxies(store: Store) {
    let mut changes = store.watch("configmaps");
    while let Some(change) = changes.next().await {
        let config: Value = serde_json::from_str(&change.text).unwrap_or_default();
        let (group, mut services) =
            (config.label("tailscale.com/parent-resource"), config.json_data("egress-services"));
        for entry in services.as_object_mut().into_iter().flat_map(|entries| entries.values_mut()) {
            let target = &entry["tailnetTarget"];
            *entry =
                json!({"ports": entry["ports"], "tailnetTarget": target, "tailnetTargetIPs": [target["ip"]]});
        }
        for ordinal in PROXIES {
            let report = format!(r#"{{"podIPv4":"{}","services":{services}}}"#, pod_address(group, ordinal));
            let mut secret = child("Secret", group, ordinal);
            secret["metadata"]["labels"]["tailscale.com/secret-type"] = json!("state");
            secret["data"] = json!({"egress-services": BASE64_STANDARD.encode(report)});
            store.put("secrets", secret);
        }
    }
}

fn pod_address(group: &str, ordinal: u32) -> String {
    format!("10.244.{}.{}", group.trim_start_matches('g'), ordinal + 1)
}

fn child(kind: &str, group: &str, suffix: impl std::fmt::Display) -> Value {
    let labels = json!({
        "tailscale.com/managed": "true",
        "tailscale.com/parent-resource": group,
        "tailscale.com/parent-resource-type": "proxygroup",
    });
    let metadata = json!({"namespace": NAMESPACE, "name": format!("{group}-{suffix}"), "labels": labels});
    json!({"apiVersion": "v1", "kind": kind, "metadata": metadata})
}
