//! Who holds the fields of an egress Service's spec.
//!
//! Helm 4 applies server-side and without force, so it refuses an upgrade whose placeholder differs from a value
//! that another manager holds. A field that nobody holds is no conflict.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ManagedFieldsEntry;

/// What Tailspan writes to a user's spec.
const WRITTEN: [&str; 3] = ["f:externalName", "f:type", "f:selector"];

fn manager(entry: &ManagedFieldsEntry) -> &str {
    entry.manager.as_deref().unwrap_or_default()
}

pub fn is_applied_by_helm(entries: &[ManagedFieldsEntry]) -> bool {
    entries.iter().any(|entry| manager(entry).contains("helm") && entry.operation.as_deref() == Some("Apply"))
}

/// `entries` without our hold on the spec, as JSON. `None` if we have none, or Helm does not apply the object.
pub fn released(entries: &[ManagedFieldsEntry]) -> Option<String> {
    if !is_applied_by_helm(entries) {
        return None;
    }
    let mut rest = entries.to_vec();
    // Tailscale's operator wrote the same fields, under the name of its binary.
    for entry in rest.iter_mut().filter(|e| manager(e).starts_with("tailspan") || manager(e) == "operator") {
        let Some(fields) = entry.fields_v1.as_mut().and_then(|fields| fields.0.as_object_mut()) else {
            continue;
        };
        let Some(spec) = fields.get_mut("f:spec").and_then(|spec| spec.as_object_mut()) else { continue };
        spec.retain(|field, _| !WRITTEN.contains(&field.as_str()));
        if spec.is_empty() {
            fields.remove("f:spec");
        }
    }
    serde_json::to_string(&rest).ok().filter(|_| rest != entries)
}
