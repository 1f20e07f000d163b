//! The worlds in which two teams share Gateways and an egress group, under TenantPolicies.

use serde_json::{Value, json};

use super::manifests::{TEAM, USERS, backend, egress};
use super::names::{FUNNEL, GROUP};
use super::served::group_of;
use super::unprivileged::ALLOW_NAMESPACES;
use crate::egress::group;
use crate::gateway_api;

/// The label of a namespace that the policy `probation` limits.
const ON_PROBATION: &str = "example.test/on-probation";
/// The label of a namespace whose routes the Gateway `pooled` takes.
const POOLED: &str = "example.test/pooled";
/// The port whose listener changes its protocol.
const FICKLE: u16 = 8000;

pub(super) fn before() -> Vec<Value> {
    let own = [
        namespace(TEAM, json!({ON_PROBATION: "true", POOLED: "true"})),
        limits(true),
        gateway("mover", "", &[]),
        restricted("db", "out", "100.64.0.9", "shop,lab"),
        grant("pages"),
        http_route(USERS, "changing", &["own", "pooled"], json!([rule("/old", USERS)])),
        tcp_route("db", &["own"], 5432),
        tcp_route("queue", &["pooled"], 5432),
    ];
    [own.into(), common("HTTP")].concat()
}

pub(super) fn after() -> Vec<Value> {
    let mut unsupported = rule("/beta", USERS);
    unsupported["matches"][0]["method"] = json!("POST");
    let own = [
        namespace(TEAM, json!({})),
        limits(false),
        gateway("mover", "blue", &[]),
        restricted("db", "out", "100.64.0.9", "shop"),
        http_route(USERS, "changing", &["own", "pooled"], json!([rule("/new", USERS), unsupported])),
        tcp_route("db", &["own", "pooled"], FICKLE),
    ];
    [own.into(), common("TCP")].concat()
}

fn common(fickle_protocol: &str) -> Vec<Value> {
    let further = [("TCP", 5432), (fickle_protocol, FICKLE)];
    let (mut own, mut pooled) = (gateway("own", "", &further), gateway("pooled", "blue", &further));
    own["metadata"]["annotations"][FUNNEL] = json!("true");
    own["spec"]["listeners"][0]["allowedRoutes"] = json!({"namespaces": {"from": "All"}});
    pooled["spec"]["listeners"][0]["allowedRoutes"] =
        json!({"namespaces": {"from": "Selector", "selector": {"matchLabels": {POOLED: "true"}}}});
    let mut tools = of_team(backend());
    tools["metadata"]["name"] = json!("tools");
    tools["metadata"]["annotations"] = json!({"tailscale.com/expose": "true"});
    let probation = json!({
        "namespaceSelector": {"matchLabels": {ON_PROBATION: "true"}},
        "funnel": false,
        "hostnames": [],
        "egressTargets": [],
    });
    vec![
        namespace(USERS, json!({POOLED: "true"})),
        policy("probation", probation),
        class("tailspan"),
        group_of("blue", "ingress"),
        group("out", 1),
        backend(),
        of_team(backend()),
        tools,
        own,
        pooled,
        gateway("annex", "", &[]),
        gateway("side", "blue", &[]),
        http_route(USERS, "steady", &["own", "pooled", "mover", "annex", "side"], json!([rule("/", USERS)])),
        http_route(USERS, "borrowed", &["own", "pooled"], json!([rule("/borrowed", TEAM)])),
        http_route(TEAM, "wiki", &["own", "pooled"], json!([rule("/wiki", TEAM)])),
        egress("cache", Some("out"), "100.64.0.10", &[6379]),
        restricted("solo", "", "100.64.0.11", "shop"),
        of_team(restricted("metrics", "out", "100.64.0.12", "lab")),
    ]
}

/// It has no room for the Gateways `annex` and `side`, or for the egress Service `cache`.
fn limits(dry_run: bool) -> Value {
    let spec = json!({
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": USERS}},
        "hostnames": ["shop-own-gateway", "shop-pooled-gateway", "shop-mover-gateway", "shop-solo"],
        "egressTargets": ["100.64.0.9", "100.64.0.11"],
        "dryRun": dry_run,
    });
    policy("limits", spec)
}

pub(super) fn policy(name: &str, spec: Value) -> Value {
    json!({"apiVersion": "tailspan.io/v1alpha1", "kind": "TenantPolicy", "metadata": {"name": name}, "spec": spec})
}

pub(super) fn namespace(name: &str, labels: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}})
}

pub(super) fn of_team(mut object: Value) -> Value {
    object["metadata"]["namespace"] = json!(TEAM);
    object
}

/// An empty `group` means a proxy of its own.
pub(super) fn restricted(name: &str, group: &str, target: &str, namespaces: &str) -> Value {
    let mut service = egress(name, Some(group).filter(|it| !it.is_empty()), target, &[80]);
    service["metadata"]["annotations"][ALLOW_NAMESPACES] = json!(namespaces);
    service
}

/// It lets the routes of the first team lead to the Services of the second.
pub(super) fn grant(name: &str) -> Value {
    let spec = json!({
        "from": [{"group": gateway_api::GROUP, "kind": "HTTPRoute", "namespace": USERS}],
        "to": [{"group": "", "kind": "Service"}],
    });
    object("ReferenceGrant", TEAM, name, spec)
}

pub(super) fn class(name: &str) -> Value {
    object("GatewayClass", "", name, json!({"controllerName": "tailspan.io/gateway"}))
}

/// It listens for HTTPS on 443, and then on the `further` ports.
pub(super) fn gateway(name: &str, group: &str, further: &[(&str, u16)]) -> Value {
    let listeners = [("HTTPS", 443)].iter().chain(further);
    let listeners = listeners
        .map(|(protocol, port)| json!({"name": format!("p{port}"), "protocol": protocol, "port": port}));
    let spec = json!({"gatewayClassName": "tailspan", "listeners": Value::from_iter(listeners)});
    let mut gateway = object("Gateway", USERS, name, spec);
    gateway["metadata"]["annotations"] = json!({GROUP: group});
    gateway
}

pub(super) fn http_route(namespace: &str, name: &str, gateways: &[&str], rules: Value) -> Value {
    let parents = Value::from_iter(gateways.iter().map(|name| json!({"namespace": USERS, "name": name})));
    object("HTTPRoute", namespace, name, json!({"parentRefs": parents, "rules": rules}))
}

/// To the backend in that namespace.
pub(super) fn rule(path: &str, namespace: &str) -> Value {
    json!({"matches": [{"path": {"value": path}}], "backendRefs": backend_in(namespace)})
}

pub(super) fn tcp_route(name: &str, gateways: &[&str], port: u16) -> Value {
    let parent = |name| json!({"namespace": USERS, "name": name, "port": port});
    let parents = Value::from_iter(gateways.iter().map(parent));
    object(
        "TCPRoute",
        USERS,
        name,
        json!({"parentRefs": parents, "rules": [{"backendRefs": backend_in(USERS)}]}),
    )
}

fn backend_in(namespace: &str) -> Value {
    json!([{"namespace": namespace, "name": "backend", "port": 80}])
}

pub(super) fn object(kind: &str, namespace: &str, name: &str, spec: Value) -> Value {
    let (version, metadata) =
        (format!("{}/v1", gateway_api::GROUP), json!({"namespace": namespace, "name": name}));
    json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec})
}
