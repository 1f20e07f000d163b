//! The worlds with proxies in userspace mode, outbound proxies, kept devices and an ephemeral one.

use serde_json::{Value, json};

use super::manifests::{backend, connector};
use crate::egress::group;

pub(super) const USERSPACE: &str = "tailspan.io/userspace";
pub(super) const KEEP_DEVICE: &str = "tailspan.io/keep-device";
pub(super) const EPHEMERAL: &str = "tailspan.io/ephemeral";
pub(super) const PROXY_PROTOCOL: &str = "tailscale.com/proxy-protocol";
pub(super) const TERMINATE_TLS: &str = "tailspan.io/terminate-tls";
pub(super) const OUTBOUND: &str = "tailspan.io/outbound-proxy";
pub(super) const ALLOW_NAMESPACES: &str = "tailspan.io/allow-namespaces";
/// The label of a parent whose replicas are set through `/scale`, and not by its manifest.
pub(super) const AUTOSCALED: &str = "example.test/autoscaled";
/// The hostnames of the kept devices.
pub const KEPT: [&str; 3] = ["gate-0", "gate-1", "shop-vault"];

pub(super) fn before() -> Vec<Value> {
    vec![
        exposed("mail", &[25, 465], json!({PROXY_PROTOCOL: "2", TERMINATE_TLS: "465"})),
        exposed("wiki", &[80], json!({EPHEMERAL: "true"})),
        exposed("vault", &[8200], json!({KEEP_DEVICE: "true", USERSPACE: "true"})),
        autoscaled(router(json!({USERSPACE: "true"})), 1),
        autoscaled(gate("shop,lab"), 2),
        group("turn", 1),
    ]
}

pub(super) fn after() -> Vec<Value> {
    vec![
        exposed("mail", &[25], json!({})),
        exposed("wiki", &[80, 8080], json!({EPHEMERAL: "true", USERSPACE: "true"})),
        autoscaled(router(json!({})), 2),
        autoscaled(gate("shop"), 1),
        outbound("turn", "lab"),
    ]
}

pub(super) fn exposed(name: &str, ports: &[u16], mut annotations: Value) -> Value {
    let mut service = backend();
    annotations["tailscale.com/expose"] = json!("true");
    service["metadata"]["name"] = json!(name);
    service["metadata"]["annotations"] = annotations;
    service["spec"]["ports"] =
        ports.iter().map(|port| json!({"name": format!("p{port}"), "port": port})).collect();
    service
}

fn router(annotations: Value) -> Value {
    let mut router = connector("10.0.0.0/24");
    router["metadata"]["annotations"] = annotations;
    router["spec"]["hostnamePrefix"] = json!("router");
    router
}

pub(super) fn outbound(name: &str, namespaces: &str) -> Value {
    let mut group = group(name, 1);
    group["metadata"]["annotations"] = json!({OUTBOUND: "true", ALLOW_NAMESPACES: namespaces});
    group
}

fn gate(namespaces: &str) -> Value {
    let mut gate = outbound("gate", namespaces);
    gate["metadata"]["annotations"][KEEP_DEVICE] = json!("true");
    gate
}

fn autoscaled(mut parent: Value, replicas: u32) -> Value {
    parent["metadata"]["labels"] = json!({AUTOSCALED: "true"});
    parent["spec"]["replicas"] = json!(replicas);
    parent
}

/// Whether a parent asks for userspace mode. No world uses a class or the setting for it.
pub(super) fn is_userspace(parent: &Value) -> bool {
    let annotations = &parent["metadata"]["annotations"];
    parent["kind"] == "Gateway"
        || [USERSPACE, OUTBOUND].iter().any(|key| annotations[key] == "true")
        || [PROXY_PROTOCOL, TERMINATE_TLS].iter().any(|key| annotations[key].is_string())
}
