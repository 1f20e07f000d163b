//! Whatever else is wrong with a parent, an edit that takes something away applies, and its device stays.

use super::*;

/// Annotations, each of which keeps an Ingress or a Service from having what it asks for.
const FAULTS: [(&str, &str); 3] = [("tags", "k8s"), ("proxy-class", "absent"), ("proxy-group", "absent")];

fn annotate(mut object: Value, key: &str, value: impl Into<Value>) -> Value {
    object["metadata"]["annotations"][format!("tailscale.com/{key}")] = value.into();
    object
}

/// The Ingress `web`, whose paths lead to these ports of the backend.
fn with_paths(group: &str, paths: &[(&str, u16)]) -> Value {
    let path = |(path, port): &(&str, u16)| {
        let backend = json!({"service": {"name": "backend", "port": {"number": port}}});
        json!({"path": path, "pathType": "Prefix", "backend": backend})
    };
    let mut ingress = ingress("web", "web", group);
    ingress["spec"]["rules"] = json!([{"http": {"paths": paths.iter().map(path).collect::<Value>()}}]);
    annotate(ingress, "funnel", "true")
}

const WIDE: [(&str, u16); 3] = [("/admin", 81), ("/api", 82), ("/moved", 83)];
/// One path is gone, one leads elsewhere and one is new.
const EDITED: [(&str, u16); 3] = [("/api", 82), ("/moved", 84), ("/new", 85)];

/// Each handler of port 443, with the port that it leads to.
fn routes(config: &Value) -> Vec<String> {
    let sites = config["Web"].as_object().unwrap();
    let (_, site) = sites.iter().find(|(address, _)| address.ends_with(":443")).unwrap();
    let route = |(path, handler): (&String, &Value)| {
        let port = handler["Proxy"].as_str().and_then(|url| url.rsplit(':').next()?.split('/').next());
        format!("{path} {}", port.unwrap_or("error"))
    };
    site["Handlers"].as_object().unwrap().iter().map(route).collect()
}

const NARROWED: [&str; 4] = ["/ 80", "/api 82", "/moved error", "/new error"];

fn own_config(world: &World) -> Value {
    serde_json::from_str(&data(&world.own(Resource::Secret), "serve-config").unwrap()).unwrap()
}

fn devices(world: &World) -> Vec<String> {
    world.tailnet.borrow().devices.keys().cloned().collect()
}

#[test]
fn an_ingress_with_a_fault_loses_funnel_and_paths_and_gains_nothing() {
    const CLUSTER_TRAFFIC: &str = "experimental-forward-cluster-traffic-via-ingress";
    for (key, value) in FAULTS {
        let mut world = world(&[]);
        world.put(Resource::Ingress, annotate(with_paths("", &WIDE), CLUSTER_TRAFFIC, "true"));
        let (before, wide) = (devices(&world), own_config(&world));
        world.put(Resource::Ingress, annotate(with_paths("", &WIDE), key, value));
        assert_eq!(own_config(&world), wide, "{key}");

        let edited = annotate(annotate(with_paths("", &EDITED), "funnel", "false"), key, value);
        world.put(
            Resource::Ingress,
            annotate(annotate(edited, "http-redirect", "true"), CLUSTER_TRAFFIC, "false"),
        );
        let config = own_config(&world);
        assert_eq!(routes(&config), NARROWED, "{key}");
        assert!(config["AllowFunnel"].is_null() && config["TCP"]["80"].is_null(), "{key}: {config}");
        assert!(!world.own(Resource::StatefulSet).to_string().contains("CLUSTER_TRAFFIC"), "{key}");

        world.put(Resource::Ingress, annotate(with_paths("", &EDITED), key, Value::Null));
        assert_eq!(routes(&own_config(&world)), ["/ 80", "/api 82", "/moved 84", "/new 85"], "{key}");
        assert_eq!(devices(&world), before, "{key}");
    }
}

#[test]
fn an_ingress_without_any_backend_answers_with_errors_and_can_leave_funnel() {
    let mut world = world(&[]);
    world.put(Resource::Ingress, with_paths("", &[("/api", 82)]));
    world.cluster.delete(Resource::Service, "shop", "backend").unwrap();
    world.put(Resource::Ingress, annotate(with_paths("", &[("/api", 82)]), "funnel", "false"));
    assert_eq!(routes(&own_config(&world)), ["/ error", "/api error"]);
    assert!(own_config(&world)["AllowFunnel"].is_null() && devices(&world).len() == 1);
}

#[test]
fn funnel_ends_while_the_proxy_waits_for_a_key_that_cannot_be_had() {
    let mut world = world(&[]);
    world.put(Resource::Ingress, with_paths("", &WIDE));
    (world.frozen, world.tailnet.borrow_mut().api_is_down) = (true, true);
    let secret = world.own(Resource::Secret);
    world.write_state(name(&secret), json!({"reissue_authkey": ""}));
    world.put(Resource::Ingress, annotate(with_paths("", &WIDE), "funnel", "false"));
    assert!(own_config(&world)["AllowFunnel"].is_null());
}

#[test]
fn a_member_with_a_fault_loses_paths_and_port_80() {
    let own_proxy_refused = vec![("proxy-group", ""), ("proxy-class", "absent")];
    for faults in [vec![FAULTS[0]], vec![FAULTS[2]], own_proxy_refused] {
        let mut world = world(&["blue"]);
        world.put(Resource::Ingress, annotate(with_paths("blue", &WIDE), "http-endpoint", "enabled"));
        let edited = annotate(with_paths("blue", &EDITED), "http-endpoint", Value::Null);
        world
            .put(Resource::Ingress, faults.iter().fold(edited, |it, (key, value)| annotate(it, key, *value)));
        let config = &world.file("blue", SERVE)["Services"]["svc:web"];
        assert_eq!(routes(config), NARROWED, "{faults:?}");
        assert!(config["TCP"]["80"].is_null(), "{faults:?}");
        assert_eq!(world.tailnet.borrow().services["web"], ["tcp:443"], "{faults:?}");
        assert_eq!(world.told("blue-0"), ["svc:web"], "{faults:?}");
    }
}

#[test]
fn an_entry_that_the_tailscale_operator_wrote_narrows_too() {
    let mut world = world(&["blue"]);
    world.put(Resource::Ingress, with_paths("blue", &WIDE));
    world.cluster.delete(Resource::ConfigMap, NAMESPACE, "ts-service-web").unwrap();
    world.put(Resource::Ingress, annotate(with_paths("blue", &EDITED), "tags", "k8s"));
    assert_eq!(routes(&world.file("blue", SERVE)["Services"]["svc:web"]), NARROWED);
}

#[test]
fn a_member_leaves_a_group_that_has_a_fault() {
    for fault in [json!({"proxyClass": "absent"}), json!({"tailnet": "other"})] {
        let mut world = world(&["blue"]);
        ["gone", "kept"]
            .into_iter()
            .for_each(|name| world.put(Resource::Ingress, ingress(name, name, "blue")));
        world.put(Resource::ProxyGroup, custom("blue", fault.clone()));
        world.cluster.delete(Resource::Ingress, "shop", "gone").unwrap();
        world.rest();
        assert_eq!([world.entries("blue"), world.told("blue-0")], [["svc:kept"]; 2], "{fault}");
        assert!(world.parent(Resource::Ingress, "gone").is_null(), "{fault}");
    }
}

#[test]
fn a_service_that_is_no_longer_exposed_stops_its_proxy_and_keeps_its_device() {
    let as_load_balancer = json!({"type": "LoadBalancer", "loadBalancerClass": "tailscale"});
    for (key, value) in FAULTS {
        for (expose, spec) in [("true", json!({})), ("false", as_load_balancer.clone())] {
            let mut exposed = service("db", json!({"expose": expose}));
            exposed["spec"] = spec;
            let mut world = world(&[]);
            world.put(Resource::Service, annotate(exposed.clone(), key, Value::Null));
            let before = devices(&world);
            world.put(Resource::Service, annotate(exposed.clone(), key, value));
            assert_eq!(world.children(Resource::Pod).len(), 1, "{key}");

            let mut egress = service("db", json!({"expose": null, "tailnet-ip": "100.64.0.9"}));
            egress["spec"] = json!({"type": "ClusterIP", "loadBalancerClass": null});
            world.put(Resource::Service, egress);
            assert!(world.children(Resource::Pod).is_empty(), "{key}");
            assert!(world.address(Resource::Service, "db").is_null(), "{key}");

            world.put(
                Resource::Service,
                annotate(annotate(exposed, key, Value::Null), "tailnet-ip", Value::Null),
            );
            assert_eq!((world.children(Resource::Pod).len(), devices(&world)), (1, before), "{key}");
        }
    }
}

#[test]
fn a_group_stops_forwarding_to_an_address_that_the_service_no_longer_has() {
    let mut world = world(&["blue"]);
    world.put(Resource::EndpointSlice, slice("db", true));
    world.put(Resource::Service, exposed("db", "db", "blue"));
    let mut alias = exposed("db", "db", "blue");
    alias["spec"] = json!({"type": "ExternalName", "externalName": "db.example.test", "clusterIP": null, "clusterIPs": null});
    world.put(Resource::Service, alias);
    assert!(world.entries("blue").is_empty() && world.told("blue-0").is_empty());
    assert!(world.tailnet.borrow().services.contains_key("db"));
}

#[test]
fn a_connector_with_a_fault_withdraws_what_it_no_longer_asks_for() {
    let router = |routes: Value| json!({"advertiseRoutes": routes});
    let connector = |spec: Value| custom("lan", spec);
    for fault in [
        json!({"proxyClass": "absent", "subnetRouter": router(json!(["10.1.0.0/16", "10.3.0.0/16"]))}),
        json!({"subnetRouter": router(json!(["10.1.0.0/16", "10.3.0.7/16"]))}),
    ] {
        let mut world = world(&[]);
        let wide = json!({"exitNode": true, "subnetRouter": router(json!(["10.1.0.0/16", "10.2.0.0/16"]))});
        world.put(Resource::Connector, connector(wide));
        world.cluster.apply(Resource::Connector, connector(json!({"exitNode": false}))).unwrap();
        world.put(Resource::Connector, connector(fault.clone()));
        assert_eq!(
            config(&world.own(Resource::Secret))["AdvertiseRoutes"],
            json!(["10.1.0.0/16"]),
            "{fault}"
        );
        world.put(Resource::Connector, connector(json!({"replicas": 0})));
        assert_eq!(config(&world.own(Resource::Secret))["AdvertiseRoutes"], json!([]), "{fault}");
        assert_eq!(devices(&world).len(), 1);
    }

    let mut world = world(&[]);
    world.put(Resource::Connector, connector(json!({"appConnector": {}})));
    world.put(
        Resource::Connector,
        connector(json!({"appConnector": null, "exitNode": true, "proxyClass": "absent"})),
    );
    let config = config(&world.own(Resource::Secret));
    assert_eq!(
        (&config["AppConnector"]["Advertise"], &config["AdvertiseRoutes"]),
        (&json!(false), &Value::Null)
    );
}
