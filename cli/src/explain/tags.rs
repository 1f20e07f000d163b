//! The tags of the devices that serve an object.

use std::collections::BTreeSet;

use tailspan_proto::{Kind, Kinded, ObjectKey, Parent, ProxyGroup, ProxySecret};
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
        let asked = self.own_tags(key).filter(|_| given.is_empty()).map(|own| self.settings.tags_for(&own));
        asked.unwrap_or_else(|| given.into_iter().collect())
    }

    /// Those that it asks for, and none if the installation's default applies. `None` for a kind without devices.
    pub fn own_tags(&self, key: &ObjectKey) -> Option<Vec<String>> {
        let tags = &self.view.object(key)?.options()?.tags;
        Some(match self.get::<ProxyGroup>(key) {
            Some(group) if self.stands_in_for_the_operator(key) => group.operator_tags.clone(),
            _ if key.kind == Kind::Recorder && tags.is_empty() => {
                vec![tailspan_provisioner::Args::DEFAULT_TAGS.to_owned()]
            }
            _ => tags.clone(),
        })
    }
}
