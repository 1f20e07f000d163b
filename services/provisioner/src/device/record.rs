//! Which device is a replica's own. A proxy can write its state, so the record is kept where it cannot.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tailspan_children::naming::child_metadata_json;
use tailspan_proto::{ConfigMap, Kind, ObjectKey, Parent};
use tailspan_reconcile::{Part, Ref, Scope, Step, Write};
use tailspan_resources::names;
use tailspan_tailnet::Device;

use super::gate::{Change, Request};
use crate::{
    Effect, Plan, Settings,
    proxy::{Children, Replica},
};

/// Shows whose the ConfigMap is, should its labels be lost.
const RECORDS_OF: &str = "tailspan.io/devices-of";

/// IDs can be forged and reused. A machine key can be stated only by whoever holds its private half.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Identity {
    pub id: String,
    pub machine_key: String,
}

impl Identity {
    pub fn is(&self, device: &Device) -> bool {
        !self.machine_key.is_empty() && self.machine_key == device.machine_key
    }
}

/// One entry of the ConfigMap `<proxy>-devices`, under the name of its Pod. It is stored in clusters.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    /// Empty if no device has been proven yet.
    #[serde(flatten)]
    pub device: Identity,
    pub login_server: String,
    /// The UID of kube-system in the cluster that has the parent.
    pub cluster: String,
    /// What the state claims, if the tailnet contradicted that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disputed: Option<Identity>,
}

impl Record {
    pub fn is_from_another_cluster(&self, settings: &Settings) -> bool {
        !self.cluster.is_empty() && !settings.cluster_id.is_empty() && self.cluster != settings.cluster_id
    }
}

/// Records the device that a replica has logged in as, one replica for each plan. `has_parent` says that the
/// parent is in this cluster, which makes restored devices this cluster's.
pub fn keep(
    settings: &Settings,
    scope: &Scope,
    children: &Children,
    set: &str,
    has_parent: bool,
    plan: &mut Plan,
) {
    let live = children.records_of(set);
    for replica in children.replicas_of(set).filter(|replica| !replica.is_retired()) {
        let pod = format!("{set}-{}", replica.ordinal);
        let write = |record: Record| {
            let entry = json!({&pod: json!(record).to_string()});
            write(scope, &children.parent, set, live, entry)
        };
        let held = replica.record().unwrap_or_default();
        if has_parent
            && held.cluster != settings.cluster_id
            && !settings.cluster_id.is_empty()
            && replica.record.is_some()
        {
            return plan
                .steps
                .push(Step::Write(write(Record { cluster: settings.cluster_id.clone(), ..held })));
        }
        let Some((state, claimed)) = unrecorded(replica, &held) else { continue };
        // Without its parent, a restored proxy must not come to look like one that was made here.
        let cluster = if has_parent { &settings.cluster_id } else { &held.cluster }.clone();
        let (device, login_server) = (claimed.clone(), settings.login_server.clone());
        let accepted = Record { device, login_server, cluster: cluster.clone(), disputed: None };
        let disputed = Record { disputed: Some(claimed.clone()), cluster, ..held.clone() };
        // An ID that leads nowhere must not displace the one that the same machine was proven to have.
        let if_absent =
            if held.device.machine_key == claimed.machine_key { &disputed } else { &accepted }.clone();
        let writes = [accepted, if_absent, disputed].map(write);
        let [if_own, if_absent, if_foreign] = writes.map(Box::new);
        plan.confirm(scope, &state);
        let change = Change::Record { if_own, if_absent, if_foreign };
        return plan.effect(Effect::Device(Request {
            change,
            candidates: vec![claimed],
            record: None,
            about: None,
        }));
    }
}

/// The state Secret and its claim, if the tailnet has not been asked about that yet.
fn unrecorded(replica: Replica, held: &Record) -> Option<(ObjectKey, Identity)> {
    let state = replica.state.filter(|state| !state.device_id.is_empty())?;
    let claimed = replica.claimed().filter(|it| *it != held.device && Some(it) != held.disputed.as_ref())?;
    Some((ObjectKey::of(state), claimed))
}

/// The ConfigMap has no owner, as garbage collection would take it before its devices are deleted.
fn write(scope: &Scope, parent: &Parent, set: &str, live: Option<&ConfigMap>, data: Value) -> Write {
    if let Some(live) = live {
        return Write::Patch { target: Ref::to(live), part: Part::Main, patch: json!({"data": data}) };
    }
    let name = names::device_records_name(set);
    let mut metadata = child_metadata_json(&name, parent);
    metadata["annotations"][RECORDS_OF] = json!(set);
    let target = match scope.child::<ConfigMap>(&name) {
        Some(namesake) => Ref::to(namesake),
        None => {
            Ref { is_child: true, ..Ref::unseen(ObjectKey::new(Kind::ConfigMap, scope.namespace(), &name)) }
        }
    };
    Write::Create { target, manifest: json!({"metadata": metadata, "data": data}) }
}
