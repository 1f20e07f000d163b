//! PeerRelays. The golden case `peer-relay` pins what each field does.

use serde_json::{Value, json};
use tailspan_provisioner::Args;
use tailspan_reconcile::{Resource, Write};

use crate::parents::own;
use crate::world::{World, config, custom, data};

const FIRST: &str = "peerrelay-edge-0";
const SECOND: &str = "peerrelay-edge-1";

impl World {
    fn edit_relay(&mut self, spec: Value) {
        self.apply(Resource::PeerRelay, custom("edge", spec));
    }

    /// Each as `replica address`.
    fn endpoints(&self) -> Vec<String> {
        let endpoints = self.global(Resource::PeerRelay, "edge")["status"]["endpoints"].take();
        let text = |it: &Value| format!("{} {}", it["replica"], it["address"].as_str().unwrap());
        endpoints.as_array().into_iter().flatten().map(text).collect()
    }

    fn relay_config(&self, pod: &str) -> Value {
        config(&self.child(Resource::Secret, &format!("{pod}-config")))
    }
}

#[test]
fn a_missing_address_is_said_before_a_missing_pod_and_each_replica_is_told_its_own() {
    let mut world = World::new();
    world.logins_blocked = true;
    world.edit_relay(json!({"replicas": 2}));
    world.expect_unready(Resource::PeerRelay, "edge", "EndpointsPending", FIRST);
    world.give_addresses(
        FIRST,
        json!([{"ip": "203.0.113.9"}, {"ip": "2001:db8::1"}, {"hostname": "localhost"}]),
    );
    world.expect_unready(Resource::PeerRelay, "edge", "EndpointsPending", SECOND);
    world.give_addresses(SECOND, json!([{"ip": "203.0.113.2"}]));
    world.expect_unready(Resource::PeerRelay, "edge", "PodsPending", "to log in");
    world.logins_blocked = false;
    world.settle();
    world.expect_ready(Resource::PeerRelay, "edge");
    assert_eq!(world.endpoints(), ["0 2001:db8::1", "0 203.0.113.9", "1 203.0.113.2"]);
    assert_eq!(
        world.relay_config(FIRST)["RelayServerStaticEndpoints"],
        json!(["[2001:db8::1]:41641", "203.0.113.9:41641"])
    );

    let pods = world.pods();
    world.give_addresses(SECOND, json!([{"ip": "203.0.113.3"}]));
    assert_eq!(world.relay_config(SECOND)["RelayServerStaticEndpoints"], json!(["203.0.113.3:41641"]));
    world.give_addresses(SECOND, json!([]));
    assert!(!world.relay_config(SECOND).to_string().contains("203.0.113"));
    assert!(!world.said("EndpointsPending"));
    world.wait(300);
    assert!(world.said("EndpointsPending") && world.pods() == pods);
}

#[test]
fn a_load_balancers_name_is_resolved_and_until_then_the_last_addresses_stay() {
    let mut world = World::new();
    world.edit_relay(json!({}));
    world.give_addresses(FIRST, json!([{"ip": "203.0.113.9"}]));
    // No resolver is asked about a name with a NUL, so this lookup fails without traffic.
    world.give_addresses(FIRST, json!([{"hostname": "localhost\0"}]));
    assert_eq!(world.endpoints(), ["0 203.0.113.9"]);
    world.give_addresses(FIRST, json!([{"hostname": "localhost"}]));
    world.expect_ready(Resource::PeerRelay, "edge");
    assert_eq!(world.endpoints(), ["0 127.0.0.1"]);
    assert_eq!(world.relay_config(FIRST)["RelayServerStaticEndpoints"], json!(["127.0.0.1:41641"]));

    world.cluster.writes.clear();
    world.restart(&Args::default());
    world.wait(130);
    assert_eq!(world.cluster.writes, []);
}

#[test]
fn scaling_down_deletes_the_surplus_devices_and_services_and_a_deletion_leaves_nothing() {
    let mut world = World::new();
    world.edit_relay(json!({"replicas": 2}));
    [FIRST, SECOND].into_iter().for_each(|pod| world.give_addresses(pod, json!([{"ip": "203.0.113.9"}])));
    let (service, device) = (world.child(Resource::Service, FIRST), world.tailnet.device_ids().remove(0));
    world.edit_relay(json!({"replicas": 1}));
    assert_eq!((world.only(Resource::Service), world.tailnet.device_ids()), (service, vec![device]));
    assert_eq!((world.names(Resource::Secret).len(), world.endpoints().len()), (2, 1));

    world.edit_relay(json!({"replicas": 0}));
    world.expect_ready(Resource::PeerRelay, "edge");
    assert!(world.endpoints().is_empty() && world.names(Resource::Service).is_empty());
    world.edit_relay(json!({"replicas": 1}));
    world.remove(Resource::PeerRelay, "edge");
    assert_eq!((world.tailnet.device_ids(), world.leftovers()), (vec![], vec![]));
}

#[test]
fn an_invalid_edit_names_its_field_and_changes_nothing() {
    let mut world =
        World::with(&Args { proxy_default_class: Some("not-for-relays".into()), ..Args::default() });
    world.edit_relay(json!({}));
    world.give_addresses(FIRST, json!([{"ip": "203.0.113.9"}]));
    let state = |world: &World| (world.pods(), world.children(Resource::Service), world.endpoints());
    let before = state(&world);
    let one_address = json!({"elasticIPs": [{"allocationID": "eipalloc-1", "subnetID": "subnet-1"}]});
    for (edit, reason, words) in [
        (json!({"replicas": 2, "aws": one_address}), "AWSConfigInvalid", "spec.aws.elasticIPs: "),
        (json!({"replicas": 257}), "PeerRelayInvalid", "spec.replicas: "),
        (json!({"service": {"annotations": {"a b": "c"}}}), "PeerRelayInvalid", "spec.service.annotations: "),
        (json!({"proxyClass": "missing"}), "PeerRelayCreationFailed", "ProxyClass missing does not exist"),
    ] {
        world.edit_relay(edit);
        world.expect_unready(Resource::PeerRelay, "edge", reason, words);
        assert_eq!(state(&world), before);
        world.edit_relay(json!({"replicas": 1, "aws": null, "service": null, "proxyClass": null}));
        world.expect_ready(Resource::PeerRelay, "edge");
    }
}

#[test]
fn a_service_of_its_name_that_is_a_strangers_is_left_alone() {
    let mut world = World::new();
    world.apply(Resource::Service, json!({"metadata": own(FIRST), "spec": {"ports": [{"port": 80}]}}));
    let theirs = world.only(Resource::Service);
    world.edit_relay(json!({}));
    world.expect_unready(
        Resource::PeerRelay,
        "edge",
        "PeerRelayCreationFailed",
        "Service tailscale/peerrelay-edge-0 exists",
    );
    world.remove(Resource::PeerRelay, "edge");
    assert_eq!((world.only(Resource::Service), world.tailnet.borrow().minted), (theirs, 0));
}

#[test]
fn taking_over_keeps_the_pods_the_load_balancers_and_the_name_of_the_config() {
    for file in ["cap-142.hujson", "cap-145.hujson"] {
        let mut world = World::new();
        world.leave_relay("edge", json!({"replicas": 2}), file);
        let pods =
            world.hand_over(&Args { proxy_priority_class_name: Some("high".into()), ..Args::default() });
        let balancers = |world: &World| {
            let parts = |it: Value| json!([it["metadata"]["uid"], it["metadata"]["finalizers"], it["spec"]]);
            Vec::from_iter(world.children(Resource::Service).into_iter().map(parts))
        };
        let before = (balancers(&world), world.only(Resource::StatefulSet)["spec"].take());
        world.wait(130);
        assert_eq!((balancers(&world), world.only(Resource::StatefulSet)["spec"].take()), before);
        assert_eq!(
            (world.pods(), world.false_conditions(), world.tailnet.borrow().minted),
            (pods, vec![], 0)
        );
        assert_eq!(world.endpoints(), ["0 203.0.113.10", "1 203.0.113.11"]);
        let secret = world.child(Resource::Secret, "peerrelay-edge-0-config");
        assert_eq!(Vec::from_iter(secret["data"].as_object().unwrap().keys()), [file]);
        assert!(!data(&secret, file).unwrap().contains("AuthKey"));
        assert!(
            world.only(Resource::StatefulSet)["metadata"]["annotations"]["tailspan.io/adopted"].is_null()
        );
        let accounts = |world: &World| world.only(Resource::RoleBinding)["subjects"].to_string();
        assert!(accounts(&world).contains(r#""proxies""#));

        world.edit_relay(json!({"replicas": 3, "service": {"annotations": {"team": "a"}}}));
        assert_eq!(balancers(&world)[..2], before.0);
        assert!(!accounts(&world).contains(r#""proxies""#));
        assert!(!world.cluster.writes.iter().any(|write| matches!(write, Write::Delete { .. })));
    }
}

#[test]
fn a_relay_from_before_the_health_check_is_not_restarted_for_it() {
    let mut world = World::new();
    world.leave_relay("edge", json!({}), "cap-142.hujson");
    let mut set = world.only(Resource::StatefulSet);
    let container = &mut set["spec"]["template"]["spec"]["containers"][0];
    container["env"].as_array_mut().unwrap().pop();
    container["ports"] = json!([]);
    world.cluster.apply(Resource::StatefulSet, set).unwrap();
    let pods = world.hand_over(&Args::default());
    world.settle();
    assert_eq!(world.pods(), pods);
    // AWS would find nothing on that port, so it is told to check only once the Pods have changed.
    let is_checked =
        |world: &World| world.child(Resource::Service, FIRST).to_string().contains("healthcheck");
    assert!(!is_checked(&world));
    world.edit_relay(json!({"replicas": 2}));
    assert!(is_checked(&world));
}
