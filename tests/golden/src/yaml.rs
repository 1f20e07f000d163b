//! Writes YAML with whatever fits on one line in flow style, which halves the length of a manifest.

use serde_json::Value;

const WIDTH: usize = 110;

/// One top-level key with its value.
pub fn entry(key: &str, value: &Value) -> String {
    field(key, value, 0)
}

fn field(key: &str, value: &Value, indent: usize) -> String {
    nested(&format!("{}:", string(key)), value, indent)
}

/// `lead` is a key with its colon, or the dash of a list item.
fn nested(lead: &str, value: &Value, indent: usize) -> String {
    let lead = format!("{:indent$}{lead}", "");
    let line = format!("{lead} {}\n", flow(value));
    let block: String = match value {
        _ if line.len() <= WIDTH => return line,
        Value::Object(fields) => fields.iter().map(|(key, value)| field(key, value, indent + 2)).collect(),
        Value::Array(items) => items.iter().map(|item| nested("-", item, indent + 2)).collect(),
        _ => return line,
    };
    if lead.ends_with('-') { format!("{lead} {}", block.trim_start()) } else { format!("{lead}\n{block}") }
}

fn flow(value: &Value) -> String {
    match value {
        Value::Object(fields) => {
            let fields = fields.iter().map(|(key, value)| format!("{}: {}", string(key), flow(value)));
            format!("{{{}}}", Vec::from_iter(fields).join(", "))
        }
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(flow)).join(", ")),
        Value::String(text) => string(text),
        other => other.to_string(),
    }
}

fn string(text: &str) -> String {
    let keywords = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic() || "/<$".contains(c))
        && text.chars().all(|c| c.is_ascii_alphanumeric() || " ./_-<>$();".contains(c))
        && !text.ends_with(' ')
        && !keywords.contains(&text.to_ascii_lowercase().as_str());
    match is_plain {
        true => text.to_owned(),
        false if text.contains(char::is_control) => Value::from(text).to_string(),
        false => format!("'{}'", text.replace('\'', "''")),
    }
}
