//! Scaling from outside: the scale subresource of a parent, and an autoscaler of its StatefulSet.
//!
//! A HorizontalPodAutoscaler cannot target what has no namespace. So it targets the StatefulSet, and the parent follows.

use serde_json::json;
use tailspan_children::naming::child_metadata;
use tailspan_proto::{Kind, Kinded};
use tailspan_resources::{MAX_REPLICAS, ScaleStatus};

use super::children::replica_count;
use super::{Context, Workload};
use crate::model::{PROVIDED_REPLICAS, Plan};

pub fn status(cx: &Context, devices: usize) -> Option<ScaleStatus> {
    let labels = child_metadata("", cx.parent).labels.into_iter().flatten();
    let selector = Vec::from_iter(labels.map(|(key, value)| format!("{key}={value}"))).join(",");
    Some(ScaleStatus { replicas: devices.try_into().ok()?, selector })
}

/// Gives the parent the count that somebody else gave its StatefulSet. Returns whether there was one to give.
pub fn follow<P: Kinded>(workload: &Workload, parent: &P, plan: &mut Plan) -> bool {
    let (live, noted) = (replica_count(&workload.live), workload.annotation(PROVIDED_REPLICAS));
    let was_scaled = workload.is_scalable
        && workload.is_autoscaled
        && noted.is_some_and(|noted| noted != live.to_string())
        && live != workload.replicas
        // A restored proxy is stopped with 0.
        && (1..=MAX_REPLICAS).contains(&live);
    if was_scaled {
        workload.cx.confirm_child(Kind::StatefulSet, &workload.name, plan);
        plan.patch(parent, json!({"spec": {"replicas": live}}));
    }
    was_scaled
}

/// The value of [`PROVIDED_REPLICAS`] for a StatefulSet that is to have `replicas` Pods.
pub fn note(workload: &Workload, replicas: u32) -> Option<String> {
    let is_new = |ordinal: &u32| workload.cx.children.replica(&workload.name, *ordinal).config.is_none();
    let provided = (workload.provided_replicas()..replicas).find(is_new).unwrap_or(replicas);
    // It outlasts the annotation that asked for it while Secrets are missing, which would else count as lost.
    ((workload.is_scalable && workload.is_autoscaled) || provided < replicas).then(|| provided.to_string())
}
