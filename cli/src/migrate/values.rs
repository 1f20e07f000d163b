//! The chart values under which Tailspan wants the same proxies as the operator that runs now.
//!
//! The values come from its Deployment, so they hold for a plain manifest too, and pin what the chart left to its
//! defaults: above all the image, so that new proxies are like those that run.

use serde_json::{Value, json};

use super::handover::CREDENTIAL;
use super::procedure::Object;

/// Each variable, where its value goes, and what the operator takes when it is unset.
const SETTINGS: [(&str, &[&str], &str); 5] = [
    ("OPERATOR_LOGIN_SERVER", &["loginServer"], ""),
    ("OPERATOR_INGRESS_CLASS_NAME", &["ingressClass", "name"], "tailscale"),
    ("PROXY_TAGS", &["proxyConfig", "defaultTags"], "tag:k8s"),
    ("PROXY_FIREWALL_MODE", &["proxyConfig", "firewallMode"], "auto"),
    ("PROXY_DEFAULT_CLASS", &["proxyConfig", "defaultProxyClass"], ""),
];
/// Variables that have no chart value of their own.
const EXTRAS: [&str; 3] = ["K8S_PROXY_IMAGE", "OPERATOR_DEFAULT_LOAD_BALANCER", "PROXY_PRIORITY_CLASS_NAME"];

pub fn of(operator: &Object) -> Value {
    let mut values = credential(operator);
    let mut verbatim = EXTRAS.to_vec();
    for (name, path, default) in SETTINGS {
        let value = Some(operator.setting(name)).filter(|value| !value.is_empty()).unwrap_or(default);
        if operator.variable(name).is_some_and(|entry| entry.get("valueFrom").is_some()) {
            verbatim.push(name);
        } else if !value.is_empty() {
            *path.iter().fold(&mut values, |place, key| &mut place[key]) = json!(value);
        }
    }
    match image(operator.setting("PROXY_IMAGE")) {
        Some(image) => values["proxyConfig"]["image"] = image,
        None => verbatim.push("PROXY_IMAGE"),
    }
    let extras: Vec<_> = verbatim.iter().filter_map(|name| operator.variable(name)).collect();
    if !extras.is_empty() {
        values["provisioner"]["extraEnv"] = json!(extras);
    }
    values
}

/// None if the chart could not spell it the same way.
pub fn image(reference: &str) -> Option<Value> {
    if let Some((repository, digest)) = reference.split_once('@') {
        return Some(json!({"repository": repository, "digest": digest}));
    }
    let (repository, tag) = reference.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'))?;
    Some(json!({"repository": repository, "tag": tag}))
}

/// Where the credential is, and never the credential.
fn credential(operator: &Object) -> Value {
    let volumes = operator.items("/spec/template/spec/volumes");
    let audience =
        volumes.iter().find_map(|it| it.pointer("/projected/sources/0/serviceAccountToken/audience"));
    if let Some(audience) = audience.filter(|_| !operator.setting("CLIENT_ID").is_empty()) {
        return json!({"oauth": {"clientId": operator.setting("CLIENT_ID"), "audience": audience}});
    }
    match volumes.iter().find(|volume| volume["name"] == "oauth").and_then(Value::as_object) {
        Some(volume) if volume.get("secret").is_none_or(|secret| secret["secretName"] != CREDENTIAL) => {
            let source: Value =
                volume.iter().filter(|(key, _)| *key != "name").map(|(k, v)| (k, v.clone())).collect();
            json!({"oauthSecretVolume": source})
        }
        _ => json!({}),
    }
}
