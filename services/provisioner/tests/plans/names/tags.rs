//! The installation's tag, by which a successor knows its devices.

use serde_json::json;
use tailspan_provisioner::Args;

use crate::shapes::{Shape, some};
use crate::world::World;

fn installation(tag: &str) -> Args {
    Args { installation_tag: some(tag), ..Args::default() }
}

impl World {
    /// Those of the one device.
    pub fn only_tags(&self) -> String {
        let tailnet = self.tailnet.borrow();
        assert_eq!(tailnet.devices.len(), 1);
        tailnet.devices.values().next().unwrap().join(",")
    }
}

#[test]
fn a_new_device_has_it_from_its_key_and_keeps_it_beside_its_parents_tags() {
    for shape in Shape::ALL {
        let mut world = World::with(&installation("tag:prod"));
        world.create(shape, shape.manifest());
        world.wait(60);
        assert_eq!(
            (world.only_tags(), world.tailnet.borrow().retags),
            ("tag:k8s,tag:prod".into(), 0),
            "{shape:?}"
        );
        world.apply(shape.resource(), shape.tagged("tag:own"));
        assert_eq!(
            (world.only_tags(), world.tailnet.borrow().retags),
            ("tag:own,tag:prod".into(), 1),
            "{shape:?}"
        );
    }
}

#[test]
fn it_is_added_changed_and_removed_on_running_devices_whose_other_tags_stay() {
    for shape in [Shape::Exposed, Shape::IngressGroup, Shape::Recorder] {
        let mut world = World::having(shape, json!({}));
        let pods = world.pods();
        world.tailnet.borrow_mut().devices.values_mut().for_each(|tags| tags.push("tag:by-hand".into()));
        for (tag, expected) in [("tag:a", ",tag:a"), ("tag:a", ",tag:a"), ("tag:b", ",tag:b"), ("", "")] {
            world.restart(&Args { proxy_tags: some("tag:new-default"), ..installation(tag) });
            assert_eq!(world.only_tags(), format!("tag:k8s,tag:by-hand{expected}"), "{shape:?}");
        }
        assert_eq!((world.pods(), world.tailnet.borrow().retags), (pods, 3));
    }
}

#[test]
fn a_tag_that_the_parent_names_too_is_there_once_and_outlasts_the_setting() {
    let mut world = World::with(&installation("tag:prod"));
    world.create(Shape::Exposed, Shape::Exposed.with(json!({"tailscale.com/tags": "tag:prod,tag:web"})));
    assert_eq!(world.only_tags(), "tag:prod,tag:web");
    world.restart(&Args::default());
    assert_eq!(world.only_tags(), "tag:prod,tag:web");
}

#[test]
fn a_device_gets_it_once_the_tailnet_answers_and_is_ready_meanwhile() {
    let mut world = World::having(Shape::Exposed, json!({}));
    world.tailnet.borrow_mut().api_is_down = true;
    world.restart(&installation("tag:prod"));
    assert_eq!(world.verdict(Shape::Exposed).0, "ProxyCreated");
    world.tailnet.borrow_mut().api_is_down = false;
    world.wait(120);
    assert_eq!(world.only_tags(), "tag:k8s,tag:prod");
}
