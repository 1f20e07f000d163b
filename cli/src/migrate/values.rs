//! The chart values under which Tailspan wants the same proxies as the operator that runs now.
//!
//! The values come from its Deployment, so they hold for a plain manifest too, and pin what the chart left to its
//! defaults: above all the image, so that new proxies are like those that run.

use serde_json::{Value, json};

use super::procedure::Object;
use super::secrets::{self, STATE_VARIABLE};

/// Each variable, where its value goes, and what the operator takes when it is unset.
const SETTINGS: [(&str, &[&str], &str); 6] = [
    ("OPERATOR_LOGIN_SERVER", &["loginServer"], ""),
    ("OPERATOR_INGRESS_CLASS_NAME", &["ingressClass", "name"], "tailscale"),
    ("PROXY_TAGS", &["proxyConfig", "defaultTags"], "tag:k8s"),
    ("PROXY_FIREWALL_MODE", &["proxyConfig", "firewallMode"], "auto"),
    ("PROXY_DEFAULT_CLASS", &["proxyConfig", "defaultProxyClass"], ""),
    (STATE_VARIABLE, &["operatorConfig", "stateSecret"], secrets::STATE),
];
/// Variables that have no chart value of their own.
const EXTRAS: [&str; 3] = ["K8S_PROXY_IMAGE", "OPERATOR_DEFAULT_LOAD_BALANCER", "PROXY_PRIORITY_CLASS_NAME"];
const SHARED_ACME: &str = "OPERATOR_SHARED_ACME_ACCOUNT_KEY";
/// Those of the API server proxy, whose values are added with its group.
const OF_THE_DEVICE: [&str; 4] =
    ["APISERVER_PROXY", "AUTH_PROXY", "OPERATOR_HOSTNAME", "OPERATOR_INITIAL_TAGS"];

/// Whether the values account for this variable.
pub fn carries(variable: &str) -> bool {
    let named = SETTINGS.into_iter().map(|(name, ..)| name);
    named.chain(EXTRAS).chain(OF_THE_DEVICE).chain(["PROXY_IMAGE", SHARED_ACME]).any(|name| name == variable)
}

pub fn of(operator: &Object) -> Value {
    let mut values = credential(operator);
    let mut verbatim = EXTRAS.to_vec();
    for (name, path, default) in SETTINGS {
        let value = operator.setting_or(name, default);
        if operator.is_reference(name) {
            verbatim.push(name);
        } else if !value.is_empty() {
            *path.iter().fold(&mut values, |place, key| &mut place[key]) = json!(value);
        }
    }
    match operator.setting(SHARED_ACME) {
        "true" => values["operatorConfig"]["sharedACMEAccountKey"] = json!(true),
        "false" => {}
        _ => verbatim.push(SHARED_ACME),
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
    let Some(volume) = volumes.iter().find(|volume| volume["name"] == "oauth") else { return json!({}) };
    let secret = &volume["secret"];
    match secrets::credential_name(operator)
        .filter(|name| secret["secretName"] == *name && secret["items"].is_null())
    {
        Some(name) => json!({"oauth": {"secretName": name}}),
        None => {
            let source = volume.as_object().into_iter().flatten().filter(|(key, _)| *key != "name");
            json!({"oauthSecretVolume": source.map(|(key, value)| (key, value.clone())).collect::<Value>()})
        }
    }
}
