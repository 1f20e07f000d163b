//! Finds the differences, and holds them against the list.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    reason: String,
    /// Patterns for the lines of [`differences`], with `*` for any text.
    lines: Vec<String>,
}

/// A line for each object that only one side has, and for each field of the others that differs.
pub fn differences(theirs: &Value, ours: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    for name in keys(theirs, ours) {
        match (&theirs[name], &ours[name]) {
            (Value::Null, _) => lines.push(format!("{name} added")),
            (_, Value::Null) => lines.push(format!("{name} removed")),
            (theirs, ours) => compare(&format!("{name} "), theirs, ours, &mut lines),
        }
    }
    lines
}

/// A complaint for each difference that is not listed, and for each pattern that matches none.
pub fn against_list(differences: &[String], list: &str) -> Result<Vec<String>> {
    let entries: Vec<Entry> = serde_saphyr::from_str(list)?;
    let patterns = || entries.iter().flat_map(|entry| entry.lines.iter().map(|line| (line, &entry.reason)));
    let unlisted = differences.iter().filter(|line| !patterns().any(|(pattern, _)| matches(pattern, line)));
    let unused = patterns().filter(|(pattern, _)| !differences.iter().any(|line| matches(pattern, line)));
    let unused = unused.map(|(pattern, reason)| format!("no longer occurs: {pattern} ({reason})"));
    Ok(unlisted.map(|line| format!("not listed: {line}")).chain(unused).collect())
}

fn compare(place: &str, theirs: &Value, ours: &Value, lines: &mut Vec<String>) {
    let fields = keys(theirs, ours);
    let has_a_leaf = [theirs, ours].iter().any(|it| !it.is_object() && !it.is_null());
    match (theirs, ours) {
        _ if theirs == ours => {}
        _ if !fields.is_empty() && !has_a_leaf => {
            fields.iter().for_each(|it| compare(&format!("{place}/{it}"), &theirs[it], &ours[it], lines));
        }
        (Value::Null, _) => lines.push(format!("{place} added {ours}")),
        (_, Value::Null) => lines.push(format!("{place} removed {theirs}")),
        _ => lines.push(format!("{place} {theirs} became {ours}")),
    }
}

fn keys<'a>(one: &'a Value, other: &'a Value) -> BTreeSet<&'a String> {
    [one, other].into_iter().filter_map(Value::as_object).flat_map(|it| it.keys()).collect()
}

fn matches(pattern: &str, text: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == text };
    text.strip_prefix(head)
        .is_some_and(|text| (0..=text.len()).filter_map(|at| text.get(at..)).any(|tail| matches(rest, tail)))
}

#[test]
fn an_unlisted_difference_and_a_stale_entry_both_fail() -> Result<()> {
    let theirs = serde_json::json!({"Role a": {"kept": 1, "edited": 1, "lost": {"x": 1}}, "Role b": {}});
    let ours = serde_json::json!({"Role a": {"kept": 1, "edited": 2}, "Role c": {}});
    let list =
        "[{reason: why, lines: ['Role a /edited 1 became *', 'Role b removed', 'Role * added', 'Role d *']}]";
    let complaints = against_list(&differences(&theirs, &ours), list)?;
    assert_eq!(complaints, ["not listed: Role a /lost/x removed 1", "no longer occurs: Role d * (why)"]);
    against_list(&[], include_str!("differences.yaml")).map(drop)
}
