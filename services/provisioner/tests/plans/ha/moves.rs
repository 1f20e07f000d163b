//! What served a parent stays until a client can connect through its successor.

use super::*;

fn own_device(world: &World) -> Option<String> {
    data(&world.own(Resource::Secret), "device_fqdn")
}

#[test]
fn a_device_makes_way_for_the_service_and_goes_once_that_works() {
    let mut world = world(&["blue"]);
    world.put(Resource::Ingress, ingress("web", "web", ""));
    world.put(Resource::Ingress, ingress("web", "web", "blue"));
    assert_eq!((own_device(&world), world.tailnet.borrow().devices.len()), (None, 2));
    assert_eq!(world.address(Resource::Ingress, "web"), "web.tail.ts.net");
    assert!(!world.said("HostnameTaken"));
}

#[test]
fn without_a_certificate_or_approval_the_device_stays_renamed_and_can_have_its_name_back() {
    for host in ["refused", UNAPPROVED] {
        let mut world = world(&["blue"]);
        let on = |group| {
            let mut ingress = ingress("web", host, group);
            ingress["metadata"]["annotations"]["tailscale.com/http-redirect"] = json!("true");
            ingress
        };
        world.put(Resource::Ingress, on(""));
        let id = data(&world.own(Resource::Secret), "device_id").unwrap();
        world.put(Resource::Ingress, on("blue"));
        assert_eq!(world.told("blue-0"), [format!("svc:{host}")]);
        assert!(own_device(&world).unwrap().starts_with(&format!("{host}-old-")));

        world.put(Resource::Ingress, on(""));
        assert_eq!(own_device(&world), Some(format!("{host}.tail.ts.net")));
        assert_eq!(data(&world.own(Resource::Secret), "device_id"), Some(id));
        assert!(world.tailnet.borrow().services.is_empty() && world.tailnet.borrow().names.is_empty());
    }
}

#[test]
fn a_former_group_and_a_former_name_stay_until_the_tailnet_approves() {
    let mut world = world(&["blue", UNAPPROVED]);
    world.put(Resource::EndpointSlice, slice("db", true));
    world.put(Resource::Service, exposed("db", "db", "blue"));
    world.put(Resource::Service, exposed("db", "db", UNAPPROVED));
    assert_eq!([world.told("blue-0"), world.told("unapproved-0")], [["svc:db"]; 2]);
    let conditions = &world.parent(Resource::Service, "db")["status"]["conditions"];
    assert_eq!(conditions[1]["reason"], "ServiceNotApproved");

    world.put(Resource::Service, exposed("db", "db", "blue"));
    world.put(Resource::Service, exposed("db", UNAPPROVED, "blue"));
    assert_eq!(world.told("blue-0"), ["svc:db", "svc:unapproved"]);
}

#[test]
fn a_rule_for_the_full_name_is_served_on_a_group_and_off_it() {
    let on = |host: &str, group| {
        let mut ingress = ingress("gate", "gate", group);
        let path =
            json!({"path": "/", "pathType": "Prefix", "backend": ingress["spec"]["defaultBackend"].take()});
        ingress["spec"]["rules"] = json!([{"host": host, "http": {"paths": [path]}}]);
        ingress
    };
    let mut world = world(&["blue"]);
    world.put(Resource::Ingress, on("gate.tail.ts.net", "blue"));
    assert!(world.file("blue", SERVE).to_string().contains("Proxy"));

    world.put(Resource::Ingress, on("gate.other.ts.net", ""));
    assert!(world.said("NoValidBackends") && world.own(Resource::StatefulSet).is_null());
    assert!(world.tailnet.borrow().services.contains_key("gate"), "it has left for a path that refuses it");

    world.put(Resource::Ingress, on("gate.tail.ts.net", ""));
    assert!(data(&world.own(Resource::Secret), "serve-config").unwrap().contains("Proxy"));
    assert_eq!(world.address(Resource::Ingress, "gate"), "gate.tail.ts.net");
    assert!(world.tailnet.borrow().services.is_empty());
}

#[test]
fn a_device_keeps_its_name_if_the_group_would_refuse_the_parent() {
    let mut world = world(&["blue"]);
    let on = |group| {
        let mut service = exposed("six", "six", group);
        service["spec"]["clusterIP"] = json!("fd00::9");
        service
    };
    world.put(Resource::Service, on(""));
    world.put(Resource::Service, on("blue"));
    assert!(world.said("NoCommonFamily"));
    assert_eq!(
        (own_device(&world).unwrap().as_str(), &world.own(Resource::StatefulSet)["spec"]["replicas"]),
        ("six.tail.ts.net", &json!(1))
    );
}

#[test]
fn a_name_that_another_parents_device_has_is_refused_with_its_holder() {
    let mut world = world(&["blue"]);
    world.put(Resource::Service, exposed("first", "web", ""));
    world.put(Resource::Ingress, ingress("second", "web", "blue"));
    assert!(world.said("the hostname web is in use by Service shop/first; choose another"));
    assert_eq!(own_device(&world).unwrap(), "web.tail.ts.net");
}
