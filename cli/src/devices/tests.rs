use serde_json::json;
use tailspan_formats::predecessors::{self as found, Predecessors, State as Verdict, Tag};
use tailspan_formats::tailnet_status::{ACCEPTED, LOST_DEVICES, REASON};
use tailspan_proto::{ConfigMap, Connector, Meta, Object, Parent, ParentKind, Pod, ProxySecret};
use tailspan_resources::names;
use tailspan_tailnet::Device;

use super::connect::Reading;
use super::holders::Holders;
use super::inventory::rows;
use super::listed::Listed;
use super::prune::{plan, reason_to_spare};
use super::row::Row;
use crate::cluster::Cluster;
use crate::migrate::procedure::{fixtures, workloads};
use crate::output::Report;

fn device(name: &str, tag: &str, is_connected: bool) -> Device {
    let (id, machine_key) = (format!("id-{name}"), format!("mkey:{name}"));
    Device { id, machine_key, name: name.into(), tags: vec![tag.into()], is_connected, ..Device::default() }
}

/// That of a child of the Connector `name`.
fn meta(name: &str, notes: &[(&str, &str)]) -> Meta {
    let annotations = notes.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
    let parent = Some(Parent::new(ParentKind::Connector, "", name));
    Meta { namespace: "ts".into(), name: format!("{name}-0"), annotations, parent, ..Meta::default() }
}

fn state(name: &str, notes: &[(&str, &str)]) -> Object {
    let Device { id: device_id, machine_key, .. } = device(name, "", false);
    let (meta, device_fqdn) = (Some(meta(name, notes)), format!("{name}.example.ts.net"));
    ProxySecret { meta, device_id, machine_key, device_fqdn, ..ProxySecret::default() }.into()
}

fn findings(reason: &str, verdicts: &[(&str, &str, Verdict)]) -> Object {
    let mut all = Predecessors::default();
    for &(name, tag, state) in verdicts {
        let Device { id, machine_key, name, .. } = device(name, tag, false);
        all.tags.insert(tag.into(), Tag { state, offline_since: None });
        all.devices.push(found::Device { id, machine_key, name, state });
    }
    let lost =
        json!({"gone-0": {"id": "id-gone", "machineKey": "mkey:gone", "podUid": "", "state": "deleted"}});
    let data =
        [(REASON, reason.into()), (found::KEY, json!(all).to_string()), (LOST_DEVICES, lost.to_string())];
    let meta = Some(Meta { namespace: "ts".into(), name: names::TAILNET_STATUS.into(), ..Meta::default() });
    ConfigMap { meta, data: data.map(|(key, value)| (key.to_owned(), value)).into(), ..ConfigMap::default() }
        .into()
}

fn cluster(objects: impl IntoIterator<Item = Object>) -> Cluster {
    let replicas = workloads::live_replicas(&fixtures::listing([fixtures::lease("provisioner")]));
    Cluster { namespace: "ts".into(), view: objects.into_iter().collect(), replicas, ..Cluster::default() }
}

fn tailnet(devices: Result<Vec<Device>, &str>) -> [Reading; 1] {
    [Reading { name: String::new(), client: None, devices: devices.map_err(str::to_owned) }]
}

fn states(rows: &[Row]) -> Vec<String> {
    rows.iter().map(|row| format!("{} {}", row.label(), row.cells().1[2])).collect()
}

const KEEP: [(&str, &str); 1] = [(names::KEEP_DEVICE, "true")];

#[test]
fn our_devices_have_the_tailnets_state_or_else_the_clusters() {
    let record = json!({"id": "id-bare", "machineKey": "mkey:bare"}).to_string();
    let records = Some(Meta { name: names::device_records_name("bare"), ..meta("bare", &[]) });
    let served = Meta { name: "held".into(), finalizers: vec![names::FINALIZER.into()], ..Meta::default() };
    let cluster = cluster([
        state("up", &[(names::EPHEMERAL, "true")]),
        state("gone", &[]),
        state("expired", &[]),
        state("kept", &KEEP),
        state("running", &KEEP),
        Pod { meta: Some(meta("running", &[])), ..Pod::default() }.into(),
        state("held", &KEEP),
        Connector { meta: Some(served), replicas: 1, ..Connector::default() }.into(),
        state("retired", &[(names::RETIRED, "true")]),
        ConfigMap { meta: records, data: [("bare-0".into(), record)].into(), ..ConfigMap::default() }.into(),
        findings(ACCEPTED, &[]),
    ]);
    let mut listed =
        Vec::from(["kept", "held", "retired", "bare"].map(|name| device(name, "tag:k8s", false)));
    listed.extend(["up", "running"].map(|name| device(name, "tag:k8s", true)));
    listed.push(Device { has_expired: true, ..device("expired", "tag:k8s", false) });
    // Another machine has got the ID of the one that is gone.
    listed.push(Device { id: "id-gone".into(), ..device("laptop", "tag:people", true) });
    let expected = [
        "bare offline",
        "expired lost",
        "gone lost",
        "held offline",
        "kept kept",
        "retired leaving",
        "running connected",
        "up connected, ephemeral",
    ];
    let found = rows(&cluster, &tailnet(Ok(listed)), None);
    assert_eq!(states(&found), expected);
    assert_eq!((&*found[6].name, found[6].pod.as_deref()), ("running.example.ts.net", Some("running-0")));

    let unread = tailnet(Err("no answer"));
    let found = rows(&cluster, &unread, None);
    assert_eq!(states(&found)[1..5], ["expired unchecked", "gone lost", "held unchecked", "kept kept"]);
    assert!(
        Listed::new(&cluster, &unread, found).lines().concat().contains("what the cluster knows: no answer")
    );
}

#[test]
fn an_orphan_is_dead_to_the_provisioner_and_still_so_in_the_list() {
    let dead = ["dead", "renamed", "retagged", "replaced", "restored", "operator"]
        .map(|it| (it, "tag:old", Verdict::Dead));
    let others = [("asleep", "tag:woke", Verdict::Dead), ("early", "tag:new", Verdict::Undecided)];
    let cluster = cluster([findings(ACCEPTED, &[&dead[..], &others].concat()), state("restored", &[])]);
    let mut listed = Vec::from(["dead", "operator", "younger"].map(|name| device(name, "tag:old", false)));
    listed.extend([
        device("restored", "tag:old", true),
        Device { name: "saved".into(), ..device("renamed", "tag:old", false) },
        device("retagged", "tag:k8s", false),
        Device { machine_key: "mkey:other".into(), ..device("replaced", "tag:old", false) },
        device("asleep", "tag:woke", false),
        device("awake", "tag:woke", true),
        device("early", "tag:new", false),
        device("laptop", "tag:people", false),
    ]);
    let (tailnet, holders) =
        (tailnet(Ok(listed)), Holders::from([("mkey:operator".into(), "operator".into())]));
    let found = rows(&cluster, &tailnet, Some(&holders));
    let expected = [
        "restored connected",
        "asleep predecessor",
        "awake unknown",
        "dead orphan",
        "early predecessor",
        "operator unknown",
        "replaced unknown",
        "retagged unknown",
        "saved predecessor",
        "younger unknown",
    ];
    assert_eq!(states(&found), expected);
    let pruning = plan(&cluster, &tailnet, found, true);
    assert_eq!(Vec::from_iter(pruning.changes.iter().map(|it| &*it.device.name)), ["dead"]);
}

#[test]
fn nothing_is_pruned_on_findings_that_may_be_old_or_a_view_that_may_be_partial() {
    let outcome = |reason, listed, edit: fn(&mut Cluster)| {
        let mut cluster = cluster([findings(reason, &[("dead", "tag:old", Verdict::Dead)])]);
        edit(&mut cluster);
        let tailnet = tailnet(listed);
        let pruning = plan(&cluster, &tailnet, rows(&cluster, &tailnet, None), false);
        (pruning.changes.len(), pruning.is_success(), pruning.refusals.concat())
    };
    let listed = || Ok(vec![device("dead", "tag:old", false)]);
    assert_eq!(outcome(ACCEPTED, listed(), |_| ()), (1, true, String::new()));
    for ((changes, is_success, why), words) in [
        (outcome("Outage", listed(), |_| ()), "last check"),
        (outcome(ACCEPTED, Err("no answer"), |_| ()), "no answer"),
        (outcome(ACCEPTED, listed(), |it| it.replicas.clear()), "is down"),
        (outcome(ACCEPTED, listed(), |it| it.unreadable.push("secrets")), "may not list secrets"),
    ] {
        assert!(changes == 0 && !is_success && why.contains(words), "{words}: {why}");
    }
}

#[test]
fn any_change_since_the_list_spares_an_orphan() {
    let dead = device("dead", "tag:old", false);
    let orphan = Row::default().listed_as(&dead);
    assert_eq!(reason_to_spare(&orphan, &dead, &Holders::new()), None);
    assert!(reason_to_spare(&orphan, &dead, &[(dead.machine_key.clone(), "back".into())].into()).is_some());
    for found in [
        Device { is_connected: true, ..dead.clone() },
        Device { machine_key: "mkey:other".into(), ..dead.clone() },
        Device { name: "other".into(), ..dead.clone() },
        Device { tags: vec!["tag:other".into()], ..dead.clone() },
    ] {
        assert!(reason_to_spare(&orphan, &found, &Holders::new()).is_some(), "{found:?}");
    }
}

#[test]
fn a_device_that_is_kept_for_a_replica_is_not_given_up() {
    let meta =
        Some(Meta { name: "paused".into(), finalizers: vec![names::FINALIZER.into()], ..Meta::default() });
    let cluster = cluster([
        state("gone", &KEEP),
        state("paused", &KEEP),
        Connector { meta, replicas: 0, ..Connector::default() }.into(),
    ]);
    let tailnet = tailnet(Ok(["gone", "paused"].map(|name| device(name, "tag:k8s", false)).into()));
    let found = rows(&cluster, &tailnet, None);
    assert_eq!(states(&found), ["gone kept", "paused kept"]);
    let given_up = |flag| {
        Vec::from_iter(
            plan(&cluster, &tailnet, found.clone(), flag).changes.into_iter().map(|it| it.device.id),
        )
    };
    assert_eq!((given_up(true), given_up(false)), (vec!["id-gone".to_owned()], vec![]));
}
