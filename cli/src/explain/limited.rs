//! The chain for a user who may not list all that the plans need: what the object and its Events say.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Event;
use tailspan_proto::object::Value as Message;
use tailspan_proto::{Kind, ObjectKey};
use tailspan_resources::names;

use super::Explainer;
use super::step::{State, Step, settle};

/// The name of the step that says what the user may not list.
pub const ACCESS: &str = "access";

impl<'a> Explainer<'a> {
    pub(super) fn steps_from_status(&self, key: &ObjectKey) -> Vec<Step> {
        let unreadable = format!(
            "you may not list {}, so only the object's status and Events are shown",
            self.cluster.unreadable.join(", ")
        );
        let mut steps = vec![Step::new(ACCESS, State::Warning, unreadable, "")];
        steps.extend(self.invalid_ingress(key));
        steps.extend(self.lost_device(key));
        let failing = self.conditions(key).iter().filter(|condition| {
            let is_ours =
                key.kind != Kind::Service || names::SERVICE_CONDITIONS.contains(&condition.r#type.as_str());
            is_ours && condition.status != "True"
        });
        steps.extend(failing.map(|it| Step::failed(&it.r#type, &it.message, "see the object's Events")));
        steps.extend(self.warning_events(key));
        steps.push(self.status(key));
        settle(steps)
    }

    /// An Ingress has no condition to say so, and may still have its address.
    fn invalid_ingress(&self, key: &ObjectKey) -> Option<Step> {
        let Message::Ingress(ingress) = self.message(key)? else { return None };
        Some(Step::failed("manifest", &ingress.errors.first()?.to_string(), "correct the manifest"))
    }

    /// The latest of each reason. An Event outlives its cause, so each comes with its time.
    fn warning_events(&self, key: &ObjectKey) -> Vec<Step> {
        let warnings = self.events(key).filter(|event| event.type_.as_deref() == Some("Warning"));
        let mut warnings: Vec<_> = warnings.collect();
        warnings.sort_by_key(|event| event.last_timestamp.clone());
        let latest: BTreeMap<_, _> = warnings.into_iter().map(|event| (&event.reason, event)).collect();
        let step = |event: &Event| {
            let when = event.last_timestamp.as_ref().map_or_else(String::new, |it| format!(" at {}", it.0));
            Step::new("Event", State::Warning, format!("last seen{when}: {}", said(event)), "")
        };
        latest.into_values().map(step).collect()
    }

    /// Those that the services recorded about the object.
    pub(super) fn events(&self, key: &ObjectKey) -> impl Iterator<Item = &'a Event> + use<'a> {
        let uid = self.view.object(key).map(|object| object.meta().uid.clone());
        self.cluster.events.iter().filter(move |event| uid.is_some() && event.involved_object.uid == uid)
    }
}

/// An Event's message without the trace at its end.
pub fn said(event: &Event) -> &str {
    let message = event.message.as_deref().unwrap_or_default();
    message.rsplit_once(" (trace ").map_or(message, |(text, _)| text)
}
