//! Compares a child that the owner has created with the one that this replica would have.
//!
//! Most of a child is repaired whenever it differs, and shows in the plan. This finds what is chosen once and then
//! kept, such as the tags of an auth key, by planning on a view from which the child is hidden.

use serde_json::{Value, json};
use tailspan_proto::{Object, ObjectKey};
use tailspan_resources::names;
use tailspan_stream::Mirror;

use super::fields::{self, Field};
use super::steps::{Action, actions};
use crate::planner::Planner;
use crate::work::{Compared, Difference};
use crate::{Controller, Write};

/// `created` has the key's new children in the order of their arrival. Its real plan must have nothing to do.
pub fn compare<C: Controller>(
    planner: &Planner<C>,
    mirror: &mut Mirror,
    key: &ObjectKey,
    created: &[ObjectKey],
    compared: &mut Compared,
) -> Vec<Difference> {
    let mut found = Vec::new();
    for (first, kind) in created.iter().map(|it| it.kind).enumerate() {
        if created[..first].iter().any(|earlier| earlier.kind == kind) {
            continue;
        }
        let mut creations = |hidden| {
            let mut planned =
                actions(&*planner.controller, mirror.without(hidden, |it| planner.suppose(key, it)));
            planned.retain(
                |it| matches!(&it.write, Some(Write::Create { target, .. }) if target.key.kind == kind),
            );
            Some(planned).filter(|planned| !planned.is_empty())
        };
        // What came later follows from these, unless one kind of the stream has overtaken another.
        for action in creations(&created[first..]).or_else(|| creations(created)).unwrap_or_default() {
            let Some(Write::Create { target, manifest }) = &action.write else { continue };
            let live = mirror.view().object(&target.key);
            compared.creations += 1;
            compared.tailnet_calls += usize::from(live.is_some_and(|it| is_recorded(&action, it, manifest)));
            let fields = live.map_or_else(
                || vec![Field::default()],
                |live| fields::patched(target.resource(), as_json(live), &comparable(live, manifest)),
            );
            // The API server has filled in what the manifest leaves out.
            let stated = fields.into_iter().filter(|[_, _, planned]| planned != fields::NONE);
            found.extend(stated.map(|field| action.difference(key, field)));
        }
    }
    found
}

fn annotations(manifest: &Value) -> impl Iterator<Item = (&String, &Value)> {
    manifest["metadata"]["annotations"]
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| !value.is_null())
}

/// Whether the child says what the owner asked of the tailnet. One from an earlier release may not.
fn is_recorded(action: &Action, live: &Object, manifest: &Value) -> bool {
    action.is_effect && annotations(manifest).all(|(name, _)| live.meta().annotations.contains_key(name))
}

fn as_json(live: &Object) -> Value {
    let body = live.body_json().and_then(|body| serde_json::from_str(body).ok());
    let mut object = body.unwrap_or_else(|| json!({}));
    json_patch::merge(&mut object, &json!({"metadata": {"annotations": live.meta().annotations}}));
    object
}

/// The part of a manifest that the view has too. An annotation that the child lacks may have served its purpose.
fn comparable(live: &Object, manifest: &Value) -> Value {
    let is_shared = |name: &String| live.meta().annotations.contains_key(name) && name != names::TAGGED_BY;
    let shared = annotations(manifest).filter(|(name, _)| is_shared(name));
    let shared: serde_json::Map<_, _> = shared.map(|(name, value)| (name.clone(), value.clone())).collect();
    let mut part = if live.body_json().is_some() { manifest.clone() } else { json!({}) };
    json_patch::merge(&mut part, &json!({"apiVersion": null, "kind": null, "metadata": null}));
    json_patch::merge(&mut part, &json!({"metadata": {"annotations": shared}}));
    part
}
