//! The spans of one trace, as a tree.

use std::collections::BTreeSet;
use std::fmt;

use super::span::Span;

/// Prints as a tree, with each span's start and duration.
#[derive(Clone, Debug)]
pub struct Trace {
    /// In the order in which they started.
    pub spans: Vec<Span>,
}

impl Trace {
    pub fn new(mut spans: Vec<Span>) -> Self {
        spans.sort_by_key(|span| span.start);
        // Watcher replicas report one change under the same IDs.
        let mut seen = BTreeSet::new();
        spans.retain(|span| seen.insert(span.id.clone()));
        Self { spans }
    }

    pub fn id(&self) -> &str {
        self.spans.first().map_or("", |span| &span.trace_id)
    }

    pub fn start(&self) -> u64 {
        self.spans.first().map_or(0, |span| span.start)
    }

    pub fn root(&self) -> Option<&Span> {
        self.spans.iter().find(|span| span.parent_id.is_empty())
    }

    pub fn parent(&self, span: &Span) -> Option<&Span> {
        self.spans.iter().find(|parent| parent.id == span.parent_id)
    }

    pub fn children(&self, parent: &Span) -> Vec<&Span> {
        self.spans.iter().filter(|span| span.parent_id == parent.id).collect()
    }

    /// The spans that name a parent which was not received.
    pub fn orphans(&self) -> Vec<&Span> {
        self.spans.iter().filter(|span| !span.parent_id.is_empty() && self.parent(span).is_none()).collect()
    }

    pub fn services(&self) -> BTreeSet<&str> {
        self.spans.iter().map(|span| span.service.as_str()).collect()
    }

    fn print(&self, f: &mut fmt::Formatter<'_>, span: &Span, branch: &str, indent: &str) -> fmt::Result {
        let milliseconds = |from: u64, to: u64| to.saturating_sub(from) as f64 / 1e6;
        writeln!(
            f,
            "{:>7.0} ms {:>8.1} ms  {:<11}  {branch}{}{}",
            milliseconds(self.start(), span.start),
            milliseconds(span.start, span.end),
            span.service.trim_start_matches("tailspan-"),
            span.name,
            if span.error.is_some() { " (failed)" } else { "" },
        )?;
        let children = self.children(span);
        for (index, child) in children.iter().enumerate() {
            let (branch, below) =
                if index + 1 == children.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            self.print(f, child, &format!("{indent}{branch}"), &format!("{indent}{below}"))?;
        }
        Ok(())
    }
}

impl fmt::Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:>10} {:>11}  {:<11}  span", "start", "duration", "service")?;
        let mut tops = self.spans.iter().filter(|span| self.parent(span).is_none());
        tops.try_for_each(|span| self.print(f, span, "", ""))
    }
}
