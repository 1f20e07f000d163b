//! The users' objects from which worlds are made.

use serde_json::{Value, json};

use crate::egress::service;

pub(super) const USERS: &str = "shop";
/// The second namespace of users.
pub(super) const TEAM: &str = "lab";
pub(super) const PEER: &str = "db.sandbox.ts.net";

pub(super) fn egress(name: &str, group: Option<&str>, target: &str, ports: &[u16]) -> Value {
    let mut service = service(&format!("{USERS}/{name}"), group.unwrap_or_default(), target, ports);
    if let (None, Some(annotations)) = (group, service["metadata"]["annotations"].as_object_mut()) {
        annotations.remove("tailscale.com/proxy-group");
    }
    service
}

pub(super) fn connector(route: &str) -> Value {
    json!({
        "apiVersion": "tailscale.com/v1alpha1",
        "kind": "Connector",
        "metadata": {"name": "router"},
        "spec": {"subnetRouter": {"advertiseRoutes": [route]}},
    })
}

pub(super) fn backend() -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"namespace": USERS, "name": "backend"},
        "spec": {"ports": [{"port": 80}]},
    })
}

pub(super) fn named(name: &str, mut object: Value) -> Value {
    object["metadata"]["name"] = json!(name);
    object
}

/// Makes an Ingress or a route lead to another Service.
pub(super) fn leading_to(backend: &str, mut object: Value) -> Value {
    for pointer in ["/spec/defaultBackend/service/name", "/spec/rules/0/backendRefs/0/name"] {
        object.pointer_mut(pointer).into_iter().for_each(|name| *name = json!(backend));
    }
    object
}

pub(super) fn ingress() -> Value {
    json!({
        "apiVersion": "networking.k8s.io/v1",
        "kind": "Ingress",
        "metadata": {"namespace": USERS, "name": "web"},
        "spec": {"ingressClassName": "tailscale", "defaultBackend": {"service": {"name": "backend", "port": {"number": 80}}}},
    })
}
