//! From an Ingress's rules to what its proxy serves.

use serde_json::{Value, json};
use tailspan_formats::serve::Site;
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
fn a_bad_path_is_named_answers_with_an_error_and_spoils_no_other() {
    let world = serving(json!([
        path("/a", "absent", json!({"number": 80})),
        path("/b", "headless", json!({"number": 80})),
        path("/c", "v4", json!({"name": "grpc"})),
        path("/${TS_CERT_DOMAIN}", "v4", json!({"number": 80})),
        {"path": "/e", "pathType": "Prefix", "backend": {"resource": {"kind": "Bucket", "name": "e"}}},
    ]));
    let expected = json!({"/": {"Proxy": "http://10.0.0.1:8080/"}, "/a": {}, "/b": {}, "/c": {}, "/e": {}});
    assert_eq!(handlers(&world), expected);
    for index in 0..5 {
        assert!(world.said(&format!("spec.rules[0].http.paths[{index}] is not served")), "{index}");
    }
}

fn exact(text: &str, port: u16) -> Value {
    let mut path = path(text, "v4", json!({"number": port}));
    path["pathType"] = json!("Exact");
    path
}

fn set_paths(world: &mut World, paths: Value) {
    let spec = json!({"rules": [{"http": {"paths": paths}}]});
    world.apply(Resource::Ingress, json!({"metadata": {"namespace": "shop", "name": "site"}, "spec": spec}));
}

/// The port that each request reaches, or "error".
fn answers<const N: usize>(world: &World, requests: [&str; N]) -> [String; N] {
    let site: Site = serde_json::from_value(json!({"Handlers": handlers(world)})).unwrap();
    let port = |request| Some(site.handler_for(request)?.backend()?.rsplit(':').next()?.to_owned());
    requests.map(|request| port(request).unwrap_or_else(|| "error".to_owned()))
}

#[test]
fn an_exact_path_leaves_longer_ones_to_what_encloses_it() {
    let prefix = path("/b", "v4", json!({"number": 4}));
    let mut world = serving(json!([exact("/", 1), exact("/a", 2), exact("/b", 3), prefix]));
    let requests = ["/", "/x", "/a", "/a/", "/a/x", "/b", "/b/x"];
    assert_eq!(answers(&world, requests), ["1", "8080", "2", "8080", "8080", "3", "4"]);
    assert_eq!(handlers(&world)["//"]["Proxy"], "http://10.0.0.1:8080/");
    assert!(!world.said("UnsupportedPathTypeExact"));

    let metadata = json!({"namespace": "shop", "name": "site"});
    world.apply(Resource::Ingress, json!({"metadata": metadata, "spec": {"defaultBackend": null}}));
    assert_eq!(answers(&world, requests), ["1", "error", "2", "error", "error", "3", "4"]);
}

#[test]
fn an_exact_path_that_ends_in_a_slash_is_refused() {
    let world = serving(json!([exact("/a/", 1)]));
    assert_eq!(answers(&world, ["/a/", "/a/x", "/x"]), ["error", "error", "8080"]);
    assert!(world.said("cannot match one that ends in a slash"));
}

#[test]
fn a_prefix_that_is_made_exact_narrows_but_an_adopted_exact_path_stays() {
    let prefix = |text| path(text, "v4", json!({"number": 1}));
    let mut world = serving(json!([prefix("/old"), prefix("/new")]));
    let secret = world.only(Resource::Secret);
    let annotations = json!({"tailspan.io/exact-as-prefix": null});
    let metadata = json!({"namespace": "tailscale", "name": name(&secret), "annotations": annotations});
    world.cluster.apply(Resource::Secret, json!({"metadata": metadata})).unwrap();
    set_paths(&mut world, json!([exact("/old", 1), prefix("/new")]));
    assert_eq!(world.only(Resource::Secret)["data"], secret["data"]);
    assert!(world.said("paths[0]: pathType Exact is still served as Prefix"));

    set_paths(&mut world, json!([exact("/old", 1), exact("/new", 1)]));
    assert_eq!(answers(&world, ["/old/x", "/new/x"]), ["1", "8080"]);
    set_paths(&mut world, json!([prefix("/old")]));
    set_paths(&mut world, json!([exact("/old", 1)]));
    assert_eq!(answers(&world, ["/old", "/old/x"]), ["1", "8080"]);
}

#[test]
fn a_port_that_declares_https_is_spoken_to_over_tls() {
    let mut world = serving(json!([
        path("/named", "v4", json!({"name": "web"})),
        path("/n", "v4", json!({"number": 80}))
    ]));
    let ports = json!([{"name": "web", "port": 80, "appProtocol": "https"}]);
    world.apply(
        Resource::Service,
        json!({"metadata": {"namespace": "shop", "name": "v4"}, "spec": {"ports": ports}}),
    );
    for key in ["/named", "/n"] {
        assert_eq!(handlers(&world)[key]["Proxy"], format!("https+insecure://10.0.0.1:80{key}"));
    }
    assert_eq!(handlers(&world)["/"]["Proxy"], "http://10.0.0.1:8080/");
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
