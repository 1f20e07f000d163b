//! Compares Pod templates by what their Pods would do. Any other difference is not worth a restart.

use std::collections::BTreeMap;
use std::net::IpAddr;

use serde_json::{Value, json};
use tailspan_reconcile::manifest::canonical;

/// `kubectl rollout restart` sets this. Taking it away would restart the Pods again.
pub const RESTARTED_AT: &str = "kubectl.kubernetes.io/restartedAt";

/// Variables that a running proxy may have or lack, as long as they have this value.
const OPTIONAL_VARIABLES: [(&str, &str); 6] = [
    ("POD_IPS", "<status.podIPs>"),
    ("TS_DEBUG_ACME_FORCE_RENEWAL", "true"),
    ("TS_DEBUG_FIREWALL_MODE", "auto"),
    ("TS_EGRESS_SERVICES_CONFIG_PATH", "/etc/proxies/egress-services"),
    ("TS_EXPERIMENTAL_SERVICE_AUTO_ADVERTISEMENT", "false"),
    ("TS_STATE", "kube:<metadata.name>"),
];

pub fn same(one: &Value, other: &Value) -> bool {
    of(one) == of(other)
}

pub fn image(template: &Value) -> &str {
    text(&template["spec"]["containers"][0]["image"])
}

/// The value that the proxy's process would see.
pub fn variable(template: &Value, name: &str) -> Option<String> {
    let all = environment(&template["spec"]["containers"][0]["env"]);
    all.as_array()?
        .iter()
        .find_map(|entry| text(entry).strip_prefix(name)?.strip_prefix('='))
        .map(str::to_owned)
}

pub fn of(template: &Value) -> Value {
    let mut spec = template["spec"].as_object().cloned().unwrap_or_default();
    for (key, value) in &mut spec {
        match (key.as_str(), value) {
            ("containers" | "initContainers", Value::Array(containers)) => {
                containers.iter_mut().for_each(container)
            }
            ("volumes", volumes) => sort_by_name(volumes),
            _ => {}
        }
    }
    let mut annotations = strings(&template["metadata"]["annotations"]);
    annotations.retain(|key, _| *key != RESTARTED_AT && !key.starts_with("tailscale.com/operator-last-set-"));
    json!([strings(&template["metadata"]["labels"]), annotations, canonical(&Value::Object(spec))])
}

fn strings(map: &Value) -> BTreeMap<&str, &str> {
    map.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), text(value))).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn container(container: &mut Value) {
    let Some(fields) = container.as_object_mut() else { return };
    let image = fields.get("image").map(text).unwrap_or_default();
    let policy = default_pull_policy(image);
    fields.entry("imagePullPolicy").or_insert(policy.into());
    for (key, value) in fields {
        match key.as_str() {
            "env" => *value = environment(value),
            "ports" | "volumeMounts" => sort_by_name(value),
            _ => {}
        }
    }
}

pub fn default_pull_policy(image: &str) -> &'static str {
    let (name, digest) = image.split_once('@').unwrap_or((image, ""));
    match name.rsplit('/').next().and_then(|last| last.split_once(':')) {
        Some((_, "latest")) => "Always",
        None if digest.is_empty() => "Always",
        _ => "IfNotPresent",
    }
}

fn sort_by_name(list: &mut Value) {
    if let Some(items) = list.as_array_mut() {
        items.sort_by(|a, b| text(&a["name"]).cmp(text(&b["name"])));
        items.dedup_by(|a, b| canonical(a) == canonical(b));
    }
}

/// What the process would see: a later variable wins, and `$(NAME)` stands for an earlier one.
fn environment(list: &Value) -> Value {
    let mut seen = BTreeMap::<&str, String>::new();
    for entry in list.as_array().into_iter().flatten() {
        let value = match &entry["valueFrom"] {
            Value::Null => seen.iter().fold(text(&entry["value"]).to_owned(), |value, (name, earlier)| {
                value.replace(&format!("$({name})"), earlier)
            }),
            source => source["fieldRef"]["fieldPath"]
                .as_str()
                .map_or_else(|| source.to_string(), |path| format!("<{path}>")),
        };
        seen.insert(text(&entry["name"]), value);
    }
    seen.retain(|name, value| !OPTIONAL_VARIABLES.contains(&(name, value)));
    seen.into_iter().map(|(name, value)| format!("{name}={}", respelled(name, value))).collect()
}

fn respelled(name: &str, value: String) -> String {
    match name {
        "TS_TAILNET_TARGET_FQDN" => value.trim_end_matches('.').to_ascii_lowercase(),
        "TS_TAILNET_TARGET_IP" => value.parse::<IpAddr>().map_or(value, |ip| ip.to_string()),
        _ => value,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(container: Value) -> Value {
        json!({"spec": {"containers": [container]}})
    }

    fn env(pairs: &[(&str, &str)]) -> Value {
        with(
            json!({"env": pairs.iter().map(|(name, value)| json!({"name": name, "value": value})).collect::<Value>()}),
        )
    }

    #[test]
    fn the_order_of_variables_counts_only_where_it_changes_a_value() {
        assert!(same(&env(&[("A", "1"), ("B", "2")]), &env(&[("B", "2"), ("A", "0"), ("A", "1")])));
        assert!(!same(&env(&[("A", "1"), ("B", "$(A)")]), &env(&[("B", "$(A)"), ("A", "1")])));
    }

    #[test]
    fn a_respelled_target_is_the_same_target() {
        let target = |name| env(&[("TS_TAILNET_TARGET_FQDN", name)]);
        assert!(same(&target("DB.tail1.ts.net."), &target("db.tail1.ts.net")));
        assert!(!same(&target("db.tail1.ts.net"), &target("db2.tail1.ts.net")));
    }

    #[test]
    fn an_optional_variable_counts_once_it_has_another_value() {
        assert!(same(&env(&[]), &env(&[("TS_DEBUG_FIREWALL_MODE", "auto")])));
        assert!(!same(&env(&[]), &env(&[("TS_DEBUG_FIREWALL_MODE", "nftables")])));
    }

    #[test]
    fn an_absent_pull_policy_follows_the_tag() {
        let policy = |image, policy| {
            same(&with(json!({"image": image})), &with(json!({"image": image, "imagePullPolicy": policy})))
        };
        assert!(policy("registry:5000/proxy", "Always"));
        assert!(policy("proxy:v1", "IfNotPresent"));
        assert!(policy("proxy@sha256:00", "IfNotPresent"));
        assert!(!policy("proxy:v1", "Always"));
    }

    #[test]
    fn a_node_selector_with_an_empty_value_still_selects() {
        assert!(!same(&json!({"spec": {"nodeSelector": {"edge": ""}}}), &json!({"spec": {}})));
    }
}
