//! The fields in which two values of one object differ.

use serde_json::Value;
use tailspan_normalize::Resource;

use super::decode::open_files;
use crate::manifest::{canonical, same};

/// Longer values are cut.
const SHOWN_BYTES: usize = 400;

/// Stands for a field that is not set.
pub const NONE: &str = "(none)";

/// A field's path, its live value and its planned one.
pub type Field = [String; 3];

/// What a merge patch would change in `live`.
pub fn patched(resource: Resource, mut live: Value, patch: &Value) -> Vec<Field> {
    let mut planned = live.clone();
    json_patch::merge(&mut planned, patch);
    [&mut live, &mut planned].into_iter().for_each(|side| open_files(resource, side));
    let mut found = Vec::new();
    compare("", &live, &planned, &mut found);
    found
}

fn compare(path: &str, live: &Value, planned: &Value, found: &mut Vec<Field>) {
    match (live, planned) {
        // Lists in a patch lack the defaults that live ones have.
        _ if same(live, planned) => {}
        (Value::Object(held), Value::Object(wanted)) => {
            let [before, after] = [live, planned].map(canonical);
            for key in wanted.keys().chain(held.keys().filter(|key| !wanted.contains_key(*key))) {
                if before[key] != after[key] {
                    let path = format!("{path}.{key}");
                    compare(path.trim_start_matches('.'), &live[key], &planned[key], found);
                }
            }
        }
        (Value::Array(held), Value::Array(wanted)) if held.len() == wanted.len() => {
            for (index, (live, planned)) in held.iter().zip(wanted).enumerate() {
                let name = planned["name"]
                    .as_str()
                    .or(planned["type"].as_str())
                    .filter(|_| path.ends_with(".env") || path.ends_with(".conditions"));
                compare(
                    &format!("{path}[{}]", name.map_or_else(|| index.to_string(), str::to_owned)),
                    live,
                    planned,
                    found,
                );
            }
        }
        _ => found.push([path.to_owned(), shown(live), shown(planned)]),
    }
}

fn shown(value: &Value) -> String {
    let mut text = match value {
        Value::Null => NONE.to_owned(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    text.truncate(text.floor_char_boundary(SHOWN_BYTES));
    text
}

/// The start of a path, before any index or key that a user chose.
pub fn bounded(field: &str) -> String {
    let mut parts = field.split('[').next().unwrap_or_default().split('.');
    match (parts.next().unwrap_or_default(), parts.next()) {
        (first @ ("metadata" | "spec" | "status"), Some(second)) => format!("{first}.{second}"),
        (first, _) => first.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_difference_names_the_innermost_field_and_ignores_defaults() {
        let live = json!({"spec": {"containers": [{"image": "a:1", "terminationMessagePolicy": "File"}]}});
        let found = patched(Resource::Pod, live, &json!({"spec": {"containers": [{"image": "a:2"}]}}));
        assert_eq!(found, [["spec.containers[0].image", "a:1", "a:2"]]);
        assert_eq!(bounded(&found[0][0]), "spec.containers");
    }

    #[test]
    fn a_difference_in_an_encoded_file_names_the_setting() {
        let file = |text| json!({"binaryData": {"file": k8s_openapi::ByteString(Vec::from(text))}});
        let found = patched(Resource::ConfigMap, file(r#"{"a": 1, "b": 2}"#), &file(r#"{"a": 1, "b": 3}"#));
        assert_eq!(found, [["binaryData.file.b", "2", "3"]]);
    }
}
