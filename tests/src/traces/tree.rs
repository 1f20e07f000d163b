//! The spans of one trace, as a tree.

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use tailspan_telemetry::tree;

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

    /// The longest time, between the first span's start and the last one's end, that no span covers.
    pub fn longest_gap(&self) -> Duration {
        let (mut covered, mut longest) = (self.start(), 0);
        for span in &self.spans {
            longest = longest.max(span.start.saturating_sub(covered));
            covered = covered.max(span.end);
        }
        Duration::from_nanos(longest)
    }

    pub fn services(&self) -> BTreeSet<&str> {
        self.spans.iter().map(|span| span.service.as_str()).collect()
    }
}

impl fmt::Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let drawn = |span: &Span| {
            let Span { id, parent_id, service, name, start, end, error, .. } = span.clone();
            tree::Span { id, parent_id, service, name, start, end, failed: error.is_some() }
        };
        let lines = tree::draw(&Vec::from_iter(self.spans.iter().map(drawn)));
        lines.iter().try_for_each(|line| writeln!(f, "{line}"))
    }
}
