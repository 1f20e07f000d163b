//! Which tailnet an object is on.

use tailspan_proto::{Kind, ObjectKey};
use tailspan_reconcile::View;
use tailspan_resources::Managed;

/// The Tailnet that an object names, or else that its ProxyGroup does. Empty for the default tailnet.
pub fn of<'v>(view: &'v View, key: &ObjectKey) -> &'v str {
    let Some(object) = view.object(key) else { return "" };
    match object.proxy_group() {
        Some(group) => {
            view.object(&ObjectKey::new(Kind::ProxyGroup, "", group)).map_or("", |it| it.tailnet())
        }
        None => object.tailnet(),
    }
}

/// The users' objects that are on a Tailnet, in order. Those without a namespace name it themselves.
pub fn objects_on<'v>(view: &'v View, tailnet: &str) -> Vec<&'v ObjectKey> {
    let is_on_it = |key: &&ObjectKey| Managed::of(key.kind).is_some() && of(view, key) == tailnet;
    let mut keys = Vec::from_iter(view.keys().filter(is_on_it));
    keys.sort();
    keys
}
