//! Devices that the control server deletes once they have been offline for a while.

use serde_json::{Value, json};
use tailspan_provisioner::Args;
use tailspan_reconcile::Resource;

use crate::parents::merged;
use crate::shapes::{Shape, class, some};
use crate::world::{World, service};

const UNCHANGED: &str = "EphemeralUnchanged";

fn on() -> Value {
    json!({"ephemeral": "true"})
}

fn everywhere() -> Args {
    Args { proxy_ephemeral: some("true"), ..Args::default() }
}

impl World {
    /// For each device, whether it is ephemeral.
    pub fn lifetimes(&self) -> Vec<bool> {
        let tailnet = self.tailnet.borrow();
        tailnet.devices.keys().map(|id| tailnet.ephemeral.contains(id)).collect()
    }
}

#[test]
fn every_kind_can_have_one_which_survives_a_restart_and_goes_with_its_parent() {
    for shape in Shape::ALL {
        let mut world = World::having(shape, on());
        world.remove_child(Resource::Pod, &world.first_replica());
        assert_eq!((world.lifetimes(), world.tailnet.borrow().minted), (vec![true], 1), "{shape:?}");
        assert_eq!(world.events(UNCHANGED), "");
        world.discard(shape);
        assert_eq!((world.tailnet.device_ids(), world.leftovers()), (vec![], vec![]));
    }
}

#[test]
fn the_nearest_switch_decides_and_a_kept_device_is_permanent() {
    for shape in [Shape::Exposed, Shape::EgressGroup, Shape::Relay] {
        for (setting, of_class, of_object, expected) in [
            ("", None, json!({}), false),
            ("true", None, json!({}), true),
            ("true", Some("false"), json!({}), false),
            ("false", Some("true"), json!({}), true),
            ("true", Some("true"), json!({"ephemeral": "false"}), false),
            ("false", Some("false"), on(), true),
            ("true", Some("true"), json!({"keep-device": "true"}), false),
        ] {
            let mut world = World::with(&Args { proxy_ephemeral: some(setting), ..Args::default() });
            world
                .cluster
                .apply(Resource::ProxyClass, class(json!({"ephemeral": of_class}), json!({})))
                .unwrap();
            world.create(shape, merged(shape.with(of_object.clone()), shape.classed()));
            assert_eq!(world.lifetimes(), [expected], "{shape:?}: {setting} {of_class:?} {of_object}");
        }
    }
}

#[test]
fn ephemeral_and_kept_on_one_object_is_refused_before_any_key() {
    for shape in Shape::ALL {
        let world = World::having(shape, merged(on(), json!({"keep-device": "true"})));
        assert!(world.said("cannot be combined") && world.tailnet.borrow().minted == 0, "{shape:?}");
    }
}

#[test]
fn a_running_device_stays_as_it_joined_and_the_next_one_differs() {
    for shape in [Shape::Exposed, Shape::EgressGroup, Shape::Recorder] {
        for (before, word) in [(false, "stays permanent"), (true, "stays ephemeral")] {
            let mut world = World::having(shape, json!({"ephemeral": before.to_string()}));
            let pods = world.pods();
            world.annotate(shape, json!({"ephemeral": (!before).to_string()}));
            assert_eq!((world.lifetimes(), world.pods()), (vec![before], pods));
            assert!(world.events(UNCHANGED).contains(word), "{shape:?}");

            world.tailnet.borrow_mut().devices.clear();
            world.wait(180);
            assert_eq!(world.lifetimes(), [!before], "{shape:?}");
            assert_eq!(world.children(Resource::Secret).iter().any(is_noted), !before);
        }
    }
}

fn is_noted(secret: &Value) -> bool {
    secret["metadata"]["annotations"]["tailspan.io/ephemeral"] == "true"
}

#[test]
fn after_a_long_outage_all_of_them_rejoin_under_their_names() {
    let mut world = World::with(&everywhere());
    for name in ["a", "b"] {
        world.apply(Resource::Service, service(name, json!({"expose": "true"})));
    }
    world.create(Shape::EgressGroup, merged(Shape::EgressGroup.manifest(), json!({"spec": {"replicas": 2}})));
    let labels = world.tailnet.labels();
    world.tailnet.borrow_mut().devices.clear();
    world.wait(400);
    assert_eq!((world.tailnet.labels(), world.lifetimes()), (labels, vec![true; 4]));
    world.expect_ready(Resource::ProxyGroup, "it");
}

#[test]
fn permanent_devices_that_all_look_missing_are_still_left_alone_beside_them() {
    let mut world = World::having(Shape::Connector, on());
    for name in ["a", "b"] {
        world.apply(Resource::Service, service(name, json!({"expose": "true"})));
    }
    world.tailnet.borrow_mut().devices.clear();
    world.wait(400);
    assert_eq!((world.tailnet.labels(), world.said("DeviceMissing")), (vec!["it-0".into()], true));
}

#[test]
fn credentials_for_another_tailnet_cost_none_its_device() {
    let mut world = World::with(&everywhere());
    for name in ["a", "b", "c"] {
        world.apply(Resource::Service, service(name, json!({"expose": "true"})));
    }
    world.tailnet.borrow_mut().api_is_elsewhere = true;
    world.wait(900);
    let restarts = world.cluster.writes.iter().filter(|it| it.to_string().starts_with("delete Pod")).count();
    assert!(restarts <= 3 && world.tailnet.borrow().minted == 3, "{restarts} restarts");
}

#[test]
fn a_lost_config_secret_does_not_make_it_count_as_permanent() {
    let mut world = World::having(Shape::EgressGroup, on());
    world.remove_child(Resource::Secret, "it-0-config");
    assert_eq!(world.events(UNCHANGED), "");
}
