//! Who can reach an outbound proxy, as a CNI would decide it from the NetworkPolicies.

use serde_json::{Value, json};

use crate::node::listeners;
use crate::{Json, NAMESPACE};

/// No world lets it use a proxy.
const OUTSIDERS: &str = "other";
/// Stands in the place of a namespace. A proxy passes on what any peer sends it.
const PROXIES: &str = "Tailspan's own proxies";
const NAMESPACES: [&str; 4] = ["shop", "lab", OUTSIDERS, NAMESPACE];

/// The namespaces whose Pods can dial the tailnet through this Pod.
pub(super) fn clients(pod: &Value, policies: &[&Value]) -> Vec<&'static str> {
    let mut ports = listeners(pod).into_iter().filter(|it| it.is_outbound()).map(|it| it.address.port());
    let Some(port) = ports.next() else { return Vec::new() };
    let isolates = |policy: &&&Value| {
        policy["metadata"]["namespace"] == pod["metadata"]["namespace"]
            && policy.items_at("/spec/policyTypes").iter().any(|way| way == "Ingress")
            && selects(&policy["spec"]["podSelector"], &pod["metadata"]["labels"])
    };
    let policies = Vec::from_iter(policies.iter().filter(isolates));
    let admits = |namespace: &str, labels: &Value| {
        let mut rules = policies.iter().flat_map(|policy| policy.items_at("/spec/ingress"));
        policies.is_empty() || rules.any(|rule| covers(rule, pod, port) && lets_in(rule, namespace, labels))
    };
    let mut clients = Vec::from_iter(NAMESPACES.into_iter().filter(|it| admits(it, &Value::Null)));
    clients.extend(admits(NAMESPACE, &json!({"tailscale.com/managed": "true"})).then_some(PROXIES));
    clients
}

/// What must not be so even for a moment: no edit that lags explains it.
pub(super) fn opening(pod: &Value, policies: &[&Value]) -> Option<String> {
    let client = clients(pod, policies).into_iter().find(|it| [OUTSIDERS, PROXIES].contains(it))?;
    let client = if client == OUTSIDERS { "a namespace that nobody named" } else { client };
    Some(format!("the outbound proxy in {} is open to {client}", pod.name()))
}

fn covers(rule: &Value, pod: &Value, port: u16) -> bool {
    let names = pod.items_at("/spec/containers/0/ports").iter().filter(|it| it["containerPort"] == port);
    let has_it = |entry: &Value| {
        let range = entry["port"].as_u64().map(|first| first..=entry["endPort"].as_u64().unwrap_or(first));
        entry["protocol"] == "TCP"
            && (entry["port"].is_null()
                || range.is_some_and(|range| range.contains(&port.into()))
                || names.clone().any(|it| it["name"] == entry["port"]))
    };
    rule.items_at("/ports").is_empty() || rule.items_at("/ports").iter().any(has_it)
}

/// A range of addresses counts as everybody.
fn lets_in(rule: &Value, namespace: &str, labels: &Value) -> bool {
    let matches = |peer: &Value| {
        let is_there = match &peer["namespaceSelector"] {
            Value::Null => namespace == NAMESPACE,
            selector => selects(selector, &json!({"kubernetes.io/metadata.name": namespace})),
        };
        peer["ipBlock"].is_object() || is_there && selects(&peer["podSelector"], labels)
    };
    rule.items_at("/from").is_empty() || rule.items_at("/from").iter().any(matches)
}

fn selects(selector: &Value, labels: &Value) -> bool {
    let holds = |term: &Value| {
        let value = &labels[term.str_at("/key")];
        match term.str_at("/operator") {
            "In" => term.items_at("/values").contains(value),
            "NotIn" => !term.items_at("/values").contains(value),
            "Exists" => !value.is_null(),
            _ => value.is_null(),
        }
    };
    selector["matchLabels"].as_object().into_iter().flatten().all(|(key, value)| labels[key] == *value)
        && selector.items_at("/matchExpressions").iter().all(holds)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_policy_that_selects_the_pod_and_names_its_clients_closes_it() {
        let env = json!([{"name": "TS_SOCKS5_SERVER", "value": "10.244.0.2:1080"}]);
        let pod = json!({
            "metadata": {"labels": {"app": "gate"}},
            "spec": {"containers": [{"env": env}]},
            "status": {"podIPs": [{"ip": "10.244.0.2"}]},
        });
        let policy = |app, rules| json!({"spec": {"podSelector": {"matchLabels": {"app": app}}, "policyTypes": ["Ingress"], "ingress": rules}});
        let from = |name| json!([{"from": [{"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}}}]}]);
        assert_eq!(clients(&pod, &[&policy("gate", from("shop"))]), ["shop"]);
        let elsewhere = json!([{"ports": [{"protocol": "TCP", "port": 9002}]}]);
        assert!(clients(&pod, &[&policy("gate", elsewhere)]).is_empty());
        for open in
            [policy("web", json!([])), policy("gate", json!([{"from": []}])), policy("gate", from(NAMESPACE))]
        {
            assert!(opening(&pod, &[&open]).is_some(), "{open}");
        }
    }
}
