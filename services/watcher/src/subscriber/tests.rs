use std::collections::BTreeMap;

use prost::Message as _;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use tailspan_proto::encoded_server::Message;
use tailspan_proto::{Change, Meta, Object, Service, Target};
use tailspan_stream::IndexKey;

use super::*;

const GROUPS: [&str; 3] = ["", "a", "b"];
const NAMES: u32 = 6;

fn service(name: u32, group: &str, version: u32) -> Object {
    let meta = Meta { name: name.to_string(), resource_version: version.to_string(), ..Meta::default() };
    // So large that a message takes only a few.
    let (target, external_name) = (Some(Target::default()), "x".repeat(12_000));
    Service { meta: Some(meta), target, external_name, proxy_group: group.into(), ..Service::default() }
        .into()
}

fn every_selector() -> Vec<Selector> {
    let by_name = (0..NAMES).map(|name| Selector::object(Kind::Service, "", &name.to_string()));
    let by_group = GROUPS.into_iter().flat_map(|group| {
        [Selector::index(Kind::Service, &IndexKey::EgressGroup(group.into())), Selector::known_group(group)]
    });
    by_name.chain(by_group).chain([Selector::unknown_groups(), Selector::kind(Kind::Service)]).collect()
}

#[derive(Default)]
struct World {
    store: Store,
    subscriber: Subscriber,
    live: BTreeMap<ObjectKey, Object>,
    /// What the subscriber has made of its messages.
    view: BTreeMap<ObjectKey, Object>,
    acknowledged: u64,
}

impl World {
    fn publish(&mut self, object: Object, removed: bool, is_synced: bool) {
        let key = object.key();
        let old =
            if removed { self.live.remove(&key) } else { self.live.insert(key.clone(), object.clone()) };
        let [old, new] = [old.as_ref(), self.live.get(&key)].map(|it| it.map(Selectors::of));
        let change = Stored::new(&Change { object: Some(object), removed, ..Change::default() });
        let key = self.store.share(key);
        if is_synced {
            self.subscriber.send_change(&key, &change, [old.as_ref(), new.as_ref()]);
        }
        self.store.set(key, change, [old.as_ref(), new.as_ref()]);
    }

    fn receive(&mut self) {
        let Some(Message::Changes(batch)) = self.subscriber.backlog.take() else { return };
        batch.unselected.into_iter().for_each(|name| drop(self.view.remove(&name.into())));
        for bytes in batch.selected.iter().chain(&batch.changes) {
            let Change { object, removed, .. } = Change::decode(&bytes[..]).unwrap();
            let object = object.unwrap();
            _ = if removed {
                self.view.remove(&object.key())
            } else {
                self.view.insert(object.key(), object)
            };
        }
        self.acknowledged = self.acknowledged.max(batch.amendment);
    }

    fn selected(&self) -> BTreeMap<ObjectKey, Object> {
        let mut selected = self.live.clone();
        selected.retain(|_, object| self.subscriber.selects(&Selectors::of(object)));
        selected
    }
}

#[test]
fn a_subscriber_has_exactly_what_it_selected_once_that_is_acknowledged() {
    for seed in 0..60 {
        let (mut random, selectors) = (StdRng::seed_from_u64(seed), every_selector());
        let subscriber = Subscriber::new(vec![Kind::Service], &[Kind::Service]);
        let (mut world, synced_at) = (World { subscriber, ..World::default() }, random.random_range(1..20));
        for step in 1..80 {
            let is_synced = step >= synced_at;
            if step == synced_at {
                world.subscriber.send_snapshot(Kind::Service, &[], &world.store);
            }
            let object = service(random.random_range(0..NAMES), GROUPS.choose(&mut random).unwrap(), step);
            world.publish(object, random.random_bool(0.2), is_synced);
            if random.random_bool(0.3) {
                world.receive();
            }
            if random.random_bool(0.5) {
                continue;
            }
            let (added, removed) =
                selectors.choose_multiple(&mut random, 3).copied().partition(|_| random.random_bool(0.35));
            let amendment = Amendment { number: step.into(), added, removed };
            world.subscriber.amend(&amendment, &world.store, |_| is_synced);
            if is_synced && random.random_bool(0.4) {
                while world.acknowledged < amendment.number {
                    world.receive();
                }
                assert!(world.view == world.selected(), "seed {seed}, step {step}");
            }
        }
    }
}

#[test]
fn an_object_that_leaves_a_selection_is_not_reported_as_removed() {
    let mut world =
        World { subscriber: Subscriber::new(vec![Kind::Service], &[Kind::Service]), ..World::default() };
    let added = vec![Selector::index(Kind::Service, &IndexKey::EgressGroup("a".into()))];
    world.subscriber.amend(&Amendment { number: 1, added, removed: vec![] }, &world.store, |_| true);
    [1, 2].into_iter().for_each(|name| world.publish(service(name, "a", 1), false, true));
    while !world.subscriber.backlog.is_empty() {
        world.receive();
    }
    world.publish(service(1, "b", 2), false, true);
    world.publish(service(2, "a", 2), true, true);
    world.publish(service(3, "b", 2), false, true);

    let Some(Message::Changes(batch)) = world.subscriber.backlog.take() else { panic!("no changes") };
    assert_eq!(Vec::from_iter(batch.unselected.iter().map(|it| it.name.as_str())), ["1"]);
    assert_eq!(
        Vec::from_iter(batch.changes.iter().map(|it| Change::decode(&it[..]).unwrap().removed)),
        [true]
    );
}
