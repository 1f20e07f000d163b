//! What the cluster expects of the tailnet, and the ConfigMap that says what a check found.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1 as core;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::json;
use tailspan_children::naming::map;
use tailspan_formats::predecessors::{self, predecessors};
use tailspan_formats::tailnet_status::{self as status, LostDevices};
use tailspan_proto::{Claim, ConfigMap};
use tailspan_reconcile::manifest::difference;
use tailspan_reconcile::{Ref, Scope, Write};
use tailspan_resources::names::{MANAGED, tailnet_status_name};
use tailspan_tailnet::Device;

use super::devices;
use super::names::Users;
use super::predecessors::{Succession, interrupted};
use crate::model::{Settings, is_registered};

/// Taken before the tailnet is read.
#[derive(Debug, PartialEq)]
pub struct Check {
    namespace: String,
    name: String,
    status: Option<Ref>,
    /// Further keys for the ConfigMap.
    pub notes: BTreeMap<String, String>,
    pub before: BTreeMap<String, String>,
    devices: BTreeMap<String, devices::Expected>,
    machine_keys: BTreeSet<String>,
    succession: Option<Succession>,
    pub users: Users,
    pub claims: Vec<Claim>,
}

impl Check {
    /// The reads are not tracked, as only the clock starts a check.
    pub fn of(settings: &Settings, scope: &Scope, tailnet: &str) -> Self {
        let (view, name) = (scope.untracked(), tailnet_status_name(tailnet));
        let live = view.get::<ConfigMap>(scope.namespace(), &name);
        Self {
            name,
            notes: BTreeMap::new(),
            namespace: scope.namespace().to_owned(),
            status: live.map(Ref::to),
            before: live.map(|live| live.data.clone()).unwrap_or_default(),
            devices: devices::expected(view, tailnet, scope.wall_clock()),
            machine_keys: devices::machine_keys(view, tailnet),
            succession: Succession::of(settings, scope, live),
            users: Users::of(view, tailnet),
            claims: view
                .all::<Claim>()
                .filter(|it| is_registered(it) && it.tailnet == tailnet)
                .cloned()
                .collect(),
        }
    }

    /// The devices that the list says are lost. Those that are news should be confirmed by a read.
    pub fn suspects(&self, listed: &[Device]) -> LostDevices {
        devices::lost(&self.devices, &status::lost_devices(&self.before), listed)
    }

    /// Whether the list is of the tailnet that has our devices.
    pub fn recognizes(&self, listed: &[Device]) -> bool {
        self.machine_keys.is_empty() || listed.iter().any(|it| self.machine_keys.contains(&it.machine_key))
    }

    /// `outcome` has the devices that are listed and those that are lost, or fails with a reason and a message.
    ///
    /// `None` if the ConfigMap says it all already. Devices stay as they were while the tailnet cannot be read.
    pub fn report(&self, outcome: Result<(&[Device], &LostDevices), (&str, String)>) -> Option<Write> {
        let mut data = self.before.clone();
        let (before, listed) = (predecessors(&data), outcome.as_ref().ok().map(|(listed, _)| *listed));
        let found = self.succession.as_ref().and_then(|succession| match listed {
            Some(listed) => Some(succession.judge(&before.unwrap_or_default(), listed)),
            None => before.map(interrupted),
        });
        data.remove(predecessors::KEY);
        data.extend(found.map(|found| (predecessors::KEY.to_owned(), json!(found).to_string())));
        data.extend(self.notes.clone());
        let (reason, message) = match outcome {
            Ok((_, lost)) => {
                data.insert(status::LOST_DEVICES.to_owned(), json!(lost).to_string());
                (status::ACCEPTED, "the tailnet accepts the credentials".to_owned())
            }
            Err(failure) => failure,
        };
        data.extend([(status::REASON.to_owned(), reason.to_owned()), (status::MESSAGE.to_owned(), message)]);
        let metadata = ObjectMeta {
            name: Some(self.name.clone()),
            labels: Some(map([(MANAGED, "true")])),
            annotations: Some(map([("tailspan.io/written-by", "provisioner")])),
            ..Default::default()
        };
        let is_news = data != self.before;
        let manifest = core::ConfigMap { metadata, data: Some(data), ..Default::default() };
        is_news.then(|| match self.status.clone() {
            Some(live) => {
                let mut patch = json!(manifest);
                patch["data"] = difference(&json!(self.before), &patch["data"]);
                Write::patch(live, patch)
            }
            None => Write::create::<ConfigMap>(&self.namespace, &manifest).untraced(),
        })
    }
}
