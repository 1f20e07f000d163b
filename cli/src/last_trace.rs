//! The last trace that touched each parent, as its children's annotations and its Events tell.

use std::collections::HashMap;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Event;
use kube::ResourceExt;
use kube::api::DynamicObject;
use tailspan_proto::{Kind, ObjectKey};
use tailspan_resources::{Resource, names};

/// The API server keeps whole seconds, so the resource version breaks ties.
type When = (Option<Timestamp>, u128);

#[derive(Default)]
pub struct Traces(HashMap<ObjectKey, (When, String)>);

impl Traces {
    pub fn last(&self, parent: &ObjectKey) -> Option<String> {
        self.0.get(parent).map(|(_, id)| id.clone())
    }

    pub fn note_child(&mut self, parent: ObjectKey, child: &DynamicObject) {
        let ours = child
            .managed_fields()
            .iter()
            .filter(|entry| entry.manager.as_ref().is_some_and(|manager| manager.starts_with("tailspan-")));
        let written = ours.filter_map(|entry| Some(entry.time.as_ref()?.0)).max();
        self.note(parent, written, child);
    }

    /// It has no parent, and names the ProxyGroupPolicies that it enforces.
    pub fn note_admission_policy(&mut self, policy: &DynamicObject) {
        let name = policy.name_any();
        if let Some((namespace, enforced)) =
            names::policed_namespace(&name).zip(policy.annotations().get(names::ENFORCES))
        {
            for name in enforced.split(',') {
                self.note_child(ObjectKey::new(Kind::ProxyGroupPolicy, namespace, name), policy);
            }
        }
    }

    pub fn note_event(&mut self, event: &Event) {
        let about = &event.involved_object;
        let [api_version, kind, namespace, name] =
            [&about.api_version, &about.kind, &about.namespace, &about.name]
                .map(|f| f.as_deref().unwrap_or_default());
        if let Some(kind) =
            Resource::from_type(api_version, kind).and_then(|resource| resource.kinds().first())
        {
            self.note(
                ObjectKey::new(*kind, namespace, name),
                event.last_timestamp.as_ref().map(|time| time.0),
                event,
            );
        }
    }

    fn note(&mut self, parent: ObjectKey, written: Option<Timestamp>, object: &impl ResourceExt) {
        let Some(id) = object.annotations().get(names::TRACEPARENT).and_then(|text| text.split('-').nth(1))
        else {
            return;
        };
        let when = (written, object.resource_version().and_then(|version| version.parse().ok()).unwrap_or(0));
        if self.0.get(&parent).is_none_or(|(latest, _)| *latest < when) {
            self.0.insert(parent, (when, id.to_owned()));
        }
    }
}
