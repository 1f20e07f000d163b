//! The devices of an earlier installation, which the user names by a tag.

use serde_json::{Value, json};
use tailspan_provisioner::Args;
use tailspan_reconcile::Resource;

use super::asking;
use crate::parents::merged;
use crate::shapes::{Shape, some};
use crate::tailnet::Shared;
use crate::world::{World, provisioner, ready, service};

const OLD: &str = "tag:old";

fn succeeding(tags: &str) -> Args {
    Args { predecessors: some(tags), ..Args::default() }
}

/// The predecessor has left `it-0` and `sibling`, and those that are `connected` still run.
fn tailnet(connected: &[&str]) -> Shared {
    let tailnet = Shared::default();
    ["it-0", "sibling"]
        .into_iter()
        .for_each(|name| tailnet.borrow_mut().add_earlier(name, &["tag:k8s", OLD]));
    connect(&tailnet, connected);
    tailnet
}

fn connect(tailnet: &Shared, ids: &[&str]) {
    tailnet.borrow_mut().connected_elsewhere = ids.iter().map(ToString::to_string).collect();
}

/// The Service `new` asks for the name `it-0`, and no plan has run yet.
fn installed(tailnet: Shared, args: &Args) -> World {
    let mut world = World::on(tailnet, args);
    world.cluster.apply(Resource::Service, asking("new")).unwrap();
    world
}

fn beside(connected: &[&str]) -> World {
    installed(tailnet(connected), &succeeding(OLD))
}

impl World {
    fn has_the_holder(&self) -> bool {
        self.tailnet.borrow().devices.contains_key("it-0")
    }

    fn findings(&self) -> Value {
        let text = self.child(Resource::ConfigMap, "tailspan-tailnet")["data"]["predecessors"].take();
        text.as_str().map_or(Value::Null, |text| serde_json::from_str(text).unwrap())
    }

    #[track_caller]
    fn expect_succession(&self) {
        assert!(!self.has_the_holder() && !self.awaits_a_name(), "{}", self.findings());
        assert_eq!(self.tailnet.labels(), ["it-0", "sibling"]);
    }
}

#[test]
fn a_rebuilt_cluster_with_the_same_values_has_the_same_names_and_never_a_numbered_one() {
    let args = Args { installation_tag: some("tag:prod"), ..Args::default() };
    for shape in Shape::ALL {
        let mut earlier = World::with(&args);
        earlier.create(shape, shape.manifest());
        earlier.tailnet.borrow_mut().lose_the_cluster();
        earlier.tailnet.borrow_mut().services.clear();

        let mut world = World::on(earlier.tailnet.clone(), &args);
        world.create(shape, shape.manifest());
        world.wait(45);
        assert_eq!(
            (world.tailnet.device_ids(), world.tailnet.borrow().minted),
            (vec!["device-of-key-1".into()], 1)
        );
        assert!(world.events("AwaitingName").contains("to stay offline"), "{shape:?}");
        world.wait(120);
        assert_eq!(world.tailnet.device_ids(), ["device-of-key-2"], "{shape:?}");
        assert_eq!((world.tailnet.labels(), world.tailnet.borrow().renames), (vec!["it-0".into()], 0));
        assert!(!world.said("HostnameTaken"));
    }
}

#[test]
fn only_the_holder_of_a_wanted_name_is_deleted_and_a_free_name_waits_for_no_verdict() {
    let mut world = beside(&[]);
    world.apply(Resource::Service, service("free", json!({"expose": "true"})));
    assert_eq!(ready(&world, "free")["status"], "True");
    assert!(ready(&world, "new")["message"].as_str().unwrap().contains("to stay offline"));
    world.drop_service("free");
    world.wait(900);
    world.expect_succession();
    assert_eq!(
        world.findings()["devices"],
        json!([{"id": "sibling", "machineKey": "mkey:sibling", "name": "sibling", "state": "dead"}])
    );

    let writes = world.cluster.writes.len();
    world.wait(300);
    assert_eq!(world.cluster.writes.len(), writes);
    world.restart(&Args::default());
    assert_eq!(world.findings(), Value::Null);
}

#[test]
fn while_any_device_of_the_predecessor_is_connected_none_is_touched() {
    for connected in [&["it-0", "sibling"][..], &["sibling"]] {
        let mut world = beside(connected);
        world.settle();
        assert_eq!(ready(&world, "new")["status"], "True", "a living one is not waited for");
        world.wait(1800);
        assert_eq!(world.tailnet.labels(), ["it-0", "it-0-1", "sibling"]);
        assert!(world.has_the_holder() && world.awaits_a_name() && world.tailnet.borrow().renames == 0);
        assert!(world.events("HostnameTaken").contains("once that is dead or gone"));
    }
}

#[test]
fn one_that_was_seen_alive_has_ten_minutes_after_each_sign_of_life() {
    let mut world = beside(&["sibling"]);
    for _ in 0..2 {
        connect(&world.tailnet, &["sibling"]);
        world.wait(60);
        connect(&world.tailnet, &[]);
        world.wait(590);
        assert!(world.has_the_holder());
    }
    // It comes and goes between two checks.
    let now = world.tailnet.borrow().now;
    world.tailnet.borrow_mut().last_seen.insert("sibling".into(), now);
    world.cluster.restart(provisioner(&succeeding(OLD))).unwrap();
    world.wait(590);
    assert!(world.has_the_holder());
    world.wait(120);
    world.expect_succession();
    assert_eq!(world.tailnet.borrow().minted, 1);
}

#[test]
fn a_holder_that_its_own_cluster_deletes_passes_the_name_on_though_that_cluster_lives() {
    let mut world = beside(&["it-0", "sibling"]);
    world.settle();
    world.tailnet.borrow_mut().devices.remove("it-0");
    world.wait(90);
    world.expect_succession();
}

#[test]
fn time_in_which_the_tailnet_cannot_be_read_does_not_count_as_time_offline() {
    let mut world = beside(&[]);
    world.wait(70);
    world.tailnet.borrow_mut().api_is_down = true;
    world.wait(600);
    world.tailnet.borrow_mut().api_is_down = false;
    world.wait(80);
    assert!(world.has_the_holder(), "the devices have had no time to reconnect");
    world.wait(600);
    world.expect_succession();
}

#[test]
fn a_list_in_which_our_own_devices_are_offline_too_says_nothing_of_the_predecessor() {
    let mut world = beside(&["it-0", "sibling"]);
    world.wait(120);
    world.tailnet.borrow_mut().control_is_down = true;
    world.wait(1200);
    assert!(world.has_the_holder());

    connect(&world.tailnet, &[]);
    world.tailnet.borrow_mut().control_is_down = false;
    world.wait(780);
    world.expect_succession();
}

#[test]
fn a_verdict_from_before_a_pause_of_the_provisioner_deletes_nothing() {
    let mut world = World::on(tailnet(&[]), &succeeding(OLD));
    world.wait(180);
    assert_eq!(world.findings()["tags"][OLD]["state"], "dead");
    world.tailnet.borrow_mut().api_is_down = true;
    world.wait(3600);

    // The predecessor is back, and the holder's Pod is just starting.
    connect(&world.tailnet, &["sibling"]);
    world.tailnet.borrow_mut().api_is_down = false;
    world.cluster.apply(Resource::Service, asking("new")).unwrap();
    world.wait(300);
    assert!(world.has_the_holder());
}

#[test]
fn a_dead_holder_that_has_changed_since_the_check_is_left_alone() {
    let changes: [fn(&Shared); 4] = [
        |tailnet| connect(tailnet, &["it-0"]),
        |tailnet| _ = tailnet.borrow_mut().names.insert("it-0".into(), "spared".into()),
        |tailnet| tailnet.borrow_mut().add_foreign("it-0"),
        |tailnet| _ = tailnet.borrow_mut().devices.insert("it-0".into(), vec!["tag:spared".into()]),
    ];
    for (number, change) in changes.into_iter().enumerate() {
        let mut world = World::on(tailnet(&[]), &succeeding(OLD));
        world.wait(185);
        change(&world.tailnet);
        world.apply(Resource::Service, asking("new"));
        assert!(world.has_the_holder() && ready(&world, "new")["status"] == "True", "{number}");
    }
}

#[test]
fn a_holder_that_may_be_somebody_elses_is_never_deleted() {
    type Raise = fn(&mut World);
    let doubts: [(&str, Raise); 4] = [
        ("no named tag", |world| world.tailnet.borrow_mut().add_earlier("it-0", &["tag:k8s"])),
        ("no age", |world| _ = world.tailnet.borrow_mut().created.remove("it-0")),
        ("younger than this cluster", |world| {
            world.tailnet.borrow_mut().created.insert("it-0".into(), "2100-01-01T00:00:00Z".parse().unwrap());
        }),
        ("another named tag lives", |world| {
            world.tailnet.borrow_mut().add_earlier("it-0", &[OLD, "tag:other"]);
            world.tailnet.borrow_mut().add_earlier("cousin", &["tag:other"]);
            connect(&world.tailnet, &["cousin"]);
        }),
    ];
    for (doubt, raise) in doubts {
        let mut world = installed(tailnet(&[]), &succeeding("tag:old,tag:other"));
        raise(&mut world);
        world.wait(900);
        assert!(world.has_the_holder() && ready(&world, "new")["status"] == "True", "{doubt}");
    }
}

#[test]
fn a_device_that_joins_later_with_the_tag_shows_that_the_predecessor_lives() {
    let mut world = World::on(tailnet(&[]), &succeeding(OLD));
    world.wait(180);
    let now = world.tailnet.borrow().now;
    world.tailnet.borrow_mut().add_earlier("young", &[OLD]);
    world.tailnet.borrow_mut().created.insert("young".into(), now);
    connect(&world.tailnet, &["young"]);
    world.wait(90);
    world.apply(Resource::Service, asking("new"));
    world.wait(900);
    assert!(world.has_the_holder());
}

#[test]
fn our_own_devices_neither_keep_the_tag_alive_nor_count_as_a_predecessors() {
    let mut world = installed(tailnet(&[]), &succeeding("tag:k8s"));
    world.create(
        Shape::Connector,
        merged(Shape::Connector.manifest(), json!({"spec": {"hostnamePrefix": "own"}})),
    );
    world.wait(180);
    assert_eq!(world.tailnet.labels(), ["it-0", "own-0", "sibling"]);
    assert_eq!(world.findings()["devices"].as_array().unwrap().len(), 1);
}

#[test]
fn naming_the_predecessor_afterwards_mends_a_numbered_name_and_findings_for_other_tags_count_for_nothing() {
    let mut world = installed(tailnet(&[]), &Args::default());
    world.wait(60);
    assert_eq!(world.tailnet.labels(), ["it-0", "it-0-1", "sibling"]);
    world.restart(&succeeding(OLD));
    world.wait(180);
    world.expect_succession();

    let mut world = World::on(tailnet(&[]), &succeeding(OLD));
    world.wait(180);
    world.cluster.apply(Resource::Service, asking("new")).unwrap();
    world.restart(&succeeding("tag:other"));
    world.wait(900);
    assert!(world.has_the_holder());
}

#[test]
fn a_state_that_is_restored_after_the_verdict_saves_its_device() {
    let args = Args { installation_tag: some("tag:prod"), ..Args::default() };
    let mut earlier = World::with(&args);
    earlier.apply(Resource::Service, asking("old"));
    earlier.tailnet.borrow_mut().lose_the_cluster();
    let mut world = World::on(earlier.tailnet.clone(), &args);
    world.wait(185);
    world.cluster.apply(Resource::Secret, earlier.only(Resource::Secret)).unwrap();
    world.apply(Resource::Service, asking("new"));
    assert_eq!(world.tailnet.labels(), ["it-0", "it-0-1"]);
}

#[test]
fn each_tailnet_has_a_verdict_of_its_own() {
    let mut world = World::on(tailnet(&["sibling"]), &succeeding(OLD));
    let blue = world.add_tailnet("blue");
    blue.borrow_mut().add_earlier("it-0", &[OLD]);
    let shape = Shape::Connector;
    world.create(shape, merged(shape.manifest(), json!({"spec": {"tailnet": "blue"}})));
    world.wait(240);
    world.expect_ready(Resource::Connector, "it");
    assert_eq!((blue.labels(), blue.borrow().devices.contains_key("it-0")), (vec!["it-0".into()], false));
    assert!(world.has_the_holder());
}

#[test]
fn a_tailnet_that_refuses_the_credentials_is_named_and_not_waited_for() {
    let mut world = beside(&[]);
    world.tailnet.borrow_mut().api_refuses = true;
    world.wait(60);
    let message = ready(&world, "new")["message"].take();
    assert!(message.as_str().unwrap().contains("scope"), "{message}");
}
