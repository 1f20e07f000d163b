//! How many devices an object has, how long they last, and who has the names that they ask for.

use tailspan_formats::predecessors::{self, predecessors};
use tailspan_proto::{ConfigMap, Connector, Kind, Kinded, ObjectKey, ProxySecret, StatefulSet};
use tailspan_provisioner::Choice;
use tailspan_resources::names;

use super::Explainer;
use super::step::{State, Step};
use crate::kept::{Kept, kept};
use crate::output::{count, listed};
use crate::tailnets;

impl Explainer<'_> {
    /// `None` for a device that is deleted with its parent, and no sooner.
    pub(super) fn lifetime(&self, key: &ObjectKey) -> Option<Step> {
        let options = self.view.object(key)?.options()?;
        let Choice { is_on, source } = Choice::ephemeral(&self.settings, Some(options), self.class_of(key));
        let has_joined_so = || {
            self.children::<ProxySecret>(key).any(|it| it.meta().annotations.contains_key(names::EPHEMERAL))
        };
        let detail = match (options.keep_device, is_on) {
            (true, _) => format!(
                "kept when the object is deleted or scaled down, by its annotation {}",
                names::KEEP_DEVICE
            ),
            (_, true) => format!(
                "ephemeral, {}",
                self.origin(key, source, [names::EPHEMERAL, "proxyConfig.ephemeral"])
            ),
            _ if has_joined_so() => "ephemeral, as it was when it joined".to_owned(),
            _ => return None,
        };
        Some(Step::done("device lifetime", detail))
    }

    fn kept_states(&self, key: &ObjectKey, why: Kept) -> Vec<&ProxySecret> {
        self.children(key).filter(|state| kept(self.view, state) == Some(why)).collect()
    }

    /// The devices that wait for this object to come back, whether or not it exists.
    pub(super) fn kept_devices(&self, key: &ObjectKey) -> Option<Step> {
        let kept = self.kept_states(key, Kept::ForItsParent);
        let secrets = Vec::from_iter(kept.iter().map(|state| state.meta().name.as_str())).join(" ");
        let name = |state: &&ProxySecret| {
            if state.device_fqdn.is_empty() { &state.profile_node_id } else { &state.device_fqdn }.clone()
        };
        let detail = format!(
            "{} will be taken up when {key} asks for a proxy again",
            listed(&Vec::from_iter(kept.iter().map(name)))
        );
        let fix = format!(
            "to give that up: kubectl -n {} annotate secret {secrets} {}=false --overwrite",
            self.cluster.namespace,
            names::KEEP_DEVICE
        );
        (!kept.is_empty()).then(|| Step::new("kept device", State::Warning, detail, fix))
    }

    /// `None` for what `kubectl scale` cannot give a second replica.
    pub(super) fn scale(&self, key: &ObjectKey) -> Option<Step> {
        let (object, set) = (self.view.object(key)?, self.children::<StatefulSet>(key).next()?);
        let is_scalable = match self.get::<Connector>(key) {
            Some(_) => object.options()?.hostname.is_empty(),
            None => key.kind == Kind::ProxyGroup && !self.stands_in_for_the_operator(key),
        };
        let mut detail =
            format!("{}, {} ready", count(object.replicas()? as usize, "replica"), set.ready_replicas);
        if let resting @ 1.. = self.kept_states(key, Kept::ForItsReplica).len() {
            detail += &format!(", with {} for more", count(resting, "kept device"));
        }
        if object.options()?.autoscale {
            detail += &format!(
                ", following an autoscaler of StatefulSet {}/{}",
                self.cluster.namespace,
                set.meta().name
            );
        }
        is_scalable.then(|| Step::done("scale", detail))
    }

    /// A new proxy gets no key while the holder of its name may be about to go.
    pub(super) fn wait_for_a_name(&self, key: &ObjectKey) -> Option<Step> {
        // This spares the many objects that have their devices a second plan.
        let devices = self.children::<ProxySecret>(key).filter(|state| !state.device_id.is_empty()).count();
        (devices < self.replicas(key)).then_some(())?;
        let fix = "wait for at most five minutes, and see the holder with: tailspan devices";
        Some(Step::new("name", State::Waiting, self.plans.awaited_name(key, self.view)?, fix))
    }

    /// Who has a name that a running proxy will take once it is free.
    pub(super) fn holders_of_names(&self, key: &ObjectKey) -> Vec<Step> {
        let status = names::tailnet_status_name(tailnets::of(self.view, key));
        let wanted = Vec::from_iter(
            self.children::<ProxySecret>(key).filter_map(|it| it.meta().annotations.get(names::AWAITS_NAME)),
        );
        let status =
            self.view.get::<ConfigMap>(&self.cluster.namespace, &status).filter(|_| !wanted.is_empty());
        let found = status.and_then(|it| predecessors(&it.data)).unwrap_or_default();
        let step = |device: &predecessors::Device| {
            let state = match device.state {
                predecessors::State::Dead => "has proved dead",
                predecessors::State::Undecided => "has not been offline for long enough",
                predecessors::State::Living => "is connected, or was not long ago",
            };
            let why =
                format!("{} is the name of device {}, whose installation {state}", device.name, device.id);
            Step::new("name", State::Warning, why, "see: tailspan devices")
        };
        found.devices.iter().filter(|device| wanted.contains(&&device.name)).map(step).collect()
    }
}
