//! Whatever users and proxies do, in whatever order the plans run and however the stream lags, they end right
//! and then stay quiet.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use tailspan_proto::{EgressConfig, EndpointSlice, Kinded, ManagedService, Service, Target};
use tailspan_reconcile::Resource;

use crate::firewall::is_safe_under_iptables;
use crate::world::{KNOWN_NAME, READY, World};

const IDS: [&str; 4] = ["a-b/c", "a/b-c", "app/db", "ts/postrouting"];
const GROUPS: [&str; 2] = ["out", "next"];
const PODS: [&str; 4] = ["out-0", "out-1", "next-0", "next-1"];
const LAGGING: [Resource; 5] =
    [Resource::Service, Resource::EndpointSlice, Resource::ConfigMap, Resource::Secret, Resource::Pod];

#[derive(Clone, Debug)]
enum Action {
    Apply(&'static str, &'static str, &'static str, Vec<u16>),
    Delete(&'static str),
    Sync(&'static str),
    ReplacePod(&'static str, u8),
    SetReady(&'static str, &'static str),
    LoseChild(Resource, usize),
    LoseConfig(&'static str),
    Lag(Resource),
    CatchUp,
    Plan(usize),
    Restart,
}

fn action() -> impl Strategy<Value = Action> {
    let one_of = |items: &'static [&'static str]| prop::sample::select(items);
    let ports = prop::sample::subsequence(vec![53, 80, 9002, 9003], 1..4);
    let targets = one_of(&["100.64.0.1", "100.64.0.2", KNOWN_NAME]);
    let child = prop::sample::select(vec![Resource::Service, Resource::EndpointSlice]);
    prop_oneof![
        4 => (one_of(&IDS), one_of(&GROUPS), targets, ports).prop_map(|(id, group, to, ports)| Action::Apply(id, group, to, ports)),
        1 => one_of(&IDS).prop_map(Action::Delete),
        4 => one_of(&PODS).prop_map(Action::Sync),
        1 => (one_of(&PODS), 3..200u8).prop_map(|(pod, host)| Action::ReplacePod(pod, host)),
        1 => (one_of(&PODS), one_of(&["True", "False"])).prop_map(|(pod, ready)| Action::SetReady(pod, ready)),
        1 => (child, 0..100usize).prop_map(|(resource, pick)| Action::LoseChild(resource, pick)),
        1 => one_of(&GROUPS).prop_map(Action::LoseConfig),
        2 => prop::sample::select(&LAGGING[..]).prop_map(Action::Lag),
        1 => Just(Action::CatchUp),
        24 => (0..100usize).prop_map(Action::Plan),
        1 => Just(Action::Restart),
    ]
}

fn perform(world: &mut World, action: Action) {
    match action {
        Action::Apply(id, group, target, ports) => _ = world.service(id, group, target, &ports),
        Action::Delete(id) => _ = world.delete(Resource::Service, id),
        Action::Sync(pod) => _ = world.sync(pod),
        Action::ReplacePod(pod, host) => _ = world.delete(Resource::Pod, pod).pod(pod, host),
        Action::SetReady(pod, ready) => _ = world.set_ready(pod, ready),
        Action::LoseChild(resource, pick) => {
            let ours = world
                .0
                .list(resource)
                .into_iter()
                .filter(|child| child["metadata"]["namespace"] == "tailscale");
            let names: Vec<_> =
                ours.map(|child| child["metadata"]["name"].as_str().unwrap().to_owned()).collect();
            names
                .get(pick % names.len().max(1))
                .into_iter()
                .for_each(|name| _ = world.delete(resource, name));
        }
        Action::LoseConfig(group) => {
            _ = world.delete(Resource::ConfigMap, &format!("{group}-egress-config")).empty_config(group)
        }
        Action::Lag(resource) => world.0.lag(resource),
        Action::CatchUp => world.0.catch_up().unwrap(),
        Action::Plan(pick) => _ = world.0.step(pick).unwrap(),
        Action::Restart => _ = world.restart(),
    }
}

fn assert_no_port_is_given_twice(world: &World) {
    for config in world.0.view().all::<EgressConfig>() {
        let ports: Vec<_> =
            config.entries.values().flat_map(|entry| &entry.ports).map(|port| port.match_port).collect();
        assert_eq!(ports.len(), BTreeSet::from_iter(&ports).len(), "{config:?}");
        assert!(world.1.firewall_mode == "nftables" || config.entries.values().all(is_safe_under_iptables));
    }
}

fn is_looked_up(world: &World, service: &Service) -> bool {
    world.1.firewall_mode != "nftables" && service.target.as_ref().unwrap().fqdn == KNOWN_NAME
}

fn assert_routed(world: &World, service: &Service) {
    let id = &format!("{}/{}", service.meta().namespace, service.meta().name);
    let child = world.in_use(id);
    assert_eq!((world.children(id).len(), &child.proxy_group), (1, &service.proxy_group));
    assert_eq!(world.addresses(id).len(), 2);
    assert_eq!(world.condition(id, READY).reason, "ReadyToRouteTraffic");
    for port in &service.ports {
        let match_port = child.ports.iter().find(|held| held.port == port.port).unwrap().target_port;
        let mut entries = world.config(&service.proxy_group).unwrap().entries.values();
        let entry = entries
            .find(|e| e.ports.iter().any(|p| (p.match_port, p.target_port) == (match_port, port.port)));
        let by_address = Some(Target { ip: "100.64.0.9".into(), ..Target::default() });
        assert_eq!(
            entry.unwrap().target,
            if is_looked_up(world, service) { by_address } else { service.target.clone() }
        );
    }
}

proptest! {
    #![proptest_config(Config { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn plans_converge_and_then_stay_quiet(dual_stack: bool, nftables: bool, actions in prop::collection::vec(action(), 0..150)) {
        let mut world = World::with_mode(dual_stack, if nftables { "nftables" } else { "auto" });
        world.group("next");
        for action in actions {
            perform(&mut world, action);
            assert_no_port_is_given_twice(&world);
        }
        world.0.catch_up().unwrap();
        PODS.iter().for_each(|pod| _ = world.set_ready(pod, "True"));
        world.run().wait(600).run();

        let view = world.0.view();
        let services = view.all::<Service>().inspect(|service| assert_routed(&world, service)).count();
        prop_assert_eq!(view.all::<ManagedService>().count(), services);
        let addresses = view.all::<ManagedService>().map(|child| child.cluster_ips.len()).sum::<usize>();
        prop_assert_eq!(view.all::<EndpointSlice>().count(), addresses);
        prop_assert!(view.all::<EndpointSlice>().all(|slice| slice.endpoints.len() == 2));
        let lookups = view.all::<Service>().filter(|service| is_looked_up(&world, service)).count();
        prop_assert_eq!(world.keys("out").len() + world.keys("next").len(), services + lookups);

        world.0.writes.clear();
        world.wait(3600).restart().wait(3600);
        prop_assert_eq!(&world.0.writes, &[]);
    }
}
