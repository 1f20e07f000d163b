//! Draws the spans of one trace as a tree, with each one's start and duration.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// Deeper spans are drawn at this depth. A chain of causes is rarely a tenth as long.
const DEEPEST: usize = 64;

/// IDs are in hexadecimal, and times in nanoseconds since 1970.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Span {
    pub id: String,
    /// Empty for a root.
    pub parent_id: String,
    pub service: String,
    pub name: String,
    pub start: u64,
    pub end: u64,
    pub failed: bool,
}

/// A header, and a line for each span. One whose parent is missing is drawn as a root.
pub fn draw(spans: &[Span]) -> Vec<String> {
    let mut sorted = Vec::from_iter(spans);
    sorted.sort_by_key(|span| span.start);
    // Watcher replicas report one change under the same IDs.
    let mut ids = BTreeSet::new();
    sorted.retain(|span| ids.insert(span.id.as_str()));
    let mut children = BTreeMap::<Option<&str>, Vec<&Span>>::new();
    for span in &sorted {
        children.entry(ids.get(span.parent_id.as_str()).copied()).or_default().push(span);
    }

    let start = sorted.first().map_or(0, |span| span.start);
    let milliseconds = |from: u64, to: u64| to.saturating_sub(from) as f64 / 1e6;
    let mut lines = vec![format!("{:>10} {:>11}  {:<11}  span", "start", "duration", "service")];
    let roots = children.remove(&None).unwrap_or_default();
    let mut pending: Vec<_> =
        roots.into_iter().rev().map(|span| (span, String::new(), String::new())).collect();
    while let Some((span, branch, indent)) = pending.pop() {
        lines.push(format!(
            "{:>7.0} ms {:>8.1} ms  {:<11}  {branch}{}{}",
            milliseconds(start, span.start),
            milliseconds(span.start, span.end),
            span.service.trim_start_matches("tailspan-"),
            span.name,
            if span.failed { " (failed)" } else { "" },
        ));
        let indent: String = indent.chars().take(3 * DEEPEST).collect();
        for (index, child) in children.remove(&Some(&span.id)).into_iter().flatten().rev().enumerate() {
            let (branch, below) = if index == 0 { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            pending.push((child, format!("{indent}{branch}"), format!("{indent}{below}")));
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_are_drawn_once_in_order_under_their_parents() {
        let span = |id: &str, parent: &str, start| {
            let (id, parent_id) = (id.to_owned(), parent.to_owned());
            Span { name: id.clone(), id, parent_id, start, ..Span::default() }
        };
        let spans =
            [("c", "a", 3), ("a", "", 1), ("b", "a", 2), ("a", "", 1), ("d", "b", 4), ("e", "lost", 5)];
        let lines = draw(&spans.map(|(id, parent, start)| span(id, parent, start)));
        let drawn: Vec<_> = lines[1..].iter().map(|line| &line[37..]).collect();
        assert_eq!(drawn, ["a", "├─ b", "│  └─ d", "└─ c", "e"]);
    }
}
