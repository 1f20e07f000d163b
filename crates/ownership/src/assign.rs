//! Which replica a shard belongs to. Replicas of different releases must agree, so the hashing is frozen.

use std::cmp::Reverse;

use crate::args::Track;
use crate::replica::Replica;

/// The unit of work that one replica owns: a ProxyGroup with its members, or a single parent.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Shard {
    pub name: String,
    /// Labelled `tailspan.io/track: canary`.
    pub pinned_to_canary: bool,
}

/// The living replica that owns `shard`, out of those of one service. Hashing gives the shard a home, which owns
/// it unless it has delegated it.
///
/// A canary never takes more than it asked for, even while no stable replica runs: its share is the limit
/// of the harm that it may do.
pub fn owner<'a, R>(shard: &Shard, replicas: R) -> Option<&'a Replica>
where
    R: IntoIterator<Item = &'a Replica, IntoIter: Clone>,
{
    let shard_hash = hash(&shard.name);
    let wants_it = |replica: &&Replica| match replica.track {
        Track::Stable => true,
        Track::Canary => shard.pinned_to_canary || shard_hash % 100 < u64::from(replica.share),
    };
    let living = replicas.into_iter().filter(|replica| replica.alive);
    let home = living.clone().filter(wants_it).max_by_key(|replica| rank(shard_hash, replica))?;
    Some(holder(shard, home, living))
}

/// The one of `peers` to which `home` has delegated `shard`, or else `home`.
pub(crate) fn holder<'a>(
    shard: &Shard,
    home: &'a Replica,
    mut peers: impl Iterator<Item = &'a Replica>,
) -> &'a Replica {
    let takes_part = |replica: &Replica| replica.track == Track::Stable && replica.delegations.is_some();
    (home.delegations.as_ref().filter(|_| takes_part(home)))
        .and_then(|delegations| delegations.get(&shard.name))
        .and_then(|delegate| peers.find(|peer| peer.identity == *delegate && takes_part(peer)))
        .unwrap_or(home)
}

/// The shard's home, and then those that would become its home in turn.
pub(crate) fn ranking<'a>(shard: &Shard, replicas: impl Iterator<Item = &'a Replica>) -> Vec<&'a Replica> {
    let (shard_hash, mut replicas) = (hash(&shard.name), Vec::from_iter(replicas));
    replicas.sort_by_cached_key(|replica| Reverse(rank(shard_hash, replica)));
    replicas
}

/// Canaries go before stable replicas, and rendezvous hashing decides among equals.
fn rank(shard_hash: u64, replica: &Replica) -> (Track, u64, &str) {
    (replica.track, mix(shard_hash ^ hash(&replica.identity)), &replica.identity)
}

/// FNV-1a, mixed because its low bits are poor for names that differ only at the end.
fn hash(text: &str) -> u64 {
    mix(text
        .bytes()
        .fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)))
}

/// The finalizer of SplitMix64.
fn mix(value: u64) -> u64 {
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}

#[cfg(test)]
pub(crate) mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::replica::tests::{canary, delegating, old, stable};

    pub(crate) fn shards(count: usize) -> impl Iterator<Item = Shard> {
        (0..count).map(|n| Shard { name: format!("Service/default/web-{n}"), pinned_to_canary: false })
    }

    fn owned_by(identity: &str, replicas: &[Replica]) -> Vec<Shard> {
        shards(3000).filter(|shard| owner(shard, replicas).is_some_and(|r| r.identity == identity)).collect()
    }

    #[test]
    fn the_hashing_is_the_same_in_every_release() {
        let replicas = [stable("a"), stable("b"), canary("c", 30)];
        let owners: String =
            shards(24).map(|shard| owner(&shard, &replicas).unwrap().identity.clone()).collect();
        assert_eq!(owners, "babaacbcaacacbcabcacbbaa");
    }

    #[test]
    fn stable_replicas_share_the_work_evenly() {
        let replicas = [stable("pod-1"), stable("pod-2"), stable("pod-3")];
        for replica in &replicas {
            assert!((900..1100).contains(&owned_by(&replica.identity, &replicas).len()));
        }
    }

    #[test]
    fn a_canary_takes_its_share_and_keeps_those_shards_as_it_grows() {
        let with_share = |share| owned_by("c", &[stable("a"), stable("b"), canary("c", share)]);
        let (tenth, half) = (with_share(10), with_share(50));
        assert!((240..360).contains(&tenth.len()) && (1400..1600).contains(&half.len()));
        assert!(tenth.iter().all(|shard| half.contains(shard)));
        assert_eq!((with_share(0).len(), with_share(100).len()), (0, 3000));
    }

    #[test]
    fn a_pinned_shard_goes_to_a_canary_while_one_lives() {
        let pinned = Shard { name: "ProxyGroup/egress".into(), pinned_to_canary: true };
        let mut replicas = [stable("a"), canary("c", 0)];
        assert_eq!(owner(&pinned, &replicas).unwrap().identity, "c");
        replicas[1].alive = false;
        assert_eq!(owner(&pinned, &replicas).unwrap().identity, "a");
    }

    #[test]
    fn a_lone_canary_keeps_to_its_share() {
        assert_eq!(owned_by("c", &[canary("c", 10)]), owned_by("c", &[stable("a"), canary("c", 10)]));
    }

    #[test]
    fn a_delegation_counts_only_from_the_home_to_a_living_stable_peer_that_understands_it() {
        let shard = shards(1).next().unwrap();
        let owner_of = |replicas: &[Replica]| owner(&shard, replicas).unwrap().identity.clone();
        let home = || delegating("b", &shard, "a");
        assert_eq!(owner_of(&[stable("a"), stable("b")]), "b");
        assert_eq!(owner_of(&[stable("a"), home()]), "a");
        for unfit in [old("a"), canary("a", 0), Replica { alive: false, ..stable("a") }] {
            assert_eq!(owner_of(&[unfit, home()]), "b");
        }
        assert_eq!(owner_of(&[home()]), "b");
        assert_eq!(owner_of(&[delegating("a", &shard, "a"), stable("b")]), "b");
        assert_eq!(owner_of(&[stable("a"), home(), canary("c", 100)]), "c");
        assert_eq!(owner_of(&[stable("a"), Replica { track: Track::Canary, share: 100, ..home() }]), "b");
    }

    fn any_replica() -> impl Strategy<Value = Replica> {
        (any::<u64>(), proptest::option::of(0..=100u8)).prop_map(|(id, share)| match share {
            Some(share) => canary(&id.to_string(), share),
            None => stable(&id.to_string()),
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..ProptestConfig::with_cases(64) })]

        #[test]
        fn joining_or_leaving_moves_only_that_replicas_shards(
            before in proptest::collection::vec(any_replica(), 0..6),
            newcomer in any_replica(),
        ) {
            // In another order too, as each replica lists its peers its own way.
            let after: Vec<_> = before.iter().chain([&newcomer]).rev().cloned().collect();
            for shard in shards(100) {
                let now = owner(&shard, &after);
                prop_assert!(now == Some(&newcomer) || now == owner(&shard, &before));
            }
        }
    }
}
