//! The periodic read of the tailnet. It is one key, so one replica makes it for the whole installation.
//!
//! Its findings go to the ConfigMap `tailspan-tailnet`, from which each proxy's plans act.

mod devices;
mod names;
mod perform;

use std::collections::BTreeMap;

pub use names::Targets;
pub use perform::perform;
use serde_json::json;
use tailspan_formats::tailnet_status::{self as status, LostDevices};
use tailspan_proto::{Claim, ConfigMap, Kind, ObjectKey};
use tailspan_reconcile::{Part, Ref, Scope, Write};
use tailspan_resources::names::{MANAGED, TAILNET_STATUS};
use tailspan_tailnet::{Device, Error};

use crate::{Effect, Plan, Settings, ha};

/// What the cluster expects of the tailnet, taken before the tailnet is read.
#[derive(Debug, PartialEq)]
pub struct Check {
    status: Ref,
    before: BTreeMap<String, String>,
    devices: BTreeMap<String, devices::Expected>,
    users: names::Users,
    claims: Vec<Claim>,
}

pub fn key(namespace: &str) -> ObjectKey {
    ObjectKey::new(Kind::ConfigMap, namespace, TAILNET_STATUS)
}

/// Only the clock wakes this plan, and a failure waits for the next round.
pub fn plan(settings: &Settings, scope: &Scope) -> Plan {
    let (mut plan, view) = (Plan::default(), scope.untracked());
    if scope.every("check", settings.check_interval) {
        let live = view.get::<ConfigMap>(scope.namespace(), TAILNET_STATUS);
        plan.effect(Effect::CheckTailnet(Box::new(Check {
            status: live.map_or_else(|| Ref::unseen(key(scope.namespace())), Ref::to),
            before: live.map(|live| live.data.clone()).unwrap_or_default(),
            devices: devices::expected(view, scope.wall_clock()),
            users: names::Users::of(view),
            claims: view.all().filter(|claim| ha::is_registered(claim)).cloned().collect(),
        })));
    }
    plan
}

impl Check {
    /// The devices that the list says are lost. Those that are news should be confirmed by a read.
    pub fn suspects(&self, listed: &[Device]) -> LostDevices {
        devices::lost(&self.devices, &status::lost_devices(&self.before), listed)
    }

    /// `None` if the ConfigMap says it all already. Devices stay as they were while the tailnet cannot be read.
    pub fn report(&self, outcome: Result<&LostDevices, &Error>) -> Option<Write> {
        let mut data = self.before.clone();
        let (reason, message) = match outcome {
            Ok(lost) => {
                data.insert(status::LOST_DEVICES.to_owned(), json!(lost).to_string());
                (status::ACCEPTED, "the tailnet accepts the credentials".to_owned())
            }
            Err(error) => (error.reason(), error.to_string()),
        };
        data.extend([(status::REASON.to_owned(), reason.to_owned()), (status::MESSAGE.to_owned(), message)]);
        let annotations = json!({"tailspan.io/written-by": "provisioner"});
        let metadata = json!({"labels": {MANAGED: "true"}, "annotations": annotations});
        let (target, body) = (self.status.clone(), json!({"metadata": metadata, "data": data}));
        (data != self.before).then_some(match target.uid.is_empty() {
            true => Write::Create { target, manifest: body },
            false => Write::Patch { target, part: Part::Main, patch: body },
        })
    }
}
