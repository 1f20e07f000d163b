//! However parents come and go and the stream lags, names end with those that ask, and no device is lost on the way.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use tailspan_provisioner::Args;
use tailspan_reconcile::Resource;

use crate::shapes::some;
use crate::world::{World, provisioner, service};

/// Each with the name that it asks for. A dead predecessor has `x`, a living one `y`, and a stranger `z`.
const SERVICES: [(&str, &str); 5] = [("a", "x"), ("b", "x"), ("c", "y"), ("d", "z"), ("kept", "k")];
const UNTOUCHED: [&str; 3] = ["y", "y-sibling", "z"];
const LAGGING: [Resource; 5] =
    [Resource::Service, Resource::Secret, Resource::ConfigMap, Resource::StatefulSet, Resource::Pod];

#[derive(Clone, Debug)]
enum Action {
    Create(usize),
    Delete(usize),
    ApiIsDown(bool),
    Lag(Resource),
    CatchUp,
    Restart,
    Plans(Vec<usize>),
    Wait(u64),
}

fn action() -> impl Strategy<Value = Action> {
    prop_oneof![
        6 => (0..SERVICES.len()).prop_map(Action::Create),
        3 => (0..SERVICES.len()).prop_map(Action::Delete),
        1 => prop::bool::weighted(0.3).prop_map(Action::ApiIsDown),
        1 => prop::sample::select(&LAGGING[..]).prop_map(Action::Lag),
        2 => Just(Action::CatchUp),
        1 => Just(Action::Restart),
        4 => prop::collection::vec(0..8usize, 1..8).prop_map(Action::Plans),
        4 => (5..50u64).prop_map(Action::Wait),
    ]
}

fn args() -> Args {
    Args { installation_tag: some("tag:dead"), predecessors: some("tag:living"), ..Args::default() }
}

fn act(world: &mut World, action: Action) -> anyhow::Result<()> {
    match action {
        Action::Create(index) => {
            let (name, hostname) = SERVICES[index];
            let mut manifest = service(name, json!({"expose": "true", "hostname": hostname}));
            manifest["metadata"]["annotations"]["tailspan.io/keep-device"] =
                json!((name == "kept").to_string());
            world.cluster.apply(Resource::Service, manifest)?;
        }
        Action::Delete(index) => world.drop_service(SERVICES[index].0),
        Action::ApiIsDown(is_down) => world.tailnet.borrow_mut().api_is_down = is_down,
        Action::Lag(resource) => world.cluster.lag(resource),
        Action::CatchUp => world.cluster.catch_up()?,
        Action::Restart => world.cluster.restart(provisioner(&args()))?,
        Action::Plans(picks) => {
            for pick in picks {
                world.cluster.step(pick)?;
            }
            world.run_pods();
        }
        Action::Wait(seconds) => world.wait(seconds),
    }
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn names_converge_and_no_device_is_touched_that_may_be_wanted(actions in prop::collection::vec(action(), 10..50)) {
        let mut world = World::with(&args());
        for (name, tag) in [("x", "tag:dead"), ("y", "tag:living"), ("y-sibling", "tag:living"), ("z", "tag:k8s")] {
            world.tailnet.borrow_mut().add_earlier(name, &[tag]);
        }
        world.tailnet.borrow_mut().connected_elsewhere.push("y-sibling".into());
        let kept = SERVICES.len() - 1;
        act(&mut world, Action::Create(kept)).unwrap();
        world.settle();
        // A device waits only five minutes for a name that a living neighbour has.
        let mut patience = 290;
        let in_time = |action: &Action| {
            patience -= if let Action::Wait(seconds) = action { *seconds as i64 } else { 0 };
            patience >= 0
        };
        let end = [Action::ApiIsDown(false), Action::CatchUp, Action::Wait(720)];
        for action in actions.into_iter().take_while(in_time).chain(end) {
            act(&mut world, action).unwrap();
        }

        let exists = |name: &str| world.cluster.get(Resource::Service, "shop", name).is_some();
        let askers = |wanted: &str| SERVICES.iter().filter(|(name, hostname)| *hostname == wanted && exists(name)).count();
        let (ids, labels) = (world.tailnet.device_ids(), world.tailnet.labels());
        prop_assert!(UNTOUCHED.into_iter().chain(["device-of-key-1"]).all(|id| ids.contains(&id.to_owned())), "{:?}", ids);
        prop_assert_eq!(labels.iter().filter(|label| label.starts_with('k')).count(), 1);
        if askers("x") > 0 {
            prop_assert!(labels.contains(&"x".to_owned()) && !ids.contains(&"x".to_owned()), "{:?} {:?}", labels, ids);
        }
        let own = ids.iter().filter(|id| id.starts_with("device-of-")).count();
        prop_assert_eq!(own, askers("x") + askers("y") + askers("z") + 1);

        let (writes, renames) = (world.cluster.writes.len(), world.tailnet.borrow().renames);
        world.restart(&args());
        prop_assert_eq!((&world.cluster.writes[writes..], world.tailnet.borrow().renames), (&[][..], renames));
    }
}
