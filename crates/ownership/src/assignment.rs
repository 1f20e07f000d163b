//! What one replica may write at a given instant.

use jiff::Timestamp;
use tokio::time::Instant;

use crate::args::Track;
use crate::assign::{Shard, owner};
use crate::replica::Replica;

#[derive(Clone, Debug, Default)]
pub(crate) struct Assignment {
    pub(crate) identity: String,
    /// Until when no peer can have evicted us.
    pub(crate) deadline: Option<Instant>,
    pub(crate) roster: Vec<Replica>,
    /// Earlier rosters, each with the time until which a peer may still be acting on it.
    pub(crate) former_rosters: Vec<(Instant, Vec<Replica>)>,
    /// The roster before the last hand-over began, with when each peer was last known to run.
    pub(crate) former_owners: Vec<(Replica, Option<Timestamp>)>,
}

impl Assignment {
    pub(crate) fn is_held(&self, now: Instant) -> bool {
        self.deadline.is_some_and(|deadline| now < deadline)
    }

    pub(crate) fn owns(&self, shard: &Shard, now: Instant) -> bool {
        self.is_held(now)
            && owner(shard, &self.roster).is_some_and(|owner| owner.identity == self.identity)
            && !self.may_have_another_writer(shard, now)
    }

    pub(crate) fn is_assigned(&self, shard: &Shard) -> bool {
        owner(shard, &self.roster).is_some_and(|owner| owner.identity == self.identity)
            || self.has_yielded(shard)
    }

    pub(crate) fn has_yielded(&self, shard: &Shard) -> bool {
        let stable = self.roster.iter().filter(|replica| replica.track == Track::Stable);
        owner(shard, &self.roster).is_some_and(|owner| owner.track == Track::Canary)
            && owner(shard, stable).is_some_and(|owner| owner.identity == self.identity)
    }

    pub(crate) fn former_owner_seen(&self, shard: &Shard) -> Option<Timestamp> {
        let former = owner(shard, self.former_owners.iter().map(|(replica, _)| replica))?;
        self.former_owners.iter().find(|(replica, _)| replica.identity == former.identity)?.1
    }

    /// A former owner whose Lease is gone stopped before it went, so only one that remains is waited for.
    fn may_have_another_writer(&self, shard: &Shard, now: Instant) -> bool {
        (self.former_rosters.iter().filter(|(until, _)| now < *until))
            .filter_map(|(_, roster)| owner(shard, roster))
            .filter(|former| former.identity != self.identity)
            .any(|former| self.roster.iter().any(|replica| replica.identity == former.identity))
    }
}
