//! A Tailscale Service is on the tailnet of the group that serves it.

use super::*;
use crate::tailnet::Shared;

/// With the group `home` on the default tailnet, and `away` on the Tailnet `red`.
fn two_tailnets() -> (World, Shared) {
    let mut world = world(&[]);
    world.tailnet.borrow_mut().counts_ids = true;
    let red = world.add_tailnet("red");
    world.put(Resource::ProxyGroup, group("home"));
    world.put(Resource::ProxyGroup, custom("away", json!({"type": "ingress", "tailnet": "red"})));
    (world, red)
}

fn services(tailnet: &Shared) -> Vec<String> {
    tailnet.borrow().services.keys().cloned().collect()
}

fn claims(world: &World) -> Vec<String> {
    world.names(Resource::ConfigMap).into_iter().filter(|name| name.starts_with("ts-service-")).collect()
}

#[test]
fn one_hostname_has_a_holder_on_each_tailnet() {
    let (mut world, red) = two_tailnets();
    world.put(Resource::Ingress, ingress("one", "web", "home"));
    world.put(Resource::Ingress, ingress("two", "web", "away"));
    assert_eq!(
        ["one", "two"].map(|it| world.address(Resource::Ingress, it)),
        ["web.tail.ts.net", "web.red.ts.net"]
    );
    assert_eq!(claims(&world), ["ts-service-web", "ts-service-web.red"]);
    assert!(!world.said("HostnameTaken"));
    world.put(Resource::Service, exposed("three", "web", "away"));
    assert!(world.said("the hostname web is in use by Ingress shop/two"));

    world.cluster.delete(Resource::Service, "shop", "three").unwrap();
    world.cluster.delete(Resource::Ingress, "shop", "two").unwrap();
    world.rest();
    assert_eq!((services(&world.tailnet), services(&red)), (vec!["web".into()], vec![]));
    assert_eq!((world.told("home-0"), world.told("away-0")), (vec!["svc:web".into()], vec![]));
    assert!(!world.child(Resource::Secret, "web.tail.ts.net").is_null());
}

#[test]
fn namesakes_that_the_tailscale_operator_left_are_each_released_on_their_own_tailnet() {
    let (mut world, red) = two_tailnets();
    for (name, group) in [("a", "home"), ("b", "away")] {
        world.put(Resource::EndpointSlice, slice(name, true));
        world.put(Resource::Service, exposed(name, "db", group));
    }
    claims(&world)
        .iter()
        .for_each(|claim| world.cluster.delete(Resource::ConfigMap, NAMESPACE, claim).unwrap());
    world.cluster.delete(Resource::Service, "shop", "b").unwrap();
    world.restart(&Default::default());
    world.rest();
    assert_eq!((services(&world.tailnet), services(&red)), (vec!["db".into()], vec![]));
    assert_eq!((world.entries("home"), world.entries("away")), (vec!["svc:db".into()], vec![]));
    assert_eq!(claims(&world), ["ts-service-db"]);
}

#[test]
fn an_ingress_leaves_one_tailnet_only_once_it_is_served_on_the_other() {
    let (mut world, red) = two_tailnets();
    world.put(Resource::Ingress, ingress("web", "web", "home"));
    red.borrow_mut().api_is_down = true;
    world.put(Resource::Ingress, ingress("web", "web", "away"));
    assert_eq!(world.address(Resource::Ingress, "web"), "web.tail.ts.net");
    assert_eq!(world.told("home-0"), ["svc:web"]);

    red.borrow_mut().api_is_down = false;
    world.wait(120);
    world.rest();
    assert_eq!(world.address(Resource::Ingress, "web"), "web.red.ts.net");
    assert_eq!((services(&world.tailnet), services(&red)), (vec![], vec!["web".into()]));
    assert!(world.entries("home").is_empty() && world.child(Resource::Secret, "web.tail.ts.net").is_null());

    world.put(Resource::Ingress, ingress("web", "web", ""));
    assert_eq!(world.address(Resource::Ingress, "web"), "web.tail.ts.net");
    assert!(services(&red).is_empty() && claims(&world).is_empty());
    world.put(Resource::Ingress, ingress("web", "web", "away"));
    assert_eq!(world.address(Resource::Ingress, "web"), "web.red.ts.net");
    assert_eq!(
        (world.tailnet.device_ids().len(), world.own(Resource::Secret)["data"]["device_id"].is_null()),
        (2, true)
    );
}

#[test]
fn members_follow_a_group_that_is_made_again_on_another_tailnet() {
    let (mut world, red) = two_tailnets();
    world.put(Resource::Ingress, ingress("web", "web", "home"));
    world.remove(Resource::ProxyGroup, "home");
    world.put(Resource::ProxyGroup, custom("home", json!({"type": "ingress", "tailnet": "red"})));
    world.wait(60);
    world.rest();
    assert_eq!(world.address(Resource::Ingress, "web"), "web.red.ts.net");
    assert_eq!((services(&world.tailnet), services(&red)), (vec![], vec!["web".into()]));
    assert_eq!(claims(&world), ["ts-service-web.red"]);
    assert!(!world.file("home", SERVE).to_string().contains("tail.ts.net"));
}

#[test]
fn a_tailnet_stays_until_the_last_tailscale_service_on_it_is_released() {
    let (mut world, red) = two_tailnets();
    world.put(Resource::Ingress, ingress("web", "web", "away"));
    world.put(
        Resource::ProxyGroup,
        custom(
            "api",
            json!({"type": "kube-apiserver", "tailnet": "red", "kubeAPIServer": {"mode": "noauth"}}),
        ),
    );
    assert_eq!(world.global(Resource::ProxyGroup, "api")["status"]["url"], "https://api.red.ts.net");
    world.remove(Resource::Tailnet, "red");
    ["api", "away"].into_iter().for_each(|group| world.remove(Resource::ProxyGroup, group));
    assert!(services(&red) == ["web"] && !world.global(Resource::Tailnet, "red").is_null());

    world.cluster.delete(Resource::Ingress, "shop", "web").unwrap();
    world.rest();
    assert!(services(&red).is_empty() && world.global(Resource::Tailnet, "red").is_null());
    assert!(world.tailnet.borrow().definitions.is_empty());
}
