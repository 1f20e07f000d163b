//! A new image reaches standalone proxies a few at a time, and stops at those that do not come back.
//!
//! The queue is kept in annotations of the StatefulSets, so it holds across restarts and replicas. A group needs
//! none of this: its own StatefulSet replaces one Pod at a time.

use std::time::Duration;

use serde_json::{Value, json};
use tailspan_proto::{Kinded, StatefulSet};
use tailspan_reconcile::{Event, Scope};

use super::{Proxy, Replica, provision::REVISION};

/// The image that this proxy waits its turn for.
const AWAITS: &str = "tailspan.io/awaits-image";
/// The image that this proxy has been given, until it works with it.
const TRIES: &str = "tailspan.io/tries-image";

const IMAGE_FIELDS: [&str; 2] = ["image", "imagePullPolicy"];

const AT_ONCE: usize = 3;
/// For the others to join the queue, or each would find itself at the head.
const QUEUEING: Duration = Duration::from_secs(5);
/// A proxy reports its Pod before it logs in, and exits if it has not within a minute. So it has to outlast that.
const PROOF: Duration = Duration::from_secs(75);
const STALL: Duration = Duration::from_secs(300);

impl Proxy<'_> {
    /// The StatefulSet as it may be for now.
    pub(super) fn paced(&self, scope: &Scope, mut wanted: Value, notices: &mut Vec<Event>) -> Value {
        let Some(live) = self.children.set(&self.name).filter(|_| !self.is_group()) else { return wanted };
        let template = &wanted["spec"]["template"];
        let image = image_of(template).to_owned();
        let works = self.replicas > 0 && self.replicas().all(|replica| works(live, replica));
        let (mut awaits, mut tries) = (false, false);
        // A proxy that does not work has nothing to lose, and this may be the image that mends it.
        if works && self.differs_only_by_image(template) {
            tries = mark(live, AWAITS) == image && has_turn(scope, live, &image, notices);
            awaits = !tries;
        } else if mark(live, TRIES) == image && self.replicas > 0 {
            let restarts: Vec<_> =
                self.replicas().map(|replica| replica.pod.map(|pod| pod.restarts)).collect();
            tries = !(works && scope.waited(&format!("working after {restarts:?} restarts"), PROOF));
        }
        if awaits {
            wanted["spec"]["template"] = self.live["template"].clone();
        }
        for (annotation, holds) in [(AWAITS, awaits), (TRIES, tries)] {
            wanted["metadata"]["annotations"][annotation] = json!(holds.then_some(&image));
        }
        wanted
    }

    fn differs_only_by_image(&self, wanted: &Value) -> bool {
        let with_new = |main_fields: &[&str]| {
            let mut probe = self.live["template"].clone();
            for (pointer, fields) in
                [("/spec/containers/0", main_fields), ("/spec/initContainers/0", &IMAGE_FIELDS)]
            {
                let (Some(Value::Object(container)), Some(new)) =
                    (probe.pointer_mut(pointer), wanted.pointer(pointer))
                else {
                    continue;
                };
                for field in fields {
                    container.remove(*field);
                    container.extend(new.get(field).map(|value| (field.to_string(), value.clone())));
                }
            }
            probe
        };
        // A pull policy that we chose goes with the tag, and one from the Tailscale operator does not.
        let mut probes = [&IMAGE_FIELDS[..], &IMAGE_FIELDS[..1]].into_iter().map(with_new);
        image_of(&self.live["template"]) != image_of(wanted)
            && probes.any(|it| self.template(self.replicas, &it) == it)
    }
}

fn image_of(template: &Value) -> &str {
    template["spec"]["containers"][0]["image"].as_str().unwrap_or_default()
}

fn mark<'a>(set: &'a StatefulSet, annotation: &str) -> &'a str {
    set.meta().annotations.get(annotation).map_or("", String::as_str)
}

fn works(set: &StatefulSet, replica: Replica) -> bool {
    let is_current = |pod: &tailspan_proto::Pod| pod.meta().labels.get(REVISION) == Some(&set.revision);
    replica.running().is_some()
        && replica.pod.is_some_and(|pod| pod.ready && !pod.meta().deleting && is_current(pod))
}

/// The queue is in order of name.
fn has_turn(scope: &Scope, set: &StatefulSet, image: &str, notices: &mut Vec<Event>) -> bool {
    if !scope.waited("queueing for an image", QUEUEING) {
        return false;
    }
    let all = scope.watching(|old: &StatefulSet, new| old.meta().annotations != new.meta().annotations).all();
    let trying = all.iter().filter(|other| mark(other, TRIES) == image);
    let earlier =
        all.iter().filter(|other| mark(other, AWAITS) == image && other.meta().name < set.meta().name);
    let ahead: Vec<_> = trying.chain(earlier).map(|other| other.meta().name.as_str()).take(AT_ONCE).collect();
    let names = ahead.join(", ");
    if ahead.len() == AT_ONCE && scope.waited(&format!("behind {names}"), STALL) {
        let message =
            format!("image {image} is held back until one of the StatefulSets {names} works with it");
        notices.push(Event::warning(set, "ImageRolloutStopped", message));
    }
    ahead.len() < AT_ONCE
}
