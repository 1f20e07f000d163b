//! From files to objects, read the way kubectl reads them.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{anyhow, ensure};
use encoding_rs_io::DecodeReaderBytes;
use serde_json::Value;
use serde_saphyr::{DuplicateKeyPolicy, Error, Options, UserMessageFormatter};

const MAX_BYTES: u64 = 32 << 20;
/// How many values and brackets YAML aliases may expand to.
const MAX_ALIASED: usize = 50_000;
const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];
pub const STDIN: &str = "-";

pub struct Parsed {
    pub objects: Vec<Value>,
    /// Where a key is given twice. kubectl takes the last value without a word.
    pub repeated_key: Option<String>,
}

/// `path` itself, or the manifests below it if it is a folder.
pub fn files(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut found = Vec::new();
    for entry in path.read_dir()? {
        let (entry, is_manifest) = (entry?, |path: &Path| {
            path.extension()
                .is_some_and(|ending| EXTENSIONS.iter().any(|known| ending.eq_ignore_ascii_case(known)))
        });
        let hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        if !hidden && (entry.file_type()?.is_dir() || (is_manifest(&entry.path()) && entry.path().is_file()))
        {
            found.extend(files(&entry.path())?);
        }
    }
    found.sort();
    Ok(found)
}

pub fn read(path: &Path) -> anyhow::Result<Parsed> {
    let source: Box<dyn Read> =
        if path == STDIN { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let text = io::read_to_string(DecodeReaderBytes::new(source).take(MAX_BYTES + 1))?;
    ensure!(text.len() as u64 <= MAX_BYTES, "is larger than {} MiB; split it", MAX_BYTES >> 20);
    parse(&text)
}

fn parse(text: &str) -> anyhow::Result<Parsed> {
    let describe = |error: Box<Error>| describe(&error, text);
    let (mut documents, repeated_key) = match yaml(text, DuplicateKeyPolicy::Error) {
        Ok(documents) => (documents, None),
        Err(error) if matches!(error.without_snippet(), Error::DuplicateMappingKey { .. }) => {
            (yaml(text, DuplicateKeyPolicy::LastWins).map_err(describe)?, Some(describe(error).to_string()))
        }
        // JSON is YAML, but several JSON objects in a row, as jq prints them, are not.
        Err(error) => {
            let json: Result<_, _> = serde_json::Deserializer::from_str(text).into_iter().collect();
            (json.map_err(|_| describe(error))?, None)
        }
    };
    documents.iter_mut().for_each(drop_zero_fractions);
    Ok(Parsed { objects: documents.into_iter().flat_map(unpack).collect(), repeated_key })
}

fn yaml(text: &str, duplicate_keys: DuplicateKeyPolicy) -> Result<Vec<Value>, Box<Error>> {
    let mut options = Options::default();
    options.duplicate_keys = duplicate_keys;
    options.alias_limits.max_total_replayed_events = MAX_ALIASED;
    if let Some(budget) = &mut options.budget {
        // A rendered cluster has more than the defaults allow, and MAX_BYTES bounds them already.
        (budget.max_documents, budget.max_nodes, budget.max_events) = (100_000, 4_000_000, 8_000_000);
    }
    Ok(serde_saphyr::from_multiple_with_options(text, options)?)
}

fn describe(error: &Error, text: &str) -> anyhow::Error {
    let message = error.without_snippet().render_with_formatter(&UserMessageFormatter);
    // What comes along when text is copied from a web page, a chat or an editor's settings.
    let cause = |line: &str| match line.trim_start() {
        _ if line.contains('\u{a0}') => Some("has a no-break space, which is no space to YAML"),
        _ if line.starts_with("```") => Some("is a Markdown fence; remove it"),
        text if text.starts_with("//") => Some("is a // comment, which neither YAML nor JSON has; remove it"),
        _ => None,
    };
    match text.lines().zip(1..).find_map(|(line, number)| Some((number, cause(line)?))) {
        Some((number, cause)) => anyhow!("{message}; line {number} {cause}"),
        None => anyhow!(message),
    }
}

/// Kubernetes reads 2.0 as 2.
fn drop_zero_fractions(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_zero_fractions),
        Value::Object(fields) => fields.values_mut().for_each(drop_zero_fractions),
        _ => {
            if let Some(whole) = value.as_f64().filter(|number| value.is_f64() && number.fract() == 0.0) {
                *value = Value::from(whole as i64);
            }
        }
    }
}

/// A List's items, nothing for an empty document, and otherwise the document itself.
fn unpack(mut document: Value) -> Vec<Value> {
    let list_of = document["kind"].as_str().and_then(|kind| kind.strip_suffix("List")).map(str::to_owned);
    let (Some(kind), Some(items)) = (list_of, document.get_mut("items").map(Value::take)) else {
        return if document.is_null() { Vec::new() } else { vec![document] };
    };
    let Value::Array(mut items) = items else { return unpack(items) };
    // The API server leaves the type off the items of a ServiceList.
    for item in items.iter_mut().filter_map(Value::as_object_mut).filter(|_| !kind.is_empty()) {
        item.entry("kind").or_insert(kind.as_str().into());
        item.entry("apiVersion").or_insert(document["apiVersion"].clone());
    }
    items.into_iter().flat_map(unpack).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kinds(text: &str) -> Vec<Value> {
        parse(text).unwrap().objects.iter().map(|object| object["kind"].clone()).collect()
    }

    #[test]
    fn lists_and_streams_of_json_are_unpacked() {
        assert_eq!(kinds("kind: List\nitems: [{kind: A}, {kind: List, items: [{kind: B}]}]"), ["A", "B"]);
        assert_eq!(kinds(r#"{"kind": "ServiceList", "items": [{}]} {"kind": "B"}"#), ["Service", "B"]);
        assert!(kinds("---\n# nothing\n---\nkind: List\nitems:\n").is_empty());
    }

    #[test]
    fn the_last_of_two_equal_keys_counts_and_is_pointed_out() {
        let parsed = parse("kind: A\nkind: B\n").unwrap();
        assert_eq!(parsed.objects[0]["kind"], "B");
        assert!(parsed.repeated_key.unwrap().contains("line 2"));
    }

    #[test]
    fn endless_nesting_and_alias_bombs_are_refused() {
        assert!(parse(&"[".repeat(100_000)).is_err());
        let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
        assert!(parse(&("a0: &a0 x\n".to_owned() + &(1..12).map(level).collect::<String>())).is_err());
    }
}
