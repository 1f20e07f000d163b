//! A new image reaches standalone proxies a few at a time, and stops at those that do not come back.
//!
//! The queue is kept in annotations of the StatefulSets, so it holds across restarts and replicas. A group needs
//! none of this: its own StatefulSet replaces one Pod at a time.

use std::time::Duration;

use serde_json::{Value, json};
use tailspan_proto::{Kinded, StatefulSet};
use tailspan_reconcile::{Event, Scope};

use super::replica::REVISION;
use super::{Replica, Workload, adoption, meaning};
use crate::model::Plan;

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

/// A patch for the StatefulSet that has `wanted` as its template, or the live one until its turn has come.
pub fn paced(workload: &Workload, scope: &Scope, wanted: Value, plan: &mut Plan) -> Value {
    let Some(live) = workload.cx.children.set(&workload.name).filter(|_| workload.is_standalone()) else {
        return json!({"spec": {"template": wanted}});
    };
    let image = meaning::image(&wanted);
    let works = workload.replicas > 0 && workload.replicas().all(|replica| works(live, replica));
    let (mut awaits, mut tries) = (false, false);
    // A proxy that does not work has nothing to lose, and this may be the image that mends it.
    if works && differs_only_by_image(workload, &wanted) {
        tries = mark(live, AWAITS) == image && has_turn(scope, live, image, plan);
        awaits = !tries;
    } else if mark(live, TRIES) == image && workload.replicas > 0 {
        let restarts: Vec<_> =
            workload.replicas().map(|replica| replica.pod.map(|pod| pod.restarts)).collect();
        tries = !(works && scope.waited(&format!("working after {restarts:?} restarts"), PROOF));
    }
    json!({
        "metadata": {"annotations": {AWAITS: awaits.then_some(image), TRIES: tries.then_some(image)}},
        "spec": {"template": if awaits { &workload.live["template"] } else { &wanted }},
    })
}

fn differs_only_by_image(workload: &Workload, wanted: &Value) -> bool {
    let with_new = |main_fields: &[&str]| {
        let mut probe = workload.live["template"].clone();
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
    meaning::image(&workload.live["template"]) != meaning::image(wanted)
        && probes.any(|it| adoption::template(workload, workload.replicas, &it) == it)
}

fn mark<'a>(set: &'a StatefulSet, annotation: &str) -> &'a str {
    set.meta().annotations.get(annotation).map_or("", String::as_str)
}

fn works(set: &StatefulSet, replica: Replica) -> bool {
    replica.running().is_some()
        && replica
            .live_pod()
            .is_some_and(|pod| pod.ready && pod.meta().labels.get(REVISION) == Some(&set.revision))
}

/// The queue is in order of name.
fn has_turn(scope: &Scope, set: &StatefulSet, image: &str, plan: &mut Plan) -> bool {
    if !scope.waited("queueing for an image", QUEUEING) {
        return false;
    }
    let place =
        |set: &StatefulSet| [&set.meta().name, mark(set, TRIES), mark(set, AWAITS)].map(str::to_owned);
    let places = scope.select(place).all();
    let trying = places.iter().filter(|[_, tries, _]| tries == image);
    let earlier = places.iter().filter(|[name, _, awaits]| awaits == image && *name < set.meta().name);
    let ahead: Vec<_> = trying.chain(earlier).map(|[name, ..]| name.as_str()).take(AT_ONCE).collect();
    let names = ahead.join(", ");
    if ahead.len() == AT_ONCE && scope.waited(&format!("behind {names}"), STALL) {
        let message =
            format!("image {image} is held back until one of the StatefulSets {names} works with it");
        plan.ensure_event(Event::warning(set, "ImageRolloutStopped", message));
    }
    ahead.len() < AT_ONCE
}
