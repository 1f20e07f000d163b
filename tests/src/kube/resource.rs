//! A kind of object, as discovery describes it.

use serde_json::Value;

#[derive(Clone)]
pub(super) struct Resource {
    pub(super) kind: String,
    pub(super) base: String,
    pub(super) plural: String,
    pub(super) short_names: Vec<Value>,
    pub(super) namespaced: bool,
}

impl Resource {
    pub(super) fn collection(&self, namespace: Option<&str>) -> String {
        match namespace.filter(|_| self.namespaced) {
            Some(namespace) => format!("{}/namespaces/{namespace}/{}", self.base, self.plural),
            None => format!("{}/{}", self.base, self.plural),
        }
    }

    pub(super) fn is_called(&self, name: &str) -> bool {
        self.kind.eq_ignore_ascii_case(name)
            || self.plural == name
            || self.short_names.iter().any(|n| n == name)
    }
}
