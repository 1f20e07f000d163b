//! Plans the changes to a replica's device, and keeps the record of which device is its own.

use k8s_openapi::api::core::v1 as core;
use serde_json::json;
use tailspan_children::naming::{child_metadata, insert, map};
use tailspan_proto::{ConfigMap, Kinded, ObjectKey};
use tailspan_reconcile::{ORPHAN_GRACE, Ref, Write};
use tailspan_resources::names;

use super::{Context, Replica};
use crate::model::{Call, Change, DeviceRequest, Effect, Identity, Plan, Record};

/// Shows whose the ConfigMap is, should its labels be lost.
const RECORDS_OF: &str = "tailspan.io/devices-of";

pub fn change(cx: &Context, replica: Replica, change: Change) -> Effect {
    cx.call(Call::Device(request(cx, replica, change)))
}

pub fn request(cx: &Context, replica: Replica, change: Change) -> DeviceRequest {
    let parent = cx.parent.key();
    let (record, reported) = (replica.record(), replica.reported_device());
    // A record of another machine is of a device that the replica has left behind.
    let is_relevant = |recorded: &Identity| {
        matches!(change, Change::Delete { .. })
            || reported.as_ref().is_some_and(|reported| reported.machine_key == recorded.machine_key)
    };
    let recorded =
        record.as_ref().map(|it| it.device.clone()).filter(|it| !it.id.is_empty() && is_relevant(it));
    let mut candidates: Vec<_> = recorded.into_iter().chain(reported).collect();
    candidates.dedup();
    let about = cx.scope.untracked().object(&parent).map(|it| Ref::new(parent, it.meta()));
    let pod = replica.state.map(|state| state.meta().name.clone()).unwrap_or_default();
    DeviceRequest { change, pod, candidates, record, about }
}

/// Records the device that a replica has logged in as, one replica for each plan. `has_parent` says that the
/// parent is in this cluster, which makes restored devices this cluster's.
pub fn record(cx: &Context, set: &str, has_parent: bool, plan: &mut Plan) {
    for replica in cx.children.replicas_of(set).filter(|replica| !replica.is_retired()) {
        let pod = format!("{set}-{}", replica.ordinal);
        let write = |record: Record| write(cx, (set, &pod), &record);
        let held = replica.record().unwrap_or_default();
        if has_parent
            && held.cluster != cx.settings.cluster_id
            && !cx.settings.cluster_id.is_empty()
            && replica.record.is_some()
        {
            return plan.write(write(Record { cluster: cx.settings.cluster_id.clone(), ..held }));
        }
        let Some((state, reported)) = unrecorded(replica, &held) else { continue };
        // Without its parent, a restored proxy must not come to look like one that was made here.
        let cluster = if has_parent { &cx.settings.cluster_id } else { &held.cluster }.clone();
        let (device, login_server) = (reported.clone(), cx.settings.login_server.clone());
        let accepted = Record { device, login_server, cluster: cluster.clone(), ..Record::default() };
        let disputed = Record { disputed: Some(reported.clone()), cluster, ..held.clone() };
        // An ID that leads nowhere must not displace the one that the same machine was proven to have.
        let if_absent =
            if held.device.machine_key == reported.machine_key { &disputed } else { &accepted }.clone();
        let writes = [accepted, if_absent, disputed].map(write);
        let [if_own, if_absent, if_foreign] = writes.map(Box::new);
        plan.confirm(cx.scope, &state);
        let change = Change::Record { if_own, if_absent, if_foreign };
        let request = DeviceRequest { change, pod, candidates: vec![reported], record: None, about: None };
        return plan.effect(cx.call(Call::Device(request)));
    }
}

/// For a replica that has lost its state, and whose user has accepted a new device.
pub fn abandon(cx: &Context, (set, pod): (&str, &str), replica: Replica, plan: &mut Plan) {
    if let Some(record) = replica.record().filter(|record| !record.abandoned) {
        plan.write(write(cx, (set, pod), &Record { abandoned: true, ..record }));
    }
}

/// For a replica without state: whether its recorded device is gone for good, and only holds the name. A new record
/// may have been restored, and its Secret be about to follow.
pub fn is_abandoned(cx: &Context, set: &str, replica: Replica) -> bool {
    let age = |records: &ConfigMap| cx.scope.wall_clock().as_second().saturating_sub(records.meta().created);
    let age = cx.children.records_of(set).and_then(|records| u64::try_from(age(records)).ok());
    replica.record().is_some_and(|record| {
        !record.is_from_another_cluster(cx.settings)
            && (record.abandoned || age > Some(cx.scope.orphan_grace().max(ORPHAN_GRACE).as_secs()))
    })
}

/// The state Secret and the device that it names, if the tailnet has not been asked about that yet.
fn unrecorded(replica: Replica, held: &Record) -> Option<(ObjectKey, Identity)> {
    let state = replica.state.filter(|state| !state.device_id.is_empty())?;
    let reported =
        replica.reported_device().filter(|it| *it != held.device && Some(it) != held.disputed.as_ref())?;
    Some((ObjectKey::of(state), reported))
}

/// The ConfigMap has no owner, as garbage collection would take it before its devices are deleted.
fn write(cx: &Context, (set, pod): (&str, &str), record: &Record) -> Write {
    let data = Some(map([(pod, &json!(record).to_string())]));
    if let Some(live) = cx.children.records_of(set) {
        return Write::patch(Ref::to(live), json!({"data": data}));
    }
    let name = names::device_records_name(set);
    let mut metadata = child_metadata(&name, cx.parent);
    insert(&mut metadata.annotations, [(RECORDS_OF, set)]);
    cx.note_tailnet(&mut metadata);
    let manifest = core::ConfigMap { metadata, data, ..Default::default() };
    match cx.scope.child::<ConfigMap>(&name) {
        // The writer then says who holds the name.
        Some(namesake) => Write::Create { target: Ref::to(namesake), manifest: json!(manifest) },
        None => Write::create::<ConfigMap>(cx.scope.namespace(), &manifest),
    }
}
