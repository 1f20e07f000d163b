use serde_json::json;
use tailspan_reconcile::simulation::NAMESPACE;
use tailspan_reconcile::{ORPHAN_GRACE, Resource};
use tailspan_resources::names;

use crate::world::{DB, World};

const OTHER: &str = "other.tail1.ts.net";

#[test]
fn a_record_is_the_union_of_ready_endpoints_by_family() {
    let mut world = World::with_db();
    let endpoints = json!([
        {"addresses": ["10.0.0.2", "10.0.0.1", "fd00::9"], "conditions": {"ready": true}},
        {"addresses": ["10.0.0.3"], "conditions": {"ready": false}},
        {"addresses": ["10.0.0.4"], "conditions": {"serving": false}},
        {"addresses": ["10.0.0.5"], "conditions": {"ready": true, "terminating": true}},
    ]);
    world.slice("more", "ts-db", "IPv4", endpoints);
    world.slice("names", "ts-db", "FQDN", json!([{"addresses": ["10.0.0.6"]}])).settle();
    let expected =
        json!({"version": "v1alpha1", "ip4": {DB: ["10.0.0.1", "10.0.0.2"]}, "ip6": {DB: ["fd00::1"]}});
    assert_eq!(world.records(), expected);

    let metadata = &world.child(Resource::Service, "ts-db")["metadata"];
    assert_eq!(metadata["annotations"][names::MAGIC_DNS_NAME], DB);
    assert_eq!(metadata["finalizers"], json!([names::DNS_FINALIZER]));
}

#[test]
fn a_family_without_a_ready_address_has_no_record() {
    let mut world = World::with_db();
    assert_eq!(world.slice("ts-db-IPv4", "ts-db", "IPv4", json!([])).settle().lookup(DB), ["fd00::1"]);
}

#[test]
fn an_ingress_is_published_under_its_hostname_once_it_has_one() {
    let mut world = World::new();
    world.apply(Resource::Ingress, "app", "web", json!({})).proxy("ts-web", "ingress", "web");
    assert_eq!(world.ready("ts-web", "10.0.0.7").settle().records()["ip4"], json!({}));
    let status = json!({"status": {"loadBalancer": {"ingress": [{"hostname": "Web.tail1.ts.net."}]}}});
    assert_eq!(
        world.apply(Resource::Ingress, "app", "web", status).settle().lookup("web.tail1.ts.net"),
        ["10.0.0.7"]
    );
}

#[test]
fn a_rename_leaves_nothing_of_the_old_name() {
    let mut world = World::with_db();
    world.egress("db", OTHER).settle();
    assert_eq!(
        world.records(),
        json!({"version": "v1alpha1", "ip4": {OTHER: ["10.0.0.1"]}, "ip6": {OTHER: ["fd00::1"]}})
    );
}

#[test]
fn a_parent_that_stops_asking_loses_its_record_and_our_marks() {
    for annotations in [json!({names::TAILNET_FQDN: null, names::TAILNET_IP: "100.64.0.1"}), json!(null)] {
        let mut world = World::with_db();
        world
            .apply(Resource::Service, "app", "db", json!({"metadata": {"annotations": annotations}}))
            .settle();
        assert!(world.lookup(DB).is_empty());
        let metadata = &world.child(Resource::Service, "ts-db")["metadata"];
        assert_eq!((&metadata["annotations"], &metadata["finalizers"]), (&json!({}), &json!([])));
    }
}

#[test]
fn a_record_goes_as_soon_as_its_parent_begins_to() {
    let mut world = World::with_db();
    world.apply(Resource::Service, "app", "db", json!({"metadata": {"finalizers": [names::FINALIZER]}}));
    assert!(world.delete(Resource::Service, "app", "db").settle().lookup(DB).is_empty());
}

#[test]
fn an_invalid_parent_keeps_its_name_and_follows_its_proxy() {
    let mut world = World::with_db();
    assert_eq!(
        world.egress("db", "oops").ready("ts-db", "10.0.0.2").settle().lookup(DB),
        ["10.0.0.2", "fd00::1"]
    );
}

#[test]
fn a_parent_that_vanished_unseen_keeps_its_record_for_a_while() {
    let mut world = World::with_db();
    world.delete(Resource::Service, "app", "db").restart().0.advance(ORPHAN_GRACE / 2).unwrap();
    assert_eq!(world.lookup(DB).len(), 2);
    world.0.advance(ORPHAN_GRACE).unwrap();
    assert!(world.lookup(DB).is_empty());
}

#[test]
fn of_two_proxies_the_one_in_use_wins_and_then_the_oldest() {
    let mut world = World::with_db();
    assert_eq!(
        world.group_proxy("ts-new", "db", &["10.96.0.9"]).settle().lookup(DB),
        ["10.0.0.1", "fd00::1"]
    );
    assert_eq!(world.point("db", "ts-new").settle().lookup(DB), ["10.96.0.9"]);
    assert_eq!(
        world.delete(Resource::Service, NAMESPACE, "ts-new").settle().lookup(DB),
        ["10.0.0.1", "fd00::1"]
    );
}

#[test]
fn records_added_by_hand_survive_and_ours_are_respelled() {
    let mut world = World::with_db();
    world.set_file(
        json!({"version": "v1alpha1", "ip4": {"Hand.ts.net.": ["1.1.1.1"], "DB.tail1.ts.net.": ["2.2.2.2"]}}),
    );
    assert_eq!(world.settle().records()["ip4"], json!({"Hand.ts.net.": ["1.1.1.1"], DB: ["10.0.0.1"]}));
}

#[test]
fn a_deleted_or_corrupt_file_is_rebuilt_in_one_write() {
    let mut world = World::with_db();
    let (records, writes) = (world.records(), world.0.writes.len());
    assert_eq!(world.set_file("{oops").settle().records(), records);
    assert_eq!(world.delete(Resource::ConfigMap, NAMESPACE, "dnsrecords").settle().records(), records);
    assert_eq!(world.0.writes.len(), writes + 2);
}

#[test]
fn many_changes_make_one_write() {
    let mut world = World::new();
    let names: Vec<_> = (0..20).map(|number| format!("s{number}")).collect();
    for name in &names {
        world.egress(name, &format!("{name}.tail1.ts.net")).proxy(name, "svc", name);
    }
    let writes = world.settle().0.writes.len();
    for name in &names {
        world.ready(name, "10.0.0.1");
    }
    assert_eq!(world.settle().records()["ip4"].as_object().unwrap().len(), 20);
    assert_eq!(world.0.writes.len(), writes + 1);
}

#[test]
fn with_two_configs_nothing_is_added_but_removal_works() {
    let mut world = World::with_db();
    world.config("second", json!({})).settle();
    world.egress("new", OTHER).group_proxy("ts-new", "new", &["10.96.0.9"]).settle();
    assert_eq!((world.lookup(DB).len(), world.lookup(OTHER).len()), (2, 0));
    assert!(world.delete(Resource::Service, NAMESPACE, "ts-db").settle().lookup(DB).is_empty());
    assert_eq!(world.delete(Resource::DnsConfig, "", "second").settle().lookup(OTHER), ["10.96.0.9"]);
}

#[test]
fn a_proxy_can_go_when_the_config_and_the_file_are_gone() {
    let mut world = World::with_db();
    world
        .delete(Resource::DnsConfig, "", "main")
        .delete(Resource::ConfigMap, NAMESPACE, "dnsrecords")
        .settle();
    assert!(
        world
            .delete(Resource::Service, NAMESPACE, "ts-db")
            .settle()
            .child(Resource::Service, "ts-db")
            .is_null()
    );
}

#[test]
fn a_full_file_takes_no_new_name_but_known_ones_stay_current() {
    let mut world = World::with_db();
    let mut records = world.records();
    records["ip4"]["filler.ts.net"] = json!(["x".repeat(1_000_000)]);
    world.set_file(&records).egress("new", OTHER).group_proxy("ts-new", "new", &["10.96.0.9"]);
    assert_eq!(world.ready("ts-db", "10.0.0.2").settle().lookup(DB), ["10.0.0.2", "fd00::1"]);
    assert!(world.lookup(OTHER).is_empty());
    assert_eq!(world.reasons("main"), ["NameserverCreated", "RecordsTooLarge"]);

    assert_eq!(world.set_file("").settle().lookup(OTHER), ["10.96.0.9"]);
    assert_eq!(world.reasons("main"), ["NameserverCreated"]);
}

#[test]
fn a_name_that_the_nameserver_would_refuse_gets_an_event() {
    let mut world = World::with_db();
    assert!(world.0.events.is_empty());
    assert_eq!(world.egress("db", "db.corp.example").settle().0.events[0].reason, "NameOutsideZones");
}

#[test]
fn a_name_stays_claimed_while_its_proxy_has_no_address() {
    let mut world = World::with_db();
    for family in ["IPv4", "IPv6"] {
        world.slice(&format!("ts-db-{family}"), "ts-db", family, json!([]));
    }
    assert_eq!(world.settle().records(), json!({"version": "v1alpha1", "ip4": {}, "pending": [DB]}));
    assert_eq!(world.config("second", json!({})).settle().records()["pending"], json!([DB]));
    assert!(world.delete(Resource::Service, NAMESPACE, "ts-db").settle().records()["pending"].is_null());
}

#[test]
fn an_ingress_keeps_its_name_while_its_status_has_none() {
    let mut world = World::new();
    let status = |entries| json!({"status": {"loadBalancer": {"ingress": entries}}});
    world.apply(Resource::Ingress, "app", "web", status(json!([{"hostname": OTHER}])));
    world.proxy("ts-web", "ingress", "web").settle().apply(
        Resource::Ingress,
        "app",
        "web",
        status(json!([])),
    );
    assert_eq!(world.settle().records()["pending"], json!([OTHER]));
}

#[test]
fn records_added_by_hand_come_back_with_a_deleted_or_corrupt_file_and_no_others_do() {
    let mut world = World::with_db();
    let by_hand = json!({"version": "v1alpha1", "ip4": {"hand.ts.net": ["10.9.9.9"]}});
    let records = world.set_file(&by_hand).settle().claim(OTHER, "100.100.0.1").settle().records();
    assert_eq!(world.set_file("{oops").settle().records(), records);
    assert_eq!(world.delete(Resource::ConfigMap, NAMESPACE, "dnsrecords").settle().records(), records);

    world.delete(Resource::ConfigMap, NAMESPACE, "dnsrecords").delete(Resource::Service, NAMESPACE, "ts-db");
    assert_eq!(world.delete(Resource::ConfigMap, NAMESPACE, "ts-service-shop").settle().records(), by_hand);
    assert_eq!(world.set_file("").settle().set_file("{oops").settle().records()["ip4"], json!({}));
}

#[test]
fn an_ingress_on_a_group_has_the_addresses_of_its_tailscale_service() {
    let mut world = World::new();
    assert_eq!(world.claim(OTHER, "").settle().records()["pending"], json!([OTHER]));
    assert_eq!(world.claim(OTHER, "100.100.0.1,fd7a::1").settle().lookup(OTHER), ["100.100.0.1", "fd7a::1"]);

    world.egress("way-in", OTHER).group_proxy("ts-way-in", "way-in", &["10.96.0.9"]);
    assert_eq!(world.settle().lookup(OTHER), ["10.96.0.9"]);
    assert_eq!(world.delete(Resource::Service, NAMESPACE, "ts-way-in").settle().lookup(OTHER).len(), 2);

    world.delete(Resource::ConfigMap, NAMESPACE, "ts-service-shop").restart().settle();
    assert_eq!(world.records(), json!({"version": "v1alpha1", "ip4": {}}));
}

#[test]
fn a_record_added_by_hand_wins_over_that_of_a_groups_ingress() {
    let mut world = World::new();
    world.set_file(json!({"version": "v1alpha1", "ip4": {OTHER: ["10.9.9.9"]}}));
    assert_eq!(world.claim(OTHER, "100.100.0.1").settle().lookup(OTHER), ["10.9.9.9"]);
    world.delete(Resource::ConfigMap, NAMESPACE, "ts-service-shop");
    assert_eq!(world.settle().lookup(OTHER), ["10.9.9.9"]);
}
