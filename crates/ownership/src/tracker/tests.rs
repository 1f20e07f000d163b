mod delegation;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ManagedFieldsEntry, Time};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::assign::tests::shards;
use crate::replica::tests::stable;

const TERM: Duration = Duration::from_secs(10);
const STEP: Duration = Duration::from_millis(250);
const SHARDS: usize = 30;

enum Change {
    Applied(Lease),
    Deleted(Lease),
}

/// Replicas around one store of Leases, in virtual time.
struct World {
    start: Instant,
    now: Instant,
    store: BTreeMap<String, Lease>,
    members: Vec<Member>,
    /// The shards that newcomers balance.
    balanced: Option<Vec<Shard>>,
}

struct Member {
    tracker: Tracker,
    inbox: Vec<Change>,
    next_renewal: Instant,
    /// Sees, renews and evicts nothing, but may still wake up to write.
    is_paused: bool,
}

impl World {
    fn new() -> Self {
        let now = Instant::now();
        Self { start: now, now, store: BTreeMap::new(), members: Vec::new(), balanced: None }
    }

    fn join(&mut self, identity: &str) {
        self.join_as(stable(identity));
    }

    fn join_as(&mut self, replica: Replica) {
        let is_old = replica.delegations.is_none();
        let mut tracker = Tracker::new(replica, TERM);
        tracker.set_shards(self.balanced.clone().filter(|_| !is_old));
        tracker.listed(self.store.values().map(|it| as_read_by(&tracker, it.clone())).collect(), self.now);
        self.members.push(Member { tracker, inbox: Vec::new(), next_renewal: self.now, is_paused: false });
    }

    fn crash(&mut self, index: usize) -> String {
        self.members.remove(index).tracker.me.lease_name()
    }

    fn leave(&mut self, index: usize) {
        let name = self.crash(index);
        self.delete(&name);
    }

    fn delete(&mut self, name: &str) {
        if let Some(lease) = self.store.remove(name) {
            self.members.iter_mut().for_each(|member| member.inbox.push(Change::Deleted(lease.clone())));
        }
    }

    fn renew(&mut self, index: usize) {
        let clock = Timestamp::UNIX_EPOCH + (self.now - self.start);
        let mut lease = self.members[index].tracker.renewal(clock, self.now);
        lease.metadata.managed_fields =
            Some(vec![ManagedFieldsEntry { time: Some(Time(clock)), ..ManagedFieldsEntry::default() }]);
        self.members[index].next_renewal = self.now + TERM / 4;
        self.members.iter_mut().for_each(|member| member.inbox.push(Change::Applied(lease.clone())));
        self.store.insert(lease.name_any(), lease);
    }

    fn step(&mut self) {
        self.now += STEP;
        let running: Vec<_> =
            (0..self.members.len()).filter(|index| !self.members[*index].is_paused).collect();
        for &index in &running {
            if self.members[index].next_renewal <= self.now {
                self.renew(index);
            }
            for lease in self.members[index].tracker.lapsed(self.now) {
                if self.store.get(&lease.name_any()).is_some_and(|stored| stored.spec == lease.spec) {
                    self.delete(&lease.name_any());
                }
            }
        }
        for index in running {
            self.deliver(index);
        }
    }

    fn deliver(&mut self, index: usize) {
        let Member { tracker, inbox, next_renewal, .. } = &mut self.members[index];
        for change in inbox.drain(..) {
            match change {
                Change::Applied(lease) => tracker.applied(as_read_by(tracker, lease), self.now),
                Change::Deleted(lease) => tracker.deleted(&lease, self.now),
            }
        }
        tracker.finish_hand_overs(self.now);
        if tracker.revise_delegations(self.now).is_some() {
            *next_renewal = self.now;
        }
    }

    fn run_for(&mut self, seconds: u64) {
        (0..seconds * 4).for_each(|_| self.step());
    }

    fn owned(&self, index: usize) -> usize {
        shards(SHARDS).filter(|shard| self.members[index].tracker.assignment().owns(shard, self.now)).count()
    }

    fn writers_of_each_shard(&self) -> Vec<usize> {
        let writers =
            |shard| self.members.iter().filter(|m| m.tracker.assignment().owns(&shard, self.now)).count();
        shards(SHARDS).map(writers).collect()
    }
}

fn as_read_by(tracker: &Tracker, mut lease: Lease) -> Lease {
    if tracker.me.delegations.is_none() {
        lease.annotations_mut().remove("tailspan.io/delegations");
    }
    lease
}

fn settled_pair() -> World {
    let mut world = World::new();
    world.join("a");
    world.join("b");
    world.run_for(5);
    assert_eq!(world.writers_of_each_shard(), [1; SHARDS]);
    world
}

#[test]
fn a_lone_replica_owns_everything_as_soon_as_it_sees_its_lease() {
    let mut world = World::new();
    world.join("a");
    assert_eq!(world.owned(0), 0);
    world.step();
    assert_eq!(world.owned(0), SHARDS);
}

#[test]
fn a_newcomer_takes_shards_only_after_the_loser_has_let_go() {
    let mut world = World::new();
    world.join("a");
    world.run_for(2);
    world.join("b");
    world.step();
    let kept = world.owned(0);
    assert!(kept < SHARDS);
    assert_eq!(world.owned(1), 0);
    world.run_for(1);
    assert_eq!((world.owned(0), world.owned(1)), (kept, SHARDS - kept));
}

#[test]
fn a_clean_stop_hands_over_at_once() {
    let mut world = settled_pair();
    world.leave(0);
    world.step();
    assert_eq!(world.owned(0), SHARDS);
}

#[test]
fn a_crash_hands_over_after_one_term_and_its_lease_is_removed() {
    let mut world = settled_pair();
    world.crash(0);
    world.run_for(7);
    assert!(world.owned(0) < SHARDS);
    world.run_for(4);
    assert_eq!((world.owned(0), world.store.len()), (SHARDS, 1));
}

#[test]
fn a_lease_that_lapsed_long_ago_delays_no_one() {
    let mut world = settled_pair();
    world.members.clear();
    world.run_for(60);
    world.join("c");
    world.run_for(1);
    assert_eq!(world.owned(0), SHARDS);
}

#[test]
fn a_replica_whose_watch_is_stuck_stops_writing_though_its_renewals_succeed() {
    let mut world = settled_pair();
    world.members[0].is_paused = true;
    for _ in 0..4 {
        world.renew(0);
        world.run_for(2);
    }
    assert_eq!(world.owned(0), 0);
}

#[test]
fn an_outage_of_the_api_server_evicts_no_one() {
    let mut world = settled_pair();
    let before = (world.owned(0), world.owned(1));
    world.members.iter_mut().for_each(|member| member.is_paused = true);
    world.run_for(60);
    assert_eq!(world.writers_of_each_shard(), [0; SHARDS]);
    world.members[0].is_paused = false;
    world.run_for(3);
    world.members[1].is_paused = false;
    world.step();
    assert_eq!((world.owned(0), world.owned(1)), before);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..ProptestConfig::with_cases(24) })]

    #[test]
    fn no_shard_has_two_running_writers_and_each_ends_up_with_one(
        events in proptest::collection::vec((0..5u8, any::<usize>(), 1..50u32), 1..12),
    ) {
        let mut world = settled_pair();
        for (number, (event, member, steps)) in events.into_iter().enumerate() {
            let member = member % world.members.len();
            match event {
                0 if world.members.len() > 1 => world.leave(member),
                1 if world.members.len() > 1 => drop(world.crash(member)),
                2 => world.members[member].is_paused ^= true,
                _ => world.join(&format!("new{number}")),
            }
            for _ in 0..steps {
                world.step();
                for shard in shards(SHARDS) {
                    let writes = |m: &&Member| !m.is_paused && m.tracker.assignment().owns(&shard, world.now);
                    prop_assert!(world.members.iter().filter(writes).count() <= 1);
                }
            }
        }
        world.members.iter_mut().for_each(|member| member.is_paused = false);
        world.run_for(15);
        prop_assert_eq!(world.writers_of_each_shard(), [1; SHARDS]);
        prop_assert_eq!(world.store.len(), world.members.len());
    }
}

#[test]
fn a_successor_knows_until_when_the_former_owner_ran() {
    let seconds_before_its_end = |end: fn(&mut World)| {
        let mut world = settled_pair();
        world.run_for(1);
        let ended = (world.now - world.start).as_secs_f64();
        end(&mut world);
        world.run_for(15);
        let seen = world.members[0].tracker.assignment().former_owner_seen(&shards(1).next().unwrap());
        ended - seen.unwrap().as_duration().as_secs_f64()
    };
    // It last renewed at 5.25 s, and the deletion of its Lease is seen one step later.
    assert_eq!(seconds_before_its_end(|world| drop(world.crash(1))), 0.75);
    assert_eq!(seconds_before_its_end(|world| world.leave(1)), -0.25);
}
