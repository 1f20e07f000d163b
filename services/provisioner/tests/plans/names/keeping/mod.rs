//! Devices that outlive their parent.

mod giving_up;

use serde_json::{Value, json};
use tailspan_provisioner::Args;
use tailspan_reconcile::simulation::NAMESPACE;
use tailspan_reconcile::{ORPHAN_GRACE, Resource};

use crate::parents::merged;
use crate::shapes::{Shape, serving};
use crate::world::{World, config, custom, provisioner, service};

const DEVICE: [&str; 1] = ["device-of-key-1"];

fn keep() -> Value {
    json!({"keep-device": "true"})
}

/// The parent has gone, and left its state in the Secret whose name is returned.
fn kept(shape: Shape) -> (World, String) {
    let mut world = World::having(shape, keep());
    let state = world.first_replica();
    world.discard(shape);
    (world, state)
}

impl World {
    #[track_caller]
    fn expect_only_state_and_record(&self, state: &str) {
        let records = format!("ConfigMap {}-devices", state.trim_end_matches("-0"));
        assert_eq!(self.leftovers(), [records, format!("Secret {state}")]);
        assert_eq!(self.tailnet.device_ids(), DEVICE);
    }

    #[track_caller]
    fn expect_nothing_left(&self) {
        assert_eq!((self.leftovers(), self.tailnet.device_ids()), (vec![], vec![]));
    }

    #[track_caller]
    fn expect_the_same_device_running(&self) {
        assert_eq!((self.tailnet.device_ids(), self.tailnet.borrow().minted), (vec![DEVICE[0].into()], 1));
        let pod = self.only(Resource::Pod)["metadata"]["uid"].as_str().unwrap().to_owned();
        assert_eq!(self.tailnet.borrow().running_pods[&(pod, 0)], DEVICE[0]);
    }

    fn mark(&mut self, state: &str, value: Option<&str>) {
        let metadata =
            json!({"namespace": NAMESPACE, "name": state, "annotations": {"tailspan.io/keep-device": value}});
        self.apply(Resource::Secret, json!({"metadata": metadata}));
    }

    fn outwait_the_grace(&mut self) {
        self.cluster.advance(ORPHAN_GRACE).unwrap();
        self.settle();
    }
}

#[test]
fn the_device_waits_through_restarts_and_returns_with_the_new_parents_tags() {
    for shape in Shape::ALL {
        let (mut world, state) = kept(shape);
        let writes = world.cluster.writes.len();
        world.restart(&Args::default());
        world.outwait_the_grace();
        world.expect_only_state_and_record(&state);
        assert_eq!(world.cluster.writes[writes..], [], "{shape:?}");

        world.create(shape, merged(shape.with(keep()), shape.tagged("tag:new")));
        world.expect_the_same_device_running();
        assert_eq!((world.first_replica(), world.only_tags()), (state, "tag:new".into()), "{shape:?}");
    }
}

#[test]
fn a_parent_that_returns_without_the_annotation_takes_the_device_and_later_deletes_it() {
    for shape in Shape::ALL {
        let (mut world, _) = kept(shape);
        world.create(shape, shape.manifest());
        world.expect_the_same_device_running();
        world.discard(shape);
        world.expect_nothing_left();
    }
}

#[test]
fn a_forced_deletion_keeps_it_whether_or_not_a_provisioner_sees_that() {
    for shape in Shape::ALL {
        for is_seen in [true, false] {
            let mut world = World::having(shape, keep());
            let state = world.first_replica();
            world.force_out(shape);
            if !is_seen {
                world.cluster.restart(provisioner(&Args::default())).unwrap();
            }
            world.outwait_the_grace();
            world.expect_only_state_and_record(&state);
        }
    }
}

#[test]
fn the_last_word_of_the_parent_counts_even_if_it_comes_with_the_deletion() {
    for shape in [Shape::Exposed, Shape::EgressGroup] {
        for (before, last, stays) in
            [(None, Some("true"), true), (None, Some("yes"), true), (Some("true"), None, false)]
        {
            let mut world = World::having(shape, json!({"keep-device": before}));
            world.cluster.apply(shape.resource(), shape.patch(json!({"keep-device": last}))).unwrap();
            world.discard(shape);
            world.outwait_the_grace();
            assert_eq!(
                world.tailnet.device_ids().len(),
                usize::from(stays),
                "{shape:?}: {before:?} {last:?}"
            );
        }
    }
}

#[test]
fn a_service_that_is_not_exposed_for_a_while_keeps_it_and_so_does_a_plain_namesake() {
    let mut world = World::having(Shape::Exposed, keep());
    let state = world.first_replica();
    world.annotate(Shape::Exposed, json!({"tailscale.com/expose": "false"}));
    world.expect_only_state_and_record(&state);
    world.discard(Shape::Exposed);

    world.apply(Resource::Service, service("it", json!({"hostname": "it-0"})));
    world.outwait_the_grace();
    world.expect_only_state_and_record(&state);
    world.annotate(Shape::Exposed, json!({"tailscale.com/expose": "true"}));
    world.expect_the_same_device_running();
}

#[test]
fn an_invalid_namesake_neither_uses_the_device_nor_costs_it() {
    for shape in [Shape::Exposed, Shape::Connector, Shape::EgressGroup] {
        let (mut world, state) = kept(shape);
        world.create(shape, shape.with(json!({"userspace": "maybe"})));
        world.discard(shape);
        world.outwait_the_grace();
        world.expect_only_state_and_record(&state);
    }
}

#[test]
fn a_replica_that_is_scaled_away_keeps_its_device_while_the_parent_asks_for_that() {
    for shape in [Shape::Connector, Shape::EgressGroup, Shape::ApiGroup, Shape::Recorder, Shape::Relay] {
        let mut world = World::having(shape, keep());
        for replicas in [3, 0, 2] {
            world.respecify(shape, json!({"replicas": replicas}));
            assert_eq!((world.pods().len(), world.tailnet.device_ids().len()), (replicas, 3), "{shape:?}");
        }
        world.discard(shape);
        world.create(shape, shape.with(keep()));
        assert_eq!((world.tailnet.device_ids().len(), world.tailnet.borrow().minted), (3, 3), "{shape:?}");
        world.annotate(shape, json!({"keep-device": null}));
        assert_eq!(world.tailnet.device_ids(), DEVICE);
    }
}

#[test]
fn the_state_that_an_ingress_group_keeps_holds_up_no_member() {
    let shape = Shape::IngressGroup;
    for is_deleted in [false, true] {
        let mut world = World::having(shape, keep());
        world.respecify(shape, json!({"replicas": 2}));
        world.apply(Resource::Service, service("web", json!({"expose": "true", "proxy-group": "it"})));
        world.rest();
        if is_deleted {
            world.discard(shape)
        } else {
            world.respecify(shape, json!({"replicas": 1}))
        }
        world.rest();
        world.drop_service("web");
        world.rest();
        assert!(world.cluster.get(Resource::Service, "shop", "web").is_none(), "{is_deleted}");
        assert_eq!((world.tailnet.borrow().services.len(), world.tailnet.device_ids().len()), (0, 2));
    }
}

#[test]
fn a_proxy_that_never_logged_in_leaves_nothing_not_even_its_key() {
    for shape in [Shape::Exposed, Shape::EgressGroup] {
        let mut world = World::new();
        world.logins_blocked = true;
        world.create(shape, shape.with(keep()));
        world.discard(shape);
        world.expect_nothing_left();
        assert!(world.tailnet.borrow().keys.is_empty());
    }
}

#[test]
fn what_the_former_parent_offered_does_not_return_with_the_device() {
    let (mut world, _) = kept(Shape::Outbound);
    world.create(Shape::EgressGroup, Shape::EgressGroup.manifest());
    assert_eq!(config(&world.child(Resource::Secret, "it-0-config"))["ShieldsUp"], false);

    let mut world = World::having(Shape::Exposed, merged(keep(), json!({"userspace": "true"})));
    world.discard(Shape::Exposed);
    world.create(Shape::Exposed, Shape::Exposed.manifest());
    assert_eq!(world.served(), serving(json!({})));

    let (mut world, _) = kept(Shape::Connector);
    world.logins_blocked = true;
    world.create(
        Shape::Connector,
        custom("it", json!({"subnetRouter": {"advertiseRoutes": ["10.1.0.0/16"]}})),
    );
    assert_eq!(config(&world.only(Resource::Secret))["AdvertiseRoutes"], json!(["10.1.0.0/16"]));
}

#[test]
fn a_stream_that_lags_costs_no_kept_device() {
    for shape in [Shape::Exposed, Shape::EgressGroup] {
        for lagging in
            [Resource::Secret, Resource::ConfigMap, Resource::StatefulSet, Resource::Pod, shape.resource()]
        {
            let mut world = World::having(shape, json!({}));
            world.cluster.lag(lagging);
            world.annotate(shape, keep());
            world.cluster.delete(shape.resource(), shape.namespace(), "it").unwrap();
            world.wait(60);
            world.cluster.catch_up().unwrap();
            world.settle();
            world.cluster.lag(lagging);
            world.create(shape, shape.manifest());
            world.cluster.catch_up().unwrap();
            world.wait(60);
            world.expect_the_same_device_running();
        }
    }
}
