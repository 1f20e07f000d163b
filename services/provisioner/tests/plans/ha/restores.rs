//! Claims that were made in another cluster, or before claims named their cluster.

use tailspan_provisioner::{Args, Settings};
use tailspan_reconcile::ORPHAN_GRACE;

use super::*;
use crate::world::settings;

/// The Ingress `web` is served, and a provisioner of this cluster has just started on its objects.
fn restored_into(cluster_id: &str, has_stamp: bool, has_parent: bool) -> World {
    let mut world = world(&["blue"]);
    world.put(Resource::Ingress, ingress("web", "web", "blue"));
    if !has_stamp {
        let metadata = json!({"namespace": NAMESPACE, "name": "ts-service-web"});
        world
            .cluster
            .apply(Resource::ConfigMap, json!({"metadata": metadata, "data": {"cluster": null}}))
            .unwrap();
    }
    if !has_parent {
        let unheld = json!({"metadata": {"namespace": "shop", "name": "web", "finalizers": []}});
        world.cluster.apply(Resource::Ingress, unheld).unwrap();
        world.cluster.delete(Resource::Ingress, "shop", "web").unwrap();
    }
    let settings = Settings { cluster_id: cluster_id.to_owned(), ..settings(&Args::default()) };
    world.cluster.restart(Provisioner::offline(settings)).unwrap();
    world.rest();
    world
}

#[test]
fn only_the_cluster_that_an_orphaned_claim_names_deletes_its_service() {
    for (cluster, has_stamp, stays) in
        [("this", true, false), ("second", true, true), ("second", false, true)]
    {
        let mut world = restored_into(cluster, has_stamp, false);
        world.cluster.advance(2 * ORPHAN_GRACE).unwrap();
        world.rest();
        assert_eq!(world.tailnet.borrow().services.contains_key("web"), stays, "{cluster} {has_stamp}");
        assert!(world.entries("blue").is_empty(), "{cluster} {has_stamp}");
    }
}

#[test]
fn a_claim_is_adopted_along_with_its_parent() {
    for has_stamp in [true, false] {
        let mut world = restored_into("second", has_stamp, true);
        assert_eq!(world.child(Resource::ConfigMap, "ts-service-web")["data"]["cluster"], "second");
        assert_eq!(world.told("blue-0"), ["svc:web"]);
        world.cluster.delete(Resource::Ingress, "shop", "web").unwrap();
        world.rest();
        assert!(world.tailnet.borrow().services.is_empty());
    }
}

#[test]
fn capitals_are_sent_in_lower_case_unless_the_tailnet_has_them_already() {
    let mut world = world(&["blue"]);
    world.put(Resource::Service, exposed("db", "DB", "blue"));
    assert_eq!(Vec::from_iter(world.tailnet.borrow().services.keys()), ["db"]);

    let metadata = json!({"namespace": NAMESPACE, "name": "ts-service-db"});
    world.put(Resource::ConfigMap, json!({"metadata": metadata, "data": {"service": "svc:DB"}}));
    assert_eq!(world.entries("blue"), ["svc:DB"]);
}
