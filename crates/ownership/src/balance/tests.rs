use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::assign::owner;
use crate::replica::tests::{canary, delegating, old, stable};

fn groups(count: usize) -> Vec<Shard> {
    (0..count).map(|n| Shard { name: format!("ProxyGroup out-{n}"), pinned_to_canary: false }).collect()
}

fn roster(seed: u32, count: usize) -> Vec<Replica> {
    (0..count).map(|n| stable(&format!("pod-{seed}-{n}"))).collect()
}

/// Has one replica publish its part of the decision.
fn publish(roster: &mut [Replica], index: usize, shards: &[Shard]) {
    let part = decide(roster, shards).remove(roster[index].identity.as_str());
    if let Some((published, part)) = roster[index].delegations.as_mut().zip(part) {
        *published = part;
    }
}

fn settled(mut roster: Vec<Replica>, shards: &[Shard]) -> Vec<Replica> {
    (0..roster.len()).for_each(|index| publish(&mut roster, index, shards));
    roster
}

fn owners(roster: &[Replica], shards: &[Shard]) -> Vec<String> {
    shards.iter().map(|shard| owner(shard, roster).unwrap().identity.clone()).collect()
}

fn busiest(roster: &[Replica], shards: &[Shard]) -> usize {
    let owners = owners(roster, shards);
    roster.iter().map(|it| owners.iter().filter(|owner| **owner == it.identity).count()).max().unwrap()
}

fn moves(before: &[Replica], after: &[Replica], shards: &[Shard]) -> usize {
    owners(before, shards).iter().zip(&owners(after, shards)).filter(|(was, is)| was != is).count()
}

fn by_hashing(roster: &[Replica]) -> Vec<Replica> {
    roster.iter().map(|replica| old(&replica.identity)).collect()
}

#[test]
fn the_bound_is_a_twentieth_over_an_even_share_but_never_a_whole_shard_more_for_a_few() {
    let cases = [(40, 4), (40, 3), (40, 5), (2, 2), (1, 3), (5, 4), (1000, 4)];
    assert_eq!(cases.map(|(shards, replicas)| bound(shards, replicas)), [10, 14, 8, 1, 1, 2, 262]);
}

#[test]
fn delegations_that_no_longer_apply_are_dropped() {
    let shards = groups(2);
    let home = owner(&shards[0], &[stable("a"), stable("b")]).unwrap().identity.clone();
    let peer = if home == "a" { "b" } else { "a" };
    let is_dropped = |roster: &[Replica], shards| decide(roster, shards).values().all(Delegations::is_empty);
    let giver = || delegating(&home, &shards[0], peer);
    assert!(!is_dropped(&[giver(), stable(peer)], &shards[..1]));
    assert!(is_dropped(&[giver(), stable(peer)], &[]), "the shard has gone");
    assert!(is_dropped(&[giver()], &shards[..1]), "the delegate has gone");
    assert!(is_dropped(&[stable(&home), delegating(peer, &shards[0], &home)], &shards[..1]), "another home");
}

#[test]
fn a_lease_stays_small_when_hashing_gives_one_replica_everything() {
    let pair = roster(0, 2);
    let mut shards = groups(1000);
    shards.retain(|shard| owner(shard, &pair) == Some(&pair[0]));
    assert_eq!(decide(&pair, &shards)[pair[0].identity.as_str()].len(), MOST_DELEGATIONS);
}

#[test]
fn revisions_are_limited_until_the_shards_or_the_replicas_change() {
    let mut pair = roster(0, 2);
    let mut balancer = Balancer::default();
    assert_eq!(balancer.revise(&pair[0], &pair), None, "the shards are not known yet");
    balancer.set_shards(Some(groups(40)));
    let mut revisions = 0;
    for round in 0..30 {
        pair[0].delegations = Some([(format!("gone-{round}"), pair[1].identity.clone())].into());
        revisions += usize::from(balancer.revise(&pair[0], &pair).is_some());
    }
    assert_eq!(revisions, MOST_REVISIONS);
    assert!(balancer.revise(&pair[0], &pair[..1]).is_some());
    balancer.revisions = MOST_REVISIONS;
    balancer.set_shards(Some(groups(41)));
    assert!(balancer.revise(&pair[0], &pair[..1]).is_some());
}

/// Run with `--nocapture` for the figures.
#[test]
fn a_join_or_a_leave_moves_few_more_shards_than_hashing_does() {
    const SEEDS: u32 = 200;
    let shards = groups(40);
    for (from, to) in [(3, 4), (4, 5), (5, 4), (4, 3)] {
        let mut sums = [0; 4];
        for seed in 0..SEEDS {
            let before = settled(roster(seed, from), &shards);
            let after = before.iter().cloned().chain(roster(seed, to).into_iter().skip(from)).take(to);
            let after = settled(after.collect(), &shards);
            let hashed = [by_hashing(&before), by_hashing(&after)];
            sums[0] += moves(&before, &after, &shards);
            sums[1] += moves(&hashed[0], &hashed[1], &shards);
            sums[2] += busiest(&after, &shards);
            sums[3] += busiest(&hashed[1], &shards);
        }
        let [moved, hashed, most, hashed_most] = sums.map(|sum| sum as f64 / f64::from(SEEDS));
        println!("{from} to {to}: {moved:.1} moves ({hashed:.1}), busiest has {most:.1} ({hashed_most:.1})");
        assert!(moved <= hashed * 1.5, "{from} to {to}: {moved} moves, and {hashed} by hashing");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..ProptestConfig::with_cases(64) })]

    #[test]
    fn one_round_in_any_order_bounds_every_share_and_a_second_moves_nothing(
        seed: u32,
        earlier in (1..7usize, 0..60usize),
        count in 0..60usize,
        order in (1..7usize).prop_flat_map(|replicas| Just(Vec::from_iter(0..replicas)).prop_shuffle()),
    ) {
        let (shards, veterans) = (groups(count), settled(roster(seed, earlier.0), &groups(earlier.1)));
        let newcomers = roster(seed, order.len()).into_iter().skip(earlier.0);
        let start = Vec::from_iter(veterans.into_iter().chain(newcomers).take(order.len()));
        let mut end = start.clone();
        order.iter().for_each(|index| publish(&mut end, *index, &shards));
        prop_assert!(busiest(&end, &shards) <= bound(count, order.len()));
        // The same as if all had published at once.
        let at_once = decide(&start, &shards);
        prop_assert!(end.iter().all(|it| it.delegations.as_ref() == at_once.get(it.identity.as_str())));
        prop_assert_eq!(settled(end.clone(), &shards), end);
    }

    #[test]
    fn creating_a_group_moves_no_other(seed: u32, replicas in 1..6usize) {
        let mut before = roster(seed, replicas);
        for count in 1..=24 {
            let after = settled(before.clone(), &groups(count));
            prop_assert_eq!(moves(&before, &after, &groups(count - 1)), 0);
            before = after;
        }
    }

    #[test]
    fn a_canary_changes_no_delegation(seed: u32, replicas in 1..6usize, share in 0..=100u8) {
        let (shards, alone) = (groups(40), roster(seed, replicas));
        let with_canary = [alone.clone(), vec![canary("c", share)]].concat();
        prop_assert_eq!(decide(&with_canary, &shards), decide(&alone, &shards));
    }

    #[test]
    fn an_old_replica_has_just_its_hashed_share_and_never_inherits_from_a_running_delegate(
        seed: u32,
        replicas in 3..7usize,
        old_ones in 1..3usize,
    ) {
        let shards = groups(40);
        let mut mixed = settled(roster(seed, replicas), &shards);
        mixed.extend((0..old_ones).map(|n| old(&format!("old-{seed}-{n}"))));
        let mixed = settled(mixed, &shards);
        let of_old = |roster: &[Replica]| {
            Vec::from_iter(owners(roster, &shards).into_iter().map(|it| it.starts_with("old").then_some(it)))
        };
        prop_assert_eq!(of_old(&mixed), of_old(&by_hashing(&mixed)));
        for leaver in 0..replicas {
            let rest = [&mixed[..leaver], &mixed[leaver + 1..]].concat();
            for (was, heir) in owners(&mixed, &shards).into_iter().zip(of_old(&rest)) {
                prop_assert!(heir.is_none_or(|heir| heir == was || was == mixed[leaver].identity));
            }
        }
    }

    #[test]
    fn replicas_that_list_different_shards_come_to_rest(
        seed: u32,
        lists in proptest::collection::vec(proptest::sample::subsequence(groups(30), 15..=30), 2..6),
    ) {
        let mut roster = roster(seed, lists.len());
        let mut balancers = Vec::from_iter(lists.iter().map(|_| Balancer::default()));
        balancers.iter_mut().zip(lists).for_each(|(balancer, list)| balancer.set_shards(Some(list)));
        let rounds = MOST_REVISIONS * roster.len() + 1;
        let comes_to_rest = (0..rounds).any(|_| {
            let seen = roster.clone();
            for (replica, balancer) in roster.iter_mut().zip(&mut balancers) {
                replica.delegations = balancer.revise(replica, &seen).or(replica.delegations.take());
            }
            roster == seen
        });
        prop_assert!(comes_to_rest);
    }
}
