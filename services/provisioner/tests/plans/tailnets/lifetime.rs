//! A Tailnet outlives its users.

use tailspan_reconcile::simulation::NAMESPACE;

use super::*;

impl World {
    fn has_blue(&self) -> [bool; 2] {
        [self.global(Resource::Tailnet, "blue"), self.child(Resource::ConfigMap, "tailspan-tailnet-blue")]
            .map(|object| !object.is_null())
    }
}

#[test]
fn a_deleted_tailnet_serves_its_users_until_the_last_has_gone_and_takes_no_new_one() {
    let (mut world, blue) = world();
    world.add_users(Some("blue"));
    world.remove(Resource::Tailnet, "blue");
    world.expect_users_ready();
    assert!(world.said("delete its users, such as Connector exit"));
    for (resource, _, reason) in USERS {
        world.apply(resource, user(resource, "late", Some("blue")));
        world.expect_unready(resource, "late", reason, "Tailnet blue is being deleted");
    }
    assert_eq!(blue.borrow().minted, 4);

    for (resource, name, _) in USERS {
        assert_eq!(world.has_blue(), [true; 2]);
        world.remove(resource, name);
    }
    assert_eq!((world.has_blue(), blue.device_ids().len()), ([false; 2], 0));
    world.expect_default_untouched();
}

#[test]
fn a_secret_a_tailnet_and_its_users_can_be_deleted_together() {
    let (mut world, blue) = world();
    world.add_users(Some("blue"));
    world.cluster.delete(Resource::Secret, NAMESPACE, &credentials("blue")).unwrap();
    world.cluster.delete(Resource::Tailnet, "", "blue").unwrap();
    world.remove_users();
    assert_eq!((world.count_users(), world.has_blue(), blue.device_ids().len()), (0, [false; 2], 0));
    world.expect_default_untouched();
}

#[test]
fn without_its_secret_a_tailnet_mints_nothing_and_after_a_restart_a_deletion_waits_for_it() {
    let (mut world, blue) = world();
    world.add_users(Some("blue"));
    world.remove_child(Resource::Secret, &credentials("blue"));
    world.apply(Resource::Connector, user(Resource::Connector, "new", Some("blue")));
    world.expect_unready(Resource::Connector, "new", "ConnectorCreationFailed", "does not exist");
    assert_eq!(blue.borrow().minted, 4);
    world.remove(Resource::Connector, "new");

    world.restart(&Args::default());
    world.remove_users();
    world.expect_users_held_up("tailspan-blue-oauth does not exist; create it");
    world.declare_tailnet("blue");
    world.wait(300);
    assert_eq!((world.count_users(), blue.device_ids().len()), (0, 0));
    world.expect_default_untouched();
}

#[test]
fn users_of_a_tailnet_that_was_removed_by_force_run_on_and_their_deletion_waits_for_it() {
    let (mut world, blue) = world();
    world.add_users(Some("blue"));
    let pods = world.pods();
    world.cluster.apply(Resource::Tailnet, json!({"metadata": {"name": "blue", "finalizers": []}})).unwrap();
    world.remove(Resource::Tailnet, "blue");
    world.wait(130);
    world.expect_users_held_up("Tailnet blue does not exist");
    assert_eq!((world.pods(), world.has_blue()), (pods, [false, true]));

    world.remove_users();
    assert_eq!((world.count_users(), blue.device_ids().len()), (4, 4));
    world.declare_tailnet("blue");
    world.wait(300);
    assert_eq!((world.count_users(), blue.device_ids().len()), (0, 0));
    world.expect_default_untouched();
}

#[test]
fn a_user_that_never_had_its_tailnet_can_be_deleted() {
    let mut world = World::new();
    world.add_users(Some("missing"));
    world.remove_users();
    assert_eq!((world.count_users(), world.leftovers()), (0, vec![]));
}
