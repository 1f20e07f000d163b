//! Follows what plans say of their objects' readiness, for the gauges and the log.

use tailspan_normalize::conditions_in;
use tailspan_proto::ObjectKey;

use super::state::Engine;
use crate::{Controller, Part, Plan, Write};

/// `None` for a key that has no readiness.
pub fn all_true(readiness: &[(String, String)]) -> Option<bool> {
    (!readiness.is_empty()).then(|| readiness.iter().all(|(_, status)| status == "True"))
}

impl<C: Controller> Engine<C> {
    /// Takes the readiness out of `plan`.
    pub(super) fn set_readiness(&mut self, key: &ObjectKey, plan: &mut Plan<C::Effect>) {
        let readiness = std::mem::take(&mut plan.readiness);
        let (state, metrics) = (self.keys.entry(key.clone()).or_default(), &self.connection.metrics);
        if state.readiness == readiness {
            return;
        }
        metrics.count_objects(key.kind, &state.readiness, -1);
        metrics.count_objects(key.kind, &readiness, 1);
        let (was_ready, is_ready) = (all_true(&state.readiness), all_true(&readiness));
        metrics
            .count_not_ready(key, i64::from(is_ready == Some(false)) - i64::from(was_ready == Some(false)));
        state.readiness = readiness;

        // A new owner has no readiness of its own to compare with.
        let lapses = is_ready == Some(false) && was_ready.unwrap_or_else(|| self.is_ready(key));
        if lapses {
            tracing::warn!(parent = %self.subject(key), why = why_not_ready(plan), "an object is no longer ready");
        }
    }
}

fn why_not_ready<E>(plan: &Plan<E>) -> String {
    let statuses = plan.writes().filter_map(|write| match write {
        Write::Patch { part: Part::Status, patch, .. } => Some(conditions_in(patch)),
        _ => None,
    });
    let condition =
        statuses.flatten().find(|it| it.status != "True").map(|it| format!("{}: {}", it.r#type, it.message));
    let event = || plan.ensured_events.iter().find(|it| it.severity.is_some()).map(|it| it.message.clone());
    condition.or_else(event).or(plan.waiting.map(|what| format!("waiting for {what}"))).unwrap_or_default()
}
