//! The Secret in which a group's proxies share a certificate, and their right to it. The first proxy fills it.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::api::rbac::v1 as rbac;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use tailspan_children::naming::{child_metadata, insert, label_value, map};
use tailspan_proto::{Certificate, Claim, Parent, Role, RoleBinding};
use tailspan_reconcile::Scope;
use tailspan_reconcile::manifest::Manifest;
use tailspan_resources::names;

use crate::model::Plan;
use crate::workload::access::{role_ref, rule};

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
    let label = label_value(domain);
    let labels =
        [(names::MANAGED, "true"), (names::PROXY_GROUP, &claim.proxy_group), (names::DOMAIN, &label)];
    let mut metadata = child_metadata(domain, parent);
    insert(&mut metadata.labels, labels);
    insert(&mut metadata.labels, [(names::SECRET_TYPE, "certs")]);
    if let Some(live) = scope.child::<Certificate>(domain) {
        plan.ensure_metadata(live, &metadata);
    } else {
        let data = Some(["tls.crt", "tls.key"].map(|file| (file.to_owned(), ByteString::default())).into());
        plan.create::<Certificate>(
            scope,
            Secret { metadata, data, type_: Some("kubernetes.io/tls".into()), ..Default::default() },
        );
    }

    let metadata = ObjectMeta { name: Some(domain.clone()), labels: Some(map(labels)), ..Default::default() };
    let rule = rule("secrets", Some(vec![domain.clone()]), &["get", "list", "patch", "update"]);
    plan.ensure::<Role>(scope, rbac::Role { metadata: metadata.clone(), rules: Some(vec![rule]) });
    // The accounts are those as which the serving groups' Pods run.
    let bindings = claim.groups().filter_map(|group| scope.child::<RoleBinding>(group));
    let subjects: Vec<_> = bindings.filter_map(|binding| binding.typed().subjects).flatten().collect();
    if !subjects.is_empty() {
        plan.ensure::<RoleBinding>(
            scope,
            rbac::RoleBinding { metadata, role_ref: role_ref(domain), subjects: Some(subjects) },
        );
    }
}

/// Returns whether nothing is left.
pub fn remove(scope: &Scope, domain: &str, plan: &mut Plan) -> bool {
    let steps_before = plan.steps.len();
    scope.child::<RoleBinding>(domain).into_iter().for_each(|binding| plan.delete(binding));
    scope.child::<Role>(domain).into_iter().for_each(|role| plan.delete(role));
    scope.child::<Certificate>(domain).into_iter().for_each(|secret| plan.delete(secret));
    plan.steps.len() == steps_before
}
