//! Decides whose each device is, and what state it is in. Devices are matched by machine key, as IDs can be reused.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use tailspan_formats::predecessors::{self, Predecessors, predecessors};
use tailspan_formats::tailnet_status::{Loss, LostDevices, lost_devices};
use tailspan_proto::{ConfigMap, Kinded, Meta, Pod, ProxySecret};
use tailspan_provisioner::{Record, is_still_dead};
use tailspan_reconcile::View;
use tailspan_resources::{OwningController, names};
use tailspan_tailnet::Device;

use super::connect::Reading;
use super::holders::Holders;
use super::row::{Row, State};
use crate::cluster::Cluster;
use crate::kept::{Kept, kept};

/// The installation's own devices come first, and each kind is in the order of tailnets and names.
pub fn rows(cluster: &Cluster, tailnets: &[Reading], holders: Option<&Holders>) -> Vec<Row> {
    let mut own = known(cluster);
    for tailnet in tailnets {
        let listed = tailnet.devices.as_ref().ok().map(|all| by_machine_key(all));
        let lost = findings(cluster, &tailnet.name).map(lost_devices).unwrap_or_default();
        for row in own.iter_mut().filter(|row| row.tailnet == tailnet.name) {
            *row = checked(std::mem::take(row), listed.as_ref(), &lost);
        }
    }
    // Two Tailnets may lead to one tailnet, so a device counts as ours on any.
    let own_keys =
        BTreeSet::from_iter(own.iter().map(|row| row.machine_key.as_str()).filter(|it| !it.is_empty()));
    let default_tags = cluster.setting(OwningController::Provisioner.name(), "PROXY_TAGS");
    let default_tags = default_tags.as_deref().unwrap_or(tailspan_provisioner::Args::DEFAULT_TAGS);
    let mut tags = BTreeSet::from_iter(tailspan_normalize::parse_tags(default_tags).unwrap_or_default());
    tags.extend(own.iter().flat_map(|row| row.tags.clone()));
    let mut others = Vec::new();
    for tailnet in tailnets {
        let found = findings(cluster, &tailnet.name).and_then(predecessors).unwrap_or_default();
        let rows = match &tailnet.devices {
            Ok(listed) => {
                let foreign = Vec::from_iter(listed.iter().filter(|it| !own_keys.contains(&*it.machine_key)));
                judged(&foreign, &found, &tags, holders)
            }
            Err(_) => {
                found.devices.iter().filter(|it| !own_keys.contains(&*it.machine_key)).map(reported).collect()
            }
        };
        others.extend(rows.into_iter().map(|row| Row { tailnet: tailnet.name.clone(), ..row }));
    }
    let mut seen = BTreeSet::new();
    others.retain(|row| row.machine_key.is_empty() || seen.insert(row.machine_key.clone()));
    for rows in [&mut own, &mut others] {
        rows.sort_by_cached_key(|row| (row.tailnet.clone(), row.label().to_owned(), row.id.clone()));
    }
    [own, others].concat()
}

/// What the provisioner's last check of a tailnet found.
pub fn findings<'c>(cluster: &'c Cluster, tailnet: &str) -> Option<&'c BTreeMap<String, String>> {
    Some(&cluster.view.get::<ConfigMap>(&cluster.namespace, &names::tailnet_status_name(tailnet))?.data)
}

/// The devices that a state Secret or a record names, as far as the cluster knows them.
fn known(cluster: &Cluster) -> Vec<Row> {
    let view = &cluster.view;
    let has_a_device = |it: &&ProxySecret| !it.device_id.is_empty() || !it.profile_node_id.is_empty();
    let mut rows = Vec::from_iter(view.all().filter(has_a_device).map(|state| of_state(view, state)));
    let mut keys = BTreeSet::from_iter(rows.iter().map(|row| row.machine_key.clone()));
    let is_records = |it: &&ConfigMap| it.meta().name.ends_with(&names::device_records_name(""));
    for records in view.all().filter(is_records) {
        for (pod, text) in &records.data {
            let Ok(Record { device, .. }) = serde_json::from_str(text) else { continue };
            if !device.id.is_empty() && keys.insert(device.machine_key.clone()) {
                let detail =
                    if cluster.may_list("secrets") { "its state Secret is lost" } else { "" }.to_owned();
                let row = of_child(view, records.meta(), pod);
                rows.push(Row { id: device.id, machine_key: device.machine_key, detail, ..row });
            }
        }
    }
    rows
}

fn of_child(view: &View, child: &Meta, pod: &str) -> Row {
    Row {
        tailnet: child.annotations.get(names::TAILNET).cloned().unwrap_or_default(),
        parent: child.parent.clone(),
        pod: view.get::<Pod>(&child.namespace, pod).map(|_| pod.to_owned()),
        state: State::Unchecked,
        ..Row::default()
    }
}

fn of_state(view: &View, state: &ProxySecret) -> Row {
    let (meta, config) = (state.meta(), config_of(view, state));
    let mark = meta.annotations.get(names::KEEP_DEVICE).map(String::as_str);
    let parent = meta.parent.as_ref().and_then(|parent| view.object(&parent.key()));
    let is_leaving = meta.annotations.contains_key(names::RETIRED)
        || (mark == Some("false") && parent.is_none_or(|it| !it.meta().has_finalizer(names::FINALIZER)))
        || (mark != Some("true") && parent.is_some_and(|it| it.meta().deleting));
    let row = of_child(view, meta, &meta.name);
    let kept = kept(view, state);
    let note = |key| config.annotations.get(key);
    Row {
        name: state.device_fqdn.clone(),
        id: if state.device_id.is_empty() { &state.profile_node_id } else { &state.device_id }.clone(),
        machine_key: state.machine_key.clone(),
        addresses: state.device_ips.clone(),
        tags: note(names::DEVICE_TAGS).iter().flat_map(|it| it.split(',')).map(str::to_owned).collect(),
        ephemeral: note(names::EPHEMERAL).is_some(),
        secret: Some(meta.name.clone()),
        detail: match note(names::AWAITS_NAME) {
            _ if kept == Some(Kept::ForItsReplica) => "its replica is scaled away".to_owned(),
            name => name.map(|name| format!("waits for the name {name}")).unwrap_or_default(),
        },
        can_be_given_up: kept == Some(Kept::ForItsParent),
        state: match kept.is_some() {
            true => State::Kept,
            false if is_leaving => State::Leaving,
            false => State::Unchecked,
        },
        ..row
    }
}

/// Groups and Recorders keep a replica's config in a Secret of its own.
fn config_of<'v>(view: &'v View, state: &'v ProxySecret) -> &'v Meta {
    let meta = state.meta();
    let recorders =
        meta.name.rsplit_once('-').and_then(|(set, n)| Some(names::recorder_key_name(set, n.parse().ok()?)));
    let candidates = [format!("{}-config", meta.name)].into_iter().chain(recorders);
    let found = candidates.filter_map(|name| view.get::<ProxySecret>(&meta.namespace, &name));
    found.map(Kinded::meta).find(|it| it.parent == meta.parent).unwrap_or(meta)
}

/// Of several entries for one machine, the one that works counts.
fn by_machine_key(listed: &[Device]) -> HashMap<&str, &Device> {
    let mut sorted = Vec::from_iter(listed.iter().filter(|it| !it.machine_key.is_empty()));
    sorted.sort_by_key(|it| (!it.has_expired, it.is_connected));
    sorted.into_iter().map(|it| (it.machine_key.as_str(), it)).collect()
}

/// Gives a device of ours the state that the list shows, or else the provisioner's last check.
fn checked(row: Row, listed: Option<&HashMap<&str, &Device>>, lost: &LostDevices) -> Row {
    let found = listed.and_then(|all| all.get(row.machine_key.as_str()));
    let loss = match (listed, found) {
        (None, _) => lost.values().find(|it| it.machine_key == row.machine_key).map(|it| it.state),
        (Some(_), None) => Some(Loss::Deleted),
        (Some(_), Some(device)) => device.has_expired.then_some(Loss::Expired),
    };
    let state = match (row.state, loss, found) {
        // Its Secret stays until it is given up, even if the tailnet has dropped it.
        (state @ (State::Kept | State::Leaving), ..) | (state, None, None) => state,
        (_, Some(_), _) => State::Lost,
        (_, None, Some(device)) if device.is_connected => State::Connected,
        (_, None, Some(_)) => State::Offline,
    };
    let detail = match loss {
        Some(Loss::Expired) => "its key has expired".to_owned(),
        Some(Loss::Deleted | Loss::Missing) => "the tailnet does not have it".to_owned(),
        None => row.detail,
    };
    let row = Row { state, detail, ..row };
    match found {
        Some(device) => row.listed_as(device),
        None => row,
    }
}

/// The devices that are not ours and have one of `tags` or a predecessor's. The list may overrule "dead", and no more.
fn judged(
    foreign: &[&Device],
    found: &Predecessors,
    tags: &BTreeSet<String>,
    holders: Option<&Holders>,
) -> Vec<Row> {
    let named = |device: &Device| {
        Vec::from_iter(device.tags.iter().filter(|it| found.tags.contains_key(*it)).cloned())
    };
    let living = BTreeSet::from_iter(foreign.iter().filter(|it| it.is_connected).flat_map(|it| named(it)));
    let verdicts = HashMap::<_, _>::from_iter(found.devices.iter().map(|it| ((&it.id, &it.machine_key), it)));
    let row = |device: &&Device| {
        let (named, secret) = (named(device), holders.and_then(|it| it.get(&device.machine_key)).cloned());
        let verdict = verdicts.get(&(&device.id, &device.machine_key)).filter(|_| !named.is_empty());
        let seen_alive = named.iter().find(|tag| living.contains(*tag));
        let (state, detail) = match (verdict, &secret, seen_alive) {
            (None, ..) if named.is_empty() && !device.tags.iter().any(|tag| tags.contains(tag)) => {
                return None;
            }
            (_, Some(secret), _) => (State::Unknown, format!("the Secret {secret} holds it")),
            (None, ..) if named.is_empty() => (State::Unknown, format!("has {}", device.tags.join(","))),
            (None, ..) => (
                State::Unknown,
                format!("has {}, but is not known as older than this installation", named.join(",")),
            ),
            (Some(_), _, Some(tag)) => (State::Predecessor, format!("a device with {tag} is connected")),
            (Some(it), ..) if it.state == predecessors::State::Dead && is_still_dead(&it.name, device) => {
                (State::Orphan, format!("has {}", named.join(",")))
            }
            (Some(_), ..) => {
                (State::Predecessor, format!("{} has not been offline for long enough", named.join(",")))
            }
        };
        let detail =
            if device.is_connected && state == State::Unknown { detail + ", connected" } else { detail };
        Some(Row { state, detail, secret, ..Row::default() }.listed_as(device))
    };
    foreign.iter().filter_map(row).collect()
}

/// A predecessor's device, where the provisioner's word is all there is.
fn reported(device: &predecessors::Device) -> Row {
    let predecessors::Device { id, machine_key, name, state } = device.clone();
    let state = if state == predecessors::State::Dead { State::Orphan } else { State::Predecessor };
    Row {
        id,
        machine_key,
        name,
        state,
        detail: "as of the provisioner's last check".to_owned(),
        ..Row::default()
    }
}
