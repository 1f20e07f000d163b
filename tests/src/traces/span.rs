//! A span as the receiver keeps it.

use std::collections::BTreeMap;

pub type Attributes = BTreeMap<String, String>;

/// IDs are in hexadecimal, and times in nanoseconds since 1970.
#[derive(Clone, Debug, Default)]
pub struct Span {
    pub trace_id: String,
    pub id: String,
    /// Empty for a root.
    pub parent_id: String,
    pub name: String,
    /// The `service.name` of its resource.
    pub service: String,
    pub start: u64,
    pub end: u64,
    pub attributes: Attributes,
    pub resource: Attributes,
    /// Trace ID and span ID.
    pub links: Vec<(String, String)>,
    pub events: Vec<(String, Attributes)>,
    /// The status message, if the status is an error.
    pub error: Option<String>,
}

impl Span {
    /// Whether its name or the value of an attribute contains `text`.
    pub fn mentions(&self, text: &str) -> bool {
        self.name.contains(text) || self.attributes.values().any(|value| value.contains(text))
    }
}
