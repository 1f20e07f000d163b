use serde_json::json;
use tailspan_proto::{Kind, Kinded};
use tailspan_reconcile::{ORPHAN_GRACE, Resource, Write};

use crate::world::{KNOWN_NAME, READY, World, bytes};

#[test]
fn a_burst_shares_one_write_of_the_config_and_costs_at_most_five_each() {
    let mut world = World::new(false);
    (0..50).for_each(|n| _ = world.service(&format!("app/s{n}"), "out", "100.64.0.9", &[80]));
    world.settle().sync("out-0").settle().sync("out-1").run();

    let count = |kind| world.0.writes.iter().filter(|write| write.target().key.kind == kind).count();
    assert_eq!(count(Kind::EgressConfig), 1);
    assert_eq!(count(Kind::Service) + count(Kind::ManagedService) + count(Kind::EndpointSlice), 50 * 5);
}

#[test]
fn a_new_slice_waits_for_the_first_report_but_not_for_long() {
    let mut world = World::new(false);
    let slices = |world: &World| world.0.list(Resource::EndpointSlice).len();
    world.service("app/db", "out", "100.64.0.9", &[80]).wait(1);
    assert_eq!((world.children("app/db").len(), slices(&world)), (1, 0));
    assert!(world.wait(2).addresses("app/db").is_empty());
}

#[test]
fn a_report_on_one_service_wakes_no_other() {
    let mut world = World::new(false);
    world
        .service("app/a", "out", "100.64.0.9", &[80])
        .run()
        .service("app/b", "out", "100.64.0.9", &[80])
        .settle();
    world.sync("out-0");
    let woken: Vec<_> =
        world.0.due().iter().filter(|key| key.kind == Kind::Service).map(|key| &key.name).collect();
    assert_eq!(woken, ["b"]);
}

#[test]
fn of_two_services_with_one_key_the_holder_keeps_it() {
    let mut world = World::new(false);
    world
        .service("a-b/c", "out", "100.64.0.1", &[80])
        .run()
        .service("a/b-c", "out", "100.64.0.2", &[80])
        .run();
    assert_eq!(world.keys("out"), ["a-b-c", "a_b-c"]);
    assert_eq!(world.config("out").unwrap().entries["a-b-c"].target.as_ref().unwrap().ip, "100.64.0.1");

    world.delete(Resource::Service, "a-b/c").run();
    assert_eq!(world.keys("out"), ["a_b-c"]);
    assert_eq!(world.addresses("a/b-c").len(), 2);
}

#[test]
fn a_lost_or_corrupt_config_comes_back_with_the_same_ports_and_no_slice_changes() {
    let mut world = World::new(false);
    let entries =
        world.service("app/a", "out", KNOWN_NAME, &[80, 443]).run().config("out").unwrap().entries.clone();
    world.0.writes.clear();

    world.delete(Resource::ConfigMap, "out-egress-config").settle().empty_config("out").settle();
    assert_eq!(world.config("out").unwrap().entries, entries);
    let metadata = json!({"namespace": "tailscale", "name": "out-egress-config"});
    world.apply(
        Resource::ConfigMap,
        json!({"metadata": metadata, "binaryData": {"egress-services": bytes(&json!(7))}}),
    );
    assert_eq!(world.settle().config("out").unwrap().entries, entries);
    assert!(world.0.writes.iter().all(|write| write.target().key.kind != Kind::EndpointSlice));
}

#[test]
fn a_user_port_of_9002_moves_the_health_port_and_gets_a_match_port_of_its_own() {
    let mut world = World::new(false);
    world
        .service("app/a", "out", "100.64.0.9", &[80])
        .run()
        .service("app/a", "out", "100.64.0.9", &[80, 9002])
        .run();
    let ports: Vec<_> =
        world.in_use("app/a").ports.iter().map(|port| (port.port, port.target_port == 9002)).collect();
    assert_eq!(ports, [(80, false), (9002, false), (9003, true)]);
    assert!(world.config("out").unwrap().entries["app-a"].health_url.ends_with(":9003/healthz"));
}

#[test]
fn respelling_a_name_rewrites_no_entry() {
    let mut world = World::new(false);
    world.service("app/a", "out", KNOWN_NAME, &[80]).run().0.writes.clear();
    world.service("app/a", "out", "DB.Tail1.ts.net.", &[80]).run();
    assert!(world.0.writes.iter().all(|write| write.target().key.kind == Kind::Service));
}

#[test]
fn an_unresolved_name_loses_its_health_url_and_is_retried_with_back_off() {
    let mut world = World::new(false);
    world.service("app/a", "out", "absent.tail1.ts.net", &[80]).run();
    assert_eq!(world.config("out").unwrap().entries["app-a"].health_url, "");
    assert!(world.condition("app/a", READY).message.contains("absent.tail1.ts.net does not resolve"));
    assert_eq!(world.event_reasons(), ["TargetUnresolved"]);

    world.0.writes.clear();
    let count =
        |world: &World, kind| world.0.writes.iter().filter(|write| write.target().key.kind == kind).count();
    world.wait(60);
    assert_eq!((count(&world, Kind::EgressConfig), count(&world, Kind::Pod)), (4, 8));

    world.service("app/a", "out", KNOWN_NAME, &[80]).run();
    assert_ne!(world.config("out").unwrap().entries["app-a"].health_url, "");
}

#[test]
fn a_full_group_refuses_the_next_service_until_there_is_room() {
    let mut world = World::new(false);
    let ports: Vec<u16> = (1..=1000).collect();
    (0..17).for_each(|n| _ = world.service(&format!("app/s{n:02}"), "out", "100.64.0.9", &ports));
    let entries = world.settle().config("out").unwrap().entries.clone();

    world.service("app/late", "out", "100.64.0.9", &ports).settle();
    assert!(world.condition("app/late", "TailscaleEgressSvcConfigured").message.contains("is full"));
    assert_eq!(world.event_reasons(), ["ProxyGroupFull"]);
    assert_eq!(world.config("out").unwrap().entries, entries);

    world.delete(Resource::Service, "app/s00").settle();
    assert!(world.keys("out").contains(&"app-late"));
    let file = &world.0.get(Resource::ConfigMap, "tailscale", "out-egress-config").unwrap()["binaryData"]["egress-services"];
    assert!(file.as_str().unwrap().len() / 4 * 3 <= 1_000_000);
}

#[test]
fn the_children_of_a_service_that_vanished_unseen_outlive_it_by_the_grace_period() {
    let mut world = World::new(false);
    world
        .service("app/a", "out", "100.64.0.9", &[80])
        .run()
        .edit("app/a", json!({"metadata": {"finalizers": []}}));
    world.delete(Resource::Service, "app/a").restart().0.writes.clear();
    world.wait(ORPHAN_GRACE.as_secs() - 1);
    assert_eq!(world.0.writes, Vec::<Write>::new());

    world.wait(1);
    assert!(world.children("app/a").is_empty() && world.keys("out").is_empty());
}

#[test]
fn a_restored_service_takes_its_children_back() {
    let mut world = World::new(false);
    let name = world.service("app/a", "out", "100.64.0.9", &[80]).run().in_use("app/a").meta().name.clone();
    world
        .edit("app/a", json!({"metadata": {"finalizers": []}}))
        .delete(Resource::Service, "app/a")
        .restart()
        .wait(60);
    world.service("app/a", "out", "100.64.0.9", &[80]).settle();
    assert_eq!(world.in_use("app/a").meta().name, name);
    assert_eq!(world.children("app/a").len(), 1);
}

#[test]
fn a_service_that_is_made_again_while_its_old_entry_lingers_gets_the_usual_key() {
    let mut world = World::new(false);
    let child = world.service("app/a", "out", "100.64.0.9", &[80]).run().in_use("app/a").meta().name.clone();
    world.edit("app/a", json!({"metadata": {"finalizers": []}})).delete(Resource::Service, "app/a");
    world.delete(Resource::Service, &child).service("app/a", "out", "100.64.0.9", &[80]).run();
    assert_eq!(world.keys("out"), ["app-a"]);
    assert_eq!(world.addresses("app/a").len(), 2);
}
