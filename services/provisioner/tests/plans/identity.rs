//! A device is deleted or changed only if it is ours and unwanted, and one that is lost is replaced.

use serde_json::json;
use tailspan_proto::Pod;
use tailspan_provisioner::{Args, Provisioner};
use tailspan_reconcile::Resource;
use tailspan_reconcile::simulation::NAMESPACE;
use tailspan_resources::policy::can_serve;

use crate::world::*;

fn exposed(names: &[&str]) -> World {
    let mut world = World::new();
    names.iter().for_each(|name| world.apply(Resource::Service, service(name, json!({"expose": "true"}))));
    world
}

fn devices(world: &World) -> Vec<String> {
    world.tailnet.borrow().devices.keys().cloned().collect()
}

fn pod_name(world: &World, service: &str) -> String {
    let pods = world.children(Resource::Pod);
    name(pods.iter().find(|pod| name(pod).starts_with(&format!("ts-{service}-"))).unwrap()).to_owned()
}

fn pod_deletions(world: &World) -> usize {
    world.cluster.writes.iter().filter(|write| write.to_string().starts_with("delete Pod")).count()
}

fn delete_service(world: &mut World, name: &str) {
    world.cluster.delete(Resource::Service, "shop", name).unwrap();
    world.wait(300);
    assert!(world.cluster.get(Resource::Service, "shop", name).is_none());
}

/// Takes the Service away as a restore that leaves it out does: no provisioner sees it go.
fn restore_without_the_service(world: &mut World, provisioner: Provisioner) {
    let gone = json!({"namespace": "shop", "name": "web", "finalizers": null, "deletionTimestamp": "2020-01-01T00:00:00Z"});
    world.cluster.apply(Resource::Service, json!({"metadata": gone})).unwrap();
    world.cluster.restart(provisioner).unwrap();
}

fn in_another_cluster() -> Provisioner {
    let mut settings = settings(&Args::default());
    settings.cluster_id = "another".to_owned();
    Provisioner::offline(settings)
}

#[test]
fn a_proxy_is_not_ready_before_it_has_logged_in() {
    let mut world = World::new();
    world.logins_blocked = true;
    world.apply(Resource::Service, service("web", json!({"expose": "true"})));
    assert_eq!(ready(&world, "web")["status"], "False");
    world.logins_blocked = false;
    world.settle();
    assert_eq!(ready(&world, "web")["status"], "True");
}

#[test]
fn a_proxy_that_starts_while_the_control_server_is_down_keeps_its_device() {
    let mut world = exposed(&["web"]);
    let before = devices(&world);
    world.tailnet.borrow_mut().control_is_down = true;
    world.cluster.delete(Resource::Pod, NAMESPACE, &pod_name(&world, "web")).unwrap();
    world.wait(300);
    assert!(world.said("LoginFailed"));
    assert_eq!(ready(&world, "web")["status"], "False");
    assert!((3..=7).contains(&pod_deletions(&world)), "{} restarts", pod_deletions(&world));

    world.tailnet.borrow_mut().control_is_down = false;
    world.wait(150);
    assert_eq!((devices(&world), world.tailnet.borrow().minted), (before, 1));
    assert_eq!(ready(&world, "web")["status"], "True");
}

#[test]
fn while_the_api_cannot_answer_a_request_for_a_key_waits() {
    let mut world = exposed(&["web"]);
    world.tailnet.borrow_mut().api_is_down = true;
    world.write_state(&pod_name(&world, "web"), json!({"reissue_authkey": ""}));
    world.wait(300);
    assert_eq!((world.tailnet.borrow().minted, pod_deletions(&world)), (1, 0));
    assert_eq!(ready(&world, "web")["status"], "False");
}

#[test]
fn a_request_that_a_connected_proxy_left_behind_restarts_nothing() {
    let mut world = exposed(&["web"]);
    world.tailnet.borrow_mut().connected_elsewhere = devices(&world);
    world.write_state(&pod_name(&world, "web"), json!({"reissue_authkey": ""}));
    world.wait(60);
    assert_eq!((world.tailnet.borrow().minted, pod_deletions(&world)), (1, 0));
    assert_eq!(data(&world.only(Resource::Secret), "reissue_authkey"), None);
}

#[test]
fn a_forged_id_costs_the_other_device_nothing_and_leaks_none() {
    let mut world = exposed(&["web"]);
    world.tailnet.borrow_mut().add_foreign("laptop");
    world.frozen = true;
    world.write_state(&pod_name(&world, "web"), json!({"device_id": "laptop"}));
    world.apply(Resource::Service, service("web", json!({"tags": "tag:web"})));
    assert!(world.said("DeviceMismatch"));
    assert_eq!(world.tailnet.borrow().devices["device-of-key-1"], ["tag:web"]);

    delete_service(&mut world, "web");
    assert_eq!(world.tailnet.borrow().devices, [("laptop".to_owned(), Vec::new())].into());
}

#[test]
fn an_id_that_a_rebuilt_server_has_reused_is_left_alone_and_the_proxy_rejoins() {
    let mut world = exposed(&["web"]);
    world.tailnet.borrow_mut().add_foreign("device-of-key-1");
    world.wait(180);
    assert_eq!(devices(&world), ["device-of-key-1", "device-of-key-2"]);
    delete_service(&mut world, "web");
    assert_eq!(devices(&world), ["device-of-key-1"]);
}

#[test]
fn a_device_that_stays_connected_without_its_pod_is_not_deleted() {
    let mut world = exposed(&["web"]);
    world.tailnet.borrow_mut().connected_elsewhere = devices(&world);
    delete_service(&mut world, "web");
    assert!(world.said("DeviceLeft") && devices(&world).len() == 1);
}

#[test]
fn a_device_whose_secret_was_lost_still_goes_with_its_parent() {
    let mut world = exposed(&["web"]);
    world.cluster.delete(Resource::Secret, NAMESPACE, &pod_name(&world, "web")).unwrap();
    delete_service(&mut world, "web");
    assert!(devices(&world).is_empty() && world.children(Resource::ConfigMap).is_empty());
}

#[test]
fn a_restore_into_another_cluster_deletes_nothing_and_a_real_move_adopts() {
    let mut world = exposed(&["web"]);
    let before = devices(&world);
    restore_without_the_service(&mut world, in_another_cluster());
    world.wait(3600);
    assert_eq!((devices(&world), world.children(Resource::Pod).len()), (before.clone(), 0));
    assert!(world.said("RestoredWithoutParent"));

    world.apply(Resource::Service, service("web", json!({"expose": "true"})));
    assert_eq!((devices(&world), &ready(&world, "web")["status"]), (before, &json!("True")));
    delete_service(&mut world, "web");
    assert!(devices(&world).is_empty());
}

#[test]
fn an_identity_that_is_restored_after_its_parent_wins_over_the_twin() {
    let mut world = exposed(&["web"]);
    let kinds = [Resource::ConfigMap, Resource::StatefulSet, Resource::Service, Resource::Secret];
    let backup: Vec<_> = kinds.into_iter().map(|kind| (kind, world.only(kind))).collect();
    restore_without_the_service(&mut world, provisioner(&Args::default()));
    for kind in kinds.into_iter().chain([Resource::Pod]) {
        world.cluster.delete(kind, NAMESPACE, name(&world.only(kind))).unwrap();
    }
    world.tailnet.borrow_mut().names.insert("device-of-key-2".into(), "shop-web-1".into());
    world.apply(Resource::Service, service("web", json!({"expose": "true"})));
    assert_eq!(devices(&world).len(), 2);

    for (kind, mut object) in backup {
        object["metadata"]["creationTimestamp"] = json!("2030-01-01T00:00:00Z");
        world.apply(kind, object);
    }
    assert_eq!(devices(&world), ["device-of-key-1"]);
    assert_eq!(world.children(Resource::ConfigMap).len(), 1);
}

#[test]
fn lost_devices_leave_the_endpoints_and_rejoin_one_at_a_time() {
    let mut world = exposed(&["a", "b", "c", "d"]);
    world.tailnet.borrow_mut().devices.remove("device-of-key-1");
    world.tailnet.borrow_mut().expired.push("device-of-key-2".into());
    while pod_deletions(&world) == 0 {
        world.cluster.advance(std::time::Duration::from_secs(1)).unwrap();
    }
    let second = world.cluster.get(Resource::Pod, NAMESPACE, &pod_name(&world, "b")).unwrap();
    assert!(second["status"].to_string().contains("DeviceLost") && pod_deletions(&world) == 1);
    assert!(ready(&world, "a")["message"].as_str().unwrap().contains("was deleted"));
    assert_eq!(ready(&world, "b")["status"], "False");

    world.wait(120);
    assert_eq!(devices(&world), [3, 4, 5, 6].map(|number| format!("device-of-key-{number}")));
    assert!(["a", "b"].iter().all(|name| ready(&world, name)["status"] == "True"));
    assert_eq!(pod_deletions(&world), 2);
}

#[test]
fn nothing_restarts_when_most_devices_look_missing() {
    let mut world = exposed(&["a", "b", "c"]);
    world.tailnet.borrow_mut().devices.retain(|id, _| id == "device-of-key-3");
    world.wait(600);
    assert!(world.said("DeviceMissing") && pod_deletions(&world) == 0);
    assert_eq!(ready(&world, "a")["status"], "False");
}

#[test]
fn the_tailnet_is_listed_once_a_minute_however_many_proxies_there_are() {
    let mut world = exposed(&["a", "b", "c"]);
    let (lists, writes) = (world.tailnet.borrow().lists, world.cluster.writes.len());
    world.wait(600);
    assert_eq!((world.tailnet.borrow().lists - lists, world.cluster.writes.len()), (10, writes));
}

#[test]
fn a_hostname_that_another_parent_has_names_that_parent() {
    let mut world = exposed(&["web"]);
    world.tailnet.borrow_mut().names.insert("device-of-key-2".into(), "shop-web-1".into());
    world.apply(Resource::Service, service("copy", json!({"expose": "true", "hostname": "shop-web"})));
    assert!(world.said("because Service shop/web has the name shop-web; choose another hostname"));
}

#[test]
fn a_device_stays_on_its_control_server_unless_another_is_named() {
    let on =
        |server| Provisioner::offline(Args::default().resolve(NAMESPACE, "cluster.local", server).unwrap());
    let mut world = exposed(&["web"]);
    for (setting, expected) in
        [(Some("https://a"), "https://a"), (None, "https://a"), (Some("https://b"), "https://b")]
    {
        world.cluster.restart(on(setting)).unwrap();
        world.settle();
        assert_eq!(config(&world.only(Resource::Secret))["ServerURL"], expected);
    }
}

#[test]
fn a_proxy_on_a_dead_node_is_not_ready_and_says_what_to_do() {
    let mut world = exposed(&["web"]);
    let metadata = json!({"namespace": NAMESPACE, "name": pod_name(&world, "web")});
    let status = json!({"conditions": [{"type": "Ready", "status": "False"}]});
    world.apply(Resource::Pod, json!({"metadata": metadata, "status": status}));
    assert!(ready(&world, "web")["status"] == "False" && world.said("check its node"));
}

#[test]
fn credentials_for_another_tailnet_cost_a_lone_proxy_one_restart_and_not_its_device() {
    let mut world = exposed(&["web"]);
    world.tailnet.borrow_mut().api_is_elsewhere = true;
    world.wait(400);
    assert_eq!((pod_deletions(&world), world.tailnet.borrow().minted), (1, 1));
    assert!(ready(&world, "web")["message"].as_str().unwrap().contains("another tailnet"));
    assert!(can_serve(world.cluster.view().get::<Pod>(NAMESPACE, &pod_name(&world, "web")).unwrap()));
}
