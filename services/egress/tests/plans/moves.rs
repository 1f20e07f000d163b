use serde_json::json;
use tailspan_children::naming;
use tailspan_proto::Kinded;
use tailspan_reconcile::Resource;

use crate::world::{World, parent};

const ID: &str = "app/db";

fn add_standalone_proxy(world: &mut World) {
    let mut metadata = json!(naming::child_metadata("ts-db-own", &parent(ID)));
    metadata["namespace"] = json!("tailscale");
    world.apply(Resource::Service, json!({"metadata": metadata, "spec": {"clusterIP": "None"}}));
}

#[test]
fn a_service_stays_on_its_old_group_until_the_new_one_has_an_endpoint() {
    let mut world = World::new(false);
    world.group("next").service(ID, "out", "100.64.0.9", &[80]).run();
    world.service(ID, "next", "100.64.0.9", &[80]).wait(600);
    assert_eq!(world.in_use(ID).proxy_group, "out");
    assert_eq!(world.addresses(ID).len(), 2);

    world.sync("next-0").settle();
    assert_eq!(world.in_use(ID).proxy_group, "next");
    assert_eq!(world.children(ID).len(), 1);
    assert!(world.keys("out").is_empty());
}

#[test]
fn a_move_to_a_missing_group_leaves_the_old_route_working() {
    let mut world = World::new(false);
    world
        .service(ID, "out", "100.64.0.9", &[80])
        .run()
        .service(ID, "typo", "100.64.0.9", &[80])
        .run()
        .wait(3600);
    assert_eq!(world.addresses(ID).len(), 2);
}

#[test]
fn the_children_go_once_the_provisioner_has_switched_to_a_proxy_of_its_own() {
    let mut world = World::new(false);
    world.service(ID, "out", "100.64.0.9", &[80]).run().service(ID, "", "100.64.0.9", &[80]);
    add_standalone_proxy(&mut world);
    assert_eq!(world.run().keys("out"), ["app-db"]);

    world.edit(ID, json!({"spec": {"externalName": "ts-db-own.tailscale.svc.cluster.local"}})).settle();
    assert!(world.keys("out").is_empty());
    assert_eq!(world.children(ID).len(), 1);
}

#[test]
fn the_finalizer_waits_for_a_former_proxy() {
    let mut world = World::new(false);
    world.service(ID, "out", "100.64.0.9", &[80]).run();
    add_standalone_proxy(&mut world);
    assert!(world.delete(Resource::Service, ID).run().get(ID).unwrap().meta().deleting);
    assert!(world.delete(Resource::Service, "ts-db-own").settle().get(ID).is_none());
}
