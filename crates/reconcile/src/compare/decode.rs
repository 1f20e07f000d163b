//! Opens the files in a Secret or ConfigMap, so that a difference can name a setting. No secret comes through.

use base64::prelude::*;
use serde_json::Value;
use tailspan_formats::{api_server, serve, tailscaled};
use tailspan_normalize::{Resource, digest};

const SECRET: &str = "(secret) ";

pub fn open_files(resource: Resource, object: &mut Value) {
    let is_secret = resource == Resource::Secret;
    if !is_secret && resource != Resource::ConfigMap {
        return;
    }
    for (part, is_encoded) in [("data", is_secret), ("binaryData", true)] {
        for (name, file) in object.get_mut(part).and_then(Value::as_object_mut).into_iter().flatten() {
            let text = file.as_str().unwrap_or_default();
            let bytes =
                if is_encoded { BASE64_STANDARD.decode(text).unwrap_or_default() } else { text.into() };
            *file = match serde_json::from_slice(&bytes) {
                Ok(Value::Object(mut settings)) if !is_secret || is_config(name) => {
                    settings.retain(|key, _| !key.eq_ignore_ascii_case("authkey"));
                    Value::Object(settings)
                }
                _ if is_secret => format!("{SECRET}{}", digest(&bytes)).into(),
                _ => String::from_utf8_lossy(&bytes).into(),
            };
        }
    }
}

fn is_config(file: &str) -> bool {
    tailscaled::file_version(file).is_some() || [serve::FILE, api_server::FILE].contains(&file)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_config_is_shown_without_its_key_and_no_other_file_of_a_secret_at_all() {
        let encoded = |text: &str| BASE64_STANDARD.encode(text);
        let mut secret = json!({"data": {
            "cap-106.hujson": encoded(r#"{"Hostname": "web", "AuthKey": "hush"}"#),
            "config.hujson": encoded(r#"{"authKey": "hush"}"#),
            "cap-107.hujson": encoded(r#"{"AuthKey": "hush",}"#),
            "profile-1": encoded(r#"{"PrivateNodeKey": "hush"}"#),
        }});
        open_files(Resource::Secret, &mut secret);
        assert_eq!(secret["data"]["cap-106.hujson"], json!({"Hostname": "web"}));
        assert!(
            !secret.to_string().contains("hush") && secret["data"]["profile-1"].to_string().contains(SECRET)
        );
    }

    #[test]
    fn a_config_maps_files_are_opened_whether_or_not_they_are_encoded() {
        let mut map = json!({"data": {"a": "[1", "b": r#"{"c": 1}"#}, "binaryData": {"d": "eyJlIjogMn0="}});
        open_files(Resource::ConfigMap, &mut map);
        assert_eq!(map, json!({"data": {"a": "[1", "b": {"c": 1}}, "binaryData": {"d": {"e": 2}}}));
    }
}
