//! A Tailnet's Secret and server, and what an edit of either may do.

use tailspan_reconcile::simulation::NAMESPACE;

use super::*;

#[test]
fn the_condition_says_what_is_wrong_with_the_secret_until_that_is_put_right() {
    let mut world = World::new();
    let blue = world.add_tailnet("blue");
    for (files, fault) in [
        (json!({"client_id": null}), "lacks client_id"),
        (json!({"client_id": " \n"}), "lacks client_id"),
        (json!({"client_id": "id", "client_secret": null}), "neither client_secret nor audience"),
    ] {
        world.write_state(&credentials("blue"), files);
        world.settle();
        world.expect_unready(Resource::Tailnet, "blue", "InvalidSecret", fault);
        world.expect_unready(Resource::Tailnet, "blue", "InvalidSecret", "spec.credentials.secretName: ");
    }
    assert_eq!(blue.borrow().calls, 0);

    blue.borrow_mut().api_refuses = true;
    world.write_state(&credentials("blue"), json!({"client_secret": "hush"}));
    world.settle();
    world.expect_unready(Resource::Tailnet, "blue", "InvalidOAuth", "devices:core");
    blue.borrow_mut().api_refuses = false;
    world.settle();
    world.expect_ready(Resource::Tailnet, "blue");
    assert!(!format!("{:?}{:?}", world.cluster.writes, world.cluster.events).contains("hush"));
}

#[test]
fn a_headscale_key_is_never_sent_to_tailscales_server() {
    let mut world = World::new();
    world.write_state(&credentials("blue"), json!({"api_key": "key"}));
    world.apply(
        Resource::Tailnet,
        custom("blue", json!({"credentials": {"secretName": credentials("blue")}})),
    );
    world.expect_unready(
        Resource::Tailnet,
        "blue",
        "InvalidSecret",
        "spec.loginUrl must name the Headscale server",
    );
}

#[test]
fn another_secret_or_client_of_the_same_tailnet_is_taken_up_with_no_restart() {
    let (mut world, blue) = world();
    world.add_users(Some("blue"));
    let pods = world.pods();
    world.cluster.writes.clear();
    for (files, tag) in [(json!({"client_secret": "next"}), "tag:a"), (json!({"client_id": "next"}), "tag:b")]
    {
        world.write_state(&credentials("blue"), files);
        world.apply(Resource::Connector, custom("exit", json!({"tags": [tag]})));
        world.wait(130);
        assert_eq!(blue.borrow().devices.values().filter(|tags| **tags == [tag]).count(), 1);
        world.expect_users_ready();
    }
    assert!(world.false_conditions().iter().all(|it| it.starts_with("Connector exit")));
    assert_eq!(world.pods(), pods);
}

/// `blue` has users, and then its URL is changed to that of `red`, which has strangers' devices with their IDs.
fn repointed() -> (World, Shared, Shared) {
    let (mut world, blue) = world();
    world.add_users(Some("blue"));
    let red = world.tailnet.add_further("red");
    blue.device_ids().iter().for_each(|id| red.borrow_mut().add_foreign(id));
    world.apply(Resource::Tailnet, custom("blue", json!({"loginUrl": login_url("red")})));
    (world, blue, red)
}

#[test]
fn a_server_that_has_none_of_the_devices_gets_no_key_and_no_proxy() {
    let (mut world, blue, red) = repointed();
    let pods = world.pods();
    world.apply(Resource::Connector, user(Resource::Connector, "new", Some("blue")));
    world.restart(&Args::default());
    world.wait(200);
    world.expect_unready(
        Resource::Tailnet,
        "blue",
        "TailnetChanged",
        "delete ConfigMap tailscale/tailspan-tailnet-blue",
    );
    assert_eq!((world.pods(), red.borrow().minted), (pods, 0));
    assert!(!json!(world.children(Resource::StatefulSet)).to_string().contains("red.test"));

    world.apply(Resource::Tailnet, custom("blue", json!({"loginUrl": login_url("blue")})));
    world.wait(300);
    world.expect_ready(Resource::Tailnet, "blue");
    assert_eq!(blue.device_ids().len(), 5);
}

#[test]
fn users_that_are_deleted_meanwhile_wait_for_the_tailnet_that_has_their_devices() {
    let (mut world, blue, red) = repointed();
    world.remove_users();
    world.wait(200);
    assert_eq!((world.count_users(), blue.device_ids().len()), (4, 4));

    world.apply(Resource::Tailnet, custom("blue", json!({"loginUrl": login_url("blue")})));
    world.wait(300);
    assert_eq!((world.count_users(), blue.device_ids().len(), red.device_ids().len()), (0, 0, 4));
}

#[test]
fn giving_the_devices_up_deletes_no_strangers_device() {
    let (mut world, blue, red) = repointed();
    world.remove_users();
    world.cluster.delete(Resource::ConfigMap, NAMESPACE, "tailspan-tailnet-blue").unwrap();
    world.wait(300);
    world.expect_ready(Resource::Tailnet, "blue");
    assert_eq!((world.count_users(), blue.device_ids().len(), red.device_ids().len()), (0, 4, 4));
    assert!(world.said("stays on https://blue.test"));
}

#[test]
fn a_client_of_another_tailnet_on_the_same_server_restarts_nothing() {
    let (mut world, blue) = world();
    world.apply(Resource::Connector, user(Resource::Connector, "exit", Some("blue")));
    let pods = world.pods();
    blue.borrow_mut().api_is_elsewhere = true;
    world.write_state(&credentials("blue"), json!({"client_id": "elsewhere"}));
    world.wait(200);
    world.expect_unready(Resource::Tailnet, "blue", "TailnetChanged", "none of this Tailnet's devices");
    assert_eq!((world.pods(), blue.borrow().minted), (pods, 1));
}

#[test]
fn a_tailnet_without_devices_may_be_pointed_anywhere() {
    let (mut world, blue) = world();
    let red = world.tailnet.add_further("red");
    world.apply(Resource::Tailnet, custom("blue", json!({"loginUrl": login_url("red")})));
    world.add_users(Some("blue"));
    world.expect_users_ready();
    assert_eq!((blue.borrow().minted, red.device_ids().len()), (0, 4));
}
