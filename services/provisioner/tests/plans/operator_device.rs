//! A group of type kube-apiserver that stands in for the Tailscale operator's own device.

use serde_json::{Value, json};
use tailspan_provisioner::Args;
use tailspan_reconcile::Resource;

use crate::parents::{merged, own};
use crate::proxies::profile;
use crate::world::{World, config, custom, data, key_in};

const INHERITED: &str = "device-of-operator";
const URL: &str = "https://tailscale-operator.tail.ts.net";
const HOSTNAME: &str = "tailspan.io/operator-hostname";

fn args(forwarder: &str) -> Args {
    Args { forwarder_image: Some(forwarder.to_owned()), ..Args::default() }
}

fn group(name: &str, hostname: Option<&str>) -> Value {
    let spec = json!({"type": "kube-apiserver", "kubeAPIServer": {"mode": "noauth"}});
    merged(custom(name, spec), json!({"metadata": {"annotations": {HOSTNAME: hostname}}}))
}

fn stand_in(name: &str) -> Value {
    group(name, Some("tailscale-operator"))
}

/// The Tailscale operator has stopped, and left its device in the Secret `secret`.
fn migrated(secret: &str) -> World {
    let mut world = World::with(&args("tailspan:1"));
    world.write_state(
        secret,
        merged(profile(INHERITED), json!({"tailscale-operator.tail.ts.net.crt": "certificate"})),
    );
    world.make_machine_key(secret);
    let machine_key = world.machine_key(secret).unwrap();
    world.tailnet.borrow_mut().keys.insert("operator".to_owned(), vec!["tag:k8s-operator".to_owned()]);
    world.tailnet.borrow_mut().log_in(&machine_key, "operator").unwrap();
    world
}

fn serving() -> World {
    let mut world = migrated("operator");
    world.apply(Resource::ProxyGroup, stand_in("api"));
    world.expect_ready(Resource::ProxyGroup, "api");
    world
}

impl World {
    fn url(&self, group: &str) -> Value {
        self.global(Resource::ProxyGroup, group)["status"]["url"].take()
    }

    fn device_of(&self, state: &str) -> String {
        data(&self.child(Resource::Secret, state), "device_id").unwrap()
    }
}

#[test]
fn the_first_device_is_the_operators_with_its_certificate_and_only_the_second_gets_a_key() {
    // Up to v1.102 the Secret keeps its name in a renamed release.
    for (secret, setting) in [("operator", ""), ("renamed", "renamed"), ("operator", "renamed")] {
        let mut world = migrated(secret);
        world.restart(&Args { operator_secret: Some(setting.to_owned()), ..args("tailspan:1") });
        let theirs = world.child(Resource::Secret, secret);
        world.logins_blocked = true;
        world.apply(Resource::ProxyGroup, stand_in("api"));
        assert_eq!(world.child(Resource::Secret, "api-device-0")["data"], theirs["data"]);
        assert_eq!(key_in(&world.child(Resource::Secret, "api-device-0-config")), None);

        world.logins_blocked = false;
        world.settle();
        world.expect_ready(Resource::ProxyGroup, "api");
        assert_eq!((world.url("api"), world.device_of("api-device-0")), (json!(URL), INHERITED.to_owned()));
        assert_eq!(
            config(&world.child(Resource::Secret, "api-device-1-config"))["Hostname"],
            "tailscale-operator-proxy"
        );
        assert_eq!((world.pods().len(), world.child(Resource::Secret, secret)), (1, theirs));
        let tailnet = world.tailnet.borrow();
        assert_eq!(Vec::from_iter(tailnet.devices.values()), [&["tag:k8s-operator"]; 2]);
        assert_eq!((tailnet.minted, tailnet.retags, tailnet.services.len()), (1, 0, 0));
    }
}

#[test]
fn the_operators_device_outlasts_a_scale_to_zero_and_the_group() {
    let mut world = serving();
    world.apply(Resource::ProxyGroup, custom("api", json!({"replicas": 0})));
    assert_eq!(world.tailnet.device_ids(), [INHERITED]);
    world.apply(Resource::ProxyGroup, custom("api", json!({"replicas": 1})));
    assert_eq!((world.url("api"), world.device_of("api-device-0")), (json!(URL), INHERITED.to_owned()));

    world.remove(Resource::ProxyGroup, "api");
    assert!(world.global(Resource::ProxyGroup, "api").is_null());
    assert_eq!(
        (world.tailnet.device_ids(), world.leftovers()),
        (vec![INHERITED.into()], vec!["Secret operator".into()])
    );
}

#[test]
fn a_fresh_install_makes_both_devices_and_deletes_both() {
    let mut world = World::with(&args("tailspan:1"));
    world.apply(Resource::ProxyGroup, stand_in("api"));
    assert_eq!((world.url("api"), world.tailnet.device_ids().len()), (json!(URL), 2));
    world.remove(Resource::ProxyGroup, "api");
    assert_eq!((world.tailnet.device_ids(), world.leftovers()), (vec![], vec![]));
}

#[test]
fn another_proxys_state_is_never_inherited() {
    let mut world = World::with(&Args { operator_secret: Some("rec-0".into()), ..args("tailspan:1") });
    world.apply(Resource::Recorder, custom("rec", json!({"enableUI": true})));
    world.apply(Resource::ProxyGroup, stand_in("api"));
    assert_eq!(world.tailnet.device_ids().len(), 3);
}

#[test]
fn a_group_that_has_a_tailscale_service_keeps_it_and_is_no_rival() {
    let mut world = migrated("operator");
    world.apply(Resource::ProxyGroup, group("old", None));
    world.rest();
    let pods = world.pods();
    world.apply(Resource::ProxyGroup, stand_in("old"));
    world.restart(&args("tailspan:1"));
    world.expect_ready(Resource::ProxyGroup, "old");
    assert_eq!((world.url("old"), world.pods()), (json!("https://old.tail.ts.net"), pods));

    world.apply(Resource::ProxyGroup, stand_in("new"));
    assert_eq!(world.url("new"), URL);
}

#[test]
fn of_two_groups_only_one_has_the_identity_at_any_time() {
    let mut world = serving();
    world.apply(Resource::ProxyGroup, stand_in("a-rival"));
    let is_refused = |world: &World| {
        world.expect_unready(
            Resource::ProxyGroup,
            "a-rival",
            "ProxyGroupInvalid",
            "ProxyGroup api stands in",
        );
        assert_eq!(world.names(Resource::StatefulSet), ["api-device"]);
    };
    is_refused(&world);
    // The first no longer asks for the device, but cannot move on, so its Pod stays.
    world.apply(Resource::ProxyGroup, custom("api", json!({"proxyClass": "missing"})));
    world.apply(Resource::ProxyGroup, json!({"metadata": {"name": "api", "annotations": null}}));
    is_refused(&world);

    world.remove(Resource::ProxyGroup, "api");
    assert_eq!(
        (world.url("a-rival"), world.device_of("a-rival-device-0")),
        (json!(URL), INHERITED.to_owned())
    );
}

#[test]
fn the_loss_of_either_device_costs_one_restart_and_not_the_other_device() {
    for (lost, kept) in [("api-device-0", "api-device-1"), ("api-device-1", "api-device-0")] {
        let mut world = serving();
        let (lost_id, kept_id) = (world.device_of(lost), world.device_of(kept));
        world.tailnet.borrow_mut().devices.remove(&lost_id);
        world.cluster.writes.clear();
        world.wait(300);
        world.expect_ready(Resource::ProxyGroup, "api");
        assert!(world.device_of(lost) != lost_id && world.device_of(kept) == kept_id);
        assert_eq!((world.url("api"), world.tailnet.device_ids().len()), (json!(URL), 2));
        let restarts =
            world.cluster.writes.iter().filter(|write| write.to_string().starts_with("delete Pod"));
        assert_eq!(restarts.count(), 1);

        world.remove(Resource::ProxyGroup, "api");
        assert!(world.tailnet.device_ids().iter().all(|id| id == INHERITED));
    }
}

#[test]
fn an_expired_device_makes_way_so_that_its_successor_gets_the_name() {
    let mut world = serving();
    world.tailnet.borrow_mut().expired.push(INHERITED.to_owned());
    world.wait(300);
    assert_eq!(
        (world.url("api"), world.tailnet.device_ids()),
        (json!(URL), vec!["device-of-key-1".into(), "device-of-key-2".into()])
    );
}

#[test]
fn a_new_forwarder_image_waits_for_a_change_of_the_proxies_image() {
    let mut world = serving();
    let forwarder = |world: &World| world.template("api-device")["spec"]["containers"][2]["image"].take();
    let pods = world.pods();
    world.restart(&args("tailspan:2"));
    assert_eq!((world.pods(), forwarder(&world)), (pods, json!("tailspan:1")));
    world.restart(&Args { proxy_image: Some("proxy:v2".into()), ..args("tailspan:2") });
    assert_eq!(forwarder(&world), "tailspan:2");

    let state = json!({"waiting": {"reason": "ImagePullBackOff"}});
    let container = json!({"name": "forwarder", "image": "", "imageID": "", "ready": false, "restartCount": 0, "state": state});
    world.apply(
        Resource::Pod,
        json!({"metadata": own("api-device-0"), "status": {"containerStatuses": [container]}}),
    );
    world.restart(&Args { proxy_image: Some("proxy:v2".into()), ..args("tailspan:3") });
    assert_eq!(
        (forwarder(&world), world.device_of("api-device-0")),
        (json!("tailspan:3"), INHERITED.to_owned())
    );
}

#[test]
fn without_the_annotation_it_moves_to_a_tailscale_service_and_leaves_the_operators_device() {
    let mut world = serving();
    let second = world.device_of("api-device-1");
    world.apply(Resource::ProxyGroup, json!({"metadata": {"name": "api", "annotations": null}}));
    world.rest();
    world.expect_ready(Resource::ProxyGroup, "api");
    assert_eq!(world.url("api"), "https://api.tail.ts.net");
    let devices = world.tailnet.device_ids();
    assert!(devices.len() == 3 && devices.contains(&INHERITED.to_owned()) && !devices.contains(&second));
    assert!(!world.leftovers().iter().any(|child| child.contains("api-device-")), "{:?}", world.leftovers());
    assert!(world.child(Resource::Role, "api-device").is_null());
}

#[test]
fn an_invalid_edit_names_its_annotation_and_leaves_the_url_served() {
    let mut world = serving();
    let pods = world.pods();
    for (key, value) in
        [(HOSTNAME, "not a name"), (HOSTNAME, &"x".repeat(58)), ("tailspan.io/operator-tags", "k8s")]
    {
        world.apply(
            Resource::ProxyGroup,
            merged(stand_in("api"), json!({"metadata": {"annotations": {key: value}}})),
        );
        world.expect_unready(Resource::ProxyGroup, "api", "ProxyGroupInvalid", &format!("{key}: "));
        assert_eq!((world.url("api"), &world.pods()), (json!(URL), &pods));
    }
    let mut world = World::new();
    world.apply(Resource::ProxyGroup, stand_in("api"));
    world.expect_unready(Resource::ProxyGroup, "api", "ProxyGroupInvalid", "TAILSPAN_FORWARDER_IMAGE");
}

#[test]
fn the_image_of_a_class_goes_to_the_container_that_can_run_it() {
    for (image, container) in [("mirror/k8s-proxy:v2", 0), ("mirror/tailscale:v2", 1)] {
        let mut world = serving();
        let class = json!({"statefulSet": {"pod": {"tailscaleContainer": {"image": image}}}});
        world.apply(Resource::ProxyClass, custom("mirrored", class));
        world.apply(Resource::ProxyGroup, custom("api", json!({"proxyClass": "mirrored"})));
        let containers = world.template("api-device")["spec"]["containers"].take();
        assert_eq!([0, 1, 2].map(|it| containers[it]["image"] == image), [0, 1, 2].map(|it| it == container));
        let pods = world.pods();
        world.restart(&args("tailspan:2"));
        assert_eq!(world.pods(), pods);
    }
}
