//! Finds reports that an object does not exist, where no lagging view can explain them.
//!
//! A replica holds only what it has selected, and must never take the rest for absent.

use std::collections::BTreeMap;

use serde_json::Value;

use super::objects::namespace_of;
use crate::Json;

/// In a message, the kind and the name come before these words.
const ABSENT: &str = " does not exist";

#[derive(Default)]
pub(super) struct Absences {
    /// By kind and ID, the version since which each of the users' objects has existed.
    since: BTreeMap<(String, String), u64>,
    /// No watcher is behind this version.
    known: u64,
}

impl Absences {
    pub(super) fn follow(&mut self, old: &Value, new: &Value) {
        let key = |object: &Value| (object.str_at("/kind").to_owned(), object.id());
        if old.uid() != new.uid() || new.is_terminating() {
            self.since.remove(&key(old));
        }
        if !new.is_null() && !new.is_terminating() {
            self.since.entry(key(new)).or_insert(new.version());
        }
    }

    pub(super) fn note_known(&mut self, version: u64) {
        self.known = version;
    }

    pub(super) fn note_all_known(&mut self) {
        self.note_known(self.since.values().copied().max().unwrap_or_default());
    }

    /// Judges what an Event says, or what a status has begun to say.
    pub(super) fn false_report(&self, old: &Value, new: &Value) -> Option<String> {
        let before = reported(old);
        let is_false = |it: &(String, String)| self.since.get(it).is_some_and(|since| *since <= self.known);
        let (kind, id) = reported(new).into_iter().find(|it| !before.contains(it) && is_false(it))?;
        Some(format!(
            "{} {} says that {kind} {id} does not exist, which has long existed",
            new.str_at("/kind"),
            new.id()
        ))
    }
}

/// The kinds and IDs of the objects that this one reports as absent.
fn reported(object: &Value) -> Vec<(String, String)> {
    let entries = object.items_at("/status/parents").iter().chain([&object["status"]]);
    let reports = entries.flat_map(|entry| entry.items_at("/conditions")).chain([object]);
    let absent = |before: &str| {
        let mut words = before.rsplit(' ');
        let (name, kind) = (words.next()?, words.next()?);
        let is_local = kind == "Service" && !name.contains('/');
        Some((
            kind.to_owned(),
            if is_local { format!("{}/{name}", namespace_of(object)) } else { name.to_owned() },
        ))
    };
    reports.flat_map(|report| report.str_at("/message").rsplit(ABSENT).skip(1).filter_map(absent)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::faults::manifests::backend;

    #[test]
    fn only_a_new_report_of_an_object_that_every_watcher_has_is_false() {
        let message = "spec.defaultBackend: Service backend does not exist in this namespace";
        let event = json!({"metadata": {"namespace": "shop"}, "message": message});
        let route = json!({"status": {"parents": [{"conditions": [{"message": "Service shop/backend does not exist"}]}]}});
        let mut service = backend();
        service["metadata"]["uid"] = json!("first");
        service["metadata"]["resourceVersion"] = json!("5");
        for report in [event, route] {
            let mut absences = Absences::default();
            absences.follow(&Value::Null, &service);
            assert!(absences.false_report(&Value::Null, &report).is_none());
            absences.note_all_known();
            assert!(absences.false_report(&Value::Null, &report).is_some());
            assert!(absences.false_report(&report, &report).is_none());
            absences.follow(&service, &Value::Null);
            assert!(absences.false_report(&Value::Null, &report).is_none());
        }
    }
}
