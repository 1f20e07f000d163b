//! The way back for Recorders, whose children the Tailscale operator labels and owns in another way.

use serde_json::{Value, json};
use tailspan_resources::names;

use super::procedure::{Kind, Listing, Object};
use super::versions;

pub fn is_pod(pod: &Object) -> bool {
    names::RECORDER_LABELS.iter().all(|(key, value)| pod.label(key) == *value)
}

/// The `metadata` that makes a Recorder's child the operator's again. `None` for any other child.
///
/// The operator deletes a Recorder's children only through their owner, and refuses a named ServiceAccount whose
/// owner reference differs from its own in any field.
pub fn former_metadata(listing: &Listing, child: &Object) -> Option<Value> {
    (child.label(names::PARENT_TYPE) == "recorder").then_some(())?;
    let recorder = listing.get(Kind::Recorder, child.label(names::PARENT_NAME))?;
    let owner = json!({
        "apiVersion": recorder.kind.api_version,
        "kind": recorder.kind.name,
        "name": recorder.name(),
        "uid": recorder.text("/metadata/uid"),
        "controller": true,
        "blockOwnerDeletion": true,
    });
    let ours = [names::MANAGED, names::PARENT_TYPE, names::PARENT_NAME, names::SECRET_TYPE];
    let labels: Value = ours.into_iter().map(|key| (key, Value::Null)).collect();
    Some(json!({"labels": labels, "ownerReferences": [owner]}))
}

/// A Recorder that names no image gets the one of the operator's own version.
pub fn restarts(listing: &Listing, operator: Option<&Object>) -> impl Iterator<Item = String> {
    let version = operator.and_then(|operator| versions::version(operator.image()));
    listing.all(Kind::Recorder).filter_map(move |recorder| {
        recorder.text("/spec/statefulSet/pod/container/image").is_empty().then_some(())?;
        let image = listing.get(Kind::StatefulSet, recorder.name())?.image();
        let verb = match version {
            Some(version) if versions::version(image) == Some(version) => return None,
            Some(_) => "will",
            None => "may",
        };
        let loss = if recorder.json["spec"]["storage"]["s3"].is_null() { " and lose its recordings" } else { "" };
        Some(format!(
            "{recorder} {verb} restart{loss}, as the operator gives it the image of its own version. To prevent \
             that, set its spec.statefulSet.pod.container.image to {image} first."
        ))
    })
}
