//! What looks well and is not is said.

use super::*;

fn is_configured(world: &World) -> (Value, Value) {
    let condition = &world.parent(Resource::Service, "db")["status"]["conditions"][1];
    (condition["status"].clone(), condition["reason"].clone())
}

fn serving_db() -> World {
    let mut world = world(&["blue"]);
    world.put(Resource::EndpointSlice, slice("db", true));
    let mut db = exposed("db", "db", "blue");
    db["spec"] = json!({"type": "LoadBalancer", "loadBalancerClass": "tailscale"});
    world.put(Resource::Service, db);
    assert_eq!(is_configured(&world).0, "True");
    world
}

#[test]
fn a_member_is_ready_only_while_a_ready_pod_advertises_it_and_keeps_its_address() {
    let mut world = serving_db();
    let mut set_ready = |pod: &str, status: &str| {
        let status = json!({"conditions": [{"type": "Ready", "status": status}]});
        world
            .put(Resource::Pod, json!({"metadata": {"namespace": NAMESPACE, "name": pod}, "status": status}));
        assert_eq!(world.address(Resource::Service, "db"), "db.tail.ts.net");
        is_configured(&world)
    };
    assert_eq!(set_ready("blue-0", "False").0, "True");
    assert_eq!(set_ready("blue-1", "False"), (json!("False"), json!("ProxiesNotReady")));
    assert_eq!(set_ready("blue-0", "True").0, "True");
}

#[test]
fn a_member_is_told_when_its_group_is_scaled_to_zero_or_deleted() {
    let mut world = serving_db();
    world.put(Resource::ProxyGroup, custom("blue", json!({"replicas": 0})));
    assert!(world.said("ProxyGroup blue has 0 replicas"));
    assert_eq!(is_configured(&world), (json!("False"), json!("ProxyGroupScaledToZero")));
    world.cluster.delete(Resource::ProxyGroup, "", "blue").unwrap();
    world.rest();
    assert!(world.said("ProxyGroupNotFound"));
}

#[test]
fn tags_that_the_group_lacks_are_named() {
    let mut world = serving_db();
    assert!(!world.said("TagsDiffer"));
    world.put(Resource::Service, service("db", json!({"tags": "tag:db"})));
    assert!(world.said("the Tailscale Service has tag:db and ProxyGroup blue has tag:k8s"));
    assert_eq!(is_configured(&world).0, "True");
}

#[test]
fn a_member_that_the_tailnet_has_not_approved_is_not_ready() {
    let mut world = world(&["blue"]);
    world.put(Resource::EndpointSlice, slice("db", true));
    world.put(Resource::Service, exposed("db", UNAPPROVED, "blue"));
    assert_eq!(is_configured(&world), (json!("False"), json!("ServiceNotApproved")));
}

#[test]
fn a_backend_without_the_port_or_without_endpoints_is_named() {
    for group in ["", "blue"] {
        let mut world = world(&["blue"]);
        world.put(Resource::EndpointSlice, slice("backend", true));
        world.put(Resource::Ingress, ingress("web", "web", group));
        assert!(!world.cluster.events.iter().any(|event| event.reason.starts_with("Backend")));
        world.put(Resource::EndpointSlice, slice("backend", false));
        assert!(world.said("spec.defaultBackend: Service backend has no ready endpoint"));

        let mut wrong = ingress("web", "web", group);
        wrong["spec"]["defaultBackend"]["service"]["port"]["number"] = json!(8080);
        world.put(Resource::Ingress, wrong);
        assert!(world.said("Service backend has no TCP port 8080"));
    }
}

#[test]
fn settings_without_effect_are_named() {
    let mut world = world(&[]);
    world.put(Resource::Ingress, ingress("plain", "plain.tail.ts.net", ""));
    assert!(!world.said("no effect"));
    let mut ported = ingress("web", "web.example.com", "");
    ported["spec"]["tls"][0]["secretName"] = json!("web-tls");
    ported["metadata"]["annotations"]["nginx.ingress.kubernetes.io/auth-url"] =
        json!("https://login.example.com");
    world.put(Resource::Ingress, ported);
    for words in
        ["the domain example.com has no effect", "secretName: has no effect", "auth-url: is for another"]
    {
        assert!(world.said(words), "{words}");
    }

    let endpoints = json!({"nodePort": {"ports": [{"port": 30000}]}});
    world.put(Resource::ProxyClass, custom("fixed", json!({"staticEndpoints": endpoints})));
    world.put(Resource::Connector, custom("exit", json!({"exitNode": true, "proxyClass": "fixed"})));
    assert!(world.said("staticEndpoints have no effect on a Connector"));
}
