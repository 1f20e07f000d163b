//! The tags of the devices that serve an object.

use std::collections::BTreeSet;

use tailspan_proto::{Kinded, ObjectKey, Parent, ProxySecret};
use tailspan_resources::{OwningController, names};

use super::explainer::Explainer;
use crate::plans::Plans;

impl Explainer<'_> {
    /// Those that its devices were given where that is recorded, and else those that it asks for.
    pub fn tags(&self, key: &ObjectKey) -> Vec<String> {
        let Some(object) = self.view.object(key) else { return Vec::new() };
        if let Some(group) =
            object.proxy_group().filter(|_| Plans::controller(key, self.view) == OwningController::Egress)
        {
            return self.tags(&Parent::group(group).key());
        }
        let recorded =
            self.children::<ProxySecret>(key).filter_map(|it| it.meta().annotations.get(names::DEVICE_TAGS));
        let given: BTreeSet<_> = recorded.flat_map(|tags| tags.split(',')).map(str::to_owned).collect();
        let asked = object
            .options()
            .filter(|_| given.is_empty())
            .map(|options| self.settings.tags_for(&options.tags));
        asked.unwrap_or_else(|| given.into_iter().collect())
    }
}
