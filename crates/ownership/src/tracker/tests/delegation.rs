//! Replicas that balance their shards.

use super::*;
use crate::assign::owner;
use crate::replica::tests::{canary, old};

fn balanced(identities: &[&str]) -> World {
    let mut world = World { balanced: Some(shards(SHARDS).collect()), ..World::new() };
    identities.iter().for_each(|identity| world.join(identity));
    world.run_for(5);
    world
}

/// A delegated shard, and the indexes of its home and its delegate.
fn delegated(world: &World) -> (Shard, usize, usize) {
    let of_home = |(home, member): (usize, &Member)| {
        let (name, delegate) = member.tracker.me.delegations.as_ref()?.first_key_value()?;
        let delegate = world.members.iter().position(|it| it.tracker.me.identity == *delegate)?;
        Some((Shard { name: name.clone(), pinned_to_canary: false }, home, delegate))
    };
    world.members.iter().enumerate().find_map(of_home).expect("hashing alone splits these evenly")
}

fn writers(world: &World, shard: &Shard) -> Vec<usize> {
    let writes = |member: &Member| !member.is_paused && member.tracker.assignment().owns(shard, world.now);
    (0..world.members.len()).filter(|index| writes(&world.members[*index])).collect()
}

#[test]
fn a_shard_is_assigned_at_once_and_owned_after_the_hand_over() {
    let mut world = balanced(&["a", "b", "c", "d", "e"]);
    assert_eq!([0, 1, 2, 3, 4].map(|index| world.owned(index)), [6; 5]);
    let (shard, home, delegate) = delegated(&world);
    assert_eq!(writers(&world, &shard), [delegate]);

    world.members[home].tracker.set_shards(Some(Vec::new()));
    world.step();
    world.step();
    let is_assigned = |index: usize| world.members[index].tracker.assignment().is_assigned(&shard);
    assert!(is_assigned(home) && !is_assigned(delegate) && writers(&world, &shard).is_empty());
    world.run_for(1);
    assert_eq!(writers(&world, &shard), [home]);
}

#[test]
fn the_delegate_and_not_the_home_yields_a_shard_to_a_canary() {
    let mut world = balanced(&["a", "b", "c", "d", "e"]);
    let (shard, home, delegate) = delegated(&world);
    world.join_as(canary("f", 100));
    world.run_for(2);
    assert_eq!(writers(&world, &shard), [5]);
    let of = |index: usize| world.members[index].tracker.assignment();
    assert_eq!([home, delegate].map(|index| of(index).has_yielded(&shard)), [false, true]);
    assert_eq!([home, delegate, 5].map(|index| of(index).is_assigned(&shard)), [false, true, true]);
}

#[test]
fn a_successor_knows_until_when_a_crashed_delegate_ran() {
    let mut world = balanced(&["a", "b", "c", "d", "e"]);
    let (shard, _, delegate) = delegated(&world);
    let lease = world.crash(delegate);
    let last_renewal = renewed_at(&world.store[&lease]);
    world.run_for(15);
    let successor = &world.members[writers(&world, &shard)[0]];
    assert_eq!(successor.tracker.assignment().former_owner_seen(&shard), last_renewal);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..ProptestConfig::with_cases(24) })]

    #[test]
    fn no_shard_has_two_writers_among_old_and_new_replicas_with_different_lists(
        events in proptest::collection::vec((0..7u8, any::<usize>(), 0..=SHARDS, 1..16u32), 1..12),
    ) {
        let mut world = balanced(&["a", "b", "c"]);
        for (number, (event, member, listed, steps)) in events.into_iter().enumerate() {
            let (member, identity) = (member % world.members.len(), format!("new{number}"));
            let is_new = world.members[member].tracker.me.delegations.is_some();
            match event {
                0 if world.members.len() > 1 => world.leave(member),
                1 if world.members.len() > 1 => drop(world.crash(member)),
                2 if is_new => world.members[member].tracker.set_shards(Some(shards(listed).collect())),
                3 => world.join_as(old(&identity)),
                4 => world.join_as(canary(&identity, 30)),
                _ => world.join(&identity),
            }
            for _ in 0..steps {
                // Some see each change before others do.
                world.deliver(member % world.members.len());
                prop_assert!(world.writers_of_each_shard().iter().all(|writers| *writers <= 1));
                world.step();
                prop_assert!(world.writers_of_each_shard().iter().all(|writers| *writers <= 1));
            }
        }
        world.join("last");
        world.run_for(15);
        prop_assert_eq!(world.writers_of_each_shard(), [1; SHARDS]);
        // The command finds the same owners in the Leases.
        let listed = crate::replicas(world.store.values(), Timestamp::UNIX_EPOCH + (world.now - world.start));
        for shard in shards(SHARDS) {
            let writer = &world.members[writers(&world, &shard)[0]].tracker.me;
            prop_assert_eq!(owner(&shard, &listed), Some(writer));
        }
    }
}
