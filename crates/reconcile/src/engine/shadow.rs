//! Shadow mode: says what a plan would change, field by field, and changes nothing.

use std::fmt::Display;

use serde_json::Value;
use tailspan_normalize::Resource;

use crate::manifest::same;
use crate::writer::api::Api;
use crate::{Failure, Step, Write};

/// Longer values are cut in the log.
const SHOWN_BYTES: usize = 400;

pub async fn report<E: Display>(api: &Api, steps: Vec<Step<E>>) -> Result<(), Failure> {
    let metrics = &api.connection.metrics;
    for step in steps {
        match step {
            Step::Write(write) => {
                let resource = write.target().resource();
                for (field, live, planned) in differences(api, &write).await? {
                    let [live, planned] = [live, planned].map(|value| shown(resource, &field, &value));
                    tracing::warn!(write = %write, field, live, planned, "shadow difference");
                    metrics.count_difference(write.verb(), resource.plural(), &bounded(&field));
                }
            }
            Step::Effect(effect) => {
                tracing::warn!(write = %effect, "shadow difference");
                metrics.count_difference("effect", "", "");
            }
            Step::Confirm { .. } | Step::Trigger(_) | Step::Event(_) => {}
        }
    }
    Ok(())
}

/// A field's path, its live value and its planned one.
type Difference = (String, Value, Value);

async fn differences(api: &Api, write: &Write) -> Result<Vec<Difference>, Failure> {
    let mut found = Vec::new();
    match write {
        Write::Create { manifest, .. } => found.push((String::new(), Value::Null, manifest.clone())),
        Write::Delete { .. } => found.push((String::new(), Value::from("present"), Value::Null)),
        Write::Patch { target, patch, .. } => {
            let live = serde_json::to_value(api.get(target).await?).unwrap_or_default();
            let mut planned = live.clone();
            json_patch::merge(&mut planned, patch);
            compare("", &live, &planned, &mut found);
        }
    }
    Ok(found)
}

fn compare(path: &str, live: &Value, planned: &Value, found: &mut Vec<Difference>) {
    match (live, planned) {
        // Lists in a patch lack the defaults that live ones have.
        _ if same(live, planned) => {}
        (Value::Object(held), Value::Object(wanted)) => {
            for key in wanted.keys().chain(held.keys().filter(|key| !wanted.contains_key(*key))) {
                let field = |side: &Value| serde_json::json!({ key: side[key] });
                if !same(&field(live), &field(planned)) {
                    let path = format!("{path}.{key}");
                    compare(path.trim_start_matches('.'), &live[key], &planned[key], found);
                }
            }
        }
        (Value::Array(held), Value::Array(wanted)) if held.len() == wanted.len() => {
            for (index, (live, planned)) in held.iter().zip(wanted).enumerate() {
                compare(&format!("{path}[{index}]"), live, planned, found);
            }
        }
        _ => found.push((path.to_owned(), live.clone(), planned.clone())),
    }
}

fn shown(resource: Resource, field: &str, value: &Value) -> String {
    if resource == Resource::Secret && !field.starts_with("metadata.labels") && !value.is_null() {
        return "(secret)".to_owned();
    }
    let mut text = value.to_string();
    text.truncate(text.floor_char_boundary(SHOWN_BYTES));
    text
}

/// The start of a path, before any index or key that a user chose.
fn bounded(field: &str) -> String {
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
        let planned = json!({"spec": {"containers": [{"image": "a:2"}]}});
        let mut found = Vec::new();
        compare("", &live, &planned, &mut found);
        assert_eq!(found, [("spec.containers[0].image".to_owned(), json!("a:1"), json!("a:2"))]);
        assert_eq!(bounded(&found[0].0), "spec.containers");
    }

    #[test]
    fn a_secrets_data_is_never_shown() {
        assert_eq!(shown(Resource::Secret, "data.cap-106.hujson", &json!("key")), "(secret)");
        assert_eq!(shown(Resource::Secret, "", &json!({"data": {"a": "key"}})), "(secret)");
    }
}
