//! Asks the API server whether an account has been granted kinds of the stream.

use k8s_openapi::api::authentication::v1::UserInfo;
use k8s_openapi::api::authorization::v1::{ResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec};
use kube::api::PostParams;
use kube::{Api, Client};
use tailspan_proto::Kind;
use tonic::Status;

/// No such resource is served. It exists only in RBAC rules, where its names are the kinds.
const GROUP: &str = "tailspan.io";
const RESOURCE: &str = "streams";
const VERB: &str = "watch";

/// The outer error is a review that failed, and the inner one a refusal.
pub async fn check(client: &Client, user: &UserInfo, kinds: &[Kind]) -> kube::Result<Result<(), Status>> {
    let reviews = Api::all(client.clone());
    let mut missing = Vec::new();
    for &kind in kinds {
        let answer = reviews.create(&PostParams::default(), &review(user, kind)).await?;
        if !answer.status.is_some_and(|status| status.allowed) {
            missing.push(kind.name());
        }
    }
    Ok(if missing.is_empty() { Ok(()) } else { Err(refusal(user, &missing.join(", "))) })
}

/// It names no namespace, so that only a ClusterRoleBinding counts: the stream shows every namespace.
fn review(user: &UserInfo, kind: Kind) -> SubjectAccessReview {
    let UserInfo { username, uid, groups, extra } = user.clone();
    let resource_attributes = Some(ResourceAttributes {
        group: Some(GROUP.into()),
        resource: Some(RESOURCE.into()),
        verb: Some(VERB.into()),
        name: Some(kind.name().into()),
        ..Default::default()
    });
    let spec = SubjectAccessReviewSpec {
        user: username,
        uid,
        groups,
        extra,
        resource_attributes,
        ..Default::default()
    };
    SubjectAccessReview { spec, ..Default::default() }
}

fn refusal(user: &UserInfo, kinds: &str) -> Status {
    let user = user.username.as_deref().unwrap_or_default();
    Status::permission_denied(format!(
        "{user} may not subscribe to {kinds}; it needs a ClusterRoleBinding to a ClusterRole with the rule \
         {{apiGroups: [{GROUP}], resources: [{RESOURCE}], resourceNames: [{kinds}], verbs: [{VERB}]}}"
    ))
}
