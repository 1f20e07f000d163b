//! ProxyGroupPolicies, and the admission objects that enforce them.
//!
//! The Tailscale operator leaves those objects without labels, so they are known by their names and their shape.

use kube::ResourceExt;
use kube::core::DynamicObject;
use tailspan_proto::{AdmissionBinding, AdmissionPolicy, Problem, ProxyGroupPolicy};
use tailspan_resources::{ProxyGroupPolicySpec, names};

use crate::common::{Result, body_json, child_meta, conditions, meta};
use crate::spec;

/// The names go into an expression, whose cost the API server limits.
const MAX_GROUPS: usize = 200;

pub fn group_policy(object: &DynamicObject) -> Result<ProxyGroupPolicy> {
    let (spec, unknown_fields) = spec::decode::<ProxyGroupPolicySpec>(object)?;
    let mut errors = Vec::new();
    let mut valid = |field: &str, listed: Vec<String>| {
        if listed.len() > MAX_GROUPS {
            errors.push(Problem::new(field, format!("only the first {MAX_GROUPS} groups count; list fewer")));
        }
        let mut kept = Vec::new();
        for (index, name) in listed.into_iter().enumerate().take(MAX_GROUPS) {
            match spec::no_object_name(&format!("{field}[{index}]"), &name) {
                Some(problem) => errors.push(problem),
                None => kept.push(name),
            }
        }
        kept
    };
    let (ingress, egress) = (valid("spec.ingress", spec.ingress), valid("spec.egress", spec.egress));
    let (meta, conditions) = (Some(meta(object)), conditions(object));
    Ok(ProxyGroupPolicy { meta, ingress, egress, errors, unknown_fields, conditions })
}

pub fn policy(object: &DynamicObject) -> Option<AdmissionPolicy> {
    let first = object.data["spec"]["validations"][0]["expression"].as_str().unwrap_or_default();
    is_ours(object, |_| first.contains(names::PROXY_GROUP))
        .then(|| AdmissionPolicy { meta: Some(child_meta(object)), body_json: body_json(object) })
}

pub fn binding(object: &DynamicObject) -> Option<AdmissionBinding> {
    let spec = &object.data["spec"];
    let selected = &spec["matchResources"]["namespaceSelector"]["matchLabels"]["kubernetes.io/metadata.name"];
    is_ours(object, |namespace| spec["policyName"] == object.name_any() && selected == namespace)
        .then(|| AdmissionBinding { meta: Some(child_meta(object)), body_json: body_json(object) })
}

fn is_ours(object: &DynamicObject, has_the_shape: impl Fn(&str) -> bool) -> bool {
    let is_marked = object.annotations().contains_key(names::ENFORCES);
    names::policed_namespace(&object.name_any())
        .is_some_and(|namespace| is_marked || has_the_shape(namespace))
}
