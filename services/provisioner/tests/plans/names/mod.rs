//! A device gets the name that it asks for once the holder is provably dead or gone, and nobody else's is touched.

mod convergence;
mod keeping;
mod predecessors;
mod tags;

use serde_json::{Value, json};
use tailspan_provisioner::Args;
use tailspan_reconcile::Resource;
use tailspan_reconcile::simulation::NAMESPACE;

use crate::shapes::Shape;
use crate::world::{World, name, ready, service};

fn asking(name: &str) -> Value {
    service(name, json!({"expose": "true", "hostname": "it-0"}))
}

/// With the Service `old`, which has the name `it-0`.
fn taken() -> World {
    let mut world = World::new();
    world.apply(Resource::Service, asking("old"));
    world
}

impl World {
    fn awaits_a_name(&self) -> bool {
        let secrets = self.children(Resource::Secret);
        secrets.iter().any(|secret| secret["metadata"]["annotations"]["tailspan.io/awaits-name"].is_string())
    }

    fn drop_service(&mut self, name: &str) {
        self.cluster.delete(Resource::Service, "shop", name).unwrap();
    }
}

#[test]
fn a_parent_that_comes_before_the_old_one_goes_takes_the_name_afterwards() {
    for shape in Shape::ALL {
        let mut world = taken();
        world.create(shape, shape.manifest());
        world.wait(60);
        assert_eq!(world.tailnet.labels(), ["it-0", "it-0-1"], "{shape:?}");
        assert!(world.events("HostnameTaken").contains("Service shop/old"), "{shape:?}");

        world.restart(&Args::default());
        world.drop_service("old");
        world.wait(180);
        assert_eq!(world.tailnet.labels(), ["it-0"], "{shape:?}");
        assert_eq!((world.tailnet.borrow().minted, world.awaits_a_name()), (2, false), "{shape:?}");
    }
}

#[test]
fn a_parent_that_comes_while_the_old_one_goes_waits_and_is_never_renamed() {
    for shape in Shape::ALL {
        let mut world = taken();
        world.tailnet.borrow_mut().connected_elsewhere.push("device-of-key-1".into());
        world.drop_service("old");
        world.create(shape, shape.manifest());
        world.wait(60);
        assert_eq!(world.tailnet.borrow().minted, 1, "{shape:?}");
        assert!(world.events("AwaitingName").contains("to be removed"), "{shape:?}");

        world.tailnet.borrow_mut().connected_elsewhere.clear();
        world.wait(120);
        assert_eq!((world.tailnet.labels(), world.tailnet.borrow().renames), (vec!["it-0".into()], 0));
    }
}

#[test]
fn one_sync_that_deletes_and_creates_ends_with_the_name_in_any_order_of_plans() {
    for pick in 0..4 {
        let mut world = taken();
        world.cluster.apply(Resource::Service, asking("new")).unwrap();
        (0..pick).for_each(|pick| _ = world.cluster.step(pick).unwrap());
        world.drop_service("old");
        while world.cluster.step(pick).unwrap() | world.run_pods() {}
        world.wait(60);
        assert_eq!(world.tailnet.labels(), ["it-0"], "{pick}");
        assert!(ready(&world, "new")["message"].as_str().unwrap().contains("it-0.tail.ts.net"));
    }
}

#[test]
fn the_name_also_passes_on_when_its_holder_takes_another_and_follows_later_edits() {
    let mut world = taken();
    world.apply(Resource::Service, asking("new"));
    world.apply(Resource::Service, service("old", json!({"hostname": "former"})));
    assert_eq!(world.tailnet.labels(), ["former", "it-0"]);
    world.apply(Resource::Service, service("new", json!({"hostname": "later"})));
    assert_eq!(world.tailnet.labels(), ["former", "later"]);
}

#[test]
fn a_proxy_that_has_not_heard_of_its_name_is_told_again() {
    let mut world = taken();
    world.apply(Resource::Service, asking("new"));
    world.tailnet.borrow_mut().hides_the_first_rename = true;
    world.drop_service("old");
    // A long wait runs the Pods only after a write to the cluster, and a rename is none.
    (0..24).for_each(|_| world.wait(5));
    let message = ready(&world, "new")["message"].to_string();
    assert!(
        message.contains("named it-0.tail.ts.net"),
        "{message} after {} renames",
        world.tailnet.borrow().renames
    );
    assert_eq!((world.tailnet.borrow().renames, world.awaits_a_name()), (2, false));
}

#[test]
fn two_parents_that_swap_their_names_both_get_them() {
    let mut world = taken();
    world.apply(Resource::Service, service("new", json!({"expose": "true", "hostname": "next"})));
    world.cluster.apply(Resource::Service, service("old", json!({"hostname": "next"}))).unwrap();
    world.apply(Resource::Service, asking("new"));
    world.wait(120);
    assert_eq!(world.tailnet.labels(), ["it-0", "next"]);
}

#[test]
fn a_device_that_has_long_lived_beside_the_holder_keeps_its_numbered_name() {
    let mut world = taken();
    world.apply(Resource::Service, asking("new"));
    world.wait(330);
    world.drop_service("old");
    world.wait(900);
    assert_eq!((world.tailnet.labels(), world.tailnet.borrow().renames), (vec!["it-0-1".into()], 0));
}

#[test]
fn a_name_that_a_stranger_had_is_not_taken_later() {
    let mut world = World::new();
    world.tailnet.borrow_mut().add_earlier("it-0", &["tag:k8s"]);
    world.apply(Resource::Service, asking("new"));
    world.wait(900);
    assert_eq!(world.tailnet.labels(), ["it-0", "it-0-1"]);
    assert!(world.events("HostnameTaken").contains("devices.predecessors"));

    world.tailnet.borrow_mut().devices.remove("it-0");
    world.wait(900);
    assert_eq!((world.tailnet.labels(), world.tailnet.borrow().renames), (vec!["it-0-1".into()], 0));
}

#[test]
fn a_holder_that_runs_elsewhere_stays_and_the_rename_is_tried_only_now_and_then() {
    let mut world = taken();
    world.apply(Resource::Service, asking("new"));
    world.tailnet.borrow_mut().connected_elsewhere.push("device-of-key-1".into());
    world.drop_service("old");
    world.wait(1500);
    assert_eq!(world.tailnet.labels(), ["it-0", "it-0-1"]);
    assert!(world.tailnet.borrow().renames <= 3 && ready(&world, "new")["status"] == "True");
}

#[test]
fn accepting_a_new_device_for_a_lost_secret_deletes_the_old_one_first() {
    for shape in Shape::ALL {
        let mut world = World::having(shape, json!({}));
        let (set, state) = (name(&world.only(Resource::StatefulSet)).to_owned(), world.first_replica());
        // A recorder's Pod is left to its user to delete, so there only the record's age tells.
        if shape != Shape::Recorder {
            world.date_records_anew();
        }
        world.logins_blocked = true;
        world.remove_child(Resource::Pod, &state);
        world.remove_child(Resource::Secret, &state);
        world.wait(120);
        assert!(world.said("SecretLost") && world.tailnet.device_ids() == ["device-of-key-1"], "{shape:?}");

        // As with --cascade=orphan, its Pod is still there.
        world.cluster.delete(Resource::StatefulSet, NAMESPACE, &set).unwrap();
        world.logins_blocked = false;
        world.settle();
        assert_eq!(world.tailnet.device_ids(), ["device-of-key-2"], "{shape:?}");
        assert_eq!(world.tailnet.labels(), ["it-0"]);
    }
}

impl World {
    /// As if they had just been made, or restored.
    fn date_records_anew(&mut self) {
        for mut records in self.children(Resource::ConfigMap) {
            records["metadata"]["creationTimestamp"] = json!(self.tailnet.borrow().now);
            self.cluster.apply(Resource::ConfigMap, records).unwrap();
        }
    }
}

#[test]
fn a_restore_in_any_order_ends_with_the_old_device_under_its_name() {
    let shape = Shape::Exposed;
    let kinds = [Resource::ConfigMap, Resource::Secret, Resource::StatefulSet, shape.resource()];
    let orders = (0..256).map(|number| [0, 2, 4, 6].map(|shift| (number >> shift) & 3));
    for order in orders.filter(|order| (0..4).all(|index| order.contains(&index))) {
        let earlier = World::having(shape, json!({}));
        let mut backup =
            kinds.map(|kind| if kind == shape.resource() { shape.manifest() } else { earlier.only(kind) });
        earlier.tailnet.borrow_mut().lose_the_cluster();
        let mut world = World::on(earlier.tailnet.clone(), &Args::default());
        backup[3]["metadata"]["uid"] = json!("restored");
        for index in order {
            world.cluster.apply(kinds[index], backup[index].clone()).unwrap();
            world.date_records_anew();
            world.settle();
        }
        world.wait(60);
        assert_eq!(world.tailnet.device_ids(), ["device-of-key-1"], "{order:?}");
        assert_eq!(
            (world.tailnet.labels(), world.verdict(shape).0),
            (vec!["it-0".into()], "ProxyCreated".into())
        );
    }
}

#[test]
fn a_deleted_secret_that_a_lagging_stream_still_shows_stops_no_running_proxy() {
    let mut world = taken();
    world.cluster.lag(Resource::Secret);
    world.drop_service("old");
    world.wait(20);
    world.apply(Resource::Service, asking("old"));
    let pods = world.pods();
    world.wait(180);
    assert_eq!((world.pods(), pods.len()), (pods.clone(), 1));
    world.cluster.catch_up().unwrap();
    world.wait(60);
    assert_eq!((world.pods(), world.tailnet.labels()), (pods, vec!["it-0".into()]));
}
