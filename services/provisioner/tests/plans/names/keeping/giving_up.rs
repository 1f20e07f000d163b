//! How a kept device ends.

use serde_json::{Value, json};
use tailspan_provisioner::Args;
use tailspan_reconcile::Resource;

use super::{DEVICE, keep, kept};
use crate::names::asking;
use crate::parents::merged;
use crate::shapes::Shape;
use crate::world::{World, service};

#[test]
fn false_on_the_secret_gives_the_device_up_at_once() {
    for shape in Shape::ALL {
        let (mut world, state) = kept(shape);
        world.restart(&Args::default());
        world.mark(&state, Some("false"));
        world.expect_nothing_left();
    }
}

#[test]
fn without_its_mark_or_its_secret_it_is_an_orphan() {
    for loses_its_secret in [false, true] {
        let (mut world, state) = kept(Shape::Exposed);
        world.restart(&Args::default());
        if loses_its_secret {
            world.remove_child(Resource::Secret, &state)
        } else {
            world.mark(&state, None)
        }
        assert_eq!(world.tailnet.device_ids(), DEVICE);
        world.outwait_the_grace();
        world.expect_nothing_left();
    }
}

#[test]
fn while_its_parent_asks_to_keep_it_the_secret_has_no_say() {
    let mut world = World::having(Shape::Exposed, keep());
    let state = world.first_replica();
    world.mark(&state, Some("false"));
    world.force_out(Shape::Exposed);
    world.outwait_the_grace();
    world.expect_only_state_and_record(&state);
}

#[test]
fn no_other_parent_gets_the_device_or_its_name_until_it_is_given_up() {
    for came_first in [false, true] {
        let mut world = World::having(Shape::Exposed, keep());
        let (state, other) =
            (world.first_replica(), merged(asking("it"), json!({"metadata": {"namespace": "other"}})));
        if came_first {
            world.apply(Resource::Service, other.clone());
            world.outwait_the_grace();
        }
        world.discard(Shape::Exposed);
        world.apply(Resource::Service, other);
        world.outwait_the_grace();
        assert_eq!(world.tailnet.labels(), ["it-0", "it-0-1"]);
        assert!(world.events("HostnameTaken").contains(&format!("annotate secret {state}")));

        world.mark(&state, Some("false"));
        assert_eq!(world.tailnet.device_ids(), ["device-of-key-2"]);
        // Clients may have come to use the numbered name.
        assert_eq!(world.tailnet.labels(), [if came_first { "it-0-1" } else { "it-0" }]);
        assert_eq!(world.events("HostnameTaken").contains("rename"), came_first);
    }
}

#[test]
fn a_device_that_was_deleted_meanwhile_is_replaced_on_return() {
    for shape in [Shape::Exposed, Shape::EgressGroup] {
        let (mut world, _) = kept(shape);
        world.tailnet.borrow_mut().devices.clear();
        world.wait(120);
        world.create(shape, shape.with(keep()));
        world.wait(180);
        assert_eq!(world.tailnet.device_ids(), ["device-of-key-2"], "{shape:?}");
    }
}

#[test]
fn kept_devices_that_an_administrator_has_tidied_away_hold_up_no_running_proxy() {
    let mut world = World::having(Shape::Connector, keep());
    world.respecify(Shape::Connector, json!({"replicas": 3}));
    world.discard(Shape::Connector);
    world.tailnet.borrow_mut().devices.clear();
    for name in ["x", "y"] {
        world.apply(Resource::Service, service(name, json!({"expose": "true"})));
    }
    world.tailnet.borrow_mut().devices.remove("device-of-key-4");
    world.wait(120);
    assert_eq!(world.tailnet.labels(), ["shop-x", "shop-y"]);
}

#[test]
fn on_a_named_tailnet_it_returns_only_there_and_is_given_up_through_that() {
    let (mut world, shape) = (World::new(), Shape::Connector);
    let blue = world.add_tailnet("blue");
    world.create(shape, merged(shape.with(keep()), json!({"spec": {"tailnet": "blue"}})));
    let state = world.first_replica();
    world.discard(shape);
    world.create(shape, shape.manifest());
    assert!(world.said("TailnetDiffers") && world.pods().is_empty());
    world.discard(shape);

    world.remove(Resource::Tailnet, "blue");
    assert_eq!(blue.labels(), ["it-0"]);
    world.mark(&state, Some("false"));
    assert_eq!((blue.labels(), world.global(Resource::Tailnet, "blue")), (vec![], Value::Null));
}
