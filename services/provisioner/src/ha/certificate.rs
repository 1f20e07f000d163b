//! The Secret in which a group's proxies share a certificate, and their right to it. The first proxy fills it.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use tailspan_children::naming::{child_metadata_json, label_value};
use tailspan_proto::{Certificate, Claim, Kinded, Parent, Role, RoleBinding};
use tailspan_reconcile::{
    Scope,
    manifest::{Manifest, metadata_patch_json},
};
use tailspan_resources::names;

use crate::Plan;

const LONGEST_TIMER: Duration = Duration::from_secs(24 * 60 * 60);

/// Whether there is a certificate that clients accept.
pub fn is_issued(scope: &Scope, claim: &Claim) -> bool {
    scope.child::<Certificate>(&claim.domain).is_some_and(|certificate| certificate.issued)
        && expired_at(scope, claim).is_none()
}

/// When the certificate expired, if it has.
pub fn expired_at(scope: &Scope, claim: &Claim) -> Option<Timestamp> {
    let end = scope.child::<Certificate>(&claim.domain).map(|it| it.not_after).filter(|end| *end != 0)?;
    let Ok(left) = u64::try_from(end.saturating_sub(scope.wall_clock().as_second())) else {
        return Timestamp::from_second(end).ok();
    };
    // Nothing in the cluster changes when a certificate expires, so a timer has to wake the key.
    scope.waited(&format!("expiry in {left} s"), Duration::from_secs(left + 1).min(LONGEST_TIMER));
    None
}

pub fn ensure(scope: &Scope, parent: &Parent, claim: &Claim, plan: &mut Plan) {
    let domain = &claim.domain;
    let labels = json!({names::MANAGED: "true", names::PROXY_GROUP: claim.proxy_group, names::DOMAIN: label_value(domain)});
    let mut metadata = child_metadata_json(domain, parent);
    for (key, value) in labels.as_object().into_iter().flatten() {
        metadata["labels"][key] = value.clone();
    }
    metadata["labels"][names::SECRET_TYPE] = json!("certs");
    match scope.child::<Certificate>(domain) {
        Some(live) => {
            if let Some(metadata) = metadata_patch_json(live.meta(), &metadata) {
                plan.patch(live, json!({"metadata": metadata}));
            }
        }
        None => plan.create_json::<Certificate>(
            scope,
            json!({"metadata": metadata, "type": "kubernetes.io/tls", "data": {"tls.crt": "", "tls.key": ""}}),
        ),
    }

    let metadata = json!({"name": domain, "labels": labels});
    let verbs = ["get", "list", "patch", "update"];
    let rule =
        json!({"apiGroups": [""], "resources": ["secrets"], "resourceNames": [domain], "verbs": verbs});
    plan.ensure_json::<Role>(scope, json!({"metadata": metadata, "rules": [rule]}));
    let subjects = accounts(scope, claim);
    if !subjects.is_empty() {
        let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": domain});
        plan.ensure_json::<RoleBinding>(
            scope,
            json!({"metadata": metadata, "roleRef": role, "subjects": subjects}),
        );
    }
}

/// Those as which the serving groups' Pods run.
fn accounts(scope: &Scope, claim: &Claim) -> Vec<Value> {
    let bindings = claim.groups().filter_map(|group| scope.child::<RoleBinding>(group));
    bindings.flat_map(|binding| binding.body()["subjects"].as_array().cloned().unwrap_or_default()).collect()
}

/// Returns whether nothing is left.
pub fn remove(scope: &Scope, domain: &str, plan: &mut Plan) -> bool {
    let steps_before = plan.steps.len();
    scope.child::<RoleBinding>(domain).into_iter().for_each(|binding| plan.delete(binding));
    scope.child::<Role>(domain).into_iter().for_each(|role| plan.delete(role));
    scope.child::<Certificate>(domain).into_iter().for_each(|secret| plan.delete(secret));
    plan.steps.len() == steps_before
}
