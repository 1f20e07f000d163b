//! What a controller intends for one key.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tailspan_proto::{Kinded, Object, ObjectKey};

use super::not_ready::NotReady;
use super::scope::Scope;
use super::step::{Event, Part, Ref, Step, Write};

/// Steps run in order, and the first failure stops them. A second write to one object builds on the first.
#[derive(Debug)]
pub struct Plan<E> {
    pub steps: Vec<Step<E>>,
    /// Events that hold for as long as the plan lists them. Each is recorded once, not once per run.
    pub ensured_events: Vec<Event>,
    /// What must happen elsewhere before the key is done. The trace stays open until then.
    pub waiting: Option<&'static str>,
    /// For a batch: the keys for which it writes. It joins their traces.
    pub serves: Vec<ObjectKey>,
    /// Condition types and statuses, for metrics. All `True` means ready.
    pub readiness: Vec<(String, String)>,
    deferred: Vec<Step<E>>,
}

impl<E> Default for Plan<E> {
    fn default() -> Self {
        Self {
            steps: Vec::new(),
            ensured_events: Vec::new(),
            waiting: None,
            serves: Vec::new(),
            readiness: Vec::new(),
            deferred: Vec::new(),
        }
    }
}

impl<E> Plan<E> {
    pub fn is_quiet(&self) -> bool {
        self.step_count() == 0
    }

    /// Deferred steps count too.
    pub fn step_count(&self) -> usize {
        self.steps.len() + self.deferred.len()
    }

    pub fn write(&mut self, write: Write) {
        self.steps.push(Step::Write(write));
    }

    pub fn writes(&self) -> impl Iterator<Item = &Write> {
        self.steps.iter().filter_map(|step| if let Step::Write(write) = step { Some(write) } else { None })
    }

    /// Goes on only if the cluster agrees with the view about this object, or about its absence.
    /// All confirmations come before the first write, wherever the plan asks for them.
    pub fn confirm(&mut self, scope: &Scope, key: &ObjectKey) {
        let seen = scope.untracked().object(key).map(|object| Box::new(Object::clone(object)));
        let target =
            seen.as_ref().map_or_else(|| Ref::unseen(key.clone()), |o| Ref::new(key.clone(), o.meta()));
        self.steps.push(Step::Confirm { target, seen });
    }

    /// A JSON merge patch: `null` removes a key, and a list is replaced whole.
    pub fn patch<T: Kinded>(&mut self, object: &T, patch: Value) {
        self.write(Write::patch(Ref::to(object), patch));
    }

    /// A merge patch of what is under `status`.
    pub fn patch_status<T: Kinded>(&mut self, object: &T, status: Value) {
        let patch = json!({ "status": status });
        self.write(Write::Patch { target: Ref::to(object), part: Part::Status, patch });
    }

    /// Does nothing for an object that is terminating already.
    pub fn delete<T: Kinded>(&mut self, object: &T) {
        self.push_delete(object, false);
    }

    /// The object stays, terminating, until its dependents are gone.
    pub fn delete_in_foreground<T: Kinded>(&mut self, object: &T) {
        self.push_delete(object, true);
    }

    fn push_delete<T: Kinded>(&mut self, object: &T, foreground: bool) {
        if !object.meta().deleting {
            self.write(Write::Delete { target: Ref::to(object), foreground });
        }
    }

    /// Adds or removes a finalizer, if that changes anything. A terminating object can gain none.
    pub fn set_finalizer<T: Kinded>(&mut self, object: &T, finalizer: &str, wanted: bool) {
        let (meta, this) = (object.meta(), Ref::to(object));
        // A patch replaces the whole list, so it starts from what earlier steps leave.
        let planned = self.writes().filter_map(|write| match write {
            Write::Patch { target, patch, .. } if *target == this => {
                patch["metadata"]["finalizers"].as_array()
            }
            _ => None,
        });
        let mut held =
            planned.last().cloned().unwrap_or_else(|| meta.finalizers.iter().map(|it| json!(it)).collect());
        if held.iter().any(|it| it == finalizer) == wanted || (wanted && meta.deleting) {
            return;
        }
        held.retain(|it| it != finalizer);
        held.extend(wanted.then(|| json!(finalizer)));
        self.patch(object, json!({ "metadata": { "finalizers": held } }));
    }

    /// Sets an annotation on a Pod, unless it has it, so that the kubelet refreshes its mounted files now.
    pub fn refresh_pod_volumes(&mut self, pod: &tailspan_proto::Pod, annotation: &str, value: &str) {
        if pod.meta().annotations.get(annotation).is_none_or(|held| held != value) {
            self.trigger(pod, json!({ "metadata": { "annotations": { annotation: value } } }));
        }
    }

    /// For a readiness gate, or another condition of a Pod that is ours.
    pub fn set_pod_condition(&mut self, scope: &Scope, pod: &tailspan_proto::Pod, kind: &str, holds: bool) {
        let status = if holds { "True" } else { "False" };
        let condition = json!({ "type": kind, "status": status, "lastTransitionTime": scope.timestamp() });
        let patch = json!({ "status": { "conditions": [condition] } });
        self.write(Write::Patch { target: Ref::to(pod), part: Part::PodStatus, patch });
    }

    /// A patch that only provokes somebody else, with a value that depends on timing.
    pub fn trigger<T: Kinded>(&mut self, object: &T, patch: Value) {
        // What follows from the patch belongs in the trace of whoever waits for it.
        self.steps.push(Step::Trigger(Write::patch(Ref::to(object), patch).untraced()));
    }

    /// Records an Event once the steps before it have happened. Ask only along with a change.
    pub fn event(&mut self, event: Event) {
        self.steps.push(Step::Event(event));
    }

    pub fn ensure_event(&mut self, event: Event) {
        self.ensured_events.push(event);
    }

    /// Ensures a Warning about `object`, unless this is an ordinary wait.
    pub fn report_not_ready<T: Kinded>(&mut self, object: &T, cause: &NotReady) {
        if !cause.is_waiting() {
            self.ensure_event(Event::not_ready(object, cause));
        }
    }

    /// Ensures a Warning for each field of the spec that this release does not implement.
    pub fn report_unknown_fields<T: Kinded>(&mut self, object: &T) {
        for field in object.unknown_fields() {
            self.ensure_event(Event::warning(object, "UnknownField", field.to_string()));
        }
    }

    pub fn effect(&mut self, effect: E) {
        self.steps.push(Step::Effect(effect));
    }

    /// Holds back the steps that `plan` adds until [`Self::add_deferred`], or else the plan's end, so that
    /// their failure does not stop the steps that are planned meanwhile.
    pub fn defer(&mut self, plan: impl FnOnce(&mut Self)) {
        let immediate = std::mem::replace(&mut self.steps, std::mem::take(&mut self.deferred));
        plan(self);
        self.add_deferred();
        self.deferred = std::mem::replace(&mut self.steps, immediate);
    }

    pub fn add_deferred(&mut self) {
        self.steps.append(&mut self.deferred);
    }

    /// Names the wait's span with a phrase such as "the proxies' reports".
    pub fn wait_for(&mut self, what: &'static str) {
        self.waiting.get_or_insert(what);
    }

    /// States readiness for a kind that has no conditions.
    pub fn record_readiness(&mut self, condition: &str, holds: bool) {
        self.readiness.push((condition.to_owned(), if holds { "True" } else { "False" }.to_owned()));
    }

    /// Moves confirmations to the front, as one after our own write would take that write for staleness.
    /// Folds each patch into the one before it where both change the same part of the same object.
    pub(crate) fn tidy(&mut self) {
        self.add_deferred();
        let mut confirmed = BTreeSet::new();
        self.steps.retain(|step| step.confirmed().is_none_or(|key| confirmed.insert(key.clone())));
        self.steps.sort_by_key(|step| step.confirmed().is_none());
        self.steps.dedup_by(|later, earlier| match (later, earlier) {
            (
                Step::Write(Write::Patch { target, part, patch }),
                Step::Write(Write::Patch { target: first_target, part: first_part, patch: first }),
            ) if target == first_target && part == first_part => {
                combine(first, patch.take());
                true
            }
            _ => false,
        });
    }
}

/// Unlike applying a merge patch, this keeps the nulls.
pub(super) fn combine(first: &mut Value, later: Value) {
    match (first, later) {
        (Value::Object(first), Value::Object(later)) => {
            later
                .into_iter()
                .for_each(|(key, value)| combine(first.entry(key).or_insert(Value::Null), value));
        }
        (first, later) => *first = later,
    }
}

#[cfg(test)]
mod tests {
    use tailspan_proto::{Meta, Service};

    use super::*;

    #[test]
    fn deferred_steps_keep_their_order_and_follow_the_others() {
        let mut plan = Plan::default();
        plan.defer(|plan| plan.effect(3));
        plan.effect(1);
        plan.defer(|plan| {
            plan.defer(|plan| plan.effect(5));
            plan.effect(4);
            plan.wait_for("a removal");
        });
        plan.effect(2);
        plan.add_deferred();
        plan.defer(|plan| plan.effect(7));
        plan.effect(6);
        plan.tidy();
        assert_eq!(plan.steps, [1, 2, 3, 4, 5, 6, 7].map(Step::Effect));
        assert_eq!(plan.waiting, Some("a removal"));
    }

    #[test]
    fn changes_to_two_finalizers_both_apply() {
        let meta = Meta { finalizers: vec!["old".into(), "theirs".into()], ..Meta::default() };
        let (service, mut plan) = (Service { meta: Some(meta), ..Service::default() }, Plan::<()>::default());
        plan.set_finalizer(&service, "new", true);
        plan.set_finalizer(&service, "old", false);
        plan.tidy();
        let [Step::Write(Write::Patch { patch, .. })] = &plan.steps[..] else { panic!("{plan:?}") };
        assert_eq!(patch["metadata"]["finalizers"], json!(["theirs", "new"]));
    }
}
