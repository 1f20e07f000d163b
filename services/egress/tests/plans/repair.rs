//! What somebody else did to the ConfigMap, to a child's labels, or to the Service's managed fields.

use serde_json::{Value, json};
use tailspan_proto::{EgressEntry, Kinded};
use tailspan_reconcile::{Resource, Write};

use crate::world::{World, bytes};

const IDS: [&str; 2] = ["app/z-old", "app/a-new"];

fn two_services() -> World {
    let mut world = World::new(false);
    world.service(IDS[0], "out", "100.64.0.1", &[80]).run().service(IDS[1], "out", "100.64.0.2", &[80]).run();
    world
}

fn match_port(world: &World, id: &str) -> u32 {
    world.config("out").unwrap().entries[&id.replace('/', "-")].ports[0].match_port
}

fn give_both(world: &mut World, port: u32) {
    let entry = |(key, entry): (&String, &EgressEntry)| {
        let ports = json!([{"protocol": "TCP", "matchPort": port, "targetPort": 80}]);
        let target = json!({"ip": entry.target.as_ref().unwrap().ip});
        (
            key.clone(),
            json!({"healthCheckEndpoint": entry.health_url, "tailnetTarget": target, "ports": ports}),
        )
    };
    let file: Value = world.config("out").unwrap().entries.iter().map(entry).collect();
    let metadata = json!({"namespace": "tailscale", "name": "out-egress-config"});
    world.apply(
        Resource::ConfigMap,
        json!({"metadata": metadata, "binaryData": {"egress-services": bytes(&file)}}),
    );
}

#[test]
fn a_shared_match_port_stays_with_the_service_that_uses_it() {
    for holder in IDS {
        let mut world = two_services();
        let before = IDS.map(|id| match_port(&world, id));
        let port = match_port(&world, holder);
        give_both(&mut world, port);
        world.run();
        assert_eq!(IDS.map(|id| match_port(&world, id)), before);
    }
}

#[test]
fn of_two_services_that_use_one_port_the_older_keeps_it_and_neither_is_ready_until_a_proxy_knows() {
    let mut world = two_services();
    let port = match_port(&world, IDS[0]);
    let newer = &world.in_use(IDS[1]).meta().name;
    let ports = json!([{"name": "tailscale-unnamed", "port": 80, "targetPort": port}]);
    let restored = json!({"metadata": {"namespace": "tailscale", "name": newer}, "spec": {"ports": ports}});
    give_both(world.apply(Resource::Service, restored), port);
    world.sync("out-0").sync("out-1");
    for id in IDS {
        assert_eq!(world.readiness(id), ("False", "NotReadyToRouteTraffic"));
        assert!(world.addresses(id).is_empty());
    }
    assert!(match_port(&world, IDS[0]) == port && match_port(&world, IDS[1]) != port);

    for id in IDS {
        assert_eq!(world.run().readiness(id), ("True", "ReadyToRouteTraffic"));
        assert_eq!(world.in_use(id).ports[0].target_port, match_port(&world, id));
    }
}

/// Gives the children the kind of name that Tailscale's operator generates.
fn rename_children(world: &mut World, id: &str, name: &str) {
    let old = world.in_use(id).meta().name.clone();
    for (resource, suffix) in [(Resource::Service, ""), (Resource::EndpointSlice, "-ipv4")] {
        let text = world.0.get(resource, "tailscale", &format!("{old}{suffix}")).unwrap().to_string();
        world.delete(resource, &format!("{old}{suffix}"));
        world.apply(resource, serde_json::from_str(&text.replace(&old, name)).unwrap());
    }
    world.run();
}

#[test]
fn a_cluster_ip_service_gets_its_labels_back_and_nothing_else_changes() {
    for labels in
        [json!(null), json!({"tailscale.com/svc-type": null}), json!({"tailscale.com/proxy-group": null})]
    {
        let mut world = two_services();
        rename_children(&mut world, IDS[0], "ts-z-old-x7k2p");
        let before = world.in_use(IDS[0]).meta().clone();
        world.0.writes.clear();
        let metadata = json!({"namespace": "tailscale", "name": before.name, "labels": labels});
        world.apply(Resource::Service, json!({"metadata": metadata})).run();
        assert_eq!(world.in_use(IDS[0]).meta().labels, before.labels);
        assert!(
            matches!(&world.0.writes[..], [Write::Patch { target, .. }] if target.uid == before.uid),
            "{:?}",
            world.0.writes
        );
    }
}

#[test]
fn external_name_is_left_without_an_owner_only_where_helm_applies_the_service() {
    for (applier, keeps_it) in [("helm", false), ("kustomize-controller", true)] {
        let mut world = two_services();
        let ours = json!({"f:metadata": {"f:finalizers": {}}, "f:spec": {"f:externalName": {}}});
        let entries = json!([
            {"manager": applier, "operation": "Apply", "fieldsV1": {"f:spec": {"f:type": {}}}},
            {"manager": "tailspan-egress", "operation": "Update", "fieldsV1": ours},
        ]);
        world.edit(IDS[0], json!({"metadata": {"managedFields": entries}})).settle();
        let after = &world.0.get(Resource::Service, "app", "z-old").unwrap()["metadata"]["managedFields"];
        assert_eq!((&after[0], &after[1]["fieldsV1"]["f:metadata"]), (&entries[0], &ours["f:metadata"]));
        assert_eq!(after[1]["fieldsV1"]["f:spec"].is_object(), keeps_it);
    }
}
