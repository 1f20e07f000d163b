//! Entries that the Tailscale operator wrote have no claims.

use tailspan_provisioner::Args;
use tailspan_reconcile::{ORPHAN_GRACE, Write};

use super::*;
use crate::world::provisioner;

/// The Ingress `web` and the Service `db` are served, and their claims are gone.
fn inherited() -> World {
    let mut world = world(&["blue"]);
    world.put(Resource::Ingress, ingress("web", "web", "blue"));
    world.put(Resource::EndpointSlice, slice("db", true));
    world.put(Resource::Service, exposed("db", "db", "blue"));
    for claim in ["ts-service-web", "ts-service-db"] {
        world.cluster.delete(Resource::ConfigMap, NAMESPACE, claim).unwrap();
    }
    world.cluster.restart(provisioner(&Default::default())).unwrap();
    world.cluster.writes.clear();
    world
}

#[test]
fn taking_over_changes_no_config_and_no_address() {
    let mut world = inherited();
    world.rest();
    let is_expected = |write: &&Write| {
        let key = &write.target().key;
        key.name.starts_with("ts-service-") || key.name == "db"
    };
    assert_eq!(world.cluster.writes.iter().find(|write| !is_expected(write)), None);
    assert_eq!(world.told("blue-0"), ["svc:db", "svc:web"]);
}

#[test]
fn a_name_stays_with_the_parent_that_is_served_under_it() {
    let mut world = inherited();
    world.put(Resource::Service, exposed("a-rival", "web", "blue"));
    assert!(world.said("the hostname web is in use by Ingress shop/web"));
    assert_eq!(world.tailnet.borrow().services["web"], ["tcp:443"]);
}

#[test]
fn a_rival_for_an_unclaimed_name_wakes_only_for_its_namesakes() {
    let mut world = inherited();
    world.put(Resource::Service, service("db", json!({"tags": "k8s"})));
    world.put(Resource::Service, exposed("a-rival", "db", "blue"));
    assert!(world.said("the hostname db is in use by Service shop/db"));
    let mut wakes_the_rival = |resource, patch| {
        world.cluster.apply(resource, patch).unwrap();
        world.cluster.due().iter().any(|key| key.name == "a-rival")
    };
    assert!(!wakes_the_rival(Resource::Ingress, ingress("web", "www", "blue")));
    assert!(wakes_the_rival(Resource::Service, service("db", json!({"hostname": "database"}))));
}

#[test]
fn a_parent_that_was_deleted_during_the_switch_is_released() {
    let mut world = inherited();
    world.cluster.delete(Resource::Ingress, "shop", "web").unwrap();
    world.rest();
    assert!(world.cluster.list(Resource::Ingress).is_empty());
    assert_eq!(Vec::from_iter(world.tailnet.borrow().services.keys()), ["db"]);
    assert_eq!(world.entries("blue"), ["svc:db"]);
    assert!(world.child(Resource::Secret, "web.tail.ts.net").is_null());
}

#[test]
fn an_invalid_parent_keeps_its_entry_and_one_without_a_parent_goes_after_a_while() {
    let mut world = inherited();
    world.cluster.apply(Resource::Service, service("db", json!({"tags": "k8s"}))).unwrap();
    let unheld = json!({"metadata": {"namespace": "shop", "name": "web", "finalizers": []}});
    world.cluster.apply(Resource::Ingress, unheld).unwrap();
    world.cluster.delete(Resource::Ingress, "shop", "web").unwrap();
    world.rest();
    assert_eq!(world.told("blue-0"), ["svc:db", "svc:web"]);

    world.cluster.advance(2 * ORPHAN_GRACE).unwrap();
    world.rest();
    assert_eq!((world.told("blue-0"), world.entries("blue")), (vec!["svc:db".into()], vec!["svc:db".into()]));
}

#[test]
fn a_class_setting_that_the_migration_has_lost_deletes_nothing() {
    let mut world = world(&["blue"]);
    let configured = Args { default_load_balancer: Some("true".into()), ..Args::default() };
    world.cluster.restart(provisioner(&configured)).unwrap();
    let mut balancer = service("db", json!({}));
    balancer["spec"]["type"] = json!("LoadBalancer");
    world.put(Resource::Service, balancer);
    world.put(Resource::Ingress, ingress("own", "own", ""));
    world.put(Resource::Ingress, ingress("web", "web", "blue"));
    world.cluster.delete(Resource::ConfigMap, NAMESPACE, "ts-service-web").unwrap();
    for secret in world.children(Resource::Secret) {
        let metadata =
            json!({"namespace": NAMESPACE, "name": name(&secret), "annotations": {"tailspan.io/tags": null}});
        world.cluster.apply(Resource::Secret, json!({"metadata": metadata})).unwrap();
    }
    world
        .cluster
        .restart(provisioner(&Args { ingress_class_name: Some("other".into()), ..Args::default() }))
        .unwrap();
    world.cluster.advance(2 * ORPHAN_GRACE).unwrap();
    world.rest();
    assert!(
        world.said("set OPERATOR_INGRESS_CLASS_NAME") && world.said("set OPERATOR_DEFAULT_LOAD_BALANCER")
    );
    assert_eq!((world.tailnet.borrow().devices.len(), world.told("blue-0")), (4, vec!["svc:web".into()]));

    for name in ["own", "web"] {
        let metadata = json!({"namespace": "shop", "name": name});
        world.put(Resource::Ingress, json!({"metadata": metadata, "spec": {"ingressClassName": null}}));
    }
    assert_eq!((world.tailnet.borrow().devices.len(), world.told("blue-0")), (3, Vec::new()));
}
