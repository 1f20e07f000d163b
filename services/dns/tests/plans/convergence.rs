//! Whatever happens, in whatever order and however the stream lags, the records end up as a simple model says.
//! Then nothing is written.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use tailspan_reconcile::simulation::NAMESPACE;
use tailspan_reconcile::{ORPHAN_GRACE, Resource};
use tailspan_resources::names;

use crate::world::World;

const LAGGING: [Resource; 4] =
    [Resource::Service, Resource::EndpointSlice, Resource::ConfigMap, Resource::DnsConfig];

#[derive(Clone, Debug)]
enum Action {
    Name { parent: u8, name: u8 },
    DeleteParent(u8),
    CreateProxy(u8),
    DeleteProxy(u8),
    Address { proxy: u8, host: Option<u8> },
    SecondConfig(bool),
    DeleteFile,
    CorruptFile,
    Restart,
    Lag(Resource),
    CatchUp,
    Plan(usize),
}

fn action() -> impl Strategy<Value = Action> {
    prop_oneof![
        4 => (0..3u8, 0..3u8).prop_map(|(parent, name)| Action::Name { parent, name }),
        1 => (0..3u8).prop_map(Action::DeleteParent),
        3 => (0..3u8).prop_map(Action::CreateProxy),
        1 => (0..3u8).prop_map(Action::DeleteProxy),
        4 => (0..3u8, prop::option::weighted(0.8, 1..9u8)).prop_map(|(proxy, host)| Action::Address { proxy, host }),
        1 => any::<bool>().prop_map(Action::SecondConfig),
        1 => prop_oneof![Just(Action::DeleteFile), Just(Action::CorruptFile), Just(Action::Restart)],
        2 => prop::sample::select(&LAGGING[..]).prop_map(Action::Lag),
        1 => Just(Action::CatchUp),
        16 => any::<usize>().prop_map(Action::Plan),
    ]
}

fn act(world: &mut World, action: Action) {
    let id = |number: u8| format!("s{number}");
    match action {
        Action::Name { parent, name } => world.egress(&id(parent), &format!("n{name}.tail1.ts.net")),
        Action::DeleteParent(parent) => world.delete(Resource::Service, "app", &id(parent)),
        Action::CreateProxy(proxy) => world.proxy(&id(proxy), "svc", &id(proxy)),
        Action::DeleteProxy(proxy) => world.delete(Resource::Service, NAMESPACE, &id(proxy)),
        Action::Address { proxy, host } => {
            let endpoints =
                Vec::from_iter(host.map(|host| json!({"addresses": [format!("10.0.{proxy}.{host}")]})));
            world.slice(&id(proxy), &id(proxy), "IPv4", endpoints.into())
        }
        Action::SecondConfig(true) => world.config("second", json!({})),
        Action::SecondConfig(false) => drop_second_config(world),
        Action::DeleteFile => world.delete(Resource::ConfigMap, NAMESPACE, "dnsrecords"),
        Action::CorruptFile => world.set_file("["),
        Action::Restart => world.restart(),
        Action::Lag(resource) => {
            world.0.lag(resource);
            world
        }
        Action::CatchUp => {
            world.0.catch_up().unwrap();
            world
        }
        Action::Plan(pick) => {
            world.0.step(pick).unwrap();
            world
        }
    };
}

fn drop_second_config(world: &mut World) -> &mut World {
    let exists = world.0.get(Resource::DnsConfig, "", "second").is_some();
    if exists { world.delete(Resource::DnsConfig, "", "second") } else { world }
}

/// No proxy is in use here, so each name goes to the oldest whose parent asks for it.
fn model(world: &World) -> BTreeMap<String, serde_json::Value> {
    let mut proxies = world.0.list(Resource::Service);
    proxies.retain(|service| service["spec"]["clusterIP"] == "None");
    proxies.sort_by_key(|proxy| proxy["metadata"]["creationTimestamp"].to_string());
    let mut records = BTreeMap::new();
    for proxy in proxies {
        assert!(proxy["metadata"]["deletionTimestamp"].is_null(), "{proxy} is stuck");
        let id = proxy["metadata"]["name"].as_str().unwrap();
        let Some(parent) = world.0.get(Resource::Service, "app", id) else { continue };
        let name = parent["metadata"]["annotations"][names::TAILNET_FQDN].as_str().unwrap();
        let addresses = world.child(Resource::EndpointSlice, id)["endpoints"][0]["addresses"].clone();
        records.entry(name.to_owned()).or_insert(addresses);
    }
    records.retain(|_, addresses| !addresses.is_null());
    records
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn records_converge_and_then_stay_quiet(actions in prop::collection::vec(action(), 0..120)) {
        let mut world = World::new();
        actions.into_iter().for_each(|action| act(&mut world, action));
        world.0.catch_up().unwrap();
        drop_second_config(&mut world).0.advance(ORPHAN_GRACE * 2).unwrap();
        prop_assert_eq!(&world.records()["ip4"], &json!(model(&world)));

        let writes = world.0.writes.len();
        world.restart().0.advance(ORPHAN_GRACE * 2).unwrap();
        prop_assert_eq!(world.0.writes.len(), writes);
    }
}
