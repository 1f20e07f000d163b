//! Whatever users do, in whatever order keys run and however the stream lags, the end depends only on what is asked for.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::world::provisioner;

const GROUPS: [&str; 2] = ["blue", "green"];
const LAGGING: [Resource; 6] = [
    Resource::Ingress,
    Resource::Service,
    Resource::ProxyGroup,
    Resource::ConfigMap,
    Resource::Secret,
    Resource::Pod,
];

#[derive(Clone, Debug)]
enum Move {
    Apply { is_ingress: bool, name: &'static str, host: &'static str, group: &'static str },
    Delete { is_ingress: bool, name: &'static str },
    Backend { name: &'static str, ready: bool },
    DeleteGroup(&'static str),
    ApplyGroup(&'static str),
    LoseConfig(&'static str),
    Plans(Vec<usize>),
    Lag(Resource),
    CatchUp,
    Proxies,
    Restart,
}

fn moves() -> impl Strategy<Value = Vec<Move>> {
    let one_of = |items: &[&'static str]| prop::sample::select(items.to_vec());
    let name = || one_of(&["a", "b"]);
    let applied = (any::<bool>(), name(), one_of(&["x", "y", "z"]), one_of(&["blue", "blue", "green", ""]));
    let one = prop_oneof![
        6 => applied.prop_map(|(is_ingress, name, host, group)| Move::Apply { is_ingress, name, host, group }),
        2 => (any::<bool>(), name()).prop_map(|(is_ingress, name)| Move::Delete { is_ingress, name }),
        2 => (name(), any::<bool>()).prop_map(|(name, ready)| Move::Backend { name, ready }),
        1 => one_of(&GROUPS).prop_map(Move::DeleteGroup),
        1 => one_of(&GROUPS).prop_map(Move::ApplyGroup),
        1 => one_of(&GROUPS).prop_map(Move::LoseConfig),
        8 => prop::collection::vec(0..16usize, 1..16).prop_map(Move::Plans),
        2 => prop::sample::select(&LAGGING[..]).prop_map(Move::Lag),
        1 => Just(Move::CatchUp),
        4 => Just(Move::Proxies),
        1 => Just(Move::Restart),
    ];
    prop::collection::vec(one, 10..50)
}

fn kind(is_ingress: bool) -> Resource {
    if is_ingress { Resource::Ingress } else { Resource::Service }
}

fn delete(world: &mut World, resource: Resource, namespace: &str, name: &str) {
    if world.cluster.get(resource, namespace, name).is_some() {
        world.cluster.delete(resource, namespace, name).unwrap();
    }
}

fn make(world: &mut World, next: &Move) {
    match *next {
        Move::Apply { is_ingress, name, host, group } => {
            let object = if is_ingress { ingress(name, host, group) } else { exposed(name, host, group) };
            world.cluster.apply(kind(is_ingress), object).unwrap();
        }
        Move::Delete { is_ingress, name } => delete(world, kind(is_ingress), "shop", name),
        Move::Backend { name, ready } => {
            world.cluster.apply(Resource::EndpointSlice, slice(name, ready)).unwrap()
        }
        Move::DeleteGroup(name) => delete(world, Resource::ProxyGroup, "", name),
        Move::ApplyGroup(name) => world.cluster.apply(Resource::ProxyGroup, group(name)).unwrap(),
        Move::LoseConfig(group) => {
            delete(world, Resource::ConfigMap, NAMESPACE, &format!("{group}-ingress-config"))
        }
        Move::Plans(ref picks) => picks.iter().for_each(|pick| _ = world.cluster.step(*pick).unwrap()),
        Move::Lag(resource) => world.cluster.lag(resource),
        Move::CatchUp => world.cluster.catch_up().unwrap(),
        Move::Proxies => _ = world.run_pods() | world.report_services() | world.issue_certificates(),
        Move::Restart => world.cluster.restart(provisioner(&Default::default())).unwrap(),
    }
}

/// Each parent on a group, with the hostname and the group that it asks for.
fn wishes(world: &World) -> Vec<(&Value, &str, &str)> {
    let parents =
        world.cluster.list(Resource::Ingress).into_iter().chain(world.cluster.list(Resource::Service));
    let on_groups = parents.filter_map(|parent| {
        let annotations = &parent["metadata"]["annotations"];
        let host = parent["spec"]["tls"][0]["hosts"][0]
            .as_str()
            .or(annotations["tailscale.com/hostname"].as_str())?;
        Some((parent, host, annotations[GROUP].as_str().filter(|group| !group.is_empty())?))
    });
    on_groups.collect()
}

fn assert_each_wish_is_served_by_one_holder(world: &World) {
    let wishes = wishes(world);
    let hosts: BTreeSet<_> = wishes.iter().map(|(_, host, _)| *host).collect();
    for host in hosts {
        let claim = world.child(Resource::ConfigMap, &format!("ts-service-{host}"));
        let labels = &claim["metadata"]["labels"];
        let holds = |parent: &Value| {
            labels["tailscale.com/parent-resource"] == name(parent)
                && (labels["tailscale.com/parent-resource-type"] == "ingress")
                    == parent["spec"]["tls"].is_array()
        };
        let (holder, wished, group) = wishes.iter().find(|(parent, ..)| holds(parent)).expect("a holder");
        if !world.tailnet.borrow().services.contains_key(host) {
            // Another parent's proxy has the name, and keeps it until that parent is served in some other way.
            let has_the_name =
                |state: &&Value| data(state, "device_fqdn") == Some(format!("{host}.tail.ts.net"));
            let states = world.children(Resource::Secret);
            let rival =
                &states.iter().find(has_the_name).expect("a device with the name")["metadata"]["labels"];
            let parent = ["tailscale.com/parent-resource", "tailscale.com/parent-resource-type"];
            assert!(
                parent.iter().any(|label| rival[label] != labels[label]),
                "{host} waits for its own device"
            );
            continue;
        }
        // A holder that asks for another name keeps this one only while the other is taken.
        if *wished != host {
            continue;
        }
        let service = format!("svc:{host}");
        let slice = world.cluster.get(Resource::EndpointSlice, "shop", name(holder));
        let is_ready = holder["spec"]["tls"].is_array()
            || slice.is_some_and(|it| it["endpoints"][0]["conditions"]["ready"] == true);
        for other in GROUPS {
            assert_eq!(world.entries(other).contains(&service), other == *group, "{service} in {other}");
            assert_eq!(
                world.told(&format!("{other}-1")).contains(&service),
                other == *group && is_ready,
                "{service}"
            );
        }
    }
}

fn assert_nothing_is_left(world: &World) {
    assert_eq!(world.tailnet.borrow().services, Services::new());
    assert!(world.cluster.list(Resource::Ingress).is_empty());
    assert_eq!(world.cluster.list(Resource::Service).len(), 1);
    for resource in [Resource::ConfigMap, Resource::Secret, Resource::Role, Resource::RoleBinding] {
        let mut left = world.children(resource);
        left.retain(|child| !GROUPS.iter().any(|group| name(child).starts_with(group)));
        assert_eq!(left, Vec::<Value>::new());
    }
    for group in GROUPS {
        assert_eq!((world.entries(group), world.told(&format!("{group}-0"))), (Vec::new(), Vec::new()));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: RngSeed::Fixed(8), failure_persistence: None, max_shrink_iters: 200, ..ProptestConfig::default() })]

    #[test]
    fn every_history_ends_served_as_asked_and_then_leaves_nothing(moves in moves()) {
        let mut world = world(&GROUPS);
        moves.iter().for_each(|next| make(&mut world, next));
        world.cluster.catch_up().unwrap();
        world.rest();
        GROUPS.iter().for_each(|name| world.put(Resource::ProxyGroup, group(name)));
        assert_each_wish_is_served_by_one_holder(&world);

        for (resource, name) in [Resource::Ingress, Resource::Service].into_iter().flat_map(|kind| [(kind, "a"), (kind, "b")]) {
            delete(&mut world, resource, "shop", name);
        }
        world.rest();
        world.cluster.advance(tailspan_reconcile::ORPHAN_GRACE).unwrap();
        world.rest();
        assert_nothing_is_left(&world);
    }
}
