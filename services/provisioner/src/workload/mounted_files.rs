//! Tells a running proxy of a change to its files, and narrows those files.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use tailspan_formats::serve;
use tailspan_proto::{Kinded, ProxySecret};
use tailspan_reconcile::{Ref, Scope, Write};
use tailspan_resources::names;

use super::{Context, Replica};
use crate::model::{CHANGED, ConfigWrite, Effect, Plan, bytes};

/// A kubelet can miss a refresh, and most changes show in no report, so each change gets a few.
const REFRESHES: u32 = 3;
const REFRESH_INTERVAL: Duration = Duration::from_secs(2);
const CLOCK_SKEW_SECONDS: i64 = 5;

/// The patch that dates a change to a Secret or ConfigMap, by which [`refresh`] learns of it.
pub fn changed(scope: &Scope) -> Value {
    json!({"metadata": {"annotations": {CHANGED: scope.wall_clock()}}})
}

/// Has the kubelet refresh the files of a Pod that is older than the last change. An annotation counts the tries.
pub fn refresh(scope: &Scope, replica: Replica, shared_change: Option<&str>, plan: &mut Plan) {
    let changes = replica.annotation(CHANGED).into_iter().chain(shared_change);
    let Some((pod, changed)) = replica.live_pod().zip(changes.max_by_key(|at| at.parse::<Timestamp>().ok()))
    else {
        return;
    };
    if changed.parse::<Timestamp>().is_ok_and(|at| at.as_second() + CLOCK_SKEW_SECONDS < pod.meta().created) {
        return;
    }
    let held = pod.meta().annotations.get(names::CONFIG_REFRESH);
    let sent = held.and_then(|value| value.strip_prefix(changed)?.trim().parse().ok()).unwrap_or(0);
    let label = format!("refresh {} {changed} {sent}", replica.ordinal);
    if sent == 0 || (sent < REFRESHES && scope.waited(&label, REFRESH_INTERVAL)) {
        plan.refresh_pod_volumes(pod, names::CONFIG_REFRESH, &format!("{changed} {}", sent + 1));
    }
}

pub fn set_serve_config(cx: &Context, secret: &ProxySecret, config: &serve::Config, plan: &mut Plan) {
    let mut patch = changed(cx.scope);
    patch["data"] = json!({serve::FILE: bytes(&json!(config))});
    cx.confirm_parent(plan);
    plan.patch(secret, patch);
}

/// Edits each of a replica's config files, and keeps the auth key that they may hold. It needs no class, new key or
/// tailnet, so no other fault can hold it up.
pub fn edit(cx: &Context, replica: Replica, plan: &mut Plan, edit: impl Fn(&mut Value)) {
    let Some(secret) = replica.config else { return };
    let parsed = secret.config_files.iter().map(|(name, file)| (name, serde_json::from_str(&file.json)));
    let last: BTreeMap<String, Value> =
        parsed.filter_map(|(name, file)| Some((name.clone(), file.ok()?))).collect();
    let mut files = last.clone();
    files.values_mut().for_each(edit);
    if files == last {
        return;
    }
    let config = ConfigWrite { write: Write::patch(Ref::to(secret), changed(cx.scope)), files };
    cx.confirm_parent(plan);
    match replica.holds_a_key() {
        true => plan.effect(Effect::KeepKey(Box::new(config))),
        false => plan.write(config.with_key(None)),
    }
}
