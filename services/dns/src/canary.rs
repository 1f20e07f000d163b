//! The canary nameserver: one more Pod behind the nameserver's Service, which runs the image of a dns canary.
//!
//! Only one track wants it, so its writes are triggers, which no comparison of the tracks counts.

use tailspan_proto::Deployment;
use tailspan_reconcile::{Event, NoEffect, Plan, Scope, Step};
use tailspan_resources::names::NAMESERVER_CANARY;

use crate::manifests::{self, Settings};
use crate::{config, pods};

pub fn plan(scope: &Scope, settings: &Settings) -> Plan<NoEffect> {
    let (mut plan, live) = (Plan::default(), scope.child::<Deployment>(NAMESERVER_CANARY));
    let asked = config::deployed(scope).map(|config| (config, config::spec(config)));
    // Beside another program, or where none should answer, a Pod of ours would change what clients get.
    let asked = asked.filter(|(_, spec)| manifests::named_image(spec).is_none() && spec.replicas != Some(0));
    if let Some((image, (config, spec))) = settings.canary_image.as_ref().zip(asked) {
        let metadata = manifests::metadata(NAMESERVER_CANARY, config, scope.namespace());
        let metadata = manifests::label_pull_secrets(metadata, &spec);
        let template =
            manifests::template(&spec, &Settings { image: image.clone(), ..settings.clone() }, live);
        let live = plan.ensure::<Deployment>(scope, manifests::canary_deployment(metadata, template));
        if let Some(cause) = live.and_then(|live| pods::trouble(live, pods::of_canary(scope))) {
            plan.ensure_event(Event::warning(config, "CanaryNameserverUnavailable", cause));
        }
    } else if let Some(live) = live {
        plan.delete(live);
    }
    let as_trigger = |step| if let Step::Write(write) = step { Step::Trigger(write) } else { step };
    plan.steps = std::mem::take(&mut plan.steps).into_iter().map(as_trigger).collect();
    plan
}
