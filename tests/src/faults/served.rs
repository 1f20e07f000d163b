//! The worlds in which groups serve the tailnet.

use serde_json::{Value, json};

use super::manifests::{PEER, USERS, backend, connector, egress, ingress};
use crate::egress::group;

pub(super) fn before() -> Vec<Value> {
    let mut api = group_of("api", "kube-apiserver");
    api["spec"]["kubeAPIServer"] = json!({"mode": "noauth"});
    let (blue, front, side) = (group_of("blue", "ingress"), served("front", "blue"), served("side", ""));
    vec![blue, api, backend(), front, side, ready_slice("mail"), exposed("blue")]
}

pub(super) fn after() -> Vec<Value> {
    let (blue, green) = (group_of("blue", "ingress"), group_of("green", "ingress"));
    vec![
        blue,
        green,
        backend(),
        served("front", "green"),
        served("side", "green"),
        ready_slice("mail"),
        exposed(""),
    ]
}

pub(super) fn mixed() -> Vec<Value> {
    let (mut blue, mut front, mut web) = (group_of("blue", "ingress"), served("front", "blue"), ingress());
    blue["spec"]["replicas"] = json!(2);
    web["metadata"]["annotations"] = json!({"tailscale.com/funnel": "true"});
    for ingress in [&mut front, &mut web] {
        let admin =
            json!({"path": "/admin", "pathType": "Prefix", "backend": ingress["spec"]["defaultBackend"]});
        ingress["spec"]["rules"] = json!([{"http": {"paths": [admin]}}]);
    }
    let (db, router) = (egress("db", Some("out"), PEER, &[5432]), connector("10.0.0.0/24"));
    vec![group("out", 2), blue, db, router, backend(), front, web, ready_slice("mail"), exposed("")]
}

pub(super) fn group_of(name: &str, kind: &str) -> Value {
    let mut group = group(name, 1);
    group["spec"]["type"] = json!(kind);
    group
}

/// An empty `group` means a proxy of its own.
pub(super) fn served(name: &str, group: &str) -> Value {
    let mut ingress = ingress();
    ingress["metadata"]["name"] = json!(name);
    ingress["metadata"]["annotations"] = json!({"tailscale.com/proxy-group": group});
    ingress
}

fn exposed(group: &str) -> Value {
    let mut service = backend();
    service["metadata"]["name"] = json!("mail");
    service["metadata"]["annotations"] =
        json!({"tailscale.com/expose": "true", "tailscale.com/proxy-group": group});
    service
}

pub(super) fn ready_slice(service: &str) -> Value {
    json!({
        "apiVersion": "discovery.k8s.io/v1",
        "kind": "EndpointSlice",
        "metadata": {"namespace": USERS, "name": service, "labels": {"kubernetes.io/service-name": service}},
        "addressType": "IPv4",
        "endpoints": [{"addresses": ["10.244.9.9"]}],
    })
}
