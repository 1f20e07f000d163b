//! From an Ingress's rules to what its proxy serves.

use serde_json::{Value, json};
use tailspan_reconcile::Resource;

use crate::world::*;

fn path(path: &str, service: &str, port: Value) -> Value {
    json!({"path": path, "pathType": "Prefix", "backend": {"service": {"name": service, "port": port}}})
}

fn serving(paths: Value) -> World {
    let mut world = World::new();
    for (name, ip) in [("v4", "10.0.0.1"), ("v6", "fd00::1"), ("headless", "None")] {
        let mut backend = service(name, json!({}));
        backend["spec"]["clusterIP"] = json!(ip);
        world.apply(Resource::Service, backend);
    }
    let spec = json!({
        "ingressClassName": "tailscale",
        "tls": [{"hosts": ["shop.tail.ts.net"]}],
        "defaultBackend": path("", "v4", json!({"number": 8080}))["backend"],
        "rules": [{"http": {"paths": paths}}, {"host": "other", "http": {"paths": [path("/other", "v4", json!({"number": 1}))]}}],
    });
    world.apply(Resource::Ingress, json!({"metadata": {"namespace": "shop", "name": "site"}, "spec": spec}));
    world
}

fn handlers(world: &World) -> Value {
    let config: Value =
        serde_json::from_str(&data(&world.only(Resource::Secret), "serve-config").unwrap()).unwrap();
    config["Web"]["${TS_CERT_DOMAIN}:443"]["Handlers"].clone()
}

#[test]
fn each_path_leads_to_its_backends_address() {
    let world = serving(json!([
        path("", "v4", json!({"name": "web"})),
        path("/secure", "v6", json!({"number": 443})),
        path("/a\"b", "v4", json!({"number": 81})),
    ]));
    let expected = json!({
        "/": {"Proxy": "http://10.0.0.1:80/"},
        "/secure": {"Proxy": "https+insecure://[fd00::1]:443/secure"},
        "/a\"b": {"Proxy": "http://10.0.0.1:81/a\"b"},
    });
    assert_eq!(handlers(&world), expected);
    assert_eq!(config(&world.only(Resource::Secret))["Hostname"], "shop");
    assert!(world.said("PathUndefined") && world.said("its host is \"other\""));
}

#[test]
fn a_bad_path_is_named_and_spoils_no_other() {
    let world = serving(json!([
        path("/a", "absent", json!({"number": 80})),
        path("/b", "headless", json!({"number": 80})),
        path("/c", "v4", json!({"name": "grpc"})),
        path("/${TS_CERT_DOMAIN}", "v4", json!({"number": 80})),
        {"path": "/e", "pathType": "Prefix", "backend": {"resource": {"kind": "Bucket", "name": "e"}}},
    ]));
    assert_eq!(handlers(&world), json!({"/": {"Proxy": "http://10.0.0.1:8080/"}}));
    for index in 0..5 {
        assert!(world.said(&format!("spec.rules[0].http.paths[{index}] is skipped")), "{index}");
    }
}

#[test]
fn the_address_stays_while_the_proxy_restarts() {
    let mut world = serving(json!([]));
    let secret = name(&world.only(Resource::Secret)).to_owned();
    world.write_state(&secret, json!({"https_endpoint": null, "tailscale_capver": "142"}));
    world.cluster.settle().unwrap();
    let ingress = world.cluster.get(Resource::Ingress, "shop", "site").unwrap();
    assert_eq!(ingress["status"]["loadBalancer"]["ingress"][0]["hostname"], "shop.tail.ts.net");
}
