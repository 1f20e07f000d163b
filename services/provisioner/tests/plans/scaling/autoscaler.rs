//! An autoscaler changes the StatefulSet, and the parent follows.

use serde_json::{Value, json};
use tailspan_provisioner::Args;
use tailspan_reconcile::Resource;

use super::SCALABLE;
use crate::parents::own;
use crate::shapes::Shape;
use crate::world::{World, name};

fn autoscaled(shape: Shape) -> World {
    let mut world = World::having(shape, json!({"autoscale": "true"}));
    world.scale(shape, 2);
    world
}

impl World {
    /// The StatefulSet's controller acts before the provisioner does.
    fn autoscale(&mut self, replicas: usize) {
        let metadata = own(name(&self.only(Resource::StatefulSet)));
        self.cluster
            .apply(Resource::StatefulSet, json!({"metadata": metadata, "spec": {"replicas": replicas}}))
            .unwrap();
        self.run_pods();
    }

    #[track_caller]
    fn expect_size(&mut self, shape: Shape, replicas: usize) {
        self.wait(60);
        let counts =
            [self.it(shape), self.only(Resource::StatefulSet)].map(|it| it["spec"]["replicas"].clone());
        assert_eq!(Value::from(counts), json!([replicas, replicas]), "{shape:?}");
        assert_eq!(
            self.tailnet.labels(),
            Vec::from_iter((0..replicas).map(|it| format!("it-{it}"))),
            "{shape:?}"
        );
        assert_eq!(self.events("SecretLost"), "");
    }
}

#[test]
fn the_parent_follows_both_ways_and_can_still_be_scaled_itself() {
    for shape in SCALABLE {
        let mut world = autoscaled(shape);
        let first = world.pods().remove(0);
        for replicas in [4, 1] {
            world.autoscale(replicas);
            world.expect_size(shape, replicas);
        }
        world.scale(shape, 3);
        world.expect_size(shape, 3);
        assert_eq!(world.pods()[0], first);
    }
}

#[test]
fn a_count_that_was_not_asked_for_or_cannot_be_had_is_undone() {
    let shape = Shape::EgressGroup;
    let mut world = autoscaled(shape);
    for replicas in [0, 257] {
        let patch = json!({"metadata": own("it"), "spec": {"replicas": replicas}});
        world.apply(Resource::StatefulSet, patch);
        world.expect_size(shape, 2);
    }
    world.annotate(shape, json!({"autoscale": null}));
    world.autoscale(3);
    world.expect_size(shape, 2);
}

#[test]
fn a_change_of_mind_at_any_point_ends_at_the_last_count() {
    for shape in [Shape::Connector, Shape::EgressGroup] {
        for (first, last) in [(1, 3), (3, 2), (1, 2)] {
            for plans in 0..5 {
                let mut world = autoscaled(shape);
                world.autoscale(first);
                (0..plans).for_each(|_| _ = world.cluster.step(0).unwrap());
                world.autoscale(last);
                // A return to the count that was last written looks like no change, until the autoscaler's next round.
                if last == 2 {
                    world.settle();
                    world.autoscale(last);
                }
                world.expect_size(shape, last);
            }
        }
    }
}

#[test]
fn a_count_that_changed_while_no_provisioner_ran_or_the_tailnet_was_down_is_followed() {
    for shape in [Shape::Connector, Shape::IngressGroup] {
        let mut world = autoscaled(shape);
        world.tailnet.borrow_mut().api_is_down = true;
        world.autoscale(4);
        world.restart(&Args::default());
        world.annotate(shape, json!({"autoscale": null}));
        world.tailnet.borrow_mut().api_is_down = false;
        world.wait(120);
        world.expect_size(shape, 4);
    }
}

#[test]
fn a_lost_secret_is_still_noticed() {
    let mut world = autoscaled(Shape::EgressGroup);
    world.remove_child(Resource::Secret, "it-1");
    world.autoscale(3);
    world.wait(60);
    assert!(world.events("SecretLost").contains("it-1") && !world.events("SecretLost").contains("it-2"));
    assert_eq!(world.tailnet.labels(), ["it-0", "it-1", "it-2"]);
}
