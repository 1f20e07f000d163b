//! Nothing that is meant for one tailnet reaches another.

use tailspan_proto::{Kind, ObjectKey};
use tailspan_provisioner::{Provisioner, Settings};
use tailspan_reconcile::simulation::NAMESPACE;
use tailspan_reconcile::{Controller, ORPHAN_GRACE, Scope};

use super::*;
use crate::upstream::{TAILSCALE, plain};
use crate::world::{config, data, name, provisioner, settings};

#[test]
fn keys_retags_and_deletions_go_through_the_tailnet_that_a_parent_names() {
    let (mut world, blue) = world();
    world.add_users(Some("blue"));
    world.expect_users_ready();
    assert_eq!((blue.device_ids(), blue.borrow().minted), (world.tailnet.device_ids(), 4));
    let servers = world.children(Resource::Secret).into_iter().map(|it| config(&it)["ServerURL"].take());
    assert_eq!(servers.filter(|server| *server == login_url("blue")).count(), 3);
    assert!(world.template("rec").to_string().contains(&login_url("blue")));

    world.edit_users(json!({"spec": {"tags": ["tag:new"]}}));
    assert!(blue.borrow().devices.values().all(|tags| *tags == ["tag:new"]));
    world.remove_users();
    assert_eq!((world.count_users(), blue.device_ids().len()), (0, 0));
    world.expect_default_untouched();
}

#[test]
fn a_tailnet_that_cannot_be_used_is_not_replaced_by_the_default_one() {
    let (mut world, _) = world();
    let red = world.tailnet.add_further("red");
    world.add_users(Some("red"));
    world.expect_users_held_up("spec.tailnet: Tailnet red does not exist");
    let spec = json!({"loginUrl": "red.test", "credentials": {"secretName": credentials("red")}});
    world.apply(Resource::Tailnet, custom("red", spec));
    world.expect_unready(Resource::Tailnet, "red", "TailnetInvalid", "spec.loginUrl");
    world.expect_users_held_up("Tailnet red is invalid: spec.loginUrl");
    world.apply(Resource::Tailnet, custom("red", json!({"loginUrl": login_url("red")})));
    world
        .expect_users_held_up("Tailnet red is not ready: Secret tailscale/tailspan-red-oauth does not exist");
    assert_eq!((red.borrow().calls, world.pods().len()), (0, 4));

    world.declare_tailnet("red");
    world.add_users(Some("red"));
    world.expect_users_ready();
    assert_eq!(red.device_ids().len(), 4);
    world.expect_default_untouched();
}

#[test]
fn devices_stay_on_their_tailnet_when_the_field_is_added_or_removed() {
    for (first, later, fix) in
        [(None, Some("blue"), "remove the field"), (Some("blue"), None, "Tailnet blue")]
    {
        let (mut world, blue) = world();
        world.add_users(first);
        let before = (world.pods(), world.tailnet.device_ids(), blue.device_ids());
        world.edit_users(json!({"spec": {"tailnet": later}}));
        world.restart(&Args::default());
        world.wait(130);
        for (resource, name, _) in USERS {
            world.expect_unready(resource, name, &format!("{}Invalid", resource.kind()), fix);
        }
        assert_eq!((world.pods(), world.tailnet.device_ids(), blue.device_ids()), before);

        world.remove_users();
        assert_eq!((world.tailnet.device_ids().len(), blue.device_ids().len()), (4, 0));
        assert!(world.count_users() == 0 && !world.said("DeviceMismatch"));
    }
}

#[test]
fn an_orphans_device_is_deleted_through_its_own_tailnet_which_waits_for_that() {
    let (mut world, blue) = world();
    world.add_users(Some("blue"));
    for (resource, name, _) in USERS {
        world.cluster.apply(resource, json!({"metadata": {"name": name, "finalizers": []}})).unwrap();
        world.cluster.delete(resource, "", name).unwrap();
    }
    world.cluster.delete(Resource::Tailnet, "", "blue").unwrap();
    world.restart(&Args::default());
    assert!(blue.device_ids().len() == 4 && !world.global(Resource::Tailnet, "blue").is_null());

    world.cluster.advance(ORPHAN_GRACE).unwrap();
    world.wait(60);
    assert!(blue.device_ids().is_empty() && world.global(Resource::Tailnet, "blue").is_null());
    world.expect_default_untouched();
}

#[test]
fn a_tailnet_that_is_down_holds_up_no_other_and_leaves_its_users_ready() {
    let (mut world, blue) = world();
    let red = world.add_tailnet("red");
    world.add_users(Some("blue"));
    blue.borrow_mut().api_is_down = true;
    for (name, tailnet) in [("a", Some("blue")), ("b", Some("red")), ("c", None)] {
        world.apply(Resource::Connector, user(Resource::Connector, name, tailnet));
    }
    world.wait(60);
    world.expect_unready(Resource::Tailnet, "blue", "TailnetUnavailable", "");
    world.expect_ready(Resource::Tailnet, "red");
    world.expect_users_ready();
    assert_eq!(["a", "b", "c"].map(|name| world.is_ready(Resource::Connector, name)), [false, true, true]);

    blue.borrow_mut().api_is_down = false;
    world.tailnet.borrow_mut().api_is_down = true;
    world.apply(Resource::Connector, user(Resource::Connector, "d", Some("red")));
    world.wait(300);
    world.expect_ready(Resource::Tailnet, "blue");
    assert_eq!((blue.device_ids().len(), red.device_ids().len()), (5, 2));
}

#[test]
fn a_lost_device_restarts_only_its_own_proxy_though_another_tailnet_has_its_id() {
    let (mut world, blue) = world();
    world.add_users(Some("blue"));
    for state in ["in-0", "peerrelay-relay-0"] {
        let (pods, id) = (world.pods(), data(&world.child(Resource::Secret, state), "device_id").unwrap());
        blue.borrow_mut().devices.remove(&id);
        world.wait(180);
        let restarted = Vec::from_iter(world.pods().into_iter().filter(|pod| !pods.contains(pod)));
        assert!(restarted.len() == 1 && restarted[0].starts_with(state), "{restarted:?}");
        assert_eq!(blue.device_ids().len(), 4);
    }
    world.expect_users_ready();
    world.expect_default_untouched();
}

#[test]
fn taking_over_on_a_named_tailnet_restarts_nothing_and_ready_never_turns_false() {
    // The order of the plans decides whether a user or a check comes before its Tailnet's first finding.
    for order in [0, 1, 5, usize::MAX] {
        let mut world = World::new();
        world.tailnet.borrow_mut().counts_ids = true;
        let blue = world.add_tailnet("blue");
        world.leave_group("home", json!({"type": "egress"}), &[]);
        world.leave_group(
            "in",
            json!({"type": "ingress", "tailnet": "blue"}),
            &[plain("TS_EXPERIMENTAL_CERT_SHARE", "true")],
        );
        world.leave_recorder("rec", json!({"enableUI": true, "tailnet": "blue"}), false);
        world.leave_relay("relay", json!({"tailnet": "blue"}), "cap-145.hujson");
        let pods = world.hand_over(&Args::default());
        while world.cluster.step(order).unwrap() {}
        world.wait(200);
        assert_eq!((world.pods(), world.false_conditions()), (pods, vec![]));
        assert_eq!((blue.borrow().minted, world.tailnet.borrow().minted), (0, 0));
        assert_eq!(world.cluster.events, []);

        USERS[1..].iter().for_each(|(resource, name, _)| world.remove(*resource, name));
        assert_eq!((blue.device_ids().len(), world.tailnet.device_ids().len()), (0, 1));
    }
}

#[test]
fn a_label_pins_a_tailnet_with_its_check_or_one_user_to_the_canary() {
    let (mut world, _) = world();
    world.add_users(Some("blue"));
    let shard = |world: &World, kind, namespace, name| {
        let scope = Scope::new(world.cluster.view(), NAMESPACE);
        provisioner(&Args::default()).shard(&ObjectKey::new(kind, namespace, name), &scope)
    };
    let keys = [
        (Kind::Tailnet, "", "blue"),
        (Kind::ConfigMap, NAMESPACE, "tailspan-tailnet-blue"),
        (Kind::Recorder, "", "rec"),
        (Kind::StatefulSet, NAMESPACE, "rec"),
        (Kind::PeerRelay, "", "relay"),
        (Kind::StatefulSet, NAMESPACE, "peerrelay-relay"),
        (Kind::ConfigMap, NAMESPACE, "tailspan-tailnet"),
    ];
    let labelled = [(Resource::Tailnet, "blue"), (Resource::Recorder, "rec"), (Resource::PeerRelay, "relay")];
    for (index, (resource, name)) in labelled.into_iter().enumerate() {
        world.apply(resource, json!({"metadata": {"name": name, "labels": {"tailspan.io/track": "canary"}}}));
        let shards = keys.map(|(kind, namespace, name)| shard(&world, kind, namespace, name));
        assert_eq!(shards[2 * index].name, shards[2 * index + 1].name);
        assert_eq!(shards.map(|it| it.pinned_to_canary), std::array::from_fn(|key| key / 2 <= index));
    }
}

#[test]
fn a_connector_that_was_never_noted_with_its_tailnet_is_taken_over_there() {
    let (mut world, blue) = world();
    world.apply(Resource::Connector, user(Resource::Connector, "exit", Some("blue")));
    let mut unnoted =
        world.children(Resource::Secret).into_iter().find(|it| name(it).starts_with("ts-exit")).unwrap();
    unnoted["metadata"]["annotations"] = Value::Null;
    let records = format!("{}-devices", name(&unnoted).strip_suffix("-0").unwrap());
    world.cluster.apply(Resource::Secret, unnoted).unwrap();
    for map in [&records, "tailspan-tailnet-blue"] {
        world.cluster.delete(Resource::ConfigMap, NAMESPACE, map).unwrap();
    }
    let pods = world.pods();
    world.cluster.writes.clear();
    world.restart(&Args::default());
    world.wait(130);
    assert_eq!((world.pods(), world.false_conditions()), (pods, vec![]));
    world.remove(Resource::Connector, "exit");
    assert!(blue.device_ids().is_empty());
    world.expect_default_untouched();
}

#[test]
fn a_tailnet_without_a_login_url_does_not_get_the_default_tailnets() {
    let mut world = World::new();
    let own =
        Settings { login_server: login_url("home"), names_login_server: true, ..settings(&Args::default()) };
    world.cluster.restart(Provisioner::offline(own)).unwrap();
    world.declare_tailnet("blue");
    world.apply(Resource::Tailnet, custom("blue", json!({"loginUrl": null})));
    world.apply(Resource::Connector, user(Resource::Connector, "exit", Some("blue")));
    assert_eq!(config(&world.only(Resource::Secret))["ServerURL"], TAILSCALE);
}
