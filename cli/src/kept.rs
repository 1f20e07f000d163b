//! The devices that have outlived their parent's proxy, because the parent asked for that.

use tailspan_proto::{Kinded, Pod, ProxySecret, StatefulSet};
use tailspan_reconcile::{IndexKey, View};
use tailspan_resources::names;

/// Whether this state Secret only waits for a parent to take it up. While the parent is served, it has the same mark.
pub fn is_kept(view: &View, state: &ProxySecret) -> bool {
    let meta = state.meta();
    let Some(parent) = &meta.parent else { return false };
    meta.annotations.get(names::KEEP_DEVICE).is_some_and(|mark| mark == "true")
        && !meta.annotations.contains_key(names::RETIRED)
        && view.object(&parent.key()).is_none_or(|it| !it.meta().has_finalizer(names::FINALIZER))
        && view.by::<StatefulSet>(IndexKey::Parent(parent.clone())).next().is_none()
        && view.get::<Pod>(&meta.namespace, &meta.name).is_none()
}
