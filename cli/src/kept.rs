//! The devices that have outlived their Pods, because their parent asked for that.

use tailspan_proto::{Kinded, Pod, ProxySecret, StatefulSet};
use tailspan_reconcile::{IndexKey, View};
use tailspan_resources::names;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kept {
    /// Its parent has gone, or asks for no proxy. The mark on its Secret decides whether it stays.
    ForItsParent,
    /// Its replica was scaled away. The parent's annotation decides.
    ForItsReplica,
}

/// What this state Secret waits for. One that is in use has the same mark.
pub fn kept(view: &View, state: &ProxySecret) -> Option<Kept> {
    let (meta, parent) = (state.meta(), state.meta().parent.as_ref()?);
    let is_at_rest = meta.annotations.get(names::KEEP_DEVICE).is_some_and(|mark| mark == "true")
        && !meta.annotations.contains_key(names::RETIRED)
        && view.get::<Pod>(&meta.namespace, &meta.name).is_none();
    is_at_rest.then_some(())?;
    match view.object(&parent.key()).filter(|it| it.meta().has_finalizer(names::FINALIZER)) {
        Some(served) => {
            let ordinal: u32 = meta.name.rsplit_once('-')?.1.parse().ok()?;
            (ordinal >= served.replicas()?).then_some(Kept::ForItsReplica)
        }
        None => view
            .by::<StatefulSet>(IndexKey::Parent(parent.clone()))
            .next()
            .is_none()
            .then_some(Kept::ForItsParent),
    }
}
